//! Reduces jumps to those that SPIR-V allows.
//!
//! There a selection or a case ends only at its own level, a switch is left only from outside any inner switch or loop,
//! and only the innermost loop can be left or continued. An `If` or a case that is left from deeper inside is first put
//! in a switch of one case. A jump that then still crosses a construct goes by [a flag](crossings).

use crate::optimize::{promote, remove_dead_code, remove_trivial_phis};
use crate::transform::crossings::{self, Jumps};
use crate::{BlockId, Editor, Function, InstId, Op, Target, Terminator};

/// Whether it is an `If` that does nothing but jump elsewhere, and so needs no merge block.
pub(super) fn is_guard(function: &Function, id: InstId) -> bool {
    let inst = &function.insts[id];
    let mut arms = inst.op.blocks().map(|arm| &function.blocks[arm]);
    matches!(inst.op, Op::If { .. })
        && inst.results.is_empty()
        && arms.all(|arm| arm.insts.is_empty() && arm.terminator.target().is_some())
        && inst.op.blocks().any(|arm| function.blocks[arm].terminator.target() != Some(Target::Exit(id)))
}

pub(super) fn reduce_to_structured(editor: &mut Editor) {
    wrap_early_ends(editor);
    let first_flag = editor.function.locals.next_handle();
    crossings::run(editor, Jumps::Spirv);
    if editor.function.locals.next_handle() != first_flag {
        promote(editor, first_flag);
        remove_trivial_phis(editor);
        remove_dead_code(editor, &[]);
    }
}

/// The blocks whose terminators stand at the level of `block`: itself, and the arms of its guards.
fn own_level(function: &Function, block: BlockId) -> Vec<BlockId> {
    let guards = function.blocks[block].insts.iter().filter(|&&inst| is_guard(function, inst));
    guards.flat_map(|&guard| function.insts[guard].op.blocks()).chain([block]).collect()
}

fn wrap_early_ends(editor: &mut Editor) {
    let jumps = editor.function.jumps();
    for id in editor.function.live_insts().collect::<Vec<_>>() {
        let target = match editor.function.insts[id].op {
            Op::If { .. } => Target::Exit(id),
            Op::Switch(_) => Target::FallThrough(id),
            _ => continue,
        };
        let Some(all) = jumps.get(&target) else { continue };
        let blocks: Vec<_> = editor.function.insts[id].op.blocks().collect();
        let ends_there =
            |function: &Function, block: &BlockId| function.blocks[*block].terminator.target() == Some(target);
        let level = blocks.iter().flat_map(|&block| own_level(editor.function, block));
        if level.filter(|block| ends_there(editor.function, block)).count() == all.len() {
            continue;
        }
        for block in blocks {
            let inside = editor.function.levels(vec![block]).flatten();
            let inside: Vec<_> = inside.filter(|inner| ends_there(editor.function, inner)).collect();
            if inside.iter().any(|&inner| inner != block) {
                wrap_contents(editor, block, target, &inside);
            }
        }
    }
}

/// Moves a block's contents into a switch of one case, which `jumps` leave instead. The block then jumps to `target`.
fn wrap_contents(editor: &mut Editor, block: BlockId, target: Target, jumps: &[BlockId]) {
    editor.origin = editor.function.insts[target.construct()].origin;
    let (insts, end) =
        (std::mem::take(&mut editor.function.blocks[block].insts), editor.function.blocks[block].terminator.clone());
    let inner = editor.new_block(insts, end);
    editor.function.blocks[inner].origin = editor.function.blocks[block].origin;
    let wrapper = editor.append(block, |editor| editor.wrapper(inner));
    for &jump in jumps {
        let jump = if jump == block { inner } else { jump };
        editor.function.blocks[jump].terminator.retarget(Target::Exit(wrapper));
    }
    let receivers = editor.function.receivers(target).to_vec();
    let results: Vec<_> = receivers.into_iter().map(|it| editor.function.add_result(wrapper, editor.ty(it))).collect();
    editor.function.blocks[block].terminator = Terminator::jump(target, &results);
}
