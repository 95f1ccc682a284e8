//! Finds the loads of workgroup memory that must be `workgroupUniformLoad`.
//!
//! WGSL rejects a barrier whose control flow depends on any other load of it. A load becomes one if it decides whether a
//! barrier is reached, is from a fixed place, and follows a barrier in its block. All invocations then run it
//! together, so the barriers that the function adds are harmless.

use rustc_hash::FxHashSet;
use spirkit_ir::effects::Summaries;
use spirkit_ir::mentions::{Mentions, Use};
use spirkit_ir::{Edit, Editor, Effect, Function, Inst, Op, Shader, Space, Target, Value};

use crate::emit::{Emit, call};
use crate::passes::barriers::{has_waits, waits};

pub fn run(shader: &mut Shader) {
    if !has_waits(shader) {
        return;
    }
    let summaries = Summaries::new(shader);
    shader.edit_each(|editor| {
        let deciding = inputs(editor.function, conditions(editor.function, &summaries));
        let mut last_barrier = None;
        editor.rewrite(|editor, id, inst| {
            if waits(&inst.op) {
                last_barrier = Some(editor.block);
            } else if editor.function.is_construct(id) {
                last_barrier = None;
            }
            if last_barrier != Some(editor.block)
                || !is_fixed_load(editor, inst)
                || !deciding.contains(&inst.results[0])
            {
                return Edit::Keep;
            }
            let ty = editor.ty(inst.results[0]);
            let pointer = editor.address(inst.args[0], ty);
            Edit::Replace(editor.emit(call("workgroupUniformLoad", Effect::Waits), ty, &[pointer]))
        });
    });
}

fn is_fixed_load(editor: &Editor, inst: &Inst) -> bool {
    let (Op::Load(_), &[pointer]) = (&inst.op, &inst.args[..]) else { return false };
    editor.shader.pointee_type(editor.ty(pointer)).is_some_and(|(space, _)| space == Space::Workgroup)
        && editor.type_of(inst.results[0]).components().is_some()
        && !editor.shader.is_component(editor.function, pointer)
        && editor.function.path(pointer).1.iter().all(|&index| editor.bits(index).is_some())
}

/// The conditions of the branches that hold a barrier, or may jump past one.
fn conditions(function: &Function, summaries: &Summaries) -> Vec<Value> {
    let (mut conditions, mut waiting, mut leaving) = (Vec::new(), FxHashSet::default(), FxHashSet::default());
    let mut guards = Vec::new();
    for block in function.live_blocks().into_iter().rev() {
        for &id in &function.blocks[block].insts {
            let inst = &function.insts[id];
            let holds_barrier = inst.op.blocks().any(|inner| waiting.contains(&inner));
            if holds_barrier || summaries.waits(&inst.op) {
                waiting.insert(block);
            }
            if !matches!(inst.op, Op::If { .. } | Op::Switch(_)) {
                continue;
            }
            let goes_on = |arm| function.blocks[arm].terminator.target() == Some(Target::Exit(id));
            if holds_barrier {
                conditions.push(inst.args[0]);
            }
            if inst.op.blocks().any(|arm| !goes_on(arm) || leaving.contains(&arm)) {
                leaving.insert(block);
                guards.push((block, inst.args[0]));
            }
        }
    }
    conditions.extend(guards.into_iter().filter(|(block, _)| waiting.contains(block)).map(|(_, condition)| condition));
    conditions
}

/// These values and all that they are computed from, through local variables and jumps too.
fn inputs(function: &Function, mut pending: Vec<Value>) -> FxHashSet<Value> {
    let (mentions, mut carried) = (Mentions::new(function), function.carried_values());
    let (mut found, mut locals) = (FxHashSet::default(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !found.insert(value) {
            continue;
        }
        pending.extend(carried.remove(&value).unwrap_or_default());
        pending.extend(function.source(value).into_iter().flat_map(|inst| &inst.args));
        let uses = function.as_local(value).filter(|&local| locals.insert(local)).and_then(|local| mentions.of(local));
        let stores = uses.into_iter().flatten().filter(|it| it.kind == Use::Store);
        pending.extend(stores.map(|store| function.insts[store.inst].args[1]));
    }
    found
}
