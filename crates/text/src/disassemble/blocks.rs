//! The order and nesting of a function's blocks, by its structured control flow.

use std::ops::Range;

use hashbrown::HashMap;
use spirkit_spirv::{Id, Inst, InstIndex, Module, Op, limits};

/// A run of instructions to print.
pub struct Run {
    pub instructions: Range<u32>,
    /// How deeply it nests, if it is a block.
    pub level: Option<usize>,
}

/// The whole module as runs: what lies between blocks, and the blocks in their own or in structured order.
pub fn runs(module: &Module, reorder: bool) -> Vec<Run> {
    let (mut runs, mut labels, mut done) = (Vec::new(), Vec::new(), 0);
    for inst in module.instructions() {
        match inst.op() {
            Op::Label => labels.push(inst.index().0),
            Op::FunctionEnd if !labels.is_empty() => {
                runs.push(Run { instructions: done..labels[0], level: None });
                done = inst.index().0;
                labels.push(done);
                runs.extend(function(module, &labels, reorder));
                labels.clear();
            }
            _ => {}
        }
    }
    runs.push(Run { instructions: done..module.instructions().len() as u32, level: None });
    runs
}

/// Reverse post-order, in which a header counts its merge block among its successors and visits it first, so that it
/// comes out after the whole construct. For `if (c) { a } b` that gives the header, `a` one level in, then `b`.
///
/// `bounds` holds the start of each block, then the end of the last.
fn function(module: &Module, bounds: &[u32], reorder: bool) -> Vec<Run> {
    let count = bounds.len() - 1;
    let inst = |index| module.inst(InstIndex(index));
    let by_label: HashMap<Id, usize> =
        (0..count).filter_map(|block| Some((inst(bounds[block]).result()?, block))).collect();
    let (mut levels, mut visited) = (vec![None; count], vec![false; count]);
    levels[0] = Some(0);

    let (mut order, mut stack) = (Vec::new(), vec![(0, false)]);
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            order.push(block);
        } else if !std::mem::replace(&mut visited[block], true) {
            stack.push((block, true));
            let (level, end) = (levels[block].unwrap_or(0), bounds[block + 1]);
            let merge = (end - bounds[block] > 2).then(|| inst(end - 2));
            let edges = edges(merge, inst(end - 1));
            let targets = || edges.iter().filter_map(|(label, deeper)| Some((*by_label.get(label)?, deeper)));
            for (target, deeper) in targets().rev() {
                levels[target].get_or_insert((level + deeper).min(2 * limits::MAX_CONTROL_FLOW_DEPTH));
            }
            stack.extend(targets().map(|(target, _)| (target, false)));
        }
    }
    order.reverse();
    order.extend((0..count).filter(|&block| !visited[block]));
    if !reorder {
        order.sort_unstable();
    }
    let run = |block: usize| Run { instructions: bounds[block]..bounds[block + 1], level: levels[block].or(Some(0)) };
    order.into_iter().map(run).collect()
}

/// A block's successors in the order in which they read best, each with how much deeper it nests.
fn edges(merge: Option<Inst<'_>>, terminator: Inst<'_>) -> Vec<(Id, usize)> {
    let merge = merge.filter(|inst| matches!(inst.op(), Op::SelectionMerge | Op::LoopMerge));
    let (first, deeper) = match terminator.op() {
        Op::Branch => (0, if merge.is_some_and(|inst| inst.op() == Op::LoopMerge) { 2 } else { 0 }),
        Op::BranchConditional | Op::Switch => (1, 2),
        _ => (usize::MAX, 0),
    };
    let mut edges: Vec<_> = terminator.ids_from(first).map(|label| (label, deeper)).collect();
    if let Some(merge) = merge {
        if merge.op() == Op::LoopMerge {
            edges.push((merge.id(1), 1));
        }
        edges.push((merge.id(0), 0));
    }
    edges
}
