//! Loads, stores and atomics.

use super::encode::{Length, Rm, Size, opcode};
use super::shuffle::EXTRACT_BLOCK;
use super::vector::{BROADCAST, FIRST_WORD, LOAD, STORE, TRUNCATE};
use super::{MASK_SCRATCH, MOV, RAX, X86, register};
use crate::lanes::{AtomicOp, Load, Offset, Store};
use crate::regalloc::Location;

const LOCK: [u8; 1] = [0xf0];

pub fn address(Offset { shift, displacement }: Offset, base: Location, index: Location) -> Rm {
    let index = if index == Location::None { None } else { Some(register(index)) };
    Rm::Memory { base: register(base), index, shift, displacement }
}

/// One for each lane of `offsets`.
pub fn addresses(displacement: i32, base: Location, offsets: Location) -> Rm {
    address(Offset { shift: 0, displacement }, base, offsets)
}

impl X86<'_> {
    fn zero_extend(&mut self, bytes: u8, to: u8, from: Rm) {
        let opcode: &[u8] = match bytes {
            1 => &[0x0f, 0xb6],
            2 => &[0x0f, 0xb7],
            _ => &MOV,
        };
        self.asm.legacy(bytes.max(4), opcode, to, from, &[]);
    }

    fn half_length(&self) -> Length {
        if self.asm.length == Length::Zmm { Length::Ymm } else { Length::Xmm }
    }

    pub(super) fn load(&mut self, kind: Load, to: u8, at: Rm, vector: Location) {
        let (op, second) = match kind {
            Load::Scalar(bytes) => return self.zero_extend(bytes, to, at),
            Load::Vector => (LOAD, 0),
            Load::FirstBlock => (LOAD.length(Length::Xmm), 0),
            Load::Block(block) => (opcode(0x66, 0x0f3a, 0x38).size(Size::Bytes(16)).with(block), register(vector)),
            Load::Splat => (BROADCAST, 0),
            Load::WidenedBytes => (opcode(0x66, 0x0f38, 0x31).size(Size::Fraction(4)), 0),
            Load::Half => (LOAD.length(self.half_length()), 0),
        };
        self.asm.vector(op, to, second, at);
    }

    pub(super) fn store(&mut self, kind: Store, at: Rm, value: u8, mask: Location) {
        let op = match kind {
            Store::Scalar(bytes) => return self.asm.legacy(bytes, &[0x88 | u8::from(bytes > 1)], value, at, &[]),
            Store::Vector => STORE,
            Store::Half => STORE.length(self.half_length()),
            Store::Block(0) => STORE.length(Length::Xmm),
            Store::Block(block) => EXTRACT_BLOCK.with(block),
            Store::Piece { bytes: 4, index: 0 } => FIRST_WORD,
            Store::Piece { bytes: 8, index } => {
                opcode(0, 0x0f, 0x13 + 4 * index).length(Length::Xmm).size(Size::Bytes(8))
            }
            Store::Piece { bytes, index } => {
                opcode(0x66, 0x0f3a, 0x14 + bytes / 2).length(Length::Xmm).size(Size::Bytes(bytes)).with(index)
            }
            Store::Masked(1) => opcode(0xf3, 0x0f38, 0x31).size(Size::Fraction(4)).masked(register(mask)),
            Store::Masked(2) => TRUNCATE.masked(register(mask)),
            Store::Masked(_) if !self.has_masks => {
                return self.asm.vex(opcode(0x66, 0x0f38, 0x8e), value, register(mask), at);
            }
            Store::Masked(_) => STORE.masked(register(mask)),
        };
        self.asm.vector(op, value, 0, at);
    }

    /// A gather clears its mask, and leaves the lanes that are off as they were.
    pub(super) fn gather(&mut self, to: u8, at: Rm, mask: Location) {
        let gather = opcode(0x66, 0x0f38, 0x90).size(Size::Bytes(4));
        self.clear_vector(to);
        if self.has_masks {
            self.set_mask(MASK_SCRATCH, mask);
            self.asm.vector(gather.masked(MASK_SCRATCH), to, 0, at);
        } else {
            self.set_vector(self.vector_scratch, mask);
            self.asm.vex(gather, to, self.vector_scratch, at);
        }
    }

    pub(super) fn scatter(&mut self, at: Rm, value: u8, mask: Location) {
        self.set_mask(MASK_SCRATCH, mask);
        self.asm.vector(opcode(0x66, 0x0f38, 0xa0).size(Size::Bytes(4)).masked(MASK_SCRATCH), value, 0, at);
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, bytes: u8, to: u8, at: Rm, [value, expected]: [Location; 2]) {
        let (opcode, operand, in_rax): (&[u8], _, _) = match op {
            AtomicOp::Add => (&[0x0f, 0xc0 | u8::from(bytes > 1)], RAX, value),
            AtomicOp::Exchange => (&[0x86 | u8::from(bytes > 1)], RAX, value),
            AtomicOp::CompareExchange => (&[0x0f, 0xb0 | u8::from(bytes > 1)], register(value), expected),
        };
        self.set(RAX, in_rax);
        self.asm.code.bytes(&LOCK);
        self.asm.legacy(bytes, opcode, operand, at, &[]);
        self.zero_extend(bytes, to, Rm::Reg(RAX));
    }
}
