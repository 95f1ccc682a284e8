//! Runs scripts on several threads, and reports them in order.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use crate::cli::{Failure, Outcome};

/// As much as a main thread has, since shaders are lifted and compiled on these.
const WORKER_STACK_BYTES: usize = 8 << 20;

/// Does `work` on several threads, and hands the results to `take` in the order of the items.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(R) -> Outcome,
) -> Outcome {
    let (next, work) = (&AtomicUsize::new(0), &work);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, threads.min(items.len())) {
            let worker = move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(index) else { break };
                    if sender.send((index, work(item))).is_err() {
                        break;
                    }
                }
            };
            let spawned = thread::Builder::new().stack_size(WORKER_STACK_BYTES).spawn_scoped(scope, worker);
            spawned.map_err(|error| Failure::usage(format!("cannot start a thread: {error}")))?;
        }
        let (mut early, mut due) = (HashMap::new(), 0);
        for (index, result) in receiver {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                take(result)?;
                due += 1;
            }
        }
        Ok(())
    })
}
