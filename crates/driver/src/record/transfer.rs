//! Copies, fills, clears, blits and resolves.

use std::sync::Arc;

use spirkit_runtime::Memory;
use vulkanalia_sys as vk;

use super::Commands;
use crate::compressed::BLOCK_SIDE;
use crate::ffi::{Data, In, Items};
use crate::image::{Image, Plane, clear_texel, part};
use crate::memory::Buffer;
use crate::object::Object;
use crate::run::{Blit, BlitSide, Command, Grid, ImagePart, Transfer};

fn record(buffer: Commands, transfers: impl IntoIterator<Item = Transfer>) {
    buffer.extend(transfers.into_iter().map(|transfer| Command::Transfer(Arc::new(transfer))));
}

/// Defines a command in both of Vulkan's forms, whose regions have the same fields, from the transfers that a region becomes.
macro_rules! regions {
    ($(
        $old:ident($($arg:ident: $ty:ty),+ ; $region_ty:ident $(; $last:ident: $last_ty:ty)?),
        $new:ident($info_ty:ident: $from:ident = $from_field:ident, $to:ident = $to_field:ident)
        => |$region:ident| $transfer:expr;
    )+) => {$(
        #[allow(clippy::too_many_arguments)]
        pub fn $old(buffer: Commands, $($arg: $ty,)+ count: u32, regions: Items<vk::$region_ty> $(, $last: $last_ty)?) {
            record(buffer, regions.iter(count).flat_map(|$region| $transfer));
        }

        pub fn $new(buffer: Commands, info: In<vk::$info_ty>) {
            let ($from, $to) = (&get!(info.$from_field), &get!(info.$to_field));
            $(let $last = info.$last;)?
            record(buffer, get!(info.regions[region_count]).flat_map(|$region| $transfer));
        }
    )+};
}

type BufferRef<'a> = &'a Object<Buffer>;
type ImageRef<'a> = &'a Object<Image>;

regions! {
    copy_buffer(from: BufferRef, to: BufferRef; BufferCopy),
    copy_buffer2(CopyBufferInfo2: from = src_buffer, to = dst_buffer)
    => |it| [Transfer::Copy { from: from.range(it.src_offset, it.size), to: to.range(it.dst_offset, it.size) }];

    copy_to_image(from: BufferRef, to: ImageRef, _layout: vk::ImageLayout; BufferImageCopy),
    copy_to_image2(CopyBufferToImageInfo2: from = src_buffer, to = dst_image)
    => |it| {
        let place = ImageBox::new(to, it.image_subresource, it.image_offset, in_blocks(to, it.image_extent));
        let padded = [it.buffer_row_length, it.buffer_image_height].map(|texels| texels.div_ceil(block_side(to)));
        let copy = move |to| Transfer::CopyGrid { from: buffer_grid(from, it.buffer_offset, padded, &to), to };
        place.grids().into_iter().map(copy).chain(place.decodings())
    };

    copy_from_image(from: ImageRef, _layout: vk::ImageLayout, to: BufferRef; BufferImageCopy),
    copy_from_image2(CopyImageToBufferInfo2: from = src_image, to = dst_buffer)
    => |it| {
        let place = ImageBox::new(from, it.image_subresource, it.image_offset, in_blocks(from, it.image_extent));
        let padded = [it.buffer_row_length, it.buffer_image_height].map(|texels| texels.div_ceil(block_side(from)));
        let copy = move |from| Transfer::CopyGrid { to: buffer_grid(to, it.buffer_offset, padded, &from), from };
        place.grids().into_iter().map(copy)
    };

    copy_image(from: ImageRef, _from_layout: vk::ImageLayout, to: ImageRef, _to_layout: vk::ImageLayout; ImageCopy),
    copy_image2(CopyImageInfo2: from = src_image, to = dst_image)
    => |it| {
        let from = ImageBox::new(from, it.src_subresource, it.src_offset, in_blocks(from, it.extent));
        let to = ImageBox::new(to, it.dst_subresource, it.dst_offset, from.size);
        let pairs = from.grids().into_iter().zip(to.grids());
        pairs.map(|(from, to)| Transfer::CopyGrid { from, to }).chain(to.decodings())
    };

    resolve(from: ImageRef, _from_layout: vk::ImageLayout, to: ImageRef, _to_layout: vk::ImageLayout; ImageResolve),
    resolve2(ResolveImageInfo2: from = src_image, to = dst_image)
    => |it| image_parts(from, it.src_subresource).zip(image_parts(to, it.dst_subresource)).map(move |(from, to)| {
        let from = image_grid(&from, it.src_offset, it.extent);
        Transfer::Resolve { from, to: image_grid(&to, it.dst_offset, it.extent), format: to.layout.format }
    });

    blit(
        from: ImageRef, _from_layout: vk::ImageLayout, to: ImageRef, _to_layout: vk::ImageLayout;
        ImageBlit; filter: vk::Filter
    ),
    blit2(BlitImageInfo2: from = src_image, to = dst_image)
    => |it| image_parts(from, it.src_subresource).zip(image_parts(to, it.dst_subresource)).map(move |(from, to)| {
        let (from, to) = (blit_side(from, it.src_offsets), blit_side(to, it.dst_offsets));
        Transfer::Blit(Blit { from, to, linear: filter == vk::Filter::LINEAR })
    });
}

fn block_side(image: ImageRef) -> u32 {
    if image.is_compressed() { BLOCK_SIDE } else { 1 }
}

fn in_blocks(image: ImageRef, size: vk::Extent3D) -> [u32; 3] {
    [size.width.div_ceil(block_side(image)), size.height.div_ceil(block_side(image)), size.depth]
}

/// The box in an image that a copy reads or writes.
struct ImageBox<'a> {
    image: ImageRef<'a>,
    subresource: vk::ImageSubresourceLayers,
    /// In texels.
    at: [u32; 3],
    /// In blocks.
    size: [u32; 3],
}

impl<'a> ImageBox<'a> {
    fn new(image: ImageRef<'a>, subresource: vk::ImageSubresourceLayers, at: vk::Offset3D, size: [u32; 3]) -> Self {
        Self { image, subresource, at: [at.x, at.y, at.z].map(i32::cast_unsigned), size }
    }

    /// One for each aspect that is named.
    fn grids(&self) -> Vec<Grid> {
        let (parts, [x, y, z]) = (image_parts(self.image, self.subresource), self.at);
        let grid = |part: ImagePart| match self.image.blocks(part.level) {
            Some(Plane { range, layout }) => {
                let blocks = ImagePart { range, layout, level: 0, layers: part.layers };
                Grid::in_image(&blocks, [x / BLOCK_SIDE, y / BLOCK_SIDE, z], self.size)
            }
            None => Grid::in_image(&part, self.at, self.size),
        };
        parts.map(grid).collect()
    }

    /// What must follow a write, if the image is compressed.
    fn decodings(&self) -> Vec<Transfer> {
        let decoding = |(compression, texels)| {
            let part = image_part(texels, self.subresource);
            let extent = part.layout.level_extent(part.level);
            let [width, height] = [0, 1]
                .map(|axis| self.size[axis].saturating_mul(BLOCK_SIDE).min(extent[axis].saturating_sub(self.at[axis])));
            let to = Grid::in_image(&part, self.at, [width, height, self.size[2]]);
            Some(Transfer::Decode { from: self.grids().pop()?, to, compression })
        };
        self.image.decodings().filter_map(decoding).collect()
    }
}

/// One for each aspect that is named.
fn image_parts(image: ImageRef, subresource: vk::ImageSubresourceLayers) -> impl Iterator<Item = ImagePart> + use<> {
    image.planes(subresource.aspect_mask).into_iter().map(move |plane| image_part(plane, subresource))
}

fn image_part(Plane { range, layout }: Plane, subresource: vk::ImageSubresourceLayers) -> ImagePart {
    let layers = part(subresource.base_array_layer, subresource.layer_count, layout.layers);
    ImagePart { range, layout, level: subresource.mip_level, layers }
}

fn image_grid(part: &ImagePart, at: vk::Offset3D, size: vk::Extent3D) -> Grid {
    Grid::in_image(part, [at.x, at.y, at.z].map(i32::cast_unsigned), [size.width, size.height, size.depth])
}

/// Where `padded` has a zero, the image's region is packed tightly.
fn buffer_grid(buffer: BufferRef, offset: u64, padded: [u32; 2], image: &Grid) -> Grid {
    let [width, height] = [0, 1].map(|axis| u64::from(padded[axis].max(image.size[axis])));
    let texel = image.pitches[0];
    let pitches = [texel, texel * width, (texel * width).saturating_mul(height)];
    Grid { range: buffer.range(offset, vk::WHOLE_SIZE), size: image.size, pitches }
}

fn blit_side(image: ImagePart, corners: [vk::Offset3D; 2]) -> BlitSide {
    BlitSide { image, corners: corners.map(|corner| [corner.x, corner.y, corner.z]) }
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

fn clear(buffer: Commands, image: ImageRef, words: [u32; 4], count: u32, ranges: Items<vk::ImageSubresourceRange>) {
    for range in ranges.iter(count) {
        for plane in image.planes(range.aspect_mask) {
            let (part, pattern) = (plane.subresources(&range), clear_texel(plane.layout.format, words));
            let fill = |level| {
                let [start, end] = [part.layers.start, part.layers.end].map(|layer| plane.layout.offset(level, layer));
                Transfer::Fill { to: plane.range.slice(start, end.saturating_sub(start)), pattern: pattern.clone() }
            };
            record(buffer, part.levels.clone().map(fill));
        }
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
    clear(buffer, image, color.data().read(|words: In<[u32; 4]>| *words), count, ranges);
}

pub fn clear_depth_stencil(
    buffer: Commands,
    image: ImageRef,
    _: vk::ImageLayout,
    value: In<vk::ClearDepthStencilValue>,
    count: u32,
    ranges: Items<vk::ImageSubresourceRange>,
) {
    clear(buffer, image, [value.depth.to_bits(), value.stencil, 0, 0], count, ranges);
}
