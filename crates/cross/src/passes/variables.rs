//! Passes values between blocks through variables.
//!
//! A jump stores what it carries, and the block that it reaches starts by loading it. Since the loads give ordinary
//! values, phis that swap and exit tests on an old value need no care here: [`inline`](crate::tree::inline) keeps a
//! load from drifting past a store. Afterwards no jump carries anything and no construct has results, except for the
//! [`conditionals`].
//!
//! A result shares a variable where it can: that of the loop's parameter, or the one that it is about to be stored in.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::effects::Summaries;
use spirkit_ir::{BlockId, Editor, Function, Inst, InstId, Op, Scalar, Target, Terminator, Type, Value};

use super::conditionals::{self, Choice, Conditionals};
use crate::print::names::COUNTERS;
use crate::refusal::{Result, refuse};

/// How many instructions after a construct are searched for a store of its result.
const LOOKAHEAD: usize = 32;

pub fn run(editor: &mut Editor, summaries: &Summaries, choice: Choice) -> Result {
    let function = &*editor.function;
    let has_params = |inst: &Inst| inst.op.blocks().any(|block| !function.blocks[block].params.is_empty());
    if !function.may_have(|inst| inst.op.is_construct() && (!inst.results.is_empty() || has_params(inst))) {
        return Ok(());
    }
    let conditionals = conditionals::find(editor, summaries, choice);
    let (jumps, uses) = (editor.function.jumps(), editor.function.use_counts());
    let mut pass = Pass { conditionals, jumps, uses, holders: FxHashMap::default(), needless: FxHashSet::default() };
    pass.block(editor, editor.function.body, 0)
}

struct Pass {
    conditionals: Conditionals,
    jumps: FxHashMap<Target, Vec<BlockId>>,
    uses: Vec<u32>,
    /// The variable of each loop's parameter, which holds it until a jump ends the iteration.
    holders: FxHashMap<Value, Value>,
    /// The stores that the exits of a construct now make.
    needless: FxHashSet<InstId>,
}

/// Where one of the values that a jump carries is kept.
#[derive(Clone, Copy)]
struct Holder {
    variable: Value,
    /// What it was given before the construct.
    preset: Option<Value>,
}

impl From<Value> for Holder {
    fn from(variable: Value) -> Self {
        Self { variable, preset: None }
    }
}

impl Pass {
    fn sources(&self, target: Target) -> &[BlockId] {
        self.jumps.get(&target).map_or(&[], Vec::as_slice)
    }

    /// A construct comes before those that it holds, which may then share its variables.
    fn block(&mut self, editor: &mut Editor, block: BlockId, loop_depth: usize) -> Result {
        let insts = editor.function.take_insts(block);
        editor.append(block, |editor| {
            for (at, &id) in insts.iter().enumerate() {
                if editor.function.is_construct(id) && !self.conditionals.contains_key(&id) {
                    self.construct(editor, id, &insts[at + 1..], loop_depth)?;
                } else if !self.needless.contains(&id) {
                    editor.place(id);
                }
            }
            Ok(())
        })
    }

    fn construct(&mut self, editor: &mut Editor, id: InstId, after: &[InstId], mut loop_depth: usize) -> Result {
        let inst = editor.function.insts[id].clone();
        editor.origin = inst.origin;
        let shared = if let Op::Loop { body, continuing } = inst.op {
            self.continue_accumulators(editor, id, body, after);
            let params = self.enter_loop(editor, id, [body, continuing], COUNTERS[loop_depth % COUNTERS.len()])?;
            loop_depth += 1;
            self.carriers(editor, id, params)
        } else {
            let stores = destinations(editor.function, &inst.results, after);
            self.needless.extend(stores.iter().flatten());
            stores.into_iter().map(|store| Some(editor.function.insts[store?].args[0])).collect()
        };
        let mut slots = Vec::new();
        for (at, (&result, shared)) in inst.results.iter().zip(shared).enumerate() {
            slots.push(match shared {
                Some(variable) => Some(variable.into()),
                None => self.variable(editor, result, "result")?.map(|variable| self.preset(editor, id, at, variable)),
            });
        }
        editor.place(id);
        editor.function.insts[id].results.clear();
        load_all(editor, &inst.results, &slots);
        self.store_carried(editor, Target::Exit(id), &slots);
        inst.op.blocks().try_for_each(|block| self.block(editor, block, loop_depth))
    }

    /// A variable for a value, which gives it its name. A value that is never used gets none.
    fn variable(&self, editor: &mut Editor, value: Value, name: &str) -> Result<Option<Value>> {
        if self.uses[value.index()] == 0 {
            return Ok(None);
        }
        if editor.shader.is_reference(editor.ty(value)) {
            return refuse("a handle that is chosen at run time", editor.origin);
        }
        let name = editor.function.values[value].name.take().unwrap_or_else(|| name.into());
        Ok(Some(editor.variable(editor.ty(value), Some(name))))
    }

    /// Sets a result's variable ahead of its construct, if that empties an arm or the way out of a loop.
    fn preset(&self, editor: &mut Editor, id: InstId, at: usize, variable: Value) -> Holder {
        let (function, exits) = (&*editor.function, self.sources(Target::Exit(id)));
        let carried = |exit: &BlockId| function.blocks[*exit].terminator.values()[at];
        let is_empty = |arm: &&BlockId| function.blocks[**arm].insts.is_empty();
        let preset = match function.insts[id].op {
            Op::Loop { .. } => exits.first().map(carried).filter(|&value| function.as_constant(value).is_some()),
            Op::If { then, otherwise } if exits == [then, otherwise] && exits.iter().filter(is_empty).count() == 1 => {
                exits.iter().find(is_empty).map(carried)
            }
            _ => None,
        };
        if let Some(value) = preset {
            editor.store(variable, value);
        }
        Holder { variable, preset }
    }

    /// For each of a loop's results, the variable of the parameter that it is at the first exit.
    fn carriers(&self, editor: &Editor, id: InstId, mut params: FxHashSet<Value>) -> Vec<Option<Value>> {
        let first =
            self.sources(Target::Exit(id)).first().map(|&exit| editor.function.blocks[exit].terminator.values());
        let carrier = |(at, result): (usize, &Value)| {
            let variable = *self.holders.get(&first?[at])?;
            if self.uses[result.index()] > 0 && params.remove(&variable) { Some(variable) } else { None }
        };
        editor.function.insts[id].results.iter().enumerate().map(carrier).collect()
    }

    /// Where an inner loop takes an outer one's parameter on and hands it back, gives both the same variable.
    fn continue_accumulators(&mut self, editor: &Editor, id: InstId, body: BlockId, after: &[InstId]) {
        let (function, inst) = (&*editor.function, &editor.function.insts[id]);
        let Some(&exit) = self.sources(Target::Exit(id)).first() else { return };
        if !inst.args.iter().any(|first| self.holders.contains_key(first)) || jumps_out(function, id) {
            return;
        }
        let carried = function.blocks[exit].terminator.values();
        for (at, store) in destinations(function, &inst.results, after).into_iter().enumerate() {
            let param = function.blocks[body].params.iter().position(|&param| param == carried[at]);
            let Some((store, param)) = store.zip(param) else { continue };
            let variable = function.insts[store].args[0];
            if self.holders.get(&inst.args[param]) == Some(&variable) && !carried[..at].contains(&carried[at]) {
                self.holders.remove(&inst.args[param]);
                self.holders.insert(carried[at], variable);
                self.needless.insert(store);
            }
        }
    }

    /// Gives the variables of the body's parameters.
    fn enter_loop(
        &mut self,
        editor: &mut Editor,
        id: InstId,
        blocks: [BlockId; 2],
        counter: &str,
    ) -> Result<FxHashSet<Value>> {
        let [body, continuing] = blocks;
        let [params, mut next] = blocks.map(|block| std::mem::take(&mut editor.function.blocks[block].params));
        let is_counter = |param| matches!(*editor.type_of(param), Type::Scalar(scalar) if Scalar::is_integer(scalar));
        let names: Vec<_> = params.iter().map(|&param| if is_counter(param) { counter } else { "value" }).collect();
        let firsts = std::mem::take(&mut editor.function.insts[id].args);
        let mut slots = Vec::new();
        for ((param, name), first) in params.iter().zip(names).zip(firsts) {
            let inherited = self.holders.get(param).copied();
            let own = if inherited.is_none() { self.variable(editor, *param, name)? } else { None };
            if let Some(variable) = own {
                editor.store(variable, first);
            }
            slots.push(inherited.or(own).map(Holder::from));
        }
        // A continuing block that only passes its parameters on needs no variables for them.
        let rest = &mut editor.function.blocks[continuing];
        let is_merged = rest.insts.is_empty() && rest.terminator == Terminator::jump(Target::Repeat(id), &next);
        if is_merged {
            rest.terminator = Terminator::jump(Target::Repeat(id), &[]);
            next.clear();
        }
        let next_slots = next.iter().map(|&param| Ok(self.variable(editor, param, "next")?.map(Holder::from)));
        let next_slots = next_slots.collect::<Result<Vec<_>>>()?;
        self.holders.extend(with_variables(&params, &slots));

        self.store_carried(editor, Target::Continue(id), if is_merged { &slots } else { &next_slots });
        self.store_carried(editor, Target::Repeat(id), &slots);
        self.reload(editor, continuing, &params, &slots);
        editor.prepend(body, |editor| load_all(editor, &params, &slots));
        editor.prepend(continuing, |editor| load_all(editor, &next, &next_slots));
        Ok(slots.iter().flatten().map(|slot| slot.variable).collect())
    }

    /// The continuing block is a scope of its own, so it loads the body's parameters again.
    fn reload(&mut self, editor: &mut Editor, continuing: BlockId, params: &[Value], slots: &[Option<Holder>]) {
        if params.is_empty() {
            return;
        }
        let mut reloaded = FxHashMap::default();
        editor.prepend(continuing, |editor| {
            for (param, variable) in with_variables(params, slots) {
                let value = editor.load(variable);
                reloaded.insert(param, value);
                self.holders.insert(value, variable);
            }
        });
        for block in editor.function.levels(vec![continuing]).flatten().collect::<Vec<_>>() {
            editor.map_operands(block, |_, value| reloaded.get(&value).copied().unwrap_or(value));
        }
    }

    /// Makes each jump to `target` store what it carries, unless the variable has it already.
    fn store_carried(&self, editor: &mut Editor, target: Target, slots: &[Option<Holder>]) {
        if slots.is_empty() {
            return;
        }
        for &block in self.sources(target) {
            let Terminator::Jump { values, .. } = &mut editor.function.blocks[block].terminator else { continue };
            let carried =
                std::mem::take(values).into_iter().zip(slots).filter_map(|(value, slot)| Some((value, (*slot)?)));
            let function = &*editor.function;
            let is_new = |(value, slot): &(Value, Holder)| {
                self.holders.get(value) != Some(&slot.variable)
                    && !slot.preset.is_some_and(|preset| function.is_same(preset, *value))
            };
            let mut stores: Vec<_> = carried.filter(is_new).collect();
            // In the order in which they were computed, which leaves the fewest old values to be saved.
            if stores.len() > 1 {
                let order: FxHashMap<_, _> = function.blocks[block].insts.iter().copied().zip(1..).collect();
                stores.sort_by_key(|&(value, _)| function.producer(value).and_then(|inst| order.get(&inst)).copied());
            }
            editor.append(block, |editor| stores.iter().for_each(|&(value, slot)| editor.store(slot.variable, value)));
        }
    }
}

/// For each result, a store of it to a variable, before anything else uses that variable or leaves the block.
fn destinations(function: &Function, results: &[Value], after: &[InstId]) -> Vec<Option<InstId>> {
    if results.is_empty() {
        return Vec::new();
    }
    let (mut found, mut mentioned) = (vec![None; results.len()], FxHashSet::default());
    for &id in after.iter().take(LOOKAHEAD).take_while(|&&id| !function.is_construct(id)) {
        let inst = &function.insts[id];
        if let (Op::Store(_), &[variable, value]) = (&inst.op, &inst.args[..])
            && function.as_local(variable).is_some_and(|local| !mentioned.contains(&local))
            && function.values[value].name.is_none()
            && let Some(at) = results.iter().position(|&result| result == value)
        {
            found[at].get_or_insert(id);
        }
        mentioned.extend(inst.args.iter().filter_map(|&arg| function.as_local(function.root(arg))));
    }
    found
}

/// Whether a construct holds a jump to one around it.
fn jumps_out(function: &Function, id: InstId) -> bool {
    let blocks: Vec<_> = function.levels(function.insts[id].op.blocks().collect()).flatten().collect();
    let inner: FxHashSet<_> = blocks.iter().flat_map(|&block| &function.blocks[block].insts).chain([&id]).collect();
    let mut targets = blocks.iter().filter_map(|&block| function.blocks[block].terminator.target());
    targets.any(|target| !inner.contains(&target.construct()))
}

fn with_variables<'a>(values: &'a [Value], slots: &'a [Option<Holder>]) -> impl Iterator<Item = (Value, Value)> + 'a {
    values.iter().zip(slots).filter_map(|(&value, slot)| Some((value, slot.as_ref()?.variable)))
}

/// Replaces each value by a load of its variable.
fn load_all(editor: &mut Editor, values: &[Value], slots: &[Option<Holder>]) {
    for (value, variable) in with_variables(values, slots) {
        let loaded = editor.load(variable);
        editor.replace(value, loaded);
    }
}
