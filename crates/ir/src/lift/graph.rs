//! A function's blocks as the module gives them, with what lifting needs to know of their graph.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirkit_spirv::flow::{self, Block, Dominators};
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
    /// How many reachable blocks branch to it, other than by a back edge.
    pub predecessors: usize,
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
        let ranges = graph.nodes.iter().map(|(_, node)| node.contents.start - 1..node.contents.end + 1).collect();
        let flow = flow::Graph::new(lifter.module, ranges).ok_or_else(|| malformed("the function has no body"))?;
        let reachable = graph.explore(&flow)?;
        graph.place_joins(&flow, &reachable)?;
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

    /// Gives the reachable blocks their ranks and predecessors, and returns them.
    fn explore(&mut self, flow: &flow::Graph<'m>) -> Result<Vec<NodeId<'m>>> {
        let reachable: Vec<_> = flow.successors.depth_first().postorder.into_iter().map(node_id).collect();
        reachable.iter().zip(0..).for_each(|(&node, rank)| self.nodes[node].rank = Some(rank));
        for &from in &reachable {
            for to in flow.successors.of(from.index() as Block).iter().copied().map(node_id) {
                if self.nodes[to].rank < self.nodes[from].rank {
                    self.nodes[to].predecessors += 1;
                }
            }
            let terminator = self.nodes[from].terminator;
            terminator.branch_targets().try_for_each(|label| self.node(label).map(drop)).at(terminator)?;
        }
        Ok(reachable)
    }

    fn place_joins(&mut self, flow: &flow::Graph<'m>, reachable: &[NodeId<'m>]) -> Result {
        let mut is_join: Vec<bool> = self.nodes.iter().map(|(_, node)| node.predecessors > 1).collect();
        for node in reachable.iter().map(|&node| &self.nodes[node]) {
            let mut declared: SmallVec<[Id; 4]> =
                node.merge.iter().flat_map(|merge| merge.ids_from(0).take(2)).collect();
            if node.terminator.op() == Op::Switch {
                declared.extend(node.terminator.branch_targets());
            }
            for label in declared {
                is_join[self.node(label).at(node.merge.unwrap_or(node.terminator))?.index()] = false;
            }
        }
        if is_join.contains(&true) {
            let dominators = Dominators::new(&flow.successors);
            for &join in reachable.iter().filter(|node| is_join[node.index()]) {
                let parent = dominators.parent(join.index() as Block).map_or(Self::ENTRY, node_id);
                self.nodes[parent].joins.push(join);
            }
        }
        Ok(())
    }
}

fn node_id<'m>(block: Block) -> NodeId<'m> {
    Handle::from_index(block as usize)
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
            predecessors: 0,
            rank: None,
            joins: Vec::new(),
        }
    }
}
