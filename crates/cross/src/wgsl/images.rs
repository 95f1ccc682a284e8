//! WGSL's instructions on textures, as calls.

use spirkit_ir::{
    Edit, Editor, Effect, ImageOp, ImageOpKind, ImageOperand as Operand, Inst, Scalar, ScalarKind, Value,
};
use spirkit_spirv::{Dim, ExecutionModel};

use super::capabilities::Wgsl;
use super::operations::ANY_DERIVATIVES;
use crate::emit::{Emit, call};
use crate::passes::images::{ImageUse, gather_separately, nearest};
use crate::refusal::{Result, refuse};

pub fn lower(wgsl: &Wgsl, editor: &mut Editor, inst: &Inst, op: &ImageOp) -> Result<Edit> {
    if let Some(texels) = gather_separately(editor, inst, op) {
        return Ok(Edit::Replace(texels));
    }
    let it = ImageUse::new(editor, inst, op, ScalarKind::Signed)?;
    it.refuse_rare_levels(editor)?;
    let query = |editor: &mut Editor, name, lanes: u8, level: Option<Value>| {
        let ty = editor.shader.numeric(Scalar::U32, lanes.into());
        editor.emit(call(name, Effect::None), ty, &[&[it.image], level.as_slice()].concat())
    };
    let answer = match op.kind {
        ImageOpKind::TexelPointer => return Ok(Edit::Keep),
        ImageOpKind::QueryLod => return refuse("a query of the level of detail", inst.origin),
        ImageOpKind::QueryLevels => query(editor, "textureNumLevels", 1, None),
        ImageOpKind::QuerySamples => query(editor, "textureNumSamples", 1, None),
        ImageOpKind::QuerySize => {
            let level = if it.ty.storage { None } else { it.get(Operand::Lod) };
            let mut sizes =
                vec![query(editor, "textureDimensions", it.ty.size_count() - u8::from(it.ty.arrayed), level)];
            if it.ty.arrayed {
                sizes.push(query(editor, "textureNumLayers", 1, None));
            }
            editor.join(&sizes)
        }
        ImageOpKind::Write => {
            let mut args = vec![it.image, it.position(editor)];
            args.extend(it.layer(editor).into_iter().chain(it.texel(editor, 4)));
            editor.effect(call("textureStore", Effect::Writes), &args);
            return Ok(Edit::Remove);
        }
        ImageOpKind::Read | ImageOpKind::Fetch => {
            let mut args = vec![it.image, it.offset_position(editor)];
            args.extend(it.layer(editor));
            if !it.ty.storage {
                args.push(
                    it.get(Operand::Sample).or(it.get(Operand::Lod)).unwrap_or_else(|| editor.literal(Scalar::I32, 0)),
                );
            }
            it.read(editor, call("textureLoad", it.effect()), if it.ty.depth && !it.ty.storage { 1 } else { 4 }, &args)
        }
        ImageOpKind::Gather | ImageOpKind::Sample { .. } => sample(wgsl, editor, &it)?,
    };
    Ok(Edit::Replace(it.result(editor, answer)))
}

fn sample(wgsl: &Wgsl, editor: &mut Editor, it: &ImageUse) -> Result<Value> {
    let is_small = |bits: Vec<u64>| bits.into_iter().all(|bits| (-8..8).contains(&(bits as i32)));
    if it.get(Operand::Offset).is_some_and(|offset| !editor.component_bits(offset).is_some_and(is_small)) {
        return refuse("sampling at an offset that is not a constant from -8 to 7", editor.origin);
    }
    if it.has(Operand::MinLod) {
        return refuse("a least level of detail", editor.origin);
    }
    if it.op.has_implicit_level() {
        if wgsl.stage != ExecutionModel::Fragment {
            return refuse("an implicit level of detail in this stage", editor.origin);
        }
        editor.shader.extensions.insert(ANY_DERIVATIVES);
    }
    let mut args = [vec![it.image], it.sampler.into_iter().collect(), vec![it.position(editor)]].concat();
    args.extend(it.layer(editor).map(|layer| nearest(editor, layer, Scalar::I32)));
    args.extend(it.reference(editor));
    let is_plain = it.all(&[Operand::Lod, Operand::Bias, Operand::GradX]).is_empty();
    let lanes = if it.ty.depth { 1 } else { 4 };
    let (name, lanes) = match (it.op.kind == ImageOpKind::Gather, it.has(Operand::DepthReference)) {
        (true, true) => ("textureGatherCompare", 4),
        (true, false) => {
            if !it.ty.depth {
                let component = it.component(editor)?;
                args.insert(0, editor.literal(Scalar::I32, component as u64));
            }
            ("textureGather", 4)
        }
        (_, true) if is_plain => ("textureSampleCompare", 1),
        (_, true) if it.is_at_level_zero(editor) => ("textureSampleCompareLevel", 1),
        (_, true) => return refuse("a depth comparison at a chosen level other than zero", editor.origin),
        _ if it.ty.scalar != Scalar::F32 => return refuse("sampling of an integer texture", editor.origin),
        _ if it.ty.dim == Dim::Dim1D && (!is_plain || it.has(Operand::Offset)) => {
            return refuse("this sampling of a 1D texture", editor.origin);
        }
        _ if is_plain => ("textureSample", lanes),
        _ if let Some(level) = it.get(Operand::Lod) => {
            args.push(if it.ty.depth { nearest(editor, level, Scalar::I32) } else { level });
            ("textureSampleLevel", lanes)
        }
        _ if it.ty.depth => return refuse("a bias or gradients for a depth texture", editor.origin),
        _ => {
            args.extend(it.all(&[Operand::Bias, Operand::GradX, Operand::GradY]));
            (if it.has(Operand::Bias) { "textureSampleBias" } else { "textureSampleGrad" }, 4)
        }
    };
    args.extend(it.get(Operand::Offset));
    Ok(it.read(editor, call(name, it.effect()), lanes, &args))
}
