//! Plain bytes, which may have been a shader's memory.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use crate::memory::advise_huge_pages;
use crate::{BufferRange, Memory};

/// Bytes that no shader can reach any more, so that they can be lent as a slice.
#[derive(Debug)]
pub struct Bytes(Home);

#[derive(Debug)]
enum Home {
    Heap(Vec<u8>),
    Memory(Memory),
}

/// `vec![0; len]`, with far fewer page faults when a large one is first read or written.
pub fn zeros(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    advise_huge_pages(bytes.as_mut_ptr(), len);
    bytes
}

impl Bytes {
    pub fn into_vec(self) -> Vec<u8> {
        match self.0 {
            Home::Heap(bytes) => bytes,
            Home::Memory(memory) => memory.span().to_vec(),
        }
    }
}

impl Default for Bytes {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl Clone for Bytes {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Home::Heap(bytes))
    }
}

/// Takes the memory itself if the range is all of it and its last owner, and otherwise a copy.
impl From<BufferRange> for Bytes {
    fn from(range: BufferRange) -> Self {
        if range.len != range.memory.len() {
            return range.span().to_vec().into();
        }
        Self(Arc::try_unwrap(range.memory).map_or_else(|shared| Home::Heap(shared.span().to_vec()), Home::Memory))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Home::Heap(bytes) => bytes,
            // SAFETY: the memory is ours alone, and we lend no span through which it could change.
            Home::Memory(memory) => unsafe {
                std::slice::from_raw_parts(memory.span().as_ptr(), memory.len() as usize)
            },
        }
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.0 {
            Home::Heap(bytes) => bytes,
            Home::Memory(memory) => {
                // SAFETY: as above, and `self` is borrowed exclusively.
                unsafe { std::slice::from_raw_parts_mut(memory.span().as_ptr(), memory.len() as usize) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_taken_only_from_its_last_owner() {
        let range = BufferRange::from(Memory::from_bytes(&[1, 2, 3]).unwrap());
        let (place, mut copy) = (range.span().as_ptr().cast_const(), Bytes::from(range.clone()));
        copy[0] = 9;
        assert_eq!(*Bytes::from(range.slice(1, 2)), [2, 3]);
        let taken = Bytes::from(range);
        assert_eq!((&taken[..], taken.as_ptr()), (&[1, 2, 3][..], place));
    }
}
