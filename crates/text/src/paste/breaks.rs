//! Restores the line breaks of a module that was pasted as one line.

use spirkit_spirv::{Diagnostic, Op};

use super::gutter::{after_number, possible_numbers, starts_with_commit};
use super::{Dialect, Edit, Found};
use crate::Assembled;
use crate::scan::{Piece, contains, find_all, line_end, lines, span_of};

/// How many places are tried as the start of the line numbers.
const MOST_STARTS: usize = 24;
const MOST_BLANK_LINES: usize = 16;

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
    let Some(line) = lines(text).find(is_joined) else { return Ok(None) };
    let joined = Joined { text: &text[..line.end()], words: words(line), dialect };
    let breaks = match (joined.at_line_numbers()?, joined.at_markers()) {
        (Some(numbers), _) => joined.with_markers_before(&numbers),
        (None, Some(markers)) => markers,
        (None, None) => joined.at_instructions()?,
    };
    let starts = breaks.into_iter().filter(|&index| index > 0).map(|index| joined.words[index].start);
    Ok(Edit::replacing("restored the line breaks", starts.map(|start| (start - 1..start, "\n"))))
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
struct Joined<'t> {
    /// The whole text, to the end of the line.
    text: &'t [u8],
    words: Vec<Piece<'t>>,
    dialect: Dialect,
}

impl Joined<'_> {
    fn from(&self, index: usize) -> &[u8] {
        &self.text[self.words[index].start..]
    }

    /// The first word at or after `index` that starts at or after `offset`.
    fn skip_to(&self, index: usize, offset: usize) -> usize {
        index + self.words[index..].iter().take_while(|word| word.start < offset).count()
    }

    fn at_line_numbers(&self) -> Result<Option<Vec<usize>>, Diagnostic> {
        // The numbers start before the first instruction does.
        let is_code = |index: usize| self.dialect.head(self.from(index)).is_some_and(|(op, _)| op == Op::Capability);
        let starts = (0..self.words.len()).take_while(|&index| !is_code(index)).flat_map(|index| {
            let numbers = possible_numbers(self.words[index].text);
            numbers.flat_map(move |number| [false, true].map(|blame| (index, Gutter { number, blame })))
        });
        let starts = starts.filter(|&(index, gutter)| self.line_at(index, gutter).is_some());
        let chains = starts.take(MOST_STARTS).map(|(index, gutter)| self.chain(index, gutter));
        let Some(chain) = chains.max_by_key(Vec::len).filter(|chain| chain.len() >= 3) else { return Ok(None) };

        let last = chain[chain.len() - 1];
        if self.heads(last).nth(3).is_some() {
            return Err(Diagnostic::error(
                "the line breaks are lost, and the line numbers cannot be followed past this one",
            )
            .at(self.words[last].range())
            .with_help("paste the raw file"));
        }
        Ok(Some(chain))
    }

    /// Follows the line numbers from a first one. An operand that equals the next number is told from it by what follows.
    fn chain(&self, mut index: usize, mut next: Gutter) -> Vec<usize> {
        let (mut chain, mut after_comment) = (Vec::new(), false);
        while index < self.words.len() {
            let again = Gutter { number: next.number.wrapping_sub(1), ..next };
            let found = self.line_at(index, next).or_else(|| {
                // The number that began this comment was an operand, and the comment ends the line before.
                let head_end = self.line_at(index, again).filter(|_| after_comment && chain.len() > 1)?;
                chain.pop();
                next = again;
                Some(head_end)
            });
            index = match found {
                Some(head_end) => {
                    after_comment = self.words[index].text.iter().all(u8::is_ascii_digit)
                        && self.text[head_end..].starts_with(self.dialect.comment());
                    chain.push(index);
                    next.number += 1;
                    self.skip_to(index + 1, head_end)
                }
                None => index + 1,
            };
        }
        chain
    }

    /// If word `index` starts the line with this gutter: the offset up to which that is plain.
    fn line_at(&self, index: usize, mut gutter: Gutter) -> Option<usize> {
        // Blank lines are followed to the next line with text, which is never far.
        for (ahead, word) in self.words[index..].iter().enumerate().take(MOST_BLANK_LINES) {
            let rest = after_number(&self.text[word.start..], gutter.number)?;
            let is_bare = rest.first().is_none_or(u8::is_ascii_whitespace);
            let is_after_module = index > 0 && self.words[index - 1].text.ends_with(b"FunctionEnd");
            let head = match gutter.blame {
                true => (starts_with_commit(rest) || rest.trim_ascii_start().is_empty()).then_some(0),
                false => self.dialect.line_start(rest).or(is_after_module.then_some(0)),
            };
            match head {
                Some(len) if ahead == 0 => return Some(self.text.len() - rest.len() + len),
                Some(_) => return Some(self.words[index].end()),
                None if is_bare && !gutter.blame => gutter.number += 1,
                None => return None,
            }
        }
        None
    }

    /// The breaks for line numbers that other layers' markers may precede.
    fn with_markers_before(&self, chain: &[usize]) -> Vec<usize> {
        let run_before = |end: usize, marks: &[&[u8]]| {
            self.words[..end].iter().rev().take_while(|word| marks.contains(&word.text)).count()
        };
        // Only what precedes nearly every number lies outside the gutter.
        let inner = &chain[1..chain.len() - 1];
        let prefixes = inner.iter().map(|&index| run_before(index, &[b"+", b">"])).min().unwrap_or(0);
        let start = |index: usize| index - run_before(index, &[b"+", b">"]).min(prefixes);
        let bars = inner.iter().map(|&index| run_before(start(index), &[b"|"])).min().unwrap_or(0);
        let mut breaks: Vec<_> = chain
            .iter()
            .flat_map(|&index| start(index) - run_before(start(index), &[b"|"]).min(bars)..=start(index))
            .collect();
        breaks.extend(
            (bars > 0 && self.words.last().is_some_and(|word| word.text == b"|")).then(|| self.words.len() - 1),
        );
        breaks
    }

    /// Breaks at the marker that stands before the first capability, which has no operand that could be one.
    fn at_markers(&self) -> Option<Vec<usize>> {
        let first = self.words.iter().position(|word| word.text.ends_with(b"Capability"))?;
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
        Some((0..self.words.len()).filter(|&index| is_start(index)).collect())
    }

    /// The words, from `index` on, that start instructions.
    fn heads(&self, mut index: usize) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let found = (index..self.words.len()).find_map(|at| Some((at, self.dialect.head(self.from(at))?.1)))?;
            index = self.skip_to(found.0, self.words[found.0].start + found.1);
            Some(found.0)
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

#[derive(Clone, Copy)]
struct Gutter {
    number: u64,
    /// Whether a commit follows the number.
    blame: bool,
}
