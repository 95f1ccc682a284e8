//! Arithmetic on vectors. Where NEON's instruction means something else than the primitive, a few more mend that.

use super::memory::{Address, Direction};
use super::shuffle::{UMOV, UZP2, element};
use super::{Arm, FRAME, POOL, SECOND_VECTOR_SCRATCH, VECTOR_SCRATCH, register};
use crate::lanes::{
    BLOCK, Conversion, FloatComparison, FloatOp, IntegerComparison, IntegerOp, LogicOp, Rounding, Shift,
};
use crate::regalloc::Location;

pub const AND: u32 = 0x4e20_1c00;
pub const ORR: u32 = 0x4ea0_1c00;
pub const MUL: u32 = 0x4ea0_9c00;
pub const WIDEN_BYTES: u32 = 0x2f08_a400;
pub const WIDEN_HALVES: u32 = 0x2f10_a400;
/// These take bits of their first operand where their second is one, or is zero.
const BIT: u32 = 0x6ea0_1c00;
const BIF: u32 = 0x6ee0_1c00;
const BSL: u32 = 0x6e60_1c00;
const USHL: u32 = 0x6ea0_4400;
const SSHL: u32 = 0x4ea0_4400;
const NEG: u32 = 0x6ea0_b800;
const NARROW_PAIRS: u32 = 0x0ea1_2800;
const SCVTF: u32 = 0x4e21_d800;
const FCVTL: u32 = 0x0e21_7800;
const FCVTN: u32 = 0x0e21_6800;
/// Makes an instruction on floats work on doubles.
const DOUBLE: u32 = 1 << 22;

fn size_bit(double: bool) -> u32 {
    if double { DOUBLE } else { 0 }
}

impl Arm<'_> {
    pub(super) fn set_constant(&mut self, to: u8, words: [u32; BLOCK]) {
        match words {
            [0, 0, 0, 0] => self.asm.op(0x6f00_e400, to, 0, 0),
            [u32::MAX, u32::MAX, u32::MAX, u32::MAX] => self.asm.op(0x6f07_e7e0, to, 0, 0),
            _ => {
                let offset = self.asm.constant(words);
                self.access_vector(Direction::Load, 16, to, Address::at(POOL, offset));
            }
        }
    }

    pub(super) fn move_vector(&mut self, to: u8, from: u8) {
        if to != from {
            self.asm.op(ORR, to, from, from);
        }
    }

    pub(super) fn set_vector(&mut self, to: u8, from: Location) {
        match from {
            Location::Register(_) => self.move_vector(to, register(from)),
            Location::Slot(offset) => self.access_vector(Direction::Load, 16, to, Address::at(FRAME, offset as i32)),
            Location::Constant(id) => {
                self.set_constant(to, std::array::from_fn(|lane| self.function.constants[id][lane]))
            }
            Location::None | Location::Immediate(_) | Location::Memory { .. } => unreachable!("no vector is there"),
        }
    }

    pub(super) fn integer(&mut self, op: IntegerOp, to: u8, a: u8, mut b: u8) {
        let opcode = match op {
            IntegerOp::Add => 0x4ea0_8400,
            IntegerOp::Sub => 0x6ea0_8400,
            IntegerOp::Mul => MUL,
            IntegerOp::UMulHigh => {
                self.asm.op(0x2ea0_c000, SECOND_VECTOR_SCRATCH, a, b);
                self.asm.op(0x6ea0_c000, VECTOR_SCRATCH, a, b);
                return self.asm.op(UZP2, to, SECOND_VECTOR_SCRATCH, VECTOR_SCRATCH);
            }
            IntegerOp::Shl => USHL,
            IntegerOp::UShr | IntegerOp::SShr => {
                // A shift to the right is one by a negative count.
                self.asm.op(NEG, VECTOR_SCRATCH, b, 0);
                b = VECTOR_SCRATCH;
                if op == IntegerOp::UShr { USHL } else { SSHL }
            }
            IntegerOp::UMin => 0x6ea0_6c00,
            IntegerOp::UMax => 0x6ea0_6400,
            IntegerOp::SMin => 0x4ea0_6c00,
            IntegerOp::SMax => 0x4ea0_6400,
        };
        self.asm.op(opcode, to, a, b);
    }

    pub(super) fn shift_by(&mut self, shift: Shift, count: u32, to: u8, a: u8) {
        let opcode = match shift {
            Shift::Left => 0x4f00_5400 | (32 + count) << 16,
            Shift::Right => 0x6f00_0400 | (64 - count) << 16,
            Shift::RightSigned => 0x4f00_0400 | (64 - count) << 16,
            Shift::RotateLeft => unreachable!("the machine is described as having none"),
        };
        self.asm.op(opcode, to, a, 0);
    }

    pub(super) fn logic(&mut self, op: LogicOp, to: u8, a: u8, b: u8) {
        match op {
            LogicOp::And => self.asm.op(AND, to, a, b),
            LogicOp::AndNot => self.asm.op(0x4e60_1c00, to, b, a),
            LogicOp::Or => self.asm.op(ORR, to, a, b),
            LogicOp::Xor => self.asm.op(0x6e20_1c00, to, a, b),
        }
    }

    pub(super) fn float(&mut self, op: FloatOp, double: bool, to: u8, [a, b, c]: [u8; 3]) {
        let (opcode, second) = match op {
            FloatOp::Add => (0x4e20_d400, b),
            FloatOp::Sub => (0x4ea0_d400, b),
            FloatOp::Mul => (0x6e20_dc00, b),
            FloatOp::Div => (0x6e20_fc00, b),
            FloatOp::Sqrt => (0x6ea1_f800, 0),
            FloatOp::Round(Rounding::Nearest) => (0x4e21_8800, 0),
            FloatOp::Round(Rounding::Down) => (0x4e21_9800, 0),
            FloatOp::Round(Rounding::Up) => (0x4ea1_8800, 0),
            FloatOp::Round(Rounding::TowardZero) => (0x4ea1_9800, 0),
            // `fmin` and `fmax` would order the zeros and pass on NaNs, where these give the second operand.
            FloatOp::Min | FloatOp::Max => {
                let (less, more) = if op == FloatOp::Min { (a, b) } else { (b, a) };
                self.compare_floats(FloatComparison::Lt, double, VECTOR_SCRATCH, less, more);
                return self.blend(to, VECTOR_SCRATCH, a, b);
            }
            FloatOp::Fma { negate_product, negate_addend } => {
                // The instruction adds to its result.
                let sum = if to == a || to == b { VECTOR_SCRATCH } else { to };
                if negate_addend {
                    self.asm.op(0x6ea0_f800 | size_bit(double), sum, c, 0);
                } else {
                    self.move_vector(sum, c);
                }
                self.asm.op(if negate_product { 0x4ea0_cc00 } else { 0x4e20_cc00 } | size_bit(double), sum, a, b);
                return self.move_vector(to, sum);
            }
        };
        self.asm.op(opcode | size_bit(double), to, a, second);
    }

    /// NEON has only "greater than", so these take their operands the other way round.
    pub(super) fn compare_integers(&mut self, comparison: IntegerComparison, to: u8, a: u8, b: u8) {
        let opcode = match comparison {
            IntegerComparison::Eq => 0x6ea0_8c00,
            IntegerComparison::ULt => 0x6ea0_3400,
            IntegerComparison::SLt => 0x4ea0_3400,
        };
        self.asm.op(opcode, to, b, a);
    }

    pub(super) fn compare_floats(&mut self, comparison: FloatComparison, double: bool, to: u8, a: u8, b: u8) {
        let opcode = match comparison {
            FloatComparison::Eq => 0x4e20_e400,
            FloatComparison::Lt => 0x6ea0_e400,
            FloatComparison::Le => 0x6e20_e400,
        };
        self.asm.op(opcode | size_bit(double), to, b, a);
    }

    pub(super) fn convert(&mut self, conversion: Conversion, to: u8, from: u8) {
        match conversion {
            Conversion::IntToFloat => self.asm.op(SCVTF, to, from, 0),
            Conversion::IntToDouble => {
                self.asm.op(0x0f20_a400, to, from, 0);
                self.asm.op(SCVTF | DOUBLE, to, to, 0);
            }
            Conversion::FloatToInt => self.truncate(false, to, from),
            Conversion::DoubleToInt => self.truncate(true, to, from),
            Conversion::HalfToFloat => self.asm.op(FCVTL, to, from, 0),
            Conversion::FloatToHalf => self.asm.op(FCVTN, to, from, 0),
            Conversion::FloatToDouble => self.asm.op(FCVTL | DOUBLE, to, from, 0),
            Conversion::DoubleToFloat => self.asm.op(FCVTN | DOUBLE, to, from, 0),
            Conversion::Widen => self.asm.op(WIDEN_HALVES, to, from, 0),
            Conversion::Narrow => self.asm.op(0x0e61_2800, to, from, 0),
        }
    }

    /// `fcvtzs` saturates and gives zero for a NaN, where the primitive gives the least integer.
    fn truncate(&mut self, double: bool, to: u8, from: u8) {
        const FACGT: u32 = 0x6ea0_ec00;
        const FCVTZS: u32 = 0x4ea1_b800;
        let (fits, high) = (SECOND_VECTOR_SCRATCH, (2_147_483_648f64.to_bits() >> 32) as u32);
        self.set_constant(fits, if double { [0, high, 0, high] } else { [2_147_483_648f32.to_bits(); _] });
        self.asm.op(FACGT | size_bit(double), fits, fits, from);
        self.asm.op(FCVTZS | size_bit(double), to, from, 0);
        if double {
            self.asm.op(NARROW_PAIRS, fits, fits, 0);
            self.asm.op(NARROW_PAIRS, to, to, 0);
        }
        self.set_constant(VECTOR_SCRATCH, [1 << 31; _]);
        self.asm.op(BIF, to, VECTOR_SCRATCH, fits);
    }

    /// There is an instruction for overwriting each of the three operands.
    pub(super) fn blend(&mut self, to: u8, mask: u8, on: u8, off: u8) {
        if to == off {
            self.asm.op(BIT, to, on, mask);
        } else if to == on {
            self.asm.op(BIF, to, off, mask);
        } else {
            self.move_vector(to, mask);
            self.asm.op(BSL, to, on, off);
        }
    }

    pub(super) fn mask_bits(&mut self, to: u8, mask: u8) {
        const ADD_ACROSS: u32 = 0x4eb1_b800;
        self.set_constant(VECTOR_SCRATCH, [1, 2, 4, 8]);
        self.asm.op(AND, VECTOR_SCRATCH, VECTOR_SCRATCH, mask);
        self.asm.op(ADD_ACROSS, VECTOR_SCRATCH, VECTOR_SCRATCH, 0);
        self.asm.op(UMOV, to, VECTOR_SCRATCH, element(4, 0));
    }
}
