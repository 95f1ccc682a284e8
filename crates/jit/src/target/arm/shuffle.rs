//! Finds the instruction for a shuffle: one of the fixed ones if any fits, and else a table lookup.

use super::vector::{AND, MUL, ORR};
use super::{Arm, SECOND_VECTOR_SCRATCH, VECTOR_SCRATCH};
use crate::lanes::{ANY, BLOCK, ConstantId};

/// In the field of their second register, these take an [`element`].
pub const UMOV: u32 = 0x0e00_3c00;
pub const SMOV: u32 = 0x4e00_2c00;
const DUP: u32 = 0x4e00_0400;
const INS: u32 = 0x6e00_0400;

pub const DUP_GENERAL: u32 = 0x4e04_0c00;
pub const UZP2: u32 = 0x4e80_5800;
pub const TBL: u32 = 0x4e00_0000;
/// As `TBL`, but it leaves the bytes whose index is out of range.
const TBX: u32 = 0x4e00_1000;
const REV64: u32 = 0x4ea0_0800;

/// `zip`, `uzp` and `trn` of words, `zip` of pairs, and `ext`.
const FIXED: [([u32; BLOCK], u32); 11] = [
    ([0, 4, 1, 5], 0x4e80_3800),
    ([2, 6, 3, 7], 0x4e80_7800),
    ([0, 2, 4, 6], 0x4e80_1800),
    ([1, 3, 5, 7], UZP2),
    ([0, 4, 2, 6], 0x4e80_2800),
    ([1, 5, 3, 7], 0x4e80_6800),
    ([0, 1, 4, 5], 0x4ec0_3800),
    ([2, 3, 6, 7], 0x4ec0_7800),
    ([1, 2, 3, 4], 0x6e00_2000),
    ([2, 3, 4, 5], 0x6e00_4000),
    ([3, 4, 5, 6], 0x6e00_6000),
];

/// A lane's number times this, plus the next, is the numbers of its bytes.
const FIRST_BYTE: u32 = 0x0404_0404;
const BYTE_STEPS: u32 = 0x0302_0100;

/// How an instruction names the element of this many bytes at this index.
pub fn element(bytes: u8, index: u8) -> u8 {
    (2 * index + 1) * bytes
}

impl Arm<'_> {
    pub(super) fn shuffle(&mut self, id: ConstantId, to: u8, a: u8, b: Option<u8>) {
        let sources: [u32; BLOCK] = std::array::from_fn(|lane| self.function.constants[id][lane]);
        let reach = if b.is_some() { 8 } else { 4 };
        let fits = |lanes: [u32; BLOCK]| {
            sources.iter().zip(lanes).all(|(&source, lane)| source == ANY || source == lane % reach)
        };
        let second = b.unwrap_or(a);
        for (lanes, opcode) in FIXED {
            if fits(lanes) {
                return self.asm.op(opcode, to, a, second);
            }
            if fits(lanes.map(|lane| lane ^ 4)) {
                return self.asm.op(opcode, to, second, a);
            }
        }
        if fits([1, 0, 3, 2]) {
            return self.asm.op(REV64, to, a, 0);
        }
        if let Some(lane) = (0..4).find(|&lane| fits([lane.into(); _])) {
            return self.asm.op(DUP, to, a, element(4, lane));
        }
        let result = if to == second { VECTOR_SCRATCH } else { to };
        let mut moved = (0..4u8).filter(|&lane| ![ANY, lane.into()].contains(&sources[usize::from(lane)]));
        if let (Some(lane), None) = (moved.next(), moved.next()) {
            self.move_vector(result, a);
            self.asm.op(INS | (sources[usize::from(lane)] % 4) << 13, result, second, element(4, lane));
            return self.move_vector(to, result);
        }
        for (nth, (lookup, table)) in (0..reach / 4).zip([(TBL, a), (TBX, second)]) {
            let bytes = |source: u32| if source / 4 == nth { source % 4 * FIRST_BYTE + BYTE_STEPS } else { !0 };
            self.set_constant(SECOND_VECTOR_SCRATCH, sources.map(bytes));
            self.asm.op(lookup, result, table, SECOND_VECTOR_SCRATCH);
        }
        self.move_vector(to, result);
    }

    pub(super) fn permute(&mut self, to: u8, value: u8, mut sources: u8) {
        for (opcode, constant) in [(AND, 3), (MUL, FIRST_BYTE), (ORR, BYTE_STEPS)] {
            self.set_constant(SECOND_VECTOR_SCRATCH, [constant; _]);
            self.asm.op(opcode, VECTOR_SCRATCH, sources, SECOND_VECTOR_SCRATCH);
            sources = VECTOR_SCRATCH;
        }
        self.asm.op(TBL, to, value, sources);
    }
}
