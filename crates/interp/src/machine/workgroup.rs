//! The batches of one workgroup, and the turns that they take.

use std::collections::VecDeque;

use spirkit_ir::Origin;

use super::{Batch, Lanes, Machine, Pause};
use crate::observer::Observer;
use crate::program::{Loop, LoopId, Program};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Group {
    /// Its place in the dispatch.
    pub index: u64,
    pub id: [u32; 3],
}

/// An invocation that is in a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Looping {
    pub origin: Origin,
    pub invocation: usize,
    pub iterations: u64,
}

impl Looping {
    /// The loop to blame is the one that has repeated most, which need not be the innermost.
    fn of<S>(program: &Program, batch: &Batch<S>, innermost: LoopId) -> Self {
        let iterations = |found: &&Loop| batch.iterations[found.depth];
        let longest = program.nest(Some(innermost)).max_by_key(iterations).unwrap_or(&program.loops[innermost.0]);
        let invocation = batch.first + batch.active.first().unwrap_or(0);
        Self { origin: longest.origin, invocation, iterations: iterations(&longest) }
    }
}

/// Why a workgroup has given the thread back.
pub(super) enum Yield {
    Finished,
    /// One of its batches has had a turn in this loop.
    InLoop(Looping),
    Preempted,
}

#[derive(Clone, Default)]
pub(super) struct Workgroup<S> {
    pub group: Group,
    /// The steps that it has taken, weighted by their lanes. Unlike a time, it is the same on every machine.
    pub work: u64,
    /// The first invocations of the batches that are yet to start, the next one last. They start late, so that those
    /// which never give way use the same registers one after the other.
    unstarted: Vec<usize>,
    pub ready: VecDeque<Batch<S>>,
    pub at_barrier: Vec<Batch<S>>,
    /// Those that have finished.
    pub spare: Vec<Batch<S>>,
}

impl<S: Clone + Default> Workgroup<S> {
    /// Where it spins, if none of its batches can do anything new while memory has this version.
    pub fn stall(&self, program: &Program, memory_version: u64) -> Option<Looping> {
        let spins = |batch: &Batch<S>| batch.spin(memory_version).is_some();
        let avoids_barrier = |batch: &Batch<S>| batch.spin(memory_version).is_some_and(|spin| !spin.has_barrier);
        let is_barrier_stuck = self.at_barrier.iter().all(spins) || self.ready.iter().any(avoids_barrier);
        if !self.unstarted.is_empty() || !self.ready.iter().all(spins) || !is_barrier_stuck {
            return None;
        }
        let batch = self.ready.front()?;
        Some(Looping::of(program, batch, batch.spin(memory_version)?.within))
    }

    pub fn batches_ready(&self) -> usize {
        self.ready.len() + self.unstarted.len()
    }

    /// Returns the subgroups of the batch that are not at the barrier, which must go on without it.
    pub fn wait_at_barrier(&mut self, mut batch: Batch<S>, program: &Program) -> Option<Batch<S>> {
        batch.barriers_passed += 1;
        let others = batch.split(batch.active.whole_subgroups(program.subgroup_size));
        self.at_barrier.push(batch);
        others
    }

    /// Lets the lanes that spinning ones hold back go on alone. Returns whether there were any.
    pub fn release_lanes(&mut self) -> bool {
        let released: Vec<_> = self.ready.iter_mut().filter_map(|batch| batch.split(batch.active)).collect();
        let has_any = !released.is_empty();
        self.ready.extend(released);
        has_any
    }
}

impl<O: Observer> Machine<'_, O> {
    pub(super) fn start(&mut self, group: Group) {
        self.workgroup_memory.span().fill(&[0]);
        self.observer.start_group(&group);
        (self.workgroup.group, self.workgroup.work) = (group, 0);
        self.workgroup.unstarted.extend((0..self.program.invocations()).step_by(self.thread.width));
        if !self.thread.is_contrary {
            self.workgroup.unstarted.reverse();
        }
        if self.thread.shuffle.is_some() {
            while let Some(batch) = self.start_batch() {
                self.workgroup.ready.push_back(batch);
            }
        }
    }

    pub(super) fn resume(&mut self) -> Yield {
        let program = self.program;
        loop {
            let Some(mut batch) = self.start_batch().or_else(|| self.next_ready()) else {
                if self.workgroup.at_barrier.is_empty() {
                    // Splitting makes batches, which must not pile up.
                    self.workgroup.spare.truncate(program.invocations().div_ceil(self.thread.width));
                    return Yield::Finished;
                }
                self.observer.meet(&self.workgroup.at_barrier);
                self.workgroup.ready.extend(self.workgroup.at_barrier.drain(..));
                continue;
            };
            match self.run(&mut batch) {
                Pause::Finished => self.workgroup.spare.push(batch),
                Pause::AtBarrier => {
                    let others = self.workgroup.wait_at_barrier(batch, program);
                    self.workgroup.ready.extend(others);
                }
                Pause::InLoop(within) => return Yield::InLoop(self.end_turn(batch, within)),
                Pause::Preempted | Pause::AtBoundary => self.workgroup.ready.push_back(batch),
                Pause::PreemptedAtAtomic => {
                    self.workgroup.ready.push_back(batch);
                    return Yield::Preempted;
                }
            }
        }
    }

    pub(super) fn start_batch(&mut self) -> Option<Batch<O::Shadow>> {
        let first = self.workgroup.unstarted.pop()?;
        let width = self.thread.width;
        let mut batch = self.workgroup.spare.pop().unwrap_or_else(|| {
            let mut batch = Batch::new(self.program, width);
            self.observer.reserve(&mut batch);
            batch
        });
        batch.restart(first, Lanes::range(0..width.min(self.program.invocations() - first)));
        Some(batch)
    }

    fn next_ready(&mut self) -> Option<Batch<O::Shadow>> {
        let ready = &mut self.workgroup.ready;
        match &mut self.thread.shuffle {
            Some(shuffle) => ready.swap_remove_back(shuffle.below(ready.len().max(1))),
            None => ready.pop_front(),
        }
    }

    pub(super) fn end_turn(&mut self, mut batch: Batch<O::Shadow>, within: LoopId) -> Looping {
        if self.thread.are_lanes_independent {
            self.workgroup.ready.extend(batch.split(batch.active));
        } else if self.program.polls {
            self.workgroup.ready.extend(batch.split(batch.active.whole_subgroups(self.program.subgroup_size)));
        }
        if O::FINDS_STALLS {
            batch.look_for_cycle(self.thread.memory_version(), within);
        }
        let looping = Looping::of(self.program, &batch, within);
        self.workgroup.ready.push_back(batch);
        looping
    }
}
