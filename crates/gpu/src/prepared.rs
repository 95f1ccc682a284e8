//! A job as three command buffers: fill, dispatch and read back.

use std::ptr;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use spirkit_job::{Contents, Error, Job, Prepared, Report};
use vulkanalia_sys as vk;

use crate::api::check;
use crate::context::Context;
use crate::crash::{self, InDriver};
use crate::descriptors::Sets;
use crate::memory::Memories;
use crate::objects::Objects;
use crate::{pipeline, requirements};

pub struct Recorded<'a> {
    context: &'a Context,
    job: &'a Job,
    objects: Objects,
    memories: Memories,
    upload: vk::CommandBuffer,
    dispatch: vk::CommandBuffer,
    download: vk::CommandBuffer,
    fence: vk::Fence,
    compile_time: Duration,
    /// Whether the dispatch was left running.
    hung: bool,
}

impl<'a> Recorded<'a> {
    pub fn new(context: &'a Arc<Context>, job: &'a Job) -> Result<Self, Error> {
        job.check()?;
        let needs = job.needs()?;
        requirements::check(context, job, &needs)?;
        let _busy = InDriver::enter();
        let mut objects = Objects::new(context);
        let mut memories = Memories::new(context, &mut objects, job)?;
        let sets = Sets::new(context, &mut objects, job, &memories)?;
        memories.stage(job);
        let mut push = job.push_constants.map_or(Vec::new(), |id| memories.staged(job, id).to_vec());
        push.resize(needs.push_constant_bytes.next_multiple_of(4) as usize, 0);

        let started = Instant::now();
        let layout = pipeline::layout(context, &mut objects, &sets.layouts, push.len())?;
        let pipeline = pipeline::compile(context, &mut objects, job, &needs, layout)?;
        let compile_time = started.elapsed();

        let (api, compute) = (&context.api, vk::PipelineBindPoint::COMPUTE);
        let info =
            vk::CommandPoolCreateInfo { queue_family_index: context.physical.queue_family, ..Default::default() };
        // SAFETY: the infos point at nothing. Commands are recorded while `record` has their buffer open, and name
        // objects that live as long as the pool; each count is that of the slice beside it.
        let mut recorded = unsafe {
            let pool =
                objects.create(api.create_command_pool, api.destroy_command_pool, &info, "create a command pool")?;
            let fence = objects.create(api.create_fence, api.destroy_fence, &Default::default(), "create a fence")?;
            let upload =
                record(context, pool, &memories.image_barriers(), |it| memories.record_copies(context, job, it, true))?;
            let download =
                record(context, pool, &[], |commands| memories.record_copies(context, job, commands, false))?;
            let dispatch = record(context, pool, &[], |commands| {
                (api.bind_pipeline)(commands, compute, pipeline);
                let Sets { sets, dynamic_offsets: offsets, .. } = &sets;
                if !sets.is_empty() {
                    let (count, shifts) = (sets.len() as u32, offsets.len() as u32);
                    (api.bind_sets)(commands, compute, layout, 0, count, sets.as_ptr(), shifts, offsets.as_ptr());
                }
                if !push.is_empty() {
                    let stage = vk::ShaderStageFlags::COMPUTE;
                    (api.push_constants)(commands, layout, stage, 0, push.len() as u32, push.as_ptr().cast());
                }
                (api.dispatch)(commands, job.groups[0], job.groups[1], job.groups[2]);
            })?;
            Self { context, job, objects, memories, upload, dispatch, download, fence, compile_time, hung: false }
        };
        recorded.submit(recorded.upload, None)?;
        Ok(recorded)
    }

    /// Runs commands and waits for them. Gives how long that took, without any wait for the queue.
    fn submit(&mut self, commands: vk::CommandBuffer, limit: Option<Duration>) -> Result<Duration, Error> {
        let Context { api, device, .. } = self.context;
        let mut guard = self.context.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let queue =
            guard.ok_or_else(|| Error::Device("the Vulkan device is still running a dispatch that hung".into()))?;
        let info = vk::SubmitInfo { command_buffer_count: 1, command_buffers: &commands, ..Default::default() };
        let nanoseconds = limit.and_then(|limit| limit.as_nanos().try_into().ok()).unwrap_or(u64::MAX);
        let (_busy, started) = (InDriver::enter(), Instant::now());
        // SAFETY: the queue is locked, and the last submission with this fence has finished.
        let waited = unsafe {
            check((api.reset_fences)(*device, 1, &self.fence), "reset a fence")?;
            check((api.submit)(queue, 1, &info, self.fence), "submit work")?;
            (api.wait_for_fences)(*device, 1, &self.fence, vk::TRUE, nanoseconds)
        };
        let time = started.elapsed();
        if waited != vk::Result::SUCCESS {
            (*guard, self.hung) = (None, true);
            self.objects.leak();
            crash::skip_destructors_at_exit();
        }
        check(waited, "finish the work").map(|()| time)
    }
}

/// A command buffer that sees all earlier writes, and whose own writes the host sees. `pool` must be the context's.
unsafe fn record(
    context: &Context,
    pool: vk::CommandPool,
    images: &[vk::ImageMemoryBarrier],
    body: impl FnOnce(vk::CommandBuffer),
) -> Result<vk::CommandBuffer, Error> {
    let (api, all, mut commands) = (&context.api, vk::PipelineStageFlags::ALL_COMMANDS, vk::CommandBuffer::default());
    let info = vk::CommandBufferAllocateInfo { command_pool: pool, command_buffer_count: 1, ..Default::default() };
    let barrier = |commands, stage, dst_access_mask, images: &[vk::ImageMemoryBarrier]| {
        let memory =
            vk::MemoryBarrier { src_access_mask: vk::AccessFlags::MEMORY_WRITE, dst_access_mask, ..Default::default() };
        let (flags, count) = (Default::default(), images.len() as u32);
        // SAFETY: it is called only while `commands` is recording.
        unsafe { (api.barrier)(commands, all, stage, flags, 1, &memory, 0, ptr::null(), count, images.as_ptr()) }
    };
    // SAFETY: the command buffer is new, and is begun and ended once.
    unsafe {
        check((api.allocate_commands)(context.device, &info, &mut commands), "allocate commands")?;
        check((api.begin_commands)(commands, &Default::default()), "record commands")?;
        barrier(commands, all, vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE, images);
        body(commands);
        barrier(commands, vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ, &[]);
        check((api.end_commands)(commands), "record commands")?;
    }
    Ok(commands)
}

impl Prepared for Recorded<'_> {
    fn compile_time(&self) -> Duration {
        self.compile_time
    }

    fn dispatch(&mut self) -> Result<Report, Error> {
        let time = self.submit(self.dispatch, self.job.timeout)?;
        let hang = self.job.timeout.filter(|_| self.hung).map(Report::hang);
        Ok(Report { time, findings: hang.into_iter().collect(), ..Report::default() })
    }

    fn restore(&mut self) -> Result<(), Error> {
        if !self.hung {
            self.memories.stage(self.job);
        }
        self.submit(self.upload, None).map(drop)
    }

    /// After a hang, nothing is known.
    fn read(&mut self) -> Result<Contents, Error> {
        if !self.hung {
            self.submit(self.download, None)?;
        }
        let mut contents = self.memories.contents(self.job);
        contents.0.iter_mut().for_each(|stored| stored.known &= !self.hung);
        Ok(contents)
    }
}
