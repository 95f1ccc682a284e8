//! What the driver asks of Linux.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The loader unloads a driver with its last instance, but signal and exit handlers of ours may outlive that.
pub fn stay_loaded() {
    // SAFETY: `dladdr` fills `info`, with the name of a library that is loaded already.
    unsafe {
        let mut info = std::mem::zeroed();
        if libc::dladdr(stay_loaded as *const c_void, &mut info) != 0 {
            libc::dlopen(info.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
        }
    }
}

/// In bytes.
pub fn physical_memory() -> u64 {
    // SAFETY: `sysconf` only answers.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    pages.max(0) as u64 * size.max(0) as u64
}

pub fn at_exit(function: extern "C" fn()) {
    // SAFETY: the library stays loaded.
    unsafe { libc::atexit(function) };
}

/// From inside an exit handler, which cannot otherwise change the status.
pub fn exit_now(status: c_int) -> ! {
    // SAFETY: a null stream flushes them all.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}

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
