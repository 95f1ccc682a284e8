//! Descriptor pools, which only own their sets: each set has memory of its own, so a pool never runs out.

use std::sync::Mutex;

use vulkanalia_sys as vk;

use crate::descriptor::set::DescriptorSet;
use crate::ffi::{Allocator, In, Items, Out, OutItems, Status, required};
use crate::lock;
use crate::object::{Children, Object};

#[derive(Default)]
pub struct DescriptorPool(Mutex<Children<vk::DescriptorSet>>);

pub fn create(
    _: vk::Device,
    _: In<vk::DescriptorPoolCreateInfo>,
    _: Allocator,
    pool: Out<vk::DescriptorPool>,
) -> Status {
    pool.create(DescriptorPool::default())
}

pub fn reset(_: vk::Device, pool: &Object<DescriptorPool>, _: vk::DescriptorPoolResetFlags) -> Status {
    *lock(&pool.0) = Children::default();
    Ok(())
}

pub fn allocate(
    _: vk::Device,
    info: In<vk::DescriptorSetAllocateInfo>,
    handles: OutItems<vk::DescriptorSet>,
) -> Status {
    let counts = chained!(info, DescriptorSetVariableDescriptorCountAllocateInfo);
    let mut counts = counts.into_iter().flat_map(|counts| get!(counts.descriptor_counts[descriptor_set_count]));
    let new_set = |layout: In<vk::DescriptorSetLayout>| {
        DescriptorSet::new(required(layout.follow()), counts.next().map_or(0, |it| *it))
    };
    let (sets, status) = match get!(info.set_layouts[descriptor_set_count]).map(new_set).collect() {
        Ok(sets) => (sets, Ok(())),
        Err(error) => (Vec::new(), Err(error)),
    };
    let (pool, mut sets) = (get!(info.descriptor_pool), sets.into_iter());
    for handle in handles.iter(info.descriptor_set_count) {
        handle.set(sets.next().map(|set| lock(&pool.0).adopt(set)).unwrap_or_default());
    }
    status
}

pub fn free(_: vk::Device, pool: &Object<DescriptorPool>, count: u32, sets: Items<vk::DescriptorSet>) -> Status {
    lock(&pool.0).free(sets.slice(count as usize));
    Ok(())
}
