//! Fences, semaphores and events, and the submissions that signal them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use vulkanalia_sys as vk;

use crate::device::DeviceRef;
use crate::ffi::{Allocator, In, Items, Out, Status, required};
use crate::lock;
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
    if !device.queue.poll(|completed| fence.batch() <= completed)? {
        return Err(vk::Result::NOT_READY);
    }
    device.queue.host_saw(fence.batch());
    Ok(())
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
    /// `None` for a binary one. The one queue runs in order and its signal is submitted first, so nothing waits for it.
    timeline: Option<AtomicU64>,
    /// Its latest values, each with the last batch that had completed when it was reached. For the checker.
    history: Mutex<VecDeque<(u64, u64)>>,
}

/// A value of a semaphore, to wait for or to signal.
pub struct Point(Shared<Semaphore>, u64);

impl Point {
    const HISTORY: usize = 64;

    pub fn binary(semaphore: Shared<Semaphore>) -> Self {
        Self(semaphore, 0)
    }

    pub fn is_reached(&self) -> bool {
        self.0.timeline.as_ref().is_none_or(|value| value.load(SeqCst) >= self.1)
    }

    pub fn signal_after(&self, batch: u64) {
        let mut history = lock(&self.0.history);
        if history.len() == Self::HISTORY || self.0.timeline.is_none() {
            history.pop_front();
        }
        history.push_back((self.1, batch));
        if let Some(value) = &self.0.timeline {
            value.fetch_max(self.1, SeqCst);
        }
    }

    /// The last batch that is known to be complete once this is reached.
    pub fn follows(&self) -> u64 {
        let is_enough = |&&(value, _): &&(u64, u64)| value >= self.1 || self.0.timeline.is_none();
        lock(&self.0.history).iter().find(is_enough).map_or(0, |&(_, batch)| batch)
    }
}

/// Binary semaphores need no values.
pub fn points<'a>(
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
    let history = Mutex::new([(timeline.map_or(0, |it| it.initial_value), 0)].into());
    semaphore.create(Semaphore { timeline: timeline.map(|it| it.initial_value.into()), history })
}

pub fn semaphore_value(device: DeviceRef, semaphore: Shared<Semaphore>, value: Out<u64>) -> Status {
    let reached = semaphore.timeline.as_ref().map_or(0, |value| value.load(SeqCst));
    value.set(reached);
    device.queue.host_saw(Point(semaphore, reached).follows());
    device.queue.poll(|_| true).map(drop)
}

pub fn wait_for_semaphores(device: DeviceRef, info: In<vk::SemaphoreWaitInfo>, timeout: u64) -> Status {
    let points = points(get!(info.semaphores[semaphore_count]), get!(info.values[semaphore_count]));
    let any = info.flags.contains(vk::SemaphoreWaitFlags::ANY);
    let is_done = || if any { points.iter().any(Point::is_reached) } else { points.iter().all(Point::is_reached) };
    device.queue.wait(timeout, is_done)?;
    device.queue.host_saw(points.iter().map(Point::follows).max().unwrap_or(0));
    Ok(())
}

pub fn signal_semaphore(device: DeviceRef, info: In<vk::SemaphoreSignalInfo>) -> Status {
    Point(get!(info.semaphore), info.value).signal_after(device.queue.seen_by_host());
    device.queue.announce();
    Ok(())
}

#[derive(Default)]
pub struct Event {
    is_set: AtomicBool,
    /// The batch that last changed it, or 0 for the host.
    batch: AtomicU64,
}

impl Event {
    pub fn is_set(&self) -> bool {
        self.is_set.load(SeqCst)
    }

    pub fn set(&self, queue: &Queue, is_set: bool, batch: u64) {
        self.batch.store(batch, SeqCst);
        self.is_set.store(is_set, SeqCst);
        queue.announce();
    }
}

pub fn create_event(_: vk::Device, _: In<vk::EventCreateInfo>, _: Allocator, event: Out<vk::Event>) -> Status {
    event.create(Event::default())
}

pub fn event_status(device: DeviceRef, event: &Object<Event>) -> Status {
    if !device.queue.poll(|_| event.is_set())? {
        return Err(vk::Result::EVENT_RESET);
    }
    device.queue.host_saw(event.batch.load(SeqCst));
    Err(vk::Result::EVENT_SET)
}

pub fn set_event<const IS_SET: bool>(device: DeviceRef, event: &Object<Event>) -> Status {
    event.set(&device.queue, IS_SET, 0);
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
