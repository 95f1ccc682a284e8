//! Arithmetic on vectors and masks.

use super::encode::Length::{Xmm, Ymm};
use super::encode::{Opcode, Rm, Size, opcode};
use super::shuffle::{PERMUTE_PAIRS, SHUFFLE_ONE, SHUFFLE_TWO};
use super::{MASK_SCRATCH, RAX, RBP, X86, is_register, register};
use crate::lanes::{
    Class, Conversion, FloatComparison, FloatOp, IntegerComparison, IntegerOp, LogicOp, Rounding, Shift,
};
use crate::regalloc::Location;

pub const LOAD: Opcode = opcode(0, 0x0f, 0x10);
pub const STORE: Opcode = opcode(0, 0x0f, 0x11);
pub const BROADCAST: Opcode = opcode(0x66, 0x0f38, 0x58).size(Size::Bytes(4));
pub const FIRST_WORD: Opcode = opcode(0x66, 0x0f, 0x7e).length(Xmm).size(Size::Bytes(4));
pub const WIDEN_HALVES: Opcode = opcode(0x66, 0x0f38, 0x33).size(Size::Fraction(2));
/// To halves. The result is `rm`.
pub const TRUNCATE: Opcode = opcode(0xf3, 0x0f38, 0x33).size(Size::Fraction(2));
pub const MASK_TO_WORDS: Opcode = opcode(0xf3, 0x0f38, 0x38);
pub const WORDS_TO_MASK: Opcode = opcode(0xf3, 0x0f38, 0x39);
const KMOV: Opcode = opcode(0, 0x0f, 0x90).length(Xmm);
pub const KMOV_STORE: Opcode = KMOV.plus(1);
const KMOV_FROM_GENERAL: Opcode = KMOV.plus(2);
const KMOV_TO_GENERAL: Opcode = KMOV.plus(3);
const XOR: Opcode = opcode(0x66, 0x0f, 0xef);
const EQUAL: Opcode = opcode(0x66, 0x0f, 0x76);
const TRUTH_TABLE: Opcode = opcode(0x66, 0x0f3a, 0x25);

impl X86<'_> {
    pub(super) fn clear_vector(&mut self, to: u8) {
        self.asm.vector(XOR.length(Xmm), to, to, Rm::Reg(to));
    }

    fn is_filled_with(&self, location: Location, word: u32) -> bool {
        matches!(location, Location::Constant(id) if self.function.constants[id] == [word; _])
    }

    pub(super) fn set_vector(&mut self, to: u8, from: Location) {
        if self.is_filled_with(from, 0) {
            self.clear_vector(to);
        } else if self.is_filled_with(from, !0) && !self.has_masks {
            self.asm.vex(EQUAL, to, to, Rm::Reg(to));
        } else if let Location::Memory { is_splat: true, .. } = from {
            self.unary(BROADCAST, to, from);
        } else if !is_register(from) || register(from) != to {
            self.unary(LOAD, to, from);
        }
    }

    pub(super) fn set_mask(&mut self, to: u8, from: Location) {
        if let Location::Immediate(_) = from {
            self.set(RAX, from);
            return self.asm.vex(KMOV_FROM_GENERAL, to, 0, Rm::Reg(RAX));
        }
        let from = self.rm(from);
        self.asm.vex(KMOV, to, 0, from);
    }

    fn unary(&mut self, op: Opcode, to: u8, a: Location) {
        let a = self.rm(a);
        self.asm.vector(op, to, 0, a);
    }

    pub(super) fn binary(&mut self, op: Opcode, to: u8, a: Location, b: Location) {
        let op = if let Location::Memory { is_splat: true, .. } = b { op.splatting() } else { op };
        let b = self.rm(b);
        self.asm.vector(op, to, register(a), b);
    }

    pub(super) fn integer(&mut self, op: IntegerOp, to: u8, a: Location, b: Location) {
        let (map, byte) = match op {
            IntegerOp::Add => (0x0f, 0xfe),
            IntegerOp::Sub => (0x0f, 0xfa),
            IntegerOp::Mul => (0x0f38, 0x40),
            IntegerOp::UMulHigh => return self.multiply_high(to, register(a), register(b)),
            IntegerOp::Shl => (0x0f38, 0x47),
            IntegerOp::UShr => (0x0f38, 0x45),
            IntegerOp::SShr => (0x0f38, 0x46),
            IntegerOp::UMin => (0x0f38, 0x3b),
            IntegerOp::UMax => (0x0f38, 0x3f),
            IntegerOp::SMin => (0x0f38, 0x39),
            IntegerOp::SMax => (0x0f38, 0x3d),
        };
        self.binary(opcode(0x66, map, byte), to, a, b);
    }

    /// One instruction multiplies the even lanes into 64 bits, so the odd ones are moved there for a second.
    fn multiply_high(&mut self, to: u8, a: u8, b: u8) {
        let (multiply, even) = (opcode(0x66, 0x0f, 0xf4).w(self.has_masks), self.vector_scratch);
        self.asm.vector(SHUFFLE_ONE.with(0b11_11_01_01), to, 0, Rm::Reg(a));
        self.asm.vector(SHUFFLE_ONE.with(0b11_11_01_01), even, 0, Rm::Reg(b));
        self.asm.vector(multiply, to, to, Rm::Reg(even));
        self.asm.vector(multiply, even, a, Rm::Reg(b));
        self.asm.vector(SHUFFLE_TWO.with(0b11_01_11_01), to, even, Rm::Reg(to));
        self.asm.vector(SHUFFLE_ONE.with(0b11_01_10_00), to, 0, Rm::Reg(to));
    }

    pub(super) fn shift_by(&mut self, shift: Shift, count: u8, to: u8, a: Location) {
        let extension = match shift {
            Shift::RotateLeft => 1,
            Shift::Right => 2,
            Shift::RightSigned => 4,
            Shift::Left => 6,
        };
        self.asm.vector(opcode(0x66, 0x0f, 0x72).with(count), extension, to, Rm::Reg(register(a)));
    }

    pub(super) fn logic(&mut self, op: LogicOp, class: Class, to: u8, a: Location, b: Location) {
        let (on_vectors, on_masks) = match op {
            LogicOp::And => (0xdb, 0x41),
            LogicOp::AndNot => (0xdf, 0x42),
            LogicOp::Or => (0xeb, 0x45),
            LogicOp::Xor => (0xef, 0x47),
        };
        if class == Class::Mask {
            self.asm.vex(opcode(0, 0x0f, on_masks).length(Ymm), to, register(a), Rm::Reg(register(b)));
        } else {
            self.binary(opcode(0x66, 0x0f, on_vectors), to, a, b);
        }
    }

    /// The instruction overwrites its first operand, and only its last may be in memory. The operands are put in such
    /// an order, and the table's bits are moved to match.
    pub(super) fn truth_table(&mut self, table: u8, to: u8, args: [Location; 3]) {
        let mut order = [0, 1, 2];
        order.sort_by_key(|&at| (!is_register(args[at]), is_register(args[at]) && register(args[at]) != to));
        let old_row = |row: u8| (0..3).fold(0, |old, at| old | (row >> (2 - at) & 1) << (2 - order[at]));
        let table = (0..8).fold(0, |new, row| new | (table >> old_row(row) & 1) << row);
        self.set_vector(to, args[order[0]]);
        self.binary(TRUTH_TABLE.with(table), to, args[order[1]], args[order[2]]);
    }

    /// An instruction of the first map that has a form for each width.
    fn packed(&self, byte: u8, double: bool) -> Opcode {
        opcode(if double { 0x66 } else { 0 }, 0x0f, byte).w(double && self.has_masks)
    }

    pub(super) fn float(&mut self, op: FloatOp, double: bool, to: u8, [a, b, c]: [Location; 3]) {
        /// In a rounding's immediate: raises no precision exception.
        const QUIET: u8 = 8;
        match op {
            FloatOp::Add => self.binary(self.packed(0x58, double), to, a, b),
            FloatOp::Mul => self.binary(self.packed(0x59, double), to, a, b),
            FloatOp::Sub => self.binary(self.packed(0x5c, double), to, a, b),
            FloatOp::Min => self.binary(self.packed(0x5d, double), to, a, b),
            FloatOp::Div => self.binary(self.packed(0x5e, double), to, a, b),
            FloatOp::Max => self.binary(self.packed(0x5f, double), to, a, b),
            FloatOp::Sqrt => self.unary(self.packed(0x51, double), to, a),
            FloatOp::Round(rounding) => {
                let mode = match rounding {
                    Rounding::Nearest => 0,
                    Rounding::Down => 1,
                    Rounding::Up => 2,
                    Rounding::TowardZero => 3,
                };
                let round = opcode(0x66, 0x0f3a, 0x08 + u8::from(double)).w(double && self.has_masks);
                self.unary(round.with(mode | QUIET), to, a);
            }
            FloatOp::Fma { negate_product, negate_addend } => {
                let byte = 0x98 + 4 * u8::from(negate_product) + 2 * u8::from(negate_addend);
                self.fused(opcode(0x66, 0x0f38, byte).w(double), to, [a, b, c]);
            }
        }
    }

    /// `a * b + c` overwrites one of its operands, and its three forms differ in which. `op` is the 132 form.
    fn fused(&mut self, op: Opcode, to: u8, [a, b, c]: [Location; 3]) {
        let is_result = |operand: Location| is_register(operand) && register(operand) == to;
        let (a, b) = if is_result(b) || !is_register(a) { (b, a) } else { (a, b) };
        if !is_result(a) {
            self.set_vector(to, c);
            self.binary(op.plus(0x20), to, a, b);
        } else if is_register(b) {
            self.binary(op.plus(0x10), to, b, c);
        } else {
            self.binary(op, to, c, b);
        }
    }

    pub(super) fn compare_integers(&mut self, comparison: IntegerComparison, to: u8, a: Location, b: Location) {
        const LESS: u8 = 1;
        match comparison {
            IntegerComparison::Eq => self.binary(EQUAL, to, a, b),
            IntegerComparison::ULt => self.binary(opcode(0x66, 0x0f3a, 0x1e).with(LESS), to, a, b),
            IntegerComparison::SLt if self.has_masks => self.binary(opcode(0x66, 0x0f3a, 0x1f).with(LESS), to, a, b),
            IntegerComparison::SLt => self.binary(opcode(0x66, 0x0f, 0x66), to, b, a),
        }
    }

    pub(super) fn compare_floats(
        &mut self,
        comparison: FloatComparison,
        double: bool,
        to: u8,
        a: Location,
        b: Location,
    ) {
        let compare = self.packed(0xc2, double).with(match comparison {
            FloatComparison::Eq => 0x00,
            FloatComparison::Lt => 0x11,
            FloatComparison::Le => 0x12,
        });
        if double && self.has_masks {
            self.binary(compare, MASK_SCRATCH, a, b);
            self.asm.vector(MASK_TO_WORDS.w(true), to, 0, Rm::Reg(MASK_SCRATCH));
        } else {
            self.binary(compare, to, a, b);
        }
    }

    pub(super) fn convert(&mut self, conversion: Conversion, to: u8, from: u8) {
        let op = match conversion {
            Conversion::IntToFloat => opcode(0, 0x0f, 0x5b),
            Conversion::FloatToInt => opcode(0xf3, 0x0f, 0x5b),
            Conversion::IntToDouble => opcode(0xf3, 0x0f, 0xe6),
            Conversion::DoubleToInt => self.packed(0xe6, true),
            Conversion::FloatToDouble => self.packed(0x5a, false),
            Conversion::DoubleToFloat => self.packed(0x5a, true),
            Conversion::HalfToFloat => opcode(0x66, 0x0f38, 0x13),
            Conversion::Widen => WIDEN_HALVES,
            Conversion::FloatToHalf => {
                return self.asm.vector(opcode(0x66, 0x0f3a, 0x1d).with(0), from, 0, Rm::Reg(to));
            }
            Conversion::Narrow if self.has_masks => return self.asm.vector(TRUNCATE, from, 0, Rm::Reg(to)),
            Conversion::Narrow => {
                // Packing works within each block, whose results are then put side by side.
                self.asm.vex(opcode(0x66, 0x0f38, 0x2b), to, from, Rm::Reg(from));
                return self.asm.vex(PERMUTE_PAIRS.with(0b11_01_10_00), to, 0, Rm::Reg(to));
            }
        };
        self.asm.vector(op, to, 0, Rm::Reg(from));
    }

    pub(super) fn blend(&mut self, to: u8, mask: u8, on: Location, off: Location) {
        if !self.has_masks {
            self.binary(opcode(0x66, 0x0f3a, 0x4a).with(mask << 4), to, off, on);
        } else if self.is_filled_with(off, 0) {
            self.unary(LOAD.zeroing(mask), to, on);
        } else {
            let off = if is_register(off) { off } else { self.in_scratch(off) };
            self.binary(opcode(0x66, 0x0f38, 0x65).masked(mask), to, off, on);
        }
    }

    fn in_scratch(&mut self, vector: Location) -> Location {
        self.set_vector(self.vector_scratch, vector);
        Location::Register(super::FIRST_VECTOR + self.vector_scratch)
    }

    pub(super) fn mask_bits(&mut self, to: u8, mask: u8) {
        self.asm.vex(if self.has_masks { KMOV_TO_GENERAL } else { opcode(0, 0x0f, 0x50) }, to, 0, Rm::Reg(mask));
    }

    pub(super) fn splat(&mut self, to: u8, scalar: Location) {
        match self.addressable(scalar) {
            scalar @ Rm::Reg(_) if self.has_masks => self.asm.vector(opcode(0x66, 0x0f38, 0x7c), to, 0, scalar),
            scalar @ Rm::Reg(_) => {
                self.asm.vex(opcode(0x66, 0x0f, 0x6e).length(Xmm), to, 0, scalar);
                self.asm.vex(BROADCAST, to, 0, Rm::Reg(to));
            }
            memory => self.asm.vector(BROADCAST, to, 0, memory),
        }
    }

    pub(super) fn broadcast(&mut self, to: u8, vector: Location, lane: u8) {
        let Location::Slot(offset) = vector else { unreachable!("the allocator saves this operand") };
        self.asm.vector(BROADCAST, to, 0, Rm::at(RBP, offset as i32 + 4 * i32::from(lane)));
    }
}
