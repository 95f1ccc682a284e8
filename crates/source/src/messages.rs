//! Turns a compiler's log into diagnostics that point into the source.

use spirkit_spirv::{Diagnostic, Location, Severity, SourceLine};

use crate::tokens::is_word_character;
use crate::{Source, scratch};

/// Later errors mostly follow from the first few.
const MAX_MESSAGES: usize = 20;

/// glslang's closing lines, which say only that there were errors.
const SUMMARIES: &[&str] = &["compilation terminated", "No code generated"];

/// The errors or the warnings in a log.
pub fn read(log: &str, severity: Severity, source: &Source<'_>) -> Vec<Diagnostic> {
    let lines: Vec<_> = log.lines().map(str::trim).chain([""]).collect();
    let mut found = Vec::<Diagnostic>::new();
    for (place, message) in lines.windows(2).filter_map(|pair| split(pair[0], pair[1], &severity.to_string())) {
        let location = place.map_or(Location::Whole, |place| locate(place, message, source));
        let follows = location == Location::Whole && !found.is_empty();
        if !follows && !SUMMARIES.iter().any(|summary| message.contains(summary)) {
            found.push(Diagnostic::new(severity, message.trim_start_matches("'' :").trim()).at(location));
        }
        if found.len() == MAX_MESSAGES {
            break;
        }
    }
    found
}

/// The place and the text of a message that starts on `line`, if its kind is `word`.
fn split<'a>(line: &'a str, next: &'a str, word: &str) -> Option<(Option<SourceLine>, &'a str)> {
    // glslang: `ERROR: FILE:LINE: MESSAGE`, or no place.
    if let Some(rest) = line.strip_prefix(&format!("{}: ", word.to_uppercase())) {
        let placed = rest.split_once(": ").and_then(|(place, message)| Some((Some(parse_place(place)?), message)));
        return placed.or(Some((None, rest)));
    }
    // slangc: `error[CODE]: MESSAGE`, then `--> FILE:LINE:COLUMN`.
    if line.starts_with(&format!("{word}[")) {
        return Some((next.strip_prefix("--> ").and_then(parse_place), line.split_once(": ")?.1));
    }
    // dxc: `FILE:LINE:COLUMN: error: MESSAGE`. Older slangc: `FILE(LINE): error CODE: MESSAGE`.
    let (place, rest) =
        line.split_once(&format!(": {word}")).or_else(|| line.split_once(&format!(": fatal {word}")))?;
    Some((parse_place(place), rest.split_once(": ")?.1))
}

fn parse_place(place: &str) -> Option<SourceLine> {
    fn split_number(text: &str) -> Option<(&str, u32)> {
        let (front, number) = text.trim_end_matches(')').rsplit_once([':', '('])?;
        Some((front, number.parse().ok()?))
    }
    let (front, last) = split_number(place)?;
    let (file, line, column) = split_number(front).map_or((front, last, 0), |(file, line)| (file, line, last));
    Some(SourceLine { file: file.to_owned(), line, column })
}

/// In the source itself: the word at the column, else the word that the message quotes, else the line.
fn locate(place: SourceLine, message: &str, source: &Source<'_>) -> Location {
    if !scratch::is_input(&place.file) {
        return place.into();
    }
    let mut lines = source.text().split_inclusive('\n');
    let before = (place.line as usize).saturating_sub(1).min(lines.clone().count().saturating_sub(1));
    let start: usize = lines.by_ref().take(before).map(str::len).sum();
    let line = lines.next().unwrap_or_default().trim_end();
    let word_at = |offset: usize| {
        let rest = line.get(offset..)?;
        let length = rest.find(|c| !is_word_character(c)).unwrap_or(rest.len());
        let starts_word = !line[..offset].ends_with(is_word_character);
        (length > 0 && starts_word).then_some(offset..offset + length)
    };
    let at_column = (place.column as usize).checked_sub(1).and_then(word_at);
    let quoted = || {
        let word = message.split('\'').nth(1)?;
        line.match_indices(word).filter_map(|(offset, _)| word_at(offset)).find(|range| range.len() == word.len())
    };
    let range = at_column.or_else(quoted).unwrap_or(line.len() - line.trim_start().len()..line.len());
    source.span(start + range.start..start + range.end).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "void main() {\n  total = tot + 1;\n}\n";

    fn marked(log: &str) -> Vec<(String, &'static str)> {
        let marked = |location| if let Location::Span(span) = location { &TEXT[span.range()] } else { "" };
        read(log, Severity::Error, &Source::new("a", TEXT))
            .into_iter()
            .map(|it| (it.message, marked(it.location)))
            .collect()
    }

    #[test]
    fn each_compilers_errors_point_at_the_word() {
        for (log, message) in [
            (
                "ERROR: /t/spirkit-input.glsl:2: 'tot' : unknown\nERROR: 1 errors.  No code generated.",
                "'tot' : unknown",
            ),
            ("error[E1]: unknown\n --> /t/spirkit-input.slang:2:11\n  |", "unknown"),
            ("/t/spirkit-input.hlsl:2:11: error: unknown", "unknown"),
            ("/t/spirkit-input.slang(2): error 30015: unknown 'tot'", "unknown 'tot'"),
        ] {
            assert_eq!(marked(log), [(message.to_owned(), "tot")]);
        }
    }

    #[test]
    fn an_error_past_the_end_marks_the_last_line() {
        assert_eq!(marked("ERROR: spirkit-input.glsl:9: '' : syntax error"), [("syntax error".to_owned(), "}")]);
    }

    #[test]
    fn an_error_in_an_include_names_that_file() {
        let place = SourceLine { file: "lib/math.h".into(), line: 7, column: 0 };
        assert_eq!(
            read("ERROR: lib/math.h:7: bad", Severity::Error, &Source::new("a", TEXT))[0].location,
            place.into()
        );
    }
}
