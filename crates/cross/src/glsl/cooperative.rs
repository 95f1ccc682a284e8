//! Cooperative matrices, as calls of `GL_KHR_cooperative_matrix`.

use spirkit_ir::{CooperativeOp, Edit, Editor, Effect, Inst, Op, Scalar, ScalarKind, Type, Value};

use crate::emit::{Emit, call, method};
use crate::refusal::{Result, refuse};

pub fn lower(editor: &mut Editor, inst: &Inst, op: CooperativeOp) -> Result<Edit> {
    let (args, ty) = (&inst.args[..], inst.results.first().map(|&result| editor.ty(result)));
    match (op, ty) {
        (CooperativeOp::Load { column_major, element_stride, .. }, Some(ty)) => {
            let (matrix, place) = (editor.variable(ty, None), place(editor, inst, column_major, element_stride)?);
            editor.effect(call("coopMatLoad", Effect::Synchronizes), &[&[matrix], &place[..]].concat());
            Ok(Edit::Replace(editor.load(matrix)))
        }
        (
            CooperativeOp::Load { column_major, element_stride, .. }
            | CooperativeOp::Store { column_major, element_stride, .. },
            _,
        ) => {
            let place = place(editor, inst, column_major, element_stride)?;
            editor.effect(call("coopMatStore", Effect::Writes), &[&[args[1]], &place[..]].concat());
            Ok(Edit::Remove)
        }
        (CooperativeOp::MulAdd { signed, saturating }, _) => {
            let scalars = args.iter().chain(&inst.results).map(|&value| editor.scalar(value));
            if scalars
                .zip(signed)
                .any(|(scalar, signed)| scalar.is_integer() && signed != (scalar.kind == ScalarKind::Signed))
            {
                return refuse("a product of cooperative matrices taken with the other signedness", inst.origin);
            }
            let mut args = args.to_vec();
            if saturating {
                args.push(editor.word("gl_MatrixOperandsSaturatingAccumulation", &[]));
            }
            Ok(Edit::done(editor.perform(call("coopMatMulAdd", Effect::Convergent), ty, &args)))
        }
        (CooperativeOp::Length { rows, columns }, _) => {
            let is_match = |ty: &Type| matches!(*ty, Type::CooperativeMatrix { rows: r, columns: c, .. } if (r, c) == (rows, columns));
            let Some((matrix, _)) = editor.shader.types.iter().find(|(_, ty)| is_match(ty)) else {
                return refuse("the length of a cooperative matrix of an unused type", inst.origin);
            };
            let (matrix, int) = (editor.zero(matrix), editor.shader.numeric(Scalar::I32, 1));
            let length = editor.emit(method("length", Effect::None), int, &[matrix]);
            Ok(Edit::Replace(editor.bitcast(length, editor.ty(inst.results[0]))))
        }
    }
}

/// The array, the first element, the stride and the order of a load or a store.
fn place(editor: &mut Editor, inst: &Inst, column_major: bool, element_stride: u32) -> Result<[Value; 4]> {
    let (root, mut indices) = editor.function.path(inst.args[0]);
    let element = editor.shader.types[editor.pointee(inst.args[0])].components().filter(|&(_, lanes)| lanes != 3);
    let is_dense = element.is_some_and(|(scalar, lanes)| u32::from(scalar.bits / 8 * lanes) == element_stride);
    let is_element = editor.function.source(inst.args[0]).is_some_and(|it| it.op == Op::Access);
    let (Some(index), true) = (indices.pop(), is_dense && is_element) else {
        return refuse("a cooperative matrix that is not in an array of numbers", inst.origin);
    };
    let order =
        if column_major { "gl_CooperativeMatrixLayoutColumnMajor" } else { "gl_CooperativeMatrixLayoutRowMajor" };
    Ok([editor.access(root, &indices), index, inst.args[inst.args.len() - 1], editor.word(order, &[])])
}
