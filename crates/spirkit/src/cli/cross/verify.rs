//! `--verify`: compiles a translation, runs it and the module on the same inputs, and compares what they leave.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use spirkit_cpu::{Cpu, Engine};
use spirkit_cross::{Language, Options, Resource, ResourceKind, Source, Translation};
use spirkit_harness::{Comparison, Plan};
use spirkit_interp::Kind;
use spirkit_ir::{Binding, LiftOptions};
use spirkit_job::{Command, ComputePass, Contents, Descriptor, Device, Job, Memory, ShaderStage};
use spirkit_source::{MISSING_COMPILER, Stage, UNSUPPORTED};
use spirkit_spirv::{Diagnostic, ExecutionModel, InstIndex, Location, Module, Op, Severity, binary};

use super::metal::Metal;
use super::reach::{self, Base, Region};
use crate::cli::device::DeviceArgs;
use crate::cli::input::Input;
use crate::cli::run::{assignment, groups, is_kind, tolerance};
use crate::cli::{Failure, Outcome, output, report};
use crate::run::{Purpose, check_options};
use crate::{Error, ErrorKind, Run};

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
    /// Workgroups along each axis [default: as many as cover the given inputs]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = groups, requires = "verify")]
    groups: Option<[u32; 3]>,
    /// An input, as for `run`; whatever is not given is generated
    #[arg(long = "in", value_name = "TARGET=VALUE", value_parser = assignment, requires = "verify")]
    inputs: Vec<(String, String)>,
    /// Varies the generated inputs
    #[arg(long, value_name = "N", default_value_t = 0, requires = "verify")]
    seed: u64,
    /// How far floats may be off, as a fraction of their size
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
    for (_, value) in &args.inputs {
        value.strip_prefix('@').map_or(Ok(()), |file| output::protect(file.as_ref()))?;
    }
    let device = args.device.open()?;
    let lift = LiftOptions { entry: options.entry.clone(), ..LiftOptions::default() };
    let stage = spirkit_ir::lift(&input.module, &lift).map_err(|error| input.reject([error]))?.entry.stage;
    let verdict = match compile(options.language, stage, translation) {
        Ok(compiled) if stage == ExecutionModel::GLCompute => {
            compare(args, input, options, translation, &compiled, &*device)?
        }
        Ok(_) => unverified("only compute shaders are run"),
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

/// The checker reports one fault for each line, and here each instruction counts. All keep their indices.
fn without_lines(module: &Module) -> Result<Module, Diagnostic> {
    let mut words = module.words()[..binary::HEADER_WORDS].to_vec();
    for inst in module.instructions() {
        match inst.op() {
            Op::Line => binary::push_instruction(&mut words, Op::NoLine, &[]),
            _ => words.extend(inst.words()),
        }
    }
    Module::from_words(words)
}

fn plan(args: &Args, input: &Input, options: &Options) -> Result<Plan, Error> {
    let spirv = Arc::new(without_lines(&input.module).map_err(|why| input.shader.refusal(None, why))?);
    let mut run = Run::from(crate::Module { spirv, ..input.shader.clone() }).seed(args.seed);
    run = run.timeout(args.device.timeout.unwrap_or(TIME_LIMIT));
    if let Some(entry) = &options.entry {
        run = run.entry(entry);
    }
    if let Some([x, y, z]) = args.groups {
        run = run.groups(x, y, z);
    }
    if let Some(size) = args.device.subgroup_size {
        run = run.subgroup_size(size);
    }
    run.inputs =
        args.inputs.iter().map(|(target, text)| (target.clone(), crate::run::Input::Text(text.clone()))).collect();
    let mut plan = run.plan(Purpose::Run)?.plan;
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
        let checker = Cpu::new(Engine::Checker(check_options(plan.job.timeout)), args.device.threads());
        Ok((checker.run(&plan.job).map_err(|error| input.shader.job_error(error))?.report, plan))
    });
    let (report, mut plan) = match checked {
        Ok(checked) => checked,
        Err(error) if matches!(error.kind(), ErrorKind::Argument | ErrorKind::Io) && !args.inputs.is_empty() => {
            return Err(error.into());
        }
        Err(error) => return Ok(unverified(error.diagnostics()[0].message())),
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
        Ok(outcome) if outcome.report.hung => return Ok(unverified("the module itself ran out of time")),
        Ok(outcome) => outcome.contents,
        Err(error) => return Ok(unverified(error)),
    };
    let Command::Dispatch(pass) = &plan.job.commands[0];
    let actual = match compiled {
        Compiled::Module(module) => run_module(&plan.job, pass, module, translation, options.language, device),
        Compiled::Metal(metal) => metal.run(&plan.job, pass, translation),
    };
    // Writes of one value race harmlessly.
    let mut faults: Vec<_> = report.findings.into_iter().filter(|it| !is_kind(it, Kind::SameValueRace)).collect();
    let atomics = reach::ordered_atomics(&input.module).into_iter();
    faults.extend(atomics.map(|atomic| Diagnostic::note("it depends on the order of an atomic").at(atomic)));
    let mut actual = match (actual, faults.first()) {
        (Ok(actual), _) => actual,
        (Err(reason), _) if reason.severity == Severity::Warning => return Ok(unverified(reason.message)),
        (Err(error), _) if error.code.as_deref() == Some("rejected") => return Ok(error),
        // It hung or crashed, as a fault may make it.
        (Err(_), Some(fault)) => return Ok(open(fault)),
        (Err(error), None) => return Ok(error),
    };

    let language = options.language;
    let difference = |actual: &Contents| describe(&plan.compare(&expected, actual, Some(args.tolerance)), language);
    if difference(&actual).is_none() {
        if !plan.has_written(&expected) {
            let warning = Diagnostic::warning("neither the module nor the translation changed memory on these inputs");
            return Ok(warning.with_code("unverified").with_help("give inputs that make it write with `--in`"));
        }
        let place = if language == Language::Msl { "as C++".into() } else { format!("on {}", device.name()) };
        let note = Diagnostic::note(format!("the {language}, run {place}, gives the module's results"));
        return Ok(note.with_code("verified"));
    }
    for region in reach::tainted_memory(&input.module, &instructions_of(&faults)) {
        excuse(&region, pass, &expected, &mut actual);
    }
    Ok(difference(&actual).unwrap_or_else(|| open(&faults[0])))
}

fn instructions_of(faults: &[Diagnostic]) -> HashSet<InstIndex> {
    let related = faults.iter().flat_map(|fault| &fault.related).map(|label| &label.location);
    let locations = faults.iter().map(|fault| &fault.location).chain(related);
    locations.filter_map(|location| if let Location::Inst(index) = location { Some(*index) } else { None }).collect()
}

/// Makes the two sides agree on a region whose contents are not defined.
fn excuse(region: &Region, pass: &ComputePass, expected: &Contents, actual: &mut Contents) {
    let descriptors = match region.base {
        Base::Binding(binding) => pass.bindings.get(&binding).map_or(&[][..], Vec::as_slice),
        Base::Variable(_) => return,
        Base::Unknown => return actual.clone_from(expected),
    };
    for descriptor in descriptors {
        let Some(memory) = descriptor.memory() else { continue };
        let start = if let Descriptor::Buffer { range, .. } = descriptor { range.offset } else { 0 };
        let within = |offset: u64| start.saturating_add(offset).min(expected[memory].len() as u64) as usize;
        let bytes = within(region.bytes.start)..within(region.bytes.end);
        actual.0[memory.index()].bytes[bytes.clone()].copy_from_slice(&expected[memory][bytes]);
    }
}

fn describe(comparison: &Comparison, language: Language) -> Option<Diagnostic> {
    let first = comparison.first.first()?;
    let message = format!(
        "the {language} differs from the module in {} of its values, the first `{}`",
        comparison.count, first.path
    );
    Some(comparison.first.iter().fold(Diagnostic::error(message).with_code("differs"), |error, it| {
        error.with_related(
            Location::Whole,
            format!("{} is {} from the module, and {} from the {language}", it.path, it.left, it.right),
        )
    }))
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
    let refused = |why: &str| {
        Diagnostic::error(format!("{} runs the module, but refuses the translation: {why}", device.name()))
            .with_code("rejected")
    };
    let shader = pass.stage.lift().map_err(|error| refused(&error.message))?;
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
    let outcome = device.run(&job).map_err(|error| refused(&error.to_string()))?;
    if outcome.report.hung {
        Err(Diagnostic::error("the translation does not finish, though the module does").with_code("differs"))
    } else {
        Ok(outcome.contents)
    }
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
