//! The shared primitives, at every width, in terms of words.

use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::{self, Alu, Num, Prim};

use super::simplify::is_comparison;
use super::{Builder, Op, Value};

/// One scalar of the shader. `high` is zero unless it has 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub low: Value,
    pub high: Value,
}

impl Alu for Builder {
    type Value = Bits;

    fn constant(&mut self, ty: Num, bits: u64) -> Bits {
        let bits = if ty == Num::Bool && bits != 0 { u32::MAX.into() } else { bits };
        Bits { low: self.word(bits as u32), high: self.word((bits >> 32) as u32) }
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[Bits]) -> Bits {
        if op == Prim::Select {
            let [condition, a, b] = [args[0], args[1], args[2]];
            return Bits {
                low: self.select(condition.low, a.low, b.low),
                high: self.select(condition.low, a.high, b.high),
            };
        }
        let constants: Option<SmallVec<[u64; 3]>> = args.iter().map(|&arg| self.known_bits(arg)).collect();
        if ty != Num::Bool
            && let Some(constants) = constants
        {
            let result = if is_comparison(op) { Num::Bool } else { Num::I64 };
            return self.constant(result, scalar::evaluate(op, ty, &constants));
        }
        match (op, ty) {
            (Prim::Resize(to), _) => self.resize(args[0], to),
            (Prim::SignExtend(to), _) => {
                let low = self.sign_extend(args[0].low, ty);
                let high = self.int_by(Prim::SShr, low, 31);
                self.resize(Bits { low, high }, to)
            }
            (Prim::And | Prim::Or | Prim::Xor, _) => {
                Bits { low: self.int(op, args[0].low, args[1].low), high: self.int(op, args[0].high, args[1].high) }
            }
            (Prim::FConvert(_) | Prim::IntToFloat(_), _) | (_, Num::F32 | Num::F64) => self.float(op, ty, args),
            (_, Num::F16) => {
                let wide: SmallVec<[Bits; 3]> =
                    args.iter().map(|&arg| self.float(Prim::FConvert(Num::F32), ty, &[arg])).collect();
                let result = self.float(op, Num::F32, &wide);
                if is_comparison(op) { result } else { self.float(Prim::FConvert(ty), Num::F32, &[result]) }
            }
            (_, Num::I64) => self.long(op, args[0], args[1]),
            (_, Num::I32 | Num::Bool) => {
                let low = self.int(op, args[0].low, args[1].low);
                self.bits(low)
            }
            (_, Num::I8 | Num::I16) => {
                let low = self.narrow(op, ty, args[0].low, args[1].low);
                self.bits(low)
            }
        }
    }
}

impl Builder {
    pub fn bits(&mut self, low: Value) -> Bits {
        Bits { low, high: self.word(0) }
    }

    pub fn known_bits(&self, bits: Bits) -> Option<u64> {
        Some(u64::from(self.kernel.constant(bits.low)?) | u64::from(self.kernel.constant(bits.high)?) << 32)
    }

    fn resize(&mut self, bits: Bits, to: Num) -> Bits {
        if to.bits() == 64 {
            return bits;
        }
        let low = self.int_by(Prim::And, bits.low, to.mask() as u32);
        self.bits(low)
    }

    pub fn sign_extend(&mut self, word: Value, from: Num) -> Value {
        let unused = 32u32.saturating_sub(from.bits());
        let raised = self.int_by(Prim::Shl, word, unused);
        self.int_by(Prim::SShr, raised, unused)
    }

    fn float(&mut self, op: Prim, ty: Num, args: &[Bits]) -> Bits {
        let join =
            |arg: &Bits| if ty == Num::F64 { self.emit(Op::Pack, smallvec![arg.low, arg.high]) } else { arg.low };
        let args = args.iter().map(join).collect();
        let value = self.emit(Op::Prim(op, ty), args);
        let result = match op {
            Prim::FConvert(to) | Prim::IntToFloat(to) => to,
            _ if op == Prim::FloatToInt || is_comparison(op) => Num::I32,
            _ => ty,
        };
        if result != Num::F64 {
            return self.bits(value);
        }
        Bits { low: self.emit(Op::Word(0), smallvec![value]), high: self.emit(Op::Word(1), smallvec![value]) }
    }

    fn narrow(&mut self, op: Prim, ty: Num, mut a: Value, mut b: Value) -> Value {
        use Prim::*;
        if matches!(op, SDiv | SMin | SMax | SLt | SShr) {
            a = self.sign_extend(a, ty);
        }
        match op {
            Shl | UShr | SShr => b = self.int_by(And, b, ty.bits() - 1),
            SDiv | SMin | SMax | SLt => b = self.sign_extend(b, ty),
            _ => {}
        }
        let result = self.int(if op == UMulHigh { Mul } else { op }, a, b);
        match op {
            UMulHigh => self.int_by(UShr, result, ty.bits()),
            Eq | ULt | SLt => result,
            _ => self.int_by(And, result, ty.mask() as u32),
        }
    }

    fn long(&mut self, op: Prim, a: Bits, b: Bits) -> Bits {
        use Prim::*;
        match op {
            Add | Sub => {
                let (low, high) = (self.int(op, a.low, b.low), self.int(op, a.high, b.high));
                // A carry or a borrow is -1, as any true bool is.
                let (wrapped, undo) =
                    if op == Add { (self.int(ULt, low, b.low), Sub) } else { (self.int(ULt, a.low, b.low), Add) };
                Bits { low, high: self.int(undo, high, wrapped) }
            }
            Mul => {
                let product = self.wide_product(a.low, b.low);
                let crossed = [self.int(Mul, a.low, b.high), self.int(Mul, a.high, b.low)];
                let high = crossed.into_iter().fold(product.high, |sum, term| self.int(Add, sum, term));
                Bits { low: product.low, high }
            }
            UMulHigh => {
                let [lowest, left, right, highest] =
                    [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)]
                        .map(|(a, b)| self.wide_product(a, b));
                let left = self.add_word(left, lowest.high);
                let middle = self.add_word(right, left.low);
                let highest = self.add_word(highest, left.high);
                self.add_word(highest, middle.high)
            }
            Eq => {
                let (low, high) = (self.int(Eq, a.low, b.low), self.int(Eq, a.high, b.high));
                let both = self.int(And, low, high);
                self.bits(both)
            }
            ULt | SLt => {
                let (tied, by_low) = (self.int(Eq, a.high, b.high), self.int(ULt, a.low, b.low));
                let by_high = self.int(op, a.high, b.high);
                let less = self.select(tied, by_low, by_high);
                self.bits(less)
            }
            UMin | UMax | SMin | SMax => {
                let less = self.long(if matches!(op, UMin | UMax) { ULt } else { SLt }, a, b);
                let (first, second) = if matches!(op, UMin | SMin) { (a, b) } else { (b, a) };
                self.apply(Select, Num::I64, &[less, first, second])
            }
            Shl | UShr | SShr => self.long_shift(op, a, b.low),
            SDiv => {
                let [sign_a, sign_b] = [a, b].map(|operand| self.int_by(SShr, operand.high, 31));
                let (a, b) = (self.negate_if(sign_a, a), self.negate_if(sign_b, b));
                let (quotient, sign) = (self.apply(UDiv, Num::I64, &[a, b]), self.int(Xor, sign_a, sign_b));
                self.negate_if(sign, quotient)
            }
            UDiv => self.long_divide(a, b),
            And | Or | Xor | Select | Resize(_) | SignExtend(_) => unreachable!("`apply` does these at every width"),
            FAdd | FSub | FMul | FDiv | Fma | FSqrt | FMin | FMax | Floor | Ceil | Trunc | RoundEven | FEq | FLt
            | FLe | FConvert(_) | IntToFloat(_) | FloatToInt => unreachable!("these take no 64-bit integers"),
        }
    }

    fn wide_product(&mut self, a: Value, b: Value) -> Bits {
        let high = match self.kernel.constant(b).filter(|b| b.is_power_of_two() && *b > 1) {
            Some(power) => self.int_by(Prim::UShr, a, 32 - power.ilog2()),
            None => self.int(Prim::UMulHigh, a, b),
        };
        Bits { low: self.int(Prim::Mul, a, b), high }
    }

    fn add_word(&mut self, sum: Bits, word: Value) -> Bits {
        let word = self.bits(word);
        self.long(Prim::Add, sum, word)
    }

    fn negate_if(&mut self, condition: Value, value: Bits) -> Bits {
        let sign = Bits { low: condition, high: condition };
        let flipped = self.apply(Prim::Xor, Num::I64, &[value, sign]);
        self.long(Prim::Sub, flipped, sign)
    }

    pub(super) fn long_shift(&mut self, op: Prim, value: Bits, count: Value) -> Bits {
        use Prim::*;
        // Bits leave `from` and enter `into`. They cross in two steps, since a shift by 32 would be one by 0.
        let (from, into, along, against) =
            if op == Shl { (value.low, value.high, Shl, UShr) } else { (value.high, value.low, UShr, Shl) };
        let crossing = match self.kernel.constant(count).map(|count| count & 31) {
            Some(0) => self.word(0),
            Some(count) => self.int_by(against, from, 32 - count),
            None => {
                let (once, rest) = (self.int_by(against, from, 1), self.not(count));
                self.int(against, once, rest)
            }
        };
        let (moved, kept) = (self.int(op, from, count), self.int(along, into, count));
        let joined = self.int(Or, kept, crossing);
        let fill = if op == SShr { self.int_by(SShr, from, 31) } else { self.word(0) };
        let far = self.int_by(And, count, 32);
        let near = self.int_by(Eq, far, 0);
        let (from, into) = (self.select(near, moved, fill), self.select(near, joined, moved));
        if op == Shl { Bits { low: from, high: into } } else { Bits { low: into, high: from } }
    }
}
