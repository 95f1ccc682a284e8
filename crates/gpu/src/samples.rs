//! Fills and reads multisampled images, which Vulkan cannot copy to or from a buffer: a shader moves their bits.

use std::sync::Arc;

use spirkit_job::image::{Format, ImageLayout};
use spirkit_job::{Binding, ComputePass, Descriptor, Error, MemoryId, ShaderStage, View};
use spirkit_spirv::{Capability, Dim, ImageFormat};
use vulkanalia_sys as vk;

use crate::api::vulkan_format;
use crate::buffer::{Buffer, Placement};
use crate::commands::{Direction, Recorder};
use crate::context::Context;
use crate::image::Image;
use crate::needs::Needs;
use crate::objects::Objects;
use crate::program::Program;
use crate::resource::Resource;

const SHADER: &str = include_str!("samples.spvasm");

/// A format that shows the texels of others of its size as plain bits.
#[derive(Clone, Copy)]
pub struct RawFormat(ImageFormat, Format);

impl RawFormat {
    fn of(format: Format) -> Option<Self> {
        use ImageFormat as Declared;
        let all = [Declared::R8ui, Declared::R16ui, Declared::R32ui, Declared::Rg32ui, Declared::Rgba32ui];
        let mut all = all.into_iter().filter_map(|declared| Some(Self(declared, Format::from_spirv(declared)?)));
        all.find(|raw| raw.1.size() == format.size() && !format.is_depth() && !format.is_stencil())
    }
}

/// For a multisampled image that the shader can reach on this device: how to make it, and how to view it.
pub fn copyable(
    context: &Context,
    layout: &ImageLayout,
    info: &vk::ImageCreateInfo,
) -> Option<(vk::ImageCreateInfo, RawFormat)> {
    if layout.samples == 1 {
        return None;
    }
    let raw = RawFormat::of(layout.format)?;
    let (flags, usage) = (info.flags | vk::ImageCreateFlags::MUTABLE_FORMAT, info.usage | vk::ImageUsageFlags::STORAGE);
    let info = vk::ImageCreateInfo { flags, usage, ..*info };
    let is_offered = context.features.allows(Capability::StorageImageMultisample)
        && context.format_properties(raw.1).buffer_features.contains(vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER)
        && context.image_limits(&info).is_some()
        && context.image_limits(&vk::ImageCreateInfo { format: vulkan_format(raw.1), ..info }).is_some();
    if is_offered { Some((info, raw)) } else { None }
}

pub struct SampleCopier {
    /// The image's bytes, as a job lays them out.
    pub buffer: Buffer,
    fill: Program,
    read: Program,
}

impl SampleCopier {
    pub fn new(objects: &mut Objects, image: Image, RawFormat(declared, format): RawFormat) -> Result<Self, Error> {
        let layout = ImageLayout { format, ..image.layout };
        let buffer =
            Buffer::new(objects, layout.size(), vk::BufferUsageFlags::STORAGE_TEXEL_BUFFER, Placement::Device)?;
        let resources = [Resource::Image(Image { layout, ..image }), Resource::Buffer(buffer)];
        let view = View { memory: MemoryId::from_index(0), dim: Dim::Dim2D, arrayed: true, base_level: 0 };
        let descriptors = [
            Descriptor::Image { view, storage: true, sampler: None },
            Descriptor::TexelBuffer { range: MemoryId::from_index(1).into(), storage: true, format },
        ];

        let text = SHADER.replace("FORMAT", &declared.to_string());
        let stage = ShaderStage::new(Arc::new(spirkit_text::assemble(text, &Default::default())?.into_module()?));
        let mut pass = ComputePass::new(stage, [layout.extent[0], layout.extent[1], layout.layers]);
        pass.bindings = (0..).zip(descriptors).map(|(binding, it)| (Binding { set: 0, binding }, vec![it])).collect();
        let mut program = |into_image: bool| {
            pass.stage.specialization = [(0, layout.samples.into()), (1, into_image.into())].into();
            Program::new(objects, &pass, &Needs::of(&pass.stage, &pass.bindings)?, &resources, &[])
        };
        Ok(Self { buffer, fill: program(true)?, read: program(false)? })
    }

    /// Records the copy between the image and the buffer.
    pub fn record(&self, commands: &Recorder, direction: Direction) {
        commands.dispatch(if direction == Direction::In { &self.fill } else { &self.read });
    }
}
