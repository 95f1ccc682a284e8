//! WGSL's atomics, barriers and lengths of arrays.

use rustc_hash::FxHashSet;
use spirkit_ir::{
    AtomicOp, Edit, Editor, Effect, ImageOpKind, Inst, Member, MemoryOrder, Op, Scalar, Scope, Shader, Space, Type,
    Value,
};
use spirkit_spirv::{Decoration, MemorySemantics as Semantics};

use crate::emit::{Emit, call};
use crate::passes::atomics;
use crate::passes::memory::Access;
use crate::refusal::{Result, refuse};

pub fn array_length(editor: &mut Editor, array: Value) -> Value {
    let (pointer, word) = (editor.address(array, editor.pointee(array)), editor.shader.numeric(Scalar::U32, 1));
    editor.emit(call("arrayLength", Effect::None), word, &[pointer])
}

/// A vertex shader may not even declare a resource that can be written.
pub fn forbid_writes(shader: &mut Shader) -> Result {
    let mut resources: FxHashSet<_> = shader.globals.handles().collect();
    resources.retain(|&global| shader.globals[global].binding.is_some());
    for (function, inst) in shader.insts() {
        let writes = match &inst.op {
            Op::Image(image) => image.kind == ImageOpKind::Write,
            op => matches!(op, Op::Store(_) | Op::Atomic { .. }),
        };
        if writes && function.as_global(function.root(inst.args[0])).is_some_and(|global| resources.contains(&global)) {
            return refuse("a write to a resource in a vertex shader", inst.origin);
        }
    }
    resources.into_iter().for_each(|global| shader.globals[global].decorations.push(Decoration::NonWritable, &[]));
    Ok(())
}

pub fn atomic(editor: &mut Editor, inst: &Inst, op: AtomicOp) -> Result<Edit> {
    if editor.space(inst.args[0]) == Some(Space::Image) {
        return refuse("an atomic operation on an image", inst.origin);
    }
    let pointer = editor.address(inst.args[0], editor.pointee(inst.args[0]));
    if op != AtomicOp::CompareExchange {
        let (op, ty) = (
            call(format!("atomic{}", atomics::name(op)), Effect::Synchronizes),
            inst.results.first().map(|&it| editor.ty(it)),
        );
        return Ok(Edit::done(editor.perform(op, ty, &[&[pointer], &inst.args[1..]].concat())));
    }
    Ok(Edit::Replace(atomics::retry_weak_swap(editor, inst.args[2], |editor, found| {
        let types = [("old_value", editor.pointee(found)), ("exchanged", editor.shader.numeric(Scalar::BOOL, 1))];
        let members = types.map(|(name, ty)| Member { name: Some(name.into()), ty }).to_vec();
        let ty = editor.shader.types.intern(Type::Struct { name: None, members });
        let attempt = editor.emit(
            call("atomicCompareExchangeWeak", Effect::Synchronizes),
            ty,
            &[pointer, inst.args[2], inst.args[1]],
        );
        editor.function.values[attempt].name = Some("attempt".into());
        let old = editor.extract(attempt, 0);
        editor.store(found, old);
        editor.extract(attempt, 1)
    })))
}

pub fn barrier(editor: &mut Editor, execution: Option<Scope>, order: MemoryOrder) -> Result<Edit> {
    let mut classes = vec![
        (Semantics::UniformMemory, "storageBarrier"),
        (Semantics::ImageMemory, "textureBarrier"),
        (Semantics::WorkgroupMemory, "workgroupBarrier"),
    ];
    classes.retain(|class| order.semantics.intersects(class.0));
    match execution {
        Some(Scope::Workgroup) => {}
        None if classes.is_empty() => return Ok(Edit::Remove),
        None => return refuse("a memory barrier that is not also a barrier of the workgroup", editor.origin),
        Some(_) => return refuse("a barrier of a subgroup", editor.origin),
    }
    let shader = &*editor.shader;
    let is_written_image = |global| {
        matches!(shader.types[shader.resource_type(global)], Type::Image(image) if image.storage)
            && Access::of(&shader.globals[global].decorations).writes
    };
    classes.retain(|class| class.0 != Semantics::ImageMemory || shader.globals.handles().any(is_written_image));
    if classes.is_empty() {
        classes.push((Semantics::WorkgroupMemory, "workgroupBarrier"));
    }
    for (_, name) in classes {
        editor.effect(call(name, Effect::Waits), &[]);
    }
    Ok(Edit::Remove)
}
