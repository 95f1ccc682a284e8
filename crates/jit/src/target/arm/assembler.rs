//! The words of a function: its two sections, its labels and its pool of constants.

use spirkit_ir::Interner;

use crate::lanes::BLOCK;

const B: u32 = 0x1400_0000;
const B_IF: u32 = 0x5400_0000;
/// A branch can span fewer instructions than these, with a condition and without.
const NEAR: usize = 1 << 18;
const FAR: usize = 1 << 25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(pub usize);

/// The cold section follows the hot one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Section {
    #[default]
    Hot,
    Cold,
}

#[derive(Default)]
struct Stream {
    words: Vec<u32>,
    /// Where each branch is, and where it goes.
    branches: Vec<(usize, Label)>,
    /// Whether the last thing in it is an unconditional branch, with no label since.
    ends_in_jump: bool,
}

#[derive(Default)]
pub struct Assembler {
    streams: [Stream; 2],
    pub section: Section,
    labels: Vec<(Section, usize)>,
    pool: Interner<[u32; BLOCK]>,
    /// Whether a conditional branch is written as one around an unconditional branch, which reaches further.
    is_long: bool,
}

impl Assembler {
    /// The first `labels` labels exist from the start.
    pub fn new(labels: usize, is_long: bool) -> Self {
        Self { labels: vec![(Section::Hot, 0); labels], is_long, ..Self::default() }
    }

    fn stream(&mut self) -> &mut Stream {
        &mut self.streams[self.section as usize]
    }

    pub fn word(&mut self, word: u32) {
        let stream = self.stream();
        stream.words.push(word);
        stream.ends_in_jump = false;
    }

    /// An instruction whose registers are in the usual fields. Zero stands for one that it does not have.
    pub fn op(&mut self, opcode: u32, to: u8, first: u8, second: u8) {
        self.word(opcode | u32::from(second) << 16 | u32::from(first) << 5 | u32::from(to));
    }

    /// In words.
    pub fn position(&mut self) -> usize {
        self.stream().words.len()
    }

    /// Gives its offset in the pool.
    pub fn constant(&mut self, words: [u32; BLOCK]) -> i32 {
        (self.pool.intern(words).index() * size_of_val(&words)) as i32
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push((Section::Hot, 0));
        Label(self.labels.len() - 1)
    }

    /// Takes back a jump to `label` that was the last thing emitted.
    pub fn bind(&mut self, label: Label) {
        let stream = self.stream();
        if std::mem::take(&mut stream.ends_in_jump) && stream.branches.pop_if(|last| last.1 == label).is_some() {
            stream.words.pop();
        }
        self.labels[label.0] = (self.section, self.position());
    }

    fn branch(&mut self, word: u32, label: Label) {
        let at = self.position();
        self.stream().branches.push((at, label));
        self.word(word);
    }

    pub fn jump(&mut self, label: Label) {
        self.branch(B, label);
        self.stream().ends_in_jump = true;
    }

    pub fn jump_if(&mut self, condition: u32, label: Label) {
        if self.is_long {
            // The lowest bit of a condition inverts it.
            self.word(B_IF | 2 << 5 | (condition ^ 1));
            self.branch(B, label);
        } else {
            self.branch(B_IF | condition, label);
        }
    }

    /// Gives the instructions, padded to a whole constant, and the constants; `None` if a branch may not reach.
    pub fn finish(self) -> Option<(Vec<u32>, Vec<u32>)> {
        let [hot, cold] = self.streams;
        let starts = [0, hot.words.len()];
        let mut words = [hot.words, cold.words].concat();
        if words.len() >= if self.is_long { FAR } else { NEAR } {
            return None;
        }
        for (branches, start) in [hot.branches, cold.branches].into_iter().zip(starts) {
            for (at, label) in branches {
                let ((section, position), word) = (self.labels[label.0], &mut words[start + at]);
                let distance = (starts[section as usize] + position).wrapping_sub(start + at);
                *word |= if *word == B { distance % (2 * FAR) } else { (distance % (2 * NEAR)) << 5 } as u32;
            }
        }
        words.resize(words.len().next_multiple_of(BLOCK), 0);
        Some((words, self.pool.iter().flat_map(|(_, words)| *words).collect()))
    }
}
