//! Images in transfers and in shaders.

use std::ptr::null;

use vulkanalia_sys::{self as vk, DescriptorType as Type};

use super::vulkan::{ALL_COMMANDS, STORAGE, barrier};
use super::{Gpu, Ran, SPIRKIT, exec, passes, spirkit};

pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
pub const ALL: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: vk::REMAINING_MIP_LEVELS,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

pub fn extent(width: u32, height: u32) -> vk::Extent3D {
    vk::Extent3D { width, height, depth: 1 }
}

fn part(mip_level: u32, base_array_layer: u32, layer_count: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers { aspect_mask: vk::ImageAspectFlags::COLOR, mip_level, base_array_layer, layer_count }
}

/// Square, with two layers, in the general layout.
fn image(gpu: &Gpu, format: vk::Format, size: u32, mip_levels: u32, samples: vk::SampleCountFlags) -> vk::Image {
    let (image_type, usage, extent) =
        (vk::ImageType::_2D, vk::ImageUsageFlags::from_bits_truncate(0xf), extent(size, size));
    image_of(
        gpu,
        info!(ImageCreateInfo { image_type, format, extent, mip_levels, array_layers: 2, samples, usage }),
        ALL,
    )
}

pub fn image_of(gpu: &Gpu, info: vk::ImageCreateInfo, all: vk::ImageSubresourceRange) -> vk::Image {
    let mut image = Default::default();
    ok!(PFN_vkCreateImage(gpu.device, &info, null(), &mut image));
    let mut needs = Default::default();
    call!(PFN_vkGetImageMemoryRequirements(gpu.device, image, &mut needs));
    ok!(PFN_vkBindImageMemory(gpu.device, image, gpu.memory(needs), 0));
    let transition = info!(ImageMemoryBarrier { new_layout: GENERAL, image, subresource_range: all });
    gpu.run(|commands| {
        call!(PFN_vkCmdPipelineBarrier(
            commands,
            ALL_COMMANDS,
            ALL_COMMANDS,
            Default::default(),
            0,
            null(),
            0,
            null(),
            1,
            &transition
        ));
    });
    image
}

fn upload(gpu: &Gpu, image: vk::Image, size: u32, words: &[u32]) {
    let region = info!(BufferImageCopy { image_subresource: part(0, 0, 2), image_extent: extent(size, size) });
    gpu.run(|commands| {
        call!(PFN_vkCmdCopyBufferToImage(commands, gpu.buffer(words).handle, image, GENERAL, 1, &region))
    });
}

/// Both layers of a level whose texels are words, each row followed by one word of padding.
pub fn download(gpu: &Gpu, image: vk::Image, level: u32, size: u32) -> Vec<u32> {
    let target = gpu.buffer(&vec![0; (2 * size * (size + 1)) as usize]);
    let region = info!(BufferImageCopy {
        buffer_row_length: size + 1,
        image_subresource: part(level, 0, 2),
        image_extent: extent(size, size)
    });
    gpu.run(|commands| call!(PFN_vkCmdCopyImageToBuffer(commands, image, GENERAL, target.handle, 1, &region)));
    target.read()
}

fn bits<const N: usize>(floats: [f32; N]) -> [u32; N] {
    floats.map(f32::to_bits)
}

/// Its second level is made from the first by a blit.
fn mipmapped(gpu: &Gpu) -> vk::Image {
    let image = image(gpu, vk::Format::R32_SFLOAT, 2, 2, vk::SampleCountFlags::_1);
    upload(gpu, image, 2, &bits([0.0, 1.0, 2.0, 5.0, 10.0, 20.0, 30.0, 40.0]));
    let corners = |size| [Default::default(), vk::Offset3D { x: size, y: size, z: 1 }];
    let halve = vk::ImageBlit {
        src_subresource: part(0, 0, 2),
        src_offsets: corners(2),
        dst_subresource: part(1, 0, 2),
        dst_offsets: corners(1),
    };
    gpu.run(|commands| {
        call!(PFN_vkCmdBlitImage(commands, image, GENERAL, image, GENERAL, 1, &halve, vk::Filter::LINEAR))
    });
    image
}

#[test]
fn clears_copies_and_blits() {
    passes(|gpu| {
        let (source, target) = (mipmapped(gpu), image(gpu, vk::Format::R8G8B8A8_UNORM, 2, 1, vk::SampleCountFlags::_1));
        assert_eq!(download(gpu, source, 1, 1), bits([2.0, 0.0, 25.0, 0.0]));
        gpu.run(|commands| {
            call!(PFN_vkCmdClearColorImage(
                commands,
                target,
                GENERAL,
                &vk::ClearColorValue { float32: [1.0, 0.0, 0.2, 0.0] },
                1,
                &ALL
            ));
            barrier(commands);
            let column = info!(ImageCopy {
                src_subresource: part(0, 1, 1),
                dst_subresource: part(0, 0, 1),
                dst_offset: vk::Offset3D { x: 1, y: 0, z: 0 },
                extent: extent(1, 2),
            });
            call!(PFN_vkCmdCopyImage(commands, source, GENERAL, target, GENERAL, 1, &column));
        });
        let (clear, [ten, thirty]) = (0x33_00ff, bits([10.0, 30.0]));
        assert_eq!(download(gpu, target, 0, 2), [clear, ten, 0, clear, thirty, 0, clear, clear, 0, clear, clear, 0]);
    });
}

#[test]
fn image_transfers_need_barriers_where_they_share_texels() {
    let program = |gpu: &Gpu| {
        let [source, target] = [(); 2].map(|()| image(gpu, vk::Format::R32_SFLOAT, 2, 1, vk::SampleCountFlags::_1));
        gpu.name(target, c"my image");
        let layer = part(0, 0, 1);
        gpu.run(|commands| {
            for x in [0, 1] {
                let dst_offset = vk::Offset3D { x, y: 0, z: 0 };
                let column = info!(ImageCopy {
                    src_subresource: layer,
                    dst_subresource: layer,
                    dst_offset,
                    extent: extent(1, 2)
                });
                call!(PFN_vkCmdCopyImage(commands, source, GENERAL, target, GENERAL, 1, &column));
            }
            let corners = [Default::default(), vk::Offset3D { x: 2, y: 2, z: 1 }];
            let (src_offsets, dst_offsets) = (corners, corners);
            let across =
                vk::ImageBlit { src_subresource: layer, src_offsets, dst_subresource: part(0, 1, 1), dst_offsets };
            call!(PFN_vkCmdBlitImage(commands, target, GENERAL, target, GENERAL, 1, &across, vk::Filter::NEAREST));
        });
    };
    exec(&["--check"], program).expect(1, &["a blit reads part of `my image`, which an image copy wrote", ": 1 error"]);
}

fn view(gpu: &Gpu, image: vk::Image, components: vk::ComponentMapping) -> vk::ImageView {
    let (view_type, format) = (vk::ImageViewType::_2D_ARRAY, vk::Format::R32_SFLOAT);
    create!(
        gpu,
        PFN_vkCreateImageView,
        ImageViewCreateInfo { image, view_type, format, components, subresource_range: ALL }
    )
}

fn sample_and_store(gpu: &Gpu, components: vk::ComponentMapping) -> (Vec<u32>, vk::Image) {
    let pipeline = gpu.pipeline(
        gpu.push_layout(&[STORAGE, Type::COMBINED_IMAGE_SAMPLER, Type::STORAGE_IMAGE]),
        "layout(binding = 0) buffer B { vec4 found; };
        layout(binding = 1) uniform sampler2DArray source;
        layout(binding = 2, r32f) uniform image2DMSArray target;
        void main() {
            found = textureLod(source, vec3(0.25, 0.25, 1), 0.25);
            for (int i = 0; i < 8; i++) imageStore(target, ivec3(0, 0, i / 4), i % 4, vec4(i));
        }",
    );
    let (found, target) = (gpu.buffer(&[0; 4]), image(gpu, vk::Format::R32_SFLOAT, 1, 1, vk::SampleCountFlags::_4));
    let sampler = create!(
        gpu,
        PFN_vkCreateSampler,
        SamplerCreateInfo { mipmap_mode: vk::SamplerMipmapMode::LINEAR, mip_lod_bias: 0.25, max_lod: 4.0 }
    );
    let views = [
        (Type::COMBINED_IMAGE_SAMPLER, view(gpu, mipmapped(gpu), components)),
        (Type::STORAGE_IMAGE, view(gpu, target, Default::default())),
    ];
    gpu.run(|commands| {
        for (dst_binding, (descriptor_type, image_view)) in (1..).zip(views) {
            let image = vk::DescriptorImageInfo { sampler, image_view, image_layout: GENERAL };
            pipeline.push(commands, info!(WriteDescriptorSet { dst_binding, descriptor_type, image_info: &image }));
        }
        pipeline.dispatch(commands, &[found], &[], 1);
    });
    (found.read(), target)
}

#[test]
fn shaders_sample_and_store() {
    passes(|gpu| {
        let (found, _) =
            sample_and_store(gpu, info!(ComponentMapping { r: vk::ComponentSwizzle::ONE, b: vk::ComponentSwizzle::R }));
        assert_eq!(found, bits([1.0, 0.0, 17.5, 1.0]));
    });
}

#[test]
fn anisotropy_reaches_the_device_and_its_dump() {
    let (folder, script) =
        (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/test/anisotropy.amber"));
    let root = folder.path().to_str().unwrap();
    let mut program = spirkit(&["exec", "--dump", root, "--", SPIRKIT, "test", "--device", "vulkan:spirkit", script]);
    Ran::of(&mut program).expect(0, &["1 passed", "saved 1 draw"]);
    Ran::of(&mut spirkit(&["test", root])).expect(0, &["1 passed"]);
}

#[test]
fn a_resolve_averages_samples() {
    let program = |gpu: &Gpu| {
        let ((_, samples), target) = (
            sample_and_store(gpu, Default::default()),
            image(gpu, vk::Format::R32_SFLOAT, 1, 1, vk::SampleCountFlags::_1),
        );
        let all = info!(ImageResolve {
            src_subresource: part(0, 0, 2),
            dst_subresource: part(0, 0, 2),
            extent: extent(1, 1)
        });
        gpu.run(|commands| call!(PFN_vkCmdResolveImage(commands, samples, GENERAL, target, GENERAL, 1, &all)));
        assert_eq!(download(gpu, target, 0, 1), bits([1.5, 0.0, 5.5, 0.0]));
    };
    exec(&[], program).expect(0, &[]);
}

#[test]
fn a_dump_replays_levels_layers_and_samplers() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_str().unwrap();
    exec(&["--dump", root], |gpu| drop(sample_and_store(gpu, Default::default()))).expect(0, &["saved 1 dispatch in"]);
    let script = std::fs::read_dir(root).unwrap().next().unwrap().unwrap().path().join("replay.amber");
    assert_eq!(std::fs::read_to_string(&script).unwrap().matches("EXPECT").count(), 2);
    Ran::of(spirkit(&["test"]).arg(script)).expect(0, &["1 passed"]);
}

/// One row of texels, good for transfers.
pub fn row(format: vk::Format, width: u32) -> vk::ImageCreateInfo {
    info!(ImageCreateInfo {
        image_type: vk::ImageType::_2D,
        format,
        extent: extent(width, 1),
        mip_levels: 1,
        array_layers: 1,
        samples: vk::SampleCountFlags::_1,
        usage: vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
    })
}

pub fn row_region(aspect_mask: vk::ImageAspectFlags, width: u32) -> vk::BufferImageCopy {
    let image_subresource = vk::ImageSubresourceLayers { aspect_mask, ..part(0, 0, 1) };
    info!(BufferImageCopy { image_subresource, image_extent: extent(width, 1) })
}

/// An image of one texel.
fn cleared(gpu: &Gpu, format: vk::Format, uint32: [u32; 4]) -> vk::Image {
    let image = image_of(gpu, row(format, 1), ALL);
    gpu.run(|commands| {
        call!(PFN_vkCmdClearColorImage(commands, image, GENERAL, &vk::ClearColorValue { uint32 }, 1, &ALL))
    });
    image
}

fn first_texel(gpu: &Gpu, image: vk::Image, words: usize) -> Vec<u32> {
    let (out, region) = (gpu.buffer(&vec![0; words]), row_region(ALL.aspect_mask, 1));
    gpu.run(|commands| call!(PFN_vkCmdCopyImageToBuffer(commands, image, GENERAL, out.handle, 1, &region)));
    out.read()
}

#[test]
fn a_clear_value_takes_two_words_if_wide_and_loses_its_high_bits_if_narrow() {
    passes(|gpu| {
        let wide = cleared(gpu, vk::Format::R64_SINT, [!0, 0x7fff_ffff, 0, 0]);
        assert_eq!(first_texel(gpu, wide, 2), [!0, 0x7fff_ffff]);
        let narrow = cleared(gpu, vk::Format::R8G8B8A8_UINT, [0x101, 0x1_0002, 3, !0]);
        assert_eq!(first_texel(gpu, narrow, 1), [0xff03_0201]);
    });
}

#[test]
fn a_blit_clamps_integers() {
    passes(|gpu| {
        let (from, to) =
            (cleared(gpu, vk::Format::R64G64_SINT, [5, 1, 5, !1]), cleared(gpu, vk::Format::R16G16_SINT, [0; 4]));
        let (whole, corners) = (part(0, 0, 1), [Default::default(), vk::Offset3D { x: 1, y: 1, z: 1 }]);
        let all = vk::ImageBlit {
            src_subresource: whole,
            src_offsets: corners,
            dst_subresource: whole,
            dst_offsets: corners,
        };
        gpu.run(|commands| {
            call!(PFN_vkCmdBlitImage(commands, from, GENERAL, to, GENERAL, 1, &all, vk::Filter::NEAREST))
        });
        assert_eq!(first_texel(gpu, to, 1), [0x8000_7fff]);
    });
}

#[test]
fn pushed_descriptors_have_their_own_layouts_samplers() {
    passes(|gpu| {
        let (found, image_view) = (gpu.buffer(&[0; 2]), view(gpu, mipmapped(gpu), Default::default()));
        let image = info!(DescriptorImageInfo { image_view, image_layout: GENERAL });
        let pipelines = [0.0, 1.0].map(|max_lod| {
            let sampler: vk::Sampler = create!(gpu, PFN_vkCreateSampler, SamplerCreateInfo { max_lod });
            let (descriptor_count, stage_flags, immutable_samplers) =
                (1, vk::ShaderStageFlags::COMPUTE, &raw const sampler);
            let bindings =
                [(0, STORAGE), (1, Type::SAMPLED_IMAGE), (2, Type::SAMPLER)].map(|(binding, descriptor_type)| {
                    vk::DescriptorSetLayoutBinding {
                        binding,
                        descriptor_type,
                        descriptor_count,
                        stage_flags,
                        immutable_samplers,
                    }
                });
            let (flags, bindings) = (vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR, bindings.as_ptr());
            let set = create!(
                gpu,
                PFN_vkCreateDescriptorSetLayout,
                DescriptorSetLayoutCreateInfo { flags, binding_count: 3, bindings }
            );
            gpu.pipeline(
                gpu.layout(set),
                "layout(binding = 0) buffer B { float found[]; }; layout(push_constant) uniform P { uint at; };
                layout(binding = 1) uniform texture2DArray source; layout(binding = 2) uniform sampler fixed_one;
                void main() { found[at] = textureLod(sampler2DArray(source, fixed_one), vec3(0.25, 0.25, 1), 1).x; }",
            )
        });
        gpu.run(|commands| {
            for (at, pipeline) in (0..).zip(pipelines) {
                let descriptor_type = Type::SAMPLED_IMAGE;
                pipeline
                    .push(commands, info!(WriteDescriptorSet { dst_binding: 1, descriptor_type, image_info: &image }));
                pipeline.dispatch(commands, &[found], &[at], 1);
            }
        });
        assert_eq!(found.read(), bits([10.0, 25.0]));
    });
}

#[test]
fn depth_and_stencil_are_copied_apart() {
    passes(|gpu| {
        let (depth, stencil) = (vk::ImageAspectFlags::DEPTH, vk::ImageAspectFlags::STENCIL);
        let both = vk::ImageSubresourceRange { aspect_mask: depth | stencil, ..ALL };
        let image = image_of(gpu, row(vk::Format::D32_SFLOAT_S8_UINT, 8), both);
        let (given, [depths, stencils]) = (gpu.buffer(&[0x0403_0201]), [(); 2].map(|()| gpu.buffer(&[9; 3])));
        let value = vk::ClearDepthStencilValue { depth: 0.5, stencil: 7 };
        gpu.run(|commands| {
            call!(PFN_vkCmdClearDepthStencilImage(commands, image, GENERAL, &value, 1, &both));
            barrier(commands);
            call!(PFN_vkCmdCopyBufferToImage(commands, given.handle, image, GENERAL, 1, &row_region(stencil, 4)));
            barrier(commands);
            call!(PFN_vkCmdCopyImageToBuffer(commands, image, GENERAL, depths.handle, 1, &row_region(depth, 2)));
            call!(PFN_vkCmdCopyImageToBuffer(commands, image, GENERAL, stencils.handle, 1, &row_region(stencil, 8)));
        });
        assert_eq!(depths.read(), [0.5f32.to_bits(), 0.5f32.to_bits(), 9]);
        assert_eq!(stencils.read(), [0x0403_0201, 0x0707_0707, 9]);
    });
}

#[test]
fn a_flat_view_of_a_volume_shows_its_slices_as_layers() {
    let program = |gpu: &Gpu| {
        let (format, extent) = (vk::Format::R32_UINT, vk::Extent3D { width: 1, height: 1, depth: 4 });
        let (flags, usage) = (vk::ImageCreateFlags::_2D_ARRAY_COMPATIBLE, vk::ImageUsageFlags::from_bits_truncate(0xf));
        let volume = vk::ImageCreateInfo { flags, image_type: vk::ImageType::_3D, extent, usage, ..row(format, 1) };
        let (image, seen) = (image_of(gpu, volume, ALL), gpu.buffer(&[10, 11, 12, 13]));
        let region = info!(BufferImageCopy { image_subresource: part(0, 0, 1), image_extent: extent });
        gpu.run(|commands| call!(PFN_vkCmdCopyBufferToImage(commands, seen.handle, image, GENERAL, 1, &region)));
        let subresource_range = vk::ImageSubresourceRange { base_array_layer: 1, layer_count: 2, ..ALL };
        let view_type = vk::ImageViewType::_2D_ARRAY;
        let image_view =
            create!(gpu, PFN_vkCreateImageView, ImageViewCreateInfo { image, view_type, format, subresource_range });
        let body =
            "layout(binding = 0) buffer B { uvec2 seen; }; layout(binding = 1, r32ui) uniform uimage2DArray flat_;
            void main() { seen = uvec2(imageLoad(flat_, ivec3(0, 0, 1)).x, imageSize(flat_).z); }";
        let pipeline = gpu.pipeline(gpu.push_layout(&[STORAGE, Type::STORAGE_IMAGE]), body);
        let image_info = &info!(DescriptorImageInfo { image_view, image_layout: GENERAL });
        gpu.run(|commands| {
            let descriptor_type = Type::STORAGE_IMAGE;
            pipeline.push(commands, info!(WriteDescriptorSet { dst_binding: 1, descriptor_type, image_info }));
            pipeline.dispatch(commands, &[seen], &[], 1);
        });
        assert_eq!(seen.read()[..2], [12, 2]);
    };
    exec(&[], program).expect(0, &[]);
}

#[test]
fn compressed_blocks_are_kept_and_decoded() {
    passes(|gpu| {
        let usage = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let (image_type, format, samples) =
            (vk::ImageType::_2D, vk::Format::BC1_RGBA_UNORM_BLOCK, vk::SampleCountFlags::_1);
        let info = info!(ImageCreateInfo {
            image_type,
            format,
            extent: extent(2, 2),
            mip_levels: 1,
            array_layers: 2,
            samples,
            usage
        });
        let (source, target) = (image_of(gpu, info, ALL), image(gpu, vk::Format::R8G8B8A8_UNORM, 2, 1, samples));
        // Red and blue. In the first layer only the second texel is blue, and in the other only the third.
        let blocks = [0x001f_f800, 1 << 2, 0x001f_f800, 1 << 8];
        upload(gpu, source, 2, &blocks);
        let (corners, back) = ([Default::default(), vk::Offset3D { x: 2, y: 2, z: 1 }], gpu.buffer(&[0; 4]));
        let both = part(0, 0, 2);
        let whole =
            vk::ImageBlit { src_subresource: both, src_offsets: corners, dst_subresource: both, dst_offsets: corners };
        let region = info!(BufferImageCopy { image_subresource: both, image_extent: extent(2, 2) });
        gpu.run(|commands| {
            call!(PFN_vkCmdBlitImage(commands, source, GENERAL, target, GENERAL, 1, &whole, vk::Filter::NEAREST));
            call!(PFN_vkCmdCopyImageToBuffer(commands, source, GENERAL, back.handle, 1, &region));
        });
        let [red, blue] = [0xff00_00ff, 0xffff_0000];
        assert_eq!(download(gpu, target, 0, 2), [red, blue, 0, red, red, 0, red, red, 0, blue, red, 0]);
        assert_eq!(back.read(), blocks);
    });
}

#[test]
fn a_view_decodes_blocks_with_its_own_sign() {
    passes(|gpu| {
        let info = info!(ImageCreateInfo {
            flags: vk::ImageCreateFlags::MUTABLE_FORMAT,
            image_type: vk::ImageType::_2D,
            format: vk::Format::BC4_UNORM_BLOCK,
            extent: extent(4, 4),
            mip_levels: 1,
            array_layers: 2,
            samples: vk::SampleCountFlags::_1,
            usage: vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST
        });
        let image = image_of(gpu, info, ALL);
        // Every texel of the second layer is the byte 0xc0, which is 192 or -64.
        upload(gpu, image, 4, &[0, 0, 0xc0c0, 0]);
        let pipeline = gpu.pipeline(
            gpu.push_layout(&[STORAGE, Type::COMBINED_IMAGE_SAMPLER]),
            "layout(binding = 0) buffer B { float found; };
            layout(binding = 1) uniform sampler2DArray source;
            void main() { found = texelFetch(source, ivec3(3, 2, 1), 0).r; }",
        );
        let sampler = create!(gpu, PFN_vkCreateSampler, SamplerCreateInfo { max_lod: 1.0 });
        for (format, expected) in [(info.format, 192.0 / 255.0), (vk::Format::BC4_SNORM_BLOCK, -64.0 / 127.0)] {
            let (view_type, found) = (vk::ImageViewType::_2D_ARRAY, gpu.buffer(&[0]));
            let image_view = create!(
                gpu,
                PFN_vkCreateImageView,
                ImageViewCreateInfo { image, view_type, format, subresource_range: ALL }
            );
            gpu.run(|commands| {
                let image = vk::DescriptorImageInfo { sampler, image_view, image_layout: GENERAL };
                let descriptor_type = Type::COMBINED_IMAGE_SAMPLER;
                pipeline
                    .push(commands, info!(WriteDescriptorSet { dst_binding: 1, descriptor_type, image_info: &image }));
                pipeline.dispatch(commands, &[found], &[], 1);
            });
            assert!((f32::from_bits(found.read()[0]) - expected).abs() < 1e-4, "{format:?}");
        }
    });
}
