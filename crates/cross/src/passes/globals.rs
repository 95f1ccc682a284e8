//! Moving variables from one space to another.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirkit_ir::{BlockId, Editor, Function, GlobalId, Op, Shader, Space, Terminator, Type, ValueDef};

use crate::emit::variable;

/// Makes a function name other globals, which have the layouts of the old ones but may be in another space.
pub fn redirect(editor: &mut Editor, moves: &FxHashMap<GlobalId, GlobalId>) {
    for value in editor.function.values.values_mut() {
        if let ValueDef::Global(old) = value.def
            && let Some(&new) = moves.get(&old)
        {
            (value.def, value.ty) = (ValueDef::Global(new), editor.shader.globals[new].ty);
            editor.shader.globals[new].used = true;
        }
    }
    for id in editor.function.live_insts().collect::<Vec<_>>() {
        let inst = &editor.function.insts[id];
        let (Some(&base), Some(&result)) = (inst.args.first(), inst.results.first()) else { continue };
        let ty = match (&inst.op, editor.type_of(base), editor.type_of(result)) {
            (Op::Access | Op::Offset { .. }, &Type::Pointer { space, .. }, &Type::Pointer { space: old, layout })
                if space != old =>
            {
                editor.shader.types.intern(Type::Pointer { space, layout })
            }
            (Op::Descriptor { .. }, &Type::Descriptors { element, .. }, _) => element,
            _ => continue,
        };
        editor.function.values[result].ty = ty;
    }
}

/// Brings every function into line with globals whose types have been changed.
pub fn retype(shader: &mut Shader, changed: impl IntoIterator<Item = GlobalId>) {
    let moves: FxHashMap<_, _> = changed.into_iter().map(|global| (global, global)).collect();
    if !moves.is_empty() {
        shader.edit_each(|editor| redirect(editor, &moves));
        shader.note_used_globals();
    }
}

/// Gives a global another type for each of its descriptors, or else for itself.
pub fn set_resource_type(shader: &mut Shader, global: GlobalId, ty: Type) {
    let element = shader.types.intern(ty);
    shader.globals[global].ty = match shader.types[shader.globals[global].ty] {
        Type::Descriptors { count, symbolic, .. } => {
            shader.types.intern(Type::Descriptors { element, count, symbolic })
        }
        _ => element,
    };
}

/// A new private variable with the name and the layout of an input or an output.
pub fn private_twin(shader: &mut Shader, global: GlobalId, name: Option<String>) -> GlobalId {
    let info = &shader.globals[global];
    let (origin, mut ty) = (info.origin, info.ty);
    if let Some((_, layout)) = shader.pointee(ty) {
        ty = shader.types.intern(Type::Pointer { space: Space::Private, layout });
    }
    shader.globals.push(variable(name, ty, origin))
}

/// By function, the globals that it or its callees name. The entry point's are left out.
pub fn named_by_callees(shader: &Shader) -> Vec<BTreeSet<GlobalId>> {
    let mut all: Vec<BTreeSet<GlobalId>> = Vec::new();
    for (id, function) in shader.functions.iter() {
        let mut named = BTreeSet::new();
        if id != shader.entry.function {
            for inst in function.live_insts().map(|inst| &function.insts[inst]) {
                named.extend(inst.args.iter().filter_map(|&arg| function.as_global(arg)));
                if let Op::Call(callee) = inst.op {
                    named.extend(&all[callee.index()]);
                }
            }
        }
        all.push(named);
    }
    all
}

/// The blocks in which a function returns.
pub fn returns(function: &Function) -> Vec<BlockId> {
    let mut blocks = function.live_blocks();
    blocks.retain(|&block| matches!(function.blocks[block].terminator, Terminator::Return(_)));
    blocks
}

/// For a target in which only the entry point sees inputs and outputs: gives the other functions private copies.
///
/// The entry point goes on reading the inputs themselves, so that a compiler can still tell which are uniform.
pub fn copy_for_callees(shader: &mut Shader) {
    let entry = shader.entry.function;
    let mut shared: BTreeSet<_> = named_by_callees(shader).into_iter().flatten().collect();
    shared.retain(|&global| matches!(shader.space(global), Some(Space::Input | Space::Output)));
    if shared.is_empty() {
        return;
    }
    let mut twins = Vec::new();
    for global in shared {
        let name = super::interface::name(&shader.globals[global]).map(|name| format!("own_{name}"));
        twins.push((global, private_twin(shader, global, name)));
    }
    let (inputs, outputs): (Vec<_>, Vec<_>) = twins.iter().partition(|it| shader.space(it.0) == Some(Space::Input));
    let copy = |editor: &mut Editor, from, to| {
        let (from, to) = (editor.global(from), editor.global(to));
        let value = editor.load(from);
        editor.store(to, value);
    };
    let everywhere = twins.iter().copied().collect();
    for id in shader.functions.handles().filter(|&id| id != entry) {
        shader.edit(id, |editor| redirect(editor, &everywhere));
    }
    shader.edit(entry, |editor| {
        redirect(editor, &outputs.iter().copied().collect());
        editor
            .prepend(editor.function.body, |editor| inputs.iter().for_each(|&(input, twin)| copy(editor, input, twin)));
        for block in returns(editor.function) {
            editor.append(block, |editor| outputs.iter().for_each(|&(output, twin)| copy(editor, twin, output)));
        }
    });
}
