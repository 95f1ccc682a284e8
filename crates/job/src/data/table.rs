//! Numbers in a row, with the shape of the array, sheet or picture that they came from.

use spirkit_ir::{Scalar, ScalarKind};

use super::{Element, Number, ScalarExt};

#[derive(Clone, Debug)]
pub struct Table {
    /// The outermost dimension first.
    pub(crate) shape: Vec<usize>,
    pub(crate) cells: Cells,
    pub(crate) source: Source,
}

#[derive(Clone, Debug)]
pub(crate) enum Cells {
    /// Little-endian.
    Packed(Scalar, Vec<u8>),
    Parsed(Vec<Number>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source {
    Array,
    /// Rows, columns and channels of unsigned integers, which stand for 0 to 1 where floats are wanted.
    Picture,
}

impl Table {
    pub(crate) fn packed(shape: Vec<usize>, scalar: Scalar, bytes: Vec<u8>) -> Self {
        Self { shape, cells: Cells::Packed(scalar, bytes), source: Source::Array }
    }

    pub fn from_slice<T: Element>(values: &[T]) -> Self {
        let mut bytes = Vec::with_capacity(size_of_val(values));
        values.iter().for_each(|value| value.append_to(&mut bytes));
        let shape = if T::WIDTH == 1 { vec![values.len()] } else { vec![values.len(), T::WIDTH] };
        Self::packed(shape, T::SCALAR, bytes)
    }

    /// From nested arrays of equal lengths.
    pub(crate) fn from_json(json: &serde_json::Value) -> Result<Self, String> {
        let (mut shape, mut level) = (Vec::new(), vec![json]);
        while let Some(serde_json::Value::Array(first)) = level.first() {
            shape.push(first.len());
            let rows = level.iter().map(|row| row.as_array().filter(|row| row.len() == first.len()));
            level =
                rows.collect::<Option<Vec<_>>>().ok_or("its rows differ in length")?.into_iter().flatten().collect();
        }
        let numbers = level.iter().map(|cell| Number::from_json(cell).ok_or_else(|| format!("{cell} is not a number")));
        Ok(Self { shape, cells: Cells::Parsed(numbers.collect::<Result<_, _>>()?), source: Source::Array })
    }

    pub(crate) fn len(&self) -> usize {
        match &self.cells {
            Cells::Packed(scalar, bytes) => bytes.len() / scalar.size(),
            Cells::Parsed(numbers) => numbers.len(),
        }
    }

    pub(crate) fn number(&self, index: usize) -> Number {
        match &self.cells {
            Cells::Packed(scalar, bytes) => {
                Number::from_bits(*scalar, scalar.load(bytes, (index * scalar.size()) as u64))
            }
            Cells::Parsed(numbers) => numbers[index],
        }
    }

    /// A cell as another type. Cells of that very type keep their bits.
    pub(crate) fn bits(&self, index: usize, wanted: Scalar) -> Result<u64, String> {
        match &self.cells {
            Cells::Packed(scalar, bytes) if *scalar == wanted => Ok(scalar.load(bytes, (index * scalar.size()) as u64)),
            Cells::Packed(scalar, _) if self.source == Source::Picture && wanted.kind == ScalarKind::Float => {
                Ok(wanted.round(self.number(index).to_f64() / scalar.mask() as f64))
            }
            _ => self.number(index).to_bits(wanted),
        }
    }

    /// Whether a cell lost more than a fraction's last digits in becoming `bits`.
    pub(crate) fn is_spoilt(&self, index: usize, wanted: Scalar, bits: u64) -> bool {
        let is_same_type = matches!(self.cells, Cells::Packed(scalar, _) if scalar == wanted);
        !is_same_type && self.source == Source::Array && self.number(index).is_spoilt_as(wanted, bits)
    }

    /// Fails where a number does not fit, or the count is not a whole number of elements.
    pub(crate) fn to_vec<T: Element>(&self) -> Result<Vec<T>, String> {
        if T::WIDTH == 0 || !self.len().is_multiple_of(T::WIDTH) {
            return Err(format!("its {} numbers do not make whole elements of {}", self.len(), T::WIDTH));
        }
        let size = T::SCALAR.size();
        let mut bytes = vec![0; self.len() * size];
        for index in 0..self.len() {
            T::SCALAR.store(&mut bytes, (index * size) as u64, self.bits(index, T::SCALAR)?);
        }
        Ok(bytes.chunks(size_of::<T>()).map(T::read_from).collect())
    }
}
