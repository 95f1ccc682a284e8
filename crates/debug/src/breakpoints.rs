//! Where a client wants to stop.

use std::collections::BTreeSet;
use std::str::FromStr;

use spirkit_interp::{Area, Bytes, Watch};

use crate::session::Moment;
use crate::{Expression, Frame, Style, Value, View};

pub type BreakpointId = u32;

/// All that stops a program, beside stepping.
#[derive(Debug)]
pub struct Breakpoints {
    pub all: Vec<Breakpoint>,
    /// The checker's errors, and its warnings.
    pub at_errors: bool,
    pub at_warnings: bool,
    /// The end of each dispatch, from where its results can be traced back.
    pub at_ends: bool,
}

impl Default for Breakpoints {
    fn default() -> Self {
        Self { all: Vec::new(), at_errors: true, at_warnings: true, at_ends: false }
    }
}

#[derive(Debug)]
pub struct Breakpoint {
    pub id: BreakpointId,
    pub site: Site,
    pub condition: Option<Expression>,
    pub hit_condition: Option<HitCondition>,
    /// With one it prints for each invocation, and does not stop.
    pub message: Option<Template>,
    hits: Hits,
}

#[derive(Clone, Debug)]
pub enum Site {
    /// A line that has code.
    Line {
        file: String,
        line: u32,
    },
    Data {
        element: Element,
        reads: bool,
        writes: bool,
    },
}

/// Some memory that a value was seen to lie in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// What the user called it.
    pub name: String,
    bytes: Bytes,
    /// Private and workgroup memory end with their dispatch.
    dispatch: Option<u64>,
}

impl Element {
    /// `None` for a value that lies in no memory that can change.
    pub fn of(view: &View<'_>, value: &Value, name: String) -> Option<Self> {
        let bytes = view.bytes(value)?;
        let dispatch = if matches!(bytes.area, Area::Device(_)) { None } else { Some(view.dispatch) };
        Some(Self { name, bytes, dispatch })
    }

    pub fn are_reads_seen(&self) -> bool {
        !matches!(self.bytes.area, Area::Private { .. })
    }
}

/// Which of a breakpoint's hits stop, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HitCondition {
    Exactly(u64),
    From(u64),
    Below(u64),
    Every(u64),
}

impl FromStr for HitCondition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (operator, count) = text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        Ok(match (operator.trim(), count.trim().parse::<u64>()) {
            ("" | "=" | "==", Ok(count)) => Self::Exactly(count),
            (">=", Ok(count)) => Self::From(count),
            (">", Ok(count)) => Self::From(count.saturating_add(1)),
            ("<", Ok(count)) => Self::Below(count),
            ("<=", Ok(count)) => Self::Below(count.saturating_add(1)),
            ("%", Ok(count @ 1..)) => Self::Every(count),
            _ => return Err("a hit condition is a count, as in `3`, `>= 3`, `< 3` or `% 3`".into()),
        })
    }
}

impl HitCondition {
    fn holds(self, hit: u64) -> bool {
        match self {
            Self::Exactly(count) => hit == count,
            Self::From(count) => hit >= count,
            Self::Below(count) => hit < count,
            Self::Every(count) => hit.is_multiple_of(count),
        }
    }
}

/// A moment counts as one hit, however often the program passes it.
#[derive(Debug, Default)]
struct Hits {
    count: u64,
    counted_until: Moment,
    /// Those at which it has stopped.
    stops: BTreeSet<Moment>,
}

impl Breakpoint {
    pub fn new(id: BreakpointId, site: Site) -> Self {
        Self { id, site, condition: None, hit_condition: None, message: None, hits: Hits::default() }
    }

    /// Goes on with the count of the breakpoint that it replaces.
    pub fn inherit_hits(&mut self, earlier: Self) {
        self.hits = earlier.hits;
    }

    /// Whether a hit is one that its hit condition asks for. Only the way forwards counts.
    pub(crate) fn hit(&mut self, moment: Moment, is_forwards: bool) -> bool {
        let (Some(condition), hits) = (self.hit_condition, &mut self.hits) else { return true };
        if !is_forwards || moment <= hits.counted_until {
            return hits.stops.contains(&moment);
        }
        (hits.count, hits.counted_until) = (hits.count + 1, moment);
        if condition.holds(hits.count) && self.message.is_none() {
            hits.stops.insert(moment);
        }
        condition.holds(hits.count)
    }

    pub(crate) fn watch(&self, dispatch: u64) -> Option<Watch> {
        match self.site {
            Site::Data { ref element, reads, writes } if element.dispatch.is_none_or(|own| own == dispatch) => {
                Some(Watch { bytes: element.bytes.clone(), reads, writes })
            }
            _ => None,
        }
    }
}

/// Text with expressions in braces.
#[derive(Debug)]
pub struct Template {
    /// Each expression with the text before it.
    parts: Vec<(String, Expression)>,
    end: String,
}

impl FromStr for Template {
    type Err = String;

    fn from_str(mut text: &str) -> Result<Self, String> {
        let mut parts = Vec::new();
        while let Some((before, rest)) = text.split_once('{') {
            let (expression, after) = rest.split_once('}').ok_or("a `{` in the message has no `}`")?;
            parts.push((before.to_owned(), expression.parse()?));
            text = after;
        }
        Ok(Self { parts, end: text.to_owned() })
    }
}

impl Template {
    pub(crate) fn fill(&self, view: &View<'_>, frame: Frame) -> String {
        let mut text = String::new();
        for (before, expression) in &self.parts {
            text += before;
            text += &match view.evaluate(frame, expression) {
                Ok(value) => view.show(&value, Style::default()),
                Err(why) => format!("({why})"),
            };
        }
        text + &self.end
    }
}
