//! Arithmetic on scalars and vectors. It wraps and rounds as a shader's does, and what is unset stays so.

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};
use spirkit_data::ScalarExt;
use spirkit_interp::{Definedness, Held};
use spirkit_ir::scalar::{float_value, sign_extend};
use spirkit_ir::{Scalar, ScalarKind};

use super::Binary;

/// A scalar, or the components of a vector.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Numbers {
    pub scalar: Scalar,
    pub parts: SmallVec<[Held; 4]>,
    /// Whether it takes on the type of what it is combined with, as `2` and `0.5` do.
    is_abstract: bool,
}

/// What some bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Exact {
    Integer(i128),
    Float(f64),
}

impl Exact {
    fn of(scalar: Scalar, bits: u64) -> Self {
        match scalar.kind {
            ScalarKind::Float => Self::Float(float_value(scalar.num(), bits)),
            ScalarKind::Signed => Self::Integer(sign_extend(scalar.num(), bits).into()),
            ScalarKind::Unsigned | ScalarKind::Bool => Self::Integer(bits.into()),
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    fn bits(self, scalar: Scalar) -> u64 {
        match (scalar.kind, self) {
            (ScalarKind::Bool, _) => u64::from(self.float() != 0.0),
            (ScalarKind::Float, _) => scalar.round(self.float()),
            (_, Self::Integer(integer)) => integer as u64 & scalar.num().mask(),
            (_, Self::Float(float)) => Self::Integer(float as i128).bits(scalar),
        }
    }
}

fn defined(bits: u64) -> Held {
    Held { bits, definedness: Definedness::Defined }
}

impl Numbers {
    pub fn new(scalar: Scalar, parts: impl IntoIterator<Item = Held>) -> Self {
        Self { scalar, parts: parts.into_iter().collect(), is_abstract: false }
    }

    pub fn of_bits(scalar: Scalar, bits: impl IntoIterator<Item = u64>) -> Self {
        Self::new(scalar, bits.into_iter().map(defined))
    }

    pub(super) fn truth(truth: bool) -> Self {
        Self::of_bits(Scalar::BOOL, [truth.into()])
    }

    pub(super) fn literal(value: Exact) -> Self {
        let kind = match value {
            Exact::Float(_) => ScalarKind::Float,
            Exact::Integer(integer) if integer > i64::MAX.into() => ScalarKind::Unsigned,
            Exact::Integer(_) => ScalarKind::Signed,
        };
        let scalar = Scalar { kind, bits: 64 };
        Self { scalar, parts: smallvec![defined(value.bits(scalar))], is_abstract: true }
    }

    /// Its type as a user would call it.
    pub fn shown_scalar(&self) -> Scalar {
        if self.is_abstract { Scalar { bits: 32, ..self.scalar } } else { self.scalar }
    }

    pub fn definedness(&self) -> Definedness {
        self.parts.iter().map(|part| part.definedness).max().unwrap_or(Definedness::Defined)
    }

    pub(super) fn map(&self, to: Scalar, change: impl Fn(Exact) -> Exact) -> Self {
        let change = |part: &Held| Held { bits: change(Exact::of(self.scalar, part.bits)).bits(to), ..*part };
        Self {
            scalar: to,
            parts: self.parts.iter().map(change).collect(),
            is_abstract: self.is_abstract && to == self.scalar,
        }
    }

    pub(super) fn converted(&self, to: Scalar) -> Self {
        Self { is_abstract: false, ..self.map(to, |value| value) }
    }

    /// Whether all components are true, or with `is_any` whether one is.
    pub(super) fn reduced(&self, is_any: bool) -> Self {
        let mut truths = self.converted(Scalar::BOOL).parts.into_iter().map(|part| part.bits != 0);
        let truth = if is_any { truths.any(|it| it) } else { truths.all(|it| it) };
        Self::new(Scalar::BOOL, [Held { bits: truth.into(), definedness: self.definedness() }])
    }

    /// What is unset is not.
    pub fn is_true(&self) -> bool {
        let truth = self.reduced(false).parts[0];
        truth.bits != 0 && truth.definedness != Definedness::Unset
    }

    pub(super) fn indices(&self) -> Result<SmallVec<[i128; 4]>, String> {
        let index = |part: &Held| match Exact::of(self.scalar, part.bits) {
            _ if part.definedness == Definedness::Unset => Err("the index is unset".to_owned()),
            Exact::Integer(index) => Ok(index),
            Exact::Float(_) => Err("an index must be an integer".to_owned()),
        };
        self.parts.iter().map(index).collect()
    }

    /// A scalar goes with each component of a vector. `==` and `!=` are about the whole.
    pub(super) fn combined(&self, op: Binary, right: &Self) -> Result<Self, String> {
        let sizes = [self.parts.len(), right.parts.len()];
        let size = self.parts.len().max(right.parts.len());
        if sizes.iter().any(|&own| own != 1 && own != size) {
            return Err(format!("vectors of {} and of {} components cannot be combined", sizes[0], sizes[1]));
        }
        let rank = |it: &&Self| {
            let Scalar { kind, bits } = it.scalar;
            (kind == ScalarKind::Float, kind != ScalarKind::Bool, !it.is_abstract, bits, kind)
        };
        let is_shift = matches!(op, Binary::ShiftLeft | Binary::ShiftRight);
        let wider = if is_shift { self } else { std::cmp::max_by_key(self, right, rank) };
        let operand = |side: &Self, at: usize| {
            let part = side.parts[at % side.parts.len()];
            let value = Exact::of(side.scalar, part.bits);
            let is_float = wider.scalar.kind == ScalarKind::Float;
            (if is_float { Exact::of(wider.scalar, value.bits(wider.scalar)) } else { value }, part.definedness)
        };
        let mut result = Self { scalar: wider.scalar, parts: SmallVec::new(), is_abstract: wider.is_abstract };
        for at in 0..size {
            let ((a, a_is), (b, b_is)) = (operand(self, at), operand(right, at));
            let definedness = a_is.max(b_is);
            let bits = match compare(op, a.partial_cmp(&b)) {
                Some(holds) => {
                    (result.scalar, result.is_abstract) = (Scalar::BOOL, false);
                    holds.into()
                }
                None if definedness == Definedness::Unset => 0,
                None => calculate(op, a, b, wider.scalar)?.bits(wider.scalar),
            };
            result.parts.push(Held { bits, definedness });
        }
        Ok(if matches!(op, Binary::Equal | Binary::NotEqual) { result.reduced(op == Binary::NotEqual) } else { result })
    }
}

/// `None` unless it is a comparison. A NaN has no order.
fn compare(op: Binary, order: Option<Ordering>) -> Option<bool> {
    Some(match op {
        Binary::Equal => order.is_some_and(Ordering::is_eq),
        Binary::NotEqual => order.is_none_or(Ordering::is_ne),
        Binary::Less => order.is_some_and(Ordering::is_lt),
        Binary::LessOrEqual => order.is_some_and(Ordering::is_le),
        Binary::Greater => order.is_some_and(Ordering::is_gt),
        Binary::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        _ => return None,
    })
}

fn calculate(op: Binary, a: Exact, b: Exact, scalar: Scalar) -> Result<Exact, String> {
    let (Exact::Integer(a), Exact::Integer(b)) = (a, b) else {
        let (a, b) = (a.float(), b.float());
        return Ok(Exact::Float(match op {
            Binary::Add => a + b,
            Binary::Subtract => a - b,
            Binary::Multiply => a * b,
            Binary::Divide => a / b,
            Binary::Remainder => a % b,
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            _ => return Err("this operator takes integers".into()),
        }));
    };
    Ok(Exact::Integer(match op {
        Binary::Divide | Binary::Remainder if b == 0 => return Err("division by zero".into()),
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a / b,
        Binary::Remainder => a % b,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::ShiftLeft => a << b.rem_euclid(scalar.bits.into()),
        Binary::ShiftRight => a >> b.rem_euclid(scalar.bits.into()),
        Binary::BitXor => a ^ b,
        Binary::BitAnd | Binary::And => a & b,
        _ => a | b,
    }))
}
