//! Shader stages.

#[cfg(feature = "reflect")]
use spirkit_spirv::ExecutionModel;

macro_rules! stages {
    ($($stage:ident $extension:literal $flag:literal $($model:ident)|+, $about:literal;)+) => {
        /// A stage of a pipeline.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Stage { $(#[doc = $about] $stage,)+ }

        impl Stage {
            /// The extension that glslang gives to a shader of this stage, such as `comp`.
            pub fn extension(self) -> &'static str {
                match self { $(Self::$stage => $extension,)+ }
            }

            /// Its bit in Vulkan's `VkShaderStageFlags`.
            pub fn vulkan_flag(self) -> u32 {
                match self { $(Self::$stage => $flag,)+ }
            }

            #[cfg(feature = "reflect")]
            pub(crate) fn of(model: ExecutionModel) -> Option<Self> {
                match model {
                    $($(ExecutionModel::$model)|+ => Some(Self::$stage),)+
                    _ => None,
                }
            }
        }
    };
}

stages! {
    Compute "comp" 0x20 GLCompute, "A compute shader.";
    Vertex "vert" 0x1 Vertex, "A vertex shader.";
    TessellationControl "tesc" 0x2 TessellationControl, "A tessellation control shader, or hull shader.";
    TessellationEvaluation "tese" 0x4 TessellationEvaluation, "A tessellation evaluation shader, or domain shader.";
    Geometry "geom" 0x8 Geometry, "A geometry shader.";
    Fragment "frag" 0x10 Fragment, "A fragment shader, or pixel shader.";
    Task "task" 0x40 TaskEXT | TaskNV, "A task shader, or amplification shader.";
    Mesh "mesh" 0x80 MeshEXT | MeshNV, "A mesh shader.";
    RayGeneration "rgen" 0x100 RayGenerationKHR, "A ray generation shader.";
    Intersection "rint" 0x1000 IntersectionKHR, "An intersection shader.";
    AnyHit "rahit" 0x200 AnyHitKHR, "An any-hit shader.";
    ClosestHit "rchit" 0x400 ClosestHitKHR, "A closest-hit shader.";
    Miss "rmiss" 0x800 MissKHR, "A miss shader.";
    Callable "rcall" 0x2000 CallableKHR, "A callable shader.";
}
