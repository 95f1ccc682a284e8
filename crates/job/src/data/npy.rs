//! NumPy's array files.

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};
use spirkit_ir::{Scalar, ScalarKind};

use super::table::Cells;
use super::{ScalarExt, Table};

const KINDS: [(TypeChar, ScalarKind); 4] = [
    (TypeChar::Uint, ScalarKind::Unsigned),
    (TypeChar::Int, ScalarKind::Signed),
    (TypeChar::Float, ScalarKind::Float),
    (TypeChar::Bool, ScalarKind::Unsigned),
];

pub fn read(mut bytes: &[u8]) -> Result<Table, String> {
    if bytes.starts_with(b"PK") {
        return Err("this is an .npz archive; save one array with `numpy.save`".into());
    }
    let header = NpyHeader::from_reader(&mut bytes).map_err(|why| format!("not a NumPy array: {why}"))?;
    let unsupported = || format!("the dtype {} is not a plain integer or float type", header.dtype().descr());
    let DType::Plain(dtype) = header.dtype() else { return Err(unsupported()) };
    let kind = KINDS.iter().find(|(letter, _)| *letter == dtype.type_char()).ok_or_else(unsupported)?.1;
    let size = dtype.num_bytes().filter(|&size| size <= 8).ok_or_else(unsupported)?;
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let needed = shape.iter().fold(size, |bytes, &length| bytes.saturating_mul(length));
    if bytes.len() != needed {
        return Err(format!("an array of shape {shape:?} takes {needed} bytes, and the file holds {}", bytes.len()));
    }
    let mut cells = if header.order() == Order::Fortran { to_c_order(bytes, &shape, size) } else { bytes.to_vec() };
    if dtype.endianness() == Endianness::Big {
        cells.chunks_mut(size).for_each(<[u8]>::reverse);
    }
    Ok(Table::packed(shape, Scalar { kind, bits: 8 * size as u8 }, cells))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn file(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
    }

    #[test]
    fn big_endian_fortran_order_is_read_by_rows() {
        let table = read(&file(">i2", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 255, 250])).unwrap();
        assert_eq!(table.to_vec::<i32>().unwrap(), [1, 2, 3, 4, 5, -6]);
        assert_eq!(read(&write(&table).unwrap()).unwrap().to_vec::<[i16; 3]>().unwrap(), [[1, 2, 3], [4, 5, -6]]);
    }

    #[test]
    fn faults_are_named() {
        assert!(read(&file("<f4", "False", "(3,)", &[0; 8])).unwrap_err().contains("takes 12 bytes"));
        assert!(read(&file("<c8", "False", "(1,)", &[0; 8])).unwrap_err().contains("dtype '<c8'"));
        assert!(read(&file("<f4", "False", "(4294967296, 4294967296, 4294967296)", &[])).is_err());
        assert!(read(b"PK\x03\x04").unwrap_err().contains(".npz"));
    }
}
