//! The arithmetic whose behaviour is undefined on some operands, and that whose result alone is.

use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{Pure, Scalar};

use super::{Translator, Typed, Undefined};
use crate::Kind;
use crate::check::is_from_wgsl;
use crate::probe::Text;

const GUARD_DOMAIN: &str = "keep the argument in the function's domain, or discard the result with a select";
const TEST_DIVISOR: &str = "test the divisor first: this is undefined behaviour even if the result is unused";
const LEAST_HALF: f64 = -65504.0;

impl Translator<'_> {
    pub(super) fn probe_undefined_behavior(&mut self, op: Pure, args: &[Typed], to: Scalar) {
        use Pure::*;
        match op {
            UDiv | UMod => self.probe_divisor(args[0], args[1]),
            SDiv | SRem | SMod => {
                self.probe_divisor(args[0], args[1]);
                self.probe_overflowing_quotient(args[0], args[1]);
            }
            ConvertFToU | ConvertFToS => self.probe_conversion(args[0], to.bits, op == ConvertFToS),
            _ => {}
        }
    }

    fn probe_divisor(&mut self, (dividend, ty): Typed, divisor: Typed) {
        let by_zero = self.compare(Pure::IEqual, divisor, 0.0);
        let message = Text::default().words("integer division of ").value(dividend, ty).words(" by zero");
        self.forbid(by_zero, Kind::UndefinedResult, message, TEST_DIVISOR);
    }

    fn probe_overflowing_quotient(&mut self, dividend: Typed, divisor: Typed) {
        let least = -(2f64.powi(i32::from(dividend.1.bits) - 1));
        let tests = [self.compare(Pure::IEqual, dividend, least), self.compare(Pure::IEqual, divisor, -1.0)];
        let overflows = self.both(tests);
        let message = Text::default().words("division of the least signed integer by -1 overflows");
        self.forbid(overflows, Kind::UndefinedResult, message, TEST_DIVISOR);
    }

    fn probe_conversion(&mut self, (float, ty): Typed, bits: u8, signed: bool) {
        let end = 2f64.powi(i32::from(bits) - i32::from(signed));
        let whole = (self.test(Pure::Trunc, &[(float, ty)]), ty);
        // Where a half cannot hold a bound, that becomes an infinity, which is itself out of range.
        let least = if ty.bits == 16 { LEAST_HALF } else { f64::MIN };
        let (start, kind) = if signed { (least.max(-end), "a signed") } else { (0.0, "an unsigned") };
        let tests =
            [self.compare(Pure::FUnordLessThan, whole, start), self.compare(Pure::FOrdGreaterThanEqual, whole, end)];
        let outside = self.either(tests);
        let target = format!(" does not fit {kind} {bits}-bit integer");
        let message = Text::default().words("the float ").value(float, ty).words(target);
        let help = "clamp it before converting: this is undefined behaviour even if the result is unused";
        self.forbid(outside, Kind::UndefinedResult, message, help);
    }

    pub(super) fn undefined_result(&mut self, op: Pure, args: &[Typed]) -> Option<Undefined> {
        use Pure::*;
        let (a, b, last) = (args[0], args[args.len().min(2) - 1], args[args.len() - 1]);
        let width = a.1.bits;
        let domain = |condition| (condition, a, format!("`{}({{}})`", op.name().to_lowercase()), GUARD_DOMAIN);
        let (condition, blamed, what, help) = match op {
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => (
                self.compare(UGreaterThanEqual, b, width.into()),
                b,
                format!("a shift of a {width}-bit integer by {{}}"),
                "keep the count below the width, or discard the result with a select",
            ),
            BitFieldInsert | BitFieldSExtract | BitFieldUExtract => {
                let [offset, count] = [args[args.len() - 2], last]
                    .map(|(value, _)| self.with_literal(Prim::UMin, Num::I64, value, u16::MAX.into()));
                let end = (self.apply(Prim::Add, Num::I64, &[offset, count]), Scalar::U64);
                let what = format!("a bit field that ends at bit {{}} of a {width}-bit integer");
                (
                    self.compare(UGreaterThan, end, width.into()),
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
                (self.test(greater, &[b, last]), b, what, "order the bounds")
            }
            SmoothStep if is_from_wgsl(self.shader) => {
                let what = "a `smoothstep` whose edges are both {}".to_owned();
                (self.test(FOrdEqual, &[a, b]), a, what, "keep the edges apart, or use `step`")
            }
            SmoothStep => {
                let what = "a `smoothstep` whose first edge, {}, is not below its second".to_owned();
                (
                    self.test(FOrdGreaterThanEqual, &[a, b]),
                    a,
                    what,
                    "order the edges, and subtract from 1 for a falling step",
                )
            }
            FRem | FMod => (self.compare(FOrdEqual, b, 0.0), a, "the remainder of {} by zero".to_owned(), GUARD_DOMAIN),
            Sqrt => domain(self.compare(FOrdLessThan, a, 0.0)),
            InverseSqrt | Log | Log2 => domain(self.compare(FOrdLessThanEqual, a, 0.0)),
            Acosh => domain(self.compare(FOrdLessThan, a, 1.0)),
            Asin | Acos | Atanh => {
                let size = self.magnitude(a);
                domain(self.compare(if op == Atanh { FOrdGreaterThanEqual } else { FOrdGreaterThan }, size, 1.0))
            }
            Pow => {
                let zero = [self.compare(FOrdEqual, a, 0.0), self.compare(FOrdLessThanEqual, b, 0.0)];
                let tests = [self.compare(FOrdLessThan, a, 0.0), self.both(zero)];
                let help = "the base must be positive, or zero under a positive exponent; for a small power, multiply";
                (self.either(tests), a, "`pow` with the base {}".to_owned(), help)
            }
            Atan2 => {
                let tests = [a, b].map(|x| self.compare(FOrdEqual, x, 0.0));
                (self.both(tests), a, "`atan({}, 0.0)`".to_owned(), GUARD_DOMAIN)
            }
            _ => return None,
        };
        Some(Undefined { condition, blamed, what, help })
    }

    /// The results that Vulkan leaves open, but that many shaders get away with on the devices that they meet.
    pub(super) fn unportable_result(&mut self, op: Pure, args: &[Typed]) -> Option<Undefined> {
        let mut condition = self.literal(0);
        let (what, help) = match op {
            Pure::FMin | Pure::FMax | Pure::FClamp => {
                for &arg in args {
                    let tests = [condition, self.test(Pure::IsNan, &[arg])];
                    condition = self.either(tests);
                }
                let what = format!("`{}` of a NaN", op.name()[1..].to_lowercase());
                (what, "some devices give the NaN and some the other operand: test with `isnan` first")
            }
            Pure::SRem | Pure::SMod => {
                let tests = [args[0], args[1]].map(|arg| self.compare(Pure::SLessThan, arg, 0.0));
                condition = self.either(tests);
                let help = "Vulkan defines it only with `maintenance8`: make both operands positive first";
                ("the remainder of {}, with a negative operand,".to_owned(), help)
            }
            _ => return None,
        };
        Some(Undefined { condition, blamed: args[0], what, help })
    }
}
