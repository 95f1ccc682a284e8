//! The refusal of graphics and presentation, which the device claims only so that programs accept it.

use vulkanalia_sys as vk;

use crate::ffi::{Allocator, Items, Out, OutItems, Status};
use crate::output;

/// Says that `what` cannot be done. Vulkan allows this code of every command.
pub fn refuse<T>(what: &str) -> Status<T> {
    output::refuse(format_args!("{what} is not supported: this device runs only compute and transfer work"));
    Err(vk::Result::ERROR_UNKNOWN)
}

pub fn create_pipelines(
    _: vk::Device,
    _: vk::PipelineCache,
    count: u32,
    _: Items<vk::GraphicsPipelineCreateInfo>,
    _: Allocator,
    pipelines: OutItems<vk::Pipeline>,
) -> Status {
    pipelines.iter(count).for_each(|pipeline| pipeline.set(Default::default()));
    refuse("vkCreateGraphicsPipelines")
}

pub fn can_present(_: vk::PhysicalDevice, _: u32, _: vk::SurfaceKHR, supported: Out<vk::Bool32>) -> Status {
    supported.set(vk::FALSE);
    Ok(())
}

pub fn present_capabilities(_: vk::Device, mut all: Out<vk::DeviceGroupPresentCapabilitiesKHR>) -> Status {
    (all.present_mask, all.modes) = (Default::default(), vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
    Ok(())
}
