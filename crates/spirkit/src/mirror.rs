//! Public copies of the internal crates' enums, so that those stay free to change.

/// Declares a public enum with the variants of an internal one, and a private `new` that converts.
macro_rules! mirrored_enum {
    ($(#[$attribute:meta])* $name:ident of $internal:ty; $($variant:ident $about:literal;)+) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = $about] $variant,)+ }

        impl $name {
            fn new(internal: $internal) -> Self {
                type Internal = $internal;
                match internal { $(Internal::$variant => Self::$variant,)+ }
            }
        }
    };
}

pub(crate) use mirrored_enum;
