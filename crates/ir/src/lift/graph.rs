//! A function's control-flow graph, as the module gives it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirkit_spirv::{Id, Inst, InstIndex, Op};

use super::Lifter;
use crate::error::{Locate, Result, malformed};
use crate::{Arena, Handle};

pub(super) type NodeId<'m> = Handle<Node<'m>>;

/// One of SPIR-V's blocks.
pub(super) struct Node<'m> {
    pub label: Id,
    /// The instructions between the label and the terminator.
    pub contents: Range<u32>,
    pub terminator: Inst<'m>,
    pub merge: Option<Inst<'m>>,
    pub phis: Vec<Inst<'m>>,
    /// The last line instruction before it. Some producers do not repeat the line in each block.
    pub line: Option<Inst<'m>>,
    /// The reachable blocks that branch to it, other than by a back edge.
    pub predecessors: SmallVec<[NodeId<'m>; 2]>,
    /// Lower than that of every block from which it is reached, back edges aside. `None` if it is unreachable.
    pub rank: Option<u32>,
    /// The blocks that it immediately dominates, and where paths meet although no merge instruction says so.
    pub joins: Vec<NodeId<'m>>,
}

#[derive(Default)]
pub(super) struct Graph<'m> {
    pub parameters: Vec<Inst<'m>>,
    /// The first is the entry block.
    pub nodes: Arena<Node<'m>>,
    by_label: FxHashMap<Id, NodeId<'m>>,
    /// By a phi and the label of a predecessor.
    incoming: FxHashMap<(InstIndex, Id), Id>,
}

impl<'m> Graph<'m> {
    pub const ENTRY: NodeId<'m> = Handle::from_index(0);

    pub fn new(lifter: &mut Lifter<'m>, function: Inst<'m>) -> Result<Self> {
        let mut graph = Self::default();
        graph.read(lifter, function)?;
        if graph.nodes.is_empty() {
            return Err(malformed("the function has no body"));
        }
        let postorder = graph.explore()?;
        graph.place_joins(lifter, &postorder)?;
        Ok(graph)
    }

    pub fn node(&self, label: Id) -> Result<NodeId<'m>> {
        self.by_label
            .get(&label)
            .copied()
            .ok_or_else(|| malformed(format_args!("{label} is no block of this function")))
    }

    /// The value that a phi takes when it is reached from `from`.
    pub fn incoming(&self, phi: Inst<'m>, from: NodeId<'m>) -> Result<Id> {
        let label = self.nodes[from].label;
        let value = self.incoming.get(&(phi.index(), label)).copied();
        value.ok_or_else(|| malformed(format_args!("the phi has no value for its predecessor {label}"))).at(phi)
    }

    fn read(&mut self, lifter: &mut Lifter<'m>, function: Inst<'m>) -> Result {
        let (mut open, mut line) = (None::<Node<'m>>, None);
        for inst in (function.index().0 + 1..).map_while(|index| lifter.module.get(InstIndex(index))) {
            lifter.spend(1 + inst.operand_count() / 4)?;
            let index = inst.index().0;
            match (inst.op(), &mut open) {
                (Op::FunctionEnd, None) => return Ok(()),
                (Op::FunctionParameter, None) if self.nodes.is_empty() => self.parameters.push(inst),
                (Op::Label, None) => open = Some(Node::new(inst, line)),
                (Op::Label | Op::Function | Op::FunctionEnd, Some(_)) => {
                    return Err(malformed("the block before this has no terminator")).at(inst);
                }
                (Op::Phi, Some(node)) => {
                    node.phis.push(inst);
                    let pairs = inst.args().as_chunks().0.iter();
                    self.incoming.extend(pairs.map(|&[value, label]| ((inst.index(), Id(label)), Id(value))));
                }
                (Op::SelectionMerge | Op::LoopMerge, Some(node)) => node.merge = Some(inst),
                _ if inst.changes_line() => line = Some(inst),
                (op, Some(node)) if op.is_terminator() => {
                    (node.contents.end, node.terminator) = (index, inst);
                    self.by_label.insert(node.label, self.nodes.next_handle());
                    open.take().map(|node| self.nodes.push(node));
                }
                (_, Some(_)) | (Op::ExtInst, None) => {}
                (op, None) => return Err(malformed(format_args!("{op} is outside any block"))).at(inst),
            }
        }
        Err(malformed("the function has no end"))
    }

    /// Finds the reachable blocks with their predecessors, and returns them by rank.
    fn explore(&mut self) -> Result<Vec<NodeId<'m>>> {
        let mut entered = vec![false; self.nodes.len()];
        let (mut stack, mut postorder) =
            (vec![(Self::ENTRY, successors(self.nodes[Self::ENTRY].terminator))], Vec::new());
        entered[0] = true;
        while let Some((from, rest)) = stack.last_mut() {
            let from = *from;
            let Some(label) = rest.next() else {
                self.nodes[from].rank = Some(postorder.len() as u32);
                postorder.push(from);
                stack.pop();
                continue;
            };
            let to = self.node(label).at(self.nodes[from].terminator)?;
            if !std::mem::replace(&mut entered[to.index()], true) {
                stack.push((to, successors(self.nodes[to].terminator)));
            }
        }
        for &from in &postorder {
            for label in successors(self.nodes[from].terminator) {
                let to = self.node(label)?;
                if self.nodes[to].rank < self.nodes[from].rank && self.nodes[to].predecessors.last() != Some(&from) {
                    self.nodes[to].predecessors.push(from);
                }
            }
        }
        Ok(postorder)
    }

    fn place_joins(&mut self, lifter: &mut Lifter<'m>, postorder: &[NodeId<'m>]) -> Result {
        let mut is_join: Vec<bool> = self.nodes.iter().map(|(_, node)| node.predecessors.len() > 1).collect();
        for node in postorder.iter().map(|&node| &self.nodes[node]) {
            let cases = successors(node.terminator).filter(|_| node.terminator.op() == Op::Switch);
            for label in node.merge.iter().flat_map(|merge| merge.ids_from(0).take(2)).chain(cases) {
                is_join[self.node(label).at(node.merge.unwrap_or(node.terminator))?.index()] = false;
            }
        }
        if !is_join.contains(&true) {
            return Ok(());
        }
        let mut dominators = vec![Self::ENTRY; self.nodes.len()];
        for &node in postorder.iter().rev() {
            let Some((&first, others)) = self.nodes[node].predecessors.split_first() else { continue };
            let mut common = first;
            for mut other in others.iter().copied() {
                while other != common {
                    lifter.spend(1)?;
                    let later = if self.nodes[other].rank < self.nodes[common].rank { &mut other } else { &mut common };
                    *later = dominators[later.index()];
                }
            }
            dominators[node.index()] = common;
            if is_join[node.index()] {
                self.nodes[common].joins.push(node);
            }
        }
        Ok(())
    }
}

impl<'m> Node<'m> {
    fn new(label: Inst<'m>, line: Option<Inst<'m>>) -> Self {
        let first = label.index().0 + 1;
        Self {
            label: label.result().unwrap_or_default(),
            contents: first..first,
            terminator: label,
            merge: None,
            phis: Vec::new(),
            line,
            predecessors: SmallVec::new(),
            rank: None,
            joins: Vec::new(),
        }
    }
}

fn successors(terminator: Inst<'_>) -> impl Iterator<Item = Id> {
    terminator.ids_from(match terminator.op() {
        Op::Branch => 0,
        Op::BranchConditional | Op::Switch => 1,
        _ => terminator.operand_count(),
    })
}
