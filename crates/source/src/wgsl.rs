//! WGSL, through naga.

use std::error::Error;

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::{PipelineConstants, spv};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{ValidationFlags, Validator};
use spirkit_spirv::limits::MAX_WGSL_CHAIN_TOKENS;
use spirkit_spirv::{Diagnostic, Location, Module, Version};

use crate::tokens::tokens;
use crate::{BAD_OVERRIDE, Options, Source, Stage, shifts, tool, wgsl_lines};

/// naga recurses once for each operator of an expression, and a caller's thread may have little stack.
const STACK_BYTES: usize = 256 << 20;

pub fn compile(source: &Source<'_>, options: &Options) -> Result<Module, Diagnostic> {
    check_depth(source)?;
    let words = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        match thread.spawn_scoped(scope, || translate(source, options)) {
            Ok(thread) => thread.join().unwrap_or_else(|_| Err(Diagnostic::error("naga failed on this WGSL"))),
            Err(error) => Err(Diagnostic::error(format!("cannot start the WGSL compiler: {error}"))),
        }
    })?;
    let module = Module::from_words(words)?;
    if options.unguarded_wgsl { Ok(module) } else { Module::from_words(shifts::mask_counts(&module)) }
}

/// Refuses what would overflow naga's stack: it limits brackets, but not chains of operators or of `else if`.
/// The tokens on the way to a place are a bound on the depth of the syntax tree there.
fn check_depth(source: &Source<'_>) -> Result<(), Diagnostic> {
    // For each open bracket: the depth at it, and the deepest that its earlier items reached.
    let mut brackets = Vec::<(usize, usize)>::new();
    let (mut depth, mut previous) = (0, "");
    for token in tokens(source.text()) {
        let ends_item = matches!(token, "," | ";") || previous == "}" && token != "else";
        if ends_item {
            let (start, deepest) = brackets.pop().unwrap_or_default();
            brackets.push((start, deepest.max(depth)));
            depth = start;
        }
        match token {
            "(" | "[" | "{" => brackets.push((depth, depth)),
            ")" | "]" => depth = depth.max(brackets.pop().unwrap_or_default().1),
            "}" => depth = brackets.pop().unwrap_or_default().0,
            _ => depth += 1,
        }
        if depth > MAX_WGSL_CHAIN_TOKENS {
            let start = token.as_ptr().addr() - source.text().as_ptr().addr();
            let message =
                format!("this expression or `else if` chain is over the limit of {MAX_WGSL_CHAIN_TOKENS} tokens");
            return Err(Diagnostic::error(message).at(source.span(start..start + token.len())));
        }
        previous = token;
    }
    Ok(())
}

fn translate(source: &Source<'_>, options: &Options) -> Result<Vec<u32>, Diagnostic> {
    let module = naga::front::wgsl::parse_str(source.text()).map_err(|error| {
        let mut diagnostic = labelled(error.message().to_owned(), error.labels(), source);
        diagnostic.help = error.notes().map(str::to_owned).reduce(|all, note| format!("{all}; {note}"));
        diagnostic
    })?;
    let mut validator = Validator::new(ValidationFlags::all(), spv::supported_capabilities());
    let info = validator.validate(&module).map_err(|error| {
        // The innermost span comes last; the others cover whole functions.
        let innermost = error.spans().last().map(|(span, _)| (*span, ""));
        labelled(with_causes(error.as_inner()), innermost.into_iter(), source)
    })?;
    let values = override_values(&module, &options.defines)?;
    let (module, info) = process_overrides(&module, &info, None, &values).map_err(|error| match error {
        PipelineConstantError::MissingValue(name) => {
            Diagnostic::error(format!("the override `{name}` has no value")).with_help(format!("add `-D {name}=VALUE`"))
        }
        other => Diagnostic::error(with_causes(&other)),
    })?;
    let write = |module: &naga::Module, text: &str| spv::write_vec(module, &info, &writer_options(text, options), None);
    wgsl_lines::write_with_lines(module.into_owned(), source.text(), write)
        .map_err(|error| Diagnostic::error(with_causes(&error)))
}

/// Every field is named, so that a new guard in naga is a compile error here and not a fault that the checker misses.
fn writer_options<'a>(source_code: &'a str, options: &Options) -> spv::Options<'a> {
    // naga keeps storage buffers in their own storage class, which is core from 1.3.
    let version = options.target_env_for(Stage::COMPUTE).spirv_version().max(Version::V1_3);
    spv::Options {
        lang_version: (version.major, version.minor),
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
        fake_missing_bindings: true,
        binding_map: spv::BindingMap::default(),
        capabilities: None,
        // The engines' own robust access is one of the outcomes that WGSL allows.
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Unchecked,
            buffer: BoundsCheckPolicy::Unchecked,
            image_load: BoundsCheckPolicy::Unchecked,
            binding_array: BoundsCheckPolicy::Unchecked,
        },
        // The polyfill would add a barrier, and stores that the user never wrote.
        zero_initialize_workgroup_memory: match options.unguarded_wgsl {
            true => spv::ZeroInitializeWorkgroupMemoryMode::None,
            false => spv::ZeroInitializeWorkgroupMemoryMode::Native,
        },
        emit_int_div_checks: !options.unguarded_wgsl,
        force_loop_bounding: false,
        ray_query_initialization_tracking: false,
        trace_ray_argument_validation: false,
        use_storage_input_output_16: false,
        debug_info: Some(spv::DebugInfo {
            source_code,
            file_name: tool::INPUT_STEM,
            language: spv::SourceLanguage::WGSL,
        }),
        task_dispatch_limits: None,
        mesh_shader_primitive_indices_clamp: false,
    }
}

/// Keys the values as WebGPU does: by `@id` where there is one, else by name.
fn override_values(module: &naga::Module, defines: &[String]) -> Result<PipelineConstants, Diagnostic> {
    let refuse = |message: String| Diagnostic::error(message).with_code(BAD_OVERRIDE);
    let overrides = || module.overrides.iter().map(|(_, constant)| constant);
    let entry = |define: &String| {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let is_meant =
            |it: &&naga::Override| it.name.as_deref() == Some(name) || it.id.is_some_and(|id| name.parse() == Ok(id));
        let Some(constant) = overrides().find(is_meant) else {
            let names: Vec<_> = overrides().filter_map(|it| Some(format!("`{}`", it.name.as_ref()?))).collect();
            let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(refuse(format!("the shader has no override `{name}`; it has {names}")));
        };
        // naga would cut the fraction off.
        let is_float = module.types[constant.ty].inner.scalar_kind() == Some(naga::ScalarKind::Float);
        let number = value.parse().or_else(|_| value.parse::<bool>().map(f64::from)).ok();
        let number = number.filter(|number| is_float || number.fract() == 0.0);
        let key = constant.id.map_or_else(|| name.to_owned(), |id| id.to_string());
        Ok((key, number.ok_or_else(|| refuse(format!("the override `{name}` cannot be `{value}`")))?))
    };
    defines.iter().map(entry).collect()
}

fn labelled<'a>(
    message: String,
    labels: impl Iterator<Item = (naga::Span, &'a str)>,
    source: &Source<'_>,
) -> Diagnostic {
    let mut diagnostic = Diagnostic::error(message);
    for (span, label) in labels.filter_map(|(span, label)| Some((source.span(span.to_range()?), label))) {
        if diagnostic.location == Location::Whole {
            diagnostic = diagnostic.at(span);
        }
        if !label.is_empty() {
            diagnostic = diagnostic.with_related(span, label);
        }
    }
    diagnostic
}

/// Without the outer ones that only say which function or expression "is invalid", by naga's own numbers.
fn with_causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let telling = chain.filter(|error| error.source().is_none() || !error.to_string().ends_with("is invalid"));
    telling.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
