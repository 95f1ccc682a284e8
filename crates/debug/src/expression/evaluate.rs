//! Works out an expression in a frame of a stopped workgroup.

use spirkit_interp::Definedness;
use spirkit_ir::{Scalar, ScalarKind};

use super::numbers::Exact;
use super::{Binary, Expression, Function, Node, Numbers, Unary};
use crate::view::Kind;
use crate::{Frame, Parts, Value, View};

type Result<T> = std::result::Result<T, String>;

impl View<'_> {
    pub fn evaluate(&self, frame: Frame, expression: &Expression) -> Result<Value> {
        let numbers = |operand| self.numbers(&self.evaluate(frame, operand)?);
        Ok(match &*expression.0 {
            Node::Literal(numbers) => numbers.clone().into(),
            Node::Name(name) => self.lookup(frame, name).ok_or_else(|| format!("there is no `{name}` here"))?,
            Node::Member(whole, name) => self.member(&self.evaluate(frame, whole)?, name)?,
            Node::Index(whole, index) => {
                // A vector names a texel, with x first.
                let whole = self.evaluate(frame, whole)?;
                let indices = numbers(index)?.indices()?;
                indices.into_iter().rev().try_fold(whole, |whole, index| self.element(&whole, index))?
            }
            Node::Unary(Unary::Reference, operand) => self.evaluate(frame, operand)?,
            Node::Unary(Unary::Dereference, operand) => self.dereference(&self.evaluate(frame, operand)?)?,
            Node::Unary(op, operand) => apply(*op, &numbers(operand)?)?.into(),
            Node::Binary(op @ (Binary::And | Binary::Or), left, right) => {
                let left = numbers(left)?.reduced(false);
                let is_decided = left.definedness() == Definedness::Unset || left.is_true() == (*op == Binary::Or);
                if is_decided { left } else { numbers(right)?.reduced(false) }.into()
            }
            Node::Binary(op, left, right) => numbers(left)?.combined(*op, &numbers(right)?)?.into(),
            Node::Choice { condition, then, otherwise } => match numbers(condition)? {
                condition if condition.definedness() == Definedness::Unset => condition.into(),
                condition => self.evaluate(frame, if condition.is_true() { then } else { otherwise })?,
            },
            Node::At(operand, index) => {
                let index = numbers(index)?.indices()?[0];
                let other = usize::try_from(index).ok().and_then(|index| self.counterpart(frame, index));
                self.evaluate(other.ok_or_else(|| format!("no invocation {index} is in this function"))?, operand)?
            }
            Node::Call(function, operands) => self.call(frame, *function, operands)?,
        })
    }

    /// Whether a condition holds. One that depends on what is unset does not.
    pub fn holds(&self, frame: Frame, condition: &Expression) -> Result<bool> {
        Ok(self.numbers(&self.evaluate(frame, condition)?)?.is_true())
    }

    fn call(&self, frame: Frame, function: Function, operands: &[Expression]) -> Result<Value> {
        let numbers = |at: usize| self.numbers(&self.evaluate(frame, &operands[at])?);
        let test = |test: fn(f64) -> bool| {
            Ok::<_, String>(numbers(0)?.map(Scalar::BOOL, |value| Exact::Integer(test(value.float()).into())))
        };
        Ok(match function {
            Function::Each => {
                // A name that is wrong everywhere is the expression's fault, and no invocation's.
                self.evaluate(frame, &operands[0])?;
                return Ok(Value(Kind::Each(frame, operands[0].clone())));
            }
            Function::Length => {
                let value = self.evaluate(frame, &operands[0])?;
                match self.parts(&value) {
                    Parts::Indexed(count) => Numbers::of_bits(Scalar::U32, [count]),
                    _ => Numbers::of_bits(Scalar::U32, [self.numbers(&value)?.parts.len() as u64]),
                }
            }
            Function::Construct(scalar, size) => {
                let all = (0..operands.len()).map(|at| Ok(numbers(at)?.converted(scalar).parts));
                let parts: Vec<_> = all.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
                if parts.len() != 1 && parts.len() != size {
                    return Err(format!("{} components are given for {size}", parts.len()));
                }
                Numbers::new(scalar, parts.into_iter().cycle().take(size))
            }
            Function::Binary(op) => numbers(0)?.combined(op, &numbers(1)?)?,
            Function::Abs => {
                let value = numbers(0)?;
                value.map(value.scalar, |value| match value {
                    Exact::Integer(integer) => Exact::Integer(integer.abs()),
                    Exact::Float(float) => Exact::Float(float.abs()),
                })
            }
            Function::IsNan => test(f64::is_nan)?,
            Function::IsInf => test(f64::is_infinite)?,
            Function::IsUnset => Numbers::truth(numbers(0)?.definedness() == Definedness::Unset),
            Function::All | Function::Any => numbers(0)?.reduced(function == Function::Any),
        }
        .into())
    }
}

fn apply(op: Unary, operand: &Numbers) -> Result<Numbers> {
    if op == Unary::Complement && operand.scalar.kind == ScalarKind::Float {
        return Err("`~` takes an integer".into());
    }
    Ok(operand.map(if op == Unary::Not { Scalar::BOOL } else { operand.scalar }, |value| match (op, value) {
        (Unary::Not, _) => Exact::Integer((value.float() == 0.0).into()),
        (Unary::Complement, Exact::Integer(integer)) => Exact::Integer(!integer),
        (_, Exact::Integer(integer)) => Exact::Integer(-integer),
        (_, Exact::Float(float)) => Exact::Float(-float),
    }))
}
