//! Locks that outlast a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Takes the lock even if a thread has panicked under it. That panic is reported where its thread is joined, and a
/// second one would only hide it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
