//! Arithmetic on `f64`s.
//!
//! A part's doubles take two vectors, in the order that [`zip`](Vectorizer::zip) gives: the first holds those of the
//! first two lanes of each block, and the second those of the other two.

use smallvec::SmallVec;
use spirkit_ir::scalar::{Num, Prim};

use super::arithmetic::float_op;
use super::{LaneValue, Parts, Vectorizer, of_part};
use crate::kernel::{Value, is_comparison};
use crate::lanes::{ANY, BLOCK, Conversion, NONE, Op, Reg, Width};

impl Vectorizer<'_> {
    fn doubles_of_parts(&mut self, mut make: impl FnMut(&mut Self, usize) -> [Reg; 2]) -> LaneValue {
        let pairs: Vec<_> = (0..self.mask.len()).map(|part| self.in_part(part, |this| make(this, part))).collect();
        LaneValue::Doubles(Box::new([0, 1].map(|half| pairs.iter().map(|pair| pair[half]).collect())))
    }

    pub(super) fn pack(&mut self, low: Value, high: Value) -> LaneValue {
        let (low, high) = (self.vector(low), self.vector(high));
        self.doubles_of_parts(|this, part| this.zip(low[part], high[part]))
    }

    pub(super) fn word_of_doubles(&mut self, doubles: &[Parts; 2], word: u8) -> Parts {
        self.each_part(|this, part| this.unzip([doubles[0][part], doubles[1][part]], word.into()))
    }

    pub(super) fn as_doubles(&mut self, from: Num, value: Value) -> LaneValue {
        let conversion = if from == Num::I32 { Conversion::IntToDouble } else { Conversion::FloatToDouble };
        let (parts, count) = (self.vector(value), self.width() / 2);
        self.doubles_of_parts(|this, part| {
            [0, 1].map(|half| {
                let source = |at: usize| if at < count { (at / 2 * BLOCK + 2 * half + at % 2) as u32 } else { ANY };
                let words = this.b.shuffle(parts[part], NONE, source);
                this.convert(conversion, words)
            })
        })
    }

    pub(super) fn on_doubles(&mut self, prim: Prim, args: &[Value]) -> LaneValue {
        let op = match prim {
            Prim::FloatToInt => Op::Convert(Conversion::DoubleToInt),
            Prim::FConvert(_) => Op::Convert(Conversion::DoubleToFloat),
            _ => float_op(prim, Width::W64).expect("doubles take only the primitives of floats"),
        };
        let results = [0, 1].map(|half| {
            let operand = |&arg: &Value| match self.lane_value(arg) {
                LaneValue::Doubles(doubles) => doubles[half].clone(),
                _ => unreachable!("the kernel's verifier checks that these are packed"),
            };
            let args: SmallVec<[Parts; 3]> = args.iter().map(operand).collect();
            self.each_part(|this, part| this.b.pure(op, &of_part(&args, part)))
        });
        if is_comparison(prim) {
            return LaneValue::Vector(self.word_of_doubles(&results, 0));
        }
        if prim.result(Num::F64) == Num::F64 {
            return LaneValue::Doubles(Box::new(results));
        }
        let width = self.width();
        let source = |lane: usize| (lane % BLOCK / 2 * width + lane / BLOCK * 2 + lane % 2) as u32;
        LaneValue::Vector(self.each_part(|this, part| this.b.shuffle(results[0][part], results[1][part], source)))
    }
}
