//! Unrolls loops whose trip count is a small constant.
//!
//! A loop that indexes a private array gets a larger budget, since fixed indices let the array live in registers.
//! So does one with a barrier, whose counter usually decides which lanes pair up.

use super::promote::Cells;
use super::rewrite::{Repetition, Rewriter, rewrite};
use crate::kernel::{Block, Kernel, Loop, Op, Region, Stmt, Tables};

/// In instructions, for one loop.
const PLAIN_BUDGET: usize = 400;
const BARRIER_BUDGET: usize = 2560;
const ARRAY_BUDGET: usize = 4096;
/// What all loops together may add to a kernel, beyond its own size.
const KERNEL_BUDGET: usize = 12_000;
const MAX_TRIPS: u32 = 256;

pub fn unroll(kernel: Kernel) -> Kernel {
    if !kernel.body.has_loop() {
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
        let mut inside = rustc_hash::FxHashSet::default();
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
        let tables = &rewriter.new.kernel.tables;
        let mut budget = PLAIN_BUDGET;
        looped.body.walk_insts(|value| match old.nodes[value].op {
            Op::Barrier => budget = budget.max(BARRIER_BUDGET),
            op if is_indexed_private(tables, op) => budget = ARRAY_BUDGET,
            _ => {}
        });
        let growth = trips as usize * inside.len();
        if trips > 1 && (trips as usize * unrolled_size(old, &looped.body) > budget || growth > self.budget) {
            return 0;
        }
        self.budget = self.budget.saturating_sub(growth);
        trips + 1
    }
}

fn is_indexed_private(tables: &Tables, op: Op) -> bool {
    op.access()
        .map(|access| &tables.accesses[access])
        .is_some_and(|access| matches!(access.region, Region::Private(_)) && !access.strides.is_empty())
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
