//! Why a job could not be set up or run.

use std::path::PathBuf;
use std::{fmt, io};

use spirkit_spirv::{Diagnostic, Location};

/// Why a shader could not be run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The module is malformed, or uses something that cannot run.
    Shader(Box<Diagnostic>),
    /// The device lacks a feature, a format or the room.
    Unsupported(String),
    /// The device is missing, or has failed.
    Device(String),
    /// A name that the shader does not have, or a value that does not fit its type.
    Argument(String),
    /// A data file whose contents cannot be read.
    Data {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        message: String,
    },
    /// A data file that cannot be opened.
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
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
            Self::Shader(diagnostic) => f.write_str(&with_line(diagnostic)),
            Self::Unsupported(message) | Self::Device(message) | Self::Argument(message) => f.write_str(message),
            Self::Data { path, message } => write!(f, "{}: {message}", path.display()),
            Self::Io { path, source } => write!(f, "cannot read {}: {source}", path.display()),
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
