//! Many objects, dispatches and draws, from several threads, must leave nothing behind.

use std::ffi::CString;
use std::fs;
use std::ops::Range;
use std::ptr::null;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use vulkanalia_sys as vk;

use super::graphics::{AREA, Recipe, draw, render, shaders, target};
use super::vulkan::{COMPUTE, STORAGE, barrier, compile, record_into};
use super::{Gpu, Ran, exec, exec_command};

const THREADS: u32 = 4;
const CALLS_A_PIPELINE: u32 = 10;

/// Each workgroup counts its dispatches, and adds up a constant that makes each pipeline's code its own.
const SHADER: &str = "layout(constant_id = 0) const uint step = 0;
    layout(binding = 0) buffer B { uvec2 sums[]; };
    void main() { for (uint i = 0; i < gl_NumWorkGroups.y; i++) sums[gl_WorkGroupID.x] += uvec2(1, step); }";

/// What the process holds. Sizes are in KiB.
#[derive(Debug)]
struct Usage {
    resident: u64,
    heap: u64,
    /// Executable memory with no file: the JIT's.
    code: u64,
    mappings: usize,
    threads: usize,
    files: usize,
}

impl Usage {
    fn now() -> Self {
        let (status, maps) =
            (fs::read_to_string("/proc/self/status").unwrap(), fs::read_to_string("/proc/self/maps").unwrap());
        let code = |line: &str| {
            let [range, "r-xp", _, _, _] = *line.split_whitespace().collect::<Vec<_>>() else { return None };
            let (start, end) = range.split_once('-')?;
            Some((u64::from_str_radix(end, 16).ok()? - u64::from_str_radix(start, 16).ok()?) >> 10)
        };
        // SAFETY: it only answers.
        let heap = unsafe { libc::mallinfo2() };
        Self {
            resident: status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap(),
            heap: (heap.uordblks + heap.hblkhd) as u64 >> 10,
            code: maps.lines().filter_map(code).sum(),
            mappings: maps.lines().count(),
            threads: fs::read_dir("/proc/self/task").unwrap().count(),
            files: fs::read_dir("/proc/self/fd").unwrap().count(),
        }
    }

    /// A leak of the smallest block with each of ten thousand pipelines would be 312 KiB.
    fn expect_as_little_as(&self, before: &Self) {
        println!("before: {before:?}\nafter:  {self:?}");
        assert!(self.heap < before.heap + 128 && self.resident < before.resident + 2048);
        assert!(self.code == before.code && self.mappings <= before.mappings + 8);
        assert!(self.threads <= before.threads + 1 && self.files == before.files);
    }
}

/// Makes a pipeline with a module, layouts, a descriptor set, a buffer and commands of its own; runs it, checks the
/// result and destroys them all. Returns the dispatches that the shader counted.
fn live_once(gpu: &Gpu, queue: &Mutex<vk::Queue>, code: &[u32], step: u32) -> u32 {
    let set_layout = gpu.set_layout(Default::default(), &[(STORAGE, 1)]);
    let pipeline = gpu.try_pipeline(gpu.layout(set_layout), code, step, null()).unwrap();
    let ((pool, set), sums) = (gpu.descriptor_set(set_layout, &[(STORAGE, 1)], null()), gpu.buffer(&[0; 4]));
    gpu.write(set, [0, 0], &[sums]);
    gpu.address(sums);

    let (command_pool, mut commands) =
        (create!(gpu, PFN_vkCreateCommandPool, CommandPoolCreateInfo {}), Default::default());
    let wanted = info!(CommandBufferAllocateInfo { command_pool, command_buffer_count: 1 });
    ok!(PFN_vkAllocateCommandBuffers(gpu.device, &wanted, &mut commands));
    record_into(commands, |commands| {
        call!(PFN_vkCmdBindDescriptorSets(commands, COMPUTE, pipeline.layout, 0, 1, &set, 0, null()));
        for _ in 0..CALLS_A_PIPELINE {
            pipeline.dispatch(commands, &[], &[], 2);
            barrier(commands);
        }
    });
    let fence = create!(gpu, PFN_vkCreateFence, FenceCreateInfo {});
    let batch = info!(SubmitInfo { command_buffer_count: 1, command_buffers: &commands });
    ok!(PFN_vkQueueSubmit(*queue.lock().unwrap(), 1, &batch, fence));
    // A wait with a limit and one without take different ways.
    assert_eq!(gpu.wait(fence, if step.is_multiple_of(2) { u64::MAX } else { 60_000_000_000 }), vk::Result::SUCCESS);
    let found = sums.read();
    assert_eq!(found, [CALLS_A_PIPELINE, step * CALLS_A_PIPELINE].repeat(2));

    call!(PFN_vkDestroyPipeline(gpu.device, pipeline.handle, null()));
    call!(PFN_vkDestroyPipelineLayout(gpu.device, pipeline.layout, null()));
    call!(PFN_vkDestroyDescriptorSetLayout(gpu.device, set_layout, null()));
    gpu.free(sums);
    call!(PFN_vkDestroyDescriptorPool(gpu.device, pool, null()));
    call!(PFN_vkDestroyCommandPool(gpu.device, command_pool, null()));
    call!(PFN_vkDestroyFence(gpu.device, fence, null()));
    found[0]
}

/// Returns how many dispatches ran.
fn churn(gpu: &Gpu, code: &[u32], pipelines: u32) -> u32 {
    let (queue, next, dispatches) = (Mutex::new(gpu.queue), AtomicU32::new(0), AtomicU32::new(0));
    let work = || {
        let steps = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&step| step < pipelines);
        dispatches.fetch_add(steps.map(|step| live_once(gpu, &queue, code, step)).sum(), Relaxed);
    };
    std::thread::scope(|scope| [(); THREADS as usize].map(|()| scope.spawn(work)).map(|thread| thread.join().unwrap()));
    dispatches.into_inner()
}

#[test]
fn memory_stays_flat_through_ten_thousand_pipelines() {
    let program = |gpu: &Gpu| {
        let code = compile(SHADER);
        // This fills the allocator's arenas, and the list of freed addresses that wait to be reused.
        churn(gpu, &code, 5_000);
        let before = Usage::now();
        assert_eq!(churn(gpu, &code, 10_000), 100_000);
        let after = Usage::now();
        after.expect_as_little_as(&before);

        // The measure does see the code of a pipeline that lives.
        gpu.run(|commands| gpu.kernel(c"kept", 1, SHADER).dispatch(commands, &[gpu.buffer(&[0; 2])], &[], 1));
        assert!(Usage::now().code > after.code);
    };
    print!("{}", exec(&[], program).expect(0, &[]).said);
}

#[test]
fn a_device_takes_its_threads_with_it() {
    let program = |gpu: &Gpu| {
        let code = compile(SHADER);
        let before = Usage::now();
        for _ in 0..50 {
            let other = Gpu::on(gpu.physical, Default::default()).unwrap();
            live_once(&other, &Mutex::new(other.queue), &code, 1);
            call!(PFN_vkDestroyDevice(other.device, null()));
        }
        // The last few may be listed for a moment after they were joined.
        let after = Usage::now();
        assert!(after.threads < before.threads + 8 && after.heap < before.heap + 128, "{before:?}\n{after:?}");
    };
    exec(&["--threads", "4"], program).expect(0, &[]);
}

#[test]
fn freed_memory_is_released_although_a_descriptor_still_names_it() {
    const WORDS: usize = 1 << 20;
    let program = |gpu: &Gpu| {
        let (_, set) =
            gpu.descriptor_set(gpu.set_layout(Default::default(), &[(STORAGE, 32)]), &[(STORAGE, 32)], null());
        let contents = vec![1; WORDS];
        let before = Usage::now();
        for element in 0..32 {
            let buffer = gpu.buffer(&contents);
            gpu.write(set, [0, element], &[buffer]);
            gpu.free(buffer);
        }
        ok!(PFN_vkDeviceWaitIdle(gpu.device));
        assert!(Usage::now().resident < before.resident + 4 * (size_of_val(&*contents) as u64 >> 10));
    };
    exec(&[], program).expect(0, &[]);
}

/// Makes each pipeline with code and a label of its own, draws with it in a pass of its own, and destroys it. Returns
/// the samples that were counted.
fn churn_graphics(gpu: &Gpu, layout: vk::PipelineLayout, view: vk::ImageView, pipelines: Range<u32>) -> u32 {
    const STAND_IN: u32 = 123_456_789;
    let mut code = shaders(&format!("return pixel.x + {STAND_IN};"));
    let constant = code.iter().position(|&word| word == STAND_IN).unwrap();
    let query_type = vk::QueryType::OCCLUSION;
    let queries = create!(gpu, PFN_vkCreateQueryPool, QueryPoolCreateInfo { query_type, query_count: 2 });
    let commands = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
    let live_once = |number| {
        code[constant] = number;
        let pipeline = Recipe::new(&code, layout).create(gpu);
        gpu.name(pipeline, &CString::new(format!("pipeline {number}")).unwrap());
        call!(PFN_vkResetQueryPool(gpu.device, queries, 0, 2));
        record_into(commands, |commands| {
            render(commands, view, || {
                call!(PFN_vkCmdBeginQuery(commands, queries, 0, vk::QueryControlFlags::PRECISE));
                (0..CALLS_A_PIPELINE).for_each(|_| draw(commands, pipeline, AREA));
                call!(PFN_vkCmdEndQuery(commands, queries, 0));
            });
        });
        let (fence, mut samples) = (gpu.submit(commands), 0u32);
        assert_eq!(gpu.wait(fence, u64::MAX), vk::Result::SUCCESS);
        ok!(PFN_vkGetQueryPoolResults(gpu.device, queries, 0, 1, 4, (&raw mut samples).cast(), 4, Default::default()));
        ok!(PFN_vkResetCommandBuffer(commands, Default::default()));
        call!(PFN_vkDestroyPipeline(gpu.device, pipeline, null()));
        call!(PFN_vkDestroyFence(gpu.device, fence, null()));
        samples
    };
    pipelines.map(live_once).sum()
}

#[test]
fn memory_stays_flat_through_ten_thousand_graphics_pipelines() {
    let program = |gpu: &Gpu| {
        let (layout, (_, view)) = (gpu.push_layout(&[]), target(gpu));
        churn_graphics(gpu, layout, view, 0..1_000);
        let before = Usage::now();
        // Each draw covers four pixels in each of two views.
        assert_eq!(churn_graphics(gpu, layout, view, 1_000..11_000), 100_000 * 8);
        Usage::now().expect_as_little_as(&before);
    };
    // The allocator's caches for each thread count as memory in use, and take thousands of pipelines to fill.
    let mut command = exec_command(&[], program);
    print!("{}", Ran::of(command.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")).expect(0, &[]).said);
}
