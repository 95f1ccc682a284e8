//! HLSL's functions take doubles without complaint, and most of them then compute in floats.

use spirkit_ir::Pure::{self, *};
use spirkit_ir::{Editor, TypeId, Value};

use crate::emit::Emit;

/// Whether an operation keeps a double's precision as HLSL spells it.
pub fn is_exact(op: Pure) -> bool {
    let is_function = matches!(op, FAbs | FMin | FMax | FClamp | Fma | Transpose | FNegate | UnpackDouble2x32);
    is_function
        || crate::spelling::operator(op).is_some()
        || matches!(op, FConvert | FConvertToNearest | ConvertFToS | ConvertFToU)
}

/// What stands in for a function of doubles.
pub fn polyfill(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Option<Value> {
    Some(match op {
        Round | RoundEven => editor.call_polyfill("round_double", ty, args, |editor, args| round(editor, args[0])),
        Floor => editor.call_polyfill("floor_double", ty, args, |editor, args| {
            let nearest = editor.apply(RoundEven, args);
            let (is_above, one) = (editor.test(FOrdGreaterThan, &[nearest, args[0]]), editor.float(ty, 1.0));
            let below = editor.apply(FSub, &[nearest, one]);
            editor.select(is_above, below, nearest)
        }),
        Ceil => {
            let negated = editor.apply(FNegate, args);
            let floor = editor.apply(Floor, &[negated]);
            editor.apply(FNegate, &[floor])
        }
        Trunc => {
            let (is_negative, up, down) =
                (editor.test_against(FOrdLessThan, args[0], 0), editor.apply(Ceil, args), editor.apply(Floor, args));
            editor.select(is_negative, up, down)
        }
        Fract => {
            let floor = editor.apply(Floor, args);
            editor.apply(FSub, &[args[0], floor])
        }
        Step => {
            let (is_below, zero, one) =
                (editor.test(FOrdLessThan, &[args[1], args[0]]), editor.float(ty, 0.0), editor.float(ty, 1.0));
            editor.select(is_below, zero, one)
        }
        FSign => [(FOrdLessThan, -1.0), (FOrdGreaterThan, 1.0)].into_iter().fold(
            editor.float(ty, 0.0),
            |other, (test, sign)| {
                let (holds, sign) = (editor.test_against(test, args[0], 0), editor.float(ty, sign));
                editor.select(holds, sign, other)
            },
        ),
        FMix => {
            let span = editor.apply(FSub, &[args[1], args[0]]);
            editor.apply(Fma, &[span, args[2], args[0]])
        }
        Dot => {
            let products = editor.apply(FMul, args);
            editor.parts(products).into_iter().reduce(|sum, part| editor.apply(FAdd, &[sum, part]))?
        }
        IsInf => {
            let (magnitude, most) = (editor.apply(FAbs, args), editor.float(editor.ty(args[0]), f64::MAX));
            editor.test(FOrdGreaterThan, &[magnitude, most])
        }
        _ => return None,
    })
}

/// From 2^52 on every double is whole, so adding that and taking it away again rounds a smaller one.
fn round(editor: &mut Editor, value: Value) -> Value {
    let (magnitude, whole) = (editor.apply(FAbs, &[value]), editor.float(editor.ty(value), (1u64 << 52) as f64));
    let shifted = editor.apply(FAdd, &[magnitude, whole]);
    let rounded = editor.apply(FSub, &[shifted, whole]);
    if let Some(inst) = editor.function.producer(rounded) {
        editor.function.insts[inst].precise = true;
    }
    let (is_negative, negated) = (editor.test_against(FOrdLessThan, value, 0), editor.apply(FNegate, &[rounded]));
    let (is_small, signed) =
        (editor.test(FOrdLessThan, &[magnitude, whole]), editor.select(is_negative, negated, rounded));
    editor.select(is_small, signed, value)
}
