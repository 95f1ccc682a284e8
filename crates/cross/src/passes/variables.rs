//! Passes values between blocks through variables.
//!
//! A jump stores what it carries, and the block that it reaches starts by loading it. Since the loads give ordinary
//! values, phis that swap and exit tests on an old value need no care here: [`inline`](crate::tree::inline) keeps a
//! load from drifting past a store. Afterwards no jump carries anything and no construct has results, except for the
//! `If`s that can be written as `a && b`, `a || b` or `c ? a : b`.

use rustc_hash::FxHashMap;
use spirkit_ir::{BlockId, Inst, InstId, Op, Pure, Scalar, Target, Terminator, Type, Value};

use crate::Language;
use crate::edit::{Editor, jump};
use crate::program::{Result, Sources, derives_reference, jump_target, refuse};

/// The most instructions in an arm of a conditional expression.
const LONGEST_ARM: usize = 12;

pub fn run(editor: &mut Editor) -> Result<()> {
    let blocks = editor.function.live_blocks();
    let mut jumps: FxHashMap<Target, Vec<BlockId>> = FxHashMap::default();
    for &block in &blocks {
        if let Some(target) = jump_target(&editor.function.blocks[block].terminator) {
            jumps.entry(target).or_default().push(block);
        }
    }
    let uses = editor.function.use_counts();
    let mut pass = Pass { jumps, uses };
    for block in blocks {
        let insts = std::mem::take(&mut editor.function.blocks[block].insts);
        editor.prepend(block, |editor| insts.into_iter().try_for_each(|inst| pass.construct(editor, inst)))?;
    }
    Ok(())
}

struct Pass {
    jumps: FxHashMap<Target, Vec<BlockId>>,
    uses: Vec<u32>,
}

impl Pass {
    fn sources(&self, target: Target) -> &[BlockId] {
        self.jumps.get(&target).map_or(&[], Vec::as_slice)
    }

    fn construct(&mut self, editor: &mut Editor, id: InstId) -> Result<()> {
        let inst = editor.function.insts[id].clone();
        editor.origin = inst.origin;
        if inst.op.blocks().next().is_none() || self.make_expression(editor, id) {
            editor.place(id);
            return Ok(());
        }
        let carriers = match inst.op {
            Op::Loop { body, continuing } => self.enter_loop(editor, id, body, continuing)?,
            _ => Vec::new(),
        };
        editor.place(id);
        editor.function.insts[id].results.clear();
        let exits = self.sources(Target::Exit(id));
        let mut variables = Vec::new();
        for (at, &result) in inst.results.iter().enumerate() {
            // A loop's variable still holds its parameter when the loop is left.
            let always =
                |param| exits.iter().all(|&exit| editor.function.blocks[exit].terminator.values()[at] == param);
            let held = carriers.iter().find(|&&(param, _)| always(param)).map(|&(_, variable)| variable);
            let own = if held.is_none() { self.variable(editor, result, "result")? } else { None };
            if let Some(variable) = held.or(own) {
                let value = editor.load(variable);
                editor.replace(result, value);
            }
            variables.push(own);
        }
        exits.iter().for_each(|&exit| store_carried(editor, exit, &variables, &[]));
        Ok(())
    }

    /// A variable for a value, which gives it its name. A value that is never used gets none.
    fn variable(&self, editor: &mut Editor, value: Value, name: &str) -> Result<Option<Value>> {
        if self.uses[value.index()] == 0 {
            return Ok(None);
        }
        if editor.program.is_reference(editor.ty(value)) {
            return refuse("a pointer or a handle that is chosen at run time", editor.origin);
        }
        let name = editor.function.values[value].name.take().unwrap_or_else(|| name.into());
        Ok(Some(editor.variable(editor.ty(value), Some(name))))
    }

    /// Gives each of the body's parameters with its variable.
    fn enter_loop(
        &self,
        editor: &mut Editor,
        id: InstId,
        body: BlockId,
        continuing: BlockId,
    ) -> Result<Vec<(Value, Value)>> {
        let [params, next] = [body, continuing].map(|block| std::mem::take(&mut editor.function.blocks[block].params));
        let name = |editor: &Editor, param| {
            if editor.shape(param).scalar().is_some_and(Scalar::is_integer) { "i" } else { "value" }
        };
        let variables = params.iter().map(|&param| self.variable(editor, param, name(editor, param)));
        let variables = variables.collect::<Result<Vec<_>>>()?;
        let next_variables =
            next.iter().map(|&param| self.variable(editor, param, "next")).collect::<Result<Vec<_>>>()?;
        let pairs = |params: &[Value], variables: &[Option<Value>]| -> Vec<(Value, Value)> {
            params.iter().zip(variables).filter_map(|(&param, &variable)| Some((param, variable?))).collect()
        };
        let carriers = pairs(&params, &variables);
        for (first, variable) in pairs(&std::mem::take(&mut editor.function.insts[id].args), &variables) {
            editor.store(variable, first);
        }

        let is_merged = editor.function.blocks[continuing].terminator == Terminator::Unreachable
            && editor.function.blocks[continuing].insts.is_empty();
        for &block in self.sources(Target::Continue(id)) {
            if is_merged && next.is_empty() {
                store_carried(editor, block, &variables, &params);
            } else {
                store_carried(editor, block, &next_variables, &[]);
            }
        }
        self.sources(Target::Repeat(id)).iter().for_each(|&block| store_carried(editor, block, &variables, &params));

        // The continuing block is a scope of its own, so it loads the body's parameters again.
        let reload =
            |editor: &mut Editor| carriers.iter().map(|&(param, variable)| (param, editor.load(variable))).collect();
        let reloaded: FxHashMap<_, _> = editor.prepend(continuing, reload);
        let mut nested = vec![continuing];
        while let Some(block) = nested.pop() {
            editor.map_operands(block, |_, value| reloaded.get(&value).copied().unwrap_or(value));
            let function = &editor.function;
            nested.extend(function.blocks[block].insts.iter().flat_map(|&inst| function.insts[inst].op.blocks()));
        }
        for (block, pairs) in [(body, carriers.clone()), (continuing, pairs(&next, &next_variables))] {
            editor.prepend(block, |editor| {
                for (param, variable) in pairs {
                    let value = editor.load(variable);
                    editor.replace(param, value);
                }
            });
        }
        Ok(carriers)
    }

    /// Whether an `If` can stay as an expression. If so, an arm that gives a value which the condition decides now
    /// gives a constant.
    fn make_expression(&self, editor: &mut Editor, id: InstId) -> bool {
        let inst = editor.function.insts[id].clone();
        let Op::If { then, otherwise } = inst.op else { return false };
        if !self.is_conditional(editor, id) {
            return false;
        }
        let condition = inst.args[0];
        let negated =
            editor.function.source(condition).filter(|it| it.op == Op::Pure(Pure::LogicalNot)).map(|it| it.args[0]);
        let mut is_logical = false;
        for (arm, taken) in [(then, true), (otherwise, false)] {
            let value = editor.function.blocks[arm].terminator.values()[0];
            let known = if value == condition { Some(taken) } else { (Some(value) == negated).then_some(!taken) };
            if let Some(known) = known {
                editor.function.blocks[arm].terminator = jump(Target::Exit(id), &[editor.boolean(known)]);
            }
            is_logical |=
                known.is_some() || *editor.shape(value) == Type::Scalar(Scalar::BOOL) && editor.bits(value).is_some();
        }
        is_logical || editor.language() != Language::Wgsl
    }

    fn is_conditional(&self, editor: &Editor, id: InstId) -> bool {
        let (function, inst) = (&editor.function, &editor.function.insts[id]);
        let is_simple = |&inner: &InstId| {
            let Inst { op, results, precise, .. } = &function.insts[inner];
            let is_anonymous = |result: &Value| {
                function.values[*result].name.is_none() && !editor.program.is_aggregate(editor.ty(*result))
            };
            let is_single =
                results.iter().all(|result| self.uses.get(result.index()) == Some(&1) && is_anonymous(result));
            match op {
                Op::Load(access) => !access.volatile && results.iter().all(is_anonymous),
                Op::Pure(_) | Op::Select | Op::Construct | Op::Extract(_) | Op::Shuffle(_) => is_single && !precise,
                _ => derives_reference(op),
            }
        };
        let is_simple_arm = |arm: BlockId| {
            let arm = &function.blocks[arm];
            jump_target(&arm.terminator) == Some(Target::Exit(id))
                && arm.insts.len() <= LONGEST_ARM
                && arm.insts.iter().all(is_simple)
        };
        let is_number = |&result| matches!(editor.shape(result), Type::Scalar(_) | Type::Vector { .. });
        inst.results.len() == 1 && inst.results.iter().all(is_number) && inst.op.blocks().all(is_simple_arm)
    }
}

/// Stores what a block's jump carries, unless it is what the variable holds: the value at its place in `current`.
fn store_carried(editor: &mut Editor, block: BlockId, variables: &[Option<Value>], current: &[Value]) {
    let Terminator::Jump { values, .. } = &mut editor.function.blocks[block].terminator else { return };
    let values = std::mem::take(values).into_iter().zip(variables).enumerate();
    let changed = values.filter(|(at, (value, _))| current.get(*at) != Some(value));
    let mut stores: Vec<_> = changed.filter_map(|(_, (value, variable))| Some((value, (*variable)?))).collect();
    // In the order in which they were computed, which leaves the fewest old values to be saved.
    let order: FxHashMap<_, _> = editor.function.blocks[block]
        .insts
        .iter()
        .zip(1..)
        .flat_map(|(&inst, at)| editor.function.insts[inst].results.iter().map(move |&result| (result, at)))
        .collect();
    stores.sort_by_key(|(value, _)| order.get(value).copied().unwrap_or(0));
    editor.append(block, |editor| stores.into_iter().for_each(|(value, variable)| editor.store(variable, value)));
}
