//! What each primitive computes.

use half::f16;

use super::{Alu, Num, Prim};

/// The [`Alu`] that computes at once, on zero-extended bits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bits;

impl Alu for Bits {
    type Value = u64;

    #[inline(always)]
    fn constant(&mut self, _: Num, bits: u64) -> u64 {
        bits
    }

    #[inline(always)]
    fn apply(&mut self, op: Prim, ty: Num, args: &[u64]) -> u64 {
        evaluate(op, ty, args)
    }
}

impl Prim {
    pub const fn arity(self) -> usize {
        use Prim::*;
        match self {
            Select | Fma => 3,
            FSqrt | Floor | Ceil | Trunc | RoundEven => 1,
            Resize(_) | SignExtend(_) | FConvert(_) | IntToFloat(_) | FloatToInt => 1,
            _ => 2,
        }
    }

    /// The type of its result on operands of type `ty`.
    #[inline]
    pub const fn result(self, ty: Num) -> Num {
        use Prim::*;
        match self {
            Eq | ULt | SLt | FEq | FLt | FLe => Num::Bool,
            Resize(to) | SignExtend(to) | FConvert(to) | IntToFloat(to) => to,
            FloatToInt => Num::I32,
            _ => ty,
        }
    }
}

/// The signed integer that the low bits of `bits` are.
#[inline(always)]
pub const fn sign_extend(ty: Num, bits: u64) -> i64 {
    let unused = 64 - ty.bits();
    (bits << unused) as i64 >> unused
}

/// The float that `bits` are.
#[inline(always)]
pub fn float_value(ty: Num, bits: u64) -> f64 {
    match ty {
        Num::F16 => f16::from_bits(bits as u16).to_f32().into(),
        Num::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// `value` rounded to a float type; to `F16` by way of `F32`.
#[inline(always)]
pub fn float_bits(ty: Num, value: f64) -> u64 {
    match ty {
        Num::F16 => f16::from_f32(value as f32).to_bits().into(),
        Num::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// The result of a primitive. Operands and result are zero-extended, and a bool is 0 or 1.
///
/// It is always inlined, so that with a constant `op` and `ty` only the operation itself is left.
#[inline(always)]
pub fn evaluate(op: Prim, ty: Num, args: &[u64]) -> u64 {
    let signed = |bits| sign_extend(ty, bits);
    let count = |bits: u64| bits as u32 & (ty.bits() - 1);
    let single = |bits: u64| match ty {
        Num::F16 => f16::from_bits(bits as u16).to_f32(),
        _ => f32::from_bits(bits as u32),
    };
    macro_rules! test {
        (|$($name:ident),+| $body:expr) => {
            if ty == Num::F64 {
                let [$($name),+] = std::array::from_fn(|at| f64::from_bits(args[at]));
                $body
            } else {
                let [$($name),+] = std::array::from_fn(|at| single(args[at]));
                $body
            }
        };
    }
    macro_rules! float {
        (|$($name:ident),+| $body:expr) => {
            test!(|$($name),+| Rounded::bits_as($body, ty))
        };
    }

    let a = args[0];
    let bits = match op {
        Prim::Add => a.wrapping_add(args[1]),
        Prim::Sub => a.wrapping_sub(args[1]),
        Prim::Mul => a.wrapping_mul(args[1]),
        Prim::UMulHigh if ty == Num::I64 => ((u128::from(a) * u128::from(args[1])) >> 64) as u64,
        Prim::UMulHigh => a.wrapping_mul(args[1]) >> ty.bits(),
        Prim::UDiv => a.checked_div(args[1]).unwrap_or(u64::MAX),
        Prim::SDiv => {
            let (a, b) = (signed(a), signed(args[1]));
            let quotient = a.unsigned_abs().checked_div(b.unsigned_abs()).unwrap_or(u64::MAX);
            if (a ^ b) < 0 { quotient.wrapping_neg() } else { quotient }
        }
        Prim::And => a & args[1],
        Prim::Or => a | args[1],
        Prim::Xor => a ^ args[1],
        Prim::Shl => a << count(args[1]),
        Prim::UShr => a >> count(args[1]),
        Prim::SShr => (signed(a) >> count(args[1])) as u64,
        Prim::UMin => a.min(args[1]),
        Prim::UMax => a.max(args[1]),
        Prim::SMin => signed(a).min(signed(args[1])) as u64,
        Prim::SMax => signed(a).max(signed(args[1])) as u64,
        Prim::Eq => (a == args[1]).into(),
        Prim::ULt => (a < args[1]).into(),
        Prim::SLt => (signed(a) < signed(args[1])).into(),
        Prim::Select => pick(a != 0, args[1], args[2]),

        Prim::FAdd => float!(|a, b| a + b),
        Prim::FSub => float!(|a, b| a - b),
        Prim::FMul => float!(|a, b| a * b),
        Prim::FDiv => float!(|a, b| a / b),
        // `mul_add` calls the C library, and MinGW's rounds several times.
        Prim::Fma if ty == Num::F64 => {
            libm::fma(f64::from_bits(a), f64::from_bits(args[1]), f64::from_bits(args[2])).to_bits()
        }
        Prim::Fma => libm::fmaf(single(a), single(args[1]), single(args[2])).bits_as(ty),
        Prim::FSqrt => float!(|a| a.sqrt()),
        Prim::FMin => pick(test!(|a, b| a < b), a, args[1]),
        Prim::FMax => pick(test!(|a, b| a > b), a, args[1]),
        Prim::Floor => float!(|a| a.floor()),
        Prim::Ceil => float!(|a| a.ceil()),
        Prim::Trunc => float!(|a| a.trunc()),
        Prim::RoundEven => float!(|a| a.round_ties_even()),
        Prim::FEq => test!(|a, b| a == b).into(),
        Prim::FLt => test!(|a, b| a < b).into(),
        Prim::FLe => test!(|a, b| a <= b).into(),

        Prim::Resize(_) => a,
        Prim::SignExtend(_) => signed(a) as u64,
        Prim::FConvert(to) => float_bits(to, float_value(ty, a)),
        Prim::IntToFloat(to) => float_bits(to, (a as i32).into()),
        Prim::FloatToInt => test!(|a| if a.abs() < 2_147_483_648.0 { a as i32 } else { i32::MIN }) as u64,
    };
    bits & op.result(ty).mask()
}

#[inline(always)]
fn pick(condition: bool, if_true: u64, if_false: u64) -> u64 {
    if condition { if_true } else { if_false }
}

trait Rounded {
    fn bits_as(self, ty: Num) -> u64;
}

impl Rounded for f32 {
    #[inline(always)]
    fn bits_as(self, ty: Num) -> u64 {
        if ty == Num::F16 { f16::from_f32(self).to_bits().into() } else { self.to_bits().into() }
    }
}

impl Rounded for f64 {
    #[inline(always)]
    fn bits_as(self, _: Num) -> u64 {
        self.to_bits()
    }
}
