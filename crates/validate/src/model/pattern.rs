//! Patterns over numeric and boolean types, which can also say in words what they match.

use std::fmt;

use spirkit_spirv::Op;

use super::{Scalar, Ty};
use crate::report::either;

/// A set of types, such as `FLOAT.bits(32).vector(3)`.
#[derive(Clone, Copy)]
pub struct Pattern {
    /// A bit for each [`Scalar`].
    scalars: u8,
    /// The widths allowed, joined by `|`; 0 for any.
    widths: u8,
    forms: u8,
    /// The components of a vector, or the rows of a matrix; 0 for any number.
    count: u8,
    /// The columns of a matrix, or the length of an array of the rest; 0 for any number.
    outer: u8,
}

const SCALAR: u8 = 1;
const VECTOR: u8 = 2;
const COOPERATIVE: u8 = 4;
const MATRIX: u8 = 8;
const IN_ARRAY: u8 = 16;

const fn scalar(kind: Scalar) -> Pattern {
    Pattern { scalars: 1 << kind as u8, widths: 0, forms: SCALAR, count: 0, outer: 0 }
}

pub const BOOL: Pattern = scalar(Scalar::Bool);
pub const UINT: Pattern = scalar(Scalar::Unsigned);
pub const INT: Pattern = UINT.or(scalar(Scalar::Signed));
pub const FLOAT: Pattern = scalar(Scalar::Float);
pub const NUMBER: Pattern = INT.or(FLOAT);
pub const ANY_SCALAR: Pattern = NUMBER.or(BOOL);

pub const I32: Pattern = INT.bits(32);
pub const U32: Pattern = UINT.bits(32);
pub const F32: Pattern = FLOAT.bits(32);

pub const BOOLS: Pattern = BOOL.or_vector();
pub const UINTS: Pattern = UINT.or_vector();
pub const INTS: Pattern = INT.or_vector();
pub const FLOATS: Pattern = FLOAT.or_vector();
pub const NUMBERS: Pattern = NUMBER.or_vector();
pub const ANY_SCALARS: Pattern = ANY_SCALAR.or_vector();

impl Pattern {
    const fn or(self, other: Self) -> Self {
        Self { scalars: self.scalars | other.scalars, ..self }
    }

    /// Only these widths, joined by `|`.
    pub const fn bits(self, widths: u8) -> Self {
        Self { widths, ..self }
    }

    pub const fn vector(self, count: u8) -> Self {
        Self { forms: VECTOR, count, ..self }
    }

    pub const fn any_vector(self) -> Self {
        self.vector(0)
    }

    pub const fn or_vector(self) -> Self {
        Self { forms: self.forms | VECTOR, ..self }
    }

    pub const fn cooperative(self) -> Self {
        Self { forms: COOPERATIVE, ..self }
    }

    pub const fn or_cooperative(self) -> Self {
        Self { forms: self.forms | COOPERATIVE, ..self }
    }

    pub const fn matrix(self, columns: u8, rows: u8) -> Self {
        Self { forms: MATRIX, count: rows, outer: columns, ..self }
    }

    pub const fn any_matrix(self) -> Self {
        self.matrix(0, 0)
    }

    pub const fn array(self, length: u8) -> Self {
        Self { forms: self.forms | IN_ARRAY, outer: length, ..self }
    }

    pub const fn any_array(self) -> Self {
        self.array(0)
    }

    #[inline]
    pub fn matches(self, mut ty: Ty<'_>) -> bool {
        let fits = |wanted: u8, count: u32| wanted == 0 || count == 0 || count == u32::from(wanted);
        if self.forms & IN_ARRAY != 0 {
            if ty.op != Op::TypeArray || !fits(self.outer, ty.count) {
                return false;
            }
            ty = ty.element();
        }
        let has_form = match ty.op {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => self.forms & SCALAR != 0,
            Op::TypeVector | Op::TypeVectorIdEXT => self.forms & VECTOR != 0 && fits(self.count, ty.count),
            Op::TypeMatrix => {
                self.forms & MATRIX != 0 && fits(self.outer, ty.count) && fits(self.count, ty.element().count)
            }
            _ => self.forms & COOPERATIVE != 0 && ty.is_cooperative_matrix(),
        };
        let has_width = self.widths == 0 || (ty.width.is_power_of_two() && ty.width & u32::from(self.widths) != 0);
        has_form && has_width && self.scalars & 1 << ty.scalar as u8 != 0
    }
}

/// Such as "a 32-bit float vector of 3 components".
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has = |pattern: Pattern| self.scalars & pattern.scalars == pattern.scalars;
        let kinds = [
            (has(INT), "integer"),
            (has(UINT) && !has(INT), "unsigned integer"),
            (has(FLOAT), "float"),
            (has(BOOL), "boolean"),
        ];
        let forms = [(SCALAR, "scalar"), (VECTOR, "vector"), (MATRIX, "matrix"), (COOPERATIVE, "cooperative matrix")];
        let widths = either(
            [8, 16, 32, 64].into_iter().filter(|width| self.widths & width != 0).map(|width| format!("{width}-bit")),
        );
        let kinds = either(kinds.into_iter().filter_map(|(wanted, name)| wanted.then_some(name)));
        let forms = either(forms.into_iter().filter_map(|(form, name)| (self.forms & form != 0).then_some(name)));
        let words = format!("{widths} {kinds} {forms}");
        let words = words.trim_start();
        match (self.forms & IN_ARRAY != 0, self.outer) {
            (true, 0) => f.write_str("an array, each element ")?,
            (true, length) => write!(f, "an array of {length} elements, each ")?,
            (false, _) => {}
        }
        write!(f, "{} {words}", if words.starts_with(['i', 'u', '8']) { "an" } else { "a" })?;
        match self.count {
            0 => Ok(()),
            rows if self.forms & MATRIX != 0 => write!(f, " of {} columns and {rows} rows", self.outer),
            count => write!(f, " of {count} components"),
        }
    }
}
