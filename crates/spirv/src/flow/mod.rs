//! A function's control-flow graph, and its dominators. The function need not be valid.

mod dominators;
mod edges;

use std::ops::Range;

pub use dominators::Dominators;
pub use edges::{Block, DepthFirst, Edges};

use crate::{Id, Inst, InstIndex, Module, Op};

impl Inst<'_> {
    /// The labels that a terminator branches to, in its own order and with repeats.
    pub fn branch_targets(self) -> impl DoubleEndedIterator<Item = Id> + Clone {
        self.ids_from(match self.op() {
            Op::Branch => 0,
            Op::BranchConditional | Op::Switch => 1,
            _ => self.operand_count(),
        })
    }
}

/// What a header block declares.
#[derive(Clone, Copy, Debug)]
pub struct Merge {
    pub merge: Block,
    /// For a loop, its continue target.
    pub continuing: Option<Block>,
}

#[derive(Debug)]
pub struct Graph<'m> {
    module: &'m Module,
    ranges: Vec<Range<u32>>,
    /// The block of each instruction from the first label on.
    homes: Vec<Option<Block>>,
    merges: Vec<Option<Merge>>,
    /// Sorted, and without repeats.
    pub successors: Edges,
    pub predecessors: Edges,
    /// Whether a branch or a merge instruction names something that is no block here. Such an edge is left out.
    pub has_stray_label: bool,
}

impl<'m> Graph<'m> {
    /// `ranges` are the instructions of each block from its label to its terminator, in the module's order.
    /// `None` if there are none.
    pub fn new(module: &'m Module, ranges: Vec<Range<u32>>) -> Option<Self> {
        let (start, end) = (ranges.first()?.start, ranges.last()?.end);
        let mut homes = vec![None; (end - start) as usize];
        for (range, block) in ranges.iter().zip(0..) {
            homes[(range.start - start) as usize..(range.end - start) as usize].fill(Some(block));
        }
        let (merges, successors) = (Vec::with_capacity(ranges.len()), Edges::with_room_for(ranges.len()));
        let predecessors = Edges::default();
        let mut graph = Self { module, ranges, homes, merges, successors, predecessors, has_stray_label: false };
        let mut targets = Vec::new();
        for block in graph.blocks() {
            for label in graph.terminator(block).branch_targets() {
                targets.extend(graph.resolve(label));
            }
            targets.sort_unstable();
            targets.dedup();
            graph.successors.push(targets.drain(..));
            let merge = graph.read_merge(graph.merge_inst(block));
            graph.merges.push(merge);
        }
        graph.predecessors = graph.successors.reversed();
        Some(graph)
    }

    fn resolve(&mut self, label: Id) -> Option<Block> {
        let block = self.labelled(label);
        self.has_stray_label |= block.is_none();
        block
    }

    fn read_merge(&mut self, inst: Inst<'m>) -> Option<Merge> {
        let continuing = match inst.op() {
            Op::SelectionMerge => None,
            Op::LoopMerge => self.resolve(inst.id(1)),
            _ => return None,
        };
        Some(Merge { merge: self.resolve(inst.id(0))?, continuing })
    }

    pub fn blocks(&self) -> Range<Block> {
        0..self.ranges.len() as Block
    }

    /// A block's instructions, from its label to its terminator.
    pub fn range(&self, block: Block) -> Range<u32> {
        self.ranges[block as usize].clone()
    }

    pub fn label(&self, block: Block) -> Inst<'m> {
        self.module.inst(InstIndex(self.range(block).start))
    }

    pub fn terminator(&self, block: Block) -> Inst<'m> {
        self.module.inst(InstIndex(self.range(block).end - 1))
    }

    /// The instruction before the terminator, which in a header is its merge instruction.
    pub fn merge_inst(&self, block: Block) -> Inst<'m> {
        self.module.inst(InstIndex(self.range(block).end - 2))
    }

    pub fn merge(&self, block: Block) -> Option<Merge> {
        self.merges[block as usize]
    }

    #[inline]
    pub fn block_of(&self, inst: Inst<'_>) -> Option<Block> {
        *self.homes.get(inst.index().0.checked_sub(self.ranges[0].start)? as usize)?
    }

    pub fn labelled(&self, label: Id) -> Option<Block> {
        self.block_of(self.module.def(label).filter(|def| def.op() == Op::Label)?)
    }
}
