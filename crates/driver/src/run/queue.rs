//! The order in which batches run, and who runs them.
//!
//! Batches run one at a time, in order, on the queue's thread. Waking that thread and then the waiting one costs more
//! than a small batch does, so the program's own thread runs a batch where nothing could tell the difference: in
//! `submit`, one that is sure to be brief, and in a wait with no time limit, those that it waits for. It must have
//! the stack to spare. A forked child has no thread but its own, which therefore runs everything.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use spirkit_runtime::AddressSpace;
use vulkanalia_sys as vk;

use super::executor::Executor;
use super::{Command, Lost, Recording};
use crate::ffi::{Status, has_panicked};
use crate::object::Shared;
use crate::sync::{Fence, Point};
use crate::{Options, lock, os, output};

/// The most [`Recording::cost`] that counts as brief.
const BRIEF: u64 = 50_000;
/// The stack that compiling and running may take of a program's thread.
const SPARE_STACK: usize = 3 << 19;
/// A time limit that a program cannot mean to reach.
const FOR_EVER: Duration = Duration::from_secs(24 * 60 * 60);
/// A program that polls this often, with no longer gaps, is spinning on a core that the work could use.
const SPINNING_POLLS: u32 = 16;
const SPINNING_GAP: Duration = Duration::from_micros(200);
/// How long each of its polls then waits.
const SPINNING_WAIT: Duration = Duration::from_millis(1);

pub struct Batch {
    pub waits: Vec<Point>,
    pub work: Vec<Arc<Recording>>,
    pub signals: Vec<Point>,
}

pub struct Queue {
    executor: Executor,
    state: Mutex<State>,
    /// The queue's thread waits here.
    runnable: Condvar,
    /// Everything else waits here.
    progress: Condvar,
    process: os::Process,
}

/// Batches are numbered from 1.
#[derive(Default)]
struct State {
    /// Each with what `seen_by_host` was when it was submitted.
    pending: VecDeque<(Batch, u64)>,
    submitted: u64,
    completed: u64,
    running: bool,
    lost: bool,
    waiters: usize,
    /// The last batch that the program has been told is complete.
    seen_by_host: u64,
    /// How many polls in a row have failed, and when the last did.
    polls: Option<(u32, Instant)>,
}

type Work = fn(&Queue);
type Guard<'a> = MutexGuard<'a, State>;

impl State {
    fn can_start(&self) -> bool {
        !self.running && self.pending.front().is_some_and(|(batch, _)| batch.waits.iter().all(Point::is_reached))
    }

    /// How many polls in a row have just failed while there was work to do.
    fn take_streak(&mut self) -> u32 {
        let is_busy = self.completed < self.submitted;
        match self.polls.take() {
            Some((streak, last)) if is_busy && last.elapsed() < SPINNING_GAP => streak,
            _ => 0,
        }
    }

    fn status(&self) -> Status {
        if self.lost || has_panicked() { Err(vk::Result::ERROR_DEVICE_LOST) } else { Ok(()) }
    }
}

impl Queue {
    /// The threads that a queue needs. Both end once it is closed and they are unparked.
    pub const THREADS: [(&str, Work); 2] =
        [("spirkit-queue", Queue::serve), ("spirkit-watch", |queue| queue.executor.watchdog.watch())];
    pub const STACK_SIZE: usize = 8 << 20;

    pub fn new(options: Arc<Options>) -> Self {
        Self {
            executor: Executor::new(options),
            state: Mutex::default(),
            runnable: Condvar::new(),
            progress: Condvar::new(),
            process: os::Process::current(),
        }
    }

    pub fn options(&self) -> &Options {
        &self.executor.options
    }

    /// Whether this is a forked child's copy, which lacks the queue's threads.
    pub fn is_inherited(&self) -> bool {
        self.process != os::Process::current()
    }

    /// Notes that the program knows a batch to be complete, which orders it before all that is submitted later.
    pub fn host_saw(&self, batch: u64) {
        let mut state = lock(&self.state);
        state.seen_by_host = state.seen_by_host.max(batch.min(state.submitted));
    }

    pub fn seen_by_host(&self) -> u64 {
        lock(&self.state).seen_by_host
    }

    /// A dispatch that is running keeps the addresses as they were.
    pub fn change_addresses<R>(&self, change: impl FnOnce(&mut AddressSpace) -> R) -> R {
        change(Arc::make_mut(&mut lock(&self.executor.addresses)))
    }

    pub fn submit(&self, batches: Vec<Batch>, fence: Option<Shared<Fence>>) -> Status {
        let cost = batches.iter().flat_map(|batch| &batch.work).map(|work| work.cost).fold(0, u64::saturating_add);
        let mut state = lock(&self.state);
        state.status()?;
        let mut commands = batches.iter().flat_map(|batch| &batch.work).flat_map(|work| &work.commands);
        let is_for_a_test = self.options().is_testing && !commands.any(|it| matches!(it, Command::WaitEvent(_)));
        let is_brief =
            state.completed == state.submitted && (cost <= BRIEF || is_for_a_test) && os::stack_left() >= SPARE_STACK;
        let (runs_here, seen_by_host) = (is_brief || self.is_inherited(), state.seen_by_host);
        for batch in batches {
            state.pending.push_back((batch, seen_by_host));
            state.submitted += 1;
        }
        let last = state.submitted;
        if let Some(fence) = fence {
            fence.signal_after(last);
        }
        while runs_here && state.completed < last && state.can_start() {
            state = self.run_next(state);
        }
        self.notify(&state);
        Ok(())
    }

    /// Wakes whoever may have been waiting for a semaphore or an event that has just changed.
    pub fn announce(&self) {
        self.notify(&lock(&self.state));
    }

    fn notify(&self, state: &State) {
        if state.waiters > 0 {
            self.progress.notify_all();
        }
        self.pass_on(state);
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        while !state.lost {
            state = if state.can_start() {
                self.run_next(state)
            } else {
                self.runnable.wait(state).unwrap_or_else(PoisonError::into_inner)
            };
        }
    }

    fn run_next<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let Some((batch, seen_by_host)) = state.pending.pop_front() else { return state };
        let number = state.completed + 1;
        state.running = true;
        drop(state);
        let Batch { waits, work, signals } = batch;
        let follows = waits.iter().map(Point::follows).fold(seen_by_host, u64::max);
        let run = || {
            let outcome = self.executor.run(self, &work, number, follows);
            // The test has failed already, and the rest of its batch is dropped.
            if self.options().is_testing && self.executor.watchdog.resume() { Ok(()) } else { outcome }
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
            output::panicked();
            Err(Lost)
        });
        drop(work);
        let mut state = lock(&self.state);
        state.running = false;
        if outcome.is_ok() {
            signals.iter().for_each(|point| point.signal_after(number));
            state.completed += 1;
        } else {
            self.lose(&mut state);
        }
        if state.waiters > 0 {
            self.progress.notify_all();
        }
        state
    }

    fn lose(&self, state: &mut State) {
        state.lost = true;
        state.pending.clear();
        self.progress.notify_all();
        self.runnable.notify_one();
    }

    /// Stops whatever still runs, for good.
    pub fn close(&self) {
        self.executor.watchdog.close();
        self.lose(&mut lock(&self.state));
    }

    /// Waits until `done`, which is given the number of the last batch that completed. Meanwhile it runs batches up to
    /// the one that `needed` gives, if that has been submitted.
    fn wait_until(&self, timeout: Duration, done: impl Fn(u64) -> bool, needed: impl Fn() -> u64) -> Status {
        let (mut state, mut started) = (lock(&self.state), None);
        let outcome = loop {
            if state.status().is_err() || done(state.completed) {
                break state.status();
            }
            if self.is_inherited() && state.running {
                self.lose(&mut state);
                _ = output::fail::<()>("the process was forked while the device was busy, so its copy is lost");
                continue;
            }
            let is_due = (state.completed + 1..=state.submitted).contains(&needed()) && state.can_start();
            let may_run = is_due && timeout >= FOR_EVER && os::stack_left() >= SPARE_STACK;
            if may_run || self.is_inherited() && state.can_start() {
                state = self.run_next(state);
                continue;
            }
            let left = timeout.saturating_sub(started.get_or_insert_with(Instant::now).elapsed());
            if left.is_zero() {
                break Err(vk::Result::TIMEOUT);
            }
            self.pass_on(&state);
            state.waiters += 1;
            state = self.progress.wait_timeout(state, left.min(FOR_EVER)).unwrap_or_else(PoisonError::into_inner).0;
            state.waiters -= 1;
        };
        self.pass_on(&state);
        outcome
    }

    /// The queue's thread takes over what this one leaves.
    fn pass_on(&self, state: &State) {
        if state.can_start() {
            self.runnable.notify_one();
        }
    }

    /// `timeout` is in nanoseconds.
    pub fn wait(&self, timeout: u64, done: impl Fn() -> bool) -> Status {
        self.wait_until(Duration::from_nanos(timeout), |_| done(), || 0)
    }

    pub fn wait_for_batch(&self, timeout: u64, batch: impl Fn() -> u64) -> Status {
        self.wait_until(Duration::from_nanos(timeout), |completed| batch() <= completed, &batch)?;
        self.host_saw(batch());
        Ok(())
    }

    pub fn wait_idle(&self) -> Status {
        let last = lock(&self.state).submitted;
        self.wait_for_batch(u64::MAX, || last)
    }

    /// Whether `done`, which is given the number of the last batch that completed.
    pub fn poll(&self, done: impl Fn(u64) -> bool) -> Status<bool> {
        let streak = lock(&self.state).take_streak();
        match self.wait_until(if streak < SPINNING_POLLS { Duration::ZERO } else { SPINNING_WAIT }, done, || 0) {
            Err(vk::Result::TIMEOUT) => {
                lock(&self.state).polls = Some((SPINNING_POLLS.min(streak + 1), Instant::now()));
                Ok(false)
            }
            outcome => outcome.map(|()| true),
        }
    }
}
