//! Stops a dispatch that runs past the time limit, or past Ctrl-C.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use spirkit_runtime::Cancel;

use crate::os;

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
    reason: OnceLock<Reason>,
}

impl Watchdog {
    pub fn new(limit: Option<Duration>) -> Self {
        Self { cancel: Cancel::default(), limit, edges: AtomicU64::new(0), reason: OnceLock::new() }
    }

    pub fn timing<R>(&self, dispatch: impl FnOnce() -> R) -> R {
        self.edges.fetch_add(1, Relaxed);
        let outcome = dispatch();
        self.edges.fetch_add(1, Relaxed);
        outcome
    }

    /// Why the flag was raised, if it was.
    pub fn reason(&self) -> Option<Reason> {
        self.reason.get().copied()
    }

    pub fn close(&self) {
        self.stop(Reason::Closed);
    }

    fn stop(&self, reason: Reason) {
        self.reason.get_or_init(|| reason);
        self.cancel.raise();
    }

    pub fn watch(&self) {
        let tick = self.limit.map_or(TICK, |limit| (limit / 8).clamp(Duration::from_millis(1), TICK));
        while self.reason().is_none() {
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
                self.stop(Reason::Interrupted);
            } else if let Some(limit) = self.limit.filter(|&limit| started.elapsed() >= limit) {
                self.stop(Reason::TimedOut(limit));
            }
        }
    }
}
