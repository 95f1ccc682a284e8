//! Errors inside the crate. They are boxed, since they pass through deep recursion.

use std::fmt::Display;

pub use spirkit_spirv::UNSUPPORTED;
use spirkit_spirv::{Diagnostic, InstIndex, Location};

use crate::Origin;

pub(crate) type Result<T = ()> = std::result::Result<T, Box<Diagnostic>>;

#[cold]
pub(crate) fn malformed(message: impl Display) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(message.to_string()))
}

#[cold]
pub(crate) fn unsupported(what: impl Display) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(format!("{what} is not supported")).with_code(UNSUPPORTED))
}

pub(crate) trait Locate {
    /// Gives an error this location, unless it has one.
    fn at(self, location: impl Into<Location>) -> Self;
}

impl<T> Locate for Result<T> {
    #[inline]
    fn at(mut self, location: impl Into<Location>) -> Self {
        if let Err(error) = &mut self
            && error.location == Location::Whole
        {
            error.location = location.into();
        }
        self
    }
}

impl From<Origin> for Location {
    fn from(origin: Origin) -> Self {
        Location::Inst(InstIndex(origin.instruction))
    }
}
