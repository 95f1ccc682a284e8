//! Runs a [`Program`].
//!
//! A workgroup is divided into batches of whole subgroups, which one thread runs in turns. A batch gives way at a
//! barrier and after a while in a loop. If some of its subgroups then wait for the others to reconverge, and may be what
//! those others are waiting for, they go on as a batch of their own.

mod arithmetic;
mod image;
mod inputs;
mod memory;
mod registers;
mod resources;
mod schedule;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use memory::{Touch, Way};
pub(crate) use registers::{Lanes, MAX_LANES, Registers};
pub(crate) use resources::{Resources, Target};
pub(crate) use schedule::Shuffle;
use spirkit_ir::Scope;
use spirkit_runtime::{KernelError, Memory, OutOfMemory};
use spirkit_spirv::Diagnostic;

use crate::observer::Observer;
use crate::program::{Calc, Loop, LoopId, Parking, Program, Step, Storage};

/// How many loop iterations make a turn.
const TURN: u32 = 256;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Group {
    /// Its place in the dispatch.
    pub index: u64,
    pub id: [u32; 3],
}

/// Invocations that run in step.
#[derive(Clone)]
pub(crate) struct Batch<S> {
    pub registers: Registers,
    pub shadow: S,
    /// The position of lane 0 in its workgroup.
    pub first: usize,
    pub active: Lanes,
    parked: Vec<Lanes>,
    /// How often each loop that it is in has repeated, from the outermost.
    pub iterations: Vec<u64>,
    pub next_step: usize,
}

impl<S: Clone> Batch<S> {
    /// The unfinished subgroups with no active lane, as a batch of their own.
    fn split(&mut self, subgroup_size: u32) -> Option<Self> {
        let idle = !self.active.whole_subgroups(subgroup_size);
        if self.parked[Parking::FINISHED.0 + 1..].iter().all(|&lanes| (lanes & idle).is_empty()) {
            return None;
        }
        let parked = self.parked.iter().map(|&lanes| lanes & idle).collect();
        self.parked.iter_mut().for_each(|lanes| *lanes = *lanes & !idle);
        Some(Self { active: Lanes::NONE, parked, ..self.clone() })
    }
}

/// Why a batch has stopped running.
enum Pause {
    Finished,
    AtBarrier,
    GaveWay,
}

/// What the threads of one dispatch share.
pub(crate) struct Run<'a> {
    pub program: &'a Program,
    pub resources: &'a Resources<'a>,
    pub shuffle: Option<Shuffle>,
    /// One thread has given up, so a workgroup that waits for its work must too.
    pub abandoned: AtomicBool,
}

pub(crate) fn out_of_memory(error: OutOfMemory) -> Diagnostic {
    Diagnostic::error(error.to_string())
}

impl Run<'_> {
    /// Runs one thread's share of the workgroups.
    pub fn work<O: Observer>(
        &self,
        claims: &mut dyn Iterator<Item = Range<u64>>,
        observer: &mut O,
    ) -> Result<(), KernelError> {
        let (program, dispatch) = (self.program, self.resources.dispatch);
        let workgroup_memory = &Memory::new(program.workgroup_bytes).map_err(out_of_memory)?;
        let subgroup = program.subgroup_size as usize;
        let width = if self.shuffle.is_some() { subgroup } else { program.invocations().next_multiple_of(subgroup) };
        let mut machine = Machine {
            program,
            resources: self.resources,
            abandoned: &self.abandoned,
            workgroup_memory,
            observer,
            width: width.min(MAX_LANES),
            group: Group::default(),
            shuffle: None,
            fuel: TURN,
            ready: VecDeque::new(),
            waiting: Vec::new(),
            spare: Vec::new(),
        };
        // A workgroup that polls may wait for an earlier one, which must then have started.
        let order = self.shuffle.filter(|_| !program.polls);
        for index in claims.flatten() {
            if dispatch.cancel.is_raised() || self.abandoned.load(Ordering::Relaxed) {
                return Err(KernelError::Cancelled { origin: None });
            }
            let index = order.map_or(index, |order| order.group(index, dispatch.group_count()));
            machine.group = Group { index, id: dispatch.group_id(index) };
            machine.shuffle = self.shuffle.map(|shuffle| shuffle.for_group(index));
            machine.run_group()?;
        }
        Ok(())
    }
}

/// One thread's state.
struct Machine<'a, O: Observer> {
    program: &'a Program,
    resources: &'a Resources<'a>,
    abandoned: &'a AtomicBool,
    workgroup_memory: &'a Memory,
    observer: &'a mut O,
    /// The lanes in a batch.
    width: usize,
    group: Group,
    shuffle: Option<Shuffle>,
    /// The loop iterations left in this turn.
    fuel: u32,
    ready: VecDeque<Batch<O::Shadow>>,
    waiting: Vec<Batch<O::Shadow>>,
    spare: Vec<Batch<O::Shadow>>,
}

impl<O: Observer> Machine<'_, O> {
    fn run_group(&mut self) -> Result<(), KernelError> {
        self.workgroup_memory.span().fill(&[0]);
        self.observer.start_group(&self.group);
        // Batches start late, so that those that never give way use the same registers one after the other.
        let mut unstarted = (0..self.program.invocations()).step_by(self.width);
        if self.shuffle.is_some() {
            self.ready = unstarted.by_ref().map(|first| self.start(first)).collect();
        }
        loop {
            if let Some(mut batch) = unstarted.next().map(|first| self.start(first)).or_else(|| self.next_ready()) {
                match self.run(&mut batch)? {
                    Pause::Finished => self.spare.push(batch),
                    Pause::AtBarrier => self.waiting.push(batch),
                    Pause::GaveWay => self.ready.push_back(batch),
                }
            } else if self.waiting.is_empty() {
                // Splitting makes batches, which must not pile up.
                self.spare.truncate(self.program.invocations().div_ceil(self.width));
                return Ok(());
            } else {
                self.observer.meet(&self.waiting);
                self.ready.extend(self.waiting.drain(..));
            }
        }
    }

    fn next_ready(&mut self) -> Option<Batch<O::Shadow>> {
        match &mut self.shuffle {
            Some(shuffle) => self.ready.swap_remove_back(shuffle.below(self.ready.len().max(1))),
            None => self.ready.pop_front(),
        }
    }

    fn start(&mut self, first: usize) -> Batch<O::Shadow> {
        let mut batch = self.spare.pop().unwrap_or_else(|| self.new_batch());
        batch.parked[Parking::FINISHED.0] = Lanes::NONE;
        let active = Lanes::range(0..self.width.min(self.program.invocations() - first));
        Batch { first, active, next_step: 0, ..batch }
    }

    fn new_batch(&mut self) -> Batch<O::Shadow> {
        let program = self.program;
        let mut batch = Batch {
            registers: Registers::new(program.registers as usize, self.width),
            shadow: O::Shadow::default(),
            first: 0,
            active: Lanes::NONE,
            parked: vec![Lanes::NONE; program.parking_places],
            iterations: vec![0; program.loop_depth],
            next_step: 0,
        };
        program.constants.iter().for_each(|&(register, bits)| batch.registers[register].fill(bits));
        self.observer.reserve(&mut batch);
        batch
    }

    fn run(&mut self, batch: &mut Batch<O::Shadow>) -> Result<Pause, KernelError> {
        let program = self.program;
        while let Some(step) = program.steps.get(batch.next_step) {
            batch.next_step += 1;
            if batch.active.is_empty() && !matches!(step, Step::Resume { .. } | Step::Repeat { .. }) {
                continue;
            }
            self.observer.before(batch, step);
            match step {
                Step::Compute { calcs, whole_subgroups: false } => self.compute(batch, calcs, batch.active),
                Step::Compute { calcs, whole_subgroups: true } => {
                    self.compute(batch, calcs, batch.active.whole_subgroups(program.subgroup_size));
                }
                Step::Clear { variable } => {
                    if let Storage::Private(cells) = program.variable(*variable).storage {
                        batch.registers.clear(cells.first, cells.count);
                    }
                }
                Step::Input { result, input } => self.input(batch, *result, *input),
                Step::Exchange { result, value, exchange } => exchange.run(batch, *result, *value, program),
                Step::Access(access) => {
                    self.access(batch, access);
                    if self.shuffle.as_mut().is_some_and(|shuffle| shuffle.below(4) == 0) {
                        return Ok(Pause::GaveWay);
                    }
                }
                Step::Image(image) => self.image(batch, image),
                Step::Measure { result, region } => self.measure(batch, *result, *region),
                Step::Print { format, values } => {
                    for lane in batch.active {
                        let values: Vec<_> =
                            values.iter().map(|&(ty, value)| (ty, batch.registers[value][lane])).collect();
                        self.resources.dispatch.print(format, &values);
                    }
                }
                Step::Barrier(barrier) if barrier.execution >= Some(Scope::Workgroup) => {
                    self.ready.extend(batch.split(program.subgroup_size));
                    return Ok(Pause::AtBarrier);
                }
                Step::Divert { condition, to, .. } => {
                    let taken = batch.active.matching(&batch.registers[*condition], |holds| holds != 0);
                    batch.parked[to.0] |= taken;
                    batch.active = batch.active & !taken;
                }
                Step::Park(to) => batch.parked[to.0] |= std::mem::take(&mut batch.active),
                Step::Resume { from, skip } => {
                    batch.active = std::mem::take(&mut batch.parked[from.0]);
                    if batch.active.is_empty() {
                        batch.next_step = *skip;
                    }
                }
                Step::Enter(entered) => batch.iterations[program.loops[entered.0].depth] = 0,
                Step::Repeat { from, head, of } => {
                    batch.active = std::mem::take(&mut batch.parked[from.0]);
                    if !batch.active.is_empty() {
                        batch.next_step = *head;
                        batch.iterations[program.loops[of.0].depth] += 1;
                        self.fuel -= 1;
                        if self.fuel == 0 {
                            return self.end_turn(batch, *of);
                        }
                    }
                }
                Step::Barrier(_) | Step::Probe(_) => {}
            }
        }
        Ok(Pause::Finished)
    }

    fn compute(&mut self, batch: &mut Batch<O::Shadow>, mut calcs: &[Calc], lanes: Lanes) {
        while !calcs.is_empty() {
            let (seen, rest) = calcs.split_at(self.observer.compute(batch, calcs, lanes));
            arithmetic::compute(&mut batch.registers, seen, lanes);
            calcs = rest;
        }
    }

    fn end_turn(&mut self, batch: &mut Batch<O::Shadow>, within: LoopId) -> Result<Pause, KernelError> {
        self.fuel = TURN;
        if self.resources.dispatch.cancel.is_raised() || self.observer.is_out_of_time() {
            // The loop to blame need not be the innermost.
            let iterations = |found: &&Loop| batch.iterations[found.depth];
            let longest =
                self.program.nest(Some(within)).max_by_key(iterations).unwrap_or(&self.program.loops[within.0]);
            self.observer.stop(batch, longest.origin, iterations(&longest));
            if !self.resources.dispatch.cancel.is_raised() {
                self.abandoned.store(true, Ordering::Relaxed);
            }
            return Err(KernelError::Cancelled { origin: Some(longest.origin) });
        }
        if self.abandoned.load(Ordering::Relaxed) {
            return Err(KernelError::Cancelled { origin: None });
        }
        if self.program.polls {
            self.ready.extend(batch.split(self.program.subgroup_size));
        }
        Ok(Pause::GaveWay)
    }
}
