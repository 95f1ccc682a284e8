//! What a screen that locates tells of each workgroup, and which workgroups the interpreter needs to explain it.
//!
//! Each workgroup has a bit for every *signal*: an alarm at some instruction, or the arm of a branch. A workgroup is a
//! *suspect* if an alarm went off in it, and a *witness* if it is the first suspect with some signal. So a fault that a
//! million workgroups have is replayed in one, and a second fault in the last of them is replayed there.
//!
//! A race or the use of an undefined value has another side, which its alarm does not name. That side lies in some arm,
//! so for these alarms a workgroup that took an arm which no earlier suspect did is a witness too.

use spirkit_ir::BlockId;
use spirkit_runtime::Span;

use super::roots::Root;
use crate::Kind;

/// A workgroup's row starts with the other workgroups that it may race with, numbered from 1: the lowest, with its bits
/// inverted so that zero stands for none, and the highest.
pub(super) const RIVAL_WORDS: u32 = 2;

/// What an instruction is suspected of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Suspicion {
    Outside,
    Clamped,
    UndefinedBehavior,
    /// An undefined value decides something.
    Use,
    Race,
    SameValueRace,
    /// Nothing explains this, since the screen loses track of a workgroup that is out of step.
    Divergence,
    /// The shadow could not follow an access, so no workgroup is known to be clean.
    Untracked,
}

impl Suspicion {
    /// Those that a finding of this kind, at the same instruction, explains.
    pub fn explained_by(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::OutOfBounds | Kind::BadAddress => &[Self::Outside],
            Kind::ClampedIndex => &[Self::Clamped],
            Kind::UndefinedResult => &[Self::UndefinedBehavior],
            Kind::DataRace | Kind::AtomicReset => &[Self::Race, Self::SameValueRace],
            Kind::SameValueRace => &[Self::SameValueRace],
            _ => &[],
        }
    }

    fn has_other_side(self) -> bool {
        matches!(self, Self::Use | Self::Race | Self::SameValueRace | Self::Divergence)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Alarm {
    pub suspicion: Suspicion,
    /// In the module.
    pub instruction: u32,
}

/// A set of variables. Several share a bit, which only makes the screen follow more values than it need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Variables(pub(super) u32);

impl Variables {
    pub(super) const NONE: Self = Self(0);

    pub(super) fn only(root: Root) -> Self {
        match root {
            Root::Global(global) => Self(2 << (global.index() % 31)),
            Root::Local(_) | Root::Address => Self(1),
        }
    }

    pub(super) fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn include(self, other: Self) -> bool {
        self.with(other) == self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Signal {
    /// For a read out of bounds whose value has to be followed, it comes with the variable.
    Alarm(Alarm, Variables),
    Arm(BlockId),
}

impl Signal {
    pub fn alarm(&self) -> Option<Alarm> {
        if let Self::Alarm(alarm, _) = *self { Some(alarm) } else { None }
    }
}

/// The workgroups in which an alarm went off, by their indices, in order.
#[derive(Default)]
pub(crate) struct Suspects {
    pub all: Vec<u64>,
    /// With those that they may race with.
    pub witnesses: Vec<u64>,
    /// Whether any may race with another workgroup.
    pub has_rivals: bool,
    /// All that made a witness.
    pub signals: Vec<Signal>,
}

impl Suspects {
    /// `rows` has a row for each workgroup, with a bit for each of `signals`.
    pub(super) fn of(signals: &[Signal], rows: Span<'_>) -> Self {
        let words = signals.len().div_ceil(32);
        let mask = |has: fn(&Signal) -> bool| -> Vec<u32> {
            let word = |signals: &[Signal]| signals.iter().rfold(0, |word, signal| word << 1 | u32::from(has(signal)));
            signals.chunks(32).map(word).collect()
        };
        let alarms = mask(|signal| signal.alarm().is_some());
        let two_sided = mask(|signal| signal.alarm().is_some_and(|alarm| alarm.suspicion.has_other_side()));
        let (mut suspects, mut seen) = (Self::default(), vec![0; words]);
        let mut row = vec![[0; 4]; RIVAL_WORDS as usize + words];
        let row_bytes = size_of_val(&*row) as u64;
        for group in 0..rows.len() / row_bytes {
            rows.read(group * row_bytes, row.as_flattened_mut());
            let bits = || row[RIVAL_WORDS as usize..].iter().map(|&word| u32::from_le_bytes(word));
            let has_any = |mask: &[u32]| bits().zip(mask).any(|(word, mask)| word & mask != 0);
            if !has_any(&alarms) {
                continue;
            }
            suspects.all.push(group);
            let (do_arms_count, mut is_witness) = (has_any(&two_sided), false);
            for ((word, alarms), seen) in bits().zip(&alarms).zip(&mut seen) {
                let word = if do_arms_count { word } else { word & alarms };
                is_witness |= word & !*seen != 0;
                *seen |= word;
            }
            let rivals = [!u32::from_le_bytes(row[0]), u32::from_le_bytes(row[1])];
            let has_rivals = rivals[1] != 0;
            suspects.has_rivals |= has_rivals;
            if is_witness {
                suspects.witnesses.push(group);
            }
            if is_witness && has_rivals {
                suspects.witnesses.extend(rivals.map(|rival| u64::from(rival - 1)));
            }
        }
        suspects.witnesses.sort_unstable();
        suspects.witnesses.dedup();
        let was_seen = |&at: &usize| seen[at / 32] >> (at % 32) & 1 != 0;
        suspects.signals = (0..signals.len()).filter(was_seen).map(|at| signals[at]).collect();
        suspects
    }

    pub fn alarms(&self) -> impl Iterator<Item = Alarm> {
        self.signals.iter().filter_map(Signal::alarm)
    }

    /// The variables that were read out of bounds.
    pub(super) fn strays(&self) -> Variables {
        self.signals.iter().fold(Variables::NONE, |all, signal| match *signal {
            Signal::Alarm(_, strays) => all.with(strays),
            Signal::Arm(_) => all,
        })
    }
}
