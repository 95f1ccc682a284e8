//! Parts of messages that the readers share.

use std::ops::Range;

use spirkit_spirv::Diagnostic;

/// The candidate that `name` most plausibly misspells, if any is near enough.
///
/// ```
/// assert_eq!(spirkit_text::closest("OpIadd", ["OpIAdd", "OpFAdd"]), Some("OpIAdd"));
/// assert_eq!(spirkit_text::closest("OpLoad", ["OpIAdd"]), None);
/// ```
pub fn closest<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let allowed = (name.len() / 4).clamp(1, 3);
    let near = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed);
    let scored = near.map(|candidate| (distance(name.as_bytes(), candidate.as_bytes()), candidate));
    scored.filter(|&(distance, _)| distance <= allowed).min_by_key(|&(distance, _)| distance).map(|(_, name)| name)
}

/// Levenshtein's distance, ignoring case.
fn distance(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, x) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.iter().enumerate() {
            let best = (diagonal + usize::from(!x.eq_ignore_ascii_case(y))).min(row[j].min(row[j + 1]) + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}

/// A token as it is quoted in a message: lossily decoded, and cut short if it is long.
pub(crate) fn quote(token: &[u8]) -> String {
    let shown = String::from_utf8_lossy(&token[..token.len().min(48)]);
    format!("`{shown}{}`", if token.len() > 48 { "..." } else { "" })
}

/// Which of several modules was meant would be a guess.
pub(crate) fn second_module(at: Range<usize>) -> Diagnostic {
    Diagnostic::error("a second module is here").at(at).with_help("keep the one that you want")
}
