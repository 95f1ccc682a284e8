//! Happens-before, as one workgroup knows it.
//!
//! A release fence notes the time, for its invocation and its classes of memory. A control barrier then makes the
//! accesses before that time known to the others; it needs no acquire after it, as custom has it. An atomic write
//! makes them known to whoever acquires from its location.
//!
//! If invocation 3 writes at time 7, and passes `memoryBarrierShared()` at 8 and `barrier()` at 9, its entry in
//! `to_workgroup` becomes 9. A read by any other then finds 7 < 9, and is in order.

use std::ops::{Index, IndexMut};
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use spirkit_ir::Scope;
use spirkit_runtime::lock;
use spirkit_spirv::MemorySemantics;
use spirkit_spirv::limits::MAX_CHECKER_SEARCH_STEPS;

use super::model::{Distance, MemoryClass, acquires, intended_order, releases};
use super::releases::{Graph, Heads, Location, NodeId, Released, Releases, Search};
use super::word::Time;
use crate::check::names::Context;
use crate::machine::{Lanes, MAX_LANES};
use crate::program::Barrier;

const SCOPES: [Distance; 3] = [Distance::Subgroup, Distance::Workgroup, Distance::Dispatch];

/// A value for each of [`SCOPES`].
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct ByScope<T>([T; 3]);

impl<T> Index<Distance> for ByScope<T> {
    type Output = T;

    fn index(&self, scope: Distance) -> &T {
        &self.0[scope as usize - 1]
    }
}

impl<T> IndexMut<Distance> for ByScope<T> {
    fn index_mut(&mut self, scope: Distance) -> &mut T {
        &mut self.0[scope as usize - 1]
    }
}

fn scopes_within(reach: Distance) -> impl Iterator<Item = Distance> {
    SCOPES.into_iter().take(reach as usize)
}

/// What one invocation knows of one class of memory. Times from an earlier workgroup are too old to matter.
#[derive(Clone, Copy, Default)]
struct Knowledge {
    /// Its latest release fence that reaches so far.
    fenced: ByScope<Time>,
    /// Its accesses before this time are known to its subgroup.
    to_subgroup: Time,
    acquired: NodeId,
    /// What its relaxed atomic reads would acquire at a fence that reaches so far.
    noticed: ByScope<NodeId>,
}

#[derive(Clone, Default)]
struct ClassOrder {
    invocations: Vec<Knowledge>,
    /// For each invocation: its accesses before this time are known to the workgroup.
    to_workgroup: Vec<Time>,
    /// The latest of those.
    latest: Time,
    /// The latest of those that a fence also released to the dispatch.
    latest_to_dispatch: Time,
    /// Whether any invocation has noticed or acquired anything.
    has_nodes: bool,
}

pub(in crate::check) struct HappensBefore<'a> {
    releases: &'a Mutex<Releases>,
    subgroup_size: usize,
    is_vulkan_model: bool,
    /// The scopes at which the shader can synchronise. Releases are kept for no others.
    is_used: ByScope<bool>,
    group_start: Time,
    pub now: Time,
    /// When its invocations last met at a barrier, whatever memory that covered.
    last_meeting: Time,
    /// Whether it has looked at any atomic since then, and at one in device memory since its start.
    has_observed_lately: bool,
    has_observed_device: bool,
    classes: [ClassOrder; 3],
    /// The releases that reach the workgroup, and those that reach the subgroup with this number.
    local_releases: FxHashMap<(Location, Option<usize>), Heads>,
    searches: FxHashMap<NodeId, Search>,
}

impl<'a> HappensBefore<'a> {
    pub(super) fn new(context: Context<'_>, releases: &'a Mutex<Releases>, now: Time) -> Self {
        let (program, count) = (context.program, context.program.invocations());
        let class = ClassOrder {
            invocations: vec![Knowledge::default(); count],
            to_workgroup: vec![0; count],
            ..ClassOrder::default()
        };
        let has_subgroup_scope = program.memory_orders().any(|order| order.scope == Scope::Subgroup);
        Self {
            releases,
            subgroup_size: program.subgroup_size as usize,
            is_vulkan_model: context.shader.entry.vulkan_memory_model,
            is_used: ByScope([has_subgroup_scope, true, program.communicates]),
            group_start: now,
            now,
            last_meeting: now,
            has_observed_lately: false,
            has_observed_device: false,
            classes: [class.clone(), class.clone(), class],
            local_releases: FxHashMap::default(),
            searches: FxHashMap::default(),
        }
    }

    pub fn start_group(&mut self) {
        self.now += 1;
        self.group_start = self.now;
        (self.has_observed_lately, self.has_observed_device) = (false, false);
        self.local_releases.clear();
        self.searches.clear();
        for class in self.classes.iter_mut().filter(|class| class.has_nodes) {
            class.invocations.fill(Knowledge::default());
            class.has_nodes = false;
        }
    }

    pub fn has_given_up(&self) -> bool {
        let releases = lock(self.releases);
        releases.search_steps >= MAX_CHECKER_SEARCH_STEPS || releases.graph.is_full()
    }

    #[inline]
    pub(super) fn distance(&self, time: Time, earlier: usize, later: usize) -> Distance {
        match earlier ^ later {
            _ if time.wrapping_sub(self.group_start) > self.now - self.group_start => Distance::Dispatch,
            0 => Distance::None,
            apart if apart < self.subgroup_size => Distance::Subgroup,
            _ => Distance::Workgroup,
        }
    }

    /// Whether program order or a barrier puts an access before what another invocation, so far away, does now.
    #[inline]
    pub(super) fn barrier_orders(&self, class: MemoryClass, time: Time, invocation: usize, distance: Distance) -> bool {
        let order = &self.classes[class as usize];
        match distance {
            Distance::None => true,
            // Another workgroup had memory of its own.
            Distance::Dispatch => class == MemoryClass::Workgroup,
            _ if time < order.to_workgroup[invocation] => true,
            _ => distance == Distance::Subgroup && time < order.invocations[invocation].to_subgroup,
        }
    }

    /// Some invocation has used the old value of an atomic.
    pub(super) fn observe(&mut self, class: MemoryClass) {
        self.has_observed_lately = true;
        self.has_observed_device |= class != MemoryClass::Workgroup;
    }

    /// Whether anything at all could have told the workgroup's invocations that an access, so far away, has happened.
    pub(super) fn could_have_heard(&self, time: Time, distance: Distance) -> bool {
        match distance {
            Distance::Dispatch => self.has_observed_device,
            _ => self.has_observed_lately || time < self.last_meeting,
        }
    }

    pub(super) fn has_acquired(&self, class: MemoryClass, invocation: usize) -> bool {
        self.classes[class as usize].invocations[invocation].acquired != NodeId::NOTHING
    }

    /// Whether what an invocation has acquired covers the access that `other` made at `time`.
    pub(super) fn has_acquired_access(
        &mut self,
        class: MemoryClass,
        invocation: usize,
        time: Time,
        other: usize,
    ) -> bool {
        const SEARCHES_KEPT: usize = 1 << 10;
        const WITNESSES_KEPT: usize = 1 << 16;
        let root = self.classes[class as usize].invocations[invocation].acquired;
        if root == NodeId::NOTHING || root == NodeId::EVERYTHING {
            return root == NodeId::EVERYTHING;
        }
        if self.searches.len() > SEARCHES_KEPT {
            self.searches.clear();
        }
        let search = self.searches.entry(root).or_insert_with(|| Search::new(root, self.subgroup_size as u32));
        if search.covers(time, other as u32) {
            return true;
        }
        let releases = &mut *lock(self.releases);
        let witness = releases.witnesses.get(&(class, time, other)).copied();
        while !search.covers(time, other as u32) && !witness.is_some_and(|witness| search.has_reached(witness)) {
            if releases.search_steps >= MAX_CHECKER_SEARCH_STEPS {
                return true;
            }
            if !search.advance(&releases.graph) {
                return false;
            }
            releases.search_steps += 1;
        }
        if releases.witnesses.len() > WITNESSES_KEPT {
            releases.witnesses.clear();
        }
        releases.witnesses.insert((class, time, other), root);
        true
    }

    /// The fence of a barrier, and its wait if that is for the subgroup. `first` is the invocation in lane 0.
    pub fn barrier(&mut self, first: usize, lanes: Lanes, barrier: &Barrier) {
        let order = intended_order(self.is_vulkan_model, barrier.execution, barrier.order);
        self.now += 1;
        for class in MemoryClass::ALL {
            let reach = if order.semantics.contains(class.semantics()) { order.scope.into() } else { Distance::None };
            if reach > Distance::None && releases(order.semantics) {
                self.release_fence(class, first, lanes, reach);
            }
            if barrier.execution == Some(Scope::Subgroup) {
                self.meet_in_subgroups(class, first, lanes);
            }
            if reach > Distance::None && acquires(order.semantics) {
                self.acquire_fence(class, first, lanes, reach);
            }
        }
    }

    fn release_fence(&mut self, class: MemoryClass, first: usize, lanes: Lanes, reach: Distance) {
        let invocations = self.classes[class as usize].invocations[first..].iter_mut();
        let subgroups = lanes.whole_subgroups(self.subgroup_size as u32);
        for (lane, known) in invocations.enumerate().take(MAX_LANES).filter(|&(lane, _)| subgroups.has(lane)) {
            // A fence also releases what a barrier has told it of the rest of its subgroup.
            let time = if lanes.has(lane) { self.now } else { known.to_subgroup };
            for scope in scopes_within(reach) {
                known.fenced[scope] = known.fenced[scope].max(time);
            }
        }
    }

    fn acquire_fence(&mut self, class: MemoryClass, first: usize, lanes: Lanes, reach: Distance) {
        let order = &mut self.classes[class as usize];
        if !order.has_nodes {
            return;
        }
        let graph = &mut lock(self.releases).graph;
        // Neighbours mostly know the same, and can then share one node.
        let mut last_inputs = Default::default();
        let mut joined = NodeId::NOTHING;
        for lane in lanes {
            let known = &mut order.invocations[first + lane];
            if (known.acquired, known.noticed) != last_inputs {
                last_inputs = (known.acquired, known.noticed);
                joined = scopes_within(reach).fold(known.acquired, |all, scope| graph.join(all, known.noticed[scope]));
            }
            known.acquired = joined;
        }
    }

    fn meet_in_subgroups(&mut self, class: MemoryClass, first: usize, lanes: Lanes) {
        let order = &mut self.classes[class as usize];
        for lane in lanes {
            let known = &mut order.invocations[first + lane];
            known.to_subgroup = known.fenced[Distance::Subgroup];
        }
        if order.has_nodes {
            let graph = &mut lock(self.releases).graph;
            let present = lanes.whole_subgroups(self.subgroup_size as u32);
            let first_lanes = (0..MAX_LANES).step_by(self.subgroup_size);
            for (subgroup, lane) in order.invocations[first..].chunks_mut(self.subgroup_size).zip(first_lanes) {
                if present.has(lane) {
                    share(subgroup, graph);
                }
            }
        }
    }

    /// The wait of a workgroup barrier.
    pub fn meet(&mut self) {
        self.now += 1;
        (self.last_meeting, self.has_observed_lately) = (self.now, false);
        for order in &mut self.classes {
            for (known, to_workgroup) in order.invocations.iter_mut().zip(&mut order.to_workgroup) {
                known.to_subgroup = known.fenced[Distance::Subgroup];
                *to_workgroup = known.fenced[Distance::Workgroup];
                order.latest = order.latest.max(*to_workgroup);
                order.latest_to_dispatch = order.latest_to_dispatch.max(known.fenced[Distance::Dispatch]);
            }
            if order.has_nodes {
                share(&mut order.invocations, &mut lock(self.releases).graph);
            }
        }
    }

    /// What tells apart the releases that stay within the workgroup.
    fn local_key(&self, location: Location, invocation: usize, scope: Distance) -> (Location, Option<usize>) {
        (location, if scope == Distance::Subgroup { Some(invocation / self.subgroup_size) } else { None })
    }

    /// The accesses of a class that an atomic write passes on to a scope, unless all of those are known there anyway.
    /// `is_release` says that it releases by its own semantics, and so covers itself too.
    fn released(&self, class: MemoryClass, invocation: usize, scope: Distance, is_release: bool) -> Option<Released> {
        let (order, start) = (&self.classes[class as usize], self.group_start);
        let known = &order.invocations[invocation];
        let own = if is_release { self.now + 1 } else { known.fenced[scope] };
        let (is_news, published) = match scope {
            Distance::Dispatch => {
                (class != MemoryClass::Workgroup && own.max(order.latest_to_dispatch) > start, order.latest_to_dispatch)
            }
            _ => (own > start && (own > order.to_workgroup[invocation] || known.acquired != NodeId::NOTHING), 0),
        };
        if !is_news {
            return None;
        }
        let subgroup = own.min(known.to_subgroup);
        let workgroup = own.min(order.latest).max(published);
        Some(Released { group_start: start, invocation: invocation as u32, own, subgroup, workgroup })
    }

    /// An atomic write, before it happens. Each invocation comes with its location.
    pub(super) fn release(
        &mut self,
        writers: impl Iterator<Item = (usize, Location)> + Clone,
        semantics: MemorySemantics,
        reach: Distance,
    ) {
        let (is_used, mut locked) = (self.is_used, None);
        for scope in scopes_within(reach).filter(|&scope| is_used[scope]) {
            for class in MemoryClass::ALL {
                let is_release = releases(semantics) && semantics.contains(class.semantics());
                for (invocation, location) in writers.clone() {
                    let Some(released) = self.released(class, invocation, scope, is_release) else { continue };
                    let Releases { graph, to_dispatch, .. } = &mut **locked.get_or_insert_with(|| lock(self.releases));
                    let heads = match scope {
                        Distance::Dispatch => to_dispatch.entry(location).or_default(),
                        _ => self.local_releases.entry(self.local_key(location, invocation, scope)).or_default(),
                    };
                    let acquired = self.classes[class as usize].invocations[invocation].acquired;
                    heads[class as usize] = graph.release(heads[class as usize], released, acquired);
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
        let is_used = self.is_used;
        if self.local_releases.is_empty() && !(reach == Distance::Dispatch && is_used[reach]) {
            return;
        }
        let Releases { graph, to_dispatch, .. } = &mut *lock(self.releases);
        for (invocation, location) in readers {
            for scope in scopes_within(reach).filter(|&scope| is_used[scope]) {
                let heads = match scope {
                    Distance::Dispatch => to_dispatch.get(&location),
                    _ => self.local_releases.get(&self.local_key(location, invocation, scope)),
                };
                let Some(&heads) = heads else { continue };
                for class in MemoryClass::ALL.into_iter().filter(|&class| heads[class as usize] != NodeId::NOTHING) {
                    let order = &mut self.classes[class as usize];
                    let known = &mut order.invocations[invocation];
                    let is_acquire = acquires(semantics) && semantics.contains(class.semantics());
                    let node = if is_acquire { &mut known.acquired } else { &mut known.noticed[scope] };
                    *node = graph.join(*node, heads[class as usize]);
                    order.has_nodes = true;
                }
            }
        }
    }
}

/// Gives each invocation what any of them has acquired or noticed.
fn share(invocations: &mut [Knowledge], graph: &mut Graph) {
    let mut all = Knowledge::default();
    let mut previous = Knowledge::default();
    for &known in invocations.iter() {
        if known.acquired != previous.acquired {
            all.acquired = graph.join(all.acquired, known.acquired);
        }
        for scope in SCOPES.into_iter().filter(|&scope| known.noticed[scope] != previous.noticed[scope]) {
            all.noticed[scope] = graph.join(all.noticed[scope], known.noticed[scope]);
        }
        previous = known;
    }
    for known in invocations {
        (known.acquired, known.noticed) = (all.acquired, all.noticed);
    }
}
