//! A draw as a render pass of its own, whose attachments are loaded and stored.

use std::time::{Duration, Instant};

use spirkit_job::image::ImageLayout;
use spirkit_job::{Attachment, DrawPass, Error, Job, MemoryId, ShaderStage};
use spirkit_spirv::Dim;
use vulkanalia_sys::{self as vk, ImageAspectFlags as Aspects};

use crate::api::vulkan_format;
use crate::buffer::Buffer;
use crate::context::Context;
use crate::image::{self, GENERAL, Image};
use crate::needs::Needs;
use crate::objects::Objects;
use crate::printing::Log;
use crate::program::{Arguments, Stage};
use crate::resource::Resource;
use crate::sets::Sets;
use crate::{fixed_function, requirements};

const STAGES: [vk::ShaderStageFlags; 2] = [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT];

pub struct Drawing {
    pub pipeline: vk::Pipeline,
    pub arguments: Arguments,
    pub begin: vk::RenderPassBeginInfo,
    /// One for each attribute.
    pub vertices: Vec<vk::Buffer>,
    pub indices: Option<(vk::Buffer, vk::IndexType)>,
    pub joined: Option<Joined>,
    pub compile_time: Duration,
}

fn stages(pass: &DrawPass) -> impl Iterator<Item = &ShaderStage> {
    [&pass.vertex].into_iter().chain(&pass.fragment)
}

impl Drawing {
    /// Of each stage. It refuses what the device cannot draw.
    pub fn needs(context: &Context, pass: &DrawPass) -> Result<Vec<Needs>, Error> {
        if !context.physical.can_draw {
            return Err(context.lacks("a queue that draws"));
        }
        if stages(pass).any(Log::is_needed) {
            return Err(Error::Unsupported("on a Vulkan device only a compute shader can print".into()));
        }
        let limits = &context.physical.limits;
        context.limit(pass.colors.len() as u64, limits.max_color_attachments, "colour attachments")?;
        context.limit(pass.size[0].into(), limits.max_framebuffer_width, "pixels across a picture")?;
        context.limit(pass.size[1].into(), limits.max_framebuffer_height, "pixels down a picture")?;
        fixed_function::check_state(context, pass)?;
        stages(pass).try_for_each(|stage| requirements::check_module(context, stage))?;
        stages(pass).map(|stage| Needs::of(stage, &pass.bindings)).collect()
    }

    pub fn new(
        objects: &mut Objects,
        (job, pass): (&Job, &DrawPass),
        needs: &[Needs],
        resources: &[Resource],
        push_constants: &[u8],
    ) -> Result<Self, Error> {
        let (both, modules) = (STAGES[0] | STAGES[1], stages(pass).map(|stage| &*stage.module).collect::<Vec<_>>());
        let sets = Sets::new(objects, &pass.bindings, both, &modules, resources)?;
        let push_bytes = needs.iter().map(|it| it.push_constant_bytes).max().unwrap_or(0);
        let arguments = Arguments::new(objects, both, sets, push_constants, push_bytes)?;

        let joined = pass
            .depth
            .zip(pass.stencil)
            .map(|planes| Joined::new(objects, job, planes.into(), resources))
            .transpose()?;
        let mut attachments = Attachments { objects, resources, descriptions: Vec::new(), views: Vec::new() };
        let begin = attachments.render_pass(pass, joined.as_ref())?;
        let samples = attachments.descriptions.first().map_or(1, |first| first.samples.bits());

        let started = Instant::now();
        let shaders = stages(pass).zip(needs).map(|(stage, needs)| Stage::new(objects, stage, needs));
        let shaders = shaders.collect::<Result<Vec<_>, _>>()?;
        let described: Vec<_> = shaders.iter().zip(STAGES).map(|(shader, stage)| shader.describe(stage)).collect();
        let rest = vk::GraphicsPipelineCreateInfo {
            stage_count: described.len() as u32,
            stages: described.as_ptr(),
            layout: arguments.layout,
            render_pass: begin.render_pass,
            ..Default::default()
        };
        let pipeline = fixed_function::pipeline(objects, pass, samples, rest)?;

        let buffer = |id: MemoryId| match resources[id.index()] {
            Resource::Buffer(buffer) => Ok(buffer.handle),
            _ => Err(Error::Unsupported(format!(
                "Vulkan cannot use the image `{}` as a buffer too",
                job.memories[id].label
            ))),
        };
        let vertices = pass.state.attributes.iter().map(|it| buffer(pass.vertex_buffers[it.buffer as usize]));
        let indices = match pass.indices {
            Some((id, 1)) => Some((buffer(id)?, vk::IndexType::UINT8)),
            Some((id, 2)) => Some((buffer(id)?, vk::IndexType::UINT16)),
            Some((id, _)) => Some((buffer(id)?, vk::IndexType::UINT32)),
            None => None,
        };
        let vertices = vertices.collect::<Result<_, _>>()?;
        Ok(Self { pipeline, arguments, begin, vertices, indices, joined, compile_time: started.elapsed() })
    }
}

/// A job keeps depth and stencil apart, and Vulkan wants them in one image.
pub struct Joined {
    pub image: Image,
    format: vk::Format,
    planes: [(Buffer, ImageLayout); 2],
}

impl Joined {
    fn new(objects: &mut Objects, job: &Job, planes: [Attachment; 2], resources: &[Resource]) -> Result<Self, Error> {
        const LIMITS: &str =
            "on a Vulkan device, an image of both depth and stencil has one level and one sample, and is not sampled";
        let plane = |it: Attachment| match (resources[it.memory.index()], job.memories[it.memory].image) {
            (Resource::Buffer(buffer), Some(layout)) if (layout.levels, layout.samples) == (1, 1) => {
                Ok((buffer, layout))
            }
            _ => Err(Error::Unsupported(LIMITS.into())),
        };
        let planes = [plane(planes[0])?, plane(planes[1])?];
        let depth = planes[0].1;
        let format = match vulkan_format(depth.format) {
            vk::Format::D16_UNORM => vk::Format::D16_UNORM_S8_UINT,
            vk::Format::X8_D24_UNORM_PACK32 => vk::Format::D24_UNORM_S8_UINT,
            _ => vk::Format::D32_SFLOAT_S8_UINT,
        };
        let info = image::describe(&depth, Dim::Dim2D, vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT);
        let image = Image::new(objects, depth, Dim::Dim2D, &vk::ImageCreateInfo { format, ..info })?;
        Ok(Self { image, format, planes })
    }

    pub fn subresources(&self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange { aspect_mask: Aspects::DEPTH | Aspects::STENCIL, ..self.image.subresources(0) }
    }

    /// Each buffer, with the aspect of the image that it stands for.
    pub fn planes(&self) -> impl Iterator<Item = (Buffer, Image)> {
        self.planes.iter().map(|&(buffer, layout)| (buffer, Image { layout, ..self.image }))
    }
}

struct Attachments<'a> {
    objects: &'a mut Objects,
    resources: &'a [Resource],
    descriptions: Vec<vk::AttachmentDescription>,
    views: Vec<vk::ImageView>,
}

impl Attachments<'_> {
    fn add(&mut self, place: Option<(MemoryId, u32)>) -> Result<vk::AttachmentReference, Error> {
        let Some((memory, level)) = place else {
            return Ok(vk::AttachmentReference { attachment: vk::ATTACHMENT_UNUSED, layout: GENERAL });
        };
        let Resource::Image(image) = self.resources[memory.index()] else { unreachable!("the job was checked") };
        self.add_image(image, vulkan_format(image.layout.format), image.subresources(level))
    }

    fn add_image(
        &mut self,
        image: Image,
        format: vk::Format,
        from: vk::ImageSubresourceRange,
    ) -> Result<vk::AttachmentReference, Error> {
        let subresource_range = vk::ImageSubresourceRange { level_count: 1, layer_count: 1, ..from };
        let view_type = vk::ImageViewType::_2D;
        let info =
            vk::ImageViewCreateInfo { image: image.handle, view_type, format, subresource_range, ..Default::default() };
        let api = &self.objects.context.api;
        let (create, destroy) = (api.create_image_view, api.destroy_image_view);
        // SAFETY: the image has this level.
        self.views.push(unsafe { self.objects.create(create, destroy, &info, "view an attachment") }?);
        self.descriptions.push(vk::AttachmentDescription {
            format,
            samples: vk::SampleCountFlags::from_bits_truncate(image.layout.samples),
            load_op: vk::AttachmentLoadOp::LOAD,
            store_op: vk::AttachmentStoreOp::STORE,
            stencil_load_op: vk::AttachmentLoadOp::LOAD,
            stencil_store_op: vk::AttachmentStoreOp::STORE,
            initial_layout: GENERAL,
            final_layout: GENERAL,
            ..Default::default()
        });
        Ok(vk::AttachmentReference { attachment: self.views.len() as u32 - 1, layout: GENERAL })
    }

    fn render_pass(&mut self, pass: &DrawPass, joined: Option<&Joined>) -> Result<vk::RenderPassBeginInfo, Error> {
        let place = |attachment: Option<Attachment>| attachment.map(|it| (it.memory, it.level));
        let colors = pass.colors.iter().map(|&it| self.add(place(it))).collect::<Result<Vec<_>, _>>()?;
        let depth_stencil = match joined {
            Some(joined) => self.add_image(joined.image, joined.format, joined.subresources())?,
            None => self.add(place(pass.depth.or(pass.stencil)))?,
        };
        let resolved = pass.colors.iter().map(|it| it.and_then(|it| it.resolve).map(|memory| (memory, 0)));
        let resolves = resolved.map(|place| self.add(place)).collect::<Result<Vec<_>, _>>()?;
        let subpass = vk::SubpassDescription {
            color_attachment_count: colors.len() as u32,
            color_attachments: colors.as_ptr(),
            resolve_attachments: resolves.as_ptr(),
            depth_stencil_attachment: &depth_stencil,
            ..Default::default()
        };
        let (context, attachment_count) = (self.objects.context.clone(), self.views.len() as u32);
        let (api, attachments, [width, height]) = (&context.api, self.descriptions.as_ptr(), pass.size);
        let info = vk::RenderPassCreateInfo {
            attachment_count,
            attachments,
            subpass_count: 1,
            subpasses: &subpass,
            ..Default::default()
        };
        // SAFETY: all that the infos point at outlives the calls, and there is a view for each description.
        unsafe {
            let render_pass =
                self.objects.create(api.create_render_pass, api.destroy_render_pass, &info, "create a render pass")?;
            let attachments = self.views.as_ptr();
            let info = vk::FramebufferCreateInfo {
                render_pass,
                attachment_count,
                attachments,
                width,
                height,
                layers: 1,
                ..Default::default()
            };
            let framebuffer =
                self.objects.create(api.create_framebuffer, api.destroy_framebuffer, &info, "create a framebuffer")?;
            Ok(vk::RenderPassBeginInfo {
                render_pass,
                framebuffer,
                render_area: fixed_function::area(pass.size),
                ..Default::default()
            })
        }
    }
}
