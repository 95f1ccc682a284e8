//! Where local variables are declared, and where their scopes end, read from the text of any C-like shading language.
//!
//! Of the compilers only glslang says both, and only on request. This goes by tokens and expands no macro, so a name
//! that it cannot find may still be declared.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::tokens::{is_word_character, range_of, tokens};

/// Words that may stand before a name without being its type.
const NOT_TYPES: [&str; 5] = ["return", "else", "do", "case", "define"];

/// The scopes of one file, as ranges of lines.
#[derive(Debug, Default)]
pub struct Scopes {
    /// Each pair of braces and each `for` statement, in the order of their starts.
    scopes: Vec<RangeInclusive<u32>>,
    /// Those that lie in no other.
    outermost: Vec<usize>,
    /// For each word in the text, the line and the scope of each of its declarations inside braces.
    words: HashMap<String, Vec<(u32, usize)>>,
}

struct Open {
    scope: usize,
    is_for: bool,
}

/// How far a statement has come.
#[derive(Default)]
struct Statement {
    /// Whether more than types and qualifiers have been seen.
    has_body: bool,
    declares: bool,
    brackets: usize,
}

impl Scopes {
    pub fn new(text: &str) -> Self {
        let (mut scopes, mut open) = (Self::default(), Vec::<Open>::new());
        let (mut statement, mut parentheses) = (Statement::default(), 0usize);
        let (mut line, mut counted, mut previous) = (1, 0, "");
        let mut tokens = tokens(text).peekable();
        while let Some(token) = tokens.next() {
            let start = range_of(token, text).start;
            let next = tokens.peek().copied().unwrap_or_default();
            line += text[counted..start].matches('\n').count() as u32;
            counted = start;
            match token {
                "(" if previous == "for" => {
                    scopes.open(&mut open, line, true);
                    (statement, parentheses) = (Statement::default(), parentheses + 1);
                }
                "{" => {
                    scopes.open(&mut open, line, false);
                    (statement, parentheses) = (Statement::default(), 0);
                }
                "}" | ";" => {
                    if token == "}" {
                        scopes.close(&mut open, line);
                    }
                    while parentheses == 0 && next != "else" && open.last().is_some_and(|it| it.is_for) {
                        scopes.close(&mut open, line);
                    }
                    statement = Statement::default();
                }
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                _ if token.starts_with(is_word_character) => {
                    let declarations = scopes.words.entry(token.to_owned()).or_default();
                    if let Some(innermost) = open.last()
                        && statement.names_variable(previous, next)
                    {
                        declarations.push((line, innermost.scope));
                        statement.declares = true;
                    }
                }
                _ => {}
            }
            if previous != "for" {
                statement.pass(token);
            }
            previous = token;
        }
        scopes
    }

    fn open(&mut self, open: &mut Vec<Open>, line: u32, is_for: bool) {
        if open.is_empty() {
            self.outermost.push(self.scopes.len());
        }
        open.push(Open { scope: self.scopes.len(), is_for });
        self.scopes.push(line..=u32::MAX);
    }

    fn close(&mut self, open: &mut Vec<Open>, line: u32) {
        if let Some(Open { scope, .. }) = open.pop() {
            self.scopes[scope] = *self.scopes[scope].start()..=line;
        }
    }

    /// Whether the word is anywhere in the text. The names of a compiler's own variables are not.
    pub fn has_word(&self, word: &str) -> bool {
        self.words.contains_key(word)
    }

    /// From the declaration that a name refers to on this line, to the end of its scope. `None` for a parameter.
    pub fn of_variable(&self, name: &str, line: u32) -> Option<RangeInclusive<u32>> {
        let all = self.words.get(name)?;
        let earlier = &all[..all.partition_point(|&(declared, _)| declared <= line)];
        earlier
            .iter()
            .rev()
            .map(|&(declared, scope)| declared..=*self.scopes[scope].end())
            .find(|it| it.contains(&line))
    }

    /// The lines of the function or the structure whose braces hold this line, or else of the next one.
    pub fn outermost_from(&self, line: u32) -> Option<RangeInclusive<u32>> {
        let at = self.outermost.partition_point(|&scope| *self.scopes[scope].end() < line);
        Some(self.scopes[*self.outermost.get(at)?].clone())
    }
}

impl Statement {
    /// Whether a word between these two tokens is the name that a declaration gives.
    fn names_variable(&self, previous: &str, next: &str) -> bool {
        let follows_type = previous == ">" || previous.starts_with(is_word_character) && !NOT_TYPES.contains(&previous);
        let follows_name = previous == "," && self.declares && self.brackets == 0;
        matches!(next, "=" | ";" | "," | "[" | ":") && (follows_type && !self.has_body || follows_name)
    }

    fn pass(&mut self, token: &str) {
        match token {
            "(" | "[" => self.brackets += 1,
            ")" | "]" => self.brackets = self.brackets.saturating_sub(1),
            _ => {}
        }
        self.has_body |= matches!(token, "=" | "(" | "return");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "\
void f(int i) {
    float a = g(i, b), c;
    for (int i = 0; i < 2; i++)
        a += i;
    for (var<function> k = 0; k < i; k++) {
        let a = k > c; // int i;
    }
    return i > a;
}";

    #[test]
    fn a_name_refers_to_the_latest_declaration_that_is_in_scope() {
        let scopes = Scopes::new(TEXT);
        assert_eq!([2, 4, 6, 8].map(|line| scopes.of_variable("i", line)), [None, Some(3..=4), None, None]);
        assert_eq!([4, 6, 8].map(|line| scopes.of_variable("a", line)), [Some(2..=9), Some(6..=7), Some(2..=9)]);
        assert_eq!(["b", "c", "k"].map(|name| scopes.of_variable(name, 6)), [None, Some(2..=9), Some(5..=7)]);
        assert_eq!([0, 5, 10].map(|line| scopes.outermost_from(line)), [Some(1..=9), Some(1..=9), None]);
    }
}
