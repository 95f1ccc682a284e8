//! HLSL's textures and samplers.

use spirkit_ir::{GlobalId, ImageOpKind, ImageOperand as Operand, ImageType, Inst, Scalar, Type};
use spirkit_spirv::{Decoration, Dim};

use super::declare_resource;
use crate::print::Writer;
use crate::print::code::Code;
use crate::print::images::{ImageUse, channels, dimensions};

/// How many components a texel is declared with.
fn lanes(out: &Writer, global: GlobalId, image: ImageType) -> u8 {
    match image.storage {
        true => channels(image.format),
        false if out.bindings.uses.compared.contains(&global) => 1,
        false => 4,
    }
}

pub fn declare(out: &mut Writer, global: GlobalId) {
    if let Type::Image(image) | Type::SampledImage(image) = *out.shape(out.program.resource_type(global)) {
        let shape = match (image.dim, image.arrayed, image.multisampled) {
            (_, _, true) if image.storage => out.refuse("a multisampled storage image"),
            (Dim::Buffer, ..) => "Buffer",
            (Dim::Dim1D, false, _) => "Texture1D",
            (Dim::Dim1D, true, _) => "Texture1DArray",
            (Dim::Dim2D, false, false) => "Texture2D",
            (Dim::Dim2D, true, false) => "Texture2DArray",
            (Dim::Dim2D, false, true) => "Texture2DMS",
            (Dim::Dim2D, true, true) => "Texture2DMSArray",
            (Dim::Dim3D, false, _) => "Texture3D",
            (Dim::Cube, false, _) if !image.storage => "TextureCube",
            (Dim::Cube, true, _) if !image.storage => "TextureCubeArray",
            (dim, ..) => out.refuse(format!("this image of dimension {dim}")),
        };
        let format = image.format.to_string();
        let range = match format.as_str() {
            _ if !image.storage || format.ends_with(['f', 'i']) || format == "Unknown" => "",
            _ if format.ends_with("Snorm") => "snorm ",
            _ => "unorm ",
        };
        let is_coherent = out.program.shader.globals[global].decorations.has(Decoration::Coherent)
            || out.bindings.uses.coherent.contains(&global);
        let prefix = [["", ""], ["RW", "globallycoherent RW"]][usize::from(image.storage)][usize::from(is_coherent)];
        let texel = out.number_type(image.scalar, lanes(out, global, image));
        declare_resource(out, global, false, &format!("{prefix}{shape}<{range}{texel}>"));
    }
    if out.bindings.find(global, true).is_some() {
        let ty = if out.compares(global) { "SamplerComparisonState" } else { "SamplerState" };
        declare_resource(out, global, true, ty);
    }
}

pub fn operation(out: &mut Writer, inst: &Inst) -> Code {
    let Some(it) = ImageUse::new(out, inst) else { return Code::default() };
    it.refuse_rare(out);
    let (image, mut coordinate, lanes) = (out.value(it.image), it.coordinate(out), lanes(out, it.global, it.ty));
    let offset = it.code(out, Operand::Offset);
    let call = |name: &str, args: Vec<Option<Code>>| {
        image.suffixed(Code::call(name, &args.into_iter().flatten().collect::<Vec<_>>()))
    };
    match it.op.kind {
        _ if it.ty.storage && it.has(Operand::Lod) => out.refuse("a level of a storage image"),
        ImageOpKind::TexelPointer => image.suffixed(format_args!("[{coordinate}]")),
        ImageOpKind::Read => it.result(out, image.suffixed(format_args!("[{coordinate}]")), lanes),
        ImageOpKind::Write => format!("{image}[{coordinate}] = {}", it.texel(out, lanes)).into(),
        ImageOpKind::Fetch => {
            if !it.ty.multisampled && it.ty.dim != Dim::Buffer {
                let level = it.code(out, Operand::Lod).unwrap_or_else(|| "0".into());
                coordinate = Code::call(out.number_type(Scalar::I32, it.coordinate_lanes() + 1), &[coordinate, level]);
            }
            let texel = call(".Load", vec![Some(coordinate), it.code(out, Operand::Sample), offset]);
            it.result(out, texel, lanes)
        }
        _ => {
            if it.is_projective() {
                coordinate = it.position_and_layer(out).0;
            }
            let (sampler, reference) = (it.sampler(out), it.reference(out));
            let (name, lanes) = match (it.op.kind, &reference, it.operand(Operand::Lod)) {
                (ImageOpKind::Gather, Some(_), _) => (".GatherCmp", 4),
                (ImageOpKind::Gather, ..) => {
                    ([".GatherRed", ".GatherGreen", ".GatherBlue", ".GatherAlpha"][it.component(out)], 4)
                }
                (_, Some(_), Some(level)) if out.bits(level) == Some(0) => (".SampleCmpLevelZero", 1),
                (_, Some(_), _) => out.refuse("a depth comparison at a level other than zero"),
                _ if it.ty.scalar.is_integer() => out.refuse("sampling of an integer texture"),
                (_, _, Some(_)) => (".SampleLevel", lanes),
                _ => (".SampleGrad", lanes),
            };
            let level = it.code(out, Operand::Lod).filter(|_| reference.is_none());
            let (x, y) = (it.code(out, Operand::GradX), it.code(out, Operand::GradY));
            it.result(out, call(name, vec![Some(sampler), Some(coordinate), reference, level, x, y, offset]), lanes)
        }
    }
}

/// `GetDimensions` gives the size, the layers and then the levels or samples, each through an argument.
pub fn query(out: &mut Writer, inst: &Inst, result: &str) {
    let Some(it) = ImageUse::new(out, inst) else { return };
    let size = if it.ty.dim == Dim::Cube { 2 } else { dimensions(it.ty.dim) } + u8::from(it.ty.arrayed);
    let has_levels = !(it.ty.storage || it.ty.multisampled || it.ty.dim == Dim::Buffer);
    let count = size + u8::from(has_levels || it.ty.multisampled);
    let is_direct = count == size && it.op.kind == ImageOpKind::QuerySize;
    let all = Code::from(if is_direct { result.into() } else { out.names.local("dimensions") });
    let level =
        has_levels.then(|| it.code(out, Operand::Lod).map_or("0u".into(), |level| Code::call("uint", &[level])));
    let outputs = (0..count).map(|at| if count == 1 { all.clone() } else { all.swizzle([at]) });
    let args: Vec<_> = level.into_iter().chain(outputs).collect();
    let (ty, image) = (out.number_type(Scalar::U32, count), out.value(it.image));
    out.line(format!("{ty} {all};"));
    out.line(format!("{image}{};", Code::call(".GetDimensions", &args)));
    if !is_direct {
        let value = match it.op.kind {
            ImageOpKind::QuerySize => all.first(size, count),
            _ if count > size => all.swizzle([size]),
            _ => "1u".into(),
        };
        let declarator = out.declarator(out.ty(inst.results[0]), result);
        out.line(format!("{declarator} = {value};"));
    }
}
