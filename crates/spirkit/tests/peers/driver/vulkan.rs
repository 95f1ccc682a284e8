//! Just enough of a Vulkan client. Nothing is destroyed unless a test does it, as each program is a process.

use std::ffi::{CStr, CString, c_void};
use std::io::Write;
use std::process::Stdio;
use std::ptr::{null, null_mut};
use std::sync::{LazyLock, OnceLock};

use libloading::Library;
use vulkanalia_sys as vk;

/// Calls a command, which is named by its type.
macro_rules! call {
    ($name:ident($($arg:expr),* $(,)?)) => {{
        let command = $crate::driver::vulkan::find(&stringify!($name)[4..]).expect(stringify!($name));
        #[allow(clippy::macro_metavars_in_unsafe, unused_unsafe)]
        // SAFETY: the command of that name has that type, and the tests pass what Vulkan asks for.
        let result = unsafe { std::mem::transmute::<unsafe extern "system" fn(), vk::$name>(command)($($arg),*) };
        result
    }};
}

/// Calls a command that must succeed.
macro_rules! ok {
    ($name:ident($($arg:expr),* $(,)?)) => {
        assert_eq!(call!($name($($arg),*)), vk::Result::SUCCESS, stringify!($name))
    };
}

/// A Vulkan structure, with defaults for the fields that are not given.
macro_rules! info {
    ($ty:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        vk::$ty { $($field $(: $value)?,)* ..Default::default() }
    };
}

/// Makes an object of the device from one structure.
macro_rules! create {
    ($gpu:expr, $name:ident, $($info:tt)+) => {{
        let mut handle = Default::default();
        ok!($name($gpu.device, &info!($($info)+), std::ptr::null(), &mut handle));
        handle
    }};
}

static INSTANCE: OnceLock<vk::Instance> = OnceLock::new();

pub fn find(name: &str) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader is a well-behaved library.
    static LOADER: LazyLock<Library> = LazyLock::new(|| unsafe { Library::new("libvulkan.so.1") }.unwrap());
    let name = CString::new(name).unwrap();
    // SAFETY: the symbol has this type.
    unsafe {
        let find = LOADER.get::<vk::PFN_vkGetInstanceProcAddr>(b"vkGetInstanceProcAddr").unwrap();
        find(Default::default(), name.as_ptr()).or_else(|| find(*INSTANCE.get()?, name.as_ptr()))
    }
}

pub fn instance() -> vk::Instance {
    INSTANCE.get().copied().unwrap()
}

pub fn next<T>(structure: &T) -> *const c_void {
    std::ptr::from_ref(structure).cast()
}

pub const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
pub const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
pub const ALL_COMMANDS: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;

/// A device with every feature of Vulkan 1.3 that is on offer.
pub struct Gpu {
    pub physical: vk::PhysicalDevice,
    pub device: vk::Device,
    pub queue: vk::Queue,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub memory: vk::DeviceMemory,
    words: *mut [u32],
}

impl Buffer {
    pub fn read(&self) -> Vec<u32> {
        // SAFETY: it is mapped, and the tests read only when no work writes it.
        unsafe { &*self.words }.to_vec()
    }

    pub fn whole(&self) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset: 0, range: vk::WHOLE_SIZE }
    }
}

#[derive(Clone, Copy)]
pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
}

/// The words of a GLSL compute shader, with its lines.
pub fn compile(body: &str) -> Vec<u32> {
    compile_source(&format!("#version 460\n{body}"))
}

pub fn compile_source(source: &str) -> Vec<u32> {
    let mut compiler =
        super::spirkit(&["as", "-g", "-", "-o", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    write!(compiler.stdin.take().unwrap(), "{source}").unwrap();
    let output = compiler.wait_with_output().unwrap();
    assert!(output.status.success());
    output.stdout.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect()
}

impl Gpu {
    pub fn open() -> Self {
        let (mut instance, mut physical) = Default::default();
        let application = info!(ApplicationInfo { api_version: vk::make_version(1, 3, 0) });
        let names = [c"VK_EXT_debug_utils", c"VK_KHR_surface", c"VK_EXT_headless_surface"].map(CStr::as_ptr);
        let wanted = info!(InstanceCreateInfo {
            application_info: &application,
            enabled_extension_count: names.len() as u32,
            enabled_extension_names: names.as_ptr(),
        });
        ok!(PFN_vkCreateInstance(&wanted, null(), &mut instance));
        INSTANCE.set(instance).unwrap();
        ok!(PFN_vkEnumeratePhysicalDevices(instance, &mut 1, &mut physical));

        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut v12 = info!(PhysicalDeviceVulkan12Features { next: (&raw mut v13).cast() });
        let mut v11 = info!(PhysicalDeviceVulkan11Features { next: (&raw mut v12).cast() });
        let mut features = info!(PhysicalDeviceFeatures2 { next: (&raw mut v11).cast() });
        call!(PFN_vkGetPhysicalDeviceFeatures2(physical, &mut features));
        let names = [c"VK_KHR_push_descriptor", c"VK_KHR_swapchain"].map(CStr::as_ptr);
        let wanted = info!(DeviceCreateInfo {
            next: next(&features),
            enabled_extension_count: names.len() as u32,
            enabled_extension_names: names.as_ptr(),
        });
        Self::on(physical, wanted).unwrap()
    }

    /// It adds the queue to `wanted`.
    pub fn on(physical: vk::PhysicalDevice, wanted: vk::DeviceCreateInfo) -> Result<Self, vk::Result> {
        let queues = info!(DeviceQueueCreateInfo { queue_count: 1, queue_priorities: &1.0 });
        let wanted = vk::DeviceCreateInfo { queue_create_info_count: 1, queue_create_infos: &queues, ..wanted };
        let (mut device, mut queue) = Default::default();
        match call!(PFN_vkCreateDevice(physical, &wanted, null(), &mut device)) {
            vk::Result::SUCCESS => call!(PFN_vkGetDeviceQueue(device, 0, 0, &mut queue)),
            error => return Err(error),
        }
        Ok(Self { physical, device, queue })
    }

    pub fn name<H: vk::Handle<Repr = u64>>(&self, handle: H, name: &CStr) {
        let (object_type, object_handle, object_name) = (H::TYPE, handle.as_raw(), name.as_ptr());
        ok!(PFN_vkSetDebugUtilsObjectNameEXT(
            self.device,
            &info!(DebugUtilsObjectNameInfoEXT { object_type, object_handle, object_name })
        ));
    }

    pub fn memory(&self, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        let flags = info!(MemoryAllocateFlagsInfo { flags: vk::MemoryAllocateFlags::DEVICE_ADDRESS });
        create!(self, PFN_vkAllocateMemory, MemoryAllocateInfo { next: next(&flags), allocation_size: needs.size })
    }

    /// Good for every use.
    pub fn buffer(&self, contents: &[u32]) -> Buffer {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::from_bits_truncate(0x1ff) | Usage::SHADER_DEVICE_ADDRESS;
        let handle = create!(self, PFN_vkCreateBuffer, BufferCreateInfo { size: size_of_val(contents) as u64, usage });
        let (mut needs, mut mapped) = (Default::default(), null_mut());
        call!(PFN_vkGetBufferMemoryRequirements(self.device, handle, &mut needs));
        let memory = self.memory(needs);
        ok!(PFN_vkBindBufferMemory(self.device, handle, memory, 0));
        ok!(PFN_vkMapMemory(self.device, memory, 0, vk::WHOLE_SIZE, Default::default(), &mut mapped));
        // SAFETY: that much was mapped.
        unsafe { mapped.cast::<u32>().copy_from(contents.as_ptr(), contents.len()) };
        Buffer { handle, memory, words: std::ptr::slice_from_raw_parts_mut(mapped.cast(), contents.len()) }
    }

    pub fn free(&self, buffer: Buffer) {
        call!(PFN_vkDestroyBuffer(self.device, buffer.handle, null()));
        call!(PFN_vkFreeMemory(self.device, buffer.memory, null()));
    }

    pub fn address(&self, buffer: Buffer) -> [u32; 2] {
        let address =
            call!(PFN_vkGetBufferDeviceAddress(self.device, &info!(BufferDeviceAddressInfo { buffer: buffer.handle })));
        [address as u32, (address >> 32) as u32]
    }

    /// Bindings are numbered from 0, each with its type and count.
    pub fn set_layout(
        &self,
        flags: vk::DescriptorSetLayoutCreateFlags,
        bindings: &[(vk::DescriptorType, u32)],
    ) -> vk::DescriptorSetLayout {
        let describe = |(binding, &(descriptor_type, descriptor_count))| {
            let stage_flags = match descriptor_type {
                vk::DescriptorType::INPUT_ATTACHMENT => vk::ShaderStageFlags::FRAGMENT,
                _ => vk::ShaderStageFlags::COMPUTE,
            };
            info!(DescriptorSetLayoutBinding { binding, descriptor_type, descriptor_count, stage_flags })
        };
        let bindings: Vec<_> = (0..).zip(bindings).map(describe).collect();
        let (binding_count, bindings) = (bindings.len() as u32, bindings.as_ptr());
        create!(self, PFN_vkCreateDescriptorSetLayout, DescriptorSetLayoutCreateInfo { flags, binding_count, bindings })
    }

    /// A set in a pool of its own. `allocation_next` extends the request.
    pub fn descriptor_set(
        &self,
        layout: vk::DescriptorSetLayout,
        sizes: &[(vk::DescriptorType, u32)],
        allocation_next: *const c_void,
    ) -> (vk::DescriptorPool, vk::DescriptorSet) {
        let sizes: Vec<_> =
            sizes.iter().map(|&(type_, descriptor_count)| vk::DescriptorPoolSize { type_, descriptor_count }).collect();
        let blocks = info!(DescriptorPoolInlineUniformBlockCreateInfo { max_inline_uniform_block_bindings: 1 });
        let (next, pool_size_count, pool_sizes) = (next(&blocks), sizes.len() as u32, sizes.as_ptr());
        let flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        let descriptor_pool = create!(
            self,
            PFN_vkCreateDescriptorPool,
            DescriptorPoolCreateInfo { next, flags, max_sets: 1, pool_size_count, pool_sizes }
        );
        let (next, mut set) = (allocation_next, Default::default());
        let wanted =
            info!(DescriptorSetAllocateInfo { next, descriptor_pool, descriptor_set_count: 1, set_layouts: &layout });
        ok!(PFN_vkAllocateDescriptorSets(self.device, &wanted, &mut set));
        (descriptor_pool, set)
    }

    /// Writes storage buffers from one element on.
    pub fn write(&self, dst_set: vk::DescriptorSet, [dst_binding, dst_array_element]: [u32; 2], buffers: &[Buffer]) {
        let buffers: Vec<_> = buffers.iter().map(Buffer::whole).collect();
        let (descriptor_type, descriptor_count, buffer_info) = (STORAGE, buffers.len() as u32, buffers.as_ptr());
        let write = info!(WriteDescriptorSet {
            dst_set,
            dst_binding,
            dst_array_element,
            descriptor_count,
            descriptor_type,
            buffer_info
        });
        call!(PFN_vkUpdateDescriptorSets(self.device, 1, &write, 0, null()));
    }

    /// With 16 bytes of push constants.
    pub fn layout(&self, set: vk::DescriptorSetLayout) -> vk::PipelineLayout {
        let range = vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::COMPUTE, offset: 0, size: 16 };
        create!(
            self,
            PFN_vkCreatePipelineLayout,
            PipelineLayoutCreateInfo {
                set_layout_count: 1,
                set_layouts: &set,
                push_constant_range_count: 1,
                push_constant_ranges: &range,
            }
        )
    }

    /// A layout whose descriptors are pushed, one of each of these types.
    pub fn push_layout(&self, types: &[vk::DescriptorType]) -> vk::PipelineLayout {
        let bindings: Vec<_> = types.iter().map(|&ty| (ty, 1)).collect();
        self.layout(self.set_layout(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR, &bindings))
    }

    /// `constant` is the value of specialisation constant 0, and `stage_next` extends the stage.
    pub fn try_pipeline(
        &self,
        layout: vk::PipelineLayout,
        code: &[u32],
        constant: u32,
        stage_next: *const c_void,
    ) -> Result<Pipeline, vk::Result> {
        let module = create!(
            self,
            PFN_vkCreateShaderModule,
            ShaderModuleCreateInfo { code_size: size_of_val(code), code: code.as_ptr() }
        );
        let entry = vk::SpecializationMapEntry { constant_id: 0, offset: 0, size: 4 };
        let constants =
            vk::SpecializationInfo { map_entry_count: 1, map_entries: &entry, data_size: 4, data: next(&constant) };
        let stage = info!(PipelineShaderStageCreateInfo {
            next: stage_next,
            stage: vk::ShaderStageFlags::COMPUTE,
            module,
            name: c"main".as_ptr(),
            specialization_info: &constants,
        });
        let (flags, mut handle) = (vk::PipelineCreateFlags::DISPATCH_BASE, Default::default());
        let wanted = info!(ComputePipelineCreateInfo { flags, stage, layout });
        let result =
            call!(PFN_vkCreateComputePipelines(self.device, Default::default(), 1, &wanted, null(), &mut handle));
        call!(PFN_vkDestroyShaderModule(self.device, module, null()));
        if result == vk::Result::SUCCESS { Ok(Pipeline { handle, layout }) } else { Err(result) }
    }

    pub fn pipeline(&self, layout: vk::PipelineLayout, body: &str) -> Pipeline {
        self.try_pipeline(layout, &compile(body), 0, null()).unwrap()
    }

    /// A named pipeline over pushed storage buffers.
    pub fn kernel(&self, name: &CStr, buffers: usize, body: &str) -> Pipeline {
        let pipeline = self.pipeline(self.push_layout(&vec![STORAGE; buffers]), body);
        self.name(pipeline.handle, name);
        pipeline
    }

    pub fn command_buffer(&self, level: vk::CommandBufferLevel) -> vk::CommandBuffer {
        let flags = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let (command_pool, mut commands) =
            (create!(self, PFN_vkCreateCommandPool, CommandPoolCreateInfo { flags }), Default::default());
        let wanted = info!(CommandBufferAllocateInfo { command_pool, level, command_buffer_count: 1 });
        ok!(PFN_vkAllocateCommandBuffers(self.device, &wanted, &mut commands));
        commands
    }

    pub fn record(&self, commands: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        let buffer = self.command_buffer(vk::CommandBufferLevel::PRIMARY);
        assert_eq!(record_into(buffer, commands), vk::Result::SUCCESS);
        buffer
    }

    pub fn submit(&self, commands: vk::CommandBuffer) -> vk::Fence {
        let fence = create!(self, PFN_vkCreateFence, FenceCreateInfo {});
        ok!(PFN_vkQueueSubmit(
            self.queue,
            1,
            &info!(SubmitInfo { command_buffer_count: 1, command_buffers: &commands }),
            fence
        ));
        fence
    }

    pub fn wait(&self, fence: vk::Fence, nanoseconds: u64) -> vk::Result {
        call!(PFN_vkWaitForFences(self.device, 1, &fence, vk::TRUE, nanoseconds))
    }

    pub fn run(&self, commands: impl FnOnce(vk::CommandBuffer)) {
        assert_eq!(self.wait(self.submit(self.record(commands)), u64::MAX), vk::Result::SUCCESS);
    }
}

/// Returns what ending the recording does.
pub fn record_into(buffer: vk::CommandBuffer, commands: impl FnOnce(vk::CommandBuffer)) -> vk::Result {
    ok!(PFN_vkBeginCommandBuffer(buffer, &info!(CommandBufferBeginInfo { inheritance_info: &Default::default() })));
    commands(buffer);
    call!(PFN_vkEndCommandBuffer(buffer))
}

/// Makes all writes of one stage visible to another.
pub fn barrier_between(commands: vk::CommandBuffer, from: vk::PipelineStageFlags, to: vk::PipelineStageFlags) {
    let (src_access_mask, dst_access_mask) =
        (vk::AccessFlags::MEMORY_WRITE, vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
    let all = info!(MemoryBarrier { src_access_mask, dst_access_mask });
    call!(PFN_vkCmdPipelineBarrier(commands, from, to, Default::default(), 1, &all, 0, null(), 0, null()));
}

pub fn barrier(commands: vk::CommandBuffer) {
    barrier_between(commands, ALL_COMMANDS, ALL_COMMANDS);
}

impl Pipeline {
    /// Binds it, and pushes storage buffers and constants.
    pub fn bind(&self, commands: vk::CommandBuffer, buffers: &[Buffer], constants: &[u32]) {
        call!(PFN_vkCmdBindPipeline(commands, COMPUTE, self.handle));
        for (dst_binding, buffer) in (0..).zip(buffers.iter().map(Buffer::whole)) {
            self.push(
                commands,
                info!(WriteDescriptorSet { dst_binding, descriptor_type: STORAGE, buffer_info: &buffer }),
            );
        }
        let padded: [u32; 4] = std::array::from_fn(|at| constants.get(at).copied().unwrap_or(0));
        call!(PFN_vkCmdPushConstants(commands, self.layout, vk::ShaderStageFlags::COMPUTE, 0, 16, next(&padded)));
    }

    pub fn push(&self, commands: vk::CommandBuffer, write: vk::WriteDescriptorSet) {
        let write = vk::WriteDescriptorSet { descriptor_count: 1, ..write };
        call!(PFN_vkCmdPushDescriptorSetKHR(commands, COMPUTE, self.layout, 0, 1, &write));
    }

    pub fn dispatch(&self, commands: vk::CommandBuffer, buffers: &[Buffer], constants: &[u32], groups: u32) {
        self.bind(commands, buffers, constants);
        call!(PFN_vkCmdDispatch(commands, groups, 1, 1));
    }
}
