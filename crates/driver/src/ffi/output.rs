//! Where the program wants results.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use vulkanalia_sys as vk;

use super::{FromC, Handle, In, Status, required};
use crate::object::Object;

/// A place for one result. In an extensible structure only fields are set, so that `s_type` and `next` stay.
pub struct Out<'a, T>(pub(super) &'a mut T);

impl<T> FromC<*mut T> for Out<'_, T> {
    unsafe fn from_c(pointer: *mut T) -> Self {
        // SAFETY: the caller's promise; every Vulkan result is plain data, for which any bits will do.
        Self(required(unsafe { pointer.as_mut() }))
    }
}

impl<T> Deref for Out<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for Out<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

impl<'a, T> Out<'a, T> {
    pub fn set(self, value: T) {
        *self.0 = value;
    }

    /// Hands the program a new object.
    pub fn create(self, object: T::Target) -> Status
    where
        T: Handle,
    {
        self.set(T::from_address(Arc::into_raw(Object::new(object))));
        Ok(())
    }

    /// The structures that extend this one, which starts with `s_type` and `next`.
    pub fn chain(&mut self) -> impl Iterator<Item = Out<'_, vk::BaseOutStructure>> {
        const { assert!(size_of::<T>() >= size_of::<vk::BaseOutStructure>()) };
        let mut next = std::ptr::from_mut(self.0).cast::<vk::BaseOutStructure>();
        // SAFETY: each structure of a chain starts with this header, and comes once.
        std::iter::from_fn(move || unsafe {
            next = next.as_ref()?.next;
            next.as_mut().map(Out)
        })
    }

    /// For `chained!`, which gives `U`'s own `kind`.
    pub fn find<U>(&mut self, kind: vk::StructureType) -> Option<Out<'_, U>> {
        // SAFETY: a structure's `s_type` says what it is.
        self.chain()
            .find(|link| link.s_type == kind)
            .map(|link| Out(unsafe { &mut *std::ptr::from_mut(link.0).cast() }))
    }
}

/// An array of results whose length is given apart.
pub struct OutItems<'a, T>(*mut T, PhantomData<&'a mut T>);

impl<T> FromC<*mut T> for OutItems<'_, T> {
    unsafe fn from_c(pointer: *mut T) -> Self {
        Self(pointer, PhantomData)
    }
}

impl<'a, T> In<'a, *mut T> {
    /// A place for results that an input points at.
    pub fn results(self) -> OutItems<'a, T> {
        OutItems(*self, PhantomData)
    }
}

impl<'a, T> OutItems<'a, T> {
    /// None, if the pointer is null.
    pub fn iter(self, count: u32) -> impl Iterator<Item = Out<'a, T>> {
        let count = if self.0.is_null() { 0 } else { count as usize };
        // SAFETY: the program left room for this many.
        (0..count).map(move |index| Out(unsafe { &mut *self.0.add(index) }))
    }
}

/// The two arguments by which a program asks first how many there are, and then for some of them.
pub struct List<'a, T>(pub Out<'a, u32>, pub OutItems<'a, T>);

impl<T> List<'_, T> {
    pub fn fill(self, items: impl IntoIterator<Item = T>) -> Status {
        self.fill_with(items, |place, item| place.set(item))
    }

    pub fn fill_with<U>(self, items: impl IntoIterator<Item = U>, put: impl Fn(Out<T>, U)) -> Status {
        let (Self(count, places), mut items) = (self, items.into_iter());
        if places.0.is_null() {
            count.set(items.count() as u32);
            return Ok(());
        }
        let filled = places.iter(*count).zip(&mut items).map(|(place, item)| put(place, item)).count();
        count.set(filled as u32);
        if items.next().is_some() { Err(vk::Result::INCOMPLETE) } else { Ok(()) }
    }
}

/// Room for bytes, whose size is given apart.
pub struct OutData<'a>(Option<NonNull<u8>>, PhantomData<&'a mut [u8]>);

impl FromC<*mut c_void> for OutData<'_> {
    unsafe fn from_c(pointer: *mut c_void) -> Self {
        Self(NonNull::new(pointer.cast()), PhantomData)
    }
}

impl<'a> OutData<'a> {
    pub fn bytes(self, len: usize) -> Option<&'a mut [u8]> {
        // SAFETY: the program left room for this many.
        self.0.map(|start| unsafe { std::slice::from_raw_parts_mut(start.as_ptr(), len) })
    }
}
