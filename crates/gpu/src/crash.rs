//! Tells a driver's crash from one of ours.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

static BUSY: AtomicUsize = AtomicUsize::new(0);
static OWNS_PROCESS: AtomicBool = AtomicBool::new(false);

/// While one lives, a driver is compiling or running a shader.
pub struct InDriver(());

impl InDriver {
    pub fn enter() -> Self {
        BUSY.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for InDriver {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, Ordering::SeqCst);
    }
}

/// From now on, if a driver crashes on a shader, the process says so and exits with status 1. This takes over signal
/// handlers, so it is for a command to call and not for a library.
pub fn exit_on_driver_crash() {
    OWNS_PROCESS.store(true, Ordering::SeqCst);
    #[cfg(unix)]
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT] {
        // SAFETY: the handler has the type that `signal` expects.
        unsafe { libc::signal(signal, on_crash as *const () as libc::sighandler_t) };
    }
}

/// A hung dispatch is still running at exit, and would crash as the driver's static destructors ran; so they do not.
pub fn skip_destructors_at_exit() {
    #[cfg(unix)]
    if OWNS_PROCESS.load(Ordering::SeqCst) {
        extern "C" fn leave() {
            // SAFETY: it only ends the process.
            unsafe { libc::_exit(1) }
        }
        // SAFETY: `leave` stays valid for the life of the process.
        unsafe { libc::atexit(leave) };
    }
}

#[cfg(unix)]
extern "C" fn on_crash(signal: libc::c_int) {
    const MESSAGE: &str = "error: the Vulkan driver crashed on this shader\n \
        = help: if `spirkit val` and `spirkit check` find nothing, the fault is probably the driver's\n";
    // SAFETY: all four calls are allowed in a signal handler.
    unsafe {
        if BUSY.load(Ordering::SeqCst) > 0 {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(1);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
