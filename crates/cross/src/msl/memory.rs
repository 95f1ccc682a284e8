//! Metal's atomics and barriers, and the sizes of its buffers.

use spirkit_ir::{
    AtomicOp, Edit, Editor, Effect, GlobalId, Inst, MemoryOrder, Op, Pure, Scalar, ScalarKind, Scope, Shader, Space,
    Type, TypeId, Value,
};
use spirkit_spirv::{ExecutionModel, MemorySemantics as Semantics};

use super::capabilities::{Msl, Need};
use super::images;
use crate::emit::{Emit, call};
use crate::passes::atomics;
use crate::passes::drawing::add_uniform;
use crate::passes::slots::{Provenance, Provenances};
use crate::refusal::{Result, refuse};
use crate::{Resource, ResourceKind};

/// Stands for a buffer's size until the buffer has an index, under which the host passes it.
fn size_of_buffer() -> Op {
    call("size_of_buffer", Effect::None)
}

pub fn buffer_size(editor: &mut Editor, buffer: Value) -> Value {
    let word = editor.shader.numeric(Scalar::U32, 1);
    editor.emit(size_of_buffer(), word, &[buffer])
}

pub fn add_buffer_sizes(shader: &mut Shader, provenances: &mut Provenances) {
    let size = size_of_buffer();
    if shader.insts_where(|op| matches!(op, Op::Intrinsic(_)) && *op == size).next().is_some() {
        let element = shader.numeric(Scalar::U32, 1);
        let ty = shader.types.intern(Type::RuntimeArray { element });
        provenances.insert(add_uniform(shader, "buffer_sizes", ty), Provenance::Added(ResourceKind::BufferSizes));
    }
}

/// A buffer's size is at its own index. Ids repeat in argument buffers, so there the buffers that are asked count up.
pub fn read_buffer_sizes(msl: &Msl, shader: &mut Shader, resources: &mut [(GlobalId, Resource)]) -> Result {
    let Some(&(sizes, _)) = resources.iter().find(|(_, resource)| resource.kind == ResourceKind::BufferSizes) else {
        return Ok(());
    };
    let (size, mut next) = (size_of_buffer(), 0);
    let mut visit = |editor: &mut Editor, _, inst: &Inst| {
        let buffer = editor.function.as_global(editor.function.root(inst.args[0]));
        let resource = resources.iter_mut().find(|it| Some(it.0) == buffer && it.1.kind != ResourceKind::BufferTable);
        let Some((_, Resource { slot: Some(slot), count, size_index, .. })) = resource else {
            return refuse("the length of an array in one of so many buffers", inst.origin);
        };
        let first = *size_index.get_or_insert_with(|| match msl.has_argument_buffers {
            true => {
                next += count.unwrap_or(1);
                next - count.unwrap_or(1)
            }
            false => slot.index,
        });
        let mut index = editor.uint(first);
        if let Some(descriptor) = editor.function.source(inst.args[0]).cloned() {
            let element = editor.resize(descriptor.args[1], Scalar::U32, false);
            index = editor.apply(Pure::IAdd, &[index, element]);
        }
        let sizes = editor.global(sizes);
        let pointer = editor.access(sizes, &[index]);
        Ok(Edit::Replace(editor.load(pointer)))
    };
    shader.try_edit_each(|editor| editor.try_rewrite_where(|_, inst| inst.op == size, &mut visit))
}

/// A pointer to a vector's component, whose address Metal does not take, as one so many bytes into the vector.
pub fn component_by_offset(editor: &mut Editor, pointer: Value) -> Option<Value> {
    if !editor.shader.is_component(editor.function, pointer) {
        return None;
    }
    let (root, mut indices) = editor.function.path(pointer);
    let (index, size) = (indices.pop()?, editor.shader.types[editor.pointee(pointer)].scalar()?.bits / 8);
    let (vector, byte) =
        (editor.access(root, &indices), editor.shader.numeric(Scalar { kind: ScalarKind::Unsigned, bits: 8 }, 1));
    let (bytes, index) = (editor.address(vector, byte), editor.resize(index, Scalar::U32, false));
    let offset = match editor.bits(index) {
        Some(index) => editor.uint((index as u32).wrapping_mul(size.into())),
        None => editor.apply_to(Pure::IMul, index, size.into()),
    };
    Some(editor.emit(Op::Offset { stride: 1 }, editor.ty(pointer), &[bytes, offset]))
}

fn atomic_type(editor: &mut Editor, scalar: Scalar) -> TypeId {
    editor.shader.types.intern(Type::Atomic(scalar))
}

pub fn atomic(msl: &Msl, editor: &mut Editor, inst: &Inst, op: AtomicOp) -> Result<Edit> {
    let scalar = atomics::held_scalar(editor, inst.args[0]);
    let pointer = component_by_offset(editor, inst.args[0]).unwrap_or(inst.args[0]);
    match editor.space(pointer) {
        Some(Space::Image) => return images::atomic(msl, editor, inst, op),
        _ if scalar.bits != 32 => return refuse(format!("an atomic operation on {} bits", scalar.bits), inst.origin),
        // What Metal cannot do to a float is done to its bits.
        space
            if !scalar.is_integer()
                && (space == Some(Space::Workgroup) || matches!(op, AtomicOp::FMin | AtomicOp::FMax)) =>
        {
            let word = atomic_type(editor, Scalar::U32);
            let bits = editor.address(pointer, word);
            return atomics::through(editor, inst, op, bits);
        }
        _ if !scalar.is_integer() => msl.require(editor, Need::FloatAtomics)?,
        _ => {}
    }
    let ty = atomic_type(editor, scalar);
    let pointer = if editor.pointee(pointer) == ty { pointer } else { editor.address(pointer, ty) };
    let relaxed = editor.word("memory_order_relaxed", &[]);
    let family = match op {
        AtomicOp::CompareExchange => {
            return Ok(Edit::Replace(atomics::retry_weak_swap(editor, inst.args[2], |editor, found| {
                let (found, bool) =
                    (editor.address(found, editor.pointee(found)), editor.shader.numeric(Scalar::BOOL, 1));
                let swap = call("atomic_compare_exchange_weak_explicit", Effect::Synchronizes);
                let has_swapped = editor.emit(swap, bool, &[pointer, found, inst.args[1], relaxed, relaxed]);
                editor.function.values[has_swapped].name = Some("exchanged".into());
                has_swapped
            })));
        }
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange => "atomic",
        _ => "atomic_fetch",
    };
    let (name, ty) = (
        format!("{family}_{}_explicit", atomics::name(op).to_lowercase()),
        inst.results.first().map(|&it| editor.ty(it)),
    );
    Ok(Edit::done(editor.perform(
        call(name, Effect::Synchronizes),
        ty,
        &[&[pointer], &inst.args[1..], &[relaxed]].concat(),
    )))
}

pub fn barrier(msl: &Msl, editor: &mut Editor, execution: Option<Scope>, order: MemoryOrder) -> Result<Edit> {
    let mut classes = vec![
        (Semantics::UniformMemory, "device"),
        (Semantics::WorkgroupMemory, "threadgroup"),
        (Semantics::ImageMemory, "texture"),
    ];
    classes.retain(|class| order.semantics.intersects(class.0));
    classes.retain(|class| class.0 != Semantics::WorkgroupMemory || msl.stage == ExecutionModel::GLCompute);
    let flags: Vec<_> = classes.iter().map(|class| format!("mem_flags::mem_{}", class.1)).collect();
    let mut args =
        vec![editor.word(if flags.is_empty() { "mem_flags::mem_none".into() } else { flags.join(" | ") }, &[])];
    let name = match execution {
        Some(Scope::Subgroup) => "simdgroup_barrier",
        Some(Scope::Invocation) | None => {
            msl.require(editor, Need::Fences)?;
            let scope = match order.scope {
                Scope::Invocation => "thread_scope_thread",
                Scope::Subgroup => "thread_scope_simdgroup",
                Scope::Workgroup => "thread_scope_threadgroup",
                Scope::QueueFamily | Scope::Device => "thread_scope_device",
            };
            args.extend(["memory_order_seq_cst", scope].map(|word| editor.word(word, &[])));
            "atomic_thread_fence"
        }
        Some(_) => "threadgroup_barrier",
    };
    editor.effect(call(name, Effect::Synchronizes), &args);
    Ok(Edit::Remove)
}
