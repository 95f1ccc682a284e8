//! The optional probes of floats: for operands that Vulkan promises no precision on, and for new NaNs and infinities.

use std::f64::consts::PI;

use spirkit_ir::{Pure, Scalar};

use super::{Translator, Typed};
use crate::Kind;
use crate::domains::Conditions;
use crate::probe::Text;
use crate::program::Reg;

impl Translator<'_> {
    pub(super) fn probe_precision(&mut self, op: Pure, args: &[Typed]) {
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
    pub(super) fn probe_non_finite(&mut self, op: Pure, args: &[Typed], results: &[Reg], ty: Scalar) {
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
}
