//! A set of bytes that remembers which command touched each.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// What messages call a command, and the number of its batch.
#[derive(Clone)]
pub struct Toucher {
    pub name: Arc<str>,
    pub batch: u64,
}

/// Disjoint runs of bytes by their start, each with its end and the last command that touched it.
#[derive(Default)]
pub struct Runs(BTreeMap<u64, (u64, Toucher)>);

impl Runs {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn first_in(&self, bytes: &Range<u64>) -> Option<(u64, &Toucher)> {
        if bytes.is_empty() {
            return None;
        }
        let straddling = self.0.range(..bytes.start).next_back().filter(|(_, (end, _))| *end > bytes.start);
        let (&start, (_, command)) = straddling.or_else(|| self.0.range(bytes.clone()).next())?;
        Some((start.max(bytes.start), command))
    }

    pub fn forget_through(&mut self, batch: u64) {
        self.0.retain(|_, (_, command)| command.batch > batch);
    }

    fn split_at(&mut self, byte: u64) {
        if let Some((_, run)) = self.0.range_mut(..byte).next_back().filter(|(_, (end, _))| *end > byte) {
            let rest = (std::mem::replace(&mut run.0, byte), run.1.clone());
            self.0.insert(byte, rest);
        }
    }

    /// Removes the part that lies in `bytes`.
    pub fn take(&mut self, bytes: &Range<u64>) -> Self {
        self.split_at(bytes.start);
        self.split_at(bytes.end);
        Self(self.0.extract_if(bytes.clone(), |_, _| true).collect())
    }

    pub fn insert(&mut self, bytes: &Range<u64>, command: &Toucher) {
        if !bytes.is_empty() {
            self.take(bytes);
            self.0.insert(bytes.start, (bytes.end, command.clone()));
        }
    }

    /// It takes the time of the smaller.
    pub fn merge(&mut self, mut other: Self) {
        if self.0.len() < other.0.len() {
            std::mem::swap(self, &mut other);
        }
        other.0.into_iter().for_each(|(start, (end, command))| self.insert(&(start..end), &command));
    }
}
