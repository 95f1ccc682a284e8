//! Carries out a script's commands, each run as a job.

use std::collections::HashSet;

use spirkit_job::{Device, Error};
use spirkit_spirv::{Diagnostic, Location, Module, Span};

use crate::expect;
use crate::job::JobBuilder;
use crate::options::Options;
use crate::outcome::{Message, Outcome, UNSUPPORTED, Verdict};
use crate::script::{Action, Command, Pipeline, PipelineId, Script};
use crate::shader::{Compiled, Compiler};

/// A script stops after this many expectations have failed.
const MOST_FAILURES: usize = 10;

/// The reasons have been recorded.
struct Stopped;

struct Execution<'a> {
    script: Script,
    compiler: Compiler<'a>,
    device: &'a dyn Device,
    options: &'a Options,
    outcome: Outcome,
    failures: usize,
    /// So that a finding that every run repeats is shown once.
    found: HashSet<(*const Module, Option<String>, Location)>,
}

pub fn run(mut script: Script, compiler: Compiler<'_>, device: &dyn Device, options: &Options) -> Outcome {
    let commands = std::mem::take(&mut script.commands);
    let outcome = Outcome::new(Verdict::Passed, Vec::new());
    let mut execution = Execution { script, compiler, device, options, outcome, failures: 0, found: HashSet::new() };
    _ = execution.compile_all().and_then(|()| execution.commands(&commands));
    execution.outcome
}

impl Execution<'_> {
    /// A script with no pipeline can only be a test that its shaders compile.
    fn compile_all(&mut self) -> Result<(), Stopped> {
        if self.script.pipelines.is_empty() {
            for shader in self.script.shaders.handles() {
                self.script.pipelines.push(Pipeline { shader: Some(shader), ..Pipeline::default() });
            }
        }
        self.script.pipelines.handles().try_for_each(|pipeline| self.compile(pipeline).map(drop))
    }

    fn compile(&mut self, pipeline: PipelineId) -> Result<Compiled, Stopped> {
        let pipeline = &self.script.pipelines[pipeline];
        let Some(shader) = pipeline.shader else {
            return Err(self.refuse(vec![Diagnostic::error("a pipeline has no shader").into()]));
        };
        self.compiler.compile(&self.script, shader, pipeline).map_err(|errors| self.refuse(errors))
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
            Action::Run { pipeline, groups, timed } => self.dispatch(pipeline, groups, timed, span)?,
            Action::Copy { from, to } => buffers[to].bytes = buffers[from].bytes.clone(),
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

    fn dispatch(&mut self, pipeline: PipelineId, groups: [u32; 3], timed: bool, span: Span) -> Result<(), Stopped> {
        let Compiled { module, subject } = self.compile(pipeline)?;
        let mut builder = JobBuilder::new(&self.script);
        let built =
            builder.dispatch(&self.script.pipelines[pipeline], module.clone(), groups, self.device, self.options);
        let JobBuilder { job, memories, .. } = builder;
        let result = built.and_then(|()| self.device.run(&job));
        let spirkit_job::Outcome { report, mut contents } = result.map_err(|error| {
            let errors = match error {
                Error::Shader(error) => vec![*error],
                Error::Findings(findings) => findings,
                Error::Unsupported(why) | Error::Device(why) => vec![Diagnostic::error(why).with_code(UNSUPPORTED)],
                other => vec![Diagnostic::error(other.to_string())],
            };
            self.refuse(errors.into_iter().map(|error| subject.message(error, span)).collect())
        })?;
        let hung = report.hung;
        self.outcome.printed.extend(report.printed);
        self.outcome.ran_a_shader |= !groups.contains(&0);
        if timed {
            self.outcome.printed.push(format!("timed run: {:.3} ms", report.time.as_secs_f64() * 1e3));
        }
        for finding in report.findings {
            let code = finding.code.as_deref().map(str::to_owned);
            if self.found.insert((&raw const *module, code, finding.location.clone())) {
                self.record(subject.message(finding, span));
            }
        }
        if hung {
            self.outcome.verdict = Verdict::Failed;
            return Err(Stopped);
        }
        for (buffer, memory) in memories {
            let (buffer, stored) = (&mut self.script.buffers[buffer], &mut contents.0[memory.index()]);
            buffer.further_levels = stored.bytes.split_off(buffer.bytes.len());
            buffer.bytes = std::mem::take(&mut stored.bytes);
        }
        Ok(())
    }
}
