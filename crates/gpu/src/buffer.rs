//! Device memory, and buffers in it.

use std::ptr;

use spirkit_job::Error;
use vulkanalia_sys::{self as vk, BufferUsageFlags as Usage, MemoryPropertyFlags as Properties};

use crate::api::check;
use crate::objects::Objects;

#[derive(Clone, Copy)]
pub enum Placement {
    Device,
    /// Mappable and coherent, which Vulkan promises of every buffer: so nothing needs flushing.
    Host,
}

impl Placement {
    /// The earlier the better.
    fn choices(self) -> [Properties; 2] {
        let visible = Properties::HOST_VISIBLE | Properties::HOST_COHERENT;
        match self {
            Self::Device => [Properties::DEVICE_LOCAL, Properties::empty()],
            Self::Host => [visible | Properties::HOST_CACHED, visible],
        }
    }

    pub fn allocate(
        self,
        objects: &mut Objects,
        requirements: vk::MemoryRequirements,
        is_addressed: bool,
    ) -> Result<vk::DeviceMemory, Error> {
        let context = objects.context.clone();
        let (api, types) = (&context.api, &context.physical.memory);
        let allowed = (0..types.memory_type_count).filter(|index| requirements.memory_type_bits >> index & 1 == 1);
        let having = |flags| allowed.clone().find(|&it| types.memory_types[it as usize].property_flags.contains(flags));
        let found = self.choices().into_iter().find_map(having);
        let flags =
            vk::MemoryAllocateFlagsInfo { flags: vk::MemoryAllocateFlags::DEVICE_ADDRESS, ..Default::default() };
        let info = vk::MemoryAllocateInfo {
            next: if is_addressed { (&raw const flags).cast() } else { ptr::null() },
            allocation_size: requirements.size,
            memory_type_index: found.ok_or_else(|| context.lacks("suitable memory"))?,
            ..Default::default()
        };
        // SAFETY: `flags` outlives the call.
        unsafe { objects.create(api.allocate_memory, api.free_memory, &info, "allocate memory") }
    }
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    /// What was asked for. The buffer itself has whole words, and at least one.
    pub len: u64,
    pub address: Option<u64>,
}

impl Buffer {
    /// Good for copies too.
    pub fn new(objects: &mut Objects, len: u64, usage: Usage, placement: Placement) -> Result<Self, Error> {
        let context = objects.context.clone();
        let (api, device, is_addressed) = (&context.api, context.device, usage.contains(Usage::SHADER_DEVICE_ADDRESS));
        let addresses = match &context.addresses {
            _ if !is_addressed => None,
            Some(commands) => Some(commands),
            None => return Err(context.lacks("buffer device addresses")),
        };
        let usage = usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo { size: len.max(1).next_multiple_of(4), usage, ..Default::default() };
        let mut requirements = vk::MemoryRequirements::default();
        // SAFETY: the buffer is new, and is bound once, to memory that meets its requirements and may have an address.
        unsafe {
            let handle = objects.create(api.create_buffer, api.destroy_buffer, &info, "create a buffer")?;
            (api.buffer_requirements)(device, handle, &mut requirements);
            let memory = placement.allocate(objects, requirements, is_addressed)?;
            check((api.bind_buffer)(device, handle, memory, 0), "bind a buffer")?;
            let info = vk::BufferDeviceAddressInfo { buffer: handle, ..Default::default() };
            Ok(Self { handle, memory, len, address: addresses.map(|api| (api.buffer_address)(device, &info)) })
        }
    }
}
