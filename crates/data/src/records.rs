//! The items of a structured array, whose fields are matched to members as a sheet's columns are.

use spirkit_ir::Scalar;

use crate::{Cells, ScalarExt, Table, Wanted};

#[derive(Clone, Debug)]
pub struct Records {
    pub columns: Vec<Column>,
    /// Of one item, above zero.
    pub size: usize,
    pub bytes: Vec<u8>,
}

/// One scalar of each item.
#[derive(Clone, Debug)]
pub struct Column {
    /// Such as `light.colour[2]`.
    pub name: String,
    pub offset: usize,
    /// Or why it cannot be read, which counts only if the column is chosen.
    pub scalar: Result<Scalar, String>,
    pub is_big_endian: bool,
}

impl Column {
    /// Turns a scalar's bits from little-endian into the column's order of bytes, or back.
    #[inline]
    pub fn in_own_order(&self, scalar: Scalar, bits: u64) -> u64 {
        if self.is_big_endian { bits.swap_bytes() >> (64 - scalar.bits) } else { bits }
    }
}

/// The column for each of an element's numbers, with its type.
pub fn choose_columns<'a>(columns: &'a [Column], wanted: &Wanted) -> Result<Vec<(&'a Column, Scalar)>, String> {
    let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    let numeric: Vec<usize> = (0..names.len()).filter(|&at| columns[at].scalar.is_ok()).collect();
    let chosen = wanted.choose(&names, &numeric)?.into_iter().map(|at| &columns[at]);
    chosen.map(|column| Ok((column, column.scalar.clone()?))).collect()
}

impl Records {
    pub fn read(&self, wanted: &Wanted) -> Result<Table, String> {
        let columns = choose_columns(&self.columns, wanted)?;
        let mut cells = Cells::new(&columns.iter().map(|&(_, scalar)| scalar).collect::<Vec<_>>());
        for item in self.bytes.chunks(self.size) {
            for (column, scalar) in &columns {
                cells.push(column.in_own_order(*scalar, scalar.load(item, column.offset as u64)));
            }
        }
        Ok(Table::new(vec![self.bytes.len() / self.size, columns.len()], cells))
    }
}
