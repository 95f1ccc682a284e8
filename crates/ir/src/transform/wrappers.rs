//! Removes the switch with one case, or the loop that never repeats, in which an optimiser wraps an inlined function.
//!
//! The wrapper is there so that a `return` can become a `break`. Where each of those is under `If`s alone, what follows
//! such an `If` moves into its other arm, and the breaks become the arms' ordinary ends.

use crate::{BlockId, Editor, Function, InstId, Op, Target, Terminator, TypeId};

/// Each break may nest the rest one level deeper, so a wrapper with more of them, or more levels than this, stays.
const MOST_BREAKS: usize = 6;
const MOST_LEVELS: usize = 10;

pub fn run(editor: &mut Editor) {
    for block in editor.function.live_blocks().into_iter().rev() {
        if editor.function.blocks[block].insts.iter().all(|&inst| wrapped_body(editor.function, inst).is_none()) {
            continue;
        }
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut editor.function.blocks[block].insts) {
            let Some(body) = removable_body(editor.function, inst) else {
                insts.push(inst);
                continue;
            };
            let results = editor.function.insts[inst].results.clone();
            let types: Vec<_> = results.iter().map(|&result| editor.ty(result)).collect();
            nest(editor, body, Target::Exit(inst), &types);
            insts.append(&mut editor.function.blocks[body].insts);
            let end = editor.function.blocks[body].terminator.clone();
            if end.target() != Some(Target::Exit(inst)) {
                editor.function.blocks[block].terminator = end;
                break;
            }
            results.iter().zip(end.values()).for_each(|(&result, &value)| editor.replace(result, value));
        }
        editor.function.blocks[block].insts = insts;
    }
}

fn wrapped_body(function: &Function, inst: InstId) -> Option<BlockId> {
    match function.insts[inst].op {
        Op::Switch(ref cases) if cases.len() == 1 => Some(cases[0].block),
        Op::Loop { body, .. } if function.blocks[body].params.is_empty() => Some(body),
        _ => None,
    }
}

fn removable_body(function: &Function, inst: InstId) -> Option<BlockId> {
    let body = wrapped_body(function, inst)?;
    // Most loops plainly go on.
    if function.blocks[body].terminator.target() == Some(Target::Continue(inst)) {
        return None;
    }
    let is_removable = function.levels(vec![body]).nth(MOST_LEVELS).is_none()
        && count_jumps(function, inst, Target::Continue(inst)) == 0
        && count_jumps(function, inst, Target::Exit(inst)) <= MOST_BREAKS
        && can_nest(function, body, Target::Exit(inst));
    is_removable.then_some(body)
}

/// How many jumps to `target` an instruction holds.
fn count_jumps(function: &Function, inst: InstId, target: Target) -> usize {
    if !function.is_construct(inst) {
        return 0;
    }
    let blocks = function.levels(function.insts[inst].op.blocks().collect()).flatten();
    blocks.filter(|&block| function.blocks[block].terminator.target() == Some(target)).count()
}

/// The arms that end by going on to what follows their `If`.
fn open_arms(function: &Function, branch: InstId) -> Vec<BlockId> {
    let is_open = |&arm: &BlockId| function.blocks[arm].terminator.target() == Some(Target::Exit(branch));
    function.insts[branch].op.blocks().filter(is_open).collect()
}

fn can_nest(function: &Function, block: BlockId, exit: Target) -> bool {
    let mut breaking = function.blocks[block].insts.iter().filter(|&&inst| count_jumps(function, inst, exit) > 0);
    breaking.all(|&inst| {
        let (op, open) = (&function.insts[inst].op, open_arms(function, inst).len());
        matches!(op, Op::If { .. })
            && open <= 1
            && count_jumps(function, inst, Target::Exit(inst)) == open
            && op.blocks().all(|arm| can_nest(function, arm, exit))
    })
}

/// Leaves the block's own terminator as its only jump to `exit`, which carries values of these types.
fn nest(editor: &mut Editor, block: BlockId, exit: Target, types: &[TypeId]) {
    let function = &mut editor.function;
    let breaks = |&inst: &InstId| count_jumps(function, inst, exit) > 0;
    let Some(at) = function.blocks[block].insts.iter().position(breaks) else { return };
    let branch = function.blocks[block].insts[at];
    let rest = function.blocks[block].insts.split_off(at + 1);
    let end = std::mem::replace(&mut function.blocks[block].terminator, Terminator::Unreachable);
    let results = std::mem::take(&mut function.insts[branch].results);
    if let Some(&arm) = open_arms(function, branch).first() {
        function.blocks[arm].insts.extend(rest);
        let old_end = std::mem::replace(&mut function.blocks[arm].terminator, end);
        results.iter().zip(old_end.values()).for_each(|(&result, &value)| editor.replace(result, value));
    }
    for arm in editor.function.insts[branch].op.blocks().collect::<Vec<_>>() {
        nest(editor, arm, exit, types);
        if let Terminator::Jump { target, .. } = &mut editor.function.blocks[arm].terminator
            && *target == exit
        {
            *target = Target::Exit(branch);
        }
    }
    let results: Vec<_> = types.iter().map(|&ty| editor.function.add_result(branch, ty)).collect();
    editor.function.blocks[block].terminator = Terminator::jump(exit, &results);
}
