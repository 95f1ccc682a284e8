//! Finds the loops that may wait for another invocation, and so must let the other gangs run.

use crate::kernel::{Block, End, Kernel, Loop, Op, Stability, Stmt, Value};
use crate::passes::trip_count;

/// A loop of at most this many trips ends whether or not anyone else runs.
const SHORT_LOOP: u32 = 64;

pub struct Polling {
    /// Whether each value may depend on an atomic or a volatile load.
    tainted: Vec<bool>,
    pub anywhere: bool,
}

fn reads_others(kernel: &Kernel, value: Value) -> bool {
    let op = kernel.nodes[value].op;
    !matches!(op, Op::Store(_))
        && op.access().is_some_and(|access| kernel.access(access).stability == Stability::Volatile)
}

impl Polling {
    pub fn of(kernel: &Kernel) -> Self {
        let mut polling = Self { tainted: vec![false; kernel.nodes.len()], anywhere: false };
        let mut has_source = false;
        kernel.body.walk_insts(|value| has_source |= reads_others(kernel, value));
        if has_source {
            while polling.spread(kernel, &kernel.body) {}
            let mut anywhere = false;
            kernel
                .body
                .walk(&mut |block| anywhere |= block.as_loop().is_some_and(|looped| polling.decides(kernel, looped)));
            polling.anywhere = anywhere;
        }
        polling
    }

    pub fn polls(&self, kernel: &Kernel, looped: &Loop) -> bool {
        self.anywhere && self.decides(kernel, looped)
    }

    fn decides(&self, kernel: &Kernel, looped: &Loop) -> bool {
        let (mut reads, mut branches) = (false, false);
        looped.body.walk(&mut |block| {
            reads |= block.insts().any(|value| reads_others(kernel, value));
            branches |= block
                .stmts
                .iter()
                .any(|stmt| matches!(stmt, Stmt::When(condition, _) if self.tainted[condition.index()]));
        });
        reads && branches && trip_count(kernel, looped, SHORT_LOOP).is_none()
    }

    fn flow(&mut self, into: &[Value], from: &[Value]) -> bool {
        into.iter().zip(from).fold(false, |changed, (into, from)| {
            changed | (self.tainted[from.index()] && !std::mem::replace(&mut self.tainted[into.index()], true))
        })
    }

    /// Says whether a loop's parameter was newly tainted, so that another round is needed.
    fn spread(&mut self, kernel: &Kernel, block: &Block) -> bool {
        let mut changed = false;
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(value) => {
                    let inherits = kernel.nodes[*value].args.iter().any(|arg| self.tainted[arg.index()]);
                    self.tainted[value.index()] = inherits || reads_others(kernel, *value);
                }
                Stmt::When(_, inner) | Stmt::Scope(_, inner) => changed |= self.spread(kernel, inner),
            }
        }
        match &block.end {
            End::Jump(jump) => {
                _ = self.flow(&kernel.scopes[kernel.jumps[*jump].label].results, &kernel.jumps[*jump].values)
            }
            End::Loop(looped) => {
                self.flow(&looped.params, &looped.first);
                changed |= self.spread(kernel, &looped.body) | self.flow(&looped.params, &looped.next);
            }
            End::Repeat | End::Open => {}
        }
        changed
    }
}
