//! What each version of GLSL has, and the lines that come first.

use spirkit_ir::{ConstantId, Symbol};
use spirkit_spirv::{ExecutionMode, ExecutionModel};

use super::memory::SCOPES;
use crate::passes::float_controls::{Control, controls};
use crate::print::Writer;
use crate::print::constants::macro_name;
use crate::{Language, Profile};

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
    IntegerMix,
    DerivativeControl,
    Interpolation,
    Interlock,
    SampleVariables,
    ClipDistance,
    CullDistance,
    HelperInvocation,
    Layer,
    NoPerspective,
    EnhancedLayouts,
    DualSource,
    OneDimension,
    TexelBuffer,
    CubeArray,
    MultisampleArray,
    ImageAtomics,
    ImageFormats,
    ImageQueries,
    SampleCount,
}

/// From which version something is in the language, and what provides it before: an empty name if nothing does.
type Since = (u16, &'static str);

const VULKAN_VERSION: u16 = 450;

const ALWAYS: Since = (0, "");
const NEVER: Since = (u16::MAX, "");

const fn only(extension: &'static str) -> Since {
    (u16::MAX, extension)
}

impl Need {
    /// What it is called, and where desktop GLSL and ES have it. Vulkan's is desktop 450.
    fn row(self) -> (&'static str, Since, Since) {
        match self {
            Need::Extension(name) => (name, only(name), only(name)),
            Need::Vulkan(name) | Need::Desktop(name) => (name, only(name), NEVER),
            Need::Doubles => ("64-bit floats", ALWAYS, NEVER),
            Need::Int64 => ("64-bit integers", only("GL_ARB_gpu_shader_int64"), NEVER),
            Need::GpuShader5 => ("", ALWAYS, (320, "GL_EXT_gpu_shader5")),
            Need::IntegerMix => ("", (450, "GL_EXT_shader_integer_mix"), ALWAYS),
            Need::DerivativeControl => ("fine or coarse derivatives", (450, "GL_ARB_derivative_control"), NEVER),
            Need::Interpolation => ("", ALWAYS, (320, "GL_OES_shader_multisample_interpolation")),
            Need::Interlock => ("interlocks", only("GL_ARB_fragment_shader_interlock"), NEVER),
            Need::SampleVariables => ("", ALWAYS, (320, "GL_OES_sample_variables")),
            Need::ClipDistance => ("", ALWAYS, only("GL_EXT_clip_cull_distance")),
            Need::CullDistance => ("", (450, "GL_ARB_cull_distance"), only("GL_EXT_clip_cull_distance")),
            Need::HelperInvocation => ("gl_HelperInvocation", (450, ""), ALWAYS),
            Need::Layer => ("", ALWAYS, (320, "GL_EXT_geometry_shader")),
            Need::NoPerspective => ("", ALWAYS, only("GL_NV_shader_noperspective_interpolation")),
            Need::EnhancedLayouts => ("components or transform feedback", (440, "GL_ARB_enhanced_layouts"), NEVER),
            Need::DualSource => ("", ALWAYS, only("GL_EXT_blend_func_extended")),
            Need::OneDimension => ("1D, rectangle or multisampled storage images", ALWAYS, NEVER),
            Need::TexelBuffer => ("", ALWAYS, (320, "GL_EXT_texture_buffer")),
            Need::CubeArray => ("", ALWAYS, (320, "GL_EXT_texture_cube_map_array")),
            Need::MultisampleArray => ("", ALWAYS, (320, "GL_OES_texture_storage_multisample_2d_array")),
            Need::ImageAtomics => ("", ALWAYS, (320, "GL_OES_shader_image_atomic")),
            Need::ImageFormats => ("a storage image with this format and access", ALWAYS, NEVER),
            Need::ImageQueries => ("a query of levels", ALWAYS, NEVER),
            Need::SampleCount => ("a query of samples", (450, "GL_ARB_shader_texture_image_samples"), NEVER),
        }
    }
}

pub fn require(out: &mut Writer, need: Need) {
    let (name, desktop, es) = need.row();
    let (version, (since, extension)) = match (out.program.options.profile, need) {
        (Some(Profile::Desktop(_) | Profile::Es(_)), Need::Vulkan(_)) => (0, NEVER),
        (Some(Profile::Desktop(version)), _) => (version, desktop),
        (Some(Profile::Es(version)), _) => (version, es),
        (_, Need::Int64) => (VULKAN_VERSION, only("GL_EXT_shader_explicit_arithmetic_types_int64")),
        _ => (VULKAN_VERSION, desktop),
    };
    match extension {
        _ if version >= since => {}
        "" if name.starts_with("GL_") => out.refuse(format!("what needs {name}")),
        "" => out.refuse(name),
        _ => out.enable(extension),
    }
}

pub fn enable_precise(out: &mut Writer) {
    if out.language == Language::Glsl {
        require(out, Need::GpuShader5);
    }
}

/// The execution modes that are a `layout` on `in`.
const MODES: [(ExecutionMode, &str, Option<Need>); 11] = [
    (ExecutionMode::EarlyFragmentTests, "early_fragment_tests", None),
    (ExecutionMode::PostDepthCoverage, "post_depth_coverage", Some(Need::Desktop("GL_ARB_post_depth_coverage"))),
    (ExecutionMode::PixelInterlockOrderedEXT, "pixel_interlock_ordered", Some(Need::Interlock)),
    (ExecutionMode::PixelInterlockUnorderedEXT, "pixel_interlock_unordered", Some(Need::Interlock)),
    (ExecutionMode::SampleInterlockOrderedEXT, "sample_interlock_ordered", Some(Need::Interlock)),
    (ExecutionMode::SampleInterlockUnorderedEXT, "sample_interlock_unordered", Some(Need::Interlock)),
    (
        ExecutionMode::DerivativeGroupQuadsKHR,
        "derivative_group_quadsNV",
        Some(Need::Extension("GL_NV_compute_shader_derivatives")),
    ),
    (
        ExecutionMode::DerivativeGroupLinearKHR,
        "derivative_group_linearNV",
        Some(Need::Extension("GL_NV_compute_shader_derivatives")),
    ),
    (ExecutionMode::QuadDerivativesKHR, "quad_derivatives", Some(Need::Extension("GL_EXT_shader_quad_control"))),
    (ExecutionMode::RequireFullQuadsKHR, "full_quads", Some(Need::Extension("GL_EXT_shader_quad_control"))),
    (
        ExecutionMode::EarlyAndLateFragmentTestsAMD,
        "early_and_late_fragment_tests_amd",
        Some(Need::Vulkan("GL_AMD_shader_early_and_late_fragment_tests")),
    ),
];

/// The execution modes that are an attribute of `main`.
pub fn attributes(out: &mut Writer) -> String {
    let modes = &out.program.shader.entry.modes;
    let attribute = |(mode, _): &(ExecutionMode, _)| {
        let (name, extension) = match *mode {
            ExecutionMode::SubgroupUniformControlFlowKHR => {
                ("subgroup_uniform_control_flow", "GL_EXT_subgroup_uniform_control_flow")
            }
            ExecutionMode::MaximallyReconvergesKHR => ("maximally_reconverges", "GL_EXT_maximal_reconvergence"),
            _ => return None,
        };
        require(out, Need::Vulkan(extension));
        Some(name)
    };
    let names: Vec<_> = modes.iter().filter_map(attribute).collect();
    if names.is_empty() { String::new() } else { format!(" [[{}]]", names.join(", ")) }
}

/// The `layout(...) in;` lines.
pub fn declare_modes(out: &mut Writer) {
    let entry = &out.program.shader.entry;
    let mut qualifiers = Vec::new();
    if entry.stage == ExecutionModel::GLCompute {
        for ((axis, size), symbol) in
            ["x", "y", "z"].into_iter().zip(entry.workgroup_size).zip(entry.symbolic_workgroup_size)
        {
            let id = symbol.and_then(|constant| parameter_id(out, constant));
            match id {
                Some(id) if out.program.options.is_vulkan() => {
                    qualifiers.push(format!("local_size_{axis} = {size}, local_size_{axis}_id = {id}"))
                }
                Some(id) => qualifiers.push(format!("local_size_{axis} = {}", macro_name(id))),
                None if size > 1 || axis == "x" => qualifiers.push(format!("local_size_{axis} = {size}")),
                None => {}
            }
        }
    }
    for (_, name, need) in MODES.into_iter().filter(|row| entry.modes.iter().any(|(mode, _)| *mode == row.0)) {
        need.into_iter().for_each(|need| require(out, need));
        qualifiers.push(name.into());
    }
    if !qualifiers.is_empty() {
        // It comes before any use of `gl_WorkGroupSize`, but after the macros that it names.
        let at = if out.program.options.is_vulkan() { 0 } else { out.declarations.len() };
        out.declarations.insert(at, format!("layout({}) in;\n", qualifiers.join(", ")));
    }
}

/// GLSL has no words for these, but can spell out any execution mode.
pub fn declare_float_controls(out: &mut Writer) {
    for Control { mode, capability, bits } in
        controls(&out.program.shader).into_iter().filter(|_| out.program.options.is_vulkan())
    {
        out.enable("GL_EXT_spirv_intrinsics");
        let needs = format!("extensions = [\"SPV_KHR_float_controls\"], capabilities = [{}]", capability.0);
        out.declarations.push(format!("spirv_execution_mode({needs}, {}, {bits}); // {mode}", mode.0));
    }
}

fn parameter_id(out: &mut Writer, constant: ConstantId) -> Option<u32> {
    match out.program.shader.constants[constant].symbol {
        Some(Symbol::Parameter(id)) => Some(id),
        Some(Symbol::Computed { .. } | Symbol::Opaque(_)) => {
            out.refuse("a workgroup size that is computed from specialisation constants")
        }
        None => None,
    }
}

pub fn preamble(out: &mut Writer) -> String {
    let options = &out.program.options;
    let has_model = out.program.shader.entry.vulkan_memory_model && options.is_vulkan();
    out.features.extend(has_model.then_some(SCOPES));
    let mut text = match options.profile {
        Some(Profile::Desktop(version)) => format!("#version {version}\n"),
        Some(Profile::Es(version)) => format!("#version {version} es\n"),
        _ => format!("#version {VULKAN_VERSION}\n"),
    };
    text.extend(out.features.iter().map(|name| format!("#extension {name} : require\n")));
    text += if has_model { "#pragma use_vulkan_memory_model\n" } else { "" };
    text += if options.is_es() { "\nprecision highp float;\nprecision highp int;\n" } else { "" };
    text
}
