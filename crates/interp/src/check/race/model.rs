//! What the Vulkan memory model makes of each access and each set of semantics.

use spirkit_ir::{Scope, Shader, Space};
use spirkit_spirv::MemorySemantics;

use super::shadow::Family;
use crate::program::{Program, Site, Step};

/// The kinds of memory that a barrier orders separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Workgroup,
    Buffer,
    Image,
}

impl Class {
    pub const ALL: [Class; 3] = [Class::Workgroup, Class::Buffer, Class::Image];

    pub fn semantics(self) -> MemorySemantics {
        match self {
            Class::Workgroup => MemorySemantics::WorkgroupMemory,
            Class::Buffer => MemorySemantics::UniformMemory,
            Class::Image => MemorySemantics::ImageMemory,
        }
    }
}

/// The least that holds two different invocations, or the most that a scope reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Distance {
    None,
    Subgroup,
    Workgroup,
    Dispatch,
}

impl From<Scope> for Distance {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::Invocation => Distance::None,
            Scope::Subgroup => Distance::Subgroup,
            Scope::Workgroup => Distance::Workgroup,
            Scope::QueueFamily | Scope::Device => Distance::Dispatch,
        }
    }
}

const BOTH_WAYS: MemorySemantics =
    MemorySemantics(MemorySemantics::AcquireRelease.0 | MemorySemantics::SequentiallyConsistent.0);

pub(super) fn releases(semantics: MemorySemantics) -> bool {
    semantics.intersects(BOTH_WAYS) || semantics.contains(MemorySemantics::Release)
}

pub(super) fn acquires(semantics: MemorySemantics) -> bool {
    semantics.intersects(BOTH_WAYS) || semantics.contains(MemorySemantics::Acquire)
}

/// How a site's accesses take part in the model.
#[derive(Clone, Copy, Debug)]
pub(super) struct Role {
    pub class: Class,
    pub family: Family,
    /// How far it is atomic.
    pub atomic: Distance,
    /// How far synchronisation can order it.
    pub non_private: Distance,
    /// How far what it writes is made available.
    pub available: Distance,
    /// From how far writes are made visible to it.
    pub visible: Distance,
}

pub(super) fn roles(shader: &Shader, program: &Program) -> Vec<Role> {
    // Which accesses a `MakeAvailable` or `MakeVisible` reaches is not followed: one anywhere counts for all.
    let barriers =
        program.steps.iter().filter_map(|step| if let Step::Barrier(it) = step { Some(it.order) } else { None });
    let orders: Vec<_> = barriers.chain(program.sites.iter().filter_map(|site| Some(site.atomic?.1))).collect();
    let reach = |wanted| {
        let scopes = orders.iter().filter(|order| order.semantics.contains(wanted)).map(|order| order.scope.into());
        scopes.max().unwrap_or(Distance::None)
    };
    let (made_available, made_visible) = (reach(MemorySemantics::MakeAvailable), reach(MemorySemantics::MakeVisible));
    let role = |site: &Site| {
        let class = match site.space {
            Space::Workgroup => Class::Workgroup,
            Space::Image => Class::Image,
            _ => Class::Buffer,
        };
        let family = match (site.atomic.is_some(), site.writes) {
            (false, false) => Family::Read,
            (false, true) => Family::Write,
            (true, false) => Family::AtomicRead,
            (true, true) => Family::AtomicWrite,
        };
        let declared = site.access.coherent.map_or(Distance::None, Distance::from);
        let (non_private, coherent) = match shader.entry.vulkan_memory_model {
            _ if class == Class::Workgroup || site.atomic.is_some() => (Distance::Dispatch, Distance::Dispatch),
            true => (if site.access.non_private { Distance::Dispatch } else { Distance::None }, declared),
            // HLSL and WGSL order any buffer within a workgroup, and say nothing of it in their SPIR-V.
            false => (Distance::Dispatch, declared.max(Distance::Workgroup)),
        };
        Role {
            class,
            family,
            atomic: site.atomic.map_or(Distance::None, |(_, order, _)| order.scope.into()),
            non_private,
            available: if site.writes { coherent.max(made_available) } else { Distance::Dispatch },
            visible: if site.reads() { coherent.max(made_visible) } else { Distance::Dispatch },
        }
    };
    program.sites.iter().map(role).collect()
}

impl Role {
    /// Whether synchronisation is enough to order an access of this role before a later one.
    pub fn can_precede(&self, later: &Role, distance: Distance) -> bool {
        let is_write = matches!(self.family, Family::Write | Family::AtomicWrite);
        let shared = self.non_private.min(later.non_private) >= distance;
        shared && (!is_write || self.available.min(later.visible) >= distance)
    }
}
