//! Reduces jumps to what `break` and `continue` can do. No jump may carry a value, but for those that end an `If`'s arms.
//!
//! Afterwards an `If` is left only at the end of its own arms, an `Exit` of anything else names the innermost loop or
//! switch, and a `Continue` names the innermost loop. An `If` that is left early is wrapped in a switch with one case.
//! A jump that still crosses a construct goes by [a flag](crossings).

use rustc_hash::FxHashMap;

use super::crossings::{self, Jumps};
use crate::{BlockId, Case, Edit, Editor, InstId, Op, Target, Terminator};

pub fn run(editor: &mut Editor) {
    for block in editor.function.live_blocks().into_iter().rev() {
        share_last_jump(editor, block);
    }
    wrap_early_exits(editor);
    crossings::run(editor, Jumps::BreakAndContinue);
}

/// After [`run`], for a language with no `continue` in a switch.
pub fn leave_switches_first(editor: &mut Editor) {
    crossings::run(editor, Jumps::StoppedBySwitches);
}

fn is_if(editor: &Editor, inst: InstId) -> bool {
    matches!(editor.function.insts[inst].op, Op::If { .. })
}

/// Where a block ends in an `If`, the arms fall out of it instead of making the jump that can follow it.
fn share_last_jump(editor: &mut Editor, block: BlockId) {
    let function = &*editor.function;
    let Some(&last) = function.blocks[block].insts.last().filter(|&&last| is_if(editor, last)) else { return };
    if !function.insts[last].results.is_empty() {
        return;
    }
    let arms: Vec<_> = function.insts[last].op.blocks().collect();
    let rank = |target: &Target| match *target {
        Target::Exit(inst) if inst == last => 0,
        Target::Exit(inst) if is_if(editor, inst) => 3,
        Target::Exit(inst) if matches!(function.insts[inst].op, Op::Loop { .. }) => 0,
        Target::Exit(_) => 1,
        _ => 2,
    };
    let shared = match &function.blocks[block].terminator {
        Terminator::Unreachable => {
            let targets = arms.iter().filter_map(|&arm| function.blocks[arm].terminator.target());
            targets.filter(|target| rank(target) > 0).max_by_key(rank).map(|target| Terminator::jump(target, &[]))
        }
        Terminator::Jump { values, .. } if !values.is_empty() => None,
        terminator => terminator.target().map(|target| Terminator::jump(target, &[])),
    };
    let Some(shared) = shared else { return };
    for arm in arms {
        if editor.function.blocks[arm].terminator == shared {
            editor.function.blocks[arm].terminator = Terminator::jump(Target::Exit(last), &[]);
        }
    }
    editor.function.blocks[block].terminator = shared;
}

fn wrap_early_exits(editor: &mut Editor) {
    let mut early: FxHashMap<InstId, Vec<BlockId>> = FxHashMap::default();
    for block in editor.function.live_blocks() {
        if let Some(Target::Exit(inst)) = editor.function.blocks[block].terminator.target()
            && is_if(editor, inst)
            && !editor.function.insts[inst].op.blocks().any(|arm| arm == block)
        {
            early.entry(inst).or_default().push(block);
        }
    }
    if early.is_empty() {
        return;
    }
    editor.rewrite_where(
        |_, inst| inst.op.is_construct(),
        |editor, id, _| {
            let Some(blocks) = early.get(&id) else { return Edit::Keep };
            let zero = editor.uint(0);
            let exit = Terminator::jump(Target::Exit(editor.function.insts.next_handle()), &[]);
            let block = editor.new_block(vec![id], exit.clone());
            editor.effect(Op::Switch(vec![Case { selectors: Vec::new(), is_default: true, block }]), &[zero]);
            blocks.iter().for_each(|&block| editor.function.blocks[block].terminator = exit.clone());
            Edit::Remove
        },
    );
}
