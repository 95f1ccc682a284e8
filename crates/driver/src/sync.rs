//! Fences, semaphores and events, and the submissions that signal them.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use vulkanalia_sys as vk;

use crate::device::DeviceRef;
use crate::ffi::{Allocator, In, Items, Out, Status, required};
use crate::object::{Object, Shared};
use crate::record::CommandBuffer;
use crate::run::{Batch, Queue};

/// The number of the batch that signals it: 0 if it was created signalled.
pub struct Fence(AtomicU64);

impl Fence {
    const UNSUBMITTED: u64 = u64::MAX;

    pub fn batch(&self) -> u64 {
        self.0.load(SeqCst)
    }

    pub fn signal_after(&self, batch: u64) {
        self.0.store(batch, SeqCst);
    }
}

pub fn create_fence(_: vk::Device, info: In<vk::FenceCreateInfo>, _: Allocator, fence: Out<vk::Fence>) -> Status {
    let is_signalled = info.flags.contains(vk::FenceCreateFlags::SIGNALED);
    fence.create(Fence(AtomicU64::new(if is_signalled { 0 } else { Fence::UNSUBMITTED })))
}

pub fn reset_fences(_: vk::Device, count: u32, fences: Items<vk::Fence>) -> Status {
    fences.followed(count).for_each(|fence| fence.signal_after(Fence::UNSUBMITTED));
    Ok(())
}

pub fn fence_status(device: DeviceRef, fence: &Object<Fence>) -> Status {
    device.queue.poll(|completed| fence.batch() <= completed)?.then_some(()).ok_or(vk::Result::NOT_READY)
}

pub fn wait_for_fences(
    device: DeviceRef,
    count: u32,
    fences: Items<vk::Fence>,
    all: vk::Bool32,
    timeout: u64,
) -> Status {
    let batches = fences.followed(count).map(|fence| fence.batch());
    let awaited = || if all == vk::FALSE { batches.clone().min() } else { batches.clone().max() }.unwrap_or(0);
    device.queue.wait_for_batch(timeout, awaited)
}

pub struct Semaphore {
    /// `None` for a binary one. The one queue runs in order and its signal is submitted first, so it needs no state.
    timeline: Option<AtomicU64>,
}

/// A value of a semaphore, to wait for or to signal.
pub struct Point(Shared<Semaphore>, u64);

impl Point {
    pub fn is_reached(&self) -> bool {
        self.0.timeline.as_ref().is_none_or(|value| value.load(SeqCst) >= self.1)
    }

    pub fn signal(&self) {
        if let Some(value) = &self.0.timeline {
            value.fetch_max(self.1, SeqCst);
        }
    }
}

/// Binary semaphores need no values.
fn points<'a>(
    semaphores: impl Iterator<Item = In<'a, vk::Semaphore>>,
    values: impl IntoIterator<Item = In<'a, u64>>,
) -> Vec<Point> {
    let mut values = values.into_iter();
    semaphores.map(|semaphore| Point(required(semaphore.follow()), values.next().map_or(0, |value| *value))).collect()
}

pub fn create_semaphore(
    _: vk::Device,
    info: In<vk::SemaphoreCreateInfo>,
    _: Allocator,
    semaphore: Out<vk::Semaphore>,
) -> Status {
    let timeline =
        chained!(info, SemaphoreTypeCreateInfo).filter(|it| it.semaphore_type == vk::SemaphoreType::TIMELINE);
    semaphore.create(Semaphore { timeline: timeline.map(|it| it.initial_value.into()) })
}

pub fn semaphore_value(device: DeviceRef, semaphore: &Object<Semaphore>, value: Out<u64>) -> Status {
    value.set(semaphore.timeline.as_ref().map_or(0, |value| value.load(SeqCst)));
    device.queue.poll(|_| true).map(drop)
}

pub fn wait_for_semaphores(device: DeviceRef, info: In<vk::SemaphoreWaitInfo>, timeout: u64) -> Status {
    let points = points(get!(info.semaphores[semaphore_count]), get!(info.values[semaphore_count]));
    let any = info.flags.contains(vk::SemaphoreWaitFlags::ANY);
    device
        .queue
        .wait(timeout, || if any { points.iter().any(Point::is_reached) } else { points.iter().all(Point::is_reached) })
}

pub fn signal_semaphore(device: DeviceRef, info: In<vk::SemaphoreSignalInfo>) -> Status {
    Point(get!(info.semaphore), info.value).signal();
    device.queue.announce();
    Ok(())
}

pub struct Event(AtomicBool);

impl Event {
    pub fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }

    pub fn set(&self, queue: &Queue, is_set: bool) {
        self.0.store(is_set, SeqCst);
        queue.announce();
    }
}

pub fn create_event(_: vk::Device, _: In<vk::EventCreateInfo>, _: Allocator, event: Out<vk::Event>) -> Status {
    event.create(Event(AtomicBool::new(false)))
}

pub fn event_status(device: DeviceRef, event: &Object<Event>) -> Status {
    Err(if device.queue.poll(|_| event.is_set())? { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
}

pub fn set_event<const IS_SET: bool>(device: DeviceRef, event: &Object<Event>) -> Status {
    event.set(&device.queue, IS_SET);
    Ok(())
}

fn batch(
    waits: Vec<Point>,
    buffers: impl Iterator<Item = Shared<CommandBuffer>>,
    signals: Vec<Point>,
) -> Status<Batch> {
    Ok(Batch { waits, work: buffers.map(|buffer| buffer.recording()).collect::<Status<_>>()?, signals })
}

pub fn submit(queue: &Object<Queue>, count: u32, infos: Items<vk::SubmitInfo>, fence: Option<Shared<Fence>>) -> Status {
    let batches = infos.iter(count).map(|info| {
        let values = || chained!(info, TimelineSemaphoreSubmitInfo).into_iter();
        let waited = values().flat_map(|values| get!(values.wait_semaphore_values[wait_semaphore_value_count]));
        let signalled = values().flat_map(|values| get!(values.signal_semaphore_values[signal_semaphore_value_count]));
        batch(
            points(get!(info.wait_semaphores[wait_semaphore_count]), waited),
            get!(info.command_buffers[command_buffer_count]).map(|buffer| required(buffer.follow())),
            points(get!(info.signal_semaphores[signal_semaphore_count]), signalled),
        )
    });
    queue.submit(batches.collect::<Status<_>>()?, fence)
}

pub fn submit2(
    queue: &Object<Queue>,
    count: u32,
    infos: Items<vk::SubmitInfo2>,
    fence: Option<Shared<Fence>>,
) -> Status {
    let point = |info: In<vk::SemaphoreSubmitInfo>| Point(get!(info.semaphore), info.value);
    let batches = infos.iter(count).map(|info| {
        batch(
            get!(info.wait_semaphore_infos[wait_semaphore_info_count]).map(point).collect(),
            get!(info.command_buffer_infos[command_buffer_info_count]).map(|info| get!(info.command_buffer)),
            get!(info.signal_semaphore_infos[signal_semaphore_info_count]).map(point).collect(),
        )
    });
    queue.submit(batches.collect::<Status<_>>()?, fence)
}

pub fn queue_wait_idle(queue: &Object<Queue>) -> Status {
    queue.wait_idle()
}
