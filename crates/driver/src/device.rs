//! Logical devices, each with its one queue.

use std::sync::Arc;
use std::thread::JoinHandle;

use vulkanalia_sys as vk;

use crate::extensions::{self, Extension};
use crate::ffi::{Allocator, Handle, In, Out, Owned, Status};
use crate::object::{Object, Shared};
use crate::output;
use crate::physical::{Heap, PhysicalDevice};
use crate::run::Queue;

pub struct Device {
    pub extensions: Vec<&'static Extension>,
    pub heap: Arc<Heap>,
    pub queue: Shared<Queue>,
    threads: Vec<JoinHandle<()>>,
}

/// The first argument of most entry points.
pub type DeviceRef<'a> = &'a Object<Device>;

impl Drop for Device {
    fn drop(&mut self) {
        if self.queue.is_inherited() {
            // They are the parent's threads, which cannot be joined here.
            self.threads.drain(..).for_each(std::mem::forget);
            return;
        }
        self.queue.close();
        for thread in self.threads.drain(..) {
            thread.thread().unpark();
            _ = thread.join();
        }
    }
}

pub fn create(
    physical: &Object<PhysicalDevice>,
    info: In<vk::DeviceCreateInfo>,
    _: Allocator,
    handle: Out<vk::Device>,
) -> Status {
    let extensions =
        extensions::enable(extensions::DEVICE, get!(info.enabled_extension_names[enabled_extension_count]))?;
    if let Some(feature) = physical.features.lacking(info) {
        output::refuse(format_args!("the feature `{feature}` is not supported"));
        return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
    let queue = Object::new(Queue::new(physical.options.clone()));
    let mut device = Device { extensions, heap: physical.heap.clone(), queue, threads: Vec::new() };
    for (name, work) in Queue::THREADS {
        let queue = device.queue.clone();
        let thread =
            std::thread::Builder::new().name(name.into()).stack_size(Queue::STACK_SIZE).spawn(move || work(&queue));
        device.threads.push(thread.map_err(|_| vk::Result::ERROR_INITIALIZATION_FAILED)?);
    }
    handle.create(device)
}

pub fn destroy(_: Owned<Device>, _: Allocator) {}

pub fn queue(device: DeviceRef, _: u32, _: u32, queue: Out<vk::Queue>) {
    queue.set(Handle::lend(&device.queue));
}

pub fn queue2(device: DeviceRef, info: In<vk::DeviceQueueInfo2>, queue: Out<vk::Queue>) {
    queue.set(if info.flags.is_empty() { Handle::lend(&device.queue) } else { Default::default() });
}

pub fn wait_idle(device: DeviceRef) -> Status {
    device.queue.wait_idle()
}

pub fn peer_memory_features(_: vk::Device, _: u32, _: u32, _: u32, features: Out<vk::PeerMemoryFeatureFlags>) {
    features.set(vk::PeerMemoryFeatureFlags::all());
}
