//! Removes the results of constructs that need not be carried out of them.
//!
//! Those are the ones that every exit gives the same value, if that value is in scope afterwards or can be read again.

use spirkit_ir::{BlockId, InstId, Op, Target, Terminator, Value};

use crate::edit::Editor;
use crate::effects::{Region, region};
use crate::program::Result;

pub fn run(editor: &mut Editor) -> Result<()> {
    let jumps = editor.function.jumps();
    // Inner constructs come first, since their results may be what the outer ones carry.
    for block in editor.function.live_blocks().into_iter().rev() {
        let insts = std::mem::take(&mut editor.function.blocks[block].insts);
        editor.append(block, |editor| {
            for inst in insts {
                editor.place(inst);
                jumps.get(&Target::Exit(inst)).into_iter().for_each(|exits| remove_needless(editor, inst, exits));
            }
        });
    }
    Ok(())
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
        let Some(value) = is_in_scope.then_some(value).or_else(|| read_again(editor, value)) else { continue };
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
        && region(editor.program, &editor.function, root) == Region::Fixed
        && indices.iter().all(|&index| editor.bits(index).is_some());
    is_fixed.then(|| {
        let pointer = editor.access(root, &indices, editor.ty(value));
        editor.redo(&load, editor.ty(value), &[pointer])
    })
}
