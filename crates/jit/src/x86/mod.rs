//! The x86-64 target, for AVX2 with FMA, F16C, BMI1 and BMI2.
//!
//! Generated code is one System V function, `fn(*mut Header) -> u32`. `r15` holds the context and `rbp` the gang's
//! frame; `rax` and `ymm15` are scratch.

mod encode;
mod scalar;
mod vector;

use std::fmt::Write;
use std::mem::offset_of;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use crate::context::{FrameHeader, field};
use crate::lanes::{Block, BlockId, Class, Function, Inst, LoopKind, Op};
use crate::regalloc::{self, Location, Move, Operands, Target};
use encode::{Assembler, Label, Rm, Section};

const RAX: u8 = 0;
const RDX: u8 = 2;
const RBX: u8 = 3;
const RSP: u8 = 4;
const RBP: u8 = 5;
const RSI: u8 = 6;
const RDI: u8 = 7;
const R15: u8 = 15;
/// The allocator numbers the vector registers after the general ones.
const FIRST_VECTOR: u8 = 16;
const VECTOR_SCRATCH: u8 = 15;
/// Those that the caller keeps, and one more to align the stack for calls.
const PUSHED: [u8; 7] = [RBX, RBP, 12, 13, 14, R15, RDX];
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const MOV: [u8; 1] = [0x8b];

pub fn is_supported() -> bool {
    #[cfg(all(target_arch = "x86_64", unix))]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2");
    #[cfg(not(all(target_arch = "x86_64", unix)))]
    false
}

pub struct MachineCode {
    /// The instructions, then the constants.
    pub bytes: Vec<u8>,
    pub instruction_bytes: usize,
    /// Where each gang but the first starts.
    pub gang_entry: usize,
    pub frame_bytes: u32,
}

impl MachineCode {
    pub fn disassemble(&self) -> String {
        let (mut formatter, mut text) = (IntelFormatter::new(), String::new());
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        options.set_space_after_operand_separator(true);
        for instruction in Decoder::new(64, &self.bytes[..self.instruction_bytes], DecoderOptions::NONE) {
            _ = write!(text, "{:6x}  ", instruction.ip());
            formatter.format(&instruction, &mut text);
            text.push('\n');
        }
        text
    }
}

struct X86<'a> {
    function: &'a Function,
    asm: Assembler,
    epilogue: Label,
    /// The blocks that have started, to which an edge therefore goes backwards.
    started: Vec<bool>,
}

pub fn generate(function: &Function) -> MachineCode {
    let mut asm = Assembler::new(function.blocks.len());
    PUSHED.into_iter().for_each(|register| asm.legacy(4, &[0xff], 6, Rm::Reg(register), &[]));
    asm.legacy(8, &MOV, R15, Rm::Reg(RDI), &[]);
    asm.legacy(8, &MOV, RBP, Rm::at(R15, field!(first_frame) as i32), &[]);
    let (gang_entry, epilogue) = (asm.position(), asm.new_label());

    let mut x86 = X86 { function, asm, epilogue, started: vec![false; function.blocks.len()] };
    let frame_bytes = regalloc::allocate(function, &mut x86);

    let mut asm = x86.asm;
    asm.section = Section::Hot;
    asm.bind(epilogue);
    PUSHED.into_iter().rev().for_each(|register| asm.legacy(4, &[0x8f], 0, Rm::Reg(register), &[]));
    asm.bytes(&VZEROUPPER);
    asm.bytes(&[0xc3]);
    let (bytes, instruction_bytes) = asm.finish(&function.constants);
    MachineCode { bytes, instruction_bytes, gang_entry, frame_bytes }
}

fn register(location: Location) -> u8 {
    match location {
        Location::Register(register) => register % FIRST_VECTOR,
        _ => unreachable!("the allocator puts this operand in a register"),
    }
}

fn rm(location: Location) -> Rm {
    match location {
        Location::Slot(offset) => Rm::at(RBP, offset as i32),
        Location::Constant(at) => Rm::Constant(at),
        _ => Rm::Reg(register(location)),
    }
}

fn address(inst: &Inst, shift: u8, [base, index, ..]: [Location; 4]) -> Rm {
    Rm::Memory {
        base: register(base),
        index: (index != Location::None).then(|| register(index)),
        shift,
        displacement: inst.imm,
    }
}

impl Target for X86<'_> {
    const CONTEXT: u8 = R15;
    const FRAME: u8 = RBP;

    fn registers(class: Class) -> u32 {
        match class {
            Class::Scalar => 0xffff & !(1 << RAX | 1 << RSP | 1 << RBP | 1 << R15),
            Class::Vector => (0xffff & !(1 << VECTOR_SCRATCH)) << FIRST_VECTOR,
        }
    }

    fn scratch(class: Class) -> u8 {
        if class == Class::Scalar { RAX } else { FIRST_VECTOR + VECTOR_SCRATCH }
    }

    fn operands(op: Op) -> Operands {
        let (flexible, at_once) = match op {
            Op::Scalar(..) | Op::SignExtend | Op::TrailingZeros | Op::Splat => (0b11, 2),
            Op::Compare(..) | Op::Branch(..) | Op::Choose(..) => (0b1111, 4),
            Op::Vector(_) | Op::Float(..) => (vector::memory_operands(op), 1),
            _ => (0, 0),
        };
        Operands { flexible, at_once, apart: op == Op::Gather }
    }

    fn inst(&mut self, inst: &Inst, result: Location, args: [Location; 4]) {
        match inst.op {
            Op::Yield => {
                let (resume, resume_field) =
                    (self.asm.new_label(), Rm::at(RBP, offset_of!(FrameHeader, resume) as i32));
                self.asm.relative(&[0x48, 0x8d, 0x05], resume);
                self.asm.legacy(8, &[0x89], RAX, resume_field, &[]);
                self.asm.legacy(8, &MOV, RBP, Rm::at(RBP, offset_of!(FrameHeader, next) as i32), &[]);
                self.asm.legacy(4, &[0xff], 4, resume_field, &[]);
                self.asm.bind(resume);
            }
            Op::Call => {
                self.asm.legacy(8, &MOV, RDI, Rm::Reg(R15), &[]);
                self.set(RSI, Location::Immediate(inst.imm.into()));
                self.asm.bytes(&VZEROUPPER);
                self.asm.legacy(4, &[0xff], 2, Rm::at(R15, field!(helper) as i32), &[]);
            }
            Op::Return => {
                self.set(RAX, Location::Immediate(inst.imm.into()));
                self.asm.jump(self.epilogue);
            }
            _ => {
                if !self.scalar_inst(inst, result, args) {
                    self.vector_inst(inst, result, args);
                }
            }
        }
    }

    fn copy(&mut self, class: Class, to: Location, from: Location) {
        match (to, from, class) {
            (Location::Register(_), _, Class::Scalar) => self.set(register(to), from),
            (Location::Register(_), _, Class::Vector) => self.set_vector(register(to), from),
            (_, Location::Register(_), Class::Scalar) => self.asm.legacy(8, &[0x89], register(from), rm(to), &[]),
            (_, Location::Register(_), Class::Vector) => self.asm.vex(vector::STORE, register(from), 0, rm(to), None),
            _ => {
                let scratch = Location::Register(Self::scratch(class));
                self.copy(class, scratch, from);
                self.copy(class, to, scratch);
            }
        }
    }

    fn label(&mut self, id: BlockId, block: &Block) {
        self.started[id.index()] = true;
        self.asm.section = if block.cold { Section::Cold } else { Section::Hot };
        self.asm.fall_into(Label(id.index()));
        if block.heads == Some(LoopKind::Major) && !block.cold {
            self.asm.align(16);
        }
        self.asm.bind(Label(id.index()));
    }

    fn edge(&mut self, inst: &Inst, args: [Location; 4], target: BlockId, moves: &[Move]) {
        let label = Label(target.index());
        let go = |this: &mut Self| {
            moves.iter().for_each(|step| this.copy(step.class, step.to, step.from));
            this.asm.jump(label);
        };
        let Op::Branch(condition, width) = inst.op else { return go(self) };
        let code = self.compare(condition, width, args[0], args[1]);
        if moves.is_empty() {
            return self.asm.relative(&[0x0f, 0x80 | code], label);
        }
        let detour = self.asm.new_label();
        if self.started[target.index()] || self.asm.section == Section::Cold {
            // The lowest bit of a condition code inverts it.
            self.asm.relative(&[0x0f, 0x80 | (code ^ 1)], detour);
            go(self);
            self.asm.bind(detour);
        } else {
            self.asm.relative(&[0x0f, 0x80 | code], detour);
            self.asm.section = Section::Cold;
            self.asm.bind(detour);
            go(self);
            self.asm.section = Section::Hot;
        }
    }
}
