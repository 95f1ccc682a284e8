//! Copies, fills, clears, blits and resolves.

use std::sync::Arc;

use spirkit_ir::scalar::{Num, float_bits, sign_extend};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_runtime::Memory;
use spirkit_runtime::image::Format;
use vulkanalia_sys as vk;

use super::Commands;
use crate::ffi::{Data, In, Items};
use crate::image::{Image, part};
use crate::memory::Buffer;
use crate::object::Object;
use crate::run::{Blit, BlitSide, Command, Grid, ImagePart, Transfer};

fn record(buffer: Commands, transfers: impl IntoIterator<Item = Transfer>) {
    buffer.extend(transfers.into_iter().map(|transfer| Command::Transfer(Arc::new(transfer))));
}

/// Defines a command in both of Vulkan's forms, whose regions have the same fields, from what a region becomes.
macro_rules! regions {
    ($(
        $old:ident($($arg:ident: $ty:ty),+ ; $region_ty:ident $(; $last:ident: $last_ty:ty)?),
        $new:ident($info_ty:ident: $from:ident = $from_field:ident, $to:ident = $to_field:ident)
        => |$region:ident| $transfer:expr;
    )+) => {$(
        #[allow(clippy::too_many_arguments)]
        pub fn $old(buffer: Commands, $($arg: $ty,)+ count: u32, regions: Items<vk::$region_ty> $(, $last: $last_ty)?) {
            record(buffer, regions.iter(count).map(|$region| $transfer));
        }

        pub fn $new(buffer: Commands, info: In<vk::$info_ty>) {
            let ($from, $to) = (&get!(info.$from_field), &get!(info.$to_field));
            $(let $last = info.$last;)?
            record(buffer, get!(info.regions[region_count]).map(|$region| $transfer));
        }
    )+};
}

type BufferRef<'a> = &'a Object<Buffer>;
type ImageRef<'a> = &'a Object<Image>;

regions! {
    copy_buffer(from: BufferRef, to: BufferRef; BufferCopy),
    copy_buffer2(CopyBufferInfo2: from = src_buffer, to = dst_buffer)
    => |it| Transfer::Copy { from: from.range(it.src_offset, it.size), to: to.range(it.dst_offset, it.size) };

    copy_to_image(from: BufferRef, to: ImageRef, _layout: vk::ImageLayout; BufferImageCopy),
    copy_to_image2(CopyBufferToImageInfo2: from = src_buffer, to = dst_image)
    => |it| {
        let image = image_grid(to, it.image_subresource, it.image_offset, it.image_extent);
        let from = buffer_grid(from, it.buffer_offset, [it.buffer_row_length, it.buffer_image_height], &image);
        Transfer::CopyGrid { from, to: image }
    };

    copy_from_image(from: ImageRef, _layout: vk::ImageLayout, to: BufferRef; BufferImageCopy),
    copy_from_image2(CopyImageToBufferInfo2: from = src_image, to = dst_buffer)
    => |it| {
        let image = image_grid(from, it.image_subresource, it.image_offset, it.image_extent);
        let to = buffer_grid(to, it.buffer_offset, [it.buffer_row_length, it.buffer_image_height], &image);
        Transfer::CopyGrid { from: image, to }
    };

    copy_image(from: ImageRef, _from_layout: vk::ImageLayout, to: ImageRef, _to_layout: vk::ImageLayout; ImageCopy),
    copy_image2(CopyImageInfo2: from = src_image, to = dst_image)
    => |it| Transfer::CopyGrid {
        from: image_grid(from, it.src_subresource, it.src_offset, it.extent),
        to: image_grid(to, it.dst_subresource, it.dst_offset, it.extent),
    };

    resolve(from: ImageRef, _from_layout: vk::ImageLayout, to: ImageRef, _to_layout: vk::ImageLayout; ImageResolve),
    resolve2(ResolveImageInfo2: from = src_image, to = dst_image)
    => |it| Transfer::Resolve {
        from: image_grid(from, it.src_subresource, it.src_offset, it.extent),
        to: image_grid(to, it.dst_subresource, it.dst_offset, it.extent),
        format: to.layout.format,
    };

    blit(
        from: ImageRef, _from_layout: vk::ImageLayout, to: ImageRef, _to_layout: vk::ImageLayout;
        ImageBlit; filter: vk::Filter
    ),
    blit2(BlitImageInfo2: from = src_image, to = dst_image)
    => |it| Transfer::Blit(Blit {
        from: blit_side(from, it.src_subresource, it.src_offsets),
        to: blit_side(to, it.dst_subresource, it.dst_offsets),
        linear: filter == vk::Filter::LINEAR,
    });
}

fn image_part(image: ImageRef, subresource: vk::ImageSubresourceLayers) -> ImagePart {
    let layers = part(subresource.base_array_layer, subresource.layer_count, image.layout.layers);
    ImagePart { range: image.range(), layout: image.layout, level: subresource.mip_level, layers }
}

fn image_grid(image: ImageRef, subresource: vk::ImageSubresourceLayers, at: vk::Offset3D, size: vk::Extent3D) -> Grid {
    let at = [at.x, at.y, at.z].map(i32::cast_unsigned);
    Grid::in_image(&image_part(image, subresource), at, [size.width, size.height, size.depth])
}

/// Where `padded` has a zero, the image's region is packed tightly.
fn buffer_grid(buffer: BufferRef, offset: u64, padded: [u32; 2], image: &Grid) -> Grid {
    let [width, height] = [0, 1].map(|axis| u64::from(padded[axis].max(image.size[axis])));
    let texel = image.pitches[0];
    let pitches = [texel, texel * width, (texel * width).saturating_mul(height)];
    Grid { range: buffer.range(offset, vk::WHOLE_SIZE), size: image.size, pitches }
}

fn blit_side(image: ImageRef, subresource: vk::ImageSubresourceLayers, corners: [vk::Offset3D; 2]) -> BlitSide {
    BlitSide { image: image_part(image, subresource), corners: corners.map(|corner| [corner.x, corner.y, corner.z]) }
}

pub fn update_buffer(buffer: Commands, target: BufferRef, offset: u64, size: u64, data: Data) {
    let staged = Memory::from_bytes(data.bytes(size as usize)).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    buffer.require(
        staged.map(|from| record(buffer, [Transfer::Copy { from: from.into(), to: target.range(offset, size) }])),
    );
}

pub fn fill_buffer(buffer: Commands, target: BufferRef, offset: u64, size: u64, word: u32) {
    let to = target.range(offset, size);
    record(buffer, [Transfer::Fill { to: to.slice(0, to.len & !3), pattern: word.to_le_bytes().into() }]);
}

fn clear(
    buffer: Commands,
    image: ImageRef,
    components: [u64; 4],
    count: u32,
    ranges: Items<vk::ImageSubresourceRange>,
) {
    let layout = image.layout;
    let mut pattern = vec![0; layout.format.size() as usize];
    layout.format.encode(components, &mut pattern);
    for part in ranges.iter(count).map(|range| image.subresources(&range)) {
        let fill = |level| {
            let [start, end] = [part.layers.start, part.layers.end].map(|layer| layout.offset(level, layer));
            Transfer::Fill { to: image.range().slice(start, end.saturating_sub(start)), pattern: pattern.clone() }
        };
        record(buffer, part.levels.clone().map(fill));
    }
}

/// A clear value is 32 bits wide, whatever the format.
fn widen(format: Format, word: u32) -> u64 {
    match format.scalar() {
        Scalar { bits: 64, kind: ScalarKind::Float } => float_bits(Num::F64, f32::from_bits(word).into()),
        Scalar { bits: 64, kind: ScalarKind::Signed } => sign_extend(Num::I32, word.into()).cast_unsigned(),
        _ => word.into(),
    }
}

pub fn clear_color(
    buffer: Commands,
    image: ImageRef,
    _: vk::ImageLayout,
    color: In<vk::ClearColorValue>,
    count: u32,
    ranges: Items<vk::ImageSubresourceRange>,
) {
    let components = color.data().read(|words: In<[u32; 4]>| words.map(|word| widen(image.layout.format, word)));
    clear(buffer, image, components, count, ranges);
}

pub fn clear_depth_stencil(
    buffer: Commands,
    image: ImageRef,
    _: vk::ImageLayout,
    value: In<vk::ClearDepthStencilValue>,
    count: u32,
    ranges: Items<vk::ImageSubresourceRange>,
) {
    let word = if image.layout.format.is_stencil() { value.stencil & 0xff } else { value.depth.to_bits() };
    clear(buffer, image, [word.into(); 4], count, ranges);
}
