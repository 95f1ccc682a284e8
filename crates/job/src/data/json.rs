//! JSON as people type it and as Python writes it.

use std::borrow::Cow;

use serde_json::Value as Json;

/// A list needs no brackets here, and a lone word, such as a format's name, is a string.
pub fn parse_argument(text: &str) -> Result<Json, String> {
    let is_plain = !text.starts_with(['[', '{', '"']);
    let parsed = match is_plain {
        true if text.contains(',') => parse(&format!("[{text}]")),
        _ => parse(text),
    };
    parsed.or_else(|why| if is_plain { Ok(text.into()) } else { Err(format!("`{text}` is not valid JSON: {why}")) })
}

/// JSON Lines make an array.
pub fn parse_file(text: &str) -> Result<Json, String> {
    parse(text).or_else(|why| {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let values = lines.map(|line| parse(line).ok().filter(|value| !value.is_string()));
        values.collect::<Option<_>>().map(Json::Array).ok_or_else(|| format!("not valid JSON: {why}"))
    })
}

fn parse(text: &str) -> Result<Json, String> {
    let parsed = serde_json::from_str(text);
    let json = parsed.or_else(|why| serde_json::from_str(&quote_bare_words(text)).map_err(|_| why.to_string()))?;
    // The parser keeps the last of two members with one name.
    if text.contains('{') && tokens(text).filter(|&token| token == ":").count() > count_members(&json) {
        return Err("an object has two members with one name".into());
    }
    Ok(json)
}

fn count_members(json: &Json) -> usize {
    match json {
        Json::Array(items) => items.iter().map(count_members).sum(),
        Json::Object(members) => members.values().map(|member| 1 + count_members(member)).sum(),
        _ => 0,
    }
}

/// Makes strings of unquoted keys, and of numbers that JSON cannot spell, such as `NaN`, `0xff` and `.5`.
fn quote_bare_words(text: &str) -> String {
    let is_json = |token: &str| token.starts_with(is_punctuation) || serde_json::from_str::<Json>(token).is_ok();
    tokens(text)
        .map(|token| if is_json(token) { Cow::from(token) } else { Json::from(token).to_string().into() })
        .collect()
}

fn is_punctuation(character: char) -> bool {
    character.is_whitespace() || "[]{},:\"".contains(character)
}

/// Strings, words, and single spaces and punctuation marks.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match rest.chars().next()? {
            '"' => string_length(rest),
            first if is_punctuation(first) => first.len_utf8(),
            _ => rest.find(is_punctuation).unwrap_or(rest.len()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

/// Of the string that `text` starts with, quotes included.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    let end = text.bytes().skip(1).position(|byte| {
        let ends = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    end.map_or(text.len(), |end| end + 2)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn bare_words_become_strings_outside_strings_only() {
        assert_eq!(parse_argument(r#"{n: .5, "a \" b": NaN}"#), Ok(json!({"n": ".5", "a \" b": "NaN"})));
        assert_eq!(parse_argument("1, -inf"), Ok(json!([1, "-inf"])));
        assert_eq!(parse_argument("R8_UNORM"), Ok(json!("R8_UNORM")));
        assert!(parse_argument("[1 2]").unwrap_err().contains("column 4"));
    }

    #[test]
    fn lines_make_an_array() {
        assert_eq!(parse_file("{\"x\":1}\r\n\r\n{\"x\":2}\r\n"), Ok(json!([{"x": 1}, {"x": 2}])));
        assert!(parse_file("Title\n[1]").unwrap_err().contains("line 1"));
    }
}
