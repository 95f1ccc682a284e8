//! Gives each resource its place in the target.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{GlobalId, ImageOperand, Op, Origin, Scope, Space, Type, Value, ValueDef};
use spirkit_spirv::{BuiltIn, Decoration, Dim};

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

/// Resources of one class compete for numbers. It is named by HLSL's register letter, with the most that it holds.
pub fn class(program: &Program, kind: ResourceKind) -> (char, u32) {
    use ResourceKind::*;
    match (program.options.language, kind) {
        (Language::Msl, Sampler) => ('s', 16),
        (Language::Msl, Texture | StorageImage) => ('t', 128),
        (Language::Msl, _) => ('b', 31),
        (Language::Wgsl, _) => ('b', u32::MAX),
        _ if program.options.is_vulkan() => ('b', u32::MAX),
        (_, UniformBuffer | WorkgroupCount) => ('b', u32::MAX),
        (_, Sampler) => ('s', u32::MAX),
        (Language::Hlsl, ReadOnlyBuffer) | (_, Texture | CombinedSampler) => ('t', u32::MAX),
        (Language::Glsl, StorageImage) => ('i', u32::MAX),
        _ => ('u', u32::MAX),
    }
}

/// The numbers that a resource takes.
struct Claim {
    class: char,
    /// Resources with the same one may share their numbers.
    alias: Option<(Source, Option<Space>)>,
    numbers: Range<u64>,
}

/// The highest descriptor set that glslang accepts.
const LAST_SET: u32 = 62;

struct Allocator<'p> {
    program: &'p Program,
    /// By group.
    claims: FxHashMap<u32, Vec<Claim>>,
}

/// First what the caller moved, then what can keep its numbers, then the rest at the lowest free ones.
fn assign(program: &Program, placed: &mut [Placed]) -> Result<()> {
    let mut allocator = Allocator { program, claims: FxHashMap::default() };
    for choose in [Allocator::moved, Allocator::kept, Allocator::lowest] {
        for resource in placed.iter_mut().filter(|it| it.slot.is_none() && it.kind != ResourceKind::PushConstants) {
            resource.slot = choose(&allocator, resource)?;
            if let Some(slot) = resource.slot {
                let claim = allocator.claim(resource, slot);
                allocator.claims.entry(slot.group).or_default().push(claim);
            }
        }
    }
    Ok(())
}

impl Allocator<'_> {
    fn has_groups(&self) -> bool {
        self.program.options.language != Language::Msl && !self.program.options.is_opengl()
    }

    fn refuse<T>(&self, resource: &Placed, what: String) -> Result<T> {
        refuse(what, resource.global.map_or(Origin::default(), |global| self.program.shader.globals[global].origin))
    }

    fn claim(&self, resource: &Placed, slot: Slot) -> Claim {
        let (options, space) = (&self.program.options, resource.global.and_then(|global| self.program.space(global)));
        let length = if options.is_vulkan() { 1 } else { resource.count.unwrap_or(1 << 20) };
        let alias = match options.language {
            Language::Glsl => resource.source.map(|source| (source, None)),
            Language::Msl => resource.source.zip(space.map(Some)),
            _ => None,
        };
        let numbers = slot.index.into()..u64::from(slot.index) + u64::from(length);
        Claim { class: class(self.program, resource.kind).0, alias, numbers }
    }

    fn fits(&self, resource: &Placed, slot: Slot) -> bool {
        self.claim(resource, slot).numbers.end <= class(self.program, resource.kind).1.into()
            && (self.has_groups() || slot.group == 0)
    }

    /// The end of a claim that is in the way, of the same class or else of any.
    fn obstacle(&self, resource: &Placed, slot: Slot, any_class: bool) -> Option<u64> {
        let new = self.claim(resource, slot);
        let overlaps = |it: &&Claim| it.numbers.start < new.numbers.end && new.numbers.start < it.numbers.end;
        let competes =
            |it: &&Claim| (any_class || it.class == new.class) && (it.alias.is_none() || it.alias != new.alias);
        self.claims.get(&slot.group)?.iter().filter(overlaps).find(competes).map(|it| it.numbers.end)
    }

    fn is_free(&self, resource: &Placed, slot: Slot) -> bool {
        self.fits(resource, slot) && self.obstacle(resource, slot, false).is_none()
    }

    fn requested(&self, resource: &Placed) -> Option<Slot> {
        self.program
            .options
            .remap
            .iter()
            .rev()
            .find(|(source, _)| Some(*source) == resource.source)
            .map(|&(_, slot)| slot)
    }

    fn own(resource: &Placed) -> Option<Slot> {
        match resource.source? {
            Source::Binding { set, binding } => Some(Slot { group: set, index: binding }),
            Source::PushConstants => None,
        }
    }

    fn moved(&self, resource: &Placed) -> Result<Option<Slot>> {
        let is_combined = |global| self.program.shader.types[self.program.resource_type(global)] != Type::Sampler;
        match self.requested(resource) {
            Some(slot) if self.is_free(resource, slot) => Ok(Some(slot)),
            Some(_) if resource.kind == ResourceKind::Sampler && resource.global.is_some_and(is_combined) => Ok(None),
            Some(Slot { group, index }) => {
                self.refuse(resource, format!("this resource at {group}.{index}, which is taken or out of range"))
            }
            None => Ok(None),
        }
    }

    fn kept(&self, resource: &Placed) -> Result<Option<Slot>> {
        match Self::own(resource) {
            Some(Slot { group, .. }) if group > LAST_SET && self.program.options.is_vulkan() => {
                self.refuse(resource, format!("the descriptor set {group}, unless it is moved"))
            }
            own => Ok(own.filter(|&slot| self.is_free(resource, slot))),
        }
    }

    /// In HLSL it avoids every register letter, since Vulkan has none.
    fn lowest(&self, resource: &Placed) -> Result<Option<Slot>> {
        let near = self.requested(resource).or(Self::own(resource)).filter(|_| self.has_groups());
        let mut slot = Slot { group: near.map_or(0, |slot| slot.group), index: 0 };
        while self.fits(resource, slot) {
            match self.obstacle(resource, slot, self.program.options.language == Language::Hlsl) {
                Some(end) => slot.index = end.try_into().unwrap_or(u32::MAX),
                None => return Ok(Some(slot)),
            }
        }
        self.refuse(resource, "this many resources of one kind".into())
    }
}
