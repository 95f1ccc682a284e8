//! Estimates how fast a kernel would run in a given gang.
//!
//! The unit is the *slot*, the time of one simple vector instruction, of which a core starts about four in a cycle.
//! Only differences between gangs matter, and they come from five things:
//!
//! - what is the same in several parts of a gang is computed once;
//! - an access costs less the more regular it is within a vector;
//! - a chain of dependent instructions leaves slots empty unless other parts fill them;
//! - values that outnumber the registers, or that live across a turn of the gangs, go through memory;
//! - a loop goes on until its last lane has left.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirkit_ir::scalar::{Num, Prim};

use super::{Base, Gang, PatternId, Shape, Shapes};
use crate::kernel::{Access, Block, End, Kernel, Loop, Node, Op, Region, Stmt, Value};
use crate::lanes::{BLOCK, MAX_LANES};

const SLOTS_PER_CYCLE: f32 = 4.0;
/// A loop body of more slots no longer runs from the cache of decoded instructions.
const DECODED: f32 = 5000.0;
const GUESSED_TRIPS: u32 = 16;
const MAX_TRIPS: u32 = 4096;
/// What it takes to start a gang, and to hand over to the next at a barrier.
const START: f32 = 16.0;
const TURN: f32 = 24.0;
/// An atomic's lanes wait for their operands to pass through memory, however few they are.
const START_OF_ATOMIC: f32 = 80.0;
/// A value that lives for fewer statements needs a register only in its own part's turn.
const TEMPORARY: usize = 16;
/// Wider gangs have costs that are not counted here, in caches and in scalar registers.
const WIDTH_BIAS: f32 = 0.08;

pub struct Estimate {
    pub per_invocation: f32,
    /// Whether some access has to find each lane's address alone.
    pub is_irregular: bool,
}

pub fn cost(kernel: &Kernel, gang: Gang, shapes: &Shapes) -> Estimate {
    let facts = vec![Facts::default(); kernel.nodes.len()];
    let mut walk = Walk {
        kernel,
        gang,
        shapes,
        facts,
        of_patterns: FxHashMap::default(),
        now: 0,
        body: Body::default(),
        is_irregular: false,
    };
    let slots = START + walk.body(&kernel.body, None);
    let groups = kernel.tables.known_group_count(gang.axis).unwrap_or(gang.packed).max(1);
    let useful = groups as f32 / groups.div_ceil(gang.packed) as f32 * gang.workgroup as f32 / gang.count() as f32;
    Estimate { per_invocation: slots / useful * (gang.parts as f32).powf(WIDTH_BIAS), is_irregular: walk.is_irregular }
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// The bits of a part's number that the value depends on.
    differs: u32,
    /// When it is defined and last used, counted in statements.
    life: (usize, usize),
    /// In cycles: how long after the start of its body it is ready, and how long after that body's varying parameters.
    ready: f32,
    recurrence: Option<f32>,
}

/// The kernel's body or a loop's, without the loops inside it.
#[derive(Default)]
struct Body {
    start: usize,
    values: Vec<Value>,
    /// How many vectors from outside it uses.
    borrowed: f32,
    slots: f32,
    /// Of the loops inside.
    inner_slots: f32,
    longest_chain: f32,
    barriers: f32,
    /// Whether lanes leave it at times that depend on their data.
    is_uneven: bool,
}

struct Walk<'a> {
    kernel: &'a Kernel,
    gang: Gang,
    shapes: &'a Shapes,
    facts: Vec<Facts>,
    of_patterns: FxHashMap<PatternId, u32>,
    now: usize,
    body: Body,
    is_irregular: bool,
}

impl Walk<'_> {
    /// The slots of one run of the kernel, or of one trip of a loop.
    fn body(&mut self, block: &Block, looped: Option<&Loop>) -> f32 {
        self.now += 1;
        let outer = std::mem::replace(&mut self.body, Body { start: self.now, ..Body::default() });
        let (params, next) = looped.map_or((&[][..], &[][..]), |looped| (&looped.params, &looped.next));
        for &param in params {
            self.define_param(param);
            self.facts[param.index()].recurrence = self.is_varying(param).then_some(0.0);
        }
        self.block(block, 1.0);
        next.iter().for_each(|&value| self.touch(value));
        let body = std::mem::replace(&mut self.body, outer);

        let (live, registers) =
            (self.most_live(&body) + body.borrowed / 2.0, self.gang.machine.vector_registers as f32 - 2.0);
        let spilled = (1.0 - registers / live.max(1.0)).max(0.0);
        let fetched = (body.slots / DECODED).clamp(1.0, 3.0).sqrt();
        let turns = if self.gang.interleaved { body.barriers * (TURN + 3.0 * live) } else { 0.0 };
        let throughput = body.slots * (1.0 + 0.9 * spilled) * fetched + turns;

        // A short body overlaps with its next run, unless that needs its results.
        let recurrence = next.iter().filter_map(|next| self.facts[next.index()].recurrence).fold(0.0, f32::max);
        let exposed = (body.slots / f32::from(self.gang.machine.look_ahead)).min(1.0);
        let latency = SLOTS_PER_CYCLE * recurrence.max(body.longest_chain * exposed);
        let waiting = if body.is_uneven && looped.is_some() { (self.gang.lanes() as f32).powf(0.12) } else { 1.0 };
        (throughput.max(latency) + 0.25 * throughput.min(latency) + body.inner_slots) * waiting
    }

    /// `share` is how often the block runs, for each run of its body.
    fn block(&mut self, block: &Block, share: f32) {
        let parts = self.gang.parts as f32;
        for stmt in &block.stmts {
            self.now += 1;
            match stmt {
                Stmt::Inst(value) => self.inst(*value, share),
                Stmt::When(condition, inner) => {
                    self.touch(*condition);
                    let shape = self.shapes.of_value(*condition);
                    self.body.slots += share * if shape.is_uniform() { 2.0 } else { 4.0 + 2.0 * parts };
                    self.body.is_uneven |= inner.stmts.is_empty() && self.depends_on_data(*condition, 3);
                    self.block(inner, share * self.share_taken(shape));
                }
                Stmt::Scope(label, inner) => {
                    self.block(inner, share);
                    self.kernel.scopes[*label].results.iter().for_each(|&result| self.define_param(result));
                }
            }
        }
        match &block.end {
            End::Jump(jump) => {
                let jump = &self.kernel.jumps[*jump];
                jump.values.iter().for_each(|&value| self.touch(value));
                if self.shapes.is_divergent(jump.label) {
                    self.body.slots += share * parts * jump.values.len().min(8) as f32;
                }
            }
            End::Loop(looped) => {
                looped.first.iter().for_each(|&value| self.touch(value));
                let counted = self.kernel.counting(looped, |value| self.kernel.bound(value));
                let trips = counted.map(|it| it.trips).filter(|&trips| trips <= MAX_TRIPS).unwrap_or(GUESSED_TRIPS);
                let slots = share * trips as f32 * (4.0 + self.body(&looped.body, Some(looped)));
                self.body.inner_slots = (self.body.inner_slots + slots).min(1e30);
            }
            End::Repeat | End::Open => {}
        }
    }

    /// Of a condition that is known in each lane, the share of the parts in which it holds anywhere. Else a guess.
    fn share_taken(&self, condition: Shape) -> f32 {
        let Shape::Affine { base: Base::Known(base), pattern } = condition else { return 0.6 };
        let parts = self.shapes.patterns[pattern].chunks(self.gang.machine.lanes);
        let taken = parts.filter(|part| part.iter().any(|offset| offset.wrapping_add(base) != 0)).count();
        taken as f32 / self.gang.parts as f32
    }

    /// Whether a condition tests more than how indices compare.
    fn depends_on_data(&self, value: Value, depth: u32) -> bool {
        let node = &self.kernel.nodes[value];
        let is_integer = matches!(node.op, Op::Prim(_, Num::I32));
        self.is_varying(value)
            && (!is_integer || depth == 0 || node.args.iter().any(|&arg| self.depends_on_data(arg, depth - 1)))
    }

    fn is_varying(&self, value: Value) -> bool {
        matches!(self.shapes.of_value(value), Shape::Varying { .. })
    }

    fn touch(&mut self, value: Value) {
        let Facts { differs, life, .. } = self.facts[value.index()];
        if life.1 < self.body.start && self.is_varying(value) {
            self.body.borrowed += (1 << differs.count_ones()) as f32;
        }
        self.facts[value.index()].life.1 = self.now;
    }

    fn define(&mut self, value: Value, facts: Facts) {
        self.facts[value.index()] = Facts { life: (self.now, self.now), ..facts };
        self.body.values.push(value);
    }

    fn define_param(&mut self, param: Value) {
        self.define(param, Facts { differs: self.gang.parts - 1, ..Facts::default() });
    }

    fn differs(&mut self, value: Value) -> u32 {
        let (shapes, width) = (self.shapes, self.gang.machine.lanes);
        match shapes.of_value(value) {
            shape if shape.is_uniform() => 0,
            Shape::Affine { pattern, .. } => *self.of_patterns.entry(pattern).or_insert_with(|| {
                let offsets = &shapes.patterns[pattern];
                let matters =
                    |bit: &usize| (0..offsets.len()).any(|lane| offsets[lane] != offsets[lane ^ (bit * width)]);
                (0..(offsets.len() / width).ilog2()).map(|bit| 1 << bit).filter(matters).sum::<usize>() as u32
            }),
            _ => self.facts[value.index()].differs,
        }
    }

    fn inst(&mut self, value: Value, share: f32) {
        let node = &self.kernel.nodes[value];
        let access = node.op.access().map(|access| self.kernel.access(access));
        let mut facts = Facts::default();
        for &arg in &node.args {
            facts.differs |= self.differs(arg);
            self.touch(arg);
            let operand = self.facts[arg.index()];
            if operand.life.0 >= self.body.start {
                facts.ready = facts.ready.max(operand.ready);
                facts.recurrence = [facts.recurrence, operand.recurrence].into_iter().flatten().reduce(f32::max);
            }
        }
        let is_private = access.is_some_and(|access| matches!(access.region, Region::Private(_)));
        if is_private || node.op.crosses_lanes() || matches!(node.op, Op::Atomic(..)) {
            facts.differs = self.gang.parts - 1;
        }
        let copies = (1 << facts.differs.count_ones()) as f32;
        let (slots, cycles) = match (access, self.shapes.of_value(value)) {
            (Some(access), _) => {
                let slots = self.access(node, access);
                let start = if matches!(node.op, Op::Atomic(..)) { START_OF_ATOMIC } else { 2.0 };
                (start + copies * slots, 6.0 + slots / SLOTS_PER_CYCLE)
            }
            (None, Shape::Affine { base: Base::Known(_), .. }) => (0.0, 0.0),
            (None, Shape::Affine { .. }) => (0.6, 0.0),
            (None, Shape::Rows { .. }) => (0.6 * copies, 0.0),
            (None, Shape::Splat | Shape::Varying { .. }) => {
                let (slots, cycles) = arithmetic(node.op);
                (copies * slots, cycles)
            }
        };
        facts.ready += cycles;
        facts.recurrence = facts.recurrence.map(|earlier| earlier + cycles);
        self.body.slots += share * slots;
        self.body.longest_chain = self.body.longest_chain.max(facts.ready);
        if node.op == Op::Barrier {
            self.body.barriers += 1.0;
        }
        self.define(value, facts);
    }

    /// The slots of an access, for one part.
    fn access(&mut self, node: &Node, access: &Access) -> f32 {
        let (width, words) = (self.gang.machine.lanes, access.words() as f32);
        let is_load = matches!(node.op, Op::Load(_));
        let by_lane = match is_load {
            true => 10.0 + 3.2 * width as f32,
            false => 10.0 + 4.5 * width as f32 * if words == 4.0 { 1.0 } else { words },
        };
        let indices = access.split(&node.args).1;
        match access.region {
            _ if matches!(node.op, Op::Atomic(..)) => return by_lane,
            Region::Private(_) if indices.iter().all(|&index| self.shapes.of_value(index).is_uniform()) => return 3.0,
            Region::Private(_) => return by_lane,
            Region::Slots | Region::Allocations => {}
        }
        let Some(mut offsets) = self.likely_offsets(indices, &access.strides) else {
            self.is_irregular = true;
            return by_lane;
        };
        let presuming = if indices.iter().any(|&index| self.is_varying(index)) { 4.0 } else { 0.0 };
        let spread = |lanes: &[i64]| {
            lanes.iter().max().unwrap_or(&0) - lanes.iter().min().unwrap_or(&0) + i64::from(access.bytes())
        };
        let is_in_blocks = offsets.chunks(BLOCK).all(|block| spread(block) <= 4 * BLOCK as i64);
        offsets.sort_unstable();
        offsets.dedup();
        let vector_bytes = i64::from(self.gang.machine.vector_bytes());
        let mut starts = offsets.clone();
        starts.dedup_by(|next, start| *next + i64::from(access.bytes()) <= *start + vector_bytes);
        let (distinct, windows) = (offsets.len() as f32, starts.len() as f32);

        let shuffle = if self.gang.machine.has_cheap_shuffles { 2.0 } else { 3.0 };
        let is_dense = offsets.len() == width && spread(&offsets) <= vector_bytes;
        presuming
            + match is_load {
                true if is_dense || distinct == 1.0 => 2.0 * words,
                false if is_dense => 4.0,
                true if is_in_blocks => (2.0 * (width / BLOCK) as f32).min(2.0 * windows) + words,
                true => (2.0 * windows + shuffle * words * (windows - 1.0).max(1.0)).min(2.0 * distinct + 8.0),
                false => ((4.0 + shuffle * words) * windows).min(by_lane - 10.0),
            }
    }

    /// Of the first part's lanes, in bytes, if they are known or likely.
    fn likely_offsets(&self, indices: &[Value], strides: &[u32]) -> Option<SmallVec<[i64; MAX_LANES]>> {
        let mut offsets = SmallVec::from_elem(0i64, self.gang.machine.lanes);
        for (&index, &stride) in indices.iter().zip(strides) {
            let shape = self.shapes.of_value(index);
            for (lane, offset) in offsets.iter_mut().enumerate() {
                let distance = match shape {
                    Shape::Affine { pattern, .. } => self.shapes.patterns[pattern][lane],
                    Shape::Varying { likely: Some(0) } => return None,
                    _ => self.shapes.likely_step(shape)?.wrapping_mul(lane as u32),
                };
                *offset += (i64::from(distance as i32) * i64::from(stride)).clamp(-1 << 32, 1 << 32);
            }
        }
        Some(offsets)
    }

    /// The most vectors of the body's own that are alive at once.
    fn most_live(&self, body: &Body) -> f32 {
        let mut changes: Vec<(usize, i32)> = Vec::new();
        for &value in body.values.iter().filter(|&&value| self.is_varying(value)) {
            let Facts { differs, life: (first, last), .. } = self.facts[value.index()];
            let is_temporary = last - first < TEMPORARY && self.kernel.nodes[value].op != Op::Param;
            let copies = if is_temporary { 1 } else { 1 << differs.count_ones() };
            changes.extend([(first, copies), (last, -copies)]);
        }
        changes.sort_unstable();
        let live = changes.iter().scan(0, |live, (_, change)| {
            *live += change;
            Some(*live)
        });
        live.max().unwrap_or(0) as f32
    }
}

/// The slots and the cycles of an operation on one vector.
fn arithmetic(op: Op) -> (f32, f32) {
    use Prim::*;
    match op {
        Op::Prim(FDiv, _) => (10.0, 10.0),
        Op::Prim(FSqrt, _) => (18.0, 15.0),
        Op::Prim(UDiv | SDiv, _) => (16.0, 16.0),
        Op::Prim(UMulHigh, _) => (6.0, 9.0),
        Op::Prim(_, Num::F64) => (4.0, 4.0),
        Op::Prim(FConvert(_), _) => (4.0, 7.0),
        Op::Prim(FMul | Fma | Mul | IntToFloat(_) | FloatToInt, _) => (1.6, 4.0),
        Op::Prim(..) | Op::Pack => (1.0, 2.0),
        Op::Shuffle | Op::Permute(_) | Op::Ballot(_) => (2.0, 4.0),
        _ => (0.0, 0.0),
    }
}
