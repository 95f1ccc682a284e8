//! Optimisations of the kernel IR.

mod coalesce;
mod promote;
mod prune;
mod rewrite;
mod unroll;

pub use prune::find_used;
pub use unroll::trip_count;

use crate::kernel::Kernel;
use promote::Promotion;

pub fn optimise(kernel: Kernel) -> Kernel {
    let mut kernel = prune::prune(promote::promote(kernel, Promotion::FixedIndices));
    if kernel.body.has_loop() {
        kernel = unroll::unroll(kernel);
    }
    coalesce::coalesce(prune::prune(promote::promote(kernel, Promotion::AlsoSmall)))
}
