//! Builds a lane function. Equal values are shared, and each pure instruction is placed before the outermost loop in
//! which its operands do not change.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    ANY, BLOCK, Block, BlockId, Class, Condition, ConstantId, Edge, EdgeId, FRAME, Function, Inst, IntegerComparison,
    IntegerOp, Lanes, Load, LogicOp, LoopKind, Machine, NONE, Offset, Op, Reg, RegInfo, ScalarOp, Source, Store, Width,
};

pub struct Builder {
    pub(super) function: Function,
    facts: Vec<Facts>,
    immediates: FxHashMap<(Class, i64), Reg>,
    vectors: FxHashMap<Lanes, Reg>,
    /// Those of `vectors` whose lanes are all the same, which are most, by a shorter key.
    fills: FxHashMap<u32, Reg>,
    /// Keyed by the instruction without its result and, for a load, by the state of memory.
    shared: FxHashMap<(Inst, u32), Reg>,
    memory_state: u32,
    /// The function's own instructions, then those of each open loop.
    levels: Vec<Level>,
    /// Whether each region still dominates what is being built.
    dominating: Vec<bool>,
    region: u32,
    cold: bool,
    /// The part of the gang that instructions are being made for.
    pub part: u8,
}

#[derive(Clone, Copy)]
struct Facts {
    definition: Option<Inst>,
    /// What every lane of a constant vector or mask holds, if that is one word.
    fill: Option<u32>,
    level: u32,
    region: u32,
}

struct Level {
    insts: Vec<Inst>,
    /// The region from which the loop is entered.
    entered_from: u32,
}

/// `base + (index << shift) + displacement`
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub base: Reg,
    pub index: Reg,
    pub shift: u8,
    pub displacement: i32,
}

impl Address {
    pub fn at(base: Reg, displacement: u32) -> Self {
        Self { base, index: NONE, shift: 0, displacement: displacement as i32 }
    }

    pub fn indexed(self, index: Reg, shift: u8) -> Self {
        Self { index, shift, ..self }
    }

    pub fn plus(self, bytes: i32) -> Self {
        Self { displacement: self.displacement + bytes, ..self }
    }

    pub fn offset(self) -> Offset {
        Offset { shift: self.shift, displacement: self.displacement }
    }
}

/// A comparison of two scalars.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Test(pub Condition, pub Width, pub Reg, pub Reg);

impl Test {
    pub fn inverse(self) -> Self {
        Test(self.0.inverse(), self.1, self.2, self.3)
    }
}

/// A block that is yet to start, with the edges that lead to it so far.
pub struct Merge {
    block: BlockId,
    edges: Vec<EdgeId>,
}

impl Merge {
    pub fn is_reached(&self) -> bool {
        !self.edges.is_empty()
    }
}

pub struct OpenLoop {
    header: BlockId,
    first: Vec<Reg>,
}

/// Code that may be skipped. What it defines is not shared with what follows.
#[must_use]
pub struct Skippable {
    outer: u32,
    was_cold: bool,
}

impl Builder {
    pub fn new(machine: Machine, expected_insts: usize) -> Self {
        let (regs, blocks, edges, constants) = Default::default();
        let mut builder = Self {
            function: Function { machine, insts: Vec::new(), regs, blocks, edges, constants, frame_bytes: 0 },
            facts: Vec::with_capacity(expected_insts),
            immediates: FxHashMap::default(),
            vectors: FxHashMap::default(),
            fills: FxHashMap::default(),
            shared: FxHashMap::with_capacity_and_hasher(expected_insts, Default::default()),
            memory_state: 1,
            levels: vec![Level { insts: Vec::new(), entered_from: 0 }],
            dominating: vec![true],
            region: 0,
            cold: false,
            part: 0,
        };
        (0..=FRAME.index()).for_each(|_| _ = builder.given(Class::Scalar, Source::Fixed, None));
        builder
    }

    pub fn finish(mut self, frame_bytes: u32) -> Function {
        self.function.insts = std::mem::take(&mut self.levels[0].insts);
        self.function.frame_bytes = frame_bytes;
        super::prune::prune(&mut self.function);
        self.function
    }

    fn given(&mut self, class: Class, source: Source, fill: Option<u32>) -> Reg {
        self.facts.push(Facts { definition: None, fill, level: 0, region: 0 });
        self.function.regs.push(RegInfo { class, source, part: 0 })
    }

    fn computed(&mut self, class: Class, definition: Option<Inst>, level: u32) -> Reg {
        let region = self.levels.get(level as usize + 1).map_or(self.region, |inner| inner.entered_from);
        self.facts.push(Facts { definition, fill: None, level, region });
        self.function.regs.push(RegInfo { class, source: Source::Computed, part: self.part })
    }

    fn level(&self) -> u32 {
        self.levels.len() as u32 - 1
    }

    pub fn is_cold(&self) -> bool {
        self.cold
    }

    pub fn class(&self, reg: Reg) -> Class {
        self.function.regs[reg].class
    }

    pub fn definition(&self, reg: Reg) -> Option<Inst> {
        self.facts[reg.index()].definition
    }

    /// Whether it stays the same throughout the innermost loop.
    pub fn is_invariant(&self, reg: Reg) -> bool {
        self.facts[reg.index()].level < self.level()
    }

    /// Whether it is sure to have been computed on the way to here.
    pub fn is_at_hand(&self, reg: Reg) -> bool {
        self.dominating[self.facts[reg.index()].region as usize]
    }

    pub fn machine(&self) -> Machine {
        self.function.machine
    }

    fn immediate_of(&mut self, class: Class, value: i64, fill: Option<u32>) -> Reg {
        if let Some(&reg) = self.immediates.get(&(class, value)) {
            return reg;
        }
        let reg = self.given(class, Source::Immediate(value), fill);
        self.immediates.insert((class, value), reg);
        reg
    }

    pub fn immediate(&mut self, value: i64) -> Reg {
        self.immediate_of(Class::Scalar, value, None)
    }

    pub fn word(&mut self, bits: u32) -> Reg {
        self.immediate(bits.into())
    }

    /// The constant vector that holds `word(lane)` in each lane.
    pub fn lanes(&mut self, word: impl Fn(usize) -> u32) -> Reg {
        let count = self.machine().lanes;
        let mut lanes = Lanes::default();
        for lane in 0..lanes.len() {
            lanes[lane] = if lane < count { word(lane) } else { lanes[lane - count] };
        }
        if lanes == [lanes[0]; _] {
            return self.filled(lanes[0]);
        }
        if let Some(&reg) = self.vectors.get(&lanes) {
            return reg;
        }
        let source = Source::Constant(self.function.constants.push(lanes));
        let reg = self.given(Class::Vector, source, None);
        self.vectors.insert(lanes, reg);
        reg
    }

    pub fn filled(&mut self, bits: u32) -> Reg {
        if let Some(&reg) = self.fills.get(&bits) {
            return reg;
        }
        let source = Source::Constant(self.function.constants.push([bits; _]));
        let reg = self.given(Class::Vector, source, Some(bits));
        self.fills.insert(bits, reg);
        reg
    }

    /// The constant mask with a lane on for each of these bits.
    pub fn mask(&mut self, bits: u32) -> Reg {
        let all = self.machine().all_lanes();
        if !self.machine().has_mask_registers {
            return self.lanes(|lane| (bits >> lane & 1).wrapping_neg());
        }
        let fill = match bits & all {
            0 => Some(0),
            some => (some == all).then_some(u32::MAX),
        };
        self.immediate_of(Class::Mask, (bits & all).into(), fill)
    }

    /// The value of a constant scalar, or the bits of a constant of [`Class::Mask`].
    pub fn known(&self, reg: Reg) -> Option<i64> {
        if let Source::Immediate(value) = self.function.regs[reg].source { Some(value) } else { None }
    }

    fn constant_of(&self, reg: Reg) -> Option<ConstantId> {
        if let Source::Constant(id) = self.function.regs[reg].source { Some(id) } else { None }
    }

    pub fn known_lanes(&self, reg: Reg) -> Option<Lanes> {
        self.constant_of(reg).map(|id| self.function.constants[id])
    }

    /// A bit for each lane of a constant mask that is on.
    pub fn known_mask(&self, mask: Reg) -> Option<u32> {
        if self.machine().has_mask_registers {
            return self.known(mask).map(|bits| bits as u32);
        }
        self.known_lanes(mask).map(|lanes| self.sign_bits(lanes))
    }

    pub(super) fn sign_bits(&self, lanes: Lanes) -> u32 {
        lanes[..self.machine().lanes].iter().rev().fold(0, |bits, lane| bits << 1 | lane >> 31)
    }

    /// What all lanes of a constant vector or mask hold, if that is the same.
    pub fn known_fill(&self, reg: Reg) -> Option<u32> {
        self.facts[reg.index()].fill
    }

    fn place(&mut self, mut inst: Inst, level: u32) -> Reg {
        if let Some(class) = inst.op.result_class() {
            let class = if class == Class::Mask { self.machine().mask_class() } else { class };
            inst.result = self.computed(class, Some(inst), level);
        }
        self.levels[level as usize].insts.push(inst);
        inst.result
    }

    fn share(&mut self, inst: Inst, memory_state: u32, level: u32) -> Reg {
        let next = self.function.regs.next_handle();
        let reg = self.shared.entry((inst, memory_state)).or_insert(next);
        if *reg != next && self.dominating[self.facts[reg.index()].region as usize] {
            return *reg;
        }
        *reg = next;
        self.place(inst, level)
    }

    /// An instruction that is safe to run wherever its operands are, and depends on nothing else.
    pub fn pure(&mut self, op: Op, args: &[Reg]) -> Reg {
        let mut inst = instruction(op, args);
        if let Some(reg) = self.simplify(&mut inst) {
            return reg;
        }
        let needed = inst.args.iter().map(|arg| self.facts[arg.index()].level).max().unwrap_or(0);
        self.share(inst, 0, if self.cold { self.level() } else { needed.min(self.level()) })
    }

    /// An instruction that reads memory, where it stands.
    pub fn read(&mut self, op: Op, args: &[Reg]) -> Reg {
        self.share(instruction(op, args), self.memory_state, self.level())
    }

    pub fn effect(&mut self, op: Op, args: &[Reg]) -> Reg {
        self.forget_memory();
        self.place(instruction(op, args), self.level())
    }

    pub fn fence(&mut self) {
        self.effect(Op::Fence, &[]);
    }

    /// Later loads are made afresh.
    pub fn forget_memory(&mut self) {
        self.memory_state += 1;
    }

    pub fn load(&mut self, kind: Load, at: Address) -> Reg {
        self.read(Op::Load(kind, at.offset()), &[at.base, at.index])
    }

    /// From memory that never changes, at an address that is good wherever its operands are.
    pub fn load_invariant(&mut self, kind: Load, at: Address) -> Reg {
        self.pure(Op::Load(kind, at.offset()), &[at.base, at.index])
    }

    pub fn prefetch(&mut self, at: Address) {
        self.place(instruction(Op::Prefetch(at.offset()), &[at.base, at.index]), self.level());
    }

    pub fn store(&mut self, kind: Store, at: Address, value: Reg) {
        self.effect(Op::Store(kind, at.offset()), &[at.base, at.index, value]);
    }

    pub fn scalar(&mut self, op: ScalarOp, width: Width, a: Reg, b: Reg) -> Reg {
        self.pure(Op::Scalar(op, width), &[a, b])
    }

    pub fn scalar_by(&mut self, op: ScalarOp, width: Width, a: Reg, b: i64) -> Reg {
        let b = if width == Width::W32 { self.word(b as u32) } else { self.immediate(b) };
        self.scalar(op, width, a, b)
    }

    pub fn choose(&mut self, Test(condition, width, a, b): Test, if_true: Reg, if_false: Reg) -> Reg {
        self.pure(Op::Choose(condition, width), &[a, b, if_true, if_false])
    }

    pub fn integer(&mut self, op: IntegerOp, a: Reg, b: Reg) -> Reg {
        self.pure(Op::Integer(op), &[a, b])
    }

    /// On two vectors, or on two masks.
    pub fn logic(&mut self, op: LogicOp, a: Reg, b: Reg) -> Reg {
        self.pure(Op::Logic(op, self.class(a)), &[a, b])
    }

    pub fn compare(&mut self, comparison: IntegerComparison, mut a: Reg, mut b: Reg) -> Reg {
        if comparison != IntegerComparison::ULt || self.machine().has_unsigned_comparison {
            return self.pure(Op::CompareIntegers(comparison), &[a, b]);
        }
        // Flipping the top bits turns unsigned order into signed order.
        let sign = self.filled(1 << 31);
        (a, b) = (self.integer(IntegerOp::Add, a, sign), self.integer(IntegerOp::Add, b, sign));
        self.compare(IntegerComparison::SLt, a, b)
    }

    /// `off` may be [`NONE`], where those lanes do not matter.
    pub fn blend(&mut self, mask: Reg, on: Reg, off: Reg) -> Reg {
        self.pure(Op::Blend, &[mask, on, off])
    }

    pub fn mask_to_vector(&mut self, mask: Reg) -> Reg {
        if self.machine().has_mask_registers { self.pure(Op::MaskToVector, &[mask]) } else { mask }
    }

    pub fn vector_to_mask(&mut self, bools: Reg) -> Reg {
        if self.machine().has_mask_registers { self.pure(Op::VectorToMask, &[bools]) } else { bools }
    }

    pub fn splat(&mut self, scalar: Reg) -> Reg {
        self.pure(Op::Splat, &[scalar])
    }

    /// Made afresh for each use, as that costs no more than keeping it.
    pub fn broadcast(&mut self, vector: Reg, lane: u8) -> Reg {
        match self.known_lanes(vector) {
            Some(lanes) => self.filled(lanes[usize::from(lane)]),
            None => self.place(instruction(Op::Broadcast(lane), &[vector]), self.level()),
        }
    }

    /// In each lane, the lane `source(lane)` of `a` and then `b`, or anything for [`ANY`].
    pub fn shuffle(&mut self, a: Reg, b: Reg, source: impl Fn(usize) -> u32) -> Reg {
        let count = self.machine().lanes as u32;
        let sources = || (0..count).map(|lane| (lane, source(lane as usize))).filter(|&(_, source)| source != ANY);
        let (first, second) = match (sources().any(|(_, at)| at < count), sources().any(|(_, at)| at >= count)) {
            (true, true) if a != b => (a, b),
            (false, true) => (b, NONE),
            _ => (a, NONE),
        };
        let reach = if second == NONE { count } else { 2 * count };
        if sources().all(|(lane, source)| source % reach == lane) {
            return first;
        }
        let sources = self.lanes(|lane| if source(lane) == ANY { ANY } else { source(lane) % reach });
        // As an operand, the table of sources can stay in a register from one use to the next.
        let is_whole = (0..count as usize).all(|lane| source(lane) != ANY);
        let is_blockwise = (0..count as usize)
            .all(|lane| source(lane) % reach == source(lane % BLOCK) % reach + (lane - lane % BLOCK) as u32);
        if second == NONE && is_whole && !is_blockwise && self.machine().has_cheap_shuffles {
            return self.pure(Op::Permute, &[first, sources]);
        }
        let sources = self.constant_of(sources).expect("it was made a constant");
        self.pure(Op::Shuffle(sources), &[first, second])
    }

    pub fn enter(&mut self, cold: bool) -> Skippable {
        let region = Skippable { outer: self.region, was_cold: self.cold };
        self.region = self.dominating.len() as u32;
        self.dominating.push(true);
        self.cold |= cold;
        region
    }

    pub fn leave(&mut self, region: Skippable) {
        self.dominating[self.region as usize] = false;
        (self.region, self.cold) = (region.outer, region.was_cold);
    }

    pub fn merge(&mut self) -> Merge {
        Merge { block: self.function.blocks.push(Block::default()), edges: Vec::new() }
    }

    /// Adds an edge, unless its test is known to fail.
    fn edge(&mut self, test: Option<Test>, target: BlockId, args: &[Reg]) -> Option<EdgeId> {
        let edge = self.function.edges.next_handle();
        let inst = match test {
            Some(test) if self.decide(test) == Some(false) => return None,
            Some(Test(condition, width, a, b)) => instruction(Op::Branch(condition, width, edge), &[a, b]),
            None => instruction(Op::Jump(edge), &[]),
        };
        self.function.edges.push(Edge { target, args: args.into() });
        self.place(inst, self.level());
        Some(edge)
    }

    /// Goes to `merge`, if the test holds or if there is none.
    pub fn go(&mut self, test: Option<Test>, merge: &mut Merge, args: &[Reg]) {
        merge.edges.extend(self.edge(test, merge.block, args));
    }

    /// Starts the block, and gives the `count` values that its edges carry. The code before must have jumped away.
    pub fn start(&mut self, merge: Merge, count: usize) -> Vec<Reg> {
        let (mut params, mut values) = (Vec::new(), Vec::with_capacity(count));
        let mut by_column: FxHashMap<SmallVec<[Reg; 4]>, Reg> = FxHashMap::default();
        for at in 0..count {
            let column: SmallVec<[Reg; 4]> =
                merge.edges.iter().map(|&edge| self.function.edges[edge].args[at]).collect();
            let value = column.iter().copied().max().unwrap_or(NONE);
            // What leaves a loop gets a new name, or it would have to stay alive through all of the loop's body.
            if column.iter().all(|&arg| arg == value) && self.facts[value.index()].level <= self.level() {
                values.push(value);
                continue;
            }
            values.push(*by_column.entry(column).or_insert_with(|| {
                // Edges are compacted as the columns go by.
                for &edge in &merge.edges {
                    let args = &mut self.function.edges[edge].args;
                    args[params.len()] = args[at];
                }
                params.push(self.computed(self.class(value), None, self.level()));
                params[params.len() - 1]
            }));
        }
        merge.edges.iter().for_each(|&edge| self.function.edges[edge].args.truncate(params.len()));
        self.function.blocks[merge.block] = Block { params, cold: self.cold, heads: None };
        self.effect(Op::Label(merge.block), &[]);
        values
    }

    /// A parameter that starts as [`NONE`] is a vector.
    pub fn open_loop(&mut self, kind: LoopKind, first: &[Reg]) -> (OpenLoop, Vec<Reg>) {
        self.levels.push(Level { insts: Vec::new(), entered_from: self.region });
        self.region = self.dominating.len() as u32;
        self.dominating.push(true);
        let class = |this: &Self, reg| if reg == NONE { Class::Vector } else { this.class(reg) };
        let params: Vec<Reg> = first.iter().map(|&reg| self.computed(class(self, reg), None, self.level())).collect();
        let header = self.function.blocks.push(Block { params: params.clone(), cold: self.cold, heads: Some(kind) });
        self.effect(Op::Label(header), &[]);
        (OpenLoop { header, first: first.to_vec() }, params)
    }

    pub fn repeat(&mut self, test: Option<Test>, open: &OpenLoop, next: &[Reg]) {
        self.edge(test, open.header, next);
    }

    /// If the body's last edge was conditional, what follows runs when it is not taken.
    pub fn close_loop(&mut self, open: OpenLoop) {
        self.effect(Op::EndLoop(open.header), &[]);
        let Some(level) = self.levels.pop() else { return };
        self.dominating[self.region as usize] = false;
        self.region = level.entered_from;
        self.edge(None, open.header, &open.first);
        let outer = self.level() as usize;
        self.levels[outer].insts.extend(level.insts);
    }
}

fn instruction(op: Op, args: &[Reg]) -> Inst {
    Inst { op, result: NONE, args: std::array::from_fn(|at| args.get(at).copied().unwrap_or(NONE)) }
}
