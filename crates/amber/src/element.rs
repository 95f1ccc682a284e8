//! The types of buffers' elements, and where their components lie.

use std::sync::Arc;

use spirkit_data::ScalarExt;
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_job::image::{Format, Numeric};
use spirkit_spirv::layout::Rules;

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

/// One number in an element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub offset: u64,
    pub scalar: Scalar,
    /// Its place in its vector or its matrix's column.
    pub row: usize,
}

impl Field {
    pub fn size(self) -> usize {
        self.scalar.size()
    }

    pub fn end(self) -> u64 {
        self.offset + self.size() as u64
    }

    pub fn load(self, bytes: &[u8]) -> u64 {
        self.scalar.load(bytes, self.offset)
    }
}

/// A scalar, a vector, a column-major matrix, a structure or a texel. A packed texel counts as one unsigned integer.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    /// At least one, in the order of their offsets.
    pub fields: Arc<[Field]>,
    /// With its padding.
    pub size: usize,
    pub alignment: u64,
    /// Whether it is an array, a matrix or a structure.
    pub is_aggregate: bool,
    /// The format of an image of these, if there is one.
    pub format: Option<Format>,
}

impl Element {
    pub fn byte() -> Self {
        Self::columns(scalar(ScalarKind::Unsigned, 8), 1, 1, 1)
    }

    fn columns(scalar: Scalar, columns: usize, rows: usize, stride: usize) -> Self {
        let field = |column, row| Field { offset: (column * stride + row * scalar.size()) as u64, scalar, row };
        let fields = (0..columns * rows).map(|index| field(index / rows, index % rows)).collect();
        Self { fields, size: columns * stride, alignment: stride as u64, is_aggregate: columns > 1, format: None }
    }

    /// From a name such as `float`, `vec3<int16>[]`, `mat2x4<double>` or `R8G8B8A8_UNORM`.
    pub fn from_amberscript(name: &str, packing: Rules) -> Option<Self> {
        let (inner, is_array) = name.strip_suffix("[]").map_or((name, false), |inner| (inner, true));
        let (shape, scalar_name) = inner.strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or(("", inner));
        match SCALARS.iter().find(|row| row.0 == scalar_name) {
            Some(row) => Self::new(row.3, shape, is_array, packing),
            None => Format::from_name(name).map(Self::from_format),
        }
    }

    /// From a name such as `uint`, `i16vec3` or `dmat2x4`.
    pub fn from_vkscript(name: &str, packing: Rules) -> Option<Self> {
        SCALARS.iter().find_map(|&(_, scalar_name, prefix, scalar)| {
            let shape = if name == scalar_name { "" } else { name.strip_prefix(prefix).filter(|it| !it.is_empty())? };
            Self::new(scalar, shape, false, packing)
        })
    }

    pub fn from_format(format: Format) -> Self {
        let size = format.size() as usize;
        let (kind, rows) = match format.numeric() {
            _ if format.is_packed() => (ScalarKind::Unsigned, 1),
            Numeric::Sfloat => (ScalarKind::Float, format.channels().iter().flatten().count()),
            Numeric::Snorm | Numeric::Sscaled | Numeric::Sint => (ScalarKind::Signed, format.components()),
            _ => (ScalarKind::Unsigned, format.channels().iter().flatten().count()),
        };
        Self { format: Some(format), ..Self::columns(scalar(kind, (size / rows * 8) as u8), 1, rows, size) }
    }

    fn new(scalar: Scalar, shape: &str, is_array: bool, packing: Rules) -> Option<Self> {
        let (columns, rows) = match *shape.as_bytes() {
            [] => (b'1', b'1'),
            [b'v', b'e', b'c', rows @ b'2'..=b'4'] => (b'1', rows),
            [b'm', b'a', b't', both @ b'2'..=b'4'] => (both, both),
            [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => (columns, rows),
            _ => return None,
        };
        let columns = usize::from(columns - b'0');
        let rows = usize::from(rows - b'0');
        let is_aggregate = is_array || columns > 1;
        let mut stride = packing.vector_alignment(scalar.size() as u32, rows as u32);
        if is_aggregate {
            stride = packing.aggregate_alignment(stride);
        }
        let element = Self::columns(scalar, columns, rows, stride as usize);
        let holds_same = |&format: &Format| {
            is_plain(format)
                && format.size() as usize == element.size
                && Self::from_format(format).fields == element.fields
        };
        Some(Self { format: Format::all().find(holds_same), is_aggregate, ..element })
    }

    /// The format that reads one as a vertex's attribute. Unlike a texel, it may be followed by padding.
    pub fn vertex_format(&self) -> Option<Format> {
        self.format.or_else(|| {
            Format::all().find(|&format| is_plain(format) && Self::from_format(format).fields == self.fields)
        })
    }

    pub fn components(&self) -> usize {
        self.fields.len()
    }

    /// A component, counting on through the elements that follow.
    pub fn field(&self, component: usize) -> Field {
        let field = self.fields[component % self.components()];
        Field { offset: self.size as u64 * (component / self.components()) as u64 + field.offset, ..field }
    }

    /// Each component of the whole elements in `bytes`.
    pub fn fields_in(&self, bytes: &[u8]) -> impl ExactSizeIterator<Item = Field> + use<'_> {
        (0..bytes.len() / self.size * self.components()).map(|index| self.field(index))
    }

    /// The bytes of the elements that hold this many components.
    pub fn size_of(&self, components: usize) -> u64 {
        components.div_ceil(self.components()) as u64 * self.size as u64
    }

    /// Stores components from `offset` on. They must fit.
    pub fn store(&self, bytes: &mut [u8], offset: u64, components: impl IntoIterator<Item = u64>) {
        for (index, bits) in components.into_iter().enumerate() {
            let field = self.field(index);
            field.scalar.store(bytes, offset + field.offset, bits);
        }
    }
}

/// Whether it is numbers as a shader has them, from red on.
fn is_plain(format: Format) -> bool {
    let is_color = !format.is_depth() && !format.is_stencil();
    let starts_with_red = !format.is_packed() && format.channels()[0].is_some_and(|red| red.offset == 0);
    is_color && starts_with_red && matches!(format.numeric(), Numeric::Uint | Numeric::Sint | Numeric::Sfloat)
}

/// Of a format such as `D24_UNORM_S8_UINT`, the depth.
pub fn depth_beside_stencil(name: &str) -> Option<Format> {
    match name.strip_suffix("_S8_UINT")? {
        "D24_UNORM" => Format::from_name("X8_D24_UNORM_PACK32"),
        depth => Format::from_name(depth).filter(|format| format.is_depth()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(element: Option<Element>, count: usize) -> Vec<u64> {
        (0..count).map(|index| element.as_ref().unwrap().field(index).offset).collect()
    }

    #[test]
    fn components_lie_where_the_packing_puts_them() {
        assert_eq!(offsets(Element::from_amberscript("vec3<float>", Rules::Std430), 4), [0, 4, 8, 16]);
        assert_eq!(offsets(Element::from_amberscript("int16", Rules::Std140), 2), [0, 2]);
        assert_eq!(offsets(Element::from_amberscript("int16[]", Rules::Std140), 2), [0, 16]);
        assert_eq!(offsets(Element::from_vkscript("mat3x2", Rules::Std140), 7), [0, 4, 16, 20, 32, 36, 48]);
        assert_eq!(offsets(Element::from_vkscript("dmat2", Rules::Std430), 4), [0, 8, 16, 24]);
        assert_eq!(offsets(Element::from_amberscript("R5G6B5_UNORM_PACK16", Rules::Std430), 2), [0, 2]);
    }

    #[test]
    fn plain_vectors_have_an_image_format() {
        let format = |name| Element::from_amberscript(name, Rules::Std430).unwrap().format.map(Format::name);
        assert_eq!(format("vec4<uint8>"), Some("R8G8B8A8_UINT"));
        assert_eq!(format("float"), Some("R32_SFLOAT"));
        assert_eq!(format("mat2x2<float>"), None);
    }
}
