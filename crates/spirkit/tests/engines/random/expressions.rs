//! Random expressions.

use super::dice::Dice;
use super::plan::{F32, Ty, U32};
use super::statements::Context;
use super::writer::{Id, Writer};

/// What is asked of an expression.
#[derive(Clone, Copy)]
pub struct Want {
    pub context: Context,
    /// Whether it must be the same throughout a workgroup.
    pub uniform: bool,
    pub depth: u32,
}

impl Writer<'_> {
    pub fn expression(&mut self, parent: &mut Dice, ty: Ty, want: Want) -> Id {
        let Some(dice) = &mut self.part(parent) else {
            return if ty == Ty::Bool { "%true".into() } else { format!("%{ty}_1") };
        };
        if want.depth == 0 {
            return self.leaf(dice, ty, want);
        }
        let want = Want { depth: want.depth - 1, uniform: want.uniform || dice.one_in(8), ..want };
        match (dice.below(12), ty) {
            (0, _) => self.leaf(dice, ty, want),
            (1, _) => {
                let operands = [Ty::Bool, ty, ty].map(|ty| self.expression(dice, ty, want));
                self.op("Select", ty, operands.join(" "))
            }
            (2, _) if self.plan.subgroups && !want.uniform => self.subgroup_operation(dice, ty, want),
            (_, Ty::Bool) => self.condition(dice, want),
            (3, _) => {
                let from = dice.pick(&self.plan.types);
                let value = self.expression(dice, from, want);
                self.convert(dice, value, from, ty)
            }
            (4 | 5, _) => {
                let (value, from) = self.load(dice, want);
                self.convert(dice, value, from, ty)
            }
            (6, _) => self.through_vector(dice, ty, want),
            (_, Ty::Int(_)) => self.integer_operation(dice, ty, want),
            (_, Ty::Float(_)) => self.float_operation(dice, ty, want),
        }
    }

    fn operands(&mut self, dice: &mut Dice, ty: Ty, want: Want, count: u32) -> String {
        (0..count).map(|_| self.expression(dice, ty, want)).collect::<Vec<_>>().join(" ")
    }

    /// A word below `limit`.
    pub fn below(&mut self, dice: &mut Dice, limit: u32, want: Want) -> Id {
        if dice.one_in(3) {
            return format!("%u32_{}", dice.below(limit));
        }
        let word = self.expression(dice, U32, want);
        if dice.one_in(4) {
            self.glsl("UMin", U32, format_args!("{word} %u32_{}", limit - 1))
        } else {
            self.with("UMod", &word, limit)
        }
    }

    fn leaf(&mut self, dice: &mut Dice, ty: Ty, want: Want) -> Id {
        let fits = |&index: &usize| self.variables[index].ty == ty && (self.variables[index].uniform || !want.uniform);
        let variables: Vec<_> = (0..self.variables.len()).filter(fits).collect();
        match dice.below(6) {
            0..3 if !variables.is_empty() => self.read(dice.pick(&variables)),
            0..5 if dice.below(3) > 0 => {
                let word = self.position(dice, want.uniform);
                self.convert(dice, word, U32, ty)
            }
            _ => constant(dice, ty),
        }
    }

    /// A built-in, a push constant or something affine in them.
    pub fn position(&mut self, dice: &mut Dice, uniform: bool) -> Id {
        match dice.below(if uniform { 3 } else { 9 }) {
            0 => self.built_in(dice.word("WorkgroupId WorkgroupId NumWorkgroups"), dice.below(3)),
            1 | 2 => {
                let pointer =
                    self.op("AccessChain", "PushConstant_u32", format_args!("%params %u32_{}", dice.below(2)));
                self.op("Load", U32, pointer)
            }
            3 | 4 => self.built_in(dice.word("GlobalInvocationId LocalInvocationId"), dice.pick(&[0, 0, 0, 1, 2])),
            5 => self.op("Load", U32, "%LocalInvocationIndex"),
            6 if self.plan.subgroups => {
                self.op("Load", U32, dice.word("%SubgroupLocalInvocationId %SubgroupId %NumSubgroups"))
            }
            _ => self.invocation.clone(),
        }
    }

    pub fn built_in(&mut self, name: &str, axis: u32) -> Id {
        let vector = self.op("Load", "v3u32", format_args!("%{name}"));
        self.op("CompositeExtract", U32, format_args!("{vector} {axis}"))
    }

    /// The value, unless it is a NaN, whose bits the engines need not agree on.
    pub fn without_nan(&mut self, value: Id, ty: Ty) -> Id {
        let Ty::Float(_) = ty else { return value };
        let is_nan = self.op("IsNan", Ty::Bool, &value);
        self.op("Select", ty, format_args!("{is_nan} %{ty}_7 {value}"))
    }

    pub fn convert(&mut self, dice: &mut Dice, value: Id, from: Ty, to: Ty) -> Id {
        match (from, to) {
            _ if from == to => value,
            (Ty::Bool, _) => self.op("Select", to, format_args!("{value} %{to}_3 %{to}_0")),
            (Ty::Int(_), Ty::Bool) => {
                let bit = self.op("BitwiseAnd", from, format_args!("{value} %{from}_{}", 1 << dice.below(4)));
                self.op("INotEqual", to, format_args!("{bit} %{from}_0"))
            }
            (Ty::Float(_), Ty::Bool) => self.op("FOrdLessThan", to, format_args!("{value} %{from}_2")),
            (Ty::Int(_), Ty::Int(_)) => self.op(dice.word("UConvert SConvert"), to, value),
            (Ty::Float(_), Ty::Float(_)) => self.op("FConvert", to, value),
            _ if from.bits() == to.bits() && dice.one_in(3) => {
                let value = self.without_nan(value, from);
                self.op("Bitcast", to, value)
            }
            (Ty::Int(_), _) => self.op(dice.word("ConvertUToF ConvertSToF"), to, value),
            (Ty::Float(_), _) => {
                let value = self.without_nan(value, from);
                self.op(dice.word("ConvertFToU ConvertFToS"), to, value)
            }
        }
    }

    fn condition(&mut self, dice: &mut Dice, want: Want) -> Id {
        let ty = dice.pick(&self.plan.types);
        let (opcodes, count) = match ty {
            Ty::Bool if dice.one_in(4) => ("LogicalNot", 1),
            Ty::Bool => ("LogicalAnd LogicalOr LogicalEqual LogicalNotEqual", 2),
            Ty::Int(_) => ("IEqual INotEqual ULessThan ULessThanEqual UGreaterThan SLessThan SGreaterThanEqual", 2),
            Ty::Float(_) if dice.one_in(8) => ("IsNan IsInf", 1),
            Ty::Float(_) => {
                ("FOrdEqual FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThanEqual", 2)
            }
        };
        let operands = self.operands(dice, ty, want, count);
        self.op(dice.word(opcodes), Ty::Bool, operands)
    }

    fn integer_operation(&mut self, dice: &mut Dice, ty: Ty, want: Want) -> Id {
        let a = self.expression(dice, ty, want);
        let b = if dice.one_in(3) { constant(dice, ty) } else { self.expression(dice, ty, want) };
        let is_defined = self.plan.portable || dice.below(4) > 0;
        match dice.below(12) {
            0 => self.op(dice.word("Not SNegate"), ty, a),
            1 => self.glsl(dice.word("UMin UMax SMin SMax"), ty, format_args!("{a} {b}")),
            2 | 3 => {
                let count =
                    if is_defined { self.op("BitwiseAnd", ty, format_args!("{b} %{ty}_{}", ty.bits() - 1)) } else { b };
                self.op(
                    dice.word("ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic"),
                    ty,
                    format_args!("{a} {count}"),
                )
            }
            4 if self.plan.portable => {
                let divisor = self.glsl("UMax", ty, format_args!("{b} %{ty}_1"));
                self.op(dice.word("UDiv UMod"), ty, format_args!("{a} {divisor}"))
            }
            4 => self.op(dice.word("UDiv UMod SDiv SRem SMod"), ty, format_args!("{a} {b}")),
            5 if ty == U32 => match dice.below(4) {
                0 => self.op(dice.word("BitCount BitReverse"), ty, a),
                1 => self.glsl(dice.word("FindILsb FindUMsb FindSMsb SAbs SSign"), ty, a),
                2 => {
                    let [offset, count] = [16, 17].map(|limit| self.below(dice, limit, want));
                    self.op(dice.word("BitFieldUExtract BitFieldSExtract"), ty, format_args!("{a} {offset} {count}"))
                }
                _ => {
                    let pair = self.op(
                        dice.word("UMulExtended SMulExtended IAddCarry ISubBorrow"),
                        "pair",
                        format_args!("{a} {b}"),
                    );
                    self.op("CompositeExtract", ty, format_args!("{pair} 1"))
                }
            },
            _ => self.op(
                dice.word("IAdd IAdd IAdd ISub IMul IMul BitwiseAnd BitwiseOr BitwiseXor"),
                ty,
                format_args!("{a} {b}"),
            ),
        }
    }

    fn float_operation(&mut self, dice: &mut Dice, ty: Ty, want: Want) -> Id {
        let (is_core, names, count) = match dice.below(10) {
            0 => (false, "FAbs Floor Ceil Trunc RoundEven Fract Sqrt InverseSqrt", 1),
            1 => (false, "FMin FMax NMin NMax Step", 2),
            2 => (false, "Fma FClamp FMix", 3),
            3 if ty == F32 => (false, "Exp Log Sin Cos Tanh Exp2 Atan", 1),
            4 => (true, "FNegate", 1),
            _ => (true, "FAdd FAdd FSub FMul FMul FMul FDiv FMod", 2),
        };
        let operands = self.operands(dice, ty, want, count);
        if is_core { self.op(dice.word(names), ty, operands) } else { self.glsl(dice.word(names), ty, operands) }
    }

    fn through_vector(&mut self, dice: &mut Dice, ty: Ty, want: Want) -> Id {
        let size = 2 + dice.below(3);
        let (vector, shallow) = (format!("v{size}{ty}"), Want { depth: 0, ..want });
        let parts = self.operands(dice, ty, shallow, size);
        let a = self.op("CompositeConstruct", &vector, parts);
        let (part, index) = (self.expression(dice, ty, want), self.below(dice, size, shallow));
        let b = self.op("VectorInsertDynamic", &vector, format_args!("{a} {part} {index}"));
        if matches!(ty, Ty::Float(_)) && dice.one_in(2) {
            return self.op("Dot", ty, format_args!("{a} {b}"));
        }
        let picks: Vec<_> = (0..size).map(|_| dice.below(2 * size).to_string()).collect();
        let mixed = self.op("VectorShuffle", &vector, format_args!("{a} {b} {}", picks.join(" ")));
        let sum = self.op(if let Ty::Float(_) = ty { "FAdd" } else { "IAdd" }, &vector, format_args!("{mixed} {b}"));
        let index = self.below(dice, size, shallow);
        self.op("VectorExtractDynamic", ty, format_args!("{sum} {index}"))
    }

    /// The lane's first element of a product of two tiles of an input, plus `addend`.
    fn matrix_product(&mut self, dice: &mut Dice, addend: &str, want: Want) -> Id {
        let [a, b] = ["A", "B"].map(|ty| {
            let (first, layout, stride) = (self.below(dice, 9, want), dice.below(2), dice.pick(&[2, 4, 8, 9]));
            self.op("CooperativeMatrixLoadKHR", ty, format_args!("%input0[{first}] %u32_{layout} %u32_{stride}"))
        });
        let c = self.op("CompositeConstruct", "C", addend);
        let product = self.op("CooperativeMatrixMulAddKHR", "C", format_args!("{a} {b} {c}"));
        self.op("CompositeExtract", U32, format_args!("{product} 0"))
    }

    fn subgroup_operation(&mut self, dice: &mut Dice, ty: Ty, want: Want) -> Id {
        let value = self.expression(dice, ty, want);
        let (name, operands) = match (dice.below(8), ty) {
            (0, _) => ("BroadcastFirst", value),
            (1, _) => ("QuadSwap", format!("{value} %u32_{}", dice.below(3))),
            (2 | 3, _) => {
                let lane = self.below(dice, self.plan.subgroup_size, want);
                (dice.word("Shuffle ShuffleXor ShuffleUp ShuffleDown"), format!("{value} {lane}"))
            }
            (4, _) => (dice.word("Broadcast QuadBroadcast RotateKHR"), format!("{value} %u32_{}", dice.below(4))),
            (5, Ty::Bool) => ("Elect", String::new()),
            (6, Ty::Bool) => (dice.word("All Any AllEqual"), value),
            (5, U32) => {
                let condition = self.expression(dice, Ty::Bool, want);
                let ballot = self.op("GroupNonUniformBallot", "v4u32", format_args!("%u32_3 {condition}"));
                ("BallotBitCount", format!("{} {ballot}", dice.word("Reduce InclusiveScan ExclusiveScan")))
            }
            (6, U32) if dice.one_in(2) => return self.matrix_product(dice, &value, want),
            _ => {
                let names = match ty {
                    Ty::Bool => "LogicalAnd LogicalOr LogicalXor",
                    Ty::Int(_) => "IAdd IAdd IMul UMin SMax BitwiseXor BitwiseAnd",
                    Ty::Float(_) => "FAdd FMul FMin FMax",
                };
                let operands = match dice.word("Reduce InclusiveScan ExclusiveScan ClusteredReduce") {
                    scan @ ("Reduce" | "ExclusiveScan") if dice.one_in(4) => {
                        let key = self.below(dice, 3, want);
                        let part = self.op("GroupNonUniformPartitionEXT", "v4u32", key);
                        format!("Partitioned{scan}EXT {value} {part}")
                    }
                    "ClusteredReduce" => format!("ClusteredReduce {value} %u32_{}", dice.pick(&[1, 2, 4])),
                    scan => format!("{scan} {value}"),
                };
                (dice.word(names), operands)
            }
        };
        self.op(&format!("GroupNonUniform{name}"), ty, format_args!("%u32_3 {operands}"))
    }
}

fn constant(dice: &mut Dice, ty: Ty) -> Id {
    match ty {
        Ty::Bool => dice.word("%true %false").into(),
        Ty::Float(_) => format!("%{ty}_{}", dice.word("0 n0p0 1 n1 2 0p5 n3p25 0p1 17 1000 0p001")),
        Ty::Int(bits) => {
            let (all, random, power) = (u64::MAX >> (64 - bits), dice.bits(), 1 << dice.below(bits));
            let choices =
                [0, 1, 2, 3, 4, 7, 8, random % 40, random % 40, random, power, power - 1, all, all / 2, all / 2 + 1];
            format!("%{ty}_{}", dice.pick(&choices) & all)
        }
    }
}
