//! Restores the line breaks of a module that was pasted as one line.

use super::joined::Joined;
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
