//! Vectors of one component or more than four (`SPV_EXT_long_vector`).
//!
//! They lift to arrays, and the operations on them are then split here into operations on scalars, so that no engine
//! or printer meets one. The shader is not yet verified: whatever does not fit is left for the verifier to refuse.

use spirkit_spirv::limits::{MAX_SHADER_SIZE, MAX_VECTOR_COMPONENTS};

use crate::error::{Locate, Result, unsupported};
use crate::scalar::float_bits;
use crate::{
    Edit, Editor, Inst, InstId, Member, Op, Pure, Scalar, ScalarKind, Shader, SubgroupOp, Type, TypeId, Value,
};

pub(super) fn scalarize(shader: &mut Shader) -> Result {
    let (mut outcome, mut room) = (Ok(()), MAX_SHADER_SIZE as usize / 4);
    shader.rewrite(|build, inst, _| {
        if room == 0 {
            outcome = Err(unsupported("a shader with this many long vectors")).at(build.origin);
            return Edit::Keep;
        }
        let (before, inst) = (build.function.insts.len(), build.function.insts[inst].clone());
        let replacement = Splitter { build }.split(&inst);
        for added in (before..build.function.insts.len()).map(InstId::from_index) {
            build.function.insts[added].precise = inst.precise;
        }
        room = room.saturating_sub(build.function.insts.len() - before);
        replacement.map_or(Edit::Keep, Edit::Replace)
    });
    outcome
}

struct Splitter<'a, 'b> {
    build: &'a mut Editor<'b>,
}

impl Splitter<'_, '_> {
    /// The component type and count of a scalar, or of a vector of any length.
    fn components(&self, ty: TypeId) -> Option<(Scalar, u32)> {
        match self.build.shader.types[ty] {
            Type::Array { element, length: length @ ..=MAX_VECTOR_COMPONENTS, .. } => {
                match self.build.shader.types[element] {
                    Type::Scalar(scalar) => Some((scalar, length)),
                    _ => None,
                }
            }
            ref other => other.components().map(|(scalar, size)| (scalar, size.into())),
        }
    }

    fn type_id(&self, value: Value) -> TypeId {
        self.build.function.values[value].ty
    }

    fn is_long(&self, value: Value) -> bool {
        matches!(self.build.type_of(value), Type::Array { .. }) && self.components(self.type_id(value)).is_some()
    }

    fn scalars(&mut self, value: Value) -> Option<Vec<Value>> {
        let (_, count) = self.components(self.type_id(value))?;
        if let Type::Scalar(_) = self.build.type_of(value) {
            return Some(vec![value]);
        }
        (0..count).map(|index| self.build.extract_verbatim(value, index)).collect()
    }

    fn assemble(&mut self, scalars: &[Value], ty: TypeId) -> Option<Value> {
        match (&self.build.shader.types[ty], scalars) {
            (Type::Scalar(_), &[only]) => Some(only).filter(|&only| self.type_id(only) == ty),
            _ => Some(self.build.emit(Op::Construct, ty, scalars)),
        }
    }

    fn split(&mut self, inst: &Inst) -> Option<Value> {
        let &[result] = &inst.results[..] else { return None };
        let has_long = inst.args.iter().chain([&result]).any(|&value| self.is_long(value));
        let is_split = match inst.op {
            // A vector may be made of smaller ones; an array of long vectors is no vector.
            Op::Construct => {
                let is_of_scalars = inst.args.iter().all(|&arg| matches!(self.build.type_of(arg), Type::Scalar(_)));
                !is_of_scalars && self.components(self.type_id(result)).is_some()
            }
            Op::Select => self.is_long(inst.args[0]),
            Op::Pure(op) => op.arity() == inst.args.len(),
            Op::Subgroup(_) | Op::Graphics(_) | Op::Shuffle(_) | Op::ExtractDynamic | Op::InsertDynamic => {
                !inst.args.is_empty()
            }
            _ => false,
        };
        if !has_long || !is_split {
            return None;
        }
        let counts = inst.args.iter().map(|&arg| Some(u64::from(self.components(self.type_id(arg))?.1)));
        if counts.sum::<Option<u64>>()? > 4 * u64::from(MAX_VECTOR_COMPONENTS) {
            return None;
        }
        let mut args = inst.args.iter().map(|&arg| self.scalars(arg)).collect::<Option<Vec<_>>>()?;
        let ty = self.type_id(result);
        match inst.op {
            Op::Subgroup(SubgroupOp::Partition) => {
                let ballots = self.each(&inst.op, &args, self.build.shader.types[ty].clone());
                return Some(self.reduce(Pure::BitwiseAnd, &ballots));
            }
            // Each component takes the whole ballot.
            Op::Subgroup(SubgroupOp::Partitioned(..)) => *args.last_mut()? = vec![*inst.args.last()?],
            _ => {}
        }
        if let Type::Struct { members, .. } = &self.build.shader.types[ty] {
            let members = [members.first()?.ty, members.last()?.ty];
            return self.pair(&inst.op, &args, members, ty);
        }
        let scalars = self.compute(&inst.op, &args, self.components(ty)?.0)?;
        self.assemble(&scalars, ty)
    }

    /// A scalar operand stands for each component.
    fn each(&mut self, op: &Op, args: &[Vec<Value>], ty: Type) -> Vec<Value> {
        let (count, ty) = (args.iter().map(Vec::len).max().unwrap_or(0), self.build.shader.types.intern(ty));
        let component = |at: usize| args.iter().map(|arg| arg[at % arg.len()]).collect::<Vec<_>>();
        (0..count).map(|at| self.build.emit(op.clone(), ty, &component(at))).collect()
    }

    fn map(&mut self, op: Pure, a: &[Value], b: &[Value]) -> Vec<Value> {
        self.each(&Op::Pure(op), &[a.to_vec(), b.to_vec()], self.build.type_of(a[0]).clone())
    }

    fn reduce(&mut self, op: Pure, values: &[Value]) -> Value {
        values[1..].iter().fold(values[0], |all, &value| self.build.apply(op, &[all, value]))
    }

    fn pair(&mut self, op: &Op, args: &[Vec<Value>], members: [TypeId; 2], ty: TypeId) -> Option<Value> {
        let scalars = [self.components(members[0])?.0, self.components(members[1])?.0];
        let parts =
            scalars.map(|scalar| Member { name: None, ty: self.build.shader.types.intern(Type::Scalar(scalar)) });
        let pairs = self.each(op, args, Type::Struct { name: None, members: parts.into() });
        let halves = [0, 1].map(|half| {
            let scalars =
                pairs.iter().map(|&pair| self.build.extract_verbatim(pair, half)).collect::<Option<Vec<_>>>()?;
            self.assemble(&scalars, members[half as usize])
        });
        self.assemble(&[halves[0]?, halves[1]?], ty)
    }

    fn compute(&mut self, op: &Op, args: &[Vec<Value>], to: Scalar) -> Option<Vec<Value>> {
        Some(match (op, args) {
            (Op::Construct, _) => args.concat(),
            (Op::Shuffle(picks), _) => {
                let (all, zero) = (args.concat(), self.build.literal(to, 0));
                picks
                    .iter()
                    .map(|pick| pick.map_or(Some(zero), |at| all.get(usize::from(at)).copied()))
                    .collect::<Option<_>>()?
            }
            (Op::ExtractDynamic, [vector, index]) => {
                let zero = self.build.literal(to, 0);
                vec![
                    vector
                        .iter()
                        .zip(0..)
                        .try_fold(zero, |found, (&part, at)| self.choose(index[0], at, part, found))?,
                ]
            }
            (Op::InsertDynamic, [vector, part, index]) => vector
                .iter()
                .zip(0..)
                .map(|(&old, at)| self.choose(index[0], at, part[0], old))
                .collect::<Option<_>>()?,
            (Op::Subgroup(SubgroupOp::AllEqual), _) => {
                let equal = self.each(op, args, Type::Scalar(to));
                vec![self.reduce(Pure::LogicalAnd, &equal)]
            }
            (&Op::Pure(op), _) => return self.pure(op, args, to),
            _ => self.each(op, args, Type::Scalar(to)),
        })
    }

    /// `chosen` if `index` is `at`.
    fn choose(&mut self, index: Value, at: u64, chosen: Value, otherwise: Value) -> Option<Value> {
        let scalar = self.build.type_of(index).scalar()?;
        if at > scalar.num().mask() {
            return Some(otherwise);
        }
        let at = self.build.literal(scalar, at);
        let is_chosen = self.build.test(Pure::IEqual, &[index, at]);
        Some(self.build.emit(Op::Select, self.type_id(chosen), &[is_chosen, chosen, otherwise]))
    }

    fn pure(&mut self, op: Pure, args: &[Vec<Value>], to: Scalar) -> Option<Vec<Value>> {
        use Pure::*;
        let (a, b) = (&args[0], &args[1 % args.len()]);
        Some(match op {
            Any => vec![self.reduce(LogicalOr, a)],
            All => vec![self.reduce(LogicalAnd, a)],
            VectorTimesScalar if to.is_integer() => self.map(IMul, a, b),
            VectorTimesScalar => self.map(FMul, a, b),
            Bitcast => self.bitcast(a.clone(), to)?,
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => vec![self.integer_dot(op, args, to)?],
            Dot | Length | Distance | Normalize | FaceForward | Reflect | Refract if to.num().is_float() => {
                self.geometric(op, args, to)
            }
            _ => self.each(&Op::Pure(op), args, Type::Scalar(to)),
        })
    }

    fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        let products = self.map(Pure::FMul, a, b);
        self.reduce(Pure::FAdd, &products)
    }

    fn length(&mut self, vector: &[Value]) -> Value {
        let square = self.dot(vector, vector);
        self.build.apply(Pure::Sqrt, &[square])
    }

    fn geometric(&mut self, op: Pure, args: &[Vec<Value>], to: Scalar) -> Vec<Value> {
        use Pure::*;
        let (a, b, last) = (&args[0], &args[1 % args.len()], &args[args.len() - 1]);
        let [zero, one] = [0.0, 1.0].map(|number| self.build.literal(to, float_bits(to.num(), number)));
        let if_negative = |this: &mut Self, value, then: Vec<Value>, otherwise: Vec<Value>| {
            let is_negative = this.build.test(FOrdLessThan, &[value, zero]);
            this.each(&Op::Select, &[vec![is_negative], then, otherwise], Type::Scalar(to))
        };
        match op {
            Length => vec![self.length(a)],
            Distance => {
                let between = self.map(FSub, a, b);
                vec![self.length(&between)]
            }
            Normalize => {
                let length = self.length(a);
                self.map(FDiv, a, &[length])
            }
            FaceForward => {
                let (facing, reversed) =
                    (self.dot(last, b), self.each(&Op::Pure(FNegate), &args[..1], Type::Scalar(to)));
                if_negative(self, facing, a.clone(), reversed)
            }
            Reflect => {
                let cosine = self.dot(a, b);
                let twice = self.map(FAdd, &[cosine], &[cosine]);
                let change = self.map(FMul, b, &twice);
                self.map(FSub, a, &change)
            }
            Refract => {
                let is_as_wide = self.build.type_of(last[0]).scalar() == Some(to);
                let eta = if is_as_wide { last[0] } else { self.build.compute(FConvert, Type::Scalar(to), &[last[0]]) };
                let cosine = self.dot(a, b);
                let mut apply = |op, args: &[Value]| self.build.apply(op, args);
                let [cosine_squared, eta_squared] = [cosine, eta].map(|value| apply(FMul, &[value, value]));
                let sine_squared = apply(FSub, &[one, cosine_squared]);
                let bent = apply(FMul, &[eta_squared, sine_squared]);
                let k = apply(FSub, &[one, bent]);
                let root = apply(Sqrt, &[k]);
                let along_normal = apply(Fma, &[eta, cosine, root]);
                let (scaled, change) = (self.map(FMul, a, &[eta]), self.map(FMul, b, &[along_normal]));
                let refracted = self.map(FSub, &scaled, &change);
                if_negative(self, k, vec![zero], refracted)
            }
            _ => vec![self.dot(a, b)],
        }
    }

    fn integer_dot(&mut self, op: Pure, args: &[Vec<Value>], to: Scalar) -> Option<Value> {
        let signed = super::instructions::dot_signedness(op)?;
        let [a, b] = [0, 1].map(|side| {
            let is_as_wide = self.build.type_of(args[side][0]).scalar().is_some_and(|from| from.bits == to.bits);
            let widen = if signed[side] { Pure::SConvert } else { Pure::UConvert };
            self.each(&Op::Pure(if is_as_wide { Pure::Bitcast } else { widen }), &args[side..=side], Type::Scalar(to))
        });
        let products = self.map(Pure::IMul, &a, &b);
        let sum = self.reduce(Pure::IAdd, &products);
        let Some(accumulator) = args.get(2) else { return Some(sum) };
        // The IR's one saturating sum is that of a dot product.
        let ([zero, one], pair) =
            ([0, 1].map(|bits| self.build.literal(to, bits)), Type::Vector { scalar: to, size: 2 });
        let pair = self.build.shader.types.intern(pair);
        let [sum, unit] = [sum, one].map(|first| self.build.emit(Op::Construct, pair, &[first, zero]));
        let saturating = if signed[0] { Pure::SDotAccSat } else { Pure::UDotAccSat };
        Some(self.build.compute(saturating, Type::Scalar(to), &[sum, unit, accumulator[0]]))
    }

    /// Halves or doubles the components' width until it is that of `to`.
    fn bitcast(&mut self, mut parts: Vec<Value>, to: Scalar) -> Option<Vec<Value>> {
        loop {
            let from = self.build.type_of(parts[0]).scalar().filter(|from| from.bits >= 8 && to.bits >= 8)?;
            let unsigned = |bits| Scalar { kind: ScalarKind::Unsigned, bits };
            if from.bits == to.bits {
                return Some(if from == to {
                    parts
                } else {
                    self.each(&Op::Pure(Pure::Bitcast), &[parts], Type::Scalar(to))
                });
            }
            parts = if from.bits > to.bits {
                let pairs = self.each(&Op::Pure(Pure::Bitcast), &[parts], Type::vector(unsigned(from.bits / 2), 2));
                pairs.into_iter().map(|pair| self.scalars(pair)).collect::<Option<Vec<_>>>()?.concat()
            } else {
                let pair = self.build.shader.types.intern(Type::vector(from, 2));
                let pairs =
                    parts.chunks(2).map(|pair_parts| self.build.emit(Op::Construct, pair, pair_parts)).collect();
                self.each(&Op::Pure(Pure::Bitcast), &[pairs], Type::Scalar(unsigned(from.bits * 2)))
            };
        }
    }
}
