//! A table that has no type of a shader behind it, as a data file.

use crate::{FileFormat, ScalarExt, SheetWriter, Table, npy};

impl Table {
    /// A sheet has a row for each index of the outermost dimension, and a `.bin` no padding.
    pub fn file(&self, format: FileFormat) -> Result<Vec<u8>, String> {
        let sheet = |delimiter| {
            let mut sheet = SheetWriter::new(None, self.shape.iter().skip(1).product(), delimiter);
            (0..self.count()).for_each(|index| sheet.push(&self.show(index)));
            sheet.finish()
        };
        let bytes = |index| self.cells.bits(index).to_le_bytes().into_iter().take(self.cells.scalar(index).size());
        Ok(match format {
            FileFormat::Npy => npy::write(self)?,
            FileFormat::Bin => (0..self.count()).flat_map(bytes).collect(),
            FileFormat::Csv => sheet(b','),
            FileFormat::Tsv => sheet(b'\t'),
            FileFormat::Json => (self.json(&self.shape, 0) + "\n").into_bytes(),
            FileFormat::Png => return Err("it is no picture".into()),
        })
    }

    fn show(&self, index: usize) -> String {
        self.cells.scalar(index).show(self.cells.bits(index))
    }

    /// The part of this shape that starts at a cell. JSON has no infinities or NaNs, so those are strings.
    fn json(&self, shape: &[usize], first: usize) -> String {
        let [length, inner @ ..] = shape else {
            return if self.number(first).to_f64().is_finite() {
                self.show(first)
            } else {
                format!("\"{}\"", self.show(first))
            };
        };
        let stride: usize = inner.iter().product();
        let parts: Vec<String> = (0..*length).map(|at| self.json(inner, first + at * stride)).collect();
        format!("[{}]", parts.join(", "))
    }
}
