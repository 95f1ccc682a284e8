//! The state of one function while it is lifted, and its values.

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use spirkit_spirv::{self as spirv, Id, Inst};

use super::constants::is_constant;
use super::graph::{Graph, NodeId};
use super::memory::Qualifiers;
use super::scopes::Scopes;
use super::whole::is_carried_constant;
use super::{Lifter, other_decorations};
use crate::error::{Result, malformed, unsupported};
use crate::{
    BlockId, ConstantId, ConstantValue, Editor, Function, FunctionId, Hint, InstId, Op, Origin, Pure, Scalar, Target,
    Type, TypeId, Value, ValueDef,
};

pub(super) type Values = SmallVec<[Value; 4]>;

/// A function as called with certain arguments. A SPIR-V pointer type does not say whether a matrix is row-major,
/// a `Uniform` block writable or a variable volatile, so a function is lifted once for each kind that it is given.
#[derive(Clone)]
pub(super) struct Instance<'m> {
    pub declaration: Inst<'m>,
    arguments: Vec<(TypeId, Qualifiers)>,
}

impl<'m> Lifter<'m> {
    pub(super) fn instance(&mut self, id: Id, arguments: Vec<(TypeId, Qualifiers)>) -> Result<FunctionId> {
        let declaration = self.def(id)?;
        if declaration.op() != spirv::Op::Function {
            return Err(malformed(format_args!("{id} is not a function")));
        }
        Ok(*self.instance_handles.entry((id, arguments)).or_insert_with_key(|(_, arguments)| {
            self.instances.push(Instance { declaration, arguments: arguments.clone() });
            FunctionId::from_index(self.instances.len() - 1)
        }))
    }
}

pub(super) struct Body<'l, 'm> {
    pub lifter: &'l mut Lifter<'m>,
    pub graph: &'l Graph<'m>,
    pub function: Function,
    pub scopes: Scopes,
    /// Where instructions go, and what they are said to come from.
    pub block: BlockId,
    pub origin: Origin,
    /// By node: the jump that a branch to it is at present.
    pub targets: Vec<Option<Target>>,
    pub visited: Vec<bool>,
    /// The variables that stand for the phis of a case that is fallen into.
    pub phi_variables: FxHashMap<NodeId<'m>, Values>,
    /// By switch: the case that its current one falls into.
    pub fall_throughs: FxHashMap<InstId, NodeId<'m>>,
    pub qualifiers: FxHashMap<Value, Qualifiers>,
    values: FxHashMap<Id, Value>,
    constants: FxHashMap<ConstantId, Value>,
}

pub(super) fn lift_function<'m>(lifter: &mut Lifter<'m>, instance: &Instance<'m>) -> Result<Function> {
    let declaration = instance.declaration;
    let graph = Graph::new(lifter, declaration)?;
    if graph.parameters.len() != instance.arguments.len() {
        let (wanted, given) = (graph.parameters.len(), instance.arguments.len());
        return Err(malformed(format_args!("the function has {wanted} parameters, but is given {given} arguments")));
    }
    let origin = Origin { instruction: declaration.index().0, ..Origin::default() };
    let (name, result) = (lifter.name(declaration.result().unwrap_or_default()), lifter.result_type(declaration)?);
    let mut function = Function { hint: hint_of(declaration), origin, ..Function::new(name, result) };
    let size = graph
        .nodes
        .iter()
        .map(|(_, node)| node.terminator.index().index())
        .max()
        .unwrap_or(0)
        .saturating_sub(origin.instruction as usize);
    function.insts.reserve(size);
    function.values.reserve(size);
    let mut body = Body {
        lifter,
        graph: &graph,
        block: function.body,
        function,
        scopes: Scopes::new(),
        origin,
        targets: vec![None; graph.nodes.len()],
        visited: vec![false; graph.nodes.len()],
        phi_variables: FxHashMap::default(),
        fall_throughs: FxHashMap::default(),
        qualifiers: FxHashMap::default(),
        values: FxHashMap::with_capacity_and_hasher(size, FxBuildHasher),
        constants: FxHashMap::default(),
    };
    for (&parameter, &(ty, qualifiers)) in graph.parameters.iter().zip(&instance.arguments) {
        let value = body.function.add_param(body.block, ty);
        body.qualify(value, qualifiers | body.lifter.declared_qualifiers(parameter));
        body.define(parameter, value);
        body.decorate(parameter, value);
    }
    body.lift_blocks()?;
    Ok(body.function)
}

/// What a function or a merge instruction asks for. The first two bits of their masks mean the same in each.
pub(super) fn hint_of(inst: Inst<'_>) -> Hint {
    let mask = match inst.op() {
        spirv::Op::Function => inst.literal(0),
        spirv::Op::SelectionMerge => inst.literal(1),
        _ => inst.literal(2),
    };
    match mask & 3 {
        0 => Hint::None,
        1 => Hint::Expand,
        _ => Hint::Keep,
    }
}

impl<'m> Body<'_, 'm> {
    /// The value of an id, in scope in the current block.
    pub fn value(&mut self, id: Id) -> Result<Value> {
        if let Some(&value) = self.values.get(&id) {
            return self.bring_into_scope(value, self.block);
        }
        let inst = self.lifter.def(id)?;
        let value = match inst.op() {
            spirv::Op::Variable if inst.value::<spirv::StorageClass>(0) != spirv::StorageClass::Function => {
                let global = self.lifter.used_global(inst, id)?;
                let value = self.function.add_value(self.lifter.shader.globals[global].ty, ValueDef::Global(global));
                self.qualify(value, self.lifter.declared_qualifiers(inst));
                value
            }
            // It depends on the subgroup size, so it is no constant here.
            spirv::Op::SpecConstantOp
                if inst.literal(0) == u32::from(spirv::Op::CooperativeMatrixLengthKHR.0)
                    && self.lifter.whole.is_none() =>
            {
                return self.cooperative_length(inst, inst.id(1));
            }
            op if is_constant(op) || (self.lifter.whole.is_some() && is_carried_constant(op)) => {
                let constant = self.lifter.constant(id)?;
                self.constant(constant)
            }
            spirv::Op::UntypedVariableKHR => return Err(unsupported(inst.op())),
            _ => return Err(malformed(format_args!("{id} is not a value that is available here"))),
        };
        self.values.insert(id, value);
        Ok(value)
    }

    pub fn operand(&mut self, inst: Inst<'m>, operand: usize) -> Result<Value> {
        self.value(inst.id(operand))
    }

    /// The values of the ids among an instruction's operands, from `first` on.
    pub fn operands(&mut self, inst: Inst<'m>, first: usize) -> Result<Values> {
        let mut values = Values::new();
        for id in inst.ids_from(first) {
            values.push(self.value(id)?);
        }
        Ok(values)
    }

    /// Makes `value` the result of `inst`.
    pub fn define(&mut self, inst: Inst<'m>, value: Value) {
        let Some(id) = inst.result() else { return };
        self.values.insert(id, value);
        let info = &mut self.function.values[value];
        if info.name.is_none() && matches!(info.def, ValueDef::Result(_) | ValueDef::Param(_)) {
            info.name = self.lifter.name(id);
        }
        if self.lifter.debug_results {
            self.bind_result(id, value);
        }
    }

    /// Gives a new value the decorations of the instruction that it stands for.
    pub fn decorate(&mut self, inst: Inst<'m>, value: Value) {
        let info = &mut self.function.values[value];
        if matches!(info.def, ValueDef::Result(_) | ValueDef::Param(_)) {
            info.decorations = other_decorations(self.lifter.module.decorations(inst.result().unwrap_or_default()));
        }
    }

    pub fn constant(&mut self, constant: ConstantId) -> Value {
        let ty = self.lifter.shader.constants[constant].ty;
        *self.constants.entry(constant).or_insert_with(|| self.function.add_value(ty, ValueDef::Constant(constant)))
    }

    pub fn scalar(&mut self, scalar: Scalar, bits: u64) -> Value {
        let constant = self.lifter.shader.scalar_constant(scalar, bits);
        self.constant(constant)
    }

    pub fn constant_bits(&self, value: Value) -> Option<u64> {
        self.lifter.shader.constant_bits(self.function.as_constant(value)?)
    }

    pub fn type_id(&self, value: Value) -> TypeId {
        self.function.values[value].ty
    }

    pub fn type_of(&self, value: Value) -> &Type {
        &self.lifter.shader.types[self.type_id(value)]
    }

    pub fn intern(&mut self, ty: Type) -> TypeId {
        self.lifter.shader.types.intern(ty)
    }

    pub fn build(&mut self) -> Editor<'_> {
        self.scopes.adopt(&self.function, self.block);
        Editor::new(&mut self.lifter.shader, &mut self.function, self.block, self.origin)
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) -> InstId {
        self.build().effect(op, args)
    }

    pub fn emit(&mut self, op: Op, args: &[Value], ty: TypeId) -> Value {
        self.build().emit(op, ty, args)
    }

    /// Emits an instruction whose result has the type that `inst` declares.
    pub fn emit_for(&mut self, inst: Inst<'m>, op: Op, args: &[Value]) -> Result<Value> {
        let ty = self.lifter.value_type(inst)?;
        Ok(self.emit(op, args, ty))
    }

    /// `value` as a `ty`, where the two differ only in ways that producers are careless about. Any other
    /// difference is left for the verifier.
    pub fn coerce(&mut self, value: Value, ty: TypeId) -> Value {
        if self.type_id(value) == ty {
            return value;
        }
        let shader = &self.lifter.shader;
        let constant = self.function.as_constant(value).map(|constant| &shader.constants[constant].value);
        match (self.type_of(value), &shader.types[ty], constant) {
            (
                Type::Pointer { .. },
                Type::Pointer { .. },
                Some(null @ (ConstantValue::Zero | ConstantValue::Undefined)),
            ) => {
                let null = null.clone();
                let constant = self.lifter.shader.plain_constant(ty, null);
                self.constant(constant)
            }
            (Type::Struct { .. }, Type::Struct { .. }, _) | (Type::Array { .. }, Type::Array { .. }, _) => {
                self.emit(Op::Recast, &[value], ty)
            }
            (from, to, _) => match from.components().zip(to.components()) {
                Some(((from, count), (to, wanted))) if from.num() == to.num() && count == wanted => {
                    self.emit(Op::Pure(Pure::Bitcast), &[value], ty)
                }
                _ => value,
            },
        }
    }

    /// A scalar or vector of integers or floats, converted by `op` to another component type of the same class.
    pub fn resize(&mut self, value: Value, to: Scalar, op: Pure) -> Value {
        let Some((from, count)) = self.type_of(value).components() else { return value };
        let ty = self.intern(Type::vector(to, count));
        if from.bits == to.bits { self.coerce(value, ty) } else { self.emit(Op::Pure(op), &[value], ty) }
    }
}
