//! All that the vectoriser knows of an instruction set.

use super::Class;

/// The most lanes in one vector.
pub const MAX_LANES: usize = 16;
/// The lanes of a *block*: 16 bytes, within which every instruction set shuffles cheaply.
pub const BLOCK: usize = 4;

/// An operation that a flag names is only built where that flag is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The 32-bit lanes of a vector: a power of two from [`BLOCK`] to [`MAX_LANES`].
    pub lanes: usize,
    pub vector_registers: usize,
    /// About how many vector instructions its processors can have waiting while they start later ones.
    pub look_ahead: u16,
    /// Without them a mask is a vector of zeros and all-ones, and nothing has [`Class::Mask`].
    pub has_mask_registers: bool,
    pub has_unsigned_comparison: bool,
    /// [`Op::TruthTable`](super::Op::TruthTable) and [`Shift::RotateLeft`](super::Shift::RotateLeft).
    pub has_fused_bit_operations: bool,
    /// [`Store::Masked`](super::Store::Masked) of words.
    pub has_masked_stores: bool,
    /// [`Op::Scatter`](super::Op::Scatter), and masked stores of bytes and halves.
    pub has_scatters: bool,
    /// Whether any shuffle of two vectors is one instruction. If not, those within blocks and of whole blocks are.
    pub has_cheap_shuffles: bool,
}

impl Machine {
    /// Eight lanes, and none of the optional operations.
    pub const PLAIN: Self = Self {
        lanes: 8,
        vector_registers: 16,
        look_ahead: 500,
        has_mask_registers: false,
        has_unsigned_comparison: false,
        has_fused_bit_operations: false,
        has_masked_stores: false,
        has_scatters: false,
        has_cheap_shuffles: false,
    };
    pub fn vector_bytes(self) -> u32 {
        4 * self.lanes as u32
    }

    pub fn mask_class(self) -> Class {
        if self.has_mask_registers { Class::Mask } else { Class::Vector }
    }

    /// A bit for each lane.
    pub fn all_lanes(self) -> u32 {
        (1 << self.lanes) - 1
    }
}
