//! Dispatches, descriptors and buffer transfers.

use std::ptr::null;

use vulkanalia_sys::{self as vk, DescriptorType as Type};

use super::vulkan::{COMPUTE, STORAGE, barrier, compile, next, record_into};
use super::{Gpu, passes};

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

fn allocate_set(gpu: &Gpu, layout: vk::DescriptorSetLayout, sizes: &[(Type, u32)]) -> vk::DescriptorSet {
    let sizes: Vec<_> =
        sizes.iter().map(|&(type_, descriptor_count)| vk::DescriptorPoolSize { type_, descriptor_count }).collect();
    let blocks = info!(DescriptorPoolInlineUniformBlockCreateInfo { max_inline_uniform_block_bindings: 1 });
    let (next, pool_size_count, pool_sizes) = (next(&blocks), sizes.len() as u32, sizes.as_ptr());
    let descriptor_pool = create!(
        gpu,
        PFN_vkCreateDescriptorPool,
        DescriptorPoolCreateInfo { next, max_sets: 1, pool_size_count, pool_sizes }
    );
    let (wanted, mut set) = (
        info!(DescriptorSetAllocateInfo { descriptor_pool, descriptor_set_count: 1, set_layouts: &layout }),
        Default::default(),
    );
    ok!(PFN_vkAllocateDescriptorSets(gpu.device, &wanted, &mut set));
    set
}

#[test]
fn descriptors_are_written_by_templates_and_copied() {
    const BINDINGS: [(Type, u32); 5] = [
        (STORAGE, 1),
        (STORAGE, 2),
        (Type::UNIFORM_BUFFER_DYNAMIC, 1),
        (Type::INLINE_UNIFORM_BLOCK, 8),
        (Type::UNIFORM_TEXEL_BUFFER, 1),
    ];
    #[repr(C)]
    struct Given([vk::DescriptorBufferInfo; 4], [u32; 2], vk::BufferView);

    passes(|gpu| {
        let set_layout = gpu.set_layout(Default::default(), &BINDINGS);
        let gather = gpu.pipeline(
            gpu.layout(set_layout),
            "layout(binding = 0) buffer Out { uint found[]; };
            layout(binding = 1) buffer Part { uint values[]; } parts[2];
            layout(binding = 2) uniform Moved { uint moved; };
            layout(binding = 3) uniform Inline { uint first; uint second; };
            layout(binding = 4) uniform usamplerBuffer texels;
            void main() {
                found[0] = parts[0].values[0]; found[1] = parts[1].values.length(); found[2] = moved;
                found[3] = second; found[4] = texelFetch(texels, 1).y;
            }",
        );
        let (found, source) = (gpu.buffer(&[0; 5]), gpu.buffer(&Vec::from_iter(100..132)));
        let part = |offset, range| vk::DescriptorBufferInfo { buffer: source.handle, offset, range };
        let (buffer, format) = (source.handle, vk::Format::R32G32_UINT);
        let view = create!(gpu, PFN_vkCreateBufferView, BufferViewCreateInfo { buffer, format, offset: 16, range: 16 });
        let given = Given([found.whole(), part(32, 4), part(64, vk::WHOLE_SIZE), part(16, 16)], [8, 9], view);

        let entries = [(0, 1, 0), (1, 2, 24), (2, 1, 72), (3, 8, 96), (4, 1, 104)].map(
            |(dst_binding, descriptor_count, offset)| {
                let descriptor_type = BINDINGS[dst_binding as usize].0;
                info!(DescriptorUpdateTemplateEntry {
                    dst_binding,
                    descriptor_count,
                    descriptor_type,
                    offset,
                    stride: 24
                })
            },
        );
        let template = create!(
            gpu,
            PFN_vkCreateDescriptorUpdateTemplate,
            DescriptorUpdateTemplateCreateInfo {
                descriptor_update_entry_count: 5,
                descriptor_update_entries: entries.as_ptr(),
                descriptor_set_layout: set_layout,
            }
        );
        let [src_set, dst_set] = [(); 2].map(|()| allocate_set(gpu, set_layout, &BINDINGS));
        call!(PFN_vkUpdateDescriptorSetWithTemplate(gpu.device, src_set, template, next(&given)));
        // The first copy spills from one binding into the next.
        let copies = [(0, 3), (2, 1), (3, 8), (4, 1)].map(|(dst_binding, descriptor_count)| {
            info!(CopyDescriptorSet { src_set, src_binding: dst_binding, dst_set, dst_binding, descriptor_count })
        });
        call!(PFN_vkUpdateDescriptorSets(gpu.device, 0, null(), 4, copies.as_ptr()));
        gpu.run(|commands| {
            call!(PFN_vkCmdBindDescriptorSets(commands, COMPUTE, gather.layout, 0, 1, &dst_set, 1, &32));
            gather.dispatch(commands, &[], &[], 1);
        });
        assert_eq!(found.read(), [108, 16, 112, 9, 107]);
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
