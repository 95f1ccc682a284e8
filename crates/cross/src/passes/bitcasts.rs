//! Builds from simpler operations the bit casts that a target lacks.
//!
//! Every target can cast between types of one width, and between a word and two halves.

use spirkit_ir::{Editor, Pure, Scalar, ScalarKind, TypeId, Value};

/// `None` for a cast that the targets have.
pub fn expand(editor: &mut Editor, value: Value, ty: TypeId) -> Option<Value> {
    let (from, to) = (editor.scalar(value), editor.shader.types[ty].scalar()?);
    let is_halves = |scalar: Scalar| scalar.kind == ScalarKind::Float && scalar.bits == 16;
    let is_one_word = u32::from(from.bits) * editor.lanes(value) == 32;
    let is_packing = is_one_word && (is_halves(from) && to == Scalar::U32 || is_halves(to) && from == Scalar::U32);
    if from.bits == to.bits || is_packing {
        return None;
    }
    let parts = editor.parts(value);
    let components: Vec<_> = if from.bits < to.bits {
        let count = usize::from(to.bits / from.bits);
        (0..parts.len() / count).map(|at| join(editor, value, at * count, &parts[at * count..][..count], to)).collect()
    } else {
        parts.into_iter().flat_map(|part| split(editor, part, to)).collect()
    };
    Some(editor.construct(ty, &components))
}

fn unsigned(bits: u8) -> Scalar {
    Scalar { kind: ScalarKind::Unsigned, bits }
}

/// One scalar from the `parts` of `vector` that start at `first`.
fn join(editor: &mut Editor, vector: Value, first: usize, parts: &[Value], to: Scalar) -> Value {
    let (from, ty) = (editor.scalar(vector), editor.shader.numeric(to, 1));
    let wide = match (from.kind, from.bits, to.kind, to.bits) {
        (ScalarKind::Float, 16, _, 32) | (_, 32, ScalarKind::Float, 64) => {
            let pair = editor.swizzle(vector, &[first as u8, first as u8 + 1]);
            if from.bits == 32 {
                let words = editor.with_kind(pair, ScalarKind::Unsigned);
                return editor.pure(Pure::PackDouble2x32, ty, &[words]);
            }
            let word = editor.shader.numeric(Scalar::U32, 1);
            editor.pure(Pure::Bitcast, word, &[pair])
        }
        _ => {
            let mut sum = None;
            for (&part, shift) in parts.iter().zip((0..).step_by(from.bits.into())) {
                let part = editor.with_kind(part, ScalarKind::Unsigned);
                let part = editor.resize(part, unsigned(to.bits), false);
                sum = Some(sum.map_or(part, |sum| {
                    let shifted = editor.apply_to(Pure::ShiftLeftLogical, part, shift);
                    editor.apply(Pure::BitwiseOr, &[sum, shifted])
                }));
            }
            sum.unwrap_or(vector)
        }
    };
    editor.bitcast(wide, ty)
}

/// The scalars, or vectors of them, that make up a wider scalar.
fn split(editor: &mut Editor, wide: Value, to: Scalar) -> Vec<Value> {
    let from = editor.scalar(wide);
    let pair = editor.shader.numeric(to, 2);
    if from.kind == ScalarKind::Float && from.bits == 64 && to.bits == 32 {
        let words = editor.shader.numeric(Scalar::U32, 2);
        let words = editor.pure(Pure::UnpackDouble2x32, words, &[wide]);
        return vec![editor.bitcast(words, pair)];
    }
    let wide = editor.with_kind(wide, ScalarKind::Unsigned);
    if from.bits == 32 && to.kind == ScalarKind::Float {
        return vec![editor.pure(Pure::Bitcast, pair, &[wide])];
    }
    let piece = |shift: u8| {
        let low = if shift == 0 { wide } else { editor.apply_to(Pure::ShiftRightLogical, wide, shift.into()) };
        let narrow = editor.resize(low, unsigned(to.bits), false);
        editor.with_kind(narrow, to.kind)
    };
    (0..from.bits).step_by(to.bits.into()).map(piece).collect()
}
