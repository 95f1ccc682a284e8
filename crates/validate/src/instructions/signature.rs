//! The language of the tables that give instructions their types.

use spirkit_spirv::{Op, StorageClass};

use super::{Site, cooperative};
use crate::model::{Pattern, Stages};
use crate::report::{Check, either};

/// What one operand, or the result, must be.
#[derive(Clone, Copy)]
pub enum Rule {
    Any,
    Is(Pattern),
    /// Of a type that this opcode declares.
    Type(Op),
    /// Of the result type.
    Same,
    /// Of the type of an earlier operand.
    SameAs(usize),
    /// Of this pattern, with as many components as the result.
    PerComponent(Pattern),
    /// As `PerComponent`, and as wide as the result.
    Like(Pattern),
    /// Of the result's scalar type.
    Component,
    Constant(Pattern),
    /// A pointer to an object of a type that this opcode declares.
    Object(Op),
    /// A variable in one of these classes.
    Variable(&'static [StorageClass]),
}

/// The rules for a result and for the operands that are present, and the stages that may run the instruction.
#[derive(Clone, Copy)]
pub struct Signature {
    pub result: Rule,
    pub operands: &'static [Rule],
    pub stages: Stages,
}

/// `signature!(RESULT; OPERAND, ..)`, with `; in STAGES` after it if not all stages may run the instruction.
macro_rules! signature {
    ($result:expr; $($operand:expr),* $(; in $stages:expr)?) => {
        const {
            $crate::instructions::signature::Signature {
                result: $result,
                operands: &[$($operand),*],
                stages: $crate::model::Stages::ALL$(.and($stages))?,
            }
        }
    };
}

pub(super) use signature;

impl Signature {
    #[inline]
    pub fn check(&self, s: &Site<'_>) -> Check {
        match self.result {
            Rule::Is(pattern) => s.result_is(pattern)?,
            Rule::Type(op) => s.expect_result(s.result.op == op, format_args!("an {op}"))?,
            _ => {}
        }
        self.operands.iter().take(s.count()).enumerate().try_for_each(|(n, rule)| rule.check(s, n))?;
        s.only_in(self.stages)
    }
}

impl Rule {
    #[inline]
    fn check(self, s: &Site<'_>, n: usize) -> Check {
        match self {
            Self::Any => Ok(()),
            Self::Is(pattern) => s.is(n, pattern),
            Self::Type(op) => s.expect(n, s.ty(n).op == op, format_args!("an {op}")),
            Self::Same => s.has_type(n, s.result, "of the result type"),
            Self::SameAs(other) => s.has_type(n, s.ty(other), "of the same type as the one before"),
            Self::Component => s.has_type(n, s.result.component(), "of the result's component type"),
            Self::PerComponent(pattern) | Self::Like(pattern) => {
                let (ty, result) = (s.ty(n), s.result);
                s.expect(n, ty.is(pattern), pattern)?;
                if ty.is_cooperative_matrix() || result.is_cooperative_matrix() {
                    cooperative::matches_result(s, n)?;
                } else {
                    s.demand(n, ty.counts_as(result), format_args!("have as many components as the result, {result}"))?;
                }
                s.demand(
                    n,
                    matches!(self, Self::PerComponent(_)) || ty.width == result.width,
                    format_args!("be as wide as the result, {result}"),
                )
            }
            Self::Constant(pattern) => s.is(n, pattern).and_then(|()| s.is_constant(n)),
            Self::Object(op) => {
                s.expect(n, s.ty(n).pointee().op == op, format_args!("a pointer to an {op}"))?;
                let is_declaration = matches!(
                    s.op_of(n),
                    Op::Variable | Op::FunctionParameter | Op::AccessChain | Op::InBoundsAccessChain
                );
                s.demand(n, is_declaration, "be a variable, a parameter or an access chain")
            }
            Self::Variable(classes) => {
                let holds = s.op_of(n) == Op::Variable && s.ty(n).storage.is_some_and(|class| classes.contains(&class));
                if holds { Ok(()) } else { Err(s.must(n, format_args!("be a variable in {}", either(classes)))) }
            }
        }
    }
}
