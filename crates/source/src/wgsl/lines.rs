//! Has naga write WGSL's line numbers in linear time.
//!
//! For each statement, naga counts the line breaks from the start of the source, which is quadratic. So it is shown a
//! short blank source instead, and statements that start at one digit of their true offsets. Each `OpLine` then has
//! that digit as its column. Writing the module once for each digit gives the offsets back, and a table their lines.

use naga::{Block, Module, Span};
use spirkit_spirv::{Op, binary};

use super::edit;

/// The base of the digits. Two cover 16 MiB.
const BASE: u32 = 4096;

/// `write` must give the same module for each call, with lines in the source that it is handed.
pub fn write_with_lines<E>(
    mut module: Module,
    source: &str,
    in_source: impl Fn(usize) -> usize,
    mut write: impl FnMut(&Module, &str) -> Result<Vec<u32>, E>,
) -> Result<Vec<u32>, E> {
    let mut starts = Vec::new();
    for_each_span(&mut module, &mut |span| {
        // What follows the source is not the user's.
        starts.push(
            span.to_range().map(|range| in_source(range.start)).filter(|&at| at < source.len()).unwrap_or(0) as u32
        );
    });
    let blank = " ".repeat(BASE as usize);
    let (mut words, mut offsets) = (Vec::new(), Vec::new());
    for digit in 0..=source.len().max(1).ilog(BASE as usize) {
        let weight = BASE.pow(digit);
        let mut digits = starts.iter().map(|start| start / weight % BASE);
        for_each_span(&mut module, &mut |span| *span = digits.next().map_or(*span, |at| Span::new(at, at + 1)));
        words = write(&module, &blank)?;
        let places = places(&mut words);
        offsets.resize(places.len(), 0);
        offsets.iter_mut().zip(places).for_each(|(offset, [_, column])| *offset += (*column - 1) * weight);
    }
    let line_starts: Vec<u32> =
        [0].into_iter().chain(source.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
    for (place, offset) in places(&mut words).into_iter().zip(offsets) {
        let line = line_starts.partition_point(|&start| start <= offset);
        // No statement starts a source, so that offset is of those that it does not have. Line 0 is none.
        *place = if offset == 0 { [0; 2] } else { [line as u32, offset - line_starts[line - 1] + 1] };
    }
    Ok(words)
}

/// The line and column of each `OpLine`.
fn places(words: &mut [u32]) -> Vec<&mut [u32; 2]> {
    let mut places = Vec::new();
    let mut rest = words.get_mut(binary::HEADER_WORDS..).unwrap_or_default();
    while let Some(&first) = rest.first()
        && let Some((instruction, after)) =
            std::mem::take(&mut rest).split_at_mut_checked((first as usize >> 16).max(1))
    {
        if first & 0xffff == Op::Line.0 as u32 {
            places.extend(instruction.last_chunk_mut());
        }
        rest = after;
    }
    places
}

fn for_each_span(module: &mut Module, visit: &mut impl FnMut(&mut Span)) {
    edit::functions(module).for_each(|function| in_block(&mut function.body, visit));
}

fn in_block(block: &mut Block, visit: &mut impl FnMut(&mut Span)) {
    for (statement, span) in block.span_iter_mut() {
        span.into_iter().for_each(&mut *visit);
        edit::inner_blocks(statement).into_iter().for_each(|inner| in_block(inner, visit));
    }
}
