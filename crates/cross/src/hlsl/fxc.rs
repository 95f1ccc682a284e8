//! Works round what FXC cannot compile.

use rustc_hash::FxHashSet;
use spirkit_ir::{AtomicOp, Edit, Editor, Function, Inst, Op, Pure, Scalar, Shader, Space, Terminator, Type, Value};
use spirkit_spirv::BuiltIn;

use crate::passes::atomics::relaxed;

/// FXC rejects a store that all of a workgroup plainly makes to one word of a buffer. As an exchange it does the same.
pub fn exchange_contested_stores(shader: &mut Shader) {
    if shader.entry.workgroup_size == [1; 3] {
        return;
    }
    shader.edit(shader.entry.function, |editor| {
        let (mut uniform, mut is_plain) = (FxHashSet::default(), true);
        editor.rewrite(|editor, _, inst| {
            is_plain &= editor.block == editor.function.body && !may_return(editor.function, inst);
            let is_uniform = |value: &Value| uniform.contains(value) || is_shared_by_workgroup(editor, *value);
            match inst.args[..] {
                _ if !is_plain || inst.op.blocks().next().is_some() => {}
                [pointer, value]
                    if matches!(inst.op, Op::Store(_)) && editor.space(pointer) == Some(Space::Storage) =>
                {
                    let is_word = *editor.type_of(value) == Type::Scalar(Scalar::U32);
                    if is_word && is_uniform(&pointer) && !is_uniform(&value) {
                        editor.effect(relaxed(AtomicOp::Store), &inst.args);
                        return Edit::Remove;
                    }
                }
                [pointer] if matches!(inst.op, Op::Load(_)) && editor.space(pointer) == Some(Space::Storage) => {}
                _ if inst.args.iter().all(is_uniform) => uniform.extend(inst.results.iter().copied()),
                _ => {}
            }
            Edit::Keep
        });
    });
}

fn may_return(function: &Function, inst: &Inst) -> bool {
    let mut inside = function.levels(inst.op.blocks().collect()).flatten();
    inside.any(|block| matches!(function.blocks[block].terminator, Terminator::Return(_)))
}

/// Whether a value is a constant, a resource or the workgroup's index.
fn is_shared_by_workgroup(editor: &Editor, value: Value) -> bool {
    let global = editor.function.as_global(value).map(|global| &editor.shader.globals[global]);
    editor.function.as_constant(value).is_some()
        || global.is_some_and(|it| it.binding.is_some() || it.built_in == Some(BuiltIn::WorkgroupId))
}

/// FXC cannot store at a varying index of a vector, of a matrix, or of an invocation's own array within a struct. The
/// first two become a test for each index, and the last goes through a copy of the array.
pub fn address_stores(editor: &mut Editor) {
    editor.rewrite_where(
        |_, inst| matches!(inst.op, Op::Store(_)),
        |editor, _, inst| {
            let (root, indices) = editor.function.path(inst.args[0]);
            if obstacle(editor, root, &indices).is_none() {
                return Edit::Keep;
            }
            store(editor, inst, root, &indices, inst.args[1]);
            Edit::Remove
        },
    );
}

/// The position of the last index that FXC cannot store at.
fn obstacle(editor: &Editor, root: Value, indices: &[Value]) -> Option<usize> {
    let (space, mut layout) = editor.shader.pointee(editor.ty(root))?;
    let (mut is_in_struct, mut last) = (false, None);
    for (at, &index) in indices.iter().enumerate() {
        let known = editor.bits(index);
        match editor.shader.types[editor.shader.layouts[layout].ty] {
            Type::Struct { .. } => is_in_struct = true,
            _ if known.is_some() => {}
            Type::Vector { .. } | Type::Matrix { .. } => last = Some(at),
            _ if is_in_struct && space != Space::Workgroup => last = Some(at),
            _ => {}
        }
        layout = editor.shader.part_layout(layout, known).0;
    }
    last
}

fn store(editor: &mut Editor, original: &Inst, root: Value, indices: &[Value], value: Value) {
    let Some(at) = obstacle(editor, root, indices) else {
        let pointer = editor.access(root, indices);
        editor.effect(original.op.clone(), &[pointer, value]);
        return;
    };
    let whole = editor.access(root, &indices[..at]);
    let ty = editor.pointee(whole);
    if editor.shader.is_aggregate(ty) {
        let (copy, old) = (editor.variable(ty, Some("elements".into())), editor.load(whole));
        editor.store(copy, old);
        store(editor, original, copy, &indices[at..], value);
        let new = editor.load(copy);
        return store(editor, original, root, &indices[..at], new);
    }
    for part in 0..editor.shader.part_count(ty) {
        let mut fixed = indices.to_vec();
        fixed[at] = editor.uint(part);
        let is_chosen = editor.test_against(Pure::IEqual, indices[at], part.into());
        let (_, then, _) = editor.branch(is_chosen);
        editor.append(then, |editor| store(editor, original, root, &fixed, value));
    }
}
