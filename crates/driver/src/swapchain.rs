//! Swapchains. Presenting is a command of the queue, which copies an image to the window and so frees it.

use std::collections::VecDeque;
use std::sync::Mutex;

use vulkanalia_sys as vk;

use crate::device::DeviceRef;
use crate::ffi::{Allocator, Handle, In, List, Out, OutItems, Status, required};
use crate::image::Image;
use crate::lock;
use crate::memory::DeviceMemory;
use crate::object::{Object, Shared};
use crate::run::{Batch, Command, Queue, Recording};
use crate::surface::Surface;
use crate::sync::{Fence, Point, Semaphore, points};

pub struct Swapchain {
    surface: Surface,
    size: vk::Extent2D,
    images: Vec<(Shared<Image>, Shared<DeviceMemory>)>,
    /// The numbers of those that can be acquired.
    free: Mutex<VecDeque<u32>>,
}

impl Swapchain {
    pub fn memory(&self, number: u32) -> Option<Shared<DeviceMemory>> {
        self.images.get(number as usize).map(|(_, memory)| memory.clone())
    }

    pub fn show(&self, number: u32) {
        let Some((image, _)) = self.images.get(number as usize) else { return };
        if let Surface::X11(window) = self.surface
            && let Some((_, depth)) = window.size()
        {
            window.show(self.size.width as u16, depth, &image.range().span().to_vec());
        }
        lock(&self.free).push_back(number);
    }
}

pub fn create(
    device: DeviceRef,
    info: In<vk::SwapchainCreateInfoKHR>,
    _: Allocator,
    handle: Out<vk::SwapchainKHR>,
) -> Status {
    let (surface, size) = (**get!(info.surface), info.image_extent);
    surface.size()?;
    let description = vk::ImageCreateInfo {
        format: info.image_format,
        extent: vk::Extent3D { width: size.width, height: size.height, depth: 1 },
        mip_levels: 1,
        array_layers: 1,
        samples: vk::SampleCountFlags::_1,
        ..Default::default()
    };
    let mut images = Vec::new();
    for _ in 0..info.min_image_count {
        let image = Image::new(&description)?;
        let memory = Object::new(DeviceMemory::new(device, image.backing.requirements().size)?);
        image.backing.bind(&memory, 0)?;
        images.push((Object::new(image), memory));
    }
    handle.create(Swapchain { surface, size, images, free: Mutex::new((0..info.min_image_count).collect()) })
}

pub fn images(_: vk::Device, swapchain: &Object<Swapchain>, count: Out<u32>, items: OutItems<vk::Image>) -> Status {
    List(count, items).fill(swapchain.images.iter().map(|(image, _)| Handle::lend(image)))
}

pub fn acquire(
    device: DeviceRef,
    swapchain: &Object<Swapchain>,
    timeout: u64,
    semaphore: Option<Shared<Semaphore>>,
    fence: Option<Shared<Fence>>,
    number: Out<u32>,
) -> Status {
    if swapchain.surface.size()?.is_some_and(|size| size != swapchain.size) {
        return Err(vk::Result::ERROR_OUT_OF_DATE_KHR);
    }
    match device.queue.wait(timeout, || !lock(&swapchain.free).is_empty()) {
        Err(vk::Result::TIMEOUT) if timeout == 0 => return Err(vk::Result::NOT_READY),
        waited => waited?,
    }
    number.set(lock(&swapchain.free).pop_front().ok_or(vk::Result::NOT_READY)?);
    if let Some(semaphore) = semaphore {
        Point::binary(semaphore).signal_after(0);
    }
    if let Some(fence) = fence {
        fence.signal_after(0);
        device.queue.announce();
    }
    Ok(())
}

pub fn acquire2(device: DeviceRef, info: In<vk::AcquireNextImageInfoKHR>, number: Out<u32>) -> Status {
    let swapchain = get!(info.swapchain);
    acquire(device, &swapchain, info.timeout, optional!(info.semaphore), optional!(info.fence), number)
}

pub fn present(queue: &Object<Queue>, info: In<vk::PresentInfoKHR>) -> Status {
    let pairs = get!(info.swapchains[swapchain_count]).zip(get!(info.image_indices[swapchain_count]));
    let commands = pairs.map(|(swapchain, number)| Command::Present(required(swapchain.follow()), *number));
    let (waits, work) =
        (points(get!(info.wait_semaphores[wait_semaphore_count]), []), Recording::new(commands.collect()));
    let status = queue.submit(vec![Batch { waits, work: vec![work.into()], signals: Vec::new() }], None);
    let results = info.part(|it| &it.results).results().iter(info.swapchain_count);
    results.for_each(|result| result.set(status.err().unwrap_or(vk::Result::SUCCESS)));
    status
}
