//! Loops that count up to a limit, and the bounds that this puts on everything that steps along with the count.
//!
//! In `for (i = lane; i < 1024; i += 64)`, with `lane` at most 63, there are at most 16 trips. So `i` is at most
//! 63 + 16 * 64 where it is tested, and 63 + 15 * 64 past the test. That holds of the lanes that have left too, which
//! go on stepping, because the loop ends when the last one leaves.

use rustc_hash::FxHashSet;
use spirkit_ir::scalar::{Num, Prim};

use super::range::SIGNED_MAX;
use super::{Kernel, Loop, Op, Stmt, Value};

pub struct Counting {
    /// At most how often the test lets a lane through.
    pub trips: u32,
    /// Whether nothing up to the test, nor the way out, depends on the bound of a parameter.
    pub is_tested_first: bool,
}

impl Kernel {
    /// What a loop adds to one of its parameters at each trip, if that is a constant.
    pub fn step_of(&self, looped: &Loop, at: usize) -> Option<u32> {
        let (stepped, step) = self.with_constant(*looped.next.get(at)?, Prim::Add)?;
        (stepped == looped.params[at]).then_some(step)
    }

    /// `None` unless the loop's first branch leaves when a counter reaches a limit. `bound` gives those of values.
    pub fn counting(&self, looped: &Loop, mut bound: impl FnMut(Value) -> u32) -> Option<Counting> {
        let stmts = &looped.body.stmts;
        let test = stmts.iter().position(|stmt| !matches!(stmt, Stmt::Inst(_)))?;
        let Stmt::When(leaves, exit) = &stmts[test] else { return None };

        // It stays while `counter < limit`, or until `limit < counter`.
        let stays = self.negated(*leaves);
        let comparison = &self.nodes[stays.unwrap_or(*leaves)];
        let largest = match comparison.op {
            Op::Prim(Prim::ULt, Num::I32) => u32::MAX,
            Op::Prim(Prim::SLt, Num::I32) => SIGNED_MAX,
            _ => return None,
        };
        let (left, right) = (comparison.args[0], comparison.args[1]);
        let (counter, limit) = if stays.is_some() { (left, right) } else { (right, left) };
        let at = looped.params.iter().position(|&param| param == counter)?;
        let step = self.step_of(looped, at).filter(|&step| step != 0)?;

        let end = bound(limit).min(largest).checked_add(stays.is_none().into())?;
        let trips = end.saturating_sub(self.constant(looped.first[at]).unwrap_or(0)).div_ceil(step);
        if bound(looped.first[at]).checked_add(step.checked_mul(trips)?)? > largest {
            return None;
        }
        // A sum may yet fold into the parameter itself, so it counts as one.
        let mut stepping: FxHashSet<Value> = looped.params.iter().copied().collect();
        let ignores_bounds = |value: Value| {
            let node = &self.nodes[value];
            if node.op == Op::Prim(Prim::Add, Num::I32) {
                stepping.insert(value);
                return true;
            }
            let is_comparison = matches!(node.op, Op::Prim(Prim::ULt | Prim::SLt, Num::I32));
            is_comparison || !node.args.iter().any(|arg| stepping.contains(arg))
        };
        let exits_at_once = exit.stmts.is_empty() && exit.as_loop().is_none();
        Some(Counting { trips, is_tested_first: exits_at_once && looped.body.insts().take(test).all(ignores_bounds) })
    }
}
