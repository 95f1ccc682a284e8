//! Runs a [`Program`].
//!
//! A workgroup is divided into batches of whole subgroups, which run in turns. A batch gives way at a barrier and after
//! a while in a loop. If some of its subgroups then wait for the others to reconverge, and may be what those others are
//! waiting for, they go on as a batch of their own. [`schedule`] decides which workgroup runs, and
//! [`lockstep`] takes its place for the debugger.

mod arithmetic;
mod batch;
mod image;
mod inputs;
mod lockstep;
mod memory;
mod registers;
mod resources;
mod schedule;
mod workgroup;

pub(crate) use batch::Batch;
pub(crate) use lockstep::{Ground, Lockstep, Round};
pub(crate) use memory::{Addressing, ScalarAccess};
pub(crate) use registers::{Lanes, MAX_LANES, Registers};
pub(crate) use resources::{Backing, Resources};
pub use schedule::Schedule;
pub(crate) use schedule::{Awaited, Run, Stop};
use spirkit_ir::Scope;
use spirkit_runtime::{Memory, OutOfMemory};
use spirkit_spirv::Diagnostic;
pub(crate) use workgroup::{Group, Looping};

use self::schedule::ThreadState;
use self::workgroup::Workgroup;
use crate::observer::Observer;
use crate::program::{Calc, LoopId, Program, Step, Storage};

/// How many loop iterations make a turn.
const TURN: u32 = 256;
/// The same, where a loop may do nothing but wait.
const SHORT_TURN: u32 = 16;

/// Why a batch has stopped running.
enum Pause {
    Finished,
    AtBarrier,
    /// Its turn has ended, in this loop.
    InLoop(LoopId),
    /// A shuffled schedule switches to another batch.
    Preempted,
    /// A shuffled schedule switches to another workgroup.
    PreemptedAtAtomic,
    /// It is about to start a statement or to repeat a loop, and its observer pauses there.
    AtBoundary,
}

pub(crate) fn out_of_memory(error: OutOfMemory) -> Diagnostic {
    Diagnostic::error(error.to_string())
}

/// A workgroup while it has the thread.
struct Machine<'a, O: Observer> {
    program: &'a Program,
    resources: &'a Resources<'a>,
    workgroup_memory: &'a Memory,
    observer: &'a mut O,
    workgroup: &'a mut Workgroup<O::Shadow>,
    thread: &'a mut ThreadState,
}

impl<O: Observer> Machine<'_, O> {
    fn run(&mut self, batch: &mut Batch<O::Shadow>) -> Pause {
        let program = self.program;
        let turn = if program.awaits { SHORT_TURN } else { TURN };
        let mut has_begun = false;
        while let Some(step) = program.steps.get(batch.next_step) {
            batch.next_step += 1;
            self.workgroup.work += 2;
            if batch.active.is_empty() && !matches!(step, Step::Resume { .. } | Step::Repeat { .. }) {
                continue;
            }
            if O::PAUSES_AT_BOUNDARIES {
                if step.statement().is_some() || has_begun && matches!(step, Step::Repeat { .. }) {
                    batch.next_step -= 1;
                    return Pause::AtBoundary;
                }
                has_begun = true;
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
                    self.observer.after(batch, step);
                    if let Some(shuffle) = &mut self.thread.shuffle {
                        if program.site(access.site).is_device_atomic() && shuffle.below(2) == 0 {
                            return Pause::PreemptedAtAtomic;
                        }
                        if shuffle.below(4) == 0 {
                            return Pause::Preempted;
                        }
                    }
                }
                Step::Image(image) => {
                    self.image(batch, image);
                    self.observer.after(batch, step);
                }
                Step::Measure { result, region } => self.measure(batch, *result, *region),
                Step::Print { format, values } => {
                    for lane in batch.active {
                        let values: Vec<_> =
                            values.iter().map(|&(ty, value)| (ty, batch.registers[value][lane])).collect();
                        self.resources.dispatch.print(format, &values);
                    }
                }
                Step::Barrier(barrier) if barrier.execution >= Some(Scope::Workgroup) => return Pause::AtBarrier,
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
                        batch.turn += 1;
                        if batch.turn == turn {
                            batch.turn = 0;
                            return Pause::InLoop(*of);
                        }
                    }
                }
                Step::Barrier(_) | Step::Probe(_) => {}
            }
        }
        Pause::Finished
    }

    fn compute(&mut self, batch: &mut Batch<O::Shadow>, mut calcs: &[Calc], lanes: Lanes) {
        self.workgroup.work += (calcs.len() * (1 + lanes.chunks().len())) as u64;
        while !calcs.is_empty() {
            let (seen, rest) = calcs.split_at(self.observer.compute(batch, calcs, lanes));
            arithmetic::compute(&mut batch.registers, seen, lanes);
            calcs = rest;
        }
    }
}
