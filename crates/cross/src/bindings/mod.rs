//! What the host binds, and how the shader uses it.

mod slots;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{GlobalId, ImageOperand, Op, Scope, Space, Type, Value};
use spirkit_spirv::{BuiltIn, Decoration, Dim};

pub use self::slots::Class;
use crate::program::{Program, Result};
use crate::{Language, ResourceKind, Slot, Source};

/// One thing that the host binds.
#[derive(Clone, Debug)]
pub struct Placed {
    /// `None` for [`ResourceKind::BufferSizes`].
    pub global: Option<GlobalId>,
    pub kind: ResourceKind,
    pub source: Option<Source>,
    /// `None` for Vulkan's push constants.
    pub slot: Option<Slot>,
    pub count: Option<u32>,
}

/// How the shader uses its resources.
#[derive(Default)]
pub struct Uses {
    /// The images and samplers of depth comparisons.
    pub compared: FxHashSet<GlobalId>,
    /// Those of other reads.
    pub sampled: FxHashSet<GlobalId>,
    /// The samplers that each image is combined with.
    pub samplers: FxHashMap<GlobalId, FxHashSet<GlobalId>>,
    pub read: FxHashSet<GlobalId>,
    pub written: FxHashSet<GlobalId>,
    /// The images whose accesses must be seen by other invocations.
    pub coherent: FxHashSet<GlobalId>,
    /// The buffers whose length is asked for.
    pub measured: FxHashSet<GlobalId>,
    /// Only with one can a workgroup rely on seeing another's plain writes.
    pub has_device_fence: bool,
}

pub struct Bindings {
    pub placed: Vec<Placed>,
    pub uses: Uses,
    by_global: FxHashMap<(GlobalId, bool), usize>,
}

impl Bindings {
    pub fn new(program: &Program) -> Result<Self> {
        let uses = uses(program);
        let mut placed: Vec<_> = program.globals.iter().flat_map(|&global| resources(program, global)).collect();
        if program.options.language == Language::Msl && !uses.measured.is_empty() {
            placed.push(Placed {
                global: None,
                kind: ResourceKind::BufferSizes,
                source: None,
                slot: None,
                count: Some(1),
            });
        }
        slots::assign(program, &mut placed)?;
        let keys =
            placed.iter().enumerate().filter_map(|(at, it)| Some(((it.global?, it.kind == ResourceKind::Sampler), at)));
        Ok(Self { by_global: keys.collect(), placed, uses })
    }

    /// A global's resource, or the sampler half of a combined one.
    pub fn find(&self, global: GlobalId, sampler: bool) -> Option<&Placed> {
        self.by_global.get(&(global, sampler)).map(|&at| &self.placed[at])
    }

    pub fn slot(&self, global: GlobalId, sampler: bool) -> Slot {
        self.find(global, sampler).and_then(|placed| placed.slot).unwrap_or(Slot { group: 0, index: 0 })
    }
}

fn uses(program: &Program) -> Uses {
    use spirkit_ir::ImageOpKind::{Fetch, Gather, Read, Sample, TexelPointer, Write};
    let mut uses = Uses::default();
    for (_, function) in program.shader.functions.iter() {
        let global = |value: Value| function.as_global(function.root(value));
        for inst in function.live_insts().map(|inst| &function.insts[inst]) {
            uses.has_device_fence |=
                matches!(inst.op, Op::Barrier { execution: None, order } if order.scope > Scope::Workgroup);
            let Some(first) = inst.args.first().and_then(|&arg| global(arg)) else { continue };
            let combined = function.source(inst.args[0]).filter(|it| it.op == Op::CombineSampler);
            let sampler = combined.and_then(|it| global(it.args[1]));
            let sets = match &inst.op {
                Op::ArrayLength => vec![&mut uses.measured],
                Op::Image(image) => match image.kind {
                    _ if image.operands.contains(&ImageOperand::DepthReference) => vec![&mut uses.compared],
                    Sample { .. } | Gather | Fetch => vec![&mut uses.sampled],
                    Read => vec![&mut uses.read],
                    Write => vec![&mut uses.written],
                    TexelPointer => vec![&mut uses.read, &mut uses.written],
                    _ => Vec::new(),
                },
                _ => Vec::new(),
            };
            sets.into_iter().for_each(|set| set.extend([first].into_iter().chain(sampler)));
            let is_coherent =
                matches!(&inst.op, Op::Image(image) if image.access.coherent.is_some() || image.access.non_private);
            uses.coherent.extend(is_coherent.then_some(first));
            uses.samplers.entry(first).or_default().extend(sampler);
        }
    }
    uses
}

fn resources(program: &Program, global: GlobalId) -> Vec<Placed> {
    use ResourceKind::*;
    let (info, options) = (&program.shader.globals[global], &program.options);
    let kinds: &[_] = match (&program.shader.types[program.resource_type(global)], program.space(global)) {
        _ if info.built_in == Some(BuiltIn::NumWorkgroups) && options.language == Language::Hlsl => &[WorkgroupCount],
        (_, Some(Space::PushConstant)) if options.is_vulkan() => &[PushConstants],
        (_, Some(Space::Uniform | Space::PushConstant)) => &[UniformBuffer],
        (_, Some(Space::Storage)) if program.buffers[&global].access.writes => &[StorageBuffer],
        (_, Some(Space::Storage)) => &[ReadOnlyBuffer],
        (Type::Image(image), _) if image.storage => &[StorageImage],
        (Type::Sampler, _) if options.is_opengl() => &[],
        (Type::Sampler, _) => &[Sampler],
        (Type::Image(_), _) if !options.is_opengl() => &[Texture],
        (Type::Image(_) | Type::SampledImage(_), _) if options.language == Language::Glsl => &[CombinedSampler],
        (Type::SampledImage(image), _) if image.dim == Dim::Buffer => &[Texture],
        (Type::SampledImage(_), _) => &[Texture, Sampler],
        _ => &[],
    };
    let source = match (info.binding, program.space(global)) {
        (_, Some(Space::PushConstant)) => Some(Source::PushConstants),
        (binding, _) => binding.map(|it| Source::Binding { set: it.set, binding: it.binding }),
    };
    let count = program.descriptor_count(global).unwrap_or(Some(1));
    kinds.iter().map(|&kind| Placed { global: Some(global), kind, source, slot: None, count }).collect()
}

/// Whether a storage image may be read, and whether it may be written.
pub fn image_access(program: &Program, uses: &Uses, global: GlobalId) -> (bool, bool) {
    let decorations = &program.shader.globals[global].decorations;
    let reads = uses.read.contains(&global) || !decorations.has(Decoration::NonReadable);
    (reads, uses.written.contains(&global) || !decorations.has(Decoration::NonWritable))
}
