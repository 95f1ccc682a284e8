//! What a job does, and what each command binds.

use std::collections::BTreeMap;
use std::sync::Arc;

use spirkit_ir::{Binding, LiftOptions, Shader, Specialization};
use spirkit_runtime::image::{Format, Sampler};
use spirkit_spirv::{Diagnostic, Dim, Module};

use crate::{DrawPass, MemoryId};

/// Each sees all that those before it wrote.
#[derive(Clone, Debug)]
pub enum Command {
    Dispatch(ComputePass),
    Draw(Box<DrawPass>),
}

impl Command {
    pub fn bindings(&self) -> &BTreeMap<Binding, Vec<Descriptor>> {
        match self {
            Self::Dispatch(pass) => &pass.bindings,
            Self::Draw(pass) => &pass.bindings,
        }
    }

    pub fn push_constants(&self) -> Option<MemoryId> {
        match self {
            Self::Dispatch(pass) => pass.push_constants,
            Self::Draw(pass) => pass.push_constants,
        }
    }
}

/// One dispatch of a compute shader.
#[derive(Clone, Debug)]
pub struct ComputePass {
    pub stage: ShaderStage,
    pub groups: [u32; 3],
    /// One descriptor a binding, or an array's worth of one kind.
    pub bindings: BTreeMap<Binding, Vec<Descriptor>>,
    pub push_constants: Option<MemoryId>,
}

impl ComputePass {
    /// With nothing bound.
    pub fn new(stage: ShaderStage, groups: [u32; 3]) -> Self {
        Self { stage, groups, bindings: BTreeMap::new(), push_constants: None }
    }
}

/// An entry point with all that its code depends on.
#[derive(Clone, Debug)]
pub struct ShaderStage {
    pub module: Arc<Module>,
    /// May be left out when the module has one entry point.
    pub entry: Option<String>,
    /// Zero-extended bits by `SpecId`.
    pub specialization: BTreeMap<u32, u64>,
    /// The device's own when `None`.
    pub subgroup_size: Option<u32>,
    /// Vulkan's `REQUIRE_FULL_SUBGROUPS`.
    pub full_subgroups: bool,
    /// For a vertex shader that is dispatched and not drawn: it stands for its [kernel](spirkit_raster::lone_vertex_kernel).
    pub runs_alone: bool,
}

impl ShaderStage {
    pub fn new(module: Arc<Module>) -> Self {
        Self {
            module,
            entry: None,
            specialization: BTreeMap::new(),
            subgroup_size: None,
            full_subgroups: false,
            runs_alone: false,
        }
    }

    /// With the specialisation folded in.
    pub fn lift(&self) -> Result<Shader, Diagnostic> {
        self.lift_with(|options| spirkit_ir::lift(&self.module, &options))
    }

    /// The same, with another in the place of [`spirkit_ir::lift`].
    pub fn lift_with(
        &self,
        lift: impl FnOnce(LiftOptions) -> Result<Shader, Diagnostic>,
    ) -> Result<Shader, Diagnostic> {
        let specialization = Specialization::Fold(self.specialization.clone().into_iter().collect());
        let options = LiftOptions { entry: self.entry.clone(), specialization, ..LiftOptions::default() };
        let shader = lift(options)?;
        if self.runs_alone { spirkit_raster::lone_vertex_kernel(shader) } else { Ok(shader) }
    }
}

/// Two copies of a module count as different, so that comparing is quick.
impl PartialEq for ShaderStage {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.module, &other.module)
            && (&self.entry, &self.specialization) == (&other.entry, &other.specialization)
            && (self.subgroup_size, self.full_subgroups) == (other.subgroup_size, other.full_subgroups)
            && self.runs_alone == other.runs_alone
    }
}

/// A part of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub memory: MemoryId,
    pub offset: u64,
    /// To the end when `None`.
    pub size: Option<u64>,
}

impl From<MemoryId> for Range {
    fn from(memory: MemoryId) -> Self {
        Self { memory, offset: 0, size: None }
    }
}

/// `storage` tells a storage buffer, texel buffer or image from a uniform or sampled one.
#[derive(Clone, Debug)]
pub enum Descriptor {
    Buffer {
        range: Range,
        storage: bool,
        dynamic_offset: Option<u32>,
    },
    TexelBuffer {
        range: Range,
        storage: bool,
        format: Format,
    },
    /// With a sampler it is a combined image and sampler.
    Image {
        view: View,
        storage: bool,
        sampler: Option<Sampler>,
    },
    Sampler(Sampler),
}

impl Descriptor {
    pub fn memory(&self) -> Option<MemoryId> {
        match self {
            Self::Buffer { range, .. } | Self::TexelBuffer { range, .. } => Some(range.memory),
            Self::Image { view, .. } => Some(view.memory),
            Self::Sampler(_) => None,
        }
    }
}

/// An image as the shader declares it: all its layers, and the levels from `base_level` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub memory: MemoryId,
    pub dim: Dim,
    pub arrayed: bool,
    pub base_level: u32,
}
