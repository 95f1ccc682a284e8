//! Gives each resource its place in the target.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{GlobalId, ImageOperand, Op, Origin, Scope, Space, Type, Value, ValueDef};
use spirkit_spirv::Decoration;

use crate::program::{Program, Result, Sources, refuse};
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
        assign(program, &mut placed)?;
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
        let global = |value: Value| match function.values[function.root(value)].def {
            ValueDef::Global(global) => Some(global),
            _ => None,
        };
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
        (_, Some(Space::PushConstant)) if options.is_vulkan() => &[PushConstants],
        (_, Some(Space::Uniform | Space::PushConstant)) => &[UniformBuffer],
        (_, Some(Space::Storage)) if program.buffers[&global].access.writes => &[StorageBuffer],
        (_, Some(Space::Storage)) => &[ReadOnlyBuffer],
        (Type::Image(image), _) if image.storage => &[StorageImage],
        (Type::Sampler, _) if options.is_opengl() => &[],
        (Type::Sampler, _) => &[Sampler],
        (Type::Image(_), _) if !options.is_opengl() => &[Texture],
        (Type::Image(_) | Type::SampledImage(_), _) if options.language == Language::Glsl => &[CombinedSampler],
        (Type::SampledImage(image), _) if image.dim == spirkit_spirv::Dim::Buffer => &[Texture],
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

/// Resources of one class compete for numbers. It is named by HLSL's register letter, with the most that it holds.
pub fn class(program: &Program, kind: ResourceKind) -> (char, u32) {
    use ResourceKind::*;
    match (program.options.language, kind) {
        (Language::Msl, Sampler) => ('s', 16),
        (Language::Msl, Texture | StorageImage) => ('t', 128),
        (Language::Msl, _) => ('b', 31),
        (Language::Wgsl, _) => ('b', u32::MAX),
        _ if program.options.is_vulkan() => ('b', u32::MAX),
        (_, UniformBuffer) => ('b', u32::MAX),
        (_, Sampler) => ('s', u32::MAX),
        (Language::Hlsl, ReadOnlyBuffer) | (_, Texture | CombinedSampler) => ('t', u32::MAX),
        (Language::Glsl, StorageImage) => ('i', u32::MAX),
        _ => ('u', u32::MAX),
    }
}

/// A range of numbers that a resource takes.
struct Claim {
    class: char,
    source: Option<Source>,
    numbers: std::ops::Range<u64>,
}

/// First what the caller moved, then what can keep its numbers, then the rest at the lowest free ones.
fn assign(program: &Program, placed: &mut [Placed]) -> Result<()> {
    let (options, language) = (&program.options, program.options.language);
    let has_groups = language != Language::Msl && !options.is_opengl();
    let mut claims: FxHashMap<u32, Vec<Claim>> = FxHashMap::default();
    for round in 0..3 {
        for resource in placed.iter_mut().filter(|it| it.slot.is_none() && it.kind != ResourceKind::PushConstants) {
            let origin = resource.global.map_or(Origin::default(), |global| program.shader.globals[global].origin);
            let (class, limit) = class(program, resource.kind);
            let length = if options.is_vulkan() { 1 } else { resource.count.unwrap_or(1 << 20) };
            let claim = |index: u32| Claim {
                class,
                source: resource.source,
                numbers: index.into()..u64::from(index) + u64::from(length),
            };
            let clash = |slot: Slot, claims: &FxHashMap<u32, Vec<Claim>>| {
                let new = claim(slot.index);
                let others = claims.get(&slot.group).into_iter().flatten();
                let mut others =
                    others.filter(|it| it.numbers.start < new.numbers.end && new.numbers.start < it.numbers.end);
                // GLSL lets variables share a binding. A new register avoids every letter, since Vulkan has none.
                let is_alias =
                    |it: &Claim| language == Language::Glsl && it.source.is_some() && it.source == new.source;
                others
                    .find(|it| (it.class == class || round == 2 && language == Language::Hlsl) && !is_alias(it))
                    .map(|it| it.numbers.end)
            };
            let fits = |slot: Slot| claim(slot.index).numbers.end <= limit.into() && (has_groups || slot.group == 0);
            let own = match resource.source {
                Some(Source::Binding { set, binding }) => Some(Slot { group: set, index: binding }),
                _ => None,
            };
            let moved =
                options.remap.iter().rev().find(|(source, _)| Some(*source) == resource.source).map(|&(_, slot)| slot);
            let is_second_half = resource.kind == ResourceKind::Sampler
                && resource.global.is_some_and(|it| program.shader.types[program.resource_type(it)] != Type::Sampler);
            let slot = match (round, moved) {
                (0, Some(slot)) if fits(slot) && clash(slot, &claims).is_none() => Some(slot),
                (0, Some(slot)) if !is_second_half => {
                    return refuse(
                        format!("this resource at {}.{}, which is taken or out of range", slot.group, slot.index),
                        origin,
                    );
                }
                (0, _) => None,
                (1, _) => own.filter(|&slot| fits(slot) && clash(slot, &claims).is_none()),
                _ => {
                    let mut slot =
                        Slot { group: moved.or(own).filter(|_| has_groups).map_or(0, |slot| slot.group), index: 0 };
                    while let Some(end) = clash(slot, &claims).filter(|_| fits(slot)) {
                        slot.index = end.try_into().unwrap_or(u32::MAX);
                    }
                    if !fits(slot) {
                        return refuse("this many resources of one kind", origin);
                    }
                    Some(slot)
                }
            };
            if let Some(slot) = slot {
                claims.entry(slot.group).or_default().push(claim(slot.index));
            }
            resource.slot = slot;
        }
    }
    Ok(())
}
