//! Questions about a function that need nothing else.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{
    Block, BlockId, Effect, Function, GlobalId, ImageOpKind, Inst, InstId, LocalId, Notation, Op, Target, Terminator,
    Value, ValueDef,
};

impl Function {
    /// The instruction that gives a value.
    #[inline]
    pub fn source(&self, value: Value) -> Option<&Inst> {
        self.producer(value).map(|inst| &self.insts[inst])
    }

    /// The variable, parameter or address at the start of a pointer's or a handle's derivation.
    #[inline]
    pub fn root(&self, mut value: Value) -> Value {
        while let Some(inst) = self.source(value).filter(|inst| inst.op.derives_reference()) {
            value = inst.args[0];
        }
        value
    }

    /// The pointer at the start of a chain of `Access`es, and all their indices.
    pub fn path(&self, mut pointer: Value) -> (Value, Vec<Value>) {
        let mut indices = Vec::new();
        while let Some(access) = self.source(pointer).filter(|inst| inst.op == Op::Access) {
            indices.extend(access.args[1..].iter().rev());
            pointer = access.args[0];
        }
        indices.reverse();
        (pointer, indices)
    }

    /// The local variable that a value names as a whole.
    #[inline]
    pub fn as_local(&self, value: Value) -> Option<LocalId> {
        match self.values[value].def {
            ValueDef::Local(local) => Some(local),
            _ => None,
        }
    }

    /// The global that a value names as a whole.
    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        match self.values[value].def {
            ValueDef::Global(global) => Some(global),
            _ => None,
        }
    }

    /// Whether two values are one, or name the same variable or constant.
    pub fn is_same(&self, left: Value, right: Value) -> bool {
        let def = self.values[left].def;
        left == right || def == self.values[right].def && !matches!(def, ValueDef::Param(_) | ValueDef::Result(_))
    }

    /// Whether an instruction owns blocks.
    #[inline]
    pub fn is_construct(&self, inst: InstId) -> bool {
        self.insts[inst].op.is_construct()
    }

    /// Whether it has such an instruction, or has dropped one. This is far cheaper than a walk.
    pub fn may_have(&self, wanted: impl Fn(&Inst) -> bool) -> bool {
        self.insts.values().any(wanted)
    }

    /// These blocks and all that they hold, one level of nesting at a time.
    pub fn levels(&self, blocks: Vec<BlockId>) -> impl Iterator<Item = Vec<BlockId>> {
        std::iter::successors(Some(blocks), |outer| {
            let insts = outer.iter().flat_map(|&block| &self.blocks[block].insts);
            let inner: Vec<_> = insts.flat_map(|&inst| self.insts[inst].op.blocks()).collect();
            (!inner.is_empty()).then_some(inner)
        })
    }

    /// The results or parameters that a jump gives its values to.
    pub fn receivers(&self, target: Target) -> &[Value] {
        let inst = target.construct();
        match (target, &self.insts[inst].op) {
            (Target::Exit(_), _) => &self.insts[inst].results,
            (Target::Continue(_), &Op::Loop { continuing, .. }) => &self.blocks[continuing].params,
            (Target::Repeat(_), &Op::Loop { body, .. }) => &self.blocks[body].params,
            _ => &[],
        }
    }

    /// For each result of a construct and each parameter of a loop, the values that it may be given.
    pub fn carried_values(&self) -> FxHashMap<Value, Vec<Value>> {
        let mut carried: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut give = |target, values: &[Value]| {
            for (&receiver, &value) in self.receivers(target).iter().zip(values) {
                carried.entry(receiver).or_default().push(value);
            }
        };
        // A loop comes before its blocks, so what it starts with is first in each list.
        for block in self.live_blocks().into_iter().map(|block| &self.blocks[block]) {
            for &inst in block.insts.iter().filter(|&&inst| matches!(self.insts[inst].op, Op::Loop { .. })) {
                give(Target::Repeat(inst), &self.insts[inst].args);
            }
            if let Terminator::Jump { target, values } = &block.terminator {
                give(*target, values);
            }
        }
        carried
    }

    /// How many instructions, blocks and carried values it has.
    pub fn size(&self) -> usize {
        let size = |block: &Block| 1 + block.insts.len() + block.terminator.values().len();
        self.live_blocks().into_iter().map(|block| size(&self.blocks[block])).sum()
    }

    /// Visits each use of a value, with the instruction and the position among its operands; `None` for a terminator.
    pub fn visit_uses(&self, mut visit: impl FnMut(Value, Option<(&Inst, usize)>)) {
        for block in self.live_blocks().into_iter().map(|block| &self.blocks[block]) {
            for inst in block.insts.iter().map(|&inst| &self.insts[inst]) {
                inst.args.iter().enumerate().for_each(|(at, &arg)| visit(arg, Some((inst, at))));
            }
            block.terminator.values().iter().for_each(|&value| visit(value, None));
        }
    }

    /// Takes instructions out of their blocks. Nothing may use their results.
    pub fn remove_insts(&mut self, removed: &FxHashSet<InstId>) {
        if removed.is_empty() {
            return;
        }
        let mut is_removed = vec![false; self.insts.len()];
        removed.iter().for_each(|inst| is_removed[inst.index()] = true);
        for block in self.blocks.values_mut() {
            block.insts.retain(|inst| !is_removed[inst.index()]);
        }
    }

    /// The blocks that jump to each target, the outermost first.
    pub fn jumps(&self) -> FxHashMap<Target, Vec<BlockId>> {
        let blocks = self.live_blocks();
        let mut jumps: FxHashMap<_, Vec<_>> = FxHashMap::with_capacity_and_hasher(blocks.len(), FxBuildHasher);
        for block in blocks {
            if let Some(target) = self.blocks[block].terminator.target() {
                jumps.entry(target).or_default().push(block);
            }
        }
        jumps
    }
}

impl Op {
    /// Whether it owns blocks.
    pub fn is_construct(&self) -> bool {
        matches!(self, Op::If { .. } | Op::Switch(_) | Op::Loop { .. })
    }

    /// Whether it makes a pointer or a handle from its first operand.
    #[inline]
    pub fn derives_reference(&self) -> bool {
        match self {
            Op::Access | Op::Offset { .. } | Op::Descriptor { .. } | Op::CombineSampler | Op::ImageOf => true,
            Op::Image(image) => image.kind == ImageOpKind::TexelPointer,
            Op::Intrinsic(intrinsic) => intrinsic.notation == Notation::Address,
            _ => false,
        }
    }

    /// Whether its result depends on its operands alone.
    #[inline]
    pub fn only_computes(&self) -> bool {
        match self {
            Op::Pure(_) | Op::Select | Op::Construct | Op::Extract(_) | Op::ExtractDynamic | Op::Shuffle(_) => true,
            Op::Intrinsic(intrinsic) => intrinsic.effect == Effect::None && !self.derives_reference(),
            _ => false,
        }
    }
}

impl Terminator {
    pub fn jump(target: Target, values: &[Value]) -> Self {
        Self::Jump { target, values: values.to_vec() }
    }

    /// Makes a jump go elsewhere, with the same values.
    pub(crate) fn retarget(&mut self, to: Target) {
        if let Self::Jump { target, .. } = self {
            *target = to;
        }
    }

    pub fn target(&self) -> Option<Target> {
        match self {
            Self::Jump { target, .. } => Some(*target),
            _ => None,
        }
    }
}

impl Target {
    /// The `If`, `Switch` or `Loop` that it names.
    pub fn construct(self) -> InstId {
        let (Self::Exit(inst) | Self::Continue(inst) | Self::Repeat(inst) | Self::FallThrough(inst)) = self;
        inst
    }
}
