//! JSON as people type it and as Python writes it.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde_json::Value as Json;

use crate::Value;

const REPEATED_NAME: &str = "an object has two members with one name";

/// A file's list, whose items are parsed one at a time: as one tree they would take many times the file's memory.
#[derive(Clone, Debug)]
pub struct JsonList {
    /// Valid items with commas between them.
    text: String,
}

impl JsonList {
    pub fn items(&self) -> impl Iterator<Item = Result<Json, String>> {
        self.texts().map(parse)
    }

    pub fn count(&self) -> usize {
        self.texts().count()
    }

    pub fn to_json(&self) -> Result<Json, String> {
        self.items().collect()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        split_at_commas(&self.text)
    }
}

/// The items of a list or the members of an object, from the valid text between its brackets.
fn split_at_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text.trim();
    std::iter::from_fn(move || {
        let (mut length, mut depth) = (0, 0);
        for token in tokens(rest) {
            match token {
                "," if depth == 0 => break,
                "[" | "{" => depth += 1,
                "]" | "}" => depth -= 1,
                _ => {}
            }
            length += token.len();
        }
        let item = &rest[..length];
        rest = rest.get(length + 1..).unwrap_or_default();
        Some(item).filter(|item| !item.is_empty())
    })
}

/// A list needs no brackets here, and a lone word, such as a format's name, is a string.
pub fn parse_argument(text: &str) -> Result<Json, String> {
    let is_plain = !text.starts_with(['[', '{', '"']);
    let parsed = match is_plain {
        true if text.contains(',') => parse(&format!("[{text}]")),
        _ => parse(text),
    };
    parsed.or_else(|why| if is_plain { Ok(text.into()) } else { Err(format!("`{text}` is not valid JSON: {why}")) })
}

/// JSON Lines make a list.
pub fn parse_file(text: &str) -> Result<Value, String> {
    let why = match as_strict(text) {
        Ok(strict) => return read_value(&strict, 0),
        Err(why) => why,
    };
    let mut items = String::with_capacity(text.len());
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match as_strict(line) {
            // Any title would pass for a string.
            Ok(item) if !item.starts_with('"') || crate::Number::parse(line).is_some() => items.extend([&*item, ","]),
            _ => return Err(format!("not valid JSON: {why}")),
        }
    }
    Ok(Value::List(JsonList { text: items }))
}

/// Lists stay text, also within the outermost objects.
fn read_value(strict: &str, depth: usize) -> Result<Value, String> {
    let within = |open, close| strict.trim().strip_prefix(open)?.strip_suffix(close);
    if let Some(items) = within('[', ']') {
        return Ok(Value::List(JsonList { text: items.into() }));
    }
    let (Some(text), ..4) = (within('{', '}'), depth) else { return parse(strict).map(Value::Json) };
    let (mut members, mut names) = (Vec::new(), HashSet::new());
    for member in split_at_commas(text).map(str::trim) {
        let (name, rest) = member.split_at(string_length(member));
        let name: String = serde_json::from_str(name).map_err(|why| why.to_string())?;
        if !names.insert(name.clone()) {
            return Err(REPEATED_NAME.into());
        }
        members.push((name, read_value(rest.trim_start().trim_start_matches(':'), depth + 1)?));
    }
    Ok(Value::Members(members))
}

/// The same value in standard JSON.
fn as_strict(text: &str) -> Result<Cow<'_, str>, String> {
    let Err(why) = serde_json::from_str::<IgnoredAny>(text) else { return Ok(text.into()) };
    let quoted = quote_bare_words(text);
    if serde_json::from_str::<IgnoredAny>(&quoted).is_ok() {
        return Ok(quoted.into());
    }
    // Skipping over a list does not tell a trailing comma from any other fault.
    let clearer = serde_json::from_str::<Vec<IgnoredAny>>(text).err().filter(serde_json::Error::is_syntax);
    Err(clearer.unwrap_or(why).to_string())
}

fn parse(text: &str) -> Result<Json, String> {
    let parsed = serde_json::from_str(text);
    let json = parsed.or_else(|why| serde_json::from_str(&quote_bare_words(text)).map_err(|_| why.to_string()))?;
    // The parser keeps the last of two members with one name.
    if text.contains('{') && tokens(text).filter(|&token| token == ":").count() > count_members(&json) {
        return Err(REPEATED_NAME.into());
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
    character.is_whitespace() || matches!(character, '[' | ']' | '{' | '}' | ',' | ':' | '"')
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
        let Ok(Value::List(list)) = parse_file("{\"x\":[1,2]}\r\n\r\n{\"x\":\"],\"}\r\n") else { panic!("no list") };
        assert_eq!(list.to_json(), Ok(json!([{"x": [1, 2]}, {"x": "],"}])));
        assert!(parse_file("Title\n[1]").unwrap_err().contains("line 1"));
    }
}
