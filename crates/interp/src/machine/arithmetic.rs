//! Runs straight-line arithmetic, a chunk of lanes at a time.

use spirkit_ir::scalar::{Num, Prim, evaluate, sign_extend};
use spirkit_runtime::vectorized;

use super::registers::CHUNK;
use super::{Lanes, Registers};
use crate::program::{Calc, Operation};

/// Computes at least `lanes`. Merges write those alone.
pub(super) fn compute(registers: &mut Registers, calcs: &[Calc], lanes: Lanes) {
    vectorized(
        #[inline(always)]
        || {
            for calc in calcs {
                run(registers, calc, lanes);
            }
        },
    );
}

#[inline(always)]
fn run(registers: &mut Registers, calc: &Calc, lanes: Lanes) {
    use Num::*;
    use Prim::*;
    // The common primitives get loops of their own, in which all is constant and which the compiler vectorises.
    macro_rules! specialized {
        ($op:ident, $ty:ident; $($num:ident: $($prim:ident $(($to:ident))?)+;)+) => {
            match ($op, $ty) {
                (Select, _) => primitive(registers, calc, lanes, Select, I64),
                $($(($prim $(($to))?, $num) => primitive(registers, calc, lanes, $prim $(($to))?, $num),)+)+
                _ => any_primitive(registers, calc, lanes, $op, $ty),
            }
        };
    }
    match calc.op {
        Operation::Prim(op, ty) => specialized! { op, ty;
            Bool: And Or Xor;
            I8: Resize(I32) SignExtend(I32);
            I16: Resize(I32) SignExtend(I32);
            I32: Add Sub Mul UMulHigh UDiv SDiv And Or Xor Shl UShr SShr UMin UMax SMin SMax Eq ULt SLt;
            I32: Resize(I8) Resize(I16) Resize(I64) SignExtend(I64) IntToFloat(F32);
            I64: Add Sub Mul And Or Xor Shl UShr SShr Eq ULt SLt Resize(I32);
            F16: FConvert(F32);
            F32: FAdd FSub FMul FDiv Fma FSqrt FMin FMax Floor RoundEven FEq FLt FLe FloatToInt;
            F64: FAdd FSub FMul Fma;
        },
        Operation::Index(I32) => each(registers, calc, lanes, |args| index(I32, args)),
        Operation::Index(ty) => each(registers, calc, lanes, |args| index(ty, args)),
        Operation::Copy => each(registers, calc, lanes, |[value, ..]| value),
        Operation::Merge => merge(registers, calc, lanes),
        Operation::Declare => {}
    }
}

#[inline(always)]
fn index(ty: Num, [offset, index, stride]: [u64; 3]) -> u64 {
    offset.wrapping_add((sign_extend(ty, index) as u64).wrapping_mul(stride as u32 as u64))
}

#[inline(never)]
fn any_primitive(registers: &mut Registers, calc: &Calc, lanes: Lanes, op: Prim, ty: Num) {
    for lane in lanes {
        registers[calc.result][lane] = evaluate(op, ty, &calc.args.map(|arg| registers[arg][lane]));
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn primitive(registers: &mut Registers, calc: &Calc, lanes: Lanes, op: Prim, ty: Num) {
    each(
        registers,
        calc,
        lanes,
        #[inline(always)]
        |args| evaluate(op, ty, &args),
    );
}

#[inline(always)]
fn each(registers: &mut Registers, calc: &Calc, lanes: Lanes, function: impl Fn([u64; 3]) -> u64) {
    let Registers { chunks, stride } = registers;
    let [a, b, c] = [calc.args[0].index() * *stride, calc.args[1].index() * *stride, calc.args[2].index() * *stride];
    let result = calc.result.index() * *stride;
    let chunks = &mut chunks[..];
    for chunk in lanes.chunks() {
        let a = &chunks[a + chunk];
        let b = &chunks[b + chunk];
        let c = &chunks[c + chunk];
        let mut values = [0; CHUNK];
        for lane in 0..CHUNK {
            values[lane] = function([a[lane], b[lane], c[lane]]);
        }
        chunks[result + chunk] = values;
    }
}

#[inline(always)]
fn merge(registers: &mut Registers, calc: &Calc, lanes: Lanes) {
    let Registers { chunks, stride } = registers;
    let from = calc.args[0].index() * *stride;
    let to = calc.result.index() * *stride;
    let chunks = &mut chunks[..];
    for chunk in lanes.chunks() {
        let new = chunks[from + chunk];
        let mut values = chunks[to + chunk];
        let chosen = lanes.0 >> (chunk * CHUNK);
        for lane in 0..CHUNK {
            values[lane] ^= (values[lane] ^ new[lane]) & (chosen >> lane & 1).wrapping_neg();
        }
        chunks[to + chunk] = values;
    }
}
