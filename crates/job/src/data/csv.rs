//! Sheets of numbers, as spreadsheets, pandas and NumPy save them.

use super::table::{Cells, Source};
use super::{Number, Table};

struct Row {
    line: u64,
    cells: Vec<String>,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &String> + Clone {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }
}

/// Skips titles, comments, blank rows and columns, columns of labels, and an unnamed column of row numbers.
pub fn read(text: &str) -> Result<Table, String> {
    if text.contains('\0') {
        return Err("this is not text in UTF-8, or in UTF-16 with a byte order mark".into());
    }
    let delimiter = delimiter(text);
    let mut rows = split(text, delimiter)?;
    let usual = rows.last().map_or(0, |row| row.filled().count());
    let start = rows.iter().position(|row| !is_heading(row, usual)).unwrap_or(rows.len());
    let mut header = rows.drain(..start).next_back();
    let holds_number = |row: &&Row| {
        row.filled().flat_map(|cell| cell.split(' ')).any(|word| word.parse::<f64>().is_ok_and(f64::is_finite))
    };
    let doubt = header.iter().filter(|row| row.filled().count() == usual).find(holds_number);
    let doubt = doubt.map(|row| format!("line {} was taken for a heading, though it holds a number", row.line));
    let Some(first) = rows.first() else { return Err("there are no rows of numbers".into()) };
    // pandas numbers unnamed columns, and leaves the index's heading blank.
    if first.cells.len() > 1 && first.cells[0].is_empty() && counts_up(rows[1..].iter().map(|row| &row.cells[0])) {
        header = Some(rows.remove(0));
    }

    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let heading = |column: usize| header.as_ref().and_then(|header| header.cells.get(column));
    let mut columns: Vec<usize> = (0..width)
        .filter(|&at| rows.iter().any(|row| row.cells.get(at).is_some_and(|cell| !cell.is_empty() && !is_label(cell))))
        .collect();
    if width > 1 && heading(0).is_some_and(String::is_empty) && counts_up(rows.iter().map(|row| &row.cells[0])) {
        columns.remove(0);
    }

    let decimal = decimal_mark(&rows, delimiter)?;
    let mut numbers = Vec::new();
    for row in &rows {
        for &column in &columns {
            let place = || format!("line {}, column {}", row.line, column + 1);
            let Some(cell) = row.cells.get(column).filter(|cell| !cell.is_empty()) else {
                let hint = if delimiter == b',' { "; if the commas are decimal, write points instead" } else { "" };
                return Err(format!("{} is empty, unlike other rows{hint}", place()));
            };
            numbers.push(number(cell, decimal).ok_or_else(|| format!("{}: `{cell}` is not a number", place()))?);
        }
    }
    let names: Option<Vec<String>> = columns.iter().map(|&column| heading(column).cloned()).collect();
    let header = names.filter(|names| names.iter().all(|name| !name.is_empty() && Number::parse(name).is_none()));
    let could_be_one = |row: &Row| matches!(&row.cells[..], [whole, part] if is_integer(whole) && is_digits(part));
    let ambiguous = (delimiter == b',' && header.is_none() && rows.iter().all(could_be_one))
        .then(|| format!("line {}, `{}`,", rows[0].line, rows[0].cells.join(",")));
    let source = Source::Sheet { header, ambiguous, doubt };
    Ok(Table { shape: vec![rows.len(), columns.len()], cells: Cells::Parsed(numbers), source })
}

/// Judged by the lines that start with numbers, since titles hold anything, and by the last that has a digit.
fn delimiter(text: &str) -> u8 {
    let has_digit = |line: &&str| line.contains(|c: char| c.is_ascii_digit());
    let starts_with_word =
        |line: &&str| line.trim_start_matches(['"', ' ']).starts_with(|c: char| c.is_alphabetic() || c == '#');
    let lines = || text.split(['\n', '\r']);
    let lines = lines()
        .filter(|line| !starts_with_word(line))
        .chain(lines().rfind(has_digit).filter(|line| !line.starts_with('#')));
    let unquoted: String = lines.flat_map(|line| line.trim().split('"').step_by(2)).collect();
    b";\t|, ".iter().copied().find(|&mark| unquoted.contains(char::from(mark))).unwrap_or(b'\t')
}

fn split(text: &str, delimiter: u8) -> Result<Vec<Row>, String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for record in reader.into_records() {
        let record = record.map_err(|why| why.to_string())?;
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"').replace('\u{2212}', "-"));
        let cells: Vec<String> = cells.filter(|cell| delimiter != b' ' || !cell.is_empty()).collect();
        // A record's position is where the one before it ended, ahead of any blank lines.
        let line = record.position().map_or(0, |at| {
            at.line() + text.as_bytes()[at.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count() as u64
        });
        // A lone `""` is how a missing value is written in a single column.
        let is_missing = record.len() == 1 && record[0].is_empty();
        if is_missing {
            return Err(format!("line {line} is empty, where a number is needed"));
        }
        if cells.iter().any(|cell| !cell.is_empty() && cell != "\u{1a}")
            && !cells[0].starts_with("# ")
            && cells[0] != "#"
        {
            rows.push(Row { line, cells });
        }
    }
    Ok(rows)
}

/// Whether it starts with a word, rather than with a number, a mistyped one or a missing one.
fn is_words(cell: &str) -> bool {
    const MISSING: [&str; 8] = ["na", "n/a", "#n/a", "null", "none", "#value!", "#div/0!", "#num!"];
    cell.trim_start_matches(['#', '\'', '_', '[', '(']).starts_with(char::is_alphabetic)
        && Number::parse(cell).is_none()
        && !MISSING.contains(&cell.to_lowercase().as_str())
}

fn is_label(cell: &str) -> bool {
    is_words(cell) && !cell.contains(|letter: char| letter.is_ascii_digit())
}

/// A row of the usual width that holds a number is data, whatever it starts with.
fn is_heading(row: &Row, usual: usize) -> bool {
    let holds_number = row.filled().any(|cell| number(cell, '.').or(number(cell, ',')).is_some());
    row.filled().next().is_some_and(|cell| is_words(cell)) && !(holds_number && row.filled().count() == usual)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_integer(text: &str) -> bool {
    is_digits(text.strip_prefix(['-', '+']).unwrap_or(text))
}

/// Whether the cells count from 0 or from 1.
fn counts_up<'a>(cells: impl Iterator<Item = &'a String> + Clone) -> bool {
    let from = |first: usize| cells.clone().zip(first..).all(|(cell, count)| cell.parse() == Ok(count));
    cells.clone().next().is_some() && (from(0) || from(1))
}

/// Whether `text` is digits in groups of three, such as `12,345`.
fn is_grouped(text: &str, mark: char) -> bool {
    let mut groups = text.strip_prefix(['-', '+']).unwrap_or(text).split(mark);
    groups.next().is_some_and(|first| is_digits(first) && first.len() <= 3 && !first.starts_with('0'))
        && groups.all(|group| is_digits(group) && group.len() == 3)
}

/// The first number that can be read only one way settles it for the sheet.
fn decimal_mark(rows: &[Row], delimiter: u8) -> Result<char, String> {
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

fn number(cell: &str, decimal: char) -> Option<Number> {
    if !cell.contains(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}']) {
        return Number::parse(cell);
    }
    let (whole, fraction) = cell.split_once(decimal).map_or((cell, None), |(whole, fraction)| (whole, Some(fraction)));
    let whole = match whole.chars().find(|mark| ".,' \u{a0}\u{202f}".contains(*mark)) {
        Some(mark) => is_grouped(whole, mark).then(|| whole.replace(mark, ""))?,
        None => whole.to_owned(),
    };
    Number::parse(&fraction.map_or(whole.clone(), |fraction| format!("{whole}.{fraction}")))
}

pub fn write(header: Option<Vec<String>>, cells: &[String], width: usize, delimiter: u8) -> Result<Vec<u8>, String> {
    // A spreadsheet would run a name from the module that starts like a formula.
    let as_text =
        |name: String| if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{name}") } else { name };
    let header: Option<Vec<String>> = header.map(|names| names.into_iter().map(as_text).collect());
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    for row in header.as_deref().into_iter().chain(cells.chunks(width.max(1))) {
        writer.write_record(row).map_err(|why| why.to_string())?;
    }
    writer.into_inner().map_err(|why| why.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sheets_are_read_however_they_were_saved() {
        for text in [
            "1.5,-2\n1000.25,4\n",
            "x,y\r\n1.5,-2\r\n\r\n1000.25,4,\r\n,,\r\n",
            "Readings, 3 May; raw\n\nx;y\n1,5;-2\n1.000,25;4",
            "sep=;\n1,5;\u{2212}2\n1 000,25;4",
            "\"1.5\", \"-2\"\r\"1,000.25\",\"4\"\r",
            "# x y\n1.5e+00  -2.0e+00\n 1.00025e+03 4\n",
            "name,x,y,state\nfirst,1.5,-2,seen\nsecond,1000.25,4,lost\n",
            ",0,1\n0,1.5,-2\n1,1000.25,4\n",
            "\tx\ty\n1\t1,5\t-2\n2\t1000,25\t4\n",
        ] {
            let table = read(text).unwrap_or_else(|why| panic!("{text:?}: {why}"));
            assert_eq!(table.to_vec::<[f32; 2]>().unwrap(), [[1.5, -2.0], [1000.25, 4.0]], "{text:?}");
        }
    }

    #[test]
    fn doubts_are_named() {
        for (text, message) in [
            ("1;1,234\n2;5,678\n", "line 1: `1,234` could have a decimal mark"),
            ("1,5\n\n2\n", "line 3, column 2 is empty"),
            ("N/A\n2\n", "line 1, column 1: `N/A` is not a number"),
            ("1\n2\nTotal\n", "line 3, column 1: `Total` is not a number"),
            ("1.5;2,5\n", "`2,5` is not a number"),
            ("x,y\nabout 1,2\n3,4\n", "line 2, column 1: `about 1` is not a number"),
            ("x\n1\n\"\"\n2\n", "line 3 is empty"),
            ("x\n", "no rows of numbers"),
        ] {
            assert!(read(text).unwrap_err().contains(message), "{text:?}: {:?}", read(text));
        }
    }
}
