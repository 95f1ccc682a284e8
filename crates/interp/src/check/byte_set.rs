//! Sets of bytes, whose cost depends on how much memory they span and not on how many gaps they have.
//!
//! A shader that touches one member of a million structs touches a million ranges. So a set is kept in pages, with a
//! bit for each byte, and a page that is wholly in the set needs no bits.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

const WORDS: usize = 256;
type Words = [u64; WORDS];

/// Some of the bytes of one page.
#[derive(Clone, Debug)]
pub struct PageBytes {
    /// `None` stands for all of them.
    words: Option<Box<Words>>,
}

impl PageBytes {
    /// How many bytes a page has.
    pub const SIZE: u64 = 64 * WORDS as u64;
    const ALL: Self = Self { words: None };

    fn none() -> Self {
        Self { words: Some(Box::new([0; WORDS])) }
    }

    /// Those bytes of a range that lie in the page with this number.
    pub fn of(range: &Range<u64>, page: u64) -> Self {
        let part = within(range, page);
        if part == (0..Self::SIZE) {
            return Self::ALL;
        }
        let mut bytes = Self::none();
        bytes.insert(part);
        bytes
    }

    fn words(&self) -> &Words {
        self.words.as_deref().unwrap_or(&[u64::MAX; WORDS])
    }

    /// Changes the bits, unless all are set already.
    fn grow(&mut self, set: impl FnOnce(&mut Words)) {
        let Some(words) = &mut self.words else { return };
        set(words);
        if words.iter().rev().all(|&word| word == u64::MAX) {
            self.words = None;
        }
    }

    fn insert(&mut self, part: Range<u64>) {
        self.grow(|words| {
            for at in part.start / 64..part.end.div_ceil(64) {
                let below = |byte: u64| !u64::MAX.unbounded_shl(byte.saturating_sub(64 * at) as u32);
                words[at as usize] |= below(part.end) & !below(part.start);
            }
        });
    }

    /// Adds those of another.
    pub fn add(&mut self, other: &Self) {
        self.grow(|words| words.iter_mut().zip(other.words()).for_each(|(word, more)| *word |= more));
    }

    /// Returns whether any are left. If none are, it is to be dropped.
    #[must_use]
    pub fn remove(&mut self, other: &Self) -> bool {
        let Some(removed) = &other.words else { return false };
        let words = self.words.get_or_insert_with(|| Box::new([u64::MAX; WORDS]));
        words.iter_mut().zip(removed.iter()).for_each(|(word, removed)| *word &= !removed);
        words.iter().any(|&word| word != 0)
    }

    /// Those that both have, if there are any.
    pub fn common(&self, other: &Self) -> Option<Self> {
        self.first_common(other)?;
        let mut common = self.clone();
        if let Some(kept) = &other.words {
            let words = common.words.get_or_insert_with(|| kept.clone());
            words.iter_mut().zip(kept.iter()).for_each(|(word, kept)| *word &= kept);
        }
        Some(common)
    }

    /// The offset in the page of the first byte that both have.
    pub fn first_common(&self, other: &Self) -> Option<u64> {
        let mut common = (0..).zip(self.words().iter().zip(other.words()).map(|(one, other)| one & other));
        common.find(|&(_, word)| word != 0).map(|(at, word)| 64 * at + u64::from(word.trailing_zeros()))
    }

    fn count(&self) -> u64 {
        self.words.as_ref().map_or(Self::SIZE, |words| words.iter().map(|word| u64::from(word.count_ones())).sum())
    }
}

/// The part of a range that lies in a page, as offsets there.
fn within(range: &Range<u64>, page: u64) -> Range<u64> {
    let offset = |byte: u64| byte.saturating_sub(page * PageBytes::SIZE).min(PageBytes::SIZE);
    offset(range.start)..offset(range.end)
}

/// A set of offsets into one allocation.
#[derive(Clone, Debug, Default)]
pub struct ByteSet {
    /// By number. None is empty.
    pages: BTreeMap<u64, PageBytes>,
}

impl ByteSet {
    /// The numbers of the pages that a range reaches into.
    pub fn pages_of(range: &Range<u64>) -> Range<u64> {
        if range.is_empty() { 0..0 } else { range.start / PageBytes::SIZE..range.end.div_ceil(PageBytes::SIZE) }
    }

    /// Its pages with their numbers, in order.
    pub fn pages(&self) -> impl Iterator<Item = (u64, &PageBytes)> {
        self.pages.iter().map(|(&number, bytes)| (number, bytes))
    }

    /// Whether it has no byte.
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// How many bytes it has.
    pub fn count(&self) -> u64 {
        self.pages.values().map(PageBytes::count).sum()
    }

    fn insert(&mut self, range: Range<u64>) {
        for page in Self::pages_of(&range) {
            let known = self.pages.entry(page).and_modify(|bytes| bytes.insert(within(&range, page)));
            known.or_insert_with(|| PageBytes::of(&range, page));
        }
    }

    /// Each word has a bit for each of 64 bytes. The first is the allocation's word with this number.
    pub(crate) fn insert_words(&mut self, mut first: u64, mut words: &[u64]) {
        while !words.is_empty() {
            let (page, skipped, some);
            (page, skipped) = (first / WORDS as u64, first as usize % WORDS);
            (some, words) = words.split_at(words.len().min(WORDS - skipped));
            first += some.len() as u64;
            if some.iter().any(|&word| word != 0) {
                let bytes = self.pages.entry(page).or_insert_with(PageBytes::none);
                bytes.grow(|words| words[skipped..].iter_mut().zip(some).for_each(|(word, more)| *word |= more));
            }
        }
    }

    /// Adds the bytes of another.
    pub fn add(&mut self, mut other: Self) {
        if self.pages.len() < other.pages.len() {
            std::mem::swap(self, &mut other);
        }
        for (page, bytes) in other.pages {
            match self.pages.entry(page) {
                Entry::Vacant(entry) => _ = entry.insert(bytes),
                Entry::Occupied(entry) => entry.into_mut().add(&bytes),
            }
        }
    }

    /// In order. They neither overlap nor touch.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        let mut add = |start: u64, len: u64| match ranges.last_mut() {
            Some(last) if last.end == start => last.end += len,
            _ => ranges.push(start..start + len),
        };
        for (page, bytes) in self.pages() {
            let Some(words) = &bytes.words else {
                add(page * PageBytes::SIZE, PageBytes::SIZE);
                continue;
            };
            for (start, mut bits) in (page * PageBytes::SIZE..).step_by(64).zip(words.iter().copied()) {
                while bits != 0 {
                    let skipped = bits.trailing_zeros();
                    let len = (bits >> bits.trailing_zeros()).trailing_ones();
                    add(start + u64::from(skipped), len.into());
                    bits &= u64::MAX.unbounded_shl(skipped + len);
                }
            }
        }
        ranges
    }
}

impl Extend<Range<u64>> for ByteSet {
    fn extend<I: IntoIterator<Item = Range<u64>>>(&mut self, ranges: I) {
        ranges.into_iter().for_each(|range| self.insert(range));
    }
}

impl FromIterator<Range<u64>> for ByteSet {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        let mut set = Self::default();
        set.extend(ranges);
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: u64 = PageBytes::SIZE;

    #[test]
    fn ranges_and_words_join_across_pages() {
        let mut set: ByteSet = [3..70, PAGE - 1..3 * PAGE + 1, 9..9, 70..72].into_iter().collect();
        let mut more = ByteSet::default();
        more.insert_words(5 * PAGE / 64 - 1, &[1 << 63, 0b1011]);
        more.insert_words(9 * PAGE / 64, &[0]);
        set.add(more);
        assert_eq!(
            set.ranges(),
            [3..72, PAGE - 1..3 * PAGE + 1, 5 * PAGE - 1..5 * PAGE + 2, 5 * PAGE + 3..5 * PAGE + 4]
        );
        assert_eq!((set.count(), set.pages().count()), (69 + 2 * PAGE + 2 + 4, 6));
    }

    #[test]
    fn pages_meet_and_part() {
        let [mut all, low, high] =
            [0..u64::MAX, PAGE..PAGE + 100, PAGE + 99..PAGE + 200].map(|it| PageBytes::of(&it, 1));
        assert_eq!((low.first_common(&high), all.common(&high).map(|it| it.count())), (Some(99), Some(101)));
        assert!(all.remove(&low) && all.common(&low).is_none());
        assert_eq!(all.first_common(&high), Some(100));
        assert!(!low.clone().remove(&low));
    }
}
