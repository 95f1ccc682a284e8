//! Hides from a WGSL compiler the constants that it would reject.
//!
//! WGSL evaluates constant operands while compiling, and makes an error of a division by zero, a shift too far, an
//! index out of range or a result that is not finite, even in code that never runs. Such an operand goes through a
//! variable here.

use spirkit_ir::{
    ConstantId, ConstantValue, Edit, Editor, Effect, Inst, Intrinsic, Notation, Op, Pure, Scalar, ScalarKind, Shader,
    Type, Value,
};
use spirkit_spirv::Decoration;

use crate::emit::Emit;
use crate::passes::constants::is_known;
use crate::print::constants::widened;

/// Such a variable is decorated `Volatile`, so that it is not made a `let`.
pub fn hide_constants(editor: &mut Editor) {
    if editor.is_constant() {
        return;
    }
    let has_risk = |editor: &Editor, inst: &Inst| (0..inst.args.len()).any(|at| is_risky(editor, inst, at));
    editor.rewrite_where(has_risk, |editor, id, inst| {
        for at in (0..inst.args.len()).filter(|&at| is_risky(editor, inst, at)).collect::<Vec<_>>() {
            let variable = editor.variable(editor.ty(inst.args[at]), Some("operand".into()));
            if let Some(local) = editor.function.as_local(variable) {
                editor.function.locals[local].decorations.push(Decoration::Volatile, &[]);
            }
            editor.store(variable, inst.args[at]);
            editor.function.insts[id].args[at] = editor.load(variable);
        }
        Edit::Keep
    });
}

/// A constant may not be infinite or a NaN, so each such number is made from its bits by a call.
pub fn compute_non_finite(editor: &mut Editor) {
    let mut constants = editor.function.values.handles().filter_map(|value| editor.function.as_constant(value));
    if editor.is_constant() || !constants.any(|constant| is_non_finite(editor.shader, constant)) {
        return;
    }
    editor.rewrite(|editor, id, inst| {
        for (at, &arg) in inst.args.iter().enumerate() {
            editor.function.insts[id].args[at] = computed(editor, arg);
        }
        Edit::Keep
    });
    for block in editor.function.live_blocks() {
        for (at, value) in editor.function.blocks[block].terminator.values().to_vec().into_iter().enumerate() {
            editor.function.blocks[block].terminator.values_mut()[at] =
                editor.append(block, |editor| computed(editor, value));
        }
    }
}

/// Of a number, a vector or a matrix.
fn is_non_finite(shader: &Shader, constant: ConstantId) -> bool {
    let info = &shader.constants[constant];
    match (&info.value, shader.types[info.ty].scalar()) {
        _ if info.symbol.is_some() => false,
        (&ConstantValue::Scalar(bits), Some(Scalar { kind: ScalarKind::Float, bits: width @ ..=32 })) => {
            !f32::from_bits(if width == 16 { widened(bits) } else { bits } as u32).is_finite()
        }
        (ConstantValue::Composite(parts), Some(_)) => parts.iter().any(|&part| is_non_finite(shader, part)),
        _ => false,
    }
}

fn computed(editor: &mut Editor, value: Value) -> Value {
    if !editor.function.as_constant(value).is_some_and(|constant| is_non_finite(editor.shader, constant)) {
        return value;
    }
    let (ty, scalar) = (editor.ty(value), editor.scalar(value));
    let Some(bits) = editor.bits(value) else {
        let parts: Vec<_> = editor.parts(value).into_iter().map(|part| computed(editor, part)).collect();
        return editor.construct(ty, &parts);
    };
    let bits = editor.literal(Scalar::U32, if scalar.bits == 16 { widened(bits) } else { bits });
    editor.call_polyfill("from_bits", ty, &[bits], |editor, args| {
        let single = editor.with_kind(args[0], ScalarKind::Float);
        editor.convert(single, scalar)
    })
}

/// Whether a clamp's bounds are known to be in order.
fn is_ordered(editor: &Editor, clamp: &Inst) -> bool {
    let (Some(lows), Some(highs)) = (editor.component_bits(clamp.args[1]), editor.component_bits(clamp.args[2])) else {
        return false;
    };
    let number = |bits: u64| match clamp.op {
        Op::Pure(Pure::UClamp) => bits as f64,
        Op::Pure(Pure::SClamp) => f64::from(bits as i32),
        _ => f32::from_bits(if editor.scalar(clamp.args[1]).bits == 16 { widened(bits) } else { bits } as u32).into(),
    };
    lows.into_iter().zip(highs).all(|(low, high)| number(low) <= number(high))
}

fn is_risky(editor: &Editor, inst: &Inst, at: usize) -> bool {
    let is_known = |value| is_known(editor, value);
    if !is_known(inst.args[at]) {
        return false;
    }
    let any =
        |test: &dyn Fn(u64) -> bool| editor.component_bits(inst.args[at]).is_none_or(|all| all.into_iter().any(test));
    match (&inst.op, at) {
        (Op::Intrinsic(it), 0) if it.effect == Effect::None && it.notation == Notation::Call => {
            inst.args.iter().all(|&arg| is_known(arg))
        }
        (Op::Select, 0) => {
            editor.scalar(inst.results[0]).kind == ScalarKind::Signed && inst.args.iter().all(|&arg| is_known(arg))
        }
        (Op::Access | Op::ExtractDynamic | Op::Intrinsic(Intrinsic { notation: Notation::Subscript, .. }), 1..) => {
            let whole = editor.ty(inst.args[0]);
            let mut ty = editor.shader.pointee_type(whole).map_or(whole, |(_, ty)| ty);
            let mut length = editor.shader.part_count(ty);
            for &index in &inst.args[1..at] {
                let rows =
                    if let Type::Matrix { rows, .. } = editor.shader.types[ty] { Some(rows.into()) } else { None };
                ty = editor.shader.aggregate_part(ty, editor.bits(index).unwrap_or(0) as u32).unwrap_or(ty);
                length = rows.unwrap_or(editor.shader.part_count(ty));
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
        (Op::Pure(Pure::FClamp | Pure::SClamp | Pure::UClamp), 1) => {
            is_known(inst.args[2]) && !is_ordered(editor, inst)
        }
        (Op::Pure(Pure::Ldexp), 1) => {
            any(&|exponent| exponent as i32 > if editor.scalar(inst.args[0]).bits == 16 { 16 } else { 128 })
        }
        (Op::Pure(Pure::SmoothStep), 0) => {
            is_known(inst.args[1])
                && (is_known(inst.args[2])
                    || editor.component_bits(inst.args[0]) == editor.component_bits(inst.args[1]))
        }
        (Op::Pure(op), 0) => {
            let is_float =
                editor.type_of(inst.results[0]).scalar().is_none_or(|scalar| scalar.kind == ScalarKind::Float);
            let is_total =
                matches!(op, Pure::FNegate | Pure::FAbs | Pure::FMin | Pure::FMax | Pure::Floor | Pure::Ceil)
                    || matches!(op, Pure::ConvertSToF | Pure::ConvertUToF)
                        && editor.scalar(inst.results[0]) == Scalar::F32;
            let may_overflow = matches!(op, Pure::IAdd | Pure::ISub | Pure::IMul | Pure::SNegate | Pure::PackHalf2x16);
            // A signed literal has no type of its own, and what is computed from it is not reduced to 32 bits.
            let is_abstract =
                editor.scalar(inst.args[0]).kind == ScalarKind::Signed && editor.scalar(inst.results[0]).is_integer();
            (is_float && !is_total || may_overflow || is_abstract) && inst.args.iter().all(|&arg| is_known(arg))
        }
        _ => false,
    }
}
