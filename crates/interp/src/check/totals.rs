//! How much a check looked at, and the closing line that says so.

use spirkit_spirv::{Diagnostic, Severity};

use super::report::counted;
use super::{Kind, Levels};

/// How much a check looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The dispatches that were run.
    pub dispatches: u64,
    /// Those of them that ran on the JIT, with the screen in them.
    pub screened: u64,
    /// The workgroups of those that were then replayed on the interpreter.
    pub replayed: u64,
    /// Why the last of the others was interpreted though there is a screen, as a clause about its shader.
    pub unscreened: Option<&'static str>,
    /// The invocations that started.
    pub invocations: u64,
    /// Loads, stores and atomics on other than private memory.
    pub accesses: u64,
    /// About how many nanoseconds the interpreter took, going by counts alone.
    pub(super) cost: u64,
    /// The findings that were accepted.
    pub accepted: u64,
    /// The most memory that one dispatch needed to remember its accesses.
    pub shadow_bytes: u64,
    /// The most bytes of buffers and images that one dispatch touched, if footprints were asked for.
    pub touched_bytes: u64,
    /// Whether a dispatch was cut short.
    pub stopped: bool,
    /// Whether there was more synchronisation than can be followed, so that races may have been missed.
    pub lost_order: bool,
    /// Whether images were used by a shader whose compiler clamps their coordinates.
    pub clamped_texels: bool,
}

impl Totals {
    /// Counts other dispatches too.
    pub fn add(&mut self, other: Totals) {
        self.dispatches += other.dispatches;
        self.screened += other.screened;
        self.replayed += other.replayed;
        self.unscreened = other.unscreened.or(self.unscreened);
        self.invocations += other.invocations;
        self.accesses += other.accesses;
        self.cost += other.cost;
        self.accepted += other.accepted;
        self.shadow_bytes = self.shadow_bytes.max(other.shadow_bytes);
        self.touched_bytes = self.touched_bytes.max(other.touched_bytes);
        self.stopped |= other.stopped;
        self.lost_order |= other.lost_order;
        self.clamped_texels |= other.clamped_texels;
    }

    /// What the check could not see, as clauses for a closing line.
    pub fn blind_spots(&self) -> Vec<&'static str> {
        let mut spots = Vec::new();
        if self.stopped {
            spots.push("the run was stopped before its end");
        }
        if self.lost_order {
            spots.push("there was too much synchronisation to be sure of every race");
        }
        if self.clamped_texels {
            spots.push("Dawn hides texels out of bounds, unless it is given the toggle `disable_robustness`");
        }
        spots
    }

    /// What was checked, and for what.
    pub fn describe(&self, levels: Levels) -> String {
        let kinds = Kind::ALL.iter().filter(|kind| levels.is_on(**kind) && kind.is_in_summary());
        let kinds: Vec<&str> = kinds.map(|kind| kind.name()).collect();
        format!(
            "checked {} and {} in {} for {}",
            counted(self.invocations, "invocation", "invocations"),
            counted(self.accesses, "memory access", "memory accesses"),
            counted(self.dispatches, "dispatch", "dispatches"),
            if kinds.is_empty() { "nothing".to_owned() } else { kinds.join(", ") },
        )
    }

    /// The closing line of a check that had these findings. It says "nothing found" only of a run that took place,
    /// reached its end, and had no error or warning.
    pub fn verdict<'a>(&self, levels: Levels, findings: impl IntoIterator<Item = &'a Diagnostic>) -> String {
        let (mut errors, mut warnings) = (0, 0);
        for finding in findings {
            errors += u64::from(finding.severity == Severity::Error);
            warnings += u64::from(finding.severity == Severity::Warning);
        }
        let counts = [counted(errors, "error", "errors"), counted(warnings, "warning", "warnings")];
        let result = match (errors, warnings) {
            (0, 0) if self.invocations == 0 => "nothing ran, so nothing was checked",
            (0, 0) if self.stopped => "no verdict",
            (0, 0) if self.accepted > 0 => "nothing new",
            (0, 0) => "nothing found",
            (_, 0) => &counts[0],
            (0, _) => &counts[1],
            _ => &counts.join(" and "),
        };
        let mut line = format!("{}: {result}", self.describe(levels));
        if self.accepted > 0 {
            line += &format!(", with {} accepted", counted(self.accepted, "finding", "findings"));
        }
        for spot in self.blind_spots() {
            line += &format!("; {spot}");
        }
        line
    }
}
