//! 1D images, for a target that has none.

use spirkit_ir::{Edit, Editor, ImageOpKind, ImageOperand, ImageType, Op, Pure, Shader, Type, Value};
use spirkit_spirv::Dim;

use super::{is_on_image, is_sampled};
use crate::emit::Emit;

/// Makes them 2D ones that are one texel high.
pub fn widen_lines(shader: &mut Shader) {
    shader.rewrite_where(is_on_image, |editor, id, inst| {
        let (Op::Image(op), Some(&image)) = (&inst.op, inst.args.first()) else { return Edit::Keep };
        let (Type::Image(ImageType { dim: Dim::Dim1D, .. }) | Type::SampledImage(ImageType { dim: Dim::Dim1D, .. })) =
            editor.type_of(image)
        else {
            return Edit::Keep;
        };
        if op.kind == ImageOpKind::QuerySize {
            let (result, lanes) = (inst.results[0], editor.lanes(inst.results[0]));
            let ty = editor.shader.numeric(editor.scalar(result), lanes + 1);
            let size = editor.redo(inst, ty, &inst.args);
            return Edit::Replace(editor.swizzle(size, &[0, 2][..lanes.min(2) as usize]));
        }
        for (at, &operand) in (1..).zip(&op.operands) {
            use ImageOperand::{Coordinate, GradX, GradY, Offset};
            if matches!(operand, Coordinate | Offset | GradX | GradY) {
                let mut parts = editor.parts(inst.args[at]);
                parts.truncate(2);
                let y = row(editor, op.kind, operand, &parts);
                parts.insert(1, y);
                editor.function.insts[id].args[at] = editor.join(&parts);
            }
        }
        Edit::Keep
    });
    for handle in shader.types.handles() {
        let mut ty = shader.types[handle].clone();
        if let Type::Image(image) | Type::SampledImage(image) = &mut ty
            && image.dim == Dim::Dim1D
        {
            image.dim = Dim::Dim2D;
            shader.types.redefine(handle, ty);
        }
    }
}

/// The y to go with an operand of a 1D image. A sampler aims at the middle of the row, clear of any border.
fn row(editor: &mut Editor, kind: ImageOpKind, operand: ImageOperand, parts: &[Value]) -> Value {
    let ty = editor.ty(parts[0]);
    if operand != ImageOperand::Coordinate || !is_sampled(kind) {
        return editor.splat(ty, 0);
    }
    let middle = editor.float(ty, 0.5);
    match (kind, parts) {
        (ImageOpKind::Sample { projective: true }, &[_, divisor]) => editor.apply(Pure::FMul, &[middle, divisor]),
        _ => middle,
    }
}
