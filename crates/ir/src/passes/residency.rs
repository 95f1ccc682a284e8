//! Answers the questions about sparse images: every image that an engine is given is resident throughout.

use crate::{GraphicsOp, Op, Rewrite, Shader};

pub(super) fn fold(shader: &mut Shader) {
    shader.rewrite(|build, inst| {
        let inst = &build.function.insts[inst];
        let answer = match inst.op {
            Op::Graphics(GraphicsOp::ResidencyCode) => 0,
            Op::Graphics(GraphicsOp::IsResident) => 1,
            _ => return Rewrite::Keep,
        };
        let scalar = build.type_of(inst.results[0]).scalar();
        Rewrite::Replace(scalar.map(|scalar| build.scalar(scalar, answer)))
    });
}
