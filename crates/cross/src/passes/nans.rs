//! The comparisons that are written for NaNs, which some compilers take to be absent.

use spirkit_ir::{Edit, Editor, Function, Inst, Notation, Op, Pure, Value};

use crate::emit::notation;

/// Whether an operation gives another result for a NaN than a compiler would that ignores them.
pub fn looks_for_nans(function: &Function, inst: &Inst) -> bool {
    use Pure::*;
    match inst.op {
        Op::Pure(IsNan | IsInf | FUnordEqual | FOrdNotEqual) => true,
        Op::Pure(FUnordLessThan | FUnordLessThanEqual | FUnordGreaterThan | FUnordGreaterThanEqual) => true,
        Op::Pure(FUnordNotEqual | FOrdEqual) => is_same(function, inst.args[0], inst.args[1], 4),
        Op::Pure(LogicalNot) => function.source(inst.args[0]).is_some_and(is_ordering),
        _ => false,
    }
}

/// For a target that heeds NaNs only in `isnan` and in what is `precise`.
pub fn protect(editor: &mut Editor) {
    if editor.is_constant() {
        return;
    }
    let is_at_risk = |editor: &Editor, inst: &Inst| {
        looks_for_nans(editor.function, inst) && !matches!(inst.op, Op::Pure(Pure::IsNan | Pure::IsInf))
    };
    editor.rewrite_where(is_at_risk, |editor, _, inst| {
        let plain = editor.redo(inst, editor.ty(inst.results[0]), &inst.args);
        Edit::Replace(match inst.op {
            // The two may be loads with a store between them, so the comparison stays.
            Op::Pure(Pure::FUnordNotEqual) => {
                let is_nan = editor.test(Pure::IsNan, &inst.args[..1]);
                editor.apply(Pure::LogicalOr, &[is_nan, plain])
            }
            Op::Pure(Pure::FOrdEqual) => {
                let is_nan = editor.test(Pure::IsNan, &inst.args[..1]);
                let is_number = editor.apply(Pure::LogicalNot, &[is_nan]);
                editor.apply(Pure::LogicalAnd, &[is_number, plain])
            }
            _ => {
                let kept = editor.effect(notation(Notation::Conversion), &[plain]);
                editor.function.insts[kept].precise = true;
                editor.function.add_result(kept, editor.ty(plain))
            }
        })
    });
}

fn is_ordering(inst: &Inst) -> bool {
    matches!(
        inst.op,
        Op::Pure(Pure::FOrdLessThan | Pure::FOrdLessThanEqual | Pure::FOrdGreaterThan | Pure::FOrdGreaterThanEqual)
    )
}

/// Whether two values are written alike, as far as `depth` operations down.
fn is_same(function: &Function, left: Value, right: Value, depth: u32) -> bool {
    match (function.source(left), function.source(right)) {
        _ if function.is_same(left, right) => true,
        (Some(left), Some(right)) if depth > 0 && left.op == right.op && left.args.len() == right.args.len() => {
            left.args.iter().zip(&right.args).all(|(&left, &right)| is_same(function, left, right, depth - 1))
        }
        _ => false,
    }
}
