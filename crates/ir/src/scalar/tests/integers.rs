use super::{one, run, samples};
use crate::AtomicOp;
use crate::Pure::*;
use crate::scalar::{Num, atomic_update};

macro_rules! at_each_width {
    ($($name:ident $num:ident $unsigned:ident $signed:ident;)+) => {$(
        #[test]
        fn $name() {
            let (ty, bits) = (Num::$num, $unsigned::BITS);
            let check = |op, args: &[$unsigned], expected: $unsigned| {
                let wide: Vec<u64> = args.iter().map(|&arg| arg.into()).collect();
                assert_eq!(one(op, ty, &wide, ty), expected.into(), "{op:?} {args:x?}");
            };
            let position = |leading: u32| (bits - leading).wrapping_sub(1) as i32 as $unsigned;
            for a in samples(200).map(|a| a as $unsigned) {
                let signed = a as $signed;
                check(BitReverse, &[a], a.reverse_bits());
                check(BitCount, &[a], a.count_ones() as _);
                check(FindUMsb, &[a], position(a.leading_zeros()));
                check(FindSMsb, &[a], position(if signed < 0 { a.leading_ones() } else { a.leading_zeros() }));
                check(FindILsb, &[a], if a == 0 { !0 } else { a.trailing_zeros() as _ });
                check(SAbs, &[a], signed.unsigned_abs());
                check(SSign, &[a], signed.signum() as _);
                check(BitFieldUExtract, &[a, 0, bits as _], a);
                check(BitFieldUExtract, &[a, 2, 3], a >> 2 & 7);
                check(BitFieldSExtract, &[a, 2, 3], (signed << (bits - 5) >> (bits - 3)) as _);
                check(BitFieldSExtract, &[a, 2, 0], 0);
                check(BitFieldInsert, &[a, !a, 1, 4], a ^ 0x1e & (a ^ !a << 1));
            }
            for (a, b) in samples(8).flat_map(|a| samples(8).map(move |b| (a as $unsigned, b as $unsigned))) {
                let (x, y) = (i128::from(a as $signed), i128::from(b as $signed));
                let high = |op| run(op, ty, &[&[a.into()], &[b.into()]], ty)[1] as $unsigned;
                assert_eq!(high(SMulExtended), ((x * y) >> bits) as _);
                assert_eq!(high(UMulExtended), ((u128::from(a) * u128::from(b)) >> bits) as _);
                assert_eq!(high(IAddCarry), a.overflowing_add(b).1.into());
                assert_eq!(high(ISubBorrow), (a < b).into());
                check(SDotAccSat, &[a, 1, b], (a as $signed).saturating_add(b as _) as _);
                check(UDotAccSat, &[a, 1, b], a.saturating_add(b));
                if b != 0 {
                    check(UMod, &[a, b], a % b);
                    check(SDiv, &[a, b], (x / y) as _);
                    check(SRem, &[a, b], (x % y) as _);
                    check(SMod, &[a, b], ((x % y + y) % y) as _);
                }
            }
        }
    )+};
}

at_each_width! {
    bytes I8 u8 i8;
    shorts I16 u16 i16;
    words I32 u32 i32;
    longs I64 u64 i64;
}

#[test]
fn dot_products_extend_each_operand_by_its_own_sign() {
    let dot = |op| run(op, Num::I8, &[&[0xff, 2], &[0xfe, 3]], Num::I32)[0] as i32;
    assert_eq!([dot(SDot), dot(UDot), dot(SUDot)], [8, 255 * 254 + 6, -254 + 6]);
}

#[test]
fn atomics_leave_the_right_value() {
    let bits = |x: f32| u64::from(x.to_bits());
    assert_eq!(atomic_update(AtomicOp::CompareExchange, Num::I32, 5, 9, 5), 9);
    assert_eq!(atomic_update(AtomicOp::CompareExchange, Num::I32, 4, 9, 5), 4);
    assert_eq!(atomic_update(AtomicOp::SMin, Num::I32, 4, 0xffff_fff0, 0), 0xffff_fff0);
    assert_eq!(atomic_update(AtomicOp::FMax, Num::F32, bits(f32::NAN), bits(2.0), 0), bits(2.0));
    assert_eq!(atomic_update(AtomicOp::FMin, Num::F32, bits(2.0), bits(f32::NAN), 0), bits(2.0));
}
