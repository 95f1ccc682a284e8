//! What comes of a script.

use std::path::PathBuf;
use std::sync::Arc;

use spirkit_spirv::{Diagnostic, Location, Module, Span, UNSUPPORTED, limits};

/// How a script ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Every command ran and every expectation held.
    Passed,
    /// An expectation did not hold, or the device found a fault.
    Failed,
    /// The script, or a shader in it, has an error.
    Invalid,
    /// It needs what the runner or the device lacks. That is never a pass.
    Unsupported,
}

/// All that came of a script.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    pub verdict: Verdict,
    /// At least one is an error, unless it passed.
    pub messages: Vec<Message>,
    /// The text of each `debugPrintf`, and the time of each timed run.
    pub printed: Vec<String>,
    /// From the tracer, for each run that had its invocation: the shader, and each step with its instruction.
    pub traces: Vec<(Subject, Vec<(Location, String)>)>,
    /// Whether any shader ran. A script may be a test only that its shaders compile.
    pub ran_a_shader: bool,
    /// The data and shaders that were read from files of their own.
    pub files: Vec<PathBuf>,
    /// The colour attachments as the script left them, if the options ask for them.
    pub pictures: Vec<Picture>,
}

#[derive(Clone, Debug)]
pub struct Picture {
    pub name: String,
    pub size: [u32; 2],
    /// Four bytes for each pixel, as they would be shown.
    pub rgba: Vec<u8>,
}

impl Outcome {
    pub(crate) fn new(verdict: Verdict, messages: Vec<Message>) -> Self {
        Self {
            verdict,
            messages,
            printed: Vec::new(),
            traces: Vec::new(),
            ran_a_shader: false,
            files: Vec::new(),
            pictures: Vec::new(),
        }
    }
}

/// A diagnostic, and what its locations are in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Message {
    pub diagnostic: Diagnostic,
    pub subject: Subject,
}

/// The script itself by default, or one of its shaders.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Subject {
    /// Of a shader that was compiled. If it stands in the script, its places and lines are the script's.
    pub module: Option<Arc<Module>>,
    /// Whether the module's debug lines, rather than its instructions, are what the user wrote.
    pub is_source: bool,
    /// Whether it is the runner's own, and so in no file.
    pub is_built_in: bool,
    /// The path of a shader that has its own file, and its text unless it is a binary.
    pub file: Option<(PathBuf, Option<Arc<str>>)>,
}

impl From<Diagnostic> for Message {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, subject: Subject::default() }
    }
}

impl Subject {
    /// A diagnostic with no place of its own is put at `fallback` in the script.
    pub(crate) fn message(&self, mut diagnostic: Diagnostic, fallback: Span) -> Message {
        match diagnostic.location {
            _ if self.is_built_in => {
                diagnostic.related.clear();
                diagnostic.at(fallback).into()
            }
            Location::Whole => diagnostic.at(fallback).into(),
            Location::Word(_) if self.file.is_none() => diagnostic.at(fallback).into(),
            _ => Message { diagnostic, subject: self.clone() },
        }
    }
}

impl Verdict {
    /// For an error that kept a script from running to its end.
    pub(crate) fn of_refusal(error: &Diagnostic) -> Self {
        match error.code.as_deref() {
            Some(UNSUPPORTED | spirkit_source::MISSING_COMPILER) => Self::Unsupported,
            _ => Self::Invalid,
        }
    }
}

pub fn unsupported(what: impl std::fmt::Display, location: impl Into<Location>) -> Diagnostic {
    Diagnostic::error(format!("{what} is not supported")).with_code(UNSUPPORTED).at(location)
}

pub fn too_large(location: impl Into<Location>) -> Diagnostic {
    let limit = limits::MAX_SCRIPT_BUFFER_BYTES >> 20;
    Diagnostic::error(format!("the script's buffers are over the limit of {limit} MiB")).at(location)
}
