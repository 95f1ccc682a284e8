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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressMode {
    Repeat,
    MirroredRepeat,
    ClampToEdge,
    ClampToBorder,
    MirrorClampToEdge,
}

/// Integer or float, as the image's format is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Border {
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

/// How the reference compares with the texel's depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

impl Filter {
    /// In the order of `VkFilter` and `VkSamplerMipmapMode`.
    pub const ALL: [Self; 2] = [Self::Nearest, Self::Linear];
}

impl AddressMode {
    /// In the order of `VkSamplerAddressMode`.
    pub const ALL: [Self; 5] =
        [Self::Repeat, Self::MirroredRepeat, Self::ClampToEdge, Self::ClampToBorder, Self::MirrorClampToEdge];
}

impl Border {
    /// In the order of `VkBorderColor`, which has each as a float and then as an integer.
    pub const ALL: [Self; 3] = [Self::TransparentBlack, Self::OpaqueBlack, Self::OpaqueWhite];
}

impl Compare {
    /// In the order of `VkCompareOp`.
    pub const ALL: [Self; 8] = [
        Self::Never,
        Self::Less,
        Self::Equal,
        Self::LessOrEqual,
        Self::Greater,
        Self::NotEqual,
        Self::GreaterOrEqual,
        Self::Always,
    ];
}
