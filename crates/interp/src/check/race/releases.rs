//! What invocations learn from each other through atomics.
//!
//! Each release is a node that names the accesses it covers and the nodes that came before it, so releasing and
//! acquiring take constant time. The graph is searched only when two accesses conflict and no barrier orders them.
//!
//! In a chained scan, workgroup 2 acquires the flag that 1 released, after 1 had acquired 0's:
//!
//! ```text
//! [0 before time 5] <- [1 before time 9] <- what 2 has acquired
//! ```
//!
//! Whether 2 may read what 0 wrote at time 3 is a walk to the left. So that workgroup 1,000 need not walk the whole
//! chain, the node from which an access was last found is kept as its *witness*, and reaching that is enough.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_spirv::limits::MAX_CHECKED_RELEASES;

use super::model::MemoryClass;
use super::word::Time;

/// The address of an allocation, or zero for workgroup memory, and an offset.
pub(super) type Location = (usize, u64);

/// The latest release through one location, for each class of memory.
pub(super) type Heads = [NodeId; MemoryClass::ALL.len()];

/// The releases of a whole dispatch.
#[derive(Default)]
pub(super) struct Releases {
    pub graph: Graph,
    /// Those that reach other workgroups.
    pub to_dispatch: FxHashMap<Location, Heads>,
    /// By an access's class, time and invocation.
    pub witnesses: FxHashMap<(MemoryClass, Time, usize), NodeId>,
    pub search_steps: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct NodeId(u32);

impl NodeId {
    pub const NOTHING: Self = Self(0);
    /// Stands in once the graph is full: it covers every access, so that no alarm is false.
    pub const EVERYTHING: Self = Self(u32::MAX);
}

/// The accesses of one workgroup that a release covers: each of the three is those before a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Released {
    pub group_start: Time,
    pub invocation: u32,
    pub own: Time,
    pub subgroup: Time,
    pub workgroup: Time,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    released: Released,
    parents: [NodeId; 2],
}

#[derive(Debug, Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
}

impl Graph {
    fn node(&self, id: NodeId) -> Node {
        self.nodes.get((id.0 as usize).wrapping_sub(1)).copied().unwrap_or_default()
    }

    fn add(&mut self, released: Released, parents: [NodeId; 2]) -> NodeId {
        if parents.contains(&NodeId::EVERYTHING) || self.is_full() {
            return NodeId::EVERYTHING;
        }
        self.nodes.push(Node { released, parents });
        NodeId(self.nodes.len() as u32)
    }

    /// Whether it is plain, without a search, that `later` knows all that `earlier` does.
    fn includes(&self, later: NodeId, earlier: NodeId) -> bool {
        earlier == NodeId::NOTHING || earlier == later || self.node(later).parents.contains(&earlier)
    }

    pub fn join(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match (self.includes(a, b), self.includes(b, a)) {
            (true, _) => a,
            (_, true) => b,
            _ => self.add(Released::default(), [a, b]),
        }
    }

    /// What a location has released, after one more release by an invocation that had acquired `known`.
    pub fn release(&mut self, before: NodeId, released: Released, known: NodeId) -> NodeId {
        let last = self.node(before).released;
        let newest = released.own.max(released.subgroup).max(released.workgroup);
        let is_old_news = last == released || last.group_start == released.group_start && last.workgroup >= newest;
        if is_old_news && self.includes(before, known) { before } else { self.add(released, [before, known]) }
    }

    pub fn is_full(&self) -> bool {
        self.nodes.len() >= MAX_CHECKED_RELEASES
    }

    pub fn bytes(&self) -> u64 {
        size_of_val(&*self.nodes) as u64
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Agent {
    Invocation(u32),
    Subgroup(u32),
}

/// A search of all that one node knows, from the nearest on, which goes only as far as each question needs.
pub(super) struct Search {
    subgroup_size: u32,
    pending: VecDeque<NodeId>,
    seen: FxHashSet<NodeId>,
    /// By the workgroup's start.
    workgroups: BTreeMap<Time, Time>,
    agents: FxHashMap<(Time, Agent), Time>,
}

impl Search {
    pub fn new(from: NodeId, subgroup_size: u32) -> Self {
        let seen = FxHashSet::from_iter([NodeId::NOTHING, from]);
        Self { subgroup_size, pending: [from].into(), seen, workgroups: BTreeMap::new(), agents: FxHashMap::default() }
    }

    /// Whether what has been visited covers an access.
    pub fn covers(&self, time: Time, invocation: u32) -> bool {
        let Some((&start, &whole)) = self.workgroups.range(..=time).next_back() else { return false };
        let until = |agent| self.agents.get(&(start, agent)).copied().unwrap_or(0);
        time < whole
            .max(until(Agent::Invocation(invocation)))
            .max(until(Agent::Subgroup(invocation / self.subgroup_size)))
    }

    pub fn has_reached(&self, node: NodeId) -> bool {
        self.seen.contains(&node)
    }

    /// Visits one more node, if there is one.
    pub fn advance(&mut self, graph: &Graph) -> bool {
        let Some(Node { released, parents }) = self.pending.pop_front().map(|id| graph.node(id)) else { return false };
        self.pending.extend(parents.into_iter().filter(|&parent| self.seen.insert(parent)));
        let raise = |known: &mut Time, time: Time| *known = time.max(*known);
        raise(self.workgroups.entry(released.group_start).or_default(), released.workgroup);
        let subgroup = Agent::Subgroup(released.invocation / self.subgroup_size);
        for (agent, time) in [(Agent::Invocation(released.invocation), released.own), (subgroup, released.subgroup)] {
            if time > released.workgroup {
                raise(self.agents.entry((released.group_start, agent)).or_default(), time);
            }
        }
        true
    }
}
