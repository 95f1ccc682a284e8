//! The limits of Vulkan 1.0.

use spirkit_raster::{MAX_COLOR_ATTACHMENTS, MAX_POINT_SIZE, MAX_SIZE};
use spirkit_runtime::Memory;
use spirkit_runtime::image::Sampler;
use vulkanalia_sys as vk;

pub const MAX_SETS: u32 = 32;
pub const MAX_PUSH_CONSTANTS: u32 = 256;
/// Of each type, in a set or a pipeline.
pub const MAX_DESCRIPTORS: u32 = 1 << 20;
/// In one inline uniform block.
pub const MAX_INLINE_BYTES: u32 = 64 << 10;
pub const MAX_INVOCATIONS: u32 = 1024;
pub const MAX_VERTEX_BUFFERS: usize = 32;
pub const MAX_IMAGE_SIZE: u32 = MAX_SIZE;
pub const MAX_VOLUME_SIZE: u32 = 4096;
pub const MAX_LAYERS: u32 = 2048;
/// That of a `vec4`, so that every atomic is aligned.
pub const OFFSET_ALIGNMENT: u64 = 16;
pub const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_bits_truncate(1 | 2 | 4 | 8);

pub fn limits() -> vk::PhysicalDeviceLimits {
    vk::PhysicalDeviceLimits {
        max_image_dimension_1d: MAX_IMAGE_SIZE,
        max_image_dimension_2d: MAX_IMAGE_SIZE,
        max_image_dimension_3d: MAX_VOLUME_SIZE,
        max_image_dimension_cube: MAX_IMAGE_SIZE,
        max_image_array_layers: MAX_LAYERS,
        max_texel_buffer_elements: Memory::MAX_LEN as u32,
        max_uniform_buffer_range: 1 << 30,
        max_storage_buffer_range: Memory::MAX_LEN as u32,
        max_push_constants_size: MAX_PUSH_CONSTANTS,
        max_memory_allocation_count: 1 << 22,
        max_sampler_allocation_count: MAX_DESCRIPTORS,
        buffer_image_granularity: 1,
        max_bound_descriptor_sets: MAX_SETS,
        max_per_stage_descriptor_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_images: MAX_DESCRIPTORS,
        max_per_stage_resources: MAX_DESCRIPTORS,
        max_descriptor_set_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: MAX_DESCRIPTORS,
        max_descriptor_set_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: MAX_DESCRIPTORS,
        max_descriptor_set_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_storage_images: MAX_DESCRIPTORS,
        max_compute_shared_memory_size: 64 << 10,
        max_compute_work_group_count: [i32::MAX as u32, 65535, 65535],
        max_compute_work_group_invocations: MAX_INVOCATIONS,
        max_compute_work_group_size: [MAX_INVOCATIONS; 3],
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 8,
        max_sampler_lod_bias: 16.0,
        max_sampler_anisotropy: Sampler::MAX_ANISOTROPY.into(),
        min_memory_map_alignment: 64,
        min_texel_buffer_offset_alignment: OFFSET_ALIGNMENT,
        min_uniform_buffer_offset_alignment: OFFSET_ALIGNMENT,
        min_storage_buffer_offset_alignment: OFFSET_ALIGNMENT,
        min_texel_offset: -32,
        max_texel_offset: 31,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: SAMPLE_COUNTS,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        discrete_queue_priorities: 2,
        optimal_buffer_copy_offset_alignment: 64,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: 64,
        ..graphics_limits()
    }
}

fn graphics_limits() -> vk::PhysicalDeviceLimits {
    vk::PhysicalDeviceLimits {
        max_per_stage_descriptor_input_attachments: 8,
        max_descriptor_set_input_attachments: 8,
        max_vertex_input_attributes: 32,
        max_vertex_input_bindings: MAX_VERTEX_BUFFERS as u32,
        max_vertex_input_attribute_offset: 2047,
        max_vertex_input_binding_stride: 2048,
        max_vertex_output_components: 128,
        max_fragment_input_components: 128,
        max_fragment_output_attachments: MAX_COLOR_ATTACHMENTS as u32,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: MAX_DESCRIPTORS,
        sub_pixel_precision_bits: 8,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_viewports: 1,
        max_viewport_dimensions: [MAX_IMAGE_SIZE; 2],
        viewport_bounds_range: [-32768.0, 32767.0],
        min_interpolation_offset: -0.5,
        max_interpolation_offset: 0.4375,
        sub_pixel_interpolation_offset_bits: 4,
        max_framebuffer_width: MAX_IMAGE_SIZE,
        max_framebuffer_height: MAX_IMAGE_SIZE,
        max_framebuffer_layers: MAX_LAYERS,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: MAX_COLOR_ATTACHMENTS as u32,
        max_sample_mask_words: 1,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 8,
        point_size_range: [1.0, MAX_POINT_SIZE],
        point_size_granularity: 1.0 / 128.0,
        line_width_range: [1.0, MAX_POINT_SIZE],
        line_width_granularity: 1.0 / 128.0,
        strict_lines: vk::TRUE,
        standard_sample_locations: vk::TRUE,
        ..Default::default()
    }
}
