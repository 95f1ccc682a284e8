//! `--verify` for a translation: compiles it, and binds to it what the module was given.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirkit_cross::{Language, Options, Resource, ResourceKind, Source, Translation};
use spirkit_ir::{Binding, LiftOptions};
use spirkit_job::{Command, ComputePass, Contents, Descriptor, Device, Job, Memory, ShaderStage};
use spirkit_source::{MISSING_COMPILER, Stage, UNSUPPORTED};
use spirkit_spirv::{Diagnostic, ExecutionModel, Location, Module};

use super::metal::Metal;
use crate::cli::input::Input;
pub use crate::cli::verify::Args;
use crate::cli::verify::{Original, Rival, compare, refused, run_rival, unverified};
use crate::cli::{Failure, Outcome, report};

const NOUN: &str = "translation";

/// A translation that its compiler has accepted.
enum Compiled {
    Module(Box<Module>),
    Metal(Metal),
}

pub fn run(args: &Args, input: &Input, options: &Options, translation: &Translation) -> Outcome {
    if !args.is_wanted() {
        return Ok(());
    }
    let lift = LiftOptions { entry: options.entry.clone(), ..LiftOptions::default() };
    let stage = spirkit_ir::lift(&input.module, &lift).map_err(|error| input.reject([error]))?.entry.stage;
    let verdict = match compile(options.language, stage, translation) {
        Ok(compiled) if stage == ExecutionModel::GLCompute => {
            let run = |job: &Job, pass: &ComputePass, device: &dyn Device| match &compiled {
                Compiled::Module(module) => run_module(job, pass, module, translation, options.language, device),
                Compiled::Metal(metal) => metal.run(job, pass, translation),
            };
            let is_module = matches!(compiled, Compiled::Module(_));
            let rival = Rival { noun: NOUN, name: options.language.to_string(), is_module, run: &run };
            compare(args, Original { input, entry: options.entry.as_deref(), constants: &[] }, &rival)?
        }
        Ok(_) => unverified(NOUN, "only compute shaders are run"),
        Err(error) => match error.code.as_deref() {
            Some(MISSING_COMPILER) => return Err(Failure::Usage(error)),
            Some(UNSUPPORTED) => Diagnostic::warning(error.message).with_code("unverified"),
            _ => error,
        },
    };
    if verdict.is_error() {
        return Err(input.reject([verdict]));
    }
    report::print(&input.locator().reports([verdict]));
    Ok(())
}

fn compile(language: Language, stage: ExecutionModel, translation: &Translation) -> Result<Compiled, Diagnostic> {
    let mut options = spirkit_source::Options::default();
    // The oldest that has all that the text needs, so that more devices can run it.
    options.target_env = if translation.source.contains("coopmat<") { "vulkan1.3" } else { "vulkan1.2" }.parse().ok();
    options.native_16_bit_hlsl = true;
    options.stage = match stage {
        ExecutionModel::Vertex => "vert".parse().ok(),
        ExecutionModel::Fragment => "frag".parse().ok(),
        _ => Some(Stage::COMPUTE),
    };
    let text = &translation.source;
    let source = spirkit_source::Source::new("translation", text);
    let compiled = match language {
        Language::Msl => return Metal::compile(translation).map(Compiled::Metal),
        Language::Hlsl => spirkit_source::compile(&source, spirkit_source::Language::Hlsl, &options),
        Language::Wgsl => spirkit_source::compile(&source, spirkit_source::Language::Wgsl, &options),
        _ => spirkit_source::compile(&source, spirkit_source::Language::Glsl, &options),
    };
    compiled.map(|module| Compiled::Module(Box::new(module))).map_err(|mut errors| match errors.swap_remove(0) {
        error if matches!(error.code.as_deref(), Some(MISSING_COMPILER | UNSUPPORTED)) => error,
        error => {
            let line = if let Location::Span(span) = error.location { text.get(..span.start as usize) } else { None };
            let line = line.map(|before| format!(" at line {}", before.matches('\n').count() + 1));
            Diagnostic::error(format!(
                "the translation does not compile{}: {}",
                line.unwrap_or_default(),
                error.message
            ))
            .with_code("rejected")
        }
    })
}

/// A warning says why it cannot be run, and an error what went wrong.
fn run_module(
    job: &Job,
    original: &ComputePass,
    module: &Module,
    translation: &Translation,
    language: Language,
    device: &dyn Device,
) -> Result<Contents, Diagnostic> {
    let stage = ShaderStage { module: Arc::new(module.clone()), entry: None, ..original.stage.clone() };
    let (mut job, mut pass) = (job.clone(), ComputePass::new(stage, original.groups));
    let shader = pass.stage.lift().map_err(|error| refused(device, NOUN, error.message))?;
    let mut sources = BTreeMap::new();
    for resource in &translation.resources {
        let Some(slot) = resource.slot else {
            pass.push_constants = original.push_constants;
            continue;
        };
        // Vulkan has no classes of register, so an HLSL compiler may have moved it.
        let named = shader
            .globals
            .iter()
            .find(|(_, it)| language == Language::Hlsl && it.name.as_ref() == Some(&resource.name));
        let binding = named.and_then(|(_, it)| it.binding).unwrap_or(Binding { set: slot.group, binding: slot.index });
        let counts = (resource.kind == ResourceKind::WorkgroupCount).then(|| {
            let bytes = pass.groups.into_iter().chain([0]).flat_map(u32::to_le_bytes).collect();
            let range = job.memories.push(Memory::buffer(&resource.name, bytes)).into();
            vec![Descriptor::Buffer { range, storage: false, dynamic_offset: None }]
        });
        let Some(descriptors) = counts.or_else(|| descriptors(original, resource)) else { continue };
        if *sources.entry(binding).or_insert(resource.source) != resource.source {
            return Err(Diagnostic::warning("Vulkan cannot keep its bindings apart; give each its own with `--remap`"));
        }
        pass.bindings.insert(binding, descriptors);
    }
    job.commands = vec![Command::Dispatch(pass)];
    run_rival(&job, device, NOUN)
}

/// What the module was given for a resource, in the form that the translation takes it.
pub fn descriptors(pass: &ComputePass, resource: &Resource) -> Option<Vec<Descriptor>> {
    let bound = |source| match source {
        Source::Binding { set, binding } => pass.bindings.get(&Binding { set, binding }).cloned(),
        Source::PushConstants => {
            Some(vec![Descriptor::Buffer { range: pass.push_constants?.into(), storage: false, dynamic_offset: None }])
        }
    };
    let paired = resource.sampler.and_then(bound).and_then(|samplers| match samplers.first()? {
        Descriptor::Sampler(sampler) => Some(*sampler),
        _ => None,
    });
    let adapt = |descriptor| match (descriptor, resource.kind) {
        (Descriptor::Image { sampler: Some(sampler), .. }, ResourceKind::Sampler) => Descriptor::Sampler(sampler),
        (Descriptor::Image { view, storage, .. }, ResourceKind::Texture) => {
            Descriptor::Image { view, storage, sampler: None }
        }
        (Descriptor::Image { view, storage, sampler: None }, ResourceKind::CombinedSampler) => {
            Descriptor::Image { view, storage, sampler: Some(paired.unwrap_or_default()) }
        }
        (descriptor, _) => descriptor,
    };
    Some(bound(resource.source?)?.into_iter().map(adapt).collect())
}
