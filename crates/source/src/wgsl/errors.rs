//! naga's errors as diagnostics, with its own gaps told apart from mistakes in the source.

use std::error::Error;

use naga::WithSpan;
use naga::front::wgsl::ParseError;
use naga::valid::ValidationError;
use spirkit_spirv::{Diagnostic, Location};

use super::edit::Lacking;
use crate::tokens::{range_of, wgsl_tokens};
use crate::{Source, UNSUPPORTED};

/// The words by which naga's messages admit a gap. Its errors have no public kinds.
const GAPS: &[&str] = &[
    "Not implemented",
    "not yet supported",
    "are not supported",
    "unknown language extension",
    "unknown enable-extension",
    "Subexpression(s) are not constant",
    "exceeds the maximum of",
    "assignments to swizzles",
    "TEXTURE_EXTERNAL",
];

pub fn of_parser(error: &ParseError, source: &Source<'_>) -> Diagnostic {
    let mut diagnostic = labelled(error.message().to_owned(), error.labels(), source);
    diagnostic.help = error.notes().map(str::to_owned).reduce(|all, note| format!("{all}; {note}"));
    let first = error.labels().next().and_then(|(span, _)| source.text().get(span.to_range()?));
    if first == Some("#") {
        diagnostic.message = "WGSL has no preprocessor, so this line is for an engine's own".into();
        return diagnostic.with_help("expand the file first, or run the engine under `spirkit exec --check`");
    }
    admit_gap(diagnostic)
}

pub fn of_validator(error: &WithSpan<ValidationError>, source: &Source<'_>) -> Diagnostic {
    // The innermost span comes last; the others cover whole functions.
    let innermost = error.spans().last().map(|(span, _)| (*span, ""));
    let mut diagnostic = labelled(with_causes(error.as_inner()), innermost.into_iter(), source);
    // naga keeps no place for a type.
    if diagnostic.message.contains("TEXTURE_EXTERNAL") {
        let word = wgsl_tokens(source.text()).find(|&word| word == "texture_external");
        diagnostic = diagnostic.at(word.map(|word| source.span(range_of(word, source.text()))));
    }
    admit_gap(diagnostic)
}

pub fn of_pass(Lacking(what, span): Lacking, source: &Source<'_>) -> Diagnostic {
    lacks(labelled(what.to_owned(), [(span, "")].into_iter(), source))
}

fn admit_gap(error: Diagnostic) -> Diagnostic {
    let says = |words: &&str| error.message.contains(words) || error.help.as_ref().is_some_and(|it| it.contains(words));
    if GAPS.iter().any(says) { lacks(error) } else { error }
}

pub fn lacks(mut error: Diagnostic) -> Diagnostic {
    error.message = format!("this may be valid WGSL, but the built-in compiler lacks it: {}", error.message);
    error.with_code(UNSUPPORTED).with_help("compile it with Tint and give the SPIR-V, or use `spirkit exec`")
}

fn labelled<'a>(
    message: String,
    labels: impl Iterator<Item = (naga::Span, &'a str)>,
    source: &Source<'_>,
) -> Diagnostic {
    let mut diagnostic = Diagnostic::error(message);
    for (span, label) in labels.filter_map(|(span, label)| Some((source.span(span.to_range()?), label))) {
        if diagnostic.location == Location::Whole {
            diagnostic = diagnostic.at(span);
        }
        if !label.is_empty() && label != "see msg" {
            diagnostic = diagnostic.with_related(span, label);
        }
    }
    diagnostic
}

/// Without the outer ones that only say which function or expression "is invalid", by naga's own numbers.
pub fn with_causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let telling = chain.filter(|error| error.source().is_none() || !error.to_string().ends_with("is invalid"));
    telling.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
