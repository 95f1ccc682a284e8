//! Runs a screened dispatch once, and undoes it unless the screen looked closely enough.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use spirkit_ir::{Binding, SourceLine};
use spirkit_runtime::{BufferRange, Cancel, Descriptor, Dispatch, KernelError, Memory, Pool, Span, lock};

use super::alarms::{RIVAL_WORDS, Variables};
use super::checkpoint::{Checkpoint, at_least};
use super::shadow::{Buffer, Field, Plan, RECORDS};
use super::tally::{Shadows, Tally};
use super::{Compiled, Declined, Depth, Scrutiny, Suspects, Suspicion};
use crate::{CheckOptions, Footprint, Kind};

/// How often a dispatch that may hang is looked at.
const TICK: Duration = Duration::from_millis(20);

/// What a dispatch did on the JIT.
pub(crate) struct Screened {
    pub accesses: u64,
    pub shadow_bytes: u64,
    /// Of the memory that has owners, and of the rest too if footprints were asked for.
    pub footprints: Vec<Footprint>,
    /// Whether footprints were asked for, and a sampler has read what they do not show.
    pub lacks_sampled_texels: bool,
    /// Each line of source, and whether it ran.
    pub lines: Vec<(SourceLine, bool)>,
    /// All other workgroups are clean.
    pub suspects: Suspects,
    /// Memory as the dispatch found it.
    pub before: Checkpoint,
}

pub(super) enum Ended {
    Screened(Screened),
    /// Memory has been put back.
    Unsure {
        needed: Scrutiny,
        accesses: u64,
    },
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

/// The screen's own buffers, for one dispatch.
struct Buffers([BufferRange; Buffer::ALL.len()]);

impl Buffers {
    fn span(&self, buffer: Buffer) -> Span<'_> {
        self.0[buffer as usize].span()
    }
}

pub(super) struct Attempt<'a> {
    pub compiled: &'a Compiled,
    pub plan: &'a Plan,
    pub dispatch: &'a Dispatch<'a>,
    pub options: &'a CheckOptions,
    pub is_serial: bool,
    /// For a shader with loops. If no invocation ends for so long it may hang, which only the interpreter can tell.
    pub patience: Option<Duration>,
}

impl Attempt<'_> {
    pub fn run(&self, scratch: &Mutex<Scratch>) -> Result<Ended, Declined> {
        let kept = std::mem::take(&mut *lock(scratch));
        let pool = self.dispatch.pool;
        let (zeros, buffers) = self.buffers(kept.zeros)?;
        let before = Checkpoint::take(self.plan.changing().cloned().collect(), kept.saved, pool)?;
        lock(scratch).saved = Some(before.saved.clone());
        let judged = self.execute(&buffers).and_then(|()| self.judge(&buffers));
        let total = |field: Field| self.total(buffers.span(Buffer::Results), field as u32);
        match judged {
            Ok(Ok((tally, suspects))) => {
                let shadows = Buffer::ALL.into_iter().filter(|&buffer| buffer != Buffer::Table);
                let screened = Screened {
                    accesses: total(Field::Accesses),
                    shadow_bytes: shadows.map(|buffer| self.size(buffer)).sum::<u64>() + before.bytes(),
                    footprints: tally.footprints(self.plan),
                    lacks_sampled_texels: self.plan.lacks_sampled_texels && self.dispatch.group_count() > 0,
                    lines: self.lines(buffers.span(Buffer::Results)),
                    suspects,
                    before,
                };
                // The tally has cleared the others.
                for buffer in [Buffer::Table, Buffer::Results, Buffer::Rows, Buffer::WriterTags, Buffer::ReaderTags] {
                    buffers.span(buffer).fill(&[0]);
                }
                lock(scratch).zeros = Some(zeros);
                Ok(Ended::Screened(screened))
            }
            // An access out of bounds may have left its tag anywhere, so the shadow is not used again.
            Ok(Err(needed)) => {
                before.restore(pool);
                Ok(Ended::Unsure { needed, accesses: total(Field::Accesses) })
            }
            Err(why) => {
                before.restore(pool);
                Err(why)
            }
        }
    }

    /// In bytes.
    fn size(&self, buffer: Buffer) -> u64 {
        let plan = self.plan;
        let interface = &self.compiled.interface;
        let depth = self.plan.variant.scrutiny.depth;
        match buffer {
            Buffer::Table => size_of_val(&*plan.table) as u64,
            Buffer::Results => 4 * u64::from(RECORDS * interface.record_words),
            Buffer::Writers | Buffer::Readers => 4 * plan.owned_cells(),
            Buffer::Marks => plan.cells(),
            Buffer::Atomics if plan.areas.iter().any(|area| area.usage.atomics != 0) => 4 * plan.owned_cells(),
            Buffer::Rows if depth >= Depth::Locating => {
                let row_words = u64::from(RIVAL_WORDS) + interface.signals.len().div_ceil(32) as u64;
                4 * row_words * self.dispatch.group_count()
            }
            Buffer::WriterTags | Buffer::ReaderTags if depth == Depth::Serial => 4 * plan.owned_cells(),
            Buffer::Atomics | Buffer::Rows | Buffer::WriterTags | Buffer::ReaderTags => 0,
        }
    }

    /// All lie in one allocation, which starts as zeros.
    fn buffers(&self, kept: Option<Arc<Memory>>) -> Result<(Arc<Memory>, Buffers), Declined> {
        let sizes = Buffer::ALL.map(|buffer| self.size(buffer));
        let padded = sizes.map(|size| size.next_multiple_of(64));
        let zeros = at_least(kept, padded.iter().sum())?;
        let part = |at: usize| BufferRange::from(zeros.clone()).slice(padded[..at].iter().sum(), sizes[at]);
        let buffers = Buffers(std::array::from_fn(part));
        let table: Vec<u8> = self.plan.table.iter().flatten().flat_map(|word| word.to_le_bytes()).collect();
        buffers.span(Buffer::Table).write(0, &table);
        Ok((zeros, buffers))
    }

    fn execute(&self, buffers: &Buffers) -> Result<(), Declined> {
        let mut bindings = self.dispatch.bindings.clone();
        for (buffer, range) in Buffer::ALL.into_iter().zip(&buffers.0) {
            let binding = Binding { set: self.compiled.interface.set, binding: buffer as u32 };
            bindings.insert(binding, Descriptor::Buffer(range.clone()));
        }
        let one_thread = self.is_serial.then(|| Pool::new(1));
        let pool = one_thread.as_ref().unwrap_or(self.dispatch.pool);
        let dispatch = Dispatch { bindings: &bindings, pool, ..*self.dispatch };
        let ended = match self.patience {
            Some(patience) => self.run_watched(&dispatch, buffers.span(Buffer::Results), patience),
            None => self.compiled.kernel.dispatch(&dispatch),
        };
        ended.map_err(|error| match error {
            KernelError::Cancelled { .. } => "it may hang",
            KernelError::Failed(_) => "the JIT cannot compile it",
        })
    }

    /// One word of each record.
    fn words(&self, results: Span<'_>, word: u32) -> impl Iterator<Item = u64> {
        let record_words = self.compiled.interface.record_words;
        (0..RECORDS).filter_map(move |record| results.load(4 * u64::from(record * record_words + word), 4))
    }

    fn total(&self, results: Span<'_>, word: u32) -> u64 {
        self.words(results, word).sum()
    }

    /// Stops the dispatch once it makes no more progress, or is cancelled from outside.
    fn run_watched(&self, dispatch: &Dispatch<'_>, results: Span<'_>, patience: Duration) -> Result<(), KernelError> {
        // The first dispatch compiles, which is no sign of a hang.
        self.compiled.kernel.dispatch(&Dispatch { groups: [0, 1, 1], ..*dispatch })?;
        let cancel = &Cancel::default();
        let (has_ended, ended) = mpsc::channel::<()>();
        let watch = move || {
            let (mut progress, mut idle_ticks) = (0, 0);
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let before = std::mem::replace(&mut progress, self.total(results, Field::Accesses as u32));
                idle_ticks = if progress == before { idle_ticks + 1 } else { 0 };
                if TICK * idle_ticks >= patience || dispatch.cancel.is_raised() {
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

    /// The inner error is the scrutiny that the dispatch needs.
    fn judge(&self, buffers: &Buffers) -> Result<Result<(Tally, Suspects), Scrutiny>, Declined> {
        let scrutiny = self.plan.variant.scrutiny;
        let results = buffers.span(Buffer::Results);
        let total = |field: Field| self.total(results, field as u32);
        if total(Field::Flagged) > 0 {
            let strays = self.words(results, Field::Strays as u32).fold(0, |all, word| all | word as u32);
            return Ok(Err(Scrutiny { depth: Depth::Locating, followed: Variables(strays) }));
        }
        let suspects = Suspects::of(&self.compiled.interface.signals, buffers.span(Buffer::Rows));
        if suspects.alarms().any(|alarm| alarm.suspicion == Suspicion::Untracked) {
            return Err("it has pointers that stray far, or are not aligned as their neighbours are");
        }
        let mut needed = Scrutiny { followed: scrutiny.followed.with(suspects.strays()), ..scrutiny };

        let [writers, readers, marks, atomics] =
            [Buffer::Writers, Buffer::Readers, Buffer::Marks, Buffer::Atomics].map(|buffer| buffers.span(buffer));
        let wants_footprints = self.options.footprints || self.options.levels.is_on(Kind::UnwrittenOutput);
        let tally =
            Tally::of(self.plan, Shadows { writers, readers, marks, atomics }, self.dispatch.pool, wants_footprints);
        if self.options.levels.looks_for_races() {
            if tally.has_atomic_conflict {
                return Err("it mixes atomics with other accesses to the same bytes");
            }
            // A reader that was overwritten matters only if the cell may have a writer.
            let has_lost_reader = tally.has_both && total(Field::Read) != tally.read;
            if tally.has_other_reader || has_lost_reader || total(Field::Written) != tally.written {
                needed.depth = Depth::Serial;
            }
        }
        Ok(if needed == scrutiny { Ok((tally, suspects)) } else { Err(needed) })
    }

    fn lines(&self, results: Span<'_>) -> Vec<(SourceLine, bool)> {
        let lines = &self.compiled.interface.lines;
        let marks = lines.iter().map(|&(_, mark)| mark + 1).max().unwrap_or(0);
        let has_run: Vec<bool> =
            (0..marks).map(|mark| self.total(results, Field::Coverage as u32 + mark) > 0).collect();
        lines.iter().map(|&(line, mark)| (line, has_run[mark as usize])).collect()
    }
}
