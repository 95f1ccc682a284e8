//! Columns of numbers, and the choice among them that a shader's type makes.

use std::collections::HashMap;

use super::{Cells, Number, Source, Table};
use crate::interface::list;

/// The columns of a CSV file, or the fields of a structured array.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub(super) columns: Vec<Column>,
    pub(super) rows: usize,
    /// Whether the headings come from a comment, which may as well be about something else.
    pub(super) has_loose_headings: bool,
    /// What the first column of words calls each row.
    pub(super) labels: Vec<String>,
    /// A line that could as well be one number with a decimal comma, when all lines could.
    pub(super) split_fraction: Option<String>,
    /// The same for one number with thousands separators.
    pub(super) split_thousands: Option<String>,
    /// Warnings about how the file was read.
    pub(super) doubts: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub heading: Option<String>,
    /// One for each row. A fault counts only if the column is chosen.
    pub numbers: Result<Vec<Number>, String>,
    /// False for labels, row numbers and blanks, which only their heading can choose.
    pub is_data: bool,
}

/// The element of a shader's type that each row is for.
#[derive(Default)]
pub(crate) struct Wanted {
    /// One for each of its numbers; for a scalar, its array's name. Empty where any columns will do.
    pub names: Vec<String>,
    /// Whether it is a single float.
    pub is_float: bool,
}

impl Sheet {
    /// The columns that suit `wanted`, by their headings if those name it and else in their order.
    pub(crate) fn choose(&self, wanted: &Wanted, doubts: &mut Vec<String>) -> Result<Table, String> {
        doubts.extend_from_slice(&self.doubts);
        let headings: Vec<&str> = self.columns.iter().map(|it| it.heading.as_deref().unwrap_or_default()).collect();
        let found = positions(&wanted.names, &headings)?;
        if let Some(all) = found.iter().copied().collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) {
            return self.table(&all);
        }
        let mut data: Vec<usize> = (0..self.columns.len()).filter(|&at| self.columns[at].is_data).collect();
        let is_headed = !self.has_loose_headings && data.iter().all(|&at| !headings[at].is_empty());
        let is_in_order =
            found.len() == data.len() && found.iter().zip(&data).all(|(found, &at)| found.is_none_or(|it| it == at));
        let is_list = data.len() == 1 && found.iter().all(Option::is_none);
        if is_list {
            return self.by_labels(data[0], &wanted.names);
        }
        if is_headed && !is_in_order && !found.is_empty() {
            let (wanted, found) = (list(&wanted.names), list(data.iter().map(|&at| headings[at])));
            return Err(format!("expected the columns {wanted}, found {found}; rename them, or save only those"));
        }
        if !is_headed {
            self.weigh_unheaded(wanted, &mut data, doubts)?;
        }
        self.table(&data)
    }

    /// With no header, columns may really be the parts of one number, or the first may only count the rows.
    fn weigh_unheaded(&self, wanted: &Wanted, data: &mut Vec<usize>, doubts: &mut Vec<String>) -> Result<(), String> {
        let width = wanted.names.len();
        if let Some(line) = self.split_fraction.as_ref().filter(|_| wanted.is_float) {
            return Err(format!("{line} could be two numbers or one with a decimal comma; write decimal points"));
        }
        if let Some(line) = self.split_thousands.as_ref().filter(|_| width == 1) {
            doubts.push(format!("{line} was read as several numbers; if it is one, leave out the separators"));
        }
        let Some(&first) = data.first().filter(|&&first| self.columns[first].counts_rows()) else { return Ok(()) };
        if width > 1 && data.len() == width + 1 {
            doubts.push(format!("column {} was skipped, since it counts the rows", first + 1));
            data.remove(0);
        } else if width > 0 && data.len() > width && self.rows > 2 {
            doubts.push(format!("column {} was read as data, though it counts the rows; add a header", first + 1));
        }
        Ok(())
    }

    /// One column, whose rows may be labelled with the names of members.
    fn by_labels(&self, column: usize, names: &[String]) -> Result<Table, String> {
        let labels: Vec<&str> = self.labels.iter().map(String::as_str).collect();
        let (table, found) =
            (self.table(&[column])?, if names.len() > 1 { positions(names, &labels)? } else { vec![] });
        if found.iter().all(Option::is_none) {
            return Ok(table);
        }
        let numbers = found.into_iter().map(|row| Some(table.number(row?))).collect::<Option<_>>();
        let numbers = numbers.ok_or_else(|| format!("expected the rows {}, found {}", list(names), list(labels)))?;
        Ok(Table { shape: vec![names.len()], cells: Cells::Parsed(numbers), source: Source::Array })
    }

    fn table(&self, chosen: &[usize]) -> Result<Table, String> {
        let columns = chosen.iter().map(|&at| self.columns[at].numbers.as_ref()).collect::<Result<Vec<_>, _>>()?;
        let numbers = (0..self.rows).flat_map(|row| columns.iter().map(move |column| column[row])).collect();
        Ok(Table { shape: vec![self.rows, chosen.len()], cells: Cells::Parsed(numbers), source: Source::Array })
    }
}

impl Column {
    /// Whether it holds the integers from 0 or from 1.
    pub fn counts_rows(&self) -> bool {
        let Ok(numbers @ [Number::Integer(first @ (0 | 1)), _, ..]) = self.numbers.as_deref() else { return false };
        numbers.iter().zip(*first..).all(|(&number, count)| number == Number::Integer(count))
    }
}

/// Where each name is among the headings: as it is spelt, or else as [`loosely`] spelt.
fn positions(names: &[String], headings: &[&str]) -> Result<Vec<Option<usize>>, String> {
    let (exact, loose) = (index(headings, str::to_owned), index(headings, loosely));
    let position = |name: &String| match exact.get(name).or_else(|| loose.get(&loosely(name))) {
        Some(None) => Err(format!("`{name}` is named more than once")),
        found => Ok(found.copied().flatten()),
    };
    names.iter().map(position).collect()
}

/// The position of each heading by its key, or `None` where two share that.
fn index(headings: &[&str], key: fn(&str) -> String) -> HashMap<String, Option<usize>> {
    let mut positions = HashMap::new();
    for (at, key) in headings.iter().map(|heading| key(heading)).enumerate().filter(|(_, key)| !key.is_empty()) {
        positions.entry(key).and_modify(|position| *position = None).or_insert(Some(at));
    }
    positions
}

/// The same for `position.x`, `Position X (m)`, `position_x` and `position[0]`.
fn loosely(name: &str) -> String {
    let name = name.split_once('(').map_or(name, |(before_unit, _)| before_unit).to_lowercase();
    let mut words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if let [_, .., last] = &mut words[..] {
        let axes = [("x", "0"), ("y", "1"), ("z", "2"), ("w", "3")];
        *last = axes.iter().find(|(letter, _)| letter == last).map_or(*last, |(_, index)| index);
    }
    words.concat()
}
