//! Shader stages.

#[cfg(feature = "reflect")]
use spirkit_spirv::ExecutionModel;

macro_rules! stages {
    ($($stage:ident $extension:literal $($model:ident)|+, $about:literal;)+) => {
        /// A stage of a pipeline.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Stage { $(#[doc = $about] $stage,)+ }

        impl Stage {
            /// The extension that glslang gives to a shader of this stage, such as `comp`.
            pub fn extension(self) -> &'static str {
                match self { $(Self::$stage => $extension,)+ }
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
    Compute "comp" GLCompute, "A compute shader.";
    Vertex "vert" Vertex, "A vertex shader.";
    TessellationControl "tesc" TessellationControl, "A tessellation control shader, or hull shader.";
    TessellationEvaluation "tese" TessellationEvaluation, "A tessellation evaluation shader, or domain shader.";
    Geometry "geom" Geometry, "A geometry shader.";
    Fragment "frag" Fragment, "A fragment shader, or pixel shader.";
    Task "task" TaskEXT | TaskNV, "A task shader, or amplification shader.";
    Mesh "mesh" MeshEXT | MeshNV, "A mesh shader.";
    RayGeneration "rgen" RayGenerationKHR, "A ray generation shader.";
    Intersection "rint" IntersectionKHR, "An intersection shader.";
    AnyHit "rahit" AnyHitKHR, "An any-hit shader.";
    ClosestHit "rchit" ClosestHitKHR, "A closest-hit shader.";
    Miss "rmiss" MissKHR, "A miss shader.";
    Callable "rcall" CallableKHR, "A callable shader.";
}
