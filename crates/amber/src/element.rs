//! The types of buffers' elements, and where their components lie.

use spirkit_ir::{Scalar, ScalarKind};
use spirkit_job::image::{Format, Numeric};
use spirkit_job::{Number, ScalarExt};

use crate::lexer::{Parsed, Word};

const fn scalar(kind: ScalarKind, bits: u8) -> Scalar {
    Scalar { kind, bits }
}

/// Each scalar type: AmberScript's name, VkScript's name, and what VkScript puts before `vec` and `mat`.
const SCALARS: &[(&str, &str, &str, Scalar)] = &[
    ("int8", "int8_t", "i8", scalar(ScalarKind::Signed, 8)),
    ("int16", "int16_t", "i16", scalar(ScalarKind::Signed, 16)),
    ("int32", "int", "i", scalar(ScalarKind::Signed, 32)),
    ("int64", "int64_t", "i64", scalar(ScalarKind::Signed, 64)),
    ("uint8", "uint8_t", "u8", scalar(ScalarKind::Unsigned, 8)),
    ("uint16", "uint16_t", "u16", scalar(ScalarKind::Unsigned, 16)),
    ("uint32", "uint", "u", scalar(ScalarKind::Unsigned, 32)),
    ("uint64", "uint64_t", "u64", scalar(ScalarKind::Unsigned, 64)),
    ("float16", "float16_t", "f16", scalar(ScalarKind::Float, 16)),
    ("float", "float", "", scalar(ScalarKind::Float, 32)),
    ("double", "double", "d", scalar(ScalarKind::Float, 64)),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    Std140,
    Std430,
}

/// A scalar, a vector, a column-major matrix or a texel. A packed texel counts as one unsigned integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub scalar: Scalar,
    pub rows: usize,
    columns: usize,
    column_stride: usize,
    /// With its padding.
    pub size: usize,
    /// The format of an image of these, if there is one.
    pub format: Option<Format>,
}

impl Element {
    pub const BYTE: Self =
        Self { scalar: scalar(ScalarKind::Unsigned, 8), rows: 1, columns: 1, column_stride: 1, size: 1, format: None };

    /// From a name such as `float`, `vec3<int16>[]`, `mat2x4<double>` or `R8G8B8A8_UNORM`.
    pub fn from_amberscript(name: &str, packing: Packing) -> Option<Self> {
        let (inner, is_array) = name.strip_suffix("[]").map_or((name, false), |inner| (inner, true));
        let (shape, scalar_name) = inner.strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or(("", inner));
        match SCALARS.iter().find(|row| row.0 == scalar_name) {
            Some(row) => Self::new(row.3, shape, is_array, packing),
            None => Format::from_name(name).map(Self::from_format),
        }
    }

    /// From a name such as `uint`, `i16vec3` or `dmat2x4`.
    pub fn from_vkscript(name: &str, packing: Packing) -> Option<Self> {
        SCALARS.iter().find_map(|&(_, scalar_name, prefix, scalar)| {
            let shape = if name == scalar_name { "" } else { name.strip_prefix(prefix).filter(|it| !it.is_empty())? };
            Self::new(scalar, shape, false, packing)
        })
    }

    pub fn from_format(format: Format) -> Self {
        let size = format.size() as usize;
        let (kind, rows) = match format.numeric() {
            _ if format.name().contains("_PACK") => (ScalarKind::Unsigned, 1),
            Numeric::Sfloat => (ScalarKind::Float, format.channels().iter().flatten().count()),
            Numeric::Snorm | Numeric::Sscaled | Numeric::Sint => (ScalarKind::Signed, format.components()),
            _ => (ScalarKind::Unsigned, format.channels().iter().flatten().count()),
        };
        let scalar = scalar(kind, (size / rows * 8) as u8);
        Self { scalar, rows, columns: 1, column_stride: size, size, format: Some(format) }
    }

    fn new(scalar: Scalar, shape: &str, is_array: bool, packing: Packing) -> Option<Self> {
        let (columns, rows) = match *shape.as_bytes() {
            [] => (b'1', b'1'),
            [b'v', b'e', b'c', rows @ b'2'..=b'4'] => (b'1', rows),
            [b'm', b'a', b't', both @ b'2'..=b'4'] => (both, both),
            [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => (columns, rows),
            _ => return None,
        };
        let (columns, rows) = (usize::from(columns - b'0'), usize::from(rows - b'0'));
        let alignment = if packing == Packing::Std140 && (is_array || columns > 1) { 16 } else { 1 };
        let column_stride = (rows.next_power_of_two() * scalar.size()).max(alignment);
        let element = Self { scalar, rows, columns, column_stride, size: columns * column_stride, format: None };
        let holds_same = |&format: &Format| {
            let is_plain = matches!(format.numeric(), Numeric::Uint | Numeric::Sint | Numeric::Sfloat);
            is_plain && format.name().starts_with('R') && Self { format: None, ..Self::from_format(format) } == element
        };
        Some(Self { format: Format::all().find(holds_same), ..element })
    }

    /// The type of an expected component. A half is too coarse to be the middle of a tolerance.
    pub fn expected_scalar(&self) -> Scalar {
        if self.scalar.kind == ScalarKind::Float {
            scalar(ScalarKind::Float, self.scalar.bits.max(32))
        } else {
            self.scalar
        }
    }

    pub fn components(&self) -> usize {
        self.rows * self.columns
    }

    /// The byte offset of a component, counting on through the elements that follow.
    pub fn offset_of(&self, component: usize) -> u64 {
        let (element, within) = (component / self.components(), component % self.components());
        (element * self.size + within / self.rows * self.column_stride + within % self.rows * self.scalar.size()) as u64
    }

    /// The bytes of the elements that hold this many components.
    pub fn size_of(&self, components: usize) -> u64 {
        components.div_ceil(self.components()) as u64 * self.size as u64
    }

    /// Stores components from `offset` on. They must fit.
    pub fn store(&self, bytes: &mut [u8], offset: u64, components: impl IntoIterator<Item = u64>) {
        for (index, bits) in components.into_iter().enumerate() {
            self.scalar.store(bytes, offset + self.offset_of(index), bits);
        }
    }

    /// The bits of each component of the whole elements in `bytes`.
    pub fn load_all(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let offsets = (0..bytes.len() / self.size * self.components()).map(move |index| self.offset_of(index));
        offsets.map(move |offset| self.scalar.load(bytes, offset))
    }
}

/// Amber cuts a half's last bits off instead of rounding, and the tolerances in its scripts count on that.
pub fn float_bits(scalar: Scalar, value: f64) -> u64 {
    let bits = scalar.round(value);
    let nearest = Number::from_bits(scalar, bits).to_f64().abs();
    bits - u64::from(scalar.bits == 16 && nearest.is_finite() && nearest > f64::from(value as f32).abs())
}

/// The bits of a value. Scripts write `-1` for an unsigned type and `4294967295` for a signed one, so either reading
/// may fit.
pub fn parse_value(word: Word<'_>, scalar: Scalar) -> Parsed<u64> {
    let number: Number = word.number()?;
    let other_kind = match scalar.kind {
        ScalarKind::Float => return Ok(float_bits(scalar, number.to_f64())),
        ScalarKind::Signed => ScalarKind::Unsigned,
        _ => ScalarKind::Signed,
    };
    let other_reading = number.to_bits(Scalar { kind: other_kind, ..scalar });
    other_reading.or_else(|_| number.to_bits(scalar)).map_err(|message| word.error(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(element: Option<Element>, count: usize) -> Vec<u64> {
        (0..count).map(|index| element.unwrap().offset_of(index)).collect()
    }

    #[test]
    fn components_lie_where_the_packing_puts_them() {
        assert_eq!(offsets(Element::from_amberscript("vec3<float>", Packing::Std430), 4), [0, 4, 8, 16]);
        assert_eq!(offsets(Element::from_amberscript("int16", Packing::Std140), 2), [0, 2]);
        assert_eq!(offsets(Element::from_amberscript("int16[]", Packing::Std140), 2), [0, 16]);
        assert_eq!(offsets(Element::from_vkscript("mat3x2", Packing::Std140), 7), [0, 4, 16, 20, 32, 36, 48]);
        assert_eq!(offsets(Element::from_vkscript("dmat2", Packing::Std430), 4), [0, 8, 16, 24]);
        assert_eq!(offsets(Element::from_amberscript("R5G6B5_UNORM_PACK16", Packing::Std430), 2), [0, 2]);
    }

    #[test]
    fn halves_are_cut_towards_zero() {
        let bits = |value| float_bits(scalar(ScalarKind::Float, 16), value);
        assert_eq!([1.0, 1.0009, -1.0009, 1.001, 1e9].map(bits), [0x3c00, 0x3c00, 0xbc00, 0x3c01, 0x7c00]);
    }

    #[test]
    fn plain_vectors_have_an_image_format() {
        let format = |name| Element::from_amberscript(name, Packing::Std430).unwrap().format.map(Format::name);
        assert_eq!(format("vec4<uint8>"), Some("R8G8B8A8_UINT"));
        assert_eq!(format("float"), Some("R32_SFLOAT"));
        assert_eq!(format("mat2x2<float>"), None);
    }
}
