//! Gives each variable that is only a value some memory, where each invocation keeps it for as long as it is in scope.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{DebugBinding, Edit, Editor, Op, Origin, Pure, Shader, SourceVariableId, Space, Type, Value};

/// In bytes. Assembly may make a new value of a whole array at each step.
const LARGEST_COPY: u32 = 16 << 10;

pub(super) fn put_in_memory(shader: &mut Shader, is_assembly: bool) {
    shader.edit_each(|editor| {
        copy_values(editor);
        keep_products_apart(editor, is_assembly);
    });
}

fn is_in_memory(editor: &Editor<'_>, binding: &DebugBinding, operand: Value) -> bool {
    editor.space(operand).is_some_and(|space| binding.in_memory || space != Space::Physical)
}

fn copy_values(editor: &mut Editor<'_>) {
    // One that has memory needs no copy, and one that is set in parts would have a stale one.
    let mut uncopied: FxHashSet<SourceVariableId> = FxHashSet::default();
    for inst in editor.function.live_insts().map(|inst| &editor.function.insts[inst]) {
        if let Op::Debug(binding) = &inst.op
            && (is_in_memory(editor, binding, inst.args[0]) || !binding.path.is_empty())
        {
            uncopied.insert(binding.variable);
        }
    }
    let mut copies = FxHashMap::default();
    editor.rewrite(|editor, _, inst| {
        let Op::Debug(binding) = &inst.op else { return Edit::Keep };
        let operand = inst.args[0];
        let name = editor.shader.variables[binding.variable].name.clone();
        let is_hidden =
            matches!(editor.type_of(operand), Type::Descriptors { .. } | Type::Pointer { space: Space::Image, .. });
        if name.is_empty() || is_hidden || !binding.path.is_empty() {
            return Edit::Remove;
        }
        if is_in_memory(editor, binding, operand) || editor.type_of(operand).is_handle() {
            return Edit::Keep;
        }
        let ty = editor.ty(operand);
        let layout = editor.shader.pointer_to_packed(Space::Function, ty).and_then(|it| editor.shader.pointee(it));
        let fits = layout.is_some_and(|(_, layout)| editor.shader.layouts[layout].size <= LARGEST_COPY);
        if fits && !uncopied.contains(&binding.variable) {
            editor.origin.line = None;
            let copy = *copies.entry((binding.variable, ty)).or_insert_with(|| editor.variable(ty, Some(name)));
            editor.store(copy, operand);
            editor.effect(Op::Debug(DebugBinding { in_memory: true, ..binding.clone() }), &[copy]);
        }
        Edit::Remove
    });
}

/// A product is fused with a sum only if that is its one use, and the two then round once. So that debugging changes no
/// bit, a variable that nothing reads gets a product of its own.
fn keep_products_apart(editor: &mut Editor<'_>, is_assembly: bool) {
    let (function, mut read) = (&*editor.function, FxHashSet::default());
    function.visit_uses(|value, user| {
        if !user.is_some_and(|(inst, at)| at == 0 && matches!(inst.op, Op::Store(_) | Op::Access | Op::Debug(_))) {
            read.extend(function.as_local(function.root(value)));
        }
    });
    editor.rewrite(|editor, id, inst| {
        let function = &*editor.function;
        if let (Op::Store(_), &[pointer, value]) = (&inst.op, &inst.args[..])
            && function.as_local(function.root(pointer)).is_some_and(|local| !read.contains(&local))
            && let Some(product) = function.source(value).cloned()
            && matches!(product.op, Op::Pure(Pure::FMul | Pure::VectorTimesScalar))
        {
            // In assembly, this is all that will be left of the product's line.
            editor.origin = Origin { line: if is_assembly { product.origin.line } else { None }, ..product.origin };
            editor.function.insts[id].args[1] = editor.redo(&product, editor.ty(value), &product.args);
        }
        Edit::Keep
    });
}
