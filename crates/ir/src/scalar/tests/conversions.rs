use super::{one, run, run_in, samples, shaped};
use crate::Pure::*;
use crate::scalar::Num::{self, *};
use crate::scalar::{float_bits, float_value};
use crate::{FloatMode, FloatModes};

#[test]
fn integers_convert_as_rust_does() {
    let ties = [(1 << 60) + (1 << 36) + 1, (1 << 60) + (1 << 36), !((1 << 60) + (1 << 36)), 0x8000_0081];
    for x in samples(2000).chain(ties) {
        macro_rules! check {
            ($($op:ident $num:ident $int:ident;)+) => {$(
                assert_eq!(one($op, $num, &[x & $num.mask()], F32), (x as $int as f32).to_bits().into(), "{x:x}");
                assert_eq!(one($op, $num, &[x & $num.mask()], F64), (x as $int as f64).to_bits(), "{x:x}");
            )+};
        }
        check!(ConvertSToF I8 i8; ConvertUToF I16 u16; ConvertSToF I32 i32; ConvertUToF I32 u32;);
        check!(ConvertSToF I64 i64; ConvertUToF I64 u64;);
    }
}

#[test]
fn floats_in_range_convert_as_rust_does() {
    for (seed, ty) in samples(1500).flat_map(|seed| [(seed, F32), (seed, F64)]) {
        macro_rules! check {
            ($($op:ident $num:ident $int:ident;)+) => {$(
                let bits = float_bits(ty, seed as $int as f64 * 0.99);
                assert_eq!(one($op, ty, &[bits], $num), float_value(ty, bits) as $int as u64 & $num.mask(), "{seed:x}");
            )+};
        }
        check!(ConvertFToS I8 i8; ConvertFToU I16 u16; ConvertFToS I32 i32; ConvertFToU I32 u32;);
        check!(ConvertFToS I64 i64; ConvertFToU I64 u64;);
    }
}

#[test]
fn narrowing_rounds_once_in_each_direction() {
    // Between every pair of neighbouring halves: just below the middle, on it, and just above.
    for low in (0..0x7bff).step_by(37) {
        let middle = (float_value(F16, low) + float_value(F16, low + 1)) / 2.0;
        for (x, nearest) in [(middle.next_down(), low), (middle, low + low % 2), (middle.next_up(), low + 1)] {
            let all = |x: f64| {
                [FConvert, FConvertTowardZero, FConvertUp, FConvertDown].map(|op| one(op, F64, &[x.to_bits()], F16))
            };
            assert_eq!(all(x), [nearest, low, low + 1, low]);
            assert_eq!(all(-x), [nearest, low, low, low + 1].map(|half| half | 0x8000));
        }
    }
    assert_eq!(one(FConvertTowardZero, F32, &[float_bits(F32, 1e9)], F16), 0x7bff);
    assert_eq!(one(FConvertTowardZero, F32, &[float_bits(F32, f64::INFINITY)], F16), 0x7c00);
}

fn under(mode: FloatMode, op: crate::Pure, ty: Num, a: u64, b: u64) -> u64 {
    run_in(FloatModes([mode; 3]), op, ty, &[&[a], &[b]], &shaped(ty, 1))[0]
}

#[test]
fn arithmetic_rounds_toward_zero_on_request() {
    let mode = FloatMode { round_toward_zero: true, ..FloatMode::default() };
    for (ty, seed) in samples(1000).flat_map(|seed| [(F16, seed), (F32, seed)]) {
        let [a, b] = [seed as i16, (seed >> 9) as i16].map(|part| float_bits(ty, f64::from(part) / 777.0));
        let (x, y) = (float_value(ty, a), float_value(ty, b));
        for (op, exact) in [(FAdd, x + y), (FSub, x - y), (FMul, x * y)] {
            assert_eq!(
                under(mode, op, ty, a, b),
                one(FConvertTowardZero, F64, &[exact.to_bits()], ty),
                "{op:?} {x} {y}"
            );
        }
    }
    let (max, infinity) = (f64::MAX.to_bits(), f64::INFINITY.to_bits());
    for op in [FAdd, FMul] {
        assert_eq!([max, infinity].map(|a| under(mode, op, F64, a, max)), [max, infinity]);
    }
    assert_eq!(under(mode, FMul, F64, 1, 0.75f64.to_bits()), 0);
}

#[test]
fn denormals_are_flushed_on_request_only() {
    let flush = FloatMode { flush_denormals: true, ..FloatMode::default() };
    let (least, half) = (float_bits(F32, -f64::from(f32::MIN_POSITIVE)), float_bits(F32, 0.5));
    assert_eq!(under(flush, FMul, F32, least, half), 0x8000_0000);
    assert_eq!(under(FloatMode::default(), FMul, F32, least, half), 0x8040_0000);
    assert_eq!(under(flush, FAdd, F16, 0x3ff, 0x3ff), 0);
}

#[test]
fn packing_puts_the_first_component_lowest() {
    let singles = |values: &[f64]| values.iter().map(|&value| float_bits(F32, value)).collect::<Vec<_>>();
    assert_eq!(run(PackSnorm4x8, F32, &[&singles(&[-2.0, 1.0, 0.0, 0.25])], I32), [0x2000_7f81]);
    assert_eq!(run(PackUnorm2x16, F32, &[&singles(&[1.0, 0.25])], I32), [0x4000_ffff]);
    assert_eq!(run(PackHalf2x16, F32, &[&singles(&[1.0, -2.0])], I32), [0xc000_3c00]);
    assert_eq!(run(UnpackSnorm2x16, I32, &[&[0x7fff_8000]], F32), singles(&[-1.0, 1.0]));
    assert_eq!(run(UnpackUnorm4x8, I32, &[&[0xff00_3300]], F32), singles(&[0.0, 0.2, 0.0, 1.0]));
    assert_eq!(run(Bitcast, I16, &[&[1, 2, 3, 4]], I32), [0x2_0001, 0x4_0003]);
    assert_eq!(run(Bitcast, F32, &[&[0x7f80_0001]], I8), [1, 0, 0x80, 0x7f]);
}
