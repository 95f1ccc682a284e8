//! Images and their views. Both tilings are the runtime's linear layout, whatever an image's `VkImageLayout`.

use std::ops::Range;
use std::sync::Arc;

use spirkit_runtime::BufferRange;
use spirkit_runtime::image::{Format, ImageLayout, ImageView, Subresources, Swizzle};
use vulkanalia_sys::{self as vk, ImageAspectFlags as Aspects};

use crate::ffi::{Allocator, In, Items, Out, Status};
use crate::memory::{self, Backing, DeviceMemory};
use crate::object::{Object, Shared};
use crate::output;
use crate::physical::formats;

/// Depth and stencil are kept apart, one after the other, so that each is an image as the engines know them.
pub struct Image {
    planes: Vec<PlaneLayout>,
    backing: Backing,
}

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

    fn end(&self) -> u64 {
        self.offset.saturating_add(self.layout.size())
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
        let chosen = self.planes.iter().filter(|plane| aspects.contains(plane.aspect()));
        chosen.map(|it| Plane { range: self.range().slice(it.offset, it.layout.size()), layout: it.layout }).collect()
    }
}

/// `count` may be `REMAINING_MIP_LEVELS` or `REMAINING_ARRAY_LAYERS`.
pub fn part(first: u32, count: u32, total: u32) -> Range<u32> {
    first..first.saturating_add(count).min(total)
}

fn plane_formats(format: vk::Format) -> Status<Vec<Format>> {
    formats::planes(format).map_or_else(|| output::fail(format_args!("the format {format:?} is not supported")), Ok)
}

fn plane_layouts(info: &vk::ImageCreateInfo) -> Status<Vec<PlaneLayout>> {
    let vk::Extent3D { width, height, depth } = info.extent;
    let (layers, levels, samples) = (info.array_layers, info.mip_levels, info.samples.bits());
    let mut planes: Vec<PlaneLayout> = Vec::new();
    for format in plane_formats(info.format)? {
        let offset = size(&planes).checked_next_multiple_of(memory::ALIGNMENT).unwrap_or(u64::MAX);
        let layout = ImageLayout { format, extent: [width, height, depth], layers, levels, samples };
        planes.push(PlaneLayout { offset, layout });
    }
    Ok(planes)
}

fn size(planes: &[PlaneLayout]) -> u64 {
    planes.last().map_or(0, PlaneLayout::end)
}

pub fn create(_: vk::Device, info: In<vk::ImageCreateInfo>, _: Allocator, image: Out<vk::Image>) -> Status {
    let planes = plane_layouts(&info)?;
    image.create(Image { backing: Backing::new(size(&planes))?, planes })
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
    let size = plane_layouts(&planned).map_or(0, |planes| size(&planes));
    memory::answer_requirements(memory::requirements(size), answer);
}

pub fn bind(_: vk::Device, image: &Object<Image>, memory: Shared<DeviceMemory>, offset: u64) -> Status {
    image.backing.bind(&memory, offset)
}

pub fn bind_all(_: vk::Device, count: u32, infos: Items<vk::BindImageMemoryInfo>) -> Status {
    infos.iter(count).try_for_each(|info| get!(info.image).backing.bind(&get!(info.memory), info.memory_offset))
}

pub fn subresource_layout(
    _: vk::Device,
    image: &Object<Image>,
    part: In<vk::ImageSubresource>,
    answer: Out<vk::SubresourceLayout>,
) {
    let plane = image.planes.iter().find(|plane| plane.aspect() == part.aspect_mask).unwrap_or(&image.planes[0]);
    let [_, row_pitch, depth_pitch, array_pitch] = plane.layout.pitches(part.mip_level);
    let offset = plane.offset + plane.layout.offset(part.mip_level, part.array_layer);
    answer.set(vk::SubresourceLayout { offset, size: array_pitch, row_pitch, array_pitch, depth_pitch });
}

/// Of an image or a buffer.
pub struct View(pub Arc<ImageView>);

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
    let aspects = info.subresource_range.aspect_mask;
    let mut plane = get!(info.image).planes(aspects).into_iter().next();
    if let Some(plane) = &mut plane
        && aspects == Aspects::COLOR
    {
        plane.layout.format = plane_formats(info.format)?[0];
    }
    match plane.and_then(|plane| view_plane(plane, &info)) {
        Some(found) => view.create(View(found.into())),
        None => output::fail("an image view reaches outside its image, or outside the memory that it is bound to"),
    }
}

pub fn create_buffer_view(
    _: vk::Device,
    info: In<vk::BufferViewCreateInfo>,
    _: Allocator,
    view: Out<vk::BufferView>,
) -> Status {
    let range = get!(info.buffer).range(info.offset, info.range);
    view.create(View(ImageView::texel_buffer(&range, plane_formats(info.format)?[0]).into()))
}
