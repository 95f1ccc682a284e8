//! Functions: trees of blocks over SSA values.
//!
//! **Control.** `If`, `Switch` and `Loop` own their blocks. A block runs its instructions in order, then its
//! terminator. A jump names an enclosing construct, however far out, and carries values to it. Lanes that entered a
//! construct together and leave it by its own exit are together again after it; so are those that reach a loop's
//! continuing block in the same iteration, a case by any way, or the end of a call.
//!
//! **Scope.** A value is in scope in the rest of the block that defines it, nested blocks included, and a loop body's
//! parameters also in its continuing block. Nothing else escapes: a value leaves a construct only as a result.

use smallvec::SmallVec;

use crate::{Arena, ConstantId, Decorations, GlobalId, Handle, Op, Origin, TypeId};

pub type FunctionId = Handle<Function>;
pub type BlockId = Handle<Block>;
pub type InstId = Handle<Inst>;
pub type LocalId = Handle<Local>;
pub type Value = Handle<ValueInfo>;

/// The arenas may hold blocks and instructions that passes have dropped; only those reached from `body` count.
#[derive(Clone, Debug)]
pub struct Function {
    pub name: Option<String>,
    pub result: Option<TypeId>,
    /// Its parameters are the function's.
    pub body: BlockId,
    pub locals: Arena<Local>,
    pub values: Arena<ValueInfo>,
    pub insts: Arena<Inst>,
    pub blocks: Arena<Block>,
    pub hint: Hint,
    pub role: Role,
    pub origin: Origin,
}

/// Why a translation has a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// The module has it.
    #[default]
    Plain,
    /// It stands for an operation that the target lacks.
    Polyfill,
    /// Its result is this computed specialisation constant.
    Constant(ConstantId),
}

/// A variable in the function's own memory. At each call it starts as zeros, which the checker knows to be unset.
#[derive(Clone, Debug)]
pub struct Local {
    pub name: Option<String>,
    /// A pointer into [`Space::Function`](crate::Space::Function).
    pub ty: TypeId,
    pub initializer: Option<ConstantId>,
    pub decorations: Decorations,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct ValueInfo {
    pub ty: TypeId,
    pub def: ValueDef,
    pub name: Option<String>,
    /// Of a result or a parameter: `RelaxedPrecision`, `NonUniform` and the like.
    pub decorations: Decorations,
}

/// Constants, globals and locals are in scope everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueDef {
    Constant(ConstantId),
    Global(GlobalId),
    Local(LocalId),
    Param(BlockId),
    Result(InstId),
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Only a function's body, a loop's body and a continuing block have any.
    pub params: Vec<Value>,
    pub insts: Vec<InstId>,
    pub terminator: Terminator,
    /// Of the terminator.
    pub origin: Origin,
}

#[derive(Debug)]
pub struct Inst {
    pub op: Op,
    pub args: SmallVec<[Value; 3]>,
    /// None or one, except that a construct has one for each value that its exits carry.
    pub results: SmallVec<[Value; 1]>,
    /// `NoContraction`: never fused with another operation.
    pub precise: bool,
    /// Of a construct.
    pub hint: Hint,
    pub origin: Origin,
}

// Written out, since `SmallVec` clones an item at a time, and passes clone every instruction.
impl Clone for Inst {
    fn clone(&self) -> Self {
        let (args, results) = (SmallVec::from_slice(&self.args), SmallVec::from_slice(&self.results));
        Self { op: self.op.clone(), args, results, ..*self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Terminator {
    Jump {
        target: Target,
        values: Vec<Value>,
    },
    Return(Option<Value>),
    /// Ends a fragment invocation.
    Discard,
    /// Also ends a block whose last construct has no exit. An invocation that does get here returns zeros.
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// To just after an `If`, `Switch` or `Loop`; the values become its results.
    Exit(InstId),
    /// From a loop's body to its continuing block; the values become that block's parameters.
    Continue(InstId),
    /// From a loop's continuing block back to its body; the values become the body's parameters.
    Repeat(InstId),
    /// From a case of a switch to the next one; carries no values.
    FallThrough(InstId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    /// Zero-extended, and distinct throughout the switch.
    pub selectors: Vec<u64>,
    /// True of exactly one case.
    pub is_default: bool,
    pub block: BlockId,
}

/// What the source asks of a selection, a loop or a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Hint {
    #[default]
    None,
    /// Flatten, unroll or inline it.
    Expand,
    /// Do not.
    Keep,
}
