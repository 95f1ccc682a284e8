//! WGSL takes a shift's count modulo the width. naga leaves that out, and in SPIR-V the result is then undefined.

use std::collections::HashMap;

use spirkit_spirv::edit::Editor;
use spirkit_spirv::{Id, Module, Op};

/// The words of `module`, with every shift count that is not a constant masked.
pub fn mask_counts(module: &Module) -> Vec<u32> {
    let mut editor = Editor::new(module);
    let mut masks = HashMap::new();
    for inst in module.instructions() {
        if matches!(inst.op(), Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic)
            && module.constant_bits(inst.id(1)).is_none()
            && let Some(count_type) = module.type_of(inst.id(1))
            && let Some(shifted) = inst.result_type().and_then(|ty| module.def(components(module, ty).0))
        {
            let bits = shifted.literal(0).saturating_sub(1);
            let mask = *masks.entry((count_type, bits)).or_insert_with(|| match components(module, count_type) {
                (_, 1) => editor.global(Op::Constant, Some(count_type), &[bits]),
                (scalar, count) => {
                    let component = editor.global(Op::Constant, Some(scalar), &[bits]);
                    editor.global(Op::ConstantComposite, Some(count_type), &vec![component.0; count])
                }
            });
            let count = editor.before(inst, Op::BitwiseAnd, count_type, &[inst.id(1).0, mask.0]);
            editor.replace_argument(inst, 1, count);
        }
    }
    editor.finish()
}

/// The scalar type in a scalar or vector type, and how many there are.
fn components(module: &Module, ty: Id) -> (Id, usize) {
    let vector = module.def(ty).filter(|ty| ty.op() == Op::TypeVector);
    vector.map_or((ty, 1), |vector| (vector.id(0), vector.literal(1) as usize))
}
