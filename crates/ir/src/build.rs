//! Small helpers for walking functions and adding to them.

use smallvec::SmallVec;

use crate::{
    Arena, Block, BlockId, Constant, ConstantId, ConstantValue, Decorations, Function, Hint, Inst, InstId, Op, Origin,
    Role, Scalar, Shader, Terminator, Type, TypeId, Value, ValueDef, ValueInfo,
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

    /// Empties a block, and leaves room in it for as many instructions again.
    pub fn take_insts(&mut self, block: BlockId) -> Vec<InstId> {
        let insts = &mut self.blocks[block].insts;
        std::mem::replace(insts, Vec::with_capacity(insts.len()))
    }

    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<ConstantId> {
        match self.values[value].def {
            ValueDef::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The instruction whose result a value is.
    #[inline]
    pub fn producer(&self, value: Value) -> Option<InstId> {
        match self.values[value].def {
            ValueDef::Result(inst) => Some(inst),
            _ => None,
        }
    }

    /// The blocks reached from the body, each before those that it holds.
    pub fn live_blocks(&self) -> Vec<BlockId> {
        let mut blocks = Vec::with_capacity(self.blocks.len());
        blocks.push(self.body);
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            for &inst in &self.blocks[block].insts {
                if self.is_construct(inst) {
                    blocks.extend(self.insts[inst].op.blocks());
                }
            }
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
            let mut count = |values: &[Value]| values.iter().for_each(|value| counts[value.index()] += 1);
            block.insts.iter().for_each(|&inst| count(&self.insts[inst].args));
            count(block.terminator.values());
        }
        counts
    }
}

impl Terminator {
    /// The values that it carries or returns.
    #[inline]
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
