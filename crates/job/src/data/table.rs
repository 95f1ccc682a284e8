//! Numbers in a row, with the shape of the array, sheet or picture that they came from.

use spirkit_ir::{Scalar, ScalarKind};

use super::{Number, ScalarExt};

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

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Source {
    Array,
    Sheet {
        header: Option<Vec<String>>,
        /// A line that could as well be one number with a decimal comma, when all lines could.
        ambiguous: Option<String>,
        /// A warning about a line that was skipped.
        doubt: Option<String>,
    },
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

    /// The cells of each row at these positions, where `None` is an opaque alpha.
    pub(crate) fn select_columns(&self, columns: &[Option<usize>]) -> Self {
        let (&width, outer) = self.shape.split_last().unwrap_or((&1, &[]));
        let rows = 0..self.len().checked_div(width).unwrap_or(0);
        let indices = rows.flat_map(|row| columns.iter().map(move |column| column.map(|column| row * width + column)));
        let cells = match &self.cells {
            Cells::Packed(scalar, bytes) => {
                let size = scalar.size();
                let cell = |index: Option<usize>| index.map_or(&[0xff; 8][..size], |at| &bytes[at * size..][..size]);
                Cells::Packed(*scalar, indices.flat_map(cell).copied().collect())
            }
            Cells::Parsed(numbers) => {
                Cells::Parsed(indices.map(|index| index.map_or(Number::Integer(1), |at| numbers[at])).collect())
            }
        };
        let source = if self.source == Source::Picture { Source::Picture } else { Source::Array };
        Self { shape: [outer, &[columns.len()]].concat(), cells, source }
    }

    /// Four channels of 8 bits as one word, as `unpack4x8unorm` takes it.
    pub(crate) fn into_words(self) -> Result<Self, String> {
        match self.cells {
            Cells::Packed(Scalar { bits: 8, .. }, bytes) => Ok(Self::packed(vec![bytes.len() / 4], Scalar::U32, bytes)),
            _ => Err("a picture must have 8 bits a channel to be packed into u32".into()),
        }
    }

    /// A picture as red, green, blue and alpha, or the first few of those.
    pub(crate) fn with_channels(&self, channels: usize) -> Self {
        let rgba = match self.shape.last() {
            Some(1) => [Some(0), Some(0), Some(0), None],
            Some(2) => [Some(0), Some(0), Some(0), Some(1)],
            Some(3) => [Some(0), Some(1), Some(2), None],
            _ => [Some(0), Some(1), Some(2), Some(3)],
        };
        self.select_columns(&rgba[..channels])
    }
}

mod sealed {
    use spirkit_ir::Scalar;

    pub trait Packable: Sized {
        const SCALAR: Scalar;
        /// How many scalars it holds.
        const WIDTH: usize;
        fn append_to(&self, bytes: &mut Vec<u8>);
        /// From exactly its own bytes.
        fn read_from(bytes: &[u8]) -> Self;
    }
}

/// A Rust number, or an array of them such as `[f32; 4]`, that can be passed to a shader and read back.
pub trait Element: sealed::Packable {}

impl<T: sealed::Packable> Element for T {}

macro_rules! packable {
    ($($kind:ident: $($number:ty)+;)+) => {$($(
        impl sealed::Packable for $number {
            const SCALAR: Scalar = Scalar { kind: ScalarKind::$kind, bits: 8 * size_of::<Self>() as u8 };
            const WIDTH: usize = 1;

            fn append_to(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn read_from(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|at| bytes[at]))
            }
        }
    )+)+};
}

packable! { Unsigned: u8 u16 u32 u64; Signed: i8 i16 i32 i64; Float: f32 f64; }

impl<T: Element, const N: usize> sealed::Packable for [T; N] {
    const SCALAR: Scalar = T::SCALAR;
    const WIDTH: usize = N * T::WIDTH;

    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|part| part.append_to(bytes));
    }

    fn read_from(bytes: &[u8]) -> Self {
        std::array::from_fn(|at| T::read_from(&bytes[at * size_of::<T>()..][..size_of::<T>()]))
    }
}

impl Table {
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
