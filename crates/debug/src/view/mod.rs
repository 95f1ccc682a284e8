//! A stopped workgroup in the terms of its source: invocations, call stacks, variables and their values.

mod show;
mod value;
mod variables;
mod who;

use std::borrow::Cow;

use spirkit_interp::{SourceMap, Statement, StatementId, Stepper};
use spirkit_ir::{Shader, SourceLine};

pub use self::show::Style;
pub(crate) use self::value::Kind;
pub use self::value::{Parts, Value};
pub(crate) use self::variables::Global;
pub use self::variables::Scope;
pub use self::who::Who;
use crate::device::Scene;

/// Its invocations go by their indices in the workgroup.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(crate) scene: &'a Scene<'a>,
    pub(crate) stepper: &'a Stepper<'a>,
    /// How many dispatches of the program came before.
    pub(crate) dispatch: u64,
}

/// A call that an invocation is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub invocation: usize,
    pub(crate) statement: StatementId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    /// The name of one of the [`Sources`](crate::Sources).
    pub file: &'a str,
    pub line: u32,
    /// From 1, or 0 where the compiler does not say.
    pub column: u32,
}

impl<'a> View<'a> {
    pub(crate) fn shader(&self) -> &'a Shader {
        self.scene.code.steppable.shader()
    }

    pub(crate) fn map(&self) -> &'a SourceMap {
        self.scene.code.steppable.map()
    }

    pub(crate) fn statement(&self, frame: Frame) -> &'a Statement {
        &self.map().statements[frame.statement]
    }

    pub(crate) fn size(&self) -> usize {
        self.scene.code.steppable.local_ids().len()
    }

    /// Those that run the shader. In a draw, some pixels of a block may not.
    pub fn invocations(&self) -> Vec<usize> {
        let started: Vec<usize> = (0..self.size()).filter(|&index| self.stepper.position(index).is_some()).collect();
        if started.is_empty() { (0..self.size()).collect() } else { started }
    }

    /// Whether it runs only for its neighbours' derivatives, as its pixel is not covered or has been discarded.
    pub fn is_helper(&self, invocation: usize) -> bool {
        let flag =
            self.scene.code.helper_flag.and_then(|flag| self.stepper.load(flag, size_of::<u32>() as u8, invocation));
        flag.is_some_and(|flag| flag.bits != 0)
    }

    /// The statement that the last tick has led to, and for which invocations that counts. For a helper it does not.
    pub(crate) fn arrival(&self) -> Option<(StatementId, Cow<'a, [usize]>)> {
        let (statement, arrived) = self.stepper.arrival()?;
        if self.scene.code.helper_flag.is_none() {
            return Some((statement, arrived.into()));
        }
        Some((statement, arrived.iter().copied().filter(|&invocation| !self.is_helper(invocation)).collect()))
    }

    /// Whether it is of interest, where only one is.
    pub(crate) fn is_chosen(&self, invocation: usize) -> bool {
        self.scene.chosen.is_none_or(|chosen| chosen == invocation)
    }

    pub fn who(&self, invocation: usize) -> Who {
        self.scene.who(self.stepper.group_id(), invocation)
    }

    /// The innermost. An invocation that is yet to start is at the first statement, and one that has finished at its last.
    pub fn frame(&self, invocation: usize) -> Option<Frame> {
        let first = self.map().statements.handles().next().filter(|_| invocation < self.size());
        Some(Frame { invocation, statement: self.stepper.position(invocation).or(first)? })
    }

    /// From the innermost.
    pub fn frames(&self, invocation: usize) -> impl Iterator<Item = Frame> + use<'a> {
        let (map, innermost) = (self.map(), self.frame(invocation));
        innermost
            .into_iter()
            .flat_map(|frame| map.stack(frame.statement))
            .map(move |statement| Frame { invocation, statement })
    }

    /// Another invocation's frame of the same function.
    pub(crate) fn counterpart(&self, frame: Frame, invocation: usize) -> Option<Frame> {
        self.stepper.position(invocation)?;
        let function = |frame| self.map().calls[self.statement(frame).call].function;
        self.frames(invocation).find(|&other| function(other) == function(frame))
    }

    pub fn function(&self, frame: Frame) -> &'a str {
        let shader = self.shader();
        let call = &self.map().calls[self.statement(frame).call];
        let unnamed = if call.caller.is_none() { &shader.entry.name } else { "(unnamed)" };
        shader.functions[call.function].name.as_deref().unwrap_or(unnamed)
    }

    pub fn location(&self, frame: Frame) -> Location<'a> {
        self.locate(self.statement(frame).line)
    }

    pub(crate) fn locate(&self, SourceLine { file, line, column }: SourceLine) -> Location<'a> {
        Location { file: &self.shader().sources[file].name, line, column }
    }
}
