//! Numbers as each country writes them.

use super::rows::Row;
use crate::data::Number;

/// What can stand between groups of digits.
const SEPARATORS: [char; 7] = ['.', ',', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}'];

/// `decimal` is the sheet's decimal mark.
pub fn number(cell: &str, decimal: char) -> Option<Number> {
    if !cell.contains(SEPARATORS) {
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

/// The first number that can be read only one way settles it for the sheet.
pub fn decimal_mark(rows: &[Row], delimiter: u8) -> Result<char, String> {
    let mut doubt = None;
    for (row, cell) in rows.iter().flat_map(|row| row.cells.iter().map(move |cell| (row, cell))) {
        match (number(cell, '.'), number(cell, ',')) {
            (Some(_), None) => return Ok('.'),
            (None, Some(_)) => return Ok(','),
            _ if cell.contains(',') || cell.contains('.') && delimiter == b';' => {
                doubt = doubt.or(number(cell, '.').map(|_| (row.line, cell)));
            }
            _ => {}
        }
    }
    doubt.map_or(Ok('.'), |(line, cell)| {
        Err(format!(
            "line {line}: `{cell}` could have a decimal mark or a thousands separator; save the file with commas \
             between columns, decimal points and no separators"
        ))
    })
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
