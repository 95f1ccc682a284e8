//! The C boundary.
//!
//! All that is unsafe here rests on Vulkan's contract: a program passes live handles of this driver, and pointers to
//! what the specification says they point at. The types of this module carry that promise into safe code, which for
//! its part pairs each array with the count that the specification gives it.

#![allow(unsafe_code)]

#[macro_use]
mod input;
#[macro_use]
mod fields;
mod handles;
mod loader;
mod output;
mod windows;
mod wrap;

use vulkanalia_sys as vk;

pub use fields::Fields;
pub use handles::{Handle, Owned, destroy};
pub use input::{Data, Follow, In, Items};
pub use output::{List, Out, OutData, OutItems};
pub use wrap::{EntryPoint, Wrap, WrapFirst, has_panicked};

/// The error may be any code but `SUCCESS`, such as `INCOMPLETE` or `TIMEOUT`.
pub type Status<T = ()> = Result<T, vk::Result>;

/// Vulkan lets a driver leave a program's allocation callbacks unused.
pub type Allocator = *const vk::AllocationCallbacks;

/// What an entry point takes in place of a C argument.
pub trait FromC<Raw> {
    /// # Safety
    ///
    /// `raw` came from the program, in a call that has not returned.
    unsafe fn from_c(raw: Raw) -> Self;
}

impl<T> FromC<T> for T {
    unsafe fn from_c(raw: T) -> T {
        raw
    }
}

/// An argument of any type, for which there is no use.
pub struct Ignored;

impl<Raw: Copy> FromC<Raw> for Ignored {
    unsafe fn from_c(_: Raw) -> Self {
        Self
    }
}

const NULL: &str = "the program passed a null pointer or handle where Vulkan allows none";

#[track_caller]
pub fn required<T>(found: Option<T>) -> T {
    found.expect(NULL)
}
