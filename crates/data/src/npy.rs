//! NumPy's array files.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};
use spirkit_ir::{Scalar, ScalarKind};

use crate::{Cells, Column, Records, ScalarExt, Table, Value};

const KINDS: [(TypeChar, ScalarKind); 4] = [
    (TypeChar::Uint, ScalarKind::Unsigned),
    (TypeChar::Int, ScalarKind::Signed),
    (TypeChar::Float, ScalarKind::Float),
    (TypeChar::Bool, ScalarKind::Unsigned),
];

/// A plain array gives a table, and a structured one records.
pub fn read(mut file: Vec<u8>) -> Result<Value, String> {
    let mut rest = &file[..];
    let header = NpyHeader::from_reader(&mut rest).map_err(|why| format!("not a NumPy array: {why}"))?;
    let dtype = header.dtype();
    let size = dtype.num_bytes().filter(|&size| size > 0).ok_or_else(|| unsupported(&dtype))?;
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let needed = shape.iter().fold(size, |bytes, &length| bytes.saturating_mul(length));
    if rest.len() != needed {
        return Err(format!("an array of shape {shape:?} takes {needed} bytes, and the file holds {}", rest.len()));
    }
    file.drain(..file.len() - needed);
    let mut items = if header.order() == Order::Fortran { to_c_order(&file, &shape, size) } else { file };
    if let DType::Plain(plain) = &dtype {
        if plain.endianness() == Endianness::Big {
            items.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        return Ok(Value::Table(Table::new(shape, Cells::Packed(scalar(plain)?, items))));
    }
    // With no items, the file's size would not bound the number of fields.
    if items.is_empty() {
        return Ok(Value::Table(Table::from_slice::<u8>(&[])));
    }
    let mut columns = Vec::new();
    add_columns("", &dtype, 0, &mut columns);
    Ok(Value::Records(Records { columns, size, bytes: items }))
}

/// The scalars of a structured dtype, from the text of its `descr`.
pub fn columns(descr: &str) -> Result<Vec<Column>, String> {
    let dtype = DType::parse(descr).map_err(|why| format!("the dtype {descr} cannot be read: {why}"))?;
    let mut columns = Vec::new();
    add_columns("", &dtype, 0, &mut columns);
    Ok(columns)
}

fn unsupported(dtype: &DType) -> String {
    format!("the dtype {} is no integer or float of up to 64 bits; convert it with `astype`", dtype.descr())
}

fn scalar(plain: &TypeStr) -> Result<Scalar, String> {
    match (KINDS.iter().find(|(letter, _)| *letter == plain.type_char()), plain.num_bytes()) {
        (Some(&(_, kind)), Some(size @ ..=8)) => Ok(Scalar { kind, bits: 8 * size as u8 }),
        _ => Err(unsupported(&DType::Plain(plain.clone()))),
    }
}

/// Adds one for each scalar of the field at `offset`.
fn add_columns(name: &str, dtype: &DType, mut offset: usize, columns: &mut Vec<Column>) {
    let size = |dtype: &DType| dtype.num_bytes().unwrap_or(0);
    match dtype {
        _ if size(dtype) == 0 => {}
        DType::Record(fields) => {
            for field in fields {
                add_columns(format!("{name}.{}", field.name).trim_start_matches('.'), &field.dtype, offset, columns);
                offset += size(&field.dtype);
            }
        }
        DType::Array(count, inner) => {
            for index in 0..*count as usize {
                add_columns(&format!("{name}[{index}]"), inner, offset + index * size(inner), columns);
            }
        }
        DType::Plain(plain) => {
            let is_big_endian = plain.endianness() == Endianness::Big;
            columns.push(Column { name: name.into(), offset, scalar: scalar(plain), is_big_endian });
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
