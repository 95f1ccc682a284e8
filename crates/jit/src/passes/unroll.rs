//! Unrolls loops whose trip count is a small constant.
//!
//! A loop gets a larger budget where knowing its counter gains more: if that indexes a private array, which can then
//! live in registers; if it decides which lanes pair up between barriers; or if it walks the taps of a stencil, whose
//! rows the parts of a gang then share.

use rustc_hash::FxHashSet;

use super::promote::Cells;
use super::rewrite::{Repetition, Rewriter, rewrite};
use crate::kernel::{Block, Effort, Kernel, Loop, Op, Region, Stability, Stmt, Tables, Value};
use crate::resources::Slot;

/// In instructions, for one loop.
const PLAIN_BUDGET: usize = 400;
const STENCIL_BUDGET: usize = 2000;
const BARRIER_BUDGET: usize = 2560;
const ARRAY_BUDGET: usize = 4096;
/// What all loops together may add to a kernel, beyond its own size.
const KERNEL_BUDGET: usize = 12_000;
const MAX_TRIPS: u32 = 256;
const MAX_STENCIL_TRIPS: u32 = 7;

pub fn unroll(kernel: Kernel) -> Kernel {
    if kernel.tables.effort == Effort::Quick || !kernel.body.has_loop() {
        return kernel;
    }
    let budget = KERNEL_BUDGET + kernel.nodes.len();
    rewrite(kernel, Cells::default(), Repetition::Complete(Unroller { budget }))
}

pub struct Unroller {
    budget: usize,
}

impl Unroller {
    /// How many times to copy the body in front of the loop: none, or enough for the loop to vanish.
    pub fn copies(&mut self, rewriter: &mut Rewriter<'_>, looped: &Loop) -> u32 {
        let old = rewriter.old;
        let mut inside = FxHashSet::default();
        looped.body.walk(&mut |block| {
            inside.extend(block.insts());
            inside.extend(block.as_loop().into_iter().flat_map(|inner| &inner.params));
            for stmt in &block.stmts {
                if let Stmt::Scope(label, _) = stmt {
                    inside.extend(&old.scopes[*label].results);
                }
            }
        });
        // What is defined before the loop may have become constant in this copy of the code around it.
        let mut is_guess = false;
        let mut known = |value| {
            if inside.contains(&value) {
                return None;
            }
            let new = rewriter.value(value);
            let kernel = &rewriter.new.kernel;
            // In `for (i = local_index; i < 512; i += 128)`, the lane that starts at zero takes the most trips. If that
            // guess is wrong, what is left of the loop follows the copies.
            let starts_low = looped.first.contains(&value) && kernel.bound(new) <= kernel.tables.last_local_index();
            is_guess |= starts_low && kernel.constant(new).is_none();
            kernel.constant(new).or(starts_low.then_some(0))
        };
        let Some(trips) = old.count_trips(looped, MAX_TRIPS, &mut known) else { return 0 };
        if is_guess && trips == 0 {
            return 0;
        }
        let budget = budget(old, &rewriter.new.kernel.tables, looped, trips);
        let growth = trips as usize * inside.len();
        if trips > 1 && (trips as usize * unrolled_size(old, &looped.body) > budget || growth > self.budget) {
            return 0;
        }
        self.budget = self.budget.saturating_sub(growth);
        trips + 1
    }
}

/// How many instructions the loop may become.
fn budget(kernel: &Kernel, tables: &Tables, looped: &Loop, trips: u32) -> usize {
    let mut from_params: FxHashSet<Value> = looped.params.iter().copied().collect();
    let (mut waits, mut walks_private, mut walks_workgroup, mut walks_input) = (false, false, false, false);
    looped.body.walk(&mut |block| {
        for value in block.insts() {
            let node = &kernel.nodes[value];
            let depends = |args: &[Value]| args.iter().any(|arg| from_params.contains(arg));
            waits |= node.op == Op::Barrier;
            match node.op.access().map(|access| &tables.accesses[access]) {
                Some(access) if depends(access.split(&node.args).1) => {
                    let slot = kernel.constant(node.args[0]).and_then(|selector| tables.slots.get(selector));
                    walks_private |= matches!(access.region, Region::Private(_));
                    walks_workgroup |= matches!(slot, Some(Slot::Workgroup { .. }));
                    walks_input |= access.stability == Stability::Invariant;
                }
                None if depends(&node.args) => _ = from_params.insert(value),
                _ => {}
            }
        }
        if let Some(inner) = block.as_loop().filter(|inner| inner.first.iter().any(|first| from_params.contains(first)))
        {
            from_params.extend(&inner.params);
        }
    });
    if walks_private {
        ARRAY_BUDGET
    } else if waits && walks_workgroup {
        BARRIER_BUDGET
    } else if walks_input && !waits && trips <= MAX_STENCIL_TRIPS {
        STENCIL_BUDGET
    } else {
        PLAIN_BUDGET
    }
}

/// The block's size if the counted loops in it were unrolled too. Any other loop makes it too large to be worth it.
fn unrolled_size(kernel: &Kernel, block: &Block) -> usize {
    const UNCOUNTED: usize = PLAIN_BUDGET / 2;
    const ATOMIC: usize = 32;
    let nested = block.stmts.iter().map(|stmt| match stmt {
        Stmt::Inst(value) if matches!(kernel.nodes[*value].op, Op::Atomic(..)) => ATOMIC,
        Stmt::Inst(_) => 1,
        Stmt::When(_, inner) | Stmt::Scope(_, inner) => 1 + unrolled_size(kernel, inner),
    });
    let looped = block.as_loop().map_or(0, |inner| {
        let size = unrolled_size(kernel, &inner.body);
        kernel.trip_count(inner, MAX_TRIPS).map_or(size + UNCOUNTED, |trips| size * trips.max(1) as usize)
    });
    (nested.sum::<usize>() + looped).min(1 << 20)
}
