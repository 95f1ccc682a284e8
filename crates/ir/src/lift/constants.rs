//! Constants, specialisation constants among them.

use spirkit_spirv::constants::{Constants, Evaluated};
use spirkit_spirv::limits::MAX_VALUE_SCALARS;
use spirkit_spirv::{self as spirv, Id, Inst};

use super::whole::is_carried_constant;
use super::{Lifter, opcodes};
use crate::error::{Locate, Result, malformed, unsupported};
use crate::verify::{check_computation, check_constant};
use crate::{Constant, ConstantId, ConstantValue, Op, Pure, Scalar, ScalarKind, Scope, Symbol, Type, TypeId};

impl<'m> Lifter<'m> {
    pub(super) fn constant(&mut self, id: Id) -> Result<ConstantId> {
        // Chains of specialisation constants can be long, so they are followed without recursion.
        let mut waiting = Vec::new();
        let mut wanted = id;
        loop {
            if let Some(&constant) = self.constants.get(wanted) {
                let Some(next) = waiting.pop() else { return Ok(constant) };
                wanted = next;
                continue;
            }
            let inst = self.def(wanted)?;
            if self.whole.is_some() && is_carried_constant(inst.op()) {
                let constant = self.opaque_constant(inst, wanted).at(inst)?;
                self.constants.insert(wanted, constant);
                continue;
            }
            if !is_constant(inst.op()) {
                return Err(malformed(format_args!("{wanted} is not a constant")));
            }
            let first_missing = waiting.len() + 1;
            waiting.push(wanted);
            for operand in inst.ids_from(0).filter(|&operand| self.constants.get(operand).is_none()) {
                let definition = self.def(operand).at(inst)?;
                if definition.index() >= inst.index() {
                    return Err(malformed(format_args!("{operand} is used before it is defined"))).at(inst);
                }
                if !definition.op().is_type() {
                    waiting.push(operand);
                }
            }
            if waiting.len() == first_missing {
                let constant = match self.new_constant(inst, wanted) {
                    Err(error) if self.carries(&error) => self.opaque_constant(inst, wanted),
                    outcome => outcome,
                };
                let constant = constant.at(inst)?;
                self.constants.insert(wanted, constant);
            }
            wanted = waiting.pop().unwrap_or(id);
        }
    }

    /// An integer constant's value, by its own signedness, and the constant.
    pub(super) fn integer(&mut self, id: Id) -> Result<(i128, ConstantId)> {
        let constant = self.constant(id)?;
        match (&self.shader.types[self.shader.constants[constant].ty], self.shader.constant_bits(constant)) {
            (Type::Scalar(scalar), Some(bits)) if scalar.is_integer() => {
                let is_negative = scalar.kind == ScalarKind::Signed && bits >> (scalar.bits - 1) == 1;
                Ok((i128::from(bits) - (i128::from(is_negative) << scalar.bits), constant))
            }
            _ => Err(malformed(format_args!("{id} is not an integer constant"))),
        }
    }

    /// The low 32 bits of an integer constant.
    pub(super) fn word(&mut self, id: Id) -> Result<u32> {
        Ok(self.integer(id)?.0 as u32)
    }

    pub(super) fn scope(&mut self, id: Id) -> Result<Scope> {
        match spirv::Scope(self.word(id)?) {
            spirv::Scope::CrossDevice | spirv::Scope::Device => Ok(Scope::Device),
            spirv::Scope::QueueFamily => Ok(Scope::QueueFamily),
            spirv::Scope::Workgroup => Ok(Scope::Workgroup),
            spirv::Scope::Subgroup => Ok(Scope::Subgroup),
            spirv::Scope::Invocation => Ok(Scope::Invocation),
            scope => Err(unsupported(format_args!("the scope {scope}"))),
        }
    }

    fn new_constant(&mut self, inst: Inst<'m>, id: Id) -> Result<ConstantId> {
        use spirv::Op as S;
        let ty = self.value_type(inst)?;
        let is_empty = matches!(inst.op(), S::ConstantNull | S::Undef);
        if matches!(self.shader.types[ty], Type::Opaque { .. }) && !is_empty {
            return self.opaque_constant(inst, id);
        }
        let mut parts = inst.ids_from(0).filter_map(|part| self.constants.get(part).copied()).collect::<Vec<_>>();
        let mut symbol = None;
        let mut value = match inst.op() {
            S::ConstantTrue | S::SpecConstantTrue => ConstantValue::Scalar(1),
            S::ConstantFalse | S::SpecConstantFalse => ConstantValue::Scalar(0),
            S::Constant | S::SpecConstant => ConstantValue::Scalar(inst.operand(0).map_or(0, |value| value.bits())),
            S::ConstantNull => ConstantValue::Zero,
            S::Undef => ConstantValue::Undefined,
            S::ConstantComposite | S::SpecConstantComposite => {
                if let Type::Vector { scalar, .. } = self.shader.types[ty] {
                    parts.iter_mut().for_each(|part| *part = self.with_signedness(*part, scalar));
                }
                ConstantValue::Composite(parts)
            }
            S::ConstantCompositeReplicateEXT | S::SpecConstantCompositeReplicateEXT => {
                ConstantValue::Composite(parts.repeat(self.replica_count(ty)?))
            }
            S::SpecConstantOp => {
                let op = opcodes::computation(S(inst.literal(0) as u16), inst, 1)?;
                if let Op::Insert(_) = op {
                    parts.reverse();
                }
                let folded = self.computed(id, &op, &parts, ty)?;
                symbol = Some(Symbol::Computed { op, args: parts });
                self.shader.constants[folded].value.clone()
            }
            op => return Err(unsupported(op)),
        };
        if let Some(spec_id) = inst.spec_id() {
            symbol = Some(Symbol::Parameter(spec_id));
            if let Some(&bits) = self.specialization.as_ref().and_then(|values| values.get(&spec_id)) {
                value = ConstantValue::Scalar(if inst.op() == S::SpecConstant { bits } else { (bits != 0).into() });
            }
        }
        match check_constant(&self.shader, ty, &value) {
            // Such as an array whose length is not its default.
            Err(_) if self.whole.is_some() => return self.opaque_constant(inst, id),
            outcome => outcome?,
        }
        let plain = self.shader.plain_constant(ty, value);
        if self.specialization.is_some() || self.whole.is_some() {
            return Ok(plain);
        }
        let value = self.shader.constants[plain].value.clone();
        let name = self.name(id);
        Ok(self.shader.constants.intern(Constant { ty, value, symbol, name }))
    }

    fn opaque_constant(&mut self, inst: Inst<'m>, id: Id) -> Result<ConstantId> {
        let ty = self.value_type(inst)?;
        let value = match (&self.shader.types[ty], self.evaluated().bits(id)) {
            (Type::Scalar(_), Some(default)) => ConstantValue::Scalar(default),
            _ => ConstantValue::Undefined,
        };
        Ok(self.shader.constants.intern(Constant { ty, value, symbol: Some(Symbol::Opaque(id)), name: self.name(id) }))
    }

    /// An integer constant as a `wanted` of the same width; any other constant as it is.
    fn with_signedness(&mut self, constant: ConstantId, wanted: Scalar) -> ConstantId {
        let Constant { ty, value, symbol, .. } = self.shader.constants[constant].clone();
        if !matches!(self.shader.types[ty], Type::Scalar(given) if given != wanted && given.num() == wanted.num()) {
            return constant;
        }
        let symbol = symbol.map(|_| Symbol::Computed { op: Op::Pure(Pure::Bitcast), args: vec![constant] });
        let ty = self.shader.types.intern(Type::Scalar(wanted));
        self.shader.constants.intern(Constant { ty, value, symbol, name: None })
    }

    /// How many times a replicated composite names its one constituent.
    pub(super) fn replica_count(&mut self, ty: TypeId) -> Result<usize> {
        let count = match &self.shader.types[ty] {
            Type::CooperativeMatrix { .. } => 1,
            ty => ty.part_count().ok_or_else(|| malformed("the type is not a composite"))?,
        };
        if u64::from(count) > MAX_VALUE_SCALARS {
            return Err(unsupported(format_args!("a value of {count} parts")));
        }
        self.spend(count as usize)?;
        Ok(count as usize)
    }

    pub(super) fn evaluated(&self) -> &Constants<'m> {
        let given = |spec_id| self.specialization.as_ref()?.get(&spec_id).copied();
        self.evaluated.get_or_init(|| Constants::specialized(self.module, given))
    }

    /// The value of the `OpSpecConstantOp` that defines `id`.
    fn computed(&mut self, id: Id, op: &Op, args: &[ConstantId], ty: TypeId) -> Result<ConstantId> {
        let types: Vec<_> = args.iter().map(|&arg| self.shader.constants[arg].ty).collect();
        if types.iter().any(|&ty| matches!(self.shader.types[ty], Type::CooperativeMatrix { .. } | Type::Opaque { .. }))
        {
            return Err(unsupported("an operand of this type in OpSpecConstantOp"));
        }
        check_computation(&self.shader, op, &types, ty)?;
        let value = self.evaluated().get(id).ok_or_else(|| unsupported("this operation in OpSpecConstantOp"))?;
        self.lift_evaluated(value, ty)
    }

    fn lift_evaluated(&mut self, value: Evaluated, ty: TypeId) -> Result<ConstantId> {
        let parts = match value {
            Evaluated::Scalar(bits) => return Ok(self.shader.plain_constant(ty, ConstantValue::Scalar(bits))),
            Evaluated::Zero => return Ok(self.shader.plain_constant(ty, ConstantValue::Zero)),
            Evaluated::Undefined => return Ok(self.shader.plain_constant(ty, ConstantValue::Undefined)),
            Evaluated::Composite(parts) => parts,
        };
        if let Some(&constant) = self.composites.get(&(parts, ty)) {
            return Ok(constant);
        }
        let mut lifted = Vec::new();
        for (part, index) in self.evaluated().parts(parts).to_vec().into_iter().zip(0..) {
            let part_type = self.shader.types.intern_part(ty, index);
            lifted.push(
                self.lift_evaluated(part, part_type.ok_or_else(|| malformed("the constant has too many parts"))?)?,
            );
        }
        let constant = self.shader.plain_constant(ty, ConstantValue::Composite(lifted));
        self.composites.insert((parts, ty), constant);
        Ok(constant)
    }
}

pub(super) fn is_constant(op: spirv::Op) -> bool {
    op == spirv::Op::Undef || op.class() == spirv::Class::ConstantCreation
}
