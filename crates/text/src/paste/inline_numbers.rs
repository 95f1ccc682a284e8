//! Finds the line numbers among the operands of a module that was pasted as one line.
//!
//! In `7 OpCapability Shader 8 %t = OpTypeInt 9 0 9 %u = OpTypeBool`, the numbers count up from 7, and the first 9 is
//! an operand, since no line starts after it. Each likely first number and style of gutter is followed that way, and
//! the longest chain wins.

use spirkit_spirv::Diagnostic;

use super::gutter::{after_number, possible_numbers, starts_with_commit};
use super::joined::Joined;
use crate::listing::RESULT_WIDTH;
use crate::scan::span_of;

/// How many places are tried as the start of the numbers.
const MOST_STARTS: usize = 32;
const MOST_BLANK_LINES: usize = 16;

/// How a gutter looks. Of two that fit as well, the later removes more and is the outer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Style {
    /// White space follows each number.
    Spaced,
    /// The line follows its number at once.
    Glued,
    /// The text was numbered twice.
    Doubled,
    /// A commit follows each number.
    Blame,
}

impl Joined<'_> {
    pub fn at_line_numbers(&self) -> Result<Option<Vec<usize>>, Diagnostic> {
        let (Some(first), Some(model)) = (self.position("Capability"), self.position("MemoryModel")) else {
            return Ok(None);
        };
        let starts = (0..=first).flat_map(|index| {
            let word = self.words[index].text;
            let plain = if word.iter().all(u8::is_ascii_digit) { Style::Spaced } else { Style::Glued };
            let styles = [plain, Style::Doubled, Style::Blame];
            possible_numbers(word).flat_map(move |number| styles.map(|style| (index, number, style)))
        });
        let starts = starts.filter(|&(index, number, style)| self.line_at(index, number, style).is_some());
        let chains = starts.take(MOST_STARTS).map(|(index, number, style)| (self.chain(index, number, style), style));
        // The instructions up to the memory model have no number among their operands, so any there is the gutter's.
        let chains = chains.filter(|(chain, _)| chain.iter().any(|index| (first + 1..=model).contains(index)));
        let Some((chain, _)) = chains.max_by_key(|(chain, style)| (chain.len(), *style)) else { return Ok(None) };

        let last = chain[chain.len() - 1];
        if self.heads(last).nth(1).is_some() {
            let message = "the line breaks are lost, and the line numbers cannot be followed past this one";
            return Err(Diagnostic::error(message).at(self.words[last].range()).with_help("paste the raw file"));
        }
        Ok(Some(self.with_markers_before(&chain)))
    }

    /// Follows the numbers from a first one. An operand that equals the next number is told from it by what follows.
    fn chain(&self, mut index: usize, mut next: u64, style: Style) -> Vec<usize> {
        let (mut chain, mut may_be_operand) = (Vec::new(), false);
        while index < self.words.len() {
            let mut found = self.line_at(index, next, style);
            if found.is_none() && may_be_operand {
                // The same number again: the first was an operand, and the comment after it ends that line.
                found = self.line_at(index, next - 1, style).inspect(|_| {
                    chain.pop();
                    next -= 1;
                });
            }
            let Some(head_end) = found else {
                index += 1;
                continue;
            };
            may_be_operand = !chain.is_empty()
                && self.words[index].text.iter().all(u8::is_ascii_digit)
                && self.text[head_end..].starts_with(self.dialect.comment());
            chain.push(index);
            next += 1;
            index = self.skip_to(index + 1, head_end);
        }
        chain
    }

    /// If word `index` starts line `number`: the offset up to which that is plain.
    fn line_at(&self, mut index: usize, number: u64, style: Style) -> Option<usize> {
        let own_end = self.words[index].end();
        // A blank line is known by the next line with text, which is never far.
        for blanks in 0..MOST_BLANK_LINES as u64 {
            let mut rest = after_number(&self.text[self.words.get(index)?.start..], number + blanks)?;
            let ends_module = index > 0 && self.words[index - 1].text.ends_with(b"FunctionEnd");
            if style == Style::Doubled && !ends_module {
                rest = after_number(rest.trim_ascii_start(), number + blanks)?;
            }
            let head = match style {
                Style::Blame => (starts_with_commit(rest) || rest.trim_ascii_start().is_empty()).then_some(0),
                Style::Glued if fills_result_column(rest) => None,
                _ => self.dialect.line_start(rest).or(ends_module.then_some(0)),
            };
            let offset = self.text.len() - rest.len();
            if let Some(len) = head {
                return Some(if blanks == 0 { offset + len } else { own_end });
            }
            let blank = span_of(rest, |byte| b" \t\r+>".contains(byte));
            if style == Style::Blame || !rest[..blank].last()?.is_ascii_whitespace() {
                return None;
            }
            index = self.skip_to(index, offset + blank);
        }
        None
    }

    /// The breaks for line numbers that other layers' markers may precede.
    fn with_markers_before(&self, chain: &[usize]) -> Vec<usize> {
        let run_before = |end: usize, marks: &[&[u8]]| {
            self.words[..end].iter().rev().take_while(|word| marks.contains(&word.text)).count()
        };
        // Only what precedes nearly every number lies outside the gutter.
        let inner = chain.get(1..chain.len() - 1).unwrap_or_default();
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
}

/// Whether a space and then a listing's result too wide to be indented follow. A glued number would touch that.
fn fills_result_column(rest: &[u8]) -> bool {
    let column = rest.strip_prefix(b" ").and_then(|rest| rest.get(..RESULT_WIDTH)).unwrap_or_default();
    let ends_within = column.contains(&b' ') || column.windows(2).any(|it| matches!(it, [b')' | b'0'..=b'9', b':']));
    column.first().is_some_and(u8::is_ascii_digit) && !ends_within
}
