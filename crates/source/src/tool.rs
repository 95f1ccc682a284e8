//! Runs an installed compiler on a private copy of the source.

use std::ffi::OsString;
use std::process::{Command, Output, Stdio};
use std::{fs, io};

use spirkit_spirv::{Diagnostic, Module, Severity};

use crate::scratch::{Scratch, is_input};
use crate::{Compiled, MISSING_COMPILER, Source, messages};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Glslang,
    Dxc,
    Slangc,
    Vkd3d,
}

impl Tool {
    /// The names that it is installed under, and where to get it.
    fn facts(self) -> (&'static [&'static str], &'static str) {
        match self {
            Self::Glslang => {
                (&["glslang", "glslangValidator"], "glslang (`apt install glslang-tools`, or the Vulkan SDK)")
            }
            Self::Dxc => (&["dxc"], "dxc (in the Vulkan SDK)"),
            Self::Slangc => (&["slangc"], "slangc (in the Vulkan SDK)"),
            Self::Vkd3d => (&["vkd3d-compiler"], "vkd3d-compiler (`apt install vkd3d-compiler`)"),
        }
    }
}

pub fn missing(language: &str, tools: &[Tool]) -> Diagnostic {
    let choices: Vec<_> = tools.iter().map(|tool| tool.facts().1).collect();
    Diagnostic::error(format!("this is {language}, and no compiler for it is on the PATH"))
        .with_code(MISSING_COMPILER)
        .with_help(format!("install {}", choices.join(" or ")))
}

impl Scratch {
    /// The module that `tool` writes, or its errors. `None` if it is not installed.
    pub fn run(
        &self,
        tool: Tool,
        arguments: &[OsString],
        source: &Source<'_>,
    ) -> Option<Result<Compiled, Vec<Diagnostic>>> {
        _ = fs::remove_file(self.output());
        tool.facts().0.iter().find_map(|program| {
            match Command::new(program).args(arguments).stdin(Stdio::null()).output() {
                Ok(output) => Some(self.result(program, &output, source)),
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => Some(Err(vec![Diagnostic::error(format!("cannot run {program}: {error}"))])),
            }
        })
    }

    fn result(&self, program: &str, output: &Output, source: &Source<'_>) -> Result<Compiled, Vec<Diagnostic>> {
        let log = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes)).join("\n");
        if output.status.success()
            && let Ok(bytes) = fs::read(self.output())
        {
            let module = Module::from_bytes(&bytes).map_err(|error| {
                vec![Diagnostic::error(format!("{program} wrote a module that cannot be read: {}", error.message))]
            })?;
            let warnings = messages::read(&log, Severity::Warning, source);
            return Ok(Compiled { module, warnings, files: self.dependencies() });
        }
        let mut errors = messages::read(&log, Severity::Error, source);
        if errors.is_empty() {
            let log = log.replace(&format!("{}: ", self.input().display()), "");
            let lines = log.lines().map(str::trim).filter(|line| !line.is_empty() && !is_input(line));
            let said = lines.take(3).collect::<Vec<_>>().join(" ");
            let reason = if said.is_empty() { output.status.to_string() } else { said };
            errors.push(Diagnostic::error(format!("{program} failed: {reason}")));
        }
        Err(errors)
    }
}
