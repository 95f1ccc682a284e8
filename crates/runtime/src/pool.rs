//! The threads that run workgroups.
//!
//! Ranges are handed out in ascending order and each thread runs its range in order, so the earliest unfinished
//! workgroup is always running: one that spins on an earlier one finishes.

use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, LazyLock, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use crate::float_mode::StandardFloatMode;
use crate::lock;

/// How long an idle thread spins before it sleeps: enough to bridge the gap between two dispatches.
const SPIN: Duration = Duration::from_micros(100);
/// Ranges grow until one takes this long, which hides the cost of claiming it.
const RANGE_TIME: Duration = Duration::from_micros(200);
const STACK_SIZE: usize = 8 << 20;

/// Any number of threads may run work on one pool at once. Its own threads start when they are first needed.
pub struct Pool {
    threads: usize,
    is_for_pieces: bool,
    board: Arc<Board>,
    workers: OnceLock<Vec<JoinHandle<()>>>,
}

/// Where workers find jobs.
#[derive(Default)]
struct Board {
    state: Mutex<BoardState>,
    /// Counts changes to the state, so that a spinning worker need not lock it.
    changes: AtomicU64,
    changed: Condvar,
}

#[derive(Default)]
struct BoardState {
    jobs: Vec<&'static Job<'static>>,
    sleepers: usize,
    closed: bool,
}

struct Job<'a> {
    next: Padded<AtomicU64>,
    count: u64,
    threads: u64,
    /// Never unwinds.
    work: &'a (dyn Fn(&Job<'_>) + Sync),
    /// The workers that have joined and not yet left.
    helpers: AtomicUsize,
    owner: Thread,
}

#[repr(align(128))]
struct Padded<T>(T);

/// The ranges that one thread is to run, in ascending order.
pub struct Claims<'a> {
    next: &'a AtomicU64,
    count: u64,
    threads: u64,
    size: u64,
    last_claim: Option<Instant>,
}

impl Iterator for Claims<'_> {
    type Item = Range<u64>;

    fn next(&mut self) -> Option<Range<u64>> {
        let mut start = self.next.load(Ordering::Relaxed);
        if start >= self.count {
            return None;
        }
        if self.count > 1 {
            let now = Instant::now();
            if let Some(took) = self.last_claim.replace(now).map(|at| now - at) {
                let fitting = u128::from(self.size) * RANGE_TIME.as_nanos() / took.as_nanos().max(1);
                self.size = fitting.clamp(1, u128::from(self.size.min(1 << 24)) * 8) as u64;
            }
        }
        while start < self.count {
            // Ranges shrink toward the end, so that the threads finish together.
            let size = self.size.min((self.count - start).div_ceil(2 * self.threads - 1));
            match self.next.compare_exchange_weak(start, start + size, Ordering::Relaxed, Ordering::Relaxed) {
                Ok(_) => {
                    self.size = size;
                    return Some(start..start + size);
                }
                Err(moved) => start = moved,
            }
        }
        None
    }
}

impl Pool {
    /// `threads` counts the caller's own.
    pub fn new(threads: usize) -> Self {
        Self { threads: threads.max(1), is_for_pieces: false, board: Arc::default(), workers: OnceLock::new() }
    }

    /// Only the calling thread, for a caller that shares out work itself, as the rasteriser does tiles. Its dispatches
    /// are many, small and unlike each other, which an engine may take into account.
    pub fn for_pieces() -> Self {
        let mut pool = Self::new(1);
        pool.is_for_pieces = true;
        pool
    }

    pub fn is_for_pieces(&self) -> bool {
        self.is_for_pieces
    }

    /// The process's pool of the default size.
    pub fn shared() -> &'static Pool {
        static SHARED: LazyLock<Pool> = LazyLock::new(Pool::default);
        &SHARED
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Shares out `0..count`. The caller, and each worker that comes in time, calls `work` once, in the standard
    /// floating-point mode; so what `work` keeps in its locals is scratch for one thread and one dispatch.
    ///
    /// After an error or a panic no more ranges are handed out. The first of them is passed on once all have stopped.
    pub fn run<E: Send>(&self, count: u64, work: impl Fn(&mut Claims<'_>) -> Result<(), E> + Sync) -> Result<(), E> {
        let threads = count.min(self.threads as u64);
        let take_part = |next: &AtomicU64| {
            let _mode = StandardFloatMode::enter();
            work(&mut Claims { next, count, threads, size: 1, last_claim: None })
        };
        match threads {
            0 => return Ok(()),
            1 => return take_part(&AtomicU64::new(0)),
            _ => {}
        }
        let failure = Mutex::new(None);
        self.share(&Job {
            next: Padded(AtomicU64::new(0)),
            count,
            threads,
            work: &|job| {
                let outcome = panic::catch_unwind(AssertUnwindSafe(|| take_part(&job.next.0)));
                job.next.0.store(count, Ordering::Relaxed);
                if !matches!(outcome, Ok(Ok(()))) {
                    lock(&failure).get_or_insert(outcome);
                }
            },
            helpers: AtomicUsize::new(0),
            owner: thread::current(),
        });
        let failure = failure.into_inner().unwrap_or_else(PoisonError::into_inner);
        failure.map_or(Ok(()), |outcome| outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }

    fn share(&self, job: &Job<'_>) {
        self.workers.get_or_init(|| self.spawn_workers());
        // SAFETY: workers join only while the job is on the board. Below it is taken off, and then they are waited
        // for, with nothing between that can unwind.
        let posted = unsafe { std::mem::transmute::<&Job<'_>, &'static Job<'static>>(job) };
        let sleepers = self.board.change(|state| state.jobs.push(posted));
        if job.threads as usize > sleepers && sleepers > 0 {
            self.board.changed.notify_all();
        } else if sleepers > 0 {
            (1..job.threads).for_each(|_| self.board.changed.notify_one());
        }
        (job.work)(job);
        lock(&self.board.state).jobs.retain(|&other| !std::ptr::eq(other, posted));
        let alone = || job.helpers.load(Ordering::Acquire) == 0;
        if !spin_until(alone) {
            while !alone() {
                thread::park();
            }
        }
    }

    /// If the system refuses a thread, the others do its share.
    fn spawn_workers(&self) -> Vec<JoinHandle<()>> {
        let spawn = |index| {
            let board = self.board.clone();
            thread::Builder::new().name(format!("spirkit-{index}")).stack_size(STACK_SIZE).spawn(move || board.serve())
        };
        (1..self.threads).map_while(|index| spawn(index).ok()).collect()
    }
}

impl Default for Pool {
    /// A thread for each core that the affinity mask and the control group allow.
    fn default() -> Self {
        Self::new(thread::available_parallelism().map_or(1, usize::from))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.board.change(|state| state.closed = true);
        self.board.changed.notify_all();
        for worker in self.workers.take().into_iter().flatten() {
            let _ = worker.join();
        }
    }
}

impl Board {
    /// Returns how many workers are asleep.
    fn change(&self, change: impl FnOnce(&mut BoardState)) -> usize {
        let mut state = lock(&self.state);
        change(&mut state);
        self.changes.fetch_add(1, Ordering::Relaxed);
        state.sleepers
    }

    fn serve(&self) {
        let mut state = lock(&self.state);
        while !state.closed {
            if let Some(&job) = state.jobs.iter().find(|job| job.next.0.load(Ordering::Relaxed) < job.count) {
                job.helpers.fetch_add(1, Ordering::Relaxed);
                drop(state);
                (job.work)(job);
                // The job may be gone as soon as the count drops.
                let owner = job.owner.clone();
                if job.helpers.fetch_sub(1, Ordering::Release) == 1 {
                    owner.unpark();
                }
                state = lock(&self.state);
                continue;
            }
            let seen = self.changes.load(Ordering::Relaxed);
            let has_changed = || self.changes.load(Ordering::Relaxed) != seen;
            drop(state);
            spin_until(has_changed);
            state = lock(&self.state);
            state.sleepers += 1;
            state = self.changed.wait_while(state, |_| !has_changed()).unwrap_or_else(PoisonError::into_inner);
            state.sleepers -= 1;
        }
    }
}

/// Whether `done` came true within [`SPIN`].
fn spin_until(done: impl Fn() -> bool) -> bool {
    let mut started = None;
    loop {
        for _ in 0..32 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if started.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum_on(pool: &Pool, count: u64) -> u64 {
        let sum = AtomicU64::new(0);
        let added = pool.run(count, |claims| {
            sum.fetch_add(claims.flatten().map(|index| index + 1).sum(), Ordering::Relaxed);
            Ok::<_, ()>(())
        });
        added.unwrap();
        sum.into_inner()
    }

    #[test]
    fn runs_each_index_once_for_several_callers_at_a_time() {
        let pool = Pool::new(3);
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    for count in (0..50).chain([10_000]) {
                        assert_eq!(sum_on(&pool, count), count * (count + 1) / 2);
                    }
                });
            }
        });
    }

    #[test]
    fn a_workgroup_may_wait_for_the_one_before() {
        let finished = AtomicU64::new(0);
        let chain = Pool::new(3).run(200, |claims| {
            for index in claims.flatten() {
                while finished.load(Ordering::Acquire) != index {
                    thread::yield_now();
                }
                finished.store(index + 1, Ordering::Release);
            }
            Ok::<_, ()>(())
        });
        assert_eq!((chain, finished.into_inner()), (Ok(()), 200));
    }

    #[test]
    fn passes_on_errors_and_panics_and_carries_on() {
        let pool = Pool::new(2);
        let fail = |claims: &mut Claims<'_>| claims.flatten().find(|&index| index == 7).map_or(Ok(()), Err);
        assert_eq!(pool.run(u64::MAX, fail), Err(7));
        let panicking = AssertUnwindSafe(|| pool.run(8, |_| -> Result<(), ()> { panic::resume_unwind(Box::new(())) }));
        assert!(panic::catch_unwind(panicking).is_err());
        assert_eq!(sum_on(&pool, 4), 10);
    }
}
