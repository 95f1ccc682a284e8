//! Operations written in terms of others, for the targets that lack them.

use spirkit_ir::{Editor, Effect, Op, Pure, Scalar, ScalarKind, Type, TypeId, Value};

use crate::emit::{Emit, call};
use Pure::*;

type Build = fn(&mut Editor, Pure, TypeId, &[Value]) -> Value;

pub fn pure(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Option<Value> {
    let is_scalar = editor.lanes(args[0]) == 1;
    let (name, build): (_, Build) = match op {
        IAddCarry | ISubBorrow => return Some(with_carry(editor, op, ty, args)),
        UMulExtended | SMulExtended => {
            let (name, part) = ("multiply_high", editor.ty(args[0]));
            let high = match op {
                UMulExtended => {
                    editor.call_polyfill(name, part, args, |editor, args| multiply_high(editor, args, false))
                }
                _ => editor.call_polyfill("multiply_high_signed", part, args, |editor, args| {
                    multiply_high(editor, args, true)
                }),
            };
            let low = editor.apply(IMul, args);
            return Some(editor.emit(Op::Construct, ty, &[low, high]));
        }
        FUnordLessThan | FUnordLessThanEqual | FUnordGreaterThan | FUnordGreaterThanEqual | FUnordNotEqual => {
            let opposite = match op {
                FUnordLessThan => FOrdGreaterThanEqual,
                FUnordLessThanEqual => FOrdGreaterThan,
                FUnordGreaterThan => FOrdLessThanEqual,
                FUnordGreaterThanEqual => FOrdLessThan,
                _ => FOrdEqual,
            };
            let holds = editor.test(opposite, args);
            return Some(editor.apply(LogicalNot, &[holds]));
        }
        Fma => {
            let product = editor.apply(FMul, &args[..2]);
            return Some(editor.apply(FAdd, &[product, args[2]]));
        }
        Ldexp => {
            let exponent = editor.with_kind(args[1], ScalarKind::Signed);
            let exponent = editor.convert(exponent, Scalar::F32);
            let power = editor.apply(Exp2, &[exponent]);
            let power = editor.convert(power, editor.scalar(args[0]));
            return Some(editor.apply(FMul, &[args[0], power]));
        }
        Modf => {
            let whole = editor.apply(Trunc, args);
            let fraction = editor.apply(FSub, &[args[0], whole]);
            return Some(editor.emit(Op::Construct, ty, &[fraction, whole]));
        }
        Length if is_scalar => return Some(editor.apply(FAbs, args)),
        Normalize if is_scalar => return Some(editor.apply(FSign, args)),
        Dot if is_scalar => return Some(editor.apply(FMul, args)),
        Distance if is_scalar => {
            let difference = editor.apply(FSub, args);
            return Some(editor.apply(FAbs, &[difference]));
        }
        Radians | Degrees => {
            let factor = editor.float(ty, if op == Radians { 1f64.to_radians() } else { 1f64.to_degrees() });
            return Some(editor.apply(FMul, &[args[0], factor]));
        }
        NClamp => {
            let at_least = editor.apply(NMax, &args[..2]);
            return Some(editor.apply(NMin, &[at_least, args[2]]));
        }
        FaceForward if is_scalar => ("face_forward", on_vectors),
        Reflect if is_scalar => ("reflect_scalar", on_vectors),
        Refract if is_scalar => ("refract_scalar", on_vectors),
        BitCount if editor.scalar(args[0]).bits <= 32 => ("count_bits", count_bits),
        BitReverse if editor.scalar(args[0]).bits == 32 => ("reverse_word", reverse_bits),
        FindILsb => ("find_lsb", find_bit),
        FindUMsb => ("find_msb", find_bit),
        FindSMsb => ("find_signed_msb", find_bit),
        SRem => ("remainder", remainder),
        SMod => ("modulo", modulo),
        FRem => ("float_remainder", float_remainder),
        FMod => ("float_modulo", float_remainder),
        SSign => ("integer_sign", integer_sign),
        NMin => ("min_number", pick_number),
        NMax => ("max_number", pick_number),
        FOrdNotEqual => ("less_or_greater", less_or_greater),
        FUnordEqual => ("equal_or_unordered", less_or_greater),
        IsNan => ("is_nan", classify),
        IsInf if editor.scalar(args[0]).bits < 64 => ("is_infinite", classify),
        Asinh => ("arc_sinh", inverse_hyperbolic),
        Acosh => ("arc_cosh", inverse_hyperbolic),
        Atanh => ("arc_tanh", inverse_hyperbolic),
        QuantizeToF16 => ("quantize_to_half", quantize),
        BitFieldInsert => ("insert_field", bit_field),
        BitFieldUExtract => ("extract_field", bit_field),
        BitFieldSExtract => ("extract_signed_field", bit_field),
        SDot | SDotAccSat => (if op == SDot { "signed_dot" } else { "signed_dot_add" }, integer_dot),
        UDot | UDotAccSat => (if op == UDot { "unsigned_dot" } else { "unsigned_dot_add" }, integer_dot),
        SUDot | SUDotAccSat => (if op == SUDot { "mixed_dot" } else { "mixed_dot_add" }, integer_dot),
        OuterProduct => ("outer_product", outer_product),
        MatrixInverse => ("matrix_inverse", inverse),
        PackSnorm4x8 | PackSnorm2x16 => ("pack_snorm", pack),
        PackUnorm4x8 | PackUnorm2x16 => ("pack_unorm", pack),
        UnpackSnorm4x8 | UnpackSnorm2x16 => ("unpack_snorm", unpack),
        UnpackUnorm4x8 | UnpackUnorm2x16 => ("unpack_unorm", unpack),
        _ => return None,
    };
    Some(editor.call_polyfill(name, ty, args, |editor, args| build(editor, op, ty, args)))
}

/// `Modf` or `Frexp`, by a function that gives its second part through an argument with these components.
pub fn with_output(editor: &mut Editor, name: &'static str, value: Value, output: Scalar, ty: TypeId) -> Value {
    let (held, wanted) = (editor.like(value, output), editor.shader.part(ty, 1));
    let variable = editor.variable(held, Some(if name == "modf" { "whole" } else { "exponent" }.into()));
    let first = editor.emit(call(name, Effect::Writes), editor.ty(value), &[value, variable]);
    let second = editor.load(variable);
    let second = editor.convert(second, editor.shader.types[wanted].scalar().unwrap_or(output));
    editor.emit(Op::Construct, ty, &[first, second])
}

fn apply_float(editor: &mut Editor, op: Pure, value: Value, constant: f64) -> Value {
    let constant = editor.float(editor.ty(value), constant);
    editor.apply(op, &[value, constant])
}

/// A scalar in each component of `like`.
fn spread(editor: &mut Editor, scalar: Value, like: Value) -> Value {
    let ty = editor.like(like, editor.scalar(scalar));
    editor.construct(ty, &vec![scalar; editor.lanes(like) as usize])
}

fn with_carry(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Value {
    let value = editor.apply(if op == IAddCarry { IAdd } else { ISub }, args);
    let wrapped = editor.test(ULessThan, &if op == IAddCarry { [value, args[0]] } else { [args[0], args[1]] });
    let carry = editor.one_if(wrapped, editor.ty(value));
    editor.emit(Op::Construct, ty, &[value, carry])
}

/// Long multiplication on half-words.
fn multiply_high(editor: &mut Editor, args: &[Value], signed: bool) -> Value {
    let half = u64::from(editor.scalar(args[0]).bits / 2);
    let low = |editor: &mut Editor, value| editor.apply_to(BitwiseAnd, value, (1 << half) - 1);
    let high = |editor: &mut Editor, value| editor.apply_to(ShiftRightLogical, value, half);
    let multiply_add = |editor: &mut Editor, a, b, carry| {
        let product = editor.apply(IMul, &[a, b]);
        editor.apply(IAdd, &[product, carry])
    };
    let [a, b] = [args[0], args[1]].map(|arg| editor.with_kind(arg, ScalarKind::Unsigned));
    let (a_low, a_high, b_low, b_high) = (low(editor, a), high(editor, a), low(editor, b), high(editor, b));
    let lowest = editor.apply(IMul, &[a_low, b_low]);
    let carry = high(editor, lowest);
    let first = multiply_add(editor, a_high, b_low, carry);
    let carry = low(editor, first);
    let second = multiply_add(editor, a_low, b_high, carry);
    let (first, second) = (high(editor, first), high(editor, second));
    let carry = editor.apply(IAdd, &[first, second]);
    let mut result = multiply_add(editor, a_high, b_high, carry);
    if signed {
        for (negative, other) in [(a, b), (b, a)] {
            let sign = editor.apply_to(ShiftRightArithmetic, negative, 2 * half - 1);
            let correction = editor.apply(BitwiseAnd, &[sign, other]);
            result = editor.apply(ISub, &[result, correction]);
        }
    }
    editor.bitcast(result, editor.ty(args[0]))
}

/// A geometric function of scalars, as that of vectors whose other component is zero.
fn on_vectors(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Value {
    let (pair, zero) = (editor.shader.numeric(editor.scalar(args[0]), 2), editor.splat(ty, 0));
    let widen = |(at, &arg)| if op == Refract && at == 2 { arg } else { editor.construct(pair, &[arg, zero]) };
    let args: Vec<_> = args.iter().enumerate().map(widen).collect();
    let result = editor.pure(op, pair, &args);
    editor.extract(result, 0)
}

/// Masks of alternate bits, pairs, nibbles, bytes and halves, with the width of those.
const ALTERNATING: [(u64, u64); 5] =
    [(0x5555_5555, 1), (0x3333_3333, 2), (0x0f0f_0f0f, 4), (0x00ff_00ff, 8), (0xffff, 16)];

/// Joins the two halves of ever wider groups of bits.
fn fold_bits(editor: &mut Editor, value: Value, join: impl Fn(&mut Editor, [Value; 2], u64) -> Value) -> Value {
    ALTERNATING.into_iter().fold(editor.resize(value, Scalar::U32, false), |value, (mask, width)| {
        let shifted = editor.apply_to(ShiftRightLogical, value, width);
        let halves = [value, shifted].map(|half| editor.apply_to(BitwiseAnd, half, mask));
        join(editor, halves, width)
    })
}

fn count_bits(editor: &mut Editor, _: Pure, ty: TypeId, args: &[Value]) -> Value {
    let count = fold_bits(editor, args[0], |editor, halves, _| editor.apply(IAdd, &halves));
    editor.resize(count, editor.shader.types[ty].scalar().unwrap_or(Scalar::U32), false)
}

fn reverse_bits(editor: &mut Editor, _: Pure, ty: TypeId, args: &[Value]) -> Value {
    let reversed = fold_bits(editor, args[0], |editor, [low, high], width| {
        let raised = editor.apply_to(ShiftLeftLogical, low, width);
        editor.apply(BitwiseOr, &[raised, high])
    });
    editor.bitcast(reversed, ty)
}

/// Sets every bit below the one that is sought, and counts them.
fn find_bit(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Value {
    let mut bits = editor.resize(args[0], Scalar::U32, op == FindSMsb);
    if op == FindILsb {
        let negated = editor.apply(SNegate, &[bits]);
        bits = editor.apply(BitwiseAnd, &[bits, negated]);
    } else if op == FindSMsb {
        let sign = editor.apply_to(ShiftRightArithmetic, bits, 31);
        bits = editor.apply(BitwiseXor, &[bits, sign]);
    }
    for (_, width) in ALTERNATING {
        let shifted = editor.apply_to(ShiftRightLogical, bits, width);
        bits = editor.apply(BitwiseOr, &[bits, shifted]);
    }
    let count = editor.apply(BitCount, &[bits]);
    let position = editor.apply_to(ISub, count, 1);
    editor.resize(position, editor.shader.types[ty].scalar().unwrap_or(Scalar::U32), true)
}

fn remainder(editor: &mut Editor, _: Pure, ty: TypeId, args: &[Value]) -> Value {
    let quotient = editor.pure(SDiv, ty, args);
    let whole = editor.pure(IMul, ty, &[args[1], quotient]);
    editor.pure(ISub, ty, &[args[0], whole])
}

/// The remainder, moved to the divisor's sign.
fn modulo(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Value {
    let rest = remainder(editor, op, ty, args);
    let signs = editor.apply(BitwiseXor, &[rest, args[1]]);
    let (differ, is_left) = (editor.test_against(SLessThan, signs, 0), editor.test_against(INotEqual, rest, 0));
    // glslang would make a branch of the `&&` below, which a constant cannot hold.
    if editor.is_constant() {
        let moved = editor.apply(IAdd, &[rest, args[1]]);
        let unless_whole = editor.select(is_left, moved, rest);
        return editor.select(differ, unless_whole, rest);
    }
    let (is_moved, moved) = (editor.apply(LogicalAnd, &[is_left, differ]), editor.apply(IAdd, &[rest, args[1]]));
    editor.select(is_moved, moved, rest)
}

fn float_remainder(editor: &mut Editor, op: Pure, _: TypeId, args: &[Value]) -> Value {
    let quotient = editor.apply(FDiv, args);
    let quotient = editor.apply(if op == FRem { Trunc } else { Floor }, &[quotient]);
    let whole = editor.apply(FMul, &[args[1], quotient]);
    editor.apply(FSub, &[args[0], whole])
}

fn integer_sign(editor: &mut Editor, _: Pure, ty: TypeId, args: &[Value]) -> Value {
    let (least, most) = (editor.splat(ty, u64::MAX), editor.splat(ty, 1));
    editor.pure(SClamp, ty, &[args[0], least, most])
}

fn pick_number(editor: &mut Editor, op: Pure, _: TypeId, args: &[Value]) -> Value {
    let picked = editor.apply(if op == NMin { FMin } else { FMax }, args);
    [(args[1], args[0]), (args[0], args[1])].into_iter().fold(picked, |picked, (tested, other)| {
        let is_nan = editor.test(IsNan, &[tested]);
        editor.select(is_nan, other, picked)
    })
}

fn less_or_greater(editor: &mut Editor, op: Pure, _: TypeId, args: &[Value]) -> Value {
    let (less, greater) = (editor.test(FOrdLessThan, args), editor.test(FOrdGreaterThan, args));
    let either = editor.apply(LogicalOr, &[less, greater]);
    if op == FOrdNotEqual { either } else { editor.apply(LogicalNot, &[either]) }
}

/// By the bits, which no compiler's assumptions about floats can optimise away.
fn classify(editor: &mut Editor, op: Pure, _: TypeId, args: &[Value]) -> Value {
    let single = editor.like(args[0], Scalar::F32);
    let value = if editor.ty(args[0]) == single { args[0] } else { editor.pure(FConvert, single, args) };
    let bits = editor.with_kind(value, ScalarKind::Unsigned);
    let magnitude = editor.apply_to(BitwiseAnd, bits, 0x7fff_ffff);
    editor.test_against(if op == IsNan { UGreaterThan } else { IEqual }, magnitude, f32::INFINITY.to_bits().into())
}

fn inverse_hyperbolic(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Value {
    if op == Atanh {
        let one = editor.float(ty, 1.0);
        let (sum, difference) = (editor.apply(FAdd, &[one, args[0]]), editor.apply(FSub, &[one, args[0]]));
        let ratio = editor.apply(FDiv, &[sum, difference]);
        let logarithm = editor.apply(Log, &[ratio]);
        return apply_float(editor, FMul, logarithm, 0.5);
    }
    let x = if op == Asinh { editor.apply(FAbs, args) } else { args[0] };
    let square = editor.apply(FMul, &[x, x]);
    let shifted = apply_float(editor, if op == Asinh { FAdd } else { FSub }, square, 1.0);
    let root = editor.apply(Sqrt, &[shifted]);
    let sum = editor.apply(FAdd, &[x, root]);
    let magnitude = editor.apply(Log, &[sum]);
    if op == Acosh {
        return magnitude;
    }
    let sign = editor.apply(FSign, args);
    editor.apply(FMul, &[sign, magnitude])
}

/// Through a half and back, with what is too small to be a normal half flushed to zero.
fn quantize(editor: &mut Editor, _: Pure, ty: TypeId, args: &[Value]) -> Value {
    let (single, pair) = (editor.shader.numeric(Scalar::F32, 1), editor.shader.numeric(Scalar::F32, 2));
    let (word, zero) = (editor.shader.numeric(Scalar::U32, 1), editor.splat(single, 0));
    let mut parts = editor.parts(args[0]);
    for part in &mut parts {
        let both = editor.construct(pair, &[*part, zero]);
        let packed = editor.pure(PackHalf2x16, word, &[both]);
        let exponent = editor.apply_to(BitwiseAnd, packed, 0x7c00);
        let (is_tiny, sign) = (editor.test_against(IEqual, exponent, 0), editor.apply_to(BitwiseAnd, packed, 0x8000));
        let flushed = editor.select(is_tiny, sign, packed);
        let both = editor.pure(UnpackHalf2x16, pair, &[flushed]);
        *part = editor.extract(both, 0);
    }
    editor.construct(ty, &parts)
}

/// A field may be empty or the whole word, where a shift by its width would not be defined.
fn bit_field(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Value {
    let (base, scalar) = (args[0], editor.scalar(args[0]));
    let [offset, count] = [args[args.len() - 2], args[args.len() - 1]].map(|it| editor.resize(it, scalar, false));
    let is_empty = editor.test_against(IEqual, count, 0);
    let width = editor.splat(editor.ty(count), scalar.bits.into());
    let unused = editor.apply(ISub, &[width, count]);
    let (offset, unused) = (spread(editor, offset, base), spread(editor, unused, base));
    let (value, if_empty) = if op == BitFieldInsert {
        let ones = editor.splat(ty, u64::MAX);
        let mask = editor.apply(ShiftRightLogical, &[ones, unused]);
        let (mask, field) =
            (editor.apply(ShiftLeftLogical, &[mask, offset]), editor.apply(ShiftLeftLogical, &[args[1], offset]));
        let changed = editor.apply(BitwiseXor, &[base, field]);
        let changed = editor.apply(BitwiseAnd, &[changed, mask]);
        (editor.apply(BitwiseXor, &[base, changed]), base)
    } else {
        let above = editor.apply(ISub, &[unused, offset]);
        let top = editor.apply(ShiftLeftLogical, &[base, above]);
        let shift = if op == BitFieldSExtract { ShiftRightArithmetic } else { ShiftRightLogical };
        (editor.apply(shift, &[top, unused]), editor.splat(editor.ty(base), 0))
    };
    editor.select(is_empty, if_empty, value)
}

fn integer_dot(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Value {
    let scalar = editor.shader.types[ty].scalar().unwrap_or(Scalar::U32);
    let is_signed = !matches!(op, UDot | UDotAccSat);
    let (a, b) =
        (editor.resize(args[0], scalar, is_signed), editor.resize(args[1], scalar, matches!(op, SDot | SDotAccSat)));
    let products = editor.apply(IMul, &[a, b]);
    let dot =
        editor.parts(products).into_iter().reduce(|sum, part| editor.apply(IAdd, &[sum, part])).unwrap_or(products);
    let Some(&accumulator) = args.get(2) else { return dot };
    let sum = editor.apply(IAdd, &[dot, accumulator]);
    let most = editor.splat(ty, scalar.num().mask() >> u32::from(is_signed));
    if !is_signed {
        let wrapped = editor.test(ULessThan, &[sum, dot]);
        return editor.select(wrapped, most, sum);
    }
    let (from_dot, from_accumulator) =
        (editor.apply(BitwiseXor, &[sum, dot]), editor.apply(BitwiseXor, &[sum, accumulator]));
    let both = editor.apply(BitwiseAnd, &[from_dot, from_accumulator]);
    let wrapped = editor.test_against(SLessThan, both, 0);
    let sign = editor.apply_to(ShiftRightArithmetic, dot, u64::from(scalar.bits) - 1);
    let limit = editor.apply(BitwiseXor, &[sign, most]);
    editor.select(wrapped, limit, sum)
}

fn outer_product(editor: &mut Editor, _: Pure, ty: TypeId, args: &[Value]) -> Value {
    let columns: Vec<_> =
        editor.parts(args[1]).into_iter().map(|it| editor.apply(VectorTimesScalar, &[args[0], it])).collect();
    editor.construct(ty, &columns)
}

/// The adjugate over the determinant.
fn inverse(editor: &mut Editor, _: Pure, ty: TypeId, args: &[Value]) -> Value {
    let (adjugate, number) = (adjugate(editor, args[0]), editor.shader.numeric(editor.scalar(args[0]), 1));
    let (one, determinant) = (editor.float(number, 1.0), editor.pure(Determinant, number, args));
    let scale = editor.apply(FDiv, &[one, determinant]);
    editor.pure(MatrixTimesScalar, ty, &[adjugate, scale])
}

fn adjugate(editor: &mut Editor, matrix: Value) -> Value {
    let (ty, columns) = (editor.ty(matrix), editor.parts(matrix));
    if let [a, b, c] = columns[..] {
        let rows = [[b, c], [c, a], [a, b]].map(|pair| editor.apply(Cross, &pair));
        let transposed = editor.construct(ty, &rows);
        return editor.apply(Transpose, &[transposed]);
    }
    let cells: Vec<_> = columns.into_iter().map(|column| editor.parts(column)).collect();
    let (size, scalar, column_type) = (cells.len(), editor.scalar(matrix), editor.shader.part(ty, 0));
    let (number, others) = (editor.shader.numeric(scalar, 1), |skipped| (0..size).filter(move |&at| at != skipped));
    let cofactor = |editor: &mut Editor, column: usize, row: usize| {
        let part = editor.shader.numeric(scalar, size as u32 - 1);
        let cut = |at: usize| editor.construct(part, &others(row).map(|row| cells[at][row]).collect::<Vec<_>>());
        let columns: Vec<_> = others(column).map(cut).collect();
        let mut minor = columns[0];
        if size > 2 {
            let matrix = Type::Matrix { scalar, columns: size as u8 - 1, rows: size as u8 - 1 };
            let matrix = editor.shader.types.intern(matrix);
            let matrix = editor.construct(matrix, &columns);
            minor = editor.pure(Determinant, number, &[matrix]);
        }
        if (column + row) % 2 == 1 { editor.apply(FNegate, &[minor]) } else { minor }
    };
    let adjugate_column = |column| {
        let cofactors: Vec<_> = (0..size).map(|row| cofactor(editor, row, column)).collect();
        editor.construct(column_type, &cofactors)
    };
    let columns: Vec<_> = (0..size).map(adjugate_column).collect();
    editor.construct(ty, &columns)
}

/// The bits of each of `lanes` normalised fields, and the field that stands for one.
fn normalised(lanes: u32, is_signed: bool) -> (u32, f64) {
    (32 / lanes, f64::from((1u32 << (32 / lanes - u32::from(is_signed))) - 1))
}

fn pack(editor: &mut Editor, op: Pure, _: TypeId, args: &[Value]) -> Value {
    let (is_signed, ty) = (matches!(op, PackSnorm4x8 | PackSnorm2x16), editor.ty(args[0]));
    let (bits, scale) = normalised(editor.lanes(args[0]), is_signed);
    let (least, most) = (editor.float(ty, if is_signed { -1.0 } else { 0.0 }), editor.float(ty, 1.0));
    let clamped = editor.apply(FClamp, &[args[0], least, most]);
    let scaled = apply_float(editor, FMul, clamped, scale);
    let (rounded, words) = (editor.apply(RoundEven, &[scaled]), editor.like(args[0], Scalar::U32));
    let fields = editor.pure(ConvertFToS, words, &[rounded]);
    let fields = editor.apply_to(BitwiseAnd, fields, (1 << bits) - 1);
    let parts = editor.parts(fields);
    parts[1..].iter().zip(1..).fold(parts[0], |word, (&field, at)| {
        let shifted = editor.apply_to(ShiftLeftLogical, field, u64::from(bits) * at);
        editor.apply(BitwiseOr, &[word, shifted])
    })
}

fn unpack(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Value {
    let (is_signed, lanes) = (matches!(op, UnpackSnorm4x8 | UnpackSnorm2x16), editor.shader.lanes(ty));
    let (bits, scale) = normalised(lanes, is_signed);
    let tops: Vec<_> =
        (1..=lanes).map(|at| editor.apply_to(ShiftLeftLogical, args[0], (32 - bits * at).into())).collect();
    let words = editor.shader.numeric(editor.scalar(args[0]), lanes);
    let tops = editor.construct(words, &tops);
    let fields =
        editor.apply_to(if is_signed { ShiftRightArithmetic } else { ShiftRightLogical }, tops, (32 - bits).into());
    let fields = editor.pure(if is_signed { ConvertSToF } else { ConvertUToF }, ty, &[fields]);
    let value = apply_float(editor, FDiv, fields, scale);
    if is_signed { apply_float(editor, FMax, value, -1.0) } else { value }
}
