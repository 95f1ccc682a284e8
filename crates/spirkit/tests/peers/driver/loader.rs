//! How commands, devices and extensions are found.

use std::ffi::{CStr, CString};
use std::mem::transmute;
use std::path::Path;
use std::ptr::{null, null_mut};

use libloading::Library;
use vulkanalia_sys as vk;

use super::{Gpu, Ran, exec, peers, spirkit};

/// The device's commands in some text of Vulkan's header.
fn device_commands(header: &str) -> impl Iterator<Item = &str> {
    let declarations = header.split("VKAPI_CALL ").skip(1).filter_map(|text| text.split_once('('));
    let is_of_device = |parameters: &str| {
        ["VkDevice ", "VkQueue ", "VkCommandBuffer "].iter().any(|first| parameters.trim_start().starts_with(first))
    };
    declarations.filter(move |(_, parameters)| is_of_device(parameters)).map(|(name, _)| name)
}

fn header() -> String {
    std::fs::read_to_string(peers() + "/include/vulkan/vulkan_core.h").unwrap()
}

fn resolves(gpu: &Gpu, name: &str) -> bool {
    call!(PFN_vkGetDeviceProcAddr(gpu.device, CString::new(name).unwrap().as_ptr())).is_some()
}

fn extensions(physical: vk::PhysicalDevice) -> Vec<CString> {
    let mut count = 0;
    ok!(PFN_vkEnumerateDeviceExtensionProperties(physical, null(), &mut count, null_mut()));
    let mut all = vec![vk::ExtensionProperties::default(); count as usize];
    ok!(PFN_vkEnumerateDeviceExtensionProperties(physical, null(), &mut count, all.as_mut_ptr()));
    all.iter().map(|extension| extension.extension_name.as_cstr().into()).collect()
}

#[test]
fn every_command_of_vulkan_1_3_resolves_and_no_disabled_one() {
    let program = |gpu: &Gpu| {
        let header = header();
        let core = device_commands(header.split("#define VK_VERSION_1_4 1").next().unwrap());
        assert_eq!(core.inspect(|name| assert!(resolves(gpu, name), "{name}")).count(), 186);
        for name in ["vkQueueSubmit2KHR", "vkCmdTraceRaysKHR", "vkCmdPushDescriptorSet", "vkGetPhysicalDeviceFeatures"]
        {
            assert!(!resolves(gpu, name), "{name}");
        }
    };
    exec(&[], program).expect(0, &[]);
}

#[test]
fn every_extension_has_its_commands() {
    let program = |gpu: &Gpu| {
        let (header, names) = (header(), extensions(gpu.physical));
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let (enabled_extension_count, enabled_extension_names) = (pointers.len() as u32, pointers.as_ptr());
        let gpu = Gpu::on(gpu.physical, info!(DeviceCreateInfo { enabled_extension_count, enabled_extension_names }))
            .unwrap();
        let commands = names.iter().flat_map(|name| {
            let (_, rest) = header.split_once(&format!("#define {} 1\n", name.to_str().unwrap())).unwrap();
            device_commands(rest.split("is a preprocessor guard").next().unwrap())
        });
        assert!(commands.inspect(|name| assert!(resolves(&gpu, name), "{name}")).count() > 40);
    };
    exec(&[], program).expect(0, &[]);
}

#[test]
fn the_library_keeps_to_the_loaders_interface() {
    let manifest = Ran::of(&mut spirkit(&["driver"])).said;
    // SAFETY: it is our own library, and each function is called by its type.
    unsafe {
        let library = Library::new(Path::new(manifest.trim_end()).with_file_name("libspirkit_driver.so")).unwrap();
        let lookup = *library.get::<vk::PFN_vkGetInstanceProcAddr>(b"vk_icdGetInstanceProcAddr").unwrap();
        let find = |instance, name: &CStr| lookup(instance, name.as_ptr());
        let (none, mut instance) = Default::default();

        type Negotiate = unsafe extern "system" fn(*mut u32) -> vk::Result;
        let negotiate = transmute::<vk::PFN_vkVoidFunction, Option<Negotiate>>(find(
            none,
            c"vk_icdNegotiateLoaderICDInterfaceVersion",
        ));
        for (mut offered, agreed) in [(99, 7), (4, 4)] {
            assert_eq!((negotiate.unwrap()(&mut offered), offered), (vk::Result::SUCCESS, agreed));
        }

        let list = find(none, c"vkEnumerateInstanceExtensionProperties");
        let list = transmute::<vk::PFN_vkVoidFunction, Option<vk::PFN_vkEnumerateInstanceExtensionProperties>>(list);
        let (mut count, mut room) = (2, [vk::ExtensionProperties::default(); 3]);
        assert_eq!((list.unwrap()(null(), &mut count, room.as_mut_ptr()), count), (vk::Result::INCOMPLETE, 2));
        assert_eq!(room.map(|extension| extension.spec_version > 0), [true, true, false]);

        let create =
            transmute::<vk::PFN_vkVoidFunction, Option<vk::PFN_vkCreateInstance>>(find(none, c"vkCreateInstance"));
        assert_eq!(create.unwrap()(&Default::default(), null(), &mut instance), vk::Result::SUCCESS);
        for name in [c"vkCreateDevice", c"vkQueueSubmit2KHR", c"vkGetPhysicalDeviceXlibPresentationSupportKHR"] {
            assert!(find(instance, name).is_some() && find(none, name).is_none(), "{name:?}");
        }
        for name in [c"vkCreateDeviceKHR", c"vkGetPhysicalDeviceFeatures2EXT", c"vkCmdDrawIndirectCountAMD"] {
            assert!(find(instance, name).is_none(), "{name:?}");
        }
    }
}

#[test]
fn no_program_is_told_a_conformance_version() {
    let program = |gpu: &Gpu| {
        let application =
            info!(ApplicationInfo { engine_name: c"wgpu-hal".as_ptr(), api_version: vk::make_version(1, 3, 0) });
        let (mut instance, mut of_wgpu) = Default::default();
        ok!(PFN_vkCreateInstance(&info!(InstanceCreateInfo { application_info: &application }), null(), &mut instance));
        ok!(PFN_vkEnumeratePhysicalDevices(instance, &mut 1, &mut of_wgpu));
        for (physical, minor, can_tell) in [(gpu.physical, 3, true), (of_wgpu, 1, false)] {
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut all = info!(PhysicalDeviceProperties2 { next: (&raw mut driver).cast() });
            call!(PFN_vkGetPhysicalDeviceProperties2(physical, &mut all));
            assert_eq!((all.properties.api_version >> 12 & 0x3ff, driver.conformance_version.major), (minor, 0));
            assert_eq!(extensions(physical).contains(&c"VK_KHR_driver_properties".into()), can_tell);
            assert_eq!(extensions(physical).contains(&c"VK_EXT_shader_long_vector".into()), minor >= 2);
        }
    };
    exec(&[], program).expect(0, &[]);
}
