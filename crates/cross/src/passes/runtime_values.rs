//! Hides from a WGSL compiler the constants that it would reject.
//!
//! WGSL evaluates constant operands while compiling, and makes an error of a division by zero, a shift too far, an
//! index out of range or a result that is not finite, even in code that never runs. Such an operand goes through a
//! variable here.

use spirkit_ir::{Inst, Op, Pure, Scalar, ScalarKind, Type, Value};

use crate::edit::{Edit, Editor};
use crate::program::Result;

/// The name of such a variable.
pub const HIDDEN: &str = "operand";

pub fn run(editor: &mut Editor) -> Result<()> {
    if editor.is_constant() {
        return Ok(());
    }
    editor.rewrite(|editor, id, inst| {
        for at in (0..inst.args.len()).filter(|&at| is_risky(editor, inst, at)).collect::<Vec<_>>() {
            let variable = editor.variable(editor.ty(inst.args[at]), Some(HIDDEN.into()));
            editor.store(variable, inst.args[at]);
            editor.function.insts[id].args[at] = editor.load(variable);
        }
        Ok(Edit::Keep)
    })
}

/// Whether a compiler can evaluate it. It looks only as deep as such expressions go in practice.
fn is_known(editor: &Editor, value: Value, depth: u32) -> bool {
    match editor.function.source(value) {
        Some(inst @ Inst { op: Op::Pure(_) | Op::Construct | Op::Extract(_) | Op::Shuffle(_) | Op::Select, .. }) => {
            depth > 0 && inst.args.iter().all(|&arg| is_known(editor, arg, depth - 1))
        }
        _ => editor.function.as_constant(value).is_some(),
    }
}

fn is_risky(editor: &Editor, inst: &Inst, at: usize) -> bool {
    let is_known = |value| is_known(editor, value, 4);
    if !is_known(inst.args[at]) {
        return false;
    }
    let any =
        |test: &dyn Fn(u64) -> bool| editor.component_bits(inst.args[at]).is_none_or(|all| all.into_iter().any(test));
    match (&inst.op, at) {
        (Op::Access | Op::ExtractDynamic, 1..) => {
            let whole = editor.ty(inst.args[0]);
            let mut ty = editor.program.pointee(whole).map_or(whole, |(_, ty)| ty);
            let mut length = editor.program.part_count(ty);
            for &index in &inst.args[1..at] {
                let rows = if let Type::Matrix { rows, .. } = editor.program.shader.types[ty] {
                    Some(rows.into())
                } else {
                    None
                };
                ty = editor.program.aggregate_part(ty, editor.bits(index).unwrap_or(0) as u32).unwrap_or(ty);
                length = rows.unwrap_or(editor.program.part_count(ty));
            }
            any(&|index| index >= if length == 0 { 1 << 31 } else { length.into() })
        }
        (Op::Pure(Pure::UDiv | Pure::SDiv | Pure::UMod | Pure::SRem), 1) => {
            any(&|divisor| divisor == 0) || is_known(inst.args[0])
        }
        (Op::Pure(Pure::ShiftLeftLogical | Pure::ShiftRightLogical | Pure::ShiftRightArithmetic), 1) => {
            any(&|count| count >= 32) || is_known(inst.args[0])
        }
        (Op::Pure(Pure::BitFieldInsert), 3) | (Op::Pure(Pure::BitFieldSExtract | Pure::BitFieldUExtract), 2) => {
            any(&|count| editor.bits(inst.args[at - 1]).is_some_and(|offset| offset + count > 32))
        }
        (Op::Pure(Pure::SmoothStep), 0) => {
            is_known(inst.args[1])
                && (is_known(inst.args[2])
                    || editor.component_bits(inst.args[0]) == editor.component_bits(inst.args[1]))
        }
        (Op::Pure(op), 0) => {
            let is_float = editor.shape(inst.results[0]).scalar().is_none_or(|scalar| scalar.kind == ScalarKind::Float);
            let is_total =
                matches!(op, Pure::FNegate | Pure::FAbs | Pure::FMin | Pure::FMax | Pure::Floor | Pure::Ceil)
                    || matches!(op, Pure::ConvertSToF | Pure::ConvertUToF)
                        && editor.scalar(inst.results[0]) == Scalar::F32;
            let may_overflow = matches!(op, Pure::IAdd | Pure::ISub | Pure::IMul | Pure::SNegate | Pure::PackHalf2x16);
            (is_float && !is_total || may_overflow) && inst.args.iter().all(|&arg| is_known(arg))
        }
        _ => false,
    }
}
