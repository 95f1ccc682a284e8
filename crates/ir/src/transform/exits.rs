//! Reduces jumps to what `break` and `continue` can do. No jump may carry a value, but for those that end an `If`'s arms.
//!
//! Afterwards an `If` is left only at the end of its own arms, an `Exit` of anything else names the innermost loop or
//! switch, and a `Continue` names the innermost loop. An `If` that is left early is wrapped in a switch with one case.
//! A jump that crosses a construct sets a flag, leaves that construct, and is taken again if the flag is set.

use rustc_hash::FxHashMap;

use crate::{BlockId, Case, Edit, Editor, InstId, Op, Target, Terminator, Value};

pub fn run(editor: &mut Editor) {
    for block in editor.function.live_blocks().into_iter().rev() {
        share_last_jump(editor, block);
    }
    wrap_early_exits(editor);
    let body = editor.function.body;
    Flags::default().visit(editor, body, Context::default());
}

/// After [`run`], for a language with no `continue` in a switch.
pub fn leave_switches_first(editor: &mut Editor) {
    let body = editor.function.body;
    Flags { switches_stop_continue: true, ..Flags::default() }.visit(editor, body, Context::default());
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
    editor.rewrite(|editor, id, _| {
        let Some(blocks) = early.get(&id) else { return Edit::Keep };
        let zero = editor.uint(0);
        let exit = Terminator::jump(Target::Exit(editor.function.insts.next_handle()), &[]);
        let block = editor.new_block(vec![id], exit.clone());
        editor.effect(Op::Switch(vec![Case { selectors: Vec::new(), is_default: true, block }]), &[zero]);
        blocks.iter().for_each(|&block| editor.function.blocks[block].terminator = exit.clone());
        Edit::Remove
    });
}

#[derive(Clone, Copy, Default)]
struct Context {
    /// What `break` leaves.
    breakable: Option<InstId>,
    /// What `continue` continues.
    innermost_loop: Option<InstId>,
}

#[derive(Default)]
struct Flags {
    /// For each construct, the jumps that cross it.
    crossing: FxHashMap<InstId, Vec<(Target, Value)>>,
    switches_stop_continue: bool,
}

impl Flags {
    fn visit(&mut self, editor: &mut Editor, block: BlockId, context: Context) {
        let insts = std::mem::take(&mut editor.function.blocks[block].insts);
        editor.append(block, |editor| {
            insts.into_iter().for_each(|inst| self.construct(editor, inst, context));
            self.cross(editor, block, context);
        });
    }

    fn construct(&mut self, editor: &mut Editor, inst: InstId, context: Context) {
        let op = &editor.function.insts[inst].op;
        let inner = match op {
            Op::Loop { .. } => Context { breakable: Some(inst), innermost_loop: Some(inst) },
            Op::Switch(_) => Context { breakable: Some(inst), ..context },
            _ => context,
        };
        for block in op.blocks().collect::<Vec<_>>() {
            self.visit(editor, block, inner);
        }
        let crossing = self.crossing.remove(&inst).unwrap_or_default();
        for &(_, flag) in &crossing {
            let unset = editor.boolean(false);
            editor.store(flag, unset);
        }
        editor.place(inst);
        for (target, flag) in crossing {
            let is_set = editor.load(flag);
            let then = editor.jump_if(is_set, target);
            self.visit(editor, then, context);
        }
    }

    fn cross(&mut self, editor: &mut Editor, block: BlockId, context: Context) {
        let Some(target) = editor.function.blocks[block].terminator.target() else { return };
        let (is_direct, name) = match target {
            Target::Exit(inst) => (is_if(editor, inst) || context.breakable == Some(inst), "should_break"),
            Target::Continue(inst) | Target::Repeat(inst) => {
                let reached = if self.switches_stop_continue { context.breakable } else { context.innermost_loop };
                (reached == Some(inst), "should_continue")
            }
            Target::FallThrough(_) => return,
        };
        if is_direct {
            return;
        }
        let Some(breakable) = context.breakable else { return };
        let set = editor.boolean(true);
        let flags = self.crossing.entry(breakable).or_default();
        let flag = flags.iter().find(|(known, _)| *known == target).map(|&(_, flag)| flag).unwrap_or_else(|| {
            let flag = editor.variable(editor.ty(set), Some(name.into()));
            flags.push((target, flag));
            flag
        });
        editor.store(flag, set);
        editor.function.blocks[block].terminator = Terminator::jump(Target::Exit(breakable), &[]);
    }
}
