//! Swapchains on a headless surface. `.ci/clients` presents to X11.

use std::ptr::{null, null_mut};

use vulkanalia_sys as vk;

use super::images::{ALL, GENERAL, extent};
use super::vulkan::{ALL_COMMANDS, barrier, instance};
use super::{Gpu, passes};

const SIZE: vk::Extent2D = vk::Extent2D { width: 2, height: 1 };

fn swapchain(gpu: &Gpu, surface: vk::SurfaceKHR, old_swapchain: vk::SwapchainKHR) -> vk::SwapchainKHR {
    let (mut capabilities, mut is_supported) = Default::default();
    ok!(PFN_vkGetPhysicalDeviceSurfaceSupportKHR(gpu.physical, 0, surface, &mut is_supported));
    ok!(PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR(gpu.physical, surface, &mut capabilities));
    assert_eq!((is_supported, capabilities.current_extent.width), (vk::TRUE, u32::MAX));
    create!(
        gpu,
        PFN_vkCreateSwapchainKHR,
        SwapchainCreateInfoKHR {
            surface,
            min_image_count: capabilities.min_image_count,
            image_format: vk::Format::B8G8R8A8_UNORM,
            image_extent: SIZE,
            image_array_layers: 1,
            image_usage: vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
            pre_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE,
            present_mode: vk::PresentModeKHR::FIFO,
            old_swapchain,
        }
    )
}

fn transition(commands: vk::CommandBuffer, image: vk::Image, old_layout: vk::ImageLayout, new_layout: vk::ImageLayout) {
    let change = info!(ImageMemoryBarrier { old_layout, new_layout, image, subresource_range: ALL });
    let (from, to, flags) = (ALL_COMMANDS, ALL_COMMANDS, Default::default());
    call!(PFN_vkCmdPipelineBarrier(commands, from, to, flags, 0, null(), 0, null(), 1, &change));
}

/// Clears the next image to a shade of red and presents it. Returns its pixels.
fn frame(gpu: &Gpu, swapchain: vk::SwapchainKHR, red: u8) -> Vec<u32> {
    let (mut count, mut number) = (0, 0);
    ok!(PFN_vkGetSwapchainImagesKHR(gpu.device, swapchain, &mut count, null_mut()));
    let mut images = vec![Default::default(); count as usize];
    ok!(PFN_vkGetSwapchainImagesKHR(gpu.device, swapchain, &mut count, images.as_mut_ptr()));
    let [acquired, drawn] = [(); 2].map(|()| create!(gpu, PFN_vkCreateSemaphore, SemaphoreCreateInfo {}));
    ok!(PFN_vkAcquireNextImageKHR(gpu.device, swapchain, u64::MAX, acquired, Default::default(), &mut number));

    let (image, pixels) = (images[number as usize], gpu.buffer(&[0; 2]));
    let commands = gpu.record(|commands| {
        transition(commands, image, vk::ImageLayout::UNDEFINED, GENERAL);
        let color = vk::ClearColorValue { float32: [f32::from(red) / 255.0, 0.0, 0.0, 1.0] };
        call!(PFN_vkCmdClearColorImage(commands, image, GENERAL, &color, 1, &ALL));
        barrier(commands);
        let image_subresource = info!(ImageSubresourceLayers { aspect_mask: ALL.aspect_mask, layer_count: 1 });
        let region = info!(BufferImageCopy { image_subresource, image_extent: extent(SIZE.width, SIZE.height) });
        call!(PFN_vkCmdCopyImageToBuffer(commands, image, GENERAL, pixels.handle, 1, &region));
        transition(commands, image, GENERAL, vk::ImageLayout::PRESENT_SRC_KHR);
    });
    let batch = info!(SubmitInfo {
        wait_semaphore_count: 1,
        wait_semaphores: &acquired,
        wait_dst_stage_mask: &ALL_COMMANDS,
        command_buffer_count: 1,
        command_buffers: &commands,
        signal_semaphore_count: 1,
        signal_semaphores: &drawn,
    });
    ok!(PFN_vkQueueSubmit(gpu.queue, 1, &batch, Default::default()));
    let shown = info!(PresentInfoKHR {
        wait_semaphore_count: 1,
        wait_semaphores: &drawn,
        swapchain_count: 1,
        swapchains: &swapchain,
        image_indices: &number,
    });
    ok!(PFN_vkQueuePresentKHR(gpu.queue, &shown));
    ok!(PFN_vkQueueWaitIdle(gpu.queue));
    pixels.read()
}

#[test]
fn a_headless_swapchain_goes_round_and_can_be_replaced() {
    passes(|gpu| {
        let (mut surface, mut old) = Default::default();
        ok!(PFN_vkCreateHeadlessSurfaceEXT(instance(), &Default::default(), null(), &mut surface));
        for _ in 0..2 {
            let new = swapchain(gpu, surface, old);
            call!(PFN_vkDestroySwapchainKHR(gpu.device, old, null()));
            for red in 1..=5 {
                assert_eq!(frame(gpu, new, red), [0xff00_0000 | u32::from(red) << 16; 2]);
            }
            old = new;
        }
        call!(PFN_vkDestroySwapchainKHR(gpu.device, old, null()));
        call!(PFN_vkDestroySurfaceKHR(instance(), surface, null()));
    });
}
