//! A function's blocks and edges.

use std::ops::Range;

use spirkit_spirv::{Id, Inst, InstIndex, Module, Op};

use crate::model::{Context, Function};

/// A block's position in its function.
pub type Block = u32;

/// For each block, a list of blocks.
pub struct Edges {
    starts: Vec<u32>,
    targets: Vec<Block>,
}

impl Edges {
    pub fn new() -> Self {
        Self { starts: vec![0], targets: Vec::new() }
    }

    /// Adds the list of the next block.
    pub fn push(&mut self, targets: impl IntoIterator<Item = Block>) {
        self.targets.extend(targets);
        self.starts.push(self.targets.len() as u32);
    }

    pub fn block_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of(&self, block: Block) -> &[Block] {
        &self.targets[self.starts[block as usize] as usize..self.starts[block as usize + 1] as usize]
    }

    /// The same edges backwards. Each list is sorted.
    pub fn reversed(&self) -> Self {
        let mut starts = vec![0; self.starts.len()];
        self.targets.iter().for_each(|&target| starts[target as usize] += 1);
        for block in 1..starts.len() {
            starts[block] += starts[block - 1];
        }
        let mut targets = vec![0; self.targets.len()];
        for from in (0..self.block_count() as Block).rev() {
            for &to in self.of(from) {
                starts[to as usize] -= 1;
                targets[starts[to as usize] as usize] = from;
            }
        }
        Self { starts, targets }
    }
}

/// What a header block declares.
#[derive(Clone, Copy)]
pub struct Merge {
    pub merge: Block,
    /// For a loop, its continue target.
    pub continuing: Option<Block>,
}

pub struct Graph<'a> {
    module: &'a Module,
    function: &'a Function,
    /// The block of each of the function's instructions.
    homes: Vec<Option<Block>>,
    merges: Vec<Option<Merge>>,
    /// Without repeats.
    pub successors: Edges,
    pub predecessors: Edges,
}

impl<'a> Graph<'a> {
    /// `None` if the function has no blocks, or names as a block something that is not one of them.
    pub fn new(cx: &Context<'a>, function: &'a Function) -> Option<Self> {
        function.blocks.first()?;
        let (start, mut homes) = (function.range.start, vec![None; function.range.len()]);
        for (range, block) in function.blocks.iter().zip(0..) {
            homes[(range.start - start) as usize..(range.end - start) as usize].fill(Some(block));
        }
        let mut graph = Self {
            module: cx.module,
            function,
            homes,
            merges: Vec::new(),
            successors: Edges::new(),
            predecessors: Edges::new(),
        };
        let mut targets = Vec::new();
        for block in graph.blocks() {
            let terminator = graph.terminator(block);
            let labels = match terminator.op() {
                Op::Branch => 0,
                Op::BranchConditional | Op::Switch => 1,
                _ => terminator.operand_count(),
            };
            for label in terminator.ids_from(labels) {
                targets.push(graph.labelled(label)?);
            }
            targets.sort_unstable();
            targets.dedup();
            graph.successors.push(targets.drain(..));
            let merge = graph.merge_inst(block);
            graph.merges.push(match merge.op() {
                Op::SelectionMerge => Some(Merge { merge: graph.labelled(merge.id(0))?, continuing: None }),
                Op::LoopMerge => {
                    Some(Merge { merge: graph.labelled(merge.id(0))?, continuing: Some(graph.labelled(merge.id(1))?) })
                }
                _ => None,
            });
        }
        graph.predecessors = graph.successors.reversed();
        Some(graph)
    }

    pub fn blocks(&self) -> Range<Block> {
        0..self.function.blocks.len() as Block
    }

    pub fn range(&self, block: Block) -> Range<u32> {
        self.function.blocks[block as usize].clone()
    }

    pub fn label(&self, block: Block) -> Inst<'a> {
        self.module.inst(InstIndex(self.range(block).start))
    }

    pub fn terminator(&self, block: Block) -> Inst<'a> {
        self.module.inst(InstIndex(self.range(block).end - 1))
    }

    /// The instruction before the terminator, which in a header is its merge instruction.
    pub fn merge_inst(&self, block: Block) -> Inst<'a> {
        self.module.inst(InstIndex(self.range(block).end - 2))
    }

    pub fn merge(&self, block: Block) -> Option<Merge> {
        self.merges[block as usize]
    }

    #[inline]
    pub fn block_of(&self, inst: Inst<'_>) -> Option<Block> {
        *self.homes.get(inst.index().0.checked_sub(self.function.range.start)? as usize)?
    }

    pub fn labelled(&self, label: Id) -> Option<Block> {
        self.block_of(self.module.def(label).filter(|def| def.op() == Op::Label)?)
    }
}
