//! Dense storage addressed by typed handles.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

/// The position of a `T` in its [`Arena`] or [`Interner`].
pub struct Handle<T>(u32, PhantomData<fn() -> T>);

impl<T> Handle<T> {
    pub const fn from_index(index: usize) -> Self {
        Self(index as u32, PhantomData)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

// Written out, since deriving would demand the same traits of `T`.
impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Handle<T> {}

impl<T> PartialOrd for Handle<T> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Handle<T> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// Owns things that have an identity. Nothing is ever removed, so handles stay good.
#[derive(Clone, Debug, PartialEq)]
pub struct Arena<T>(Vec<T>);

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Arena<T> {
    pub fn push(&mut self, item: T) -> Handle<T> {
        self.0.push(item);
        Handle::from_index(self.0.len() - 1)
    }

    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    /// The handle that the next [`push`](Self::push) returns.
    pub fn next_handle(&self) -> Handle<T> {
        Handle::from_index(self.0.len())
    }

    pub fn get(&self, handle: Handle<T>) -> Option<&T> {
        self.0.get(handle.index())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn handles(&self) -> impl DoubleEndedIterator<Item = Handle<T>> + use<T> {
        (0..self.0.len()).map(Handle::from_index)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Handle<T>, &T)> {
        self.0.iter().enumerate().map(|(index, item)| (Handle::from_index(index), item))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut()
    }

    /// Sorts the items, and returns the new handle of each old one.
    pub fn sort_by_key<K: Ord>(&mut self, key: impl Fn(Handle<T>, &T) -> K) -> Vec<Handle<T>> {
        let mut items: Vec<_> = self.handles().zip(std::mem::take(&mut self.0)).collect();
        items.sort_by_key(|(handle, item)| key(*handle, item));
        let mut moved = vec![Handle::from_index(0); items.len()];
        for (old, item) in items {
            moved[old.index()] = self.push(item);
        }
        moved
    }
}

impl<T> Index<Handle<T>> for Arena<T> {
    type Output = T;

    fn index(&self, handle: Handle<T>) -> &T {
        &self.0[handle.index()]
    }
}

impl<T> IndexMut<Handle<T>> for Arena<T> {
    fn index_mut(&mut self, handle: Handle<T>) -> &mut T {
        &mut self.0[handle.index()]
    }
}

/// Owns things that have no identity: equal items get equal handles.
#[derive(Clone, Debug)]
pub struct Interner<T> {
    items: Arena<T>,
    handles: FxHashMap<T, Handle<T>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: Arena::default(), handles: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, item: T) -> Handle<T> {
        if let Some(&handle) = self.handles.get(&item) {
            return handle;
        }
        let handle = self.items.push(item.clone());
        self.handles.insert(item, handle);
        handle
    }

    pub fn find(&self, item: &T) -> Option<Handle<T>> {
        self.handles.get(item).copied()
    }

    /// A handle of its own for an item, even if an equal one has another. Interning still finds the first.
    pub(crate) fn push_distinct(&mut self, item: T) -> Handle<T> {
        let handle = self.items.push(item.clone());
        self.handles.entry(item).or_insert(handle);
        handle
    }

    /// A handle for an item that refers to itself, to be given by [`define`](Self::define).
    pub fn reserve(&mut self, placeholder: T) -> Handle<T> {
        self.items.push(placeholder)
    }

    pub fn define(&mut self, reserved: Handle<T>, item: T) {
        self.items[reserved] = item.clone();
        self.handles.entry(item).or_insert(reserved);
    }

    /// Changes an item for everything that holds its handle.
    pub fn redefine(&mut self, handle: Handle<T>, item: T) {
        if self.handles.get(&self.items[handle]) == Some(&handle) {
            self.handles.remove(&self.items[handle]);
        }
        self.define(handle, item);
    }
}

impl<T> std::ops::Deref for Interner<T> {
    type Target = Arena<T>;

    fn deref(&self) -> &Arena<T> {
        &self.items
    }
}
