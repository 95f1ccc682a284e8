//! Gives atomics operands of the type that their memory holds, and barriers for the memory that they order.
//!
//! A minimum or a maximum of the other signedness, and float arithmetic on words, become a compare-and-swap loop.

use spirkit_ir::{AtomicOp, Edit, Editor, Inst, MemoryOrder, Op, Pure, Scalar, ScalarKind, Scope, Type, Value};
use spirkit_spirv::MemorySemantics as Semantics;

use crate::refusal::Result;

/// An atomic operation that orders nothing.
pub fn relaxed(op: AtomicOp) -> Op {
    let order = MemoryOrder { scope: Scope::Device, semantics: Semantics::Relaxed };
    Op::Atomic { op, order, unequal: Semantics::Relaxed }
}

/// The word for an operation in the names of atomic functions.
pub fn name(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Load => "Load",
        AtomicOp::Store => "Store",
        AtomicOp::Exchange => "Exchange",
        AtomicOp::CompareExchange => "CompareExchange",
        AtomicOp::Add | AtomicOp::FAdd => "Add",
        AtomicOp::Sub => "Sub",
        AtomicOp::SMin | AtomicOp::UMin | AtomicOp::FMin => "Min",
        AtomicOp::SMax | AtomicOp::UMax | AtomicOp::FMax => "Max",
        AtomicOp::And => "And",
        AtomicOp::Or => "Or",
        AtomicOp::Xor => "Xor",
    }
}

/// For a target whose atomics are all relaxed: puts a barrier before a release, and one after an acquire.
pub fn add_fences(editor: &mut Editor) {
    editor.rewrite_where(
        |_, inst| matches!(inst.op, Op::Atomic { .. }),
        |editor, _, inst| {
            let Op::Atomic { op, order, .. } = inst.op else { return Edit::Keep };
            let memory = Semantics::UniformMemory | Semantics::WorkgroupMemory | Semantics::ImageMemory;
            if order.scope == Scope::Invocation || !order.semantics.intersects(memory) {
                return Edit::Keep;
            }
            let has =
                |bits| order.semantics.intersects(bits | Semantics::AcquireRelease | Semantics::SequentiallyConsistent);
            if has(Semantics::Release) {
                editor.effect(Op::Barrier { execution: None, order }, &[]);
            }
            let ty = inst.results.first().map(|&result| editor.ty(result));
            let old = editor.perform(relaxed(op), ty, &inst.args);
            if has(Semantics::Acquire) {
                editor.effect(Op::Barrier { execution: None, order }, &[]);
            }
            Edit::done(old)
        },
    );
}

/// The number behind an atomic's pointer.
pub fn held_scalar(editor: &Editor, pointer: Value) -> Scalar {
    match editor.shader.types[editor.pointee(pointer)] {
        Type::Scalar(scalar) | Type::Atomic(scalar) => scalar,
        _ => Scalar::U32,
    }
}

/// The kind of number that an operation must find in memory, and what it computes, if it minds.
fn arithmetic(op: AtomicOp) -> Option<(ScalarKind, Pure)> {
    Some(match op {
        AtomicOp::SMin => (ScalarKind::Signed, Pure::SMin),
        AtomicOp::SMax => (ScalarKind::Signed, Pure::SMax),
        AtomicOp::UMin => (ScalarKind::Unsigned, Pure::UMin),
        AtomicOp::UMax => (ScalarKind::Unsigned, Pure::UMax),
        AtomicOp::FAdd => (ScalarKind::Float, Pure::FAdd),
        AtomicOp::FMin => (ScalarKind::Float, Pure::NMin),
        AtomicOp::FMax => (ScalarKind::Float, Pure::NMax),
        _ => return None,
    })
}

/// Whether the memory's own type gives an operation its meaning.
pub fn is_native(editor: &Editor, op: AtomicOp, pointer: Value) -> bool {
    arithmetic(op).is_none_or(|(kind, _)| kind == held_scalar(editor, pointer).kind)
}

/// Does an atomic through a pointer to a number of the same width, whatever its kind.
pub fn through(editor: &mut Editor, inst: &Inst, op: AtomicOp, pointer: Value) -> Result<Edit> {
    let ty = editor.shader.numeric(held_scalar(editor, pointer), 1);
    let old = match arithmetic(op) {
        Some((_, combine)) if !is_native(editor, op, pointer) => {
            Some(swap_until_unchanged(editor, inst, pointer, combine)?)
        }
        _ => {
            let mut args = vec![pointer];
            args.extend(inst.args[1..].iter().map(|&arg| editor.bitcast(arg, ty)));
            editor.perform(inst.op.clone(), inst.results.first().map(|_| ty), &args)
        }
    };
    Ok(Edit::done(old.map(|old| editor.bitcast(old, editor.ty(inst.results[0])))))
}

/// For a target with no subtraction and, unless `has_plain`, no load or store: the same by another operation.
pub fn substitute(editor: &mut Editor, inst: &Inst, has_plain: bool) -> Option<Edit> {
    let Op::Atomic { op, order, unequal } = inst.op else { return None };
    let ty = editor.pointee(inst.args[0]);
    let (op, operand) = match op {
        AtomicOp::Sub => (AtomicOp::Add, negate(editor, inst.args[1])),
        AtomicOp::Store if !has_plain => (AtomicOp::Exchange, inst.args[1]),
        AtomicOp::Load if !has_plain => {
            let is_integer = held_scalar(editor, inst.args[0]).is_integer();
            (if is_integer { AtomicOp::Or } else { AtomicOp::FAdd }, editor.splat(ty, 0))
        }
        _ => return None,
    };
    let old = editor.emit(Op::Atomic { op, order, unequal }, ty, &[inst.args[0], operand]);
    Some(if inst.results.is_empty() { Edit::Remove } else { Edit::Replace(old) })
}

fn negate(editor: &mut Editor, value: Value) -> Value {
    match editor.bits(value) {
        Some(bits) => editor.splat(editor.ty(value), bits.wrapping_neg()),
        None => editor.apply(Pure::SNegate, &[value]),
    }
}

fn swap_until_unchanged(editor: &mut Editor, inst: &Inst, pointer: Value, combine: Pure) -> Result<Value> {
    let (operand, ty) = (inst.args[1], editor.shader.numeric(held_scalar(editor, pointer), 1));
    let swap = match (&inst.op, relaxed(AtomicOp::CompareExchange)) {
        (&Op::Atomic { order, .. }, Op::Atomic { op, unequal, .. }) => Op::Atomic { op, order, unequal },
        (_, swap) => swap,
    };
    // A wrong first guess only costs a turn.
    let (old, guess) = (editor.variable(ty, Some("old".into())), editor.splat(ty, 0));
    editor.repeat("expected", guess, |editor, exit, expected| -> Result<Value> {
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

/// A compare-and-swap from one that may fail for no reason. `attempt` leaves what it found in the variable that it is
/// given, and gives whether it swapped.
pub fn retry_weak_swap(
    editor: &mut Editor,
    expected: Value,
    attempt: impl FnOnce(&mut Editor, Value) -> Value,
) -> Value {
    let previous = editor.variable(editor.ty(expected), Some("previous".into()));
    editor.store(previous, expected);
    editor.forever(|editor, exit| {
        let has_swapped = attempt(editor, previous);
        let found = editor.load(previous);
        let differs = editor.test(Pure::INotEqual, &[found, expected]);
        let is_done = editor.apply(Pure::LogicalOr, &[has_swapped, differs]);
        editor.jump_if(is_done, exit);
    });
    editor.load(previous)
}
