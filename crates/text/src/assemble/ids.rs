//! Gives numbers to the ids that assembly names.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use spirkit_spirv::{Id, IdMap};

use super::lexer::Lexer;
use crate::number;

const RECENT: usize = 2048;

/// Numbers names in the order in which they first appear, around any numbers that are preserved.
pub struct Ids<'t> {
    named: Vec<(&'t [u8], Id)>,
    /// Hashes and positions in `named`. Small entries keep the table in the cache, and it grows without rehashing.
    by_name: HashTable<(u32, u32)>,
    /// The same entries, each the last that was used with those low bits of its hash. Most uses are of a type or of a
    /// result just made, and so need not reach into a table that has outgrown the cache.
    recent: Box<[(u32, u32); RECENT]>,
    hasher: DefaultHashBuilder,
    /// Names that are plain numbers, which most are, skip the hashing.
    by_number: IdMap<Id>,
    preserved: Option<IdMap<()>>,
    next: u32,
    pub bound: u32,
}

impl<'t> Ids<'t> {
    pub fn new(text: &'t [u8], preserve_numbers: bool) -> Self {
        let preserved = preserve_numbers.then(|| {
            let (mut lexer, mut numbers) = (Lexer::new(text), table_for(text));
            while !lexer.current.text.is_empty() {
                if let Some(number) = lexer.take().text.strip_prefix(b"%").and_then(number::parse_word) {
                    numbers.insert(Id(number), ());
                }
            }
            numbers
        });
        Self {
            named: Vec::new(),
            by_name: HashTable::new(),
            recent: Box::new([(0, u32::MAX); RECENT]),
            hasher: DefaultHashBuilder::default(),
            by_number: table_for(text),
            preserved,
            next: 1,
            bound: 1,
        }
    }

    /// The id for a name without its `%`, or `None` if it is not a legal name.
    #[inline]
    pub fn get(&mut self, name: &'t [u8]) -> Option<Id> {
        let number = number::parse_word(name);
        match number {
            Some(number) if self.preserved.is_some() => {
                self.bound = self.bound.max(number.wrapping_add(1));
                Some(Id(number))
            }
            Some(number) if name[0] != b'0' => Some(self.by_number.get(Id(number)).copied().unwrap_or_else(|| {
                let id = self.fresh();
                self.by_number.insert(Id(number), id);
                id
            })),
            _ => self.named(name),
        }
    }

    fn named(&mut self, name: &'t [u8]) -> Option<Id> {
        let hash = self.hasher.hash_one(name) as u32;
        let widen = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let is_it = |&(other, index): &(u32, u32)| {
            other == hash && self.named.get(index as usize).is_some_and(|known| known.0 == name)
        };
        let recent = &mut self.recent[hash as usize % RECENT];
        let found = if is_it(recent) { Some(*recent) } else { self.by_name.find(widen(hash), is_it).copied() };
        *recent = found.unwrap_or((hash, self.named.len() as u32));
        if let Some((_, index)) = found {
            return Some(self.named[index as usize].1);
        }
        if name.is_empty() || !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return None;
        }
        let id = self.fresh();
        self.by_name.insert_unique(widen(hash), (hash, self.named.len() as u32), |entry| widen(entry.0));
        self.named.push((name, id));
        Some(id)
    }

    #[inline]
    fn fresh(&mut self) -> Id {
        while self.preserved.as_ref().is_some_and(|numbers| numbers.get(Id(self.next)).is_some()) {
            self.next += 1;
        }
        self.next += 1;
        self.bound = self.bound.max(self.next);
        Id(self.next - 1)
    }
}

/// A table sized for the ids that `text` can define.
pub fn table_for<T>(text: &[u8]) -> IdMap<T> {
    IdMap::new(text.len() / 8 + 4096)
}
