//! Instructions on general registers. Their operands may be anywhere, and go through `rax` where they must.

use super::encode::{Length, Rm, opcode};
use super::{MOV, RAX, RDX, RSP, X86, register};
use crate::lanes::{Condition, ScalarOp, Width};
use crate::regalloc::Location;

const LEA: [u8; 1] = [0x8d];
/// The two scratch words on the stack.
const SPARE: [i32; 2] = [0, 8];
/// The extension of opcodes 81 and 83 that compares.
const CMP: u8 = 7;

enum Encoding {
    Classic(u8),
    /// The opcode extension for a constant count, and the VEX prefix for any other.
    Shift {
        extension: u8,
        prefix: u8,
    },
    Multiply,
    Divide,
}

fn encoding(op: ScalarOp) -> Encoding {
    match op {
        ScalarOp::Add => Encoding::Classic(0),
        ScalarOp::Or => Encoding::Classic(1),
        ScalarOp::And => Encoding::Classic(4),
        ScalarOp::Sub => Encoding::Classic(5),
        ScalarOp::Xor => Encoding::Classic(6),
        ScalarOp::Shl => Encoding::Shift { extension: 4, prefix: 0x66 },
        ScalarOp::UShr => Encoding::Shift { extension: 5, prefix: 0xf2 },
        ScalarOp::SShr => Encoding::Shift { extension: 7, prefix: 0xf3 },
        ScalarOp::Mul => Encoding::Multiply,
        ScalarOp::UDiv => Encoding::Divide,
    }
}

fn size(width: Width) -> u8 {
    if width == Width::W64 { 8 } else { 4 }
}

/// The operand as an immediate, if it is one that fits.
fn immediate(location: Location, width: Width) -> Option<i32> {
    match (location, width) {
        (Location::Immediate(value), Width::W32) => Some(value as i32),
        (Location::Immediate(value), Width::W64) => value.try_into().ok(),
        _ => None,
    }
}

impl X86<'_> {
    /// Leaves the flags as they are.
    pub(super) fn set(&mut self, to: u8, from: Location) {
        match from {
            Location::Immediate(value) if u32::try_from(value).is_ok() || i32::try_from(value).is_ok() => {
                self.asm.legacy(if value < 0 { 8 } else { 4 }, &[0xc7], 0, Rm::Reg(to), &(value as u32).to_le_bytes());
            }
            Location::Immediate(value) => {
                self.asm.code.bytes(&[0x48 | to >> 3, 0xb8 | to & 7]);
                self.asm.code.bytes(&value.to_le_bytes());
            }
            _ if from == Location::Register(to) => {}
            _ => {
                let from = self.rm(from);
                self.asm.legacy(8, &MOV, to, from, &[]);
            }
        }
    }

    /// The operand as a register or memory. An immediate is put on the stack, so that `rax` stays free.
    pub(super) fn addressable(&mut self, location: Location) -> Rm {
        let Location::Immediate(value) = location else { return self.rm(location) };
        match i32::try_from(value) {
            Ok(value) => self.asm.legacy(8, &[0xc7], 0, Rm::at(RSP, SPARE[0]), &value.to_le_bytes()),
            Err(_) => {
                for (word, at) in [(value as u32, SPARE[0]), ((value >> 32) as u32, SPARE[0] + 4)] {
                    self.asm.legacy(4, &[0xc7], 0, Rm::at(RSP, at), &word.to_le_bytes());
                }
            }
        }
        Rm::at(RSP, SPARE[0])
    }

    /// The operand as a register or memory, where `rax` may be spent on an immediate.
    fn through_scratch(&mut self, location: Location) -> Rm {
        if matches!(location, Location::Immediate(_)) { Rm::Reg(self.in_register(location)) } else { self.rm(location) }
    }

    /// The second operand of an instruction whose first is `first`.
    fn beside(&mut self, first: u8, location: Location) -> Rm {
        if first == RAX { self.addressable(location) } else { self.through_scratch(location) }
    }

    fn in_register(&mut self, location: Location) -> u8 {
        if let Location::Register(register) = location {
            return register;
        }
        self.set(RAX, location);
        RAX
    }

    /// One of the eight classic two-operand instructions, by its opcode extension.
    fn classic(&mut self, extension: u8, width: Width, left: u8, right: Location) {
        match immediate(right, width) {
            Some(value @ -128..128) => self.asm.legacy(size(width), &[0x83], extension, Rm::Reg(left), &[value as u8]),
            Some(value) => self.asm.legacy(size(width), &[0x81], extension, Rm::Reg(left), &value.to_le_bytes()),
            None => {
                let right = self.beside(left, right);
                self.asm.legacy(size(width), &[extension << 3 | 3], left, right, &[]);
            }
        }
    }

    /// Sets the flags, and gives the condition's code.
    pub(super) fn compare(&mut self, condition: Condition, width: Width, a: Location, b: Location) -> u8 {
        let a = self.in_register(a);
        self.classic(CMP, width, a, b);
        match condition {
            Condition::ULt => 0x2,
            Condition::UGe => 0x3,
            Condition::Eq => 0x4,
            Condition::Ne => 0x5,
            Condition::SLt => 0xc,
            Condition::SGe => 0xd,
        }
    }

    pub(super) fn sign_extend(&mut self, to: u8, word: Location) {
        let word = self.through_scratch(word);
        self.asm.legacy(8, &[0x63], to, word, &[]);
    }

    pub(super) fn trailing_zeros(&mut self, to: u8, bits: Location) {
        let bits = self.through_scratch(bits);
        self.asm.code.bytes(&[0xf3]);
        self.asm.legacy(8, &[0x0f, 0xbc], to, bits, &[]);
    }

    pub(super) fn choose(&mut self, code: u8, result: u8, if_true: Location, if_false: Location) {
        let (code, moved, kept) = if if_true == Location::Register(result) {
            (code ^ 1, if_false, if_true)
        } else {
            (code, if_true, if_false)
        };
        let moved = self.through_scratch(moved);
        self.set(result, kept);
        self.asm.legacy(8, &[0x0f, 0x40 | code], result, moved, &[]);
    }

    pub(super) fn arithmetic(&mut self, op: ScalarOp, width: Width, result: u8, a: Location, b: Location) {
        let (bytes, constant) = (size(width), immediate(b, width));
        match (encoding(op), a, constant) {
            (_, Location::Register(base), _)
                if op == ScalarOp::Add
                    && base != result
                    && (constant.is_some() || matches!(b, Location::Register(_))) =>
            {
                let (index, displacement) = (constant.is_none().then(|| register(b)), constant.unwrap_or(0));
                self.asm.legacy(bytes, &LEA, result, Rm::Memory { base, index, shift: 0, displacement }, &[]);
            }
            (Encoding::Classic(extension), ..) => {
                self.in_place(result, a, b, |this, work| this.classic(extension, width, work, b))
            }
            (Encoding::Shift { extension, .. }, _, Some(count)) => {
                self.set(result, a);
                self.asm.legacy(bytes, &[0xc1], extension, Rm::Reg(result), &[count as u8]);
            }
            (Encoding::Shift { prefix, .. }, ..) => {
                let (a, count) = (self.addressable(a), self.in_register(b));
                self.asm.vex(opcode(prefix, 0x0f38, 0xf7).length(Length::Xmm).w(bytes == 8), result, count, a);
            }
            (Encoding::Multiply, _, Some(factor)) => {
                let a = self.through_scratch(a);
                self.asm.legacy(bytes, &[0x69], result, a, &factor.to_le_bytes());
            }
            (Encoding::Multiply, ..) => self.in_place(result, a, b, |this, work| {
                let b = this.beside(work, b);
                this.asm.legacy(bytes, &[0x0f, 0xaf], work, b, &[]);
            }),
            (Encoding::Divide, ..) => self.divide(bytes, result, a, b),
        }
    }

    /// For an instruction that overwrites its first operand.
    fn in_place(&mut self, result: u8, a: Location, b: Location, apply: impl FnOnce(&mut Self, u8)) {
        let work = if b == Location::Register(result) && a != b { RAX } else { result };
        self.set(work, a);
        apply(self, work);
        self.set(result, Location::Register(work));
    }

    /// `rdx` and the divisor wait on the stack.
    fn divide(&mut self, bytes: u8, result: u8, a: Location, b: Location) {
        let [divisor, saved] = SPARE.map(|at| Rm::at(RSP, at));
        let b = self.in_register(b);
        self.asm.legacy(8, &[0x89], b, divisor, &[]);
        self.asm.legacy(8, &[0x89], RDX, saved, &[]);
        self.set(RAX, a);
        self.set(RDX, Location::Immediate(0));
        self.asm.legacy(bytes, &[0xf7], 6, divisor, &[]);
        self.asm.legacy(8, &MOV, RDX, saved, &[]);
        self.set(result, Location::Register(RAX));
    }
}
