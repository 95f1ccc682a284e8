//! Writing and copying descriptors, directly or by a template.

use spirkit_runtime::Descriptor;
use spirkit_runtime::image::Sampler;
use vulkanalia_sys::{self as vk, DescriptorType as Type};

use crate::descriptor::set::DescriptorSet;
use crate::ffi::{Allocator, Data, In, Items, Out, Status, required};
use crate::lock;
use crate::object::Object;

/// A run of descriptors, and where their descriptions are in the program's data. Plain writes are brought to this too.
type Entry = vk::DescriptorUpdateTemplateEntry;

fn read_descriptor(ty: Type, immutable: Option<Sampler>, data: Data) -> Option<Descriptor> {
    match ty {
        _ if is_buffer(ty) => data.read(|info: In<vk::DescriptorBufferInfo>| {
            Some(Descriptor::Buffer(optional!(info.buffer)?.range(info.offset, info.range)))
        }),
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
            data.read(|view: In<vk::BufferView>| Some(Descriptor::Image(view.follow()?.in_shaders.clone())))
        }
        // The handles that a type has no use for may be garbage.
        _ => data.read(|info: In<vk::DescriptorImageInfo>| {
            let view = || Some(optional!(info.image_view)?.in_shaders.clone());
            let sampler = || immutable.or_else(|| Some(**optional!(info.sampler)?));
            match ty {
                Type::SAMPLER => sampler().map(Descriptor::Sampler),
                Type::COMBINED_IMAGE_SAMPLER => Some(Descriptor::Combined(view()?, sampler()?)),
                _ => view().map(Descriptor::Image),
            }
        }),
    }
}

/// Part of one binding's array, or of its inline block.
struct Run {
    position: usize,
    first: usize,
    count: usize,
}

/// One descriptor, or one byte of an inline block.
struct Element {
    position: usize,
    index: usize,
}

impl DescriptorSet {
    /// What does not fit in a binding spills over into the next ones.
    fn runs(&self, binding: u32, first: u32, count: u32) -> Vec<Run> {
        let (mut runs, mut first, mut left) = (Vec::new(), first as usize, count as usize);
        for (position, array) in lock(&self.arrays).iter().enumerate().skip(self.layout.position(binding)) {
            let is_inline = self.layout.bindings[position].ty == Type::INLINE_UNIFORM_BLOCK;
            let len = if is_inline { array[0].span().len() as usize } else { array.len() };
            let count = left.min(len.saturating_sub(first));
            if count > 0 {
                runs.push(Run { position, first, count });
            }
            (first, left) = (first.saturating_sub(len), left - count);
            if left == 0 {
                break;
            }
        }
        runs
    }

    fn update(&self, entry: &Entry, data: Data) {
        let mut data = data.skip(entry.offset);
        for Run { position, first, count } in
            self.runs(entry.dst_binding, entry.dst_array_element, entry.descriptor_count)
        {
            let (layout, array) = (&self.layout.bindings[position], &mut lock(&self.arrays)[position]);
            if entry.descriptor_type == Type::INLINE_UNIFORM_BLOCK {
                array[0].span().write(first as u64, data.bytes(count));
                data = data.skip(count);
            } else {
                for element in first..first + count {
                    let immutable = layout.immutable_samplers.get(element).copied();
                    array.set(element, read_descriptor(entry.descriptor_type, immutable, data).unwrap_or_default());
                    data = data.skip(entry.stride);
                }
            }
        }
    }

    pub fn write(&self, write: In<vk::WriteDescriptorSet>) {
        let (data, stride) = match write.descriptor_type {
            Type::INLINE_UNIFORM_BLOCK => {
                let block = required(chained!(write, WriteDescriptorSetInlineUniformBlock));
                (block.part(|it| &it.data).pointee(), 1)
            }
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                (write.part(|it| &it.texel_buffer_view).pointee(), size_of::<vk::BufferView>())
            }
            ty if is_buffer(ty) => (write.part(|it| &it.buffer_info).pointee(), size_of::<vk::DescriptorBufferInfo>()),
            _ => (write.part(|it| &it.image_info).pointee(), size_of::<vk::DescriptorImageInfo>()),
        };
        let vk::WriteDescriptorSet { dst_binding, dst_array_element, descriptor_count, descriptor_type, .. } = *write;
        self.update(
            &Entry { dst_binding, dst_array_element, descriptor_count, descriptor_type, offset: 0, stride },
            data,
        );
    }

    pub fn write_with(&self, template: &Template, data: Data) {
        template.entries.iter().for_each(|entry| self.update(entry, data));
    }

    fn elements(&self, binding: u32, first: u32, count: u32) -> impl Iterator<Item = Element> {
        let each =
            |Run { position, first, count }| (first..first + count).map(move |index| Element { position, index });
        self.runs(binding, first, count).into_iter().flat_map(each)
    }

    fn copy_element(&self, to: Element, source: &DescriptorSet, from: Element) {
        let layout = &self.layout.bindings[to.position];
        if layout.ty == Type::INLINE_UNIFORM_BLOCK {
            let byte = lock(&source.arrays)[from.position][0].span().load(from.index as u64, 1);
            lock(&self.arrays)[to.position][0].span().store(to.index as u64, 1, byte.unwrap_or(0));
            return;
        }
        let mut descriptor = lock(&source.arrays)[from.position][from.index].clone();
        let immutable = layout.immutable_samplers.get(to.index).copied();
        if let (Descriptor::Combined(_, sampler), Some(immutable)) = (&mut descriptor, immutable) {
            *sampler = immutable;
        }
        lock(&self.arrays)[to.position].set(to.index, descriptor);
    }
}

fn is_buffer(ty: Type) -> bool {
    matches!(
        ty,
        Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC
    )
}

fn copy(copy: In<vk::CopyDescriptorSet>) {
    let (source, target) = (get!(copy.src_set), get!(copy.dst_set));
    let from = source.elements(copy.src_binding, copy.src_array_element, copy.descriptor_count);
    let to = target.elements(copy.dst_binding, copy.dst_array_element, copy.descriptor_count);
    to.zip(from).for_each(|(to, from)| target.copy_element(to, &source, from));
}

pub fn update_sets(
    _: vk::Device,
    write_count: u32,
    writes: Items<vk::WriteDescriptorSet>,
    copy_count: u32,
    copies: Items<vk::CopyDescriptorSet>,
) {
    writes.iter(write_count).for_each(|write| get!(write.dst_set).write(write));
    copies.iter(copy_count).for_each(copy);
}

pub struct Template {
    entries: Vec<Entry>,
    /// Only for pushing.
    pub bind_point: vk::PipelineBindPoint,
}

pub fn create_template(
    _: vk::Device,
    info: In<vk::DescriptorUpdateTemplateCreateInfo>,
    _: Allocator,
    template: Out<vk::DescriptorUpdateTemplate>,
) -> Status {
    let entries = get!(info.descriptor_update_entries[descriptor_update_entry_count]).map(|it| *it).collect();
    template.create(Template { entries, bind_point: info.pipeline_bind_point })
}

pub fn update_with_template(_: vk::Device, set: &Object<DescriptorSet>, template: &Object<Template>, data: Data) {
    set.write_with(template, data);
}
