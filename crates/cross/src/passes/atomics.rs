//! Leaves only the atomics that the target has, with operands of the type that the memory holds.
//!
//! A minimum or a maximum of the other signedness, and float arithmetic on words, become a compare-and-swap loop.
//! Outside Vulkan GLSL, an atomic that also orders other memory gets barriers, or is refused.

use spirkit_ir::{AtomicOp, Inst, MemoryOrder, Op, Pure, Scalar, ScalarKind, Scope, Value};
use spirkit_spirv::MemorySemantics;

use super::memory::{Special, relaxed};
use crate::Language;
use crate::edit::{Edit, Editor};
use crate::program::{Result, refuse};

pub fn run(editor: &mut Editor) -> Result<()> {
    editor.rewrite(|editor, _, inst| {
        let Op::Atomic { op, order, .. } = inst.op else { return Ok(Edit::Keep) };
        let has = |bits| {
            order.semantics.intersects(bits | MemorySemantics::AcquireRelease | MemorySemantics::SequentiallyConsistent)
        };
        let is_fenced = !editor.program.options.is_vulkan() && order.scope > Scope::Invocation && orders_memory(order);
        let fence = Op::Barrier { execution: None, order };
        if is_fenced && has(MemorySemantics::Release) {
            editor.effect(fence.clone(), &[]);
        }
        let old = perform(editor, inst, op)?;
        if is_fenced && has(MemorySemantics::Acquire) {
            editor.effect(fence, &[]);
        }
        Ok(old
            .zip(inst.results.first())
            .map_or(Edit::Remove, |(old, &result)| Edit::Replace(editor.bitcast(old, editor.ty(result)))))
    })
}

fn orders_memory(order: MemoryOrder) -> bool {
    order
        .semantics
        .intersects(MemorySemantics::UniformMemory | MemorySemantics::WorkgroupMemory | MemorySemantics::ImageMemory)
}

fn held_scalar(editor: &Editor, pointer: Value) -> Option<Scalar> {
    let (_, ty) = editor.program.pointee(editor.ty(pointer))?;
    match editor.program.specials.get(&ty) {
        Some(&Special::Atomic(scalar)) => Some(scalar),
        _ => editor.program.shader.types[ty].scalar().filter(|_| editor.program.lanes(ty) == 1),
    }
}

/// Gives the old value, as the memory holds it.
fn perform(editor: &mut Editor, inst: &Inst, op: AtomicOp) -> Result<Option<Value>> {
    let pointer = inst.args[0];
    let Some(held) = held_scalar(editor, pointer) else {
        return refuse("an atomic operation on a vector", inst.origin);
    };
    let ty = editor.program.numeric(held, 1);
    let (needs, combine) = match op {
        AtomicOp::SMin => (ScalarKind::Signed, Pure::SMin),
        AtomicOp::SMax => (ScalarKind::Signed, Pure::SMax),
        AtomicOp::UMin => (ScalarKind::Unsigned, Pure::UMin),
        AtomicOp::UMax => (ScalarKind::Unsigned, Pure::UMax),
        AtomicOp::FAdd => (ScalarKind::Float, Pure::FAdd),
        AtomicOp::FMin => (ScalarKind::Float, Pure::NMin),
        AtomicOp::FMax => (ScalarKind::Float, Pure::NMax),
        _ => (held.kind, Pure::Bitcast),
    };
    if needs != held.kind {
        return swap_until_unchanged(editor, inst, held, combine).map(Some);
    }
    let mut args = vec![pointer];
    args.extend(inst.args[1..].iter().map(|&arg| editor.bitcast(arg, ty)));
    let mut op = op;
    if matches!(editor.language(), Language::Glsl | Language::Hlsl) {
        let has_plain = editor.program.options.is_vulkan();
        match op {
            AtomicOp::Sub => (op, args[1]) = (AtomicOp::Add, negate(editor, args[1])),
            AtomicOp::Store if !has_plain => op = AtomicOp::Exchange,
            AtomicOp::Load if !has_plain => {
                op = AtomicOp::Or;
                args.push(editor.splat(ty, 0));
            }
            _ => {}
        }
    }
    let Op::Atomic { order, unequal, .. } = inst.op else { return Ok(None) };
    if op == AtomicOp::Store {
        editor.effect(Op::Atomic { op, order, unequal }, &args);
        return Ok(None);
    }
    Ok(Some(editor.emit(Op::Atomic { op, order, unequal }, ty, &args)))
}

fn negate(editor: &mut Editor, value: Value) -> Value {
    match editor.bits(value) {
        Some(bits) => editor.splat(editor.ty(value), bits.wrapping_neg()),
        None => editor.apply(Pure::SNegate, &[value]),
    }
}

fn swap_until_unchanged(editor: &mut Editor, inst: &Inst, held: Scalar, combine: Pure) -> Result<Value> {
    let (pointer, operand, ty) = (inst.args[0], inst.args[1], editor.program.numeric(held, 1));
    let swap = match (&inst.op, relaxed(AtomicOp::CompareExchange)) {
        (&Op::Atomic { order, .. }, Op::Atomic { op, unequal, .. }) => Op::Atomic { op, order, unequal },
        (_, swap) => swap,
    };
    // A wrong first guess only costs a turn.
    let (old, guess) = (editor.variable(ty, Some("old".into())), editor.splat(ty, 0));
    editor.repeat("expected", guess, |editor, exit, expected| {
        let current = editor.bitcast(expected, editor.ty(operand));
        let desired = editor.apply(combine, &[current, operand]);
        let desired = editor.bitcast(desired, ty);
        let found = editor.emit(swap, ty, &[pointer, desired, expected]);
        editor.store(old, found);
        let is_done = editor.test(Pure::IEqual, &[found, expected]);
        editor.jump_if(is_done, exit);
        Ok(found)
    })?;
    Ok(editor.load(old))
}
