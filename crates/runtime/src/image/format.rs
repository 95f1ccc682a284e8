//! Vulkan's uncompressed colour formats, and those of depth or stencil alone.

use std::fmt;
use std::sync::LazyLock;

use spirkit_ir::{Scalar, ScalarKind};
use spirkit_spirv::ImageFormat;

use Numeric::*;

/// How the bits of a channel are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    /// `Unorm` with a transfer function on all but alpha.
    Srgb,
    Sfloat,
    Ufloat,
}

impl Numeric {
    /// As the names of Vulkan's formats end.
    pub fn name(self) -> &'static str {
        match self {
            Unorm => "UNORM",
            Snorm => "SNORM",
            Uscaled => "USCALED",
            Sscaled => "SSCALED",
            Uint => "UINT",
            Sint => "SINT",
            Srgb => "SRGB",
            Sfloat => "SFLOAT",
            Ufloat => "UFLOAT",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Aspect {
    Color,
    Depth,
    Stencil,
}

/// A run of bits in a little-endian texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub offset: u32,
    pub bits: u32,
}

const BYTES: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
const TENS: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
const HALVES: &[Numeric] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Sfloat];
const WORDS: &[Numeric] = &[Uint, Sint, Sfloat];

#[derive(Clone, Copy, PartialEq)]
enum Order {
    /// The channels are named from the lowest address up.
    Bytes,
    /// They are named from the highest bit of one word down.
    Packed,
}

/// The first `VkFormat`, its channels as Vulkan names them, and the numeric types of it and those after it.
const FAMILIES: &[(u32, &str, Order, &[Numeric])] = &[
    (1, "R4G4", Order::Packed, &[Unorm]),
    (2, "R4G4B4A4", Order::Packed, &[Unorm]),
    (3, "B4G4R4A4", Order::Packed, &[Unorm]),
    (4, "R5G6B5", Order::Packed, &[Unorm]),
    (5, "B5G6R5", Order::Packed, &[Unorm]),
    (6, "R5G5B5A1", Order::Packed, &[Unorm]),
    (7, "B5G5R5A1", Order::Packed, &[Unorm]),
    (8, "A1R5G5B5", Order::Packed, &[Unorm]),
    (9, "R8", Order::Bytes, BYTES),
    (16, "R8G8", Order::Bytes, BYTES),
    (23, "R8G8B8", Order::Bytes, BYTES),
    (30, "B8G8R8", Order::Bytes, BYTES),
    (37, "R8G8B8A8", Order::Bytes, BYTES),
    (44, "B8G8R8A8", Order::Bytes, BYTES),
    (51, "A8B8G8R8", Order::Packed, BYTES),
    (58, "A2R10G10B10", Order::Packed, TENS),
    (64, "A2B10G10R10", Order::Packed, TENS),
    (70, "R16", Order::Bytes, HALVES),
    (77, "R16G16", Order::Bytes, HALVES),
    (84, "R16G16B16", Order::Bytes, HALVES),
    (91, "R16G16B16A16", Order::Bytes, HALVES),
    (98, "R32", Order::Bytes, WORDS),
    (101, "R32G32", Order::Bytes, WORDS),
    (104, "R32G32B32", Order::Bytes, WORDS),
    (107, "R32G32B32A32", Order::Bytes, WORDS),
    (110, "R64", Order::Bytes, WORDS),
    (113, "R64G64", Order::Bytes, WORDS),
    (116, "R64G64B64", Order::Bytes, WORDS),
    (119, "R64G64B64A64", Order::Bytes, WORDS),
    (122, "B10G11R11", Order::Packed, &[Ufloat]),
    (123, "E5B9G9R9", Order::Packed, &[Ufloat]),
    (124, "D16", Order::Bytes, &[Unorm]),
    (125, "X8_D24", Order::Packed, &[Unorm]),
    (126, "D32", Order::Bytes, &[Sfloat]),
    (127, "S8", Order::Bytes, &[Uint]),
    (1_000_340_000, "A4R4G4B4", Order::Packed, &[Unorm]),
    (1_000_340_001, "A4B4G4R4", Order::Packed, &[Unorm]),
    (1_000_470_000, "A1B5G5R5", Order::Packed, &[Unorm]),
    (1_000_470_001, "A8", Order::Bytes, &[Unorm]),
];

/// The formats that a shader can declare, in the order of SPIR-V's numbers, from 1.
const DECLARABLE: &str = "
    R32G32B32A32_SFLOAT R16G16B16A16_SFLOAT R32_SFLOAT R8G8B8A8_UNORM R8G8B8A8_SNORM R32G32_SFLOAT R16G16_SFLOAT
    B10G11R11_UFLOAT_PACK32 R16_SFLOAT R16G16B16A16_UNORM A2B10G10R10_UNORM_PACK32 R16G16_UNORM R8G8_UNORM R16_UNORM
    R8_UNORM R16G16B16A16_SNORM R16G16_SNORM R8G8_SNORM R16_SNORM R8_SNORM
    R32G32B32A32_SINT R16G16B16A16_SINT R8G8B8A8_SINT R32_SINT R32G32_SINT R16G16_SINT R8G8_SINT R16_SINT R8_SINT
    R32G32B32A32_UINT R16G16B16A16_UINT R8G8B8A8_UINT R32_UINT A2B10G10R10_UINT_PACK32 R32G32_UINT R16G16_UINT
    R8G8_UINT R16_UINT R8_UINT R64_UINT R64_SINT";

struct Row {
    vulkan: u32,
    name: String,
    size: u32,
    numeric: Numeric,
    aspect: Aspect,
    order: Order,
    channels: [Option<Channel>; 4],
    exponent: Option<Channel>,
}

impl Row {
    fn new(vulkan: u32, channel_names: &str, order: Order, numeric: Numeric) -> Self {
        let letters = channel_names.chars().filter(char::is_ascii_alphabetic);
        let widths = channel_names.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        let mut fields: Vec<(char, u32)> = letters.zip(widths).collect();
        if order == Order::Packed {
            fields.reverse();
        }
        let (mut channels, mut exponent, mut offset) = ([None; 4], None, 0);
        let mut aspect = Aspect::Color;
        for (letter, bits) in fields {
            let channel = Some(Channel { offset, bits });
            match letter {
                'D' => (channels[0], aspect) = (channel, Aspect::Depth),
                'S' => (channels[0], aspect) = (channel, Aspect::Stencil),
                'R' => channels[0] = channel,
                'G' => channels[1] = channel,
                'B' => channels[2] = channel,
                'A' => channels[3] = channel,
                'E' => exponent = channel,
                _ => {}
            }
            offset += bits;
        }
        let packing = if order == Order::Packed { format!("_PACK{offset}") } else { String::new() };
        let name = format!("{channel_names}_{}{packing}", numeric.name());
        Self { vulkan, name, size: offset / 8, numeric, aspect, order, channels, exponent }
    }
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let rows = FAMILIES.iter().flat_map(|&(first, channels, order, numerics)| {
        (first..).zip(numerics).map(move |(vulkan, &numeric)| Row::new(vulkan, channels, order, numeric))
    });
    rows.collect()
});

/// How a texel lies in memory. It prints as Vulkan's name, less `VK_FORMAT_`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format(u8);

impl Format {
    pub fn all() -> impl Iterator<Item = Format> {
        (0..ROWS.len() as u8).map(Format)
    }

    pub fn from_vulkan(number: u32) -> Option<Self> {
        ROWS.binary_search_by_key(&number, |row| row.vulkan).ok().map(|index| Format(index as u8))
    }

    /// From a name such as `R8G8B8A8_UNORM`, in either case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|format| format.name().eq_ignore_ascii_case(name))
    }

    /// `None` for `Unknown`.
    pub fn from_spirv(format: ImageFormat) -> Option<Self> {
        Self::from_name(DECLARABLE.split_whitespace().nth((format.0 as usize).checked_sub(1)?)?)
    }

    fn row(self) -> &'static Row {
        &ROWS[usize::from(self.0)]
    }

    /// The `VkFormat`.
    pub fn vulkan(self) -> u32 {
        self.row().vulkan
    }

    pub fn name(self) -> &'static str {
        &self.row().name
    }

    pub fn spirv(self) -> Option<ImageFormat> {
        DECLARABLE.split_whitespace().position(|name| name == self.name()).map(|at| ImageFormat(at as u32 + 1))
    }

    /// Of a texel, in bytes.
    pub fn size(self) -> u32 {
        self.row().size
    }

    pub fn numeric(self) -> Numeric {
        self.row().numeric
    }

    /// Red, green, blue and alpha. Depth or stencil stands as red.
    pub fn channels(self) -> [Option<Channel>; 4] {
        self.row().channels
    }

    /// Up to the last channel that it has.
    pub fn components(self) -> usize {
        self.channels().iter().rposition(Option::is_some).map_or(0, |last| last + 1)
    }

    pub fn shared_exponent(self) -> Option<Channel> {
        self.row().exponent
    }

    pub fn is_depth(self) -> bool {
        self.row().aspect == Aspect::Depth
    }

    pub fn is_stencil(self) -> bool {
        self.row().aspect == Aspect::Stencil
    }

    /// Whether its channels are fields of one word, rather than numbers of their own.
    pub fn is_packed(self) -> bool {
        self.row().order == Order::Packed
    }

    /// What a component is once decoded: 32 bits wide, or 64 if the channels are.
    pub fn scalar(self) -> Scalar {
        let kind = match self.numeric() {
            Uint => ScalarKind::Unsigned,
            Sint => ScalarKind::Signed,
            _ => ScalarKind::Float,
        };
        Scalar { kind, bits: self.channels()[0].map_or(32, |red| red.bits.max(32) as u8) }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
