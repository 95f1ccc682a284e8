//! Sources and scripts as editors save them and web pages hand them over.

use spirkit_spirv::{Diagnostic, Location};

use crate::Source;

/// A file's text, from UTF-8 or from UTF-16 with a byte order mark, with a line feed for each lone carriage return.
pub fn decode(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

/// Refuses what was not text before it was decoded. A stray NUL further on may lie in a comment.
pub fn check_text(text: &str) -> Result<(), Diagnostic> {
    if text.bytes().take(4).any(|byte| byte == 0) {
        let error = Diagnostic::error("this is not text in UTF-8, or in UTF-16 with a byte order mark");
        return Err(error.with_help("save it as UTF-8"));
    }
    Ok(())
}

/// Adds a help to an error on a line that has a character which looks like ASCII, or like nothing.
pub fn point_out_lookalike(error: Diagnostic, source: &Source<'_>) -> Diagnostic {
    let (Location::Span(span), None) = (&error.location, &error.help) else { return error };
    let Some((before, after)) = source.file.split_at_checked(span.start as usize) else { return error };
    let line = [before.rsplit('\n').next(), after.split('\n').next()].map(Option::unwrap_or_default).concat();
    let code = line.split("//").next().unwrap_or_default();
    match code.chars().find_map(|character| Some((character as u32, lookalike(character)?))) {
        Some((number, what)) => error.with_help(format!("this line has {what} (U+{number:04X}); retype it")),
        None => error,
    }
}

fn lookalike(character: char) -> Option<&'static str> {
    match character {
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{3000}' => Some("a special space"),
        '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}' => Some("an invisible character"),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some("a typographic dash"),
        '\u{2018}'..='\u{201f}' => Some("a typographic quote"),
        char::REPLACEMENT_CHARACTER => Some("a byte that is not UTF-8"),
        _ => None,
    }
}
