//! Splits a sheet's text into rows of cells.

/// What spreadsheets, pandas and R put where a number is missing.
const MISSING: [&str; 11] =
    ["na", "n/a", "null", "none", "#n/a", "#value!", "#div/0!", "#num!", "#ref!", "#name?", "#null!"];

pub struct Row {
    pub line: usize,
    pub cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

/// A line with no cell filled.
pub struct Gap {
    pub line: usize,
    /// Whether it has quotes or delimiters, and so may be a row of missing values.
    pub has_cells: bool,
}

/// A sheet's text, split.
pub struct Rows {
    pub delimiter: u8,
    /// Without blank ones.
    pub rows: Vec<Row>,
    pub gaps: Vec<Gap>,
    /// The last comment before the first row, where NumPy puts a header.
    pub comment: Option<Row>,
}

pub fn split(text: &str) -> Result<Rows, String> {
    // The last is the mark with which DOS ends a file.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{1a}', "");
    let code: Vec<&str> = text.lines().map(|line| split_comment(line).0).collect();
    let delimiter = delimiter(&code);
    let rows = records(&code.join("\n"), delimiter)?;
    let lines: Vec<&str> = text.lines().collect();
    let is_blank = |text: &str| text.chars().all(|c| c.is_whitespace() || "\",;".contains(c));
    let blanks = (1..).zip(&lines).filter(|(_, text)| is_blank(text));
    let gaps = blanks.map(|(line, text)| Gap { line, has_cells: !text.trim().is_empty() }).collect();
    let above = lines.iter().take(rows.first().map_or(0, |row| row.line - 1));
    let comment = above.filter_map(|line| split_comment(line).1).next_back().unwrap_or_default();
    Ok(Rows { delimiter, rows, gaps, comment: records(comment, delimiter)?.pop() })
}

/// A `#` also starts a spreadsheet's error values, and heads a column of row numbers.
fn split_comment(line: &str) -> (&str, Option<&str>) {
    let first_cell = line.trim_start().split([',', ';', '\t', '|']).next().unwrap_or_default();
    let is_cell = first_cell == "#" && line.trim() != "#" || is_missing(first_cell);
    match (line.trim_start().strip_prefix('#'), line.split_once(" # ")) {
        (Some(comment), _) if !is_cell => ("", Some(comment)),
        (_, Some((code, _))) if !code.contains('"') && !code.ends_with(char::is_alphabetic) => (code, None),
        _ => (line, None),
    }
}

/// Judged by the lines that start with numbers, since titles hold anything, and by the last that has a digit.
fn delimiter(lines: &[&str]) -> u8 {
    let starts_with_word =
        |line: &str| line.trim_start_matches(['"', ' ', '\'', '=', '@', '_']).starts_with(char::is_alphabetic);
    let last = lines.iter().rfind(|line| line.contains(|c: char| c.is_ascii_digit()));
    let telling = lines.iter().filter(|line| !starts_with_word(line)).chain(last);
    let unquoted: String = telling.flat_map(|line| line.trim().split('"').step_by(2)).collect();
    b";\t|, ".iter().copied().find(|&mark| unquoted.contains(char::from(mark))).unwrap_or(b'\t')
}

fn records(text: &str, delimiter: u8) -> Result<Vec<Row>, String> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for record in reader.into_records() {
        let record = record.map_err(|why| why.to_string())?;
        let cells = record.iter().map(|cell| cell.trim().trim_matches('"').replace('\u{2212}', "-"));
        let cells = cells.filter(|cell| delimiter != b' ' || !cell.is_empty()).collect();
        // A record's position is where the one before it ended, ahead of any blank lines.
        let line = record.position().map_or(1, |at| {
            at.line() as usize + text.as_bytes()[at.byte() as usize..].iter().take_while(|&&byte| byte == b'\n').count()
        });
        rows.extend(Some(Row { line, cells }).filter(|row| row.filled().next().is_some()));
    }
    Ok(rows)
}

/// Whether a cell stands for a number that is not there.
pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}
