//! Stopping a dispatch from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

/// A flag that shaders poll in their loops. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicU32>);

impl Cancel {
    pub fn raise(&self) {
        self.0.store(1, Ordering::Relaxed);
    }

    /// For the next dispatch, once the stopped one has ended.
    pub fn lower(&self) {
        self.0.store(0, Ordering::Relaxed);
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

/// Raises a flag when time is up, unless it is dropped first.
#[derive(Debug)]
pub struct Deadline(Option<(Sender<()>, JoinHandle<()>)>);

impl Deadline {
    /// It fails if no thread can be spawned.
    pub fn start(cancel: &Cancel, limit: Duration) -> std::io::Result<Self> {
        let ((stop, stopped), cancel) = (mpsc::channel(), cancel.clone());
        let watch = move || {
            if stopped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
                cancel.raise();
            }
        };
        Ok(Self(Some((stop, std::thread::Builder::new().name("spirkit-timeout".into()).spawn(watch)?))))
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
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
