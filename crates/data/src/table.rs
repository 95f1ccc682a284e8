//! Numbers in a row, with the shape of the array, sheet or picture that they came from.

use serde_json::Value as Json;
use spirkit_ir::{Scalar, ScalarKind};

use crate::{Doubts, Element, Number, ScalarExt, conversion};

#[derive(Clone, Debug)]
pub struct Table {
    /// The outermost dimension first.
    pub shape: Vec<usize>,
    pub cells: Cells,
    /// For a picture, the bits of each channel in its file. It is rows, columns and channels of at least 8 bits, whose
    /// levels stand for 0 to 1 where floats are wanted.
    pub picture_depth: Option<u8>,
}

#[derive(Clone, Debug)]
pub enum Cells {
    /// Little-endian.
    Packed(Scalar, Vec<u8>),
    /// Zero-extended bits, whose types repeat.
    Mixed(Vec<Scalar>, Vec<u64>),
}

impl Cells {
    /// Empty, for numbers of these types over and over.
    pub fn new(scalars: &[Scalar]) -> Self {
        match scalars {
            [first, rest @ ..] if rest.iter().any(|scalar| scalar != first) => Self::Mixed(scalars.into(), Vec::new()),
            _ => Self::Packed(scalars.first().copied().unwrap_or(Scalar::U32), Vec::new()),
        }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Packed(scalar, bytes) => bytes.len() / scalar.size(),
            Self::Mixed(_, bits) => bits.len(),
        }
    }

    #[inline]
    pub fn scalar(&self, index: usize) -> Scalar {
        match self {
            Self::Packed(scalar, _) => *scalar,
            Self::Mixed(scalars, _) => scalars[index % scalars.len()],
        }
    }

    #[inline]
    pub fn bits(&self, index: usize) -> u64 {
        match self {
            Self::Packed(scalar, bytes) => scalar.load(bytes, (index * scalar.size()) as u64),
            Self::Mixed(_, bits) => bits[index],
        }
    }

    #[inline]
    pub fn push(&mut self, bits: u64) {
        match self {
            Self::Packed(Scalar { bits: 32, .. }, bytes) => bytes.extend_from_slice(&(bits as u32).to_le_bytes()),
            Self::Packed(scalar, bytes) => bytes.extend_from_slice(&bits.to_le_bytes()[..scalar.size()]),
            Self::Mixed(_, all) => all.push(bits),
        }
    }
}

impl Table {
    pub fn new(shape: Vec<usize>, cells: Cells) -> Self {
        Self { shape, cells, picture_depth: None }
    }

    pub fn from_slice<T: Element>(values: &[T]) -> Self {
        let mut bytes = Vec::with_capacity(size_of_val(values));
        values.iter().for_each(|value| value.append_to(&mut bytes));
        let shape = if T::WIDTH == 1 { vec![values.len()] } else { vec![values.len(), T::WIDTH] };
        Self::new(shape, Cells::Packed(T::SCALAR, bytes))
    }

    pub fn count(&self) -> usize {
        self.cells.count()
    }

    #[inline]
    pub fn number(&self, index: usize) -> Number {
        Number::from_bits(self.cells.scalar(index), self.cells.bits(index))
    }

    /// A cell as another type. Cells of that very type keep their bits.
    #[inline]
    pub fn bits(&self, index: usize, wanted: Scalar) -> Result<u64, String> {
        let (scalar, bits) = (self.cells.scalar(index), self.cells.bits(index));
        match self.picture_depth {
            Some(_) if wanted.kind == ScalarKind::Float => Ok(wanted.round(bits as f64 / scalar.mask() as f64)),
            // Fewer than 8 bits were repeated to fill a byte.
            Some(depth) => Number::Integer((bits >> (scalar.bits - depth)).into()).to_bits(wanted),
            None if scalar == wanted => Ok(bits),
            None => self.number(index).to_bits(wanted),
        }
    }

    /// Whether its cells have these types, over and over.
    pub fn has_types(&self, scalars: &[Scalar]) -> bool {
        match &self.cells {
            Cells::Packed(own, _) => scalars.iter().all(|scalar| scalar == own),
            Cells::Mixed(own, _) => own == scalars,
        }
    }

    /// The same numbers in these types, over and over. Not even a fraction's last digit may change.
    pub fn exactly_as(self, scalars: &[Scalar]) -> Result<Self, String> {
        if self.has_types(scalars) {
            return Ok(self);
        }
        let mut cells = Cells::new(scalars);
        if let (Cells::Packed(own, bytes), &Cells::Packed(wanted, _)) = (&self.cells, &cells)
            && let Some(converted) = conversion::exactly(bytes, *own, wanted)
        {
            return Ok(Self::new(self.shape, Cells::Packed(wanted, converted)));
        }
        for index in 0..self.count() {
            let (number, scalar) = (self.number(index), cells.scalar(index));
            let bits = self.bits(index, scalar).map_err(|why| format!("at {index}, {why}"))?;
            let became = Number::from_bits(scalar, bits).to_f64();
            if number.is_spoilt_as(scalar, bits) || became != number.to_f64() && !became.is_nan() {
                let (own, wanted) = (self.cells.scalar(index).name(), scalar.name());
                return Err(format!("at {index}, the {own} {number} is no {wanted}; convert the array yourself"));
            }
            cells.push(bits);
        }
        Ok(Self::new(self.shape, cells))
    }

    /// Fails where a number does not fit, or the count is not a whole number of elements.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>, String> {
        if T::WIDTH == 0 || !self.count().is_multiple_of(T::WIDTH) {
            return Err(format!("its {} numbers do not make whole elements of {}", self.count(), T::WIDTH));
        }
        if let Cells::Packed(scalar, bytes) = &self.cells
            && *scalar == T::SCALAR
        {
            return Ok(bytes.chunks(size_of::<T>()).map(T::read_from).collect());
        }
        let size = T::SCALAR.size();
        let mut bytes = vec![0; self.count() * size];
        for index in 0..self.count() {
            T::SCALAR.store(&mut bytes, (index * size) as u64, self.bits(index, T::SCALAR)?);
        }
        Ok(bytes.chunks(size_of::<T>()).map(T::read_from).collect())
    }
}

/// Makes a table of numbers from text. Each is converted as it comes, so the table is no larger than the shader's array.
pub struct TableBuilder<'a> {
    cells: Cells,
    count: usize,
    doubts: &'a mut Doubts,
}

impl<'a> TableBuilder<'a> {
    pub fn new(scalars: &[Scalar], doubts: &'a mut Doubts) -> Self {
        Self { cells: Cells::new(scalars), count: 0, doubts }
    }

    pub fn push(&mut self, number: Number, place: impl Fn() -> String) -> Result<(), String> {
        let scalar = self.cells.scalar(self.count);
        let bits = number.to_bits(scalar).map_err(|why| format!("{}: {why}", place()))?;
        self.doubts.weigh_rounding(number, scalar, bits, place);
        self.cells.push(bits);
        self.count += 1;
        Ok(())
    }

    pub fn finish(self, shape: Vec<usize>) -> Table {
        Table::new(shape, self.cells)
    }

    /// From the items of a list: numbers, or nested lists of equal lengths.
    pub fn read_rows(mut self, rows: impl Iterator<Item = Result<Json, String>>) -> Result<Table, String> {
        let mut shape = vec![0];
        for row in rows {
            let row = row?;
            if shape[0] == 0 {
                let lists = std::iter::successors(row.as_array(), |list| list.first()?.as_array());
                shape.extend(lists.map(Vec::len));
            }
            self.push_nested(&row, &shape[1..], shape[0])?;
            shape[0] += 1;
        }
        Ok(self.finish(shape))
    }

    fn push_nested(&mut self, json: &Json, shape: &[usize], row: usize) -> Result<(), String> {
        match (json, shape) {
            (Json::Array(items), [length, inner @ ..]) if items.len() == *length => {
                items.iter().try_for_each(|item| self.push_nested(item, inner, row))
            }
            (Json::Array(_), _) | (_, [_, ..]) => Err(format!("its rows differ in length, from item {row} on")),
            (_, []) => {
                let number = Number::from_json(json).ok_or_else(|| format!("item {row}: {json} is not a number"))?;
                self.push(number, || format!("item {row}"))
            }
        }
    }
}
