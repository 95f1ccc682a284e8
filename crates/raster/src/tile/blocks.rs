//! The list of covered blocks that wait to be shaded.

use std::ops::Range;

use super::chunk::CHUNK;
use crate::exchange::{BLOCK_SIDE, BLOCKS_ACROSS, TILE_BLOCKS, quad};
use crate::lower::Plan;

pub const MOST_SAMPLES: usize = 8;
const CAPACITY: usize = 8192;
/// A list is shaded once it is this long. Until then there is room for any chunk.
pub const LONG_LIST: usize = 2048;
const _: () = assert!(LONG_LIST + CHUNK * (TILE_BLOCKS as usize) < CAPACITY);

/// What one triangle covers of 4x4 pixels.
#[derive(Clone, Copy)]
pub struct Block<const N: usize> {
    /// The first word of each of its [quads](quad). Its spare bits have the triangle's lane in its chunk.
    pub place: u32,
    /// The covered lanes, for each sample.
    pub masks: [u16; N],
}

/// What all blocks of a triangle have in their places.
#[inline(always)]
pub fn tag(lane: usize, record_row: u32) -> u32 {
    (lane as u32) << quad::SAMPLE.end | record_row << quad::RECORD.start
}

impl<const N: usize> Block<N> {
    /// In the tile.
    #[inline(always)]
    pub fn number(&self) -> u32 {
        (self.place >> quad::BLOCK.start) % TILE_BLOCKS
    }

    #[inline(always)]
    pub fn lane(&self) -> usize {
        (self.place >> quad::SAMPLE.end) as usize % CHUNK
    }

    /// Its first pixel, from the tile's.
    #[inline(always)]
    pub fn corner(&self) -> [i32; 2] {
        [(self.number() % BLOCKS_ACROSS) as i32 * BLOCK_SIDE, (self.number() / BLOCKS_ACROSS) as i32 * BLOCK_SIDE]
    }
}

pub struct Blocks<const N: usize> {
    items: Box<[Block<N>; CAPACITY]>,
    len: usize,
}

/// Adds to a list, with its length in a register until it is dropped.
pub struct Appender<'a, const N: usize> {
    items: &'a mut [Block<N>; CAPACITY],
    len: usize,
    final_len: &'a mut usize,
}

impl<const N: usize> Appender<'_, N> {
    /// Leaves it out if it is empty. That is too hard to foresee to be worth a branch.
    #[inline(always)]
    pub fn push(&mut self, block: Block<N>) {
        self.items[self.len % CAPACITY] = block;
        self.len += usize::from(block.masks != [0; N]);
    }

    /// One that has just been truncated away, and not yet pushed over.
    #[inline(always)]
    pub fn former(&self, at: usize) -> Block<N> {
        self.items[at % CAPACITY]
    }
}

impl<const N: usize> Drop for Appender<'_, N> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.final_len = self.len;
    }
}

impl<const N: usize> Default for Blocks<N> {
    fn default() -> Self {
        let items = vec![Block { place: 0, masks: [0; N] }; CAPACITY].try_into();
        Self { items: items.unwrap_or_else(|_| unreachable!("it has this length")), len: 0 }
    }
}

impl<const N: usize> Blocks<N> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn all(&self) -> &[Block<N>] {
        &self.items[..self.len]
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = len;
    }

    #[inline(always)]
    pub fn appender(&mut self) -> Appender<'_, N> {
        Appender { items: &mut self.items, len: self.len, final_len: &mut self.len }
    }

    /// Uncovers each sample whose colours a later block replaces, by going from the last block to the first.
    pub fn drop_hidden(&mut self, runs: impl DoubleEndedIterator<Item = (Plan, Range<usize>)>) {
        let mut replaced = [[0; N]; TILE_BLOCKS as usize];
        for (plan, blocks) in runs.rev().skip_while(|(plan, _)| !plan.is_opaque) {
            let [hides, is_hidden] = [plan.is_opaque, plan.can_be_hidden].map(|it| if it { u16::MAX } else { 0 });
            for block in self.items[blocks].iter_mut().rev() {
                let replaced = &mut replaced[block.number() as usize];
                for (mask, replaced) in block.masks.iter_mut().zip(replaced) {
                    *mask &= !(*replaced & is_hidden);
                    *replaced |= *mask & hides;
                }
            }
        }
    }
}
