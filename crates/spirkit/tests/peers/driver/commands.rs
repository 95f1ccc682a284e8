//! Dispatches and buffer transfers.

use vulkanalia_sys as vk;

use super::vulkan::{STORAGE, barrier, compile, next, record_into};
use super::{Gpu, exec, passes};

const MARK: &str = "
    layout(binding = 0) buffer B { uint marks[]; };
    layout(push_constant) uniform P { uint value; };
    void main() { marks[gl_WorkGroupID.x] += value * gl_NumWorkGroups.x; }";

#[test]
fn direct_base_indirect_and_secondary_dispatches() {
    passes(|gpu| {
        let (mark, marks, counts) = (gpu.kernel(c"mark", 1, MARK), gpu.buffer(&[0; 5]), gpu.buffer(&[0; 4]));
        let secondary = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
        record_into(secondary, |commands| mark.dispatch(commands, &[marks], &[1000], 1));
        gpu.run(|commands| {
            mark.dispatch(commands, &[marks], &[1], 2);
            mark.dispatch(commands, &[marks], &[7], 0);
            mark.bind(commands, &[marks], &[10]);
            call!(PFN_vkCmdDispatchBase(commands, 3, 0, 0, 2, 1, 1));
            call!(PFN_vkCmdUpdateBuffer(commands, counts.handle, 4, 12, next(&[3u32, 1, 1])));
            barrier(commands);
            mark.bind(commands, &[marks], &[100]);
            call!(PFN_vkCmdDispatchIndirect(commands, counts.handle, 4));
            barrier(commands);
            call!(PFN_vkCmdExecuteCommands(commands, 1, &secondary));
        });
        assert_eq!(marks.read(), [1302, 302, 300, 20, 20]);
    });
}

#[test]
fn specialisation_and_subgroup_sizes() {
    passes(|gpu| {
        let code = compile(
            "#extension GL_KHR_shader_subgroup_arithmetic : require
            layout(local_size_x = 64) in;
            layout(constant_id = 0) const uint each = 1;
            layout(binding = 0) buffer B { uint sum; };
            void main() { uint total = subgroupAdd(each); if (gl_LocalInvocationIndex == 0) sum = total; }",
        );
        let (layout, sum) = (gpu.push_layout(&[STORAGE]), gpu.buffer(&[0]));
        for size in [4, 32] {
            let required = info!(PipelineShaderStageRequiredSubgroupSizeCreateInfo { required_subgroup_size: size });
            let pipeline = gpu.try_pipeline(layout, &code, 3, next(&required)).unwrap();
            gpu.run(|commands| pipeline.dispatch(commands, &[sum], &[], 1));
            assert_eq!(sum.read(), [3 * size]);
        }
    });
}

#[test]
fn copies_and_fills_touch_only_their_bytes() {
    const WORDS: usize = 1 << 20;
    passes(|gpu| {
        let (source, target) = (gpu.buffer(&Vec::from_iter(0..WORDS as u32)), gpu.buffer(&vec![1; WORDS]));
        gpu.run(|commands| {
            call!(PFN_vkCmdFillBuffer(commands, target.handle, 4, vk::WHOLE_SIZE, 9));
            barrier(commands);
            let region = info!(BufferCopy2 { src_offset: 12, dst_offset: 8, size: 4 * WORDS as u64 - 12 });
            let (src_buffer, dst_buffer) = (source.handle, target.handle);
            call!(PFN_vkCmdCopyBuffer2(
                commands,
                &info!(CopyBufferInfo2 { src_buffer, dst_buffer, region_count: 1, regions: &region })
            ));
        });
        assert!(target.read() == Vec::from_iter([1, 9].into_iter().chain(3..WORDS as u32).chain([9])));
    });
}

#[test]
fn derivatives_clocks_and_partitions_run() {
    let body = "#extension GL_KHR_compute_shader_derivatives : require
        #extension GL_NV_shader_subgroup_partitioned : require
        #extension GL_ARB_shader_clock : require
        layout(local_size_x = 4, derivative_group_linearKHR) in;
        layout(binding = 0) buffer B { uint slope; uint peers; uint ticks; };
        void main() {
            uint i = gl_LocalInvocationIndex, found = uint(dFdy(3.0 * i)), mask = subgroupPartitionNV(i % 2).x;
            if (i == 1) { slope = found; peers = mask; ticks = uint(clock2x32ARB() != uvec2(0)); }
        }";
    let program = |gpu: &Gpu| {
        let found = gpu.buffer(&[0; 3]);
        gpu.run(|commands| gpu.kernel(c"modern", 1, body).dispatch(commands, &[found], &[], 1));
        assert_eq!(found.read(), [6, 0b1010, 1]);
    };
    exec(&[], program).expect(0, &[]);
}
