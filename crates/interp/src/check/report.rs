//! Findings, gathered one for each fault.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{Origin, SourceFileId};
use spirkit_spirv::{Diagnostic, InstIndex, Location, Severity};

use super::accept::{self, Acceptance};
use super::names::Context;
use super::{Coverage, Footprint, Kind, Level, Levels, Totals};
use crate::screen::{Alarm, Suspicion};

/// What a check found, and how much it looked at.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Errors first, then in the order in which they were met.
    pub findings: Vec<Finding>,
    /// Those that a comment or an [`Acceptance`] covers.
    pub accepted: Vec<Finding>,
    /// How much was looked at.
    pub totals: Totals,
    /// Whether the dispatch was cut short, in which case there is a `hang` finding.
    pub stopped: bool,
    /// What was read and written, if that was asked for.
    pub footprints: Vec<Footprint>,
    /// The lines that ran, if that was asked for.
    pub coverage: Coverage,
    pub(super) levels: Levels,
}

/// One fault, however often it happened.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The kind of fault.
    pub kind: Kind,
    /// How often it happened, over all invocations that were interpreted.
    pub count: u64,
    /// Whether it may also have happened in workgroups that were not.
    pub may_be_more: bool,
    /// What would accept it, in this and in later runs.
    pub acceptance: Acceptance,
    pub(super) fault: Fault,
    /// The workgroup that is described, and how many faults had been met before it there.
    rank: (u64, usize),
    pub(super) first: Diagnostic,
    pub(super) parties: Parties,
    pub(super) is_accepted: bool,
    /// For an access out of bounds: whether it does harm even if no value comes of it.
    is_confirmed: bool,
}

/// The invocations that the first occurrence of a fault is about, by their indices in their workgroups.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Parties {
    /// In the workgroup that was running. It is the first for a fault of the whole dispatch.
    pub culprit: usize,
    /// For a race, in which the culprit's access is the later one.
    pub earlier: Option<EarlierAccess>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct EarlierAccess {
    /// The index of its workgroup.
    pub group: u64,
    pub invocation: usize,
    pub origin: Origin,
}

impl Parties {
    pub(super) fn only(culprit: usize) -> Self {
        Self { culprit, earlier: None }
    }
}

/// What makes two occurrences the same fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fault {
    pub(super) kind: Kind,
    pub(super) positions: [Position; 2],
    variable: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Position {
    Line(SourceFileId, u32),
    Instruction(u32),
    /// The variable that this instruction declares.
    Variable(u32),
}

impl Position {
    pub fn of(origin: Origin) -> Self {
        origin.line.map_or(Self::Instruction(origin.instruction), |line| Self::Line(line.file, line.line))
    }
}

impl Fault {
    /// All that happens on one line of source counts as one.
    pub(super) fn at(kind: Kind, origin: Origin) -> Self {
        Self::between(kind, origin, origin)
    }

    pub(super) fn between(kind: Kind, one: Origin, other: Origin) -> Self {
        let mut positions = [one, other].map(Position::of);
        positions.sort();
        Self { kind, positions, variable: None }
    }

    /// All uses of one unset variable count as one.
    pub(super) fn unset(declaration: Origin) -> Self {
        Self { kind: Kind::Uninitialized, positions: [Position::Variable(declaration.instruction); 2], variable: None }
    }

    pub(super) fn on(self, variable: Option<usize>) -> Self {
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
    fn new(context: Context<'_>, fault: Fault, rank: (u64, usize), first: Diagnostic, parties: Parties) -> Self {
        Self {
            kind: fault.kind,
            count: 0,
            may_be_more: false,
            acceptance: Acceptance::of(context, fault),
            fault,
            rank,
            first: first.with_code(fault.kind.name()),
            parties,
            is_accepted: accept::is_accepted(context, fault),
            is_confirmed: false,
        }
    }

    /// The first occurrence, with the count in its message. Its locations are instructions of the shader's module.
    pub fn diagnostic(&self) -> Diagnostic {
        let mut diagnostic = self.first.clone();
        if self.count > 1 && self.kind != Kind::Hang {
            let bound = if self.may_be_more { "at least " } else { "" };
            diagnostic.message += &format!(" ({bound}{} times)", grouped(self.count));
        }
        diagnostic
    }

    /// Whether it fails the check.
    pub fn is_error(&self) -> bool {
        self.first.is_error() && !self.is_accepted
    }

    /// Whether it is a read out of bounds, which does harm only if its value is used.
    fn is_stray_read(&self) -> bool {
        self.kind == Kind::OutOfBounds && self.is_error() && !self.is_confirmed
    }
}

/// The findings of some workgroups of one dispatch.
pub(super) struct Findings<'a> {
    context: Context<'a>,
    /// The index of the workgroup that is running.
    pub group: u64,
    /// Whether any undefined value has decided something. If none has, reads out of bounds were all thrown away.
    pub has_used_undefined: bool,
    found: FxHashMap<Fault, Finding>,
    accepted: FxHashMap<Fault, bool>,
    /// The screen's alarms that have turned out to be true, whatever became of their findings.
    explained: FxHashSet<Alarm>,
}

impl<'a> Findings<'a> {
    pub fn new(context: Context<'a>) -> Self {
        Self {
            context,
            group: 0,
            has_used_undefined: false,
            found: FxHashMap::default(),
            accepted: FxHashMap::default(),
            explained: FxHashSet::default(),
        }
    }

    /// Notes a fault of this kind at one instruction, which the screen's alarms there stand for.
    pub fn explain(&mut self, kind: Kind, origin: Origin) {
        let alarms = Suspicion::explained_by(kind).iter();
        self.explained.extend(alarms.map(|&suspicion| Alarm { suspicion, instruction: origin.instruction }));
    }

    /// The same, for the use of an undefined value.
    pub fn explain_use(&mut self, origin: Origin) {
        self.explained.insert(Alarm { suspicion: Suspicion::Use, instruction: origin.instruction });
    }

    pub fn explained(&self) -> impl Iterator<Item = Alarm> {
        self.explained.iter().copied()
    }

    pub fn explains(&self, alarm: Alarm) -> bool {
        self.explained.contains(&alarm)
    }

    /// Some workgroups that may have the same faults were left out.
    pub fn note_more(&mut self) {
        self.found.values_mut().for_each(|finding| finding.may_be_more = true);
    }

    pub fn to_vec(&self) -> Vec<Finding> {
        self.found.values().cloned().collect()
    }

    pub fn recall(context: Context<'a>, findings: &[Finding]) -> Self {
        Self { found: findings.iter().map(|finding| (finding.fault, finding.clone())).collect(), ..Self::new(context) }
    }

    pub fn is_accepted(&mut self, fault: Fault) -> bool {
        *self.accepted.entry(fault).or_insert_with(|| accept::is_accepted(self.context, fault))
    }

    /// Counts occurrences of a fault, of which only the first is described. Returns whether it is an error: nothing
    /// less may stand in for the findings that follow from it.
    pub fn add(&mut self, fault: Fault, count: u64, describe: impl FnOnce() -> (Diagnostic, Parties)) -> bool {
        let Some(severity) = self.severity(fault.kind) else { return false };
        let rank = (self.group, self.found.len());
        let finding = self.found.entry(fault).or_insert_with(|| {
            let (mut first, parties) = describe();
            first.severity = severity;
            Finding::new(self.context, fault, rank, first, parties)
        });
        finding.count += count;
        finding.is_error()
    }

    /// `None` for a kind that is not looked for.
    fn severity(&self, kind: Kind) -> Option<Severity> {
        match self.context.options.levels.get(kind) {
            Level::Off => None,
            Level::Warning => Some(Severity::Warning),
            Level::Error => Some(Severity::Error),
        }
    }

    /// Keeps an access out of bounds from being taken for a discarded read.
    pub fn confirm(&mut self, fault: Fault) {
        if let Some(finding) = self.found.get_mut(&fault) {
            finding.is_confirmed = true;
        }
    }

    /// Adds those of other workgroups. Each fault is described as the first workgroup met it.
    pub fn merge(&mut self, other: Findings<'_>) {
        self.has_used_undefined |= other.has_used_undefined;
        self.explained.extend(other.explained);
        for (fault, mut finding) in other.found {
            if let Some(known) = self.found.remove(&fault) {
                let count = known.count + finding.count;
                let is_confirmed = known.is_confirmed || finding.is_confirmed;
                finding = Finding { count, is_confirmed, ..if known.rank < finding.rank { known } else { finding } };
            }
            self.found.insert(fault, finding);
        }
    }

    pub fn count(&self) -> usize {
        self.found.len()
    }

    /// Those after the first `count`, in order.
    pub fn since(&self, count: usize) -> Vec<&Finding> {
        let mut later: Vec<&Finding> = self.found.values().filter(|finding| finding.rank.1 >= count).collect();
        later.sort_by_key(|finding| finding.rank.1);
        later
    }

    pub fn get(&self, fault: Fault) -> Option<&Finding> {
        self.found.get(&fault)
    }

    pub fn has_errors(&self) -> bool {
        self.found.values().any(Finding::is_error)
    }

    /// The dispatch was cut short, which is an error whatever the level of `hang`: the rest was not checked.
    pub fn stop(&mut self) {
        if !self.found.values().any(|finding| finding.kind == Kind::Hang && finding.is_error()) {
            let fault = Fault::at(Kind::Hang, Origin::default());
            let first = Diagnostic::error("the dispatch was stopped before all of it was checked");
            let finding = Finding::new(self.context, fault, (0, 0), first, Parties::default());
            self.found.insert(fault, Finding { count: 1, is_accepted: false, ..finding });
        }
    }

    /// Whether a fault is a read out of bounds that nothing has come of so far.
    pub fn is_discarded_read(&self, fault: Fault) -> bool {
        !self.has_used_undefined && self.get(fault).is_some_and(Finding::is_stray_read)
    }

    /// The lesser finding that such a read is, unless that kind is not looked for.
    pub fn excused(&self, read: &Finding) -> Option<Finding> {
        let fault = Fault { kind: Kind::DiscardedRead, ..read.fault };
        let mut first =
            read.first.clone().with_help("its value is thrown away, but only robust access makes the read itself safe");
        first.severity = self.severity(fault.kind)?;
        Some(Finding { count: read.count, ..Finding::new(self.context, fault, read.rank, first, read.parties) })
    }

    /// Once the whole dispatch has run, makes a lesser finding of each read out of bounds that nothing came of.
    pub fn excuse_discarded_reads(&mut self) {
        if self.has_used_undefined {
            return;
        }
        let reads: Vec<Finding> = self.found.extract_if(|_, it| it.is_stray_read()).map(|(_, it)| it).collect();
        for read in &reads {
            if let Some(lesser) = self.excused(read) {
                self.found.insert(lesser.fault, lesser);
            }
        }
    }

    /// The findings, and those that are accepted. What a race explains is left out: a read that came before its write,
    /// and writes that happened to agree.
    pub fn finish(self) -> (Vec<Finding>, Vec<Finding>) {
        let mut findings: Vec<Finding> = self.found.into_values().collect();
        let races = findings.iter().filter(|it| it.kind == Kind::DataRace && it.is_error()).map(|it| it.fault);
        let variables: FxHashSet<_> = races.clone().map(|race| race.variable).collect();
        let positions: FxHashSet<_> = races.flat_map(|race| race.positions.map(|at| (race.variable, at))).collect();
        findings.retain(|Finding { fault, .. }| match fault.kind {
            Kind::Uninitialized => fault.variable.is_none() || !variables.contains(&fault.variable),
            Kind::SameValueRace => !positions.contains(&(fault.variable, fault.positions[0])),
            _ => true,
        });
        findings.sort_by_key(|finding| (!finding.is_error(), finding.rank, finding.kind, finding.fault.positions));
        findings.into_iter().partition(|finding| !finding.is_accepted)
    }
}

impl Report {
    /// Whether the check fails.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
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
