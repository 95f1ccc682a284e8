//! Runs AmberScript and VkScript, the test formats of Vulkan's conformance suite.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! A script is parsed whole, its shaders are compiled, and each of its runs becomes a job for a [`Device`].

mod amberscript;
mod draw;
mod element;
mod expect;
mod files;
mod graphics;
mod job;
mod lexer;
mod number;
mod options;
mod outcome;
mod requirements;
mod run;
mod script;
mod shader;
mod vkscript;
mod word;

use std::path::Path;

use spirkit_job::Device;
use spirkit_spirv::Diagnostic;

use files::Files;
pub use options::Options;
pub use outcome::{Message, Outcome, Picture, Subject, Verdict};

/// Runs a script of either dialect, as [`spirkit_source::decode`] gives it.
///
/// `path` is what messages call it, and the files that it names lie beside that.
pub fn run(path: &Path, text: &str, device: &dyn Device, options: &Options) -> Outcome {
    let files = Files::beside(path);
    let outcome = match parse(&files, text, device) {
        Ok(script) => run::run(script, shader::Compiler::new(&files, text, options), device, options),
        Err(error) => Outcome::new(Verdict::of_refusal(&error), vec![error.into()]),
    };
    Outcome { files: files.into_read(), ..outcome }
}

fn parse<'a>(files: &'a Files<'a>, text: &'a str, device: &'a dyn Device) -> Result<script::Script, Diagnostic> {
    spirkit_spirv::binary::check_size(text.len())?;
    spirkit_source::check_text(text)?;
    let script = if text.trim_start().starts_with("#!amber") {
        amberscript::parse(text, files, device)?
    } else {
        vkscript::parse(text, device)?
    };
    if script.commands.is_empty() && script.shaders.is_empty() {
        return Err(Diagnostic::error("the script has no shader and no command, so it tests nothing"));
    }
    Ok(script)
}

#[cfg(test)]
mod tests;
