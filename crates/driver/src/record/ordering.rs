//! Barriers, events and queries.
//!
//! Commands run one after another, so only a barrier within a pass has anything to do. The rest are kept for the checker.

use vulkanalia_sys::{self as vk, AccessFlags2 as Access, PipelineStageFlags2 as Stages};

use super::Commands;
use crate::ffi::{Ignored, In, Items};
use crate::memory::Buffer;
use crate::object::{Object, Shared};
use crate::query::{QueryPool, queries};
use crate::run::{Command, Dependency};
use crate::sync::Event;

/// The source access of an image's barrier. A change of layout counts as making all writes available.
fn image_access(access: Access, old: vk::ImageLayout, new: vk::ImageLayout) -> Access {
    if old == new { access } else { Access::MEMORY_WRITE }
}

#[allow(clippy::too_many_arguments)]
pub fn barrier(
    buffer: Commands,
    from: vk::PipelineStageFlags,
    to: vk::PipelineStageFlags,
    _: vk::DependencyFlags,
    memory_count: u32,
    memories: Items<vk::MemoryBarrier>,
    buffer_count: u32,
    buffers: Items<vk::BufferMemoryBarrier>,
    image_count: u32,
    images: Items<vk::ImageMemoryBarrier>,
) {
    let [from, to] = [from, to].map(|stages| Stages::from_bits_truncate(stages.bits().into()));
    let widen = |access: vk::AccessFlags| Access::from_bits_truncate(access.bits().into());
    // The stages are ordered even with no memory barrier.
    let everywhere = memories.iter(memory_count).map(|it| widen(it.src_access_mask)).collect();
    let buffers = buffers
        .iter(buffer_count)
        .map(|it| (widen(it.src_access_mask), Some(get!(it.buffer).range(it.offset, it.size))));
    let images = images.iter(image_count).map(|it| {
        (image_access(widen(it.src_access_mask), it.old_layout, it.new_layout), Some(get!(it.image).range()))
    });
    let parts = buffers.chain(images).chain([(everywhere, None)]);
    buffer.push(Command::Barrier(parts.map(|(access, range)| Dependency::new(from, to, access, range)).collect()));
}

pub fn barrier2(buffer: Commands, info: In<vk::DependencyInfo>) {
    let memories = get!(info.memory_barriers[memory_barrier_count])
        .map(|it| Dependency::new(it.src_stage_mask, it.dst_stage_mask, it.src_access_mask, None));
    let buffers = get!(info.buffer_memory_barriers[buffer_memory_barrier_count]).map(|it| {
        let range = get!(it.buffer).range(it.offset, it.size);
        Dependency::new(it.src_stage_mask, it.dst_stage_mask, it.src_access_mask, Some(range))
    });
    let images = get!(info.image_memory_barriers[image_memory_barrier_count]).map(|it| {
        let access = image_access(it.src_access_mask, it.old_layout, it.new_layout);
        Dependency::new(it.src_stage_mask, it.dst_stage_mask, access, Some(get!(it.image).range()))
    });
    buffer.push(Command::Barrier(memories.chain(buffers).chain(images).collect()));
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

/// Every count is precise.
pub fn begin_query(buffer: Commands) {
    buffer.push(Command::BeginQuery);
}

pub fn end_query(buffer: Commands, pool: Shared<QueryPool>, query: u32) {
    buffer.push(Command::EndQuery(pool, query));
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
