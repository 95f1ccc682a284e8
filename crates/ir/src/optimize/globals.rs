//! Passes over the globals that are no part of the interface. Those whose origin is `pinned` are left alone.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Editor, FunctionId, Global, GlobalId, Inst, Local, Op, Shader, Space, Type, Value, ValueDef};

/// Removes the stores to private and workgroup variables that nothing reads, and returns the functions that had any.
pub(super) fn remove_unread(shader: &mut Shader, pinned: &FxHashSet<u32>) -> Vec<FunctionId> {
    // Blocks in workgroup memory share it, so one may be read through another.
    let is_candidate = |global: &Global| match shader.pointee(global.ty) {
        Some((Space::Private | Space::Workgroup, layout)) => {
            !shader.layouts[layout].is_block() && !pinned.contains(&global.origin.instruction)
        }
        _ => false,
    };
    let mut is_unread: Vec<bool> = shader.globals.iter().map(|(_, global)| is_candidate(global)).collect();
    let mut functions = shader.reached_functions();
    for function in functions.iter().map(|&id| &shader.functions[id]) {
        function.visit_uses(|value, user| {
            let only_writes = match user {
                Some((Inst { op: Op::Store(access), .. }, 0)) => !access.volatile,
                other => matches!(other, Some((Inst { op: Op::Access, .. }, 0))),
            };
            if let Some(global) = function.as_global(function.root(value)) {
                is_unread[global.index()] &= only_writes;
            }
        });
    }
    functions.retain(|&id| {
        let function = &mut shader.functions[id];
        let is_dead = |inst: &Inst| {
            matches!(inst.op, Op::Store(_))
                && function.as_global(function.root(inst.args[0])).is_some_and(|it| is_unread[it.index()])
        };
        let dead: FxHashSet<_> = function.live_insts().filter(|&inst| is_dead(&function.insts[inst])).collect();
        function.remove_insts(&dead);
        !dead.is_empty()
    });
    functions
}

/// Makes a private global a local of each entry point that uses it, if no other function does. Returns those changed.
pub(super) fn localize_private(shader: &mut Shader, pinned: &FxHashSet<u32>) -> Vec<FunctionId> {
    let is_candidate =
        |id| shader.space(id) == Some(Space::Private) && !pinned.contains(&shader.globals[id].origin.instruction);
    let mut movable: FxHashSet<GlobalId> = shader.globals.handles().filter(|&id| is_candidate(id)).collect();
    let mut entries: Vec<_> = shader.entries().map(|entry| entry.function).collect();
    entries.sort();
    entries.dedup();
    for id in shader.reached_functions() {
        let function = &shader.functions[id];
        let runs_once = entries.binary_search(&id).is_ok() && !shader.exports.contains(&id);
        function.visit_uses(|value, user| {
            let is_direct =
                matches!(user, Some((inst, 0)) if matches!(inst.op, Op::Access | Op::Load(_) | Op::Store(_)));
            if let Some(global) = function.as_global(function.root(value))
                && !(runs_once && is_direct)
            {
                movable.remove(&global);
            }
        });
    }
    entries.retain(|&id| shader.edit(id, |editor| localize(editor, &movable)));
    entries
}

fn localize(editor: &mut Editor, movable: &FxHashSet<GlobalId>) -> bool {
    let mut locals = FxHashMap::default();
    for value in editor.function.values.handles() {
        let Some(id) = editor.function.as_global(value).filter(|global| movable.contains(global)) else { continue };
        move_to_function(editor, value);
        let (global, ty) = (&editor.shader.globals[id], editor.function.values[value].ty);
        let local = *locals.entry(id).or_insert_with(|| {
            let (name, decorations) = (global.name.clone(), global.decorations.clone());
            editor.function.locals.push(Local {
                name,
                ty,
                initializer: global.initializer,
                decorations,
                origin: global.origin,
            })
        });
        editor.function.values[value].def = ValueDef::Local(local);
    }
    for inst in editor.function.live_insts().collect::<Vec<_>>() {
        let inst = &editor.function.insts[inst];
        if inst.op == Op::Access && editor.space(inst.args[0]) == Some(Space::Function) {
            move_to_function(editor, inst.results[0]);
        }
    }
    !locals.is_empty()
}

fn move_to_function(editor: &mut Editor, pointer: Value) {
    if let Some((Space::Private, layout)) = editor.shader.pointee(editor.ty(pointer)) {
        editor.function.values[pointer].ty =
            editor.shader.types.intern(Type::Pointer { space: Space::Function, layout });
    }
}
