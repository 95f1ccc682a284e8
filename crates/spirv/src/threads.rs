//! Doing two things at once.

use std::thread;

/// Does `aside` on a thread of its own while this one does `main`. If that is not worth a thread, or none can be had,
/// they are done in turn.
pub fn join<A: Send, B>(is_worth_it: bool, aside: impl Fn() -> A + Sync, main: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let helper = is_worth_it.then(|| thread::Builder::new().spawn_scoped(scope, &aside).ok()).flatten();
        let second = main();
        match helper {
            Some(helper) => (helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second),
            None => (aside(), second),
        }
    })
}
