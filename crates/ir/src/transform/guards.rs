//! Flattens control flow, so that loops and early exits take their usual shapes.
//!
//! An `If` with an arm that only jumps away becomes a guard, and its other arm follows it. A loop that continues only
//! from the end of its body takes its continuing block into the body, and is left with one that only passes its
//! parameters on.

use rustc_hash::FxHashMap;

use crate::{BlockId, Editor, InstId, Op, Target, Terminator};

pub fn run(editor: &mut Editor) {
    let (blocks, mut jumps) = (editor.function.live_blocks(), FxHashMap::default());
    for target in blocks.iter().filter_map(|&block| editor.function.blocks[block].terminator.target()) {
        *jumps.entry(target).or_default() += 1;
    }
    for block in blocks.into_iter().rev() {
        let mut insts = Vec::with_capacity(editor.function.blocks[block].insts.len());
        for inst in std::mem::take(&mut editor.function.blocks[block].insts) {
            insts.push(inst);
            match editor.function.insts[inst].op {
                Op::If { then, otherwise } => {
                    let Some(arm) = arm_to_hoist(editor, inst, [then, otherwise], &jumps) else { continue };
                    if let Some(terminator) = hoist(editor, inst, arm, &mut insts) {
                        editor.function.blocks[block].terminator = terminator;
                        editor.function.blocks[block].origin = editor.function.blocks[arm].origin;
                        break;
                    }
                }
                Op::Loop { body, continuing } => {
                    merge_continuing(editor, inst, body, continuing, &jumps);
                }
                _ => {}
            }
        }
        editor.function.blocks[block].insts = insts;
    }
}

fn arm_to_hoist(editor: &Editor, inst: InstId, arms: [BlockId; 2], jumps: &FxHashMap<Target, u32>) -> Option<BlockId> {
    let blocks = &editor.function.blocks;
    let target = |arm: BlockId| blocks[arm].terminator.target();
    let is_exit = |arm: BlockId| target(arm) == Some(Target::Exit(inst));
    // How well an arm reads as a guard.
    let rank = |arm: BlockId| match (target(arm), &blocks[arm].terminator) {
        _ if is_exit(arm) || !blocks[arm].insts.is_empty() => 0,
        (Some(Target::Exit(outer)), _) if matches!(editor.function.insts[outer].op, Op::If { .. }) => 0,
        (Some(Target::Repeat(_) | Target::FallThrough(_)), _) | (_, Terminator::Unreachable) => 0,
        (Some(Target::Continue(_)), _) => 1,
        _ => 2,
    };
    let [guard, other] = if rank(arms[1]) >= rank(arms[0]) { [arms[1], arms[0]] } else { arms };
    let exits = jumps.get(&Target::Exit(inst)).copied().unwrap_or(0);
    if rank(guard) > 0 && exits == u32::from(is_exit(other)) { Some(other) } else { None }
}

/// Moves an arm out. If it does not return to the `If`'s end, this gives the terminator that now ends the block.
fn hoist(editor: &mut Editor, inst: InstId, arm: BlockId, insts: &mut Vec<InstId>) -> Option<Terminator> {
    insts.append(&mut editor.function.blocks[arm].insts);
    let terminator =
        std::mem::replace(&mut editor.function.blocks[arm].terminator, Terminator::jump(Target::Exit(inst), &[]));
    let results = std::mem::take(&mut editor.function.insts[inst].results);
    if terminator.target() != Some(Target::Exit(inst)) {
        return Some(terminator);
    }
    for (&result, &value) in results.iter().zip(terminator.values()) {
        editor.replace(result, value);
    }
    None
}

fn merge_continuing(
    editor: &mut Editor,
    inst: InstId,
    body: BlockId,
    continuing: BlockId,
    jumps: &FxHashMap<Target, u32>,
) {
    let blocks = &mut editor.function.blocks;
    let is_last = blocks[body].terminator.target() == Some(Target::Continue(inst));
    let repeats =
        blocks[continuing].terminator.target() == Some(Target::Repeat(inst)) && jumps[&Target::Repeat(inst)] == 1;
    if jumps.get(&Target::Continue(inst)).is_some_and(|&count| count > 1 || !is_last || !repeats) {
        return;
    }
    let insts = std::mem::take(&mut blocks[continuing].insts);
    let params = std::mem::take(&mut blocks[continuing].params);
    let repeat = std::mem::replace(&mut blocks[continuing].terminator, Terminator::Unreachable);
    if is_last {
        blocks[body].insts.extend(insts);
        let old =
            std::mem::replace(&mut blocks[body].terminator, Terminator::jump(Target::Continue(inst), repeat.values()));
        for (&param, &value) in params.iter().zip(old.values()) {
            editor.replace(param, value);
        }
        let next: Vec<_> = repeat
            .values()
            .iter()
            .map(|&it| editor.function.add_param(continuing, editor.function.values[it].ty))
            .collect();
        editor.function.blocks[continuing].terminator = Terminator::jump(Target::Repeat(inst), &next);
    }
}
