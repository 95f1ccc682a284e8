//! How often each value is used, and which are only ever part of an index.

use spirkit_ir::scalar::{Num, Prim};

use super::{Shape, Shapes};
use crate::kernel::{End, Kernel, Op, Stmt, Value};

/// The most operations between a value that is only an index and its access.
const MAX_DEPTH: u8 = 12;

pub struct Uses {
    counts: Vec<u32>,
    /// For each value, the most operations between it and an access; beyond [`MAX_DEPTH`] if it has any other use.
    depths: Vec<u8>,
}

impl Uses {
    pub fn of(kernel: &Kernel, shapes: &Shapes) -> Self {
        let mut uses = Self { counts: vec![0; kernel.nodes.len()], depths: vec![0; kernel.nodes.len()] };
        let mut insts = Vec::new();
        kernel.body.walk(&mut |block| {
            insts.extend(block.insts());
            for stmt in &block.stmts {
                if let Stmt::When(condition, _) = stmt {
                    uses.note(&[*condition], u8::MAX);
                }
            }
            match &block.end {
                End::Jump(jump) => uses.note(&kernel.jumps[*jump].values, u8::MAX),
                End::Loop(looped) => {
                    [&looped.first, &looped.next].into_iter().for_each(|values| uses.note(values, u8::MAX))
                }
                End::Repeat | End::Open => {}
            }
        });
        // A block's instructions come before those of the blocks inside it, so this meets each value after its users.
        for &value in insts.iter().rev() {
            let node = &kernel.nodes[value];
            let is_integer = matches!(node.op, Op::Prim(prim, Num::I32) if !matches!(prim, Prim::IntToFloat(_)));
            if !is_integer || !matches!(shapes.of_value(value), Shape::Varying { .. }) {
                uses.depths[value.index()] = u8::MAX;
            }
            match node.op.access().map(|access| kernel.access(access).split(&node.args)) {
                Some((selector, indices, data)) => {
                    uses.note(indices, 1);
                    uses.note(data, u8::MAX);
                    uses.note(&[selector], u8::MAX);
                }
                None => uses.note(&node.args, uses.depths[value.index()].saturating_add(1)),
            }
        }
        uses
    }

    fn note(&mut self, values: &[Value], depth: u8) {
        for value in values {
            self.counts[value.index()] += 1;
            self.depths[value.index()] = self.depths[value.index()].max(depth);
        }
    }

    pub fn count(&self, value: Value) -> u32 {
        self.counts[value.index()]
    }

    /// Whether an instruction gives varying integers that only go into indices.
    pub fn is_only_an_index(&self, value: Value) -> bool {
        (1..=MAX_DEPTH).contains(&self.depths[value.index()])
    }
}
