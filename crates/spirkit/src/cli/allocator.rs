//! The system's allocator, in huge pages.
//!
//! A command touches most of its memory once, so up to a third of its time would go to page faults.

#![expect(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;

#[derive(Debug)]
pub struct HugePages;

/// Has the next small blocks come from huge pages too, by starting glibc's heap with a few of those.
#[cfg(target_env = "gnu")]
pub fn prepare_heap() {
    const ROOM: usize = 8 * HUGE_PAGE;
    // SAFETY: the settings only tune `malloc`, and `sbrk(0)` only reads. The blocks are never used, and are left
    // allocated so that later ones lie past the boundary of a huge page.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 * HUGE_PAGE as libc::c_int);
        libc::mallopt(libc::M_TOP_PAD, ROOM as libc::c_int);
        let past_the_first_heap = std::hint::black_box(libc::malloc(HUGE_PAGE / 8)).wrapping_byte_add(HUGE_PAGE / 8);
        let gap = past_the_first_heap.cast::<u8>().align_offset(HUGE_PAGE);
        let start = past_the_first_heap.wrapping_byte_add(gap);
        // Before the gap is filled, which writes the next block's header just after it.
        advised(start.cast(), libc::sbrk(0).addr().saturating_sub(start.addr()).min(ROOM));
        std::hint::black_box(libc::malloc(gap));
    }
}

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
