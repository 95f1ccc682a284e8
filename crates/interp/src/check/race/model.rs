//! What the Vulkan memory model makes of each access and each set of semantics.

use spirkit_ir::{MemoryOrder, Scope, Shader, Space};
use spirkit_spirv::MemorySemantics;

use super::shadow::AccessKind;
use crate::clamps::is_from_wgsl;
use crate::program::{AtomicSite, Program, Site};

/// The kinds of memory that a barrier orders separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum MemoryClass {
    Workgroup,
    Buffer,
    Image,
}

impl MemoryClass {
    pub const ALL: [MemoryClass; 3] = [MemoryClass::Workgroup, MemoryClass::Buffer, MemoryClass::Image];

    fn of(space: Space) -> Self {
        match space {
            Space::Workgroup => MemoryClass::Workgroup,
            Space::Image => MemoryClass::Image,
            _ => MemoryClass::Buffer,
        }
    }

    pub fn semantics(self) -> MemorySemantics {
        match self {
            MemoryClass::Workgroup => MemorySemantics::WorkgroupMemory,
            MemoryClass::Buffer => MemorySemantics::UniformMemory,
            MemoryClass::Image => MemorySemantics::ImageMemory,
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

/// The order of a barrier, as its compiler meant it. Those from before the Vulkan memory model leave much unsaid.
pub(super) fn intended_order(is_vulkan_model: bool, execution: Option<Scope>, order: MemoryOrder) -> MemoryOrder {
    if is_vulkan_model {
        return order;
    }
    let MemoryOrder { mut scope, mut semantics } = order;
    // For `barrier()` they left out the memory that GLSL says it covers.
    let names_memory = MemoryClass::ALL.iter().any(|class| semantics.contains(class.semantics()));
    if execution >= Some(Scope::Workgroup) && !names_memory {
        scope = scope.max(Scope::Workgroup);
        semantics = semantics | MemorySemantics::WorkgroupMemory;
    }
    // It is all that naga gives a subgroup barrier.
    if semantics.contains(MemorySemantics::SubgroupMemory) {
        semantics = MemoryClass::ALL.into_iter().fold(semantics, |all, class| all | class.semantics());
    }
    if !releases(semantics) && !acquires(semantics) {
        semantics = semantics | MemorySemantics::AcquireRelease;
    }
    MemoryOrder { scope, semantics }
}

/// How far a barrier or a fence releases the earlier accesses to a space.
pub(crate) fn released_to(shader: &Shader, execution: Option<Scope>, order: MemoryOrder, space: Space) -> Scope {
    let MemoryOrder { scope, semantics } = intended_order(shader.entry.vulkan_memory_model, execution, order);
    if releases(semantics) && semantics.contains(MemoryClass::of(space).semantics()) {
        scope
    } else {
        Scope::Invocation
    }
}

/// How a site's accesses take part in the model.
#[derive(Clone, Copy, Debug)]
pub(super) struct AccessModel {
    pub class: MemoryClass,
    pub kind: AccessKind,
    /// How far it is atomic.
    pub atomic: Distance,
    /// Zero unless it is atomic.
    pub atomic_size: u8,
    pub accumulates: bool,
    pub signal: Option<Signal>,
    /// How far synchronisation can order it.
    pub non_private: Distance,
    /// How far what it writes is made available.
    pub available: Distance,
    /// From how far writes are made visible to it.
    pub visible: Distance,
}

/// How an access passes on what fences, or its own semantics, release and acquire.
#[derive(Clone, Copy, Debug)]
pub(super) struct Signal {
    pub reach: Distance,
    pub acquires: MemorySemantics,
    pub releases: MemorySemantics,
}

impl Signal {
    fn of(site: &Site) -> Option<Self> {
        if let Some(AtomicSite { order, unequal, .. }) = site.atomic {
            let widest = if site.is_device_memory() { Distance::Dispatch } else { Distance::Workgroup };
            let reach = widest.min(order.scope.into());
            return Some(Self { reach, acquires: order.semantics | unequal, releases: order.semantics });
        }
        // A volatile flag is itself a race, but by custom it works as a relaxed atomic, so its data is no second one.
        if site.access.volatile && site.is_device_memory() {
            let relaxed = MemorySemantics(0);
            return Some(Self { reach: Distance::Dispatch, acquires: relaxed, releases: relaxed });
        }
        None
    }
}

pub(super) fn of_sites(shader: &Shader, program: &Program) -> Vec<AccessModel> {
    // Which accesses a `MakeAvailable` or `MakeVisible` reaches is not followed: one anywhere counts for all.
    let reach = |wanted| {
        let orders = program.memory_orders().filter(|order| order.semantics.contains(wanted));
        orders.map(|order| order.scope.into()).max().unwrap_or(Distance::None)
    };
    let made_available = reach(MemorySemantics::MakeAvailable);
    let made_visible = reach(MemorySemantics::MakeVisible);
    let model = |site: &Site| {
        let class = MemoryClass::of(site.space);
        let kind = match (site.atomic.is_some(), site.reads(), site.writes) {
            (false, _, false) => AccessKind::Read,
            (false, _, true) => AccessKind::Write,
            (true, _, false) => AccessKind::AtomicRead,
            (true, false, true) => AccessKind::AtomicStore,
            (true, true, true) => AccessKind::AtomicUpdate,
        };
        // WGSL promises that its barriers order memory, and naga marks no access whichever model it declares.
        let is_private = shader.entry.vulkan_memory_model
            && !site.access.non_private
            && site.atomic.is_none()
            && !(class == MemoryClass::Workgroup && is_from_wgsl(shader));
        let declared = site.access.coherent.map_or(Distance::None, Distance::from);
        let coherent = match shader.entry.vulkan_memory_model {
            _ if class == MemoryClass::Workgroup || site.atomic.is_some() => Distance::Dispatch,
            true => declared,
            // HLSL and WGSL order any buffer within a workgroup, and say nothing of it in their SPIR-V.
            false => declared.max(Distance::Workgroup),
        };
        AccessModel {
            class,
            kind,
            atomic: site.atomic.map_or(Distance::None, |atomic| atomic.order.scope.into()),
            atomic_size: site.atomic.map_or(0, |atomic| atomic.size),
            accumulates: site.atomic.is_some_and(|atomic| atomic.accumulates),
            signal: Signal::of(site),
            non_private: if is_private { Distance::None } else { Distance::Dispatch },
            available: if site.writes { coherent.max(made_available) } else { Distance::Dispatch },
            visible: if site.reads() { coherent.max(made_visible) } else { Distance::Dispatch },
        }
    };
    program.sites.iter().map(model).collect()
}

impl AccessModel {
    /// Whether synchronisation is enough to order such an access before a later one.
    pub fn can_precede(&self, later: &AccessModel, distance: Distance) -> bool {
        let is_shared = self.non_private.min(later.non_private) >= distance;
        is_shared && (!self.kind.writes() || self.available.min(later.visible) >= distance)
    }
}
