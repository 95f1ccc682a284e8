//! Compute pipelines, their layouts and their caches.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxBuildHasher;
use spirkit_ir::{LiftOptions, Shader, Specialization};
use spirkit_runtime::{KernelOptions, StandardFloatMode};
use spirkit_spirv::{Diagnostic, ExecutionModel, Op};
use vulkanalia_sys as vk;

use crate::descriptor::set::SetLayout;
use crate::device::DeviceRef;
use crate::ffi::{Allocator, In, Items, Out, OutData, OutItems, Status};
use crate::object::{Object, Shared};
use crate::physical::{CACHE_UUID, VENDOR_ID};
use crate::run::Compiled;
use crate::shader::ShaderModule;
use crate::{lock, output};

pub struct PipelineLayout {
    pub sets: Vec<Option<Shared<SetLayout>>>,
    /// In bytes.
    pub push_constants: u32,
}

pub fn create_layout(
    _: vk::Device,
    info: In<vk::PipelineLayoutCreateInfo>,
    _: Allocator,
    layout: Out<vk::PipelineLayout>,
) -> Status {
    let ends = get!(info.push_constant_ranges[push_constant_range_count]).map(|it| it.offset.saturating_add(it.size));
    let sets = get!(info.set_layouts[set_layout_count]).map(In::follow).collect();
    layout.create(PipelineLayout { sets, push_constants: ends.max().unwrap_or(0) })
}

pub struct Pipeline {
    pub layout: Shared<PipelineLayout>,
    pub code: Shared<ShaderModule>,
    pub entry: String,
    /// By `SpecId`.
    pub constants: Vec<(u32, u64)>,
    pub kernel_options: KernelOptions,
    /// Whether the program chose that subgroup size.
    pub requires_subgroup_size: bool,
    /// Made by the first dispatch.
    pub compiled: OnceLock<Compiled>,
    hash: OnceLock<u64>,
    fallback_name: OnceLock<Arc<str>>,
}

impl Pipeline {
    fn new(device: DeviceRef, info: In<vk::ComputePipelineCreateInfo>) -> Self {
        let stage = info.part(|info| &info.stage);
        let required_size = chained!(stage, PipelineShaderStageRequiredSubgroupSizeCreateInfo);
        let subgroup_size = required_size.map_or(device.queue.options().subgroup_size, |it| it.required_subgroup_size);
        Self {
            layout: get!(info.layout),
            code: get!(stage.module),
            entry: get!(stage.name).to_string_lossy().into(),
            constants: optional!(stage.specialization_info).map(constants).unwrap_or_default(),
            kernel_options: KernelOptions { subgroup_size },
            requires_subgroup_size: required_size.is_some(),
            compiled: OnceLock::new(),
            hash: OnceLock::new(),
            fallback_name: OnceLock::new(),
        }
    }

    /// Finds what would be refused, without lifting where the scan leaves no doubt.
    fn check(&self) -> Result<(), Diagnostic> {
        let entries = spirkit_ir::entry_points(&self.code.module);
        let is_compute =
            entries.iter().any(|entry| entry.name == self.entry && entry.stage == ExecutionModel::GLCompute);
        if !is_compute {
            return Err(Diagnostic::error(format!("the module has no compute shader named `{}`", self.entry)));
        }
        let size = self.kernel_options.subgroup_size;
        if !KernelOptions::SUBGROUP_SIZES.contains(&size) {
            return Err(Diagnostic::error(format!("a subgroup size of {size} is not supported")));
        }
        let _mode = StandardFloatMode::enter();
        if self.code.scan.doubtful { self.lift().map(drop) } else { Ok(()) }
    }

    pub fn lift(&self) -> Result<Shader, Diagnostic> {
        self.lift_for(self.kernel_options.subgroup_size)
    }

    pub fn lift_for(&self, subgroup_size: u32) -> Result<Shader, Diagnostic> {
        let specialization = Specialization::Fold(self.constants.clone());
        let mut shader = spirkit_ir::lift(
            &self.code.module,
            &LiftOptions { entry: Some(self.entry.clone()), specialization, ..LiftOptions::default() },
        )?;
        spirkit_ir::prepare(&mut shader, subgroup_size)?;
        Ok(shader)
    }

    /// Of its code and constants. It is the same in every run.
    pub fn hash(&self) -> u64 {
        *self.hash.get_or_init(|| FxBuildHasher.hash_one((self.code.module.words(), &self.entry, &self.constants)))
    }

    fn with_hash(&self, name: &str) -> Arc<str> {
        format!("{name}-{:08x}", self.hash() as u32).into()
    }

    /// The module's debug name or else its function's, with the hash.
    fn fallback_name(&self) -> Arc<str> {
        if let Some(label) = self.code.label() {
            return self.with_hash(&label);
        }
        // Some compilers call every entry point `main`, and keep the source's name for its function.
        let module = &self.code.module;
        let entry = module.globals().find(|inst| inst.op() == Op::EntryPoint && inst.string(2) == self.entry);
        match entry.and_then(|entry| module.name(entry.id(1))) {
            Some(function) if self.entry == "main" => self.with_hash(&function),
            _ => self.with_hash(&self.entry),
        }
    }
}

impl Object<Pipeline> {
    /// What findings, profiles and dumps call it. Pipelines share a name only if they share their code.
    pub fn name(&self) -> Arc<str> {
        /// The hash of the first pipeline that had each label.
        static HOLDERS: Mutex<BTreeMap<Arc<str>, u64>> = Mutex::new(BTreeMap::new());
        let Some(label) = self.label() else {
            return self.fallback_name.get_or_init(|| Pipeline::fallback_name(self)).clone();
        };
        let holder = *lock(&HOLDERS).entry(label.clone()).or_insert(self.hash());
        if holder == self.hash() { label } else { self.with_hash(&label) }
    }
}

fn constants(info: In<vk::SpecializationInfo>) -> Vec<(u32, u64)> {
    let data = info.part(|info| &info.data).pointee().bytes(info.data_size);
    let value = |entry: In<vk::SpecializationMapEntry>| {
        let bytes = data.get(entry.offset as usize..)?.get(..entry.size)?;
        Some((entry.constant_id, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    };
    get!(info.map_entries[map_entry_count]).filter_map(value).collect()
}

/// Without the valid bit: the time is spent at first use.
fn give_feedback(info: In<vk::ComputePipelineCreateInfo>) {
    let Some(feedback) = chained!(info, PipelineCreationFeedbackCreateInfo) else { return };
    let whole = feedback.part(|it| &it.pipeline_creation_feedback).results().iter(1);
    let stages = feedback.part(|it| &it.pipeline_stage_creation_feedbacks).results();
    whole.chain(stages.iter(feedback.pipeline_stage_creation_feedback_count)).for_each(|it| it.set(Default::default()));
}

pub fn create(
    device: DeviceRef,
    _: vk::PipelineCache,
    count: u32,
    infos: Items<vk::ComputePipelineCreateInfo>,
    _: Allocator,
    handles: OutItems<vk::Pipeline>,
) -> Status {
    let (mut status, mut stopped) = (Ok(()), false);
    for (info, mut handle) in infos.iter(count).zip(handles.iter(count)) {
        *handle = Default::default();
        if stopped {
            continue;
        }
        give_feedback(info);
        let pipeline = Pipeline::new(device, info);
        match pipeline.check() {
            Ok(()) => handle.create(pipeline)?,
            Err(why) => {
                output::about(&pipeline.code.module, &pipeline.fallback_name(), why);
                status = Err(vk::Result::ERROR_UNKNOWN);
                stopped = info.flags.contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE);
            }
        }
    }
    status
}

/// It holds nothing: compiling a shader takes about as long as loading it would.
pub struct PipelineCache;

pub fn create_cache(
    _: vk::Device,
    _: In<vk::PipelineCacheCreateInfo>,
    _: Allocator,
    cache: Out<vk::PipelineCache>,
) -> Status {
    cache.create(PipelineCache)
}

pub fn cache_data(_: vk::Device, _: vk::PipelineCache, mut size: Out<usize>, data: OutData) -> Status {
    let [length, version, device_id] = [size_of::<vk::PipelineCacheHeaderVersionOne>() as u32, 1, 0];
    let header = [[length, version, VENDOR_ID, device_id].map(u32::to_le_bytes).as_flattened(), &CACHE_UUID].concat();
    if let Some(room) = data.bytes(*size) {
        *size = 0;
        room.get_mut(..header.len()).ok_or(vk::Result::INCOMPLETE)?.copy_from_slice(&header);
    }
    size.set(header.len());
    Ok(())
}
