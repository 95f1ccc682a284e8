//! AArch64, with NEON and the atomics of Armv8.1.
//!
//! Generated code is one function of the standard calling convention. `x28` holds the context, `x27` the gang's frame
//! and `x26` the pool of constants. `x16`, `x17`, `x30`, `v30` and `v31` are scratch, and `x18`, which macOS and
//! Windows keep for themselves, is never touched.

mod assembler;
mod memory;
mod scalar;
mod shuffle;
mod vector;

use std::fmt::Write;
use std::mem::offset_of;

use super::MachineCode;
use crate::context::{FrameHeader, field};
use crate::lanes::{BLOCK, Block, BlockId, Class, Function, Inst, Load, Machine, Op, Width};
use crate::regalloc::{self, Emitter, Location, Move, Operands, RegisterSet};
use assembler::{Assembler, Label, Section};
use memory::{Address, Direction};

pub const NEON: [Machine; 1] =
    [Machine { lanes: BLOCK, vector_registers: 32, has_unsigned_comparison: true, ..Machine::PLAIN }];

const SCRATCH: u8 = 16;
const SECOND_SCRATCH: u8 = 17;
const POOL: u8 = 26;
const FRAME: u8 = 27;
const CONTEXT: u8 = 28;
/// For displacements that fit in no instruction.
const FAR_SCRATCH: u8 = 30;
/// As an operand of most instructions zero, and as a base the stack pointer.
const ZERO: u8 = 31;
const STACK: u8 = 31;
const SECOND_VECTOR_SCRATCH: u8 = 30;
const VECTOR_SCRATCH: u8 = 31;
/// The allocator numbers the vector registers after the general ones.
const FIRST_VECTOR: u8 = 32;

/// `stp` to `[sp, #-16]!` and `ldp` from `[sp], #16`, each with the first register of a pair that the caller keeps.
const SAVED: [(u32, u32, &[u8]); 2] =
    [(0xa9bf_0000, 0xa8c1_0000, &[29, 19, 21, 23, 25, 27]), (0x6dbf_0000, 0x6cc1_0000, &[8, 10, 12, 14])];
const ADR: u32 = 0x1000_0000;
const BR: u32 = 0xd61f_0000;
const BLR: u32 = 0xd63f_0000;
const RET: u32 = 0xd65f_03c0;
const DMB_ISH: u32 = 0xd503_3bbf;

pub fn is_available() -> bool {
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    return std::arch::is_aarch64_feature_detected!("neon") && std::arch::is_aarch64_feature_detected!("lse");
    #[cfg(not(all(target_arch = "aarch64", target_endian = "little")))]
    false
}

/// One instruction's bytes a line, as `llvm-mc --disassemble` reads them.
pub fn disassemble(instructions: &[u8]) -> String {
    let mut text = String::new();
    for (&[a, b, c, d], at) in instructions.as_chunks().0.iter().zip((0..).step_by(4)) {
        _ = writeln!(text, "{a:#04x} {b:#04x} {c:#04x} {d:#04x}  # {at:x}");
    }
    text
}

struct Arm<'a> {
    function: &'a Function,
    asm: Assembler,
    epilogue: Label,
    /// The blocks that have started, to which an edge therefore goes backwards.
    started: Vec<bool>,
}

/// `None` if it is too long for its branches.
pub fn generate(function: &Function) -> Option<MachineCode> {
    generate_with(function, false).or_else(|| generate_with(function, true))
}

fn generate_with(function: &Function, is_long: bool) -> Option<MachineCode> {
    let mut asm = Assembler::new(function.blocks.len(), is_long);
    let mut arm = Arm { function, epilogue: asm.new_label(), asm, started: vec![false; function.blocks.len()] };
    let pairs = || SAVED.iter().flat_map(|&(push, pop, firsts)| firsts.iter().map(move |&first| (push, pop, first)));
    for (push, _, first) in pairs() {
        arm.asm.op(push | u32::from(first + 1) << 10, first, STACK, 0);
    }
    arm.set(CONTEXT, Location::Register(0));
    arm.access_scalar(Direction::Load, 8, FRAME, Address::at(CONTEXT, field!(first_frame) as i32));
    // The two halves of the distance to the pool are filled in below.
    let finds_pool = arm.asm.position();
    arm.asm.op(ADR, POOL, 0, 0);
    arm.asm.op(scalar::MOVZ, SCRATCH, 0, 0);
    arm.asm.op(scalar::MOVK | 1 << 21, SCRATCH, 0, 0);
    arm.asm.op(scalar::ADD | scalar::WIDE, POOL, POOL, SCRATCH);
    let gang_entry = 4 * arm.asm.position();
    let frame_bytes = regalloc::allocate(function, &mut arm);

    let mut asm = arm.asm;
    asm.section = Section::Hot;
    asm.bind(arm.epilogue);
    for (_, pop, first) in pairs().rev() {
        asm.op(pop | u32::from(first + 1) << 10, first, STACK, 0);
    }
    asm.word(RET);
    let (mut words, pool) = asm.finish()?;
    let distance = 4 * (words.len() - finds_pool) as u32;
    words[finds_pool + 1] |= (distance & 0xffff) << 5;
    words[finds_pool + 2] |= (distance >> 16) << 5;
    let bytes = words.iter().chain(&pool).flat_map(|word| word.to_le_bytes()).collect();
    Some(MachineCode { bytes, instruction_bytes: 4 * words.len(), gang_entry, frame_bytes })
}

/// The number of a register within its class; zero for an operand that is absent or elsewhere.
fn register(location: Location) -> u8 {
    if let Location::Register(register) = location { register % FIRST_VECTOR } else { 0 }
}

impl Arm<'_> {
    fn yield_to_next_gang(&mut self) {
        const LENGTH: u32 = 5;
        let resume = Address::at(FRAME, offset_of!(FrameHeader, resume) as i32);
        self.asm.op(ADR | LENGTH << 5, SCRATCH, 0, 0);
        self.access_scalar(Direction::Store, 8, SCRATCH, resume);
        self.access_scalar(Direction::Load, 8, FRAME, Address::at(FRAME, offset_of!(FrameHeader, next) as i32));
        self.access_scalar(Direction::Load, 8, SCRATCH, resume);
        self.asm.op(BR, 0, SCRATCH, 0);
    }
}

impl Emitter for Arm<'_> {
    const CONTEXT: u8 = CONTEXT;
    const FRAME: u8 = FRAME;

    fn registers(&self, class: Class) -> RegisterSet {
        match class {
            Class::Scalar => ((1 << POOL) - 1) & !(0b111 << SCRATCH),
            Class::Vector => ((1 << SECOND_VECTOR_SCRATCH) - 1) << FIRST_VECTOR,
            Class::Mask => 0,
        }
    }

    fn scratch(&self, class: Class) -> u8 {
        if class == Class::Scalar { SCRATCH } else { FIRST_VECTOR + VECTOR_SCRATCH }
    }

    fn operands(&self, inst: &Inst) -> Operands {
        let takes_scalars = matches!(inst.op, Op::Scalar(..) | Op::Compare(..) | Op::Branch(..) | Op::Choose(..));
        Operands { flexible: if takes_scalars { 0b1111 } else { 0 }, at_once: 4, apart: false }
    }

    fn absorbs(&self, _: Op, _: Load) -> bool {
        false
    }

    fn inst(&mut self, inst: &Inst, result: Location, args: [Location; 4]) {
        let (to, [a, b, c, d]) = (register(result), args.map(register));
        let address = |offset| Address::new(offset, args[0], args[1]);
        match inst.op {
            Op::Scalar(op, width) => self.arithmetic(op, width, to, args[0], args[1]),
            Op::SignExtend => self.asm.op(scalar::SXTW, to, a, 0),
            Op::TrailingZeros => {
                self.asm.op(scalar::RBIT, to, a, 0);
                self.asm.op(scalar::CLZ, to, to, 0);
            }
            Op::Compare(condition, width) => {
                let code = self.compare(condition, width, args[0], args[1]);
                self.asm.op(scalar::CSINV | (code ^ 1) << 12, to, ZERO, ZERO);
            }
            Op::Choose(condition, width) => {
                let code = self.compare(condition, width, args[0], args[1]);
                let (if_true, if_false) =
                    (self.in_register(args[2], SCRATCH), self.in_register(args[3], SECOND_SCRATCH));
                self.asm.op(scalar::CSEL | scalar::WIDE | code << 12, to, if_true, if_false);
            }

            Op::Integer(op) => self.integer(op, to, a, b),
            Op::ShiftBy(shift, count) => self.shift_by(shift, count.into(), to, a),
            Op::Logic(op, _) => self.logic(op, to, a, b),
            Op::Float(op, width) => self.float(op, width == Width::W64, to, [a, b, c]),
            Op::CompareIntegers(comparison) => self.compare_integers(comparison, to, a, b),
            Op::CompareFloats(comparison, width) => self.compare_floats(comparison, width == Width::W64, to, a, b),
            Op::Convert(conversion) => self.convert(conversion, to, a),
            Op::Blend => self.blend(to, a, b, c),
            Op::MaskBits => self.mask_bits(to, a),
            Op::TruthTable(_) | Op::MaskToVector | Op::VectorToMask | Op::Scatter(_) => {
                unreachable!("the machine is described as having none")
            }

            Op::Splat => self.asm.op(shuffle::DUP_GENERAL, to, a, 0),
            Op::Broadcast(lane) => {
                let Location::Slot(offset) = args[0] else { unreachable!("the allocator saves this operand") };
                self.load_splat(to, Address::at(FRAME, offset as i32 + 4 * i32::from(lane)));
            }
            Op::First => self.asm.op(shuffle::UMOV, to, a, shuffle::element(4, 0)),
            Op::Shuffle(sources) => self.shuffle(sources, to, a, (args[1] != Location::None).then_some(b)),
            Op::Permute => self.permute(to, a, b),
            Op::PickBytes => self.asm.op(shuffle::TBL, to, a, b),

            Op::Load(kind, offset) => self.load(kind, to, address(offset)),
            Op::Store(kind, offset) => self.store(kind, address(offset), c),
            Op::Prefetch(offset) => self.prefetch(address(offset)),
            Op::Gather(displacement) => self.gather(to, Address::at(a, displacement), b, c),
            Op::Atomic(op, bytes, offset) => self.atomic(op, bytes, to, address(offset), [c, d]),
            Op::Fence => self.asm.word(DMB_ISH),

            Op::Yield => self.yield_to_next_gang(),
            Op::Call(site) => {
                self.set(0, Location::Register(CONTEXT));
                self.set(1, Location::Immediate(site.into()));
                self.access_scalar(Direction::Load, 8, SCRATCH, Address::at(CONTEXT, field!(helper) as i32));
                self.asm.op(BLR, 0, SCRATCH, 0);
            }
            Op::Return(status) => {
                self.set(0, Location::Immediate(status.into()));
                self.asm.jump(self.epilogue);
            }
            Op::Label(_) | Op::Jump(_) | Op::Branch(..) | Op::EndLoop(_) => {
                unreachable!("the allocator handles control")
            }
        }
    }

    fn copy(&mut self, class: Class, to: Location, from: Location) {
        match (to, from) {
            (Location::Slot(offset), Location::Register(_)) if class == Class::Scalar => {
                self.access_scalar(Direction::Store, 8, register(from), Address::at(FRAME, offset as i32));
            }
            (Location::Slot(offset), Location::Register(_)) => {
                self.access_vector(Direction::Store, 16, register(from), Address::at(FRAME, offset as i32));
            }
            (Location::Slot(_), _) => {
                let scratch = Location::Register(self.scratch(class));
                self.copy(class, scratch, from);
                self.copy(class, to, scratch);
            }
            _ if class == Class::Scalar => self.set(register(to), from),
            _ => self.set_vector(register(to), from),
        }
    }

    fn label(&mut self, id: BlockId, block: &Block) {
        self.started[id.index()] = true;
        self.asm.section = if block.cold { Section::Cold } else { Section::Hot };
        self.asm.bind(Label(id.index()));
    }

    fn edge(&mut self, inst: &Inst, args: [Location; 4], target: BlockId, moves: &[Move]) {
        let label = Label(target.index());
        let go = |this: &mut Self| {
            moves.iter().for_each(|step| this.copy(step.class, step.to, step.from));
            this.asm.jump(label);
        };
        let Op::Branch(condition, width, _) = inst.op else { return go(self) };
        let code = self.compare(condition, width, args[0], args[1]);
        if moves.is_empty() {
            return self.asm.jump_if(code, label);
        }
        let detour = self.asm.new_label();
        if self.started[target.index()] || self.asm.section == Section::Cold {
            self.asm.jump_if(code ^ 1, detour);
            go(self);
            self.asm.bind(detour);
        } else {
            self.asm.jump_if(code, detour);
            self.asm.section = Section::Cold;
            self.asm.bind(detour);
            go(self);
            self.asm.section = Section::Hot;
        }
    }
}
