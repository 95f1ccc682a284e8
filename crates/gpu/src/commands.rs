//! Records command buffers.

use std::{ptr, slice};

use spirkit_job::{DrawPass, Error};
use vulkanalia_sys::{self as vk, AccessFlags as Access, PipelineStageFlags as Stages};

use crate::api::{DeviceCommands, check};
use crate::buffer::Buffer;
use crate::draw::Drawing;
use crate::image::{GENERAL, Image};
use crate::objects::Objects;
use crate::program::{Arguments, Program};

const ANY_ACCESS: Access = Access::MEMORY_READ.union(Access::MEMORY_WRITE);

/// Of a copy, as seen from the resource that the shader uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
}

/// A command buffer that sees all earlier writes, and whose own writes the host sees.
pub fn record(objects: &mut Objects, body: impl FnOnce(&Recorder)) -> Result<vk::CommandBuffer, Error> {
    let (context, mut handle) = (objects.context.clone(), Default::default());
    let api = &context.api;
    let info = vk::CommandPoolCreateInfo { queue_family_index: context.physical.queue_family, ..Default::default() };
    // SAFETY: the infos point at nothing. The command buffer is new, and is begun and ended once.
    unsafe {
        let command_pool = objects.create(api.create_command_pool, api.destroy_command_pool, &info, "create a pool")?;
        let info = vk::CommandBufferAllocateInfo { command_pool, command_buffer_count: 1, ..Default::default() };
        check((api.allocate_commands)(context.device, &info, &mut handle), "allocate commands")?;
        check((api.begin_commands)(handle, &Default::default()), "record commands")?;
        let recorder = Recorder { api, handle };
        recorder.barrier();
        body(&recorder);
        recorder.barrier_to(Stages::HOST, Access::HOST_READ, &[]);
        check((api.end_commands)(handle), "record commands")?;
    }
    Ok(handle)
}

/// An open command buffer. All that it is given must belong to the same [`Objects`], and so live as long as it does.
pub struct Recorder<'a> {
    api: &'a DeviceCommands,
    handle: vk::CommandBuffer,
}

impl Recorder<'_> {
    fn barrier_to(&self, stages: Stages, dst_access_mask: Access, images: &[vk::ImageMemoryBarrier]) {
        let memory = vk::MemoryBarrier { src_access_mask: Access::MEMORY_WRITE, dst_access_mask, ..Default::default() };
        let (barrier, all, flags) = (self.api.barrier, Stages::ALL_COMMANDS, Default::default());
        // SAFETY: each count is that of the list beside it.
        unsafe {
            barrier(self.handle, all, stages, flags, 1, &memory, 0, ptr::null(), images.len() as u32, images.as_ptr())
        }
    }

    /// Orders everything before it and everything after it.
    pub fn barrier(&self) {
        self.barrier_to(Stages::ALL_COMMANDS, ANY_ACCESS, &[]);
    }

    /// Drops an image's contents, and leaves it in the general layout.
    pub fn discard(&self, image: vk::Image, range: vk::ImageSubresourceRange) {
        let change = vk::ImageMemoryBarrier {
            src_access_mask: Access::MEMORY_WRITE,
            dst_access_mask: ANY_ACCESS,
            old_layout: vk::ImageLayout::UNDEFINED,
            new_layout: GENERAL,
            src_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
            dst_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
            image,
            subresource_range: range,
            ..Default::default()
        };
        self.barrier_to(Stages::ALL_COMMANDS, ANY_ACCESS, slice::from_ref(&change));
    }

    /// `staging` has room for all of `buffer` at `offset`.
    pub fn copy_buffer(&self, staging: &Buffer, offset: u64, buffer: &Buffer, direction: Direction) {
        let ((from, src_offset), (to, dst_offset)) = match direction {
            Direction::In => ((staging, offset), (buffer, 0)),
            Direction::Out => ((buffer, 0), (staging, offset)),
        };
        let region = vk::BufferCopy { src_offset, dst_offset, size: buffer.len };
        if region.size > 0 {
            // SAFETY: the region lies inside both.
            unsafe { (self.api.copy_buffer)(self.handle, from.handle, to.handle, 1, &region) }
        }
    }

    /// `staging` has room for each level of `image` at its offset. The image has one sample.
    pub fn copy_image(&self, staging: &Buffer, offsets: &[u64], image: &Image, direction: Direction) {
        let (Self { api, handle }, regions) = (self, image.regions(offsets));
        let (count, regions) = (regions.len() as u32, regions.as_ptr());
        // SAFETY: the regions lie inside both.
        unsafe {
            match direction {
                Direction::In => {
                    (api.copy_buffer_to_image)(*handle, staging.handle, image.handle, GENERAL, count, regions)
                }
                Direction::Out => {
                    (api.copy_image_to_buffer)(*handle, image.handle, GENERAL, staging.handle, count, regions)
                }
            }
        }
    }

    pub fn clear_buffer(&self, buffer: &Buffer) {
        // SAFETY: every buffer can be copied to.
        unsafe { (self.api.fill_buffer)(self.handle, buffer.handle, 0, vk::WHOLE_SIZE, 0) }
    }

    pub fn clear_image(&self, image: &Image) {
        let all = image.subresources(0);
        // SAFETY: every image can be copied to, and the command suits its aspect.
        unsafe {
            if all.aspect_mask == vk::ImageAspectFlags::COLOR {
                (self.api.clear_color)(self.handle, image.handle, GENERAL, &Default::default(), 1, &all);
            } else {
                (self.api.clear_depth)(self.handle, image.handle, GENERAL, &Default::default(), 1, &all);
            }
        }
    }

    fn bind(&self, point: vk::PipelineBindPoint, pipeline: vk::Pipeline, arguments: &Arguments) {
        let (&Self { api, handle }, &Arguments { stages, layout, ref sets, push_constants: ref push }) =
            (self, arguments);
        let (offsets, sets) = (&sets.dynamic_offsets, &sets.sets);
        // SAFETY: the sets and constants suit the layout, and each count is that of the slice beside it.
        unsafe {
            (api.bind_pipeline)(handle, point, pipeline);
            if !sets.is_empty() {
                let (count, shifts) = (sets.len() as u32, offsets.len() as u32);
                (api.bind_sets)(handle, point, layout, 0, count, sets.as_ptr(), shifts, offsets.as_ptr());
            }
            if !push.is_empty() {
                (api.push_constants)(handle, layout, stages, 0, push.len() as u32, push.as_ptr().cast());
            }
        }
    }

    pub fn dispatch(&self, program: &Program) {
        self.bind(vk::PipelineBindPoint::COMPUTE, program.pipeline, &program.arguments);
        let [x, y, z] = program.groups;
        // SAFETY: a compute pipeline is bound, with all that it uses.
        unsafe { (self.api.dispatch)(self.handle, x, y, z) }
    }

    pub fn draw(&self, pass: &DrawPass, drawing: &Drawing) {
        let (&Self { api, handle }, &DrawPass { first, count, first_instance, instances, .. }) = (self, pass);
        if let Some(joined) = &drawing.joined {
            self.discard(joined.image.handle, joined.subresources());
            joined.planes().for_each(|(buffer, plane)| self.copy_image(&buffer, &[0], &plane, Direction::In));
            self.barrier();
        }
        // SAFETY: the pipeline was made for this render pass, and the buffers for these uses.
        unsafe {
            (api.begin_render_pass)(handle, &drawing.begin, vk::SubpassContents::INLINE);
            self.bind(vk::PipelineBindPoint::GRAPHICS, drawing.pipeline, &drawing.arguments);
            (0..)
                .zip(&drawing.vertices)
                .for_each(|(number, buffer)| (api.bind_vertices)(handle, number, 1, buffer, &0));
            match drawing.indices {
                Some((buffer, ty)) => {
                    (api.bind_indices)(handle, buffer, 0, ty);
                    (api.draw_indexed)(handle, count, instances, 0, first as i32, first_instance);
                }
                None => (api.draw)(handle, count, instances, first, first_instance),
            }
            (api.end_render_pass)(handle);
        }
        if let Some(joined) = &drawing.joined {
            self.barrier();
            joined.planes().for_each(|(buffer, plane)| self.copy_image(&buffer, &[0], &plane, Direction::Out));
        }
    }
}
