//! Which workgroup runs next.
//!
//! A thread starts its workgroups one at a time, and keeps several *resident* only when one waits for another, or when
//! a shuffled schedule is to interleave them. When every resident workgroup provably spins, the shader needs progress
//! that Vulkan does not promise, and the scheduler grants it step by step:
//!
//! 1. It starts as many workgroups again. Three that meet at a counter run as {0}, {0, 1} and then {0, 1, 2}.
//! 2. With none left to start, it lets the lanes that a spinning subgroup holds back go on alone. That frees a lock
//!    whose holder waits after the loop for its own subgroup.
//! 3. If that changes nothing either, the loop will never end.
//!
//! A workgroup that finishes after 1 or 2 has relied on it, and its observer is told so. Every choice depends on counts
//! alone, so one thread gives the same run on any machine.

use std::collections::VecDeque;
use std::iter::Peekable;
use std::sync::atomic::{AtomicBool, Ordering};

use spirkit_runtime::{KernelError, Memory};

use super::workgroup::{Workgroup, Yield};
use super::{Group, Looping, MAX_LANES, Machine, Resources, out_of_memory};
use crate::observer::Observer;
use crate::program::Program;

/// How many workgroups a shuffled schedule interleaves.
const SHUFFLED_RESIDENTS: usize = 4;
/// The most turns in a row that a workgroup has while others are resident.
const LONGEST_RUN: usize = 64;
/// After this many turns with no workgroup finishing, more are started: a loop that counts its tries is no cycle.
const PATIENCE: u64 = 1 << 12;

/// One of the orders in which a GPU may run a dispatch. The default takes everything from first to last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// Takes workgroups, subgroups and the arms of a branch from last to first. Invocations that fall through to a case
    /// of a switch do not meet those that enter there.
    pub is_contrary: bool,
    /// Switches subgroups after accesses, and workgroups after atomics, as this seed chooses.
    pub shuffle: Option<u64>,
}

/// What a workgroup had to wait for, though nothing promises that it runs meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Awaited {
    UnstartedWorkgroup,
    OwnSubgroup,
}

/// Why a dispatch is given up.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stop {
    Cancelled,
    /// A workgroup has passed [`Run::work_limit`].
    OutOfSteps,
    /// Every invocation spins or waits, and none is left to start.
    Deadlock,
    /// The same, but there is no room for the workgroups that are left.
    Crowded {
        residents: usize,
    },
}

/// Repeatable choices for a shuffled schedule.
#[derive(Clone)]
pub(super) struct Shuffle(u64);

impl Shuffle {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 >> 33) as usize % count
    }
}

/// What the workgroups of one thread share.
#[derive(Clone)]
pub(super) struct ThreadState {
    /// The lanes in a batch.
    pub width: usize,
    pub is_contrary: bool,
    pub shuffle: Option<Shuffle>,
    /// Whether lanes no longer wait for a loop of their own subgroup to end.
    pub are_lanes_independent: bool,
    /// Whether a write has changed memory since `version` was last asked for. Until then, writes need no watching.
    pub has_memory_changed: bool,
    version: u64,
}

impl ThreadState {
    pub fn new(width: usize, schedule: Schedule) -> Self {
        let is_contrary = schedule.is_contrary;
        let shuffle = schedule.shuffle.map(Shuffle);
        Self { width, is_contrary, shuffle, are_lanes_independent: false, has_memory_changed: false, version: 0 }
    }

    /// A number that differs once memory does.
    pub fn memory_version(&mut self) -> u64 {
        self.version += u64::from(std::mem::take(&mut self.has_memory_changed));
        self.version
    }
}

/// What the threads of one dispatch share.
pub(crate) struct Run<'a> {
    pub program: &'a Program,
    pub resources: &'a Resources<'a>,
    pub schedule: Schedule,
    /// The most workgroups that a thread keeps resident.
    pub most_residents: usize,
    /// The most [work](Workgroup::work) that a workgroup may do.
    pub work_limit: u64,
    /// One thread has given up, so a workgroup that waits for its work must too.
    abandoned: AtomicBool,
}

impl<'a> Run<'a> {
    pub fn new(program: &'a Program, resources: &'a Resources<'a>) -> Self {
        let schedule = Schedule::default();
        let abandoned = AtomicBool::new(false);
        Self { program, resources, schedule, most_residents: 1, work_limit: u64::MAX, abandoned }
    }

    /// Runs one thread's workgroups, given by their places in the schedule. Each that is resident at once has an
    /// observer of its own, and those come back with the outcome.
    pub fn work<O: Observer>(
        &self,
        places: impl Iterator<Item = u64>,
        mut new_observer: impl FnMut() -> O,
    ) -> (Vec<O>, Result<(), KernelError>) {
        let subgroup = self.program.subgroup_size as usize;
        let is_plain = self.schedule == Schedule::default();
        let width = if is_plain { self.program.invocations().next_multiple_of(subgroup) } else { subgroup };
        let mut scheduler = Scheduler {
            run: self,
            places: places.peekable(),
            new_observer: &mut new_observer,
            residents: VecDeque::new(),
            vacant: Vec::new(),
            thread: ThreadState::new(width.min(MAX_LANES), self.schedule),
        };
        let ended = scheduler.run_all();
        (scheduler.vacant.into_iter().chain(scheduler.residents).map(|resident| resident.observer).collect(), ended)
    }
}

/// A workgroup that has started, or the room that one has left.
struct Resident<O: Observer> {
    memory: Memory,
    observer: O,
    workgroup: Workgroup<O::Shadow>,
    /// Where it was last stuck, and what was then granted.
    reliance: Option<(Looping, Awaited)>,
}

impl<O: Observer> Resident<O> {
    fn machine<'m>(&'m mut self, run: &'m Run<'m>, thread: &'m mut ThreadState) -> Machine<'m, O> {
        let Self { memory, observer, workgroup, .. } = self;
        Machine {
            program: run.program,
            resources: run.resources,
            workgroup_memory: memory,
            observer,
            workgroup,
            thread,
        }
    }
}

struct Scheduler<'a, I: Iterator<Item = u64>, O: Observer> {
    run: &'a Run<'a>,
    places: Peekable<I>,
    new_observer: &'a mut dyn FnMut() -> O,
    /// The first has the thread.
    residents: VecDeque<Resident<O>>,
    vacant: Vec<Resident<O>>,
    thread: ThreadState,
}

impl<I: Iterator<Item = u64>, O: Observer> Scheduler<'_, I, O> {
    fn run_all(&mut self) -> Result<(), KernelError> {
        let wanted = if self.thread.shuffle.is_some() { SHUFFLED_RESIDENTS } else { 1 };
        let mut turns_without_finish = 0;
        loop {
            self.admit(wanted)?;
            let Some(resident) = self.residents.front_mut() else { return Ok(()) };
            match self.run.take_turns(resident, &mut self.thread, &mut turns_without_finish)? {
                Yield::Finished => {
                    turns_without_finish = 0;
                    self.retire();
                }
                Yield::Preempted => {
                    let next = self.thread.shuffle.as_mut().map_or(0, |shuffle| shuffle.below(self.residents.len()));
                    self.residents.swap(0, next);
                }
                Yield::InLoop(_) if turns_without_finish >= PATIENCE * self.residents.len() as u64 => {
                    turns_without_finish = 0;
                    self.admit(2 * self.residents.len())?;
                    self.switch()?;
                }
                Yield::InLoop(_) => self.switch()?,
            }
        }
    }

    /// Starts workgroups until this many are resident. Returns whether it started any.
    fn admit(&mut self, wanted: usize) -> Result<bool, KernelError> {
        let run = self.run;
        let dispatch = self.run.resources.dispatch;
        let before = self.residents.len();
        while self.residents.len() < wanted.min(run.most_residents)
            && let Some(place) = self.places.next()
        {
            if dispatch.cancel.is_raised() || run.abandoned.load(Ordering::Relaxed) {
                return Err(KernelError::Cancelled { origin: None });
            }
            let mut resident = match self.vacant.pop() {
                Some(resident) => resident,
                None => Resident {
                    memory: Memory::new(run.program.workgroup_bytes).map_err(out_of_memory)?,
                    observer: (self.new_observer)(),
                    workgroup: Workgroup::default(),
                    reliance: None,
                },
            };
            let index = if run.schedule.is_contrary { dispatch.group_count() - 1 - place } else { place };
            resident.machine(run, &mut self.thread).start(Group { index, id: dispatch.group_id(index) });
            self.residents.push_back(resident);
        }
        Ok(self.residents.len() > before)
    }

    fn retire(&mut self) {
        let Some(mut resident) = self.residents.pop_front() else { return };
        if let Some((looping, awaited)) = resident.reliance.take() {
            resident.observer.relied_on(looping, awaited);
        }
        self.vacant.push(resident);
    }

    /// Gives the thread to the next workgroup that can do something.
    fn switch(&mut self) -> Result<(), KernelError> {
        let version = self.thread.memory_version();
        let mut stalls = Vec::new();
        for _ in 0..self.residents.len() {
            self.residents.rotate_left(1);
            match self.residents[0].workgroup.stall(self.run.program, version) {
                Some(looping) => stalls.push(looping),
                None => return Ok(()),
            }
        }
        // The one that was asked last is in front again.
        stalls.rotate_right(1);
        let residents = self.residents.len();
        let awaited = if self.admit(2 * residents)? {
            Awaited::UnstartedWorkgroup
        } else if self.release_lanes() {
            Awaited::OwnSubgroup
        } else {
            let is_crowded = self.run.program.awaits && self.places.peek().is_some();
            let why = if is_crowded { Stop::Crowded { residents } } else { Stop::Deadlock };
            return Err(self.run.give_up(&mut self.residents[0].observer, stalls[0], why));
        };
        for (resident, looping) in self.residents.iter_mut().zip(stalls) {
            resident.reliance = Some((looping, awaited));
        }
        Ok(())
    }

    fn release_lanes(&mut self) -> bool {
        if !self.run.program.polls {
            return false;
        }
        self.thread.are_lanes_independent = true;
        let mut has_released = false;
        for resident in &mut self.residents {
            has_released |= resident.workgroup.release_lanes();
        }
        has_released
    }
}

impl Run<'_> {
    /// Runs a workgroup for as long as it changes memory, or until each of its batches has had a turn that did not.
    fn take_turns<O: Observer>(
        &self,
        resident: &mut Resident<O>,
        thread: &mut ThreadState,
        all_turns: &mut u64,
    ) -> Result<Yield, KernelError> {
        let (mut turns, mut idle_turns) = (0, 0);
        loop {
            let version = thread.memory_version();
            let looping = match resident.machine(self, thread).resume() {
                Yield::InLoop(looping) => looping,
                other => return Ok(other),
            };
            if self.resources.dispatch.cancel.is_raised() {
                return Err(self.give_up(&mut resident.observer, looping, Stop::Cancelled));
            }
            if resident.workgroup.work > self.work_limit {
                return Err(self.give_up(&mut resident.observer, looping, Stop::OutOfSteps));
            }
            if self.abandoned.load(Ordering::Relaxed) {
                return Err(KernelError::Cancelled { origin: None });
            }
            (turns, *all_turns) = (turns + 1, *all_turns + 1);
            idle_turns = if thread.memory_version() == version { idle_turns + 1 } else { 0 };
            if idle_turns >= resident.workgroup.batches_ready() || turns >= LONGEST_RUN || thread.shuffle.is_some() {
                return Ok(Yield::InLoop(looping));
            }
        }
    }

    fn give_up(&self, observer: &mut impl Observer, looping: Looping, why: Stop) -> KernelError {
        observer.stop(looping, why);
        // After a cancellation, each thread is to name its own loop.
        if !matches!(why, Stop::Cancelled) {
            self.abandoned.store(true, Ordering::Relaxed);
        }
        KernelError::Cancelled { origin: Some(looping.origin) }
    }
}
