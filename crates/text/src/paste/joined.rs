//! The ways to find the lines in a module that was pasted as one.

use spirkit_spirv::{Diagnostic, Op};

use super::Dialect;
use crate::scan::Piece;

/// A line that was many. Breaks are given as the indices of the words that follow them.
pub struct Joined<'t> {
    /// The whole text, to the end of the line.
    pub text: &'t [u8],
    pub words: Vec<Piece<'t>>,
    pub dialect: Dialect,
}

impl Joined<'_> {
    fn from(&self, index: usize) -> &[u8] {
        &self.text[self.words[index].start..]
    }

    /// The first word that ends with an opcode's name, whatever is glued before it.
    pub fn position(&self, opcode: &str) -> Option<usize> {
        let is_it = |word: &[u8]| word.strip_suffix(opcode.as_bytes()).is_some_and(|it| !it.ends_with(b"Vulkan"));
        self.words.iter().position(|word| is_it(word.text))
    }

    /// The first word at or after `index` that starts at or after `offset`.
    pub fn skip_to(&self, index: usize, offset: usize) -> usize {
        index + self.words[index..].iter().take_while(|word| word.start < offset).count()
    }

    /// Breaks at the marker that stands before the first capability, which has no operand that could be one.
    pub fn at_markers(&self) -> Option<Vec<usize>> {
        let first = self.position("Capability")?;
        let near = &self.words[first.saturating_sub(3)..=first];
        if near.iter().any(|word| word.text == b"|") {
            let is_bar = |index: usize| self.words[index].text == b"|";
            return Some((1..self.words.len()).filter(|&index| is_bar(index) || is_bar(index - 1)).collect());
        }
        let marker = near.iter().map(|word| word.text[0]).find(|byte| b"+>".contains(byte))?;
        // The numbers of a diff's hunk header are not a line.
        let in_header = |index: usize| self.words.get(index + 1).is_some_and(|next| next.text == b"@@");
        let is_start = |index: usize| match self.words[index].text {
            b"@@" => self.words.get(index + 1).is_some_and(|next| next.text.starts_with(b"-")),
            text => text[0] == marker && !in_header(index),
        };
        let breaks: Vec<_> = (0..self.words.len()).filter(|&index| is_start(index)).collect();
        breaks.last().is_some_and(|&last| last > first).then_some(breaks)
    }

    /// The words, from `index` on, that start instructions.
    pub fn heads(&self, mut index: usize) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let (found, (op, len)) =
                (index..self.words.len()).find_map(|at| Some((at, self.dialect.head(self.from(at))?)))?;
            // A capability may have the name of an opcode.
            index = (self.skip_to(found, self.words[found].start + len) + usize::from(op == Op::Capability))
                .min(self.words.len());
            Some(found)
        })
    }

    /// With nothing to mark the lines, a comment is taken to end where an instruction starts.
    pub fn at_instructions(&self) -> Result<Vec<usize>, Diagnostic> {
        let comment = self.dialect.comment();
        let mut breaks: Vec<_> = self.heads(0).collect();
        if let Some(&index) = breaks.iter().find(|&&index| index > 0 && self.words[index - 1].text == comment) {
            return Err(Diagnostic::error(
                "the line breaks are lost, so this instruction may or may not be in a comment",
            )
            .at(self.words[index - 1].start..self.words[index].end())
            .with_help("paste the raw file"));
        }
        breaks.extend((0..self.words.len()).filter(|&index| self.words[index].text.starts_with(comment)));
        breaks.sort_unstable();
        Ok(breaks)
    }
}
