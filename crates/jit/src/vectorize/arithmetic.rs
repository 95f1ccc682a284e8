//! The primitives, on scalars and on vectors.

use smallvec::SmallVec;
use spirkit_ir::scalar::{Num, Prim};

use super::{LaneValue, Parts, Vectorizer, of_part};
use crate::analysis::Shape;
use crate::kernel::Value;
use crate::lanes::Width::{W32, W64};
use crate::lanes::{
    ANY, BLOCK, Class, Condition, Conversion, FloatComparison, FloatOp, IntegerComparison, IntegerOp, LogicOp, NONE,
    Op, Reg, Rounding, ScalarOp, Shift, Test, Width,
};

pub const SIGN: u32 = 1 << 31;

/// The operation for a primitive that takes floats of one width, and gives the same or a bool.
pub fn float_op(prim: Prim, width: Width) -> Option<Op> {
    use Prim::*;
    let op = match prim {
        FAdd => FloatOp::Add,
        FSub => FloatOp::Sub,
        FMul => FloatOp::Mul,
        FDiv => FloatOp::Div,
        Fma => FloatOp::Fma { negate_product: false, negate_addend: false },
        FMin => FloatOp::Min,
        FMax => FloatOp::Max,
        FSqrt => FloatOp::Sqrt,
        Floor => FloatOp::Round(Rounding::Down),
        Ceil => FloatOp::Round(Rounding::Up),
        Trunc => FloatOp::Round(Rounding::TowardZero),
        RoundEven => FloatOp::Round(Rounding::Nearest),
        FEq => return Some(Op::CompareFloats(FloatComparison::Eq, width)),
        FLt => return Some(Op::CompareFloats(FloatComparison::Lt, width)),
        FLe => return Some(Op::CompareFloats(FloatComparison::Le, width)),
        Add | Sub | Mul | UMulHigh | UDiv | SDiv | And | Or | Xor | Shl | UShr | SShr | UMin | UMax | SMin | SMax
        | Eq | ULt | SLt | Select | Resize(_) | SignExtend(_) | FConvert(_) | IntToFloat(_) | FloatToInt => {
            return None;
        }
    };
    Some(Op::Float(op, width))
}

impl Vectorizer<'_> {
    pub(super) fn primitive(&mut self, prim: Prim, ty: Num, args: &[Value], shape: Shape) -> LaneValue {
        match shape {
            Shape::Affine { pattern, .. } => {
                let args: SmallVec<[Reg; 3]> = args.iter().map(|&arg| self.scalar(arg)).collect();
                LaneValue::Affine(self.on_scalars(prim, &args), pattern)
            }
            Shape::Rows { step } => {
                let args: SmallVec<[Parts; 3]> = args.iter().map(|&arg| self.rows(arg)).collect();
                LaneValue::Rows(self.each_part(|this, part| this.on_scalars(prim, &of_part(&args, part))), step)
            }
            _ if ty == Num::F64 => self.on_doubles(prim, args),
            _ if prim.result(ty) == Num::F64 => self.as_doubles(ty, args[0]),
            Shape::Varying { .. }
                if ty == Num::F16
                    && let Some(floats) = self.unpack_half(args[0]) =>
            {
                LaneValue::Vector(floats)
            }
            _ if prim == Prim::Fma => LaneValue::Vector(self.multiply_add(args)),
            Shape::Splat | Shape::Varying { .. } => {
                let bounds: SmallVec<[u32; 3]> = args.iter().map(|&arg| self.kernel.bound(arg)).collect();
                let args: SmallVec<[Parts; 3]> = args.iter().map(|&arg| self.vector(arg)).collect();
                if shape == Shape::Splat {
                    let result = self.on_vectors(prim, &of_part(&args, 0), &bounds);
                    return LaneValue::Vector(self.in_every_part(result));
                }
                LaneValue::Vector(self.each_part(|this, part| this.on_vectors(prim, &of_part(&args, part), &bounds)))
            }
        }
    }

    /// Widens a half that is taken from a word. Where lanes cross blocks slowly, both halves of the word do so at once.
    fn unpack_half(&mut self, half: Value) -> Option<Parts> {
        const LOW_HALVES_FIRST: [u32; BLOCK] = [0x0504_0100, 0x0d0c_0908, 0x0706_0302, 0x0f0e_0b0a];
        const LOW_BLOCK_FIRST: [u32; 2 * BLOCK] = [0, 1, 4, 5, 2, 3, 6, 7];
        if self.width() != 2 * BLOCK || self.gang.machine.has_cheap_shuffles {
            return None;
        }
        let (words, block) = match [Prim::And, Prim::UShr].map(|prim| self.kernel.with_constant(half, prim)) {
            [Some((words, 0xffff)), _] => (self.vector(words), 0),
            [_, Some((words, 16))] => (self.vector(words), 1),
            _ => return None,
        };
        Some(self.each_part(|this, part| {
            let bytes = this.b.lanes(|lane| LOW_HALVES_FIRST[lane % BLOCK]);
            let in_blocks = this.b.pure(Op::PickBytes, &[words[part], bytes]);
            let sorted = this.b.shuffle(in_blocks, NONE, |lane| LOW_BLOCK_FIRST[lane]);
            let halves =
                this.b.shuffle(sorted, NONE, |lane| if lane < BLOCK { (block * BLOCK + lane) as u32 } else { ANY });
            this.convert(Conversion::HalfToFloat, halves)
        }))
    }

    /// Negations of the operands are part of the instruction.
    fn multiply_add(&mut self, args: &[Value]) -> Parts {
        let (mut negated, mut operands) = ([false; 3], SmallVec::<[Parts; 3]>::new());
        for (&(mut arg), negated) in args.iter().zip(&mut negated) {
            if let Some((plain, SIGN)) = self.kernel.with_constant(arg, Prim::Xor) {
                (arg, *negated) = (plain, true);
            }
            operands.push(self.vector(arg));
        }
        let op = FloatOp::Fma { negate_product: negated[0] != negated[1], negate_addend: negated[2] };
        self.each_part(|this, part| this.b.pure(Op::Float(op, W32), &of_part(&operands, part)))
    }

    pub(super) fn on_scalars(&mut self, prim: Prim, args: &[Reg]) -> Reg {
        use Prim::*;
        let (a, b) = (args[0], args[1]);
        let less = |condition| Test(condition, W32, a, b);
        match prim {
            Add => self.b.scalar(ScalarOp::Add, W32, a, b),
            Sub => self.b.scalar(ScalarOp::Sub, W32, a, b),
            Mul => self.b.scalar(ScalarOp::Mul, W32, a, b),
            And => self.b.scalar(ScalarOp::And, W32, a, b),
            Or => self.b.scalar(ScalarOp::Or, W32, a, b),
            Xor => self.b.scalar(ScalarOp::Xor, W32, a, b),
            Shl => self.b.scalar(ScalarOp::Shl, W32, a, b),
            UShr => self.b.scalar(ScalarOp::UShr, W32, a, b),
            SShr => self.b.scalar(ScalarOp::SShr, W32, a, b),
            Select => {
                let test = self.b.truth(a);
                self.b.choose(test, b, args[2])
            }
            Eq => self.b.pure(Op::Compare(Condition::Eq, W32), args),
            ULt => self.b.pure(Op::Compare(Condition::ULt, W32), args),
            SLt => self.b.pure(Op::Compare(Condition::SLt, W32), args),
            UMin => self.b.choose(less(Condition::ULt), a, b),
            UMax => self.b.choose(less(Condition::ULt), b, a),
            SMin => self.b.choose(less(Condition::SLt), a, b),
            SMax => self.b.choose(less(Condition::SLt), b, a),
            UMulHigh => {
                let product = self.b.scalar(ScalarOp::Mul, W64, a, b);
                self.b.scalar_by(ScalarOp::UShr, W64, product, 32)
            }
            UDiv => self.divide_scalars(a, b),
            SDiv => self.signed_division(a, b),
            FAdd | FSub | FMul | FDiv | Fma | FSqrt | FMin | FMax | Floor | Ceil | Trunc | RoundEven | FEq | FLt
            | FLe | Resize(_) | SignExtend(_) | FConvert(_) | IntToFloat(_) | FloatToInt => {
                unreachable!("only arithmetic on words has a shape that is kept in scalars")
            }
        }
    }

    /// An integer primitive on two scalars or two vectors, neither of which is above `bound`.
    pub(super) fn bounded(&mut self, prim: Prim, a: Reg, b: Reg, bound: u32) -> Reg {
        if self.b.class(a) == Class::Scalar {
            self.on_scalars(prim, &[a, b])
        } else {
            self.on_vectors(prim, &[a, b], &[bound; 2])
        }
    }

    pub(super) fn integer(&mut self, prim: Prim, a: Reg, b: Reg) -> Reg {
        self.bounded(prim, a, b, u32::MAX)
    }

    pub(super) fn integer_by(&mut self, prim: Prim, a: Reg, b: u32) -> Reg {
        let b = if self.b.class(a) == Class::Scalar { self.b.word(b) } else { self.b.filled(b) };
        self.integer(prim, a, b)
    }

    pub(super) fn convert(&mut self, conversion: Conversion, value: Reg) -> Reg {
        self.b.pure(Op::Convert(conversion), &[value])
    }

    /// On words and on `f32`s. `bounds` are those of the operands.
    fn on_vectors(&mut self, prim: Prim, args: &[Reg], bounds: &[u32]) -> Reg {
        use Prim::*;
        let (a, b) = (args[0], args[args.len() - 1]);
        if let Some(op) = float_op(prim, W32) {
            let result = self.b.pure(op, args);
            return if matches!(op, Op::CompareFloats(..)) { self.b.mask_to_vector(result) } else { result };
        }
        let constant = self.b.known_fill(b);
        if let (Some(x), Some(y), [_, _]) = (self.b.known_fill(a), constant, args)
            && let Some(bits) = crate::kernel::evaluate(prim, Num::I32, &[x, y])
        {
            return self.b.filled(bits);
        }
        match prim {
            Add => self.b.integer(IntegerOp::Add, a, b),
            Sub => self.b.integer(IntegerOp::Sub, a, b),
            Mul if let Some(power) = constant
                && power.is_power_of_two() =>
            {
                self.integer_by(Shl, a, power.ilog2())
            }
            Mul => self.b.integer(IntegerOp::Mul, a, b),
            UMulHigh => self.b.integer(IntegerOp::UMulHigh, a, b),
            UDiv if let Some(divisor @ 1..) = constant => self.divide_by_constant(a, divisor, bounds[0]),
            UDiv => self.divide_vectors(a, b),
            SDiv => self.signed_division(a, b),
            And => self.b.logic(LogicOp::And, a, b),
            Or => self.b.logic(LogicOp::Or, a, b),
            Xor => self.b.logic(LogicOp::Xor, a, b),
            Shl => self.shift((Shift::Left, IntegerOp::Shl), a, b, bounds[1]),
            UShr => self.shift((Shift::Right, IntegerOp::UShr), a, b, bounds[1]),
            SShr => self.shift((Shift::RightSigned, IntegerOp::SShr), a, b, bounds[1]),
            UMin => self.b.integer(IntegerOp::UMin, a, b),
            UMax => self.b.integer(IntegerOp::UMax, a, b),
            SMin => self.b.integer(IntegerOp::SMin, a, b),
            SMax => self.b.integer(IntegerOp::SMax, a, b),
            Eq => self.comparison(IntegerComparison::Eq, a, b),
            ULt if bounds.iter().any(|&bound| bound >= SIGN) => self.comparison(IntegerComparison::ULt, a, b),
            ULt | SLt => self.comparison(IntegerComparison::SLt, a, b),
            Select => {
                let mask = self.b.vector_to_mask(a);
                self.b.blend(mask, args[1], b)
            }
            IntToFloat(_) => self.convert(Conversion::IntToFloat, a),
            FloatToInt => self.convert(Conversion::FloatToInt, a),
            FConvert(Num::F16) => {
                let halves = self.convert(Conversion::FloatToHalf, a);
                self.convert(Conversion::Widen, halves)
            }
            FConvert(_) => {
                let halves = self.convert(Conversion::Narrow, a);
                self.convert(Conversion::HalfToFloat, halves)
            }
            FAdd | FSub | FMul | FDiv | Fma | FSqrt | FMin | FMax | Floor | Ceil | Trunc | RoundEven | FEq | FLt
            | FLe => unreachable!("`float_op` has these"),
            Resize(_) | SignExtend(_) => unreachable!("the kernel's verifier refuses these"),
        }
    }

    fn comparison(&mut self, comparison: IntegerComparison, a: Reg, b: Reg) -> Reg {
        let mask = self.b.compare(comparison, a, b);
        self.b.mask_to_vector(mask)
    }

    fn shift(&mut self, (by_constant, by_lane): (Shift, IntegerOp), value: Reg, count: Reg, bound: u32) -> Reg {
        match self.b.known_fill(count).map(|count| count as u8 & 31) {
            Some(0) => value,
            Some(count) => self.b.pure(Op::ShiftBy(by_constant, count), &[value]),
            None => {
                let count = if bound < 32 { count } else { self.integer_by(Prim::And, count, 31) };
                self.b.integer(by_lane, value, count)
            }
        }
    }
}
