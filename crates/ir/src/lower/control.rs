//! Turns nested constructs into blocks and branches.
//!
//! Each construct gets a merge block, and what its jumps carry becomes phis there. No block is written that a branch can
//! do without: an arm that only jumps is the branch's target itself, a *guard* such as `if (done) break;` needs no merge
//! block, a loop's header holds the start of its body, and the body's last block is the continue target where it may be.

use rustc_hash::FxHashMap;
use spirkit_spirv::{self as spirv, Id, InstIndex, binary};

use super::declarations::{Declarations, literal};
use super::exits::is_guard;
use super::instructions::{Landing, Writer, Written, check_length};
use super::positions::Positions;
use crate::error::Result;
use crate::stack::deeper;
use crate::{BlockId, Case, Function, Hint, InstId, Op, Scalar, Target, Terminator, Value};

/// The words of a function, from its `OpFunction` to its `OpFunctionEnd`.
pub(super) fn write<'a>(
    declarations: &mut Declarations<'a>,
    positions: &mut Positions<'a>,
    function: &'a Function,
) -> Result<Vec<u32>> {
    let mut words = declarations.module.inst(InstIndex(function.origin.instruction)).words().to_vec();
    let mut writer = Writer {
        current: Written { label: declarations.new_id(), ..Written::default() },
        declarations,
        positions,
        function,
        ids: vec![Id(0); function.values.len()],
        variables: Vec::new(),
        done: Vec::new(),
        landings: FxHashMap::default(),
        open_loop: None,
        continue_operands: FxHashMap::default(),
        locals: FxHashMap::default(),
        sampled_images: FxHashMap::default(),
        sampled_in: FxHashMap::default(),
    };
    for &parameter in &function.blocks[function.body].params {
        binary::push_instruction(&mut words, spirv::Op::FunctionParameter, &writer.define(parameter)?);
    }
    writer.block(function.body)?;
    writer.start(Id(0));
    writer.done[0].phis = writer.variables;
    for block in writer.done {
        binary::push_instruction(&mut words, spirv::Op::Label, &[block.label.0]);
        words.extend(block.phis.into_iter().chain(block.words));
    }
    binary::push_instruction(&mut words, spirv::Op::FunctionEnd, &[]);
    Ok(words)
}

impl Writer<'_, '_> {
    fn start(&mut self, label: Id) {
        self.done.push(std::mem::replace(&mut self.current, Written { label, ..Written::default() }));
    }

    fn prepare_landing(&mut self, target: Target) -> Id {
        let label = self.declarations.new_id();
        self.landings.insert(target, Landing { label, incoming: Vec::new() });
        label
    }

    /// Notes a branch from the current block, and returns the label that it goes to.
    fn edge(&mut self, target: Target, values: &[Value]) -> Result<Id> {
        let ids = self.ids_of(values)?;
        let landing = self.landings.entry(target).or_default();
        landing.incoming.push((self.current.label, ids));
        Ok(landing.label)
    }

    /// Starts the block that the jumps to `target` lead to. A value that they all agree on needs no phi.
    fn land(&mut self, target: Target) -> Result {
        let Landing { label, incoming } = self.landings.remove(&target).unwrap_or_default();
        self.start(label);
        self.current.is_merge = matches!(target, Target::Exit(_));
        for (at, &value) in self.function.receivers(target).iter().enumerate() {
            match incoming.first() {
                Some((_, first)) if incoming.iter().all(|(_, other)| other[at] == first[at]) => {
                    self.ids[value.index()] = first[at]
                }
                Some(_) => {
                    let head = self.define(value)?;
                    push_phi(&mut self.current.phis, head, &incoming, at)?;
                }
                None => {
                    let ty = self.declarations.ty(self.function.values[value].ty)?;
                    self.ids[value.index()] = self.declarations.declare(spirv::Op::Undef, Some(ty), &[]);
                }
            }
        }
        Ok(())
    }

    /// Ends the block with a branch that has no merge instruction, other than that of the loop which the block heads.
    fn branch(&mut self, op: spirv::Op, operands: &[u32]) -> Result {
        if let Some(id) = self.open_loop.take() {
            let targets = [Target::Exit(id), Target::Continue(id)].map(|target| self.landings[&target].label.0);
            let origin = self.declarations.module.inst(InstIndex(self.function.insts[id].origin.instruction));
            let control = if origin.op() == spirv::Op::LoopMerge { &origin.args()[2..] } else { &[0] };
            self.continue_operands.insert(id, (self.done.len(), self.current.words.len() + 2));
            self.push(spirv::Op::LoopMerge, &[&targets, control].concat())?;
        }
        self.push(op, operands)
    }

    /// A loop's header can only end in a plain branch, so anything else needs a block after it.
    fn leave_header(&mut self) -> Result {
        if self.open_loop.is_some() {
            let label = self.declarations.new_id();
            self.branch(spirv::Op::Branch, &[label.0])?;
            self.start(label);
        }
        Ok(())
    }

    fn block(&mut self, block: BlockId) -> Result {
        deeper(|| self.rest_of(block, 0))
    }

    /// Writes a block from one of its instructions on.
    fn rest_of(&mut self, block: BlockId, first: usize) -> Result {
        let block = &self.function.blocks[block];
        for (at, &inst) in block.insts.iter().enumerate().skip(first) {
            let is_last = at + 1 == block.insts.len();
            if self.statement(inst, is_last.then_some(&block.terminator))? {
                return Ok(());
            }
        }
        if !matches!(block.terminator, Terminator::Jump { .. }) {
            self.leave_header()?;
        }
        if let Terminator::Return(_) = block.terminator {
            self.advance(block.origin);
        }
        match &block.terminator {
            Terminator::Jump { target, values } => {
                let label = self.edge(*target, values)?;
                self.branch(spirv::Op::Branch, &[label.0])
            }
            Terminator::Return(None) => self.push(spirv::Op::Return, &[]),
            &Terminator::Return(Some(value)) => {
                self.id(value).and_then(|id| self.push(spirv::Op::ReturnValue, &[id.0]))
            }
            Terminator::Discard => self.push(spirv::Op::Kill, &[]),
            Terminator::Unreachable => self.push(spirv::Op::Unreachable, &[]),
        }
    }

    /// Writes an instruction, and says whether that ended its block. `next` is the terminator, if that follows.
    fn statement(&mut self, id: InstId, next: Option<&Terminator>) -> Result<bool> {
        match &self.function.insts[id].op {
            &Op::If { then, otherwise } if is_guard(self.function, id) => {
                return self.guard(id, [then, otherwise], next);
            }
            &Op::If { then, otherwise } => self.selection(id, [then, otherwise])?,
            Op::Switch(cases) => self.switch(id, cases)?,
            &Op::Loop { body, continuing } => self.repetition(id, body, continuing)?,
            Op::Opaque(opaque) if opaque.op.is_terminator() => {
                self.leave_header()?;
                return self.instruction(id).map(|()| true);
            }
            _ => self.instruction(id)?,
        }
        Ok(false)
    }

    fn guard(&mut self, id: InstId, arms: [BlockId; 2], next: Option<&Terminator>) -> Result<bool> {
        let inst = &self.function.insts[id];
        let mut ends = arms.map(|arm| &self.function.blocks[arm].terminator);
        let onward = ends.iter().position(|end| end.target() == Some(Target::Exit(id)));
        let mut continues = onward;
        if let (Some(side), Some(next @ Terminator::Jump { .. })) = (onward, next) {
            (ends[side], continues) = (next, None);
        }
        // A branch may not name one block twice.
        let apart = if ends[0].target() == ends[1].target() { Some(onward.unwrap_or(1)) } else { continues };
        let mut labels = [Id(0); 2];
        for (side, end) in ends.into_iter().enumerate() {
            labels[side] = match end {
                Terminator::Jump { target, values } if apart != Some(side) => self.edge(*target, values)?,
                _ => self.declarations.new_id(),
            };
        }
        let condition = self.id(inst.args[0])?;
        self.advance(inst.origin);
        self.branch(spirv::Op::BranchConditional, &[condition.0, labels[0].0, labels[1].0])?;
        let Some(side) = apart else { return Ok(true) };
        self.start(labels[side]);
        if onward.is_none() {
            self.block(arms[side])?;
        }
        Ok(onward.is_none())
    }

    /// Writes `OpSelectionMerge`, and returns the construct's condition or selector.
    fn begin_selection(&mut self, id: InstId) -> Result<Id> {
        self.leave_header()?;
        let inst = &self.function.insts[id];
        let (operand, merge) = (self.id(inst.args[0])?, self.prepare_landing(Target::Exit(id)));
        let control = match inst.hint {
            Hint::None => spirv::SelectionControl::None,
            Hint::Expand => spirv::SelectionControl::Flatten,
            Hint::Keep => spirv::SelectionControl::DontFlatten,
        };
        self.advance(inst.origin);
        self.push(spirv::Op::SelectionMerge, &[merge.0, control.0]).map(|()| operand)
    }

    /// What an arm or a case carries to the end of its construct, if that is all that it does.
    fn only_exits(&self, construct: InstId, block: BlockId) -> Option<&[Value]> {
        let block = &self.function.blocks[block];
        let is_exit = block.terminator.target() == Some(Target::Exit(construct));
        (is_exit && block.insts.is_empty()).then(|| block.terminator.values())
    }

    fn selection(&mut self, id: InstId, arms: [BlockId; 2]) -> Result {
        let condition = self.begin_selection(id)?;
        let direct = arms.iter().rposition(|&arm| self.only_exits(id, arm).is_some());
        let mut labels = [Id(0); 2];
        for (side, arm) in arms.into_iter().enumerate() {
            labels[side] = if direct == Some(side) {
                self.edge(Target::Exit(id), self.function.blocks[arm].terminator.values())?
            } else {
                self.declarations.new_id()
            };
        }
        self.push(spirv::Op::BranchConditional, &[condition.0, labels[0].0, labels[1].0])?;
        for side in (0..2).filter(|&side| direct != Some(side)) {
            self.start(labels[side]);
            self.block(arms[side])?;
        }
        self.land(Target::Exit(id))
    }

    fn switch(&mut self, id: InstId, cases: &[Case]) -> Result {
        let (selector, function) = (self.begin_selection(id)?, self.function);
        let scalar = self.declarations.shader.types[function.values[function.insts[id].args[0]].ty].scalar();
        let falls = |block: BlockId| {
            let guards = function.blocks[block].insts.iter().flat_map(|&inst| function.insts[inst].op.blocks());
            guards
                .chain([block])
                .any(|block| function.blocks[block].terminator.target() == Some(Target::FallThrough(id)))
        };
        // The header is one predecessor, so all the cases that go straight to the merge block must carry the same.
        let (merge, mut carried, mut labels) = (self.landings[&Target::Exit(id)].label, None, Vec::new());
        for (at, case) in cases.iter().enumerate() {
            let is_fallen_into = at > 0 && falls(cases[at - 1].block);
            let values = function.blocks[case.block].terminator.values();
            let is_direct = self.only_exits(id, case.block).is_some()
                && !is_fallen_into
                && *carried.get_or_insert(values) == values;
            labels.push(if is_direct { merge } else { self.declarations.new_id() });
        }
        if let Some(values) = carried {
            self.edge(Target::Exit(id), values)?;
        }
        let mut operands = vec![selector.0, 0];
        for (case, label) in cases.iter().zip(&labels) {
            if case.is_default {
                operands[1] = label.0;
            }
            for &value in &case.selectors {
                operands.extend(literal(scalar.unwrap_or(Scalar::U32), value));
                operands.push(label.0);
            }
        }
        self.push(spirv::Op::Switch, &operands)?;
        for (at, case) in cases.iter().enumerate().filter(|&(at, _)| labels[at] != merge) {
            let label = labels.get(at + 1).copied().unwrap_or_default();
            self.landings.insert(Target::FallThrough(id), Landing { label, incoming: Vec::new() });
            self.start(labels[at]);
            self.block(case.block)?;
        }
        self.land(Target::Exit(id))
    }

    fn repetition(&mut self, id: InstId, body: BlockId, continuing: BlockId) -> Result {
        let (function, repeat) = (self.function, Target::Repeat(id));
        let header = self.prepare_landing(repeat);
        self.edge(repeat, &function.insts[id].args)?;
        self.branch(spirv::Op::Branch, &[header.0])?;
        self.start(header);
        let header = self.done.len();
        let phis = function.blocks[body].params.iter().map(|&param| self.define(param)).collect::<Result<Vec<_>>>()?;
        self.prepare_landing(Target::Exit(id));
        self.prepare_landing(Target::Continue(id));
        self.open_loop = Some(id);
        deeper(|| self.iteration(id, body, continuing))?;
        self.land(Target::Exit(id))?;
        let incoming = self.landings.remove(&repeat).unwrap_or_default().incoming;
        phis.into_iter()
            .enumerate()
            .try_for_each(|(at, head)| push_phi(&mut self.done[header].phis, head, &incoming, at))
    }

    /// A loop's body and its continuing block.
    fn iteration(&mut self, id: InstId, body: BlockId, continuing: BlockId) -> Result {
        let (function, onward) = (self.function, Target::Continue(id));
        let (insts, end, tail) =
            (&function.blocks[body].insts, &function.blocks[body].terminator, &function.blocks[continuing]);
        // Where nothing follows it, a last guard that leaves the loop is the test at the back edge.
        let tests_last = tail.insts.is_empty() && insts.last().is_some_and(|&last| self.is_break(last, id));
        let straight = insts.len().saturating_sub(usize::from(tests_last || end.target() != Some(onward)));
        for &inst in &insts[..straight] {
            self.statement(inst, None)?;
        }
        if end.target() == Some(onward) && self.continue_here(id, continuing) {
            for (&param, &value) in tail.params.iter().zip(end.values()) {
                self.ids[param.index()] = self.id(value)?;
            }
            return match insts.get(straight) {
                Some(&test) => self.statement(test, Some(&tail.terminator)).map(drop),
                None => self.block(continuing),
            };
        }
        self.rest_of(body, straight)?;
        let is_reached = !self.landings[&onward].incoming.is_empty();
        self.land(onward)?;
        if is_reached {
            return self.block(continuing);
        }
        // Every loop needs a back edge, even one that is never taken.
        let header = self.edge(Target::Repeat(id), &function.blocks[body].params)?;
        self.branch(spirv::Op::Branch, &[header.0])
    }

    fn is_break(&self, inst: InstId, of: InstId) -> bool {
        let mut targets =
            self.function.insts[inst].op.blocks().map(|arm| self.function.blocks[arm].terminator.target());
        is_guard(self.function, inst)
            && targets.all(|target| [Some(Target::Exit(inst)), Some(Target::Exit(of))].contains(&target))
            && self.function.insts[inst].op.blocks().any(|arm| self.only_exits(inst, arm).is_some())
    }

    /// Makes the current block the loop's continue target, if it may be that.
    fn continue_here(&mut self, id: InstId, continuing: BlockId) -> bool {
        let tail = &self.function.blocks[continuing].insts;
        let is_one_block = tail.iter().rev().enumerate().all(|(from_end, &inst)| {
            !self.function.is_construct(inst) || (from_end == 0 && is_guard(self.function, inst))
        });
        let Some(landing) = self.landings.get_mut(&Target::Continue(id)) else { return false };
        if self.current.is_merge || !landing.incoming.is_empty() || (self.open_loop.is_some() && !is_one_block) {
            return false;
        }
        landing.label = self.current.label;
        if let Some(&(block, word)) = self.continue_operands.get(&id) {
            self.done[block].words[word] = landing.label.0;
        }
        true
    }
}

/// `head` is the phi's type and id, and `at` its position among what the branches carry.
fn push_phi(words: &mut Vec<u32>, head: [u32; 2], incoming: &[(Id, Vec<Id>)], at: usize) -> Result {
    let operands: Vec<_> =
        head.into_iter().chain(incoming.iter().flat_map(|(from, ids)| [ids[at].0, from.0])).collect();
    check_length(spirv::Op::Phi, &operands).map(|()| binary::push_instruction(words, spirv::Op::Phi, &operands))
}
