//! The kinds of fault that the checker finds.

use std::fmt;

use spirkit_interp::Kind;

use crate::Diagnostic;

macro_rules! finding_kinds {
    ($($kind:ident $about:literal;)+) => {
        /// A kind of fault that [`Run::check`](crate::Run::check) finds, shown as its name, such as `data-race`. Each is
        /// an error unless it says otherwise. Needs the feature `run`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum FindingKind { $(#[doc = $about] $kind,)+ }

        /// In the order of the variants.
        pub(crate) const KINDS: &[(FindingKind, Kind)] = &[$((FindingKind::$kind, Kind::$kind),)+];
    };
}

finding_kinds! {
    OutOfBounds "An index leaves its array, or an access its buffer or image.";
    BadAddress "A device address is null, unallocated, misaligned or past its allocation.";
    DataRace "Nothing orders two accesses to the same bytes, of which one is a write.";
    SameValueRace "Nothing orders two writes of the same value to the same bytes. A warning by default.";
    Uninitialized "A value that was never set reaches a branch, an address or an output.";
    UndefinedResult "An operation is not defined on its operands.";
    DivergentBarrier "Only some invocations of a workgroup reach a barrier.";
    Hang "A loop does not end within the time limit.";
    NonFinite "A NaN or an infinity arises. Allowed by default.";
    Imprecise "An argument lies outside the range for which Vulkan promises precision. Allowed by default.";
    DiscardedRead "A read is out of bounds, but its value is thrown away. A warning by default.";
    AtomicReset "Nothing orders an atomic store against the atomics that accumulate there.";
    ForwardProgress "A loop waits for invocations that need not run while it does.";
    UnwrittenOutput "An element of a write-only buffer is left out, between ones that are written. Allowed by default.";
}

impl FindingKind {
    pub(super) fn internal(self) -> Kind {
        KINDS[self as usize].1
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.internal().name())
    }
}

impl Diagnostic {
    /// The kind of fault, if this was found by running a shader. Needs the feature `run`.
    pub fn finding(&self) -> Option<FindingKind> {
        let internal = Kind::of(&self.0.diagnostic)?;
        KINDS.iter().find(|&&(_, kind)| kind == internal).map(|&(kind, _)| kind)
    }
}

#[test]
fn every_kind_that_one_dispatch_can_show_is_public() {
    let private: Vec<_> = Kind::ALL.iter().filter(|&&kind| KINDS.iter().all(|row| row.1 != kind)).collect();
    assert_eq!(private, [&Kind::ClampedIndex, &Kind::MissingBarrier, &Kind::NonPortable]);
}
