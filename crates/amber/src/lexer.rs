//! The words of a script. Both dialects have `#` comments, `\` continuations and one command a line.

use spirkit_ir::Scalar;
use spirkit_spirv::{Diagnostic, Span};

use crate::element::Element;
use crate::number::parse_value;
use crate::script::{Tolerance, Tolerances};
use crate::word::{Parsed, Word};

#[derive(Clone)]
pub struct Lexer<'a> {
    /// The script, up to the end of what is being read.
    text: &'a str,
    position: usize,
    previous: Span,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::within(text, Span::new(0, text.len()))
    }

    pub fn within(text: &'a str, part: Span) -> Self {
        let Span { start, end } = part;
        Self { text: &text[..end as usize], position: start as usize, previous: Span { start, end: start } }
    }

    /// From the start of `first` to the end of the last word read.
    pub fn since(&self, first: Word<'_>) -> Span {
        Span { start: first.span.start, end: self.previous.end }
    }

    /// The next word of this command.
    pub fn next(&mut self) -> Option<Word<'a>> {
        loop {
            let rest = self.text[self.position..].trim_start_matches(|c: char| c != '\n' && c.is_whitespace());
            self.position = self.text.len() - rest.len();
            if rest.starts_with('#') {
                self.position += rest.find('\n').unwrap_or(rest.len());
                return None;
            }
            if rest.strip_prefix('\\').is_some_and(ends_line) {
                self.skip_line();
                continue;
            }
            let mut length = rest.find(|c: char| c.is_whitespace() || c == '#').unwrap_or(rest.len());
            if rest[..length].ends_with('\\') && ends_line(&rest[length..]) {
                length -= 1;
            }
            if length == 0 {
                return None;
            }
            self.previous = Span::new(self.position, self.position + length);
            self.position += length;
            return Some(Word { text: &rest[..length], span: self.previous });
        }
    }

    /// The next word, on this line or a later one.
    pub fn next_anywhere(&mut self) -> Option<Word<'a>> {
        while self.position < self.text.len() {
            match self.next() {
                None => self.skip_line(),
                word => return word,
            }
        }
        None
    }

    /// The next word before the `END` of the block that `opener` began.
    pub fn next_in_block(&mut self, opener: Word<'_>) -> Parsed<Option<Word<'a>>> {
        let word = self.next_anywhere().ok_or_else(|| unclosed(opener))?;
        Ok(if word.text == "END" { None } else { Some(word) })
    }

    /// The next word of this command, if it passes `test`.
    pub fn next_if(&mut self, test: impl FnOnce(&str) -> bool) -> Option<Word<'a>> {
        let mut ahead = self.clone();
        let word = ahead.next().filter(|word| test(word.text))?;
        *self = ahead;
        Some(word)
    }

    pub fn eat(&mut self, keyword: &str) -> bool {
        self.next_if(|text| text == keyword).is_some()
    }

    pub fn word(&mut self, what: &str) -> Parsed<Word<'a>> {
        self.next().ok_or_else(|| Diagnostic::error(format!("expected {what} after this")).at(self.previous))
    }

    /// A word, or within double quotes any text of this line.
    pub fn path(&mut self) -> Parsed<Word<'a>> {
        let word = self.word("a path")?;
        let start = word.span.start as usize;
        let rest = &self.text[word.span.start as usize..];
        let Some((inside, _)) = rest.lines().next().and_then(|line| line.strip_prefix('"')?.split_once('"')) else {
            return Ok(word);
        };
        self.position = start + inside.len() + 2;
        self.previous = Span::new(start, self.position);
        Ok(Word { text: inside, span: self.previous })
    }

    pub fn keyword(&mut self, keyword: &str) -> Parsed<()> {
        let what = format!("`{keyword}`");
        let word = self.word(&what)?;
        if word.text == keyword { Ok(()) } else { Err(word.is_not(&what)) }
    }

    pub fn integer<T: TryFrom<i128>>(&mut self, what: &str) -> Parsed<T> {
        self.word(what)?.integer(what)
    }

    pub fn float(&mut self) -> Parsed<f64> {
        Ok(self.word("a number")?.number()?.to_f64())
    }

    pub fn choice<T: Copy>(&mut self, rows: &[(&str, T)]) -> Parsed<T> {
        self.word(&format!("a value such as `{}`", rows[0].0))?.choice(rows)
    }

    pub fn switch(&mut self) -> Parsed<bool> {
        self.choice(&[("on", true), ("off", false)])
    }

    pub fn groups(&mut self) -> Parsed<[u32; 3]> {
        let mut count = || self.integer("a number of workgroups");
        Ok([count()?, count()?, count()?])
    }

    /// The rest of the command: at least one component of such elements, each read as `type_of` its own type.
    pub fn values(&mut self, element: &Element, type_of: fn(Scalar) -> Scalar) -> Parsed<Vec<u64>> {
        let first = self.word("a value")?;
        let words = std::iter::successors(Some(first), |_| self.next());
        words.enumerate().map(|(index, word)| parse_value(word, type_of(element.field(index).scalar))).collect()
    }

    /// From one to four numbers or percentages.
    pub fn tolerances(&mut self) -> Parsed<Tolerances> {
        let mut tolerances = Vec::new();
        let mut next = Some(self.word("a tolerance")?);
        while let Some(word) = next {
            let text = word.text.trim_end_matches(',');
            let amount = text.trim_end_matches('%').parse().ok().filter(|&amount: &f64| amount >= 0.0);
            let amount = amount.ok_or_else(|| word.is_not("a tolerance, such as `0.01` or `1%`"))?;
            if tolerances.len() == 4 {
                return Err(word.error("there can be at most four tolerances"));
            }
            let is_percent = text.ends_with('%') || self.eat("%");
            tolerances.push(if is_percent { Tolerance::Percent(amount) } else { Tolerance::Absolute(amount) });
            next = self.next_if(|text| !text.starts_with(char::is_alphabetic));
        }
        Ok(Tolerances(tolerances))
    }

    pub fn end_of_command(&mut self) -> Parsed<()> {
        match self.next() {
            Some(word) => Err(word.is_not("the end of the line")),
            None => Ok(()),
        }
    }

    /// The lines after this one, as they are, up to one that has only `END`.
    pub fn raw_block(&mut self, opener: Word<'_>) -> Parsed<Span> {
        self.end_of_command()?;
        self.skip_line();
        let start = self.position;
        while self.position < self.text.len() {
            let (end, rest) = (self.position, &self.text[self.position..]);
            let line = rest.lines().next().unwrap_or(rest);
            if line.split('#').next().is_some_and(|code| code.trim() == "END") {
                self.next();
                return Ok(Span::new(start, end));
            }
            self.skip_line();
        }
        Err(unclosed(opener))
    }

    fn skip_line(&mut self) {
        self.position = self.text[self.position..].find('\n').map_or(self.text.len(), |end| self.position + end + 1);
    }
}

fn ends_line(rest: &str) -> bool {
    rest.chars().take_while(|&c| c != '\n').all(char::is_whitespace)
}

fn unclosed(opener: Word<'_>) -> Diagnostic {
    opener.error(format!("this `{}` has no `END`", opener.text))
}
