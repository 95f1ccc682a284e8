//! What the typed and the raw ways into memory have in common.

use spirkit_ir::{Edit, Editor, Inst, Op, TypeId, Value};

use crate::emit::Emit;
use crate::passes::atomics;
use crate::refusal::Result;

/// A place in memory, as the module sees it and as the target reaches it.
pub trait Cursor: Sized {
    /// Its type in the module.
    fn ty(&self, editor: &Editor) -> TypeId;
    fn step(&self, editor: &mut Editor, index: Value) -> Self;
    /// Its value, if it need not be put together from its parts.
    fn load_whole(&self, editor: &mut Editor, load: &Op) -> Option<Value>;
    /// Whether it could be stored without being taken apart.
    fn store_whole(&self, editor: &mut Editor, store: &Op, value: Value) -> bool;
    /// A pointer, for an instruction that needs the real thing.
    fn pointer(&self, editor: &mut Editor, user: &Op) -> Result<Value>;
    /// The length of the runtime array that ends this block.
    fn array_length(&self, editor: &mut Editor, measure: fn(&mut Editor, Value) -> Value) -> Value;
}

/// Does an instruction at a cursor instead of through its own pointer.
pub fn rewrite(
    editor: &mut Editor,
    inst: &Inst,
    cursor: impl Cursor,
    measure: fn(&mut Editor, Value) -> Value,
) -> Result<Edit> {
    let ty = inst.results.first().map(|&result| editor.ty(result));
    match inst.op {
        Op::Load(_) => load(editor, &inst.op, &cursor).map(Edit::Replace),
        Op::Store(_) => store(editor, &inst.op, &cursor, inst.args[1]).map(|()| Edit::Remove),
        Op::ArrayLength => {
            let length = cursor.array_length(editor, measure);
            Ok(Edit::Replace(editor.resize(length, editor.scalar(inst.results[0]), false)))
        }
        Op::Atomic { op, .. } => {
            let pointer = cursor.pointer(editor, &inst.op)?;
            atomics::through(editor, inst, op, pointer)
        }
        _ => {
            let mut args = inst.args.clone();
            args[0] = cursor.pointer(editor, &inst.op)?;
            Ok(Edit::done(editor.perform(inst.op.clone(), ty, &args)))
        }
    }
}

fn load<C: Cursor>(editor: &mut Editor, op: &Op, cursor: &C) -> Result<Value> {
    if let Some(value) = cursor.load_whole(editor, op) {
        return Ok(value);
    }
    editor.assemble(cursor.ty(editor), |editor, index| {
        let part = cursor.step(editor, index);
        load(editor, op, &part)
    })
}

fn store<C: Cursor>(editor: &mut Editor, op: &Op, cursor: &C, value: Value) -> Result {
    if cursor.store_whole(editor, op, value) {
        return Ok(());
    }
    editor.each_part(cursor.ty(editor), |editor, index| {
        let (part, value) = (cursor.step(editor, index), editor.extract_at(value, index));
        store(editor, op, &part, value)
    })
}
