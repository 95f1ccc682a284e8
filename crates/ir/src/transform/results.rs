//! Removes the results of constructs that need not be carried out of them.
//!
//! Those are the ones that every exit gives the same value, if that value is in scope afterwards or can be read again.

use crate::effects::{Region, region};
use crate::{BlockId, Editor, InstId, Op, Target, Terminator, Value};

pub fn run(editor: &mut Editor) {
    if !editor.function.may_have(|inst| inst.op.is_construct() && !inst.results.is_empty()) {
        return;
    }
    let jumps = editor.function.jumps();
    // Inner constructs come first, since their results may be what the outer ones carry.
    for block in editor.function.live_blocks().into_iter().rev() {
        let insts = editor.function.take_insts(block);
        editor.append(block, |editor| {
            for inst in insts {
                editor.place(inst);
                if editor.function.is_construct(inst)
                    && let Some(exits) = jumps.get(&Target::Exit(inst))
                {
                    remove_needless(editor, inst, exits);
                }
            }
        });
    }
}

fn remove_needless(editor: &mut Editor, id: InstId, exits: &[BlockId]) {
    editor.origin = editor.function.insts[id].origin;
    // What two arms can both name comes from outside them.
    let are_arms = matches!(editor.function.insts[id].op, Op::If { then, otherwise } if exits == [then, otherwise]);
    for at in (0..editor.function.insts[id].results.len()).rev() {
        let carried = |exit: &BlockId| editor.substitute(editor.function.blocks[*exit].terminator.values()[at]);
        let value = carried(&exits[0]);
        if !exits.iter().all(|exit| editor.function.is_same(carried(exit), value)) {
            continue;
        }
        let is_in_scope = are_arms || editor.function.as_constant(value).is_some();
        let Some(value) = (if is_in_scope { Some(value) } else { read_again(editor, value) }) else { continue };
        let result = editor.function.insts[id].results.remove(at);
        editor.replace(result, value);
        for &exit in exits {
            if let Terminator::Jump { values, .. } = &mut editor.function.blocks[exit].terminator {
                values.remove(at);
            }
        }
    }
}

/// Repeats a load from a fixed place in memory that never changes.
fn read_again(editor: &mut Editor, value: Value) -> Option<Value> {
    let load =
        editor.function.source(value).filter(|it| matches!(it.op, Op::Load(access) if !access.volatile))?.clone();
    let (root, indices) = editor.function.path(load.args[0]);
    let is_fixed = editor.function.as_global(root).is_some()
        && region(editor.shader, editor.function, root) == Region::Fixed
        && indices.iter().all(|&index| editor.bits(index).is_some());
    if !is_fixed {
        return None;
    }
    let pointer = editor.access(root, &indices);
    Some(editor.redo(&load, editor.ty(value), &[pointer]))
}
