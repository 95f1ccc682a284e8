//! Geometry and linear algebra on floats.

use smallvec::SmallVec;

use super::term::{Term, Terms};

/// The sum of products, in order and fused.
fn sum_of_products<'a>(count: usize, pair: impl Fn(usize) -> (Term<'a>, Term<'a>)) -> Term<'a> {
    let (a, b) = pair(0);
    (1..count).map(pair).fold(a * b, |sum, (a, b)| a.fma(b, sum))
}

pub(super) fn dot<'a>(a: &[Term<'a>], b: &[Term<'a>]) -> Term<'a> {
    sum_of_products(a.len(), |at| (a[at], b[at]))
}

pub(super) fn length<'a>(x: &[Term<'a>]) -> Term<'a> {
    if let [x] = x { x.abs() } else { dot(x, x).sqrt() }
}

pub(super) fn normalize<'a>(x: &[Term<'a>]) -> Terms<'a> {
    let length = length(x);
    if let [x] = *x {
        return Terms::from_elem(x / length, 1);
    }
    let scale = length.literal(1.0) / length;
    x.iter().map(|&x| x * scale).collect()
}

/// Not fused, so that parallel vectors give exactly zero.
pub(super) fn cross<'a>(a: &[Term<'a>], b: &[Term<'a>]) -> Terms<'a> {
    [(1, 2), (2, 0), (0, 1)].into_iter().map(|(i, j)| a[i] * b[j] - a[j] * b[i]).collect()
}

pub(super) fn reflect<'a>(incident: &[Term<'a>], normal: &[Term<'a>]) -> Terms<'a> {
    let factor = dot(normal, incident) * -2.0;
    incident.iter().zip(normal).map(|(&incident, &normal)| factor.fma(normal, incident)).collect()
}

pub(super) fn refract<'a>(incident: &[Term<'a>], normal: &[Term<'a>], eta: Term<'a>) -> Terms<'a> {
    let cosine = dot(normal, incident);
    let k = (eta * eta).fma(cosine.fma(cosine, -1.0), 1.0);
    let (factor, reflected) = (-eta.fma(cosine, k.sqrt()), k.lt(0.0));
    let component = |(&incident, &normal)| factor.fma(normal, eta * incident).unless(reflected, 0.0);
    incident.iter().zip(normal).map(component).collect()
}

/// The product of two matrices in which `a` has `inner` columns and `b` as many rows. A vector is a matrix too.
pub(super) fn product<'a>(a: &[Term<'a>], b: &[Term<'a>], inner: usize) -> Terms<'a> {
    let rows = a.len() / inner;
    let element = |column: &[Term<'a>], row| sum_of_products(inner, |k| (a[k * rows + row], column[k]));
    b.chunks(inner).flat_map(|column| (0..rows).map(move |row| element(column, row))).collect()
}

pub(super) fn transpose<'a>(matrix: &[Term<'a>], rows: usize) -> Terms<'a> {
    (0..rows).flat_map(|row| matrix[row..].iter().step_by(rows).copied()).collect()
}

/// The signed determinant of what is left of a square matrix without one column and one row.
fn cofactor<'a>(matrix: &[Term<'a>], column: usize, row: usize) -> Term<'a> {
    let size = matrix.len().isqrt();
    let kept = (0..matrix.len()).filter(|at| at / size != column && at % size != row);
    let minor = determinant(&kept.map(|at| matrix[at]).collect::<SmallVec<[Term; 9]>>());
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}

pub(super) fn determinant<'a>(matrix: &[Term<'a>]) -> Term<'a> {
    match *matrix {
        [a] => a,
        [a, b, c, d] => a * d - b * c,
        _ => sum_of_products(matrix.len().isqrt(), |row| (matrix[row], cofactor(matrix, 0, row))),
    }
}

pub(super) fn inverse<'a>(matrix: &[Term<'a>]) -> Terms<'a> {
    let size = matrix.len().isqrt();
    let adjugate: Terms = (0..matrix.len()).map(|at| cofactor(matrix, at % size, at / size)).collect();
    let scale = matrix[0].literal(1.0) / sum_of_products(size, |row| (matrix[row], adjugate[row * size]));
    adjugate.iter().map(|&element| element * scale).collect()
}
