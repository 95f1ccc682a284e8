//! A logical device with one queue.

use std::ffi::CStr;
use std::fmt::Display;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use spirkit_job::Error;
use spirkit_job::image::Format;
use spirkit_spirv::Capability;
use vulkanalia_sys as vk;

use crate::api::{AddressCommands, DeviceCommands, check, vulkan_format};
use crate::features::{Chain, Features};
use crate::instance::{Instance, Physical};

pub struct Context {
    pub api: DeviceCommands,
    pub addresses: Option<AddressCommands>,
    pub device: vk::Device,
    /// `None` once the device is lost or a dispatch has timed out, since Vulkan cannot stop one.
    queue: Mutex<Option<vk::Queue>>,
    pub features: Features,
    pub physical: Physical,
    instance: Instance,
}

impl Context {
    pub fn open(name: Option<&str>) -> Result<Self, Error> {
        let instance = Instance::new()?;
        let physical = instance.choose(name)?;
        let chain = Chain::query(&instance, &physical);
        let features = Features::new(&instance, &physical, &chain);
        let extensions: Vec<_> = features.extensions.iter().map(|name| name.as_ptr()).collect();
        let queue_info = vk::DeviceQueueCreateInfo {
            queue_family_index: physical.queue_family,
            queue_count: 1,
            queue_priorities: &1.0,
            ..Default::default()
        };
        let info = vk::DeviceCreateInfo {
            next: chain.as_ptr(),
            queue_create_info_count: 1,
            queue_create_infos: &queue_info,
            enabled_extension_count: extensions.len() as u32,
            enabled_extension_names: extensions.as_ptr(),
            ..Default::default()
        };
        let (mut device, mut queue) = Default::default();
        // SAFETY: all that `info` points at outlives the call, and the commands are those of the device that it makes.
        let (api, addresses) = unsafe {
            check((instance.api.create_device)(physical.handle, &info, ptr::null(), &mut device), "open the device")?;
            let find = |name: &CStr| (instance.api.device_proc_addr)(device, name.as_ptr());
            let api = DeviceCommands::load(find)?;
            (api.queue)(device, physical.queue_family, 0, &mut queue);
            let has_addresses = features.allows(Capability::PhysicalStorageBufferAddresses);
            (api, if has_addresses { AddressCommands::load(find).ok() } else { None })
        };
        Ok(Self { api, addresses, device, queue: Mutex::new(Some(queue)), features, physical, instance })
    }

    /// Whoever holds it may submit.
    pub fn queue(&self) -> MutexGuard<'_, Option<vk::Queue>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn format_properties(&self, format: Format) -> vk::FormatProperties {
        let mut properties = Default::default();
        // SAFETY: it writes a live structure.
        unsafe { (self.instance.api.format_properties)(self.physical.handle, vulkan_format(format), &mut properties) };
        properties
    }

    /// `None` if the device has no such images, whatever their size.
    pub fn image_limits(&self, info: &vk::ImageCreateInfo) -> Option<vk::ImageFormatProperties> {
        let vk::ImageCreateInfo { format, image_type, tiling, usage, flags, samples, .. } = *info;
        let (ask, mut limits) = (self.instance.api.image_format_properties, vk::ImageFormatProperties::default());
        // SAFETY: it writes a live structure.
        let result = unsafe { ask(self.physical.handle, format, image_type, tiling, usage, flags, &mut limits) };
        let has_samples = samples.bits().is_power_of_two() && limits.sample_counts.contains(samples);
        if result == vk::Result::SUCCESS && has_samples { Some(limits) } else { None }
    }

    /// `what` completes "the device lacks".
    pub fn lacks(&self, what: impl Display) -> Error {
        Error::Unsupported(format!("{} lacks {what}", self.physical.name))
    }

    /// Refuses more of something than the device allows.
    pub fn limit(&self, wanted: u64, most: u32, what: &str) -> Result<(), Error> {
        if wanted <= most.into() {
            return Ok(());
        }
        Err(Error::Unsupported(format!("{} allows at most {most} {what}, not {wanted}", self.physical.name)))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object holds the context, so all are gone, and each submission was waited for.
        unsafe { (self.api.destroy_device)(self.device, ptr::null()) }
    }
}
