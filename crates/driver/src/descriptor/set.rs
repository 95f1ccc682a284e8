//! Descriptor sets and their layouts.

use std::sync::Mutex;

use spirkit_ir::Binding;
use spirkit_runtime::image::Sampler;
use spirkit_runtime::{Bindings, BufferRange, Descriptor, DescriptorArray, Memory};
use vulkanalia_sys::{self as vk, DescriptorType as Type};

use crate::ffi::{Allocator, In, Out, Status, required};
use crate::lock;
use crate::object::Shared;
use crate::physical::{MAX_DESCRIPTORS, MAX_INLINE_BYTES};

pub struct SetLayout {
    /// By ascending number.
    pub bindings: Vec<BindingLayout>,
}

#[derive(PartialEq)]
pub struct BindingLayout {
    pub number: u32,
    pub ty: Type,
    /// Of an inline block, its bytes. With `variable_count`, the most that a set may ask for.
    count: u32,
    variable_count: bool,
    /// Empty if it has none.
    pub immutable_samplers: Vec<Sampler>,
}

impl BindingLayout {
    fn is_dynamic(&self) -> bool {
        matches!(self.ty, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC)
    }

    fn blank(&self, variable_count: u32) -> Status<DescriptorArray> {
        let count = if self.variable_count { variable_count.min(self.count) } else { self.count };
        if self.ty == Type::INLINE_UNIFORM_BLOCK {
            let block = Memory::new(count.into()).map_err(|_| vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
            return Ok(DescriptorArray::from_iter([Descriptor::Buffer(block.into())]));
        }
        let mut array = DescriptorArray::nulls(count as usize);
        for (at, &sampler) in self.immutable_samplers.iter().take(array.len()).enumerate() {
            array.set(at, Descriptor::Sampler(sampler));
        }
        Ok(array)
    }
}

impl SetLayout {
    /// How many dynamic offsets a set takes.
    pub fn dynamic_count(&self) -> usize {
        self.bindings.iter().filter(|binding| binding.is_dynamic()).map(|binding| binding.count as usize).sum()
    }

    /// Where a binding is in the layout, and in its sets' arrays.
    pub fn position(&self, number: u32) -> usize {
        self.bindings.partition_point(|binding| binding.number < number)
    }
}

fn max_count(ty: Type) -> u32 {
    if ty == Type::INLINE_UNIFORM_BLOCK { MAX_INLINE_BYTES } else { MAX_DESCRIPTORS }
}

fn is_supported(info: In<vk::DescriptorSetLayoutCreateInfo>) -> bool {
    get!(info.bindings[binding_count]).all(|binding| binding.descriptor_count <= max_count(binding.descriptor_type))
}

/// Each binding, with whether its count is variable.
fn bindings<'a>(
    info: In<'a, vk::DescriptorSetLayoutCreateInfo>,
) -> impl Iterator<Item = (In<'a, vk::DescriptorSetLayoutBinding>, bool)> {
    let flags = chained!(info, DescriptorSetLayoutBindingFlagsCreateInfo);
    let flags = flags.into_iter().flat_map(|flags| get!(flags.binding_flags[binding_count]));
    let variable = flags.map(|flags| flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT));
    get!(info.bindings[binding_count]).zip(variable.chain(std::iter::repeat(false)))
}

pub fn create_layout(
    _: vk::Device,
    info: In<vk::DescriptorSetLayoutCreateInfo>,
    _: Allocator,
    layout: Out<vk::DescriptorSetLayout>,
) -> Status {
    if !is_supported(info) {
        return Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    }
    let describe = |(binding, variable_count): (In<vk::DescriptorSetLayoutBinding>, bool)| {
        let has_samplers = matches!(binding.descriptor_type, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER);
        let samplers = has_samplers.then(|| get!(binding.immutable_samplers[descriptor_count])).into_iter().flatten();
        BindingLayout {
            number: binding.binding,
            ty: binding.descriptor_type,
            count: binding.descriptor_count,
            variable_count,
            immutable_samplers: samplers.map(|sampler| **required(sampler.follow())).collect(),
        }
    };
    let mut bindings: Vec<_> = bindings(info).map(describe).collect();
    bindings.sort_by_key(|binding| binding.number);
    layout.create(SetLayout { bindings })
}

pub fn layout_support(
    _: vk::Device,
    info: In<vk::DescriptorSetLayoutCreateInfo>,
    mut answer: Out<vk::DescriptorSetLayoutSupport>,
) {
    answer.supported = is_supported(info).into();
    if let Some(mut variable) = chained!(answer, DescriptorSetVariableDescriptorCountLayoutSupport) {
        let last = bindings(info).find(|&(_, is_variable)| is_variable);
        variable.max_variable_descriptor_count = last.map_or(0, |(binding, _)| max_count(binding.descriptor_type));
    }
}

/// A dispatch reads its sets when it runs, so every binding may be updated after it is bound.
pub struct DescriptorSet {
    pub layout: Shared<SetLayout>,
    /// One for each of the layout's bindings. Running dispatches share them, so a write may copy one first.
    pub arrays: Mutex<Vec<DescriptorArray>>,
}

impl DescriptorSet {
    pub fn new(layout: Shared<SetLayout>, variable_count: u32) -> Status<Self> {
        let arrays = layout.bindings.iter().map(|binding| binding.blank(variable_count)).collect::<Status<_>>()?;
        Ok(Self { layout, arrays: Mutex::new(arrays) })
    }

    /// A set for push descriptors, with what `earlier` had if its layout is alike.
    pub fn following(earlier: Option<&DescriptorSet>, layout: Shared<SetLayout>) -> Status<Self> {
        match earlier.filter(|set| set.layout.bindings == layout.bindings) {
            Some(earlier) => Ok(Self { layout, arrays: Mutex::new(lock(&earlier.arrays).clone()) }),
            None => Self::new(layout, 0),
        }
    }

    /// Adds its descriptors to a dispatch's, as set number `set`.
    pub fn bind(&self, set: u32, dynamic_offsets: &[u32], bindings: &mut Bindings) {
        let mut offsets = dynamic_offsets.iter();
        for (layout, array) in self.layout.bindings.iter().zip(&*lock(&self.arrays)) {
            let moved = |descriptor: &Descriptor| match (descriptor, offsets.next()) {
                (Descriptor::Buffer(range), Some(&by)) => {
                    Descriptor::Buffer(BufferRange { offset: range.offset.saturating_add(by.into()), ..range.clone() })
                }
                _ => descriptor.clone(),
            };
            let array = if layout.is_dynamic() { array.iter().map(moved).collect() } else { array.clone() };
            bindings.insert_array(Binding { set, binding: layout.number }, array);
        }
    }
}
