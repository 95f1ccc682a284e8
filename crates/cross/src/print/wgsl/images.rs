//! WGSL's textures and samplers.

use spirkit_ir::{GlobalId, ImageOpKind, ImageOperand as Operand, ImageType, Inst, Scalar, Type};
use spirkit_spirv::{Dim, ImageFormat};

use super::declare_resource;
use crate::bindings::image_access;
use crate::print::Writer;
use crate::print::code::Code;
use crate::print::images::ImageUse;

fn format_name(format: ImageFormat) -> Option<String> {
    let name = format.to_string().to_lowercase();
    let kinds = [("snorm", "snorm"), ("ui", "uint"), ("i", "sint"), ("f", "float"), ("", "unorm")];
    match format {
        ImageFormat::Unknown | ImageFormat::R64i | ImageFormat::R64ui => None,
        ImageFormat::R11fG11fB10f => Some("rg11b10ufloat".into()),
        _ => kinds.into_iter().find_map(|(suffix, kind)| Some(format!("{}{kind}", name.strip_suffix(suffix)?))),
    }
}

fn type_name(out: &mut Writer, global: GlobalId, image: ImageType) -> String {
    let shape = match (image.dim, image.arrayed, image.multisampled) {
        (Dim::Dim1D, false, false) => "1d",
        (Dim::Dim2D, false, false) => "2d",
        (Dim::Dim2D, true, false) => "2d_array",
        (Dim::Dim3D, false, false) => "3d",
        (Dim::Dim2D, false, true) if !image.storage => "multisampled_2d",
        (Dim::Cube, false, false) if !image.storage => "cube",
        (Dim::Cube, true, false) if !image.storage => "cube_array",
        (Dim::Buffer, ..) => return out.refuse("a texel buffer"),
        (dim, ..) => return out.refuse(format!("this image of dimension {dim}")),
    };
    if image.storage {
        let format =
            format_name(image.format).unwrap_or_else(|| out.refuse("a storage image with no format, or a 64-bit one"));
        let access = match image_access(out.program, &out.bindings.uses, global) {
            (true, true) if out.bindings.uses.read.contains(&global) => "read_write",
            (_, true) => "write",
            _ => "read",
        };
        return format!("texture_storage_{shape}<{format}, {access}>");
    }
    match (out.is_depth(global, image), image.dim) {
        (true, Dim::Dim2D | Dim::Cube) => format!("texture_depth_{shape}"),
        (true, dim) => out.refuse(format!("a depth texture of dimension {dim}")),
        _ if image.scalar.bits != 32 => out.refuse(format!("an image of {}-bit components", image.scalar.bits)),
        _ => format!("texture_{shape}<{}>", out.number_type(image.scalar, 1)),
    }
}

pub fn declare(out: &mut Writer, global: GlobalId) {
    if let Type::Image(image) | Type::SampledImage(image) = *out.shape(out.program.resource_type(global)) {
        let ty = type_name(out, global, image);
        declare_resource(out, global, false, &format!(" {}: {ty}", out.globals[&global]));
    }
    if out.bindings.find(global, true).is_some() {
        let ty = if out.compares(global) { "sampler_comparison" } else { "sampler" };
        declare_resource(
            out,
            global,
            true,
            &format!(" {}: {ty}", out.samplers.get(&global).unwrap_or(&out.globals[&global])),
        );
    }
}

pub fn operation(out: &mut Writer, inst: &Inst) -> Code {
    let Some(it) = ImageUse::new(out, inst) else { return Code::default() };
    it.refuse_rare(out);
    let (image, is_depth) = (out.value(it.image), out.is_depth(it.global, it.ty));
    let call = |name: &str, args: Vec<Option<Code>>| {
        Code::call(name, &[image.clone()].into_iter().chain(args.into_iter().flatten()).collect::<Vec<_>>())
    };
    let (level, lanes) = (it.code(out, Operand::Lod), if is_depth { 1 } else { 4 });
    let (position, layer) = if it.has(Operand::Coordinate) { it.position_and_layer(out) } else { Default::default() };
    let offset = it.code(out, Operand::Offset);
    match it.op.kind {
        ImageOpKind::QueryLevels => call("textureNumLevels", Vec::new()),
        ImageOpKind::QuerySamples => call("textureNumSamples", Vec::new()),
        _ if it.ty.storage && level.is_some() => out.refuse("a level of a storage image"),
        ImageOpKind::QuerySize if it.ty.arrayed => {
            Code::call("vec3u", &[call("textureDimensions", vec![level]), call("textureNumLayers", Vec::new())])
        }
        ImageOpKind::QuerySize => call("textureDimensions", vec![level]),
        ImageOpKind::Write => call("textureStore", vec![Some(position), layer, Some(it.texel(out, 4))]),
        ImageOpKind::Read | ImageOpKind::Fetch => {
            let position = offset.map_or(position.clone(), |offset| position.binary("+", &offset));
            let last = it.code(out, Operand::Sample).or(level).or((!it.ty.storage).then(|| "0".into()));
            it.result(out, call("textureLoad", vec![Some(position), layer, last]), lanes)
        }
        _ => {
            if it.operand(Operand::Offset).is_some_and(|offset| out.frame.function.as_constant(offset).is_none()) {
                return out.refuse("an offset that is not constant");
            }
            let nearest = |value: Code| Code::call("i32", &[Code::call("round", &[value])]);
            let mut args = vec![Some(it.sampler(out)), Some(position), layer.map(nearest), it.reference(out)];
            let is_level_zero = it.operand(Operand::Lod).is_some_and(|level| out.bits(level) == Some(0));
            let (name, lanes) = match (it.op.kind, it.has(Operand::DepthReference)) {
                (ImageOpKind::Gather, true) => ("textureGatherCompare", 4),
                (ImageOpKind::Gather, false) => ("textureGather", 4),
                (_, true) if is_level_zero => ("textureSampleCompareLevel", 1),
                (_, true) => out.refuse("a depth comparison at a level other than zero"),
                _ if it.ty.scalar != Scalar::F32 || it.ty.dim == Dim::Dim1D => {
                    out.refuse("sampling of an integer or 1D texture")
                }
                _ if level.is_some() => {
                    args.push(if is_depth { level.map(nearest) } else { level });
                    ("textureSampleLevel", lanes)
                }
                _ if is_depth => out.refuse("gradients for a depth texture"),
                _ => ("textureSampleGrad", 4),
            };
            args.extend([it.code(out, Operand::GradX), it.code(out, Operand::GradY), offset]);
            let mut texel = call(name, args);
            if name == "textureGather" && !is_depth {
                texel.text.insert_str(name.len() + 1, &format!("{}, ", it.component(out)));
            }
            it.result(out, texel, lanes)
        }
    }
}
