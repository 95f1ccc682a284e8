//! The expansions, run on plain bits and compared with Rust's own arithmetic.

mod conversions;
mod floats;
mod integers;
mod subgroups;

use super::{Bits, Num, Operand, expand};
use crate::{FloatModes, Pure, Scalar, ScalarKind, Type};

/// A scalar or a vector.
fn shaped(num: Num, size: usize) -> Type {
    let kind = match num {
        Num::Bool => ScalarKind::Bool,
        _ if num.is_float() => ScalarKind::Float,
        _ => ScalarKind::Unsigned,
    };
    let scalar = Scalar { kind, bits: num.bits() as u8 };
    if size == 1 { Type::Scalar(scalar) } else { Type::Vector { scalar, size: size as u8 } }
}

fn run_in(modes: FloatModes, op: Pure, from: Num, args: &[&[u64]], result: &Type) -> Vec<u64> {
    let types: Vec<Type> = args.iter().map(|arg| shaped(from, arg.len())).collect();
    let operands: Vec<_> = types.iter().zip(args).map(|(ty, scalars)| Operand { ty, scalars }).collect();
    expand(&mut Bits, op, &operands, result, modes).to_vec()
}

fn run(op: Pure, from: Num, args: &[&[u64]], to: Num) -> Vec<u64> {
    run_in(FloatModes::default(), op, from, args, &shaped(to, 1))
}

/// An operation on scalars.
fn one(op: Pure, from: Num, args: &[u64], to: Num) -> u64 {
    run(op, from, &args.iter().map(std::slice::from_ref).collect::<Vec<_>>(), to)[0]
}

/// Edge cases, then repeatable bit patterns of every length.
fn samples(count: usize) -> impl Iterator<Item = u64> + Clone {
    let edges =
        [0, 7, 15, 24, 31, 32, 53, 63].into_iter().flat_map(|bit| [1 << bit, (1u64 << bit) - 1, u64::MAX << bit]);
    edges.chain((1..count as u64).map(|at| {
        let mixed = (at.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ (at << 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed as i64 >> (at % 64)) as u64
    }))
}
