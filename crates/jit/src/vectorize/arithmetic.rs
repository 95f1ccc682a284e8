//! The primitives, on scalars and on vectors.

use smallvec::SmallVec;
use spirkit_ir::scalar::{Num, Prim};

use super::{Form, Parts, Vectorizer};
use crate::analysis::Shape;
use crate::kernel::{Value, is_comparison};
use crate::lanes::Width::{W32, W64};
use crate::lanes::{Class, Condition, FloatOp, Op, Reg, Rounding, ScalarOp, Test, VectorOp, Width};

pub const SIGN: u32 = 1 << 31;
/// For [`VectorOp::Shuffle`]: the even lanes of both operands, and the odd ones.
const EVEN_LANES: i32 = 0b10_00_10_00;
const ODD_LANES: i32 = 0b11_01_11_01;
/// For [`VectorOp::PermutePairs`]: exchanges the middle two.
const SWAP_MIDDLE: i32 = 0b11_01_10_00;
/// For [`VectorOp::PickHalves`].
pub const LOW_HALVES: i32 = 0x20;
pub const HIGH_HALVES: i32 = 0x31;

/// The primitives that are one instruction on scalars and one on vectors.
const DIRECT: [(Prim, ScalarOp, VectorOp); 9] = [
    (Prim::Add, ScalarOp::Add, VectorOp::Add),
    (Prim::Sub, ScalarOp::Sub, VectorOp::Sub),
    (Prim::Mul, ScalarOp::Mul, VectorOp::Mul),
    (Prim::And, ScalarOp::And, VectorOp::And),
    (Prim::Or, ScalarOp::Or, VectorOp::Or),
    (Prim::Xor, ScalarOp::Xor, VectorOp::Xor),
    (Prim::Shl, ScalarOp::Shl, VectorOp::Shl),
    (Prim::UShr, ScalarOp::UShr, VectorOp::UShr),
    (Prim::SShr, ScalarOp::SShr, VectorOp::SShr),
];

fn direct(prim: Prim) -> (ScalarOp, VectorOp) {
    let entry =
        DIRECT.iter().find(|entry| entry.0 == prim).expect("every other integer primitive has a case of its own");
    (entry.1, entry.2)
}

fn float_op(prim: Prim) -> FloatOp {
    match prim {
        Prim::FAdd => FloatOp::Add,
        Prim::FSub => FloatOp::Sub,
        Prim::FMul => FloatOp::Mul,
        Prim::FDiv => FloatOp::Div,
        Prim::FMin => FloatOp::Min,
        Prim::FMax => FloatOp::Max,
        Prim::FSqrt => FloatOp::Sqrt,
        Prim::Floor => FloatOp::Round(Rounding::Down),
        Prim::Ceil => FloatOp::Round(Rounding::Up),
        Prim::Trunc => FloatOp::Round(Rounding::TowardZero),
        Prim::RoundEven => FloatOp::Round(Rounding::Nearest),
        Prim::FEq => FloatOp::Eq,
        Prim::FLt => FloatOp::Lt,
        Prim::FLe => FloatOp::Le,
        _ => FloatOp::Fma { negate_product: false, negate_addend: false },
    }
}

impl Vectorizer<'_> {
    pub(super) fn primitive(&mut self, prim: Prim, ty: Num, args: &[Value], shape: Shape) -> Form {
        match (shape, ty, prim) {
            (Shape::Affine { pattern, .. }, ..) => {
                let args: SmallVec<[Reg; 3]> = args.iter().map(|&arg| self.scalar(arg)).collect();
                Form::Affine(self.on_scalars(prim, &args), pattern)
            }
            (Shape::Rows { step }, ..) => {
                let args: SmallVec<[Parts; 3]> = args.iter().map(|&arg| self.rows(arg)).collect();
                Form::Rows(self.each_part(|this, part| this.on_scalars(prim, &of_part(&args, part))), step)
            }
            (_, Num::F64, _) => self.on_doubles(prim, args),
            (.., Prim::IntToFloat(Num::F64) | Prim::FConvert(Num::F64)) => {
                let op = if ty == Num::I32 { VectorOp::IntToDouble } else { VectorOp::FloatToDouble };
                let doubles: SmallVec<[_; 4]> =
                    self.vector(args[0]).into_iter().map(|part| self.widen(op, part)).collect();
                Form::Doubles([0, 1].map(|half| doubles.iter().map(|pair| pair[half]).collect()))
            }
            (_, Num::F32, Prim::Fma) => {
                let mut negated = [false; 3];
                let args: SmallVec<[Parts; 3]> = (args.iter().zip(&mut negated))
                    .map(|(&arg, negated)| {
                        let plain = self.kernel.with_constant(arg, Prim::Xor).filter(|&(_, bits)| bits == SIGN);
                        *negated = plain.is_some();
                        self.vector(plain.map_or(arg, |(plain, _)| plain))
                    })
                    .collect();
                let op = FloatOp::Fma { negate_product: negated[0] != negated[1], negate_addend: negated[2] };
                Form::Vector(self.each_part(|this, part| this.b.pure(Op::Float(op, W32), &of_part(&args, part), 0)))
            }
            _ => {
                let bounds: SmallVec<[u32; 3]> = args.iter().map(|&arg| self.kernel.bound(arg)).collect();
                let args: SmallVec<[Parts; 3]> = args.iter().map(|&arg| self.vector(arg)).collect();
                let mut last = None;
                Form::Vector(self.each_part(|this, part| match last.filter(|_| shape == Shape::Splat) {
                    Some(same) => same,
                    None => *last.insert(this.on_vectors(prim, ty, &of_part(&args, part), &bounds)),
                }))
            }
        }
    }

    pub(super) fn on_scalars(&mut self, prim: Prim, args: &[Reg]) -> Reg {
        let (a, b) = (args[0], args[1]);
        let less = |condition| Test(condition, W32, a, b);
        match prim {
            Prim::Select => {
                let test = self.b.truth(a);
                self.b.choose(test, b, args[2])
            }
            Prim::Eq => self.b.pure(Op::Compare(Condition::Eq, W32), args, 0),
            Prim::ULt => self.b.pure(Op::Compare(Condition::ULt, W32), args, 0),
            Prim::SLt => self.b.pure(Op::Compare(Condition::SLt, W32), args, 0),
            Prim::UMin => self.b.choose(less(Condition::ULt), a, b),
            Prim::UMax => self.b.choose(less(Condition::ULt), b, a),
            Prim::SMin => self.b.choose(less(Condition::SLt), a, b),
            Prim::SMax => self.b.choose(less(Condition::SLt), b, a),
            Prim::UMulHigh => {
                let product = self.b.scalar(ScalarOp::Mul, W64, a, b);
                self.b.scalar_by(ScalarOp::UShr, W64, product, 32)
            }
            Prim::UDiv if let Some(divisor @ 1..) = self.b.known(b) => {
                self.divide_by_constant(a, divisor as u32, u32::MAX)
            }
            Prim::UDiv => {
                let [zero, one, ones] = [0, 1, !0].map(|bits| self.b.word(bits));
                let by_zero = Test(Condition::Eq, W32, b, zero);
                let divisor = self.b.choose(by_zero, one, b);
                let quotient = self.b.scalar(ScalarOp::UDiv, W32, a, divisor);
                self.b.choose(by_zero, ones, quotient)
            }
            Prim::SDiv => self.signed_division(a, b),
            _ => self.b.scalar(direct(prim).0, W32, a, b),
        }
    }

    fn signed_division(&mut self, a: Reg, b: Reg) -> Reg {
        let negate_if = |this: &mut Self, sign, value| {
            let flipped = this.integer(Prim::Xor, value, sign);
            this.integer(Prim::Sub, flipped, sign)
        };
        let [sign_a, sign_b] = [a, b].map(|operand| self.integer_by(Prim::SShr, operand, 31));
        let (a, b) = (negate_if(self, sign_a, a), negate_if(self, sign_b, b));
        let (quotient, sign) = (self.bounded(Prim::UDiv, a, b, SIGN), self.integer(Prim::Xor, sign_a, sign_b));
        negate_if(self, sign, quotient)
    }

    pub(super) fn with_imm(&mut self, op: VectorOp, args: &[Reg], imm: i32) -> Reg {
        self.b.pure(Op::Vector(op), args, imm)
    }

    /// An integer primitive on two scalars or two vectors, neither of which is above `bound`.
    fn bounded(&mut self, prim: Prim, a: Reg, b: Reg, bound: u32) -> Reg {
        match self.b.class(a) {
            Class::Scalar => self.on_scalars(prim, &[a, b]),
            Class::Vector => self.on_vectors(prim, Num::I32, &[a, b], &[bound; 2]),
        }
    }

    pub(super) fn integer(&mut self, prim: Prim, a: Reg, b: Reg) -> Reg {
        self.bounded(prim, a, b, u32::MAX)
    }

    pub(super) fn integer_by(&mut self, prim: Prim, a: Reg, b: u32) -> Reg {
        let b = if self.b.class(a) == Class::Scalar { self.b.word(b) } else { self.b.filled(b) };
        self.integer(prim, a, b)
    }

    fn on_vectors(&mut self, prim: Prim, ty: Num, args: &[Reg], bounds: &[u32]) -> Reg {
        let (a, b) = (args[0], args[args.len() - 1]);
        let constant = self.b.known_fill(b);
        if let (Some(x), Some(y), [_, _]) = (self.b.known_fill(a), constant, args)
            && let Some(bits) = crate::kernel::evaluate(prim, ty, &[x, y])
        {
            return self.b.filled(bits);
        }
        match (prim, ty, constant) {
            (Prim::IntToFloat(_), ..) => self.with_imm(VectorOp::IntToFloat, args, 0),
            (Prim::FloatToInt, ..) => self.with_imm(VectorOp::FloatToInt, args, 0),
            (Prim::FConvert(Num::F16), ..) => {
                let halves = self.with_imm(VectorOp::FloatToHalf, args, 0);
                self.with_imm(VectorOp::Widen, &[halves], 0)
            }
            (Prim::FConvert(_), ..) => {
                let halves = self.narrowed(a);
                self.with_imm(VectorOp::HalfToFloat, &[halves], 0)
            }
            (_, Num::F32, _) => self.b.pure(Op::Float(float_op(prim), W32), args, 0),
            (Prim::Select, ..) => self.b.blend(a, args[1], b),
            (Prim::Eq, ..) => self.b.vector(VectorOp::Eq, a, b),
            (Prim::ULt, ..) if bounds.iter().any(|&bound| bound >= SIGN) => {
                let [a, b] = [a, b].map(|operand| self.b.vector_by(VectorOp::Add, operand, SIGN));
                self.b.vector(VectorOp::SGt, b, a)
            }
            (Prim::ULt | Prim::SLt, ..) => self.b.vector(VectorOp::SGt, b, a),
            (Prim::UMin, ..) => self.b.vector(VectorOp::UMin, a, b),
            (Prim::UMax, ..) => self.b.vector(VectorOp::UMax, a, b),
            (Prim::SMin, ..) => self.b.vector(VectorOp::SMin, a, b),
            (Prim::SMax, ..) => self.b.vector(VectorOp::SMax, a, b),
            (Prim::Shl | Prim::UShr | Prim::SShr, _, Some(0)) => a,
            (Prim::Shl, _, Some(count)) => self.with_imm(VectorOp::ShlBy, &[a], count as i32 & 31),
            (Prim::UShr, _, Some(count)) => self.with_imm(VectorOp::UShrBy, &[a], count as i32 & 31),
            (Prim::SShr, _, Some(count)) => self.with_imm(VectorOp::SShrBy, &[a], count as i32 & 31),
            (Prim::Shl | Prim::UShr | Prim::SShr, ..) => {
                let count = if bounds[1] < 32 { b } else { self.b.vector_by(VectorOp::And, b, 31) };
                self.b.vector(direct(prim).1, a, count)
            }
            (Prim::Mul, _, Some(power)) if power.is_power_of_two() => self.integer_by(Prim::Shl, a, power.ilog2()),
            (Prim::UMulHigh, ..) => {
                let odd = |this: &mut Self, operand| match this.b.known_fill(operand) {
                    Some(_) => operand,
                    None => this.with_imm(VectorOp::Shuffle, &[operand, operand], 0b11_11_01_01),
                };
                let (odd_a, odd_b) = (odd(self, a), odd(self, b));
                let (even, odd_products) =
                    (self.b.vector(VectorOp::MulPairs, a, b), self.b.vector(VectorOp::MulPairs, odd_a, odd_b));
                let even = odd(self, even);
                self.with_imm(VectorOp::Mix, &[even, odd_products], 0b1010_1010)
            }
            (Prim::UDiv, _, Some(divisor)) if divisor != 0 => self.divide_by_constant(a, divisor, bounds[0]),
            (Prim::UDiv, ..) => self.divide(a, b),
            (Prim::SDiv, ..) => self.signed_division(a, b),
            _ => self.b.vector(direct(prim).1, a, b),
        }
    }

    /// Lanes that fit in 16 bits, side by side in the low half.
    pub(super) fn narrowed(&mut self, lanes: Reg) -> Reg {
        if let Some(widened) = self.b.definition(lanes).filter(|inst| inst.op == Op::Vector(VectorOp::Widen)) {
            return widened.args[0];
        }
        let packed = self.b.vector(VectorOp::Narrow, lanes, lanes);
        self.with_imm(VectorOp::PermutePairs, &[packed], SWAP_MIDDLE)
    }

    /// Multiplies by a reciprocal, rounded up, that is exact for every dividend up to `bound`.
    fn divide_by_constant(&mut self, dividend: Reg, divisor: u32, bound: u32) -> Reg {
        let shift = divisor.ilog2();
        if divisor.is_power_of_two() {
            return self.integer_by(Prim::UShr, dividend, shift);
        }
        let reciprocal = |shift: u32| (1u128 << shift).div_ceil(divisor.into());
        let is_exact =
            |shift: u32| (reciprocal(shift) * u128::from(divisor) - (1 << shift)) * u128::from(bound) < 1 << shift;
        if let Some(shift) =
            (shift..32).find(|&shift| is_exact(shift) && reciprocal(shift) * u128::from(bound) < 1 << 32)
        {
            let product = self.integer_by(Prim::Mul, dividend, reciprocal(shift) as u32);
            return self.integer_by(Prim::UShr, product, shift);
        }
        if is_exact(32 + shift) {
            let high = self.integer_by(Prim::UMulHigh, dividend, reciprocal(32 + shift) as u32);
            return self.integer_by(Prim::UShr, high, shift);
        }
        // The reciprocal has 33 bits. Its top bit adds the dividend, which is halved first so as not to overflow.
        let high = self.integer_by(Prim::UMulHigh, dividend, reciprocal(33 + shift) as u32);
        let excess = self.integer(Prim::Sub, dividend, high);
        let halved = self.integer_by(Prim::UShr, excess, 1);
        let sum = self.integer(Prim::Add, halved, high);
        self.integer_by(Prim::UShr, sum, shift)
    }

    /// In `f64`, which holds every quotient closely enough. Adding 2^52 puts an integer in a double's low word.
    fn divide(&mut self, a: Reg, b: Reg) -> Reg {
        const EXPONENT: u32 = ((1u64 << 52) as f64).to_bits().wrapping_shr(32) as u32;
        let (exponent, offset) =
            (self.b.filled(EXPONENT), self.b.lanes(std::array::from_fn(|lane| lane as u32 % 2 * EXPONENT)));
        let [low, high] = [VectorOp::ZipLow, VectorOp::ZipHigh].map(|zip| {
            let [a, b] = [a, b].map(|operand| {
                let raised = self.b.vector(zip, operand, exponent);
                self.b.pure(Op::Float(FloatOp::Sub, W64), &[raised, offset], 0)
            });
            let quotient = self.b.pure(Op::Float(FloatOp::Div, W64), &[a, b], 0);
            let whole = self.b.pure(Op::Float(FloatOp::Round(Rounding::Down), W64), &[quotient], 0);
            self.b.pure(Op::Float(FloatOp::Add, W64), &[whole, offset], 0)
        });
        let (quotient, by_zero) =
            (self.with_imm(VectorOp::Shuffle, &[low, high], EVEN_LANES), self.b.vector_by(VectorOp::Eq, b, 0));
        self.b.vector(VectorOp::Or, quotient, by_zero)
    }

    /// A part's doubles are those of lanes 0, 1, 4 and 5, then those of lanes 2, 3, 6 and 7.
    pub(super) fn pack(&mut self, low: Value, high: Value) -> Form {
        let (low, high) = (self.vector(low), self.vector(high));
        Form::Doubles([VectorOp::ZipLow, VectorOp::ZipHigh].map(|zip| self.combine(zip, &low, &high)))
    }

    pub(super) fn word_of_doubles(&mut self, doubles: &[Parts; 2], word: u8) -> Parts {
        let lanes = if word == 0 { EVEN_LANES } else { ODD_LANES };
        self.each_part(|this, part| this.with_imm(VectorOp::Shuffle, &[doubles[0][part], doubles[1][part]], lanes))
    }

    fn widen(&mut self, op: VectorOp, part: Reg) -> [Reg; 2] {
        let sorted = self.with_imm(VectorOp::PermutePairs, &[part], SWAP_MIDDLE);
        [sorted, self.with_imm(VectorOp::PickHalves, &[sorted, sorted], HIGH_HALVES)]
            .map(|half| self.with_imm(op, &[half], 0))
    }

    fn on_doubles(&mut self, prim: Prim, args: &[Value]) -> Form {
        let op = match prim {
            Prim::FloatToInt => Op::Vector(VectorOp::DoubleToInt),
            Prim::FConvert(_) => Op::Vector(VectorOp::DoubleToFloat),
            _ => Op::Float(float_op(prim), Width::W64),
        };
        let results = [0, 1].map(|half| {
            let args: SmallVec<[Parts; 3]> = (args.iter())
                .map(|&arg| match self.form(arg) {
                    Form::Doubles(doubles) => doubles[half].clone(),
                    _ => unreachable!("operands of f64 arithmetic are packed"),
                })
                .collect();
            self.each_part(|this, part| this.b.pure(op, &of_part(&args, part), 0))
        });
        match op {
            Op::Vector(_) => Form::Vector(self.each_part(|this, part| {
                let joined = this.with_imm(VectorOp::PickHalves, &[results[0][part], results[1][part]], LOW_HALVES);
                this.with_imm(VectorOp::PermutePairs, &[joined], SWAP_MIDDLE)
            })),
            _ if is_comparison(prim) => Form::Vector(self.word_of_doubles(&results, 0)),
            _ => Form::Doubles(results),
        }
    }
}

fn of_part(args: &[Parts], part: usize) -> SmallVec<[Reg; 3]> {
    args.iter().map(|parts| parts[part]).collect()
}
