//! Diagnostics with their places looked up, as text for people.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{Annotation, AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use spirkit_spirv::{Diagnostic, Severity};
use spirkit_text::{harmless, on_one_line};

#[cfg(feature = "output")]
pub use crate::output::print;

/// Lines further apart than this are shown separately.
const LARGEST_GAP: usize = 2000;

/// A diagnostic that can be shown without its input. [`super::locate::Locator`] makes them.
#[derive(Clone, Debug)]
pub struct Report {
    pub diagnostic: Diagnostic,
    pub primary: Option<Mark>,
    pub related: Vec<Mark>,
}

#[derive(Clone, Debug)]
pub struct Mark {
    /// The input's name.
    pub file: String,
    pub place: Place,
    pub label: String,
}

#[derive(Clone, Debug)]
pub enum Place {
    Whole,
    Word(u32),
    Line { file: String, line: usize, excerpt: Option<Excerpt> },
}

/// A line, the part of it that is meant, and the line after it.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub(crate) text: Arc<str>,
    pub(crate) span: Range<usize>,
    next: Arc<str>,
}

impl Excerpt {
    /// A whole line, without the space around it.
    pub fn new(text: Arc<str>, next: Arc<str>) -> Self {
        let end = text.trim_end().len();
        Self { span: end - text[..end].trim_start().len()..end, text, next }
    }

    /// Where the part that is meant starts, in characters from 1.
    pub fn column(&self) -> usize {
        self.text[..self.span.start].chars().count() + 1
    }

    /// The part that is meant.
    pub fn meant(&self) -> &str {
        &self.text[self.span.clone()]
    }

    pub fn narrowed(self, span: Range<usize>) -> Self {
        let start = self.text.floor_char_boundary(span.start);
        Self { span: start..self.text.ceil_char_boundary(span.end).max(start), ..self }
    }
}

/// A report that is about no file.
impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, primary: None, related: Vec::new() }
    }
}

impl Report {
    /// The text for people, with a final line break.
    pub fn render(&self, color: bool) -> String {
        let Diagnostic { severity, code, message, help, .. } = &self.diagnostic;
        let level = match severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let title = level.primary_title(harmless(message));
        let title = code.iter().fold(title, |title, code| title.id(harmless(code)));
        let help = help.iter().map(|help| Level::HELP.message(harmless(help)));
        let group = Group::with_title(title).elements(self.elements()).elements(help);
        let renderer = if color { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group]) + "\n"
    }

    /// A snippet for each cluster of nearby lines, the primary one first; then what has no text to show.
    fn elements(&self) -> Vec<Element<'_>> {
        let mut clusters = Vec::<Cluster<'_>>::new();
        let mut elements = Vec::new();
        let mut notes = Vec::new();
        let primary = self.primary.iter().map(|mark| (AnnotationKind::Primary, mark));
        for (kind, mark) in primary.chain(self.related.iter().map(|mark| (AnnotationKind::Context, mark))) {
            let note = |text: String| Level::NOTE.message(harmless(&text).into_owned()).into();
            match (&mark.place, kind) {
                (Place::Line { file, line, excerpt: Some(excerpt) }, _) => {
                    let is_near = |it: &Cluster<'_>| it.file == file && it.marks[0].line.abs_diff(*line) <= LARGEST_GAP;
                    let shown = Shown { kind, line: *line, excerpt, label: &mark.label };
                    match clusters.iter_mut().find(|cluster| is_near(cluster)) {
                        Some(cluster) => cluster.marks.push(shown),
                        None => clusters.push(Cluster { file, marks: vec![shown] }),
                    }
                }
                (_, AnnotationKind::Primary) => {
                    elements.push(Origin::path(on_one_line(&mark.address())).into());
                    if !mark.label.is_empty() {
                        notes.push(note(mark.label.clone()));
                    }
                }
                (Place::Whole, _) => notes.push(note(mark.label.clone())),
                _ => notes.push(note(format!("{}: {}", mark.address(), mark.label))),
            }
        }
        elements.extend(clusters.iter().map(|cluster| cluster.snippet().into()));
        elements.extend(notes);
        elements
    }
}

impl Mark {
    fn address(&self) -> String {
        match &self.place {
            Place::Whole => self.file.clone(),
            Place::Word(word) => format!("{}, word {word} (byte {:#x})", self.file, u64::from(*word) * 4),
            Place::Line { file, line, .. } => format!("{file}:{line}"),
        }
    }
}

struct Shown<'r> {
    kind: AnnotationKind,
    line: usize,
    excerpt: &'r Excerpt,
    label: &'r str,
}

struct Cluster<'r> {
    file: &'r str,
    marks: Vec<Shown<'r>>,
}

impl<'r> Cluster<'r> {
    /// The renderer folds away the lines between marks, but for a single one; so the others can stay blank.
    fn snippet(&self) -> Snippet<'r, Annotation<'r>> {
        let following = self.marks.iter().map(|mark| (mark.line + 1, &mark.excerpt.next));
        let mut lines = BTreeMap::from_iter(following);
        lines.extend(self.marks.iter().map(|mark| (mark.line, &mark.excerpt.text)));
        let first = lines.keys().next().copied().unwrap_or(1);
        let mut source = String::new();
        let mut starts = BTreeMap::new();
        let mut current = first;
        for (line, text) in lines {
            source += &"\n".repeat(line - std::mem::replace(&mut current, line));
            starts.insert(line, source.len());
            source += text;
        }
        let annotations = self.marks.iter().map(|Shown { kind, line, excerpt, label }| {
            let annotation = kind.span(starts[line] + excerpt.span.start..starts[line] + excerpt.span.end);
            annotation.label((!label.is_empty()).then(|| harmless(label)))
        });
        Snippet::source(source).line_start(first).path(on_one_line(self.file)).annotations(annotations)
    }
}
