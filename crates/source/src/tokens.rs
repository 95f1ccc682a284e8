//! Just enough lexing of the C-like shading languages to recognise them.

/// The words and single punctuation marks of `text`, without its comments. A string is one token, quotes and all.
///
/// A line that starts with `;` is a comment too, since SPIR-V assembly often quotes its source that way.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> + Clone {
    split(text, false)
}

/// The same for what is known to be WGSL, in which comments nest and `;` starts none.
pub fn wgsl_tokens(text: &str) -> impl Iterator<Item = &str> + Clone {
    split(text, true)
}

fn split(text: &str, is_wgsl: bool) -> impl Iterator<Item = &str> + Clone {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            let trimmed = rest.trim_start();
            let starts_line = rest.len() == text.len() || rest[..rest.len() - trimmed.len()].contains('\n');
            rest = trimmed;
            let first = rest.chars().next()?;
            if rest.starts_with("//") || first == ';' && starts_line && !is_wgsl {
                rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            } else if let Some(comment) = rest.strip_prefix("/*") {
                rest = after_comment(comment, is_wgsl);
            } else {
                let token;
                (token, rest) = rest.split_at(token_length(rest, first));
                return Some(token);
            }
        }
    })
}

/// What follows the comment whose `/*` stood before `text`.
fn after_comment(text: &str, nests: bool) -> &str {
    let (mut at, mut depth) = (0, 1);
    while depth > 0 {
        match text.as_bytes()[at..] {
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            [b'/', b'*', ..] if nests => (at, depth) = (at + 2, depth + 1),
            [] => break,
            _ => at += 1,
        }
    }
    &text[at..]
}

fn token_length(text: &str, first: char) -> usize {
    match first {
        '"' => text[1..].find(['"', '\n']).map_or(text.len(), |end| end + 2),
        _ if is_word_character(first) => text.find(|c| !is_word_character(c)).unwrap_or(text.len()),
        _ => first.len_utf8(),
    }
}

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether `token` is this HLSL semantic, which may have any case and an index.
pub fn is_semantic(token: &str, semantic: &str) -> bool {
    token.trim_end_matches(|c: char| c.is_ascii_digit()).eq_ignore_ascii_case(semantic)
}

/// Where one of its tokens lies in `text`.
pub fn range_of(token: &str, text: &str) -> std::ops::Range<usize> {
    let start = token.as_ptr().addr() - text.as_ptr().addr();
    start..start + token.len()
}
