//! Questions about a function that need nothing else.

use rustc_hash::FxHashMap;
use spirkit_ir::{
    BlockId, Function, GlobalId, ImageOpKind, Inst, InstId, LocalId, Op, Target, Terminator, Value, ValueDef,
};

pub trait Walk {
    /// The instruction that gives a value.
    fn source(&self, value: Value) -> Option<&Inst>;
    /// The variable, parameter or address at the start of a pointer's or a handle's derivation.
    fn root(&self, value: Value) -> Value;
    /// The pointer at the start of a chain of `Access`es, and all their indices.
    fn path(&self, pointer: Value) -> (Value, Vec<Value>);
    /// The local variable that a value names as a whole.
    fn as_local(&self, value: Value) -> Option<LocalId>;
    /// The global that a value names as a whole.
    fn as_global(&self, value: Value) -> Option<GlobalId>;
    /// Whether two values are one, or name the same variable or constant.
    fn is_same(&self, left: Value, right: Value) -> bool;
    /// Whether an instruction owns blocks.
    fn is_construct(&self, inst: InstId) -> bool;
    /// These blocks and all that they hold, one level of nesting at a time.
    fn levels(&self, blocks: Vec<BlockId>) -> impl Iterator<Item = Vec<BlockId>>;
    /// The results or parameters that a jump gives its values to.
    fn receivers(&self, target: Target) -> &[Value];
    /// For each result of a construct and each parameter of a loop, the values that it may be given.
    fn carried_values(&self) -> FxHashMap<Value, Vec<Value>>;
    /// The blocks that jump to each target, the outermost first.
    fn jumps(&self) -> FxHashMap<Target, Vec<BlockId>>;
}

impl Walk for Function {
    fn source(&self, value: Value) -> Option<&Inst> {
        self.producer(value).map(|inst| &self.insts[inst])
    }

    fn root(&self, mut value: Value) -> Value {
        while let Some(inst) = self.source(value).filter(|inst| derives_reference(&inst.op)) {
            value = inst.args[0];
        }
        value
    }

    fn path(&self, mut pointer: Value) -> (Value, Vec<Value>) {
        let mut indices = Vec::new();
        while let Some(access) = self.source(pointer).filter(|inst| inst.op == Op::Access) {
            indices.extend(access.args[1..].iter().rev());
            pointer = access.args[0];
        }
        indices.reverse();
        (pointer, indices)
    }

    fn as_local(&self, value: Value) -> Option<LocalId> {
        match self.values[value].def {
            ValueDef::Local(local) => Some(local),
            _ => None,
        }
    }

    fn as_global(&self, value: Value) -> Option<GlobalId> {
        match self.values[value].def {
            ValueDef::Global(global) => Some(global),
            _ => None,
        }
    }

    fn is_same(&self, left: Value, right: Value) -> bool {
        let def = self.values[left].def;
        left == right || def == self.values[right].def && !matches!(def, ValueDef::Param(_) | ValueDef::Result(_))
    }

    fn is_construct(&self, inst: InstId) -> bool {
        self.insts[inst].op.blocks().next().is_some()
    }

    fn levels(&self, blocks: Vec<BlockId>) -> impl Iterator<Item = Vec<BlockId>> {
        std::iter::successors(Some(blocks), |outer| {
            let insts = outer.iter().flat_map(|&block| &self.blocks[block].insts);
            let inner: Vec<_> = insts.flat_map(|&inst| self.insts[inst].op.blocks()).collect();
            (!inner.is_empty()).then_some(inner)
        })
    }

    fn receivers(&self, target: Target) -> &[Value] {
        let inst = construct_of(target);
        match (target, &self.insts[inst].op) {
            (Target::Exit(_), _) => &self.insts[inst].results,
            (Target::Continue(_), &Op::Loop { continuing, .. }) => &self.blocks[continuing].params,
            (Target::Repeat(_), &Op::Loop { body, .. }) => &self.blocks[body].params,
            _ => &[],
        }
    }

    fn carried_values(&self) -> FxHashMap<Value, Vec<Value>> {
        let terminators = self.live_blocks().into_iter().map(|block| &self.blocks[block].terminator);
        let jumps = terminators.filter_map(|terminator| Some((jump_target(terminator)?, terminator.values())));
        let entries = self.live_insts().map(|inst| (Target::Repeat(inst), &self.insts[inst].args[..]));
        let mut carried: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (target, values) in entries.chain(jumps) {
            for (&receiver, &value) in self.receivers(target).iter().zip(values) {
                carried.entry(receiver).or_default().push(value);
            }
        }
        carried
    }

    fn jumps(&self) -> FxHashMap<Target, Vec<BlockId>> {
        let mut jumps: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for block in self.live_blocks() {
            if let Some(target) = jump_target(&self.blocks[block].terminator) {
                jumps.entry(target).or_default().push(block);
            }
        }
        jumps
    }
}

/// Whether an operation makes a pointer or a handle from its first operand.
pub fn derives_reference(op: &Op) -> bool {
    match op {
        Op::Access | Op::Offset { .. } | Op::Descriptor { .. } | Op::CombineSampler | Op::ImageOf => true,
        Op::Image(image) => image.kind == ImageOpKind::TexelPointer,
        _ => false,
    }
}

/// Whether an operation's result depends on its operands alone.
pub fn only_computes(op: &Op) -> bool {
    matches!(op, Op::Pure(_) | Op::Select | Op::Construct | Op::Extract(_) | Op::ExtractDynamic | Op::Shuffle(_))
}

pub fn jump_target(terminator: &Terminator) -> Option<Target> {
    match terminator {
        Terminator::Jump { target, .. } => Some(*target),
        _ => None,
    }
}

pub fn construct_of(target: Target) -> InstId {
    let (Target::Exit(inst) | Target::Continue(inst) | Target::Repeat(inst) | Target::FallThrough(inst)) = target;
    inst
}
