//! Decides which values are written inside the expressions that use them. Nothing else moves a computation.
//!
//! Each value has a deadline: the next instruction that may write what it reads, or what the values inlined into it
//! read. It is inlined if every use comes by then, and it is used once or is as cheap as a name. A value with a side
//! effect, or that depends on which invocations run together, is *fragile*: it stays in its block, ahead of the next
//! construct or memory access, and out of the operands that `&&`, `||` and `?:` may skip.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirkit_ir::effects::{Effects, Region, Summaries};
use spirkit_ir::{BlockId, Effect, Function, Inst, InstId, Intrinsic, Notation, Op, Pure, Shader, Value, ValueDef};

use super::Syntax;

/// The most operations in one expression.
const LONGEST: u32 = 16;
/// The most loads in an expression that is written out at each of its uses.
const CHEAP: u32 = 2;

pub struct Inlining {
    /// By instruction.
    inline: Vec<bool>,
    /// By value.
    facts: Vec<Facts>,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    uses: u32,
    last_use: u32,
    /// The last loop that uses it without defining it.
    used_in_loop: Option<InstId>,
    /// Whether a use is in another block, or may be skipped.
    is_used_conditionally: bool,
    /// Whether a use is other than as part of an aggregate.
    is_used_alone: bool,
    /// Whether a use is other than being stored or returned.
    is_operand: bool,
    block: Option<BlockId>,
    loop_depth: u32,
    /// These are of a value that is inlined.
    deadline: u32,
    size: u32,
    cost: u32,
    is_fragile: bool,
}

impl Inlining {
    pub fn new(shader: &Shader, summaries: &Summaries, function: &Function, syntax: &Syntax) -> Self {
        let facts = vec![Facts::default(); function.values.len()];
        let inlining = Inlining { inline: vec![false; function.insts.len()], facts };
        let mut pass = Pass {
            shader,
            summaries,
            syntax,
            function,
            inlining,
            timeline: Timeline::default(),
            loops: Vec::new(),
            candidates: Vec::with_capacity(function.insts.len()),
            inputs: Vec::new(),
        };
        pass.scan(function.body);
        for candidate in std::mem::take(&mut pass.candidates) {
            pass.decide(candidate);
        }
        pass.inlining
    }

    /// For a function that must be one expression.
    pub const EVERYTHING: Self = Self { inline: Vec::new(), facts: Vec::new() };

    pub fn is_inline(&self, inst: InstId) -> bool {
        self.inline.get(inst.index()).is_none_or(|&is_inline| is_inline)
    }

    /// The instruction that is written in a value's place.
    pub fn inlined(&self, function: &Function, value: Value) -> Option<InstId> {
        match function.values[value].def {
            ValueDef::Result(inst) if self.is_inline(inst) => Some(inst),
            _ => None,
        }
    }

    pub fn is_used(&self, value: Value) -> bool {
        self.facts[value.index()].uses > 0
    }

    /// Inlines an aggregate that initialises a variable, where even HLSL can list its parts. Gives whether it did.
    pub fn initialize_with(&mut self, function: &Function, inst: InstId, value: Value) -> bool {
        let is_only_use = function.producer(value) == Some(inst) && self.facts[value.index()].uses == 1;
        self.inline[inst.index()] =
            is_only_use && function.insts[inst].op == Op::Construct && function.values[value].name.is_none();
        self.is_inline(inst)
    }

    pub fn is_fragile(&self, value: Value) -> bool {
        self.facts[value.index()].is_fragile
    }
}

/// What an instruction is computed from. For a conditional expression, that includes what its arms give.
pub fn for_each_operand(function: &Function, inst: InstId, mut visit: impl FnMut(Value)) {
    let inst = &function.insts[inst];
    inst.args.iter().copied().for_each(&mut visit);
    if inst.op.is_construct() {
        inst.op.blocks().flat_map(|arm| function.blocks[arm].terminator.values()).copied().for_each(visit);
    }
}

/// The instructions that a construct holds, however deep.
fn inside(function: &Function, construct: &Inst) -> impl Iterator<Item = InstId> {
    let blocks = function.levels(construct.op.blocks().collect()).flatten();
    blocks.flat_map(|block| function.blocks[block].insts.iter().copied())
}

/// Whether an instruction is no value of the target, and so is written wherever it is used.
fn is_always_inline(inst: &Inst) -> bool {
    let is_word = matches!(
        inst.op,
        Op::Intrinsic(Intrinsic { notation: Notation::Word | Notation::Implicit, effect: Effect::None, .. })
    );
    is_word || inst.op.derives_reference()
}

/// Whether it is a method that stores a vector.
fn stores_vector(shader: &Shader, function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::Intrinsic(Intrinsic { notation: Notation::Method, effect: Effect::Writes, .. }))
        && inst.args.last().is_some_and(|&last| shader.lanes(function.values[last].ty) > 1)
}

/// Where things happen, counted through the function in the order of its text.
#[derive(Default)]
struct Timeline {
    now: u32,
    /// The writes of exactly each region.
    writes: FxHashMap<Region, Vec<u32>>,
    /// The writes of parts of each union.
    inner_writes: FxHashMap<Region, Vec<u32>>,
    /// Constructs and memory accesses.
    events: Vec<u32>,
    constructs: Vec<u32>,
    loop_ends: FxHashMap<InstId, u32>,
}

fn first_after(times: Option<&Vec<u32>>, time: u32) -> u32 {
    times.and_then(|times| times.get(times.partition_point(|&other| other <= time))).copied().unwrap_or(u32::MAX)
}

impl Timeline {
    fn next_write(&self, region: Region, time: u32) -> u32 {
        let own = first_after(self.writes.get(&region), time);
        match region {
            Region::Shared | Region::Outside => own.min(first_after(self.inner_writes.get(&region), time)),
            _ => own,
        }
        .min(region.within().iter().map(|union| first_after(self.writes.get(union), time)).min().unwrap_or(u32::MAX))
    }
}

/// How an operand is used.
struct Use {
    block: BlockId,
    time: u32,
    may_be_skipped: bool,
    is_alone: bool,
    is_operand: bool,
}

struct Candidate {
    inst: InstId,
    time: u32,
    /// Its own among the [`Pass::inputs`].
    inputs: Range<u32>,
}

struct Pass<'a> {
    shader: &'a Shader,
    syntax: &'a Syntax,
    summaries: &'a Summaries,
    function: &'a Function,
    inlining: Inlining,
    timeline: Timeline,
    loops: Vec<InstId>,
    candidates: Vec<Candidate>,
    /// What the instructions are computed from, but for references and the parts of conditional expressions.
    inputs: Vec<Value>,
}

impl Pass<'_> {
    fn scan(&mut self, block: BlockId) {
        let function = self.function;
        for &id in &function.blocks[block].insts {
            let inst = &function.insts[id];
            if is_always_inline(inst) {
                self.inlining.inline[id.index()] = true;
                continue;
            }
            self.timeline.now += 1;
            let is_construct = inst.op.is_construct() && inst.results.is_empty();
            if inst.op.is_construct() && !is_construct {
                inside(function, inst).for_each(|inner| self.inlining.inline[inner.index()] = true);
            }
            let (first_input, mut at) = (self.inputs.len() as u32, 0);
            let may_skip = matches!(inst.op, Op::If { .. } | Op::Select | Op::Pure(Pure::LogicalAnd | Pure::LogicalOr));
            let is_aggregate =
                matches!(inst.op, Op::Construct) && self.shader.is_aggregate(function.values[inst.results[0]].ty);
            let is_split = self.syntax.splits_vector_stores && stores_vector(self.shader, function, inst);
            for_each_operand(function, id, |operand| {
                let how = Use {
                    block,
                    time: self.timeline.now + u32::from(is_split),
                    may_be_skipped: may_skip && at > 0,
                    is_alone: !is_aggregate,
                    is_operand: !matches!((&inst.op, at), (Op::Store(_), 1)),
                };
                self.record_use(operand, &how);
                at += 1;
            });
            if !inst.op.only_computes() {
                self.record_effects(&self.effects(inst, is_construct), is_construct);
            }
            if is_construct {
                self.scan_construct(id);
            } else if let Some(result) = inst.results.first() {
                let facts = &mut self.inlining.facts[result.index()];
                (facts.block, facts.loop_depth) = (Some(block), self.loops.len() as u32);
                let inputs = first_input..self.inputs.len() as u32;
                self.candidates.push(Candidate { inst: id, time: self.timeline.now, inputs });
            }
        }
        self.timeline.now += 1;
        let how = Use { block, time: self.timeline.now, may_be_skipped: false, is_alone: true, is_operand: false };
        function.blocks[block].terminator.values().iter().for_each(|&value| self.record_use(value, &how));
    }

    /// A conditional expression reads what its arms do.
    fn effects(&self, inst: &Inst, is_construct: bool) -> Effects {
        let mut effects = self.summaries.of(self.shader, self.function, inst);
        if inst.op.is_construct() && !is_construct {
            for inner in inside(self.function, inst) {
                effects.reads.extend(self.summaries.of(self.shader, self.function, &self.function.insts[inner]).reads);
            }
        }
        effects
    }

    fn scan_construct(&mut self, id: InstId) {
        let op = &self.function.insts[id].op;
        let is_loop = matches!(op, Op::Loop { .. });
        if is_loop {
            self.loops.push(id);
        }
        op.blocks().for_each(|block| self.scan(block));
        if is_loop {
            self.loops.pop();
            self.timeline.loop_ends.insert(id, self.timeline.now);
        }
    }

    fn record_effects(&mut self, effects: &Effects, is_construct: bool) {
        let timeline = &mut self.timeline;
        for &region in &effects.writes {
            timeline.writes.entry(region).or_default().push(timeline.now);
            region
                .within()
                .iter()
                .for_each(|&union| timeline.inner_writes.entry(union).or_default().push(timeline.now));
        }
        let touches_memory = !effects.writes.is_empty() || effects.reads.iter().any(|&region| region != Region::Fixed);
        if is_construct || touches_memory {
            timeline.events.push(timeline.now);
        }
        if is_construct {
            timeline.constructs.push(timeline.now);
        }
    }

    /// Notes a use of each result that an operand is made of.
    fn record_use(&mut self, operand: Value, how: &Use) {
        let Some(inst) = self.function.producer(operand) else { return };
        if self.inlining.is_inline(inst) {
            return for_each_operand(self.function, inst, |inner| self.record_use(inner, how));
        }
        let facts = &mut self.inlining.facts[operand.index()];
        facts.uses += 1;
        facts.last_use = how.time;
        facts.used_in_loop = self.loops.get(facts.loop_depth as usize).copied().or(facts.used_in_loop);
        facts.is_used_conditionally |= how.may_be_skipped || facts.block != Some(how.block);
        facts.is_used_alone |= how.is_alone;
        facts.is_operand |= how.is_operand;
        self.inputs.push(operand);
    }

    /// What the values that are inlined into an instruction add up to.
    fn inlined_inputs(&self, inputs: Range<u32>) -> Facts {
        let mut all = Facts { deadline: u32::MAX, ..Facts::default() };
        for &input in &self.inputs[inputs.start as usize..inputs.end as usize] {
            if self.inlining.inlined(self.function, input).is_some() {
                let own = &self.inlining.facts[input.index()];
                all.deadline = all.deadline.min(own.deadline);
                all.cost = all.cost.saturating_add(own.cost);
                all.size = all.size.saturating_add(own.size);
                all.is_fragile |= own.is_fragile;
            }
        }
        all
    }

    fn decide(&mut self, Candidate { inst: id, time, inputs }: Candidate) {
        let (inst, timeline) = (&self.function.insts[id], &self.timeline);
        let (result, mut facts) =
            (&self.function.values[inst.results[0]], self.inlining.facts[inst.results[0].index()]);
        let inlined = self.inlined_inputs(inputs);
        let effects = if inst.op.only_computes() { Effects::default() } else { self.effects(inst, false) };

        facts.deadline =
            effects.reads.iter().map(|&region| timeline.next_write(region, time)).fold(inlined.deadline, u32::min);
        if effects.convergent {
            facts.deadline = facts.deadline.min(first_after(Some(&timeline.constructs), time));
        }
        if !effects.writes.is_empty() {
            // No access comes before the next event, so what is inlined into it can wait as long.
            facts.deadline = first_after(Some(&timeline.events), time);
        }
        facts.is_fragile = effects.convergent || !effects.writes.is_empty() || inlined.is_fragile;
        let is_selection = matches!(inst.op, Op::Extract(_) | Op::Shuffle(_) | Op::Recast);
        let own_cost = match (&inst.op, &effects.reads[..]) {
            (Op::Load(_), [Region::Local(_) | Region::Param(_) | Region::Own(_) | Region::Fixed]) => 1,
            _ if is_selection => 0,
            _ => CHEAP + 1,
        };
        facts.cost = inlined.cost.saturating_add(own_cost);
        let own_size = if own_cost <= CHEAP && !matches!(inst.op, Op::Shuffle(_)) {
            0
        } else {
            1 + inst.op.blocks().count() as u32
        };
        facts.size = inlined.size.saturating_add(own_size);

        let last_use = facts.used_in_loop.map_or(0, |inst| timeline.loop_ends[&inst]).max(facts.last_use);
        let is_once = facts.uses == 1 && facts.used_in_loop.is_none();
        let needs_initializer =
            self.syntax.lists_only_in_declarations && inst.op == Op::Construct && self.shader.is_aggregate(result.ty);
        let is_inline = facts.uses > 0
            && (is_once || facts.cost <= CHEAP)
            && last_use <= facts.deadline
            && (facts.size <= LONGEST || is_once && !facts.is_operand)
            && !(facts.is_fragile && facts.is_used_conditionally)
            && !(needs_initializer && facts.is_used_alone)
            && !(inst.precise || result.name.is_some());
        self.inlining.inline[id.index()] = is_inline;
        self.inlining.facts[inst.results[0].index()] = Facts { is_fragile: facts.is_fragile && is_inline, ..facts };
    }
}
