//! Makes signedness explicit.
//!
//! In SPIR-V an operation says how it takes its integers, and in the targets their types do. This pass casts operands
//! and results to the types in the operation's [`Signature`], and each index to 32 bits. A cast of a constant or of
//! another cast is folded, so none is left that is not needed.

use spirkit_ir::{ImageOpKind, ImageOperand, Inst, InstId, Op, Pure, Scalar, ScalarKind, Type, Value};

use crate::Language;
use crate::edit::{Edit, Editor};
use crate::intrinsics::{self, Signature, Wants};
use crate::program::Result;

pub fn run(editor: &mut Editor) -> Result<()> {
    editor.rewrite(|editor, id, inst| {
        let signature = match &inst.op {
            Op::Pure(Pure::Bitcast) if editor.scalar(inst.args[0]).bits == editor.scalar(inst.results[0]).bits => {
                return Ok(Edit::Replace(editor.bitcast(inst.args[0], editor.ty(inst.results[0]))));
            }
            Op::Access | Op::ExtractDynamic | Op::Descriptor { .. } => {
                for at in 1..inst.args.len() {
                    editor.function.insts[id].args[at] = index(editor, inst.args[at]);
                }
                return Ok(Edit::Keep);
            }
            Op::Image(_) => image_signature(editor, inst),
            Op::ArrayLength if editor.language() == Language::Glsl => {
                Signature { operands: Vec::new(), result: Wants::Exactly(Scalar::I32) }
            }
            Op::IntToPointer => Signature { operands: vec![Wants::Kind(ScalarKind::Unsigned)], result: Wants::Any },
            Op::PointerToInt => Signature { operands: Vec::new(), result: Wants::Kind(ScalarKind::Unsigned) },
            _ => match intrinsics::find(editor.program, &editor.function, inst) {
                Some(intrinsic) => intrinsic.signature,
                None => return Ok(Edit::Keep),
            },
        };
        Ok(conform(editor, id, inst, &signature))
    })
}

/// Casts the operands to what a signature wants, and the result back from what it gives.
fn conform(editor: &mut Editor, id: InstId, inst: &Inst, signature: &Signature) -> Edit {
    let result = inst.results.first().copied();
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
    let declared = result.filter(|&result| is_integer(editor, result)).map(|result| editor.scalar(result));
    let given = declared.map(|declared| resolve(signature.result, declared, None));
    let mut args = inst.args.clone();
    for (arg, &wants) in args.iter_mut().zip(&signature.operands) {
        if is_integer(editor, *arg) {
            let to = resolve(wants, editor.scalar(*arg), given);
            *arg = editor.resize(*arg, to, editor.scalar(*arg).kind == ScalarKind::Signed);
        }
    }
    let (Some(result), Some(given), Some(declared), true) = (result, given, declared, given != declared) else {
        editor.function.insts[id].args = args;
        return Edit::Keep;
    };
    let ty = editor.like(result, given);
    let value = editor.redo(inst, ty, &args);
    Edit::Replace(editor.resize(value, declared, given.kind == ScalarKind::Signed))
}

/// Any 32-bit integer will do, so a cast between them is dropped.
fn index(editor: &mut Editor, index: Value) -> Value {
    let cast = editor.function.source(index).filter(|inst| inst.op == Op::Pure(Pure::Bitcast)).map(|inst| inst.args[0]);
    match cast.filter(|&inner| matches!(*editor.shape(inner), Type::Scalar(Scalar::I32 | Scalar::U32))) {
        Some(inner) => inner,
        None if editor.scalar(index).bits == 32 => index,
        None => editor.resize(index, Scalar::I32, editor.scalar(index).kind == ScalarKind::Signed),
    }
}

fn image_signature(editor: &Editor, inst: &Inst) -> Signature {
    let (Op::Image(op), Type::Image(image) | Type::SampledImage(image)) = (&inst.op, editor.shape(inst.args[0])) else {
        return Signature { operands: Vec::new(), result: Wants::Any };
    };
    let language = editor.language();
    let position = Wants::Exactly(if language == Language::Msl { Scalar::U32 } else { Scalar::I32 });
    let texel = if image.scalar.is_integer() { Wants::Exactly(image.scalar) } else { Wants::Any };
    let operand = |operand: &ImageOperand| match operand {
        ImageOperand::Texel => texel,
        ImageOperand::Offset if matches!(op.kind, ImageOpKind::Sample { .. } | ImageOpKind::Gather) => {
            Wants::Exactly(Scalar::I32)
        }
        _ => position,
    };
    let result = match op.kind {
        ImageOpKind::QuerySize | ImageOpKind::QueryLevels | ImageOpKind::QuerySamples => {
            Wants::Exactly(if language == Language::Glsl { Scalar::I32 } else { Scalar::U32 })
        }
        _ => texel,
    };
    Signature { operands: [Wants::Any].into_iter().chain(op.operands.iter().map(operand)).collect(), result }
}
