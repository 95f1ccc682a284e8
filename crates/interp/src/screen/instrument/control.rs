//! Walks the blocks, carries taints along jumps, and follows each invocation through the barriers.

use spirkit_ir::{BlockId, Inst, InstId, Op, Pure, Scope, Space, Target, Terminator, Value};

use super::super::roots::Root;
use super::super::survey;
use super::super::{Declined, MOST_INSTRUCTIONS, Suspicion};
use super::{Instrumenter, Taint, add_global};

/// An odd multiplier, so that no step of the hash loses what came before.
const HASH_STEP: u64 = 0x9e37_79b1;

impl Instrumenter<'_, '_> {
    fn block(&mut self, id: BlockId, start: impl FnOnce(&mut Self)) -> Result<(), Declined> {
        let outer = std::mem::replace(&mut self.editor.block, id);
        let scope = self.private.enter();
        let insts = std::mem::take(&mut self.editor.function.blocks[id].insts);
        self.clocks.forget_fences();
        start(self);
        self.instructions(&insts)?;
        if let Terminator::Jump { target, values } = &self.function.blocks[id].terminator {
            let taints = self.all_taints(values);
            self.jumps.entry(*target).or_default().push((id, taints));
        }
        self.private.leave(scope);
        self.clocks.forget_fences();
        self.editor.block = outer;
        Ok(())
    }

    pub(super) fn instructions(&mut self, insts: &[InstId]) -> Result<(), Declined> {
        // The coverage mark of the current run of straight-line code.
        let mut mark = None;
        for &id in insts {
            let inst = &self.function.insts[id];
            self.editor.origin = inst.origin;
            if let Some(line) = inst.origin.line
                && self.request.options.coverage
            {
                let mark = *mark.get_or_insert_with(|| self.mark_coverage());
                self.lines.push((line, mark));
            }
            if self.function.is_construct(id) {
                self.construct(id, inst)?;
                mark = None;
            } else {
                self.instruction(id, inst)?;
            }
            if self.editor.function.insts.len() > 8 * MOST_INSTRUCTIONS {
                return Err("it is too large");
            }
        }
        Ok(())
    }

    fn instruction(&mut self, id: InstId, inst: &Inst) -> Result<(), Declined> {
        if self.is_in_exchange(inst) {
            self.editor.place(id);
            if survey::action(&inst.op).is_some() {
                self.count_access();
            }
            self.must_be_defined(&inst.args[1..]);
            return Ok(());
        }
        let overwritten = if let Op::Store(_) = inst.op { self.load_overwritten(inst.args[0]) } else { None };
        self.editor.place(id);
        match &inst.op {
            Op::Access | Op::Offset { .. } => self.derive_pointer(inst),
            &Op::Descriptor { non_uniform } => self.choose_descriptor(inst, non_uniform),
            Op::Load(_) | Op::Store(_) | Op::Atomic { .. } => self.access(id, inst, overwritten),
            Op::Image(op) => self.image(inst, op),
            &Op::Barrier { execution, order } => {
                if execution >= Some(Scope::Workgroup) {
                    self.add_to_history(id);
                }
                self.pass_barrier(execution, order);
                Ok(())
            }
            Op::Clock(_) | Op::Debug(_) => Ok(()),
            _ => self.computation(inst),
        }
    }

    /// The rasteriser's own accesses are right by construction, but for the values that the shader gives them.
    fn is_in_exchange(&self, inst: &Inst) -> bool {
        let exchange = self.request.options.exchange;
        if exchange.is_empty() || !matches!(inst.op, Op::Access | Op::Offset { .. } | Op::Load(_) | Op::Store(_)) {
            return false;
        }
        let Ok(Root::Global(global)) = self.root(inst.args[0]) else { return false };
        self.source.globals[global].binding.is_some_and(|binding| exchange.contains(&binding))
    }

    fn construct(&mut self, id: InstId, inst: &Inst) -> Result<(), Declined> {
        if let Op::Loop { body, continuing } = inst.op {
            self.editor.place(id);
            self.looped(id, inst, body, continuing)?;
        } else {
            self.must_be_defined(&inst.args);
            self.editor.place(id);
            let is_choice = inst.op.blocks().count() > 1;
            for arm in inst.op.blocks() {
                self.block(arm, |this| {
                    if is_choice {
                        this.note_arm(arm);
                    }
                })?;
            }
        }
        self.receive(Target::Exit(id), None);
        Ok(())
    }

    fn looped(&mut self, id: InstId, inst: &Inst, body: BlockId, continuing: BlockId) -> Result<(), Declined> {
        let params = &self.function.blocks[body].params;
        let first = self.all_taints(&inst.args);
        let count = |&param: &Value| (0..self.flat.count(self.function.values[param].ty)).map(move |at| (param, at));
        let scalars: Vec<(Value, usize)> = params.iter().flat_map(count).collect();
        let mut taints = Vec::new();
        for (scalar, first) in scalars.iter().zip(first) {
            if first.is_none() && !self.facts.carried.contains(scalar) {
                taints.push(None);
                continue;
            }
            let first = self.as_bool(first);
            self.editor.function.insts[id].args.push(first);
            taints.push(Some(self.editor.function.add_param(body, self.editor.ty(first))));
        }
        self.set_all_taints(params, &taints);
        self.block(body, |this| {
            if this.survey.loops_with_barriers.contains(&id) {
                this.add_to_history(id);
            }
        })?;
        self.receive(Target::Continue(id), Some(continuing));
        self.block(continuing, |_| {})?;
        for (block, next) in self.jumps.remove(&Target::Repeat(id)).unwrap_or_default() {
            for ((&scalar, param), next) in scalars.iter().zip(&taints).zip(next) {
                if param.is_some() {
                    self.carry(block, next);
                } else if next.is_some() {
                    self.facts.carried.insert(scalar);
                    self.facts.has_grown = true;
                }
            }
        }
        Ok(())
    }

    fn carry(&mut self, from: BlockId, taint: Taint) {
        let taint = self.as_bool(taint);
        if let Terminator::Jump { values, .. } = &mut self.editor.function.blocks[from].terminator {
            values.push(taint);
        }
    }

    /// Once every jump to a target has been seen, adds a result, or a parameter of `block`, for each taint they carry.
    fn receive(&mut self, target: Target, block: Option<BlockId>) {
        let jumps = self.jumps.remove(&target).unwrap_or_default();
        let Some((_, first)) = jumps.first() else { return };
        let mut taints = vec![None; first.len()];
        for (at, taint) in taints.iter_mut().enumerate() {
            let Some(carried) = jumps.iter().find_map(|(_, taints)| taints[at]) else { continue };
            let bool = self.editor.ty(carried);
            *taint = Some(match block {
                Some(block) => self.editor.function.add_param(block, bool),
                None => self.editor.function.add_result(target.construct(), bool),
            });
            for (from, taints) in &jumps {
                self.carry(*from, taints[at]);
            }
        }
        self.set_all_taints(self.function.receivers(target), &taints);
    }

    /// For a barrier, or an iteration of a loop that holds one.
    fn add_to_history(&mut self, inst: InstId) {
        let history = self.editor.load(self.state.history);
        let spread = self.editor.apply_to(Pure::IMul, history, HASH_STEP);
        let history = self.editor.apply_to(Pure::IAdd, spread, 2 * inst.index() as u64 + 2);
        self.editor.store(self.state.history, history);
    }

    /// No barrier was divergent if all invocations of the workgroup end with the same history.
    pub(super) fn compare_histories(&mut self) {
        if !self.survey.has_barriers {
            return;
        }
        let ty = self.editor.shader.pointer(Space::Workgroup, self.word);
        let shared = add_global(self.editor, ty);
        let shared = self.editor.global(shared);
        let own = self.editor.load(self.state.history);
        // Histories are even, and zero is for the first to end.
        let own = self.editor.apply_to(Pure::IAdd, own, 1);
        let (earlier, kept) = self.exchange(shared, own);
        let tests =
            [self.editor.test_against(Pure::INotEqual, earlier, 0), self.editor.test(Pure::INotEqual, &[earlier, own])];
        let differs = [self.editor.apply(Pure::LogicalAnd, &tests), self.editor.test(Pure::INotEqual, &[kept, own])];
        differs.into_iter().for_each(|differs| self.flag(Suspicion::Divergence, Some(differs)));
    }
}
