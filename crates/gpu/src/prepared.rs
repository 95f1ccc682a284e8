//! A job as command buffers: fill, run and read back.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spirkit_job::{Command, Contents, Error, Job, Prepared, RunReport};
use spirkit_spirv::Location;
use vulkanalia_sys as vk;

use crate::api::check;
use crate::commands::record;
use crate::context::Context;
use crate::crash::{self, InDriver};
use crate::draw::Drawing;
use crate::memory::Memories;
use crate::needs::Needs;
use crate::objects::Objects;
use crate::printing::Log;
use crate::program::Program;
use crate::requirements;

pub struct Recorded<'a> {
    /// Our own if it prints, with more memories.
    job: Cow<'a, Job>,
    /// How many memories the caller's job has.
    own_memories: usize,
    objects: Objects,
    memories: Memories,
    upload: vk::CommandBuffer,
    steps: Vec<Step>,
    download: vk::CommandBuffer,
    fence: vk::Fence,
    compile_time: Duration,
    /// Whether the dispatch was left running.
    hung: bool,
}

/// One command of the job. Each is submitted alone, so that it has its own time limit.
struct Step {
    commands: vk::CommandBuffer,
    /// With the commands that fetch and empty it.
    log: Option<(Log, vk::CommandBuffer)>,
}

impl<'a> Recorded<'a> {
    pub fn new(context: &Arc<Context>, job: &'a Job) -> Result<Self, Error> {
        job.check()?;
        let mut needs = Vec::new();
        for command in &job.commands {
            needs.push(match command {
                Command::Dispatch(pass) => {
                    let own = Needs::of(&pass.stage, &pass.bindings)?;
                    requirements::check(context, pass, &own)?;
                    vec![own]
                }
                Command::Draw(pass) => Drawing::needs(context, pass)?,
            });
        }
        let (own_memories, mut job, mut logs) = (job.memories.len(), Cow::Borrowed(job), Vec::new());
        if job.passes().any(|pass| Log::is_needed(&pass.stage)) {
            let Job { commands, memories, .. } = job.to_mut();
            for command in commands {
                logs.push(if let Command::Dispatch(pass) = command { Log::attach(pass, memories)? } else { None });
            }
        }

        let _busy = InDriver::enter();
        let (api, mut objects) = (&context.api, Objects::new(context));
        let mut memories = Memories::new(&mut objects, &job)?;
        memories.stage(&job);
        let (mut steps, mut logs, mut compile_time) = (Vec::new(), logs.into_iter(), Duration::ZERO);
        for (command, needs) in job.commands.iter().zip(&needs) {
            let push_constants = command.push_constants().map(|id| memories.staged(id).to_vec()).unwrap_or_default();
            let commands = match command {
                Command::Dispatch(pass) => {
                    let program = Program::new(&mut objects, pass, &needs[0], &memories.resources, &push_constants)?;
                    compile_time += program.compile_time;
                    record(&mut objects, |commands| commands.dispatch(&program))?
                }
                Command::Draw(pass) => {
                    let drawing =
                        Drawing::new(&mut objects, (&job, pass), needs, &memories.resources, &push_constants)?;
                    compile_time += drawing.compile_time;
                    record(&mut objects, |commands| commands.draw(pass, &drawing))?
                }
            };
            let log = logs.next().flatten();
            let drain = log.as_ref().map(|log| record(&mut objects, |commands| memories.drain(commands, log.memory)));
            steps.push(Step { commands, log: log.zip(drain.transpose()?) });
        }
        let upload = record(&mut objects, |commands| memories.upload(commands))?;
        let download = record(&mut objects, |commands| memories.download(commands))?;
        // SAFETY: the info points at nothing.
        let fence =
            unsafe { objects.create(api.create_fence, api.destroy_fence, &Default::default(), "create a fence") }?;

        let mut recorded =
            Self { job, own_memories, objects, memories, upload, steps, download, fence, compile_time, hung: false };
        recorded.submit(upload, None)?;
        Ok(recorded)
    }

    /// Runs commands and waits for them. Gives how long that took, without any wait for the queue.
    fn submit(&mut self, commands: vk::CommandBuffer, limit: Option<Duration>) -> Result<Duration, Error> {
        let context = self.objects.context.clone();
        let (api, device, mut guard) = (&context.api, context.device, context.queue());
        let gone = || Error::Device("the Vulkan device was lost, or is still running a dispatch that hung".into());
        let queue = guard.ok_or_else(gone)?;
        let info = vk::SubmitInfo { command_buffer_count: 1, command_buffers: &commands, ..Default::default() };
        let nanoseconds = limit.and_then(|limit| limit.as_nanos().try_into().ok()).unwrap_or(u64::MAX);
        let (_busy, started) = (InDriver::enter(), Instant::now());
        // SAFETY: the queue is locked, and the last submission with this fence has finished.
        let outcome = unsafe {
            check((api.reset_fences)(device, 1, &self.fence), "reset a fence")?;
            match (api.submit)(queue, 1, &info, self.fence) {
                vk::Result::SUCCESS => (api.wait_for_fences)(device, 1, &self.fence, vk::TRUE, nanoseconds),
                failure => failure,
            }
        };
        let time = started.elapsed();
        if outcome != vk::Result::SUCCESS {
            (*guard, self.hung) = (None, true);
            self.objects.leak();
            crash::skip_destructors_at_exit();
        }
        check(outcome, "finish the work").map(|()| time)
    }
}

impl Prepared for Recorded<'_> {
    fn compile_time(&self) -> Duration {
        self.compile_time
    }

    fn run(&mut self) -> Result<RunReport, Error> {
        let mut report = RunReport::default();
        for at in 0..self.steps.len() {
            report.time += self.submit(self.steps[at].commands, self.job.timeout)?;
            if self.hung {
                report.hang(self.job.timeout, Location::Whole);
                break;
            }
            if let Some((log, drain)) = self.steps[at].log.take() {
                self.submit(drain, None)?;
                log.read(self.memories.staged(log.memory), &mut report);
                self.steps[at].log = Some((log, drain));
            }
        }
        Ok(report)
    }

    fn restore(&mut self) -> Result<(), Error> {
        if !self.hung {
            self.memories.stage(&self.job);
        }
        self.submit(self.upload, None).map(drop)
    }

    /// After a hang, nothing is known.
    fn finish(mut self: Box<Self>) -> Result<Contents, Error> {
        if !self.hung {
            self.submit(self.download, None)?;
        }
        let mut contents = self.memories.contents(&self.job);
        contents.0.truncate(self.own_memories);
        contents.0.iter_mut().for_each(|stored| stored.known &= !self.hung);
        Ok(contents)
    }
}
