//! Estimates how many vector registers each part of a gang needs.

use super::{Shape, Shapes};
use crate::kernel::{Block, End, Kernel, Stmt, Value};

/// The most varying values that are alive at once in an innermost loop, or in the kernel if it has none.
pub fn pressure(kernel: &Kernel, shapes: &Shapes) -> usize {
    let mut most = None;
    kernel.body.walk(&mut |block| {
        if let Some(looped) = block.as_loop().filter(|looped| !looped.body.has_loop()) {
            let mut lives = Lives::default();
            looped.params.iter().for_each(|&param| lives.touch(param));
            lives.block(kernel, &looped.body);
            looped.next.iter().for_each(|&next| lives.touch(next));
            most = most.max(Some(lives.peak(shapes)));
        }
    });
    most.unwrap_or_else(|| {
        let mut lives = Lives::default();
        lives.block(kernel, &kernel.body);
        lives.peak(shapes)
    })
}

/// When each value is first and last mentioned.
#[derive(Default)]
struct Lives {
    spans: rustc_hash::FxHashMap<Value, (usize, usize)>,
    now: usize,
}

impl Lives {
    fn touch(&mut self, value: Value) {
        self.spans.entry(value).or_insert((self.now, 0)).1 = self.now;
    }

    fn block(&mut self, kernel: &Kernel, block: &Block) {
        for stmt in &block.stmts {
            self.now += 1;
            match stmt {
                Stmt::Inst(value) => {
                    kernel.nodes[*value].args.iter().chain([value]).for_each(|&value| self.touch(value))
                }
                Stmt::When(_, inner) | Stmt::Scope(_, inner) => self.block(kernel, inner),
            }
        }
        if let End::Jump(jump) = block.end {
            kernel.jumps[jump].values.iter().for_each(|&value| self.touch(value));
        }
        self.now += 1;
    }

    fn peak(&self, shapes: &Shapes) -> usize {
        let mut changes = vec![0isize; self.now + 2];
        for (_, &(first, last)) in
            self.spans.iter().filter(|(value, _)| matches!(shapes.of_value(**value), Shape::Varying { .. }))
        {
            changes[first] += 1;
            changes[last] -= 1;
        }
        let live = changes.iter().scan(0, |live, change| {
            *live += change;
            Some(*live as usize)
        });
        live.max().unwrap_or(0)
    }
}
