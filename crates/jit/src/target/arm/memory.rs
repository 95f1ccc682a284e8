//! Loads, stores and atomics.

use super::scalar::{ADD, CSEL, IF_EQUAL, SUBS, WIDE};
use super::shuffle::{SMOV, UMOV, element};
use super::vector::{AND, WIDEN_BYTES, WIDEN_HALVES};
use super::{Arm, FAR_SCRATCH, SCRATCH, SECOND_SCRATCH, SECOND_VECTOR_SCRATCH, VECTOR_SCRATCH, ZERO, register};
use crate::lanes::{AtomicOp, Load, Offset, Store, Width};
use crate::regalloc::Location;

/// The three ways in which `ldr` and `str` take an offset.
const SCALED: u32 = 0x3900_0000;
const UNSCALED: u32 = 0x3800_0000;
const INDEXED: u32 = 0x3820_6800;
const LD1R: u32 = 0x4d40_c800;
const LD1_LANE: u32 = 0x0d40_8000;
const PRFM: u32 = 0xf980_0000;
/// `tst` of a register's low bits, whose count less one goes in bits 10 and up.
const TEST_LOW_BITS: u32 = 0xf240_0000;
/// These acquire and release.
const LDADDAL: u32 = 0x38e0_0000;
const SWPAL: u32 = 0x38e0_8000;
const CASAL: u32 = 0x08e0_fc00;

#[derive(Clone, Copy)]
pub enum Direction {
    Store,
    Load,
}

#[derive(Clone, Copy)]
pub struct Address {
    base: u8,
    index: Option<u8>,
    offset: Offset,
}

impl Address {
    pub fn new(offset: Offset, base: Location, index: Location) -> Self {
        Self { base: register(base), index: (index != Location::None).then_some(register(index)), offset }
    }

    pub fn at(base: u8, displacement: i32) -> Self {
        Self { base, index: None, offset: Offset { shift: 0, displacement } }
    }
}

impl Arm<'_> {
    pub(super) fn access_scalar(&mut self, direction: Direction, bytes: u8, register: u8, at: Address) {
        self.access(bytes.ilog2() << 30 | (direction as u32) << 22, bytes.into(), register, at);
    }

    /// Of the first `bytes` bytes of a vector register.
    pub(super) fn access_vector(&mut self, direction: Direction, bytes: u8, register: u8, at: Address) {
        let size = if bytes == 16 { 1 << 23 } else { bytes.ilog2() << 30 };
        self.access(size | 1 << 26 | (direction as u32) << 22, bytes.into(), register, at);
    }

    fn access(&mut self, kind: u32, bytes: i32, register: u8, at: Address) {
        let Offset { shift, displacement } = at.offset;
        if let (Some(index), 0) = (at.index, displacement)
            && (shift == 0 || 1 << shift == bytes)
        {
            return self.asm.op(INDEXED | kind | u32::from(shift != 0) << 12, register, at.base, index);
        }
        let base = self.with_index(at);
        if displacement % bytes == 0 && (0..4096).contains(&(displacement / bytes)) {
            self.asm.op(SCALED | kind | ((displacement / bytes) as u32) << 10, register, base, 0);
        } else if (-256..256).contains(&displacement) {
            self.asm.op(UNSCALED | kind | (displacement as u32 & 0x1ff) << 12, register, base, 0);
        } else {
            self.set(FAR_SCRATCH, Location::Immediate(displacement.into()));
            self.asm.op(INDEXED | kind, register, base, FAR_SCRATCH);
        }
    }

    /// A register that holds the address but for its displacement.
    fn with_index(&mut self, at: Address) -> u8 {
        let Some(index) = at.index else { return at.base };
        self.asm.op(ADD | WIDE | u32::from(at.offset.shift) << 10, SECOND_SCRATCH, at.base, index);
        SECOND_SCRATCH
    }

    /// A register that holds the whole address.
    fn pointer(&mut self, at: Address) -> u8 {
        let (base, displacement) = (self.with_index(at), at.offset.displacement.into());
        if displacement == 0 {
            return base;
        }
        if !self.add_immediate(Width::W64, SECOND_SCRATCH, base, displacement) {
            self.set(FAR_SCRATCH, Location::Immediate(displacement));
            self.asm.op(ADD | WIDE, SECOND_SCRATCH, base, FAR_SCRATCH);
        }
        SECOND_SCRATCH
    }

    pub(super) fn load_splat(&mut self, to: u8, at: Address) {
        let pointer = self.pointer(at);
        self.asm.op(LD1R, to, pointer, 0);
    }

    pub(super) fn load(&mut self, kind: Load, to: u8, at: Address) {
        match kind {
            Load::Scalar(bytes) => self.access_scalar(Direction::Load, bytes, to, at),
            Load::Vector | Load::FirstBlock | Load::Block(_) => self.access_vector(Direction::Load, 16, to, at),
            Load::Splat => self.load_splat(to, at),
            Load::Half => self.access_vector(Direction::Load, 8, to, at),
            Load::WidenedBytes => {
                self.access_vector(Direction::Load, 4, to, at);
                self.asm.op(WIDEN_BYTES, to, to, 0);
                self.asm.op(WIDEN_HALVES, to, to, 0);
            }
        }
    }

    pub(super) fn store(&mut self, kind: Store, at: Address, value: u8) {
        match kind {
            Store::Scalar(bytes) => self.access_scalar(Direction::Store, bytes, value, at),
            Store::Vector | Store::Block(_) => self.access_vector(Direction::Store, 16, value, at),
            Store::Half => self.access_vector(Direction::Store, 8, value, at),
            Store::Piece { bytes, index: 0 } => self.access_vector(Direction::Store, bytes, value, at),
            Store::Piece { bytes, index } => {
                let to_x_register = u32::from(bytes == 8) << 30;
                self.asm.op(UMOV | to_x_register, SCRATCH, value, element(bytes, index));
                self.access_scalar(Direction::Store, bytes, SCRATCH, at);
            }
            Store::Masked(_) => unreachable!("the machine is described as having none"),
        }
    }

    pub(super) fn prefetch(&mut self, at: Address) {
        let pointer = self.pointer(at);
        self.asm.op(PRFM, 0, pointer, 0);
    }

    /// Every lane is loaded, from offset zero if it is off, and those are cleared afterwards.
    pub(super) fn gather(&mut self, to: u8, origin: Address, offsets: u8, mask: u8) {
        let origin = self.pointer(origin);
        self.asm.op(AND, VECTOR_SCRATCH, offsets, mask);
        for lane in 0..4 {
            self.asm.op(SMOV, SCRATCH, VECTOR_SCRATCH, element(4, lane));
            self.asm.op(ADD | WIDE, SCRATCH, origin, SCRATCH);
            self.asm.op(
                LD1_LANE | u32::from(lane / 2) << 30 | u32::from(lane % 2) << 12,
                SECOND_VECTOR_SCRATCH,
                SCRATCH,
                0,
            );
        }
        self.asm.op(AND, to, SECOND_VECTOR_SCRATCH, mask);
    }

    /// A misaligned atomic would trap. Only an invalid module has one, so it gets a plain load and store.
    pub(super) fn atomic(&mut self, op: AtomicOp, bytes: u8, to: u8, at: Address, [value, expected]: [u8; 2]) {
        let (pointer, old, size) = (self.pointer(at), SCRATCH, bytes.ilog2() << 30);
        let [aligned, done] = [(); 2].map(|()| self.asm.new_label());
        if bytes > 1 {
            self.asm.op(TEST_LOW_BITS | (bytes.ilog2() - 1) << 10, ZERO, pointer, 0);
            self.asm.jump_if(IF_EQUAL, aligned);
            self.access_scalar(Direction::Load, bytes, old, Address::at(pointer, 0));
            match op {
                AtomicOp::Add => self.asm.op(ADD | WIDE, FAR_SCRATCH, old, value),
                AtomicOp::Exchange => self.set(FAR_SCRATCH, Location::Register(value)),
                AtomicOp::CompareExchange => {
                    self.asm.op(SUBS | WIDE, ZERO, old, expected);
                    self.asm.op(CSEL | WIDE | IF_EQUAL << 12, FAR_SCRATCH, value, old);
                }
            }
            self.access_scalar(Direction::Store, bytes, FAR_SCRATCH, Address::at(pointer, 0));
            self.asm.jump(done);
        }
        self.asm.bind(aligned);
        match op {
            AtomicOp::Add => self.asm.op(LDADDAL | size, old, pointer, value),
            AtomicOp::Exchange => self.asm.op(SWPAL | size, old, pointer, value),
            AtomicOp::CompareExchange => {
                self.set(old, Location::Register(expected));
                self.asm.op(CASAL | size, value, pointer, old);
            }
        }
        self.asm.bind(done);
        self.set(to, Location::Register(old));
    }
}
