//! Sheets of numbers, as spreadsheets, pandas and NumPy save them.
//!
//! Below the header every row is data, or an error that names its cell. Without a header, so is every column.

mod header;
mod numerals;
mod rows;

use spirkit_ir::ScalarKind;
use spirkit_text::on_one_line;

use self::header::{Top, counts_from, heads_an_index};
use self::numerals::{DecimalMark, is_number, number};
use self::rows::{Row, Rows, is_missing};
use super::{Doubts, Number, Table, TableBuilder, Wanted};

/// What a row of totals is labelled.
const TOTALS: [&str; 9] = ["total", "totals", "subtotal", "grand total", "sum", "mean", "average", "summe", "gesamt"];

/// The text of a CSV file. What is in it depends on the type that it is read for.
#[derive(Clone, Debug)]
pub struct Sheet(Rows);

/// What a first pass over the data shows.
#[derive(Default)]
struct Survey {
    rows: usize,
    /// The first two.
    leading: Vec<Row>,
    /// For each column, whether any cell is filled, and whether any holds a number or stands for one.
    filled: Vec<bool>,
    numeric: Vec<bool>,
    has_fractions: bool,
    /// Whether some row cannot be one number with a decimal comma; the same with thousands separators.
    rules_out_fraction: bool,
    rules_out_thousands: bool,
    /// The line of the last row that is not empty.
    end: usize,
}

/// A sheet whose header and decimal mark are known.
struct Reader<'a> {
    rows: &'a Rows,
    top: Top,
    survey: Survey,
    decimal: char,
}

impl Sheet {
    pub(super) fn new(text: &str) -> Self {
        Self(Rows::new(text))
    }

    /// The columns that suit `wanted`, as its types.
    pub fn read(&self, wanted: &Wanted, doubts: &mut Doubts) -> Result<Table, String> {
        let reader = Reader::new(&self.0, wanted)?;
        if wanted.is_single && reader.survey.numeric == [false, true] {
            return reader.by_labels(wanted, doubts);
        }
        let columns = reader.columns(wanted, doubts)?;
        let mut table = TableBuilder::new(&wanted.scalars, doubts);
        reader.each_row(|row| {
            reader.check_row(row, &columns)?;
            columns.iter().try_for_each(|&column| table.push(reader.number(row, column)?, || row.place(column)))
        })?;
        let table = table.finish(vec![reader.survey.rows, columns.len()]);
        reader.check_end(columns.len(), doubts)?;
        Ok(table)
    }
}

impl Survey {
    fn add(&mut self, row: &Row, delimiter: char) {
        if self.leading.len() < 2 {
            self.leading.push(row.clone());
        }
        let width = self.filled.len().max(row.width());
        self.filled.resize(width, false);
        self.numeric.resize(width, false);
        for (column, cell) in row.cells().enumerate() {
            self.filled[column] |= !cell.is_empty();
            self.numeric[column] = self.numeric[column] || is_number(cell) || is_missing(cell);
            self.has_fractions |= cell.contains('.');
        }
        if !(self.rules_out_fraction && self.rules_out_thousands) {
            let is_one = |decimal| row.width() > 1 && number(&joined(row, delimiter), decimal).is_some();
            self.rules_out_fraction |= delimiter != ',' || !is_one(',');
            self.rules_out_thousands |= !is_one('.');
        }
    }
}

impl<'a> Reader<'a> {
    fn new(rows: &'a Rows, wanted: &Wanted) -> Result<Self, String> {
        let top = header::find(rows, wanted)?;
        let mut survey = Survey::default();
        let mut decimal = DecimalMark::default();
        let mut count = 0;
        rows.each(|row| {
            count += usize::from(row.line >= top.start);
            if row.line >= top.start && row.filled().next().is_some() {
                (survey.rows, survey.end) = (count, row.line);
                survey.add(row, rows.delimiter);
                row.cells().for_each(|cell| decimal.weigh(row.line, cell, rows.delimiter));
            }
            Ok(true)
        })?;
        if survey.rows == 0 {
            return Err("there are no rows of numbers".into());
        }
        Ok(Self { rows, top, survey, decimal: decimal.settle()? })
    }

    fn each_row(&self, mut visit: impl FnMut(&Row) -> Result<(), String>) -> Result<(), String> {
        self.rows.each(|row| {
            if (self.top.start..=self.survey.end).contains(&row.line) {
                visit(row)?;
            }
            Ok(true)
        })
    }

    fn columns(&self, wanted: &Wanted, doubts: &mut Doubts) -> Result<Vec<usize>, String> {
        let Survey { filled, numeric, .. } = &self.survey;
        let Some(header) = &self.top.header else {
            self.check_other_readings(wanted, doubts)?;
            return Ok((0..filled.len()).filter(|&column| filled[column]).collect());
        };
        // pandas gives that name to an index that it has read back.
        let is_index = |column| column == 0 && heads_an_index(header) || header.cell(column).starts_with("Unnamed: 0");
        let width = header.width().min(numeric.len());
        let data: Vec<usize> = (0..width).filter(|&column| numeric[column] && !is_index(column)).collect();
        wanted.choose(&header.cells().collect::<Vec<_>>(), &data)
    }

    /// With no header, the columns may really be the parts of one number, or the first row may be pandas' header.
    fn check_other_readings(&self, wanted: &Wanted, doubts: &mut Doubts) -> Result<(), String> {
        let (survey, first) = (&self.survey, &self.survey.leading[0]);
        let line = format!("line {}, `{}`,", first.line, joined(first, self.rows.delimiter));
        let has_floats = wanted.scalars.iter().any(|scalar| scalar.kind == ScalarKind::Float);
        if wanted.is_scalar() && has_floats && !survey.rules_out_fraction {
            return Err(format!("{line} could be two numbers or one with a decimal comma; write decimal points"));
        }
        let Some(second) = survey.leading.get(1) else { return Ok(()) };
        if wanted.is_scalar() && !survey.rules_out_thousands {
            return Err(format!(
                "{line} could be several numbers or one with thousands separators; leave those out, or part the \
                 columns with tabs"
            ));
        }
        // Data can start with 0, 1, 2 as well. As a rule it then goes on counting, or is indices.
        if counts_from(0, first.cells()) && !counts_from(first.width(), second.cells()) {
            if has_floats || survey.has_fractions {
                return Err(format!(
                    "{line} could be data or the header that pandas adds; save with `header=False`, or write `0.0`"
                ));
            }
            doubts.add(format!(
                "{line} was read as data; if it is the header that pandas adds, save with `header=False`"
            ));
        }
        Ok(())
    }

    /// Refuses a row that is plainly no data, or has swallowed or lost some.
    fn check_row(&self, row: &Row, columns: &[usize]) -> Result<(), String> {
        if let Some(line) = row.gap
            && self.survey.filled.len() == 1
            && row.line > self.survey.leading[0].line
        {
            return Err(format!("line {line} is empty, where a number is needed"));
        }
        let headings = self.top.header.as_ref().map_or(usize::MAX, Row::width);
        if row.width() == columns.len() && row.width() <= headings {
            return Ok(());
        }
        for (column, cell) in row.cells().enumerate() {
            if column >= headings && !cell.is_empty() {
                return Err(format!(
                    "{}: `{cell}` has no heading; if that is the rest of a number with a decimal comma, write points",
                    row.place(column)
                ));
            }
            if TOTALS.iter().any(|word| word.eq_ignore_ascii_case(cell.trim_end_matches(':'))) {
                return Err(format!("{}: `{cell}` marks a row of totals; delete the row", row.place(column)));
            }
            if cell.lines().skip(1).any(|line| line.split(self.rows.delimiter).skip(1).any(is_number)) {
                return Err(format!("{} opens a quotation that takes in the rows below it", row.place(column)));
            }
        }
        Ok(())
    }

    /// Spreadsheets leave rows of delimiters below the data, and pandas writes the same for a row of missing values.
    fn check_end(&self, columns: usize, doubts: &mut Doubts) -> Result<(), String> {
        self.rows.each(|row| {
            if row.line <= self.survey.end {
                return Ok(true);
            }
            if columns == 1 && row.width() == 1 {
                return Err(format!("{} is empty", row.place(0)));
            }
            doubts.add(format!("line {} has only empty cells, and was taken for the end", row.line));
            Ok(false)
        })
    }

    /// Rows of a member's name and its value.
    fn by_labels(&self, wanted: &Wanted, doubts: &mut Doubts) -> Result<Table, String> {
        let mut rows = Vec::new();
        self.each_row(|row| {
            rows.push(row.clone());
            Ok(())
        })?;
        let labels: Vec<&str> = rows.iter().map(|row| row.cell(0)).collect();
        let found = wanted.find(&labels)?.ok_or_else(|| wanted.mismatch("rows", &labels))?;
        let mut table = TableBuilder::new(&wanted.scalars, doubts);
        for row in found.iter().map(|&at| &rows[at]) {
            table.push(self.number(row, 1)?, || row.place(1))?;
        }
        Ok(table.finish(vec![found.len()]))
    }

    fn number(&self, row: &Row, column: usize) -> Result<Number, String> {
        let cell = row.cell(column);
        number(cell, self.decimal).ok_or_else(|| {
            let place = row.place(column);
            if column >= row.width() && self.rows.delimiter == ',' {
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
}

fn joined(row: &Row, delimiter: char) -> String {
    row.cells().collect::<Vec<_>>().join(&delimiter.to_string())
}

/// Writes a sheet, cell by cell.
pub struct SheetWriter {
    writer: csv::Writer<Vec<u8>>,
    width: usize,
    column: usize,
}

impl SheetWriter {
    const IN_MEMORY: &str = "rows of one width can be written to memory";

    pub fn new(header: Option<Vec<String>>, width: usize, delimiter: u8) -> Self {
        let writer = csv::WriterBuilder::new().delimiter(delimiter).flexible(true).from_writer(Vec::new());
        let mut sheet = Self { writer, width: width.max(1), column: 0 };
        for name in header.into_iter().flatten() {
            // A spreadsheet would run a name that starts like a formula, and a terminal obey its controls.
            let name = on_one_line(&name);
            let is_formula = name.trim_start().starts_with(['=', '+', '-', '@']);
            sheet.push(&if is_formula { format!("'{name}") } else { name });
        }
        sheet
    }

    pub fn push(&mut self, cell: &str) {
        self.writer.write_field(cell).expect(Self::IN_MEMORY);
        self.column = (self.column + 1) % self.width;
        if self.column == 0 {
            self.writer.write_record(None::<&[u8]>).expect(Self::IN_MEMORY);
        }
    }

    pub fn finish(self) -> Vec<u8> {
        self.writer.into_inner().expect(Self::IN_MEMORY)
    }
}
