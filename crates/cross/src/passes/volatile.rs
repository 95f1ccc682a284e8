//! Splits each volatile access to shared memory into accesses of its scalars, which every target can keep.

use spirkit_ir::{AtomicOp, Edit, Editor, Inst, Op, Space, Type, Value};

use super::atomics::relaxed;
use crate::emit::Emit;
use crate::refusal::{Result, refuse};

/// How a target keeps a volatile load in its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Volatile {
    Qualifier,
    /// Its compilers would drop a loop that waits on any other load.
    Atomic,
}

pub fn run(editor: &mut Editor, how: Volatile) -> Result {
    let is_volatile = |editor: &Editor, inst: &Inst| {
        matches!(inst.op, Op::Load(access) | Op::Store(access) if access.volatile)
            && matches!(editor.space(inst.args[0]), Some(Space::Storage | Space::Workgroup | Space::Physical))
    };
    editor.try_rewrite_where(is_volatile, |editor, _, inst| match inst.args[..] {
        [pointer] => load(editor, &inst.op, pointer, how).map(Edit::Replace),
        [pointer, value] if how == Volatile::Qualifier => {
            store(editor, &inst.op, pointer, value).map(|()| Edit::Remove)
        }
        _ => Ok(Edit::Keep),
    })
}

fn load(editor: &mut Editor, op: &Op, pointer: Value, how: Volatile) -> Result<Value> {
    let ty = editor.pointee(pointer);
    if editor.shader.part_count(ty) > 0 {
        return editor.assemble(ty, |editor, index| {
            let part = editor.access(pointer, &[index]);
            load(editor, op, part, how)
        });
    }
    match editor.shader.types[ty] {
        _ if how == Volatile::Qualifier => Ok(editor.emit(op.clone(), ty, &[pointer])),
        Type::Scalar(scalar) if scalar.bits == 32 => Ok(editor.emit(relaxed(AtomicOp::Load), ty, &[pointer])),
        _ => refuse("a volatile load of other than 32-bit numbers", editor.origin),
    }
}

fn store(editor: &mut Editor, op: &Op, pointer: Value, value: Value) -> Result {
    if editor.shader.part_count(editor.ty(value)) == 0 {
        editor.effect(op.clone(), &[pointer, value]);
        return Ok(());
    }
    editor.each_part(editor.ty(value), |editor, index| {
        let (pointer, part) = (editor.access(pointer, &[index]), editor.extract_at(value, index));
        store(editor, op, pointer, part)
    })
}
