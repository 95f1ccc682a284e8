//! A pass's bindings as descriptor sets.

use std::ptr;

use spirkit_job::{Binding, Descriptor, Error};
use spirkit_spirv::Module;
use vulkanalia_sys::{self as vk, DescriptorType as Type};

use crate::api::check;
use crate::borders::SamplerUses;
use crate::context::Context;
use crate::descriptors::{Writer, kind};
use crate::needs::Bindings;
use crate::objects::Objects;
use crate::resource::Resource;

pub struct Sets {
    pub layouts: Vec<vk::DescriptorSetLayout>,
    pub sets: Vec<vk::DescriptorSet>,
    pub dynamic_offsets: Vec<u32>,
}

/// A binding with at least one descriptor, and the type of them all.
struct DescriptorArray<'a> {
    at: Binding,
    ty: Type,
    descriptors: &'a [Descriptor],
}

fn arrays(bindings: &Bindings) -> Result<Vec<DescriptorArray<'_>>, Error> {
    let mut arrays = Vec::new();
    for (&at, descriptors) in bindings {
        let Some(ty) = descriptors.first().map(kind) else { continue };
        if descriptors.iter().any(|descriptor| kind(descriptor) != ty) {
            return Err(Error::Argument(format!("{}.{} mixes kinds of descriptors", at.set, at.binding)));
        }
        arrays.push(DescriptorArray { at, ty, descriptors });
    }
    Ok(arrays)
}

fn check_counts(context: &Context, arrays: &[DescriptorArray]) -> Result<(), Error> {
    let limits = &context.physical.limits;
    let count = |types: &[Type]| -> u64 {
        arrays.iter().filter(|array| types.contains(&array.ty)).map(|array| array.descriptors.len() as u64).sum()
    };
    let [moved_uniform, moved_storage] =
        [Type::UNIFORM_BUFFER_DYNAMIC, Type::STORAGE_BUFFER_DYNAMIC].map(|ty| count(&[ty]));
    let uniform = count(&[Type::UNIFORM_BUFFER]) + moved_uniform;
    let storage = count(&[Type::STORAGE_BUFFER]) + moved_storage;
    let sampled = count(&[Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER, Type::UNIFORM_TEXEL_BUFFER]);
    let written = count(&[Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER]);
    let samplers = count(&[Type::SAMPLER, Type::COMBINED_IMAGE_SAMPLER]);
    let counts = [
        (uniform, limits.max_per_stage_descriptor_uniform_buffers, "uniform buffers"),
        (storage, limits.max_per_stage_descriptor_storage_buffers, "storage buffers"),
        (moved_uniform, limits.max_descriptor_set_uniform_buffers_dynamic, "dynamic uniform buffers"),
        (moved_storage, limits.max_descriptor_set_storage_buffers_dynamic, "dynamic storage buffers"),
        (sampled, limits.max_per_stage_descriptor_sampled_images, "sampled images"),
        (written, limits.max_per_stage_descriptor_storage_images, "storage images"),
        (samplers, limits.max_per_stage_descriptor_samplers, "samplers"),
        (uniform + storage + sampled + written, limits.max_per_stage_resources, "buffers and images"),
    ];
    counts.into_iter().try_for_each(|(wanted, most, what)| context.limit(wanted, most, what))
}

fn layout(
    objects: &mut Objects,
    arrays: &[DescriptorArray],
    set: u32,
    stage_flags: vk::ShaderStageFlags,
) -> Result<vk::DescriptorSetLayout, Error> {
    let entry = |array: &DescriptorArray| vk::DescriptorSetLayoutBinding {
        binding: array.at.binding,
        descriptor_type: array.ty,
        descriptor_count: array.descriptors.len() as u32,
        stage_flags,
        immutable_samplers: ptr::null(),
    };
    let entries: Vec<_> = arrays.iter().filter(|array| array.at.set == set).map(entry).collect();
    let (binding_count, bindings) = (entries.len() as u32, entries.as_ptr());
    let info = vk::DescriptorSetLayoutCreateInfo { binding_count, bindings, ..Default::default() };
    let (create, destroy) = (objects.context.api.create_set_layout, objects.context.api.destroy_set_layout);
    // SAFETY: `entries` outlives the call.
    unsafe { objects.create(create, destroy, &info, "lay out a set") }
}

fn allocate(
    objects: &mut Objects,
    arrays: &[DescriptorArray],
    layouts: &[vk::DescriptorSetLayout],
) -> Result<Vec<vk::DescriptorSet>, Error> {
    let (context, mut sets) = (objects.context.clone(), vec![Default::default(); layouts.len()]);
    if sets.is_empty() {
        return Ok(sets);
    }
    let size = |array: &DescriptorArray| vk::DescriptorPoolSize {
        type_: array.ty,
        descriptor_count: array.descriptors.len() as u32,
    };
    let (api, sizes) = (&context.api, arrays.iter().map(size).collect::<Vec<_>>());
    let (max_sets, pool_size_count, pool_sizes) = (sets.len() as u32, sizes.len() as u32, sizes.as_ptr());
    let info = vk::DescriptorPoolCreateInfo { max_sets, pool_size_count, pool_sizes, ..Default::default() };
    // SAFETY: `sizes` and `layouts` outlive the calls, and `sets` has room for a set of each layout.
    unsafe {
        let descriptor_pool =
            objects.create(api.create_descriptor_pool, api.destroy_descriptor_pool, &info, "create a pool")?;
        let (descriptor_set_count, set_layouts) = (max_sets, layouts.as_ptr());
        let info =
            vk::DescriptorSetAllocateInfo { descriptor_pool, descriptor_set_count, set_layouts, ..Default::default() };
        check((api.allocate_sets)(context.device, &info, sets.as_mut_ptr()), "allocate descriptor sets")?;
    }
    Ok(sets)
}

impl Sets {
    pub fn new(
        objects: &mut Objects,
        bindings: &Bindings,
        stages: vk::ShaderStageFlags,
        modules: &[&Module],
        resources: &[Resource],
    ) -> Result<Self, Error> {
        let (context, arrays) = (objects.context.clone(), arrays(bindings)?);
        let count = arrays.last().map_or(0, |array| u64::from(array.at.set) + 1);
        context.limit(count, context.physical.limits.max_bound_descriptor_sets, "descriptor sets")?;
        check_counts(&context, &arrays)?;
        let layouts: Vec<_> =
            (0..count as u32).map(|set| layout(objects, &arrays, set, stages)).collect::<Result<_, _>>()?;
        let sets = allocate(objects, &arrays, &layouts)?;

        let (mut writer, mut dynamic_offsets) =
            (Writer::new(&context, objects, resources, SamplerUses::of(modules)), Vec::new());
        for DescriptorArray { at, descriptors, .. } in arrays {
            for (element, descriptor) in (0..).zip(descriptors) {
                writer.write(sets[at.set as usize], at, element, descriptor)?;
                if let Descriptor::Buffer { dynamic_offset, .. } = *descriptor {
                    dynamic_offsets.extend(dynamic_offset);
                }
            }
        }
        Ok(Self { layouts, sets, dynamic_offsets })
    }
}
