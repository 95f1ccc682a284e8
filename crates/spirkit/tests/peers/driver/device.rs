//! What the device offers, and how it refuses the rest.

use std::ptr::null;

use vulkanalia_sys as vk;

use super::vulkan::{STORAGE, compile, next, record_into};
use super::{Gpu, Ran, exec, passes, spirkit};

#[test]
fn vulkaninfo_describes_it() {
    Ran::of(&mut spirkit(&["exec", "--", "vulkaninfo"]))
        .expect(0, &["= spirkit ", "VK_EXT_robustness2"])
        .expect_no("spirkit: error");
}

#[test]
fn the_validation_layer_has_nothing_to_say_of_it() {
    let mut command = spirkit(&["exec", "--", "vulkaninfo", "--show-formats"]);
    command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation").env("LD_LIBRARY_PATH", super::peers() + "/lib");
    Ran::of(&mut command).expect(0, &["adding layers"]).expect_no("Validation Error").expect_no("Validation Warning");
}

#[test]
fn images_are_offered_by_vulkans_rules() {
    use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage};
    let program = |gpu: &Gpu| {
        let samples = |format, usage, flags| {
            let (ty, tiling, mut found) = (vk::ImageType::_2D, vk::ImageTiling::OPTIMAL, Default::default());
            call!(PFN_vkGetPhysicalDeviceImageFormatProperties(
                gpu.physical,
                format,
                ty,
                tiling,
                usage,
                flags,
                &mut found
            ));
            found.sample_counts.bits()
        };
        let (plain, undrawable) = (vk::Format::R8G8B8A8_UNORM, vk::Format::E5B9G9R9_UFLOAT_PACK32);
        assert_eq!(samples(plain, Usage::SAMPLED, Flags::empty()), 0b1111);
        assert_eq!(samples(undrawable, Usage::SAMPLED, Flags::empty()), 1);
        assert_eq!(samples(undrawable, Usage::COLOR_ATTACHMENT, Flags::empty()), 0);
        // A view in another format may be drawn in.
        assert_eq!(samples(undrawable, Usage::COLOR_ATTACHMENT, Flags::MUTABLE_FORMAT | Flags::EXTENDED_USAGE), 1);
        assert_eq!(samples(plain, Usage::SAMPLED | Usage::ATTACHMENT_FEEDBACK_LOOP_EXT, Flags::empty()), 0b1111);
    };
    exec(&[], program).expect(0, &[]);
}

#[test]
fn it_works_from_any_folder_that_it_is_installed_in() {
    let folder = tempfile::tempdir().unwrap();
    let manifest = Ran::of(spirkit(&["driver", "--install"]).arg(folder.path().join("a b"))).said;
    Ran::of(std::process::Command::new("vulkaninfo").arg("--summary").env("VK_DRIVER_FILES", manifest.trim_end()))
        .expect(0, &["= spirkit "]);
}

#[test]
fn exec_passes_on_the_status_and_refuses_wrong_usage() {
    for flag in ["--threads=1", "--check"] {
        Ran::of(&mut spirkit(&["exec", flag, "--", "sh", "-c", "exit 7"])).expect(7, &[]);
        Ran::of(&mut spirkit(&["exec", flag, "--", "no-such-program"])).expect(2, &["cannot run no-such-program"]);
    }
    Ran::of(&mut spirkit(&["exec", "--check", "--", "true"])).expect(1, &["nothing was checked"]);
    Ran::of(&mut spirkit(&["exec", "--timeout", "soon", "--", "true"])).expect(2, &["a number of seconds"]);
}

#[test]
fn the_conformance_suites_scripts_run_through_it() {
    let scripts = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/amber/cts/compute");
    Ran::of(&mut spirkit(&["exec", "--", super::SPIRKIT, "test", "--device", "vulkan:spirkit", scripts]))
        .expect(0, &[]);
}

#[test]
fn a_script_draws_through_it() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/test/drawing.amber");
    Ran::of(&mut spirkit(&["exec", "--", super::SPIRKIT, "test", "--device", "vulkan:spirkit", script])).expect(0, &[]);
}

#[test]
fn what_is_not_on_offer_fails_with_one_line() {
    let ran = exec(&[], |gpu| {
        let statistics = info!(QueryPoolCreateInfo { query_type: vk::QueryType::PIPELINE_STATISTICS, query_count: 1 });
        let made = call!(PFN_vkCreateQueryPool(gpu.device, &statistics, null(), &mut Default::default()));
        let commands = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        let ended = record_into(commands, |commands| (0..3).for_each(|_| call!(PFN_vkCmdDraw(commands, 3, 1, 0, 0))));
        let batch = info!(SubmitInfo { command_buffer_count: 1, command_buffers: &commands });
        assert_eq!(
            [made, ended, call!(PFN_vkQueueSubmit(gpu.queue, 1, &batch, Default::default()))],
            [vk::Result::ERROR_UNKNOWN; 3]
        );
        gpu.run(|_| {});
    });
    ran.expect(0, &["PIPELINE_STATISTICS is not supported"]);
    assert_eq!(ran.said.matches("a draw has no pipeline bound").count(), 1);
}

#[test]
fn what_cannot_be_had_is_an_error_code() {
    let ran = exec(&[], |gpu| {
        let huge = info!(MemoryAllocateInfo { allocation_size: 1 << 50 });
        assert_eq!(
            call!(PFN_vkAllocateMemory(gpu.device, &huge, null(), &mut Default::default())),
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
        );

        let geometry = info!(PhysicalDeviceFeatures { geometry_shader: vk::TRUE });
        let minmax = info!(PhysicalDeviceVulkan12Features { shader_int8: vk::TRUE, sampler_filter_minmax: vk::TRUE });
        for wanted in
            [info!(DeviceCreateInfo { enabled_features: &geometry }), info!(DeviceCreateInfo { next: next(&minmax) })]
        {
            assert_eq!(Gpu::on(gpu.physical, wanted).err(), Some(vk::Result::ERROR_FEATURE_NOT_PRESENT));
        }

        let garbage = info!(ShaderModuleCreateInfo { code_size: 32, code: [7; 8].as_ptr() });
        assert_eq!(
            call!(PFN_vkCreateShaderModule(gpu.device, &garbage, null(), &mut Default::default())),
            vk::Result::ERROR_UNKNOWN
        );

        let vendors = "#extension GL_AMD_shader_trinary_minmax : require
            layout(binding = 0) buffer B { uvec3 values; };
            void main() { values.x = mid3(values.x, values.y, values.z); }";
        assert!(gpu.try_pipeline(gpu.push_layout(&[STORAGE]), &compile(vendors), 0, null()).is_err());
    });
    ran.expect(0, &["`geometry_shader` is not", "`sampler_filter_minmax` is not", "module cannot be read", "UMid3AMD"]);
}

#[test]
fn a_panic_stays_inside_and_loses_the_device() {
    let ran = exec(&[], |gpu| {
        let result = call!(PFN_vkCreateBuffer(gpu.device, null(), null(), &mut Default::default()));
        assert_eq!(
            [result, call!(PFN_vkDeviceWaitIdle(gpu.device))],
            [vk::Result::ERROR_UNKNOWN, vk::Result::ERROR_DEVICE_LOST]
        );
    });
    ran.expect(0, &["passed a null pointer"]);
}

#[test]
fn caches_and_private_data_keep_their_contracts() {
    passes(|gpu| {
        let cache: vk::PipelineCache = create!(gpu, PFN_vkCreatePipelineCache, PipelineCacheCreateInfo {});
        let (mut size, mut data) = (8, [0u32; 16]);
        assert_eq!(
            call!(PFN_vkGetPipelineCacheData(gpu.device, cache, &mut size, data.as_mut_ptr().cast())),
            vk::Result::INCOMPLETE
        );
        size = size_of_val(&data);
        ok!(PFN_vkGetPipelineCacheData(gpu.device, cache, &mut size, data.as_mut_ptr().cast()));
        assert_eq!((size, &data[..2]), (32, &[32, 1][..]));
        let _ = create!(
            gpu,
            PFN_vkCreatePipelineCache,
            PipelineCacheCreateInfo { initial_data_size: size, initial_data: next(&data) }
        );

        let slots: [_; 2] =
            std::array::from_fn(|_| create!(gpu, PFN_vkCreatePrivateDataSlot, PrivateDataSlotCreateInfo {}));
        let (ty, object) = (vk::ObjectType::PIPELINE_CACHE, vk::Handle::as_raw(cache));
        ok!(PFN_vkSetPrivateData(gpu.device, ty, object, slots[0], 42));
        let mut found = [1; 2];
        slots
            .into_iter()
            .zip(&mut found)
            .for_each(|(slot, data)| call!(PFN_vkGetPrivateData(gpu.device, ty, object, slot, data)));
        assert_eq!(found, [42, 0]);
    });
}

#[test]
fn with_no_cache_one_copy_of_the_driver_is_reused() {
    let folder = tempfile::tempdir().unwrap();
    let install = || {
        let mut command = spirkit(&["driver"]);
        Ran::of(command.env("XDG_CACHE_HOME", "/dev/null/cache").env("TMPDIR", folder.path()))
            .expect(0, &[])
            .said
            .clone()
    };
    assert_eq!(install(), install());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_forked_child_can_use_and_destroy_its_copy_of_the_device() {
    let ran = exec(&[], |gpu| {
        let count = "layout(binding = 0) buffer B { uint n; };
            void main() { for (uint i = 0; i <= gl_WorkGroupID.x % 2; i++) atomicAdd(n, 1); }";
        let (kernel, total) = (gpu.kernel(c"count", 1, count), gpu.buffer(&[0]));
        let work = gpu.record(|commands| kernel.dispatch(commands, &[total], &[], 2048));
        assert_eq!(gpu.wait(gpu.submit(work), u64::MAX), vk::Result::SUCCESS);
        let mut status = -1;
        // SAFETY: the device is idle, and the child leaves without returning.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(20);
                let waited = gpu.wait(gpu.submit(work), 10_000_000_000);
                call!(PFN_vkDestroyDevice(gpu.device, null()));
                libc::_exit((waited != vk::Result::SUCCESS || total.read() != [6144]).into());
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
    });
    ran.expect(0, &[]).expect_no("panicked");
}
