//! Device memory, and the buffers that are bound to it.

use std::ffi::c_void;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};

use spirkit_runtime::{Address, BufferRange, Memory};
use vulkanalia_sys as vk;

use crate::device::DeviceRef;
use crate::ffi::{Allocator, In, Items, Out, Owned, Status};
use crate::object::{Object, Shared};
use crate::physical::Heap;
use crate::run::{Batch, Command, Recording};

pub struct DeviceMemory {
    memory: Arc<Memory>,
    /// Given when a buffer's address is first asked for.
    address: OnceLock<Address>,
    heap: Arc<Heap>,
}

impl DeviceMemory {
    pub fn new(device: DeviceRef, size: u64) -> Status<Self> {
        const NO_ROOM: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        let (memory, heap) = (Memory::new(size).map_err(|_| NO_ROOM)?, device.heap.clone());
        let take = |used| Some(used + memory.len()).filter(|&used| used <= heap.size);
        heap.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).map_err(|_| NO_ROOM)?;
        Ok(Self { memory: memory.into(), address: OnceLock::new(), heap })
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        self.heap.used.fetch_sub(self.memory.len(), Ordering::Relaxed);
    }
}

pub fn allocate(
    device: DeviceRef,
    info: In<vk::MemoryAllocateInfo>,
    _: Allocator,
    handle: Out<vk::DeviceMemory>,
) -> Status {
    handle.create(DeviceMemory::new(device, info.allocation_size)?)
}

pub fn free(device: DeviceRef, Owned(freed): Owned<DeviceMemory>, _: Allocator) {
    /// Less is not worth a call to the system.
    const RELEASED_FROM: u64 = 64 << 10;
    let Some(freed) = freed else { return };
    if let Some(&address) = freed.address.get() {
        device.queue.change_addresses(|space| space.remove(address));
    }
    // Descriptors, views and commands that will never be used again may hold it for a long time yet.
    if Arc::strong_count(&freed.memory) > 1 && freed.memory.len() >= RELEASED_FROM {
        let work = vec![Recording::new(vec![Command::Release(freed.memory.clone())]).into()];
        _ = device.queue.submit(vec![Batch { waits: Vec::new(), work, signals: Vec::new() }], None);
    }
}

pub fn map(
    _: vk::Device,
    memory: &Object<DeviceMemory>,
    offset: u64,
    _: u64,
    _: vk::MemoryMapFlags,
    pointer: Out<*mut c_void>,
) -> Status {
    pointer.set(memory.memory.span().slice(offset, u64::MAX).as_ptr().cast());
    Ok(())
}

pub fn commitment(_: vk::Device, memory: &Object<DeviceMemory>, bytes: Out<u64>) {
    bytes.set(memory.memory.len());
}

/// The memory of a buffer or an image. It does not keep the memory alive, as the program may free that first.
pub struct Backing {
    size: u64,
    bound: OnceLock<(Weak<Object<DeviceMemory>>, u64)>,
}

impl Backing {
    pub fn new(size: u64) -> Status<Self> {
        if size > Memory::MAX_LEN {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        Ok(Self { size, bound: OnceLock::new() })
    }

    pub fn bind(&self, memory: &Shared<DeviceMemory>, offset: u64) -> Status {
        self.bound.set((Arc::downgrade(memory), offset)).map_err(|_| vk::Result::ERROR_UNKNOWN)
    }

    fn memory(&self) -> Option<(Shared<DeviceMemory>, u64)> {
        self.bound.get().and_then(|(memory, offset)| Some((memory.upgrade()?, *offset)))
    }

    /// Empty if there is no memory, or none any more.
    pub fn range(&self, label: Option<Arc<str>>) -> BufferRange {
        match self.memory() {
            Some((bound, offset)) => BufferRange {
                memory: bound.memory.clone(),
                offset,
                len: self.size,
                label: label.or_else(|| bound.label()),
            },
            None => BufferRange { label, ..no_memory() },
        }
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        requirements(self.size)
    }
}

pub fn no_memory() -> BufferRange {
    Memory::new(0).expect("it takes a few bytes of the heap").into()
}

/// A cache line, so that whole vectors are aligned too.
pub const ALIGNMENT: u64 = 64;

pub fn requirements(size: u64) -> vk::MemoryRequirements {
    vk::MemoryRequirements { size, alignment: ALIGNMENT, memory_type_bits: 1 }
}

pub fn answer_requirements(needs: vk::MemoryRequirements, mut answer: Out<vk::MemoryRequirements2>) {
    answer.memory_requirements = needs;
    if let Some(mut dedicated) = chained!(answer, MemoryDedicatedRequirements) {
        (dedicated.prefers_dedicated_allocation, dedicated.requires_dedicated_allocation) = (vk::FALSE, vk::FALSE);
    }
}

pub struct Buffer(Backing);

impl Object<Buffer> {
    /// `len` may be `WHOLE_SIZE`.
    pub fn range(&self, offset: u64, len: u64) -> BufferRange {
        self.0.range(self.label()).slice(offset, len)
    }
}

pub fn create_buffer(_: vk::Device, info: In<vk::BufferCreateInfo>, _: Allocator, buffer: Out<vk::Buffer>) -> Status {
    buffer.create(Buffer(Backing::new(info.size)?))
}

pub fn buffer_requirements(_: vk::Device, buffer: &Object<Buffer>, answer: Out<vk::MemoryRequirements>) {
    answer.set(buffer.0.requirements());
}

pub fn buffer_requirements2(
    _: vk::Device,
    info: In<vk::BufferMemoryRequirementsInfo2>,
    answer: Out<vk::MemoryRequirements2>,
) {
    answer_requirements(get!(info.buffer).0.requirements(), answer);
}

pub fn planned_buffer_requirements(
    _: vk::Device,
    info: In<vk::DeviceBufferMemoryRequirements>,
    answer: Out<vk::MemoryRequirements2>,
) {
    answer_requirements(requirements(get!(info.create_info).size), answer);
}

pub fn bind_buffer(_: vk::Device, buffer: &Object<Buffer>, memory: Shared<DeviceMemory>, offset: u64) -> Status {
    buffer.0.bind(&memory, offset)
}

pub fn bind_buffers(_: vk::Device, count: u32, infos: Items<vk::BindBufferMemoryInfo>) -> Status {
    infos.iter(count).try_for_each(|info| get!(info.buffer).0.bind(&get!(info.memory), info.memory_offset))
}

pub fn buffer_address(device: DeviceRef, info: In<vk::BufferDeviceAddressInfo>) -> u64 {
    let buffer = get!(info.buffer);
    let Some((memory, offset)) = buffer.0.memory() else { return 0 };
    let base = memory.address.get_or_init(|| {
        // An address names the whole allocation, so only a buffer that fills most of it lends its name.
        let is_alone = offset == 0 && buffer.0.size > memory.memory.len() / 2;
        let label = if is_alone { buffer.label().or_else(|| memory.label()) } else { memory.label() };
        let range = BufferRange { label, ..memory.memory.clone().into() };
        device.queue.change_addresses(|space| space.insert(range)).unwrap_or(Address(0))
    });
    base.0 + offset
}
