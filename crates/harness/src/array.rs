//! Arrays that belong to the caller, and that a run changes.

use spirkit_data::{Cells, Column, Records, ScalarExt, Table, Value};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_runtime::BufferRange;

/// Items in C order, with no gaps. Clones share the memory.
#[derive(Clone, Debug)]
pub struct HostArray {
    pub range: BufferRange,
    pub shape: Vec<usize>,
    pub item: Item,
}

#[derive(Clone, Debug)]
pub enum Item {
    /// A byte of the shader's own layout.
    Byte,
    Number(Scalar),
    /// A record of this many bytes, above zero.
    Fields(Vec<Column>, usize),
}

pub(crate) const BYTE: Scalar = Scalar { kind: ScalarKind::Unsigned, bits: 8 };

impl HostArray {
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let (own, other) = (self.range.span(), other.range.span());
        (own.as_ptr(), own.len()) == (other.as_ptr(), other.len())
    }

    /// A copy.
    pub(crate) fn to_value(&self) -> Value {
        let bytes = self.range.span().to_vec();
        match &self.item {
            Item::Byte => Value::Bytes(bytes),
            Item::Number(scalar) => Value::Table(Table::new(self.shape.clone(), Cells::Packed(*scalar, bytes))),
            Item::Fields(columns, size) => Value::Records(Records { columns: columns.clone(), size: *size, bytes }),
        }
    }

    /// Replaces these fields of each record with a table's numbers, none of which may change.
    pub(crate) fn store_fields(&self, size: usize, columns: &[(&Column, Scalar)], table: Table) -> Result<(), String> {
        let exact = table.exactly_as(&columns.iter().map(|&(_, scalar)| scalar).collect::<Vec<_>>())?;
        let places = (0..).step_by(size).flat_map(|record: usize| columns.iter().map(move |it| (record, it)));
        for (index, (record, &(column, scalar))) in (0..exact.count()).zip(places) {
            let bits = column.in_own_order(scalar, exact.cells.bits(index));
            self.range.span().store((record + column.offset) as u64, scalar.size(), bits);
        }
        Ok(())
    }
}
