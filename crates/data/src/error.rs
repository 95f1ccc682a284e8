//! Why a value could not be read, or given to a shader.

use std::path::PathBuf;
use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    /// A name that the shader does not have, or a value that does not fit its type.
    Argument(String),
    /// What the shader needs is past a limit.
    Unsupported(String),
    /// A data file whose contents cannot be read.
    Content { path: PathBuf, message: String },
    /// A data file that cannot be opened.
    Io { path: PathBuf, source: io::Error },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(message) | Self::Unsupported(message) => f.write_str(message),
            Self::Content { path, message } => write!(f, "{}: {message}", path.display()),
            Self::Io { path, source } => write!(f, "cannot read {}: {source}", path.display()),
        }
    }
}

impl std::error::Error for Error {}
