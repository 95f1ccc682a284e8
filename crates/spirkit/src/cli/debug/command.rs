//! The requests of the protocol that are served.

use spirkit_debug::{Motion, Stride};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Initialize,
    Launch,
    Attach,
    ConfigurationDone,
    Disconnect,
    Terminate,
    Pause,
    Set(BreakpointKind),
    BreakpointLocations,
    LoadedSources,
    Source,
    Threads,
    Look(Question),
    Move(Motion),
    Unsupported,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BreakpointKind {
    Line,
    Function,
    Data,
    Exception,
}

/// What can be asked of a program that has stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    StackTrace,
    ExceptionInfo,
    Scopes,
    Variables,
    Evaluate,
    DataBreakpointInfo,
}

impl Command {
    pub fn named(name: &str) -> Self {
        match name {
            "initialize" => Self::Initialize,
            "launch" => Self::Launch,
            "attach" => Self::Attach,
            "configurationDone" => Self::ConfigurationDone,
            "disconnect" => Self::Disconnect,
            "terminate" => Self::Terminate,
            "pause" => Self::Pause,
            "setBreakpoints" => Self::Set(BreakpointKind::Line),
            "setFunctionBreakpoints" => Self::Set(BreakpointKind::Function),
            "setDataBreakpoints" => Self::Set(BreakpointKind::Data),
            "setExceptionBreakpoints" => Self::Set(BreakpointKind::Exception),
            "breakpointLocations" => Self::BreakpointLocations,
            "loadedSources" => Self::LoadedSources,
            "source" => Self::Source,
            "threads" => Self::Threads,
            "stackTrace" => Self::Look(Question::StackTrace),
            "exceptionInfo" => Self::Look(Question::ExceptionInfo),
            "scopes" => Self::Look(Question::Scopes),
            "variables" => Self::Look(Question::Variables),
            "evaluate" => Self::Look(Question::Evaluate),
            "dataBreakpointInfo" => Self::Look(Question::DataBreakpointInfo),
            "continue" => Self::Move(Motion::Continue),
            "reverseContinue" => Self::Move(Motion::ReverseContinue),
            "next" => Self::Move(Motion::Step(Stride::Over)),
            "stepIn" => Self::Move(Motion::Step(Stride::In)),
            "stepOut" => Self::Move(Motion::Step(Stride::Out)),
            "stepBack" => Self::Move(Motion::Step(Stride::Back)),
            _ => Self::Unsupported,
        }
    }

    pub fn needs_a_stop(self) -> bool {
        matches!(self, Self::Look(_) | Self::Move(_))
    }
}
