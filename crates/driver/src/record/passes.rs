//! Beginning and ending passes, and clearing within them.

use std::sync::Arc;

use vulkanalia_sys as vk;

use super::{Commands, Recorder};
use crate::ffi::{Ignored, In, Items};
use crate::graphics::framebuffer::Instance;
use crate::graphics::{rect, rendering};
use crate::lock;
use crate::run::{Clear, Command};

impl Recorder {
    /// A pass's dependencies count as barriers on both sides of each subpass.
    fn pass_dependencies(&mut self) {
        if let Some(instance) = &self.render_pass {
            self.commands.push(Command::Barrier(instance.pass.dependencies.clone()));
        }
    }

    fn begin_subpass(&mut self) {
        self.pass_dependencies();
        let targets = self.render_pass.as_mut().map(Instance::next_subpass).unwrap_or_default();
        for (number, target) in targets.into_iter().enumerate() {
            if number > 0 {
                self.commands.push(Command::EndPass);
            }
            self.commands.push(Command::BeginPass(target.into()));
        }
    }
}

pub fn begin(buffer: Commands, info: In<vk::RenderPassBeginInfo>, _: Ignored) {
    let mut recorder = lock(&buffer.0);
    recorder.render_pass = Some(Instance::new(info));
    recorder.begin_subpass();
}

pub fn next_subpass(buffer: Commands) {
    buffer.push(Command::EndPass);
    lock(&buffer.0).begin_subpass();
}

pub fn end(buffer: Commands) {
    let mut recorder = lock(&buffer.0);
    recorder.commands.push(Command::EndPass);
    recorder.pass_dependencies();
    recorder.render_pass = None;
}

pub fn begin_rendering(buffer: Commands, info: In<vk::RenderingInfo>) {
    buffer.push(Command::BeginPass(Arc::new(rendering::target(info))));
}

pub fn clear_attachments(
    buffer: Commands,
    count: u32,
    attachments: Items<vk::ClearAttachment>,
    rect_count: u32,
    rects: Items<vk::ClearRect>,
) {
    let rects = rects.iter(rect_count);
    for it in attachments.iter(count) {
        let (aspects, color, value) =
            (it.aspect_mask, it.color_attachment, it.part(|it| &it.clear_value).clear_words());
        buffer.extend(rects.clone().map(|part| {
            let layers = part.base_array_layer..part.base_array_layer.saturating_add(part.layer_count);
            Command::ClearAttachment(Arc::new(Clear { aspects, color, value, pixels: rect(part.rect), layers }))
        }));
    }
}
