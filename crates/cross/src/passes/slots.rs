//! Gives each resource its place in the target, which then stands in the IR as its binding.
//!
//! First come the resources that an earlier stage of the program has placed, then those that the caller moved, then
//! those that can have their [preferred](Numbering::preferred) numbers, and then the rest at the lowest free ones.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{Binding, Global, GlobalId, Shader, Space, Type};

use super::globals::{retype, set_resource_type};
use super::memory::Access;
use crate::refusal::{Result, refuse};
use crate::{Resource, ResourceKind, Slot, Source};

/// Resources of one class compete for numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Class {
    /// Uniform buffers, and whatever the target does not set apart.
    Buffer,
    Texture,
    Sampler,
    Storage,
    Image,
}

impl Class {
    const ALL: [Self; 5] = [Self::Buffer, Self::Texture, Self::Sampler, Self::Storage, Self::Image];
}

/// How a target numbers resources.
#[derive(Clone, Copy)]
pub struct Numbering {
    pub class: fn(ResourceKind) -> Class,
    /// How many numbers a class has.
    pub capacity: fn(Class) -> u32,
    /// How many groups there are.
    pub groups: u32,
    pub preferred: fn(&Resource) -> Option<Slot>,
    /// Whether resources of this kind that share a binding in the module may share it here.
    pub shares: fn(ResourceKind) -> bool,
    /// Whether an array takes a number for each of its descriptors.
    pub numbers_each_descriptor: bool,
    /// Whether a new number must be free in every class, since the text may also be compiled for Vulkan.
    pub avoids_other_classes: bool,
    pub has_push_constants: bool,
    /// Whether an array with no length is one buffer, which holds its descriptors.
    pub has_tables: bool,
    /// How far from its texture the sampler of a combined resource goes, if it cannot have the same number.
    pub second_half_offset: Option<u32>,
    /// How many of the first numbers of [`Class::Storage`] are the render targets'.
    pub render_targets: u32,
}

impl Numbering {
    /// One class, without limits, in which resources keep their numbers.
    pub const PLAIN: Self = Self {
        class: |_| Class::Buffer,
        capacity: |_| u32::MAX,
        groups: u32::MAX,
        preferred: own_slot,
        shares: |_| false,
        numbers_each_descriptor: true,
        avoids_other_classes: false,
        has_push_constants: false,
        has_tables: false,
        second_half_offset: None,
        render_targets: 0,
    };
}

/// A resource's set and binding, as a group and an index.
pub fn own_slot(resource: &Resource) -> Option<Slot> {
    match resource.source? {
        Source::Binding { set, binding } => Some(Slot { group: set, index: binding }),
        Source::PushConstants => None,
    }
}

/// Where a global that a pass has touched comes from, for the host's sake.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    /// The module lacks it.
    Added(ResourceKind),
    /// A texture, combined with this element of the sampler at this binding.
    Paired(Binding, u32),
    /// Others have taken its place.
    Replaced,
}

pub type Provenances = FxHashMap<GlobalId, Provenance>;

/// The numbers that a resource takes, from its index on.
#[derive(Clone, Copy)]
struct Claim {
    end: u64,
    /// Claims with the same one may overlap.
    alias: Option<Identity>,
}

/// A resource's source, and the source and the element of the sampler which it is paired with.
type Identity = (Source, Option<Source>, u32);

fn identity(resource: &Resource) -> Option<Identity> {
    Some((resource.source?, resource.sampler, resource.sampler_element))
}

/// The numbers that the stages of a program have taken so far.
#[derive(Default)]
pub struct Claims {
    /// By group and class, and then by their first numbers.
    taken: FxHashMap<(u32, Class), BTreeMap<u64, Claim>>,
    /// By group and class, a number below which all are taken.
    floors: FxHashMap<(u32, Class), u32>,
    aliases: FxHashMap<(Identity, Class), Slot>,
    /// The resources of earlier stages.
    settled: FxHashMap<(Identity, Class, bool), Slot>,
}

/// A resource's name, or one made from its binding in the module.
pub fn name(global: &Global) -> Option<String> {
    global.name.clone().or(global.binding.map(|it| format!("resource_{}_{}", it.set, it.binding)))
}

/// What the host binds to a global, if anything.
pub fn kind(shader: &Shader, global: GlobalId) -> Option<ResourceKind> {
    Some(match (&shader.types[shader.resource_type(global)], shader.space(global)) {
        (_, Some(Space::PushConstant)) => ResourceKind::PushConstants,
        (_, Some(Space::Uniform)) => ResourceKind::UniformBuffer,
        (_, Some(Space::Storage)) if Access::of(&shader.globals[global].decorations).writes => {
            ResourceKind::StorageBuffer
        }
        (_, Some(Space::Storage)) => ResourceKind::ReadOnlyBuffer,
        (Type::Image(image), _) if image.storage => ResourceKind::StorageImage,
        (Type::Image(_), _) => ResourceKind::Texture,
        (Type::SampledImage(_), _) => ResourceKind::CombinedSampler,
        (Type::Sampler | Type::ComparisonSampler, _) => ResourceKind::Sampler,
        (Type::Opaque { .. }, _) => ResourceKind::AccelerationStructure,
        _ => return None,
    })
}

/// A resource as yet without a name or a slot.
fn describe(
    shader: &Shader,
    global: GlobalId,
    provenance: Option<Provenance>,
    numbering: &Numbering,
) -> Option<Resource> {
    let source = |it: Binding| Source::Binding { set: it.set, binding: it.binding };
    let (mut kind, mut from, mut sampler) = (kind(shader, global)?, shader.globals[global].binding.map(source), None);
    let (mut count, mut sampler_element) = (shader.descriptor_count(global).unwrap_or(Some(1)), 0);
    match provenance {
        Some(Provenance::Added(added)) => (kind, from) = (added, None),
        Some(Provenance::Paired(binding, element)) => (sampler, sampler_element) = (Some(source(binding)), element),
        _ if kind == ResourceKind::PushConstants => from = Some(Source::PushConstants),
        _ => {}
    }
    if kind == ResourceKind::PushConstants && !numbering.has_push_constants {
        kind = ResourceKind::UniformBuffer;
    }
    if count.is_none() && numbering.has_tables {
        count = Some(1);
        kind = match kind {
            ResourceKind::Texture | ResourceKind::StorageImage => ResourceKind::TextureTable,
            ResourceKind::Sampler => ResourceKind::SamplerTable,
            _ => ResourceKind::BufferTable,
        };
    }
    let (name, slot, size_index) = Default::default();
    Some(Resource { name, kind, source: from, slot, count, sampler, sampler_element, size_index })
}

pub struct Allocator<'a> {
    pub numbering: &'a Numbering,
    pub remap: &'a [(Source, Slot)],
    pub claims: &'a mut Claims,
}

impl Allocator<'_> {
    /// Places the resources, and removes the unused globals that are `unwanted` or find no room.
    pub fn assign(
        &mut self,
        shader: &mut Shader,
        provenances: &Provenances,
        unwanted: &FxHashSet<GlobalId>,
    ) -> Result<Vec<(GlobalId, Resource)>> {
        let provenance = |global| provenances.get(&global).copied();
        let is_needed =
            |global| shader.globals[global].used || matches!(provenance(global), Some(Provenance::Added(_)));
        let mut kept: Vec<_> = shader.globals.handles().collect();
        kept.retain(|&it| is_needed(it) || !unwanted.contains(&it) && provenance(it) != Some(Provenance::Replaced));
        let described = kept.iter().filter_map(|&it| Some((it, describe(shader, it, provenance(it), self.numbering)?)));
        let mut resources: Vec<_> = described.collect();
        let crowded = self.crowded_classes(&resources);
        let has_room = |it: &Resource| {
            !crowded.contains(&self.class(it)) && (self.requested(it).is_some() || self.has_its_group(it))
        };
        let dropped: FxHashSet<_> =
            resources.iter().filter(|it| !is_needed(it.0) && !has_room(&it.1)).map(|it| it.0).collect();
        kept.retain(|global| !dropped.contains(global));
        resources.retain(|(global, _)| !dropped.contains(global));

        self.place(&mut resources).or_else(|(global, what)| refuse(what, shader.globals[global].origin))?;
        bind(shader, &resources);
        shader.retain_globals(&kept);
        // Both lists are in the order of the old handles.
        let moved = |global| GlobalId::from_index(kept.partition_point(|&other| other < global));
        Ok(resources.into_iter().map(|(global, resource)| (moved(global), resource)).collect())
    }

    fn crowded_classes(&self, resources: &[(GlobalId, Resource)]) -> Vec<Class> {
        let need = |class| {
            resources
                .iter()
                .filter(|it| self.class(&it.1) == class)
                .map(|it| u64::from(it.1.count.unwrap_or(1)))
                .sum::<u64>()
        };
        Class::ALL.into_iter().filter(|&class| need(class) > (self.numbering.capacity)(class).into()).collect()
    }

    fn place(&mut self, resources: &mut [(GlobalId, Resource)]) -> Result<(), (GlobalId, String)> {
        if self.numbering.render_targets > 0 {
            let targets = Claim { end: self.numbering.render_targets.into(), alias: None };
            self.claims.taken.entry((0, Class::Storage)).or_default().entry(0).or_insert(targets);
        }
        let own_groups = resources.iter().filter_map(|it| own_slot(&it.1)).map(|slot| slot.group);
        let mut last_group = own_groups.chain(self.claims.taken.keys().map(|key| key.0)).max().unwrap_or(0);
        // An array with no length takes all numbers from its own on, so it comes after the others.
        let mut order: Vec<_> =
            (0..resources.len()).filter(|&at| resources[at].1.kind != ResourceKind::PushConstants).collect();
        order.sort_by_key(|&at| self.numbering.numbers_each_descriptor && resources[at].1.count.is_none());
        let mut placed_sources = FxHashSet::default();
        for step in [Step::Settled, Step::Moved, Step::Preferred, Step::Lowest] {
            for &at in &order {
                let (global, resource) = &mut resources[at];
                if resource.slot.is_some() {
                    continue;
                }
                let is_further_part = resource.source.is_some_and(|source| placed_sources.contains(&source));
                resource.slot =
                    self.choose(step, resource, is_further_part, &mut last_group).map_err(|what| (*global, what))?;
                if let Some(slot) = resource.slot {
                    self.take(resource, slot);
                    placed_sources.extend(resource.source);
                }
            }
        }
        for (_, resource) in resources {
            if let Some((key, slot)) = self.key(resource).zip(resource.slot) {
                self.claims.settled.entry(key).or_insert(slot);
            }
        }
        Ok(())
    }

    /// `is_further_part` says that something from the same binding has been placed, such as a sampler's texture.
    fn choose(
        &mut self,
        step: Step,
        resource: &Resource,
        is_further_part: bool,
        last_group: &mut u32,
    ) -> Result<Option<Slot>, String> {
        Ok(match step {
            Step::Settled => self.key(resource).and_then(|key| self.claims.settled.remove(&key)),
            Step::Moved => match self.requested(resource) {
                Some(slot) if self.is_free(resource, slot) => Some(slot),
                Some(Slot { group, index }) if !is_further_part => {
                    return Err(format!("this resource at {group}.{index}, which is taken or out of range"));
                }
                _ => None,
            },
            Step::Preferred if !self.has_its_group(resource) => {
                let set = own_slot(resource).map_or(0, |slot| slot.group);
                return Err(format!("the descriptor set {set}, unless it is moved"));
            }
            Step::Preferred => {
                let offset = if is_further_part { self.numbering.second_half_offset.unwrap_or(0) } else { 0 };
                let slot = (self.numbering.preferred)(resource)
                    .map(|slot| Slot { index: slot.index.saturating_add(offset), ..slot });
                slot.filter(|&slot| self.is_free(resource, slot))
            }
            Step::Lowest => {
                let near = self.requested(resource).or(own_slot(resource));
                let group = if self.numbering.groups > 1 { near.map_or(0, |slot| slot.group) } else { 0 };
                let slot = self.lowest(resource, group).or_else(|| {
                    *last_group = last_group.saturating_add(1);
                    self.lowest(resource, *last_group)
                });
                Some(slot.ok_or("this many resources of one kind")?)
            }
        })
    }

    fn class(&self, resource: &Resource) -> Class {
        (self.numbering.class)(resource.kind)
    }

    /// What tells that a resource of one stage is that of another.
    fn key(&self, resource: &Resource) -> Option<(Identity, Class, bool)> {
        let is_sampler = matches!(resource.kind, ResourceKind::Sampler | ResourceKind::SamplerTable);
        Some((identity(resource)?, self.class(resource), is_sampler))
    }

    /// Whether its set exists, in a target that has sets.
    fn has_its_group(&self, resource: &Resource) -> bool {
        self.numbering.groups == 1 || own_slot(resource).is_none_or(|slot| slot.group < self.numbering.groups)
    }

    fn requested(&self, resource: &Resource) -> Option<Slot> {
        self.remap.iter().rev().find(|(source, _)| Some(*source) == resource.source).map(|&(_, slot)| slot)
    }

    fn claim(&self, resource: &Resource, slot: Slot) -> Claim {
        let end = match resource.count {
            _ if !self.numbering.numbers_each_descriptor => u64::from(slot.index) + 1,
            Some(count) => u64::from(slot.index) + u64::from(count),
            None => u64::from(slot.index.saturating_add(1).max((self.numbering.capacity)(self.class(resource)))),
        };
        Claim { end, alias: if (self.numbering.shares)(resource.kind) { identity(resource) } else { None } }
    }

    fn take(&mut self, resource: &Resource, slot: Slot) {
        let (class, claim) = (self.class(resource), self.claim(resource, slot));
        let taken = self.claims.taken.entry((slot.group, class)).or_default().entry(slot.index.into()).or_insert(claim);
        taken.end = taken.end.max(claim.end);
        if let Some(alias) = claim.alias {
            self.claims.aliases.insert((alias, class), slot);
        }
    }

    fn fits(&self, resource: &Resource, slot: Slot) -> bool {
        let capacity = (self.numbering.capacity)(self.class(resource));
        slot.index < capacity && self.claim(resource, slot).end <= capacity.into() && slot.group < self.numbering.groups
    }

    /// The end of a claim of its own class that is in the way.
    fn obstacle(&self, resource: &Resource, slot: Slot) -> Option<u64> {
        let new = self.claim(resource, slot);
        let before_end = self.claims.taken.get(&(slot.group, self.class(resource)))?.range(..new.end).rev();
        let mut overlapping = before_end.map(|(_, claim)| claim).take_while(|claim| claim.end > slot.index.into());
        overlapping.find(|claim| claim.alias.is_none() || claim.alias != new.alias).map(|claim| claim.end)
    }

    fn is_free(&self, resource: &Resource, slot: Slot) -> bool {
        self.fits(resource, slot) && self.obstacle(resource, slot).is_none()
    }

    fn lowest(&mut self, resource: &Resource, group: u32) -> Option<Slot> {
        let class = self.class(resource);
        let mut slot = Slot { group, index: self.claims.floors.get(&(group, class)).copied().unwrap_or(0) };
        let shared = self.claim(resource, slot).alias.and_then(|alias| self.claims.aliases.get(&(alias, class)));
        if let Some(&shared) = shared.filter(|&&shared| self.is_free(resource, shared)) {
            return Some(shared);
        }
        while self.fits(resource, slot) {
            let starts_here =
                |other| self.claims.taken.get(&(group, other)).is_some_and(|it| it.contains_key(&slot.index.into()));
            slot.index = match self.obstacle(resource, slot) {
                Some(end) => end.try_into().unwrap_or(u32::MAX),
                None if self.numbering.avoids_other_classes && Class::ALL.into_iter().any(starts_here) => {
                    slot.index + 1
                }
                None => {
                    if resource.count == Some(1) {
                        self.claims.floors.insert((group, class), slot.index);
                    }
                    return Some(slot);
                }
            };
        }
        None
    }
}

#[derive(Clone, Copy)]
enum Step {
    Settled,
    Moved,
    Preferred,
    Lowest,
}

/// Writes the slots into the IR. Push constants that have one become a uniform buffer.
fn bind(shader: &mut Shader, resources: &[(GlobalId, Resource)]) {
    let mut moved = Vec::new();
    for &(global, Resource { slot, .. }) in resources {
        let Some(slot) = slot else { continue };
        if let Some((Space::PushConstant, layout)) = shader.pointee(shader.globals[global].ty) {
            set_resource_type(shader, global, Type::Pointer { space: Space::Uniform, layout });
            moved.push(global);
        }
        let info = &mut shader.globals[global];
        info.name = name(info).or(Some("push_constants".into()));
        info.binding = Some(Binding { set: slot.group, binding: slot.index });
    }
    retype(shader, moved);
}
