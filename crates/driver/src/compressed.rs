//! The BC formats. An image keeps its blocks, for copies, and beside them the texels that they decode to, for shaders.

use spirkit_runtime::Span;
use spirkit_runtime::image::Format;
use vulkanalia_sys::{self as vk, Format as Vulkan};

use crate::physical::formats::from_vulkan;

/// Of a block, in texels.
pub const BLOCK_SIDE: u32 = 4;
/// Of a decoded texel.
const MOST_BYTES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    Bc1 { has_alpha: bool },
    Bc2,
    Bc3,
    Bc4 { is_signed: bool },
    Bc5 { is_signed: bool },
    Bc6 { is_signed: bool },
    Bc7,
}

impl Compression {
    /// With the format that it decodes to.
    pub fn of(format: vk::Format) -> Option<(Self, Format)> {
        let (unorm, srgb) = (Vulkan::R8G8B8A8_UNORM, Vulkan::R8G8B8A8_SRGB);
        let (compression, decoded) = match format {
            Vulkan::BC1_RGB_UNORM_BLOCK => (Self::Bc1 { has_alpha: false }, unorm),
            Vulkan::BC1_RGB_SRGB_BLOCK => (Self::Bc1 { has_alpha: false }, srgb),
            Vulkan::BC1_RGBA_UNORM_BLOCK => (Self::Bc1 { has_alpha: true }, unorm),
            Vulkan::BC1_RGBA_SRGB_BLOCK => (Self::Bc1 { has_alpha: true }, srgb),
            Vulkan::BC2_UNORM_BLOCK => (Self::Bc2, unorm),
            Vulkan::BC2_SRGB_BLOCK => (Self::Bc2, srgb),
            Vulkan::BC3_UNORM_BLOCK => (Self::Bc3, unorm),
            Vulkan::BC3_SRGB_BLOCK => (Self::Bc3, srgb),
            Vulkan::BC4_UNORM_BLOCK => (Self::Bc4 { is_signed: false }, Vulkan::R16_UNORM),
            Vulkan::BC4_SNORM_BLOCK => (Self::Bc4 { is_signed: true }, Vulkan::R16_SNORM),
            Vulkan::BC5_UNORM_BLOCK => (Self::Bc5 { is_signed: false }, Vulkan::R16G16_UNORM),
            Vulkan::BC5_SNORM_BLOCK => (Self::Bc5 { is_signed: true }, Vulkan::R16G16_SNORM),
            Vulkan::BC6H_UFLOAT_BLOCK => (Self::Bc6 { is_signed: false }, Vulkan::R16G16B16_SFLOAT),
            Vulkan::BC6H_SFLOAT_BLOCK => (Self::Bc6 { is_signed: true }, Vulkan::R16G16B16_SFLOAT),
            Vulkan::BC7_UNORM_BLOCK => (Self::Bc7, unorm),
            Vulkan::BC7_SRGB_BLOCK => (Self::Bc7, srgb),
            _ => return None,
        };
        Some((compression, from_vulkan(decoded)?))
    }

    /// The other way in which a view may decode the same blocks.
    pub fn with_other_sign(self) -> Option<Self> {
        match self {
            Self::Bc4 { is_signed } => Some(Self::Bc4 { is_signed: !is_signed }),
            Self::Bc5 { is_signed } => Some(Self::Bc5 { is_signed: !is_signed }),
            Self::Bc6 { is_signed } => Some(Self::Bc6 { is_signed: !is_signed }),
            Self::Bc1 { .. } | Self::Bc2 | Self::Bc3 | Self::Bc7 => None,
        }
    }

    /// One whose texel has the size of a block.
    pub fn block_format(self) -> Format {
        let is_small = matches!(self, Self::Bc1 { .. } | Self::Bc4 { .. });
        from_vulkan(if is_small { Vulkan::R32G32_UINT } else { Vulkan::R32G32B32A32_UINT })
            .expect("it is a core format")
    }

    /// Decodes a row of blocks into up to four rows of texels, which may be narrower than the blocks.
    pub fn decode_row(self, blocks: Span<'_>, rows: &[Span<'_>], texel_bytes: usize) {
        let row_bytes = BLOCK_SIDE as usize * texel_bytes;
        for (number, block) in blocks.to_vec().chunks_exact(self.block_format().size() as usize).enumerate() {
            for (row, texels) in rows.iter().zip(self.decode(block).chunks(row_bytes)) {
                let part = row.slice((number * row_bytes) as u64, row_bytes as u64);
                part.write(0, &texels[..part.len() as usize]);
            }
        }
    }

    /// The texels, packed row after row.
    fn decode(self, block: &[u8]) -> [u8; 16 * MOST_BYTES] {
        let mut texels = [0; _];
        match self {
            Self::Bc1 { has_alpha } => {
                bcdec_rs::bc1(block, &mut texels, 16);
                if !has_alpha {
                    texels.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = u8::MAX);
                }
            }
            Self::Bc2 => bcdec_rs::bc2(block, &mut texels, 16),
            Self::Bc3 => bcdec_rs::bc3(block, &mut texels, 16),
            Self::Bc7 => bcdec_rs::bc7(block, &mut texels, 16),
            Self::Bc4 { is_signed } | Self::Bc5 { is_signed } => {
                let mut floats = [0.0; 32];
                if matches!(self, Self::Bc4 { .. }) {
                    bcdec_rs::bc4_float(block, &mut floats, 4, is_signed);
                } else {
                    bcdec_rs::bc5_float(block, &mut floats, 8, is_signed);
                }
                let scale = if is_signed { f32::from(i16::MAX) } else { f32::from(u16::MAX) };
                put_halves(&mut texels, floats.map(|it| (it.max(-1.0) * scale).round() as i32 as u16));
            }
            Self::Bc6 { is_signed } => {
                let mut halves = [0; 48];
                bcdec_rs::bc6h_half(block, &mut halves, 12, is_signed);
                put_halves(&mut texels, halves);
            }
        }
        texels
    }
}

fn put_halves(texels: &mut [u8], halves: impl IntoIterator<Item = u16>) {
    texels.as_chunks_mut().0.iter_mut().zip(halves).for_each(|(bytes, half)| *bytes = half.to_le_bytes());
}
