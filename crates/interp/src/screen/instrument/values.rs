//! The taints of values, and the checks of arithmetic and subgroup operations.

use std::rc::Rc;

use spirkit_ir::scalar::Bits;
use spirkit_ir::{ConstantId, ConstantValue, Inst, Op, Pure, Scalar, SubgroupOp, Type, Value};

use super::super::{Declined, Suspicion};
use super::{Instrumenter, Taint};
use crate::Kind;
use crate::clamps::is_from_wgsl;
use crate::domains::{self, Conditions, Typed};

impl Conditions for Instrumenter<'_, '_> {
    type Value = Value;

    fn number(&mut self, ty: Scalar, bits: u64) -> Value {
        self.editor.literal(ty, bits)
    }

    fn operation(&mut self, op: Pure, args: &[Typed<Value>], result: Scalar) -> Value {
        let known: Option<Vec<_>> = args.iter().map(|&(value, ty)| Some((self.known(value)?, ty))).collect();
        match known {
            Some(known) => self.editor.literal(result, domains::expand(&mut Bits, op, &known, result)),
            None => self.editor.compute(op, Type::Scalar(result), &args.iter().map(|arg| arg.0).collect::<Vec<_>>()),
        }
    }

    fn known(&self, value: Value) -> Option<u64> {
        self.editor.bits(value)
    }
}

/// Whether each component of the result depends on more than that component of the operands, though all are as long.
fn mixes_components(op: Pure) -> bool {
    use Pure::*;
    let is_product = matches!(op, MatrixTimesMatrix | MatrixTimesVector | VectorTimesMatrix | OuterProduct | Cross);
    is_product || matches!(op, Normalize | Reflect | Refract | FaceForward | Transpose | MatrixInverse)
}

impl Instrumenter<'_, '_> {
    fn count(&self, value: Value) -> usize {
        self.flat.count(self.function.values[value].ty)
    }

    /// The taint of what was never set.
    fn unset(&mut self) -> Taint {
        self.request.options.levels.is_on(Kind::Uninitialized).then(|| self.editor.boolean(true))
    }

    /// The taint of a result that is undefined where the condition holds.
    fn undefined_if(&self, condition: Value) -> Taint {
        if self.request.options.levels.is_on(Kind::UndefinedResult) { self.unless_false(condition) } else { None }
    }

    /// One for each of its scalars.
    pub(super) fn taints_of(&mut self, value: Value) -> Rc<[Taint]> {
        match (self.taints.get(&value), self.function.as_constant(value)) {
            (Some(taints), _) => taints.clone(),
            (None, Some(constant)) => self.constant_taints(constant),
            (None, None) => vec![None; self.count(value)].into(),
        }
    }

    pub(super) fn constant_taints(&mut self, id: ConstantId) -> Rc<[Taint]> {
        if let Some(taints) = self.constant_taints.get(&id) {
            return taints.clone();
        }
        let constant = &self.source.constants[id];
        let taints: Rc<[Taint]> = match &constant.value {
            ConstantValue::Composite(parts) => {
                parts.iter().flat_map(|&part| self.constant_taints(part).to_vec()).collect()
            }
            ConstantValue::Undefined => vec![self.unset(); self.flat.count(constant.ty)].into(),
            ConstantValue::Scalar(_) | ConstantValue::Zero => vec![None; self.flat.count(constant.ty)].into(),
        };
        self.constant_taints.insert(id, taints.clone());
        taints
    }

    pub(super) fn all_taints(&mut self, values: &[Value]) -> Vec<Taint> {
        values.iter().flat_map(|&value| self.taints_of(value).to_vec()).collect()
    }

    pub(super) fn any_taint(&mut self, values: &[Value]) -> Taint {
        let taints = self.all_taints(values);
        self.any(&taints)
    }

    pub(super) fn set_all_taints(&mut self, values: &[Value], mut taints: &[Taint]) {
        for &value in values {
            let own;
            (own, taints) = taints.split_at(self.count(value));
            if own.iter().any(Option::is_some) {
                self.taints.insert(value, own.into());
            }
        }
    }

    /// To each of its scalars.
    pub(super) fn add_taint(&mut self, value: Value, taint: Taint) {
        let taints: Vec<Taint> = self.taints_of(value).iter().map(|&own| self.or(own, taint)).collect();
        self.set_all_taints(&[value], &taints);
    }

    /// For values that decide a branch, an address or an output.
    pub(super) fn must_be_defined(&mut self, values: &[Value]) {
        let taint = self.any_taint(values);
        self.flag(Suspicion::Use, taint);
    }

    pub(super) fn computation(&mut self, inst: &Inst) -> Result<(), Declined> {
        let args = &inst.args[..];
        let count = inst.results.first().map_or(0, |&result| self.count(result));
        let taints = match &inst.op {
            &Op::Pure(op) => self.pure(op, inst),
            &Op::Subgroup(op) => vec![self.subgroup(op, inst); count],
            Op::Select => self.select(args),
            Op::Construct | Op::Recast | Op::IntToPointer | Op::PointerToInt | Op::ImageOf => self.all_taints(args),
            Op::Extract(path) => {
                self.taints_of(args[0])[self.flat.part(self.function.values[args[0]].ty, path)].to_vec()
            }
            Op::Insert(path) => {
                let mut whole = self.all_taints(&args[..1]);
                whole.splice(self.flat.part(self.function.values[args[0]].ty, path), self.all_taints(&args[1..]));
                whole
            }
            Op::Shuffle(picks) => {
                let (both, undefined) = (self.all_taints(args), self.unset());
                picks
                    .iter()
                    .map(|pick| pick.and_then(|at| both.get(usize::from(at)).copied()).unwrap_or(undefined))
                    .collect()
            }
            Op::ExtractDynamic | Op::InsertDynamic => {
                let index = args[args.len() - 1];
                let outside = self.is_at_least(index, self.count(args[0]) as u32);
                self.flag(Suspicion::Outside, outside);
                self.must_be_defined(&[index]);
                vec![self.any_taint(args); count]
            }
            Op::CombineSampler | Op::ArrayLength => vec![self.any_taint(args); count],
            Op::Assume(_) => {
                let broken = self.test(Pure::LogicalNot, &[(args[0], Scalar::BOOL)]);
                self.flag(Suspicion::UndefinedBehavior, self.unless_false(broken));
                Vec::new()
            }
            _ => return Err("it has an instruction that the screen does not know"),
        };
        self.set_all_taints(&inst.results, &taints);
        Ok(())
    }

    fn select(&mut self, args: &[Value]) -> Vec<Taint> {
        let [conditions, chosen, others] = [0, 1, 2].map(|at| self.taints_of(args[at]));
        let mut taints = Vec::new();
        for (at, (&chosen, &other)) in chosen.iter().zip(others.iter()).enumerate() {
            let mut taint = chosen;
            if chosen != other {
                let condition = self.editor.extract(args[0], at as u32);
                let [chosen, other] = [chosen, other].map(|taint| self.as_bool(taint));
                taint = Some(self.editor.select(condition, chosen, other));
            }
            taints.push(self.or(taint, conditions[at % conditions.len()]));
        }
        taints
    }

    fn pure(&mut self, op: Pure, inst: &Inst) -> Vec<Taint> {
        let (args, result) = (&inst.args[..], inst.results[0]);
        let count = self.count(result);
        let inputs = args.iter().map(|&arg| self.taints_of(arg)).collect::<Vec<_>>();
        let mut taints = Vec::new();
        if mixes_components(op) || inputs.iter().any(|input| input.len() != count && input.len() != 1) {
            taints = vec![self.any(&inputs.concat()); count];
        } else {
            for at in 0..count {
                taints.push(self.any(&inputs.iter().map(|input| input[at % input.len()]).collect::<Vec<_>>()));
            }
        }
        if !domains::has_domain(op) {
            return taints;
        }
        for (at, taint) in taints.iter_mut().enumerate() {
            let component = |&arg: &Value| (self.editor.extract(arg, at as u32), self.editor.scalar(arg));
            let operands: Vec<_> = args.iter().map(component).collect();
            for undefined in domains::undefined_behavior(self, op, &operands, self.editor.scalar(result)) {
                self.flag(Suspicion::UndefinedBehavior, self.unless_false(undefined.condition));
            }
            if let Some(undefined) = domains::undefined_result(self, op, &operands, is_from_wgsl(self.source)) {
                *taint = self.or(*taint, self.undefined_if(undefined.condition));
            }
        }
        taints
    }

    /// The taint of all of the result.
    fn subgroup(&mut self, op: SubgroupOp, inst: &Inst) -> Taint {
        use SubgroupOp::*;
        let args = &inst.args[..];
        let bool = self.editor.shader.numeric(Scalar::BOOL, 1);
        if op == Broadcast && self.known(args[1]).is_none() {
            let agree = self.editor.emit(Op::Subgroup(AllEqual), bool, &args[1..]);
            let differ = self.editor.apply(Pure::LogicalNot, &[agree]);
            self.flag(Suspicion::UndefinedBehavior, Some(differ));
        }
        if matches!(
            op,
            Broadcast | Shuffle | ShuffleXor | ShuffleUp | ShuffleDown | Rotate { .. } | QuadBroadcast | QuadSwap(_)
        ) {
            // A lane that is not there sends a zero.
            let [defined, undefined] = [1, 2].map(|code| self.editor.uint(code));
            let value = self.any_taint(&args[..1]);
            let sent = value.map_or(defined, |taint| self.editor.select(taint, undefined, defined));
            let arrived = self.editor.emit(Op::Subgroup(op), self.word, &[&[sent], &args[1..]].concat());
            let is_missing = self.editor.test_against(Pure::IEqual, arrived, 0);
            let value = value.map(|_| self.editor.test(Pure::IEqual, &[arrived, undefined]));
            let taints = [self.undefined_if(is_missing), value, self.any_taint(&args[1..])];
            return self.any(&taints);
        }
        let taint = self.any_taint(args).map(|own| self.editor.emit(Op::Subgroup(Any), bool, &[own]));
        if matches!(op, BallotFindLsb | BallotFindMsb) {
            let is_empty = self.compare(Pure::IEqual, (inst.results[0], self.editor.scalar(inst.results[0])), -1.0);
            return self.or(taint, self.undefined_if(is_empty));
        }
        taint
    }
}
