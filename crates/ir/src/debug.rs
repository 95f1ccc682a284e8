//! What a module says of the source that it was compiled from.

use std::ops::RangeInclusive;

use spirkit_spirv::Id;

use crate::Handle;

pub type SourceFileId = Handle<SourceFile>;
pub type SourceVariableId = Handle<SourceVariable>;
pub type CallSiteId = Handle<Origin>;

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    /// Present when the module embeds it.
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: SourceFileId,
    pub line: u32,
    /// 0 when unknown.
    pub column: u32,
}

/// Where something came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The index of the instruction in the SPIR-V module.
    pub instruction: u32,
    pub line: Option<SourceLine>,
    /// For code that a pass has inlined: the call, in [`Shader::call_sites`](crate::Shader::call_sites).
    pub call: Option<CallSiteId>,
}

/// A local variable or a parameter of the source, from `DebugLocalVariable`; or
/// [a result](crate::LiftOptions::debug_results).
#[derive(Clone, Debug, Default)]
pub struct SourceVariable {
    pub name: String,
    pub declared: Option<SourceLine>,
    /// The first and the last line that has code in its lexical scope.
    pub scope: Option<RangeInclusive<u32>>,
    /// Its declaration in the module.
    pub id: Id,
}

/// What [`Op::Debug`](crate::Op::Debug) says of its operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DebugBinding {
    pub variable: SourceVariableId,
    /// Whether the operand points to the variable (`DebugDeclare`), rather than being its value (`DebugValue`).
    pub in_memory: bool,
    /// The indices that lead to the part of the variable that is meant; none for all of it.
    pub path: Vec<u32>,
}
