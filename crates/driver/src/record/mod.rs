//! Command pools and buffers. Recording only builds a list of [`Command`]s, with no Vulkan left in them.

pub mod bind;
pub mod compute;
pub mod draw;
pub mod ordering;
pub mod passes;
pub mod transfer;

use std::sync::{Arc, Mutex};

use vulkanalia_sys as vk;

use crate::ffi::{Allocator, Ignored, In, Items, Out, OutItems, Status};
use crate::graphics::framebuffer;
use crate::object::{Children, Object};
use crate::run::{Command, Recording};
use crate::{lock, output};

#[derive(Default)]
pub struct CommandPool(Mutex<Children<vk::CommandBuffer>>);

#[derive(Default)]
pub struct CommandBuffer(Mutex<Recorder>);

/// The first argument of every command.
pub type Commands<'a> = &'a Object<CommandBuffer>;

#[derive(Default)]
struct Recorder {
    commands: Vec<Command>,
    compute: bind::Bound,
    graphics: bind::Bound,
    drawing: draw::DrawState,
    render_pass: Option<framebuffer::Instance>,
    error: Option<vk::Result>,
    finished: Option<Arc<Recording>>,
}

impl CommandBuffer {
    fn push(&self, command: Command) {
        lock(&self.0).commands.push(command);
    }

    fn extend(&self, commands: impl IntoIterator<Item = Command>) {
        lock(&self.0).commands.extend(commands);
    }

    /// Makes `vkEndCommandBuffer` fail if `outcome` has.
    fn require(&self, outcome: Status) {
        let recorder = &mut lock(&self.0);
        recorder.error = recorder.error.or(outcome.err());
    }

    fn reset(&self) {
        *lock(&self.0) = Recorder::default();
    }

    pub fn recording(&self) -> Status<Arc<Recording>> {
        let finished = lock(&self.0).finished.clone();
        finished
            .map_or_else(|| output::fail("a command buffer is used although its recording has failed or not ended"), Ok)
    }
}

pub fn create_pool(
    _: vk::Device,
    _: In<vk::CommandPoolCreateInfo>,
    _: Allocator,
    pool: Out<vk::CommandPool>,
) -> Status {
    pool.create(CommandPool::default())
}

pub fn reset_pool(_: vk::Device, pool: &Object<CommandPool>, _: vk::CommandPoolResetFlags) -> Status {
    lock(&pool.0).iter().for_each(|buffer| buffer.reset());
    Ok(())
}

pub fn allocate(
    _: vk::Device,
    info: In<vk::CommandBufferAllocateInfo>,
    handles: OutItems<vk::CommandBuffer>,
) -> Status {
    let pool = get!(info.command_pool);
    handles
        .iter(info.command_buffer_count)
        .for_each(|handle| handle.set(lock(&pool.0).adopt(CommandBuffer::default())));
    Ok(())
}

pub fn free(_: vk::Device, pool: &Object<CommandPool>, count: u32, buffers: Items<vk::CommandBuffer>) {
    lock(&pool.0).free(buffers.slice(count as usize));
}

/// Also begins a recording, whose details make no difference: a draw finds its pass when it runs.
pub fn reset(buffer: Commands, _: Ignored) -> Status {
    buffer.reset();
    Ok(())
}

pub fn end(buffer: Commands) -> Status {
    let mut recorder = lock(&buffer.0);
    let Recorder { commands, error, .. } = std::mem::take(&mut *recorder);
    if let Some(error) = error {
        return Err(error);
    }
    recorder.finished = Some(Recording::new(commands).into());
    Ok(())
}

pub fn execute(buffer: Commands, count: u32, secondaries: Items<vk::CommandBuffer>) {
    for secondary in secondaries.followed(count) {
        buffer.require(secondary.recording().map(|recording| buffer.extend(recording.commands.iter().cloned())));
    }
}
