//! NumPy's array files.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};
use spirkit_ir::{Scalar, ScalarKind};

use super::sheet::Column;
use super::{Cells, ScalarExt, Sheet, Table, Value};
use crate::interface::join;

const KINDS: [(TypeChar, ScalarKind); 4] = [
    (TypeChar::Uint, ScalarKind::Unsigned),
    (TypeChar::Int, ScalarKind::Signed),
    (TypeChar::Float, ScalarKind::Float),
    (TypeChar::Bool, ScalarKind::Unsigned),
];

/// A plain array gives a table, and a structured one a sheet.
pub fn read(mut bytes: &[u8]) -> Result<Value, String> {
    let header = NpyHeader::from_reader(&mut bytes).map_err(|why| format!("not a NumPy array: {why}"))?;
    let dtype = header.dtype();
    let size = dtype.num_bytes().filter(|&size| size > 0).ok_or_else(|| unsupported(&dtype))?;
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let needed = shape.iter().fold(size, |bytes, &length| bytes.saturating_mul(length));
    if bytes.len() != needed {
        return Err(format!("an array of shape {shape:?} takes {needed} bytes, and the file holds {}", bytes.len()));
    }
    let items = if header.order() == Order::Fortran { to_c_order(bytes, &shape, size) } else { bytes.to_vec() };
    if !matches!(dtype, DType::Record(_)) {
        return numbers(&dtype, shape, items).map(Value::Table);
    }
    // With no items, the file's size would not bound the number of fields.
    if items.is_empty() {
        return Ok(Value::Table(Table::from_slice::<u8>(&[])));
    }
    let mut records = Records { items: &items, size, offset: 0, columns: Vec::new() };
    records.add_columns("", &dtype);
    Ok(Value::Sheet(Sheet { columns: records.columns, rows: items.len() / size, ..Sheet::default() }))
}

fn unsupported(dtype: &DType) -> String {
    format!("the dtype {} is no integer or float of up to 64 bits; convert it with `astype`", dtype.descr())
}

fn numbers(dtype: &DType, shape: Vec<usize>, mut cells: Vec<u8>) -> Result<Table, String> {
    let DType::Plain(plain) = dtype else { return Err(unsupported(dtype)) };
    let kind = KINDS.iter().find(|(letter, _)| *letter == plain.type_char());
    let (&(_, kind), size) = kind.zip(plain.num_bytes().filter(|&size| size <= 8)).ok_or_else(|| unsupported(dtype))?;
    if plain.endianness() == Endianness::Big {
        cells.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    Ok(Table::packed(shape, Scalar { kind, bits: 8 * size as u8 }, cells))
}

/// The items of a structured array, while they are split into columns.
struct Records<'a> {
    items: &'a [u8],
    size: usize,
    /// Of the next field within an item.
    offset: usize,
    columns: Vec<Column>,
}

impl Records<'_> {
    /// Adds one for each scalar of a field, under a name such as `light.colour[2]`.
    fn add_columns(&mut self, name: &str, dtype: &DType) {
        match (dtype, dtype.num_bytes().unwrap_or(0)) {
            (_, 0) => {}
            (DType::Record(fields), _) => {
                fields.iter().for_each(|it| self.add_columns(&join(name, &format!(".{}", it.name)), &it.dtype));
            }
            (DType::Array(count, inner), _) => {
                (0..*count).for_each(|index| self.add_columns(&format!("{name}[{index}]"), inner));
            }
            (DType::Plain(plain), size) => {
                let cells = self.items.chunks(self.size).flat_map(|item| &item[self.offset..][..size]);
                let table = numbers(dtype, Vec::new(), cells.copied().collect());
                let numbers = table.map(|table| (0..table.len()).map(|row| table.number(row)).collect());
                // Padding and labels.
                let is_data =
                    !matches!(plain.type_char(), TypeChar::RawData | TypeChar::ByteStr | TypeChar::UnicodeStr);
                self.columns.push(Column { heading: Some(name.into()), numbers, is_data });
                self.offset += size;
            }
        }
    }
}

fn to_c_order(bytes: &[u8], shape: &[usize], size: usize) -> Vec<u8> {
    let source = |mut index: usize| {
        shape.iter().rev().fold(0, |source, &length| {
            let coordinate = index % length;
            index /= length;
            source * length + coordinate
        })
    };
    (0..bytes.len() / size).flat_map(|index| &bytes[source(index) * size..][..size]).copied().collect()
}

pub fn write(table: &Table) -> Result<Vec<u8>, String> {
    let Cells::Packed(scalar, cells) = &table.cells else {
        return Err("it mixes scalar types; save one member, or use .csv, .json or .bin".into());
    };
    let letter = KINDS.iter().find(|(_, kind)| *kind == scalar.kind).map_or(TypeChar::Uint, |(letter, _)| *letter);
    let order = if scalar.size() == 1 { '|' } else { '<' };
    let dtype = format!("{order}{}{}", letter.to_str(), scalar.size()).parse().map_err(|why| format!("{why}"))?;
    let shape: Vec<u64> = table.shape.iter().map(|&length| length as u64).collect();
    let options = npyz::WriteOptions::new_header_only().dtype(DType::Plain(dtype)).shape(&shape);
    let mut file = options.writer(Vec::new()).write_header_only().map_err(|why| why.to_string())?;
    file.extend(cells);
    Ok(file)
}
