//! Splits a sheet's text into rows of cells.

use csv::StringRecord;

/// What spreadsheets, pandas and R put where a number is missing.
const MISSING: [&str; 11] =
    ["na", "n/a", "null", "none", "#n/a", "#value!", "#div/0!", "#num!", "#ref!", "#name?", "#null!"];

/// The most telling first: a comma may also lie within a number, and a space beside any of the others.
const DELIMITERS: [char; 5] = [';', '\t', '|', ',', ' '];

/// All that is left of a comment's line, so that later lines keep their numbers.
const COMMENT: &str = "#";

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub line: usize,
    /// The blank line above it, if there is one.
    pub gap: Option<usize>,
    cells: StringRecord,
}

impl Row {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default().trim().trim_matches('"')
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.width()).map(|column| self.cell(column))
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells().filter(|cell| !cell.is_empty())
    }

    pub fn place(&self, column: usize) -> String {
        format!("line {}, column {}", self.line, column + 1)
    }
}

/// A sheet's text. It is split anew for each pass over it, since cells would take many times its memory.
#[derive(Clone, Debug)]
pub struct Rows {
    text: String,
    pub delimiter: char,
    /// The last comment above the first row, where NumPy puts a header.
    comment: String,
}

impl Rows {
    pub fn new(saved: &str) -> Self {
        // The last is the mark with which DOS ends a file.
        let lines = || saved.trim_end_matches('\u{1a}').lines().flat_map(|line| line.split('\r'));
        let delimiter = {
            // Lines that start with `#` are as a rule comments, so they count only where no other has a number.
            let is_plain = |line: &&str| !line.trim_start().starts_with('#');
            let has_plain = lines().filter(is_plain).any(|line| line.contains(|c: char| c.is_ascii_digit()));
            delimiter(lines().filter(|line| !has_plain || is_plain(line)).map(without_remark))
        };
        let mut text = String::with_capacity(saved.len() + 1);
        let mut comment = "";
        let mut has_rows = false;
        for line in lines() {
            if let Some(words) = as_comment(line, delimiter) {
                if !has_rows {
                    comment = words;
                }
                text.push_str(COMMENT);
            } else if !line.trim().is_empty() || delimiter == '\t' && line.contains('\t') {
                has_rows = true;
                push_cells(&mut text, without_remark(line), delimiter);
            }
            text.push('\n');
        }
        let mut header = String::new();
        push_cells(&mut header, comment, delimiter);
        Self { text, delimiter, comment: header }
    }

    /// The cells of the comment above the first row.
    pub fn comment(&self) -> Row {
        let mut row = Row::default();
        _ = reader(&self.comment, self.delimiter).read_record(&mut row.cells);
        row
    }

    /// Visits each row that is no comment and no blank line, while `visit` gives `true`.
    pub fn each(&self, mut visit: impl FnMut(&Row) -> Result<bool, String>) -> Result<(), String> {
        let mut reader = reader(&self.text, self.delimiter);
        let mut row = Row::default();
        while reader.read_record(&mut row.cells).map_err(|why| why.to_string())? {
            // A record's position is where the one before it ended, ahead of any blank lines.
            let (line, byte) = row.cells.position().map_or((1, 0), |at| (at.line() as usize, at.byte() as usize));
            let blanks = self.text.as_bytes()[byte..].iter().take_while(|&&byte| byte == b'\n').count();
            row.line = line + blanks;
            if blanks > 0 {
                row.gap = Some(line);
            }
            if row.width() == 1 && row.cell(0) == COMMENT {
                continue;
            }
            if !visit(&row)? {
                break;
            }
            row.gap = None;
        }
        Ok(())
    }
}

fn reader(text: &str, delimiter: char) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter as u8).from_reader(text.as_bytes())
}

/// Columns that are lined up with spaces have several between them.
fn push_cells(text: &mut String, line: &str, delimiter: char) {
    if delimiter == ' ' {
        text.push_str(&line.split_whitespace().collect::<Vec<_>>().join(" "));
    } else {
        text.push_str(line);
    }
}

/// What follows the `#` of a comment. A row may start with one too: `#N/A`, a colour, or the heading of row numbers.
fn as_comment(line: &str, delimiter: char) -> Option<&str> {
    let words = line.trim_start().strip_prefix('#')?;
    let has_cells = delimiter != ' ' && words.contains(delimiter) && !words.starts_with([' ', '#']);
    if has_cells || is_missing(line.trim_start().split(delimiter).next()?) { None } else { Some(words) }
}

/// Without a comment that follows the numbers.
fn without_remark(line: &str) -> &str {
    match line.split_once(" # ") {
        Some((numbers, _)) if !numbers.contains('"') && !numbers.ends_with(char::is_alphabetic) => numbers,
        _ => line,
    }
}

/// Judged by the lines that start with numbers, since titles hold anything, and by the last that has a digit.
fn delimiter<'a>(lines: impl Iterator<Item = &'a str>) -> char {
    let rank = |line: &str| {
        let unquoted = line.trim().split('"').step_by(2);
        let ranks = unquoted.filter_map(|part| DELIMITERS.iter().position(|&mark| part.contains(mark)));
        ranks.min().unwrap_or(DELIMITERS.len())
    };
    let (mut best, mut last) = (DELIMITERS.len(), "");
    for line in lines {
        if !line.trim_start_matches(['"', ' ', '\'', '=', '@', '_']).starts_with(char::is_alphabetic) {
            best = best.min(rank(line));
        }
        if line.contains(|c: char| c.is_ascii_digit()) {
            last = line;
        }
    }
    DELIMITERS.get(best.min(rank(last))).copied().unwrap_or('\t')
}

/// Whether a cell stands for a number that is not there.
pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}
