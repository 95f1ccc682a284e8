//! Numbers as each country writes them.

use crate::Number;

/// What can stand between groups of digits.
const SEPARATORS: [char; 7] = ['.', ',', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];

/// `decimal` is the sheet's decimal mark.
pub fn number(cell: &str, decimal: char) -> Option<Number> {
    if let Some(digits) = cell.strip_prefix('\u{2212}') {
        return number(&format!("-{digits}"), decimal);
    }
    if !cell.contains(|mark| SEPARATORS.contains(&mark) && (mark, decimal) != ('.', '.')) {
        return Number::parse(cell);
    }
    let (whole, fraction) = cell.split_once(decimal).map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));
    let whole = match whole.chars().find(|mark| SEPARATORS.contains(mark)) {
        Some(mark) => is_grouped(whole, mark).then(|| whole.replace(mark, ""))?,
        None => whole.to_owned(),
    };
    Number::parse(&fraction.map_or(whole.clone(), |fraction| format!("{whole}.{fraction}")))
}

/// With either decimal mark.
pub fn is_number(cell: &str) -> bool {
    number(cell, '.').or_else(|| number(cell, ',')).is_some()
}

/// Finds a sheet's decimal mark: the first number that can be read only one way settles it.
#[derive(Default)]
pub struct DecimalMark {
    settled: Option<char>,
    /// The error for the first number that can be read both ways.
    doubt: Option<String>,
}

impl DecimalMark {
    pub fn weigh(&mut self, line: usize, cell: &str, delimiter: char) {
        if self.settled.is_some() || !cell.contains(SEPARATORS) {
            return;
        }
        match (number(cell, '.'), number(cell, ',')) {
            (Some(_), None) => self.settled = Some('.'),
            (None, Some(_)) => self.settled = Some(','),
            (Some(_), Some(_)) if cell.contains(',') || cell.contains('.') && delimiter == ';' => {
                self.doubt.get_or_insert_with(|| {
                    format!(
                        "line {line}: `{cell}` could have a decimal mark or a thousands separator; save the file \
                         with commas between columns, decimal points and no separators"
                    )
                });
            }
            _ => {}
        }
    }

    pub fn settle(self) -> Result<char, String> {
        match (self.settled, self.doubt) {
            (None, Some(doubt)) => Err(doubt),
            (mark, _) => Ok(mark.unwrap_or('.')),
        }
    }
}

/// Whether `text` is digits in groups of three, such as `12,345`.
fn is_grouped(text: &str, mark: char) -> bool {
    let mut groups = text.strip_prefix(['-', '+']).unwrap_or(text).split(mark);
    groups.next().is_some_and(|first| is_digits(first) && first.len() <= 3 && !first.starts_with('0'))
        && groups.all(|group| is_digits(group) && group.len() == 3)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
