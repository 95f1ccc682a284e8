//! Instances, each with its one physical device.

use std::ffi::CStr;

use vulkanalia_sys as vk;

use crate::ffi::{Allocator, Handle, In, List, Out, OutItems, Owned, Status};
use crate::object::{Object, Shared};
use crate::physical::{API_VERSION, PhysicalDevice};
use crate::{Options, extensions, os, output};

pub struct Instance(Shared<PhysicalDevice>);

pub fn create(info: In<vk::InstanceCreateInfo>, _: Allocator, instance: Out<vk::Instance>) -> Status {
    os::stay_loaded();
    extensions::enable(extensions::INSTANCE, get!(info.enabled_extension_names[enabled_extension_count]))?;
    let options = Options::read(|variable| std::env::var_os(variable.name())).map_err(|why| {
        output::refuse(why);
        vk::Result::ERROR_INITIALIZATION_FAILED
    })?;
    output::open(&options);
    let is_wgpu = optional!(info.application_info).and_then(|it| optional!(it.engine_name)) == Some(c"wgpu-hal");
    instance.create(Instance(Object::new(PhysicalDevice::new(options, is_wgpu))))
}

pub fn destroy(_: Owned<Instance>, _: Allocator) {}

pub fn version(version: Out<u32>) -> Status {
    version.set(API_VERSION);
    Ok(())
}

pub fn extensions(layer: Option<&CStr>, count: Out<u32>, items: OutItems<vk::ExtensionProperties>) -> Status {
    extensions::list(extensions::INSTANCE, layer, List(count, items))
}

pub fn layers(count: Out<u32>, items: OutItems<vk::LayerProperties>) -> Status {
    List(count, items).fill([])
}

pub fn devices(instance: &Object<Instance>, count: Out<u32>, items: OutItems<vk::PhysicalDevice>) -> Status {
    List(count, items).fill([Handle::lend(&instance.0)])
}

pub fn device_groups(
    instance: &Object<Instance>,
    count: Out<u32>,
    items: OutItems<vk::PhysicalDeviceGroupProperties>,
) -> Status {
    List(count, items).fill_with([Handle::lend(&instance.0)], |mut group, device| {
        (group.physical_device_count, group.subset_allocation) = (1, vk::FALSE);
        group.physical_devices[0] = device;
    })
}

/// The loader delivers its own messages and the program's. The driver's go to standard error, where they are seen
/// whether or not the program listens.
pub struct Messenger;

pub fn create_messenger(
    _: vk::Instance,
    _: In<vk::DebugUtilsMessengerCreateInfoEXT>,
    _: Allocator,
    messenger: Out<vk::DebugUtilsMessengerEXT>,
) -> Status {
    messenger.create(Messenger)
}

pub fn destroy_messenger(_: vk::Instance, _: Owned<Messenger>, _: Allocator) {}
