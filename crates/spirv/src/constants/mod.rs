//! The values of a module's constants, once its specialisation constants are set.
//!
//! One pass in the module's order evaluates each constant from earlier ones. The module need not be valid: a constant
//! that cannot be evaluated has no value, nor has any that is made from it.

mod arithmetic;

pub use arithmetic::sign_extended;
use arithmetic::{Number, mask};

use crate::limits::{MAX_SHADER_SIZE, MAX_TYPE_DEPTH, MAX_VALUE_SCALARS};
use crate::{Decoration, Id, IdMap, Inst, Module, Op};

/// The value of a constant, or of a part of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Evaluated {
    /// Zero-extended bits; 0 or 1 for a bool.
    Scalar(u64),
    /// See [`Constants::parts`].
    Composite(Parts),
    /// Zeros of any type.
    Zero,
    /// `OpUndef`. Operations take it as zero.
    Undefined,
}

/// Where the parts of a composite are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parts {
    start: u32,
    count: u32,
}

#[derive(Clone, Debug)]
pub struct Constants<'m> {
    module: &'m Module,
    values: IdMap<Evaluated>,
    parts: Vec<Evaluated>,
}

impl<'m> Constants<'m> {
    /// With every specialisation constant at its default.
    pub fn defaults(module: &'m Module) -> Self {
        Self::specialized(module, |_| None)
    }

    /// `given` has the bits for a `SpecId`, if it is set. Bits beyond a constant's width are dropped, and a bool is
    /// true unless all are zero.
    pub fn specialized(module: &'m Module, given: impl Fn(u32) -> Option<u64>) -> Self {
        let mut constants = Self { module, values: module.id_map(), parts: Vec::new() };
        for inst in module.globals() {
            let set = || given(inst.spec_id()?);
            if let Some(id) = inst.result()
                && let Some(value) = constants.evaluate(inst, set())
            {
                constants.values.insert(id, value);
            }
        }
        constants
    }

    pub fn get(&self, constant: Id) -> Option<Evaluated> {
        self.values.get(constant).copied()
    }

    /// The bits of a scalar.
    pub fn bits(&self, constant: Id) -> Option<u64> {
        match self.get(constant)? {
            Evaluated::Scalar(bits) => Some(bits),
            Evaluated::Zero if self.number(self.module.type_of(constant)?).is_some() => Some(0),
            _ => None,
        }
    }

    /// A composite's members, elements, columns or components.
    pub fn parts(&self, parts: Parts) -> &[Evaluated] {
        &self.parts[parts.start as usize..][..parts.count as usize]
    }

    fn evaluate(&mut self, inst: Inst<'m>, set: Option<u64>) -> Option<Evaluated> {
        let ty = inst.result_type()?;
        let truth = |default| Some(Evaluated::Scalar(set.map_or(default, |bits| bits != 0).into()));
        match inst.op() {
            Op::ConstantTrue | Op::SpecConstantTrue => truth(true),
            Op::ConstantFalse | Op::SpecConstantFalse => truth(false),
            Op::Constant | Op::SpecConstant => {
                let bits = set.unwrap_or(inst.operand(0)?.bits());
                Some(Evaluated::Scalar(bits & mask(inst.literal_type()?.width())))
            }
            Op::ConstantNull => Some(Evaluated::Zero),
            Op::Undef => Some(Evaluated::Undefined),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let parts: Option<Vec<_>> = inst.ids_from(0).map(|part| self.get(part)).collect();
                self.composite(&parts?)
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                self.composite(&vec![self.get(inst.id(0))?; self.part_count(ty)?])
            }
            Op::SpecConstantOp => self.operation(inst, ty),
            _ => None,
        }
    }

    fn operation(&mut self, inst: Inst<'m>, ty: Id) -> Option<Evaluated> {
        let operand = |n| Some((self.get(inst.id(n))?, self.module.type_of(inst.id(n))?));
        let literals = |first| inst.args().get(first..);
        let (first, first_type) = operand(1)?;
        let parts = match Op(inst.literal(0) as u16) {
            Op::CompositeExtract => return literals(2)?.iter().try_fold(first, |whole, &at| self.part(whole, at)),
            Op::CompositeInsert => {
                let path = literals(3).filter(|path| path.len() <= MAX_TYPE_DEPTH)?;
                return self.insert(operand(2)?.0, ty, path, first);
            }
            Op::VectorShuffle => {
                let (second, second_type) = operand(2)?;
                let all = [self.expand(first, first_type)?, self.expand(second, second_type)?].concat();
                let pick = |&at: &u32| match at {
                    u32::MAX => Some(Evaluated::Undefined),
                    _ => all.get(at as usize).copied(),
                };
                literals(3)?.iter().map(pick).collect::<Option<Vec<_>>>()?
            }
            Op::Select => {
                let sides = [operand(3)?.0, operand(2)?.0];
                let choose = |condition| sides[usize::from(scalar_bits(condition) != 0)];
                if self.number(first_type).is_some() {
                    return Some(choose(first));
                }
                let conditions = self.expand(first, first_type)?.into_iter().zip(0..);
                conditions.map(|(condition, at)| self.part(choose(condition), at)).collect::<Option<_>>()?
            }
            op => {
                let second = if inst.operand_count() > 2 { operand(2)? } else { (first, first_type) };
                let results = self.componentwise(op, [(first, first_type), second], ty)?;
                if self.number(ty).is_some() {
                    return results.first().copied();
                }
                results
            }
        };
        self.composite(&parts)
    }

    /// An operation of one operand is given it twice.
    fn componentwise(&self, op: Op, operands: [(Evaluated, Id); 2], ty: Id) -> Option<Vec<Evaluated>> {
        let (from, to) = (self.component(operands[0].1)?, self.component(ty)?);
        let [a, b] = operands.map(|(value, ty)| match self.number(ty) {
            Some(_) => Some(vec![scalar_bits(value)]),
            None => Some(self.expand(value, ty)?.into_iter().map(scalar_bits).collect()),
        });
        let results = match op {
            Op::Bitcast => arithmetic::bitcast(&a?, from, to)?,
            _ => a?.into_iter().zip(b?).map(|(a, b)| arithmetic::apply(op, a, b, from, to)).collect::<Option<_>>()?,
        };
        Some(results.into_iter().map(Evaluated::Scalar).collect())
    }

    fn insert(&mut self, whole: Evaluated, ty: Id, path: &[u32], part: Evaluated) -> Option<Evaluated> {
        let Some((&index, rest)) = path.split_first() else { return Some(part) };
        let (mut parts, declaration) = (self.expand(whole, ty)?, self.module.def(ty)?);
        let inner_type = declaration.id(if declaration.op() == Op::TypeStruct { index as usize } else { 0 });
        let inner = parts.get_mut(index as usize)?;
        *inner = self.insert(*inner, inner_type, rest, part)?;
        self.composite(&parts)
    }

    fn composite(&mut self, parts: &[Evaluated]) -> Option<Evaluated> {
        if (self.parts.len() + parts.len()) as u64 > MAX_SHADER_SIZE {
            return None;
        }
        let start = self.parts.len() as u32;
        self.parts.extend(parts);
        Some(Evaluated::Composite(Parts { start, count: parts.len() as u32 }))
    }

    fn part(&self, whole: Evaluated, index: u32) -> Option<Evaluated> {
        match whole {
            Evaluated::Scalar(_) => None,
            Evaluated::Composite(parts) => self.parts(parts).get(index as usize).copied(),
            Evaluated::Zero | Evaluated::Undefined => Some(whole),
        }
    }

    /// All the parts of a composite of type `ty`.
    fn expand(&self, whole: Evaluated, ty: Id) -> Option<Vec<Evaluated>> {
        (0..self.part_count(ty)? as u32).map(|index| self.part(whole, index)).collect()
    }

    /// `None` also where the parts would not fit in what is left of the limit on all of them.
    fn part_count(&self, ty: Id) -> Option<usize> {
        let ty = self.module.def(ty)?;
        let count = match ty.op() {
            Op::TypeVector | Op::TypeMatrix => ty.literal(1).into(),
            Op::TypeArray | Op::TypeVectorIdEXT => self.bits(ty.id(1))?,
            Op::TypeStruct => ty.operand_count() as u64,
            _ => return None,
        };
        (count <= MAX_VALUE_SCALARS.min(MAX_SHADER_SIZE - self.parts.len() as u64)).then_some(count as usize)
    }

    fn number(&self, scalar_type: Id) -> Option<Number> {
        Number::declared_by(self.module.def(scalar_type)?)
    }

    /// The component type of a scalar or a vector.
    fn component(&self, ty: Id) -> Option<Number> {
        let declaration = self.module.def(ty)?;
        let is_vector = matches!(declaration.op(), Op::TypeVector | Op::TypeVectorIdEXT);
        self.number(if is_vector { declaration.id(0) } else { ty })
    }
}

fn scalar_bits(value: Evaluated) -> u64 {
    if let Evaluated::Scalar(bits) = value { bits } else { 0 }
}

impl Inst<'_> {
    /// For a constant that a pipeline can set: the number by which it does.
    pub fn spec_id(self) -> Option<u32> {
        if !matches!(self.op(), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse) {
            return None;
        }
        Some(self.module().decoration(self.result()?, Decoration::SpecId)?.literal())
    }
}
