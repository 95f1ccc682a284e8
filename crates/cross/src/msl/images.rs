//! Metal's instructions on textures, as their methods.

use spirkit_ir::{
    Edit, Editor, Effect, ImageOp, ImageOpKind, ImageOperand as Operand, Inst, Pure, Scalar, ScalarKind, Value,
};
use spirkit_spirv::{Dim, ExecutionModel};

use super::capabilities::Msl;
use crate::emit::{Emit, method};
use crate::passes::images::{ImageUse, gather_separately, nearest};
use crate::passes::memory::Access;
use crate::refusal::{Result, refuse};

pub fn lower(msl: &Msl, editor: &mut Editor, inst: &Inst, op: &ImageOp) -> Result<Edit> {
    if let Some(texels) = gather_separately(editor, inst, op) {
        return Ok(Edit::Replace(texels));
    }
    let it = ImageUse::new(editor, inst, op, ScalarKind::Unsigned)?;
    if op.kind == ImageOpKind::Gather {
        it.refuse_rare_levels(editor)?;
    }
    if op.has_implicit_level() && msl.stage != ExecutionModel::Fragment {
        return refuse("an implicit level of detail in this stage", inst.origin);
    }
    // Metal's 1D textures have one level.
    let level = if it.ty.dim == Dim::Dim1D { None } else { it.get(Operand::Lod) };
    let word = editor.shader.numeric(Scalar::U32, 1);
    let query = |editor: &mut Editor, name, level: Option<Value>| {
        editor.emit(method(name, Effect::None), word, &[&[it.image], level.as_slice()].concat())
    };
    let answer = match op.kind {
        ImageOpKind::TexelPointer => return Ok(Edit::Keep),
        ImageOpKind::QueryLevels => query(editor, "get_num_mip_levels", None),
        ImageOpKind::QuerySamples => query(editor, "get_num_samples", None),
        ImageOpKind::QuerySize => {
            let axes = ["get_width", "get_height", "get_depth"]
                .into_iter()
                .take((it.ty.size_count() - u8::from(it.ty.arrayed)).into());
            let mut sizes: Vec<_> = axes.map(|axis| query(editor, axis, level)).collect();
            if it.ty.arrayed {
                sizes.push(query(editor, "get_array_size", None));
            }
            editor.join(&sizes)
        }
        ImageOpKind::QueryLod if it.ty.dim == Dim::Dim1D => {
            return refuse("the level of detail of a 1D texture", inst.origin);
        }
        ImageOpKind::QueryLod => {
            let (args, float) = (it.sampling_arguments(editor), editor.shader.numeric(Scalar::F32, 1));
            let levels = ["calculate_clamped_lod", "calculate_unclamped_lod"]
                .map(|name| editor.emit(method(name, Effect::Convergent), float, &args));
            editor.join(&levels)
        }
        ImageOpKind::Write => {
            let args = [
                vec![it.image],
                it.texel(editor, 4).into_iter().collect(),
                texel_place(editor, &it),
                level.into_iter().collect(),
            ];
            editor.effect(method("write", Effect::Writes), &args.concat());
            return Ok(Edit::Remove);
        }
        ImageOpKind::Read | ImageOpKind::Fetch => {
            if it.ty.storage && Access::of(&editor.shader.globals[it.global].decorations).writes {
                // Without it, a thread may not see its own writes.
                editor.effect(method("fence", Effect::Writes), &[it.image]);
            }
            let args =
                [vec![it.image], texel_place(editor, &it), it.get(Operand::Sample).or(level).into_iter().collect()];
            it.read(
                editor,
                method("read", it.effect()),
                if it.ty.depth && !it.ty.storage { 1 } else { 4 },
                &args.concat(),
            )
        }
        ImageOpKind::Gather | ImageOpKind::Sample { .. } => sample(editor, &it)?,
    };
    Ok(Edit::Replace(it.result(editor, answer)))
}

/// The position, and then the face and the layer.
fn texel_place(editor: &mut Editor, it: &ImageUse) -> Vec<Value> {
    let position = it.offset_position(editor);
    if it.ty.dim != Dim::Cube {
        return [position].into_iter().chain(it.layer(editor)).collect();
    }
    let (position, face) = (editor.first(position, 2), editor.extract(position, 2));
    match it.ty.arrayed {
        true => vec![position, editor.apply_to(Pure::UMod, face, 6), editor.apply_to(Pure::UDiv, face, 6)],
        false => vec![position, face],
    }
}

fn sample(editor: &mut Editor, it: &ImageUse) -> Result<Value> {
    let mut args = [vec![it.image], it.sampler.into_iter().collect(), vec![it.position(editor)]].concat();
    args.extend(it.layer(editor).map(|layer| nearest(editor, layer, Scalar::U32)));
    args.extend(it.reference(editor));
    let (offset, compares) = (it.get(Operand::Offset), it.has(Operand::DepthReference));
    if it.op.kind == ImageOpKind::Gather {
        args.extend(offset);
        if !it.ty.depth {
            if offset.is_none() && it.ty.dim != Dim::Cube {
                let pair = editor.shader.numeric(Scalar::I32, 2);
                args.push(editor.splat(pair, 0));
            }
            let component = ["component::x", "component::y", "component::z", "component::w"][it.component(editor)?];
            args.push(editor.word(component, &[]));
        }
        return Ok(it.read(
            editor,
            method(if compares { "gather_compare" } else { "gather" }, Effect::Reads),
            4,
            &args,
        ));
    }
    let gradient = match it.ty.dim {
        Dim::Dim1D if offset.is_some() => return refuse("an offset into a 1D texture", editor.origin),
        Dim::Dim1D => None,
        Dim::Dim3D => Some("gradient3d"),
        Dim::Cube => Some("gradientcube"),
        _ => Some("gradient2d"),
    };
    if let Some(gradient) = gradient {
        let options: [(_, &[_]); 4] = [
            ("level", &[Operand::Lod]),
            ("bias", &[Operand::Bias]),
            (gradient, &[Operand::GradX, Operand::GradY]),
            ("min_lod_clamp", &[Operand::MinLod]),
        ];
        for (name, operands) in options.into_iter().filter(|option| it.has(option.1[0])) {
            args.push(editor.word(name, &it.all(operands)));
        }
    }
    args.extend(offset);
    Ok(it.read(
        editor,
        method(if compares { "sample_compare" } else { "sample" }, it.effect()),
        if it.ty.depth { 1 } else { 4 },
        &args,
    ))
}
