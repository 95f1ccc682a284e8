//! The bytes of a function: its two sections, its labels and its pool of constants.

use spirkit_ir::Interner;

use crate::lanes::Lanes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

/// The cold section follows the hot one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Hot,
    Cold,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Referent {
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
    pool: Interner<Lanes>,
    /// Of each constant.
    lanes: usize,
}

const JUMP_BYTES: usize = 5;

impl Assembler {
    /// The first `labels` labels exist from the start.
    pub fn new(labels: usize, lanes: usize) -> Self {
        Self {
            streams: Default::default(),
            section: Section::Hot,
            labels: vec![(Section::Hot, 0); labels],
            pool: Interner::default(),
            lanes,
        }
    }

    /// Gives its place in the pool.
    pub fn constant(&mut self, lanes: Lanes) -> u32 {
        self.pool.intern(lanes).index() as u32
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

    /// The distance to it, in an instruction that goes on for `trailing` more bytes.
    pub fn reference(&mut self, referent: Referent, trailing: usize) {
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

    /// Gives the code followed by its constants, and the length of the code.
    pub fn finish(self) -> (Vec<u8>, usize) {
        let [hot, cold] = self.streams;
        let starts = [0, hot.bytes.len()];
        let mut bytes = [hot.bytes, cold.bytes].concat();
        let (length, pool) = (bytes.len(), bytes.len().next_multiple_of(4 * self.lanes));
        bytes.resize(pool, 0);
        bytes.extend(self.pool.iter().flat_map(|(_, lanes)| &lanes[..self.lanes]).flat_map(|lane| lane.to_le_bytes()));
        for (fixups, start) in [hot.fixups, cold.fixups].into_iter().zip(starts) {
            for fixup in fixups {
                let target = match fixup.referent {
                    Referent::Label(label) => starts[self.labels[label.0].0 as usize] + self.labels[label.0].1,
                    Referent::Constant(at) => pool + at as usize * 4 * self.lanes,
                };
                let distance = target.wrapping_sub(start + fixup.instruction_end) as u32;
                bytes[start + fixup.at..][..4].copy_from_slice(&distance.to_le_bytes());
            }
        }
        (bytes, length)
    }
}
