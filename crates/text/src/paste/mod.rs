//! Recovers text that was pasted from a web page, a terminal or a mail.
//!
//! Pasting wraps text in layers: a gutter, a diff's markers, a page's header. Each rule here recognises one layer
//! by a pattern that holds over the whole module, and peels it. A rule that sees its layer but cannot peel it
//! without guessing says so instead. So `> 12 | OpReturn` loses its quotation mark, fails to parse, loses its line
//! number, and parses. Each layer remembers its edits, which lead a place in the result back to the pasted text.

mod breaks;
mod characters;
mod dialect;
mod edit;
mod gutter;
mod inline_numbers;
mod joined;
mod markers;
mod page;

use spirkit_spirv::{Diagnostic, Location, Span, limits};

use crate::Assembled;
use crate::scan::find_all;
use dialect::Dialect;
use edit::{Edit, Peeled};

pub(crate) use breaks::hides_code_in_comment;

/// What a rule gives: its layer, if the text has it.
type Found = Result<Option<Edit>, Diagnostic>;

/// The first rule that applies is the outermost layer.
const RULES: &[fn(&[u8], Dialect) -> Found] = &[
    characters::colors,
    characters::typography,
    breaks::lost_line_breaks,
    markers::separators,
    markers::diff,
    markers::quotation,
    gutter::git_blame,
    gutter::line_numbers,
    page::code_fence,
    page::surroundings,
];

/// Peels `text` until `parse` takes it, and says what that removed. `error` is why it did not take the original.
pub(crate) fn recover(
    text: &[u8],
    mut error: Diagnostic,
    parse: impl Fn(&[u8]) -> Result<Assembled, Diagnostic>,
) -> Result<(Assembled, Diagnostic), Diagnostic> {
    let mut layers = Layers::default();
    let mut current = text.to_vec();
    while layers.0.len() < limits::MAX_PASTED_LAYERS {
        let dialect = Dialect::of(&current);
        let found = RULES.iter().find_map(|rule| rule(&current, dialect).transpose());
        let Some(edit) = found.transpose().map_err(|stop| layers.explain(stop))? else { break };
        let (peeled, layer) = edit.apply(&current);
        current = peeled;
        layers.0.push(layer);
        match parse(&current) {
            Ok(assembled) => return Ok((layers.place(assembled, text), Diagnostic::note(layers.summary()))),
            Err(next) => error = next,
        }
    }
    Err(layers.explain(error))
}

#[derive(Default)]
struct Layers(Vec<Peeled>);

impl Layers {
    fn original(&self, span: Span) -> Span {
        self.0.iter().rev().fold(span, |span, layer| layer.original(span))
    }

    fn summary(&self) -> String {
        let mut undone: Vec<&str> = Vec::new();
        for layer in &self.0 {
            if !undone.contains(&layer.what.as_str()) {
                undone.push(&layer.what);
            }
        }
        format!("read as pasted text: {}", undone.join(", "))
    }

    fn explain(&self, error: Diagnostic) -> Diagnostic {
        if self.0.is_empty() {
            return error;
        }
        let error = error.map_locations(|location| match location {
            Location::Span(span) => self.original(span).into(),
            other => other,
        });
        error.with_related(Location::Whole, self.summary())
    }

    /// Points the module's places into the text as it was pasted.
    fn place(&self, mut assembled: Assembled, text: &[u8]) -> Assembled {
        let (mut breaks, mut line) = (find_all(text, "\n").peekable(), 1);
        for place in &mut assembled.places {
            place.span = self.original(place.span);
            while breaks.next_if(|&at| at < place.span.start as usize).is_some() {
                line += 1;
            }
            place.line = line;
        }
        assembled
    }
}
