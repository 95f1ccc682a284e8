//! Marks the loads of workgroup memory that WGSL must write as `workgroupUniformLoad`.
//!
//! WGSL rejects a barrier whose control flow depends on any other load of it. A load is marked if it decides whether a
//! barrier is reached, is from a fixed place, and follows a barrier in its block. All invocations then run it
//! together, so the barriers that the function adds are harmless.

use rustc_hash::FxHashSet;
use spirkit_ir::{Function, Inst, Op, Scope, Space, Target, Value};

use crate::edit::{Editor, each_function};
use crate::effects::Summaries;
use crate::mentions::{Mentions, Use};
use crate::program::{Program, Result};
use crate::walk::jump_target;

pub fn run(program: &mut Program) -> Result<()> {
    let summaries = Summaries::new(program);
    each_function(program, |editor| {
        let deciding = inputs(&editor.function, conditions(&editor.function, &summaries));
        for block in editor.function.live_blocks() {
            let mut follows_barrier = false;
            for id in editor.function.blocks[block].insts.clone() {
                let inst = &editor.function.insts[id];
                follows_barrier = is_barrier(inst) || follows_barrier && !editor.function.is_construct(id);
                if follows_barrier && is_fixed_load(editor, inst) && deciding.contains(&inst.results[0]) {
                    editor.program.uniform_loads.insert((editor.id, inst.results[0]));
                    if let Op::Load(access) = &mut editor.function.insts[id].op {
                        // It must stay where it is.
                        access.volatile = true;
                    }
                }
            }
        }
        Ok(())
    })
}

fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.op, Op::Barrier { execution: Some(Scope::Workgroup), .. })
}

fn is_fixed_load(editor: &Editor, inst: &Inst) -> bool {
    let (Op::Load(_), &[pointer]) = (&inst.op, &inst.args[..]) else { return false };
    editor.program.pointee(editor.ty(pointer)).is_some_and(|(space, _)| space == Space::Workgroup)
        && editor.shape(inst.results[0]).components().is_some()
        && !editor.program.is_component(&editor.function, pointer)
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
            if holds_barrier || is_barrier(inst) || matches!(inst.op, Op::Call(callee) if summaries.waits(callee)) {
                waiting.insert(block);
            }
            if !matches!(inst.op, Op::If { .. } | Op::Switch(_)) {
                continue;
            }
            let goes_on = |arm| jump_target(&function.blocks[arm].terminator) == Some(Target::Exit(id));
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
