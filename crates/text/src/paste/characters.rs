//! Characters that terminals and word processors add or swap.

use super::{Dialect, Edit, Found};
use crate::scan::{find_all, span_of};

/// ANSI colour sequences, as `dis --color` writes them.
pub fn colors(text: &[u8], _: Dialect) -> Found {
    let sequences = find_all(text, "\x1b[").filter_map(|start| {
        let end = start + 2 + span_of(&text[start + 2..], |byte| byte.is_ascii_digit() || *byte == b';');
        (text.get(end) == Some(&b'm')).then_some(start..end + 1)
    });
    Ok(Edit::removing("colour codes", sequences))
}

const SPACES: &[(&str, &str)] =
    &[("\u{a0}", " "), ("\u{202f}", " "), ("\u{200b}", ""), ("\u{feff}", ""), ("&nbsp;", " ")];
const QUOTES: &[(&str, &str)] = &[("\u{201c}", "\""), ("\u{201d}", "\""), ("&quot;", "\"")];

/// Special spaces outside strings; and special quotes, if no plain one is left.
pub fn typography(text: &[u8], _: Dialect) -> Found {
    let quotes = if text.contains(&b'"') { &[] } else { QUOTES };
    let (mut changes, mut in_string) = (Vec::new(), false);
    for (at, byte) in text.iter().enumerate() {
        let swap_from = |table: &[(&str, &'static str)]| {
            let (old, new) = table.iter().find(|(old, _)| text[at..].starts_with(old.as_bytes()))?;
            Some((at..at + old.len(), *new))
        };
        match byte {
            b'"' => in_string = !in_string,
            b'\n' => in_string = false,
            b'&' | 0xc0.. => {
                if let Some(quote) = swap_from(quotes) {
                    in_string = !in_string;
                    changes.push(quote);
                } else if !in_string {
                    changes.extend(swap_from(SPACES));
                }
            }
            _ => {}
        }
    }
    Ok(Edit::replacing("replaced typographic spaces or quotes", changes))
}
