//! Kernel IR to lane IR: runs a gang of invocations at once, keeping in scalars all that the shapes allow.
//!
//! Wherever generated code stands, at least one lane of the gang is active.

mod access;
mod addressing;
mod arithmetic;
mod atomic;
mod checks;
mod control;
mod divide;
mod doubles;
mod load;
mod mask;
mod offsets;
mod presume;
mod quads;
mod schedule;
mod shuffles;
mod store;
mod subgroup;
mod tables;
mod windows;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirkit_ir::scalar::Num;
use spirkit_ir::{AtomicOp, Origin, Scope};
use spirkit_spirv::limits::MAX_KERNEL_ACCESSES;

use crate::analysis::{Base, Gang, PatternId, Polling, Shape, Shapes, Uses};
use crate::context::{ContextLayout, FrameHeader};
use crate::kernel::{self, Effort, Kernel, Op, Value};
use crate::lanes::{self, Builder, IntegerOp, NONE, Reg, ScalarOp, Width};

/// A register for each native vector of the gang.
type Parts = SmallVec<[Reg; 8]>;

pub struct Vectorized {
    pub function: lanes::Function,
    pub sites: Vec<Site>,
    /// The loops that poll for cancellation, by status.
    pub loops: Vec<Origin>,
}

/// Something too rare or too large to generate code for, which a call to the runtime does instead.
#[derive(Clone, Debug)]
pub enum Site {
    /// The first scratch row holds the active lanes' bits, and the following ones the scalars' words.
    Print(kernel::Print),
    /// Replaces the 64 bits at the start of [`Site::OPERAND_ROW`] by their combination with the next 64.
    Combine(AtomicOp, Num),
    /// Puts the time at the start of [`Site::OPERAND_ROW`].
    Clock,
}

impl Site {
    pub const OPERAND_ROW: u32 = 7;
}

/// A value in the form that its [`Shape`] calls for.
#[derive(Clone)]
enum LaneValue {
    Affine(Reg, PatternId),
    Rows(Parts, u32),
    Vector(Parts),
    /// In each part, this lane of a vector. It is read where it is used.
    Broadcast(Parts, u8),
    /// Each part's `f64`s, in two vectors.
    Doubles(Box<[Parts; 2]>),
    Words(Vec<LaneValue>),
    /// Part of an index, which is only computed if an access asks for its lanes: often only on a cold path. It has the
    /// vectors from the last time, if there was one.
    Deferred(Option<Parts>),
}

impl LaneValue {
    fn visit_registers(&mut self, visit: &mut dyn FnMut(&mut Reg)) {
        match self {
            LaneValue::Affine(reg, _) => visit(reg),
            LaneValue::Rows(parts, _) | LaneValue::Vector(parts) | LaneValue::Broadcast(parts, _) => {
                parts.iter_mut().for_each(visit)
            }
            LaneValue::Doubles(halves) => halves.iter_mut().flatten().for_each(visit),
            LaneValue::Words(words) => words.iter_mut().for_each(|word| word.visit_registers(visit)),
            LaneValue::Deferred(parts) => parts.iter_mut().flatten().for_each(visit),
        }
    }
}

struct Vectorizer<'a> {
    kernel: &'a Kernel,
    shapes: &'a Shapes,
    polling: &'a Polling,
    gang: Gang,
    layout: ContextLayout,
    b: Builder,
    values: Vec<Option<LaneValue>>,
    is_used: Vec<bool>,
    uses: Uses,
    /// The checks that have been made for the run of instructions being built.
    passed: checks::Checks,
    frame_bytes: u32,
    /// The rows that something prefetches: their memory, their start, and roughly their constant.
    prefetched: FxHashSet<(Reg, Reg, i64)>,
    inputs: schedule::Inputs,
    mask: Parts,
    flow: control::Flow,
    /// Where each private variable lies in the frame, once it has been declared.
    variables: Vec<Option<u32>>,
    sites: Vec<Site>,
    loops: Vec<Origin>,
}

/// The error says what is too large.
pub fn vectorize(kernel: &Kernel, gang: Gang, shapes: &Shapes, polling: &Polling) -> Result<Vectorized, String> {
    let mut variables = vec![None; kernel.tables.variables.len()];
    let mut frame_bytes = (size_of::<FrameHeader>() as u64).next_multiple_of(gang.machine.vector_bytes().into());
    let mut accesses = 0;
    kernel.body.walk_insts(|value| {
        accesses += kernel.nodes[value].op.access().map_or(0, |_| gang.parts as usize);
        if let Op::Declare(variable) = kernel.nodes[value].op {
            variables[variable.index()].get_or_insert_with(|| {
                let bytes = u64::from(kernel.tables.variables[variable].cells) * u64::from(gang.lanes()) * 4;
                let offset = frame_bytes as u32;
                frame_bytes = frame_bytes.saturating_add(bytes);
                offset
            });
        }
    });
    if frame_bytes >= addressing::MAX_DISPLACEMENT as u64 {
        return Err(format!("private variables that take {frame_bytes} bytes for {} invocations", gang.lanes()));
    }
    if accesses > MAX_KERNEL_ACCESSES {
        return Err(format!("over {MAX_KERNEL_ACCESSES} accesses to memory"));
    }
    let mut vectorizer = Vectorizer {
        kernel,
        shapes,
        polling,
        gang,
        layout: ContextLayout::new(&kernel.tables),
        b: Builder::new(gang.machine, kernel.nodes.len() * gang.parts as usize),
        values: vec![None; kernel.nodes.len()],
        is_used: crate::passes::find_used(kernel),
        uses: Uses::of(kernel, shapes),
        passed: checks::Checks::default(),
        frame_bytes: frame_bytes as u32,
        prefetched: FxHashSet::default(),
        inputs: schedule::Inputs::default(),
        mask: Parts::new(),
        flow: control::Flow::new(kernel, shapes),
        variables,
        sites: Vec::new(),
        loops: Vec::new(),
    };
    vectorizer.workgroups();
    let Vectorizer { b, sites, loops, frame_bytes, .. } = vectorizer;
    let mut function = b.finish(frame_bytes);
    if kernel.tables.effort == Effort::Thorough {
        lanes::order(&mut function);
    }
    if cfg!(debug_assertions)
        && let Err(error) = function.verify()
    {
        panic!("the lane function is malformed: {error}");
    }
    Ok(Vectorized { function, sites, loops })
}

impl<'a> Vectorizer<'a> {
    /// The lanes of one part.
    fn width(&self) -> usize {
        self.gang.machine.lanes
    }
    fn in_part<T>(&mut self, part: usize, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.b.part, part as u8);
        let made = make(self);
        self.b.part = outer;
        made
    }

    fn each_part(&mut self, mut make: impl FnMut(&mut Self, usize) -> Reg) -> Parts {
        (0..self.gang.parts as usize).map(|part| self.in_part(part, |this| make(this, part))).collect()
    }

    fn in_every_part(&self, reg: Reg) -> Parts {
        Parts::from_elem(reg, self.gang.parts as usize)
    }

    fn pattern(&self, pattern: PatternId, part: usize) -> &'a [u32] {
        &self.shapes.patterns[pattern][part * self.width()..][..self.width()]
    }

    fn lane_value(&mut self, value: Value) -> LaneValue {
        match (self.shapes.of_value(value), self.kernel.nodes[value].op) {
            (Shape::Affine { base: Base::Known(base), pattern }, _) => LaneValue::Affine(self.b.word(base), pattern),
            (Shape::Affine { pattern, .. }, Op::Input(input)) => LaneValue::Affine(self.input(input), pattern),
            _ => match self.whole_value(value) {
                LaneValue::Words(mut words) => words.swap_remove(0),
                value => value,
            },
        }
    }

    /// An instruction's result, with all its words.
    fn whole_value(&mut self, value: Value) -> LaneValue {
        match self.values[value.index()].as_ref().expect("values are defined before they are used") {
            LaneValue::Deferred(Some(parts)) if parts.iter().all(|&part| self.b.is_at_hand(part)) => {
                LaneValue::Vector(parts.clone())
            }
            LaneValue::Deferred(_) => {
                let node = &self.kernel.nodes[value];
                let Op::Prim(prim, ty) = node.op else { unreachable!("only arithmetic is deferred") };
                let computed = self.primitive(prim, ty, &node.args, Shape::VARYING);
                if let LaneValue::Vector(parts) = &computed {
                    self.values[value.index()] = Some(LaneValue::Deferred(Some(parts.clone())));
                }
                computed
            }
            whole => whole.clone(),
        }
    }

    /// The scalar of an affine or uniform value.
    fn scalar(&mut self, value: Value) -> Reg {
        match self.lane_value(value) {
            LaneValue::Affine(base, _) => base,
            _ => {
                let vector = self.vector(value)[0];
                self.b.pure(lanes::Op::First, &[vector])
            }
        }
    }

    /// The first lane of each part, for a value with a certain step.
    fn rows(&mut self, value: Value) -> Parts {
        match self.lane_value(value) {
            LaneValue::Rows(rows, _) => rows,
            LaneValue::Affine(base, pattern) => self.each_part(|this, part| {
                this.b.scalar_by(ScalarOp::Add, Width::W32, base, this.pattern(pattern, part)[0].into())
            }),
            _ => {
                let scalar = self.scalar(value);
                self.in_every_part(scalar)
            }
        }
    }

    /// A scalar plus a constant for each lane.
    fn spread(&mut self, scalar: Reg, offset: impl Fn(usize) -> u32) -> Reg {
        let (scalar, addend) = self.b.as_sum(scalar, Width::W32).unwrap_or((scalar, 0));
        let (splat, offsets) = (self.b.splat(scalar), self.b.lanes(|lane| offset(lane).wrapping_add(addend as u32)));
        self.b.integer(IntegerOp::Add, splat, offsets)
    }

    /// A bool as a mask.
    fn as_mask(&mut self, value: Value) -> Parts {
        let bools = self.vector(value);
        self.each_part(|this, part| this.b.vector_to_mask(bools[part]))
    }

    fn vector(&mut self, value: Value) -> Parts {
        match self.lane_value(value) {
            LaneValue::Vector(parts) => parts,
            LaneValue::Affine(base, pattern) if pattern == Shapes::FLAT => {
                let splat = self.b.splat(base);
                self.in_every_part(splat)
            }
            LaneValue::Affine(base, pattern) => self.each_part(|this, part| {
                let offsets = this.pattern(pattern, part);
                this.spread(base, |lane| offsets[lane])
            }),
            LaneValue::Rows(rows, step) => self.each_part(|this, part| this.spread(rows[part], stepping(step))),
            LaneValue::Broadcast(vectors, lane) => self.each_part(|this, part| this.b.broadcast(vectors[part], lane)),
            LaneValue::Doubles(_) | LaneValue::Words(_) | LaneValue::Deferred(_) => {
                unreachable!("only words are taken as vectors")
            }
        }
    }

    /// Appends the registers that hold `value` as a value of the given shape.
    fn append_as(&mut self, shape: Shape, value: Value, regs: &mut Vec<Reg>) {
        match shape {
            Shape::Affine { .. } => regs.push(self.scalar(value)),
            Shape::Splat => regs.push(self.vector(value)[0]),
            Shape::Rows { .. } => regs.extend(self.rows(value)),
            Shape::Varying { .. } => regs.extend(self.vector(value)),
        }
    }

    /// The inverse of [`append_as`](Self::append_as). Only in code that is never reached do registers run out.
    fn take_as(&mut self, shape: Shape, regs: &mut impl Iterator<Item = Reg>) -> LaneValue {
        let (zero, zeros) = (self.b.word(0), self.b.filled(0));
        let mut next = |otherwise| match regs.next() {
            Some(reg) if reg != NONE => reg,
            _ => otherwise,
        };
        match shape {
            Shape::Affine { pattern, .. } => LaneValue::Affine(next(zero), pattern),
            Shape::Splat => LaneValue::Vector(self.in_every_part(next(zeros))),
            Shape::Rows { step } => LaneValue::Rows(self.each_part(|_, _| next(zero)), step),
            Shape::Varying { .. } => LaneValue::Vector(self.each_part(|_, _| next(zeros))),
        }
    }

    fn inst(&mut self, value: Value) {
        let (node, shape) = (&self.kernel.nodes[value], self.shapes.of_value(value));
        if matches!(shape, Shape::Affine { base: Base::Known(_), .. }) {
            return;
        }
        self.values[value.index()] = Some(match node.op {
            Op::Prim(..) if self.uses.is_only_an_index(value) => LaneValue::Deferred(None),
            Op::Prim(prim, ty) => self.primitive(prim, ty, &node.args, shape),
            Op::Pack => self.pack(node.args[0], node.args[1]),
            Op::Word(word) => match self.values[node.args[0].index()].clone() {
                Some(LaneValue::Words(mut words)) => words.swap_remove(word.into()),
                Some(LaneValue::Doubles(doubles)) => LaneValue::Vector(self.word_of_doubles(&doubles, word)),
                _ => unreachable!("only loads, atomics, clocks and doubles have words"),
            },
            Op::Active => LaneValue::Vector(self.each_part(|this, part| this.b.mask_to_vector(this.mask[part]))),
            Op::Ballot(word) => self.ballot(node.args[0], word, shape),
            Op::Shuffle | Op::Permute(_) if shape.is_uniform() => self.lane_value(node.args[0]),
            Op::Shuffle => LaneValue::Vector(self.shuffle(node.args[0], node.args[1])),
            Op::Permute(sources) => self.permute(node.args[0], &self.kernel.tables.permutations[sources]),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Size => self.access(value, shape),
            Op::Clock => self.clock(),
            Op::Declare(variable) => return self.declare(variable),
            Op::Barrier => return self.barrier(),
            // A workgroup runs on one thread.
            Op::Fence(scope) if scope <= Scope::Workgroup => return self.b.forget_memory(),
            Op::Fence(_) => return self.b.fence(),
            Op::Print(print) => return self.print(&self.kernel.tables.prints[print], &node.args),
            Op::Const(_) | Op::Input(_) | Op::Param => unreachable!("these stand in no block"),
        });
    }

    fn call(&mut self, site: Site) {
        self.sites.push(site);
        self.b.effect(lanes::Op::Call(self.sites.len() as u32 - 1), &[]);
    }

    fn clock(&mut self) -> LaneValue {
        self.call(Site::Clock);
        let word = |offset| self.b.load(lanes::Load::Scalar(4), mask::row(Site::OPERAND_ROW).plus(offset));
        LaneValue::Words([0, 4].map(word).map(|word| LaneValue::Affine(word, Shapes::FLAT)).into())
    }

    fn print(&mut self, print: &kernel::Print, words: &[Value]) {
        for (&word, row) in words.iter().zip(1..) {
            let parts = self.vector(word);
            self.write_row(row, &parts);
        }
        for (bits, at) in self.mask_words(&self.mask.clone()).into_iter().zip(0..) {
            self.b.store(lanes::Store::Scalar(8), mask::row(0).plus(8 * at), bits);
        }
        self.call(Site::Print(print.clone()));
    }
}

fn stepping(step: u32) -> impl Fn(usize) -> u32 {
    move |lane| step.wrapping_mul(lane as u32)
}

fn of_part(args: &[Parts], part: usize) -> SmallVec<[Reg; 3]> {
    args.iter().map(|parts| parts[part]).collect()
}
