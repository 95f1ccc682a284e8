//! Sheets of numbers, as spreadsheets, pandas and NumPy save them.

mod numerals;
mod rows;

use std::ops::Range;

use spirkit_text::on_one_line;

use self::numerals::{decimal_mark, is_number, number};
use self::rows::{Gap, Row, Rows, is_missing};
use super::sheet::Column;
use super::{Number, Sheet};

const NO_NUMBERS: &str = "there are no rows of numbers";

/// Tells the rows of numbers from the titles and the header above them, and each column's part.
pub fn read(text: &str) -> Result<Sheet, String> {
    let Rows { delimiter, mut rows, gaps, comment } = rows::split(text)?;
    let mut sheet = Sheet::default();
    let header = take_header(&mut rows, &mut sheet.doubts);
    let (Some(first), Some(last)) = (rows.first(), rows.last()) else { return Err(NO_NUMBERS.into()) };
    let start = header.as_ref().map_or(0, |header| header.line);
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let header = header.filter(|header| spans_all_columns(header, &rows, &mut sheet.doubts));
    sheet.has_loose_headings = header.is_none();
    let header = header.or(comment.filter(|comment| comment.cells.len() == width));
    let decimal = decimal_mark(&rows, delimiter)?;
    let has_index = width > 1 && header.as_ref().is_some_and(|header| heads_an_index(header, width));
    for (at, holds_numbers) in columns_with_numbers(&rows, width).into_iter().enumerate() {
        let heading = header.as_ref().map(|header| header.cell(at));
        let cells = || rows.iter().map(move |row| row.cell(at));
        if !holds_numbers && sheet.labels.is_empty() && cells().all(|cell| !cell.is_empty()) {
            sheet.labels = cells().map(str::to_owned).collect();
        }
        // pandas gives that name to an index that it has read back.
        let is_index = at == 0 && has_index || heading.is_some_and(|it| it.starts_with("Unnamed: 0"));
        sheet.columns.push(Column {
            heading: heading.filter(|it| !it.is_empty() && Number::parse(it).is_none()).map(str::to_owned),
            numbers: rows.iter().map(|row| read_cell(row, at, delimiter, decimal)).collect(),
            is_data: holds_numbers && !is_index,
        });
    }
    sheet.rows = rows.len();
    if !sheet.columns.iter().any(|column| column.is_data) {
        return Err(NO_NUMBERS.into());
    }
    let below_header = gaps.iter().filter(|gap| gap.line > start);
    sheet.doubts.extend(weigh_gaps(below_header, first.line..last.line, width)?);
    if sheet.has_loose_headings {
        note_other_readings(&mut sheet, &rows, delimiter);
    }
    Ok(sheet)
}

/// For each column, whether it has anything but words and blanks.
fn columns_with_numbers(rows: &[Row], width: usize) -> Vec<bool> {
    let mut found = vec![false; width];
    for row in rows {
        found
            .iter_mut()
            .zip(&row.cells)
            .for_each(|(found, cell)| *found = *found || !cell.is_empty() && !is_words(cell));
    }
    found
}

/// A missing row is written as delimiters, or in a single column as a blank line or as `""`. So is a spacer.
fn weigh_gaps<'a>(
    gaps: impl Iterator<Item = &'a Gap>,
    data: Range<usize>,
    width: usize,
) -> Result<Option<String>, String> {
    let mut doubt = None;
    for Gap { line, has_cells } in gaps {
        match (data.contains(line), *has_cells, width == 1) {
            (_, true, true) if *line < data.end => {
                return Err(format!("line {line} is empty, where a number is needed"));
            }
            (true, true, _) | (true, _, true) | (_, true, true) => doubt = doubt.or(Some(line)),
            _ => {}
        }
    }
    Ok(doubt.map(|line| format!("line {line} is empty and was skipped; if numbers are missing there, write them")))
}

/// Removes all that comes before the numbers, and gives the last row of that.
fn take_header(rows: &mut Vec<Row>, doubts: &mut Vec<String>) -> Option<Row> {
    let usual = rows.last()?.filled().count();
    let start = rows.iter().position(|row| !is_heading(row, usual)).unwrap_or(rows.len());
    let header = rows.drain(..start).next_back();
    // pandas numbers unnamed columns, and leaves the index's heading blank.
    if let [first, _, ..] = &rows[..]
        && let [blank, names @ ..] = &first.cells[..]
        && blank.is_empty()
        && (counts_from(0, names.iter()) || counts_from(0, rows[1..].iter().flat_map(|row| row.cells.first())))
    {
        return Some(rows.remove(0));
    }
    let holds_number = |row: &&Row| {
        row.filled().flat_map(|cell| cell.split(' ')).any(|word| word.parse::<f64>().is_ok_and(f64::is_finite))
    };
    if let Some(row) = header.as_ref().filter(|row| row.filled().count() == usual).filter(holds_number)
        && !row.cell(0).is_empty()
    {
        doubts.push(format!("line {} was taken for a heading, though it holds a number", row.line));
    }
    header
}

/// If not, its headings are over the wrong columns: R leaves out the index's, and decimal commas split numbers.
fn spans_all_columns(header: &Row, rows: &[Row], doubts: &mut Vec<String>) -> bool {
    let headings = header.cells.len();
    let Some(wider) = rows.iter().find(|row| row.cells.iter().skip(headings).any(|cell| is_number(cell))) else {
        return true;
    };
    if headings > 1 {
        doubts.push(format!("line {} was taken for a title, since line {} has more columns", header.line, wider.line));
    }
    false
}

/// A row of the usual width that holds a number is data, whatever it starts with.
fn is_heading(row: &Row, usual: usize) -> bool {
    let starts_with_words = row.filled().next().is_some_and(|cell| is_words(cell) || cell == "#");
    starts_with_words && !(row.filled().any(is_number) && row.filled().count() == usual)
}

/// Whether it leaves the first column unnamed, and only that one.
fn heads_an_index(header: &Row, width: usize) -> bool {
    matches!(header.cell(0), "" | "#") && (1..width.min(header.cells.len())).any(|at| !header.cell(at).is_empty())
}

/// Whether it starts with a word, rather than with a number, a mistyped one or a missing one.
fn is_words(cell: &str) -> bool {
    let starts_with_letter = |c: char| c.is_alphabetic() || c == char::REPLACEMENT_CHARACTER;
    cell.trim_start_matches(['\'', '=', '@', '_', '[', '(']).starts_with(starts_with_letter)
        && Number::parse(cell).is_none()
        && !is_missing(cell)
}

fn counts_from<'a>(first: usize, cells: impl Iterator<Item = &'a String>) -> bool {
    cells.zip(first..).all(|(cell, count)| cell.parse() == Ok(count))
}

fn read_cell(row: &Row, column: usize, delimiter: u8, decimal: char) -> Result<Number, String> {
    let cell = row.cell(column);
    number(cell, decimal).ok_or_else(|| {
        let place = format!("line {}, column {}", row.line, column + 1);
        if column >= row.cells.len() && delimiter == b',' {
            format!("{place} is missing, unlike in other rows; if commas lie within numbers, write those without")
        } else if cell.is_empty() {
            format!("{place} is empty")
        } else if cell.contains(char::REPLACEMENT_CHARACTER) {
            format!("{place}: `{cell}` is not a number in UTF-8; save the file in that encoding")
        } else {
            format!("{place}: `{cell}` is not a number")
        }
    })
}

/// What a sheet with no header could also mean.
fn note_other_readings(sheet: &mut Sheet, rows: &[Row], delimiter: u8) {
    let [first, rest @ ..] = rows else { return };
    let joined = |row: &Row| row.cells.join(&char::from(delimiter).to_string());
    let if_all_are_one_number = |decimal| {
        let is_one = |row: &Row| row.cells.len() > 1 && number(&joined(row), decimal).is_some();
        rows.iter().all(is_one).then(|| format!("line {}, `{}`,", first.line, joined(first)))
    };
    sheet.split_fraction = if_all_are_one_number(',').filter(|_| delimiter == b',');
    sheet.split_thousands = if_all_are_one_number('.').filter(|_| !rest.is_empty());

    // Data can start with 0, 1, 2 as well, but then goes on counting; and pandas writes floats with a point.
    let others = || rest.iter().flat_map(|row| &row.cells);
    let differs = match first.cells.len() {
        1 => others().all(|cell| cell.parse::<i128>().is_err()),
        width => !counts_from(width, others()),
    };
    if counts_from(0, first.cells.iter()) && !rest.is_empty() && differs {
        sheet.doubts.push(format!(
            "line {}, `{}`, was read as data; if it is the header that pandas adds, save with `header=False`",
            first.line,
            joined(first)
        ));
    }
}

pub fn write(header: Option<Vec<String>>, cells: &[String], width: usize, delimiter: u8) -> Result<Vec<u8>, String> {
    // A spreadsheet would run a name from the module that starts like a formula, and a terminal obey its controls.
    let as_text = |name: String| {
        let name = on_one_line(&name);
        if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
    };
    let header: Option<Vec<String>> = header.map(|names| names.into_iter().map(as_text).collect());
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    for row in header.as_deref().into_iter().chain(cells.chunks(width.max(1))) {
        writer.write_record(row).map_err(|why| why.to_string())?;
    }
    writer.into_inner().map_err(|why| why.to_string())
}
