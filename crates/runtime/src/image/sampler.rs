//! Sampler state.

/// All of it is static for an expansion. The default takes the nearest texel, repeats, and uses every level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    pub mip_filter: Filter,
    pub address_modes: [AddressMode; 3],
    pub border: Border,
    /// Without one, an instruction with a depth reference gives the depth as it is.
    pub compare: Option<Compare>,
    /// Coordinates count texels, rather than running from 0 to 1.
    pub unnormalized: bool,
    pub lod_bias: Lod,
    pub min_lod: Lod,
    pub max_lod: Lod,
    /// The most probes that one sample takes along a long footprint: from 1 to [`Self::MAX_ANISOTROPY`].
    pub anisotropy: u8,
}

impl Sampler {
    pub const MAX_ANISOTROPY: u8 = 16;
}

impl Default for Sampler {
    fn default() -> Self {
        Self {
            mag_filter: Filter::Nearest,
            min_filter: Filter::Nearest,
            mip_filter: Filter::Nearest,
            address_modes: [AddressMode::Repeat; 3],
            border: Border::TransparentBlack,
            compare: None,
            unnormalized: false,
            lod_bias: Lod::new(0.0),
            min_lod: Lod::new(0.0),
            max_lod: Lod::new(1000.0),
            anisotropy: 1,
        }
    }
}

/// A level of detail, kept as bits so that it can be hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lod(u32);

impl Lod {
    pub const fn new(level: f32) -> Self {
        Self(level.to_bits())
    }

    pub const fn get(self) -> f32 {
        f32::from_bits(self.0)
    }
}

/// Defines a setting whose values are listed in the order of Vulkan's numbers, each with what users call it.
#[macro_export]
macro_rules! vulkan_enum {
    ($(#[$about:meta])* $ty:ident { $($variant:ident = $name:literal,)+ }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $ty { $($variant,)+ }

        impl $ty {
            pub const NAMED: &[(&str, Self)] = &[$(($name, Self::$variant),)+];

            pub fn name(self) -> &'static str {
                Self::NAMED[self as usize].0
            }

            pub fn from_vulkan(number: i32) -> Option<Self> {
                Some(Self::NAMED.get(usize::try_from(number).ok()?)?.1)
            }

            pub fn vulkan(self) -> i32 {
                self as i32
            }
        }
    };
}

vulkan_enum! {
    /// `VkFilter` and `VkSamplerMipmapMode`.
    Filter {
        Nearest = "nearest",
        Linear = "linear",
    }
}

vulkan_enum! {
    AddressMode {
        Repeat = "repeat",
        MirroredRepeat = "mirrored_repeat",
        ClampToEdge = "clamp_to_edge",
        ClampToBorder = "clamp_to_border",
        MirrorClampToEdge = "mirror_clamp_to_edge",
    }
}

vulkan_enum! {
    /// Integer or float, as the image's format is. `VkBorderColor` has both of each, so its numbers are twice these.
    Border {
        TransparentBlack = "transparent_black",
        OpaqueBlack = "opaque_black",
        OpaqueWhite = "opaque_white",
    }
}

vulkan_enum! {
    /// How a reference must compare with the stored depth or stencil.
    Compare {
        Never = "never",
        Less = "less",
        Equal = "equal",
        LessOrEqual = "less_or_equal",
        Greater = "greater",
        NotEqual = "not_equal",
        GreaterOrEqual = "greater_or_equal",
        Always = "always",
    }
}
