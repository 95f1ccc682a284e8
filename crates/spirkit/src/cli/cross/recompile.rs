//! Compiles a translation back to SPIR-V.
//!
//! Only Vulkan's rules lead there, so a text for another API first gets what it leaves to its host or to its semantics.

use spirkit_cross::{Language, Options, Profile, Resource, ResourceKind, Translation};
use spirkit_ir::Binding;
use spirkit_source::{MISSING_COMPILER, Source, Stage, UNSUPPORTED};
use spirkit_spirv::{Diagnostic, ExecutionModel, Location, Module};

/// What DXC has for device addresses, and slangc lacks. Slang finds a definition that follows its use.
const RAW_BUFFERS: &str = "#ifdef __SLANG__
namespace vk {
T RawBufferLoad<T>(uint64_t address, uint alignment = 4) { return *(T*)address; }
void RawBufferStore<T>(uint64_t address, T value, uint alignment = 4) { *(T*)address = value; }
}
#endif
";

pub fn compile(options: &Options, translation: &Translation) -> Result<Module, Diagnostic> {
    let mut settings = spirkit_source::Options::default();
    settings.target_env = environment(&translation.source).parse().ok();
    (settings.native_16_bit_hlsl, settings.stage) = (true, stage(translation.stage));
    settings.entry = Some(translation.entry.clone());
    let adapted = |adapt: &dyn Fn(&str) -> String| translation.source.lines().map(|line| adapt(line) + "\n").collect();
    let (language, text): (_, String) = match options.language {
        Language::Hlsl => {
            let text: String = adapted(&|line| with_location(line, options));
            (spirkit_source::Language::Hlsl, if text.contains("vk::RawBuffer") { text + RAW_BUFFERS } else { text })
        }
        Language::Wgsl => (spirkit_source::Language::Wgsl, translation.source.clone()),
        _ if is_opengl(options) => (spirkit_source::Language::Glsl, adapted(&|line| for_vulkan(line, translation))),
        _ => (spirkit_source::Language::Glsl, translation.source.clone()),
    };
    let compiled = spirkit_source::compile(&Source::new("translation", &text), language, &settings);
    compiled.map_err(|mut errors| match errors.swap_remove(0) {
        error if matches!(error.code.as_deref(), Some(MISSING_COMPILER | UNSUPPORTED)) => error,
        error => {
            let before = if let Location::Span(span) = error.location { text.get(..span.start as usize) } else { None };
            let line = before.map(|before| format!(" at line {}", before.matches('\n').count() + 1));
            let message = format!("the translation does not compile{}: {}", line.unwrap_or_default(), error.message);
            Diagnostic::error(message).with_code("rejected")
        }
    })
}

/// The oldest that has all that the text needs, so that more devices can run it.
fn environment(text: &str) -> &'static str {
    let has_distances = text.contains(" : SV_ClipDistance") || text.contains(" : SV_CullDistance");
    if text.contains("coopmat<") {
        "vulkan1.3"
    } else if has_distances && !text.contains("Wave") {
        // slangc takes no vector of distances, and for so old a Vulkan glslang comes before it.
        "vulkan1.0"
    } else {
        "vulkan1.2"
    }
}

fn stage(model: ExecutionModel) -> Option<Stage> {
    let extension = match model {
        ExecutionModel::Vertex => "vert",
        ExecutionModel::TessellationControl => "tesc",
        ExecutionModel::TessellationEvaluation => "tese",
        ExecutionModel::Geometry => "geom",
        ExecutionModel::Fragment => "frag",
        ExecutionModel::TaskEXT => "task",
        ExecutionModel::MeshEXT => "mesh",
        ExecutionModel::RayGenerationKHR => "rgen",
        ExecutionModel::IntersectionKHR => "rint",
        ExecutionModel::AnyHitKHR => "rahit",
        ExecutionModel::ClosestHitKHR => "rchit",
        ExecutionModel::MissKHR => "rmiss",
        ExecutionModel::CallableKHR => "rcall",
        _ => "comp",
    };
    extension.parse().ok()
}

fn is_opengl(options: &Options) -> bool {
    matches!(options.profile, Some(Profile::Desktop(_) | Profile::Es(_)))
}

/// Where the compiled text has a resource, unless its compiler has moved it.
pub fn binding(options: &Options, resource: &Resource) -> Option<Binding> {
    let slot = resource.slot?;
    Some(Binding { set: if is_opengl(options) { opengl_set(resource.kind) } else { slot.group }, binding: slot.index })
}

/// OpenGL counts each kind of resource by itself, so each gets a set.
fn opengl_set(kind: ResourceKind) -> u32 {
    match kind {
        ResourceKind::StorageBuffer | ResourceKind::ReadOnlyBuffer => 1,
        ResourceKind::CombinedSampler | ResourceKind::Texture => 2,
        ResourceKind::StorageImage => 3,
        _ => 0,
    }
}

/// A line of OpenGL's GLSL. The two oldest versions state neither bindings nor the locations of varyings.
fn for_vulkan(line: &str, translation: &Translation) -> String {
    let line = line.replace("gl_VertexID", "gl_VertexIndex").replace("gl_InstanceID", "gl_InstanceIndex");
    let words: Vec<_> = line.split([' ', ';', '[']).collect();
    let has = |wanted: &str| words.contains(&wanted);
    match &line[..] {
        "#version 330" => "#version 450".into(),
        "#version 300 es" => "#version 310 es".into(),
        _ if line.starts_with(' ') => line,
        _ if line.contains("binding = ") => {
            let kind = match line.ends_with('{') {
                true if has("buffer") => ResourceKind::StorageBuffer,
                true => ResourceKind::UniformBuffer,
                false if words.iter().rev().skip(2).any(|word| word.contains("sampler")) => ResourceKind::Texture,
                false => ResourceKind::StorageImage,
            };
            format!("layout(set = {}) {line}", opengl_set(kind))
        }
        _ if has("uniform") || has("buffer") => {
            let resource = translation.resources.iter().find(|it| has(&it.name));
            match resource.and_then(|it| Some((opengl_set(it.kind), it.slot?.index))) {
                Some((set, index)) => format!("layout(set = {set}, binding = {index}) {line}"),
                None => line,
            }
        }
        _ => match words.iter().find_map(|word| word.strip_prefix("varying_")) {
            Some(location) if (has("in") || has("out")) && !line.contains('(') => {
                format!("layout(location = {location}) {line}")
            }
            _ => line,
        },
    }
}

/// A line of HLSL. Its compilers number inputs and outputs in their order, and not by their semantics.
fn with_location(line: &str, options: &Options) -> String {
    let semantic = line.strip_suffix(';').and_then(|rest| rest.rsplit_once(" : ")).map(|(_, semantic)| semantic);
    let location = semantic.and_then(|semantic| match options.semantics.iter().find(|it| it.1 == semantic) {
        Some(&(location, _)) => Some(location),
        None => semantic.strip_prefix("TEXCOORD")?.parse().ok(),
    });
    location.map_or(line.into(), |location| format!("[[vk::location({location})]] {line}"))
}
