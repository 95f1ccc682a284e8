//! The values that constants have when no pipeline sets any.

use spirkit_spirv::{Id, IdMap, Inst, Module, Op};

/// The bits of each scalar constant, with every specialisation constant at its default.
pub fn default_values(module: &Module) -> IdMap<u64> {
    let mut values = module.id_map();
    for inst in module.globals() {
        let Some(id) = inst.result() else { continue };
        let value = match inst.op() {
            Op::ConstantTrue | Op::SpecConstantTrue => Some(1),
            Op::ConstantFalse | Op::SpecConstantFalse => Some(0),
            Op::SpecConstantOp => evaluate(inst, &values),
            _ => module.constant_bits(id),
        };
        if let Some(value) = value {
            values.insert(id, value & u64::MAX >> (64 - width_of(module, id)));
        }
    }
    values
}

fn width_of(module: &Module, id: Id) -> u32 {
    module.def(id).and_then(Inst::literal_type).map_or(64, |ty| ty.width().clamp(1, 64))
}

pub fn sign_extended(bits: u64, width: u32) -> i64 {
    let spare = 64 - width.clamp(1, 64);
    (bits << spare) as i64 >> spare
}

/// The scalar integer operations, from which array lengths and workgroup sizes are made.
fn evaluate(inst: Inst<'_>, values: &IdMap<u64>) -> Option<u64> {
    let module = inst.module();
    let unsigned = |n| values.get(inst.id(n)).copied();
    let signed = |n| Some(sign_extended(unsigned(n)?, width_of(module, inst.id(n))));
    let op = Op(inst.literal(0) as u16);
    if op == Op::CompositeExtract {
        let is_composite = |it: &Inst<'_>| matches!(it.op(), Op::ConstantComposite | Op::SpecConstantComposite);
        let part = |id, index: &u32| Some(module.def(id).filter(is_composite)?.id(*index as usize));
        return values.get(inst.args().get(2..)?.iter().try_fold(inst.id(1), part)?).copied();
    }
    let (a, signed_a) = (unsigned(1)?, signed(1)?);
    Some(match op {
        Op::UConvert => a,
        Op::SConvert => signed_a as u64,
        Op::SNegate => a.wrapping_neg(),
        Op::Not => !a,
        Op::LogicalNot => u64::from(a == 0),
        Op::Select => unsigned(if a != 0 { 2 } else { 3 })?,
        Op::IAdd => a.wrapping_add(unsigned(2)?),
        Op::ISub => a.wrapping_sub(unsigned(2)?),
        Op::IMul => a.wrapping_mul(unsigned(2)?),
        Op::UDiv => a.checked_div(unsigned(2)?)?,
        Op::UMod => a.checked_rem(unsigned(2)?)?,
        Op::SDiv => signed_a.checked_div(signed(2)?)? as u64,
        Op::SRem => signed_a.checked_rem(signed(2)?)? as u64,
        Op::SMod => signed_a.checked_rem(signed(2)?)?.checked_add(signed(2)?)?.checked_rem(signed(2)?)? as u64,
        Op::ShiftLeftLogical => a.checked_shl(unsigned(2)? as u32)?,
        Op::ShiftRightLogical => a.checked_shr(unsigned(2)? as u32)?,
        Op::ShiftRightArithmetic => signed_a.checked_shr(unsigned(2)? as u32)? as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & unsigned(2)?,
        Op::BitwiseOr | Op::LogicalOr => a | unsigned(2)?,
        Op::BitwiseXor => a ^ unsigned(2)?,
        Op::IEqual | Op::LogicalEqual => u64::from(a == unsigned(2)?),
        Op::INotEqual | Op::LogicalNotEqual => u64::from(a != unsigned(2)?),
        Op::ULessThan => u64::from(a < unsigned(2)?),
        Op::ULessThanEqual => u64::from(a <= unsigned(2)?),
        Op::UGreaterThan => u64::from(a > unsigned(2)?),
        Op::UGreaterThanEqual => u64::from(a >= unsigned(2)?),
        Op::SLessThan => u64::from(signed_a < signed(2)?),
        Op::SLessThanEqual => u64::from(signed_a <= signed(2)?),
        Op::SGreaterThan => u64::from(signed_a > signed(2)?),
        Op::SGreaterThanEqual => u64::from(signed_a >= signed(2)?),
        _ => return None,
    })
}
