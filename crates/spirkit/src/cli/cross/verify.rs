//! `--verify`: compiles a translation, runs it and the module on the same inputs, and compares what they leave.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use spirkit_cross::{Language, Options, Resource, ResourceKind, Source, Translation};
use spirkit_engines::{self as engines, Checks};
use spirkit_ir::{Binding, LiftOptions};
use spirkit_job::{Comparison, Contents, Descriptor, Device, Error, Job, Memory, Plan, Setup, Value};
use spirkit_source::{MISSING_COMPILER, Stage};
use spirkit_spirv::{Diagnostic, ExecutionModel, Location, Module, Severity};

use super::metal::Metal;
use crate::cli::device::DeviceArgs;
use crate::cli::input::Input;
use crate::cli::run::{assignment, groups, tolerance};
use crate::cli::{Failure, Outcome, report};

/// How long a dispatch may take, unless `--timeout` says otherwise.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Once the module has finished under the checker, runs get so many times as long. A driver that is slow to compile
/// must not pass for a translation that hangs.
const PATIENCE: u32 = 10;

#[derive(clap::Args)]
#[group(id = "verification")]
#[command(next_help_heading = "Verification")]
pub struct Args {
    /// Compile the translation, run it and the module on the same inputs, and write it only if they agree
    #[arg(long)]
    verify: bool,
    /// Workgroups along each axis
    #[arg(long, value_name = "X[,Y[,Z]]", default_value = "1", value_parser = groups, requires = "verify")]
    groups: [u32; 3],
    /// An input, as for `run`; whatever is not given is generated
    #[arg(long = "in", value_name = "TARGET=VALUE", value_parser = assignment, requires = "verify")]
    inputs: Vec<(String, String)>,
    /// Varies the generated inputs
    #[arg(long, value_name = "N", default_value_t = 0, requires = "verify")]
    seed: u64,
    /// How far floats may be off, as a fraction of the value or of 1
    #[arg(long, value_name = "X", default_value_t = Comparison::DEFAULT_TOLERANCE, value_parser = tolerance, requires = "verify")]
    tolerance: f64,
    #[command(flatten)]
    device: DeviceArgs,
}

/// A translation that its compiler has accepted.
enum Compiled {
    Module(Box<Module>),
    Metal(Metal),
}

pub fn run(args: &Args, input: &Input, options: &Options, translation: &Translation) -> Outcome {
    if !args.verify {
        return Ok(());
    }
    let device = args.device.open()?;
    let lift = LiftOptions { entry: options.entry.clone(), ..LiftOptions::default() };
    let stage = spirkit_ir::lift(&input.module, &lift).map_err(|error| input.reject([error]))?.entry.stage;
    let compiled = compile(options.language, stage, translation).map_err(|error| match error.code.as_deref() {
        Some(MISSING_COMPILER) => Failure::Usage(error),
        _ => input.reject([error]),
    })?;
    let verdict = match stage {
        ExecutionModel::GLCompute => compare(args, input, options, translation, &compiled, &*device)?,
        _ => unverified("only compute shaders are run"),
    };
    if verdict.is_error() {
        return Err(input.reject([verdict]));
    }
    report::print(&input.locator().reports([verdict]));
    Ok(())
}

fn unverified(reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::warning(format!("the translation compiles, but was not run: {reason}")).with_code("unverified")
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
    // naga has most of subgroups without the directive that the standard asks for, and rejects it.
    let text = translation.source.replace("enable subgroups;", "").replace("diagnostic(off, subgroup_uniformity);", "");
    let source = spirkit_source::Source::new("translation", &text);
    let compiled = match language {
        Language::Msl => return Metal::compile(translation).map(Compiled::Metal),
        Language::Hlsl => spirkit_source::compile(&source, spirkit_source::Language::Hlsl, &options),
        Language::Wgsl => spirkit_source::compile(&source, spirkit_source::Language::Wgsl, &options),
        _ => spirkit_source::compile(&source, spirkit_source::Language::Glsl, &options),
    };
    compiled.map(|module| Compiled::Module(Box::new(module))).map_err(|mut errors| match errors.swap_remove(0) {
        error if error.code.as_deref() == Some(MISSING_COMPILER) => error,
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

fn plan(args: &Args, input: &Input, options: &Options) -> Result<Plan, Error> {
    let mut job = Job::new(Arc::new(input.module.clone()));
    (job.entry, job.groups, job.subgroup_size) = (options.entry.clone(), args.groups, args.device.subgroup_size);
    job.timeout = args.device.timeout.or(Some(TIME_LIMIT));
    let mut setup = Setup::new(job, args.seed)?;
    for (target, value) in &args.inputs {
        setup.set(target, &Value::parse(value)?)?;
    }
    let mut plan = setup.finish()?;
    // A buffer that is declared as words must hold whole ones.
    for memory in plan.job.memories.values_mut().filter(|memory| memory.image.is_none()) {
        memory.bytes.resize(memory.bytes.len().next_multiple_of(4), 0);
    }
    Ok(plan)
}

fn compare(
    args: &Args,
    input: &Input,
    options: &Options,
    translation: &Translation,
    compiled: &Compiled,
    device: &dyn Device,
) -> Outcome<Diagnostic> {
    let checked = plan(args, input, options).and_then(|plan| {
        let checker = engines::checked(Checks::within(plan.job.timeout), args.device.threads());
        Ok((checker.run(&plan.job)?.report, plan))
    });
    let (report, mut plan) = match checked {
        Ok(checked) => checked,
        Err(error @ (Error::Argument(_) | Error::Io { .. })) if !args.inputs.is_empty() => {
            return Err(input.failure(error));
        }
        Err(error) => return Ok(unverified(error)),
    };
    let open = |cause: &Diagnostic| {
        let message =
            format!("the result is not defined on these inputs, so there is nothing to compare: {}", cause.message);
        Diagnostic::warning(message)
            .with_code("undefined")
            .at(cause.location.clone())
            .with_help("give other inputs with `--in`")
    };
    // Only spirkit's engines contain a shader that strays.
    let is_contained = device.is_exact() && matches!(compiled, Compiled::Module(_));
    let is_unsafe = |finding: &&Diagnostic| match finding.code.as_deref() {
        Some("hang") => true,
        Some("out-of-bounds" | "bad-address" | "divergent-barrier" | "undefined-result") => !is_contained,
        _ => false,
    };
    if let Some(fault) = report.findings.iter().find(is_unsafe) {
        return Ok(open(fault));
    }

    plan.job.timeout = plan.job.timeout.map(|limit| limit.saturating_mul(PATIENCE));
    let expected = match device.run(&plan.job) {
        Ok(outcome) if outcome.report.hung() => return Ok(unverified("the module itself ran out of time")),
        Ok(outcome) => outcome.contents,
        Err(error) => return Ok(unverified(error)),
    };
    let actual = match compiled {
        Compiled::Module(module) => run_module(&plan.job, module, translation, options.language, device),
        Compiled::Metal(metal) => metal.run(&plan.job, translation),
    };
    let language = options.language;
    let difference = match actual {
        Ok(actual) => describe(&plan.compare(&expected, &actual, Some(args.tolerance)), language),
        Err(reason) if reason.severity == Severity::Warning => return Ok(unverified(reason.message)),
        Err(error) => Some(error),
    };
    let place = if language == Language::Msl { "as C++".into() } else { format!("on {}", device.name()) };
    Ok(match (difference, report.findings.first(), plan.ordered_atomic()) {
        (None, ..) => {
            Diagnostic::note(format!("the {language}, run {place}, gives the module's results")).with_code("verified")
        }
        (_, Some(fault), _) => open(fault),
        (_, _, Some(atomic)) => open(&Diagnostic::note("it depends on the order of an atomic").at(atomic)),
        (Some(difference), ..) => difference.with_code("differs"),
    })
}

fn describe(comparison: &Comparison, language: Language) -> Option<Diagnostic> {
    let first = comparison.first.first()?;
    let message = format!(
        "the {language} differs from the module in {} of its values, the first `{}`",
        comparison.count, first.path
    );
    Some(comparison.first.iter().fold(Diagnostic::error(message), |error, it| {
        error.with_related(
            Location::Whole,
            format!("{} is {} from the module, and {} from the {language}", it.path, it.left, it.right),
        )
    }))
}

/// A warning says why it cannot be run, and an error what went wrong.
fn run_module(
    original: &Job,
    module: &Module,
    translation: &Translation,
    language: Language,
    device: &dyn Device,
) -> Result<Contents, Diagnostic> {
    let mut job = Job {
        module: Arc::new(module.clone()),
        entry: None,
        bindings: BTreeMap::new(),
        push_constants: None,
        ..original.clone()
    };
    let shader = job.lift().map_err(|error| Diagnostic::warning(error.message))?;
    let mut sources = BTreeMap::new();
    for resource in &translation.resources {
        let Some(slot) = resource.slot else {
            job.push_constants = original.push_constants;
            continue;
        };
        // Vulkan has no classes of register, so an HLSL compiler may have moved it.
        let named = shader
            .globals
            .iter()
            .find(|(_, it)| language == Language::Hlsl && it.name.as_ref() == Some(&resource.name));
        let binding = named.and_then(|(_, it)| it.binding).unwrap_or(Binding { set: slot.group, binding: slot.index });
        let counts = (resource.kind == ResourceKind::WorkgroupCount).then(|| {
            let bytes = job.groups.into_iter().chain([0]).flat_map(u32::to_le_bytes).collect();
            let range = job.memories.push(Memory::buffer(&resource.name, bytes)).into();
            vec![Descriptor::Buffer { range, storage: false, dynamic_offset: None }]
        });
        let Some(descriptors) = counts.or_else(|| descriptors(original, resource)) else { continue };
        if *sources.entry(binding).or_insert(resource.source) != resource.source {
            return Err(Diagnostic::warning("Vulkan cannot keep its bindings apart; give each its own with `--remap`"));
        }
        job.bindings.insert(binding, descriptors);
    }
    let outcome = device.run(&job).map_err(|error| Diagnostic::warning(error.to_string()))?;
    if outcome.report.hung() {
        Err(Diagnostic::error("the translation does not finish, though the module does"))
    } else {
        Ok(outcome.contents)
    }
}

/// What the module was given for a resource, in the form that the translation takes it.
pub fn descriptors(job: &Job, resource: &Resource) -> Option<Vec<Descriptor>> {
    let bound = |source| match source {
        Source::Binding { set, binding } => job.bindings.get(&Binding { set, binding }).cloned(),
        Source::PushConstants => {
            Some(vec![Descriptor::Buffer { range: job.push_constants?.into(), storage: false, dynamic_offset: None }])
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
