//! Finds the instruction for a shuffle: one that takes an immediate if any fits, and else a table of indices.

use super::encode::{Opcode, Rm, Size, opcode};
use super::vector::LOAD;
use super::{X86, register};
use crate::lanes::{ANY, BLOCK, ConstantId};
use crate::regalloc::Location;

pub const SHUFFLE_ONE: Opcode = opcode(0x66, 0x0f, 0x70);
pub const SHUFFLE_TWO: Opcode = opcode(0, 0x0f, 0xc6);
pub const PERMUTE: Opcode = opcode(0x66, 0x0f38, 0x36);
pub const PERMUTE_PAIRS: Opcode = opcode(0x66, 0x0f3a, 0x00).w(true);
pub const PICK_BYTES: Opcode = opcode(0x66, 0x0f38, 0x00);
/// The result is `rm`.
pub const EXTRACT_BLOCK: Opcode = opcode(0x66, 0x0f3a, 0x39).size(Size::Bytes(16));
const PERMUTE_TWO: Opcode = opcode(0x66, 0x0f38, 0x76);
const ZIP_LOW: Opcode = opcode(0, 0x0f, 0x14);
const MIX: Opcode = opcode(0x66, 0x0f3a, 0x02);
const PICK_BLOCKS: Opcode = opcode(0x66, 0x0f3a, 0x46);

/// Four choices, each of which every lane that speaks of it agrees on. `claim` takes a lane and its source, and gives
/// which choice that lane needs to be what, or `None` if no choices would do.
fn agreed(sources: &[u32], claim: impl Fn(usize, usize) -> Option<(usize, usize)>) -> Option<[Option<usize>; 4]> {
    let mut choices = [None; 4];
    for (lane, &source) in sources.iter().enumerate().filter(|&(_, &source)| source != ANY) {
        let (which, choice) = claim(lane, source as usize)?;
        if *choices[which].get_or_insert(choice) != choice {
            return None;
        }
    }
    Some(choices)
}

/// If the same shuffle happens in each block: its sources, which count through a block of each operand.
fn within_blocks(sources: &[u32]) -> Option<[Option<usize>; 4]> {
    let width = sources.len();
    agreed(sources, |lane, source| {
        (source % width / BLOCK == lane / BLOCK).then_some((lane % BLOCK, source / width * BLOCK + source % BLOCK))
    })
}

/// If the first four runs of `run` lanes move whole, and nothing else does: which run each is.
fn whole_runs(sources: &[u32], run: usize) -> Option<[Option<usize>; 4]> {
    agreed(sources, |lane, source| (lane / run < 4 && source % run == lane % run).then_some((lane / run, source / run)))
}

/// The low `bits` bits of each choice, side by side.
fn immediate(choices: [Option<usize>; 4], bits: usize) -> u8 {
    choices.iter().rev().fold(0, |all, choice| (all << bits) | (choice.unwrap_or(0) % (1 << bits))) as u8
}

impl X86<'_> {
    fn sources(&self, id: ConstantId) -> &[u32] {
        &self.function.constants[id][..self.function.machine.lanes]
    }

    /// One instruction on two vectors, and whether it takes them in the other order.
    fn with_immediate(&self, sources: &[u32]) -> Option<(Opcode, bool)> {
        if let Some(choices) = within_blocks(sources) {
            for is_swapped in [false, true] {
                let choices = choices.map(|choice| choice.map(|source| source ^ (usize::from(is_swapped) * BLOCK)));
                let all = |holds: &dyn Fn(usize, usize) -> bool| {
                    (0..BLOCK).all(|at| choices[at].is_none_or(|it| holds(at, it)))
                };
                if all(&|at, source| source / BLOCK == at / 2) {
                    return Some((SHUFFLE_TWO.with(immediate(choices, 2)), is_swapped));
                }
                if let Some(half) = (0..2).find(|half| all(&|at, source| source == at % 2 * BLOCK + 2 * half + at / 2))
                {
                    return Some((ZIP_LOW.plus(half as u8), is_swapped));
                }
            }
        }
        if self.has_masks {
            return None;
        }
        if sources.iter().zip(0..).all(|(&source, lane)| source == ANY || source % 8 == lane) {
            return Some((MIX.with(from_second(sources)), false));
        }
        whole_runs(sources, BLOCK).map(|blocks| (PICK_BLOCKS.with(immediate(blocks, 4)), false))
    }

    /// Whether a shuffle of two vectors writes its result before it has read them.
    pub(super) fn needs_result(&self, id: ConstantId) -> bool {
        self.with_immediate(self.sources(id)).is_none()
    }

    pub(super) fn shuffle(&mut self, id: ConstantId, to: u8, a: Location, b: Location) {
        let sources = &self.function.constants[id][..self.function.machine.lanes];
        if b == Location::None {
            return self.rearrange(sources, to, register(a), self.vector_scratch);
        }
        if let Some((op, is_swapped)) = self.with_immediate(sources) {
            return if is_swapped { self.binary(op, to, b, a) } else { self.binary(op, to, a, b) };
        }
        if self.has_masks {
            self.load_indices(to, sources);
            return self.binary(PERMUTE_TWO, to, a, b);
        }
        // Each operand's lanes are put in their places, and the two are mixed.
        let [a, b] = [(0, register(a), self.vector_scratch), (1, register(b), to)].map(|(nth, from, to)| {
            let own: [u32; 8] =
                std::array::from_fn(|lane| if sources[lane] / 8 == nth { sources[lane] % 8 } else { ANY });
            if own.iter().zip(0..).all(|(&source, lane)| source == ANY || source == lane) {
                return from;
            }
            self.rearrange(&own, to, from, to);
            to
        });
        self.asm.vex(MIX.with(from_second(sources)), to, a, Rm::Reg(b));
    }

    /// A shuffle of one vector. `spare` is not `from`.
    fn rearrange(&mut self, sources: &[u32], to: u8, from: u8, spare: u8) {
        if let Some(choices) = within_blocks(sources) {
            self.asm.vector(SHUFFLE_ONE.with(immediate(choices, 2)), to, 0, Rm::Reg(from));
        } else if let Some([Some(block), None, None, None]) = whole_runs(sources, BLOCK) {
            self.asm.vector(EXTRACT_BLOCK.with(block as u8), from, 0, Rm::Reg(to));
        } else if !self.has_masks
            && let Some(blocks) = whole_runs(sources, BLOCK)
        {
            self.asm.vex(PICK_BLOCKS.with(immediate(blocks, 4)), to, from, Rm::Reg(from));
        } else if sources.len() == 8
            && let Some(pairs) = whole_runs(sources, 2)
        {
            self.asm.vector(PERMUTE_PAIRS.with(immediate(pairs, 2)), to, 0, Rm::Reg(from));
        } else {
            self.load_indices(spare, sources);
            self.asm.vector(PERMUTE, to, spare, Rm::Reg(from));
        }
    }

    /// The instructions ignore an index's high bits, so [`ANY`] needs no care.
    fn load_indices(&mut self, to: u8, sources: &[u32]) {
        let indices = self.asm.code.constant(std::array::from_fn(|lane| sources[lane % sources.len()]));
        self.asm.vector(LOAD, to, 0, Rm::Constant(indices));
    }
}

/// Of eight lanes, a bit for each that comes from the second operand.
fn from_second(sources: &[u32]) -> u8 {
    sources.iter().rev().fold(0, |bits, &source| bits << 1 | u8::from(source / 8 == 1))
}
