//! The subgroup operations that name a lane which is not there, or no single lane.

use spirkit_ir::scalar::{self, Num, Operand, Prim, SubgroupAlu};
use spirkit_ir::{FloatModes, Pure, Scalar, SubgroupOp, Type};

use super::{Translator, Undefined};
use crate::Kind;
use crate::probe::Text;
use crate::program::Reg;

impl Translator<'_> {
    pub fn probe_subgroup(&mut self, op: SubgroupOp, args: &[Operand<Reg>], result: &Type, results: &mut [Reg]) {
        use SubgroupOp::*;
        if !self.probing.is_check() {
            return;
        }
        if op == Broadcast {
            self.probe_single_source(&args[1..]);
        }
        let (condition, what, help) = match op {
            Broadcast
            | Shuffle
            | ShuffleXor
            | ShuffleUp
            | ShuffleDown
            | Rotate { .. }
            | QuadBroadcast
            | QuadSwap(_) => {
                let help = "keep that lane active until after the exchange, or discard the result with a select";
                (self.has_no_source(op, &args[1..]), "what lane {} takes from an inactive or missing lane", help)
            }
            BallotFindLsb | BallotFindMsb => {
                let is_empty = self.compare(Pure::IEqual, (results[0], result.scalar().unwrap_or(Scalar::U32)), -1.0);
                (is_empty, "the bit that lane {} seeks in an empty ballot", "test the ballot first")
            }
            _ => return,
        };
        let blamed = (self.lane(), Scalar::U32);
        for value in results {
            self.undefine(value, Undefined { condition, blamed, what: what.to_owned(), help });
        }
    }

    /// A one that arrives as zero came from no lane.
    fn has_no_source(&mut self, op: SubgroupOp, selectors: &[Operand<Reg>]) -> Reg {
        let (word, one) = (Type::Scalar(Scalar::U32), [self.literal(1)]);
        let marked = [&[Operand { ty: &word, scalars: &one }], selectors].concat();
        let arrived = scalar::expand_subgroup(self, op, &marked, &word, FloatModes::default())[0];
        self.with_literal(Prim::Eq, Num::I32, arrived, 0)
    }

    fn probe_single_source(&mut self, lane: &[Operand<Reg>]) {
        if self.known(lane[0].scalars[0]).is_some() {
            return;
        }
        let bool = Type::Scalar(Scalar::BOOL);
        let agree = scalar::expand_subgroup(self, SubgroupOp::AllEqual, lane, &bool, FloatModes::default())[0];
        let (differ, message) = (self.not(agree), "the invocations of a subgroup broadcast from different lanes");
        self.forbid(differ, Kind::UndefinedResult, Text::default().words(message), "use a shuffle");
    }
}
