//! Descriptor sets, and the ways to write them.

use std::ptr::null;

use vulkanalia_sys::{self as vk, DescriptorType as Type};

use super::passes;
use super::vulkan::{COMPUTE, STORAGE, next};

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
        let [src_set, dst_set] = [(); 2].map(|()| gpu.descriptor_set(set_layout, &BINDINGS, null()).1);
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
fn a_variable_count_is_written_after_binding_and_outlives_its_layout() {
    use vk::DescriptorBindingFlags as Flags;
    passes(|gpu| {
        let stage_flags = vk::ShaderStageFlags::COMPUTE;
        // Out of order, with a gap and an empty binding.
        let bindings = [(7, 1000), (0, 1), (1, 0), (2, 1)].map(|(binding, descriptor_count)| {
            info!(DescriptorSetLayoutBinding { binding, descriptor_type: STORAGE, descriptor_count, stage_flags })
        });
        let late = Flags::UPDATE_AFTER_BIND | Flags::PARTIALLY_BOUND;
        let flags = [late | Flags::VARIABLE_DESCRIPTOR_COUNT, late, late, late];
        let flags =
            info!(DescriptorSetLayoutBindingFlagsCreateInfo { binding_count: 4, binding_flags: flags.as_ptr() });
        let wanted = info!(DescriptorSetLayoutCreateInfo {
            next: next(&flags),
            flags: vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL,
            binding_count: 4,
            bindings: bindings.as_ptr(),
        });
        let most = |wanted| {
            let mut variable = vk::DescriptorSetVariableDescriptorCountLayoutSupport::default();
            let mut support = info!(DescriptorSetLayoutSupport { next: (&raw mut variable).cast() });
            call!(PFN_vkGetDescriptorSetLayoutSupport(gpu.device, &wanted, &mut support));
            (support.supported, variable.max_variable_descriptor_count)
        };
        assert_eq!([most(wanted), most(Default::default())], [(vk::TRUE, 1 << 20), (vk::TRUE, 0)]);

        let mut set_layout = Default::default();
        ok!(PFN_vkCreateDescriptorSetLayout(gpu.device, &wanted, null(), &mut set_layout));
        let pick = gpu.pipeline(
            gpu.layout(set_layout),
            "#extension GL_EXT_nonuniform_qualifier : require
            layout(local_size_x = 2) in;
            layout(binding = 0) buffer Out { uint found[]; };
            layout(binding = 2) buffer Base { uint base; };
            layout(binding = 7) buffer Part { uint value; } parts[];
            void main() { uint i = gl_LocalInvocationIndex; found[i] = base + parts[nonuniformEXT(i + 3)].value; }",
        );
        let count =
            info!(DescriptorSetVariableDescriptorCountAllocateInfo { descriptor_set_count: 1, descriptor_counts: &5 });
        let (_, set) = gpu.descriptor_set(set_layout, &[(STORAGE, 7)], next(&count));
        let commands = gpu.record(|commands| {
            call!(PFN_vkCmdBindDescriptorSets(commands, COMPUTE, pick.layout, 0, 1, &set, 0, null()));
            pick.dispatch(commands, &[], &[], 1);
        });
        let found = gpu.buffer(&[0; 2]);
        gpu.write(set, [0, 0], &[found, gpu.buffer(&[100])]);
        gpu.write(set, [7, 3], &[gpu.buffer(&[3]), gpu.buffer(&[4])]);
        call!(PFN_vkDestroyPipelineLayout(gpu.device, pick.layout, null()));
        call!(PFN_vkDestroyDescriptorSetLayout(gpu.device, set_layout, null()));
        assert_eq!((gpu.wait(gpu.submit(commands), u64::MAX), found.read()), (vk::Result::SUCCESS, vec![103, 104]));
    });
}
