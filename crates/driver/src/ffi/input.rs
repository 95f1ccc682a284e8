//! What the program passes in.

use std::ffi::{CStr, c_char, c_void};
use std::marker::PhantomData;
use std::ops::Deref;

use vulkanalia_sys as vk;

use super::{FromC, required};

/// What a pointer or handle in an [`In`] leads to, if it is not null.
macro_rules! optional {
    ($info:ident.$field:ident) => {
        $info.part(|info| &info.$field).follow()
    };
}

/// What a pointer or handle in an [`In`] leads to; or, with the field that counts it, the items of an array.
macro_rules! get {
    ($info:ident.$field:ident) => {
        $crate::ffi::required(optional!($info.$field))
    };
    ($info:ident.$field:ident[$count:ident]) => {
        $info.part(|info| &info.$field).items().iter($info.$count)
    };
}

/// The structure of a type in the `next` chain of an [`In`] or an [`Out`](super::Out).
macro_rules! chained {
    ($info:expr, $ty:ident) => {
        $info.find::<vk::$ty>(vk::$ty::default().s_type)
    };
}

/// A value of the program's, whose pointers and handles may be followed.
pub struct In<'a, T>(&'a T);

impl<T> Clone for In<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<'_, T> {}

impl<T> Deref for In<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> FromC<*const T> for In<'_, T> {
    unsafe fn from_c(pointer: *const T) -> Self {
        // SAFETY: the caller's promise.
        Self(required(unsafe { pointer.as_ref() }))
    }
}

impl FromC<*const c_char> for Option<&CStr> {
    unsafe fn from_c(pointer: *const c_char) -> Self {
        // SAFETY: the caller's promise.
        unsafe { pointer.follow() }
    }
}

/// A pointer or a handle.
pub trait Follow: Copy {
    type To<'a>
    where
        Self: 'a;

    /// # Safety
    ///
    /// It came from the program, in a call that lasts for `'a`.
    unsafe fn follow<'a>(self) -> Option<Self::To<'a>>
    where
        Self: 'a;
}

macro_rules! follow_structures {
    ($($ty:ident)+) => {$(
        impl Follow for *const vk::$ty {
            type To<'a> = In<'a, vk::$ty>;

            unsafe fn follow<'a>(self) -> Option<Self::To<'a>> where Self: 'a {
                // SAFETY: the caller's promise.
                unsafe { self.as_ref() }.map(In)
            }
        }
    )+};
}

follow_structures! {
    ApplicationInfo AttachmentReference AttachmentReference2 BufferCreateInfo ImageCreateInfo PhysicalDeviceFeatures
    PipelineColorBlendStateCreateInfo PipelineDepthStencilStateCreateInfo PipelineDynamicStateCreateInfo
    PipelineInputAssemblyStateCreateInfo PipelineMultisampleStateCreateInfo PipelineRasterizationStateCreateInfo
    PipelineVertexInputStateCreateInfo PipelineViewportStateCreateInfo RenderingAttachmentInfo SpecializationInfo
}

impl In<'_, vk::ClearValue> {
    /// A colour's components, or the depth and the stencil.
    pub fn clear_words(self) -> [u32; 4] {
        self.data().read(|words: In<[u32; 4]>| *words)
    }
}

impl Follow for *const c_char {
    type To<'a> = &'a CStr;

    unsafe fn follow<'a>(self) -> Option<&'a CStr>
    where
        Self: 'a,
    {
        if self.is_null() {
            return None;
        }
        // SAFETY: Vulkan's strings end with a zero.
        Some(unsafe { CStr::from_ptr(self) })
    }
}

impl<'a, T> In<'a, T> {
    /// One of its fields.
    pub fn part<U>(self, field: impl FnOnce(&'a T) -> &'a U) -> In<'a, U> {
        In(field(self.0))
    }

    pub fn follow(self) -> Option<T::To<'a>>
    where
        T: Follow,
    {
        // SAFETY: it is part of what the program passed.
        unsafe { self.0.follow() }
    }

    /// The structures that extend this one, which starts with `s_type` and `next`.
    pub fn chain(self) -> impl Iterator<Item = In<'a, vk::BaseInStructure>> {
        const { assert!(size_of::<T>() >= size_of::<vk::BaseInStructure>()) };
        // SAFETY: each structure of a chain starts with this header.
        let next = |link: *const vk::BaseInStructure| unsafe { (*link).next.as_ref() }.map(In);
        std::iter::successors(next(std::ptr::from_ref(self.0).cast()), move |link| next(link.0))
    }

    /// For `chained!`, which gives `U`'s own `kind`.
    pub fn find<U>(self, kind: vk::StructureType) -> Option<In<'a, U>> {
        // SAFETY: a structure's `s_type` says what it is.
        self.chain().find(|link| link.s_type == kind).map(|link| In(unsafe { &*std::ptr::from_ref(link.0).cast() }))
    }

    /// Its own bytes.
    pub fn data(self) -> Data<'a> {
        Data(std::ptr::from_ref(self.0).cast(), PhantomData)
    }
}

impl<'a, T> In<'a, *const T> {
    pub fn items(self) -> Items<'a, T> {
        Items(*self.0, PhantomData)
    }

    /// What it points at, untyped.
    pub fn pointee(self) -> Data<'a> {
        Data(self.0.cast(), PhantomData)
    }
}

/// An array whose length is given apart.
pub struct Items<'a, T>(*const T, PhantomData<&'a T>);

impl<T> FromC<*const T> for Items<'_, T> {
    unsafe fn from_c(pointer: *const T) -> Self {
        Self(pointer, PhantomData)
    }
}

impl<'a, T> Items<'a, T> {
    /// None, if the pointer is null.
    pub fn slice(self, count: usize) -> &'a [T] {
        // SAFETY: the program passed this many.
        if count == 0 || self.0.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    pub fn iter(self, count: u32) -> impl Iterator<Item = In<'a, T>> + Clone {
        self.slice(count as usize).iter().map(In)
    }

    /// What each item leads to.
    pub fn followed(self, count: u32) -> impl Iterator<Item = T::To<'a>> + Clone
    where
        T: Follow,
    {
        self.iter(count).map(|item| required(item.follow()))
    }
}

/// Bytes whose layout is given apart.
#[derive(Clone, Copy)]
pub struct Data<'a>(*const u8, PhantomData<&'a [u8]>);

impl FromC<*const c_void> for Data<'_> {
    unsafe fn from_c(pointer: *const c_void) -> Self {
        Self(pointer.cast(), PhantomData)
    }
}

impl<'a> Data<'a> {
    pub fn skip(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes), PhantomData)
    }

    pub fn bytes(self, len: usize) -> &'a [u8] {
        Items(self.0, PhantomData).slice(len)
    }

    /// Lends `read` the value that starts here, at any alignment.
    pub fn read<T: Copy, R>(self, read: impl FnOnce(In<T>) -> R) -> R {
        // SAFETY: the program put a `T` here.
        read(In(&unsafe { self.0.cast::<T>().read_unaligned() }))
    }
}
