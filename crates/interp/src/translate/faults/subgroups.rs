//! The subgroup operations that name a lane which is not there, or no single lane.

use spirkit_ir::scalar::{self, Num, Operand, Prim, SubgroupAlu};
use spirkit_ir::{FloatModes, Pure, Scalar, SubgroupOp, Type};

use super::{Translator, Typed, Undefined};
use crate::Kind;
use crate::domains::Conditions;
use crate::probe::Text;
use crate::program::Reg;

impl Translator<'_> {
    pub fn probe_subgroup(&mut self, op: SubgroupOp, args: &[Operand<Reg>], result: &Type, results: &mut [Reg]) {
        use SubgroupOp::*;
        if !self.probing.is_check() {
            return;
        }
        if op == Broadcast {
            self.probe_single_source(&args[1]);
        }
        let (condition, what, help) = match op {
            // This is what a derivative has become.
            QuadBroadcast if self.shader.entry.has_quads() => {
                let help = "take the derivative, or sample, before the branch; or give an explicit level of detail";
                (self.has_no_source(op, &args[1..]), "a derivative or quad operation in divergent control flow", help)
            }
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

    /// Whether the active lanes of a subgroup hold different values, unless that cannot be.
    fn differs(&mut self, (value, ty): Typed) -> Reg {
        if self.known(value).is_some() {
            return self.literal(0);
        }
        let operand = Operand { ty: &Type::Scalar(ty), scalars: &[value] };
        let bool = Type::Scalar(Scalar::BOOL);
        let agree = scalar::expand_subgroup(self, SubgroupOp::AllEqual, &[operand], &bool, FloatModes::default())[0];
        self.not(agree)
    }

    fn probe_single_source(&mut self, lane: &Operand<Reg>) {
        let differ = self.differs((lane.scalars[0], lane.ty.scalar().unwrap_or(Scalar::U32)));
        let message = "the invocations of a subgroup broadcast from different lanes";
        self.forbid(differ, Kind::UndefinedResult, Text::default().words(message), "use a shuffle");
    }

    /// A GPU may load one descriptor for a whole subgroup, unless the index is declared `NonUniform`.
    pub fn probe_uniform_descriptor(&mut self, array: Option<usize>, index: Typed) {
        if !self.probing.looks_for(Kind::UndefinedResult) {
            return;
        }
        self.whole_subgroups = true;
        let differ = self.differs(index);
        self.whole_subgroups = false;
        let name = array.map_or("", |array| &self.program.variable(array).name);
        let message = format!("the invocations of a subgroup choose different descriptors of `{name}`");
        let help = "mark the index: `nonuniformEXT` in GLSL, `NonUniformResourceIndex` in HLSL";
        self.forbid(differ, Kind::UndefinedResult, Text::default().words(message), help);
    }
}
