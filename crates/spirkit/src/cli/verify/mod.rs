//! `--verify`: runs a module and what was made from it on the same inputs, and compares what they leave.

pub mod ports;
mod reach;

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use reach::{Base, Extent};
use spirkit_cpu::{Cpu, Engine};
use spirkit_harness::{Comparison, Plan};
use spirkit_interp::Kind;
use spirkit_job::raster::PortId;
use spirkit_job::{Command, Contents, Descriptor, Device, Job, MemoryId, ShaderStage};
use spirkit_spirv::{Diagnostic, ExecutionModel, InstIndex, Location, Module, Op, Severity, binary};

use super::device::DeviceArgs;
use super::input::Input;
use super::run::{assignment, groups, is_kind, tolerance};
use super::{Outcome, output};
use crate::run::{Purpose, check_options};
use crate::{Error, ErrorKind, Run};

/// How long a dispatch may take, unless `--timeout` says otherwise.
const TIME_LIMIT: Duration = Duration::from_secs(5);

/// Once the module has finished under the checker, runs get so many times as long. A driver that is slow to compile
/// must not pass for a translation that hangs.
const PATIENCE: u32 = 10;

/// What a fragment shader draws, in pixels.
const PICTURE: [u32; 2] = [32; 2];

#[derive(clap::Args)]
#[group(id = "verification")]
#[command(next_help_heading = "Verification")]
pub struct Args {
    /// Run the result and the module on the same inputs, and write it only if they agree
    #[arg(long)]
    verify: bool,
    /// Workgroups along each axis, or vertices and instances [default: as many as cover the given inputs]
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

impl Args {
    pub fn is_wanted(&self) -> bool {
        self.verify
    }
}

/// The shader whose results are the right ones.
#[derive(Clone, Copy)]
pub struct Original<'a> {
    pub input: &'a Input,
    pub entry: Option<&'a str>,
    pub stage: ExecutionModel,
    /// Specialisation constants, with their values as text.
    pub constants: &'a [(String, String)],
    /// Inputs that come before those of `--in`.
    pub inputs: &'a [(String, String)],
}

type Runner<'a> = &'a dyn Fn(&Job, &dyn Device) -> Result<Contents, Diagnostic>;

/// What must give the same results.
pub struct Rival<'a> {
    /// What it is, such as "translation", and what it is called where its values are shown, such as "GLSL".
    pub noun: &'static str,
    pub name: String,
    /// Whether it runs on the device, and not as C++.
    pub is_module: bool,
    /// Runs it in place of the shader of the job's one command. A warning says why it cannot be run, and an error what went wrong.
    pub run: Runner<'a>,
}

/// The shader that is being verified. A draw's vertex shader only covers the picture.
pub fn stage_of(command: &Command) -> &ShaderStage {
    match command {
        Command::Dispatch(pass) => &pass.stage,
        Command::Draw(pass) => pass.fragment.as_ref().unwrap_or(&pass.vertex),
    }
}

pub fn stage_mut(command: &mut Command) -> &mut ShaderStage {
    match command {
        Command::Dispatch(pass) => &mut pass.stage,
        Command::Draw(pass) => pass.fragment.as_mut().unwrap_or(&mut pass.vertex),
    }
}

pub fn unverified(noun: &str, reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::warning(format!("the {noun} compiles, but was not run: {reason}")).with_code("unverified")
}

/// Runs a job in which a rival has taken the original's place.
pub fn run_rival(job: &Job, device: &dyn Device, noun: &str) -> Result<Contents, Diagnostic> {
    let outcome = device.run(job).map_err(|error| refused(device, noun, error))?;
    if outcome.report.hung {
        return Err(
            Diagnostic::error(format!("the {noun} does not finish, though the module does")).with_code("differs")
        );
    }
    Ok(outcome.contents)
}

pub fn refused(device: &dyn Device, noun: &str, why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("{} runs the module, but refuses the {noun}: {why}", device.name())).with_code("rejected")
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

fn plan(args: &Args, Original { input, entry, stage, constants, inputs }: Original<'_>) -> Result<Plan, Error> {
    let spirv = Arc::new(without_lines(&input.module).map_err(|why| input.shader.refusal(None, why))?);
    let mut run = Run::from(crate::Module { spirv, ..input.shader.clone() }).seed(args.seed);
    run = run.timeout(args.device.timeout.unwrap_or(TIME_LIMIT));
    for (name, value) in constants {
        run = run.constant(name, value);
    }
    if let Some(entry) = entry {
        run = run.entry(entry);
    }
    if let Some([x, y, z]) = args.groups {
        run = run.groups(x, y, z);
    }
    if let Some(size) = args.device.subgroup_size {
        run = run.subgroup_size(size);
    }
    if stage == ExecutionModel::Fragment {
        run.size = Some(PICTURE);
    }
    let inputs = inputs.iter().chain(&args.inputs);
    run.inputs = inputs.map(|(target, text)| (target.clone(), crate::run::Input::Text(text.clone()))).collect();
    let mut plan = run.plan(Purpose::Run)?.plan;
    // A buffer that is declared as words must hold whole ones.
    for memory in plan.job.memories.values_mut().filter(|memory| memory.image.is_none()) {
        memory.bytes.resize(memory.bytes.len().next_multiple_of(4), 0);
    }
    Ok(plan)
}

/// The verdict: an error if they differ, a note if they agree, and a warning if that could not be found out.
pub fn compare(args: &Args, original: Original<'_>, rival: &Rival<'_>) -> Outcome<Diagnostic> {
    for (_, value) in &args.inputs {
        value.strip_prefix('@').map_or(Ok(()), |file| output::protect(file.as_ref()))?;
    }
    let (input, device) = (original.input, args.device.open()?);
    let unverified = |reason: &dyn std::fmt::Display| unverified(rival.noun, reason);
    if !matches!(original.stage, ExecutionModel::GLCompute | ExecutionModel::Vertex | ExecutionModel::Fragment) {
        return Ok(unverified(&"only compute, vertex and fragment shaders are run"));
    }
    let check = |job: &Job, portability: bool| {
        let mut options = check_options(job.timeout);
        options.portability = portability;
        Cpu::new(Engine::Checker(options), args.device.threads()).run(job).map(|outcome| outcome.report)
    };
    let checked = plan(args, original)
        .and_then(|plan| Ok((check(&plan.job, false).map_err(|error| input.shader.job_error(error))?, plan)));
    let (mut report, mut plan) = match checked {
        Ok(checked) => checked,
        Err(error) if matches!(error.kind(), ErrorKind::Argument | ErrorKind::Io) && !args.inputs.is_empty() => {
            return Err(error.into());
        }
        Err(error) => return Ok(unverified(&error.diagnostics()[0].message())),
    };
    report.merge_stages();
    let open = |cause: &Diagnostic| {
        let message =
            format!("the result is not defined on these inputs, so there is nothing to compare: {}", cause.message);
        Diagnostic::warning(message)
            .with_code("undefined")
            .at(cause.location.clone())
            .with_help("give other inputs with `--in`")
    };
    // Only spirkit's engines contain a shader that strays.
    let is_contained = device.is_exact() && rival.is_module;
    let is_unsafe = |finding: &&Diagnostic| match Kind::of(finding) {
        Some(Kind::Hang) => true,
        Some(Kind::OutOfBounds | Kind::BadAddress | Kind::DivergentBarrier | Kind::UndefinedResult) => !is_contained,
        _ => false,
    };
    if let Some(fault) = report.findings.iter().find(is_unsafe) {
        return Ok(open(fault));
    }

    plan.job.timeout = plan.job.timeout.map(|limit| limit.saturating_mul(PATIENCE));
    let expected = match device.run(&plan.job) {
        Ok(outcome) if outcome.report.hung => return Ok(unverified(&"the module itself ran out of time")),
        Ok(outcome) => outcome.contents,
        Err(error) => return Ok(unverified(&error)),
    };
    let actual = (rival.run)(&plan.job, &*device);
    // Writes of one value race harmlessly.
    let mut faults: Vec<_> = report.findings.into_iter().filter(|it| !is_kind(it, Kind::SameValueRace)).collect();
    let atomics = reach::ordered_atomics(&input.module).into_iter();
    faults.extend(atomics.map(|atomic| Diagnostic::note("it depends on the order of an atomic").at(atomic)));
    let points = reach::point_coordinates(&input.module);
    faults.extend(points.map(|point| Diagnostic::note("it reads `PointCoord`, and no points are drawn").at(point)));
    let mut actual = match (actual, faults.first()) {
        (Ok(actual), _) => actual,
        (Err(reason), _) if reason.severity == Severity::Warning => return Ok(unverified(&reason.message)),
        (Err(error), _) if error.code.as_deref() == Some("rejected") => return Ok(error),
        // It hung or crashed, as a fault may make it.
        (Err(_), Some(fault)) => return Ok(open(fault)),
        (Err(error), None) => return Ok(error),
    };

    let Rival { noun, name, .. } = rival;
    let difference = |actual: &Contents| describe(&plan.compare(&expected, actual, Some(args.tolerance)), name);
    if difference(&actual).is_none() {
        if !plan.has_written(&expected) {
            let what = match original.stage {
                ExecutionModel::Fragment => "drew anything but zeros",
                ExecutionModel::Vertex => "gave anything but zeros",
                _ => "changed memory",
            };
            let warning = Diagnostic::warning(format!("neither the module nor the {noun} {what} on these inputs"));
            return Ok(warning.with_code("unverified").with_help("give inputs that make it write with `--in`"));
        }
        let place = if rival.is_module { format!("on {}", device.name()) } else { "as C++".into() };
        let note = Diagnostic::note(format!("the {name}, run {place}, gives the module's results"));
        return Ok(note.with_code("verified"));
    }
    // Only now is the slow search worth it for results that merely vary between devices, such as the `max` of a NaN.
    if let Ok(mut report) = check(&plan.job, true) {
        report.merge_stages();
        faults.extend(report.findings.into_iter().filter(|it| is_kind(it, Kind::UndefinedResult)));
    }
    for extent in reach::tainted_memory(&input.module, &instructions_of(&faults)) {
        excuse(&extent, &plan.job.commands[0], &expected, &mut actual);
    }
    Ok(difference(&actual).unwrap_or_else(|| open(&faults[0])))
}

fn instructions_of(faults: &[Diagnostic]) -> HashSet<InstIndex> {
    let related = faults.iter().flat_map(|fault| &fault.related).map(|label| &label.location);
    let locations = faults.iter().map(|fault| &fault.location).chain(related);
    locations.filter_map(|location| if let Location::Inst(index) = location { Some(*index) } else { None }).collect()
}

/// Makes the two sides agree on an extent whose contents are not defined.
fn excuse(extent: &Extent, command: &Command, expected: &Contents, actual: &mut Contents) {
    let descriptors = match extent.base {
        Base::Binding(binding) => command.bindings().get(&binding).map_or(&[][..], Vec::as_slice),
        Base::Output(ref locations) => {
            for memory in output_memories(command, locations) {
                actual.0[memory.index()].clone_from(&expected.0[memory.index()]);
            }
            return;
        }
        Base::Variable(_) => return,
        Base::Unknown => return actual.clone_from(expected),
    };
    for descriptor in descriptors {
        let Some(memory) = descriptor.memory() else { continue };
        let start = if let Descriptor::Buffer { range, .. } = descriptor { range.offset } else { 0 };
        let within = |offset: u64| start.saturating_add(offset).min(expected[memory].len() as u64) as usize;
        let bytes = within(extent.bytes.start)..within(extent.bytes.end);
        actual.0[memory.index()].bytes[bytes.clone()].copy_from_slice(&expected[memory][bytes]);
    }
}

/// The arrays of a vertex shader or the pictures of a fragment shader. A built-in is at the location `u32::MAX`.
fn output_memories(command: &Command, locations: &RangeInclusive<u32>) -> Vec<MemoryId> {
    let located: Vec<_> = match command {
        Command::Draw(draw) => {
            let all = (0..).zip(draw.colors.iter().copied()).chain([(u32::MAX, draw.depth)]);
            all.map(|(location, attachment)| (location, attachment.map(|it| it.memory))).collect()
        }
        Command::Dispatch(pass) => {
            let locate = |(&binding, descriptors): (_, &Vec<Descriptor>)| match PortId::from_binding(binding)? {
                PortId::Output(word) => Some((word / 4, descriptors.first()?.memory())),
                PortId::BuiltIn(_) => Some((u32::MAX, descriptors.first()?.memory())),
                PortId::Input(_) => None,
            };
            pass.bindings.iter().filter_map(locate).collect()
        }
    };
    located.into_iter().filter(|(location, _)| locations.contains(location)).filter_map(|(_, memory)| memory).collect()
}

fn describe(comparison: &Comparison, name: &str) -> Option<Diagnostic> {
    let first = comparison.first.first()?;
    let message =
        format!("the {name} differs from the module in {} of its values, the first `{}`", comparison.count, first.path);
    Some(comparison.first.iter().fold(Diagnostic::error(message).with_code("differs"), |error, it| {
        error.with_related(
            Location::Whole,
            format!("{} is {} from the module, and {} from the {name}", it.path, it.left, it.right),
        )
    }))
}
