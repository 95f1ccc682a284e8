//! The refusal of graphics and presentation, which the device claims only so that programs accept it.

use vulkanalia_sys as vk;

use crate::ffi::{Ignored, Out, OutItems, Status};
use crate::output;

pub fn refuse<T>(what: &str) -> Status<T> {
    output::fail(format_args!("{what} is not supported: this device runs only compute and transfer work"))
}

pub fn create_pipelines(
    _: Ignored,
    _: Ignored,
    count: u32,
    _: Ignored,
    _: Ignored,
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
