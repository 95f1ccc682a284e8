//! Shadow memory: the earlier accesses that each cell of memory remembers.
//!
//! A cell covers four bytes, until a narrower access splits those of its page. For each kind of access it has two
//! [`ShadowWord`]s: the *latest*, and the *farthest* of those that nothing orders before the latest. Two are enough
//! because invocations nest in subgroups and workgroups: whoever could race with a third is at least as far from one of
//! these two.
//!
//! Say that subgroups have 8 lanes, and that invocations 0, 1, 40 and 41 read a cell in turn, with no barrier:
//!
//! | Read by | Latest | Farthest | Why |
//! |---|---|---|---|
//! | 0 | 0 | | |
//! | 1 | 1 | 0 | 0 is a subgroup away |
//! | 40 | 40 | 1 | 1 is a workgroup away, as far as 0 |
//! | 41 | 41 | 1 | 40 is nearer than 1 |
//!
//! If 41 then writes after a subgroup barrier, the latest read is its own and 40's is ordered, but 1's shows the race.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use spirkit_runtime::lock;

use super::word::ShadowWord;

pub(super) const PAGE_BYTES: u64 = 1024;
const PAGES_IN_A_TABLE: u64 = 256;

/// Each has words of its own, so that one kind does not push another out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum AccessKind {
    Write,
    AtomicStore,
    AtomicUpdate,
    AtomicRead,
    Read,
}

impl AccessKind {
    const COUNT: usize = 5;

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicStore | Self::AtomicUpdate)
    }

    pub fn latest(self) -> Slot {
        Slot(2 * self as usize)
    }

    pub fn farthest(self) -> Slot {
        Slot(2 * self as usize + 1)
    }
}

/// One of the words of a cell.
#[derive(Clone, Copy)]
pub(super) struct Slot(usize);

#[derive(Default)]
pub(super) struct Page {
    /// How often its cells have been halved.
    splits: u32,
    /// By slot, then by cell. Most memory sees one or two kinds of access, so each is empty until it is needed.
    words: [Box<[ShadowWord]>; 2 * AccessKind::COUNT],
    /// A bit for each slot that is not empty.
    used: u16,
}

impl Page {
    /// The cells of an access, as far as it lies in this page.
    #[inline]
    pub fn cells(&mut self, offset: u64, size: u8) -> Range<usize> {
        let (start, size) = ((offset % PAGE_BYTES) as usize, usize::from(size));
        while (start | size) & (3 >> self.splits) != 0 {
            self.split();
        }
        let shift = 2 - self.splits;
        start >> shift..(start + size).min(PAGE_BYTES as usize) >> shift
    }

    #[cold]
    fn split(&mut self) {
        self.splits += 1;
        for words in &mut self.words {
            *words = words.iter().flat_map(|&word| [word; 2]).collect();
        }
    }

    /// The slots that may hold an access which conflicts with one of this kind: two reads never do.
    #[inline]
    pub fn conflicting(&self, kind: AccessKind) -> impl Iterator<Item = Slot> + use<> {
        let mut slots =
            if kind.writes() { self.used } else { self.used & ((1 << AccessKind::AtomicRead.latest().0) - 1) };
        std::iter::from_fn(move || {
            if slots == 0 {
                return None;
            }
            let slot = Slot(slots.trailing_zeros() as usize);
            slots &= slots - 1;
            Some(slot)
        })
    }

    #[inline]
    pub fn get(&self, slot: Slot, cell: usize) -> ShadowWord {
        self.words[slot.0].get(cell).copied().unwrap_or(ShadowWord::NONE)
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, cell: usize, word: ShadowWord) {
        if self.words[slot.0].is_empty() {
            self.words[slot.0] = vec![ShadowWord::NONE; PAGE_BYTES as usize >> (2 - self.splits)].into();
            self.used |= 1 << slot.0;
        }
        self.words[slot.0][cell] = word;
    }

    pub fn bytes(&self) -> u64 {
        (size_of::<Mutex<Self>>() + self.words.iter().map(|words| size_of_val(&**words)).sum::<usize>()) as u64
    }
}

/// The pages of one allocation, which all threads share, behind a directory of page tables that fills on demand.
pub(super) struct ShadowMemory {
    pages: u64,
    directory: Vec<OnceLock<Box<[Mutex<Page>]>>>,
}

impl ShadowMemory {
    pub fn new(bytes: u64) -> Self {
        let pages = bytes.div_ceil(PAGE_BYTES);
        Self { pages, directory: (0..pages.div_ceil(PAGES_IN_A_TABLE)).map(|_| OnceLock::new()).collect() }
    }

    pub fn page(&self, number: u64) -> &Mutex<Page> {
        let blank = || (0..self.pages.min(PAGES_IN_A_TABLE)).map(|_| Mutex::default()).collect();
        &self.directory[(number / PAGES_IN_A_TABLE) as usize].get_or_init(blank)[(number % PAGES_IN_A_TABLE) as usize]
    }

    /// The runs of bytes that have had a plain write, in order.
    pub fn written(&self) -> Vec<Range<u64>> {
        let mut runs: Vec<Range<u64>> = Vec::new();
        for (table, first_page) in self.directory.iter().zip((0..).step_by(PAGES_IN_A_TABLE as usize)) {
            for (page, number) in table.get().into_iter().flatten().zip(first_page..) {
                let page = lock(page);
                let cell_bytes = 4 >> page.splits;
                let cells =
                    page.words[AccessKind::Write.latest().0].iter().zip((number * PAGE_BYTES..).step_by(cell_bytes));
                for (_, start) in cells.filter(|&(&word, _)| word != ShadowWord::NONE) {
                    match runs.last_mut() {
                        Some(last) if last.end == start => last.end += cell_bytes as u64,
                        _ => runs.push(start..start + cell_bytes as u64),
                    }
                }
            }
        }
        runs
    }

    pub fn bytes(&self) -> u64 {
        self.directory.iter().filter_map(OnceLock::get).flatten().map(|page| lock(page).bytes()).sum()
    }
}
