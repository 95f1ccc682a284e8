//! What users call a sampler's settings, on the command line and in scripts.

use spirkit_runtime::image::{AddressMode, Border, Compare, Filter};

pub const FILTERS: &[(&str, Filter)] = &[("nearest", Filter::Nearest), ("linear", Filter::Linear)];

pub const ADDRESS_MODES: &[(&str, AddressMode)] = &[
    ("repeat", AddressMode::Repeat),
    ("mirrored_repeat", AddressMode::MirroredRepeat),
    ("clamp_to_edge", AddressMode::ClampToEdge),
    ("clamp_to_border", AddressMode::ClampToBorder),
    ("mirror_clamp_to_edge", AddressMode::MirrorClampToEdge),
];

pub const BORDERS: &[(&str, Border)] = &[
    ("transparent_black", Border::TransparentBlack),
    ("opaque_black", Border::OpaqueBlack),
    ("opaque_white", Border::OpaqueWhite),
];

pub const COMPARISONS: &[(&str, Compare)] = &[
    ("never", Compare::Never),
    ("less", Compare::Less),
    ("equal", Compare::Equal),
    ("less_or_equal", Compare::LessOrEqual),
    ("greater", Compare::Greater),
    ("not_equal", Compare::NotEqual),
    ("greater_or_equal", Compare::GreaterOrEqual),
    ("always", Compare::Always),
];
