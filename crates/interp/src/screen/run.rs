//! Runs a screened dispatch, and undoes it unless it was clean.

use std::convert::Infallible;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use spirkit_ir::{Binding, SourceLine};
use spirkit_runtime::{BufferRange, Cancel, Descriptor, Dispatch, KernelError, Memory, Span};

use super::shadow::{Buffer, Field, Plan, RECORDS};
use super::tally::{Shadows, Tally};
use super::{Compiled, Declined};
use crate::Footprint;
use crate::check::lock;

/// A dispatch in which no invocation ends for this many ticks may hang, which only the interpreter can tell.
const TICK: Duration = Duration::from_millis(20);
const PATIENCE: u32 = 20;
/// How many bytes a thread copies at a time.
const COPY_BYTES: u64 = 1 << 20;
const NO_MEMORY: Declined = "there is no room for its shadow";

/// What a clean dispatch did.
pub(crate) struct Clean {
    pub accesses: u64,
    pub shadow_bytes: u64,
    /// Of the memory that has owners, and of the rest too if footprints were asked for.
    pub footprints: Vec<Footprint>,
    /// Each line of source, and whether it ran.
    pub lines: Vec<(SourceLine, bool)>,
}

/// Memory that is kept between dispatches, since fresh pages cost more than all else.
#[derive(Default)]
pub(super) struct Scratch {
    zeros: Option<Arc<Memory>>,
    saved: Option<Arc<Memory>>,
}

impl Scratch {
    /// One for all screens, which goes with the last of them.
    pub fn shared() -> Arc<Mutex<Self>> {
        static SHARED: Mutex<Weak<Mutex<Scratch>>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        let scratch = shared.upgrade().unwrap_or_default();
        *shared = Arc::downgrade(&scratch);
        scratch
    }
}

fn at_least(kept: Option<Arc<Memory>>, bytes: u64) -> Result<Arc<Memory>, Declined> {
    match kept {
        Some(memory) if memory.len() >= bytes => Ok(memory),
        _ => Memory::new(bytes).map(Arc::new).map_err(|_| NO_MEMORY),
    }
}

pub(super) struct Attempt<'a> {
    pub compiled: &'a Compiled,
    pub plan: &'a Plan,
    pub dispatch: &'a Dispatch<'a>,
    pub wants_runs: bool,
}

impl Attempt<'_> {
    pub fn run(&self, scratch: &Mutex<Scratch>, may_hang: bool) -> Result<Clean, Declined> {
        let (plan, record_bytes) = (self.plan, 4 * u64::from(self.compiled.record_words));
        let sizes = [u64::from(RECORDS) * record_bytes, 4 * plan.owned_cells(), 4 * plan.owned_cells(), plan.cells()];
        let padded = sizes.map(|size| size.next_multiple_of(64));
        let saved_bytes = plan.changing().map(|range| range.len).sum();
        let kept = std::mem::take(&mut *lock(scratch));
        let (zeros, saved) = (at_least(kept.zeros, padded.iter().sum())?, at_least(kept.saved, saved_bytes)?);
        let part = |at: usize| BufferRange::from(zeros.clone()).slice(padded[..at].iter().sum(), sizes[at]);
        let table: Vec<u8> = plan.table.iter().flat_map(|word| word.to_le_bytes()).collect();
        let table = BufferRange::from(Memory::from_bytes(&table).map_err(|_| NO_MEMORY)?);
        let buffers = [table, part(0), part(1), part(2), part(3)];
        let mut bindings = self.dispatch.bindings.clone();
        for (buffer, range) in Buffer::ALL.into_iter().zip(&buffers) {
            let binding = Binding { set: self.compiled.set, binding: buffer as u32 };
            bindings.insert(binding, Descriptor::Buffer(range.clone()));
        }
        let [_, results, writers, readers, marks] = buffers.each_ref().map(BufferRange::span);

        self.copy(saved.span(), |memory, saved| saved.copy_from(memory));
        let dispatch = Dispatch { bindings: &bindings, ..*self.dispatch };
        let ended =
            if may_hang { self.run_watched(&dispatch, results) } else { self.compiled.kernel.dispatch(&dispatch) };
        let clean = match ended {
            Ok(()) => self.judge(results, Shadows { writers, readers, marks }),
            Err(KernelError::Cancelled { .. }) => Err("it may hang"),
            Err(KernelError::Failed(_)) => Err("the JIT cannot compile it"),
        };
        match clean {
            Ok(clean) => {
                results.fill(&[0]);
                let shadow_bytes = sizes.iter().sum::<u64>() + saved_bytes;
                *lock(scratch) = Scratch { zeros: Some(zeros.clone()), saved: Some(saved) };
                Ok(Clean { shadow_bytes, ..clean })
            }
            // An access out of bounds may have left its tag anywhere, so the shadow is not used again.
            Err(why) => {
                self.copy(saved.span(), |memory, saved| memory.copy_from(saved));
                Err(why)
            }
        }
    }

    /// Calls `copy` on pieces of the memory that may change, each with its place among the saved bytes.
    fn copy(&self, saved: Span<'_>, copy: fn(Span<'_>, Span<'_>)) {
        let (mut pieces, mut start) = (Vec::new(), 0);
        for range in self.plan.changing() {
            for offset in (0..range.len).step_by(COPY_BYTES as usize) {
                let len = COPY_BYTES.min(range.len - offset);
                pieces.push((range.span().slice(offset, len), saved.slice(start + offset, len)));
            }
            start += range.len;
        }
        let Ok(()) = self.dispatch.pool.run(pieces.len() as u64, |claims| {
            claims.flatten().map(|at| pieces[at as usize]).for_each(|(memory, saved)| copy(memory, saved));
            Ok::<_, Infallible>(())
        });
    }

    /// The sum of one word over all records.
    fn total(&self, results: Span<'_>, word: u32) -> u64 {
        let offset = |record: u32| 4 * u64::from(record * self.compiled.record_words + word);
        (0..RECORDS).filter_map(|record| results.load(offset(record), 4)).sum()
    }

    /// Stops the dispatch once it makes no more progress, or is cancelled from outside.
    fn run_watched(&self, dispatch: &Dispatch<'_>, results: Span<'_>) -> Result<(), KernelError> {
        // The first dispatch compiles, which is no sign of a hang.
        self.compiled.kernel.dispatch(&Dispatch { groups: [0, 1, 1], ..*dispatch })?;
        let (cancel, (has_ended, ended)) = (&Cancel::default(), mpsc::channel::<()>());
        let watch = move || {
            let (mut progress, mut idle_ticks) = (0, 0);
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let before = std::mem::replace(&mut progress, self.total(results, Field::Accesses as u32));
                idle_ticks = if progress == before { idle_ticks + 1 } else { 0 };
                if idle_ticks >= PATIENCE || dispatch.cancel.is_raised() {
                    return cancel.raise();
                }
            }
        };
        std::thread::scope(|scope| {
            let _has_ended = has_ended;
            match std::thread::Builder::new().name("spirkit-screen".into()).spawn_scoped(scope, watch) {
                Ok(_) => self.compiled.kernel.dispatch(&Dispatch { cancel, ..*dispatch }),
                Err(_) => Err(KernelError::Cancelled { origin: None }),
            }
        })
    }

    fn judge(&self, results: Span<'_>, shadows: Shadows<'_>) -> Result<Clean, Declined> {
        let total = |field: Field| self.total(results, field as u32);
        if total(Field::Flagged) > 0 {
            return Err("a check in it fired");
        }
        let tally = Tally::of(self.plan, shadows, self.dispatch.pool, self.wants_runs);
        // A reader that was overwritten matters only if the cell may have a writer.
        let has_lost_reader = tally.has_both && total(Field::Read) != tally.read;
        if tally.has_conflict || has_lost_reader || total(Field::Written) != tally.written {
            return Err("its invocations share device memory that changes");
        }
        let marks = self.compiled.lines.iter().map(|&(_, mark)| mark + 1).max().unwrap_or(0);
        let has_run: Vec<bool> =
            (0..marks).map(|mark| self.total(results, Field::Coverage as u32 + mark) > 0).collect();
        let lines = self.compiled.lines.iter().map(|&(line, mark)| (line, has_run[mark as usize])).collect();
        Ok(Clean { accesses: total(Field::Accesses), shadow_bytes: 0, footprints: tally.footprints(self.plan), lines })
    }
}
