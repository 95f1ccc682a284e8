//! Runs the expansions on one lane, against values worked out from the Vulkan specification.

use spirkit_ir::{ImageOpKind, ImageOperand, Scalar};
use spirkit_spirv::ImageFormat;

use super::access::Dimensions;
use super::view::Lane;
use super::*;
use crate::{BufferRange, Memory};

use Given::{Floats, Ints};
use ImageOperand::*;

#[derive(Clone, Copy)]
enum Given<'a> {
    Ints(&'a [i32]),
    Floats(&'a [f32]),
}

const LINE: Dimensions = Dimensions { axes: 1, cube: false, arrayed: false, multisampled: false };
const PLANE: Dimensions = Dimensions { axes: 2, ..LINE };
const CUBE: Dimensions = Dimensions { cube: true, ..PLANE };
const SAMPLE: ImageOpKind = ImageOpKind::Sample { projective: false };

fn run(
    view: &ImageView,
    sampler: Sampler,
    kind: ImageOpKind,
    dimensions: Dimensions,
    given: &[(ImageOperand, Given)],
) -> Vec<u32> {
    let (mut operands, mut values) = (Vec::new(), Vec::new());
    for &(operand, scalars) in given {
        let (scalar, bits): (_, Vec<_>) = match scalars {
            Ints(ints) => (Scalar::I32, ints.iter().map(|int| int.cast_unsigned()).collect()),
            Floats(floats) => (Scalar::F32, floats.iter().map(|float| float.to_bits()).collect()),
        };
        operands.push((operand, (scalar, bits.len())));
        values.extend(bits.into_iter().map(u64::from));
    }
    let access = ImageAccess::from_parts(kind, dimensions, &operands, (Scalar::F32, 4)).unwrap();
    access.expand(&mut Lane(view), view.key(), Some(sampler), &values).into_iter().map(|bits| bits as u32).collect()
}

fn floats(bits: Vec<u32>) -> Vec<f32> {
    bits.into_iter().map(f32::from_bits).collect()
}

fn format(name: &str) -> Format {
    Format::from_name(name).unwrap()
}

fn plain(extent: [u32; 3]) -> ImageLayout {
    ImageLayout::new(format("R32_SFLOAT"), extent)
}

/// Each texel holds its own index.
fn numbered_range(layout: &ImageLayout) -> BufferRange {
    let bytes: Vec<_> = (0..layout.size() / 4).flat_map(|index| (index as f32).to_le_bytes()).collect();
    Memory::from_bytes(&bytes).unwrap().into()
}

fn numbered(layout: ImageLayout) -> ImageView {
    ImageView::whole(&numbered_range(&layout), &layout).unwrap()
}

fn linear() -> Sampler {
    Sampler { mag_filter: Filter::Linear, min_filter: Filter::Linear, mip_filter: Filter::Linear, ..Sampler::default() }
}

fn sample(view: &ImageView, sampler: Sampler, dimensions: Dimensions, at: &[f32], lod: f32) -> f32 {
    floats(run(view, sampler, SAMPLE, dimensions, &[(Coordinate, Floats(at)), (ImageOperand::Lod, Floats(&[lod]))]))[0]
}

#[test]
fn formats_have_vulkans_numbers_and_spirvs() {
    for (number, name, size) in [(5, "B5G6R5_UNORM_PACK16", 2), (43, "R8G8B8A8_SRGB", 4), (106, "R32G32B32_SFLOAT", 12)]
    {
        let found = Format::from_vulkan(number).unwrap();
        assert_eq!((found.name(), found.size()), (name, size));
    }
    assert!((1..=127).all(|number| Format::from_vulkan(number).is_some()));
    for (declared, name) in [
        (ImageFormat::Rgba8, "R8G8B8A8_UNORM"),
        (ImageFormat::R8Snorm, "R8_SNORM"),
        (ImageFormat::Rg16i, "R16G16_SINT"),
        (ImageFormat::Rgb10a2ui, "A2B10G10R10_UINT_PACK32"),
        (ImageFormat::R64i, "R64_SINT"),
    ] {
        assert_eq!((Format::from_spirv(declared), format(name).spirv()), (Some(format(name)), Some(declared)));
    }
    assert_eq!(Format::all().filter_map(Format::spirv).count(), 41);
}

#[test]
fn texels_decode_and_encode() {
    let cases: &[(&str, &[u8], [f32; 4])] = &[
        ("B8G8R8A8_UNORM", &[0, 51, 255, 0], [1.0, 0.2, 0.0, 0.0]),
        ("R8G8_SNORM", &[0x81, 0x7f], [-1.0, 1.0, 0.0, 1.0]),
        ("R8G8B8A8_SRGB", &[188, 10, 255, 51], [0.502_886_5, 0.003_035_27, 1.0, 0.2]),
        ("R5G6B5_UNORM_PACK16", &[0x1f, 0xf8], [1.0, 0.0, 1.0, 1.0]),
        ("A2B10G10R10_SSCALED_PACK32", &[0xff, 0x0b, 0, 0x80], [-1.0, 2.0, 0.0, -2.0]),
        ("R16G16B16_SFLOAT", &[0, 0x3c, 0, 0xc0, 0, 0x38], [1.0, -2.0, 0.5, 1.0]),
        ("B10G11R11_UFLOAT_PACK32", &(0x3c0u32 | 0x400 << 11 | 0x1d0 << 22).to_le_bytes(), [1.0, 2.0, 0.75, 1.0]),
        ("E5B9G9R9_UFLOAT_PACK32", &(128u32 | 256 << 9 | 64 << 18 | 17 << 27).to_le_bytes(), [1.0, 2.0, 0.5, 1.0]),
        ("X8_D24_UNORM_PACK32", &[255, 255, 255, 0], [1.0, 0.0, 0.0, 1.0]),
    ];
    for &(name, bytes, expected) in cases {
        let decoded = format(name).decode(bytes).map(|bits| f32::from_bits(bits as u32));
        assert!(decoded.iter().zip(expected).all(|(got, want)| (got - want).abs() < 1e-6), "{name}: {decoded:?}");
        let mut encoded = vec![0; bytes.len()];
        format(name).encode(expected.map(|value| value.to_bits().into()), &mut encoded);
        assert_eq!(encoded, bytes, "{name}");
    }
}

#[test]
fn every_format_keeps_what_it_encoded() {
    for format in Format::all() {
        for seed in 0..16u8 {
            let mut bytes: [u8; 32] = std::array::from_fn(|at| (at as u8 + 1).wrapping_mul(seed * 13) & 0xbb);
            let decoded = format.decode(&bytes);
            format.encode(decoded, &mut bytes);
            assert_eq!(format.decode(&bytes), decoded, "{format}");
        }
    }
}

#[test]
fn encoding_clamps() {
    let encode = |name, components: [u32; 4]| {
        let mut bytes = [0; 4];
        format(name).encode(components.map(u64::from), &mut bytes);
        bytes
    };
    let wild = [2.0, -2.0, f32::NAN, 0.5].map(f32::to_bits);
    assert_eq!(encode("R8G8B8A8_UNORM", wild), [255, 0, 0, 128]);
    assert_eq!(encode("R8G8B8A8_SNORM", wild), [127, 0x81, 0, 64]);
    assert_eq!(encode("R8G8B8A8_SINT", [300, -300, -1, 5].map(i32::cast_unsigned)), [127, 128, 255, 5]);
}

#[test]
fn reads_and_writes_stay_inside() {
    let view = numbered(ImageLayout { layers: 2, ..plain([3, 2, 1]) });
    let array = Dimensions { arrayed: true, ..PLANE };
    let read = |at: &[i32]| floats(run(&view, linear(), ImageOpKind::Read, array, &[(Coordinate, Ints(at))]));
    assert_eq!(read(&[2, 0, 1]), [8.0, 0.0, 0.0, 1.0]);
    for outside in [[3, 0, 0], [-1, 1, 0], [0, 2, 0], [0, 0, 2], [i32::MIN; 3]] {
        run(&view, linear(), ImageOpKind::Write, array, &[(Coordinate, Ints(&outside)), (Texel, Floats(&[-1.0]))]);
        assert_eq!(read(&outside), [0.0, 0.0, 0.0, 1.0]);
    }
    assert_eq!(view.span().to_vec(), numbered(view.layout().unwrap()).span().to_vec());
    run(&view, linear(), ImageOpKind::Write, array, &[(Coordinate, Ints(&[1, 1, 0])), (Texel, Floats(&[-1.0]))]);
    assert_eq!(read(&[1, 1, 0])[0], -1.0);
}

#[test]
fn views_pick_levels_layers_and_samples() {
    let layout = ImageLayout { layers: 2, levels: 3, ..plain([4, 4, 1]) };
    let swizzle = [Swizzle::One, Swizzle::R, Swizzle::Zero, Swizzle::G];
    let part = Subresources { levels: 1..3, layers: 1..2 };
    let view = ImageView::new(&numbered_range(&layout), &layout, part, swizzle).unwrap();
    let at_level = |kind, at: &[i32], lod| {
        run(&view, linear(), kind, PLANE, &[(Coordinate, Ints(at)), (ImageOperand::Lod, Ints(&[lod]))])
    };
    assert_eq!(floats(at_level(ImageOpKind::Fetch, &[1, 1], 0)), [1.0, 39.0, 0.0, 0.0]);
    assert_eq!([1, 2, -1].map(|lod| floats(at_level(ImageOpKind::Fetch, &[0, 0], lod))[1]), [41.0, 0.0, 0.0]);
    assert_eq!([0, 1, 2].map(|lod| at_level(ImageOpKind::QuerySize, &[], lod)[0]), [2, 1, 0]);

    let view = numbered(ImageLayout { samples: 4, ..plain([2, 2, 1]) });
    let given = [(Coordinate, Ints(&[1, 1])), (Sample, Ints(&[2]))];
    assert_eq!(
        floats(run(&view, linear(), ImageOpKind::Read, Dimensions { multisampled: true, ..PLANE }, &given))[0],
        14.0
    );
}

#[test]
fn address_modes_wrap() {
    let view = numbered(plain([4, 1, 1]));
    for (mode, expected) in [
        (AddressMode::Repeat, [2.0, 3.0, 0.0, 1.0]),
        (AddressMode::MirroredRepeat, [1.0, 0.0, 3.0, 2.0]),
        (AddressMode::ClampToEdge, [0.0, 0.0, 3.0, 3.0]),
        (AddressMode::ClampToBorder, [1.0; 4]),
        (AddressMode::MirrorClampToEdge, [1.0, 0.0, 3.0, 3.0]),
    ] {
        let sampler = Sampler { address_modes: [mode; 3], border: Border::OpaqueWhite, ..Sampler::default() };
        assert_eq!([-0.4, -0.1, 1.1, 1.4].map(|at| sample(&view, sampler, LINE, &[at], 0.0)), expected, "{mode:?}");
        for wild in [f32::NAN, f32::INFINITY, -3e38] {
            assert!((0.0..4.0).contains(&sample(&view, sampler, LINE, &[wild], wild)));
        }
    }
}

#[test]
fn filters_blend_texels_and_levels() {
    let view = numbered(ImageLayout { levels: 2, ..plain([2, 2, 1]) });
    assert_eq!([0.0, 0.5, 9.0].map(|lod| sample(&view, linear(), PLANE, &[0.5, 0.375], lod)), [1.0, 2.5, 4.0]);
    let nearest_level = Sampler { mip_filter: Filter::Nearest, mag_filter: Filter::Nearest, ..linear() };
    assert_eq!([0.0, 0.5, 0.6].map(|lod| sample(&view, nearest_level, PLANE, &[0.625, 0.25], lod)), [1.0, 0.75, 4.0]);
    let gradients = [(Coordinate, Floats(&[0.25; 2])), (GradX, Floats(&[0.5, 0.5])), (GradY, Floats(&[0.0, 0.1]))];
    assert_eq!(floats(run(&view, linear(), SAMPLE, PLANE, &gradients))[0], 2.0);
}

#[test]
fn a_filter_that_clamps_keeps_an_infinite_edge() {
    let layout = plain([2, 1, 1]);
    let range = numbered_range(&layout);
    range.span().write(4, &f32::INFINITY.to_le_bytes());
    let view = ImageView::whole(&range, &layout).unwrap();
    let sampler = Sampler { address_modes: [AddressMode::ClampToEdge; 3], ..linear() };
    assert_eq!([0.1, 0.9].map(|at| sample(&view, sampler, PLANE, &[at, 0.1], 0.0)), [0.0, f32::INFINITY]);
}

#[test]
fn a_level_of_detail_has_eight_bits() {
    // At the centre the two levels are 1.5 and 4.
    let view = numbered(ImageLayout { levels: 2, ..plain([2, 2, 1]) });
    for lod in (0..=64).map(|step| step as f32 / 64.0) {
        let across = [lod.exp2() / 2.0, 0.0];
        let given = [(Coordinate, Floats(&[0.5; 2])), (GradX, Floats(&across)), (GradY, Floats(&[0.0; 2]))];
        let found = (floats(run(&view, linear(), SAMPLE, PLANE, &given))[0] - 1.5) / 2.5;
        assert!((found - lod).abs() < 1.0 / 2048.0, "{found} for {lod}");
    }
}

#[test]
fn anisotropy_takes_a_finer_level() {
    // Each level is flat, and holds its number.
    let layout = ImageLayout { levels: 5, ..plain([16, 16, 1]) };
    let view = numbered(layout);
    view.levels().zip(0u8..).for_each(|(level, number)| level.fill(&f32::from(number).to_le_bytes()));
    let given = [(Coordinate, Floats(&[0.5; 2])), (GradX, Floats(&[0.125, 0.0])), (GradY, Floats(&[0.0, 1.0]))];
    let level = |anisotropy| floats(run(&view, Sampler { anisotropy, ..linear() }, SAMPLE, PLANE, &given))[0];
    assert_eq!([1, 2, 4, 8, 16].map(level), [4.0, 3.0, 2.0, 1.0, 1.0]);
}

#[test]
fn gathers_and_compares() {
    let view = numbered(plain([2, 2, 1]));
    let centre = (Coordinate, Floats(&[0.5; 2]));
    let gather = |sampler, other| floats(run(&view, sampler, ImageOpKind::Gather, PLANE, &[centre, other]));
    assert_eq!(gather(linear(), (Component, Ints(&[0]))), [2.0, 3.0, 1.0, 0.0]);
    assert_eq!(gather(linear(), (Component, Ints(&[3]))), [1.0; 4]);
    assert_eq!(gather(linear(), (Offsets, Ints(&[0, 0, 1, 0, 0, 1, -1, -1]))), [0.0, 1.0, 2.0, 3.0]);
    let less = Sampler { compare: Some(Compare::Less), ..linear() };
    assert_eq!(gather(less, (DepthReference, Floats(&[2.0]))), [0.0, 1.0, 0.0, 0.0]);
    let given = [centre, (DepthReference, Floats(&[0.5])), (ImageOperand::Lod, Floats(&[0.0]))];
    assert_eq!(floats(run(&view, less, SAMPLE, PLANE, &given))[0], 0.75);
}

#[test]
fn cubes_have_no_seams() {
    let view = numbered(ImageLayout { layers: 6, ..plain([2, 2, 1]) });
    let faces =
        [[1.0, 0.5, 0.5], [-1.0, 0.5, 0.5], [0.5, 1.0, 0.5], [0.5, -1.0, 0.5], [0.5, 0.5, 1.0], [0.5, 0.5, -1.0]];
    assert_eq!(faces.map(|at| sample(&view, Sampler::default(), CUBE, &at, 0.0)), [0.0, 5.0, 11.0, 13.0, 17.0, 20.0]);
    assert_eq!(sample(&view, linear(), CUBE, &[1.0, 0.5, 1.0], 0.0), 8.5);
    assert_eq!(sample(&view, linear(), CUBE, &[-1.0, 1.0, 0.5], 0.0), 7.5);
    assert!((sample(&view, linear(), CUBE, &[1.0; 3], 0.0) - 28.0 / 3.0).abs() < 1e-5);
}
