//! Lets Ctrl-C stop a dispatch.
//!
//! Python's own handler only notes a signal, for the main thread to act on between bytecodes, and that thread is busy
//! running the shader. So for the length of a call a handler of ours takes its place, and raises the flag that shaders
//! poll. Afterwards the signal is sent again, for Python to deal with as the program has told it to.

use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::{mem, ptr};

use pyo3::prelude::*;
use spirkit::internal::Cancel;

/// Never freed, since the handler may still be running on another thread.
static FLAG: AtomicPtr<Cancel> = AtomicPtr::new(ptr::null_mut());
static WAS_PRESSED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Only there does Python raise `KeyboardInterrupt`.
    static IS_MAIN_THREAD: bool = Python::attach(|py| is_main_thread(py).unwrap_or(false));
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    let threading = py.import("threading")?;
    Ok(threading.call_method0("current_thread")?.is(threading.call_method0("main_thread")?))
}

extern "C" fn on_interrupt(_: libc::c_int) {
    WAS_PRESSED.store(true, Ordering::Relaxed);
    // SAFETY: the flag is set before the handler is installed, and is never freed.
    unsafe { &*FLAG.load(Ordering::Acquire) }.raise();
}

/// Our handler, while it is installed.
pub struct Watch {
    pub flag: Cancel,
    previous: libc::sigaction,
}

impl Watch {
    /// `None` off the main thread, and in a program that ignores the signal.
    pub fn start() -> Option<Self> {
        if !IS_MAIN_THREAD.with(|&is_main| is_main) {
            return None;
        }
        // SAFETY: it is null or was leaked below.
        let flag = match unsafe { FLAG.load(Ordering::Acquire).as_ref() } {
            Some(flag) if !flag.is_raised() => flag,
            _ => Box::leak(Box::default()),
        };
        FLAG.store(ptr::from_ref(flag).cast_mut(), Ordering::Release);
        // SAFETY: zeros are a valid action, and the handler only stores to atomics.
        let previous = unsafe {
            let (mut own, mut previous): (libc::sigaction, libc::sigaction) = mem::zeroed();
            own.sa_sigaction = on_interrupt as *const () as libc::sighandler_t;
            libc::sigaction(libc::SIGINT, &own, &mut previous);
            previous
        };
        let watch = Self { flag: flag.clone(), previous };
        if previous.sa_sigaction == libc::SIG_IGN { None } else { Some(watch) }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: this is the action that was there before.
        unsafe {
            libc::sigaction(libc::SIGINT, &self.previous, ptr::null_mut());
            if WAS_PRESSED.swap(false, Ordering::Relaxed) {
                libc::raise(libc::SIGINT);
            }
        }
    }
}
