//! Instructions on vector registers.

use super::encode::{Rm, Vex, vex};
use super::{VECTOR_SCRATCH, X86, address, register, rm};
use crate::lanes::{FloatOp, Inst, Load, Op, Store, VectorOp, Width};
use crate::regalloc::Location;

const LOAD: Vex = vex(0, 0x0f, 0x10);
pub const STORE: Vex = vex(0, 0x0f, 0x11);
const BROADCAST: Vex = vex(0x66, 0x0f38, 0x58);
const FIRST_WORD: Vex = vex(0x66, 0x0f, 0x7e).short();
const XOR: Vex = vex(0x66, 0x0f, 0xef);
const EQUAL: Vex = vex(0x66, 0x0f, 0x76);
const WIDEN_HALVES: Vex = vex(0x66, 0x0f38, 0x33);

/// Where an instruction's operands go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The operand is `rm`.
    Unary,
    /// The operands are `vvvv` and `rm`.
    Binary,
    /// The same, and a third is named in the immediate.
    Ternary,
    /// The result is `vvvv`, the operand `rm`, and `reg` is this opcode extension.
    ShiftBy(u8),
    /// The result is `rm`, and the operand `reg`.
    Reversed,
    /// The opcode is that of the 132 form.
    Fused,
}

/// What the immediate byte is.
#[derive(Clone, Copy)]
enum Immediate {
    Absent,
    Given,
    Fixed(u8),
}

fn encoding(op: Op) -> (Vex, Form, Immediate) {
    use {Form::*, Immediate::*, VectorOp::*};
    let integer = |map, opcode| (vex(0x66, map, opcode), Binary, Absent);
    let unary = |prefix, opcode| (vex(prefix, 0x0f, opcode), Unary, Absent);
    let shift = |extension| (vex(0x66, 0x0f, 0x72), ShiftBy(extension), Given);
    let op = match op {
        Op::Vector(op) => op,
        Op::Float(op, width) => return float_encoding(op, width == Width::W64),
        _ => unreachable!("only arithmetic is in the table"),
    };
    match op {
        Add => integer(0x0f, 0xfe),
        Sub => integer(0x0f, 0xfa),
        Mul => integer(0x0f38, 0x40),
        MulPairs => integer(0x0f, 0xf4),
        And => integer(0x0f, 0xdb),
        AndNot => integer(0x0f, 0xdf),
        Or => integer(0x0f, 0xeb),
        Xor => (XOR, Binary, Absent),
        Shl => integer(0x0f38, 0x47),
        UShr => integer(0x0f38, 0x45),
        SShr => integer(0x0f38, 0x46),
        ShlBy => shift(6),
        UShrBy => shift(2),
        SShrBy => shift(4),
        UMin => integer(0x0f38, 0x3b),
        UMax => integer(0x0f38, 0x3f),
        SMin => integer(0x0f38, 0x39),
        SMax => integer(0x0f38, 0x3d),
        Eq => (EQUAL, Binary, Absent),
        SGt => integer(0x0f, 0x66),
        Blend => (vex(0x66, 0x0f3a, 0x4a), Ternary, Absent),
        Mix => (vex(0x66, 0x0f3a, 0x02), Binary, Given),
        Permute => integer(0x0f38, 0x36),
        PickBytes => integer(0x0f38, 0x00),
        PermutePairs => (vex(0x66, 0x0f3a, 0x00).w(true), Unary, Given),
        PickHalves => (vex(0x66, 0x0f3a, 0x46), Binary, Given),
        Shuffle => (vex(0, 0x0f, 0xc6), Binary, Given),
        ZipLow => (vex(0, 0x0f, 0x14), Binary, Absent),
        ZipHigh => (vex(0, 0x0f, 0x15), Binary, Absent),
        Narrow => integer(0x0f38, 0x2b),
        Widen => (WIDEN_HALVES, Unary, Absent),
        IntToFloat => unary(0, 0x5b),
        FloatToInt => unary(0xf3, 0x5b),
        IntToDouble => unary(0xf3, 0xe6),
        DoubleToInt => unary(0x66, 0xe6),
        FloatToDouble => unary(0, 0x5a),
        DoubleToFloat => unary(0x66, 0x5a),
        HalfToFloat => (vex(0x66, 0x0f38, 0x13), Unary, Absent),
        FloatToHalf => (vex(0x66, 0x0f3a, 0x1d), Reversed, Fixed(0)),
    }
}

fn float_encoding(op: FloatOp, double: bool) -> (Vex, Form, Immediate) {
    /// In a rounding's immediate: raises no precision exception.
    const QUIET: u8 = 8;
    let packed = |opcode| vex(if double { 0x66 } else { 0 }, 0x0f, opcode);
    let binary = |opcode| (packed(opcode), Form::Binary, Immediate::Absent);
    let compare = |predicate| (packed(0xc2), Form::Binary, Immediate::Fixed(predicate));
    match op {
        FloatOp::Add => binary(0x58),
        FloatOp::Mul => binary(0x59),
        FloatOp::Sub => binary(0x5c),
        FloatOp::Min => binary(0x5d),
        FloatOp::Div => binary(0x5e),
        FloatOp::Max => binary(0x5f),
        FloatOp::Sqrt => (packed(0x51), Form::Unary, Immediate::Absent),
        FloatOp::Eq => compare(0x00),
        FloatOp::Lt => compare(0x11),
        FloatOp::Le => compare(0x12),
        FloatOp::Round(mode) => {
            (vex(0x66, 0x0f3a, 0x08 + u8::from(double)), Form::Unary, Immediate::Fixed(mode as u8 | QUIET))
        }
        FloatOp::Fma { negate_product, negate_addend } => {
            let opcode = 0x98 + 4 * u8::from(negate_product) + 2 * u8::from(negate_addend);
            (vex(0x66, 0x0f38, opcode).w(double), Form::Fused, Immediate::Absent)
        }
    }
}

/// A bit for each operand that may be the one in memory.
pub fn memory_operands(op: Op) -> u8 {
    match encoding(op).1 {
        Form::Unary => 0b1,
        Form::Binary if op.commutes() => 0b11,
        Form::Binary | Form::Ternary => 0b10,
        Form::Fused => 0b111,
        Form::ShiftBy(_) | Form::Reversed => 0,
    }
}

fn is_register(location: Location) -> bool {
    matches!(location, Location::Register(_))
}

impl X86<'_> {
    pub(super) fn set_vector(&mut self, to: u8, from: Location) {
        let constant =
            if let Location::Constant(at) = from { Some(self.function.constants[at as usize]) } else { None };
        match constant {
            Some(lanes) if lanes == [0; _] => self.asm.vex(XOR.short(), to, to, Rm::Reg(to), None),
            Some(lanes) if lanes == [!0; _] => self.asm.vex(EQUAL, to, to, Rm::Reg(to), None),
            _ if rm(from) == Rm::Reg(to) => {}
            _ => self.asm.vex(LOAD, to, 0, rm(from), None),
        }
    }

    pub(super) fn vector_inst(&mut self, inst: &Inst, result: Location, args: [Location; 4]) {
        let [a, b, c, _] = args;
        match inst.op {
            Op::Splat if is_register(a) => {
                self.asm.vex(vex(0x66, 0x0f, 0x6e).short(), register(result), 0, rm(a), None);
                self.asm.vex(BROADCAST, register(result), 0, rm(result), None);
            }
            Op::Splat => {
                let a = self.addressable(a);
                self.asm.vex(BROADCAST, register(result), 0, a, None);
            }
            Op::Broadcast => {
                let Location::Slot(offset) = a else { unreachable!("the allocator saves this operand") };
                self.asm.vex(BROADCAST, register(result), 0, rm(Location::Slot(offset + 4 * inst.imm as u32)), None);
            }
            Op::First => self.asm.vex(FIRST_WORD, register(a), 0, rm(result), None),
            Op::MaskBits => self.asm.vex(vex(0, 0x0f, 0x50), register(result), 0, rm(a), None),
            Op::Load(Load::HighHalf, shift) => {
                self.asm.vex(
                    vex(0x66, 0x0f3a, 0x38),
                    register(result),
                    register(c),
                    address(inst, shift, args),
                    Some(1),
                );
            }
            Op::Load(kind, shift) => {
                let op = match kind {
                    Load::LowHalf => LOAD.short(),
                    Load::Splat => BROADCAST,
                    Load::Widened(1) => vex(0x66, 0x0f38, 0x31),
                    Load::Widened(_) => WIDEN_HALVES,
                    _ => LOAD,
                };
                self.asm.vex(op, register(result), 0, address(inst, shift, args), None);
            }
            Op::Store(kind, shift) => {
                let (op, immediate) = match kind {
                    Store::LowHalf => (STORE.short(), None),
                    Store::HighHalf => (vex(0x66, 0x0f3a, 0x39), Some(1)),
                    Store::Piece { bytes: 4, index: 0 } => (FIRST_WORD, None),
                    Store::Piece { bytes, index } => (vex(0x66, 0x0f3a, 0x14 + bytes / 2).short(), Some(index)),
                    _ => (STORE, None),
                };
                self.asm.vex(op, register(c), 0, address(inst, shift, args), immediate);
            }
            Op::Gather => {
                // A gather clears its mask, and leaves the lanes that are off as they were.
                self.set_vector(VECTOR_SCRATCH, c);
                self.asm.vex(XOR.short(), register(result), register(result), rm(result), None);
                let offsets =
                    Rm::Memory { base: register(a), index: Some(register(b)), shift: 0, displacement: inst.imm };
                self.asm.vex(vex(0x66, 0x0f38, 0x90), register(result), VECTOR_SCRATCH, offsets, None);
            }
            _ => self.vector_arithmetic(inst, register(result), [a, b, c]),
        }
    }

    fn vector_arithmetic(&mut self, inst: &Inst, result: u8, [a, b, c]: [Location; 3]) {
        let (op, form, immediate) = encoding(inst.op);
        let immediate = match immediate {
            Immediate::Absent => None,
            Immediate::Given => Some(inst.imm as u8),
            Immediate::Fixed(byte) => Some(byte),
        };
        match form {
            Form::Unary => self.asm.vex(op, result, 0, rm(a), immediate),
            Form::Binary if is_register(a) => self.asm.vex(op, result, register(a), rm(b), immediate),
            Form::Binary => self.asm.vex(op, result, register(b), rm(a), immediate),
            Form::Ternary => self.asm.vex(op, result, register(a), rm(b), Some(register(c) << 4)),
            Form::ShiftBy(extension) => self.asm.vex(op, extension, result, rm(a), immediate),
            Form::Reversed => self.asm.vex(op, register(a), 0, Rm::Reg(result), immediate),
            Form::Fused => self.fused(op, result, [a, b, c]),
        }
    }

    /// `a * b + c` overwrites one of its operands, and its three forms differ in which.
    fn fused(&mut self, op: Vex, result: u8, [a, b, c]: [Location; 3]) {
        let is_result = |operand: Location| rm(operand) == Rm::Reg(result);
        let (a, b) = if is_result(b) || !is_register(a) { (b, a) } else { (a, b) };
        if !is_result(a) {
            self.set_vector(result, c);
            self.asm.vex(op.plus(0x20), result, register(a), rm(b), None);
        } else if is_register(b) {
            self.asm.vex(op.plus(0x10), result, register(b), rm(c), None);
        } else {
            self.asm.vex(op, result, register(c), rm(b), None);
        }
    }
}
