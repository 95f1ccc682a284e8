//! Many objects and dispatches, from several threads.

use std::ptr::null;
use std::sync::Mutex;

use vulkanalia_sys as vk;

use super::vulkan::{STORAGE, barrier, compile, record_into};
use super::{Gpu, exec};

const THREADS: u32 = 4;
const DISPATCHES_A_PIPELINE: u32 = 10;

fn resident_bytes() -> u64 {
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap();
    statm.split(' ').nth(1).unwrap().parse::<u64>().unwrap() * 4096
}

/// Each pipeline has a constant and a buffer of its own, and is checked and then destroyed.
fn churn(gpu: &Gpu, layout: vk::PipelineLayout, code: &[u32], pipelines: u32) {
    let queue = Mutex::new(gpu.queue);
    let work = || {
        let commands = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        let fence = create!(gpu, PFN_vkCreateFence, FenceCreateInfo {});
        for step in 0..pipelines / THREADS {
            let (pipeline, sums) = (gpu.try_pipeline(layout, code, step, null()).unwrap(), gpu.buffer(&[0; 2]));
            gpu.address(sums);
            record_into(commands, |commands| {
                for _ in 0..DISPATCHES_A_PIPELINE {
                    pipeline.dispatch(commands, &[sums], &[], 2);
                    barrier(commands);
                }
            });
            let batch = info!(SubmitInfo { command_buffer_count: 1, command_buffers: &commands });
            ok!(PFN_vkQueueSubmit(*queue.lock().unwrap(), 1, &batch, fence));
            // A wait with a limit and one without take different ways.
            assert_eq!(gpu.wait(fence, if step % 2 == 0 { u64::MAX } else { 60_000_000_000 }), vk::Result::SUCCESS);
            ok!(PFN_vkResetFences(gpu.device, 1, &fence));
            assert_eq!(sums.read(), [step * DISPATCHES_A_PIPELINE; 2]);
            call!(PFN_vkDestroyPipeline(gpu.device, pipeline.handle, null()));
            gpu.free(sums);
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
}

#[test]
fn memory_stays_flat_through_ten_thousand_pipelines() {
    let program = |gpu: &Gpu| {
        let layout = gpu.push_layout(&[STORAGE]);
        let code = compile(
            "layout(constant_id = 0) const uint step = 0;
            layout(binding = 0) buffer B { uint sums[]; };
            void main() { for (uint i = 0; i < gl_NumWorkGroups.y; i++) sums[gl_WorkGroupID.x] += step; }",
        );
        churn(gpu, layout, &code, 5_000);
        let settled = resident_bytes();
        churn(gpu, layout, &code, 10_000);
        let grown = resident_bytes().saturating_sub(settled);
        assert!(grown < 4 << 20, "it grew by {grown} bytes");
    };
    exec(&[], program).expect(0, &[]);
}
