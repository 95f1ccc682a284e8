//! An instance, the chosen physical device, and a logical device with one queue.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Mutex;

use spirkit_job::Error;
use vulkanalia_sys as vk;

use crate::api::{
    self, AddressCommands, DeviceCommands, Global, InstanceCommands, MatrixCommands, check, enumerate, version,
};
use crate::features::Features;

/// The newest version whose rules are followed.
const NEWEST: u32 = version(3);

pub struct Instance {
    pub api: InstanceCommands,
    handle: vk::Instance,
}

impl Instance {
    fn new() -> Result<Self, Error> {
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

    /// The multiplications that a device with cooperative matrices offers.
    pub fn matrices(&self, device: vk::PhysicalDevice) -> Result<Vec<vk::CooperativeMatrixPropertiesKHR>, Error> {
        let find = api::loader()?;
        // SAFETY: the command is this instance's; `enumerate` passes a count, and room for that many.
        unsafe {
            let api = MatrixCommands::load(|name| find(self.handle, name.as_ptr()))?;
            enumerate(|count, items| (api.matrix_properties)(device, count, items))
        }
    }

    /// The core properties. `next` is null, or a chain of structures that the device knows.
    pub unsafe fn properties(&self, device: vk::PhysicalDevice, next: *mut c_void) -> vk::PhysicalDeviceProperties {
        let mut properties = vk::PhysicalDeviceProperties2 { next, ..Default::default() };
        // SAFETY: the caller vouches for the chain.
        unsafe { (self.api.properties)(device, &mut properties) };
        properties.properties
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
    pub extensions: Vec<CString>,
    pub queue_family: u32,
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
        let (mut memory, mut driver) = (Default::default(), vk::PhysicalDeviceDriverProperties::default());
        // SAFETY: each writes a live structure, and the driver's is asked of Vulkan 1.2 only.
        let properties = unsafe {
            (api.memory_properties)(handle, &mut memory);
            let properties = instance.properties(handle, ptr::null_mut());
            if properties.api_version >= version(2) {
                instance.properties(handle, (&raw mut driver).cast());
            }
            properties
        };
        let computes = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
        // Mesa's CPU driver calls itself after its OpenGL twin.
        let alias = if driver.driver_id == vk::DriverId::MESA_LLVMPIPE { " lavapipe" } else { "" };
        Ok(computes.filter(|_| properties.api_version >= version(1)).map(|family| Self {
            handle,
            name: properties.device_name.to_string_lossy().into(),
            version: properties.api_version.min(NEWEST),
            limits: properties.limits,
            memory,
            extensions: extensions.iter().map(|it| it.extension_name.as_cstr().into()).collect(),
            queue_family: family as u32,
            driver: format!("{}{alias}", driver.driver_name.to_string_lossy()),
            kind: properties.device_type,
        }))
    }

    fn answers_to(&self, name: &str) -> bool {
        [&self.name, &self.driver].iter().any(|own| own.to_lowercase().contains(&name.to_lowercase()))
    }
}

pub struct Context {
    pub api: DeviceCommands,
    pub addresses: Option<AddressCommands>,
    pub device: vk::Device,
    /// `None` once a dispatch has timed out, since Vulkan cannot stop one.
    pub queue: Mutex<Option<vk::Queue>>,
    pub features: Features,
    pub physical: Physical,
    pub instance: Instance,
}

impl Context {
    pub fn open(name: Option<&str>) -> Result<Self, Error> {
        let instance = Instance::new()?;
        let mut devices = instance.devices()?;
        let Some(chosen) = devices.iter().position(|device| name.is_none_or(|name| device.answers_to(name))) else {
            let names: Vec<_> = devices.iter().map(|device| format!("`{}`", device.name)).collect();
            return Err(Error::Device(match name.filter(|_| !names.is_empty()) {
                Some(name) => format!("no Vulkan device is called `{name}`; there is {}", names.join(", ")),
                None => "there is no device with Vulkan 1.1 and a compute queue".into(),
            }));
        };
        let physical = devices.swap_remove(chosen);
        let (features, chain) = Features::query(&instance, &physical);
        let extensions: Vec<_> = features.extensions.iter().map(|name| name.as_ptr()).collect();
        let queue_info = vk::DeviceQueueCreateInfo {
            queue_family_index: physical.queue_family,
            queue_count: 1,
            queue_priorities: &1.0,
            ..Default::default()
        };
        let info = vk::DeviceCreateInfo {
            next: chain.as_ptr().cast(),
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
            let find = |name: &std::ffi::CStr| (instance.api.device_proc_addr)(device, name.as_ptr());
            let api = DeviceCommands::load(find)?;
            (api.queue)(device, physical.queue_family, 0, &mut queue);
            (api, AddressCommands::load(find).ok().filter(|_| features.has("buffer_device_address")))
        };
        Ok(Self { api, addresses, device, queue: Mutex::new(Some(queue)), features, physical, instance })
    }

    /// `what` completes "the device lacks".
    pub fn lacks(&self, what: impl std::fmt::Display) -> Error {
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
