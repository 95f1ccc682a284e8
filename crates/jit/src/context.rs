//! The block of memory that each worker thread hands to generated code.
//!
//! It starts with a [`Header`], and goes on with scratch rows, the table of slots, the workgroup memory and the tallies.

use spirkit_runtime::{Memory, Span};

use crate::analysis::MAX_GANG_LANES;
use crate::kernel::Tables;

/// A word for each lane of the widest gang.
pub const ROW_BYTES: u32 = MAX_GANG_LANES * 4;
pub const SPAN_BYTES: u32 = size_of::<Span<'_>>() as u32;

/// Gives an item the calling convention of generated code: on x86-64 that of System V, even on Windows.
macro_rules! with_convention {
    ($(#[$meta:meta])* [$($before:tt)*] $($after:tt)*) => {
        #[cfg(target_arch = "x86_64")]
        $(#[$meta])* $($before)* extern "sysv64" $($after)*
        #[cfg(not(target_arch = "x86_64"))]
        $(#[$meta])* $($before)* extern "C" $($after)*
    };
}
pub(crate) use with_convention;

with_convention! { [pub type Helper = unsafe] fn(*mut Header, u32); }

#[repr(C)]
pub struct Header {
    /// Called with the context and the number of a [`Site`](crate::vectorize::Site).
    pub helper: Helper,
    /// For the helper alone.
    pub host: *const (),
    pub cancel: *const u32,
    pub allocations: *const Span<'static>,
    pub first_frame: *mut FrameHeader,
    pub allocation_count: u32,
    pub group_count: [u32; 3],
    /// The dispatch covers the workgroups from `group_start` up to `group_end`.
    pub group_start: [u32; 3],
    pub group_end: [u32; 3],
    /// The first workgroup to run in this call, and how many gangs' worth of them.
    pub group: [u32; 3],
    pub steps: u32,
    /// How gangs that take turns keep in step: the step that may start, how many gangs have finished it, how many
    /// wait at a barrier, and how many barriers have opened.
    pub current: u32,
    pub finished: u32,
    pub waiting: u32,
    pub barriers: u32,
}

/// The address of some bytes or spans, and how many there are. A [`Span`] is laid out the same.
#[repr(C)]
pub struct Extent {
    pub start: *const u8,
    pub count: u64,
}

/// The start of each gang's frame. Private variables and spill slots follow.
#[repr(C)]
pub struct FrameHeader {
    /// Where the gang goes on at its next turn.
    pub resume: *const u8,
    pub next: *mut FrameHeader,
    /// The local index of its first lane.
    pub first_index: u32,
}

/// The byte offset of a field of [`Header`].
macro_rules! field {
    ($name:ident) => {
        std::mem::offset_of!($crate::context::Header, $name) as u32
    };
}
pub(crate) use field;

/// What generated code returns. Higher values name the loop that saw the cancellation.
pub mod status {
    pub const DONE: u32 = 0;
    pub const CANCELLED: u32 = 1;
    pub const FIRST_LOOP: u32 = 2;
}

#[derive(Clone, Copy, Debug)]
pub struct ContextLayout {
    /// For each slot, the span of its first element.
    pub slots: u32,
    /// If selectors have an index: for each slot, where its elements' spans lie, and how many there are.
    pub elements: u32,
    pub workgroup: u32,
    pub tallies: u32,
    pub bytes: u32,
}

impl ContextLayout {
    /// Always zeros: what a read out of bounds is turned to.
    pub const ZEROS: u32 = ROW_BYTES;
    /// Never read: what a write out of bounds is turned to.
    pub const DUMP: u32 = Self::ZEROS + 64;
    /// Workgroup memory is cleared in runs of this many bytes.
    pub const CLEARED_RUN: u32 = 256;
    const FEWEST_ROWS: usize = 8;

    pub fn new(tables: &Tables) -> Self {
        let rows =
            tables.prints.iter().map(|(_, print)| 2 * print.scalars.len() + 1).fold(Self::FEWEST_ROWS, usize::max);
        let slots = Self::row(rows as u32);
        let elements = slots + tables.slots.len() * SPAN_BYTES;
        let workgroup = (elements + tables.slots.len() * SPAN_BYTES).next_multiple_of(Self::CLEARED_RUN);
        let tallies = workgroup + tables.slots.workgroup_bytes.next_multiple_of(Self::CLEARED_RUN);
        let bytes = tallies + tables.slots.tally_bytes + Memory::SLACK as u32;
        Self { slots, elements, workgroup, tallies, bytes }
    }

    /// The offset of a scratch row, through which lanes pass between vectors and scalars.
    pub const fn row(number: u32) -> u32 {
        (2 + number) * ROW_BYTES
    }
}

const _: () = assert!(size_of::<Header>() <= ContextLayout::ZEROS as usize);
