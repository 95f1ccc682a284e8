//! Carries out a script's commands, each run as a job.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirkit_job::{Binding, Descriptor, Device, Error, Job, Memory, MemoryId, Range, View};
use spirkit_spirv::{Decoration, Diagnostic, Dim, Location, Module, Op, Span};

use crate::script::{Action, BufferId, Command, Pipeline, PipelineId, Resource, Script, SubgroupSize};
use crate::shader::{Compiled, Compiler};
use crate::{Message, Options, Outcome, UNSUPPORTED, Verdict, expect, unsupported};

/// A script stops after this many expectations have failed.
const MOST_FAILURES: usize = 10;

/// The reasons have been recorded.
struct Stopped;

struct Runner<'a> {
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
    let outcome = Outcome { verdict: Verdict::Passed, messages: Vec::new(), printed: Vec::new() };
    let mut runner = Runner { script, compiler, device, options, outcome, failures: 0, found: HashSet::new() };
    _ = runner.compile_all().and_then(|()| runner.commands(&commands));
    runner.outcome
}

impl Runner<'_> {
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
        let shader = pipeline.shader.expect("the parsers refuse a pipeline with no shader");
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
        let mut builder = JobBuilder::new(&self.script, Job { groups, ..Job::new(module.clone()) });
        let built = builder.apply(&self.script.pipelines[pipeline], self.device, self.options);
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
        let hung = report.hung();
        self.outcome.printed.extend(report.printed);
        self.outcome.printed.extend(timed.then(|| format!("timed run: {:.3} ms", report.time.as_secs_f64() * 1e3)));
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

struct JobBuilder<'s> {
    script: &'s Script,
    job: Job,
    memories: BTreeMap<BufferId, MemoryId>,
    /// How the shader declares each image: its dimension, and whether it is arrayed.
    images: HashMap<Binding, (Dim, bool)>,
}

impl<'s> JobBuilder<'s> {
    fn new(script: &'s Script, job: Job) -> Self {
        Self { script, images: declared_images(&job.module), job, memories: BTreeMap::new() }
    }

    fn apply(&mut self, pipeline: &Pipeline, device: &dyn Device, options: &Options) -> Result<(), Error> {
        self.job.entry = pipeline.entry.clone().or_else(|| main_entry(&self.job.module));
        self.job.specialization = pipeline.specialization.iter().map(|(&id, &(_, bits))| (id, bits)).collect();
        self.job.timeout = options.timeout;
        self.job.subgroup_size = match pipeline.subgroup_size {
            None => options.subgroup_size,
            Some(SubgroupSize::Min) => Some(*device.subgroup_sizes().start()),
            Some(SubgroupSize::Max) => Some(*device.subgroup_sizes().end()),
            Some(SubgroupSize::Exactly(size)) => Some(size),
        };
        // Scripts also ask for full subgroups where the workgroup cannot be split into them, which Vulkan forbids.
        let widest = self.job.subgroup_size.unwrap_or(*device.subgroup_sizes().end());
        self.job.full_subgroups =
            pipeline.full_subgroups && self.job.lift()?.entry.workgroup_size[0].is_multiple_of(widest);
        for (&binding, resources) in &pipeline.bindings {
            let descriptors = resources.iter().map(|&it| self.descriptor(binding, it)).collect::<Result<_, _>>()?;
            self.job.bindings.insert(binding, descriptors);
        }
        for (&address, &buffer) in &pipeline.pinned {
            let memory = self.memory(buffer, false)?;
            self.job.pinned.insert(address, memory);
        }
        // A copy, since the buffer may be bound as well.
        let push_constants = pipeline.push_constants.map(|buffer| &self.script.buffers[buffer]);
        self.job.push_constants =
            push_constants.map(|buffer| self.job.memories.push(Memory::buffer(&buffer.name, buffer.bytes.clone())));
        Ok(())
    }

    fn descriptor(&mut self, binding: Binding, resource: Resource) -> Result<Descriptor, Error> {
        Ok(match resource {
            Resource::Buffer { buffer, storage, offset, size, dynamic_offset } => {
                let range = Range { memory: self.memory(buffer, false)?, offset, size };
                Descriptor::Buffer { range, storage, dynamic_offset }
            }
            Resource::TexelBuffer { buffer, storage, format } => {
                Descriptor::TexelBuffer { range: self.memory(buffer, false)?.into(), storage, format }
            }
            Resource::Image { buffer, storage, base_level, sampler } => {
                let memory = self.memory(buffer, true)?;
                let is_deep = self.job.memories[memory].image.is_some_and(|image| image.extent[2] > 1);
                let undeclared = (if is_deep { Dim::Dim3D } else { Dim::Dim2D }, false);
                let (dim, arrayed) = self.images.get(&binding).copied().unwrap_or(undeclared);
                Descriptor::Image { view: View { memory, dim, arrayed, base_level }, storage, sampler }
            }
            Resource::Sampler(sampler) => Descriptor::Sampler(sampler),
        })
    }

    /// Every binding of a buffer shares one memory.
    fn memory(&mut self, id: BufferId, as_image: bool) -> Result<MemoryId, Error> {
        let buffer = &self.script.buffers[id];
        let memory = *self.memories.entry(id).or_insert_with(|| {
            let image = buffer.image_layout().filter(|_| as_image);
            let mut bytes = [&buffer.bytes[..], &buffer.further_levels].concat();
            bytes.resize(image.map_or(buffer.bytes.len(), |image| image.size() as usize), 0);
            self.job.memories.push(Memory { label: buffer.name.clone(), bytes, image })
        });
        if self.job.memories[memory].image.is_some() != as_image {
            let what = format!("binding `{}` as both an image and a buffer", buffer.name);
            return Err(unsupported(what, Location::Whole).into());
        }
        Ok(memory)
    }
}

/// `main` is the default, but a module's only entry point may have any name.
fn main_entry(module: &Module) -> Option<String> {
    module.globals().filter(|inst| inst.op() == Op::EntryPoint).map(|inst| inst.string(2)).find(|name| name == "main")
}

fn declared_images(module: &Module) -> HashMap<Binding, (Dim, bool)> {
    let variables = module.globals().filter(|inst| inst.op() == Op::Variable);
    let images = variables.filter_map(|variable| {
        let number = |decoration| Some(module.decoration(variable.result()?, decoration)?.literal());
        let binding =
            Binding { set: number(Decoration::DescriptorSet).unwrap_or(0), binding: number(Decoration::Binding)? };
        let pointee = module.def(module.def(variable.result_type()?)?.id(1));
        // Through an array and a sampled image, at most.
        let mut wrapped = std::iter::successors(pointee, |ty| module.def(ty.id(0))).take(3);
        let image = wrapped.find(|ty| matches!(ty.op(), Op::TypeImage | Op::TypeStruct))?;
        (image.op() == Op::TypeImage).then(|| (binding, (image.value(1), image.literal(3) != 0)))
    });
    images.collect()
}
