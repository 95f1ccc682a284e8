//! A copy of the memory that a dispatch may change, so that the dispatch can be run again.

use std::convert::Infallible;
use std::sync::Arc;

use spirkit_runtime::{BufferRange, Memory, Pool, Span};

use super::Declined;

/// How many bytes a thread copies at a time.
const COPY_BYTES: u64 = 1 << 20;

pub(crate) struct Checkpoint {
    ranges: Vec<BufferRange>,
    /// The ranges' bytes, one after the other.
    pub(super) saved: Arc<Memory>,
}

/// `kept` if it is large enough and free, and otherwise fresh memory.
pub(super) fn at_least(kept: Option<Arc<Memory>>, bytes: u64) -> Result<Arc<Memory>, Declined> {
    match kept {
        Some(memory) if memory.len() >= bytes && Arc::strong_count(&memory) == 1 => Ok(memory),
        _ => Memory::new(bytes).map(Arc::new).map_err(|_| "there is no room for its shadow"),
    }
}

impl Checkpoint {
    pub(super) fn take(ranges: Vec<BufferRange>, kept: Option<Arc<Memory>>, pool: &Pool) -> Result<Self, Declined> {
        let saved = at_least(kept, ranges.iter().map(|range| range.len).sum())?;
        let checkpoint = Self { ranges, saved };
        checkpoint.copy(pool, |memory, saved| saved.copy_from(memory));
        Ok(checkpoint)
    }

    /// Of the same memory, as it is now.
    pub fn take_another(&self, pool: &Pool) -> Result<Self, Declined> {
        Self::take(self.ranges.clone(), None, pool)
    }

    pub fn restore(&self, pool: &Pool) {
        self.copy(pool, |memory, saved| memory.copy_from(saved));
    }

    pub(super) fn bytes(&self) -> u64 {
        self.ranges.iter().map(|range| range.len).sum()
    }

    /// Calls `copy` on pieces of the memory, each with its place among the saved bytes.
    fn copy(&self, pool: &Pool, copy: fn(Span<'_>, Span<'_>)) {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for range in &self.ranges {
            for offset in (0..range.len).step_by(COPY_BYTES as usize) {
                let len = COPY_BYTES.min(range.len - offset);
                pieces.push((range.span().slice(offset, len), self.saved.span().slice(start + offset, len)));
            }
            start += range.len;
        }
        let Ok(()) = pool.run(pieces.len() as u64, |claims| {
            claims.flatten().map(|at| pieces[at as usize]).for_each(|(memory, saved)| copy(memory, saved));
            Ok::<_, Infallible>(())
        });
    }
}
