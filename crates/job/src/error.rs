//! Why a job could not be run.

use std::fmt;

use spirkit_spirv::{Diagnostic, Location};

/// Why a shader could not be run.
#[derive(Debug)]
pub enum Error {
    /// The module is malformed, or uses something that cannot run.
    Shader(Box<Diagnostic>),
    /// The same, of a draw's fragment shader.
    FragmentShader(Box<Diagnostic>),
    /// The device lacks a feature, a format or the room.
    Unsupported(String),
    /// The device is missing, or has failed.
    Device(String),
    /// The job binds what it does not have.
    Argument(String),
    /// The shader ran, and hung or did something wrong.
    Findings(Vec<Diagnostic>),
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Shader(Box::new(diagnostic))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shader(diagnostic) | Self::FragmentShader(diagnostic) => f.write_str(&with_line(diagnostic)),
            Self::Unsupported(message) | Self::Device(message) | Self::Argument(message) => f.write_str(message),
            Self::Findings(findings) => f.write_str(&findings.iter().map(with_line).collect::<Vec<_>>().join("\n")),
        }
    }
}

fn with_line(diagnostic: &Diagnostic) -> String {
    match &diagnostic.location {
        Location::Source(source) => format!("{diagnostic}\n --> {}:{}", source.file, source.line),
        _ => diagnostic.to_string(),
    }
}

impl std::error::Error for Error {}
