//! Where each target puts things by itself.

use spirkit_ir::Space;

use crate::{Language, Options};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    Std140,
    Std430,
    Scalar,
    /// Only the layouts on which Direct3D's packing and `std140` agree, so that DXC and glslang give the same.
    ConstantBuffer,
    Metal,
    /// With every vector packed.
    MetalPacked,
    WgslUniform,
    WgslStorage,
}

impl Rules {
    /// Those that the target has for a space, the most usual first.
    pub fn candidates(options: &Options, space: Space) -> &'static [Rules] {
        match (options.language, options.is_uniform(space), options.is_vulkan()) {
            (Language::Glsl, true, true) => &[Rules::Std140, Rules::Std430, Rules::Scalar],
            (Language::Glsl, false, true) => &[Rules::Std430, Rules::Std140, Rules::Scalar],
            (Language::Glsl, true, false) => &[Rules::Std140],
            (Language::Glsl, false, false) => &[Rules::Std430, Rules::Std140],
            (Language::Hlsl, true, _) => &[Rules::ConstantBuffer],
            (Language::Hlsl, false, _) => &[],
            (Language::Msl, ..) => &[Rules::Metal, Rules::MetalPacked],
            (Language::Wgsl, true, _) => &[Rules::WgslUniform],
            (Language::Wgsl, false, _) => &[Rules::WgslStorage],
        }
    }

    pub fn is_glsl(self) -> bool {
        matches!(self, Rules::Std140 | Rules::Std430 | Rules::Scalar)
    }

    /// A vector's size and alignment.
    pub fn vector(self, scalar_size: u32, lanes: u32) -> (u32, u32) {
        let rounded = scalar_size * lanes.next_power_of_two();
        match self {
            Rules::Scalar | Rules::MetalPacked => (scalar_size * lanes, scalar_size),
            Rules::Metal => (rounded, rounded),
            _ => (scalar_size * lanes, rounded),
        }
    }

    /// The alignment of a matrix, an array or a struct whose parts need this much.
    pub fn composite_alignment(self, parts: u32) -> u32 {
        if matches!(self, Rules::Std140 | Rules::ConstantBuffer) { parts.max(16) } else { parts }
    }

    /// Whether what follows a composite may start right after its last part.
    pub fn has_tight_tails(self) -> bool {
        matches!(self, Rules::Scalar | Rules::ConstantBuffer)
    }
}
