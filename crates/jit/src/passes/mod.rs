//! Optimisations of the kernel IR.

mod batch;
mod coalesce;
mod hoist;
mod promote;
mod prune;
mod rewrite;
mod tally;
mod unroll;

pub use prune::find_used;

use crate::kernel::Kernel;
use promote::Promotion;

type Pass = fn(Kernel) -> Kernel;

/// In the order in which they run.
pub const PASSES: [(&str, Pass); 9] = [
    ("promote", |kernel| promote::promote(kernel, Promotion::FixedIndices)),
    ("prune", prune::prune),
    ("unroll", unroll::unroll),
    ("promote-again", |kernel| promote::promote(kernel, Promotion::AlsoSmall)),
    ("prune-again", prune::prune),
    ("batch", batch::batch),
    ("hoist", hoist::hoist),
    ("coalesce", coalesce::coalesce),
    ("tally", tally::tally),
];

pub fn optimise(mut kernel: Kernel) -> Kernel {
    check(&kernel, "flatten");
    for (name, pass) in PASSES {
        kernel = pass(kernel);
        check(&kernel, name);
    }
    kernel
}

fn check(kernel: &Kernel, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(error) = kernel.verify()
    {
        panic!("the kernel is malformed after `{pass}`: {error}");
    }
}
