//! The accesses that each piece of memory remembers.
//!
//! A cell covers four bytes, until a narrower access splits those of its page. It keeps of
//! each kind of access the latest and the most distant one that nothing orders before that. A later access that
//! races with any of a kind then races with one of those two.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::stamp::Stamp;
use crate::check::lock;

pub(super) const PAGE_BYTES: u64 = 1024;
const PAGES_IN_A_CHAPTER: u64 = 256;

/// A kind of access, as the index of the plane that holds the latest one. The next plane holds the distant one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Family {
    Write = 0,
    AtomicWrite = 2,
    AtomicRead = 4,
    Read = 6,
}

pub(super) const PLANES: usize = Family::Read as usize + 2;

impl Family {
    /// The planes whose accesses one of this kind could race with.
    pub fn rivals(self) -> Range<usize> {
        match self {
            Family::Write | Family::AtomicWrite => 0..PLANES,
            Family::AtomicRead | Family::Read => 0..Family::AtomicRead as usize,
        }
    }
}

#[derive(Default)]
pub(super) struct Page {
    /// How often its cells have been halved.
    splits: u32,
    /// Each is empty until it is needed.
    pub planes: [Box<[Stamp]>; PLANES],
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
        for plane in &mut self.planes {
            *plane = plane.iter().flat_map(|&stamp| [stamp; 2]).collect();
        }
    }

    #[inline]
    pub fn get(&self, plane: usize, cell: usize) -> Stamp {
        self.planes[plane].get(cell).copied().unwrap_or(Stamp::NONE)
    }

    #[inline]
    pub fn set(&mut self, plane: usize, cell: usize, stamp: Stamp) {
        if self.planes[plane].is_empty() {
            self.planes[plane] = vec![Stamp::NONE; PAGE_BYTES as usize >> (2 - self.splits)].into();
        }
        self.planes[plane][cell] = stamp;
    }

    pub fn bytes(&self) -> u64 {
        (size_of::<Mutex<Self>>() + self.planes.iter().map(|plane| size_of_val(&**plane)).sum::<usize>()) as u64
    }
}

/// The pages of one allocation, which all threads share.
pub(super) struct Book {
    pages: u64,
    chapters: Vec<OnceLock<Box<[Mutex<Page>]>>>,
}

impl Book {
    pub fn new(bytes: u64) -> Self {
        let pages = bytes.div_ceil(PAGE_BYTES);
        Self { pages, chapters: (0..pages.div_ceil(PAGES_IN_A_CHAPTER)).map(|_| OnceLock::new()).collect() }
    }

    pub fn page(&self, number: u64) -> &Mutex<Page> {
        let blank = || (0..self.pages.min(PAGES_IN_A_CHAPTER)).map(|_| Mutex::default()).collect();
        &self.chapters[(number / PAGES_IN_A_CHAPTER) as usize].get_or_init(blank)
            [(number % PAGES_IN_A_CHAPTER) as usize]
    }

    pub fn bytes(&self) -> u64 {
        self.chapters.iter().filter_map(OnceLock::get).flatten().map(|page| lock(page).bytes()).sum()
    }
}
