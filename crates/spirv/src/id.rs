//! Ids, instruction indices, and tables keyed by id.

use std::collections::HashMap;
use std::fmt;

/// A result id. Zero is never defined, so it stands for an operand that is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// The position of an instruction in its module, from zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstIndex(pub u32);

impl InstIndex {
    /// The position, for indexing a side table.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A table keyed by id: an array for ids in the usual range, and a hash map for stray large ones, so that its
/// memory follows the size of the module and not the bound that the module claims.
#[derive(Clone, Debug)]
pub struct IdMap<T> {
    dense: Vec<Option<T>>,
    dense_limit: usize,
    sparse: HashMap<Id, T>,
}

impl<T> IdMap<T> {
    /// An empty table whose array may grow to hold the ids below `dense_limit`. See also [`crate::Module::id_map`].
    pub fn new(dense_limit: usize) -> Self {
        Self { dense: Vec::new(), dense_limit, sparse: HashMap::new() }
    }

    /// The value for `id`.
    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        match self.dense.get(id.0 as usize) {
            Some(slot) => slot.as_ref(),
            None if self.sparse.is_empty() => None,
            None => self.get_sparse(id),
        }
    }

    #[cold]
    fn get_sparse(&self, id: Id) -> Option<&T> {
        self.sparse.get(&id)
    }

    /// The value for `id`, to change.
    #[inline]
    pub fn get_mut(&mut self, id: Id) -> Option<&mut T> {
        match self.dense.get_mut(id.0 as usize) {
            Some(slot) => slot.as_mut(),
            None => self.sparse.get_mut(&id),
        }
    }

    /// Sets the value for `id`, and returns the one it had.
    #[inline]
    pub fn insert(&mut self, id: Id, value: T) -> Option<T> {
        match self.dense.get_mut(id.0 as usize) {
            Some(slot) => slot.replace(value),
            None => self.insert_beyond(id, value),
        }
    }

    #[cold]
    fn insert_beyond(&mut self, id: Id, value: T) -> Option<T> {
        let index = id.0 as usize;
        if index >= self.dense_limit {
            return self.sparse.insert(id, value);
        }
        self.dense.resize_with((index + 256).min(self.dense_limit), || None);
        self.dense[index].replace(value)
    }
}
