//! The kinds of findings, and how seriously each is taken.

use std::fmt;
use std::str::FromStr;

use spirkit_spirv::Diagnostic;

macro_rules! kinds {
    ($($kind:ident $name:literal $level:ident $about:literal;)+) => {
        /// A kind of fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Kind { $(#[doc = $about] $kind,)+ }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Kind] = &[$(Kind::$kind,)+];
            const TABLE: &[(&str, Level, &str)] = &[$(($name, Level::$level, $about),)+];
        }
    };
}

kinds! {
    OutOfBounds "out-of-bounds" Error "An index leaves its array, or an access its buffer or image.";
    DiscardedRead "discarded-read" Warning "A read is out of bounds, but its value is thrown away.";
    ClampedIndex "clamped-index" Warning "An index left its array, and wgpu or Dawn had clamped it.";
    BadAddress "bad-address" Error "A device address is null, unallocated, freed, misaligned or past its allocation.";
    DataRace "data-race" Error "Nothing orders two accesses to the same bytes, of which one is a write.";
    SameValueRace "same-value-race" Warning "Nothing orders two writes of the same value to the same bytes.";
    AtomicReset "atomic-reset" Error "Nothing orders an atomic store against the atomics that accumulate there.";
    Uninitialized "uninitialized" Error "A value that was never set reaches a branch, an address or an output.";
    UndefinedResult "undefined-result" Error "An operation is not defined on its operands.";
    DivergentBarrier "divergent-barrier" Error "Only some invocations of a workgroup reach a barrier.";
    Hang "hang" Error "A loop does not end within the time limit.";
    ForwardProgress "forward-progress" Error "A loop waits for invocations that need not run while it does.";
    UnwrittenOutput "unwritten-output" Off "An element of a write-only buffer is left out, between ones that are written.";
    MissingBarrier "missing-barrier" Error "No pipeline barrier orders two of a program's commands that share bytes.";
    NonFinite "non-finite" Off "A NaN or an infinity arises.";
    Imprecise "imprecise" Off "An argument lies outside the range for which Vulkan promises precision.";
    NonPortable "non-portable" Error "A result changes with the subgroup size or with the schedule.";
}

impl Kind {
    /// What findings and flags call it, such as `data-race`.
    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].0
    }

    /// That of a finding, by its code.
    pub fn of(finding: &Diagnostic) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| finding.code.as_deref() == Some(kind.name()))
    }

    /// What it means, in a sentence.
    pub fn description(self) -> &'static str {
        Self::TABLE[self as usize].2
    }

    /// Whether the closing line names it. It leaves out the close relatives of those that it names, and reruns.
    pub(crate) fn is_in_summary(self) -> bool {
        use Kind::*;
        let is_relative = matches!(self, DiscardedRead | ClampedIndex | SameValueRace | AtomicReset | ForwardProgress);
        !is_relative && !matches!(self, UnwrittenOutput | NonPortable)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| {
            format!("the kinds are {}", Self::ALL.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", "))
        })
    }
}

/// What becomes of a kind's findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    /// They are not looked for.
    Off,
    /// They are reported.
    Warning,
    /// They are reported, and fail the check.
    Error,
}

/// The level of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Levels([Level; Kind::ALL.len()]);

impl Default for Levels {
    fn default() -> Self {
        Self(std::array::from_fn(|kind| Kind::TABLE[kind].1))
    }
}

impl Levels {
    /// The level of a kind.
    pub fn get(&self, kind: Kind) -> Level {
        self.0[kind as usize]
    }

    /// Changes the level of a kind.
    pub fn set(&mut self, kind: Kind, level: Level) {
        self.0[kind as usize] = level;
    }

    pub(crate) fn is_on(&self, kind: Kind) -> bool {
        self.get(kind) != Level::Off
    }

    pub(crate) fn looks_for_races(&self) -> bool {
        [Kind::DataRace, Kind::SameValueRace, Kind::AtomicReset].into_iter().any(|kind| self.is_on(kind))
    }

    pub(crate) fn is_error(&self, kind: Kind) -> bool {
        self.get(kind) == Level::Error
    }
}
