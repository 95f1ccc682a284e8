//! One error, finding or note, with its place.

use std::fmt;

use spirkit_report::report::{Mark, Place, Report};
use spirkit_text::harmless;

/// How bad a [`Diagnostic`] is, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// Something that you may want to know.
    Note,
    /// Probably a mistake.
    Warning,
    /// The input is rejected, or a fault was found.
    Error,
}

/// One thing that spirkit has to say about a shader.
///
/// `Display` gives one line. `Debug` and `{:#}` give what the command prints, with the shader's own lines. The wording
/// may change between releases; [`code`](Self::code) does not.
///
/// ```
/// let error = spirkit::Module::read("OpCapability Shadr").unwrap_err();
/// let diagnostic = &error.diagnostics()[0];
/// assert_eq!(diagnostic.help(), Some("did you mean `Shader`?"));
/// assert_eq!(diagnostic.location().and_then(|at| at.column), Some(14));
/// assert!(format!("{diagnostic:#}").contains("1 | OpCapability Shadr"));
/// ```
#[derive(Clone)]
pub struct Diagnostic(pub(crate) Report);

impl Diagnostic {
    pub(crate) fn new(report: Report) -> Self {
        Self(report)
    }

    /// How bad it is.
    pub fn severity(&self) -> Severity {
        match self.0.diagnostic.severity {
            spirkit_spirv::Severity::Note => Severity::Note,
            spirkit_spirv::Severity::Warning => Severity::Warning,
            spirkit_spirv::Severity::Error => Severity::Error,
        }
    }

    /// The rule or the kind of finding, if it has a name: a VUID, or a name such as `data-race`.
    pub fn code(&self) -> Option<&str> {
        self.0.diagnostic.code.as_deref()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.diagnostic.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.diagnostic.help.as_deref()
    }

    /// Where it is, unless it is about no one line.
    pub fn location(&self) -> Option<Location> {
        Location::of(self.0.primary.as_ref()?)
    }

    /// Other places that explain it, such as the second access of a race, each with a few words on its part.
    pub fn related(&self) -> impl Iterator<Item = (Location, &str)> {
        self.0.related.iter().filter_map(|mark| Some((Location::of(mark)?, mark.label.as_str())))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            return fmt::Debug::fmt(self, f);
        }
        let place = self.location().map(|location| format!("{location}: ")).unwrap_or_default();
        let code = self.code().map(|code| format!(" [{code}]")).unwrap_or_default();
        f.write_str(&harmless(&format!("{place}{}{code}", self.message())))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.render(false).trim_end())
    }
}

/// A line of a shader, shown as `file:line`.
///
/// It is in the source or the assembly that was read. For a binary it is in the disassembly, unless a finding can be
/// traced to a source line that the module carries.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Location {
    /// The name of the input, or of a file that it was compiled from.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The first character that is meant, from 1, if the line's text is at hand.
    pub column: Option<usize>,
}

impl Location {
    fn of(mark: &Mark) -> Option<Self> {
        let Place::Line { file, line, excerpt } = &mark.place else { return None };
        Some(Self { file: file.clone(), line: *line, column: excerpt.as_ref().map(|excerpt| excerpt.column()) })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
