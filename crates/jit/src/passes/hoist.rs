//! Moves loads out of the loops in which they do not change, with the arithmetic that they need.
//!
//! The vectoriser does that by itself for arithmetic, but a load comes with checks and branches, which stay where they
//! are. Every pure instruction is total, so it may run before a loop that then takes no trip.

use rustc_hash::FxHashSet;

use crate::kernel::{Block, Effort, End, Kernel, Loop, Stmt, Value};

pub fn hoist(mut kernel: Kernel) -> Kernel {
    if kernel.tables.effort == Effort::Thorough {
        let mut body = std::mem::replace(&mut kernel.body, Block { stmts: Vec::new(), end: End::Open });
        hoist_within(&kernel, &mut body);
        kernel.body = body;
    }
    kernel
}

fn hoist_within(kernel: &Kernel, block: &mut Block) {
    block.children_mut().for_each(|child| hoist_within(kernel, child));
    // What has left an inner loop stands at the start of the scope around that, and may go further from this block.
    for mut stmt in std::mem::take(&mut block.stmts) {
        if let Stmt::Scope(_, inner) = &mut stmt {
            let leading = inner.stmts.iter().take_while(|stmt| matches!(stmt, Stmt::Inst(_))).count();
            block.stmts.extend(inner.stmts.drain(..leading));
        }
        block.stmts.push(stmt);
    }
    if let End::Loop(looped) = &mut block.end {
        block.stmts.extend(take_invariants(kernel, looped));
    }
}

/// Of those that the body runs whenever it gets that far.
fn take_invariants(kernel: &Kernel, looped: &mut Loop) -> Vec<Stmt> {
    let mut changing: FxHashSet<Value> = looped.params.iter().copied().collect();
    let is_invariant = |stmt: &mut Stmt| match stmt {
        Stmt::Inst(value) => {
            let node = &kernel.nodes[*value];
            let is_invariant = kernel.is_pure(node.op) && !node.args.iter().any(|arg| changing.contains(arg));
            if !is_invariant {
                changing.insert(*value);
            }
            is_invariant
        }
        Stmt::Scope(label, _) => {
            changing.extend(&kernel.scopes[*label].results);
            false
        }
        Stmt::When(..) => false,
    };
    looped.body.stmts.extract_if(.., is_invariant).collect()
}
