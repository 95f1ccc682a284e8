//! Runs the compute part of AmberScript and VkScript, the test formats of Vulkan's conformance suite.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! A script is parsed whole, its shaders are compiled, and each of its runs becomes a job for a [`Device`].

mod amberscript;
mod clamp;
mod element;
mod expect;
mod files;
mod job;
mod lexer;
mod number;
mod requirements;
mod run;
mod script;
mod shader;
mod vkscript;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use spirkit_job::Device;
use spirkit_spirv::{Diagnostic, Location, Module, TargetEnv, limits};

/// The code of a diagnostic about something that the runner or the device cannot do.
const UNSUPPORTED: &str = "unsupported";

/// What holds where a script does not say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What shaders are compiled for. By default assembly has the version in its header, and sources Vulkan 1.1.
    pub target_env: Option<TargetEnv>,
    /// The device's own by default.
    pub subgroup_size: Option<u32>,
    /// For each dispatch.
    pub timeout: Option<Duration>,
    /// As in [`spirkit_source::Options`].
    pub unguarded_wgsl: bool,
}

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
    /// The path of a shader that has its own file, and its text unless it is a binary.
    pub file: Option<(PathBuf, Option<Arc<str>>)>,
}

impl From<Diagnostic> for Message {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, subject: Subject::default() }
    }
}

/// Runs a script of either dialect, as [`spirkit_source::decode`] gives it.
///
/// `path` is what messages call it, and the files that it names lie beside that.
pub fn run(path: &Path, text: &str, device: &dyn Device, options: &Options) -> Outcome {
    match parse(path, text, device) {
        Ok(script) => run::run(script, shader::Compiler::new(path, text, options), device, options),
        Err(error) => {
            Outcome { verdict: Verdict::of_refusal(&error), messages: vec![error.into()], printed: Vec::new() }
        }
    }
}

fn parse(path: &Path, text: &str, device: &dyn Device) -> Result<script::Script, Diagnostic> {
    spirkit_spirv::binary::check_size(text.len())?;
    spirkit_source::check_text(text)?;
    let script = match text.trim_start().starts_with("#!amber") {
        true => amberscript::parse(text, path.parent().unwrap_or(Path::new("")), device)?,
        false => vkscript::parse(text, device)?,
    };
    if script.commands.is_empty() && script.shaders.is_empty() {
        return Err(Diagnostic::error("the script has no shader and no command, so it tests nothing"));
    }
    Ok(script)
}

impl Verdict {
    /// For an error that kept a script from running to its end.
    fn of_refusal(error: &Diagnostic) -> Self {
        match error.code.as_deref() {
            Some(UNSUPPORTED | spirkit_source::MISSING_COMPILER) => Self::Unsupported,
            _ => Self::Invalid,
        }
    }
}

fn unsupported(what: impl std::fmt::Display, location: impl Into<Location>) -> Diagnostic {
    Diagnostic::error(format!("{what} is not supported")).with_code(UNSUPPORTED).at(location)
}

fn too_large(location: impl Into<Location>) -> Diagnostic {
    let limit = limits::MAX_SCRIPT_BUFFER_BYTES >> 20;
    Diagnostic::error(format!("the script's buffers are over the limit of {limit} MiB")).at(location)
}

#[cfg(test)]
mod tests;
