//! Gives each thread its own copy of a buffer that the shader only accumulates into, such as a histogram.
//!
//! If every access to a buffer is the same commutative atomic, and none of their results is used, nothing can tell when
//! each takes effect. So a thread collects its own in a *tally*, with no locked instruction and no cache line that
//! another wants, and adds that to the buffer when it has run its share of the dispatch.

use std::collections::BTreeMap;

use spirkit_ir::AtomicOp;

use super::find_used;
use crate::kernel::{Kernel, Op, Region};
use crate::resources::Tally;

/// A thread clears and scans its tally once for each dispatch, so it must be small, and small beside the dispatch.
const MAX_BYTES: u32 = 1 << 20;
const INVOCATIONS_PER_WORD: u64 = 4;

pub fn tally(mut kernel: Kernel) -> Kernel {
    let tables = &kernel.tables;
    let counts = [0, 1, 2].map(|axis| tables.known_group_count(axis).unwrap_or(0));
    let invocations =
        counts.into_iter().fold(tables.workgroup.into(), |all: u64, count| all.saturating_mul(count.into()));
    if invocations == 0 || tables.unaliased.is_empty() {
        return kernel;
    }
    for (selector, op) in accumulators(&kernel) {
        let Some(bytes) = kernel.tables.known_size(selector) else { continue };
        let is_small = bytes <= MAX_BYTES && u64::from(bytes / 4) * INVOCATIONS_PER_WORD <= invocations;
        if is_small && kernel.tables.unaliased.contains(&selector) {
            kernel.tables.slots.keep_tally(selector, op, bytes);
        }
    }
    kernel
}

/// The selectors of the slots that are only accumulated into, each with the operation that joins two tallies.
fn accumulators(kernel: &Kernel) -> Vec<(u32, AtomicOp)> {
    let is_used = find_used(kernel);
    let (mut joins, mut has_unknown_access) = (BTreeMap::new(), false);
    kernel.body.walk_insts(|value| {
        let node = &kernel.nodes[value];
        let Some(access) = node.op.access().map(|access| kernel.access(access)) else { return };
        match (access.region, kernel.constant(node.args[0])) {
            (Region::Private(_), _) => {}
            (Region::Slots, Some(selector)) if kernel.tables.slots.get(selector).is_some() => {
                let is_aligned = access.offset % 4 == 0 && access.strides.iter().all(|stride| stride % 4 == 0);
                let join = match node.op {
                    Op::Atomic(_, op) if access.element == 4 && is_aligned && !is_used[value.index()] => {
                        Tally::join_of(op)
                    }
                    _ => None,
                };
                let agreed = joins.entry(selector).or_insert(join);
                if *agreed != join {
                    *agreed = None;
                }
            }
            _ => has_unknown_access = true,
        }
    });
    if has_unknown_access {
        return Vec::new();
    }
    joins.into_iter().filter_map(|(selector, join)| Some((selector, join?))).collect()
}
