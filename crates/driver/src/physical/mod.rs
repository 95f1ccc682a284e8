//! What the device says of itself.

mod features;
pub mod formats;
mod limits;
mod properties;

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use vulkanalia_sys as vk;

use crate::extensions::{self, Extension};
use crate::ffi::{In, List, Out, OutItems, Status};
use crate::object::Object;
use crate::{Options, os};
use features::Features;
pub use limits::{MAX_DESCRIPTORS, MAX_IMAGE_SIZE, MAX_INLINE_BYTES, MAX_PUSH_CONSTANTS, MAX_SETS, MAX_VERTEX_BUFFERS};
pub use properties::{CACHE_UUID, VENDOR_ID};

pub const API_VERSION: u32 = vk::make_version(1, 3, 300);

pub struct PhysicalDevice {
    pub options: Arc<Options>,
    pub features: Features,
    pub heap: Arc<Heap>,
    api_version: u32,
}

/// The host's memory. The system would promise more than there is, and end the program when it is touched.
pub struct Heap {
    pub size: u64,
    pub used: AtomicU64,
}

type Physical<'a> = &'a Object<PhysicalDevice>;

impl PhysicalDevice {
    /// Some programs hide a device whose conformance version is zero. For them it is one of Vulkan 1.1, which has no
    /// such version to tell, and all else that it has is there as extensions.
    pub fn new(options: Options, demands_conformance: bool) -> Self {
        let api_version = if demands_conformance { vk::make_version(1, 1, API_VERSION & 0xfff) } else { API_VERSION };
        let heap = Heap { size: os::usable_memory(), used: AtomicU64::new(0) };
        Self { options: options.into(), features: Features::new(), heap: heap.into(), api_version }
    }

    fn memory_properties(&self) -> vk::PhysicalDeviceMemoryProperties {
        use vk::MemoryPropertyFlags as Flags;
        let mut all =
            vk::PhysicalDeviceMemoryProperties { memory_type_count: 1, memory_heap_count: 1, ..Default::default() };
        all.memory_types[0].property_flags =
            Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
        all.memory_heaps[0] = vk::MemoryHeap { size: self.heap.size, flags: vk::MemoryHeapFlags::DEVICE_LOCAL };
        all
    }
}

pub fn extensions(
    device: Physical,
    layer: Option<&CStr>,
    count: Out<u32>,
    items: OutItems<vk::ExtensionProperties>,
) -> Status {
    /// One would tell the conformance version, and the other needs Vulkan 1.2.
    const NOT_IN_1_1: [&str; 2] = ["KHR_driver_properties", "EXT_shader_long_vector"];
    let is_offered = |it: &&Extension| device.api_version == API_VERSION || !NOT_IN_1_1.contains(&it.name);
    extensions::list(extensions::DEVICE.iter().filter(is_offered), layer, List(count, items))
}

pub fn features(device: Physical, features: Out<vk::PhysicalDeviceFeatures>) {
    features.set(device.features.core());
}

pub fn features2(device: Physical, mut features: Out<vk::PhysicalDeviceFeatures2>) {
    features.features = device.features.core();
    let structures = device.features.structures();
    features.chain().for_each(|mut link| structures.iter().for_each(|fields| fields.answer(&mut link)));
}

pub fn properties(device: Physical, properties: Out<vk::PhysicalDeviceProperties>) {
    properties.set(properties::core(device));
}

pub fn properties2(device: Physical, mut properties: Out<vk::PhysicalDeviceProperties2>) {
    properties.properties = properties::core(device);
    properties::answer_chain(&mut properties, device);
}

pub fn memory(device: Physical, memory: Out<vk::PhysicalDeviceMemoryProperties>) {
    memory.set(device.memory_properties());
}

pub fn memory2(device: Physical, mut memory: Out<vk::PhysicalDeviceMemoryProperties2>) {
    memory.memory_properties = device.memory_properties();
    if let Some(mut budget) = chained!(memory, PhysicalDeviceMemoryBudgetPropertiesEXT) {
        (budget.heap_budget, budget.heap_usage) = Default::default();
        (budget.heap_budget[0], budget.heap_usage[0]) = (device.heap.size, device.heap.used.load(Ordering::Relaxed));
    }
}

fn queue_family() -> vk::QueueFamilyProperties {
    vk::QueueFamilyProperties {
        queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER,
        queue_count: 1,
        timestamp_valid_bits: 64,
        min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
    }
}

pub fn queue_families(_: Physical, count: Out<u32>, items: OutItems<vk::QueueFamilyProperties>) {
    _ = List(count, items).fill([queue_family()]);
}

pub fn queue_families2(_: Physical, count: Out<u32>, items: OutItems<vk::QueueFamilyProperties2>) {
    _ = List(count, items).fill_with([queue_family()], |mut place, family| place.queue_family_properties = family);
}

/// For layers and tools, of which a driver has none.
pub fn none<T>(_: Physical, count: Out<u32>, items: OutItems<T>) -> Status {
    List(count, items).fill([])
}

pub fn external_buffer(
    _: Physical,
    info: In<vk::PhysicalDeviceExternalBufferInfo>,
    mut out: Out<vk::ExternalBufferProperties>,
) {
    // No feature, but Vulkan has every type be compatible with itself.
    out.external_memory_properties =
        vk::ExternalMemoryProperties { compatible_handle_types: info.handle_type, ..Default::default() };
}

pub fn external_fence(
    _: Physical,
    _: In<vk::PhysicalDeviceExternalFenceInfo>,
    mut out: Out<vk::ExternalFenceProperties>,
) {
    *out = vk::ExternalFenceProperties { next: out.next, ..Default::default() };
}

pub fn external_semaphore(
    _: Physical,
    _: In<vk::PhysicalDeviceExternalSemaphoreInfo>,
    mut out: Out<vk::ExternalSemaphoreProperties>,
) {
    *out = vk::ExternalSemaphoreProperties { next: out.next, ..Default::default() };
}

/// The engines take any shape; these are the usual ones. Programs take the first that suits them, and a deeper product
/// converts its sums less often.
pub fn cooperative_matrices(
    _: Physical,
    count: Out<u32>,
    items: OutItems<vk::CooperativeMatrixPropertiesKHR>,
) -> Status {
    use vk::ComponentTypeKHR as Type;
    let types = [
        (Type::FLOAT16, Type::FLOAT16),
        (Type::FLOAT16, Type::FLOAT32),
        (Type::FLOAT32, Type::FLOAT32),
        (Type::SINT8, Type::SINT32),
        (Type::UINT8, Type::UINT32),
    ];
    let shapes = [[8, 8, 16], [8, 8, 8], [16, 16, 16]].into_iter().flat_map(|size| types.map(|types| (size, types)));
    List(count, items).fill_with(shapes, |mut shape, (size, (factor, sum))| {
        [shape.m_size, shape.n_size, shape.k_size] = size;
        (shape.a_type, shape.b_type, shape.c_type, shape.result_type) = (factor, factor, sum, sum);
        (shape.saturating_accumulation, shape.scope) = (vk::FALSE, vk::ScopeKHR::SUBGROUP);
    })
}
