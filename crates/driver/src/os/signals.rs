//! Hears of Ctrl-C beside the program's own handler, and passes signals on to a child.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: with no new action it only fills `current`.
    unsafe {
        let mut current = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current
    }
}

fn install(signal: c_int, handler: Handler, like: libc::sigaction) {
    let action = libc::sigaction { sa_sigaction: handler as usize, sa_flags: like.sa_flags | libc::SA_SIGINFO, ..like };
    // SAFETY: our handlers touch only atomics and make only calls that are safe in a signal handler.
    unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
}

static INTERRUPTS: AtomicU64 = AtomicU64::new(0);
static PROGRAMS_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

/// How often Ctrl-C has been pressed since the first call that found the program handling it. The program's handler
/// still runs. Where there is none, the signal ends the process and we need do nothing.
pub fn interrupts() -> u64 {
    extern "C" fn count(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        INTERRUPTS.fetch_add(1, Ordering::Relaxed);
        let Some(theirs) = PROGRAMS_ACTION.get() else { return };
        // SAFETY: it is the handler that the program installed, and its flags give its signature.
        unsafe {
            if theirs.sa_flags & libc::SA_SIGINFO == 0 {
                std::mem::transmute::<usize, extern "C" fn(c_int)>(theirs.sa_sigaction)(signal);
            } else {
                std::mem::transmute::<usize, Handler>(theirs.sa_sigaction)(signal, info, context);
            }
        }
    }
    let current = action(libc::SIGINT);
    // Only once: a handler that the program installs later may call ours, which must then not call it back.
    if ![libc::SIG_DFL, libc::SIG_IGN].contains(&current.sa_sigaction) && PROGRAMS_ACTION.set(current).is_ok() {
        install(libc::SIGINT, count, current);
    }
    INTERRUPTS.load(Ordering::Relaxed)
}

/// Makes this process outlast the signals that ask a program to end, and pass them on to a child. Those from the
/// terminal are not passed on, as the child gets its own.
pub fn forward_signals(child: &std::process::Child) {
    static CHILD: AtomicI32 = AtomicI32::new(0);
    extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes `info`, and `kill` is safe in a signal handler.
        unsafe {
            if (*info).si_code != libc::SI_KERNEL {
                libc::kill(CHILD.load(Ordering::Relaxed), signal);
            }
        }
    }
    CHILD.store(child.id() as i32, Ordering::Relaxed);
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
        install(signal, forward, libc::sigaction { sa_flags: libc::SA_RESTART, ..action(signal) });
    }
}
