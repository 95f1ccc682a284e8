//! Instructions on general registers. Their operands may be anywhere, and go through scratch registers where they must.

use super::memory::{Address, Direction};
use super::{Arm, FRAME, SCRATCH, SECOND_SCRATCH, ZERO};
use crate::lanes::{Condition, ScalarOp, Width};
use crate::regalloc::Location;

/// Makes most of these work on 64 bits.
pub const WIDE: u32 = 1 << 31;
pub const ADD: u32 = 0x0b00_0000;
pub const SUBS: u32 = 0x6b00_0000;
pub const CSEL: u32 = 0x1a80_0000;
pub const CSINV: u32 = 0x5a80_0000;
const SUB: u32 = 0x4b00_0000;
const ORR: u32 = 0x2a00_0000;
const ADD_IMMEDIATE: u32 = 0x1100_0000;
const SUB_IMMEDIATE: u32 = 0x5100_0000;
const SUBS_IMMEDIATE: u32 = 0x7100_0000;
const UBFM: u32 = 0x5300_0000;
const SBFM: u32 = 0x1300_0000;

/// These always work on 64 bits.
pub const MOVZ: u32 = 0xd280_0000;
pub const MOVK: u32 = 0xf280_0000;
pub const SXTW: u32 = 0x9340_7c00;
pub const RBIT: u32 = 0xdac0_0000;
pub const CLZ: u32 = 0xdac0_1000;
const MOVN: u32 = 0x9280_0000;

pub const IF_EQUAL: u32 = 0;

fn size_bit(width: Width) -> u32 {
    if width == Width::W64 { WIDE } else { 0 }
}

fn signed(location: Location, width: Width) -> Option<i64> {
    let Location::Immediate(value) = location else { return None };
    Some(if width == Width::W32 { (value as i32).into() } else { value })
}

impl Arm<'_> {
    /// Leaves the flags as they are.
    pub(super) fn set(&mut self, to: u8, from: Location) {
        match from {
            Location::Register(from) if from == to => {}
            Location::Register(from) => self.asm.op(ORR | WIDE, to, ZERO, from),
            Location::Slot(offset) => self.access_scalar(Direction::Load, 8, to, Address::at(FRAME, offset as i32)),
            Location::Immediate(value) => {
                // The first instruction fills the other pieces with the sign.
                let piece = |nth: u32| u32::from((value >> (16 * nth)) as u16);
                let (first, fill) = if value < 0 { (MOVN, 0xffff) } else { (MOVZ, 0) };
                self.asm.op(first | (piece(0) ^ fill) << 5, to, 0, 0);
                for nth in (1..4).filter(|&nth| piece(nth) != fill) {
                    self.asm.op(MOVK | nth << 21 | piece(nth) << 5, to, 0, 0);
                }
            }
            Location::None | Location::Constant(_) | Location::Memory { .. } => unreachable!("it is no scalar"),
        }
    }

    pub(super) fn in_register(&mut self, location: Location, scratch: u8) -> u8 {
        if let Location::Register(register) = location {
            return register;
        }
        self.set(scratch, location);
        scratch
    }

    /// Says whether the constant fitted in the instruction.
    pub(super) fn add_immediate(&mut self, width: Width, to: u8, a: u8, value: i64) -> bool {
        let opcode = if value < 0 { SUB_IMMEDIATE } else { ADD_IMMEDIATE };
        let fits = value.unsigned_abs() < 1 << 12;
        if fits {
            self.asm.op(opcode | size_bit(width) | (value.unsigned_abs() as u32) << 10, to, a, 0);
        }
        fits
    }

    /// Sets the flags, and gives the condition's code.
    pub(super) fn compare(&mut self, condition: Condition, width: Width, a: Location, b: Location) -> u32 {
        let a = self.in_register(a, SCRATCH);
        if let Some(small @ 0..4096) = signed(b, width) {
            self.asm.op(SUBS_IMMEDIATE | size_bit(width) | (small as u32) << 10, ZERO, a, 0);
        } else {
            let b = self.in_register(b, SECOND_SCRATCH);
            self.asm.op(SUBS | size_bit(width), ZERO, a, b);
        }
        match condition {
            Condition::Eq => IF_EQUAL,
            Condition::Ne => 0x1,
            Condition::UGe => 0x2,
            Condition::ULt => 0x3,
            Condition::SGe => 0xa,
            Condition::SLt => 0xb,
        }
    }

    pub(super) fn arithmetic(&mut self, op: ScalarOp, width: Width, to: u8, a: Location, b: Location) {
        let a = self.in_register(a, SCRATCH);
        if let Some(constant) = signed(b, width)
            && self.with_constant(op, width, to, a, constant)
        {
            return;
        }
        let opcode = match op {
            ScalarOp::Add => ADD,
            ScalarOp::Sub => SUB,
            ScalarOp::Mul => 0x1b00_7c00,
            ScalarOp::UDiv => 0x1ac0_0800,
            ScalarOp::And => 0x0a00_0000,
            ScalarOp::Or => ORR,
            ScalarOp::Xor => 0x4a00_0000,
            ScalarOp::Shl => 0x1ac0_2000,
            ScalarOp::UShr => 0x1ac0_2400,
            ScalarOp::SShr => 0x1ac0_2800,
        };
        let b = self.in_register(b, SECOND_SCRATCH);
        self.asm.op(opcode | size_bit(width), to, a, b);
    }

    /// Says whether there is such an instruction. Shifts and low masks are all moves of a field of bits.
    fn with_constant(&mut self, op: ScalarOp, width: Width, to: u8, a: u8, constant: i64) -> bool {
        let (bits, wide) = if width == Width::W64 { (64, WIDE | 1 << 22) } else { (32, 0) };
        let count = constant as u32 % bits;
        let (opcode, rotation, last_bit) = match op {
            ScalarOp::Add => return self.add_immediate(width, to, a, constant),
            ScalarOp::Shl => (UBFM, (bits - count) % bits, bits - 1 - count),
            ScalarOp::UShr => (UBFM, count, bits - 1),
            ScalarOp::SShr => (SBFM, count, bits - 1),
            ScalarOp::And if constant > 0 && (constant as u64 + 1).is_power_of_two() => (UBFM, 0, constant.ilog2()),
            ScalarOp::And | ScalarOp::Sub | ScalarOp::Mul | ScalarOp::UDiv | ScalarOp::Or | ScalarOp::Xor => {
                return false;
            }
        };
        self.asm.op(opcode | wide | rotation << 16 | last_bit << 10, to, a, 0);
        true
    }
}
