//! What stands around the module: a page's header and footer, or the prose around a code block.

use spirkit_spirv::Diagnostic;

use super::{Dialect, Edit, Found};
use crate::hex_dump;
use crate::scan::{Piece, contains, find_all, line_end, lines, span_of};

/// Markdown: keeps the one fenced block that holds a module.
pub fn code_fence(text: &[u8], _: Dialect) -> Found {
    let mut fences: Vec<usize> = find_all(text, "```").chain(find_all(text, "~~~")).collect();
    fences.sort_unstable();
    fences.dedup_by(|later, earlier| *later == *earlier + 3);
    let block = |pair: &[usize]| {
        let is_language = |byte: &u8| byte.is_ascii_alphanumeric() || b"`~-+".contains(byte);
        let (opening, end) = (pair[0] + span_of(&text[pair[0]..], is_language), pair.get(1).copied());
        opening.min(end.unwrap_or(opening))..end.unwrap_or(text.len())
    };
    let holds_module = |block: &[u8]| contains(block, "MemoryModel") || hex_dump::start(block).is_some();
    let mut modules = fences.chunks(2).map(block).filter(|block| holds_module(&text[block.clone()]));
    let Some(kept) = modules.next() else { return Ok(None) };
    if let Some(other) = modules.next() {
        return Err(second_module(other.start.saturating_sub(3)..line_end(text, other.start)));
    }
    Ok(Edit::removing("the Markdown around the code", [0..kept.start, kept.end..text.len()]))
}

fn second_module(at: std::ops::Range<usize>) -> Diagnostic {
    Diagnostic::error("a second module starts here").at(at).with_help("keep the one that you want")
}

/// Drops the lines before the module's header or first capability, and after its last function.
pub fn surroundings(text: &[u8], dialect: Dialect) -> Found {
    let is_header = |line: &Piece<'_>| {
        line.text.trim_ascii_end().ends_with(dialect.header().as_bytes()) && dialect == Dialect::Assembly
            || line.text.trim_ascii_start().starts_with(dialect.header().as_bytes())
    };
    let is = |line: &Piece<'_>, name: &str| {
        line.text
            .trim_ascii_start()
            .strip_prefix(b"Op")
            .unwrap_or(line.text.trim_ascii_start())
            .starts_with(name.as_bytes())
    };
    if let Some(second) = lines(text).filter(|line| is(line, "MemoryModel ")).nth(1) {
        return Err(second_module(second.range()));
    }
    let Some(capability) = lines(text).find(|line| is(line, "Capability ")) else { return Ok(None) };

    let above = || lines(&text[..capability.start]);
    let is_comment = |line: &Piece<'_>| line.text.trim_ascii_start().starts_with(dialect.comment());
    let start = match above().find(is_header) {
        Some(header) => header.start + find_all(header.text, dialect.header()).next().unwrap_or(0),
        // With no header to go by, what might be a damaged instruction stays.
        None if above().any(|line| dialect.is_code(line.text) || contains(line.text, "apability")) => 0,
        None => above().filter(|line| !line.is_blank() && !is_comment(line)).last().map_or(0, Piece::end),
    };
    let last = lines(text).filter(|line| is(line, "FunctionEnd")).last();
    let end = last.and_then(|line| Some(line.start + find_all(line.text, "FunctionEnd").next()? + "FunctionEnd".len()));
    let end = end.filter(|&end| !lines(&text[end..]).any(|line| dialect.is_code(line.text))).unwrap_or(text.len());

    // glslang's own messages before a listing are no paste.
    let start = if dialect == Dialect::Listing && above().any(|line| is_header(&line)) { 0 } else { start };
    let ranges = [0..start, end.max(start)..text.len()];
    let count = |range: &std::ops::Range<usize>| {
        lines(&text[range.clone()]).filter(|it| !it.is_blank() && !is_comment(it)).count()
    };
    let what = match ranges.iter().map(count).sum() {
        1 => "1 line around the module".to_owned(),
        total => format!("{total} lines around the module"),
    };
    Ok(Edit::removing(&what, ranges.iter().filter(|range| count(range) > 0).cloned()))
}
