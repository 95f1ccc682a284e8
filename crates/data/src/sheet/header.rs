//! Finds the header of a sheet, and so where its data starts.

use super::numerals::is_number;
use super::rows::{Row, Rows, is_missing};
use crate::{Number, Wanted};

/// Further lines without a number are not looked at for a header, and so are data.
const MOST_TITLES: usize = 100;

pub struct Top {
    pub header: Option<Row>,
    /// The line from which on every row is data.
    pub start: usize,
}

/// The header is among the lines above the first that holds a number. It is the first of them that names something
/// wanted, or else the first full row of their last paragraph. Only what lies above it is skipped, as titles.
pub fn find(rows: &Rows, wanted: &Wanted) -> Result<Top, String> {
    let (mut above, mut first) = (Vec::<Row>::new(), None);
    rows.each(|row| {
        if above.len() == MOST_TITLES || row.cells().any(|cell| is_number(cell) || is_missing(cell)) {
            first = Some(row.clone());
        } else {
            above.push(row.clone());
        }
        Ok(first.is_none())
    })?;
    let first = first.ok_or("there are no rows of numbers")?;

    let paragraph = above.iter().rposition(|row| row.gap.is_some() && row.filled().next().is_some()).unwrap_or(0);
    let is_full = |row: &&Row| row.filled().count() + usize::from(heads_an_index(row)) >= first.filled().count();
    let is_named = |row: &&Row| wanted.is_named_in(&row.cells().collect::<Vec<_>>());
    let named = above.iter().find(is_named);
    if let Some(header) = named.or_else(|| above[paragraph..].iter().find(is_full)) {
        // A mistyped first number, such as `O.5` or `about 6`, must not pass for a heading.
        let is_data = named.is_none() && !header.filled().all(is_words);
        let start = header.line + usize::from(!is_data);
        return Ok(Top { header: if is_data { None } else { Some(header.clone()) }, start });
    }
    // pandas numbers unnamed columns, and leaves the index's heading blank.
    if heads_an_index(&first) && counts_from(0, first.cells().skip(1)) {
        return Ok(Top { start: first.line + 1, header: Some(first) });
    }
    let comment = rows.comment();
    let is_header = comment.width() == first.width() && is_named(&&comment);
    Ok(Top { header: if is_header { Some(comment) } else { None }, start: first.line })
}

/// Whether it leaves the first column unnamed, and only that one.
pub fn heads_an_index(header: &Row) -> bool {
    matches!(header.cell(0), "" | "#") && !header.cell(1).is_empty()
}

fn is_words(cell: &str) -> bool {
    let is_finite = |word: &str| Number::parse(word).is_some_and(|number| number.to_f64().is_finite());
    let is_typo = |word: &str| is_finite(&word.replace(['O', 'o', 'l', 'I'], "0")) && word.contains(char::is_numeric);
    cell == "#"
        || cell.contains(|c: char| c.is_alphabetic() || c == char::REPLACEMENT_CHARACTER)
            && !cell.starts_with(char::is_numeric)
            && !cell.split(' ').any(is_typo)
}

pub fn counts_from<'a>(first: usize, cells: impl Iterator<Item = &'a str>) -> bool {
    cells.zip(first..).all(|(cell, count)| cell.parse() == Ok(count))
}
