//! x86-64, with AVX2 or with AVX-512.
//!
//! Generated code is one System V function, on Windows too. `r15` holds the context and `rbp` the gang's frame. `rax`,
//! the last vector register, `k7` and two words on the stack are scratch.

mod assembler;
mod encode;
mod memory;
mod scalar;
mod shuffle;
#[cfg(test)]
mod tests;
mod vector;

use std::fmt::Write;
use std::mem::offset_of;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

use super::MachineCode;
use crate::context::{FrameHeader, field};
use crate::lanes::{
    Block, BlockId, Class, FloatOp, Function, Inst, IntegerComparison, IntegerOp, Load, LoopKind, Machine, NONE,
    Offset, Op, Width,
};
use crate::regalloc::{self, Emitter, Location, Move, Operands, RegisterSet};
use assembler::{Assembler, Label, Section};
use encode::{Encoder, Length, Rm};

pub const AVX2: [Machine; 1] = [Machine { look_ahead: 160, has_masked_stores: true, ..Machine::PLAIN }];

const WIDEST: Machine = Machine {
    lanes: 16,
    vector_registers: 32,
    look_ahead: 500,
    has_mask_registers: true,
    has_unsigned_comparison: true,
    has_fused_bit_operations: true,
    has_masked_stores: true,
    has_scatters: true,
    has_cheap_shuffles: true,
};

pub const AVX512: [Machine; 2] = [WIDEST, Machine { lanes: 8, ..WIDEST }];

const RAX: u8 = 0;
const RDX: u8 = 2;
const RBX: u8 = 3;
const RSP: u8 = 4;
const RBP: u8 = 5;
const RSI: u8 = 6;
const RDI: u8 = 7;
const R15: u8 = 15;
/// The allocator numbers the mask registers and then the vector registers after the general ones.
const FIRST_MASK: u8 = 16;
const FIRST_VECTOR: u8 = 32;
const MASK_SCRATCH: u8 = 7;
/// Those that the caller keeps. Three more are pushed, to make the scratch words and to align the stack for calls.
const PUSHED: [u8; 9] = [RBX, RBP, 12, 13, 14, R15, RDX, RDX, RDX];
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];
const MOV: [u8; 1] = [0x8b];

macro_rules! cpu_has {
    ($($feature:tt),+) => {{
        #[cfg(target_arch = "x86_64")]
        let has_all = $(is_x86_feature_detected!($feature))&&+;
        #[cfg(not(target_arch = "x86_64"))]
        let has_all = false;
        has_all
    }};
}

pub fn has_avx2() -> bool {
    cpu_has!("avx2", "fma", "f16c", "bmi1", "bmi2")
}

pub fn has_avx512() -> bool {
    has_avx2() && cpu_has!("avx512f", "avx512vl", "avx512bw", "avx512dq")
}

pub fn disassemble(instructions: &[u8]) -> String {
    let (mut formatter, mut text) = (IntelFormatter::new(), String::new());
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    for instruction in Decoder::new(64, instructions, DecoderOptions::NONE) {
        _ = write!(text, "{:6x}  ", instruction.ip());
        formatter.format(&instruction, &mut text);
        text.push('\n');
    }
    text
}

struct X86<'a> {
    function: &'a Function,
    asm: Encoder,
    /// Whether it is AVX-512.
    has_masks: bool,
    vector_scratch: u8,
    epilogue: Label,
    /// The blocks that have started, to which an edge therefore goes backwards.
    started: Vec<bool>,
}

pub fn generate(function: &Function) -> MachineCode {
    let mut x86 = X86::new(function);
    PUSHED.into_iter().for_each(|register| x86.asm.legacy(4, &[0xff], 6, Rm::Reg(register), &[]));
    x86.asm.legacy(8, &MOV, R15, Rm::Reg(RDI), &[]);
    x86.asm.legacy(8, &MOV, RBP, Rm::at(R15, field!(first_frame) as i32), &[]);
    let gang_entry = x86.asm.code.position();
    let frame_bytes = regalloc::allocate(function, &mut x86);

    let mut asm = x86.asm;
    asm.code.section = Section::Hot;
    asm.code.bind(x86.epilogue);
    PUSHED.into_iter().rev().for_each(|register| asm.legacy(4, &[0x8f], 0, Rm::Reg(register), &[]));
    asm.code.bytes(&VZEROUPPER);
    asm.code.bytes(&[0xc3]);
    let (bytes, instruction_bytes) = asm.code.finish();
    MachineCode { bytes, instruction_bytes, gang_entry, frame_bytes }
}

/// The number of a register within its class.
fn register(location: Location) -> u8 {
    match location {
        Location::Register(register @ FIRST_VECTOR..) => register - FIRST_VECTOR,
        Location::Register(register) => register % FIRST_MASK,
        Location::None
        | Location::Slot(_)
        | Location::Immediate(_)
        | Location::Constant(_)
        | Location::Memory { .. } => {
            unreachable!("the allocator puts this operand in a register")
        }
    }
}

fn is_register(location: Location) -> bool {
    matches!(location, Location::Register(_))
}

impl<'a> X86<'a> {
    fn new(function: &'a Function) -> Self {
        let machine = function.machine;
        let mut code = Assembler::new(function.blocks.len(), machine.lanes);
        let length = if machine.lanes == 16 { Length::Zmm } else { Length::Ymm };
        Self {
            function,
            epilogue: code.new_label(),
            asm: Encoder { code, length, is_evex: machine.has_mask_registers },
            has_masks: machine.has_mask_registers,
            vector_scratch: machine.vector_registers as u8 - 1,
            started: vec![false; function.blocks.len()],
        }
    }

    fn rm(&mut self, location: Location) -> Rm {
        match location {
            Location::Slot(offset) => Rm::at(RBP, offset as i32),
            Location::Constant(id) => Rm::Constant(self.asm.code.constant(self.function.constants[id])),
            Location::Memory { base, index, offset: Offset { shift, displacement }, .. } => {
                Rm::Memory { base, index, shift, displacement }
            }
            _ => Rm::Reg(register(location)),
        }
    }

    fn store_register(&mut self, class: Class, to: Rm, from: u8) {
        match class {
            Class::Scalar => self.asm.legacy(8, &[0x89], from, to, &[]),
            Class::Vector => self.asm.vector(vector::STORE, from, 0, to),
            Class::Mask => self.asm.vex(vector::KMOV_STORE, from, 0, to),
        }
    }

    fn yield_to_next_gang(&mut self) {
        let (resume, resume_field) = (self.asm.code.new_label(), Rm::at(RBP, offset_of!(FrameHeader, resume) as i32));
        self.asm.code.relative(&[0x48, 0x8d, 0x05], resume);
        self.asm.legacy(8, &[0x89], RAX, resume_field, &[]);
        self.asm.legacy(8, &MOV, RBP, Rm::at(RBP, offset_of!(FrameHeader, next) as i32), &[]);
        self.asm.legacy(4, &[0xff], 4, resume_field, &[]);
        self.asm.code.bind(resume);
    }
}

impl Emitter for X86<'_> {
    const CONTEXT: u8 = R15;
    const FRAME: u8 = RBP;

    fn registers(&self, class: Class) -> RegisterSet {
        match class {
            Class::Scalar => 0xffff & !(1 << RAX | 1 << RSP | 1 << RBP | 1 << R15),
            Class::Vector => ((1 << self.vector_scratch) - 1) << FIRST_VECTOR,
            // As an instruction's mask, `k0` means none.
            Class::Mask => ((1 << MASK_SCRATCH) - 2) << FIRST_MASK,
        }
    }

    fn scratch(&self, class: Class) -> u8 {
        match class {
            Class::Scalar => RAX,
            Class::Vector => FIRST_VECTOR + self.vector_scratch,
            Class::Mask => FIRST_MASK + MASK_SCRATCH,
        }
    }

    fn operands(&self, inst: &Inst) -> Operands {
        let one_of = |flexible| Operands { flexible, at_once: 1, apart: false };
        let (in_registers, apart) = (one_of(0), Operands { apart: true, ..one_of(0) });
        match inst.op {
            Op::Scalar(..) | Op::SignExtend | Op::TrailingZeros | Op::Compare(..) | Op::Branch(..) | Op::Choose(..) => {
                Operands { flexible: 0b1111, at_once: 4, apart: false }
            }
            Op::Integer(IntegerOp::UMulHigh) | Op::Gather(_) => apart,
            Op::Shuffle(sources) => {
                Operands { apart: inst.args[1] != NONE && self.needs_result(sources), ..in_registers }
            }
            Op::Logic(_, Class::Mask) => in_registers,
            Op::Splat | Op::Permute | Op::Float(FloatOp::Sqrt | FloatOp::Round(_), _) => one_of(0b1),
            Op::Float(FloatOp::Fma { .. }, _) | Op::TruthTable(_) => one_of(0b111),
            Op::CompareIntegers(IntegerComparison::SLt) if !self.has_masks => one_of(0b1),
            Op::Blend => one_of(if self.has_masks { 0b110 } else { 0b10 }),
            Op::Integer(_)
            | Op::Logic(..)
            | Op::Float(..)
            | Op::CompareIntegers(_)
            | Op::CompareFloats(..)
            | Op::PickBytes => one_of(if inst.op.commutes() { 0b11 } else { 0b10 }),
            Op::ShiftBy(..)
            | Op::Convert(_)
            | Op::MaskToVector
            | Op::VectorToMask
            | Op::MaskBits
            | Op::First
            | Op::Broadcast(_)
            | Op::Load(..)
            | Op::Store(..)
            | Op::Prefetch(_)
            | Op::Scatter(_)
            | Op::Atomic(..)
            | Op::Fence
            | Op::Label(_)
            | Op::Jump(_)
            | Op::EndLoop(_)
            | Op::Yield
            | Op::Call(_)
            | Op::Return(_) => in_registers,
        }
    }

    fn absorbs(&self, user: Op, load: Load) -> bool {
        let is_lanewise = match user {
            Op::Float(FloatOp::Sqrt | FloatOp::Round(_), _) | Op::Integer(IntegerOp::UMulHigh) => false,
            Op::Float(_, Width::W32) | Op::CompareFloats(_, Width::W32) => true,
            _ => matches!(user, Op::Integer(_) | Op::Logic(_, Class::Vector) | Op::TruthTable(_)),
        };
        is_lanewise && (load == Load::Vector || load == Load::Splat && self.has_masks)
    }

    fn inst(&mut self, inst: &Inst, result: Location, args: [Location; 4]) {
        let [a, b, c, d] = args;
        let to = if result == Location::None { 0 } else { register(result) };
        // Two-operand instructions overwrite their first operand, and only the second may be in memory.
        let is_swapped = inst.op.commutes() && (b == result || !is_register(a)) && is_register(b);
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        match inst.op {
            Op::Scalar(op, width) => self.arithmetic(op, width, to, a, b),
            Op::SignExtend => self.sign_extend(to, a),
            Op::TrailingZeros => self.trailing_zeros(to, a),
            Op::Compare(condition, width) => {
                let code = self.compare(condition, width, a, b);
                self.choose(code, to, Location::Immediate(u32::MAX.into()), Location::Immediate(0));
            }
            Op::Choose(condition, width) => {
                let code = self.compare(condition, width, a, b);
                self.choose(code, to, c, d);
            }

            Op::Integer(op) => self.integer(op, to, a, b),
            Op::ShiftBy(shift, count) => self.shift_by(shift, count, to, a),
            Op::Logic(op, class) => self.logic(op, class, to, a, b),
            Op::TruthTable(table) => self.truth_table(table, to, [a, b, c]),
            Op::Float(op, width) => self.float(op, width == Width::W64, to, [a, b, c]),
            Op::CompareIntegers(comparison) => self.compare_integers(comparison, to, a, b),
            Op::CompareFloats(comparison, width) => self.compare_floats(comparison, width == Width::W64, to, a, b),
            Op::Convert(conversion) => self.convert(conversion, to, register(a)),
            Op::Blend => self.blend(to, register(a), b, c),
            Op::MaskToVector => self.asm.vector(vector::MASK_TO_WORDS, to, 0, Rm::Reg(register(a))),
            Op::VectorToMask => self.asm.vector(vector::WORDS_TO_MASK, to, 0, Rm::Reg(register(a))),
            Op::MaskBits => self.mask_bits(to, register(a)),

            Op::Splat => self.splat(to, a),
            Op::Broadcast(lane) => self.broadcast(to, a, lane),
            Op::First => self.asm.vector(vector::FIRST_WORD, register(a), 0, Rm::Reg(to)),
            Op::Shuffle(sources) => self.shuffle(sources, to, a, b),
            Op::Permute => self.binary(shuffle::PERMUTE, to, b, a),
            Op::PickBytes => self.binary(shuffle::PICK_BYTES, to, a, b),

            Op::Load(kind, offset) => self.load(kind, to, memory::address(offset, a, b), c),
            Op::Store(kind, offset) => self.store(kind, memory::address(offset, a, b), register(c), d),
            Op::Prefetch(offset) => self.asm.legacy(4, &[0x0f, 0x18], 1, memory::address(offset, a, b), &[]),
            Op::Gather(displacement) => self.gather(to, memory::addresses(displacement, a, b), c),
            Op::Scatter(displacement) => self.scatter(memory::addresses(displacement, a, b), register(c), d),
            Op::Atomic(op, bytes, offset) => self.atomic(op, bytes, to, memory::address(offset, a, b), [c, d]),
            // x86 keeps these orders by itself.
            Op::Fence => {}

            Op::Yield => self.yield_to_next_gang(),
            Op::Call(site) => {
                self.asm.legacy(8, &MOV, RDI, Rm::Reg(R15), &[]);
                self.set(RSI, Location::Immediate(site.into()));
                self.asm.code.bytes(&VZEROUPPER);
                self.asm.legacy(4, &[0xff], 2, Rm::at(R15, field!(helper) as i32), &[]);
            }
            Op::Return(status) => {
                self.set(RAX, Location::Immediate(status.into()));
                self.asm.code.jump(self.epilogue);
            }
            Op::Label(_) | Op::Jump(_) | Op::Branch(..) | Op::EndLoop(_) => {
                unreachable!("the allocator handles control")
            }
        }
    }

    fn copy(&mut self, class: Class, to: Location, from: Location) {
        match (is_register(to), is_register(from), class) {
            (true, _, Class::Scalar) => self.set(register(to), from),
            (true, _, Class::Vector) => self.set_vector(register(to), from),
            (true, _, Class::Mask) => self.set_mask(register(to), from),
            (false, true, _) => {
                let slot = self.rm(to);
                self.store_register(class, slot, register(from));
            }
            (false, false, _) => {
                let scratch = Location::Register(self.scratch(class));
                self.copy(class, scratch, from);
                self.copy(class, to, scratch);
            }
        }
    }

    fn label(&mut self, id: BlockId, block: &Block) {
        let code = &mut self.asm.code;
        self.started[id.index()] = true;
        code.section = if block.cold { Section::Cold } else { Section::Hot };
        code.fall_into(Label(id.index()));
        if block.heads == Some(LoopKind::Major) && !block.cold {
            code.align(16);
        }
        code.bind(Label(id.index()));
    }

    fn edge(&mut self, inst: &Inst, args: [Location; 4], target: BlockId, moves: &[Move]) {
        let label = Label(target.index());
        let go = |this: &mut Self| {
            moves.iter().for_each(|step| this.copy(step.class, step.to, step.from));
            this.asm.code.jump(label);
        };
        let Op::Branch(condition, width, _) = inst.op else { return go(self) };
        let code = self.compare(condition, width, args[0], args[1]);
        if moves.is_empty() {
            return self.asm.code.relative(&[0x0f, 0x80 | code], label);
        }
        let detour = self.asm.code.new_label();
        if self.started[target.index()] || self.asm.code.section == Section::Cold {
            // The lowest bit of a condition code inverts it.
            self.asm.code.relative(&[0x0f, 0x80 | (code ^ 1)], detour);
            go(self);
            self.asm.code.bind(detour);
        } else {
            self.asm.code.relative(&[0x0f, 0x80 | code], detour);
            self.asm.code.section = Section::Cold;
            self.asm.code.bind(detour);
            go(self);
            self.asm.code.section = Section::Hot;
        }
    }
}
