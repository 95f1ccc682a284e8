use super::{one, run, run_in, shaped};
use crate::Pure::{self, *};
use crate::scalar::Num::{F16, F32, I32};
use crate::scalar::{Bits, Operand, expand, float_bits, float_value};
use crate::{FloatModes, Scalar, Type};

fn single(op: Pure, args: &[f32]) -> f32 {
    f32::from_bits(one(op, F32, &args.iter().map(|arg| arg.to_bits().into()).collect::<Vec<_>>(), F32) as u32)
}

/// Floats from `low` to `high`, spread evenly over the values and over the bit patterns.
fn sweep(low: f32, high: f32) -> impl Iterator<Item = f32> {
    let even = (0..=600).map(move |at| low + (high / 600.0 - low / 600.0) * at as f32);
    let patterns = (0..=u32::MAX).step_by(2_999_999).map(f32::from_bits);
    even.chain(patterns).filter(move |x| (low..=high).contains(x))
}

fn ulps(got: f32, exact: f64) -> f64 {
    let size = (exact as f32).abs().min(f32::MAX.next_down());
    (f64::from(got) - exact).abs() / f64::from(size.next_up() - size)
}

#[test]
fn elementary_functions_keep_their_error_bounds() {
    type Case = (Pure, fn(f64) -> f64, f32, f32, fn(f64) -> f64);
    let growing = |x: f64| 3.0 + 2.0 * x.abs();
    let cases: [Case; 17] = [
        (Exp2, f64::exp2, -126.0, 127.9, |_| 2.5),
        (Exp, f64::exp, -87.0, 88.7, growing),
        (Log2, f64::log2, 1e-45, f32::MAX, |x| if (0.5..2.0).contains(&x) { 5.0 } else { 2.5 }),
        (Log2, f64::log2, 0.25, 4.0, |x| if (0.5..2.0).contains(&x) { 5.0 } else { 2.5 }),
        (Log, f64::ln, 1e-45, f32::MAX, |x| if (0.5..2.0).contains(&x) { 7.0 } else { 3.0 }),
        (InverseSqrt, |x| x.sqrt().recip(), 1e-45, f32::MAX, |_| 2.0),
        (Sin, f64::sin, -1e4, 1e4, |_| 3.0),
        (Cos, f64::cos, -1e4, 1e4, |_| 3.0),
        (Tan, f64::tan, -100.0, 100.0, |_| 5.0),
        (Asin, f64::asin, -1.0, 1.0, |_| 5.0),
        (Acos, f64::acos, -1.0, 1.0, |_| 5.0),
        (Atan, f64::atan, -1e30, 1e30, |_| 4.0),
        (Sinh, f64::sinh, -89.0, 89.0, |x| 6.0 + 2.0 * x.abs()),
        (Cosh, f64::cosh, -89.0, 89.0, growing),
        (Tanh, f64::tanh, -20.0, 20.0, |_| 6.0),
        (Asinh, f64::asinh, -1e38, 1e38, |_| 8.0),
        (Atanh, f64::atanh, -0.999, 0.999, |_| 8.0),
    ];
    for (op, exact, low, high, bound) in cases {
        for x in sweep(low, high) {
            let error = ulps(single(op, &[x]), exact(x.into()));
            assert!(error <= bound(x.into()), "{op:?}({x:e}) is {error} units off");
        }
    }
    for x in sweep(1.1, 1e38) {
        assert!(ulps(single(Acosh, &[x]), f64::from(x).acosh()) <= 8.0, "{x:e}");
    }
    for (y, x) in sweep(-7.0, 7.0).zip(sweep(-9.0, 3.0)) {
        assert!(ulps(single(Atan2, &[y, x]), f64::from(y).atan2(x.into())) <= 5.0, "{y:e} {x:e}");
        let base = x.abs() + 0.1;
        assert!(ulps(single(Pow, &[base, y]), f64::from(base).powf(y.into())) <= 40.0, "{base:e} {y:e}");
    }
}

#[test]
fn special_arguments_give_the_limits() {
    const INFINITY: f32 = f32::INFINITY;
    let cases = [
        (Exp, 0.0, 1.0),
        (Exp, 89.0, INFINITY),
        (Exp, -INFINITY, 0.0),
        (Exp2, 10.0, 1024.0),
        (Log, 1.0, 0.0),
        (Log2, 0.125, -3.0),
        (Log2, -0.0, -INFINITY),
        (Log2, INFINITY, INFINITY),
        (Sin, 0.0, 0.0),
        (Sin, std::f32::consts::FRAC_PI_2, 1.0),
        (Cos, 0.0, 1.0),
        (Cos, std::f32::consts::PI, -1.0),
        (Cosh, 0.0, 1.0),
        (Sinh, -INFINITY, -INFINITY),
        (Tanh, 10.0, 1.0),
        (Tanh, -INFINITY, -1.0),
        (Atan, INFINITY, std::f32::consts::FRAC_PI_2),
        (Acos, 1.0, 0.0),
        (Acosh, 1.0, 0.0),
        (Atanh, 1.0, INFINITY),
        (QuantizeToF16, 1e-5, 0.0),
        (QuantizeToF16, 7e4, INFINITY),
    ];
    for (op, x, expected) in cases {
        assert_eq!(single(op, &[x]), expected, "{op:?}({x})");
        assert!(single(op, &[f32::NAN]).is_nan(), "{op:?}");
    }
    for (op, x) in [(Log, -1.0), (Sin, INFINITY), (Asin, 2.0), (Acosh, -1e10), (Atanh, 2.0)] {
        assert!(single(op, &[x]).is_nan(), "{op:?}({x})");
    }
    assert!(sweep(-f32::MAX, f32::MAX).all(|x| single(Sin, &[x]).abs() <= 1.0 && single(Cos, &[x]).abs() <= 1.0));
    assert_eq!([single(Pow, &[0.0, 2.0]), single(Pow, &[2.0, 3.0]), single(Atan2, &[0.0, 0.0])], [0.0, 8.0, 0.0]);
    assert_eq!([single(NMin, &[1.0, f32::NAN]), single(NMax, &[f32::NAN, 1.0])], [1.0, 1.0]);
    assert_eq!([single(FMod, &[-1.0, 3.0]), single(FRem, &[-1.0, 3.0])], [2.0, -1.0]);
    assert_eq!(float_value(F16, one(Exp2, F16, &[float_bits(F16, -20.0)], F16)), 2f64.powi(-20));
}

#[test]
fn ldexp_undoes_frexp() {
    let types = [shaped(F32, 1), shaped(I32, 1)];
    for x in sweep(-f32::MAX, f32::MAX) {
        let parts = run(Frexp, F32, &[&[x.to_bits().into()]], I32);
        assert!(x == 0.0 || (0.5..1.0).contains(&float_value(F32, parts[0]).abs()), "{x:e}");
        let args = [0, 1].map(|at| Operand { ty: &types[at], scalars: &parts[at..=at] });
        assert_eq!(expand(&mut Bits, Ldexp, &args, &types[0], FloatModes::default())[0], x.to_bits().into());
    }
}

#[test]
fn matrices_are_taken_by_column() {
    let on = |op, args: &[&[f64]], columns, rows| {
        let args: Vec<Vec<u64>> = args.iter().map(|arg| arg.iter().map(|&x| float_bits(F32, x)).collect()).collect();
        let args: Vec<&[u64]> = args.iter().map(Vec::as_slice).collect();
        let result =
            run_in(FloatModes::default(), op, F32, &args, &Type::Matrix { scalar: Scalar::F32, columns, rows });
        result.into_iter().map(|bits| float_value(F32, bits)).collect::<Vec<_>>()
    };
    let tall = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    assert_eq!(on(Transpose, &[&tall], 3, 2), [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    assert_eq!(on(MatrixTimesVector, &[&tall, &[1.0, 10.0]], 1, 3), [41.0, 52.0, 63.0]);
    assert_eq!(on(VectorTimesMatrix, &[&[1.0, 10.0, 100.0], &tall], 1, 2), [321.0, 654.0]);
    assert_eq!(on(OuterProduct, &[&[1.0, 2.0], &[3.0, 4.0]], 2, 2), [3.0, 6.0, 4.0, 8.0]);
    assert_eq!(on(Cross, &[&[1.0, 0.0, 0.0], &[0.0, 1.0, 0.0]], 1, 3), [0.0, 0.0, 1.0]);
    let square = [1.0, 2.0, 0.0, 1.0, 0.0, 1.0, 3.0, 0.0, 0.0, 0.0, 2.0, 5.0, 1.0, 2.0, 0.0, 3.0];
    assert_eq!(on(Determinant, &[&square], 1, 1), [4.0]);
    let identity: Vec<f64> = (0..16).map(|at| f64::from(at % 5 == 0)).collect();
    assert_eq!(on(MatrixTimesMatrix, &[&square, &on(MatrixInverse, &[&square], 4, 4)], 4, 4), identity);
}

#[test]
fn every_operation_has_an_expansion() {
    for &op in Pure::ALL {
        let size = match op {
            Cross => 3,
            PackSnorm4x8 | PackUnorm4x8 | Determinant | MatrixInverse => 4,
            _ => 2,
        };
        assert!(!run(op, F32, &vec![&[1, 2, 3, 4][..size]; op.arity()], F32).is_empty(), "{op:?}");
    }
}
