//! The indices that a WGSL compiler has made safe, which would hide a fault from the checker.

use spirkit_ir::{Shader, Space};
use spirkit_spirv::Module;

/// Which indices the compiler of a module clamps to their arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clamps {
    /// Every `min` is the author's.
    #[default]
    None,
    /// Those into workgroup and private variables, as wgpu does on a device whose buffers are robust.
    Variables,
    /// Those into buffers and images too, as Dawn does.
    Everything,
}

/// Whether naga or Tint made the shader, so that its author was promised what WGSL defines.
pub(crate) fn is_from_wgsl(shader: &Shader) -> bool {
    Clamps::of_generator(shader.generator) != Clamps::None
}

impl Clamps {
    /// For a module that a running program has handed to the driver.
    pub fn of(module: &Module) -> Self {
        Self::of_generator(module.generator())
    }

    fn of_generator(word: u32) -> Self {
        // From the registry of SPIR-V tools.
        const TINT: u32 = 23;
        const NAGA: u32 = 28;
        match (word >> 16, word) {
            (TINT, _) => Self::Everything,
            // naga writes its number in the half that is meant for a version.
            (NAGA, _) | (_, NAGA) => Self::Variables,
            _ => Self::None,
        }
    }

    pub(crate) fn cover(self, space: Space) -> bool {
        match self {
            Self::None => false,
            Self::Variables => space == Space::Workgroup || space.is_per_invocation(),
            Self::Everything => true,
        }
    }
}
