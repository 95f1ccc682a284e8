//! Keeps users' text from acting on a terminal.

use std::borrow::Cow;

/// `text` with its control characters, but for line breaks and tabs, shown as symbols.
///
/// ```
/// assert_eq!(spirkit_text::harmless("a\u{1b}[2Jb\n"), "a␛[2Jb\n");
/// ```
pub fn harmless(text: &str) -> Cow<'_, str> {
    let symbol = |c: char| match c {
        '\n' | '\t' => None,
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32),
        // The other controls, and the marks that reverse the direction of writing.
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some(char::REPLACEMENT_CHARACTER),
        _ => None,
    };
    if text.chars().any(|c| symbol(c).is_some()) {
        text.chars().map(|c| symbol(c).unwrap_or(c)).collect()
    } else {
        text.into()
    }
}

/// [`harmless`] for a name that is part of a line, which it must not end.
pub fn on_one_line(text: &str) -> String {
    harmless(text).replace('\n', "\u{240a}")
}

/// `json` with escapes for the characters that JSON allows in a string and that [`harmless`] would replace.
///
/// ```
/// assert_eq!(spirkit_text::harmless_json("[\"a\u{202e}b\"]"), r#"["a\u202eb"]"#);
/// ```
pub fn harmless_json(json: &str) -> Cow<'_, str> {
    let is_harmful = |c: char| c > '~' && matches!(harmless(c.encode_utf8(&mut [0; 4])), Cow::Owned(_));
    if !json.contains(is_harmful) {
        return json.into();
    }
    json.chars().map(|c| if is_harmful(c) { format!("\\u{:04x}", c as u32) } else { c.into() }).collect()
}
