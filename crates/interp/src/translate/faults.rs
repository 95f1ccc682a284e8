//! The probes for operands that an operation is not defined on.

use std::f64::consts::PI;

use spirkit_ir::scalar::{self, Alu, Num, Operand, Prim, float_bits};
use spirkit_ir::{FloatModes, Pure, Scalar, ScalarKind, SubgroupOp, Type};

use super::Translator;
use crate::Kind;
use crate::probe::{Probe, Source, SourceId, Test, Text};
use crate::program::{Operation, Reg, Step};

/// A scalar with its type.
type Typed = (Reg, Scalar);

/// When a result is undefined.
struct Undefined {
    condition: Reg,
    blamed: Typed,
    /// With `{}` for the operand to blame.
    what: String,
    help: &'static str,
}

const GUARD_DOMAIN: &str = "keep the argument in the function's domain, or discard the result with a select";

impl Translator<'_> {
    pub(super) fn probe(&mut self, test: Test) {
        self.emit(Step::Probe(Box::new(Probe { origin: self.origin, test })));
    }

    pub(super) fn source(&mut self, source: Source) -> SourceId {
        self.program.sources.push(source);
        SourceId(self.program.sources.len() as u32 - 1)
    }

    fn forbid(&mut self, condition: Reg, kind: Kind, message: Text, help: &'static str) {
        if self.probing.faults && self.known(condition) != Some(0) {
            self.probe(Test::Forbid { condition, kind, message, help });
        }
    }

    fn undefine(&mut self, value: &mut Reg, Undefined { condition, blamed, what, help }: Undefined) {
        if self.known(condition) != Some(0) {
            // The result may share its register with an operand or a constant.
            *value = self.calculate(Operation::Copy, &[*value]);
            let source = self.source(Source::Result { what, operand: blamed.1, origin: self.origin, help });
            self.probe(Test::Undefine { condition, value: *value, detail: blamed.0, source });
        }
    }

    /// An operation on scalars, which gives a bool or the type of its first operand.
    fn test(&mut self, op: Pure, args: &[Typed]) -> Reg {
        let types: Vec<Type> = args.iter().map(|&(_, ty)| Type::Scalar(ty)).collect();
        let operand = |(ty, (value, _)): (_, &'_ Typed)| (ty, [*value]);
        let args: Vec<_> = types.iter().zip(args).map(operand).collect();
        let args: Vec<_> = args.iter().map(|(ty, scalars)| Operand { ty, scalars }).collect();
        scalar::expand(self, op, &args, &types[0], FloatModes::default())[0]
    }

    /// Compares with a number, which the operand's type must be able to hold.
    fn compare(&mut self, op: Pure, (value, ty): Typed, number: f64) -> Reg {
        let bits = if ty.is_integer() { number as i64 as u64 & ty.num().mask() } else { float_bits(ty.num(), number) };
        let number = self.literal(bits);
        self.test(op, &[(value, ty), (number, ty)])
    }

    fn magnitude(&mut self, x: Typed) -> Typed {
        (self.test(Pure::FAbs, &[x]), x.1)
    }

    fn both(&mut self, [a, b]: [Reg; 2]) -> Reg {
        if self.known(b) == Some(0) { b } else { self.apply(Prim::And, Num::Bool, &[a, b]) }
    }

    fn either(&mut self, [a, b]: [Reg; 2]) -> Reg {
        self.apply(Prim::Or, Num::Bool, &[a, b])
    }

    pub(super) fn probe_unreachable(&mut self) {
        let (always, message) = (self.literal(1), Text::default().words("code marked as unreachable is reached"));
        self.forbid(always, Kind::UndefinedResult, message, "make every path return a value, and handle every case");
    }

    pub(super) fn probe_assumption(&mut self, promise: Reg) {
        let (broken, message) = (self.not(promise), Text::default().words("an assumption is false"));
        self.forbid(broken, Kind::UndefinedResult, message, "a compiler may rely on it: correct it, or remove it");
    }

    fn probe_index(&mut self, index: Typed, outside: Reg, of: Text, help: &'static str) {
        if self.probing.faults && self.known(index.0).is_none() {
            self.probe(Test::Addresses(index.0));
        }
        let message = Text::default().words("index ").value(index.0, index.1).words(" is out of bounds of ").then(of);
        self.forbid(outside, Kind::OutOfBounds, message, help);
    }

    pub(super) fn probe_component(&mut self, index: Typed, count: usize) {
        let outside = self.compare(Pure::UGreaterThanEqual, index, count as f64);
        let of = Text::default().words(format!("a vector of {count} components"));
        self.probe_index(index, outside, of, "check the index, or clamp it");
    }

    pub(super) fn probe_descriptor(&mut self, array: Option<usize>, index: Typed, count: Reg, exists: Reg) {
        let name = array.map_or("", |array| &self.program.variable(array).name);
        let of = Text::default().words(format!("the descriptor array `{name}`, whose length is "));
        let outside = self.not(exists);
        self.probe_index(index, outside, of.value(count, Scalar::U64), "check the index, or bind more descriptors");
    }

    pub(super) fn probe_pure(&mut self, op: Pure, args: &[Operand<Reg>], result: &Type, results: &mut [Reg]) {
        if !self.probing.faults {
            return;
        }
        let typed = |arg: &Operand<Reg>, at: usize| {
            (arg.scalars[at % arg.scalars.len()], arg.ty.scalar().unwrap_or(Scalar::U32))
        };
        let to = result.scalar().unwrap_or(Scalar::U32);
        if self.probing.non_finite
            && to.kind == ScalarKind::Float
            && !matches!(op, Pure::Bitcast | Pure::PackDouble2x32)
        {
            let all = args.iter().flat_map(|arg| (0..arg.scalars.len()).map(move |at| typed(arg, at)));
            self.probe_non_finite(op, &all.collect::<Vec<_>>(), results, to);
        }
        for (at, value) in results.iter_mut().enumerate() {
            let operands: Vec<Typed> = args.iter().map(|arg| typed(arg, at)).collect();
            self.probe_undefined_behavior(op, &operands, to);
            if self.probing.imprecise {
                self.probe_precision(op, &operands);
            }
            if let Some(undefined) = self.undefined_result(op, &operands) {
                self.undefine(value, undefined);
            }
        }
    }

    fn probe_undefined_behavior(&mut self, op: Pure, args: &[Typed], to: Scalar) {
        use Pure::*;
        let (a, text) = (args[0], Text::default());
        match op {
            UDiv | UMod | SDiv | SRem | SMod => {
                let by_zero = self.compare(IEqual, args[1], 0.0);
                let message = text.clone().words("integer division of ").value(a.0, a.1).words(" by zero");
                let help = "test the divisor first: this is undefined behaviour even if the result is unused";
                self.forbid(by_zero, Kind::UndefinedResult, message, help);
                if !matches!(op, UDiv | UMod) {
                    let least = self.compare(IEqual, a, -(2f64.powi(i32::from(a.1.bits) - 1)));
                    let tests = [least, self.compare(IEqual, args[1], -1.0)];
                    let overflows = self.both(tests);
                    let message = text.words("division of the least signed integer by -1 overflows");
                    self.forbid(overflows, Kind::UndefinedResult, message, help);
                }
            }
            ConvertFToU | ConvertFToS => {
                let signed = op == ConvertFToS;
                let end = 2f64.powi(i32::from(to.bits) - i32::from(signed));
                let whole = (self.test(Trunc, &[a]), a.1);
                // Where a half cannot hold a bound, that becomes an infinity, which is itself out of range.
                let start = if signed { (-end).max(if a.1.bits == 16 { -65504.0 } else { f64::MIN }) } else { 0.0 };
                let tests =
                    [self.compare(FUnordLessThan, whole, start), self.compare(FOrdGreaterThanEqual, whole, end)];
                let outside = self.either(tests);
                let target = format!(
                    " does not fit {} {}-bit integer",
                    if signed { "a signed" } else { "an unsigned" },
                    to.bits
                );
                let help = "clamp it before converting: this is undefined behaviour even if the result is unused";
                self.forbid(
                    outside,
                    Kind::UndefinedResult,
                    text.words("the float ").value(a.0, a.1).words(target),
                    help,
                );
            }
            _ => {}
        }
    }

    fn undefined_result(&mut self, op: Pure, args: &[Typed]) -> Option<Undefined> {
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
                let greater = if op == SClamp {
                    SGreaterThan
                } else if op == UClamp {
                    UGreaterThan
                } else {
                    FOrdGreaterThan
                };
                let what = "a clamp whose minimum, {}, is above its maximum".to_owned();
                (self.test(greater, &[b, last]), b, what, "order the bounds")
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

    fn probe_precision(&mut self, op: Pure, args: &[Typed]) {
        let x = args[args.len() - 1];
        // The exponents of the largest and least normal numbers, less one.
        let exponent = match x.1.bits {
            16 => 14,
            32 => 126,
            _ => 1022,
        };
        let (limit, help) = match op {
            Pure::Sin | Pure::Cos | Pure::Tan => (PI, "Vulkan promises precision from -π to π only: reduce the angle"),
            Pure::Tanh => {
                let overflows = f64::from(exponent + 2) * std::f64::consts::LN_2 / 2.0;
                (overflows, "drivers may build it from exponentials, which overflow and give NaN: clamp the argument")
            }
            Pure::FDiv => (2f64.powi(exponent), "Vulkan promises no precision for so large a divisor: scale it down"),
            _ => return,
        };
        let size = self.magnitude(x);
        let outside = self.compare(Pure::FOrdGreaterThan, size, limit);
        let message = Text::default().words(format!("`{}` is not precise for the operand ", op.name())).value(x.0, x.1);
        self.forbid(outside, Kind::Imprecise, message, help);
    }

    /// A NaN that comes from none, or an infinity that comes from finite numbers.
    fn probe_non_finite(&mut self, op: Pure, args: &[Typed], results: &[Reg], ty: Scalar) {
        let (mut had_nan, mut had_infinity) = (self.literal(0), self.literal(0));
        let mut operands = Text::default().words(format!("`{}` of ", op.name()));
        for (at, &arg) in args.iter().enumerate() {
            operands = operands.words(if at == 0 { "" } else { ", " }).value(arg.0, arg.1);
            if !arg.1.is_integer() {
                let tests = [[had_nan, self.test(Pure::IsNan, &[arg])], [had_infinity, self.test(Pure::IsInf, &[arg])]];
                [had_nan, had_infinity] = tests.map(|tests| self.either(tests));
            }
        }
        let had_either = self.either([had_nan, had_infinity]);
        for (test, had, gives) in
            [(Pure::IsNan, had_nan, " gives NaN"), (Pure::IsInf, had_either, " gives an infinity")]
        {
            let mut found = self.literal(0);
            for &result in results {
                let tests = [found, self.test(test, &[(result, ty)])];
                found = self.either(tests);
            }
            let tests = [self.not(had), found];
            let arises = self.both(tests);
            let help = "it arises here, and spreads to whatever is computed from it";
            self.forbid(arises, Kind::NonFinite, operands.clone().words(gives), help);
        }
    }

    pub(super) fn probe_subgroup(&mut self, op: SubgroupOp, args: &[Operand<Reg>], result: &Type, results: &mut [Reg]) {
        use SubgroupOp::*;
        if !self.probing.faults {
            return;
        }
        let (condition, what, help) = match op {
            Broadcast
            | Shuffle
            | ShuffleXor
            | ShuffleUp
            | ShuffleDown
            | Rotate { .. }
            | QuadBroadcast
            | QuadSwap(_) => {
                // A one that arrives as zero came from no lane.
                let (word, one) = (Type::Scalar(Scalar::U32), [self.literal(1)]);
                let marked = [&[Operand { ty: &word, scalars: &one }], &args[1..]].concat();
                let arrived = scalar::expand_subgroup(self, op, &marked, &word, FloatModes::default())[0];
                let help = "keep that lane active until after the exchange, or discard the result with a select";
                (
                    self.with_literal(Prim::Eq, Num::I32, arrived, 0),
                    "what lane {} takes from an inactive or missing lane",
                    help,
                )
            }
            BallotFindLsb | BallotFindMsb => {
                let found = (results[0], result.scalar().unwrap_or(Scalar::U32));
                (
                    self.compare(Pure::IEqual, found, -1.0),
                    "the bit that lane {} seeks in an empty ballot",
                    "test the ballot first",
                )
            }
            _ => return,
        };
        let blamed = (scalar::SubgroupAlu::lane(self), Scalar::U32);
        for value in results {
            self.undefine(value, Undefined { condition, blamed, what: what.to_owned(), help });
        }
    }
}
