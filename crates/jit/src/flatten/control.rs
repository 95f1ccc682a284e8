//! Calls and constructs, as scopes, conditional blocks and loops.

use rustc_hash::FxHashMap;
use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{self as ir, BlockId, Case, InstId, Target, Terminator};
use spirkit_spirv::limits::MAX_KERNEL_VALUES;

use super::{Flattener, Frame, Item, Result, Scalars};
use crate::kernel::{Label, Value};

impl<'a> Flattener<'a> {
    pub(super) fn call(&mut self, id: ir::FunctionId, args: Vec<Item>) -> Result<Scalars> {
        let function = &self.shader.functions[id];
        let (opened, returns) = self.builder.open_scope();
        let locals = function.locals.iter().map(|(local, _)| self.declare_local(id, local)).collect::<Result<_>>()?;
        let items = vec![None; function.values.len()];
        let mut frame = Frame { function, items, locals, targets: FxHashMap::default(), returns };
        for (param, arg) in function.blocks[function.body].params.iter().zip(args) {
            frame.items[param.index()] = Some(arg);
        }
        self.block(&mut frame, function.body)?;
        let words = self.builder.close_scope(opened, returns).unwrap_or_default();
        Ok(function.result.map_or_else(Scalars::new, |ty| self.take_words(ty, &mut words.into_iter())))
    }

    fn block(&mut self, frame: &mut Frame<'a>, id: BlockId) -> Result<()> {
        let block = &frame.function.blocks[id];
        for &inst in &block.insts {
            self.inst(frame, inst)?;
            if self.builder.has_ended() {
                return Ok(());
            }
            if self.builder.kernel.nodes.len() > MAX_KERNEL_VALUES {
                return self.refuse(format_args!("a shader of over {MAX_KERNEL_VALUES} scalar operations"));
            }
        }
        let (label, words) = match &block.terminator {
            Terminator::Jump { target: target @ Target::FallThrough(_), .. } => {
                (frame.targets[target], vec![self.builder.word(!0)])
            }
            Terminator::Jump { target, values } => (frame.targets[target], self.words(frame, values)),
            Terminator::Return(value) => (frame.returns, self.words(frame, value.as_slice())),
            Terminator::Discard | Terminator::Unreachable => {
                let mut words = Vec::new();
                if let Some(ty) = frame.function.result {
                    let zeros = self.zeros(ty);
                    self.append_words(ty, &zeros, &mut words);
                }
                (frame.returns, words)
            }
        };
        self.builder.jump(label, words);
        Ok(())
    }

    fn words(&mut self, frame: &Frame<'a>, values: &[ir::Value]) -> Vec<Value> {
        let mut words = Vec::new();
        for &value in values {
            let scalars = self.scalars(frame, value);
            self.append_words(frame.function.values[value].ty, &scalars, &mut words);
        }
        words
    }

    fn bind(&mut self, frame: &mut Frame<'a>, values: &[ir::Value], words: &[Value]) {
        let mut words = words.iter().copied();
        for &value in values {
            let scalars = self.take_words(frame.function.values[value].ty, &mut words);
            frame.items[value.index()] = Some(Item::Scalars(scalars));
        }
    }

    /// Runs `fill` in a scope that `target` names, and gives the scope's results if control gets past it.
    fn scope(
        &mut self,
        frame: &mut Frame<'a>,
        target: Target,
        fill: impl FnOnce(&mut Self, &mut Frame<'a>, Label) -> Result<()>,
    ) -> Result<Option<Vec<Value>>> {
        let (opened, label) = self.builder.open_scope();
        frame.targets.insert(target, label);
        fill(self, frame, label)?;
        Ok(self.builder.close_scope(opened, label))
    }

    /// Runs `fill` in the scope that the construct's exits leave, and binds its results.
    pub(super) fn construct(
        &mut self,
        frame: &mut Frame<'a>,
        id: InstId,
        fill: impl FnOnce(&mut Self, &mut Frame<'a>) -> Result<()>,
    ) -> Result<()> {
        if let Some(words) = self.scope(frame, Target::Exit(id), |this, frame, _| fill(this, frame))? {
            self.bind(frame, &frame.function.insts[id].results, &words);
        }
        Ok(())
    }

    pub(super) fn conditional(
        &mut self,
        frame: &mut Frame<'a>,
        id: InstId,
        then: BlockId,
        otherwise: BlockId,
    ) -> Result<()> {
        // The arm that jumps further out becomes the conditional block. The other then needs no scope of its own.
        let distance = |arm: BlockId| match frame.function.blocks[arm].terminator {
            Terminator::Jump { target, .. } if target == Target::Exit(id) => {
                usize::from(!frame.function.blocks[arm].insts.is_empty())
            }
            Terminator::Jump { target: Target::Continue(_) | Target::Repeat(_), .. } => 2,
            _ => 3,
        };
        let mut condition = self.scalar(frame, frame.function.insts[id].args[0]).low;
        let mut arms = [then, otherwise];
        if distance(otherwise) > distance(then) {
            condition = self.builder.not(condition);
            arms.reverse();
        }
        if let Some(opened) = self.builder.open_when(condition) {
            self.block(frame, arms[0])?;
            self.builder.close_when(opened, condition);
        }
        if self.builder.has_ended() { Ok(()) } else { self.block(frame, arms[1]) }
    }

    /// Each case is skipped by the lanes that neither match it nor fell into it.
    pub(super) fn switch(&mut self, frame: &mut Frame<'a>, id: InstId, cases: &[Case]) -> Result<()> {
        let selector = frame.function.insts[id].args[0];
        let ty = self.type_of(frame, selector).scalar().map_or(Num::I32, |scalar| scalar.num());
        let (selector, no) = (self.scalar(frame, selector), self.builder.word(0));
        let matches = |this: &mut Self, selectors: &mut dyn Iterator<Item = &u64>| {
            selectors.fold(no, |any, &bits| {
                let constant = this.builder.constant(ty, bits);
                let equal = this.builder.apply(Prim::Eq, ty, &[selector, constant]);
                this.builder.int(Prim::Or, any, equal.low)
            })
        };
        let Some((last, rest)) = cases.split_last() else { return Ok(()) };
        let mut fell = no;
        for (at, case) in rest.iter().enumerate() {
            // Lanes of earlier cases have left or fallen through, so the default takes all that no later case does.
            let chosen = if case.is_default {
                let later = matches(self, &mut cases[at + 1..].iter().flat_map(|case| &case.selectors));
                self.builder.not(later)
            } else {
                matches(self, &mut case.selectors.iter())
            };
            let enters = self.builder.int(Prim::Or, chosen, fell);
            let words = self.scope(frame, Target::FallThrough(id), |this, frame, label| {
                if let Some(opened) = this.builder.open_when(enters) {
                    this.block(frame, case.block)?;
                    this.builder.close_when(opened, enters);
                }
                this.builder.jump(label, vec![no]);
                Ok(())
            })?;
            let Some(words) = words else { return Ok(()) };
            fell = words[0];
        }
        self.block(frame, last.block)
    }

    pub(super) fn looped(
        &mut self,
        frame: &mut Frame<'a>,
        id: InstId,
        body: BlockId,
        continuing: BlockId,
    ) -> Result<()> {
        let (inst, blocks) = (&frame.function.insts[id], &frame.function.blocks);
        let first = self.words(frame, &inst.args);
        let (opened, params) = self.builder.open_loop(first.len());
        self.bind(frame, &blocks[body].params, &params);
        let next = self.scope(frame, Target::Repeat(id), |this, frame, _| {
            let Some(words) = this.scope(frame, Target::Continue(id), |this, frame, _| this.block(frame, body))? else {
                return Ok(());
            };
            this.bind(frame, &blocks[continuing].params, &words);
            this.block(frame, continuing)
        })?;
        self.builder.close_loop(opened, [params, first, next.unwrap_or_default()], inst.origin);
        Ok(())
    }
}
