//! A job as command buffers: fill, dispatch and read back.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use spirkit_job::{Contents, Error, Job, Prepared, Report};
use vulkanalia_sys as vk;

use crate::api::check;
use crate::commands::record;
use crate::context::Context;
use crate::crash::{self, InDriver};
use crate::memory::Memories;
use crate::objects::Objects;
use crate::printing::Log;
use crate::program::Program;
use crate::requirements;

pub struct Recorded<'a> {
    /// Our own if it prints, with one more memory.
    job: Cow<'a, Job>,
    objects: Objects,
    memories: Memories,
    upload: vk::CommandBuffer,
    dispatch: vk::CommandBuffer,
    download: vk::CommandBuffer,
    /// With the commands that fetch and empty it.
    log: Option<(Log, vk::CommandBuffer)>,
    fence: vk::Fence,
    compile_time: Duration,
    /// Whether the dispatch was left running.
    hung: bool,
}

impl<'a> Recorded<'a> {
    pub fn new(context: &Arc<Context>, job: &'a Job) -> Result<Self, Error> {
        job.check()?;
        let needs = job.needs()?;
        requirements::check(context, job, &needs)?;
        let (printing, log) = Log::attach(job)?.unzip();
        let job = printing.map_or(Cow::Borrowed(job), Cow::Owned);

        let _busy = InDriver::enter();
        let (api, mut objects) = (&context.api, Objects::new(context));
        let mut memories = Memories::new(&mut objects, &job)?;
        memories.stage(&job);
        let push_constants = job.push_constants.map(|id| memories.staged(id).to_vec()).unwrap_or_default();
        let program = Program::new(&mut objects, &job, &needs, &memories.resources, &push_constants)?;
        let upload = record(&mut objects, |commands| memories.upload(commands))?;
        let dispatch = record(&mut objects, |commands| commands.dispatch(&program))?;
        let download = record(&mut objects, |commands| memories.download(commands))?;
        let drain = log.as_ref().map(|log| record(&mut objects, |commands| memories.drain(commands, log.memory)));
        let (log, compile_time) = (log.zip(drain.transpose()?), program.compile_time);
        // SAFETY: the info points at nothing.
        let fence =
            unsafe { objects.create(api.create_fence, api.destroy_fence, &Default::default(), "create a fence") }?;

        let mut recorded =
            Self { job, objects, memories, upload, dispatch, download, log, fence, compile_time, hung: false };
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

    fn dispatch(&mut self) -> Result<Report, Error> {
        let mut report = Report { time: self.submit(self.dispatch, self.job.timeout)?, ..Report::default() };
        if self.hung {
            report.findings.extend(self.job.timeout.map(Report::hang));
        } else if let Some((log, drain)) = self.log.take() {
            self.submit(drain, None)?;
            log.read(self.memories.staged(log.memory), &mut report);
            self.log = Some((log, drain));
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
    fn read(&mut self) -> Result<Contents, Error> {
        if !self.hung {
            self.submit(self.download, None)?;
        }
        let mut contents = self.memories.contents(&self.job);
        if let Some((log, _)) = &self.log {
            contents.0.truncate(log.memory.index());
        }
        contents.0.iter_mut().for_each(|stored| stored.known &= !self.hung);
        Ok(contents)
    }
}
