//! Changes to a text, and the way back from offsets in the result.

use std::ops::Range;

use spirkit_spirv::Span;

pub struct Edit {
    /// What it does, such as "removed line numbers".
    what: String,
    /// In order, and not overlapping.
    changes: Vec<(Range<usize>, &'static str)>,
}

/// An edit that has been made.
pub struct Peeled {
    pub what: String,
    /// Offsets in the new text and in the old from which the two run alike.
    anchors: Vec<(usize, usize)>,
}

impl Edit {
    /// `None` if it would change nothing.
    pub fn replacing(
        what: impl Into<String>,
        changes: impl IntoIterator<Item = (Range<usize>, &'static str)>,
    ) -> Option<Self> {
        let changes: Vec<_> = changes.into_iter().filter(|(old, new)| !old.is_empty() || !new.is_empty()).collect();
        (!changes.is_empty()).then(|| Self { what: what.into(), changes })
    }

    pub fn removing(what: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> Option<Self> {
        Self::replacing(format!("removed {what}"), ranges.into_iter().map(|range| (range, "")))
    }

    /// A change may reach past the end, to take the last line's break whether or not there is one.
    pub fn apply(self, old: &[u8]) -> (Vec<u8>, Peeled) {
        let (mut new, mut anchors, mut done) = (Vec::with_capacity(old.len()), vec![(0, 0)], 0);
        for (range, replacement) in self.changes {
            new.extend_from_slice(&old[done..range.start.clamp(done, old.len())]);
            new.extend_from_slice(replacement.as_bytes());
            done = range.end.clamp(done, old.len());
            anchors.push((new.len(), done));
        }
        new.extend_from_slice(&old[done..]);
        (new, Peeled { what: self.what, anchors })
    }
}

impl Peeled {
    pub fn original(&self, span: Span) -> Span {
        let before = |offset: usize| {
            let (new, old) = self.anchors[self.anchors.partition_point(|anchor| anchor.0 <= offset) - 1];
            old + (offset - new)
        };
        let start = before(span.start as usize);
        Span::new(start, span.range().next_back().map_or(start, |last| before(last) + 1).max(start))
    }
}
