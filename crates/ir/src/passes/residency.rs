//! Answers the questions about sparse images: every image that an engine is given is resident throughout.

use crate::{Edit, GraphicsOp, Op, Shader};

pub(super) fn fold(shader: &mut Shader) {
    shader.rewrite(|build, inst, _| {
        let inst = &build.function.insts[inst];
        let answer = match inst.op {
            Op::Graphics(GraphicsOp::ResidencyCode) => 0,
            Op::Graphics(GraphicsOp::IsResident) => 1,
            _ => return Edit::Keep,
        };
        let scalar = build.type_of(inst.results[0]).scalar();
        Edit::done(scalar.map(|scalar| build.literal(scalar, answer)))
    });
}
