//! What the targets whose ray queries are objects have in common. The IR only carries these instructions.

use spirkit_ir::{Editor, Effect, Inst, Op, Scalar, ScalarKind, Shader, Space, Symbol, Type, Value};
use spirkit_spirv::Op as Opcode;

use crate::emit::method;

/// Whether ray queries are all that a shader has of what the IR only carries.
pub fn carries_only_queries(shader: &Shader) -> bool {
    let is_known_type = |ty: &Type| match ty {
        Type::Opaque { op, .. } => matches!(*op, Opcode::TypeAccelerationStructureKHR | Opcode::TypeRayQueryKHR),
        ty => !matches!(ty, Type::Pointer { space: Space::Other(_), .. }),
    };
    let is_known_op = |op: &Op| !matches!(op, Op::Opaque(opaque) if !opaque.name().starts_with("OpRayQuery"));
    shader.types.iter().all(|(_, ty)| is_known_type(ty))
        && shader.insts().all(|(_, inst)| is_known_op(&inst.op))
        && !shader.constants.iter().any(|(_, constant)| matches!(constant.symbol, Some(Symbol::Opaque(_))))
}

/// Whether a question is about the committed intersection, and not the candidate.
pub fn is_of_committed(editor: &Editor, inst: &Inst) -> bool {
    inst.args.get(1).is_some_and(|&which| editor.bits(which) != Some(0))
}

/// Asks the query through a method, whose integers are unsigned.
pub fn get(editor: &mut Editor, inst: &Inst, name: String) -> Value {
    let (result, scalar) = (inst.results[0], editor.scalar(inst.results[0]));
    let mut ty = editor.ty(result);
    if scalar.is_integer() {
        ty = editor.like(result, Scalar { kind: ScalarKind::Unsigned, ..scalar });
    }
    let answer = editor.emit(method(name, Effect::Reads), ty, &inst.args[..1]);
    editor.bitcast(answer, editor.ty(result))
}
