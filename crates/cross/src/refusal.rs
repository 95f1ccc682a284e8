//! What a target cannot do: refusals, and warnings where it promises less than the module asks.

use spirkit_ir::Origin;

/// Why a shader cannot be written in the target.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// Completes "spirkit cannot write ... in GLSL".
    pub what: String,
    pub origin: Origin,
    /// What the caller can do about it.
    pub help: Option<&'static str>,
}

pub type Result<T = (), E = Refusal> = std::result::Result<T, E>;

pub fn refuse<T>(what: impl Into<String>, origin: Origin) -> Result<T> {
    Err(Refusal { what: what.into(), origin, help: None })
}

pub fn refuse_with_help<T>(what: impl Into<String>, help: &'static str, origin: Origin) -> Result<T> {
    Err(Refusal { what: what.into(), origin, help: Some(help) })
}

/// A promise of the module that the target does not keep.
pub struct Warning {
    /// Completes "GLSL ...".
    pub what: String,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Warnings(pub Vec<Warning>);

impl Warnings {
    pub fn add(&mut self, what: impl Into<String>, origin: Origin) {
        self.0.push(Warning { what: what.into(), origin });
    }
}
