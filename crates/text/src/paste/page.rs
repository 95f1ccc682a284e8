//! What stands around the module: a page's header and footer, or the prose around a code block.

use std::ops::Range;

use spirkit_spirv::Op;

use super::{Dialect, Edit, Found};
use crate::messages::second_module;
use crate::scan::{Piece, contains, find_all, line_end, lines, span_of};
use crate::{hex_dump, listing};

/// Markdown: keeps the one fenced block that holds a module.
pub fn code_fence(text: &[u8], _: Dialect) -> Found {
    let mut fences: Vec<usize> = find_all(text, "```").chain(find_all(text, "~~~")).collect();
    fences.sort_unstable();
    fences.dedup_by(|later, earlier| *later == *earlier + 3);
    let block = |pair: &[usize]| {
        let is_language = |byte: &u8| byte.is_ascii_alphanumeric() || b"`~-+".contains(byte);
        let end = pair.get(1).copied().unwrap_or(text.len());
        pair[0] + span_of(&text[pair[0]..end], is_language)..end
    };
    let holds_module = |block: &[u8]| contains(block, "MemoryModel") || hex_dump::start(block).is_some();
    let mut modules = fences.chunks(2).map(block).filter(|block| holds_module(&text[block.clone()]));
    let Some(kept) = modules.next() else { return Ok(None) };
    if let Some(other) = modules.next() {
        return Err(second_module(other.start.saturating_sub(3)..line_end(text, other.start)));
    }
    Ok(Edit::removing("the Markdown around the code", [0..kept.start, kept.end..text.len()]))
}

/// Drops the lines before the module's header or first capability, and after its last function.
pub fn surroundings(text: &[u8], dialect: Dialect) -> Found {
    let with_opcode = |op: Op| {
        let is_it = move |line: &[u8]| dialect.head(line.trim_ascii_start()).is_some_and(|head| head.0 == op);
        lines(text).filter(move |line| is_it(line.text))
    };
    if let Some(second) = with_opcode(Op::MemoryModel).nth(1) {
        return Err(second_module(second.range()));
    }
    let Some(capability) = with_opcode(Op::Capability).next() else { return Ok(None) };
    let start = module_start(&text[..capability.start], dialect);
    let end = with_opcode(Op::FunctionEnd)
        .last()
        .and_then(|line| Some(line.start + find_all(line.text, "End").next()? + "End".len()))
        .filter(|&end| end > start && !lines(&text[end..]).any(|line| dialect.is_code(line.text)));

    let ranges = [0..start, end.unwrap_or(text.len())..text.len()];
    let count = |range: &Range<usize>| lines(&text[range.clone()]).filter(|line| is_foreign(line, dialect)).count();
    let what = match ranges.iter().map(count).sum() {
        1 => "1 line around the module".to_owned(),
        total => format!("{total} lines around the module"),
    };
    Ok(Edit::removing(&what, ranges.iter().filter(|range| count(range) > 0).cloned()))
}

fn is_foreign(line: &Piece<'_>, dialect: Dialect) -> bool {
    !line.is_blank() && !line.text.trim_ascii_start().starts_with(dialect.comment())
}

/// Where the module starts in the text `above` its first capability.
fn module_start(above: &[u8], dialect: Dialect) -> usize {
    // The reader of listings skips what is before the header, where glslang prints its messages.
    if dialect == Dialect::Listing && listing::start(above).is_some() {
        return 0;
    }
    if let Some(header) = find_all(above, dialect.header()).last() {
        return header;
    }
    // What might be a damaged instruction or header stays, and is reported.
    let is_needed = |line: &Piece<'_>| {
        dialect.is_code(line.text) || ["apability", "; Version: 1."].iter().any(|part| contains(line.text, part))
    };
    let foreign = || lines(above).filter(|line| is_foreign(line, dialect));
    if foreign().any(|line| is_needed(&line)) { 0 } else { foreign().last().map_or(0, Piece::end) }
}
