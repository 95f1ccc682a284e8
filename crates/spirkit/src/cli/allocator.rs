//! The system's allocator, with large blocks in huge pages.
//!
//! A command touches most of its memory once, so on a large module a third of its time would go to page faults.

#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;

#[derive(Debug)]
pub struct HugePages;

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= HUGE_PAGE && !block.is_null() {
        // From the start of its page, so that a mapping stays in one piece and can still grow in place.
        let before = block.addr() % PAGE;
        // SAFETY: this advice changes no contents, and an address that it does not suit only makes it fail.
        unsafe { libc::madvise(block.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE) };
    }
    block
}

// SAFETY: every block comes from `System`, and goes back to it.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    // Tables of zeros are often sparse, and cost nothing where they are not touched.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
