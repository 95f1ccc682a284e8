//! What is said about a value that does not suit its target, or suits it only doubtfully.

use std::path::PathBuf;

use spirkit_data::Error;
use spirkit_spirv::Diagnostic;

/// Why a part of a value cannot be written.
pub(super) struct Misfit {
    /// From the target to the part, such as `[3].x`.
    way: String,
    reason: String,
}

pub(super) type Fitted<T = ()> = Result<T, Misfit>;

impl<T: Into<String>> From<T> for Misfit {
    fn from(reason: T) -> Self {
        Self { way: String::new(), reason: reason.into() }
    }
}

impl Misfit {
    /// The same, seen from what holds the part.
    pub fn within(self, step: impl std::fmt::Display) -> Self {
        Self { way: format!("{step}{}", self.way), ..self }
    }
}

/// A target as the user named it, and the file that its value came from.
#[derive(Clone)]
pub(super) struct Given {
    pub name: String,
    pub file: Option<PathBuf>,
}

impl Given {
    pub fn error(&self, misfit: impl Into<Misfit>) -> Error {
        let Misfit { way, reason } = misfit.into();
        let message = format!("`{}{way}`: {reason}", self.name);
        match self.file.clone() {
            Some(path) => Error::Content { path, message },
            None => Error::Argument(message),
        }
    }

    pub fn warning(&self, doubt: &str) -> Diagnostic {
        Diagnostic::warning(self.error(doubt).to_string())
    }
}
