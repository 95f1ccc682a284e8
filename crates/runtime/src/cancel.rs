//! Stopping a dispatch from outside.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// A flag that shaders poll in their loops. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicU32>);

impl Cancel {
    pub fn raise(&self) {
        self.0.store(1, Ordering::Relaxed);
    }

    #[inline]
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }

    /// For generated code: the word is zero until the flag is raised.
    pub fn as_ptr(&self) -> *const u32 {
        self.0.as_ptr()
    }
}

/// Raises a flag when its clock has run for too long. Dropping it stops the clock.
#[derive(Debug)]
pub struct Deadline {
    started: Arc<Mutex<Option<Instant>>>,
    watcher: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Deadline {
    /// Starts the clock. It fails if no thread can be spawned.
    pub fn start(cancel: &Cancel, limit: Duration) -> std::io::Result<Self> {
        let started = Arc::new(Mutex::new(Some(Instant::now())));
        let (stop, stopped) = mpsc::channel();
        let (clock, cancel) = (started.clone(), cancel.clone());
        let watch = move || {
            loop {
                let elapsed = clock.lock().unwrap_or_else(PoisonError::into_inner).map(|at: Instant| at.elapsed());
                if elapsed.is_some_and(|elapsed| elapsed >= limit) {
                    return cancel.raise();
                }
                // A restart only ever moves the deadline later, so it need not wake this thread.
                let left = (limit - elapsed.unwrap_or_default()).max(Duration::from_millis(1));
                if stopped.recv_timeout(left) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        };
        let thread = std::thread::Builder::new().name("spirkit-timeout".into()).spawn(watch)?;
        Ok(Self { started, watcher: Some((stop, thread)) })
    }

    /// Starts the clock again from zero.
    pub fn restart(&self) {
        self.set(Some(Instant::now()));
    }

    /// Holds the clock until the next restart.
    pub fn pause(&self) {
        self.set(None);
    }

    fn set(&self, started: Option<Instant>) {
        *self.started.lock().unwrap_or_else(PoisonError::into_inner) = started;
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.watcher.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn raises_the_flag_only_when_time_is_up() {
        let cancel = Cancel::default();
        drop(Deadline::start(&cancel, Duration::MAX).unwrap());
        assert!(!cancel.is_raised());
        let _deadline = Deadline::start(&cancel, Duration::from_millis(2)).unwrap();
        while !cancel.is_raised() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
