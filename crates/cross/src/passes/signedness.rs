//! Makes signedness explicit.
//!
//! In SPIR-V an operation says how it takes its integers, and in the targets their types do. This pass casts operands
//! and results to the types in the operation's [`Signature`], and each index to 32 bits. A cast of a constant or of
//! another cast is folded, so none is left that is not needed.

use smallvec::SmallVec;
use spirkit_ir::{Edit, Editor, Inst, InstId, Intrinsic, Notation, Op, Pure, Scalar, ScalarKind, Type, Value};

use crate::spelling::{Operations, Signature, Wants};

pub fn run(editor: &mut Editor, target: &dyn Operations) {
    editor.rewrite_where(may_need_casts, |editor, id, inst| match &inst.op {
        Op::Pure(Pure::Bitcast) if editor.scalar(inst.args[0]).bits == editor.scalar(inst.results[0]).bits => {
            Edit::Replace(editor.bitcast(inst.args[0], editor.ty(inst.results[0])))
        }
        Op::Intrinsic(Intrinsic { notation: Notation::Subscript, .. })
            if editor.shader.is_reference(editor.ty(inst.args[0])) =>
        {
            Edit::Keep
        }
        Op::Access
        | Op::ExtractDynamic
        | Op::Descriptor { .. }
        | Op::Intrinsic(Intrinsic { notation: Notation::Subscript, .. }) => {
            for at in 1..inst.args.len() {
                editor.function.insts[id].args[at] = index(editor, inst.args[at]);
            }
            Edit::Keep
        }
        op => conform(editor, id, inst, target.signature(op)),
    });
}

/// Most instructions have only floats, or integers of one type that they take as they are.
fn may_need_casts(editor: &Editor, inst: &Inst) -> bool {
    use Pure::*;
    let is_like = |value: Value| inst.args.iter().all(|&arg| editor.ty(arg) == editor.ty(value));
    match inst.op {
        Op::Load(_) | Op::Store(_) | Op::Construct | Op::Extract(_) | Op::Shuffle(_) | Op::If { .. } => false,
        Op::Pure(FAdd | FSub | FMul | FDiv) => false,
        Op::Pure(IAdd | ISub | IMul | BitwiseAnd | BitwiseOr | BitwiseXor) => {
            !is_like(inst.results[0]) || inst.args.iter().any(|&arg| cast_from(editor, arg).is_some())
        }
        Op::Access => inst.args[1..].iter().any(|&it| editor.scalar(it).bits != 32 || cast_from(editor, it).is_some()),
        _ => true,
    }
}

/// What a value is a bit cast of.
pub fn cast_from(editor: &Editor, value: Value) -> Option<Value> {
    editor.function.source(value).filter(|inst| matches!(inst.op, Op::Pure(Pure::Bitcast))).map(|inst| inst.args[0])
}

/// Casts the operands to what a signature wants, and the result back from what it gives.
fn conform(editor: &mut Editor, id: InstId, inst: &Inst, (operands, gives): Signature) -> Edit {
    if operands.is_empty() && gives == Wants::Any {
        return Edit::Keep;
    }
    let is_integer = |editor: &Editor, value| editor.scalar(value).is_integer();
    // A constant can take either signedness at no cost, so it does not decide.
    let integers = inst.args.iter().filter(|&&arg| is_integer(editor, arg));
    let first = integers.min_by_key(|&&arg| editor.function.as_constant(arg).is_some()).map(|&arg| editor.scalar(arg));
    let resolve = |wants, own: Scalar, result: Option<Scalar>| match wants {
        Wants::Any => own,
        Wants::Kind(kind) => Scalar { kind, ..own },
        Wants::Exactly(scalar) => scalar,
        Wants::Result => result.unwrap_or(own),
        Wants::Operand => first.unwrap_or(own),
    };
    let declared =
        inst.results.first().filter(|&&result| is_integer(editor, result)).map(|&result| editor.scalar(result));
    let given = declared.map(|declared| resolve(gives, declared, None));
    let mut args = SmallVec::from_slice(&inst.args);
    for (arg, &wants) in args.iter_mut().zip(operands) {
        if is_integer(editor, *arg) {
            let to = resolve(wants, editor.scalar(*arg), given);
            *arg = editor.resize(*arg, to, editor.scalar(*arg).kind == ScalarKind::Signed);
        }
    }
    match given.zip(declared) {
        Some((given, declared)) if given != declared => {
            let ty = editor.like(inst.results[0], given);
            let value = editor.redo(inst, ty, &args);
            Edit::Replace(editor.resize(value, declared, given.kind == ScalarKind::Signed))
        }
        _ => {
            editor.function.insts[id].args = args;
            Edit::Keep
        }
    }
}

/// Any 32-bit integer will do, so a cast between them is dropped.
fn index(editor: &mut Editor, index: Value) -> Value {
    match cast_from(editor, index)
        .filter(|&inner| matches!(*editor.type_of(inner), Type::Scalar(Scalar::I32 | Scalar::U32)))
    {
        Some(inner) => inner,
        None if editor.scalar(index).bits == 32 => index,
        None => editor.resize(index, Scalar::I32, editor.scalar(index).kind == ScalarKind::Signed),
    }
}
