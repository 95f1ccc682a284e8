//! Findings, gathered one for each fault.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{Origin, SourceFileId};
use spirkit_spirv::{Diagnostic, InstIndex, Location, Severity};

use super::{Footprint, Kind, Level, Levels, Totals};

/// What a check found, and how much it looked at.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Errors first, then in the order in which they were met.
    pub findings: Vec<Finding>,
    /// How much was looked at.
    pub totals: Totals,
    /// Whether the dispatch was cut short, in which case there is a `hang` finding.
    pub stopped: bool,
    /// What was read and written, if that was asked for.
    pub footprints: Vec<Footprint>,
    levels: Levels,
}

/// One fault, however often it happened.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The kind of fault.
    pub kind: Kind,
    /// How often it happened, over all invocations.
    pub count: u64,
    fault: Fault,
    /// The workgroup that is described, and how many faults its thread had met before.
    rank: (u64, usize),
    first: Diagnostic,
}

/// What makes two occurrences the same fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Fault {
    kind: Kind,
    spots: [Spot; 2],
    variable: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Spot {
    Line(SourceFileId, u32),
    Instruction(u32),
}

impl Spot {
    fn of(origin: Origin) -> Self {
        origin.line.map_or(Spot::Instruction(origin.instruction), |line| Spot::Line(line.file, line.line))
    }
}

impl Fault {
    /// All that happens on one line of source counts as one.
    pub fn at(kind: Kind, origin: Origin) -> Self {
        Self::between(kind, origin, origin)
    }

    pub fn between(kind: Kind, one: Origin, other: Origin) -> Self {
        let mut spots = [one, other].map(Spot::of);
        spots.sort();
        Self { kind, spots, variable: None }
    }

    pub fn of_instruction(kind: Kind, origin: Origin) -> Self {
        Self::at(kind, Origin { line: None, ..origin })
    }

    pub fn on(self, variable: Option<usize>) -> Self {
        Self { variable, ..self }
    }
}

pub(super) fn location(origin: Origin) -> Location {
    InstIndex(origin.instruction).into()
}

/// An error at an instruction, with a few words on who ran it.
pub(super) fn error_at(origin: Origin, message: String, label: String) -> Diagnostic {
    Diagnostic::error(message).at(location(origin)).with_related(location(origin), label)
}

impl Finding {
    /// The first occurrence, with the count in its message. Its locations are instructions of the shader's module.
    pub fn diagnostic(&self) -> Diagnostic {
        let mut diagnostic = self.first.clone();
        if self.count > 1 && self.kind != Kind::Hang {
            diagnostic.message += &format!(" ({} times)", grouped(self.count));
        }
        diagnostic
    }

    /// Whether it fails the check.
    pub fn is_error(&self) -> bool {
        self.first.is_error()
    }
}

/// The findings of one thread.
pub(super) struct Findings {
    levels: Levels,
    /// The index of the workgroup that is running.
    pub group: u64,
    found: FxHashMap<Fault, Finding>,
}

impl Findings {
    pub fn new(levels: Levels) -> Self {
        Self { levels, group: 0, found: FxHashMap::default() }
    }

    /// Counts occurrences of a fault, of which only the first is described. Returns whether it is an error: nothing
    /// less may stand in for the findings that follow from it.
    pub fn add(&mut self, fault: Fault, count: u64, describe: impl FnOnce() -> Diagnostic) -> bool {
        let (kind, rank) = (fault.kind, (self.group, self.found.len()));
        let severity = match self.levels.get(kind) {
            Level::Off => return false,
            Level::Warning => Severity::Warning,
            Level::Error => Severity::Error,
        };
        let finding = self.found.entry(fault).or_insert_with(|| {
            let mut first = describe().with_code(kind.name());
            first.severity = severity;
            Finding { kind, count: 0, fault, rank, first }
        });
        finding.count += count;
        severity == Severity::Error
    }

    pub fn into_report(self, totals: Totals) -> Report {
        Report { findings: self.found.into_values().collect(), totals, ..Report::new(self.levels) }
    }
}

impl Report {
    pub(super) fn new(levels: Levels) -> Self {
        Self { levels, ..Self::default() }
    }

    /// Whether the check fails.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// Adds the report of a later dispatch. Findings are matched up as though both ran the same shader.
    pub fn merge(&mut self, mut later: Report) {
        later.findings.iter_mut().for_each(|finding| finding.rank = (u64::MAX, usize::MAX));
        let shadow_bytes = self.totals.shadow_bytes.max(later.totals.shadow_bytes);
        self.merge_threads(later);
        self.totals.shadow_bytes = shadow_bytes;
    }

    pub(super) fn merge_threads(&mut self, other: Report) {
        let shadow_bytes = self.totals.shadow_bytes + other.totals.shadow_bytes;
        let mut positions: FxHashMap<Fault, usize> = self.findings.iter().map(|known| known.fault).zip(0..).collect();
        for finding in other.findings {
            let at = *positions.entry(finding.fault).or_insert(self.findings.len());
            match self.findings.get_mut(at) {
                Some(known) if finding.rank < known.rank => {
                    *known = Finding { count: known.count + finding.count, ..finding }
                }
                Some(known) => known.count += finding.count,
                None => self.findings.push(finding),
            }
        }
        self.findings.sort_by_key(|finding| (!finding.is_error(), finding.rank));
        self.totals.add(other.totals);
        self.totals.shadow_bytes = shadow_bytes;
        self.stopped |= other.stopped;
        self.footprints.extend(other.footprints);
        self.levels = other.levels;
    }

    /// Marks the dispatch as cut short, which is an error whatever the level of `hang`: the rest was not checked.
    pub(super) fn stop(&mut self) {
        (self.stopped, self.totals.stopped) = (true, true);
        if !self.findings.iter().any(|finding| finding.kind == Kind::Hang && finding.is_error()) {
            let (kind, fault) = (Kind::Hang, Fault::at(Kind::Hang, Origin::default()));
            let first =
                Diagnostic::error("the dispatch was stopped before all of it was checked").with_code(kind.name());
            self.findings.insert(0, Finding { kind, count: 1, fault, rank: (0, 0), first });
        }
    }

    /// Leaves out what a race explains: a read that came before its write, and writes that happened to agree.
    pub(super) fn drop_consequences(&mut self) {
        let races = self.findings.iter().filter(|it| it.kind == Kind::DataRace && it.is_error()).map(|it| it.fault);
        let variables: FxHashSet<_> = races.clone().map(|race| race.variable).collect();
        let spots: FxHashSet<_> = races.flat_map(|race| race.spots.map(|spot| (race.variable, spot))).collect();
        self.findings.retain(|Finding { fault, .. }| match fault.kind {
            Kind::Uninitialized => fault.variable.is_none() || !variables.contains(&fault.variable),
            Kind::SameValueRace => !spots.contains(&(fault.variable, fault.spots[0])),
            _ => true,
        });
    }

    /// The closing line: what was checked, for what, and with what result.
    pub fn summary(&self) -> String {
        self.totals.verdict(self.levels, self.findings.iter().map(|finding| &finding.first))
    }
}

/// With commas between the thousands.
pub(super) fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

pub(super) fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(number), if number == 1 { one } else { many })
}
