//! Barriers, events and timestamps.
//!
//! Commands run one after another, so no barrier has anything to do. They are kept for the checker.

use spirkit_runtime::BufferRange;
use vulkanalia_sys::{self as vk, AccessFlags2 as Access};

use super::Commands;
use crate::ffi::{Ignored, In, Items};
use crate::memory::Buffer;
use crate::object::{Object, Shared};
use crate::query::{QueryPool, queries};
use crate::run::{Barrier, Command};
use crate::sync::Event;

/// Whether a barrier with this source access makes earlier writes available.
fn flushes(access: u64) -> bool {
    let writes = Access::SHADER_WRITE | Access::SHADER_STORAGE_WRITE | Access::TRANSFER_WRITE | Access::MEMORY_WRITE;
    access & writes.bits() != 0
}

/// The [`Barrier`] of three lists, of either generation of Vulkan's structures.
macro_rules! barrier {
    ($memories:expr, $buffers:expr, $images:expr) => {{
        let buffers = $buffers.filter(|it| flushes(it.src_access_mask.bits().into()));
        let buffers = buffers.map(|it| get!(it.buffer).range(it.offset, it.size));
        let ranges: Vec<BufferRange> = buffers.chain($images.map(|it| get!(it.image).range())).collect();
        Barrier { everything: $memories.any(|it| flushes(it.src_access_mask.bits().into())), ranges }
    }};
}

#[allow(clippy::too_many_arguments)]
pub fn barrier(
    buffer: Commands,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    memory_count: u32,
    memories: Items<vk::MemoryBarrier>,
    buffer_count: u32,
    buffers: Items<vk::BufferMemoryBarrier>,
    image_count: u32,
    images: Items<vk::ImageMemoryBarrier>,
) {
    buffer.push(Command::Barrier(barrier!(
        memories.iter(memory_count),
        buffers.iter(buffer_count),
        images.iter(image_count)
    )));
}

#[allow(clippy::useless_conversion)]
pub fn barrier2(buffer: Commands, info: In<vk::DependencyInfo>) {
    buffer.push(Command::Barrier(barrier!(
        get!(info.memory_barriers[memory_barrier_count]),
        get!(info.buffer_memory_barriers[buffer_memory_barrier_count]),
        get!(info.image_memory_barriers[image_memory_barrier_count])
    )));
}

/// All earlier work is done by then, whichever stages are named.
pub fn set_event<const IS_SET: bool>(buffer: Commands, event: Shared<Event>, _: Ignored) {
    buffer.push(Command::SetEvent(event, IS_SET));
}

#[allow(clippy::too_many_arguments)]
pub fn wait_events(
    buffer: Commands,
    count: u32,
    events: Items<vk::Event>,
    from: vk::PipelineStageFlags,
    to: vk::PipelineStageFlags,
    memory_count: u32,
    memories: Items<vk::MemoryBarrier>,
    buffer_count: u32,
    buffers: Items<vk::BufferMemoryBarrier>,
    image_count: u32,
    images: Items<vk::ImageMemoryBarrier>,
) {
    buffer.extend(events.followed(count).map(Command::WaitEvent));
    barrier(buffer, from, to, Default::default(), memory_count, memories, buffer_count, buffers, image_count, images);
}

pub fn wait_events2(buffer: Commands, count: u32, events: Items<vk::Event>, infos: Items<vk::DependencyInfo>) {
    buffer.extend(events.followed(count).map(Command::WaitEvent));
    infos.iter(count).for_each(|info| barrier2(buffer, info));
}

pub fn write_timestamp(buffer: Commands, _: Ignored, pool: Shared<QueryPool>, query: u32) {
    buffer.push(Command::Timestamp(pool, query));
}

pub fn reset_queries(buffer: Commands, pool: Shared<QueryPool>, first: u32, count: u32) {
    buffer.push(Command::ResetQueries(pool, queries(first, count)));
}

#[allow(clippy::too_many_arguments)]
pub fn copy_queries(
    buffer: Commands,
    pool: Shared<QueryPool>,
    first: u32,
    count: u32,
    target: &Object<Buffer>,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    let to = target.range(offset, vk::WHOLE_SIZE);
    buffer.push(Command::CopyQueries { pool, queries: queries(first, count), to, stride, flags });
}
