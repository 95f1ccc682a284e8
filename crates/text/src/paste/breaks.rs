//! Restores the line breaks of a module that was pasted as one line.

use spirkit_spirv::{Diagnostic, Op};

use super::{Dialect, Edit, Found};
use crate::scan::{Piece, contains, find_all, line_end, lines, span_of};
use crate::{Assembled, hex_dump};

/// Whether assembly that reads cleanly has in truth lost its line breaks, so that a comment swallows its code.
pub(crate) fn hides_code_in_comment(text: &[u8], assembled: &Assembled) -> bool {
    let after = &text[assembled.places.last().map_or(0, |place| place.span.end as usize)..];
    let is_one_line = line_end(text, text.len() - text.trim_ascii_start().len()) >= text.trim_ascii_end().len();
    is_one_line && (contains(after, "OpFunctionEnd") || contains(after, "OpMemoryModel"))
}

pub fn lost_line_breaks(text: &[u8], dialect: Dialect) -> Found {
    // Every module has both, and never on one line.
    let is_joined = |line: &Piece<'_>| {
        let mut models = find_all(line.text, "MemoryModel ");
        models.any(|at| !line.text[..at].ends_with(b"Vulkan")) && find_all(line.text, "Capability ").next().is_some()
    };
    let Some(line) = lines(text).find(is_joined) else {
        return Ok(if contains(text, "MemoryModel") { None } else { array_rows(text) });
    };
    let joined = Joined { text: &text[..line.end()], words: words(line), dialect };
    let marked = joined.at_line_numbers()?.or_else(|| joined.at_markers());
    let breaks = marked.map_or_else(|| joined.at_instructions(), Ok)?;
    Ok(break_before(breaks.into_iter().filter(|&index| index > 0).map(|index| joined.words[index])))
}

fn break_before<'t>(words: impl Iterator<Item = Piece<'t>>) -> Option<Edit> {
    Edit::replacing("restored the line breaks", words.map(|word| (word.start - 1..word.start, "\n")))
}

/// In an array of `0x` numbers, anything else that follows an element starts the gutter of a row.
fn array_rows(text: &[u8]) -> Option<Edit> {
    let (start, _) = hex_dump::start(text).filter(|&(start, _)| text[start..].starts_with(b"0x"))?;
    let words = words(lines(text).find(|line| line.range().contains(&start))?);
    let starts_row = |pair: &&[Piece<'_>]| {
        pair[0].text == b"|" || matches!(pair[0].text, [.., b',' | b'{']) && !pair[1].text.starts_with(b"0x")
    };
    break_before(words.windows(2).filter(starts_row).map(|pair| pair[1]))
}

/// The words of a line. A string is part of one word; a quote with no partner nearby, as in a comment, starts none.
fn words(line: Piece<'_>) -> Vec<Piece<'_>> {
    let (mut words, mut at) = (Vec::new(), 0);
    loop {
        at += span_of(&line.text[at..], u8::is_ascii_whitespace);
        let rest = &line.text[at..];
        let string = if rest.starts_with(b"\"") { string_len(rest) } else { 0 };
        let len = string + span_of(&rest[string..], |byte| !byte.is_ascii_whitespace());
        if len == 0 {
            return words;
        }
        words.push(Piece { start: line.start + at, text: &rest[..len] });
        at += len;
    }
}

/// The length of the string that `text` starts with, or 0 if the next quote does not end a word.
fn string_len(text: &[u8]) -> usize {
    let close = (1..text.len()).find(|&at| text[at] == b'"' && (text[at - 1] != b'\\' || text[at - 2] == b'\\'));
    close.filter(|&close| text.get(close + 1).is_none_or(u8::is_ascii_whitespace)).map_or(0, |close| close + 1)
}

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
    fn at_markers(&self) -> Option<Vec<usize>> {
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
    fn at_instructions(&self) -> Result<Vec<usize>, Diagnostic> {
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
