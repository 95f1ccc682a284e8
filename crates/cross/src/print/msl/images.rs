//! Metal's textures and samplers.

use spirkit_ir::{GlobalId, ImageOpKind, ImageOperand as Operand, Inst, Scalar, Type};
use spirkit_spirv::Dim;

use crate::bindings::image_access;
use crate::print::Writer;
use crate::print::code::Code;
use crate::print::images::{ImageUse, dimensions};

/// Of a handle, or of the sampler half of a combined one.
pub fn type_name(out: &mut Writer, global: GlobalId, sampler: bool) -> String {
    let (&(Type::Image(image) | Type::SampledImage(image)), false) =
        (out.shape(out.program.resource_type(global)), sampler)
    else {
        return "sampler".into();
    };
    let is_depth = out.is_depth(global, image);
    let shape = match image.dim {
        _ if image.storage && (image.multisampled || image.dim == Dim::Cube) => {
            out.refuse("a multisampled or cube storage image")
        }
        Dim::Dim1D if !is_depth => "1d",
        Dim::Dim2D if image.multisampled => "2d_ms",
        Dim::Dim2D => "2d",
        Dim::Dim3D if !is_depth && !image.arrayed => "3d",
        Dim::Cube => "cube",
        Dim::Buffer if !is_depth => "_buffer",
        dim => out.refuse(format!("this image of dimension {dim}")),
    };
    if image.scalar.bits == 64 {
        return out.refuse("an image of 64-bit components");
    }
    let access = match image_access(out.program, &out.bindings.uses, global) {
        _ if !image.storage => "",
        (true, true) if out.bindings.uses.read.contains(&global) => ", access::read_write",
        (_, true) => ", access::write",
        _ => ", access::read",
    };
    let (family, layers) = (if is_depth { "depth" } else { "texture" }, if image.arrayed { "_array" } else { "" });
    format!("{family}{shape}{layers}<{}{access}>", out.number_type(image.scalar, 1))
}

pub fn operation(out: &mut Writer, inst: &Inst) -> Code {
    let Some(it) = ImageUse::new(out, inst) else { return Code::default() };
    it.refuse_rare(out);
    let (image, is_depth) = (out.value(it.image), out.is_depth(it.global, it.ty));
    let call = |name: &str, args: Vec<Option<Code>>| {
        image.suffixed(Code::call(name, &args.into_iter().flatten().collect::<Vec<_>>()))
    };
    // Metal's 1D textures have one level.
    let level = it.code(out, Operand::Lod).filter(|_| it.ty.dim != Dim::Dim1D);
    let (position, layer) = if it.has(Operand::Coordinate) { it.position_and_layer(out) } else { Default::default() };
    let (offset, lanes) = (it.code(out, Operand::Offset), if is_depth { 1 } else { 4 });
    match it.op.kind {
        ImageOpKind::QueryLevels => call(".get_num_mip_levels", Vec::new()),
        ImageOpKind::QuerySamples => call(".get_num_samples", Vec::new()),
        ImageOpKind::QuerySize => {
            let axes = [".get_width", ".get_height", ".get_depth"].into_iter().take(if it.ty.dim == Dim::Cube {
                2
            } else {
                dimensions(it.ty.dim).into()
            });
            let layers = it.ty.arrayed.then(|| call(".get_array_size", Vec::new()));
            match &axes.map(|axis| call(axis, vec![level.clone()])).chain(layers).collect::<Vec<_>>()[..] {
                [only] => only.clone(),
                parts => Code::call(out.number_type(Scalar::U32, parts.len() as u8), parts),
            }
        }
        ImageOpKind::Write => call(".write", vec![Some(it.texel(out, 4)), Some(position), layer, level]),
        ImageOpKind::Read | ImageOpKind::Fetch => {
            let position = offset.map_or(position.clone(), |offset| position.binary("+", &offset));
            let texel = call(".read", vec![Some(position), layer, it.code(out, Operand::Sample).or(level)]);
            it.result(out, texel, lanes)
        }
        _ => {
            let layer = layer
                .map(|layer| Code::call("uint", &[Code::call("max", &[Code::call("rint", &[layer]), "0.0f".into()])]));
            let mut args = vec![Some(it.sampler(out)), Some(position), layer, it.reference(out)];
            let (is_gather, suffix) =
                (it.op.kind == ImageOpKind::Gather, if it.has(Operand::DepthReference) { "_compare" } else { "" });
            if is_gather {
                let component =
                    (!is_depth).then(|| format!("component::{}", ["x", "y", "z", "w"][it.component(out)]).into());
                args.extend([offset.or((it.ty.dim == Dim::Dim2D && !is_depth).then(|| "int2(0)".into())), component]);
            } else if it.ty.dim == Dim::Dim1D && offset.is_some() {
                return out.refuse("an offset into a 1D texture");
            } else {
                let shape = [(Dim::Dim2D, "2d"), (Dim::Dim3D, "3d"), (Dim::Cube, "cube")]
                    .into_iter()
                    .find(|shape| shape.0 == it.ty.dim);
                let gradients = it.code(out, Operand::GradX).zip(it.code(out, Operand::GradY)).zip(shape);
                let gradients = gradients.map(|((x, y), (_, shape))| Code::call(format!("gradient{shape}"), &[x, y]));
                args.extend([level.map(|level| Code::call("level", &[level])), gradients, offset]);
            }
            let texel = call(&format!(".{}{suffix}", if is_gather { "gather" } else { "sample" }), args);
            it.result(out, texel, if is_gather { 4 } else { lanes })
        }
    }
}
