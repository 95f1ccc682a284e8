//! Repeats the body of a loop in which each lane walks an array of its own, so that several of its steps are one row.
//!
//! Such a load is a gather at every step. With the body repeated, the loads are adjacent and `coalesce` joins them.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::scalar::Prim;

use super::coalesce::ROW_BYTES;
use super::promote::Cells;
use super::rewrite::{Carrier, Repetition, rewrite};
use crate::analysis::{Gang, Shapes};
use crate::kernel::{Effort, End, Kernel, Loop, Op, Region, Stability, Value};

const MAX_BODY: usize = 64;
const MAX_COPIES: u32 = 4;

pub fn batch(kernel: Kernel) -> Kernel {
    if kernel.tables.effort == Effort::Quick {
        return kernel;
    }
    let (mut shapes, mut copies) = (None, FxHashMap::default());
    kernel.body.walk(&mut |block| {
        let Some(looped) =
            block.as_loop().filter(|looped| matches!(looped.body.end, End::Repeat) && !looped.body.has_loop())
        else {
            return;
        };
        for (indices, count) in walks(&kernel, looped) {
            let shapes = shapes.get_or_insert_with(|| Shapes::of(&kernel, Gang::narrowest(&kernel)));
            if indices.iter().any(|&index| !matches!(shapes.likely_step(shapes.of_value(index)), Some(0 | 1))) {
                copies.insert(Carrier::of_loop(looped), count);
            }
        }
    });
    if copies.is_empty() {
        kernel
    } else {
        super::prune::prune(rewrite(kernel, Cells::default(), Repetition::Partial(copies)))
    }
}

/// The loads that advance by less than a row at each step: their indices, and how many steps fill a row.
fn walks<'a>(kernel: &'a Kernel, looped: &Loop) -> Vec<(&'a [Value], u32)> {
    let (mut inside, mut writes) = (looped.params.iter().copied().collect::<FxHashSet<_>>(), false);
    looped.body.walk_insts(|value| {
        inside.insert(value);
        writes |= kernel.nodes[value].op.has_effect();
    });
    if inside.len() > MAX_BODY {
        return Vec::new();
    }
    let counters =
        looped.params.iter().zip(&looped.next).filter_map(|(&param, &next)| {
            kernel.with_constant(next, Prim::Add).filter(|&(counter, _)| counter == param)
        });
    let mut steps: FxHashMap<Value, u32> = counters.collect();
    let mut found = Vec::new();
    for value in looped.body.insts() {
        let node = &kernel.nodes[value];
        let step = |value: &Value| steps.get(value).copied().or((!inside.contains(value)).then_some(0));
        let own = match (node.op, node.args.iter().map(step).collect::<Option<Vec<u32>>>()) {
            (_, None) => continue,
            (op, Some(steps)) if kernel.is_pure(op) && steps.iter().all(|&step| step == 0) => 0,
            (Op::Prim(Prim::Add, _), Some(steps)) => steps[0].wrapping_add(steps[1]),
            (Op::Load(access), Some(steps)) => {
                let access = kernel.access(access);
                let bytes: u64 = steps[1..]
                    .iter()
                    .zip(&access.strides)
                    .map(|(&step, &stride)| u64::from(step) * u64::from(stride))
                    .sum();
                let may_join =
                    access.stability == Stability::Invariant || access.stability == Stability::Plain && !writes;
                if may_join
                    && !matches!(access.region, Region::Private(_))
                    && (1..=ROW_BYTES as u64 / 2).contains(&bytes)
                {
                    found.push((access.split(&node.args).1, (ROW_BYTES as u32 / bytes as u32).min(MAX_COPIES)));
                }
                continue;
            }
            _ => continue,
        };
        steps.insert(value, own);
    }
    found
}
