//! The operands on which arithmetic is undefined, written once for the interpreter's probes and for the screen.

use spirkit_ir::scalar::{self, Alu, Operand, float_bits};
use spirkit_ir::{FloatModes, Pure, Scalar, Type};

const GUARD_DOMAIN: &str = "keep the argument in the function's domain, or discard the result with a select";
const TEST_DIVISOR: &str = "test the divisor first: this is undefined behaviour even if the result is unused";
const LEAST_HALF: f64 = -65504.0;

/// A scalar with its type.
pub(crate) type Typed<V> = (V, Scalar);

/// When an operation is undefined.
pub(crate) struct Undefined<V> {
    pub condition: V,
    pub blamed: Typed<V>,
    /// With `{}` where the operand to blame goes.
    pub what: String,
    pub help: &'static str,
}

/// Builds conditions on scalars.
pub(crate) trait Conditions {
    type Value: Copy;

    fn number(&mut self, ty: Scalar, bits: u64) -> Self::Value;

    fn operation(&mut self, op: Pure, args: &[Typed<Self::Value>], result: Scalar) -> Self::Value;

    /// The bits of a value that is known now.
    fn known(&self, value: Self::Value) -> Option<u64>;

    fn test(&mut self, op: Pure, args: &[Typed<Self::Value>]) -> Self::Value {
        self.operation(op, args, Scalar::BOOL)
    }

    /// Compares with a number, which the operand's type must be able to hold.
    fn compare(&mut self, op: Pure, (value, ty): Typed<Self::Value>, number: f64) -> Self::Value {
        let bits = if ty.is_integer() { number as i64 as u64 & ty.num().mask() } else { float_bits(ty.num(), number) };
        let number = self.number(ty, bits);
        self.test(op, &[(value, ty), (number, ty)])
    }

    fn magnitude(&mut self, x: Typed<Self::Value>) -> Typed<Self::Value> {
        (self.operation(Pure::FAbs, &[x], x.1), x.1)
    }

    fn both(&mut self, tests: [Self::Value; 2]) -> Self::Value {
        match tests.into_iter().find(|&test| self.known(test) == Some(0)) {
            Some(never) => never,
            None => self.test(Pure::LogicalAnd, &tests.map(|test| (test, Scalar::BOOL))),
        }
    }

    fn either(&mut self, tests: [Self::Value; 2]) -> Self::Value {
        self.test(Pure::LogicalOr, &tests.map(|test| (test, Scalar::BOOL)))
    }
}

/// An operation on scalars, as an engine's primitives.
pub(crate) fn expand<A: Alu>(alu: &mut A, op: Pure, args: &[Typed<A::Value>], result: Scalar) -> A::Value {
    let args: Vec<_> = args.iter().map(|&(value, ty)| (Type::Scalar(ty), [value])).collect();
    let args: Vec<_> = args.iter().map(|(ty, scalars)| Operand { ty, scalars }).collect();
    scalar::expand(alu, op, &args, &Type::Scalar(result), FloatModes::default())[0]
}

/// Whether [`undefined_behavior`] or [`undefined_result`] has anything to say of an operation.
pub(crate) fn has_domain(op: Pure) -> bool {
    /// Builds nothing.
    struct Dry;

    impl Conditions for Dry {
        type Value = ();

        fn number(&mut self, _: Scalar, _: u64) {}

        fn operation(&mut self, _: Pure, _: &[Typed<()>], _: Scalar) {}

        fn known(&self, (): ()) -> Option<u64> {
            None
        }
    }
    let args = &[((), Scalar::F32); 4][..op.arity()];
    !undefined_behavior(&mut Dry, op, args, Scalar::U32).is_empty()
        || undefined_result(&mut Dry, op, args, false).is_some()
}

/// The operands that make the whole invocation's behaviour undefined. `to` is the type of the result.
pub(crate) fn undefined_behavior<C: Conditions>(
    build: &mut C,
    op: Pure,
    args: &[Typed<C::Value>],
    to: Scalar,
) -> Vec<Undefined<C::Value>> {
    use Pure::*;
    match op {
        UDiv | UMod => vec![zero_divisor(build, args)],
        SDiv | SRem | SMod => vec![zero_divisor(build, args), overflowing_quotient(build, args)],
        ConvertFToU | ConvertFToS => vec![unfitting_float(build, args[0], to.bits, op == ConvertFToS)],
        _ => Vec::new(),
    }
}

fn zero_divisor<C: Conditions>(build: &mut C, args: &[Typed<C::Value>]) -> Undefined<C::Value> {
    let condition = build.compare(Pure::IEqual, args[1], 0.0);
    Undefined { condition, blamed: args[0], what: "integer division of {} by zero".to_owned(), help: TEST_DIVISOR }
}

fn overflowing_quotient<C: Conditions>(build: &mut C, args: &[Typed<C::Value>]) -> Undefined<C::Value> {
    let least = -(2f64.powi(i32::from(args[0].1.bits) - 1));
    let tests = [build.compare(Pure::IEqual, args[0], least), build.compare(Pure::IEqual, args[1], -1.0)];
    let what = "division of the least signed integer by -1 overflows".to_owned();
    Undefined { condition: build.both(tests), blamed: args[0], what, help: TEST_DIVISOR }
}

fn unfitting_float<C: Conditions>(
    build: &mut C,
    float: Typed<C::Value>,
    bits: u8,
    signed: bool,
) -> Undefined<C::Value> {
    let end = 2f64.powi(i32::from(bits) - i32::from(signed));
    let whole = (build.operation(Pure::Trunc, &[float], float.1), float.1);
    // Where a half cannot hold a bound, that becomes an infinity, which is itself out of range.
    let least = if float.1.bits == 16 { LEAST_HALF } else { f64::MIN };
    let (start, kind) = if signed { (least.max(-end), "a signed") } else { (0.0, "an unsigned") };
    let tests =
        [build.compare(Pure::FUnordLessThan, whole, start), build.compare(Pure::FOrdGreaterThanEqual, whole, end)];
    let what = format!("the float {{}} does not fit {kind} {bits}-bit integer");
    let help = "clamp it before converting: this is undefined behaviour even if the result is unused";
    Undefined { condition: build.either(tests), blamed: float, what, help }
}

/// The operands that make only the result undefined. WGSL defines a little more than SPIR-V does.
pub(crate) fn undefined_result<C: Conditions>(
    build: &mut C,
    op: Pure,
    args: &[Typed<C::Value>],
    is_wgsl: bool,
) -> Option<Undefined<C::Value>> {
    use Pure::*;
    let a = args[0];
    let b = args[args.len().min(2) - 1];
    let last = args[args.len() - 1];
    let width = a.1.bits;
    let domain = |condition| (condition, a, format!("`{}({{}})`", op.name().to_lowercase()), GUARD_DOMAIN);
    let (condition, blamed, what, help) = match op {
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
            let help = "keep the count below the width, or discard the result with a select";
            let what = format!("a shift of a {width}-bit integer by {{}}");
            (build.compare(UGreaterThanEqual, b, width.into()), b, what, help)
        }
        BitFieldInsert | BitFieldSExtract | BitFieldUExtract => {
            // Both are cut short first, so that their sum cannot wrap.
            let [offset, count] = [args[args.len() - 2], last].map(|(value, ty)| {
                let most = (build.number(ty, u64::from(u16::MAX) & ty.num().mask()), ty);
                let short = (build.operation(UMin, &[(value, ty), most], ty), ty);
                (if ty.bits == 32 { short.0 } else { build.operation(UConvert, &[short], Scalar::U32) }, Scalar::U32)
            });
            let end = (build.operation(IAdd, &[offset, count], Scalar::U32), Scalar::U32);
            let what = format!("a bit field that ends at bit {{}} of a {width}-bit integer");
            (
                build.compare(UGreaterThan, end, width.into()),
                end,
                what,
                "keep the offset plus the count within the width",
            )
        }
        FClamp | NClamp | SClamp | UClamp => {
            let greater = match op {
                SClamp => SGreaterThan,
                UClamp => UGreaterThan,
                _ => FOrdGreaterThan,
            };
            let what = "a clamp whose minimum, {}, is above its maximum".to_owned();
            (build.test(greater, &[b, last]), b, what, "order the bounds")
        }
        SmoothStep if is_wgsl => {
            let what = "a `smoothstep` whose edges are both {}".to_owned();
            (build.test(FOrdEqual, &[a, b]), a, what, "keep the edges apart, or use `step`")
        }
        SmoothStep => {
            let what = "a `smoothstep` whose first edge, {}, is not below its second".to_owned();
            let help = "order the edges, and subtract from 1 for a falling step";
            (build.test(FOrdGreaterThanEqual, &[a, b]), a, what, help)
        }
        FRem | FMod => (build.compare(FOrdEqual, b, 0.0), a, "the remainder of {} by zero".to_owned(), GUARD_DOMAIN),
        Sqrt => domain(build.compare(FOrdLessThan, a, 0.0)),
        InverseSqrt | Log | Log2 => domain(build.compare(FOrdLessThanEqual, a, 0.0)),
        Acosh => domain(build.compare(FOrdLessThan, a, 1.0)),
        Asin | Acos | Atanh => {
            let size = build.magnitude(a);
            domain(build.compare(if op == Atanh { FOrdGreaterThanEqual } else { FOrdGreaterThan }, size, 1.0))
        }
        Pow => {
            let zero = [build.compare(FOrdEqual, a, 0.0), build.compare(FOrdLessThanEqual, b, 0.0)];
            let tests = [build.compare(FOrdLessThan, a, 0.0), build.both(zero)];
            let help = "the base must be positive, or zero under a positive exponent; for a small power, multiply";
            (build.either(tests), a, "`pow` with the base {}".to_owned(), help)
        }
        Atan2 => {
            let tests = [a, b].map(|x| build.compare(FOrdEqual, x, 0.0));
            (build.both(tests), a, "`atan({}, 0.0)`".to_owned(), GUARD_DOMAIN)
        }
        _ => return None,
    };
    Some(Undefined { condition, blamed, what, help })
}

/// The results that Vulkan leaves open, but that many shaders get away with on the devices that they meet.
pub(crate) fn unportable_result<C: Conditions>(
    build: &mut C,
    op: Pure,
    args: &[Typed<C::Value>],
) -> Option<Undefined<C::Value>> {
    let (condition, what, help) = match op {
        Pure::FMin | Pure::FMax | Pure::FClamp => {
            let tests: Vec<_> = args.iter().map(|&arg| build.test(Pure::IsNan, &[arg])).collect();
            let any = tests.into_iter().reduce(|any, test| build.either([any, test]))?;
            let what = format!("`{}` of a NaN", op.name()[1..].to_lowercase());
            (any, what, "some devices give the NaN and some the other operand: test with `isnan` first")
        }
        Pure::SRem | Pure::SMod => {
            let tests = [args[0], args[1]].map(|arg| build.compare(Pure::SLessThan, arg, 0.0));
            let help = "Vulkan defines it only with `maintenance8`: make both operands positive first";
            (build.either(tests), "the remainder of {}, with a negative operand,".to_owned(), help)
        }
        _ => return None,
    };
    Some(Undefined { condition, blamed: args[0], what, help })
}
