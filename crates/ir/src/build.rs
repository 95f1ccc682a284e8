//! Small helpers for walking functions and adding to them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    Arena, Block, BlockId, Constant, ConstantId, ConstantValue, Decorations, Function, FunctionId, GlobalId, Hint,
    Inst, InstId, MemoryAccess, Op, Origin, Pure, Role, Scalar, Shader, Terminator, Type, TypeId, Value, ValueDef,
    ValueInfo,
};

impl Shader {
    /// The bits of a scalar constant; for a symbolic one, its default.
    pub fn constant_bits(&self, constant: ConstantId) -> Option<u64> {
        let constant = &self.constants[constant];
        match (&self.types[constant.ty], &constant.value) {
            (Type::Scalar(_), &ConstantValue::Scalar(bits)) => Some(bits),
            _ => None,
        }
    }

    /// A constant with no name or symbol.
    pub fn plain_constant(&mut self, ty: TypeId, value: ConstantValue) -> ConstantId {
        let value = match (&self.types[ty], value) {
            (Type::Scalar(_), ConstantValue::Zero) => ConstantValue::Scalar(0),
            (Type::Scalar(scalar), ConstantValue::Scalar(bits)) => ConstantValue::Scalar(bits & scalar.num().mask()),
            (_, value) => value,
        };
        self.constants.intern(Constant { ty, value, symbol: None, name: None })
    }

    pub fn scalar_constant(&mut self, scalar: Scalar, bits: u64) -> ConstantId {
        let ty = self.types.intern(Type::Scalar(scalar));
        self.plain_constant(ty, ConstantValue::Scalar(bits))
    }

    /// Lends out a function together with the rest of the shader, in which it is empty meanwhile.
    pub fn edit_function<R>(&mut self, id: FunctionId, edit: impl FnOnce(&mut Shader, &mut Function) -> R) -> R {
        let mut function = std::mem::replace(&mut self.functions[id], Function::new(None, None));
        let result = edit(self, &mut function);
        self.functions[id] = function;
        result
    }
}

impl Function {
    /// A function with no parameters, whose body is empty and unreachable.
    pub fn new(name: Option<String>, result: Option<TypeId>) -> Self {
        let (locals, values, insts, blocks) = (Arena::default(), Arena::default(), Arena::default(), Arena::default());
        let (body, hint, origin) = (BlockId::from_index(0), Hint::None, Origin::default());
        let mut function = Self { name, result, body, locals, values, insts, blocks, hint, role: Role::Plain, origin };
        function.add_block(Origin::default());
        function
    }

    /// An empty block that ends in [`Terminator::Unreachable`].
    pub fn add_block(&mut self, origin: Origin) -> BlockId {
        self.blocks.push(Block { params: Vec::new(), insts: Vec::new(), terminator: Terminator::Unreachable, origin })
    }

    pub fn add_value(&mut self, ty: TypeId, def: ValueDef) -> Value {
        self.values.push(ValueInfo { ty, def, name: None, decorations: Decorations::default() })
    }

    pub fn add_param(&mut self, block: BlockId, ty: TypeId) -> Value {
        let value = self.add_value(ty, ValueDef::Param(block));
        self.blocks[block].params.push(value);
        value
    }

    pub fn add_result(&mut self, inst: InstId, ty: TypeId) -> Value {
        let value = self.add_value(ty, ValueDef::Result(inst));
        self.insts[inst].results.push(value);
        value
    }

    /// Adds an instruction, as yet without results, at the end of a block.
    pub fn append(&mut self, block: BlockId, op: Op, args: &[Value], origin: Origin) -> InstId {
        let args = SmallVec::from_slice(args);
        let inst =
            self.insts.push(Inst { op, args, results: SmallVec::new(), precise: false, hint: Hint::None, origin });
        self.blocks[block].insts.push(inst);
        inst
    }

    pub fn as_constant(&self, value: Value) -> Option<ConstantId> {
        match self.values[value].def {
            ValueDef::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The instruction whose result a value is.
    pub fn producer(&self, value: Value) -> Option<InstId> {
        match self.values[value].def {
            ValueDef::Result(inst) => Some(inst),
            _ => None,
        }
    }

    /// The blocks reached from the body, each before those that it holds.
    pub fn live_blocks(&self) -> Vec<BlockId> {
        let mut blocks = vec![self.body];
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            blocks.extend(self.blocks[block].insts.iter().flat_map(|&inst| self.insts[inst].op.blocks()));
            next += 1;
        }
        blocks
    }

    /// The instructions of the [live blocks](Self::live_blocks), each after those that define its operands.
    pub fn live_insts(&self) -> impl Iterator<Item = InstId> + '_ {
        self.live_blocks().into_iter().flat_map(|block| self.blocks[block].insts.iter().copied())
    }

    /// How often each value is used, by its index.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        for block in self.live_blocks() {
            let block = &self.blocks[block];
            let args = block.insts.iter().flat_map(|&inst| &self.insts[inst].args);
            args.chain(block.terminator.values()).for_each(|value| counts[value.index()] += 1);
        }
        counts
    }
}

impl Terminator {
    /// The values that it carries or returns.
    pub fn values(&self) -> &[Value] {
        match self {
            Terminator::Jump { values, .. } => values,
            Terminator::Return(value) => value.as_slice(),
            Terminator::Discard | Terminator::Unreachable => &[],
        }
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Terminator::Jump { values, .. } => values,
            Terminator::Return(value) => value.as_mut_slice(),
            Terminator::Discard | Terminator::Unreachable => &mut [],
        }
    }
}

/// What [`Function::rewrite`] does with an instruction.
pub enum Rewrite {
    Keep,
    /// Drop it, and use this value for its result, if it has one.
    Replace(Option<Value>),
}

impl Shader {
    /// [`Function::rewrite`] for every function.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(&mut Builder<'_>, InstId) -> Rewrite) {
        for id in self.functions.handles() {
            self.edit_function(id, |shader, function| function.rewrite(shader, &mut rewrite));
        }
    }
}

impl Function {
    /// Offers each live instruction to `rewrite`, with a builder that adds instructions before it. An instruction
    /// comes after those that define its operands, and sees those already replaced.
    pub fn rewrite(&mut self, shader: &mut Shader, mut rewrite: impl FnMut(&mut Builder<'_>, InstId) -> Rewrite) {
        let mut replacements = FxHashMap::default();
        let replace = |values: &mut [Value], replacements: &FxHashMap<Value, Value>| {
            values.iter_mut().for_each(|value| *value = *replacements.get(value).unwrap_or(value));
        };
        for block in self.live_blocks() {
            for inst in std::mem::take(&mut self.blocks[block].insts) {
                replace(&mut self.insts[inst].args, &replacements);
                let origin = self.insts[inst].origin;
                match rewrite(&mut Builder { shader, function: self, block, origin }, inst) {
                    Rewrite::Keep => self.blocks[block].insts.push(inst),
                    Rewrite::Replace(value) => {
                        replacements.extend(self.insts[inst].results.first().copied().zip(value))
                    }
                }
            }
            replace(self.blocks[block].terminator.values_mut(), &replacements);
        }
    }
}

/// Adds instructions at the end of one block.
pub struct Builder<'a> {
    pub shader: &'a mut Shader,
    pub function: &'a mut Function,
    pub block: BlockId,
    pub origin: Origin,
}

impl Builder<'_> {
    pub fn type_of(&self, value: Value) -> &Type {
        &self.shader.types[self.function.values[value].ty]
    }

    pub fn constant(&mut self, constant: ConstantId) -> Value {
        self.function.add_value(self.shader.constants[constant].ty, ValueDef::Constant(constant))
    }

    pub fn scalar(&mut self, scalar: Scalar, bits: u64) -> Value {
        let constant = self.shader.scalar_constant(scalar, bits);
        self.constant(constant)
    }

    pub fn global(&mut self, global: GlobalId) -> Value {
        self.function.add_value(self.shader.globals[global].ty, ValueDef::Global(global))
    }

    /// Adds an instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) -> InstId {
        self.function.append(self.block, op, args, self.origin)
    }

    /// Adds an instruction with one result.
    pub fn emit(&mut self, op: Op, args: &[Value], ty: TypeId) -> Value {
        let inst = self.effect(op, args);
        self.function.add_result(inst, ty)
    }

    pub fn pure(&mut self, op: Pure, args: &[Value], ty: Type) -> Value {
        let ty = self.shader.types.intern(ty);
        self.emit(Op::Pure(op), args, ty)
    }

    /// Adds an operation whose result has the type of its first operand.
    pub fn arithmetic(&mut self, op: Pure, args: &[Value]) -> Value {
        self.emit(Op::Pure(op), args, self.function.values[args[0]].ty)
    }

    /// The same, for an operation whose second operand is a constant of the same scalar type.
    pub fn arithmetic_with(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.shader.plain_constant(self.function.values[value].ty, ConstantValue::Scalar(bits));
        let constant = self.constant(constant);
        self.arithmetic(op, &[value, constant])
    }

    /// A plain load, if the value is a pointer.
    pub fn load(&mut self, pointer: Value) -> Option<Value> {
        let (_, layout) = self.shader.pointee(self.function.values[pointer].ty)?;
        Some(self.emit(Op::Load(MemoryAccess::default()), &[pointer], self.shader.layouts[layout].ty))
    }

    /// A part of a composite, if it has one with this index.
    pub fn extract(&mut self, composite: Value, index: u32) -> Option<Value> {
        let ty = self.shader.types.intern_part(self.function.values[composite].ty, index)?;
        Some(self.emit(Op::Extract(vec![index]), &[composite], ty))
    }
}
