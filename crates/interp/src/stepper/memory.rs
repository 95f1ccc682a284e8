//! Looks into the memory of a stopped workgroup.

use std::ops::Range;
use std::sync::Arc;

use spirkit_runtime::{Address, Descriptor};

use super::Stepper;
use crate::machine::Backing;
use crate::source_map::{Declared, Holder};

/// Where something lies, as an invocation sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    /// In the variable, or the element of a descriptor array, with this number.
    Region {
        number: usize,
        offset: u64,
    },
    Address(Address),
}

impl Pointer {
    /// From the scalar that stands for a pointer other than a device address.
    pub fn unpack(bits: u64) -> Self {
        Self::Region { number: Address(bits).number(), offset: Address(bits).offset() }
    }

    #[must_use]
    pub fn moved(self, by: u64) -> Self {
        match self {
            Self::Region { number, offset } => Self::Region { number, offset: offset.saturating_add(by) },
            Self::Address(Address(address)) => Self::Address(Address(address.saturating_add(by))),
        }
    }
}

/// A scalar in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub bits: u64,
    pub definedness: Definedness,
}

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Definedness {
    Defined,
    /// It comes of an undefined operation, or of a read out of bounds.
    Undefined,
    /// It was never set, or comes of what never was.
    Unset,
}

/// Some memory, in terms that hold in any run of the same program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Area {
    Private {
        group: u64,
        invocation: usize,
        variable: usize,
    },
    Workgroup {
        group: u64,
    },
    /// A buffer or an image, by its label.
    Device(Arc<str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bytes {
    pub area: Area,
    pub range: Range<u64>,
}

impl Bytes {
    /// `None` for what nothing can write, and for a draw's own memory.
    pub(super) fn of(backing: Backing<'_>, private: Area, group: u64, range: Range<u64>) -> Option<Self> {
        let (area, start) = match (backing, backing.range()) {
            (Backing::Private(_), _) => (private, 0),
            (Backing::Workgroup { start, .. }, _) => (Area::Workgroup { group }, start),
            (_, Some(bound)) => (Area::Device(bound.label.clone()?), bound.offset),
            (_, None) => return None,
        };
        Some(Self { area, range: start.checked_add(range.start)?..start.checked_add(range.end)? })
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.range.start < other.range.end && other.range.start < self.range.end && self.area == other.area
    }
}

impl Stepper<'_> {
    fn resolve(&self, pointer: Pointer) -> (Backing<'_>, usize, u64) {
        let resources = self.ground.resources;
        match pointer {
            Pointer::Region { number, offset } => {
                (resources.region(number, self.ground.workgroup_memory), number, offset)
            }
            Pointer::Address(address) => (resources.allocation(address.number()), address.number(), address.offset()),
        }
    }

    /// The pointer or the handle that a variable is, for one invocation. Zero before its declaration has run.
    pub fn declared(&self, variable: &Declared, invocation: usize) -> u64 {
        match variable.holder {
            Holder::Constant(bits) => bits,
            Holder::Cell(cell) => self.state.lockstep.find(invocation).map_or(0, |(it, lane)| it.registers[cell][lane]),
        }
    }

    /// `None` outside the memory.
    pub fn load(&self, pointer: Pointer, size: u8, invocation: usize) -> Option<Held> {
        let (backing, number, offset) = self.resolve(pointer);
        let Backing::Private(cells) = backing else {
            let bits = backing.span().load(offset, size.into())?;
            let definedness = match backing {
                Backing::Workgroup { start, .. } => self.check.of_workgroup_memory(number, start + offset, size),
                _ => Definedness::Defined,
            };
            return Some(Held { bits, definedness });
        };
        let (batch, lane) = self.state.lockstep.find(invocation)?;
        let cell_bits = 8 << cells.shift;
        let mut held = Held { bits: 0, definedness: Definedness::Defined };
        for (cell, at) in cells.locate(offset, size)?.zip(0..) {
            held.bits |= batch.registers[cell][lane] << (at * cell_bits);
            held.definedness = held.definedness.max(self.check.of_register(&batch.shadow, cell, lane, cell_bits));
        }
        Some(held)
    }

    /// How many bytes of its memory lie from a pointer on.
    pub fn room(&self, pointer: Pointer) -> u64 {
        let (backing, _, offset) = self.resolve(pointer);
        backing.bytes().saturating_sub(offset)
    }

    /// What to [watch](Self::watch) for accesses to `size` bytes. `None` for memory that cannot change.
    pub fn bytes(&self, pointer: Pointer, size: u64, invocation: usize) -> Option<Bytes> {
        let (backing, variable, offset) = self.resolve(pointer);
        let group = self.group_index();
        Bytes::of(backing, Area::Private { group, invocation, variable }, group, offset..offset.checked_add(size)?)
    }

    /// What is bound as the region with this number.
    pub fn descriptor(&self, number: usize) -> &Descriptor {
        self.ground.resources.descriptor(number)
    }

    /// The region numbers of the elements of a descriptor array.
    pub fn elements(&self, number: usize) -> Range<usize> {
        self.ground.resources.elements(number)
    }
}
