//! An instance, and the choice of a physical device.

use std::ffi::{CStr, CString};
use std::ptr;

use spirkit_job::Error;
use vulkanalia_sys as vk;

use crate::api::{self, Global, InstanceCommands, MatrixCommands, check, enumerate, version};

/// The newest version whose rules are followed.
const NEWEST: u32 = version(3);

pub struct Instance {
    pub api: InstanceCommands,
    handle: vk::Instance,
}

impl Instance {
    pub fn new() -> Result<Self, Error> {
        let find = api::loader()?;
        // SAFETY: global commands are found with a null instance.
        let global = unsafe { Global::load(|name| find(vk::Instance::default(), name.as_ptr())) }?;
        // SAFETY: `enumerate` passes a count, and room for that many.
        let offered = enumerate(|count, items| unsafe { (global.instance_extensions)(ptr::null(), count, items) })?;
        // Without this, the loader hides drivers such as MoltenVK.
        let portability = c"VK_KHR_portability_enumeration";
        let is_offered = offered.iter().any(|it| it.extension_name.as_cstr() == portability);
        let application =
            vk::ApplicationInfo { application_name: c"spirkit".as_ptr(), api_version: NEWEST, ..Default::default() };
        let names = [portability.as_ptr()];
        let info = vk::InstanceCreateInfo {
            flags: if is_offered { vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR } else { Default::default() },
            application_info: &application,
            enabled_extension_count: is_offered.into(),
            enabled_extension_names: names.as_ptr(),
            ..Default::default()
        };
        let mut handle = vk::Instance::default();
        // SAFETY: all that `info` points at outlives the call.
        match unsafe { (global.create_instance)(&info, ptr::null(), &mut handle) } {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => return Err(Error::Device("no Vulkan driver is installed".into())),
            result => check(result, "start")?,
        }
        // SAFETY: the instance was just made.
        let api = unsafe { InstanceCommands::load(|name| find(handle, name.as_ptr())) }?;
        Ok(Self { api, handle })
    }

    /// Those with Vulkan 1.1 and a compute queue, GPUs first.
    fn devices(&self) -> Result<Vec<Physical>, Error> {
        // SAFETY: `enumerate` passes a count, and room for that many.
        let handles = enumerate(|count, items| unsafe { (self.api.physical_devices)(self.handle, count, items) })?;
        let mut devices = Vec::new();
        for handle in handles {
            devices.extend(Physical::new(self, handle)?);
        }
        let ranking = [vk::PhysicalDeviceType::DISCRETE_GPU, vk::PhysicalDeviceType::INTEGRATED_GPU];
        devices.sort_by_key(|device| ranking.iter().position(|&kind| kind == device.kind).unwrap_or(ranking.len()));
        Ok(devices)
    }

    /// The best device that answers to `name`.
    pub fn choose(&self, name: Option<&str>) -> Result<Physical, Error> {
        let mut devices = self.devices()?;
        if let Some(chosen) = devices.iter().position(|device| name.is_none_or(|name| device.answers_to(name))) {
            return Ok(devices.swap_remove(chosen));
        }
        let names: Vec<_> = devices.iter().map(|device| format!("`{}`", device.name)).collect();
        Err(Error::Device(match name {
            Some(name) if !names.is_empty() => {
                format!("no Vulkan device is called `{name}`; there is {}", names.join(", "))
            }
            _ => "there is no device with Vulkan 1.1 and a compute queue".into(),
        }))
    }

    /// The multiplications that a device with cooperative matrices offers.
    pub fn matrices(&self, device: vk::PhysicalDevice) -> Result<Vec<vk::CooperativeMatrixPropertiesKHR>, Error> {
        let find = api::loader()?;
        // SAFETY: the command is this instance's; `enumerate` passes a count, and room for that many.
        unsafe {
            let api = MatrixCommands::load(|name| find(self.handle, name.as_ptr()))?;
            enumerate(|count, items| (api.matrix_properties)(device, count, items))
        }
    }

    /// `T` must be a structure that extends the properties, and one that the device knows.
    pub unsafe fn extended_properties<T: Default>(&self, device: vk::PhysicalDevice) -> T {
        let mut extended = T::default();
        let mut properties = vk::PhysicalDeviceProperties2 { next: (&raw mut extended).cast(), ..Default::default() };
        // SAFETY: the caller vouches for the chain.
        unsafe { (self.api.properties2)(device, &mut properties) };
        extended
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the context destroys its device first.
        unsafe { (self.api.destroy_instance)(self.handle, ptr::null()) }
    }
}

pub struct Physical {
    pub handle: vk::PhysicalDevice,
    pub name: String,
    pub version: u32,
    pub limits: vk::PhysicalDeviceLimits,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub queue_family: u32,
    pub can_draw: bool,
    extensions: Vec<CString>,
    driver: String,
    kind: vk::PhysicalDeviceType,
}

impl Physical {
    fn new(instance: &Instance, handle: vk::PhysicalDevice) -> Result<Option<Self>, Error> {
        let api = &instance.api;
        let families = enumerate(|count, items| {
            // SAFETY: `enumerate` passes a count, and room for that many.
            unsafe { (api.queue_families)(handle, count, items) };
            vk::Result::SUCCESS
        })?;
        // SAFETY: as above.
        let extensions = enumerate(|count, items| unsafe { (api.extensions)(handle, ptr::null(), count, items) })?;
        let (mut memory, mut properties) = Default::default();
        // SAFETY: each writes a live structure, and the driver's is asked of Vulkan 1.2 only.
        let driver: vk::PhysicalDeviceDriverProperties = unsafe {
            (api.memory_properties)(handle, &mut memory);
            (api.properties)(handle, &mut properties);
            if properties.api_version >= version(2) { instance.extended_properties(handle) } else { Default::default() }
        };
        let family_with = |flags| families.iter().position(|family| family.queue_flags.contains(flags));
        // Only a queue that also draws may copy or clear depth.
        let best = family_with(vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS);
        let Some(family) = best.or_else(|| family_with(vk::QueueFlags::COMPUTE)) else { return Ok(None) };
        if properties.api_version < version(1) {
            return Ok(None);
        }
        // Mesa's CPU driver calls itself after its OpenGL twin.
        let alias = if driver.driver_id == vk::DriverId::MESA_LLVMPIPE { " lavapipe" } else { "" };
        Ok(Some(Self {
            handle,
            name: properties.device_name.to_string_lossy().into(),
            version: properties.api_version.min(NEWEST),
            limits: properties.limits,
            memory,
            extensions: extensions.iter().map(|it| it.extension_name.as_cstr().into()).collect(),
            queue_family: family as u32,
            can_draw: best.is_some(),
            driver: format!("{}{alias}", driver.driver_name.to_string_lossy()),
            kind: properties.device_type,
        }))
    }

    pub fn offers(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|offered| **offered == *extension)
    }

    fn answers_to(&self, name: &str) -> bool {
        [&self.name, &self.driver].iter().any(|own| own.to_lowercase().contains(&name.to_lowercase()))
    }
}
