//! A set of bytes that remembers which command touched each.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use spirkit_interp::{ByteSet, PageBytes};

/// What messages call a command, and the number of its batch.
#[derive(Clone, PartialEq)]
pub struct Toucher {
    pub name: Arc<str>,
    pub batch: u64,
}

/// Some bytes of a page, and the last command that touched them.
type Share = (PageBytes, Toucher);

/// By the number of the page. Its shares are disjoint, and there is at least one.
#[derive(Default)]
pub struct Touched(BTreeMap<u64, Vec<Share>>);

impl Touched {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The commands that touched any of these bytes, each with the first of them in some page.
    pub fn meeting<'a>(&'a self, bytes: &'a ByteSet) -> impl Iterator<Item = (u64, &'a Toucher)> {
        bytes.pages().flat_map(|(page, bytes)| {
            let shares = self.0.get(&page).into_iter().flatten();
            shares.filter_map(move |(own, command)| Some((page * PageBytes::SIZE + own.first_common(bytes)?, command)))
        })
    }

    pub fn forget_through(&mut self, batch: u64) {
        self.0.retain(|_, shares| {
            shares.retain(|(_, command)| command.batch > batch);
            !shares.is_empty()
        });
    }

    pub fn remove(&mut self, bytes: &ByteSet) {
        bytes.pages().for_each(|(page, bytes)| self.remove_from_page(page, bytes));
    }

    fn remove_from_page(&mut self, page: u64, bytes: &PageBytes) {
        let Some(shares) = self.0.get_mut(&page) else { return };
        shares.retain_mut(|(own, _)| own.remove(bytes));
        if shares.is_empty() {
            self.0.remove(&page);
        }
    }

    /// Removes the part that lies in a range.
    pub fn take(&mut self, range: &Range<u64>) -> Self {
        let mut taken = Self::default();
        for page in self.0.range(ByteSet::pages_of(range)).map(|(&page, _)| page).collect::<Vec<_>>() {
            let bytes = PageBytes::of(range, page);
            let common = |(own, command): &Share| Some((own.common(&bytes)?, command.clone()));
            self.0[&page].iter().filter_map(common).for_each(|share| taken.insert_share(page, share));
            self.remove_from_page(page, &bytes);
        }
        taken
    }

    pub fn insert(&mut self, bytes: &ByteSet, command: &Toucher) {
        bytes.pages().for_each(|(page, bytes)| self.insert_share(page, (bytes.clone(), command.clone())));
    }

    fn insert_share(&mut self, page: u64, (bytes, command): Share) {
        let shares = self.0.entry(page).or_default();
        shares.retain_mut(|(own, _)| own.remove(&bytes));
        match shares.iter_mut().find(|(_, other)| *other == command) {
            Some((own, _)) => own.add(&bytes),
            None => shares.push((bytes, command)),
        }
    }

    /// It takes the time of the smaller.
    pub fn merge(&mut self, mut other: Self) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        for (page, shares) in other.0 {
            shares.into_iter().for_each(|share| self.insert_share(page, share));
        }
    }
}
