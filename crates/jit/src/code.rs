//! Executable pages, and what each system and CPU asks before they may be called.

#![allow(unsafe_code)]

use std::ops::Range;

use memmap2::{Mmap, MmapMut};

use crate::context::{Header, with_convention};
use crate::target::MachineCode;

with_convention! { [type Entry = unsafe] fn(*mut Header) -> u32; }

/// Pages that were written before they became executable.
pub struct Code {
    pages: Mmap,
    gang_entry: usize,
    pub frame_bytes: u32,
}

impl Code {
    pub fn new(code: &MachineCode) -> std::io::Result<Self> {
        let mut pages = MmapMut::map_anon(code.bytes.len())?;
        pages.copy_from_slice(&code.bytes);
        let pages = pages.make_exec()?;
        #[cfg(target_arch = "aarch64")]
        flush_instruction_cache(&pages);
        Ok(Self { pages, gang_entry: code.gang_entry, frame_bytes: code.frame_bytes })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.pages.as_ptr().addr()..self.pages.as_ptr().addr() + self.pages.len()
    }

    /// Where each gang but the first starts.
    pub fn gang_entry(&self) -> *const u8 {
        self.pages[self.gang_entry..].as_ptr()
    }

    /// # Safety
    ///
    /// The code is for this CPU, and `header` starts a context that is laid out and filled in as it expects.
    pub unsafe fn call(&self, header: *mut Header) -> u32 {
        // Another thread may have written the code, so this core must drop any instructions that it fetched early.
        #[cfg(target_arch = "aarch64")]
        // SAFETY: a barrier has no other effect.
        unsafe {
            std::arch::asm!("isb", options(nostack, preserves_flags));
        }
        // SAFETY: the pages start with a function of this type, and the caller vouches for its argument.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.pages.as_ptr())(header) }
    }
}

/// Arm's instruction cache does not see stores. Each system has a call that cleans and invalidates it on all cores.
#[cfg(target_arch = "aarch64")]
fn flush_instruction_cache(code: &[u8]) {
    #[cfg(target_vendor = "apple")]
    {
        unsafe extern "C" {
            fn sys_icache_invalidate(start: *const u8, bytes: usize);
        }
        // SAFETY: the range is mapped.
        unsafe { sys_icache_invalidate(code.as_ptr(), code.len()) }
    }
    #[cfg(windows)]
    {
        unsafe extern "system" {
            fn GetCurrentProcess() -> isize;
            fn FlushInstructionCache(process: isize, start: *const u8, bytes: usize) -> i32;
        }
        // SAFETY: the range is mapped.
        unsafe { FlushInstructionCache(GetCurrentProcess(), code.as_ptr(), code.len()) };
    }
    #[cfg(not(any(target_vendor = "apple", windows)))]
    {
        unsafe extern "C" {
            fn __clear_cache(start: *const u8, end: *const u8);
        }
        // SAFETY: the range is mapped.
        unsafe { __clear_cache(code.as_ptr(), code.as_ptr_range().end) }
    }
}
