//! Marks before or between the lines: a diff's, a quoted mail's, a table's.

use spirkit_spirv::Diagnostic;

use super::{Dialect, Edit, Found};
use crate::scan::{Piece, lines};

/// The `|` lines that the cells of a code viewer's table turn into.
pub fn separators(text: &[u8], _: Dialect) -> Found {
    let bars: Vec<_> = lines(text).filter(|line| line.text.trim_ascii() == b"|").collect();
    let is_a_pattern = bars.len() >= 2 && 3 * bars.len() >= lines(text).filter(|line| !line.is_blank()).count();
    if !is_a_pattern {
        return Ok(None);
    }
    Ok(Edit::removing("`|` separators", bars.iter().map(|bar| bar.start..bar.end() + 1)))
}

/// A unified diff that holds the whole of the new file, or its added lines alone.
pub fn diff(text: &[u8], dialect: Dialect) -> Found {
    let hunks: Vec<_> = lines(text).filter(|line| line.text.starts_with(b"@@ -")).collect();
    let Some(&hunk) = hunks.first() else { return Ok(prefix(text, dialect, b'+', "diff markers")) };
    let new_start = hunk.text.split(|&byte| byte == b'+').nth(1).unwrap_or_default();
    if let Some(gap) = hunks.get(1).or((!new_start.starts_with(b"1,")).then_some(&hunk)) {
        return Err(Diagnostic::error("this diff leaves out part of the file, or holds several")
            .at(gap.range())
            .with_help("paste the file itself"));
    }
    let is_header = |line: &Piece<'_>| {
        ["diff ", "index ", "new file ", "--- ", "+++ ", "@@ "].iter().any(|it| line.text.starts_with(it.as_bytes()))
    };
    let header = lines(&text[..hunk.end()]).filter(is_header).map(|line| line.start..line.end() + 1);
    let body = lines(text).skip_while(|line| line.start <= hunk.start).map_while(|line| match line.text {
        [b'-' | b'\\', ..] => Some(line.start..line.end() + 1),
        [b'+' | b' ', ..] => Some(line.start..line.start + 1),
        [] | [b'\r'] => Some(line.start..line.start),
        _ => None,
    });
    Ok(Edit::removing("diff markers", header.chain(body)))
}

pub fn quotation(text: &[u8], dialect: Dialect) -> Found {
    Ok(prefix(text, dialect, b'>', "`>` quotation marks"))
}

/// Removes `marker` from the starts of lines, if no instruction is without it.
fn prefix(text: &[u8], dialect: Dialect, marker: u8, what: &str) -> Option<Edit> {
    let (marked, unmarked): (Vec<_>, Vec<_>) = lines(text).partition(|line| line.text.first() == Some(&marker));
    let (first, last) = (marked.first()?.start, marked.last()?.start);
    let is_stray =
        |line: &Piece<'_>| dialect.is_code(line.text) || (first..last).contains(&line.start) && !line.is_blank();
    if marked.len() < 2 || unmarked.iter().any(is_stray) {
        return None;
    }
    let is_spaced = marked.iter().all(|line| line.text.get(1).is_none_or(u8::is_ascii_whitespace));
    let len = |line: &Piece<'_>| 1 + usize::from(is_spaced && line.text.get(1) == Some(&b' '));
    Edit::removing(what, marked.iter().map(|line| line.start..line.start + len(line)))
}
