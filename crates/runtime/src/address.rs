//! Device addresses, which name memory without being host pointers.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::{BufferRange, Memory, OutOfMemory, Span};

/// A 24-bit allocation number above a 40-bit offset. Zero is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address(pub u64);

impl Address {
    pub const OFFSET_BITS: u32 = 40;

    #[inline]
    pub fn number(self) -> usize {
        (self.0 >> Self::OFFSET_BITS) as usize
    }

    #[inline]
    pub fn offset(self) -> u64 {
        self.0 & ((1 << Self::OFFSET_BITS) - 1)
    }
}

/// What an allocation number stands for.
#[derive(Clone, Debug)]
pub enum Allocation {
    Null,
    Live(BufferRange),
    Freed { label: Option<Arc<str>> },
    NeverAllocated,
}

/// The memory that can be reached through addresses.
///
/// A dispatch borrows it, so nothing changes under a running shader. To allocate and free meanwhile, change a clone:
/// each clone keeps its memory alive.
#[derive(Clone, Debug)]
pub struct AddressSpace {
    allocations: Vec<Allocation>,
    /// Points into the memory that the same entry of `allocations` keeps alive, and is lent only with `&self`.
    table: Vec<Span<'static>>,
    freed: VecDeque<usize>,
}

impl Default for AddressSpace {
    fn default() -> Self {
        Self { allocations: vec![Allocation::Null], table: vec![Span::EMPTY], freed: VecDeque::new() }
    }
}

impl AddressSpace {
    /// A freed number is reused only after this many others were freed, which bounds the table and still lets the
    /// checker recognise stale addresses.
    const QUARANTINE: usize = 4096;
    const NUMBERS: usize = 1 << (64 - Address::OFFSET_BITS);

    /// Gives the range a number of its own, and returns the address of its first byte.
    pub fn insert(&mut self, range: impl Into<BufferRange>) -> Result<Address, OutOfMemory> {
        let range = range.into();
        let full = self.table.len() == Self::NUMBERS;
        let number = if full || self.freed.len() > Self::QUARANTINE {
            self.freed.pop_front().ok_or(OutOfMemory(range.span().len()))?
        } else {
            self.allocations.push(Allocation::NeverAllocated);
            self.table.push(Span::EMPTY);
            self.table.len() - 1
        };
        Ok(self.place(number, range))
    }

    /// Puts the range where an earlier run had it. False unless `address` starts an allocation that was never made.
    pub fn insert_at(&mut self, address: Address, range: BufferRange) -> bool {
        let is_free = address.offset() == 0 && matches!(self.allocation(address), Allocation::NeverAllocated);
        if is_free {
            let count = self.table.len().max(address.number() + 1);
            self.allocations.resize(count, Allocation::NeverAllocated);
            self.table.resize(count, Span::EMPTY);
            self.place(address.number(), range);
        }
        is_free
    }

    fn place(&mut self, number: usize, range: BufferRange) -> Address {
        let span = range.span();
        // SAFETY: the range is stored beside the span, and `remove` takes both away together.
        self.table[number] = unsafe { Span::from_raw(span.as_ptr(), span.len()) };
        self.allocations[number] = Allocation::Live(range);
        Address((number as u64) << Address::OFFSET_BITS)
    }

    /// Frees the allocation that `address` lies in.
    pub fn remove(&mut self, address: Address) {
        let number = address.number();
        if let Allocation::Live(range) = self.allocation(address) {
            self.allocations[number] = Allocation::Freed { label: range.label.clone() };
            self.table[number] = Span::EMPTY;
            self.freed.push_back(number);
        }
    }

    pub fn allocation(&self, address: Address) -> &Allocation {
        self.allocations.get(address.number()).unwrap_or(&Allocation::NeverAllocated)
    }

    /// The whole allocation that `address` lies in; empty unless it is live.
    #[inline]
    pub fn span(&self, address: Address) -> Span<'_> {
        self.table.get(address.number()).copied().unwrap_or(Span::EMPTY)
    }

    /// Every allocation by its number, for generated code. Entry 0 exists and is empty, as are those freed.
    pub fn table(&self) -> &[Span<'_>] {
        &self.table
    }

    /// The live allocations, each with its first address.
    pub fn iter(&self) -> impl Iterator<Item = (Address, &BufferRange)> {
        self.allocations.iter().enumerate().filter_map(|(number, allocation)| match allocation {
            Allocation::Live(range) => Some((Address((number as u64) << Address::OFFSET_BITS), range)),
            _ => None,
        })
    }

    /// Allocates `len` zeroed bytes and gives them a number.
    pub fn allocate(&mut self, len: u64) -> Result<(Address, Arc<Memory>), OutOfMemory> {
        let memory = Arc::new(Memory::new(len)?);
        Ok((self.insert(memory.clone())?, memory))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_null_freed_and_unknown_apart() {
        let mut space = AddressSpace::default();
        let (address, _) = space.allocate(16).unwrap();
        space.span(address).store(4, 4, 9);
        let running = space.clone();
        space.remove(address);
        assert!(matches!(space.allocation(Address(8)), Allocation::Null));
        assert!(matches!(space.allocation(address), Allocation::Freed { .. }));
        assert!(matches!(space.allocation(Address(u64::MAX)), Allocation::NeverAllocated));
        assert!(space.span(address).is_empty());
        assert_eq!(running.span(address).load(4, 4), Some(9));
    }

    #[test]
    fn reuses_numbers_late_and_stays_bounded() {
        let mut space = AddressSpace::default();
        let mut numbers = Vec::new();
        for _ in 0..2 * AddressSpace::QUARANTINE {
            let (address, _) = space.allocate(1).unwrap();
            space.remove(address);
            numbers.push(address.number());
        }
        assert!(numbers[..AddressSpace::QUARANTINE].is_sorted());
        assert_eq!(space.table().len(), AddressSpace::QUARANTINE + 2);
    }
}
