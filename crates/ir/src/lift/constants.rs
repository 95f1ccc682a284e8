//! Constants, and the folding of `OpSpecConstantOp`.

use spirkit_spirv::limits::MAX_VALUE_SCALARS;
use spirkit_spirv::{self as spirv, Decoration, Id, Inst};

use super::{Lifter, opcodes};
use crate::error::{Locate, Result, malformed, unsupported};
use crate::scalar::{Bits, Operand, expand};
use crate::verify::{check_computation, check_constant};
use crate::{
    Constant, ConstantId, ConstantValue, FloatModes, Op, Pure, Scalar, ScalarKind, Scope, Symbol, Type, TypeId,
};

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
                let constant = self.new_constant(inst, wanted).at(inst)?;
                self.constants.insert(wanted, constant);
            }
            wanted = waiting.pop().unwrap_or(id);
        }
    }

    /// An integer constant's value, by its own signedness, and the constant.
    fn integer(&mut self, id: Id) -> Result<(i128, ConstantId)> {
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

    /// A length or a size, and the specialisation constant behind it.
    pub(super) fn extent(&mut self, id: Id) -> Result<(u32, Option<ConstantId>)> {
        let (value, constant) = self.integer(id)?;
        let symbolic = self.shader.constants[constant].symbol.is_some().then_some(constant);
        match u32::try_from(value) {
            Ok(extent @ 1..) => Ok((extent, symbolic)),
            _ if symbolic.is_some() => Ok((1, symbolic)),
            _ => {
                let mut error = malformed(format_args!("{value} cannot be a length or a size"));
                let spec_id = self.module.decoration(id, Decoration::SpecId);
                error.help = spec_id.map(|it| format!("give specialisation constant {} a value", it.literal()));
                Err(error)
            }
        }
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
                let folded = self.fold(&op, &parts, ty)?;
                symbol = Some(Symbol::Computed { op, args: parts });
                self.shader.constants[folded].value.clone()
            }
            op => return Err(unsupported(op)),
        };
        if matches!(inst.op(), S::SpecConstant | S::SpecConstantTrue | S::SpecConstantFalse)
            && let Some(spec_id) = self.module.decoration(id, Decoration::SpecId).map(|it| it.literal())
        {
            symbol = Some(Symbol::Parameter(spec_id));
            if let Some(&bits) = self.specialization.as_ref().and_then(|values| values.get(&spec_id)) {
                value = ConstantValue::Scalar(if inst.op() == S::SpecConstant { bits } else { (bits != 0).into() });
            }
        }
        check_constant(&self.shader, ty, &value)?;
        let plain = self.shader.plain_constant(ty, value);
        if self.specialization.is_some() {
            return Ok(plain);
        }
        let value = self.shader.constants[plain].value.clone();
        let name = self.name(id);
        Ok(self.shader.constants.intern(Constant { ty, value, symbol, name }))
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

    fn fold(&mut self, op: &Op, args: &[ConstantId], ty: TypeId) -> Result<ConstantId> {
        let types: Vec<_> = args.iter().map(|&arg| self.shader.constants[arg].ty).collect();
        check_computation(&self.shader, op, &types, ty)?;
        if types.iter().any(|&ty| matches!(self.shader.types[ty], Type::CooperativeMatrix { .. })) {
            return Err(unsupported("a cooperative matrix in OpSpecConstantOp"));
        }
        let parts = match op {
            &Op::Pure(op) => return self.fold_pure(op, args, ty),
            Op::Extract(path) => return path.iter().try_fold(args[0], |whole, &index| self.part(whole, index)),
            Op::Insert(path) => return self.fold_insert(args[0], path, args[1]),
            Op::Select => match self.components(args[0])?[..] {
                [condition] => return Ok(args[if condition != 0 { 1 } else { 2 }]),
                ref conditions => {
                    let chosen = conditions.iter().map(|&condition| args[if condition != 0 { 1 } else { 2 }]);
                    chosen.zip(0..).map(|(vector, index)| self.part(vector, index)).collect::<Result<_>>()?
                }
            },
            Op::Shuffle(picks) => {
                let all = [self.parts(args[0])?, self.parts(args[1])?].concat();
                let undefined = self.shader.plain_constant(self.shader.constants[all[0]].ty, ConstantValue::Undefined);
                picks.iter().map(|pick| pick.map_or(undefined, |index| all[usize::from(index)])).collect()
            }
            _ => return Err(unsupported("this operation in OpSpecConstantOp")),
        };
        Ok(self.shader.plain_constant(ty, ConstantValue::Composite(parts)))
    }

    fn fold_pure(&mut self, op: Pure, args: &[ConstantId], ty: TypeId) -> Result<ConstantId> {
        let bits = args.iter().map(|&arg| self.components(arg)).collect::<Result<Vec<_>>>()?;
        let shader = &mut self.shader;
        let Some((scalar, _)) = shader.types[ty].components() else { return Err(unsupported(op.name())) };
        let types = args.iter().map(|&arg| &shader.types[shader.constants[arg].ty]);
        let operands: Vec<_> = types.zip(&bits).map(|(ty, scalars)| Operand { ty, scalars }).collect();
        let results = expand(&mut Bits, op, &operands, &shader.types[ty], FloatModes::default());
        let parts: Vec<_> = results.into_iter().map(|bits| shader.scalar_constant(scalar, bits)).collect();
        Ok(if let [only] = parts[..] { only } else { shader.plain_constant(ty, ConstantValue::Composite(parts)) })
    }

    fn fold_insert(&mut self, whole: ConstantId, path: &[u32], part: ConstantId) -> Result<ConstantId> {
        let Some((&index, rest)) = path.split_first() else { return Ok(part) };
        let mut parts = self.parts(whole)?;
        parts[index as usize] = self.fold_insert(parts[index as usize], rest, part)?;
        Ok(self.shader.plain_constant(self.shader.constants[whole].ty, ConstantValue::Composite(parts)))
    }

    pub(super) fn part(&mut self, whole: ConstantId, index: u32) -> Result<ConstantId> {
        let Constant { ty, value, .. } = &self.shader.constants[whole];
        let part = match (&self.shader.types[*ty], value) {
            (Type::CooperativeMatrix { .. }, _) => None,
            (_, ConstantValue::Composite(parts)) => parts.get(index as usize).copied(),
            _ => {
                let value = value.clone();
                self.shader.types.intern_part(*ty, index).map(|ty| self.shader.plain_constant(ty, value))
            }
        };
        part.ok_or_else(|| malformed(format_args!("the constant has no part {index}")))
    }

    fn parts(&mut self, whole: ConstantId) -> Result<Vec<ConstantId>> {
        let ty = self.shader.constants[whole].ty;
        if matches!(self.shader.types[ty], Type::CooperativeMatrix { .. }) {
            return Err(unsupported("a cooperative matrix in OpSpecConstantOp"));
        }
        (0..self.replica_count(ty)? as u32).map(|index| self.part(whole, index)).collect()
    }

    /// The bits of a scalar, or of a vector's components.
    fn components(&mut self, constant: ConstantId) -> Result<Vec<u64>> {
        let is_scalar = matches!(self.shader.types[self.shader.constants[constant].ty], Type::Scalar(_));
        let parts = if is_scalar { vec![constant] } else { self.parts(constant)? };
        Ok(parts.into_iter().map(|part| self.shader.constant_bits(part).unwrap_or(0)).collect())
    }
}

pub(super) fn is_constant(op: spirv::Op) -> bool {
    op == spirv::Op::Undef || op.class() == spirv::Class::ConstantCreation
}
