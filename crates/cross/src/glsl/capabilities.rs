//! What each version of GLSL has.

use rustc_hash::FxHashSet;
use spirkit_ir::{Editor, Effect, FunctionId, ImageType, Origin, Pure, Scalar, ScalarKind, Shader, Space, Type, Value};
use spirkit_spirv::{BuiltIn, ExecutionModel, ImageFormat};

use super::precision::{self, RelaxedMembers};
use super::{built_ins, opengl, stages};
use crate::emit::method;
use crate::passes::drawing::Bases;
use crate::passes::memory::{Access, Aliasing, AtomicMemory, Buffers, MemoryModel, Rules, Untyped};
use crate::passes::slots::{Class, Numbering, own_slot};
use crate::passes::{Shorthands, constructors, images, initializers};
use crate::refusal::{Result, refuse};
use crate::target::Context;
use crate::{Profile, ResourceKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Vulkan,
    Desktop(u16),
    Es(u16),
}

pub struct Glsl {
    pub version: Version,
    pub stage: ExecutionModel,
    /// Whether the text uses the Vulkan memory model.
    pub has_memory_model: bool,
    pub relaxed_members: RelaxedMembers,
    pub relaxed_results: FxHashSet<FunctionId>,
}

/// The `#version` that is written for Vulkan.
pub const VULKAN_VERSION: u16 = 450;

pub const INITIALIZERS: initializers::Declarations =
    initializers::Declarations { zeroes_workgroup_memory: false, has_short_zeros: false };

/// Something that not every version has.
#[derive(Clone, Copy, Debug)]
pub enum Need {
    /// An extension of every profile.
    Extension(&'static str),
    /// An extension of Vulkan's alone.
    Vulkan(&'static str),
    /// One that ES lacks.
    Desktop(&'static str),
    Doubles,
    Int64,
    GpuShader5,
    BitFunctions,
    PackedHalves,
    IntegerMix,
    ArraysOfArrays,
    StorageBuffers,
    StorageImages,
    DerivativeControl,
    Interpolation,
    Interlock,
    SampleVariables,
    ClipDistance,
    CullDistance,
    ConservativeDepth,
    HelperInvocation,
    Layer,
    PrimitiveId,
    NoPerspective,
    EnhancedLayouts,
    DualSource,
    OneDimension,
    TexelBuffer,
    CubeArray,
    Multisample,
    MultisampleArray,
    Gather,
    ImageAtomics,
    ImageFormats,
    ImageSize,
    LevelCount,
    LevelOfDetail,
    SampleCount,
}

/// From which version something is in the language, and the extension that provides it before.
type Since = (u16, Option<&'static str>);

const ALWAYS: Since = (0, None);
const NEVER: Since = (u16::MAX, None);

const fn only(extension: &'static str) -> Since {
    (u16::MAX, Some(extension))
}

const fn since(version: u16, extension: &'static str) -> Since {
    (version, Some(extension))
}

impl Need {
    /// What it is called, and where desktop GLSL and ES have it. Vulkan's is desktop 450.
    #[rustfmt::skip]
    fn row(self) -> (&'static str, Since, Since) {
        let gpu_shader5 = since(400, "GL_ARB_gpu_shader5");
        match self {
            Need::Extension(name) => (name, only(name), only(name)),
            Need::Vulkan(name) | Need::Desktop(name) => (name, only(name), NEVER),
            Need::Doubles => ("64-bit floats", since(400, "GL_ARB_gpu_shader_fp64"), NEVER),
            Need::Int64 => ("64-bit integers", only("GL_ARB_gpu_shader_int64"), NEVER),
            Need::GpuShader5 => ("`precise`, a varying offset or a varying index of a resource", gpu_shader5, since(320, "GL_EXT_gpu_shader5")),
            Need::BitFunctions => ("this operation on bits", (400, None), (310, None)),
            Need::PackedHalves => ("packed halves", since(420, "GL_ARB_shading_language_packing"), ALWAYS),
            Need::IntegerMix => ("a choice of integers", (450, None), (310, None)),
            Need::ArraysOfArrays => ("an array of arrays", since(430, "GL_ARB_arrays_of_arrays"), (310, None)),
            Need::StorageBuffers => ("a storage buffer", since(430, "GL_ARB_shader_storage_buffer_object"), (310, None)),
            Need::StorageImages => ("a storage image", since(420, "GL_ARB_shader_image_load_store"), (310, None)),
            Need::DerivativeControl => ("fine or coarse derivatives", since(450, "GL_ARB_derivative_control"), NEVER),
            Need::Interpolation => ("interpolation at a sample", gpu_shader5, since(320, "GL_OES_shader_multisample_interpolation")),
            Need::Interlock => ("interlocks", only("GL_ARB_fragment_shader_interlock"), NEVER),
            Need::SampleVariables => ("samples' built-ins", since(400, "GL_ARB_sample_shading"), since(320, "GL_OES_sample_variables")),
            Need::ClipDistance => ("clip distances", ALWAYS, only("GL_EXT_clip_cull_distance")),
            Need::CullDistance => ("cull distances", since(450, "GL_ARB_cull_distance"), only("GL_EXT_clip_cull_distance")),
            Need::ConservativeDepth => ("a bound on depth", (420, None), NEVER),
            Need::HelperInvocation => ("gl_HelperInvocation", (450, None), (310, None)),
            Need::Layer => ("a fragment's layer", since(430, "GL_ARB_fragment_layer_viewport"), since(320, "GL_EXT_geometry_shader")),
            Need::PrimitiveId => ("a primitive's index", ALWAYS, since(320, "GL_EXT_geometry_shader")),
            Need::NoPerspective => ("linear interpolation", ALWAYS, only("GL_NV_shader_noperspective_interpolation")),
            Need::EnhancedLayouts => ("components or transform feedback", since(440, "GL_ARB_enhanced_layouts"), NEVER),
            Need::DualSource => ("two sources for blending", ALWAYS, only("GL_EXT_blend_func_extended")),
            Need::OneDimension => ("rectangle or multisampled storage images", ALWAYS, NEVER),
            Need::TexelBuffer => ("a texel buffer", ALWAYS, since(320, "GL_EXT_texture_buffer")),
            Need::CubeArray => ("an array of cubes", since(400, "GL_ARB_texture_cube_map_array"), since(320, "GL_EXT_texture_cube_map_array")),
            Need::Multisample => ("a multisampled texture", ALWAYS, (310, None)),
            Need::MultisampleArray => ("a multisampled array", ALWAYS, since(320, "GL_OES_texture_storage_multisample_2d_array")),
            Need::Gather => ("a gather", gpu_shader5, (310, None)),
            Need::ImageAtomics => ("an atomic operation on an image", ALWAYS, since(320, "GL_OES_shader_image_atomic")),
            Need::ImageFormats => ("a storage image with this format and access", ALWAYS, NEVER),
            Need::ImageSize => ("a storage image's size", since(430, "GL_ARB_shader_image_size"), ALWAYS),
            Need::LevelCount => ("a query of levels", since(430, "GL_ARB_texture_query_levels"), NEVER),
            Need::LevelOfDetail => ("a query of levels", since(400, "GL_ARB_texture_query_lod"), NEVER),
            Need::SampleCount => ("a query of samples", since(450, "GL_ARB_shader_texture_image_samples"), NEVER),
        }
    }

    /// Whether its extension to ES also serves version 3.0.
    fn extends_es_300(self) -> bool {
        matches!(
            self,
            Need::Interpolation
                | Need::SampleVariables
                | Need::ClipDistance
                | Need::CullDistance
                | Need::NoPerspective
                | Need::DualSource
        )
    }
}

impl Glsl {
    pub fn new(shader: &Shader, context: &Context) -> Self {
        let version = match context.options.profile {
            Some(Profile::Desktop(version)) => Version::Desktop(version),
            Some(Profile::Es(version)) => Version::Es(version),
            _ => Version::Vulkan,
        };
        Self {
            version,
            stage: shader.entry.stage,
            has_memory_model: shader.entry.vulkan_memory_model && version == Version::Vulkan,
            relaxed_members: context
                .module
                .map(|module| precision::relaxed_members(module, shader))
                .unwrap_or_default(),
            relaxed_results: FxHashSet::default(),
        }
    }

    pub fn is_vulkan(&self) -> bool {
        self.version == Version::Vulkan
    }

    pub fn is_es(&self) -> bool {
        matches!(self.version, Version::Es(_))
    }

    /// Whether `mediump` means anything.
    pub fn has_precisions(&self) -> bool {
        !matches!(self.version, Version::Desktop(_))
    }

    /// Whether OpenGL indexes an array of these only by constants. A sampler must be known to be paired with its texture.
    pub fn needs_constant_index(&self, resource: &Type) -> bool {
        match *resource {
            Type::Sampler => true,
            Type::Image(ImageType { storage: true, .. }) | Type::Pointer { space: Space::Storage, .. } => self.is_es(),
            _ => !self.has(Need::GpuShader5),
        }
    }

    /// Whether resources and varyings are matched by their names, since the text cannot number them.
    pub fn links_by_name(&self) -> bool {
        matches!(self.version, Version::Desktop(330) | Version::Es(300))
    }

    /// The extension to enable for something, if it takes one, or else what to refuse.
    pub fn extension_for(&self, need: Need) -> Result<Option<&'static str>, String> {
        let (name, desktop, es) = need.row();
        let (version, (since, extension)) = match (self.version, need) {
            (Version::Vulkan, Need::Int64) => (VULKAN_VERSION, only("GL_EXT_shader_explicit_arithmetic_types_int64")),
            (Version::Vulkan, _) => (VULKAN_VERSION, desktop),
            (_, Need::Vulkan(_)) | (Version::Desktop(330), Need::Int64) => (0, NEVER),
            (Version::Desktop(version), _) => (version, desktop),
            (Version::Es(300), _) if !need.extends_es_300() => (300, (es.0, None)),
            (Version::Es(version), _) => (version, es),
        };
        match (extension, need) {
            _ if version >= since => Ok(None),
            (Some(extension), _) => Ok(Some(extension)),
            (None, Need::Extension(_) | Need::Vulkan(_) | Need::Desktop(_)) => Err(format!("what needs {name}")),
            (None, _) => Err(name.into()),
        }
    }

    /// Whether something is in the language without any extension.
    pub fn has(&self, need: Need) -> bool {
        self.extension_for(need) == Ok(None)
    }

    pub fn require(&self, editor: &mut Editor, need: Need) -> Result {
        let extension = self.extension_for(need).or_else(|what| refuse(what, editor.origin))?;
        editor.shader.extensions.extend(extension);
        Ok(())
    }

    pub fn check_stage(&self) -> Result {
        match self.stage {
            ExecutionModel::Vertex | ExecutionModel::Fragment => Ok(()),
            ExecutionModel::GLCompute if !self.links_by_name() => Ok(()),
            ExecutionModel::Geometry | ExecutionModel::TessellationControl | ExecutionModel::TessellationEvaluation
                if matches!(self.version, Version::Vulkan | Version::Desktop(430..)) =>
            {
                Ok(())
            }
            ExecutionModel::MeshEXT | ExecutionModel::TaskEXT if self.is_vulkan() => Ok(()),
            stage if stages::is_ray_stage(stage) && self.is_vulkan() => Ok(()),
            stage => refuse(format!("a {stage} shader"), Origin::default()),
        }
    }

    /// The rules of layout for a space, the most usual first.
    pub fn rules(&self) -> fn(Space) -> &'static [Rules] {
        match self.version {
            Version::Vulkan => |space| match space {
                Space::Uniform => &[Rules::Std140, Rules::Std430, Rules::Scalar],
                _ => &[Rules::Std430, Rules::Std140, Rules::Scalar],
            },
            _ => |space| match space {
                Space::Uniform | Space::PushConstant => &[Rules::Std140],
                _ => &[Rules::Std430, Rules::Std140],
            },
        }
    }

    pub fn memory_model(&self) -> MemoryModel {
        MemoryModel {
            rules: self.rules(),
            built_in: |built_in| built_ins::find(built_in).map(|known| known.kind),
            aliasing: Aliasing::Separate,
            atomics: AtomicMemory::Writable,
            untyped: |_| Untyped::Words,
            buffers: Buffers::Blocks,
            has_offsets: self.is_vulkan(),
            has_push_constants: self.is_vulkan(),
            has_workgroup_matrices: true,
            has_coherence: true,
            array_length,
            measures_buffers: false,
        }
    }

    pub fn image_declarations(&self) -> images::Declarations {
        images::Declarations {
            keeps_depth_hint: false,
            mixes_comparisons: |ty| !matches!(ty, Type::SampledImage(_)),
            access: if self.is_es() { es_image_access } else { |_, allowed, _| allowed },
        }
    }

    pub fn bases(&self) -> Bases {
        // OpenGL counts instances from zero.
        Bases { are_built_in: matches!(self.version, Version::Desktop(430..)), relative: &[BuiltIn::InstanceIndex] }
    }

    pub fn numbering(&self) -> Numbering {
        if self.is_vulkan() {
            // glslang takes no higher set.
            return Numbering {
                groups: 63,
                shares: |_| true,
                numbers_each_descriptor: false,
                has_push_constants: true,
                ..Numbering::PLAIN
            };
        }
        let preferred = if self.stage == ExecutionModel::GLCompute { own_slot } else { opengl::program_wide_slot };
        Numbering { class, groups: 1, preferred, shares: |_| true, ..Numbering::PLAIN }
    }
}

/// OpenGL's tables of bindings.
pub fn class(kind: ResourceKind) -> Class {
    match kind {
        ResourceKind::StorageBuffer | ResourceKind::ReadOnlyBuffer => Class::Storage,
        ResourceKind::StorageImage => Class::Image,
        ResourceKind::CombinedSampler | ResourceKind::Texture => Class::Texture,
        _ => Class::Buffer,
    }
}

fn array_length(editor: &mut Editor, array: Value) -> Value {
    let int = editor.shader.numeric(Scalar::I32, 1);
    let length = editor.emit(method("length", Effect::None), int, &[array]);
    editor.with_kind(length, ScalarKind::Unsigned)
}

/// Only these formats may be both read and written in ES.
pub fn is_one_word(format: ImageFormat) -> bool {
    matches!(format, ImageFormat::R32f | ImageFormat::R32i | ImageFormat::R32ui)
}

fn es_image_access(image: ImageType, allowed: Access, used: Access) -> Access {
    if allowed.reads && allowed.writes && !is_one_word(image.format) {
        Access { reads: used.reads, writes: used.writes, ..allowed }
    } else {
        allowed
    }
}

pub const SHORTHANDS: Shorthands = Shorthands { has_matrix_corners: true, scalar_operands, ..Shorthands::USUAL };

fn scalar_operands(op: Pure) -> &'static [&'static [usize]] {
    match op {
        Pure::FMin | Pure::FMax | Pure::FMod => &[&[1]],
        Pure::FClamp => &[&[1, 2]],
        Pure::FMix => &[&[2]],
        _ => constructors::arithmetic_operands(op),
    }
}
