//! The one way in which Rust touches memory that shaders share.

use std::ffi::c_void;
use std::hint::black_box;
use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

use bytemuck::Pod;

use crate::Memory;

/// A borrowed run of bytes in a [`Memory`], followed by [`Memory::SLACK`] readable ones. Generated code reads its
/// two fields.
///
/// Scalars are little-endian, of 1, 2, 4 or 8 bytes, at any alignment. An access that does not lie wholly inside
/// does nothing, and says so.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Span<'a> {
    base: *mut u8,
    len: u64,
    memory: PhantomData<&'a Memory>,
}

// SAFETY: every access through it tolerates races.
unsafe impl Send for Span<'_> {}
// SAFETY: as above.
unsafe impl Sync for Span<'_> {}

static NOTHING: [u64; Memory::SLACK / 8] = [0; _];

/// Evaluates `$aligned` with the atomic of `$size` bytes at `$at` and its integer type, or else `$otherwise`.
macro_rules! with_atomic {
    ($at:ident, $size:ident, |$cell:ident: $int:ident| $aligned:expr, $otherwise:expr) => {
        with_atomic!(@ $at, $size, $cell, $int, $aligned, $otherwise, 4 AtomicU32 u32, 8 AtomicU64 u64, 2 AtomicU16 u16, 1 AtomicU8 u8)
    };
    (@ $at:ident, $size:ident, $cell:ident, $int:ident, $aligned:expr, $otherwise:expr, $($bytes:literal $atomic:ident $raw:ident),+) => {
        match $size {
            $($bytes if $at.cast::<$atomic>().is_aligned() => {
                type $int = $raw;
                // SAFETY: `locate` found it inside the span, it is aligned, and no plain reference points there.
                let $cell = unsafe { $atomic::from_ptr($at.cast()) };
                $aligned
            })+
            _ => $otherwise,
        }
    };
}

// The casts are needed at three of the four widths.
#[allow(clippy::unnecessary_cast)]
impl<'a> Span<'a> {
    /// What a missing binding or a freed allocation points at.
    pub const EMPTY: Span<'static> = Span { base: NOTHING.as_ptr().cast_mut().cast(), len: 0, memory: PhantomData };

    /// # Safety
    ///
    /// For `'a`, `len` bytes at `base` are writable, the slack is readable, and no Rust reference points at them.
    #[inline]
    pub(crate) unsafe fn from_raw(base: *mut u8, len: u64) -> Self {
        Self { base, len, memory: PhantomData }
    }

    /// Never null.
    #[inline]
    pub fn as_ptr(self) -> *mut u8 {
        self.base
    }

    /// At most [`Memory::MAX_LEN`].
    #[inline]
    pub fn len(self) -> u64 {
        self.len
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// As much of the `len` bytes at `offset` as lies inside.
    #[inline]
    pub fn slice(self, offset: u64, len: u64) -> Self {
        let offset = offset.min(self.len);
        Self { base: self.base.wrapping_add(offset as usize), len: len.min(self.len - offset), ..self }
    }

    #[inline]
    fn locate(self, offset: u64, size: usize) -> Option<*mut u8> {
        (offset.checked_add(size as u64)? <= self.len).then(|| self.base.wrapping_add(offset as usize))
    }

    #[inline]
    pub fn load(self, offset: u64, size: usize) -> Option<u64> {
        let at = self.locate(offset, size)?;
        Some(with_atomic!(at, size, |cell: Int| Int::from_le(cell.load(Ordering::Acquire)) as u64, {
            let mut bytes = [0; 8];
            self.read(offset, &mut bytes[..size]);
            u64::from_le_bytes(bytes)
        }))
    }

    #[inline]
    pub fn store(self, offset: u64, size: usize, bits: u64) -> bool {
        let Some(at) = self.locate(offset, size) else { return false };
        with_atomic!(at, size, |cell: Int| cell.store((bits as Int).to_le(), Ordering::Release), {
            self.write(offset, &bits.to_le_bytes()[..size]);
        });
        true
    }

    /// Atomically replaces a scalar by `change(old)`, and gives the old one. `change` may be called more than once.
    #[inline]
    pub fn update(self, offset: u64, size: usize, mut change: impl FnMut(u64) -> u64) -> Option<u64> {
        static MISALIGNED: Mutex<()> = Mutex::new(());
        let at = self.locate(offset, size)?;
        Some(with_atomic!(
            at,
            size,
            |cell: Int| {
                let change = |old| Some((change(Int::from_le(old) as u64) as Int).to_le());
                let (Ok(old) | Err(old)) = cell.fetch_update(Ordering::SeqCst, Ordering::SeqCst, change);
                Int::from_le(old) as u64
            },
            {
                let _alone = crate::lock(&MISALIGNED);
                let old = self.load(offset, size)?;
                self.store(offset, size, change(old));
                old
            }
        ))
    }

    pub fn read(self, offset: u64, into: &mut [u8]) -> bool {
        let Some(at) = self.locate(offset, into.len()) else { return false };
        // SAFETY: both runs are valid for this length.
        unsafe { racy_copy(at, into.as_mut_ptr(), into.len()) };
        true
    }

    pub fn write(self, offset: u64, bytes: &[u8]) -> bool {
        let Some(at) = self.locate(offset, bytes.len()) else { return false };
        // SAFETY: both runs are valid for this length.
        unsafe { racy_copy(bytes.as_ptr(), at, bytes.len()) };
        true
    }

    /// [`Self::read`] for inner loops, where a call would cost more than the copy. Outside, it gives zeros.
    #[inline(always)]
    pub fn get<T: Pod>(self, offset: u64) -> T {
        match self.locate(offset, size_of::<T>()) {
            // SAFETY: it lies inside the span, and any bytes are a `T`.
            Some(at) => unsafe { at.cast::<T>().read_unaligned() },
            None => T::zeroed(),
        }
    }

    /// The same for [`Self::write`]. Both are for bytes that no other thread is writing.
    #[inline(always)]
    pub fn put<T: Pod>(self, offset: u64, value: T) {
        if let Some(at) = self.locate(offset, size_of::<T>()) {
            // SAFETY: it lies inside the span, and no reference points there.
            unsafe { at.cast::<T>().write_unaligned(value) };
        }
    }

    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = crate::zeros(self.len as usize);
        self.read(0, &mut bytes);
        bytes
    }

    /// Copies as many bytes as the shorter of the two has. They may overlap.
    pub fn copy_from(self, source: Span<'_>) {
        // SAFETY: both spans are valid for the shorter length.
        unsafe { racy_copy(source.base, self.base, self.len.min(source.len) as usize) }
    }

    /// Repeats `pattern` to the end.
    pub fn fill(self, pattern: &[u8]) {
        // Doubling stops at a block that stays in the cache.
        const BLOCK: u64 = 16 << 10;
        let mut block = self.len.min(pattern.len() as u64);
        self.write(0, &pattern[..block as usize]);
        let mut filled = block;
        while 0 < filled && filled < self.len {
            self.slice(filled, block).copy_from(self);
            filled += block;
            if block < BLOCK {
                block = filled;
            }
        }
    }
}

/// # Safety
///
/// `from` is readable and `to` writable for `len` bytes.
unsafe fn racy_copy(from: *const u8, to: *mut u8, len: usize) {
    // Hidden from the optimiser, which would assume that no other thread writes these bytes.
    let copy: unsafe extern "C" fn(*mut c_void, *const c_void, usize) -> *mut c_void = black_box(libc::memmove);
    // SAFETY: the caller's promise.
    unsafe { copy(to.cast(), from.cast(), len) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_work_at_any_alignment_and_spare_their_neighbours() {
        for size in [1, 2, 4, 8] {
            for offset in 0..9 {
                let memory = Memory::from_bytes(&[0xff; 24]).unwrap();
                let span = memory.span();
                assert!(span.store(offset, size, 7));
                assert_eq!(span.update(offset, size, |old| old + 1), Some(7));
                assert_eq!(span.load(offset, size), Some(8));
                assert_eq!(span.to_vec().iter().filter(|&&byte| byte != 0xff).count(), size);
            }
        }
    }

    #[test]
    fn nothing_outside_is_touched() {
        let memory = Memory::new(16).unwrap();
        let span = memory.span().slice(4, 6);
        for offset in [3, 6, u64::MAX - 1] {
            assert_eq!(span.load(offset, 4), None);
            assert_eq!(span.update(offset, 4, |_| 1), None);
            assert!(!span.store(offset, 4, 1));
        }
        assert_eq!(memory.span().to_vec(), [0; 16]);
        assert!(memory.span().slice(17, u64::MAX).is_empty());
    }

    #[test]
    fn fills_with_a_pattern_of_any_length() {
        let memory = Memory::new(100_001).unwrap();
        memory.span().fill(&[1, 2, 3]);
        assert!(memory.span().to_vec() == [1, 2, 3].repeat(33_334)[..100_001]);
    }
}
