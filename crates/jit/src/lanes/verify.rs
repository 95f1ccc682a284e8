//! Checks what the allocator and the targets assume of a lane function. Debug builds run it on each one.
//!
//! - An instruction's operands and result have the classes that its operation takes, and the machine has it.
//! - A register is defined once, and on every path to each of its uses.
//! - An edge carries a value of the right class for each parameter, and goes forwards or repeats a loop around it.
//! - Control never falls into a label or off the end.

use super::{
    BLOCK, Class, FloatOp, Function, Inst, IntegerComparison, Load, Machine, NONE, Op, Reg, Shift, Source, Store,
};

type Result = std::result::Result<(), String>;

fn require(holds: bool, what: &str) -> Result {
    if holds { Ok(()) } else { Err(what.into()) }
}

/// The classes of an operation's operands, and a bit for each that may be absent.
fn signature(op: Op) -> (&'static [Class], u8) {
    use Class::{Mask as M, Scalar as S, Vector as V};
    const INDEX: u8 = 0b10;
    match op {
        Op::SignExtend | Op::TrailingZeros | Op::Splat => (&[S], 0),
        Op::Scalar(..) | Op::Compare(..) | Op::Branch(..) => (&[S, S], 0),
        Op::Choose(..) => (&[S, S, S, S], 0),
        Op::Float(FloatOp::Sqrt | FloatOp::Round(_), _) => (&[V], 0),
        Op::ShiftBy(..) | Op::Convert(_) | Op::VectorToMask | Op::Broadcast(_) | Op::First => (&[V], 0),
        Op::Float(FloatOp::Fma { .. }, _) | Op::TruthTable(_) => (&[V, V, V], 0),
        Op::Logic(_, Class::Mask) => (&[M, M], 0),
        Op::Integer(_) | Op::Logic(..) | Op::Float(..) | Op::Permute | Op::PickBytes => (&[V, V], 0),
        Op::CompareIntegers(_) | Op::CompareFloats(..) => (&[V, V], 0),
        Op::Shuffle(_) => (&[V, V], 0b10),
        Op::Blend => (&[M, V, V], 0),
        Op::MaskToVector | Op::MaskBits => (&[M], 0),
        Op::Load(Load::Block(_), _) => (&[S, S, V], INDEX),
        Op::Load(..) | Op::Prefetch(_) => (&[S, S], INDEX),
        Op::Store(Store::Scalar(_), _) => (&[S, S, S], INDEX),
        Op::Store(Store::Masked(_), _) => (&[S, S, V, M], INDEX),
        Op::Store(..) => (&[S, S, V], INDEX),
        Op::Gather(_) => (&[S, V, M], 0),
        Op::Scatter(_) => (&[S, V, V, M], 0),
        Op::Atomic(super::AtomicOp::CompareExchange, ..) => (&[S, S, S, S], INDEX),
        Op::Atomic(..) => (&[S, S, S], INDEX),
        Op::Fence | Op::Label(_) | Op::Jump(_) | Op::EndLoop(_) | Op::Yield | Op::Call(_) | Op::Return(_) => (&[], 0),
    }
}

fn is_available(op: Op, machine: Machine) -> bool {
    match op {
        Op::MaskToVector | Op::VectorToMask | Op::Logic(_, Class::Mask) => machine.has_mask_registers,
        Op::CompareIntegers(IntegerComparison::ULt) => machine.has_unsigned_comparison,
        Op::TruthTable(_) | Op::ShiftBy(Shift::RotateLeft, _) => machine.has_fused_bit_operations,
        Op::Store(Store::Masked(4), _) => machine.has_masked_stores,
        Op::Store(Store::Masked(_), _) | Op::Scatter(_) => machine.has_scatters,
        Op::Load(Load::Block(block), _) | Op::Store(Store::Block(block), _) => {
            usize::from(block) < machine.lanes / BLOCK
        }
        Op::Broadcast(lane) => usize::from(lane) < machine.lanes,
        Op::ShiftBy(_, count) => (1..32).contains(&count),
        _ => true,
    }
}

/// The dominator tree, grown as the instructions go by. Its nodes are the stretches between labels and branches, and
/// each comes after its parent.
struct Verifier<'a> {
    function: &'a Function,
    parents: Vec<usize>,
    /// `None` in code that no edge reaches.
    current: Option<usize>,
    /// Whether each stretch is the current one or an ancestor of it.
    dominates: Vec<bool>,
    /// For each block, the stretch that dominates all edges to it so far.
    entered_from: Vec<Option<usize>>,
    has_started: Vec<bool>,
    open_loops: Vec<super::BlockId>,
    defined_in: Vec<Option<usize>>,
}

impl Function {
    pub fn verify(&self) -> Result {
        let mut verifier = Verifier {
            function: self,
            parents: vec![0],
            current: Some(0),
            dominates: vec![true],
            entered_from: vec![None; self.blocks.len()],
            has_started: vec![false; self.blocks.len()],
            open_loops: Vec::new(),
            defined_in: vec![None; self.regs.len()],
        };
        for (at, inst) in self.insts.iter().enumerate() {
            verifier.inst(inst).map_err(|error| format!("{error}, in instruction {at}: {inst:?}"))?;
        }
        require(verifier.current.is_none() && verifier.open_loops.is_empty(), "control runs off the end")
    }

    fn has_class(&self, reg: Reg, class: Class) -> bool {
        reg != NONE && self.regs[reg].class == if class == Class::Mask { self.machine.mask_class() } else { class }
    }

    fn check_classes(&self, inst: &Inst) -> Result {
        require(is_available(inst.op, self.machine), "the machine has no such operation")?;
        let (classes, optional) = signature(inst.op);
        for (at, &arg) in inst.args.iter().enumerate() {
            let may_be_absent = at >= classes.len() || optional >> at & 1 != 0;
            let fits = classes.get(at).is_some_and(|&class| self.has_class(arg, class));
            require(fits || arg == NONE && may_be_absent, "an operand has the wrong class")?;
        }
        let fits = inst.op.result_class().map_or(inst.result == NONE, |class| self.has_class(inst.result, class));
        require(fits, "the result has the wrong class")?;
        let Some(edge) = self.edge(inst) else { return Ok(()) };
        let params = &self.blocks[edge.target].params;
        let fits = |(&arg, &param): (&Reg, &Reg)| arg == NONE || self.has_class(arg, self.regs[param].class);
        require(edge.args.len() == params.len() && edge.args.iter().zip(params).all(fits), "the edge fits no block")
    }
}

impl Verifier<'_> {
    fn inst(&mut self, inst: &Inst) -> Result {
        let function = self.function;
        function.check_classes(inst)?;
        match inst.op {
            Op::Label(block) => {
                require(self.current.is_none(), "control falls into a label")?;
                require(!std::mem::replace(&mut self.has_started[block.index()], true), "the block starts twice")?;
                if function.blocks[block].heads.is_some() {
                    self.open_loops.push(block);
                }
                if let Some(parent) = self.entered_from[block.index()] {
                    self.start_under(parent);
                }
            }
            Op::EndLoop(header) => require(self.open_loops.pop() == Some(header), "loops do not nest")?,
            _ => {}
        }
        let Some(current) = self.current else { return Ok(()) };
        for reg in function.uses(inst).filter(|&reg| function.regs[reg].source == Source::Computed) {
            let is_defined = self.defined_in[reg.index()].is_some_and(|stretch| self.dominates[stretch]);
            require(is_defined, "an operand is not defined on every path")?;
        }
        for reg in function.definitions(inst) {
            require(self.defined_in[reg.index()].replace(current).is_none(), "a register is defined twice")?;
        }
        if let Some(edge) = function.edge(inst) {
            let is_backward = self.has_started[edge.target.index()];
            require(!is_backward || self.open_loops.contains(&edge.target), "an edge goes backwards")?;
            let earlier = self.entered_from[edge.target.index()];
            self.entered_from[edge.target.index()] = Some(self.common_dominator(earlier.unwrap_or(current)));
        }
        match inst.op {
            Op::Jump(_) | Op::Return(_) => self.current = None,
            Op::Branch(..) => self.start_under(current),
            _ => {}
        }
        Ok(())
    }

    /// The nearest stretch that dominates both this one and the last that started.
    fn common_dominator(&self, mut stretch: usize) -> usize {
        while !self.dominates[stretch] {
            stretch = self.parents[stretch];
        }
        stretch
    }

    fn start_under(&mut self, parent: usize) {
        let (common, mut left, mut entered) = (self.common_dominator(parent), self.parents.len() - 1, parent);
        while left != common {
            (self.dominates[left], left) = (false, self.parents[left]);
        }
        while entered != common {
            (self.dominates[entered], entered) = (true, self.parents[entered]);
        }
        self.current = Some(self.parents.len());
        self.parents.push(parent);
        self.dominates.push(true);
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Address, Builder, CONTEXT, Condition, Test, Width};
    use super::*;

    fn verdict(fill: impl FnOnce(&mut Builder, Address)) -> String {
        let mut builder = Builder::new(Machine::PLAIN, 0);
        fill(&mut builder, Address::at(CONTEXT, 0));
        builder.effect(Op::Return(0), &[]);
        builder.finish(0).verify().err().unwrap_or_default()
    }

    #[test]
    fn finds_wrong_classes_missing_operations_and_skipped_definitions() {
        let copy = |load, store| {
            verdict(|b, at| {
                let value = b.load(load, at);
                b.store(store, at, value);
            })
        };
        assert_eq!(copy(Load::Vector, Store::Vector), "");
        assert!(copy(Load::Scalar(4), Store::Vector).contains("wrong class"));
        assert!(copy(Load::Vector, Store::Block(2)).contains("no such operation"));
        let skipped = verdict(|b, at| {
            let (word, mut after) = (b.load(Load::Scalar(4), at), b.merge());
            b.go(Some(Test(Condition::Eq, Width::W64, word, CONTEXT)), &mut after, &[]);
            let value = b.load(Load::Vector, at);
            b.go(None, &mut after, &[]);
            b.start(after, 0);
            b.store(Store::Vector, at, value);
        });
        assert!(skipped.contains("not defined on every path"), "{skipped}");
    }
}
