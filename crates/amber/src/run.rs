//! Carries out a script's commands, each run as a job.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use spirkit_job::{Device, Error};
use spirkit_spirv::{Diagnostic, Location, Module, Span, UNSUPPORTED};

use crate::draw::ClearValues;
use crate::expect;
use crate::job::JobBuilder;
use crate::options::Options;
use crate::outcome::{Message, Outcome, Verdict};
use crate::script::{Action, Attached, Command, Geometry, Pipeline, PipelineId, Script, Stage};
use crate::shader::{Compiled, Compiler};

/// A script stops after this many expectations have failed.
const MOST_FAILURES: usize = 10;

/// The reasons have been recorded.
struct Stopped;

#[derive(Clone, Copy)]
enum Work<'a> {
    Groups([u32; 3]),
    Draw(&'a Geometry),
}

struct Execution<'a> {
    script: Script,
    compiler: Compiler<'a>,
    device: &'a dyn Device,
    options: &'a Options,
    outcome: Outcome,
    failures: usize,
    clear_values: HashMap<PipelineId, ClearValues>,
    /// So that a finding that every run repeats is shown once.
    found: HashSet<(*const Module, Option<String>, Location)>,
}

pub fn run(mut script: Script, compiler: Compiler<'_>, device: &dyn Device, options: &Options) -> Outcome {
    let commands = std::mem::take(&mut script.commands);
    let outcome = Outcome::new(Verdict::Passed, script.warnings.drain(..).map(Message::from).collect());
    let mut execution = Execution {
        script,
        compiler,
        device,
        options,
        outcome,
        failures: 0,
        clear_values: HashMap::new(),
        found: HashSet::new(),
    };
    _ = execution.compile_all().and_then(|()| execution.commands(&commands));
    let Execution { script, mut outcome, .. } = execution;
    if options.keeps_pictures {
        let all = script.pipelines.iter().filter_map(|(_, pipeline)| pipeline.graphics.as_ref());
        let drawn: BTreeSet<_> = all.flat_map(|it| it.colors.values().map(|(id, _)| id).chain(&it.resolves)).collect();
        outcome.pictures.extend(drawn.into_iter().filter_map(|&id| script.buffers[id].picture()));
    }
    outcome
}

impl Execution<'_> {
    /// A script with no pipeline can only be a test that its shaders compile.
    fn compile_all(&mut self) -> Result<(), Stopped> {
        if self.script.pipelines.is_empty() {
            for shader in self.script.shaders.handles() {
                let stage = self.script.shaders[shader].stage.unwrap_or(Stage::Compute);
                self.script
                    .pipelines
                    .push(Pipeline { stages: [(stage, Attached::new(shader))].into(), ..Pipeline::default() });
            }
        }
        self.script.pipelines.handles().try_for_each(|pipeline| self.compile(pipeline).map(drop))
    }

    fn compile(&mut self, pipeline: PipelineId) -> Result<BTreeMap<Stage, Compiled>, Stopped> {
        let compile = |(&stage, attached)| Ok((stage, self.compiler.compile(&self.script, stage, attached)?));
        let compiled: Result<_, Vec<Message>> = self.script.pipelines[pipeline].stages.iter().map(compile).collect();
        compiled.map_err(|errors| self.refuse(errors))
    }

    fn refuse(&mut self, errors: Vec<Message>) -> Stopped {
        if self.outcome.verdict == Verdict::Passed {
            self.outcome.verdict = errors.first().map_or(Verdict::Invalid, |it| Verdict::of_refusal(&it.diagnostic));
        }
        self.outcome.messages.extend(errors);
        Stopped
    }

    fn record(&mut self, message: Message) {
        if message.diagnostic.is_error() {
            self.outcome.verdict = Verdict::Failed;
        }
        self.outcome.messages.push(message);
    }

    fn commands(&mut self, commands: &[Command]) -> Result<(), Stopped> {
        commands.iter().try_for_each(|command| self.command(command))
    }

    fn command(&mut self, &Command { span, ref action }: &Command) -> Result<(), Stopped> {
        let buffers = &mut self.script.buffers;
        match *action {
            Action::Run { pipeline, groups, timed } => self.run(pipeline, Work::Groups(groups), timed, span)?,
            Action::Draw { pipeline, ref geometry, timed } => self.run(pipeline, Work::Draw(geometry), timed, span)?,
            Action::SetClear(pipeline, value) => self.clear_values.entry(pipeline).or_default().set(value),
            Action::Clear(pipeline) => {
                if let Some(graphics) = &self.script.pipelines[pipeline].graphics {
                    self.clear_values.entry(pipeline).or_default().clear(graphics, buffers);
                }
            }
            Action::Copy { from, to } => {
                buffers[to].bytes = buffers[from].bytes.clone();
                if buffers[from].image_size.is_some_and(|size| size.levels > 1) {
                    buffers[to].further_levels = buffers[from].further_levels.clone();
                }
                let stencils: Option<Vec<u8>> = buffers[from].stencils().map(Iterator::collect);
                if stencils.is_some() && buffers[to].stencil.is_some() {
                    buffers[to].stencil = stencils;
                }
            }
            Action::Write { buffer, ref values } => {
                values.element.store(&mut buffers[buffer].bytes, values.offset, values.bits.iter().copied());
            }
            Action::Expect { buffer, ref expectation } => {
                if let Err(mismatch) = expect::judge(expectation, &buffers[buffer], buffers) {
                    self.fail(mismatch, span)?;
                }
            }
            Action::Repeat { count, ref body } => {
                let earlier = self.failures;
                for round in 1..=count {
                    self.commands(body)?;
                    if self.failures > earlier {
                        self.record(Diagnostic::note(format!("that was round {round} of {count}")).at(span).into());
                        return Err(Stopped);
                    }
                }
            }
        }
        Ok(())
    }

    fn fail(&mut self, mismatch: expect::Mismatch, span: Span) -> Result<(), Stopped> {
        let error = Diagnostic::error(mismatch.summary).with_code("expectation").at(span);
        let add_detail = |error: Diagnostic, detail| error.with_related(Location::Whole, detail);
        self.record(mismatch.details.into_iter().fold(error, add_detail).into());
        self.failures += 1;
        if self.failures == MOST_FAILURES {
            self.record(Diagnostic::note(format!("stopped after {MOST_FAILURES} failed expectations")).into());
            return Err(Stopped);
        }
        Ok(())
    }

    fn run(&mut self, id: PipelineId, work: Work<'_>, timed: bool, span: Span) -> Result<(), Stopped> {
        let compiled = self.compile(id)?;
        let pipeline = &self.script.pipelines[id];
        let mut builder = JobBuilder::new(&self.script, self.device, self.options);
        let built = build(&mut builder, pipeline, &compiled, work);
        let JobBuilder { job, memories, stencil, .. } = builder;
        let Some(first) = compiled.values().next() else { return Ok(()) };
        let fragment = compiled.get(&Stage::Fragment).unwrap_or(first);
        let result = built.and_then(|()| self.device.run(&job));
        let spirkit_job::Outcome { report, mut contents } = result.map_err(|error| {
            let (errors, shader) = match error {
                Error::Shader(error) => (vec![*error], first),
                Error::FragmentShader(error) => (vec![*error], fragment),
                Error::Findings(findings) => (findings, first),
                Error::Unsupported(why) | Error::Device(why) => {
                    (vec![Diagnostic::error(why).with_code(UNSUPPORTED)], first)
                }
                Error::Argument(why) => (vec![Diagnostic::error(why)], first),
            };
            self.refuse(errors.into_iter().map(|error| shader.subject.message(error, span)).collect())
        })?;
        let hung = report.hung;
        self.outcome.printed.extend(report.printed);
        if !report.steps.is_empty() {
            self.outcome.traces.push((fragment.subject.clone(), report.steps));
        }
        self.outcome.ran_a_shader |= match work {
            Work::Groups(groups) => !groups.contains(&0),
            Work::Draw(&Geometry::Vertices { count, instances, .. }) => count > 0 && instances > 0,
            Work::Draw(Geometry::Rectangle { cells, .. }) => cells.is_none_or(|cells| !cells.contains(&0)),
        };
        if timed {
            self.outcome.printed.push(format!("timed run: {:.3} ms", report.time.as_secs_f64() * 1e3));
        }
        for (findings, Compiled { module, subject }) in [(report.findings, first), (report.fragment_findings, fragment)]
        {
            for finding in findings {
                let code = finding.code.as_deref().map(str::to_owned);
                if self.found.insert((&raw const **module, code, finding.location.clone())) {
                    self.record(subject.message(finding, span));
                }
            }
        }
        if hung {
            self.outcome.verdict = Verdict::Failed;
            return Err(Stopped);
        }
        if let Some((buffer, memory)) = stencil {
            self.script.buffers[buffer].stencil =
                Some(std::mem::take(&mut contents.0[memory.index()].bytes).into_vec());
        }
        for (buffer, memory) in memories {
            let buffer = &mut self.script.buffers[buffer];
            let mut bytes = std::mem::take(&mut contents.0[memory.index()].bytes).into_vec();
            // Bound as a buffer, an image lends only its first level.
            if bytes.len() > buffer.bytes.len() {
                buffer.further_levels = bytes.split_off(buffer.bytes.len());
            }
            buffer.bytes = bytes;
        }
        Ok(())
    }
}

fn build(
    builder: &mut JobBuilder<'_>,
    pipeline: &Pipeline,
    compiled: &BTreeMap<Stage, Compiled>,
    work: Work<'_>,
) -> Result<(), Error> {
    let mut stages = Vec::new();
    for (attached, compiled) in pipeline.stages.values().zip(compiled.values()) {
        stages.push(builder.stage(attached, compiled.module.clone())?);
    }
    let mut stages = stages.into_iter();
    match (work, stages.next(), &pipeline.graphics) {
        (Work::Groups(groups), Some(stage), None) => builder.dispatch(pipeline, stage, groups),
        (Work::Draw(geometry), Some(vertex), Some(graphics)) => {
            builder.draw((pipeline, graphics), (vertex, stages.next()), geometry)
        }
        _ => unreachable!("the parsers give each command a pipeline of its own kind, with a shader"),
    }
}
