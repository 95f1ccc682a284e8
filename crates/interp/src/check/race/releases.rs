//! What invocations learn from each other through atomics.
//!
//! Each release is a node that names the accesses it covers and the nodes that came before it, so releasing and
//! acquiring take constant time. The graph is searched only when two accesses conflict and no barrier orders them.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_spirv::limits::MAX_CHECKED_RELEASES;

use super::stamp::Moment;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct NodeId(u32);

impl NodeId {
    pub const NOTHING: Self = Self(0);
    /// Stands in once the graph is full: it covers every access, so that no alarm is false.
    pub const EVERYTHING: Self = Self(u32::MAX);
}

/// The accesses of one workgroup that a release covers: each of the three is those before a moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cover {
    pub group_start: Moment,
    pub invocation: u32,
    pub own: Moment,
    pub subgroup: Moment,
    pub workgroup: Moment,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    cover: Cover,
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

    fn add(&mut self, cover: Cover, parents: [NodeId; 2]) -> NodeId {
        if parents.contains(&NodeId::EVERYTHING) || self.is_full() {
            return NodeId::EVERYTHING;
        }
        self.nodes.push(Node { cover, parents });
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
            _ => self.add(Cover::default(), [a, b]),
        }
    }

    /// What a location has released, after one more release by an invocation that had acquired `known`.
    pub fn release(&mut self, before: NodeId, cover: Cover, known: NodeId) -> NodeId {
        let last = self.node(before).cover;
        let newest = cover.own.max(cover.subgroup).max(cover.workgroup);
        let is_old_news = last == cover || last.group_start == cover.group_start && last.workgroup >= newest;
        if is_old_news && self.includes(before, known) { before } else { self.add(cover, [before, known]) }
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
    workgroups: BTreeMap<Moment, Moment>,
    agents: FxHashMap<(Moment, Agent), Moment>,
}

impl Search {
    pub fn new(from: NodeId, subgroup_size: u32) -> Self {
        let seen = FxHashSet::from_iter([NodeId::NOTHING, from]);
        Self { subgroup_size, pending: [from].into(), seen, workgroups: BTreeMap::new(), agents: FxHashMap::default() }
    }

    /// Whether what has been visited covers an access.
    pub fn covers(&self, moment: Moment, invocation: u32) -> bool {
        let Some((&start, &whole)) = self.workgroups.range(..=moment).next_back() else { return false };
        let until = |agent| self.agents.get(&(start, agent)).copied().unwrap_or(0);
        moment
            < whole
                .max(until(Agent::Invocation(invocation)))
                .max(until(Agent::Subgroup(invocation / self.subgroup_size)))
    }

    /// Visits one more node, if there is one.
    pub fn advance(&mut self, graph: &Graph) -> bool {
        let Some(Node { cover, parents }) = self.pending.pop_front().map(|id| graph.node(id)) else { return false };
        self.pending.extend(parents.into_iter().filter(|&parent| self.seen.insert(parent)));
        let raise = |known: &mut Moment, moment: Moment| *known = moment.max(*known);
        raise(self.workgroups.entry(cover.group_start).or_default(), cover.workgroup);
        let subgroup = Agent::Subgroup(cover.invocation / self.subgroup_size);
        for (agent, moment) in [(Agent::Invocation(cover.invocation), cover.own), (subgroup, cover.subgroup)] {
            if moment > cover.workgroup {
                raise(self.agents.entry((cover.group_start, agent)).or_default(), moment);
            }
        }
        true
    }
}
