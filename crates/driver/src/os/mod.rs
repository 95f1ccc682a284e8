//! What the driver asks of Linux.

#![allow(unsafe_code)]

mod signals;
pub mod x11;

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use spirkit_runtime::Memory;

pub use signals::{forward_signals, interrupts};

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

/// Tells a forked child from its parent, with no call to the system.
#[derive(Clone, Copy, PartialEq)]
pub struct Process(u32);

impl Process {
    pub fn current() -> Self {
        static FORKS: AtomicU32 = AtomicU32::new(0);
        static COUNTING: Once = Once::new();
        extern "C" fn count() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        // SAFETY: the library stays loaded, and the handler touches only an atomic.
        COUNTING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(count)) });
        Self(FORKS.load(Ordering::Relaxed))
    }
}

fn system_value(name: c_int) -> u64 {
    // SAFETY: `sysconf` only answers.
    unsafe { libc::sysconf(name) }.max(1).cast_unsigned()
}

/// In bytes: the machine's, or less in a container.
pub fn usable_memory() -> u64 {
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok().and_then(|text| text.trim().parse().ok());
    (system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE)).min(limit.unwrap_or(u64::MAX))
}

/// Gives its whole pages back to the system. They can still be used, and read as zeros.
pub fn release_pages(memory: &Memory) {
    let len = memory.len() - memory.len() % system_value(libc::_SC_PAGESIZE);
    // SAFETY: the pages are this memory's alone, and are reached only through spans, which tolerate any change.
    unsafe { libc::madvise(memory.span().as_ptr().cast(), len as usize, libc::MADV_DONTNEED) };
}

/// The bytes of stack that the calling thread has left; none on a stack that is not its own, such as a fiber's.
pub fn stack_left() -> usize {
    thread_local!(static STACK: Range<usize> = thread_stack());
    let marker = 0u8;
    let here = (&raw const marker).addr();
    STACK.try_with(|stack| if stack.contains(&here) { here - stack.start } else { 0 }).unwrap_or(0)
}

fn thread_stack() -> Range<usize> {
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read and destroyed only once they have been filled.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    start.addr()..start.addr() + size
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
