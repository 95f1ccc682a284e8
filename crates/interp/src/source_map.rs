//! How a program's steps relate to the source: its statements, its calls and their variables.
//!
//! Calls are laid out in place, so each statement belongs to one chain of calls, and a call stack needs no record at run
//! time. A function has statements only if its instructions have lines.

use spirkit_ir::{Arena, FunctionId, GlobalId, Handle, SourceLine, SourceVariableId, TypeId};

use crate::program::Reg;

pub type StatementId = Handle<Statement>;
pub type CallId = Handle<Call>;

#[derive(Debug, Default)]
pub struct SourceMap {
    pub statements: Arena<Statement>,
    pub calls: Arena<Call>,
    /// Those that the shader uses, each with its region's number.
    pub globals: Vec<(GlobalId, usize)>,
}

/// A place where invocations can be stopped, before some code of one line.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub line: SourceLine,
    pub kind: StatementKind,
    pub call: CallId,
    /// How many of its call's variables are declared before it.
    pub declared: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// It starts its line, for an invocation that comes from another.
    Start,
    /// It starts its line again: an iteration of a loop that is written on one.
    Iteration,
    /// A call has come back to its line.
    Return,
    /// More of a line that has started before, as when a statement spans several.
    Continuation,
}

/// One place from which a function is called.
#[derive(Debug)]
pub struct Call {
    pub function: FunctionId,
    /// The statement that waits for it.
    pub caller: Option<StatementId>,
    /// How many statements wait for it.
    pub depth: usize,
    pub variables: Vec<Declared>,
}

/// A variable of the source, as a pointer to it or as its handle.
#[derive(Clone, Copy, Debug)]
pub struct Declared {
    pub variable: SourceVariableId,
    /// Of the pointer or the handle.
    pub ty: TypeId,
    pub(crate) holder: Holder,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Holder {
    Constant(u64),
    /// It is zero until the declaration has run.
    Cell(Reg),
}

impl SourceMap {
    /// A statement, and then those that wait for it.
    pub fn stack(&self, innermost: StatementId) -> impl Iterator<Item = StatementId> {
        std::iter::successors(Some(innermost), |&id| self.calls[self.statements[id].call].caller)
    }

    pub fn depth(&self, statement: StatementId) -> usize {
        self.calls[self.statements[statement].call].depth
    }
}
