//! Sparse images. In the IR a read gives its texel, and `ResidencyCode` of that texel the code that came with it.

use rustc_hash::FxHashMap;
use spirkit_ir::{Edit, Editor, GraphicsOp, ImageOp, Inst, InstId, Op, Scalar, Value};

use crate::refusal::{Result, refuse};

/// How a target reads a sparse image.
pub trait Sparse {
    /// The type of its codes.
    const CODE: Scalar;

    /// Lowers a read so that it also leaves its code in this variable.
    fn read(&self, editor: &mut Editor, inst: &Inst, op: &ImageOp, code: Value) -> Result<Edit>;

    /// Whether a code says that all texels were there.
    fn is_resident(&self, editor: &mut Editor, code: Value) -> Result<Value>;
}

fn is_about_residency(inst: &Inst) -> bool {
    matches!(inst.op, Op::Graphics(GraphicsOp::ResidencyCode | GraphicsOp::IsResident))
}

pub fn run<T: Sparse>(editor: &mut Editor, target: &T) -> Result {
    let function = &*editor.function;
    if !function.may_have(is_about_residency) {
        return Ok(());
    }
    let askers = function.live_insts().filter(|&id| function.insts[id].op == Op::Graphics(GraphicsOp::ResidencyCode));
    let asker_of: FxHashMap<InstId, InstId> =
        askers.filter_map(|id| Some((function.producer(function.insts[id].args[0])?, id))).collect();
    let mut variables = FxHashMap::default();
    editor.try_rewrite(|editor, id, inst| match &inst.op {
        Op::Image(op) if let Some(&asker) = asker_of.get(&id) => {
            if op.position(spirkit_ir::ImageOperand::Offsets).is_some() {
                return refuse("a gather from a sparse image with an offset for each texel", inst.origin);
            }
            let ty = editor.shader.numeric(T::CODE, 1);
            let variable = editor.variable(ty, Some("residency".into()));
            variables.insert(asker, variable);
            target.read(editor, inst, op, variable)
        }
        Op::Graphics(GraphicsOp::ResidencyCode) if let Some(&variable) = variables.get(&id) => {
            let code = editor.load(variable);
            Ok(Edit::Replace(editor.bitcast(code, editor.ty(inst.results[0]))))
        }
        Op::Graphics(GraphicsOp::IsResident) => {
            let code = editor.resize(inst.args[0], T::CODE, false);
            target.is_resident(editor, code).map(Edit::Replace)
        }
        _ => Ok(Edit::Keep),
    })
}

/// For an API that has no sparse images, so that every texel is resident.
pub fn assume_resident(editor: &mut Editor) {
    editor.rewrite_where(
        |_, inst| is_about_residency(inst),
        |editor, _, inst| match inst.op {
            Op::Graphics(GraphicsOp::ResidencyCode) => Edit::Replace(editor.zero(editor.ty(inst.results[0]))),
            Op::Graphics(GraphicsOp::IsResident) => Edit::Replace(editor.boolean(true)),
            _ => Edit::Keep,
        },
    );
}
