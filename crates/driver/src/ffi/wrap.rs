//! Makes C functions of Rust ones. The C signature is the registry's, so a wrong argument does not compile.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};

use vulkanalia_sys as vk;

use super::{FromC, Status};

/// A C function of any signature.
pub type EntryPoint = unsafe extern "system" fn();

static PANICKED: AtomicBool = AtomicBool::new(false);

/// After a panic some call has not done its work, so no later result can be trusted.
pub fn has_panicked() -> bool {
    PANICKED.load(Ordering::Relaxed)
}

/// What an entry point returns in place of a C result.
pub trait ToC<Raw> {
    const AFTER_PANIC: Raw;

    fn to_c(self) -> Raw;
}

impl ToC<vk::Result> for Status {
    const AFTER_PANIC: vk::Result = vk::Result::ERROR_UNKNOWN;

    fn to_c(self) -> vk::Result {
        self.err().unwrap_or(vk::Result::SUCCESS)
    }
}

macro_rules! returned_as_is {
    ($($ty:ty = $after_panic:expr),+) => {$(
        impl ToC<$ty> for $ty {
            const AFTER_PANIC: $ty = $after_panic;

            fn to_c(self) -> $ty {
                self
            }
        }
    )+};
}

returned_as_is!(() = (), u32 = 0, u64 = 0, Option<EntryPoint> = None);

pub(super) fn guarded<R: ToC<Raw>, Raw>(call: impl FnOnce() -> R) -> Raw {
    panic::catch_unwind(AssertUnwindSafe(|| call().to_c())).unwrap_or_else(|_| {
        PANICKED.store(true, Ordering::Relaxed);
        crate::output::panicked();
        R::AFTER_PANIC
    })
}

/// The one value of a function's type.
///
/// # Safety
///
/// A value of `F` has existed.
unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "an entry point captures nothing") };
    // SAFETY: it has no bytes, and is a copy of that value.
    unsafe { std::mem::zeroed() }
}

/// Implemented by C signatures, for functions that take each argument.
pub trait Wrap<F, Signature> {
    fn wrap(function: F) -> EntryPoint;
}

/// Implemented by C signatures, for functions that take only the first argument.
pub trait WrapFirst<F, Signature> {
    fn wrap(function: F) -> EntryPoint;
}

macro_rules! wrap {
    ($trait:ident: $($arg:ident $raw:ident)+; $($unused:ident)*) => {
        impl<F, R, Raw, $($arg, $raw,)+ $($unused,)*> $trait<F, (R, $($arg),+)>
            for unsafe extern "system" fn($($raw,)+ $($unused,)*) -> Raw
        where
            F: Fn($($arg),+) -> R + Copy,
            R: ToC<Raw>,
            $($arg: FromC<$raw>,)+
        {
            fn wrap(_: F) -> EntryPoint {
                #[allow(non_snake_case)]
                unsafe extern "system" fn entry<F, R, Raw, $($arg, $raw,)+ $($unused,)*>(
                    $($raw: $raw,)+ $(_: $unused,)*
                ) -> Raw
                where
                    F: Fn($($arg),+) -> R + Copy,
                    R: ToC<Raw>,
                    $($arg: FromC<$raw>,)+
                {
                    // SAFETY: `wrap` was given an `F`, and the arguments are the program's.
                    guarded(|| unsafe { conjure::<F>()($($arg::from_c($raw)),+) })
                }
                let typed: Self = entry::<F, R, Raw, $($arg, $raw,)+ $($unused,)*>;
                // SAFETY: the program casts it back to this signature before it calls.
                unsafe { std::mem::transmute::<Self, EntryPoint>(typed) }
            }
        }
    };
}

macro_rules! wrap_each_arity {
    () => {};
    ($first:ident $first_raw:ident $($arg:ident $raw:ident)*) => {
        wrap!(Wrap: $first $first_raw $($arg $raw)*;);
        wrap!(WrapFirst: $first $first_raw; $($raw)*);
        wrap_each_arity!($($arg $raw)*);
    };
}

wrap_each_arity!(A0 C0 A1 C1 A2 C2 A3 C3 A4 C4 A5 C5 A6 C6 A7 C7 A8 C8 A9 C9 A10 C10);
