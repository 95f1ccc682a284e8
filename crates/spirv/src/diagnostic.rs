//! What every part of spirkit reports, as a value.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use crate::{Inst, InstIndex};

/// The code of a [`Diagnostic`] that refuses what may be valid, because spirkit, a compiler or a device lacks something.
pub const UNSUPPORTED: &str = "unsupported";

/// How bad a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// Something that the user may want to know.
    Note,
    /// Probably a mistake.
    Warning,
    /// The input is rejected, or a fault was found.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// A range of bytes in the text that was read, as UTF-8.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The span of bytes `start..end`.
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The span as a range, for slicing.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A line in a named file, such as a shader's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceLine {
    /// The file's name, as its producer gave it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 if it is not known.
    pub column: u32,
}

/// What a [`Diagnostic`] points at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    /// The input as a whole.
    #[default]
    Whole,
    /// Part of the text that was read.
    Span(Span),
    /// An instruction of the module.
    Inst(InstIndex),
    /// An offset, in words, into a binary that could not be read as a module.
    Word(u32),
    /// A line of some other file.
    Source(Box<SourceLine>),
}

impl From<Span> for Location {
    fn from(span: Span) -> Self {
        Self::Span(span)
    }
}

impl From<Range<usize>> for Location {
    fn from(range: Range<usize>) -> Self {
        Self::Span(Span::new(range.start, range.end))
    }
}

impl From<InstIndex> for Location {
    fn from(index: InstIndex) -> Self {
        Self::Inst(index)
    }
}

impl From<Inst<'_>> for Location {
    fn from(inst: Inst<'_>) -> Self {
        Self::Inst(inst.index())
    }
}

impl From<SourceLine> for Location {
    fn from(line: SourceLine) -> Self {
        Self::Source(Box::new(line))
    }
}

impl<T: Into<Location>> From<Option<T>> for Location {
    fn from(location: Option<T>) -> Self {
        location.map_or(Self::Whole, Into::into)
    }
}

/// A location with a few words on its part in a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    /// Where. A label at the diagnostic's own location annotates that.
    pub location: Location,
    /// What is there, such as "defined here".
    pub message: String,
}

/// An error, a finding or a note.
///
/// ```
/// use spirkit_spirv::{Diagnostic, InstIndex};
///
/// let race = Diagnostic::error("two invocations write `sum`")
///     .with_code("data-race")
///     .at(InstIndex(40))
///     .with_related(InstIndex(31), "the other write")
///     .with_help("use `atomicAdd`");
/// assert_eq!(race.to_string(), "error[data-race]: two invocations write `sum`");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How bad it is.
    pub severity: Severity,
    /// The rule or the kind of finding: a VUID, or a name such as `data-race`.
    pub code: Option<Cow<'static, str>>,
    /// One line, in lower case and with no full stop.
    pub message: String,
    /// Where the problem is.
    pub location: Location,
    /// Other places that explain it.
    pub related: Vec<Label>,
    /// What to do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// A diagnostic about the whole input.
    #[cold]
    pub fn new(severity: Severity, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { severity, code: None, message, location: Location::Whole, related: Vec::new(), help: None }
    }

    /// An error about the whole input.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(Severity::Error, message)
    }

    /// A warning about the whole input.
    pub fn warning(message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, message)
    }

    /// A note about the whole input.
    pub fn note(message: impl Into<String>) -> Self {
        Self::new(Severity::Note, message)
    }

    /// Sets the location.
    #[must_use]
    pub fn at(self, location: impl Into<Location>) -> Self {
        Self { location: location.into(), ..self }
    }

    /// Sets the code.
    #[must_use]
    pub fn with_code(self, code: impl Into<Cow<'static, str>>) -> Self {
        Self { code: Some(code.into()), ..self }
    }

    /// Adds a related location.
    #[must_use]
    pub fn with_related(mut self, location: impl Into<Location>, message: impl Into<String>) -> Self {
        self.related.push(Label { location: location.into(), message: message.into() });
        self
    }

    /// Sets the help.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Replaces every location, the related ones too.
    #[must_use]
    pub fn map_locations(mut self, mut map: impl FnMut(Location) -> Location) -> Self {
        for location in [&mut self.location].into_iter().chain(self.related.iter_mut().map(|it| &mut it.location)) {
            *location = map(std::mem::take(location));
        }
        self
    }

    /// Whether it is an error.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.code {
            Some(code) => write!(f, "{}[{code}]: {}", self.severity, self.message),
            None => write!(f, "{}: {}", self.severity, self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}
