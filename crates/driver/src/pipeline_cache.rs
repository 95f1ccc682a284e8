//! Pipeline caches. They hold nothing: compiling a shader takes about as long as loading it would.

use vulkanalia_sys as vk;

use crate::ffi::{Allocator, In, Out, OutData, Status};
use crate::physical::{CACHE_UUID, VENDOR_ID};

pub struct PipelineCache;

pub fn create(
    _: vk::Device,
    _: In<vk::PipelineCacheCreateInfo>,
    _: Allocator,
    cache: Out<vk::PipelineCache>,
) -> Status {
    cache.create(PipelineCache)
}

pub fn data(_: vk::Device, _: vk::PipelineCache, mut size: Out<usize>, data: OutData) -> Status {
    let [length, version, device_id] = [size_of::<vk::PipelineCacheHeaderVersionOne>() as u32, 1, 0];
    let header = [[length, version, VENDOR_ID, device_id].map(u32::to_le_bytes).as_flattened(), &CACHE_UUID].concat();
    if let Some(room) = data.bytes(*size) {
        *size = 0;
        room.get_mut(..header.len()).ok_or(vk::Result::INCOMPLETE)?.copy_from_slice(&header);
    }
    size.set(header.len());
    Ok(())
}
