//! The one error type.

use std::{fmt, io};

use spirkit_report::report::Report;

use crate::{Diagnostic, Location, Severity};

/// The most diagnostics that an error shows.
const MOST_SHOWN: usize = 20;

/// Why something failed.
///
/// `Display` gives one line. `Debug` and `{:#}` give what the command prints, so a test that fails by `?` or `unwrap`
/// shows the shader's own lines.
///
/// ```
/// use spirkit::{ErrorKind, Module};
///
/// let error = Module::read("OpCapability Shader\nOpNonsense").unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Malformed);
/// assert_eq!(error.location().map(|at| at.line), Some(2));
/// ```
pub struct Error {
    kind: ErrorKind,
    diagnostics: Vec<Diagnostic>,
    source: Option<io::Error>,
}

/// What sort of [`Error`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The shader cannot be read or compiled, or makes no sense as a program.
    Malformed,
    /// The validator found rules that the module breaks.
    Invalid,
    /// The shader may be valid, but spirkit, the device or the target language lacks something that it needs.
    Unsupported,
    /// The shader ran, and hung or did something wrong.
    Findings,
    /// A name that the shader does not have, or a value that does not fit its type.
    Argument,
    /// A data file whose contents cannot be understood.
    Data,
    /// A file cannot be read. The error's `source` is the [`io::Error`].
    Io,
    /// No compiler for the shader's language is installed.
    MissingCompiler,
    /// The device is missing, or has failed.
    Device,
}

impl Error {
    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// All that was found, the errors first. There is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The line of the first diagnostic.
    pub fn location(&self) -> Option<Location> {
        self.diagnostics.first()?.location()
    }

    pub(crate) fn new(kind: ErrorKind, reports: Vec<Report>) -> Self {
        let mut diagnostics: Vec<_> = reports.into_iter().map(Diagnostic::new).collect();
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity() != Severity::Error);
        Self { kind, diagnostics, source: None }
    }

    /// A shader was turned down. The first report's code tells whether the fault is its own.
    pub(crate) fn refusal(reports: Vec<Report>) -> Self {
        let kind = match reports.first().and_then(|report| report.diagnostic.code.as_deref()) {
            Some(spirkit_spirv::UNSUPPORTED) => ErrorKind::Unsupported,
            #[cfg(feature = "compile")]
            Some(spirkit_source::MISSING_COMPILER) => ErrorKind::MissingCompiler,
            #[cfg(feature = "compile")]
            Some(spirkit_source::BAD_OVERRIDE) => ErrorKind::Argument,
            _ => ErrorKind::Malformed,
        };
        Self::new(kind, reports)
    }

    #[cfg(any(feature = "compile", feature = "translate"))]
    pub(crate) fn plain(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::new(kind, vec![spirkit_spirv::Diagnostic::error(message).into()])
    }

    #[cfg(feature = "compile")]
    pub(crate) fn io(path: &std::path::Path, source: io::Error) -> Self {
        Self { source: Some(source), ..Self::plain(ErrorKind::Io, format!("cannot read {}", path.display())) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.diagnostics[..] {
            _ if f.alternate() => fmt::Debug::fmt(self, f),
            [] => write!(f, "{:?}", self.kind),
            [only] => write!(f, "{only}"),
            [first, rest @ ..] => write!(f, "{first} (and {} more)", rest.len()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, hidden) = self.diagnostics.split_at(self.diagnostics.len().min(MOST_SHOWN));
        let mut parts: Vec<_> = shown.iter().map(|diagnostic| format!("{diagnostic:#}")).collect();
        if !hidden.is_empty() {
            parts.push(format!("note: {} more are not shown", hidden.len()));
        }
        parts.extend(self.source.iter().map(|source| format!("caused by: {source}")));
        f.write_str(&parts.join("\n\n"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_ref()?)
    }
}
