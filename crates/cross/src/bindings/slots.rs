//! Gives each resource its place in the target.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirkit_ir::{Origin, Space, Type};

use super::Placed;
use crate::program::{Program, Result, refuse};
use crate::{Language, Options, ResourceKind, Slot, Source};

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

    pub fn of(options: &Options, kind: ResourceKind) -> Self {
        use ResourceKind::*;
        match (options.language, kind) {
            _ if options.is_vulkan() => Self::Buffer,
            (Language::Wgsl, _) | (_, UniformBuffer | WorkgroupCount) => Self::Buffer,
            (_, Sampler) => Self::Sampler,
            (Language::Msl, StorageImage) | (Language::Hlsl, ReadOnlyBuffer) | (_, Texture | CombinedSampler) => {
                Self::Texture
            }
            (Language::Msl, _) => Self::Buffer,
            (Language::Glsl, StorageImage) => Self::Image,
            _ => Self::Storage,
        }
    }

    /// How many numbers it has.
    fn capacity(self, language: Language) -> u32 {
        match (language, self) {
            (Language::Msl, Self::Sampler) => 16,
            (Language::Msl, Self::Texture) => 128,
            (Language::Msl, _) => 31,
            _ => u32::MAX,
        }
    }
}

/// Resources with the same one may share their numbers.
type Alias = (Source, Option<Space>);

/// The numbers that a resource takes, from its index on.
#[derive(Clone, Copy)]
struct Claim {
    end: u64,
    alias: Option<Alias>,
}

/// How many numbers are kept for an array with no length.
const OPEN_LENGTH: u32 = 1 << 20;

/// The highest descriptor set that glslang accepts.
const LAST_SET: u32 = 62;

struct Allocator<'p> {
    program: &'p Program,
    /// By group and class, and then by their first numbers.
    claims: FxHashMap<(u32, Class), BTreeMap<u64, Claim>>,
    /// By group and class, a number below which all are taken.
    floors: FxHashMap<(u32, Class), u32>,
    aliases: FxHashMap<(Alias, Class), Slot>,
}

/// First what the caller moved, then what can keep its numbers, then the rest at the lowest free ones.
pub fn assign(program: &Program, placed: &mut [Placed]) -> Result<()> {
    let (claims, floors, aliases) = Default::default();
    let mut allocator = Allocator { program, claims, floors, aliases };
    for choose in [Allocator::moved, Allocator::kept, Allocator::lowest] {
        for resource in placed.iter_mut().filter(|it| it.slot.is_none() && it.kind != ResourceKind::PushConstants) {
            resource.slot = choose(&mut allocator, resource)?;
            resource.slot.into_iter().for_each(|slot| allocator.take(resource, slot));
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

    fn class(&self, resource: &Placed) -> Class {
        Class::of(&self.program.options, resource.kind)
    }

    fn claim(&self, resource: &Placed, slot: Slot) -> Claim {
        let (options, space) = (&self.program.options, resource.global.and_then(|global| self.program.space(global)));
        let length = match resource.count {
            _ if options.is_vulkan() => 1,
            // The printer refuses it, with a better reason than a lack of numbers.
            None if options.language == Language::Msl => 1,
            count => count.unwrap_or(OPEN_LENGTH),
        };
        let alias = match options.language {
            Language::Glsl => resource.source.map(|source| (source, None)),
            Language::Msl => resource.source.zip(space.map(Some)),
            _ => None,
        };
        Claim { end: u64::from(slot.index) + u64::from(length), alias }
    }

    fn take(&mut self, resource: &Placed, slot: Slot) {
        let (class, claim) = (self.class(resource), self.claim(resource, slot));
        let taken = self.claims.entry((slot.group, class)).or_default().entry(slot.index.into()).or_insert(claim);
        taken.end = taken.end.max(claim.end);
        self.aliases.extend(claim.alias.map(|alias| ((alias, class), slot)));
    }

    fn fits(&self, resource: &Placed, slot: Slot) -> bool {
        self.claim(resource, slot).end <= self.class(resource).capacity(self.program.options.language).into()
            && (self.has_groups() || slot.group == 0)
    }

    /// The end of a claim of this class that is in the way.
    fn obstacle(&self, resource: &Placed, slot: Slot, class: Class) -> Option<u64> {
        let new = self.claim(resource, slot);
        let before_end = self.claims.get(&(slot.group, class))?.range(..new.end).rev().map(|(_, claim)| claim);
        let mut overlapping = before_end.take_while(|claim| claim.end > slot.index.into());
        overlapping.find(|claim| claim.alias.is_none() || claim.alias != new.alias).map(|claim| claim.end)
    }

    fn is_free(&self, resource: &Placed, slot: Slot) -> bool {
        self.fits(resource, slot) && self.obstacle(resource, slot, self.class(resource)).is_none()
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

    fn moved(&mut self, resource: &Placed) -> Result<Option<Slot>> {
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

    fn kept(&mut self, resource: &Placed) -> Result<Option<Slot>> {
        match Self::own(resource) {
            Some(Slot { group, .. }) if group > LAST_SET && self.program.options.is_vulkan() => {
                self.refuse(resource, format!("the descriptor set {group}, unless it is moved"))
            }
            own => Ok(own.filter(|&slot| self.is_free(resource, slot))),
        }
    }

    /// In HLSL it avoids every register letter, since Vulkan has none.
    fn lowest(&mut self, resource: &Placed) -> Result<Option<Slot>> {
        let near = self.requested(resource).or(Self::own(resource)).filter(|_| self.has_groups());
        let (group, class) = (near.map_or(0, |slot| slot.group), self.class(resource));
        let mut slot = Slot { group, index: self.floors.get(&(group, class)).copied().unwrap_or(0) };
        let shared = self.claim(resource, slot).alias.and_then(|alias| self.aliases.get(&(alias, class)));
        if let Some(&shared) = shared.filter(|&&shared| self.is_free(resource, shared)) {
            return Ok(Some(shared));
        }
        let rivals = if self.program.options.language == Language::Hlsl { &Class::ALL[..] } else { &[class] };
        while self.fits(resource, slot) {
            let Some(end) = rivals.iter().find_map(|&rival| self.obstacle(resource, slot, rival)) else {
                self.floors.extend((resource.count == Some(1)).then_some(((group, class), slot.index)));
                return Ok(Some(slot));
            };
            slot.index = end.try_into().unwrap_or(u32::MAX);
        }
        self.refuse(resource, "this many resources of one kind".into())
    }
}
