//! The debugger's schedule: one workgroup, whose batches go from statement to statement together.
//!
//! Each *round* moves the batches that are furthest behind, up to the next statement or the end of a loop's body. So
//! a batch that skips a branch, or leaves a loop early, waits for the others, and a breakpoint finds the whole workgroup
//! at its line. A batch that may be waiting for memory *rests* after each turn, until all the others rest or wait too.

use spirkit_runtime::Memory;

use super::schedule::ThreadState;
use super::workgroup::Workgroup;
use super::{Awaited, Batch, Group, Lanes, Looping, MAX_LANES, Machine, Pause, Resources, Schedule, Stop};
use crate::observer::Observer;
use crate::program::Program;
use crate::source_map::StatementId;

/// What a workgroup runs on.
#[derive(Clone, Copy)]
pub(crate) struct Ground<'a> {
    pub program: &'a Program,
    pub resources: &'a Resources<'a>,
    pub workgroup_memory: &'a Memory,
}

pub(crate) enum Round {
    /// Nothing ran: the [leading](Lockstep::leading) invocations have come to this statement.
    Arrived(StatementId),
    Ran,
    /// The workgroup can never finish.
    Deadlocked,
}

#[derive(Clone)]
pub(crate) struct Lockstep<S> {
    /// Its ready batches are those that rest.
    workgroup: Workgroup<S>,
    running: Vec<Batch<S>>,
    thread: ThreadState,
    /// Where it was stuck until lanes were let go on alone.
    reliance: Option<Looping>,
    /// The first invocation and the active lanes of each batch that the last round brought to a statement.
    leading: Vec<(usize, Lanes)>,
    /// The work after which a loop is reported as a hang, once.
    work_limit: u64,
}

impl<S: Clone + Default> Lockstep<S> {
    /// With no workgroup, and so finished.
    pub fn new(program: &Program, work_limit: u64) -> Self {
        let width = program.invocations().next_multiple_of(program.subgroup_size as usize).min(MAX_LANES);
        Self {
            workgroup: Workgroup::default(),
            running: Vec::new(),
            thread: ThreadState::new(width, Schedule::default()),
            reliance: None,
            leading: Vec::new(),
            work_limit,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.running.is_empty() && self.workgroup.ready.is_empty() && self.workgroup.at_barrier.is_empty()
    }

    pub fn group(&self) -> Group {
        self.workgroup.group
    }

    /// Of the current workgroup.
    pub fn work(&self) -> u64 {
        self.workgroup.work
    }

    pub fn leading(&self) -> impl Iterator<Item = usize> {
        self.leading.iter().flat_map(|&(first, lanes)| lanes.into_iter().map(move |lane| first + lane))
    }

    pub fn batches(&self) -> impl Iterator<Item = &Batch<S>> {
        let Workgroup { ready, at_barrier, spare, .. } = &self.workgroup;
        self.running.iter().chain(ready).chain(at_barrier).chain(spare)
    }

    /// The batch and the lane of an invocation, also of one that has finished.
    pub fn find(&self, invocation: usize) -> Option<(&Batch<S>, usize)> {
        let first = invocation - invocation % self.thread.width;
        let lane = invocation % self.thread.width;
        let batch = self.batches().find(|batch| batch.first == first && batch.lanes().has(lane))?;
        Some((batch, lane))
    }

    fn machine<'m, O: Observer<Shadow = S>>(&'m mut self, ground: Ground<'m>, observer: &'m mut O) -> Machine<'m, O> {
        let Ground { program, resources, workgroup_memory } = ground;
        let (workgroup, thread) = (&mut self.workgroup, &mut self.thread);
        Machine { program, resources, workgroup_memory, observer, workgroup, thread }
    }

    pub fn start(&mut self, ground: Ground<'_>, observer: &mut impl Observer<Shadow = S>, group: Group) {
        self.machine(ground, observer).start(group);
        while let Some(batch) = self.machine(ground, observer).start_batch() {
            self.running.push(batch);
        }
        // What is left came of splitting, and would pass for the new workgroup's invocations.
        self.workgroup.spare.clear();
    }

    /// The workgroup must not have finished.
    pub fn round(&mut self, ground: Ground<'_>, observer: &mut impl Observer<Shadow = S>) -> Round {
        if let Err(looping) = self.wake(ground.program) {
            observer.stop(looping, Stop::Deadlock);
            return Round::Deadlocked;
        }
        let Some(hindmost) = self.running.iter().map(|batch| batch.next_step).min() else {
            observer.meet(&self.workgroup.at_barrier);
            self.running.append(&mut self.workgroup.at_barrier);
            return Round::Ran;
        };
        if let Some(statement) = ground.program.steps.get(hindmost).and_then(|step| step.statement()) {
            self.leading.clear();
            for batch in self.running.iter_mut().filter(|batch| batch.next_step == hindmost) {
                batch.next_step += 1;
                self.leading.push((batch.first, batch.active));
            }
            return Round::Arrived(statement);
        }

        // Atomics take effect in the order of the invocations.
        self.running.sort_by_key(|batch| (batch.next_step, batch.first));
        for _ in 0..self.running.partition_point(|batch| batch.next_step == hindmost) {
            let batch = self.running.remove(0);
            self.run(ground, observer, batch);
        }
        if self.is_finished()
            && let Some(looping) = self.reliance.take()
        {
            observer.relied_on(looping, Awaited::OwnSubgroup);
        }
        Round::Ran
    }

    fn run(&mut self, ground: Ground<'_>, observer: &mut impl Observer<Shadow = S>, mut batch: Batch<S>) {
        match self.machine(ground, observer).run(&mut batch) {
            Pause::Finished => self.workgroup.spare.push(batch),
            Pause::AtBarrier => self.running.extend(self.workgroup.wait_at_barrier(batch, ground.program)),
            Pause::InLoop(within) => {
                let looping = self.machine(ground, observer).end_turn(batch, within);
                if self.workgroup.work > self.work_limit {
                    self.work_limit = u64::MAX;
                    observer.stop(looping, Stop::OutOfSteps);
                }
            }
            Pause::AtBoundary | Pause::Preempted | Pause::PreemptedAtAtomic => self.running.push(batch),
        }
    }

    /// Ends the batches' rest if it is time to. It fails with their loop if none will ever leave it.
    fn wake(&mut self, program: &Program) -> Result<(), Looping> {
        if self.workgroup.ready.is_empty() {
            return Ok(());
        }
        let version = self.thread.memory_version();
        let may_be_waiting = program.awaits || self.workgroup.ready.iter().all(|batch| batch.spin(version).is_some());
        if may_be_waiting && !self.running.is_empty() {
            return Ok(());
        }
        if let Some(looping) = self.workgroup.stall(program, version) {
            self.thread.are_lanes_independent = true;
            if !program.polls || !self.workgroup.release_lanes() {
                return Err(looping);
            }
            self.reliance = Some(looping);
        }
        self.running.extend(self.workgroup.ready.drain(..));
        Ok(())
    }
}
