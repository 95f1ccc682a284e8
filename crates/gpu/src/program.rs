//! Compiles a pass's shader, and gathers what a dispatch of it binds.

use std::ffi::CString;
use std::ptr;
use std::time::{Duration, Instant};

use spirkit_job::{ComputePass, Error, ShaderStage};
use spirkit_spirv::{Module, Op, binary};
use vulkanalia_sys as vk;

use crate::api::check;
use crate::needs::Needs;
use crate::objects::Objects;
use crate::requirements::has_matrices;
use crate::resource::Resource;
use crate::sets::Sets;

pub struct Program {
    pub pipeline: vk::Pipeline,
    pub arguments: Arguments,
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
        let stages = vk::ShaderStageFlags::COMPUTE;
        let sets = Sets::new(objects, &pass.bindings, stages, &[&pass.stage.module], resources)?;
        let arguments = Arguments::new(objects, stages, sets, push_constants, needs.push_constant_bytes)?;
        let started = Instant::now();
        let pipeline = compile(objects, pass, needs, arguments.layout)?;
        Ok(Self { pipeline, arguments, groups: pass.groups, compile_time: started.elapsed() })
    }
}

/// What a pipeline's shaders are given.
pub struct Arguments {
    pub stages: vk::ShaderStageFlags,
    pub layout: vk::PipelineLayout,
    pub sets: Sets,
    pub push_constants: Vec<u8>,
}

impl Arguments {
    /// The shaders declare `push_bytes` of push constants.
    pub fn new(
        objects: &mut Objects,
        stages: vk::ShaderStageFlags,
        sets: Sets,
        push_constants: &[u8],
        push_bytes: u32,
    ) -> Result<Self, Error> {
        let (context, size) = (objects.context.clone(), push_bytes.next_multiple_of(4));
        context.limit(size.into(), context.physical.limits.max_push_constants_size, "bytes of push constants")?;
        let mut push_constants = push_constants.to_vec();
        push_constants.resize(size as usize, 0);
        let range = vk::PushConstantRange { stage_flags: stages, offset: 0, size };
        let info = vk::PipelineLayoutCreateInfo {
            set_layout_count: sets.layouts.len() as u32,
            set_layouts: sets.layouts.as_ptr(),
            push_constant_range_count: (size > 0).into(),
            push_constant_ranges: &range,
            ..Default::default()
        };
        let (create, destroy) = (context.api.create_pipeline_layout, context.api.destroy_pipeline_layout);
        // SAFETY: all that `info` points at outlives the call.
        let layout = unsafe { objects.create(create, destroy, &info, "lay out the pipeline") }?;
        Ok(Self { stages, layout, sets, push_constants })
    }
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

/// A shader on the device, with all that a pipeline's description of it points at.
pub struct Stage {
    module: vk::ShaderModule,
    name: CString,
    specialization: Box<vk::SpecializationInfo>,
    _constants: (Vec<vk::SpecializationMapEntry>, Vec<u8>),
}

impl Stage {
    pub fn new(objects: &mut Objects, stage: &ShaderStage, needs: &Needs) -> Result<Self, Error> {
        let context = objects.context.clone();
        let (api, words) = (&context.api, modernize(&stage.module));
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
        let specialization = Box::new(vk::SpecializationInfo {
            map_entry_count: entries.len() as u32,
            map_entries: entries.as_ptr(),
            data_size: data.len(),
            data: data.as_ptr().cast(),
        });
        let name = CString::new(needs.entry.as_str()).map_err(|why| Error::Argument(why.to_string()))?;
        Ok(Self { module, name, specialization, _constants: (entries, data) })
    }

    pub fn describe(&self, stage: vk::ShaderStageFlags) -> vk::PipelineShaderStageCreateInfo {
        let (module, name, specialization_info) = (self.module, self.name.as_ptr(), &raw const *self.specialization);
        vk::PipelineShaderStageCreateInfo { stage, module, name, specialization_info, ..Default::default() }
    }
}

fn compile(
    objects: &mut Objects,
    pass: &ComputePass,
    needs: &Needs,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline, Error> {
    let (context, shader) = (objects.context.clone(), Stage::new(objects, &pass.stage, needs)?);
    let api = &context.api;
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
    let stage = vk::PipelineShaderStageCreateInfo { next, flags, ..shader.describe(vk::ShaderStageFlags::COMPUTE) };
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
