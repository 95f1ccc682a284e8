//! Instruction encodings, labels and the constant pool.

use crate::lanes::{Lanes, VECTOR_BYTES};

/// The register or memory operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rm {
    Reg(u8),
    Memory { base: u8, index: Option<u8>, shift: u8, displacement: i32 },
    Constant(u32),
}

impl Rm {
    pub fn at(base: u8, displacement: i32) -> Self {
        Rm::Memory { base, index: None, shift: 0, displacement }
    }

    /// The X and B bits of a prefix.
    fn extensions(self) -> u8 {
        match self {
            Rm::Reg(base) | Rm::Memory { base, index: None, .. } => base >> 3,
            Rm::Memory { base, index: Some(index), .. } => index >> 3 << 1 | base >> 3,
            Rm::Constant(_) => 0,
        }
    }
}

/// A VEX opcode, as the manuals write it: `VEX.256.66.0F38.W0 40` is `vex(0x66, 0x0f38, 0x40)`.
#[derive(Clone, Copy)]
pub struct Vex {
    prefix: u8,
    map: u8,
    opcode: u8,
    w: bool,
    long: bool,
}

pub const fn vex(prefix: u8, map: u16, opcode: u8) -> Vex {
    let prefix = match prefix {
        0x66 => 1,
        0xf3 => 2,
        0xf2 => 3,
        _ => 0,
    };
    let map = match map {
        0x0f38 => 2,
        0x0f3a => 3,
        _ => 1,
    };
    Vex { prefix, map, opcode, w: false, long: true }
}

impl Vex {
    pub const fn w(self, w: bool) -> Self {
        Self { w, ..self }
    }

    pub const fn plus(self, offset: u8) -> Self {
        Self { opcode: self.opcode + offset, ..self }
    }

    /// On 128 bits, or on general registers.
    pub const fn short(self) -> Self {
        Self { long: false, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

/// The cold section follows the hot one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Hot,
    Cold,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Referent {
    Label(Label),
    Constant(u32),
}

/// A 32-bit displacement at `at`, counted from the end of its instruction.
struct Fixup {
    at: usize,
    instruction_end: usize,
    referent: Referent,
}

#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    fixups: Vec<Fixup>,
    /// Whether the last thing in it is an unconditional jump, with no label since.
    ends_in_jump: bool,
}

pub struct Assembler {
    streams: [Stream; 2],
    pub section: Section,
    labels: Vec<(Section, usize)>,
}

const JUMP_BYTES: usize = 5;

impl Assembler {
    /// The first `labels` labels exist from the start.
    pub fn new(labels: usize) -> Self {
        Self { streams: Default::default(), section: Section::Hot, labels: vec![(Section::Hot, 0); labels] }
    }

    fn stream(&mut self) -> &mut Stream {
        &mut self.streams[self.section as usize]
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        let stream = self.stream();
        stream.bytes.extend_from_slice(bytes);
        stream.ends_in_jump = false;
    }

    pub fn position(&mut self) -> usize {
        self.stream().bytes.len()
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push((Section::Hot, 0));
        Label(self.labels.len() - 1)
    }

    /// Takes back a jump to `label` that was the last thing emitted.
    pub fn fall_into(&mut self, label: Label) {
        let stream = self.stream();
        if std::mem::take(&mut stream.ends_in_jump)
            && stream.fixups.pop_if(|last| last.referent == Referent::Label(label)).is_some()
        {
            stream.bytes.truncate(stream.bytes.len() - JUMP_BYTES);
        }
    }

    pub fn bind(&mut self, label: Label) {
        self.fall_into(label);
        self.labels[label.0] = (self.section, self.position());
    }

    pub fn align(&mut self, alignment: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0f, 0x1f, 0],
            &[0x0f, 0x1f, 0x40, 0],
            &[0x0f, 0x1f, 0x44, 0, 0],
            &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        ];
        while let gap @ 1.. = self.position().wrapping_neg() % alignment {
            self.bytes(NOPS[gap.min(NOPS.len()) - 1]);
        }
    }

    fn reference(&mut self, referent: Referent, trailing: usize) {
        let at = self.position();
        self.stream().fixups.push(Fixup { at, instruction_end: at + 4 + trailing, referent });
        self.bytes(&[0; 4]);
    }

    /// An instruction that ends in the distance to a label.
    pub fn relative(&mut self, opcode: &[u8], label: Label) {
        self.bytes(opcode);
        self.reference(Referent::Label(label), 0);
    }

    pub fn jump(&mut self, label: Label) {
        self.relative(&[0xe9], label);
        self.stream().ends_in_jump = true;
    }

    #[inline]
    fn operands(&mut self, reg: u8, rm: Rm, immediate: &[u8]) {
        let reg = (reg & 7) << 3;
        match rm {
            Rm::Reg(rm) => self.bytes(&[0xc0 | reg | rm & 7]),
            Rm::Constant(at) => {
                self.bytes(&[reg | 5]);
                self.reference(Referent::Constant(at), immediate.len());
            }
            Rm::Memory { base, index, shift, displacement } => {
                let (mode, length) = match i8::try_from(displacement) {
                    Ok(0) if base & 7 != 5 => (0x00, 0),
                    Ok(_) => (0x40, 1),
                    Err(_) => (0x80, 4),
                };
                match index {
                    None if base & 7 != 4 => self.bytes(&[mode | reg | base & 7]),
                    _ => self.bytes(&[mode | reg | 4, shift << 6 | (index.unwrap_or(4) & 7) << 3 | base & 7]),
                }
                displacement.to_le_bytes()[..length].iter().for_each(|&byte| self.bytes(&[byte]));
            }
        }
        immediate.iter().for_each(|&byte| self.bytes(&[byte]));
    }

    /// An instruction on general registers of `bytes` bytes.
    pub fn legacy(&mut self, bytes: u8, opcode: &[u8], reg: u8, rm: Rm, immediate: &[u8]) {
        if bytes == 2 {
            self.bytes(&[0x66]);
        }
        let rex = u8::from(bytes == 8) << 3 | reg >> 3 << 2 | rm.extensions();
        // Without a prefix, the byte registers 4 to 7 would be the high bytes of the first four.
        if rex != 0 || bytes == 1 {
            self.bytes(&[0x40 | rex]);
        }
        opcode.iter().for_each(|&byte| self.bytes(&[byte]));
        self.operands(reg, rm, immediate);
    }

    /// `second` is the operand in `vvvv`; zero where there is none.
    pub fn vex(&mut self, op: Vex, reg: u8, second: u8, rm: Rm, immediate: Option<u8>) {
        let tail = (!second & 15) << 3 | u8::from(op.long) << 2 | op.prefix;
        if op.map == 1 && !op.w && rm.extensions() == 0 {
            self.bytes(&[0xc5, (!reg & 8) << 4 | tail, op.opcode]);
        } else {
            self.bytes(&[
                0xc4,
                (!reg & 8) << 4 | (!rm.extensions() & 3) << 5 | op.map,
                u8::from(op.w) << 7 | tail,
                op.opcode,
            ]);
        }
        self.operands(reg, rm, immediate.as_slice());
    }

    /// Gives the code followed by its constants, and the length of the code.
    pub fn finish(self, constants: &[Lanes]) -> (Vec<u8>, usize) {
        let [hot, cold] = self.streams;
        let starts = [0, hot.bytes.len()];
        let mut bytes = [hot.bytes, cold.bytes].concat();
        let (length, pool) = (bytes.len(), bytes.len().next_multiple_of(VECTOR_BYTES as usize));
        bytes.resize(pool, 0);
        bytes.extend(constants.iter().flatten().flat_map(|lane| lane.to_le_bytes()));
        for (fixups, start) in [hot.fixups, cold.fixups].into_iter().zip(starts) {
            for fixup in fixups {
                let target = match fixup.referent {
                    Referent::Label(label) => starts[self.labels[label.0].0 as usize] + self.labels[label.0].1,
                    Referent::Constant(at) => pool + (at * VECTOR_BYTES) as usize,
                };
                let distance = target.wrapping_sub(start + fixup.instruction_end) as u32;
                bytes[start + fixup.at..][..4].copy_from_slice(&distance.to_le_bytes());
            }
        }
        (bytes, length)
    }
}
