//! The allocations that shaders read and write.

use std::alloc::Layout;
use std::fmt;
use std::ptr::NonNull;

use crate::Span;

const PAGE: usize = 4096;

/// A zeroed, page-aligned allocation that any number of threads may read and write at once, through [`Span`]s.
#[derive(Debug)]
pub struct Memory {
    base: NonNull<u8>,
    len: usize,
}

// SAFETY: it owns its bytes, and hands them out only as spans, whose accesses tolerate races.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

/// An allocation of this many bytes failed, or is past [`Memory::MAX_LEN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory(pub u64);

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot allocate {} bytes", self.0)?;
        if self.0 > Memory::MAX_LEN { write!(f, ": the limit is {}", Memory::MAX_LEN) } else { Ok(()) }
    }
}

impl std::error::Error for OutOfMemory {}

impl Memory {
    /// The most bytes in one.
    pub const MAX_LEN: u64 = spirkit_spirv::limits::MAX_ALLOCATION_BYTES;

    /// This many bytes after the end of any span may be read by generated code, though never written.
    pub const SLACK: usize = 256;

    pub fn new(len: u64) -> Result<Self, OutOfMemory> {
        if len > Self::MAX_LEN {
            return Err(OutOfMemory(len));
        }
        let base = allocate(footprint(len as usize)).ok_or(OutOfMemory(len))?;
        Ok(Self { base, len: len as usize })
    }

    /// Pages of zeros are left untouched, so they cost nothing until a shader's threads come to them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, OutOfMemory> {
        let memory = Self::new(bytes.len() as u64)?;
        for (offset, page) in (0..).step_by(PAGE).zip(bytes.chunks(PAGE)) {
            if *page != [0; PAGE] {
                memory.span().write(offset, page);
            }
        }
        Ok(memory)
    }

    pub fn len(&self) -> u64 {
        self.len as u64
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// All of it.
    #[inline]
    pub fn span(&self) -> Span<'_> {
        // SAFETY: `len` bytes and the slack stay allocated while `self` is borrowed, and no reference points at them.
        unsafe { Span::from_raw(self.base.as_ptr(), self.len as u64) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let layout = footprint(self.len);
        #[cfg(target_os = "linux")]
        if layout.size() >= MAP_FROM {
            // SAFETY: `allocate` mapped exactly this, and no span outlives `self`.
            unsafe { libc::munmap(self.base.as_ptr().cast(), layout.size()) };
            return;
        }
        // SAFETY: `allocate` got it from the global allocator with this layout, and no span outlives `self`.
        unsafe { std::alloc::dealloc(self.base.as_ptr(), layout) }
    }
}

fn footprint(len: usize) -> Layout {
    Layout::from_size_align(len + Memory::SLACK, PAGE).expect("lengths are below 2 GiB")
}

/// From this size on, pages come from the kernel, which zeroes only those that are touched.
#[cfg(target_os = "linux")]
const MAP_FROM: usize = 64 << 10;

fn allocate(layout: Layout) -> Option<NonNull<u8>> {
    #[cfg(target_os = "linux")]
    if layout.size() >= MAP_FROM {
        return map(layout.size());
    }
    // SAFETY: the slack keeps the size above zero.
    NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) })
}

#[cfg(target_os = "linux")]
fn map(size: usize) -> Option<NonNull<u8>> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a fresh anonymous mapping aliases nothing.
    let base = unsafe { libc::mmap(std::ptr::null_mut(), size, access, kind, -1, 0) };
    if base == libc::MAP_FAILED {
        return None;
    }
    advise_huge_pages(base.cast(), size);
    NonNull::new(base.cast())
}

/// For a block that will be used all over, if it is large.
#[cfg(target_os = "linux")]
pub(crate) fn advise_huge_pages(block: *mut u8, size: usize) {
    const HUGE_FROM: usize = 4 << 20;
    if size >= HUGE_FROM {
        let before = block.addr() % PAGE;
        // SAFETY: this advice changes no contents, and an address that it does not suit only makes it fail.
        unsafe { libc::madvise(block.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn advise_huge_pages(_: *mut u8, _: usize) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn starts_zeroed_and_aligned() {
        for len in [0, 5, 4096, 5 << 20] {
            let memory = Memory::new(len).unwrap();
            assert_eq!(memory.span().as_ptr() as usize % PAGE, 0);
            assert!(memory.span().to_vec() == vec![0; len as usize]);
        }
    }

    #[test]
    fn too_much_is_an_error() {
        assert_eq!(Memory::new(1 << 31).unwrap_err(), OutOfMemory(1 << 31));
    }
}
