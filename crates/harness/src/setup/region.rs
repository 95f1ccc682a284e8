//! A memory while it is being filled.

use std::ops::Range;

use spirkit_data::Pattern;
use spirkit_job::MemoryId;
use spirkit_runtime::BufferRange;

use super::image::ImageDraft;
use crate::interface::{Array, DataTypes, Node, Role, join};

pub(super) struct Region {
    pub label: String,
    /// The first is the roomiest.
    pub views: Vec<Alias>,
    /// For a pointee, the memory that holds the pointer.
    pub holder: Option<MemoryId>,
    /// How many memories its binding has, itself included.
    pub siblings: u32,
    pub image: Option<ImageDraft>,
    pub bytes: Vec<u8>,
    /// The caller's own buffer, which stands in for `bytes`. All of it has its value.
    pub shared: Option<BufferRange>,
    /// Whether a value gave its runtime array a length.
    pub is_sized: bool,
    /// Whether what is generated for it is zero, since the shader only adds to it.
    pub is_tally: bool,
    /// Whether the shader asks for its length, which then serves as a count.
    pub is_measured: bool,
    /// What its runtime array is filled with, whatever length that will get.
    pub pattern: Option<Pattern>,
    /// A bit for each byte that has its value.
    filled: Vec<u64>,
}

/// A variable or a pointee that lies in a region.
#[derive(Clone)]
pub(super) struct Alias {
    /// What its members' paths start with.
    pub prefix: String,
    pub node: Node,
    pub role: Option<Role>,
}

impl Region {
    pub fn buffer(label: String, views: Vec<Alias>, holder: Option<MemoryId>) -> Self {
        Self {
            label,
            views,
            holder,
            siblings: 1,
            image: None,
            bytes: Vec::new(),
            shared: None,
            is_sized: false,
            is_tally: false,
            is_measured: false,
            pattern: None,
            filled: Vec::new(),
        }
    }

    pub fn image(label: String, draft: ImageDraft) -> Self {
        Self { image: Some(draft), ..Self::buffer(label, Vec::new(), None) }
    }

    pub fn len(&self) -> usize {
        self.shared.as_ref().map_or(self.bytes.len(), |range| range.len as usize)
    }

    pub fn grow(&mut self, len: usize) -> Result<(), String> {
        let more = len.saturating_sub(self.len());
        if more == 0 {
            return Ok(());
        }
        if self.shared.is_some() {
            return Err(format!("it needs {len} bytes, and its array has {}", self.len()));
        }
        self.bytes.try_reserve(more).map_err(|_| format!("there is no memory for its {len} bytes"))?;
        self.bytes.resize(self.len() + more, 0);
        self.filled.resize(self.len().div_ceil(64), 0);
        Ok(())
    }

    pub fn is_filled(&self, offset: u64) -> bool {
        self.shared.is_some()
            || self.filled.get((offset / 64) as usize).is_some_and(|word| word >> (offset % 64) & 1 == 1)
    }

    /// The scalar of `size` bytes at `offset`, if it has its value.
    pub fn given_bits(&self, offset: u64, size: usize) -> Option<u64> {
        if let Some(range) = &self.shared {
            return range.span().load(offset, size);
        }
        let bytes = self.bytes.get(offset as usize..)?.get(..size)?;
        self.is_filled(offset).then(|| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    pub fn is_untouched(&self) -> bool {
        self.shared.is_none() && self.filled.iter().all(|&word| word == 0)
    }

    /// Whether no byte of `place` has its value, nor any that shares a word of the bitmap with it.
    pub fn lacks_all(&self, place: &Range<u64>) -> bool {
        let words = self.filled.get(place.start as usize / 64..place.end.div_ceil(64) as usize);
        words.is_some_and(|words| words.iter().all(|&word| word == 0))
    }

    pub fn is_full(&self) -> bool {
        self.shared.is_some() || self.filled.iter().map(|word| word.count_ones() as usize).sum::<usize>() == self.len()
    }

    pub fn unmark(&mut self, offset: u64, size: u64) {
        (offset..offset + size).for_each(|at| self.filled[at as usize / 64] &= !(1 << (at % 64)));
    }

    #[inline]
    pub fn mark(&mut self, mut offset: u64, size: usize) {
        let end = offset + size as u64;
        while offset < end {
            let run = (end - offset).min(64 - offset % 64);
            self.filled[offset as usize / 64] |= u64::MAX >> (64 - run) << (offset % 64);
            offset += run;
        }
    }

    #[inline(always)]
    pub fn put(&mut self, offset: u64, bytes: &[u8]) {
        self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        self.mark(offset, bytes.len());
    }

    #[inline]
    pub fn put_bits(&mut self, offset: u64, size: usize, bits: u64) {
        // A constant size makes it one store.
        match size {
            4 => self.put(offset, &bits.to_le_bytes()[..4]),
            _ => self.put(offset, &bits.to_le_bytes()[..size]),
        }
    }

    /// Scalars of `size` bytes, one after the other over all of `place`.
    pub fn put_each(&mut self, place: Range<u64>, size: usize, mut next: impl FnMut() -> u64) {
        let bytes = &mut self.bytes[place.start as usize..place.end as usize];
        match size {
            4 => bytes.as_chunks_mut().0.fill_with(|| (next() as u32).to_le_bytes()),
            _ => bytes.chunks_exact_mut(size).for_each(|it| it.copy_from_slice(&next().to_le_bytes()[..size])),
        }
        self.mark(place.start, (place.end - place.start) as usize);
    }

    pub fn open_tail(&self, types: &DataTypes) -> Option<(Node, Array)> {
        self.views.iter().find_map(|view| types.tail(view.node).filter(|(_, array)| array.count.is_none()))
    }

    /// The full name of the leaf at `offset`.
    pub fn path_to(&self, types: &DataTypes, offset: u64) -> String {
        let path = self.views.iter().find_map(|view| Some(join(&view.prefix, &types.path_to(view.node, offset)?)));
        path.unwrap_or_else(|| format!("{}+{offset}", self.label))
    }
}
