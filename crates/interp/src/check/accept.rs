//! Findings that the user has accepted: by a comment on their line, by a flag, or by a baseline.

use std::path::Path;
use std::str::FromStr;

use spirkit_ir::Shader;

use super::names::Context;
use super::report::{Fault, Position};
use super::{Kind, Record};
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
    /// What lies in no shader: a command of a program, or a limit. It matches any name that holds it.
    Named(String),
}

/// Where a finding lies that no single dispatch shows.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// The instruction with this index in the shader's module.
    Instruction(&'a Shader, u32),
    /// One thing twice, or both sides of a hazard.
    Named([&'a str; 2]),
}

impl Record {
    /// Notes a finding that the caller makes. Returns whether it is accepted, by a comment or by one of `accepted`.
    pub fn admit(&mut self, accepted: &[Acceptance], kind: Kind, subject: Subject<'_>) -> bool {
        let sides = match subject {
            Subject::Instruction(shader, index) => {
                let origin = shader.insts().map(|(_, inst)| inst.origin).find(|it| it.instruction == index);
                let position = origin.map_or(Position::Instruction(index), Position::of);
                [(); 2].map(|()| Side::at(shader, &[], position))
            }
            Subject::Named(names) => names.map(|name| Side { spot: Spot::Named(name.to_owned()), line: None }),
        };
        let is_accepted = are_accepted(accepted, kind, &sides);
        let acceptance = Acceptance::between(kind, sides);
        if is_accepted {
            self.accepted.0.insert(acceptance.clone());
        }
        self.baseline.0.insert(acceptance);
        is_accepted
    }
}

/// From `KIND@FILE:LINE`, or for the kinds that may have no line from `KIND@NAME`.
impl FromStr for Acceptance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || "expected KIND or KIND@FILE:LINE".to_owned();
        let (kind, place) = text.split_once('@').ok_or_else(malformed)?;
        let kind = kind.parse()?;
        let line = place.rsplit_once(':').map(|(file, line)| (file, line.parse()));
        let spot = match (kind, line) {
            (Kind::MissingBarrier, _) | (Kind::NonPortable, None) if !place.is_empty() => Spot::Named(place.to_owned()),
            (_, Some((file, Ok(line)))) if !file.is_empty() => Spot::Line { file: file.to_owned(), line },
            _ => return Err(malformed()),
        };
        Ok(Self { kind, spot, other_side: None })
    }
}

impl Acceptance {
    /// The one that covers this fault, and as little else as can be.
    pub(super) fn of(context: Context<'_>, fault: Fault) -> Self {
        Self::between(fault.kind, sides(context, fault))
    }

    fn between(kind: Kind, [one, other]: [Side<'_>; 2]) -> Self {
        Self { kind, spot: one.spot, other_side: Some(other.spot) }
    }
}

/// One side of a finding.
struct Side<'a> {
    spot: Spot,
    /// Its file and line, which the spot may name by their text.
    line: Option<(&'a str, u32)>,
}

fn sides<'a>(context: Context<'a>, fault: Fault) -> [Side<'a>; 2] {
    fault.positions.map(|position| Side::at(context.shader, &context.program.sources, position))
}

impl<'a> Side<'a> {
    fn at(shader: &'a Shader, sources: &[UndefinedSource], position: Position) -> Self {
        let spot = match position {
            Position::Line(file, line) => {
                let name = &shader.sources[file].name;
                let text = shader.sources[file].text.as_deref();
                let spot = match text.and_then(|text| text.lines().nth(line.checked_sub(1)? as usize)) {
                    Some(code) => Spot::Code { file: name.clone(), text: code.trim().to_owned() },
                    None => Spot::Line { file: name.clone(), line },
                };
                return Self { spot, line: Some((name, line)) };
            }
            Position::Instruction(index) => Spot::Instruction { entry: shader.entry.name.clone(), index },
            Position::Variable(declaration) => {
                let name = sources.iter().find_map(|source| match source {
                    UndefinedSource::Unset { name, origin, .. } if origin.instruction == declaration => Some(name),
                    _ => None,
                });
                let file = shader.sources.iter().next().map_or(&shader.entry.name, |(_, file)| &file.name);
                Spot::Variable { file: file.clone(), name: name.cloned().unwrap_or_default() }
            }
        };
        Self { spot, line: None }
    }

    fn is_at(&self, wanted: &Spot) -> bool {
        match (wanted, &self.spot) {
            (Spot::Line { file, line }, _) => self.line.is_some_and(|(own, at)| at == *line && is_same_file(file, own)),
            (Spot::Code { file, text }, Spot::Code { file: own_file, text: own_text })
            | (Spot::Variable { file, name: text }, Spot::Variable { file: own_file, name: own_text }) => {
                text == own_text && is_same_file(file, own_file)
            }
            (Spot::Named(part), Spot::Named(name)) => name.contains(part),
            (wanted, own) => wanted == own,
        }
    }
}

fn is_same_file(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| Path::new(name.strip_prefix("./").unwrap_or(name)));
    one.ends_with(other) || other.ends_with(one)
}

/// Whether a line has a comment such as `// spirkit: allow data-race, uninitialized`, with this kind in it.
fn comment_accepts(code: &str, kind: Kind) -> bool {
    let Some((_, kinds)) = code.split_once(COMMENT) else { return false };
    let words = kinds.split(|c: char| !c.is_ascii_lowercase() && c != '-').filter(|word| !word.is_empty());
    words.map_while(|word| word.parse::<Kind>().ok()).any(|named| named == kind)
}

pub(super) fn is_accepted(context: Context<'_>, fault: Fault) -> bool {
    are_accepted(&context.options.accepted, fault.kind, &sides(context, fault))
}

fn are_accepted(accepted: &[Acceptance], kind: Kind, sides: &[Side<'_>; 2]) -> bool {
    let has_comment = |side: &Side<'_>| matches!(&side.spot, Spot::Code { text, .. } if comment_accepts(text, kind));
    let covers = |it: &Acceptance, side: usize| {
        sides[side].is_at(&it.spot) && it.other_side.as_ref().is_none_or(|other| sides[1 - side].is_at(other))
    };
    sides.iter().any(has_comment) || accepted.iter().any(|it| it.kind == kind && (covers(it, 0) || covers(it, 1)))
}
