//! Gives specialisation constants new defaults, or makes them plain ones.

use crate::constants::{Constants, Evaluated, sign_extended};
use crate::{Class, Decoration, Inst, Module, NumberType, Op, binary};

/// The words of `module`, with what `given` has for a `SpecId` as the default of that constant.
pub fn set_defaults(module: &Module, given: impl Fn(u32) -> Option<u64>) -> Vec<u32> {
    let values = Constants::specialized(module, given);
    let mut words = module.words()[..binary::HEADER_WORDS].to_vec();
    for inst in module.instructions() {
        match inst.spec_id().and(inst.result()).and_then(|id| values.bits(id)) {
            Some(bits) => {
                push_scalar(&mut words, inst, bits, [Op::SpecConstantFalse, Op::SpecConstantTrue, Op::SpecConstant])
            }
            None => words.extend(inst.words()),
        }
    }
    words
}

/// The words of `module`, in which the constants of the chosen `SpecId`s are plain ones with their default values.
/// Whatever is computed from plain constants alone is folded.
pub fn freeze(module: &Module, is_chosen: impl Fn(u32) -> bool) -> Vec<u32> {
    let is_frozen = |inst: Inst<'_>| inst.spec_id().is_none_or(&is_chosen);
    let values = Constants::defaults(module);
    // Those whose values are fixed, each with whether it is written as a plain constant.
    let mut fixed = module.id_map::<bool>();
    let mut words = module.words()[..binary::HEADER_WORDS].to_vec();
    for inst in module.instructions() {
        let is_spec_id = inst.op() == Op::Decorate && inst.value::<Decoration>(1) == Decoration::SpecId;
        if is_spec_id && module.def(inst.id(0)).is_some_and(is_frozen) {
            continue;
        }
        let is_constant = inst.op().class() == Class::ConstantCreation || inst.op() == Op::Undef;
        let is_fixed = is_constant && is_frozen(inst) && inst.ids_from(0).all(|id| fixed.get(id).is_some());
        let (Some(ty), Some(id), true) = (inst.result_type(), inst.result(), is_fixed) else {
            words.extend(inst.words());
            continue;
        };
        let has_plain_parts = inst.ids_from(0).all(|part| fixed.get(part) == Some(&true));
        let mut push = |op| binary::push_instruction(&mut words, op, &[&[ty.0, id.0], inst.args()].concat());
        let mut is_plain = true;
        match (inst.op(), values.get(id)) {
            (Op::SpecConstantComposite, _) if has_plain_parts => push(Op::ConstantComposite),
            (Op::SpecConstantCompositeReplicateEXT, _) if has_plain_parts => push(Op::ConstantCompositeReplicateEXT),
            (
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstantOp,
                Some(Evaluated::Scalar(bits)),
            ) => {
                push_scalar(&mut words, inst, bits, [Op::ConstantFalse, Op::ConstantTrue, Op::Constant]);
            }
            (op, _) => {
                push(op);
                is_plain = !matches!(
                    op,
                    Op::SpecConstant
                        | Op::SpecConstantOp
                        | Op::SpecConstantComposite
                        | Op::SpecConstantCompositeReplicateEXT
                );
            }
        }
        fixed.insert(id, is_plain);
    }
    words
}

/// Writes `constant` again with these bits, by the opcode for false, for true or for a number.
fn push_scalar(words: &mut Vec<u32>, constant: Inst<'_>, mut bits: u64, opcodes: [Op; 3]) {
    let head = &constant.words()[1..3];
    let Some(ty) = constant.literal_type() else {
        return binary::push_instruction(words, opcodes[usize::from(bits != 0)], head);
    };
    if let NumberType::Int { width, signed: true } = ty {
        bits = sign_extended(bits, width) as u64;
    }
    let literal = [bits as u32, (bits >> 32) as u32].into_iter().chain(std::iter::repeat(0)).take(ty.word_count());
    binary::push_instruction(words, opcodes[2], &head.iter().copied().chain(literal).collect::<Vec<_>>());
}
