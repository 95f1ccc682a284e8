//! The expressions of conditions, log points and watches. They are what GLSL, HLSL and WGSL have in common.

mod evaluate;
mod numbers;
mod parse;

use std::str::FromStr;
use std::sync::Arc;

use spirkit_ir::Scalar;

pub(crate) use self::numbers::Numbers;

/// Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Expression(Arc<Node>);

#[derive(Debug)]
enum Node {
    Literal(Numbers),
    Name(String),
    Member(Expression, String),
    Index(Expression, Expression),
    Unary(Unary, Expression),
    Binary(Binary, Expression, Expression),
    Choice {
        condition: Expression,
        then: Expression,
        otherwise: Expression,
    },
    Call(Function, Vec<Expression>),
    /// `value@index`: as another invocation of the workgroup has it.
    At(Expression, Expression),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unary {
    Negate,
    Not,
    Complement,
    Dereference,
    /// It changes nothing, and is there for `arrayLength(&a)`.
    Reference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Binary {
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Function {
    /// A conversion, or a vector's constructor.
    Construct(Scalar, usize),
    Binary(Binary),
    Abs,
    IsNan,
    IsInf,
    IsUnset,
    All,
    Any,
    Length,
    /// Its operand in every invocation of the workgroup.
    Each,
}

impl FromStr for Expression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse::parse(text)
    }
}

impl Expression {
    pub(crate) fn name(name: &str) -> Self {
        Node::Name(name.to_owned()).into()
    }

    /// Whether any of the variables that it names passes a test.
    pub(crate) fn mentions(&self, test: &impl Fn(&str) -> bool) -> bool {
        match &*self.0 {
            Node::Literal(_) => false,
            Node::Name(name) => test(name),
            Node::Member(operand, _) | Node::Unary(_, operand) => operand.mentions(test),
            Node::Index(left, right) | Node::Binary(_, left, right) | Node::At(left, right) => {
                left.mentions(test) || right.mentions(test)
            }
            Node::Choice { condition, then, otherwise } => {
                [condition, then, otherwise].iter().any(|it| it.mentions(test))
            }
            Node::Call(_, operands) => operands.iter().any(|operand| operand.mentions(test)),
        }
    }
}

impl From<Node> for Expression {
    fn from(node: Node) -> Self {
        Self(Arc::new(node))
    }
}
