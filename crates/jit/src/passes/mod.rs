//! Optimisations of the kernel IR.

mod batch;
mod coalesce;
mod promote;
mod prune;
mod rewrite;
mod unroll;

pub use prune::find_used;
pub use unroll::trip_count;

use crate::kernel::Kernel;
use promote::Promotion;

type Pass = fn(Kernel) -> Kernel;

/// In the order in which they run.
pub const PASSES: [(&str, Pass); 7] = [
    ("promote", |kernel| promote::promote(kernel, Promotion::FixedIndices)),
    ("prune", prune::prune),
    ("unroll", unroll::unroll),
    ("promote-again", |kernel| promote::promote(kernel, Promotion::AlsoSmall)),
    ("prune-again", prune::prune),
    ("batch", batch::batch),
    ("coalesce", coalesce::coalesce),
];

pub fn optimise(kernel: Kernel) -> Kernel {
    PASSES.iter().fold(kernel, |kernel, (_, pass)| pass(kernel))
}
