//! Line numbers, and the commit and author that a blame view puts after them.

use std::collections::{HashMap, HashSet};

use spirkit_spirv::Diagnostic;

use super::{Dialect, Edit, Found};
use crate::number;
use crate::scan::{Piece, lines, span_of};

/// What may stand between a line's number and its text.
const SEPARATORS: &[&str] = &[" | ", " |", " │ ", " │", "| ", "|", ": ", ":", ". ", ".", ") ", "→", "\t", " "];

/// The fewest digits of an abbreviated commit.
const COMMIT_DIGITS: usize = 7;
const LONGEST_BLAME: usize = 160;
/// A footer may have a few lines that start with a number.
const MOST_STRAY_NUMBERS: usize = 8;

/// The numbers that `text` may start with, since the text glued to a number may start with digits too.
pub fn possible_numbers(text: &[u8]) -> impl Iterator<Item = u64> {
    (1..=span_of(text, u8::is_ascii_digit).min(7)).filter_map(|len| number::parse_digits(&text[..len], 10))
}

/// What follows `number`, if `text` starts with it.
pub fn after_number(text: &[u8], number: u64) -> Option<&[u8]> {
    let zeros = span_of(text, |&byte| byte == b'0');
    let (digits, rest) = text[zeros..].split_at_checked(number::decimal_len(number))?;
    (number::parse_digits(digits, 10) == Some(number)).then_some(rest)
}

/// Whether `text` starts with a commit, and is not simply a large number.
pub fn starts_with_commit(text: &[u8]) -> bool {
    let is_number = text.get(span_of(text, u8::is_ascii_digit)).is_none_or(|byte| !byte.is_ascii_alphabetic());
    span_of(text, |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) >= COMMIT_DIGITS && !is_number
}

/// Consecutive numbers at the starts of all the module's lines.
pub fn line_numbers(text: &[u8], dialect: Dialect) -> Found {
    let all: Vec<_> = lines(text).filter(|line| !line.is_blank()).collect();
    let (first, rests) = longest_run(&all);
    let (run, after) = all[first..].split_at(rests.len());
    // A listing's own ids are consecutive too.
    let is_code = |line: &Piece<'_>| dialect.is_code(line.text);
    if run.len() < 3
        || 2 * run.iter().filter(|line| is_code(line)).count() > run.len()
        || all[..first].iter().chain(after).any(is_code)
    {
        return Ok(numbers_on_own_lines(&all));
    }
    let has_text = || rests.iter().filter(|rest| !rest.trim_ascii().is_empty());
    if has_text().next().is_none() {
        return Ok(Edit::removing("line numbers", run.iter().map(|line| line.start..line.end() + 1)));
    }
    let is_numbered = |line: &&Piece<'_>| line.text.trim_ascii_start().first().is_some_and(u8::is_ascii_digit);
    if let Some(line) = after.first().filter(is_numbered)
        && after.iter().filter(is_numbered).count() > MOST_STRAY_NUMBERS
    {
        return Err(Diagnostic::error("the line numbers jump here, so part of the module is missing").at(line.range()));
    }
    let remove = |what, extra: &dyn Fn(&[u8]) -> usize| {
        let ranges = run.iter().zip(&rests).map(|(line, rest)| line.start..line.end() - rest.len() + extra(rest));
        Ok(Edit::removing(what, ranges))
    };
    // A second set of numbers, glued to commits, looks like commits itself.
    let is_doubled = run.iter().zip(&rests).all(|(line, rest)| {
        rest.starts_with(line.text[..line.text.len() - rest.len()].trim_ascii_start()) || rest.trim_ascii().is_empty()
    });
    if !is_doubled && has_text().all(|rest| starts_with_commit(rest)) {
        let lengths = blame_lengths(has_text().copied(), dialect).ok_or_else(|| {
            Diagnostic::error("cannot tell where the blame gutter ends")
                .at(run[0].range())
                .with_help("paste the raw file")
        })?;
        return remove("a blame gutter", &|rest| {
            rest.get(..COMMIT_DIGITS).and_then(|it| lengths.get(it)).map_or(0, |len| *len)
        });
    }
    // Blank lines may have lost the spaces at the end of their separator.
    let separator_len = |rest: &[u8], separator: &str| match rest.trim_ascii_end() {
        _ if rest.starts_with(separator.as_bytes()) => Some(separator.len()),
        bare => (bare.is_empty() || bare == separator.trim_end().as_bytes()).then_some(bare.len()),
    };
    let separator = SEPARATORS.iter().find(|it| rests.iter().all(|rest| separator_len(rest, it).is_some()));
    remove("line numbers", &|rest| separator.and_then(|it| separator_len(rest, it)).unwrap_or(0))
}

/// The index of the first line of the longest run of consecutive numbers, and what follows each number.
fn longest_run<'t>(lines: &[Piece<'t>]) -> (usize, Vec<&'t [u8]>) {
    let (mut best, mut first) = ((0, Vec::new()), 0);
    while first < lines.len() {
        let run_from = |number: u64| -> Vec<_> {
            lines[first..]
                .iter()
                .zip(number..)
                .map_while(|(line, n)| after_number(line.text.trim_ascii_start(), n))
                .collect()
        };
        let run = possible_numbers(lines[first].text.trim_ascii_start())
            .map(run_from)
            .max_by_key(Vec::len)
            .unwrap_or_default();
        let start = first;
        // The last line of a short run may be the first of the real one.
        first += run.len().saturating_sub(1).max(1);
        if run.len() > best.1.len() {
            best = (start, run);
        }
    }
    best
}

/// A table's number cells, each pasted as a line of its own.
fn numbers_on_own_lines(lines: &[Piece<'_>]) -> Option<Edit> {
    let numbered =
        |line: &Piece<'_>| Some((number::parse_digits(line.text.trim_ascii(), 10)?, line.start..line.end() + 1));
    let numbers: Vec<_> = lines.iter().filter_map(numbered).collect();
    let is_a_pattern = numbers.len() >= 3 && 3 * numbers.len() >= lines.len();
    let is_consecutive = numbers.windows(2).all(|pair| pair[0].0.checked_add(1) == Some(pair[1].0));
    if !is_a_pattern || !is_consecutive {
        return None;
    }
    Edit::removing("line numbers", numbers.into_iter().map(|(_, line)| line))
}

/// The length of each commit's gutter.
fn blame_lengths<'t>(rests: impl Iterator<Item = &'t [u8]>, dialect: Dialect) -> Option<HashMap<&'t [u8], usize>> {
    let mut commits: HashMap<_, Vec<_>> = HashMap::new();
    rests.for_each(|rest| commits.entry(&rest[..COMMIT_DIGITS]).or_default().push(rest));
    let (mut lengths, mut authors, mut unconfirmed) = (HashMap::new(), HashSet::new(), Vec::new());
    for (commit, lines) in commits {
        // A lone line that is no part of the module, such as a title, is left for the other rules.
        let len = blame_length(&lines, dialect).or((lines.len() == 1).then_some(COMMIT_DIGITS))?;
        let author = lines[0][span_of(&lines[0][..len], u8::is_ascii_hexdigit)..len].trim_ascii_end();
        // Any text reads as a gutter and a blank line, so that is believed only of an author seen elsewhere.
        if lines.iter().all(|line| line[len..].trim_ascii().is_empty()) {
            unconfirmed.push(author);
        } else {
            authors.insert(author);
        }
        lengths.insert(commit, len);
    }
    unconfirmed.iter().all(|author| authors.contains(author)).then_some(lengths)
}

/// Nothing ends an author's name, so the gutter is the shortest start that a commit's lines share and after which
/// most of them read as lines of a module. Here the lines share `1a2b3c4Ann LeeOp`, but read as code after `Lee`:
///
/// ```text
/// 1a2b3c4Ann LeeOpCapability Shader
/// 1a2b3c4Ann LeeOpMemoryModel Logical GLSL450
/// ```
fn blame_length(lines: &[&[u8]], dialect: Dialect) -> Option<usize> {
    let shared = lines.iter().map(|line| line.iter().zip(lines[0]).take_while(|(a, b)| a == b).count()).min()?;
    let code = lines[0].windows(3).position(|it| matches!(it, [b'%' | b'"', ..] | [b'O', b'p', b'A'..=b'Z']));
    let longest = shared.min(LONGEST_BLAME).min(code.unwrap_or(usize::MAX));
    let sample = &lines[..lines.len().min(64)];
    let best = |fits: &dyn Fn(&[u8]) -> bool| {
        let score = |len: usize| sample.iter().filter(|line| fits(&line[len..])).count();
        (COMMIT_DIGITS..=longest).rev().max_by_key(|&len| score(len)).filter(|&len| 2 * score(len) >= sample.len())
    };
    // Failing that, the lines may be those of another gutter, or of an array.
    let is_numbered = |line: &[u8]| {
        let line = &line[span_of(line, |byte| b" \t+>".contains(byte))..];
        let (digits, rest) = line.split_at(span_of(line, u8::is_ascii_digit));
        let is_row = digits.ends_with(b"0") && rest.starts_with(b"x") || rest.trim_ascii_start().starts_with(b"0x");
        !digits.is_empty() && (is_row || dialect.line_start(rest).is_some() || starts_with_commit(&line[1..]))
    };
    best(&|line| dialect.line_start(line).is_some()).or_else(|| best(&is_numbered))
}

/// `git blame`: `^1a2b3c4 (Author 2025-01-31 12:00:00 +0000  7) text`.
pub fn git_blame(text: &[u8], dialect: Dialect) -> Found {
    let gutter = |line: Piece<'_>| {
        let commit = line.text.strip_prefix(b"^").unwrap_or(line.text);
        let digits = span_of(commit, u8::is_ascii_hexdigit);
        let close = line.text.windows(2).take(LONGEST_BLAME).position(|it| it[0].is_ascii_digit() && it[1] == b')')?;
        let is_gutter =
            digits >= COMMIT_DIGITS && commit.get(digits) == Some(&b' ') && line.text[..close].contains(&b'(');
        is_gutter.then(|| line.start..line.end().min(line.start + close + 3))
    };
    if lines(text).any(|line| dialect.is_code(line.text)) {
        return Ok(None);
    }
    Ok(Edit::removing("a blame gutter", lines(text).filter_map(gutter)))
}
