//! Turns the graph of blocks into nested constructs.
//!
//! A construct makes its merge block, its continue target or its cases *targets* while it is open. A branch to a
//! target is a jump; any other branch simply goes on in the current block, which is possible once for each block.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_spirv::{self as spirv, Id, Inst};

use super::body::{Body, Values, hint_of};
use super::graph::{Graph, NodeId};
use crate::error::{Locate, Result, malformed, unsupported};
use crate::stack::deeper;
use crate::{
    BlockId, Case, Decorations, InstId, Local, MemoryAccess, Op, Scalar, Space, Target, Terminator, TypeId, Value,
    ValueDef,
};

/// A block to lift next, with the values of its phis.
struct Arrival<'m> {
    node: NodeId<'m>,
    values: Vec<Value>,
}

/// `None` once the current block has its terminator.
type Next<'m> = Result<Option<Arrival<'m>>>;

/// The cases of a switch that lead to one block.
struct Arm<'m> {
    node: NodeId<'m>,
    selectors: Vec<u64>,
    is_default: bool,
    /// For one that another falls into: the variables that stand for its phis.
    variables: Option<Values>,
}

impl<'m> Body<'_, 'm> {
    pub fn lift_blocks(&mut self) -> Result {
        self.region(Some(Arrival { node: Graph::ENTRY, values: Vec::new() }))
    }

    /// Lifts blocks into the current one until it ends.
    fn region(&mut self, mut next: Option<Arrival<'m>>) -> Result {
        while let Some(Arrival { node, values }) = next {
            let block = &self.graph.nodes[node];
            if std::mem::replace(&mut self.visited[node.index()], true) {
                return Err(unstructured(block.label)).at(self.origin);
            }
            next = match block.merge {
                Some(merge) if merge.op() == spirv::Op::LoopMerge => self.lift_loop(node, merge, &values).at(merge)?,
                _ => self.contents(node, &values)?,
            };
        }
        Ok(())
    }

    /// Adds a block to a construct, and lifts into it what `start` leads to.
    fn nested(&mut self, owner: InstId, start: impl FnOnce(&mut Self) -> Next<'m>) -> Result<BlockId> {
        let (origin, outer) = (self.origin, self.open(owner)?);
        deeper(|| start(self).and_then(|next| self.region(next)))?;
        self.origin = origin;
        Ok(self.close(outer))
    }

    fn contents(&mut self, node: NodeId<'m>, phi_values: &[Value]) -> Next<'m> {
        let block = &self.graph.nodes[node];
        block.phis.iter().zip(phi_values).for_each(|(&phi, &value)| self.define(phi, value));
        self.lift_instructions(block)?;
        self.origin.instruction = block.terminator.index().0;
        let merge = match block.merge {
            Some(merge) if merge.op() == spirv::Op::SelectionMerge => self.own_merge(merge)?,
            _ => None,
        };
        let terminator = block.terminator;
        let is_selection = terminator.op() == spirv::Op::Switch
            || terminator.op() == spirv::Op::BranchConditional && terminator.id(1) != terminator.id(2);
        if block.joins.is_empty() && is_selection {
            return self.lift_terminator(node, merge).at(terminator);
        }
        let mut meetings: Vec<_> = block.joins.iter().copied().chain(merge).collect();
        meetings.sort_by_key(|&meeting| self.graph.nodes[meeting].rank);
        self.enclose(node, &meetings).at(terminator)
    }

    /// The merge block of a construct, unless an enclosing one has claimed it.
    fn own_merge(&self, merge: Inst<'m>) -> Result<Option<NodeId<'m>>> {
        let node = self.graph.node(merge.id(0)).at(merge)?;
        Ok(self.targets[node.index()].is_none().then_some(node))
    }

    /// Lifts a terminator inside a switch of one case for each block where paths meet, the last of those outermost.
    fn enclose(&mut self, node: NodeId<'m>, meetings: &[NodeId<'m>]) -> Next<'m> {
        let Some((&last, earlier)) = meetings.split_first() else { return self.lift_terminator(node, None) };
        let zero = self.scalar(Scalar::U32, 0);
        let inst = self.begin(Op::Switch(Vec::new()), &[zero], Some(last));
        let block = self.nested(inst, |this| this.enclose(node, earlier))?;
        self.function.insts[inst].op = Op::Switch(vec![Case { selectors: Vec::new(), is_default: true, block }]);
        self.finish(inst, Some(last))
    }

    fn begin(&mut self, placeholder: Op, args: &[Value], merge: Option<NodeId<'m>>) -> InstId {
        let inst = self.effect(placeholder, args);
        if let Some(merge) = merge {
            self.targets[merge.index()] = Some(Target::Exit(inst));
        }
        inst
    }

    /// Gives a construct its blocks, and the hint of its header.
    fn complete(&mut self, inst: InstId, op: Op, header: NodeId<'m>) {
        let (construct, merge) = (&mut self.function.insts[inst], self.graph.nodes[header].merge);
        // A loop's header may also end in a selection, to which the loop's hint does not apply.
        if let Some(merge) = merge
            && (merge.op() == spirv::Op::LoopMerge) == matches!(op, Op::Loop { .. })
        {
            construct.hint = hint_of(merge);
        }
        construct.op = op;
    }

    /// Goes on after a construct, if anything leaves it by its own exit.
    fn finish(&mut self, inst: InstId, merge: Option<NodeId<'m>>) -> Next<'m> {
        let arrival = match merge {
            Some(node) => {
                self.targets[node.index()] = None;
                self.receive(node, Target::Exit(inst), |this, ty| this.function.add_result(inst, ty))?
            }
            None => None,
        };
        if arrival.is_none() {
            self.terminate(Terminator::Unreachable);
        }
        Ok(arrival)
    }

    /// Makes a value for each phi of the block that the jumps to `target` lead to, if there are any such jumps.
    fn receive(&mut self, node: NodeId<'m>, target: Target, add: impl Fn(&mut Self, TypeId) -> Value) -> Next<'m> {
        let Some(&first) = self.scopes.jumps_to(target).first() else { return Ok(None) };
        let mut values = Vec::new();
        for (index, &phi) in self.graph.nodes[node].phis.iter().enumerate() {
            let ty = self.lifter.value_type(phi).at(phi)?;
            values.push(add(self, ty));
            self.decorate(phi, values[index]);
            if let Some(&sent) = self.function.blocks[first].terminator.values().get(index) {
                self.inherit_qualifiers(values[index], sent);
            }
        }
        Ok(Some(Arrival { node, values }))
    }

    fn phi_values(&mut self, from: NodeId<'m>, to: NodeId<'m>) -> Result<Vec<Value>> {
        let phis = self.graph.nodes[to].phis.iter();
        phis.map(|&phi| {
            let value = self.value(self.graph.incoming(phi, from)?).at(phi)?;
            let ty = self.lifter.value_type(phi).at(phi)?;
            Ok(self.coerce(value, ty))
        })
        .collect()
    }

    fn branch(&mut self, from: NodeId<'m>, to: NodeId<'m>) -> Next<'m> {
        let mut values = self.phi_values(from, to)?;
        let Some(target) = self.targets[to.index()] else { return Ok(Some(Arrival { node: to, values })) };
        if let Target::FallThrough(switch) = target {
            let variables = self.phi_variables.get(&to).cloned().unwrap_or_default();
            self.store_all(&variables, &std::mem::take(&mut values));
            if self.fall_throughs.insert(switch, to).is_some_and(|other| other != to) {
                return Err(malformed("a case falls through to two others"));
            }
        }
        self.terminate(Terminator::Jump { target, values });
        Ok(None)
    }

    fn lift_terminator(&mut self, node: NodeId<'m>, merge: Option<NodeId<'m>>) -> Next<'m> {
        let inst = self.graph.nodes[node].terminator;
        match inst.op() {
            spirv::Op::Branch => self.branch(node, self.graph.node(inst.id(0))?),
            spirv::Op::BranchConditional => self.lift_conditional(node, inst, merge),
            spirv::Op::Switch => self.lift_switch(node, inst, merge),
            _ => self.lift_ending(inst).map(|()| None),
        }
    }

    fn lift_ending(&mut self, inst: Inst<'m>) -> Result {
        let terminator = match inst.op() {
            spirv::Op::Return => Terminator::Return(None),
            spirv::Op::ReturnValue => {
                let value = self.operand(inst, 0)?;
                Terminator::Return(Some(self.function.result.map_or(value, |ty| self.coerce(value, ty))))
            }
            spirv::Op::Kill | spirv::Op::TerminateInvocation if self.lifter.whole.is_none() => Terminator::Discard,
            spirv::Op::Unreachable => Terminator::Unreachable,
            _ if self.lifter.carry_unknown => {
                self.carry_instruction(inst)?;
                Terminator::Unreachable
            }
            op => return Err(unsupported(op)),
        };
        self.terminate(terminator);
        Ok(())
    }

    fn lift_conditional(&mut self, node: NodeId<'m>, branch: Inst<'m>, merge: Option<NodeId<'m>>) -> Next<'m> {
        let sides = [self.graph.node(branch.id(1))?, self.graph.node(branch.id(2))?];
        if sides[0] == sides[1] {
            return self.branch(node, sides[0]);
        }
        // Where one side jumps away, the other follows the `If` rather than nesting in it.
        let onward = match sides.map(|side| self.targets[side.index()].is_some()) {
            [true, false] if merge.is_none() => Some(sides[1]),
            [false, true] if merge.is_none() => Some(sides[0]),
            _ => None,
        };
        let condition = self.operand(branch, 0)?;
        let inst = self.begin(Op::Switch(Vec::new()), &[condition], merge);
        let mut blocks = [self.block; 2];
        for (block, side) in blocks.iter_mut().zip(sides) {
            *block = self.nested(inst, |this| {
                if onward != Some(side) {
                    return this.branch(node, side);
                }
                this.terminate(Terminator::Jump { target: Target::Exit(inst), values: Vec::new() });
                Ok(None)
            })?;
        }
        self.complete(inst, Op::If { then: blocks[0], otherwise: blocks[1] }, node);
        match onward {
            Some(side) => self.branch(node, side),
            None => self.finish(inst, merge),
        }
    }

    fn lift_loop(&mut self, header: NodeId<'m>, declaration: Inst<'m>, first_values: &[Value]) -> Next<'m> {
        let (merge, latch) = (self.own_merge(declaration)?, self.graph.node(declaration.id(1))?);
        self.place_at_loop(header, declaration);
        let inst = self.begin(Op::Loop { body: self.block, continuing: self.block }, first_values, merge);
        if self.targets[latch.index()].replace(Target::Continue(inst)).is_some() {
            return Err(malformed("the continue target already belongs to another construct"));
        }
        let body = self.nested(inst, |this| {
            let mut params = Vec::new();
            for (&first, &phi) in first_values.iter().zip(&this.graph.nodes[header].phis) {
                let param = this.function.add_param(this.block, this.type_id(first));
                this.inherit_qualifiers(param, first);
                this.decorate(phi, param);
                params.push(param);
            }
            this.contents(header, &params)
        })?;
        self.targets[latch.index()] = None;
        self.targets[header.index()] = Some(Target::Repeat(inst));
        let continuing = self.nested(inst, |this| {
            match this.receive(latch, Target::Continue(inst), |this, ty| this.function.add_param(this.block, ty))? {
                Some(Arrival { values, .. }) if latch == header => {
                    this.terminate(Terminator::Jump { target: Target::Repeat(inst), values });
                    Ok(None)
                }
                arrival => Ok(arrival),
            }
        })?;
        self.targets[header.index()] = None;
        self.complete(inst, Op::Loop { body, continuing }, header);
        self.finish(inst, merge)
    }

    /// A loop comes from its merge instruction, and from the last line named before that.
    fn place_at_loop(&mut self, header: NodeId<'m>, declaration: Inst<'m>) {
        let (module, block) = (self.lifter.module, &self.graph.nodes[header]);
        let before =
            (block.contents.start..declaration.index().0).rev().map(|index| module.inst(spirv::InstIndex(index)));
        self.origin.line = before.chain(block.line).find_map(|inst| self.lifter.line(inst)).flatten();
        self.origin.instruction = declaration.index().0;
    }

    fn lift_switch(&mut self, node: NodeId<'m>, switch: Inst<'m>, merge: Option<NodeId<'m>>) -> Next<'m> {
        let selector = self.operand(switch, 0)?;
        let mut arms = self.arms(switch, selector)?;
        self.send_to_shared_arms(node, &mut arms, merge)?;
        let inst = self.begin(Op::Switch(Vec::new()), &[selector], merge);
        let mut shared = FxHashMap::default();
        for (index, arm) in arms.iter().enumerate().filter(|(_, arm)| arm.variables.is_some()) {
            self.targets[arm.node.index()] = Some(Target::FallThrough(inst));
            shared.insert(arm.node, index);
        }
        let mut cases = Vec::new();
        for first in 0..arms.len() {
            let mut next = arms[first].variables.is_none().then_some(first);
            while let Some(index) = next {
                let arm = &mut arms[index];
                let block = self.nested(inst, |this| this.enter_arm(node, arm))?;
                cases.push(Case { selectors: std::mem::take(&mut arm.selectors), is_default: arm.is_default, block });
                next = self.fall_throughs.remove(&inst).and_then(|fallen_into| shared.remove(&fallen_into));
            }
        }
        if let Some(&index) = shared.values().min() {
            return Err(unstructured(self.graph.nodes[arms[index].node].label));
        }
        self.complete(inst, Op::Switch(cases), node);
        self.finish(inst, merge)
    }

    /// The arms in the order of their blocks.
    fn arms(&mut self, switch: Inst<'m>, selector: Value) -> Result<Vec<Arm<'m>>> {
        let mask = self.type_of(selector).scalar().map_or(0, |scalar| scalar.num().mask());
        let mut cases = vec![(self.graph.node(switch.id(1))?, None)];
        let mut seen = FxHashSet::default();
        for operand in (2..switch.operand_count()).step_by(2) {
            let value = switch.operand(operand).map_or(0, |literal| literal.bits()) & mask;
            if seen.insert(value) {
                cases.push((self.graph.node(switch.id(operand + 1))?, Some(value)));
            }
        }
        cases.sort_by_key(|&(node, _)| node);
        let arms = cases.chunk_by(|a, b| a.0 == b.0).map(|cases| Arm {
            node: cases[0].0,
            selectors: cases.iter().filter_map(|case| case.1).collect(),
            is_default: cases[0].1.is_none(),
            variables: None,
        });
        Ok(arms.collect())
    }

    /// A fall-through carries no values, so the phis of an arm that is fallen into become variables.
    fn send_to_shared_arms(&mut self, from: NodeId<'m>, arms: &mut [Arm<'m>], merge: Option<NodeId<'m>>) -> Result {
        for arm in arms {
            let is_jump = Some(arm.node) == merge || self.targets[arm.node.index()].is_some();
            if is_jump || self.graph.nodes[arm.node].predecessors < 2 {
                continue;
            }
            let values = self.phi_values(from, arm.node)?;
            let mut variables = Values::new();
            for (&value, &phi) in values.iter().zip(&self.graph.nodes[arm.node].phis) {
                let ty = self.type_id(value);
                let ty = self.lifter.shader.pointer_to_packed(Space::Function, ty);
                let ty = ty.ok_or_else(|| unsupported("a value of 4 GiB or more")).at(phi)?;
                let name = phi.result().and_then(|id| self.lifter.name(id));
                let local =
                    Local { name, ty, initializer: None, decorations: Decorations::default(), origin: self.origin };
                let local = self.function.locals.push(local);
                variables.push(self.function.add_value(ty, ValueDef::Local(local)));
            }
            self.store_all(&variables, &values);
            self.phi_variables.insert(arm.node, variables.clone());
            arm.variables = Some(variables);
        }
        Ok(())
    }

    fn store_all(&mut self, variables: &[Value], values: &[Value]) {
        for (&variable, &value) in variables.iter().zip(values) {
            self.effect(Op::Store(MemoryAccess::default()), &[variable, value]);
        }
    }

    fn enter_arm(&mut self, from: NodeId<'m>, arm: &Arm<'m>) -> Next<'m> {
        let Some(variables) = &arm.variables else { return self.branch(from, arm.node) };
        self.targets[arm.node.index()] = None;
        let values = variables.iter().map(|&variable| self.load(variable, MemoryAccess::default()));
        Ok(Some(Arrival { node: arm.node, values: values.collect::<Result<_>>()? }))
    }
}

fn unstructured(label: Id) -> Box<spirv::Diagnostic> {
    malformed(format_args!("the control flow that reaches block {label} is not structured"))
}
