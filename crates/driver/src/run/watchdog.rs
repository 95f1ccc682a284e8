//! Stops a dispatch that runs past the time limit, or past Ctrl-C.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use spirkit_runtime::Cancel;

use crate::{lock, os};

const TICK: Duration = Duration::from_millis(100);
/// A program may handle Ctrl-C and carry on, so only a dispatch that goes on for this much longer is stopped.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum Reason {
    TimedOut(Duration),
    Interrupted,
    Closed,
}

/// It looks on from a thread of its own, so that a dispatch pays for no clock and no wake-up.
pub struct Watchdog {
    pub cancel: Cancel,
    limit: Option<Duration>,
    /// Counts the starts and the ends of dispatches: odd while one runs.
    edges: AtomicU64,
    reason: Mutex<Option<Reason>>,
}

impl Watchdog {
    pub fn new(limit: Option<Duration>) -> Self {
        Self { cancel: Cancel::default(), limit, edges: AtomicU64::new(0), reason: Mutex::new(None) }
    }

    pub fn timing<R>(&self, dispatch: impl FnOnce() -> R) -> R {
        self.edges.fetch_add(1, Relaxed);
        let outcome = dispatch();
        self.edges.fetch_add(1, Relaxed);
        outcome
    }

    /// Why the flag was raised, if it was.
    pub fn reason(&self) -> Option<Reason> {
        *lock(&self.reason)
    }

    pub fn close(&self) {
        *lock(&self.reason) = Some(Reason::Closed);
        self.cancel.raise();
    }

    /// Unless that dispatch has ended meanwhile.
    fn stop(&self, edge: u64, reason: Reason) {
        let mut current = lock(&self.reason);
        if self.edges.load(Relaxed) == edge {
            current.get_or_insert(reason);
            self.cancel.raise();
        }
    }

    /// Lets dispatches run again after one was out of time. False if they were stopped for good.
    pub fn resume(&self) -> bool {
        let mut reason = lock(&self.reason);
        if let Some(Reason::TimedOut(_)) = *reason {
            *reason = None;
            self.cancel.lower();
        }
        reason.is_none()
    }

    pub fn watch(&self) {
        let tick = self.limit.map_or(TICK, |limit| (limit / 8).clamp(Duration::from_millis(1), TICK));
        while !matches!(self.reason(), Some(Reason::Closed)) {
            std::thread::park_timeout(tick);
            let edge = self.edges.load(Relaxed);
            if edge % 2 == 1 {
                self.follow(edge, tick);
            }
        }
    }

    /// Returns when the dispatch has ended or been stopped.
    fn follow(&self, edge: u64, tick: Duration) {
        let (started, mut interrupts, mut interrupted) = (Instant::now(), None, None::<Instant>);
        loop {
            std::thread::park_timeout(tick);
            if self.reason().is_some() || self.edges.load(Relaxed) != edge {
                return;
            }
            let now = os::interrupts();
            if *interrupts.get_or_insert(now) != now && interrupted.get_or_insert_with(Instant::now).elapsed() >= GRACE
            {
                self.stop(edge, Reason::Interrupted);
            } else if let Some(limit) = self.limit.filter(|&limit| started.elapsed() >= limit) {
                self.stop(edge, Reason::TimedOut(limit));
            }
        }
    }
}
