//! Pipelines and their layouts.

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
use crate::ffi::{Allocator, In, Items, Out, OutItems, Status};
use crate::graphics::pipeline::Graphics;
use crate::object::{Object, Shared};
use crate::output::Call;
use crate::run::Compiled;
use crate::shader::{Needs, ShaderModule};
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

pub struct ShaderStage {
    model: ExecutionModel,
    pub code: Shared<ShaderModule>,
    pub entry: String,
    /// By `SpecId`.
    pub constants: Vec<(u32, u64)>,
}

impl ShaderStage {
    fn new(info: In<vk::PipelineShaderStageCreateInfo>) -> Status<Self> {
        let model = match info.stage {
            vk::ShaderStageFlags::COMPUTE => ExecutionModel::GLCompute,
            vk::ShaderStageFlags::VERTEX => ExecutionModel::Vertex,
            vk::ShaderStageFlags::FRAGMENT => ExecutionModel::Fragment,
            other => return output::fail(format_args!("the stage {other:?} is not supported")),
        };
        let constants = optional!(info.specialization_info).map(constants).unwrap_or_default();
        Ok(Self { model, code: get!(info.module), entry: get!(info.name).to_string_lossy().into(), constants })
    }

    pub fn lift(&self) -> Result<Shader, Diagnostic> {
        let specialization = Specialization::Fold(self.constants.clone());
        let (entry, stage) = (Some(self.entry.clone()), Some(self.model));
        spirkit_ir::lift(&self.code.module, &LiftOptions { entry, stage, specialization, ..LiftOptions::default() })
    }
}

pub struct Pipeline {
    pub layout: Shared<PipelineLayout>,
    /// A compute shader, or else a vertex shader and perhaps a fragment shader.
    pub stages: Vec<ShaderStage>,
    pub graphics: Option<Graphics>,
    pub kernel_options: KernelOptions,
    /// Whether the program chose that subgroup size.
    pub requires_subgroup_size: bool,
    /// Made by the first dispatch.
    pub compiled: OnceLock<Compiled>,
    hash: OnceLock<u64>,
    fallback_name: OnceLock<Arc<str>>,
}

impl Pipeline {
    fn new(device: DeviceRef, layout: Shared<PipelineLayout>, stages: Vec<ShaderStage>) -> Self {
        Self {
            layout,
            stages,
            graphics: None,
            kernel_options: KernelOptions { subgroup_size: device.queue.options().subgroup_size },
            requires_subgroup_size: false,
            compiled: OnceLock::new(),
            hash: OnceLock::new(),
            fallback_name: OnceLock::new(),
        }
    }

    fn for_compute(device: DeviceRef, info: In<vk::ComputePipelineCreateInfo>) -> Status<Self> {
        let stage = info.part(|info| &info.stage);
        let mut this = Self::new(device, get!(info.layout), vec![ShaderStage::new(stage)?]);
        if let Some(required) = chained!(stage, PipelineShaderStageRequiredSubgroupSizeCreateInfo) {
            (this.kernel_options.subgroup_size, this.requires_subgroup_size) = (required.required_subgroup_size, true);
        }
        this.checked()
    }

    fn for_graphics(device: DeviceRef, info: In<vk::GraphicsPipelineCreateInfo>) -> Status<Self> {
        let mut stages = get!(info.stages[stage_count]).map(ShaderStage::new).collect::<Status<Vec<_>>>()?;
        stages.sort_by_key(|stage| stage.model != ExecutionModel::Vertex);
        if stages.first().is_none_or(|first| first.model != ExecutionModel::Vertex) {
            return output::fail("a graphics pipeline has no vertex shader");
        }
        Self { graphics: Some(Graphics::new(info)?), ..Self::new(device, get!(info.layout), stages) }.checked()
    }

    pub fn call(&self) -> Call {
        if self.graphics.is_some() { Call::Draw } else { Call::Dispatch }
    }

    pub fn first_stage(&self) -> &ShaderStage {
        &self.stages[0]
    }

    pub fn last_stage(&self) -> &ShaderStage {
        &self.stages[self.stages.len() - 1]
    }

    fn checked(self) -> Status<Self> {
        for stage in &self.stages {
            if let Err(why) = self.check(stage) {
                output::about(&stage.code.module, &self.fallback_name(), why);
                return Err(vk::Result::ERROR_UNKNOWN);
            }
        }
        Ok(self)
    }

    /// Finds what would be refused, without lifting where the scan leaves no doubt.
    fn check(&self, stage: &ShaderStage) -> Result<(), Diagnostic> {
        let entries = spirkit_ir::entry_points(&stage.code.module);
        if !entries.iter().any(|entry| entry.name == stage.entry && entry.stage == stage.model) {
            let kind = match stage.model {
                ExecutionModel::Vertex => "vertex",
                ExecutionModel::Fragment => "fragment",
                _ => "compute",
            };
            return Err(Diagnostic::error(format!("the module has no {kind} shader named `{}`", stage.entry)));
        }
        let size = self.kernel_options.subgroup_size;
        if !KernelOptions::SUBGROUP_SIZES.contains(&size) {
            return Err(Diagnostic::error(format!("a subgroup size of {size} is not supported")));
        }
        let _mode = StandardFloatMode::enter();
        match (stage.code.scan.needs, &self.graphics) {
            (Needs::Nothing, _) | (Needs::Drawing, Some(_)) => Ok(()),
            (_, Some(_)) => stage.lift().map(drop),
            (_, None) => self.lift().map(drop),
        }
    }

    /// Its compute shader, ready for an engine.
    pub fn lift(&self) -> Result<Shader, Diagnostic> {
        self.lift_for(self.kernel_options.subgroup_size)
    }

    pub fn lift_for(&self, subgroup_size: u32) -> Result<Shader, Diagnostic> {
        let mut shader = self.first_stage().lift()?;
        spirkit_ir::prepare(&mut shader, subgroup_size)?;
        Ok(shader)
    }

    /// Of its code and constants. It is the same in every run.
    pub fn hash(&self) -> u64 {
        let of =
            |stage: &ShaderStage| FxBuildHasher.hash_one((stage.code.module.words(), &stage.entry, &stage.constants));
        *self.hash.get_or_init(|| self.stages.iter().map(of).fold(0, |all, next| all.rotate_left(1) ^ next))
    }

    fn with_hash(&self, name: &str) -> Arc<str> {
        format!("{name}-{:08x}", self.hash() as u32).into()
    }

    /// The last module's debug name or else its function's, with the hash.
    fn fallback_name(&self) -> Arc<str> {
        let stage = self.last_stage();
        if let Some(label) = stage.code.label() {
            return self.with_hash(&label);
        }
        // Some compilers call every entry point `main`, and keep the source's name for its function.
        let module = &stage.code.module;
        let entry = module.globals().find(|inst| inst.op() == Op::EntryPoint && inst.string(2) == stage.entry);
        match entry.and_then(|entry| module.name(entry.id(1))) {
            Some(function) if stage.entry == "main" => self.with_hash(&function),
            _ => self.with_hash(&stage.entry),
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
fn give_feedback<Info>(info: In<Info>) {
    let Some(feedback) = chained!(info, PipelineCreationFeedbackCreateInfo) else { return };
    let whole = feedback.part(|it| &it.pipeline_creation_feedback).results().iter(1);
    let stages = feedback.part(|it| &it.pipeline_stage_creation_feedbacks).results();
    whole.chain(stages.iter(feedback.pipeline_stage_creation_feedback_count)).for_each(|it| it.set(Default::default()));
}

fn create_each<'a, Info: 'a>(
    infos: impl Iterator<Item = (In<'a, Info>, vk::PipelineCreateFlags)>,
    handles: impl Iterator<Item = Out<'a, vk::Pipeline>>,
    new: impl Fn(In<Info>) -> Status<Pipeline>,
) -> Status {
    let (mut status, mut stopped) = (Ok(()), false);
    for ((info, flags), mut handle) in infos.zip(handles) {
        *handle = Default::default();
        if stopped {
            continue;
        }
        give_feedback(info);
        if let Err(error) = new(info).and_then(|pipeline| handle.create(pipeline)) {
            status = Err(error);
            stopped = flags.contains(vk::PipelineCreateFlags::EARLY_RETURN_ON_FAILURE);
        }
    }
    status
}

pub fn create_compute(
    device: DeviceRef,
    _: vk::PipelineCache,
    count: u32,
    infos: Items<vk::ComputePipelineCreateInfo>,
    _: Allocator,
    handles: OutItems<vk::Pipeline>,
) -> Status {
    create_each(infos.iter(count).map(|it| (it, it.flags)), handles.iter(count), |it| Pipeline::for_compute(device, it))
}

pub fn create_graphics(
    device: DeviceRef,
    _: vk::PipelineCache,
    count: u32,
    infos: Items<vk::GraphicsPipelineCreateInfo>,
    _: Allocator,
    handles: OutItems<vk::Pipeline>,
) -> Status {
    create_each(infos.iter(count).map(|it| (it, it.flags)), handles.iter(count), |it| {
        Pipeline::for_graphics(device, it)
    })
}
