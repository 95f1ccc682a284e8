//! Images: their formats and layouts, and the meaning of every image instruction, written once for both engines.
//!
//! An engine makes an [`ImageAccess`] of each instruction, implements [`ImageAlu`] over the bound [`ImageView`], and
//! calls [`ImageAccess::expand`].

mod access;
mod anisotropy;
mod codec;
mod columns;
mod cube;
mod filter;
mod format;
mod layout;
mod math;
mod mixer;
mod sample;
mod sampler;
#[cfg(test)]
mod tests;
mod texel;
mod view;

pub use access::{ImageAccess, ImageAlu, TexelAddress};
pub use format::{Channel, Format, Numeric};
pub use layout::ImageLayout;
pub use math::Math;
pub use mixer::{Taps, TexelSpan, mix_texels};
pub use sampler::{AddressMode, Border, Compare, Filter, Lod, Sampler};
pub use view::{ImageKey, ImageRecord, ImageView, Subresources, Swizzle};
