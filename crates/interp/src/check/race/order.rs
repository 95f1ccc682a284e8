//! Happens-before, as the workgroup that a thread is running knows it.
//!
//! A release fence notes the moment, for its invocation and its classes of memory. A control barrier then makes the
//! accesses before that moment known to the others; it needs no acquire after it, as custom has it. An atomic write
//! makes them known to whoever acquires from its location.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use spirkit_ir::{MemoryOrder, Scope};
use spirkit_spirv::MemorySemantics;
use spirkit_spirv::limits::MAX_CHECKER_SEARCH_STEPS;

use super::model::{Class, Distance, acquires, releases};
use super::releases::{Cover, Graph, NodeId, Search};
use super::stamp::Moment;
use crate::check::lock;
use crate::check::names::Scene;
use crate::machine::{Lanes, MAX_LANES};
use crate::program::Barrier;

/// The address of an allocation, or zero for workgroup memory, and an offset.
pub(super) type Location = (usize, u64);

/// For each location, what has been released through it, by class.
type Released = FxHashMap<Location, [NodeId; 3]>;

/// The releases of a whole dispatch.
#[derive(Default)]
pub(super) struct SharedOrder {
    pub state: Mutex<(Graph, Released)>,
    has_released: AtomicBool,
}

/// What one invocation knows of one class of memory. Moments from an earlier workgroup are too old to matter.
#[derive(Clone, Copy, Default)]
struct Knowledge {
    /// Its latest release fence that reaches the subgroup, the workgroup and the dispatch.
    fenced: [Moment; 3],
    /// Its accesses before this moment are known to its subgroup.
    to_subgroup: Moment,
    acquired: NodeId,
    /// What its relaxed atomic reads would acquire at a fence: from its own workgroup, and from all.
    noticed: [NodeId; 2],
}

#[derive(Clone, Default)]
struct ClassOrder {
    invocations: Vec<Knowledge>,
    /// For each invocation: its accesses before this moment are known to the workgroup.
    to_workgroup: Vec<Moment>,
    /// The latest of those, and the latest that a fence also released to the dispatch.
    latest: [Moment; 2],
    /// Whether any invocation has noticed or acquired anything.
    has_nodes: bool,
}

pub(in crate::check) struct Order<'a> {
    shared: &'a SharedOrder,
    subgroup_size: usize,
    is_vulkan_model: bool,
    pub group_start: Moment,
    pub now: Moment,
    classes: [ClassOrder; 3],
    released_here: Released,
    searches: FxHashMap<NodeId, Search>,
    search_steps: u64,
}

fn level(distance: Distance) -> usize {
    distance as usize - 1
}

impl<'a> Order<'a> {
    pub(super) fn new(scene: Scene<'_>, shared: &'a SharedOrder, now: Moment) -> Self {
        let count = scene.program.invocations();
        let class = ClassOrder {
            invocations: vec![Knowledge::default(); count],
            to_workgroup: vec![0; count],
            ..ClassOrder::default()
        };
        Self {
            shared,
            subgroup_size: scene.program.subgroup_size as usize,
            is_vulkan_model: scene.shader.entry.vulkan_memory_model,
            group_start: now,
            now,
            classes: [class.clone(), class.clone(), class],
            released_here: Released::default(),
            searches: FxHashMap::default(),
            search_steps: 0,
        }
    }

    pub fn start_group(&mut self) {
        self.now += 1;
        self.group_start = self.now;
        self.released_here.clear();
        self.searches.clear();
        for class in self.classes.iter_mut().filter(|class| class.has_nodes) {
            class.invocations.fill(Knowledge::default());
            class.has_nodes = false;
        }
    }

    pub fn has_given_up(&self) -> bool {
        self.search_steps >= MAX_CHECKER_SEARCH_STEPS || lock(&self.shared.state).0.is_full()
    }

    #[inline]
    pub(super) fn distance(&self, moment: Moment, earlier: usize, later: usize) -> Distance {
        match earlier ^ later {
            _ if moment.wrapping_sub(self.group_start) > self.now - self.group_start => Distance::Dispatch,
            0 => Distance::None,
            apart if apart < self.subgroup_size => Distance::Subgroup,
            _ => Distance::Workgroup,
        }
    }

    /// Whether program order or a barrier puts an access before what another invocation, so far away, does now.
    #[inline]
    pub(super) fn is_settled(&self, class: Class, moment: Moment, invocation: usize, distance: Distance) -> bool {
        let order = &self.classes[class as usize];
        match distance {
            Distance::None => true,
            // Another workgroup had memory of its own.
            Distance::Dispatch => class == Class::Workgroup,
            _ if moment < order.to_workgroup[invocation] => true,
            _ => distance == Distance::Subgroup && moment < order.invocations[invocation].to_subgroup,
        }
    }

    pub(super) fn has_acquired(&self, class: Class, invocation: usize) -> bool {
        self.classes[class as usize].invocations[invocation].acquired != NodeId::NOTHING
    }

    /// Whether an invocation has acquired an earlier access.
    pub(super) fn knows(&mut self, class: Class, invocation: usize, moment: Moment, earlier: usize) -> bool {
        const SEARCHES_KEPT: usize = 1024;
        let root = self.classes[class as usize].invocations[invocation].acquired;
        if root == NodeId::NOTHING || root == NodeId::EVERYTHING {
            return root == NodeId::EVERYTHING;
        }
        if self.searches.len() > SEARCHES_KEPT {
            self.searches.clear();
        }
        let search = self.searches.entry(root).or_insert_with(|| Search::new(root, self.subgroup_size as u32));
        let mut state = None;
        while !search.covers(moment, earlier as u32) && self.search_steps < MAX_CHECKER_SEARCH_STEPS {
            if !search.advance(&state.get_or_insert_with(|| lock(&self.shared.state)).0) {
                return false;
            }
            self.search_steps += 1;
        }
        true
    }

    /// The fence of a barrier, and its wait if that is for the subgroup. `first` is the invocation in lane 0.
    pub fn barrier(&mut self, first: usize, lanes: Lanes, barrier: &Barrier) {
        let MemoryOrder { mut scope, mut semantics } = barrier.order;
        if !self.is_vulkan_model {
            // Older compilers left out the order, and for `barrier()` even the memory that GLSL says it covers.
            if barrier.execution >= Some(Scope::Workgroup) {
                (scope, semantics) = (scope.max(Scope::Workgroup), semantics | MemorySemantics::WorkgroupMemory);
            }
            // It is all that naga gives a subgroup barrier.
            if semantics.contains(MemorySemantics::SubgroupMemory) {
                semantics = Class::ALL.into_iter().fold(semantics, |all, class| all | class.semantics());
            }
            if !releases(semantics) && !acquires(semantics) {
                semantics = semantics | MemorySemantics::AcquireRelease;
            }
        }
        self.now += 1;
        for class in Class::ALL {
            let reach = if semantics.contains(class.semantics()) { scope.into() } else { Distance::None };
            if reach > Distance::None && releases(semantics) {
                self.release_fence(class, first, lanes, reach);
            }
            if barrier.execution == Some(Scope::Subgroup) {
                self.meet_in_subgroups(class, first, lanes);
            }
            if reach > Distance::None && acquires(semantics) {
                self.acquire_fence(class, first, lanes, reach);
            }
        }
    }

    fn release_fence(&mut self, class: Class, first: usize, lanes: Lanes, reach: Distance) {
        let invocations = self.classes[class as usize].invocations[first..].iter_mut();
        let subgroups = lanes.whole_subgroups(self.subgroup_size as u32);
        for (lane, known) in invocations.enumerate().take(MAX_LANES).filter(|&(lane, _)| subgroups.has(lane)) {
            // A fence also releases what a barrier has told it of the rest of its subgroup.
            let moment = if lanes.has(lane) { self.now } else { known.to_subgroup };
            for (at, fenced) in known.fenced.iter_mut().enumerate() {
                *fenced = if at <= level(reach) { moment.max(*fenced) } else { *fenced };
            }
        }
    }

    fn acquire_fence(&mut self, class: Class, first: usize, lanes: Lanes, reach: Distance) {
        let order = &mut self.classes[class as usize];
        if order.has_nodes {
            let graph = &mut lock(&self.shared.state).0;
            let mut last = ([NodeId::NOTHING; 3], NodeId::NOTHING);
            for lane in lanes {
                let known = &mut order.invocations[first + lane];
                let far = if reach == Distance::Dispatch { known.noticed[1] } else { NodeId::NOTHING };
                let parts = [known.acquired, known.noticed[0], far];
                if parts != last.0 {
                    last = (parts, parts.into_iter().fold(NodeId::NOTHING, |all, part| graph.join(all, part)));
                }
                known.acquired = last.1;
            }
        }
    }

    fn meet_in_subgroups(&mut self, class: Class, first: usize, lanes: Lanes) {
        let order = &mut self.classes[class as usize];
        for known in lanes.into_iter().map(|lane| first + lane) {
            order.invocations[known].to_subgroup = order.invocations[known].fenced[0];
        }
        if order.has_nodes {
            let subgroups = order.invocations[first..]
                .chunks_mut(self.subgroup_size)
                .zip((0..MAX_LANES).step_by(self.subgroup_size));
            for (subgroup, _) in
                subgroups.filter(|&(_, lane)| lanes.whole_subgroups(self.subgroup_size as u32).has(lane))
            {
                share(subgroup, self.shared);
            }
        }
    }

    /// The wait of a workgroup barrier. With `forgive`, all that came before it counts as released.
    pub fn meet(&mut self, forgive: bool) {
        self.now += 1;
        for order in &mut self.classes {
            for (known, to_workgroup) in order.invocations.iter_mut().zip(&mut order.to_workgroup) {
                known.to_subgroup = known.fenced[0];
                *to_workgroup = if forgive { self.now } else { known.fenced[1] };
                order.latest = [order.latest[0].max(*to_workgroup), order.latest[1].max(known.fenced[2])];
            }
            if order.has_nodes {
                share(&mut order.invocations, self.shared);
            }
        }
    }

    /// An atomic write, before it happens. Each invocation comes with its location.
    pub(super) fn release(
        &mut self,
        writers: impl Iterator<Item = (usize, Location)>,
        order: MemoryOrder,
        reach: Distance,
    ) {
        let (mut state, start) = (None, self.group_start);
        for (invocation, location) in writers {
            for (class, of_class) in Class::ALL.into_iter().zip(&self.classes) {
                let known = &of_class.invocations[invocation];
                // A release by the atomic itself covers the atomic too.
                let own = |distance| match releases(order.semantics) && order.semantics.contains(class.semantics()) {
                    true if reach >= distance => self.now + 1,
                    _ => known.fenced[level(distance)],
                };
                let cover = |own: Moment, workgroup: Moment| Cover {
                    group_start: start,
                    invocation: invocation as u32,
                    own,
                    subgroup: own.min(known.to_subgroup),
                    workgroup: own.min(of_class.latest[0]).max(workgroup),
                };
                let near = own(Distance::Subgroup);
                if near > start && (near > of_class.to_workgroup[invocation] || known.acquired != NodeId::NOTHING) {
                    let (graph, _) = &mut **state.get_or_insert_with(|| lock(&self.shared.state));
                    let head = &mut self.released_here.entry(location).or_default()[class as usize];
                    *head = graph.release(*head, cover(near, 0), known.acquired);
                }
                let far = own(Distance::Dispatch);
                if reach == Distance::Dispatch && class != Class::Workgroup && far.max(of_class.latest[1]) > start {
                    let (graph, released) = &mut **state.get_or_insert_with(|| lock(&self.shared.state));
                    let head = &mut released.entry(location).or_default()[class as usize];
                    *head = graph.release(*head, cover(far, of_class.latest[1]), known.acquired);
                    self.shared.has_released.store(true, Ordering::SeqCst);
                }
            }
        }
    }

    /// An atomic read.
    pub(super) fn acquire(
        &mut self,
        readers: impl Iterator<Item = (usize, Location)>,
        semantics: MemorySemantics,
        reach: Distance,
    ) {
        let is_far = reach == Distance::Dispatch && self.shared.has_released.load(Ordering::SeqCst);
        if !is_far && self.released_here.is_empty() {
            return;
        }
        let (graph, released) = &mut *lock(&self.shared.state);
        for (invocation, location) in readers {
            let heads = [self.released_here.get(&location), released.get(&location).filter(|_| is_far)];
            for (side, heads) in heads.into_iter().enumerate().filter_map(|(side, heads)| Some((side, heads?))) {
                for class in Class::ALL.into_iter().filter(|&class| heads[class as usize] != NodeId::NOTHING) {
                    let order = &mut self.classes[class as usize];
                    let known = &mut order.invocations[invocation];
                    let is_acquire = acquires(semantics) && semantics.contains(class.semantics());
                    let node = if is_acquire { &mut known.acquired } else { &mut known.noticed[side] };
                    *node = graph.join(*node, heads[class as usize]);
                    order.has_nodes = true;
                }
            }
        }
    }
}

/// Gives each invocation what any of them has acquired or noticed.
fn share(invocations: &mut [Knowledge], shared: &SharedOrder) {
    let graph = &mut lock(&shared.state).0;
    let (mut all, mut last) = ([NodeId::NOTHING; 3], [NodeId::NOTHING; 3]);
    for known in invocations.iter() {
        for (at, node) in [known.acquired, known.noticed[0], known.noticed[1]].into_iter().enumerate() {
            if std::mem::replace(&mut last[at], node) != node {
                all[at] = graph.join(all[at], node);
            }
        }
    }
    for known in invocations {
        (known.acquired, known.noticed) = (all[0], [all[1], all[2]]);
    }
}
