//! Compiles a pass's shader, and gathers what a dispatch of it binds.

use std::ffi::CString;
use std::ptr;
use std::time::{Duration, Instant};

use crate::needs::Needs;
use spirkit_job::{ComputePass, Error};
use spirkit_spirv::{Module, Op, binary};
use vulkanalia_sys as vk;

use crate::api::check;
use crate::objects::Objects;
use crate::requirements::has_matrices;
use crate::resource::Resource;
use crate::sets::Sets;

pub struct Program {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub sets: Sets,
    pub push_constants: Vec<u8>,
    pub groups: [u32; 3],
    pub compile_time: Duration,
}

impl Program {
    /// `resources` stand for the job's memories.
    pub fn new(
        objects: &mut Objects,
        pass: &ComputePass,
        needs: &Needs,
        resources: &[Resource],
        push_constants: &[u8],
    ) -> Result<Self, Error> {
        let sets = Sets::new(objects, pass, resources)?;
        let mut push_constants = push_constants.to_vec();
        push_constants.resize(needs.push_constant_bytes.next_multiple_of(4) as usize, 0);
        let started = Instant::now();
        let layout = layout(objects, &sets.layouts, push_constants.len())?;
        let pipeline = compile(objects, pass, needs, layout)?;
        Ok(Self { pipeline, layout, sets, push_constants, groups: pass.groups, compile_time: started.elapsed() })
    }
}

fn layout(
    objects: &mut Objects,
    sets: &[vk::DescriptorSetLayout],
    push_bytes: usize,
) -> Result<vk::PipelineLayout, Error> {
    let context = objects.context.clone();
    context.limit(push_bytes as u64, context.physical.limits.max_push_constants_size, "bytes of push constants")?;
    let range =
        vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::COMPUTE, offset: 0, size: push_bytes as u32 };
    let info = vk::PipelineLayoutCreateInfo {
        set_layout_count: sets.len() as u32,
        set_layouts: sets.as_ptr(),
        push_constant_range_count: (push_bytes > 0).into(),
        push_constant_ranges: &range,
        ..Default::default()
    };
    let api = &context.api;
    // SAFETY: all that `info` points at outlives the call.
    unsafe { objects.create(api.create_pipeline_layout, api.destroy_pipeline_layout, &info, "lay out the pipeline") }
}

/// Extensions that Khronos adopted unchanged. Each pair of names takes the same number of words.
const RENAMED: [(&str, &str); 2] = [
    ("SPV_EXT_physical_storage_buffer", "SPV_KHR_physical_storage_buffer"),
    ("SPV_NV_compute_shader_derivatives", "SPV_KHR_compute_shader_derivatives"),
];

/// The module's words, with extensions under the names that go with the features that are turned on.
fn modernize(module: &Module) -> Vec<u32> {
    let mut words = module.words().to_vec();
    for inst in module.globals().filter(|inst| inst.op() == Op::Extension) {
        if let Some((_, adopted)) = RENAMED.iter().find(|(old, _)| inst.string(0) == *old) {
            let mut name = Vec::new();
            binary::push_string(&mut name, adopted.as_bytes());
            words[inst.word_offset() + 1..][..name.len()].copy_from_slice(&name);
        }
    }
    words
}

fn compile(
    objects: &mut Objects,
    pass: &ComputePass,
    needs: &Needs,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline, Error> {
    let context = objects.context.clone();
    let (api, words) = (&context.api, modernize(&pass.stage.module));
    let info =
        vk::ShaderModuleCreateInfo { code_size: size_of_val(&*words), code: words.as_ptr(), ..Default::default() };
    // SAFETY: the words outlive the call, and have been lifted.
    let module =
        unsafe { objects.create(api.create_shader_module, api.destroy_shader_module, &info, "read the module") }?;

    let (mut entries, mut data) = (Vec::new(), Vec::<u8>::new());
    for (&constant_id, bytes) in &needs.constants {
        entries.push(vk::SpecializationMapEntry { constant_id, offset: data.len() as u32, size: bytes.len() });
        data.extend(bytes);
    }
    let specialization = vk::SpecializationInfo {
        map_entry_count: entries.len() as u32,
        map_entries: entries.as_ptr(),
        data_size: data.len(),
        data: data.as_ptr().cast(),
    };
    let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
    let mut next = ptr::null();
    if let Some(required) = pass.stage.subgroup_size
        && context.features.subgroups.vary()
    {
        size.required_subgroup_size = required;
        next = (&raw const size).cast();
    }
    let mut flags = vk::PipelineShaderStageCreateFlags::empty();
    flags.set(
        vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS,
        pass.stage.full_subgroups || has_matrices(pass),
    );
    let name = CString::new(needs.entry.as_str()).map_err(|why| Error::Argument(why.to_string()))?;
    let stage = vk::PipelineShaderStageCreateInfo {
        next,
        flags,
        stage: vk::ShaderStageFlags::COMPUTE,
        module,
        name: name.as_ptr(),
        specialization_info: &specialization,
        ..Default::default()
    };
    let info = vk::ComputePipelineCreateInfo { stage, layout, ..Default::default() };
    let (no_cache, mut pipeline) = Default::default();
    // SAFETY: all that `info` points at outlives the call, and the new pipeline has no other owner.
    unsafe {
        let result = (api.create_compute_pipelines)(context.device, no_cache, 1, &info, ptr::null(), &mut pipeline);
        check(result, "compile the shader")?;
        objects.adopt(api.destroy_pipeline, pipeline);
    }
    Ok(pipeline)
}
