//! Images and their views. Both tilings are the runtime's linear layout, whatever an image's `VkImageLayout`.

use std::ops::Range;
use std::sync::Arc;

use spirkit_raster::Surface;
use spirkit_runtime::BufferRange;
use spirkit_runtime::image::{Format, ImageLayout, ImageView, Numeric, Subresources, Swizzle};
use vulkanalia_sys::{self as vk, ImageAspectFlags as Aspects};

use crate::compressed::{BLOCK_SIDE, Compression};
use crate::ffi::{Allocator, In, Items, Out, Status};
use crate::memory::{self, Backing, DeviceMemory};
use crate::object::{Object, Shared};
use crate::output;
use crate::physical::formats;

/// Depth and stencil are kept apart, one after the other, so that each is an image as the engines know them.
pub struct Image {
    layout: Layout,
    pub backing: Backing,
}

impl Image {
    pub fn new(info: &vk::ImageCreateInfo) -> Status<Self> {
        let layout = Layout::new(info)?;
        Ok(Self { backing: Backing::new(layout.size)?, layout })
    }
}

#[derive(Default)]
struct Layout {
    planes: Vec<PlaneLayout>,
    /// Of a compressed image: its texels in each way that a view may decode them. The first is also its one plane.
    decodings: Vec<(Compression, PlaneLayout)>,
    /// Of a compressed image: each level, as an image whose texels are its blocks.
    blocks: Vec<PlaneLayout>,
    size: u64,
}

impl Layout {
    fn new(info: &vk::ImageCreateInfo) -> Status<Self> {
        let vk::Extent3D { width, height, depth } = info.extent;
        let (layers, levels, samples) = (info.array_layers, info.mip_levels, info.samples.bits());
        let mut this = Self::default();
        for format in plane_formats(info.format)? {
            let plane = this.place(ImageLayout { format, extent: [width, height, depth], layers, levels, samples });
            this.planes.push(plane);
        }
        if let Some((compression, _)) = Compression::of(info.format) {
            let texels = this.planes[0];
            this.decodings.push((compression, texels));
            if let Some(other) = compression.with_other_sign()
                && info.flags.contains(vk::ImageCreateFlags::MUTABLE_FORMAT)
            {
                let twin = this.place(texels.layout);
                this.decodings.push((other, twin));
            }
            for level in 0..levels.min(u32::BITS) {
                let [width, height, depth] = texels.layout.level_extent(level);
                let extent = [width.div_ceil(BLOCK_SIDE), height.div_ceil(BLOCK_SIDE), depth];
                let plane =
                    this.place(ImageLayout { format: compression.block_format(), extent, layers, levels: 1, samples });
                this.blocks.push(plane);
            }
        }
        Ok(this)
    }

    fn place(&mut self, layout: ImageLayout) -> PlaneLayout {
        let offset = self.size.checked_next_multiple_of(memory::ALIGNMENT).unwrap_or(u64::MAX);
        self.size = offset.saturating_add(layout.size());
        PlaneLayout { offset, layout }
    }
}

#[derive(Clone, Copy)]
struct PlaneLayout {
    offset: u64,
    layout: ImageLayout,
}

impl PlaneLayout {
    fn aspect(&self) -> Aspects {
        match self.layout.format {
            format if format.is_depth() => Aspects::DEPTH,
            format if format.is_stencil() => Aspects::STENCIL,
            _ => Aspects::COLOR,
        }
    }
}

/// The colour, the depth or the stencil of an image.
#[derive(Clone)]
pub struct Plane {
    pub range: BufferRange,
    pub layout: ImageLayout,
}

impl Plane {
    pub fn subresources(&self, range: &vk::ImageSubresourceRange) -> Subresources {
        Subresources {
            levels: part(range.base_mip_level, range.level_count, self.layout.levels),
            layers: part(range.base_array_layer, range.layer_count, self.layout.layers),
        }
    }

    /// One level of a volume, as an array whose layers are its slices.
    fn slices(&self, level: u32) -> Self {
        let [width, height, layers] = self.layout.level_extent(level);
        let layout = ImageLayout { extent: [width, height, 1], layers, levels: 1, ..self.layout };
        Self { range: self.range.slice(self.layout.offset(level, 0), layout.size()), layout }
    }
}

impl Object<Image> {
    /// Of all its planes.
    pub fn range(&self) -> BufferRange {
        self.backing.range(self.label())
    }

    pub fn planes(&self, aspects: Aspects) -> Vec<Plane> {
        self.layout.planes.iter().filter(|it| aspects.contains(it.aspect())).map(|it| self.plane(it)).collect()
    }

    fn plane(&self, &PlaneLayout { offset, layout }: &PlaneLayout) -> Plane {
        Plane { range: self.range().slice(offset, layout.size()), layout }
    }

    pub fn is_compressed(&self) -> bool {
        !self.layout.decodings.is_empty()
    }

    pub fn decodings(&self) -> impl Iterator<Item = (Compression, Plane)> {
        self.layout.decodings.iter().map(|(compression, texels)| (*compression, self.plane(texels)))
    }

    pub fn blocks(&self, level: u32) -> Option<Plane> {
        self.layout.blocks.get(level as usize).map(|it| self.plane(it))
    }
}

/// `count` may be `REMAINING_MIP_LEVELS` or `REMAINING_ARRAY_LAYERS`.
pub fn part(first: u32, count: u32, total: u32) -> Range<u32> {
    first..first.saturating_add(count).min(total)
}

fn plane_formats(format: vk::Format) -> Status<Vec<Format>> {
    formats::planes(format).map_or_else(|| output::fail(format_args!("the format {format:?} is not supported")), Ok)
}

/// The bytes of a texel that is cleared to the four words of a `VkClearValue`.
pub fn clear_texel(format: Format, words: [u32; 4]) -> Vec<u8> {
    let [first, second, third, fourth] = words.map(u64::from);
    let components = if format.is_stencil() {
        [second & 0xff; 4]
    } else if format.scalar().bits == 64 {
        [first | second << 32, third | fourth << 32, 0, 0]
    } else if format.numeric() == Numeric::Uint {
        // Encoding would clamp them, and a clear keeps their low bits.
        let low_bits = format.channels().map(|channel| channel.map_or(0, |it| u32::MAX >> (32 - it.bits)));
        std::array::from_fn(|at| (words[at] & low_bits[at]).into())
    } else {
        [first, second, third, fourth]
    };
    let mut texel = vec![0; format.size() as usize];
    format.encode(components, &mut texel);
    texel
}

pub fn create(_: vk::Device, info: In<vk::ImageCreateInfo>, _: Allocator, image: Out<vk::Image>) -> Status {
    image.create(Image::new(&info)?)
}

pub fn requirements(_: vk::Device, image: &Object<Image>, answer: Out<vk::MemoryRequirements>) {
    answer.set(image.backing.requirements());
}

pub fn requirements2(_: vk::Device, info: In<vk::ImageMemoryRequirementsInfo2>, answer: Out<vk::MemoryRequirements2>) {
    memory::answer_requirements(get!(info.image).backing.requirements(), answer);
}

pub fn planned_requirements(
    _: vk::Device,
    info: In<vk::DeviceImageMemoryRequirements>,
    answer: Out<vk::MemoryRequirements2>,
) {
    let planned = get!(info.create_info);
    let size = Layout::new(&planned).map_or(0, |layout| layout.size);
    memory::answer_requirements(memory::requirements(size), answer);
}

pub fn bind(_: vk::Device, image: &Object<Image>, memory: Shared<DeviceMemory>, offset: u64) -> Status {
    image.backing.bind(&memory, offset)
}

pub fn bind_all(_: vk::Device, count: u32, infos: Items<vk::BindImageMemoryInfo>) -> Status {
    infos.iter(count).try_for_each(|info| {
        let presentable = chained!(info, BindImageMemorySwapchainInfoKHR)
            .and_then(|it| optional!(it.swapchain)?.memory(it.image_index));
        get!(info.image).backing.bind(&presentable.unwrap_or_else(|| get!(info.memory)), info.memory_offset)
    })
}

pub fn subresource_layout(
    _: vk::Device,
    image: &Object<Image>,
    part: In<vk::ImageSubresource>,
    answer: Out<vk::SubresourceLayout>,
) {
    let planes = &image.layout.planes;
    let plane = planes.iter().find(|plane| plane.aspect() == part.aspect_mask).unwrap_or(&planes[0]);
    let [_, row_pitch, depth_pitch, array_pitch] = plane.layout.pitches(part.mip_level);
    let offset = plane.offset + plane.layout.offset(part.mip_level, part.array_layer);
    answer.set(vk::SubresourceLayout { offset, size: array_pitch, row_pitch, array_pitch, depth_pitch });
}

/// Of an image or a buffer.
pub struct View {
    pub in_shaders: Arc<ImageView>,
    pub surfaces: Surfaces,
}

/// A view as an attachment, which has all of its image's aspects whichever it names.
#[derive(Default)]
pub struct Surfaces {
    pub color: Option<Surface>,
    pub depth: Option<Surface>,
    pub stencil: Option<Surface>,
}

fn swizzle(components: vk::ComponentMapping) -> [Swizzle; 4] {
    let given = [components.r, components.g, components.b, components.a];
    std::array::from_fn(|at| match given[at] {
        vk::ComponentSwizzle::ZERO => Swizzle::Zero,
        vk::ComponentSwizzle::ONE => Swizzle::One,
        vk::ComponentSwizzle::R => Swizzle::R,
        vk::ComponentSwizzle::G => Swizzle::G,
        vk::ComponentSwizzle::B => Swizzle::B,
        vk::ComponentSwizzle::A => Swizzle::A,
        _ => Swizzle::IDENTITY[at],
    })
}

fn view_plane(mut plane: Plane, info: &vk::ImageViewCreateInfo) -> Option<ImageView> {
    let mut range = info.subresource_range;
    if plane.layout.extent[2] > 1 && info.view_type != vk::ImageViewType::_3D {
        plane = plane.slices(range.base_mip_level);
        range.base_mip_level = 0;
    }
    ImageView::new(&plane.range, &plane.layout, plane.subresources(&range), swizzle(info.components))
}

pub fn create_view(_: vk::Device, info: In<vk::ImageViewCreateInfo>, _: Allocator, view: Out<vk::ImageView>) -> Status {
    let (image, color_format) = (get!(info.image), plane_formats(info.format)?[0]);
    let compression = Compression::of(info.format).map(|it| it.0);
    let decoded = image.decodings().find(|it| Some(it.0) == compression).map(|it| it.1);
    if decoded.is_none() && (compression.is_some() || image.is_compressed()) {
        return output::fail(format_args!("this image was not made for a view as {:?}", info.format));
    }
    let of = |aspects: Aspects| {
        let own = image.planes(aspects).into_iter().next()?;
        let mut plane = decoded.clone().unwrap_or(own);
        if aspects == Aspects::COLOR {
            plane.layout.format = color_format;
        }
        view_plane(plane, &info)
    };
    let Some(in_shaders) = of(info.subresource_range.aspect_mask) else {
        return output::fail("an image view reaches outside its image, or outside the memory that it is bound to");
    };
    let [color, depth, stencil] = [Aspects::COLOR, Aspects::DEPTH, Aspects::STENCIL].map(|it| Surface::of(&of(it)?));
    view.create(View { in_shaders: in_shaders.into(), surfaces: Surfaces { color, depth, stencil } })
}

pub fn create_buffer_view(
    _: vk::Device,
    info: In<vk::BufferViewCreateInfo>,
    _: Allocator,
    view: Out<vk::BufferView>,
) -> Status {
    let range = get!(info.buffer).range(info.offset, info.range);
    let in_shaders = ImageView::texel_buffer(&range, plane_formats(info.format)?[0]).into();
    view.create(View { in_shaders, surfaces: Surfaces::default() })
}
