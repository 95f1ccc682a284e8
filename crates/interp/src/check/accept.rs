//! Findings that the user has accepted: by a comment on their line, by a flag, or by a baseline.

use std::path::Path;
use std::str::FromStr;

use super::Kind;
use super::names::Context;
use super::report::{Fault, Position};
use crate::probe::UndefinedSource;

/// What a comment says before the kinds that it accepts.
const COMMENT: &str = "spirkit: allow";

/// Covers the findings of one kind at one spot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Acceptance {
    pub kind: Kind,
    pub spot: Spot,
    /// The other side of a race, which is `spot` again for a finding with one side. `None` stands for any.
    pub other_side: Option<Spot>,
}

/// A part of a shader. Two files are the same if the path of one ends in that of the other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spot {
    Line {
        file: String,
        line: u32,
    },
    /// Any line with this text, so that it survives edits elsewhere.
    Code {
        file: String,
        text: String,
    },
    /// In a module that has no lines.
    Instruction {
        entry: String,
        index: u32,
    },
    /// An unset variable, wherever it is used.
    Variable {
        file: String,
        name: String,
    },
}

/// From `KIND@FILE:LINE`.
impl FromStr for Acceptance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "expected KIND or KIND@FILE:LINE".to_owned();
        let (kind, place) = text.split_once('@').ok_or_else(malformed)?;
        let (file, line) = place.rsplit_once(':').ok_or_else(malformed)?;
        let line = line.parse().map_err(|_| malformed())?;
        if file.is_empty() {
            return Err(malformed());
        }
        Ok(Self { kind: kind.parse()?, spot: Spot::Line { file: file.to_owned(), line }, other_side: None })
    }
}

impl Acceptance {
    /// The one that covers this fault, and as little else as can be.
    pub(super) fn of(context: Context<'_>, fault: Fault) -> Self {
        let [spot, other_side] = fault.positions.map(|position| spot(context, position));
        Self { kind: fault.kind, spot, other_side: Some(other_side) }
    }
}

fn code(context: Context<'_>, position: Position) -> Option<&str> {
    let Position::Line(file, line) = position else { return None };
    let text = context.shader.sources[file].text.as_deref()?;
    Some(text.lines().nth(line.checked_sub(1)? as usize)?.trim())
}

fn spot(context: Context<'_>, position: Position) -> Spot {
    let Context { shader, program, .. } = context;
    match position {
        Position::Line(file, line) => {
            let file = shader.sources[file].name.clone();
            match code(context, position) {
                Some(text) => Spot::Code { file, text: text.to_owned() },
                None => Spot::Line { file, line },
            }
        }
        Position::Instruction(index) => Spot::Instruction { entry: shader.entry.name.clone(), index },
        Position::Variable(declaration) => {
            let name = program.sources.iter().find_map(|source| match source {
                UndefinedSource::Unset { name, origin, .. } if origin.instruction == declaration => Some(name.clone()),
                _ => None,
            });
            let file = shader.sources.iter().next().map_or(&shader.entry.name, |(_, file)| &file.name);
            Spot::Variable { file: file.clone(), name: name.unwrap_or_default() }
        }
    }
}

fn is_same_file(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| Path::new(name.strip_prefix("./").unwrap_or(name)));
    one.ends_with(other) || other.ends_with(one)
}

impl Spot {
    fn matches(&self, context: Context<'_>, position: Position, found: &Spot) -> bool {
        match (self, position, found) {
            (Spot::Line { file, line }, Position::Line(source, at), _) => {
                *line == at && is_same_file(file, &context.shader.sources[source].name)
            }
            (Spot::Code { file, text }, _, Spot::Code { file: other_file, text: other_text })
            | (Spot::Variable { file, name: text }, _, Spot::Variable { file: other_file, name: other_text }) => {
                text == other_text && is_same_file(file, other_file)
            }
            _ => self == found,
        }
    }
}

/// Whether a line has a comment such as `// spirkit: allow data-race, uninitialized`, with this kind in it.
fn comment_accepts(code: &str, kind: Kind) -> bool {
    let Some((_, kinds)) = code.split_once(COMMENT) else { return false };
    let words = kinds.split(|c: char| !c.is_ascii_lowercase() && c != '-').filter(|word| !word.is_empty());
    words.map_while(|word| word.parse::<Kind>().ok()).any(|named| named == kind)
}

pub(super) fn is_accepted(context: Context<'_>, fault: Fault) -> bool {
    if fault.positions.iter().filter_map(|&at| code(context, at)).any(|code| comment_accepts(code, fault.kind)) {
        return true;
    }
    let found = fault.positions.map(|position| (position, spot(context, position)));
    let is_at = |wanted: &Spot, side: usize| wanted.matches(context, found[side].0, &found[side].1);
    let covers = |it: &Acceptance, side: usize| {
        is_at(&it.spot, side) && it.other_side.as_ref().is_none_or(|other| is_at(other, 1 - side))
    };
    context.options.accepted.iter().any(|it| it.kind == fault.kind && (covers(it, 0) || covers(it, 1)))
}
