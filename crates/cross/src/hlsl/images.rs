//! HLSL's instructions on textures, as their methods and subscripts.

use spirkit_ir::{
    Edit, Editor, Effect, ImageOp, ImageOpKind, ImageOperand as Operand, ImageType, Inst, Notation, Pure, Scalar,
    ScalarKind, Value,
};
use spirkit_spirv::Dim;

use super::capabilities::{Hlsl, USE_DXC};
use crate::emit::{Emit, call, intrinsic, method};
use crate::passes::images::{ImageUse, format_components, gather_separately};
use crate::passes::residency::Sparse;
use crate::refusal::{Result, refuse, refuse_with_help};

/// How many components a texel is declared with.
pub fn lanes(image: ImageType) -> u8 {
    match image.storage {
        true => format_components(image.format).0,
        false if image.depth => 1,
        false => 4,
    }
}

pub fn lower(hlsl: &Hlsl, editor: &mut Editor, inst: &Inst, op: &ImageOp, residency: Option<Value>) -> Result<Edit> {
    if let Some(texels) = gather_separately(editor, inst, op) {
        return Ok(Edit::Replace(texels));
    }
    let it = ImageUse::new(editor, inst, op, ScalarKind::Signed)?.with_residency(residency);
    it.refuse_rare_levels(editor)?;
    if op.has_implicit_level() && !hlsl.has_derivatives() {
        return refuse("an implicit level of detail in this stage", inst.origin);
    }
    let lanes = lanes(it.ty).into();
    Ok(Edit::Replace(match op.kind {
        ImageOpKind::TexelPointer => {
            let coordinate = it.coordinate(editor);
            if editor.ty(inst.args[1]) == editor.ty(coordinate) {
                return Ok(Edit::Keep);
            }
            editor.redo(inst, editor.ty(inst.results[0]), &[&[it.image, coordinate], &inst.args[2..]].concat())
        }
        ImageOpKind::Read if let Some(status) = residency => {
            let args = [it.image, it.offset_coordinate(editor), status];
            it.read(editor, method("Load", it.effect()), lanes, &args)
        }
        ImageOpKind::Read => {
            let args = [it.image, it.offset_coordinate(editor)];
            it.read(editor, intrinsic(Notation::Subscript, "", it.effect()), lanes, &args)
        }
        ImageOpKind::Write => {
            let mut args = vec![it.image, it.coordinate(editor)];
            args.extend(it.texel(editor, lanes));
            editor.effect(intrinsic(Notation::SubscriptStore, "", Effect::Writes), &args);
            return Ok(Edit::Remove);
        }
        ImageOpKind::Fetch => {
            let offset = it.get(Operand::Offset).filter(|&offset| is_immediate(editor, offset));
            let mut coordinate = if offset.is_some() { it.coordinate(editor) } else { it.offset_coordinate(editor) };
            if has_levels(it.ty) {
                let level = it.get(Operand::Lod).unwrap_or_else(|| editor.literal(Scalar::I32, 0));
                coordinate = editor.join(&[coordinate, level]);
            }
            let args =
                [vec![it.image, coordinate], it.all(&[Operand::Sample]), last_arguments(editor, &it, offset, None)];
            it.read(editor, method("Load", it.effect()), lanes, &args.concat())
        }
        ImageOpKind::QuerySize | ImageOpKind::QueryLevels | ImageOpKind::QuerySamples => query(editor, &it),
        ImageOpKind::QueryLod => {
            let (args, ty) = (it.sampling_arguments(editor), editor.shader.numeric(Scalar::F32, 1));
            let names = ["CalculateLevelOfDetail", "CalculateLevelOfDetailUnclamped"];
            let levels = names.map(|name| editor.emit(method(name, Effect::Convergent), ty, &args));
            editor.join(&levels)
        }
        ImageOpKind::Gather => {
            let mut args = it.sampling_arguments(editor);
            args.extend(it.get(Operand::DepthReference));
            args.extend(last_arguments(editor, &it, it.get(Operand::Offset), None));
            let names = ["GatherRed", "GatherGreen", "GatherBlue", "GatherAlpha"];
            let name = if it.has(Operand::DepthReference) { "GatherCmp" } else { names[it.component(editor)?] };
            it.read(editor, method(name, it.effect()), 4, &args)
        }
        ImageOpKind::Sample { .. } => sample(hlsl, editor, &it)?,
    }))
}

impl Sparse for Hlsl {
    const CODE: Scalar = Scalar::U32;

    fn read(&self, editor: &mut Editor, inst: &Inst, op: &ImageOp, code: Value) -> Result<Edit> {
        if self.is_portable {
            return refuse_with_help("sparse images for both DXC and glslang", USE_DXC, inst.origin);
        }
        lower(self, editor, inst, op, Some(code))
    }

    fn is_resident(&self, editor: &mut Editor, code: Value) -> Result<Value> {
        let bool = editor.shader.numeric(Scalar::BOOL, 1);
        Ok(editor.emit(call("CheckAccessFullyMapped", Effect::None), bool, &[code]))
    }
}

/// The offset, the least level and the status. Each needs those before it, where the texture has them.
fn last_arguments(editor: &mut Editor, it: &ImageUse, mut offset: Option<Value>, least: Option<Value>) -> Vec<Value> {
    if offset.is_none() && least.or(it.residency).is_some() && !matches!(it.ty.dim, Dim::Cube | Dim::Buffer) {
        let ty = editor.shader.numeric(Scalar::I32, it.ty.dimensions().into());
        offset = Some(editor.splat(ty, 0));
    }
    [offset, least, it.residency].into_iter().flatten().collect()
}

fn has_levels(image: ImageType) -> bool {
    !(image.storage || image.multisampled || image.dim == Dim::Buffer)
}

/// Whether an offset fits in an instruction.
fn is_immediate(editor: &Editor, offset: Value) -> bool {
    editor.component_bits(offset).is_some_and(|all| all.into_iter().all(|bits| (-8..8).contains(&(bits as i32))))
}

fn sample(hlsl: &Hlsl, editor: &mut Editor, it: &ImageUse) -> Result<Value> {
    if it.ty.scalar.is_integer() && hlsl.model < 67 {
        return refuse("sampling of an integer texture", editor.origin);
    }
    if it.get(Operand::Offset).is_some_and(|offset| !is_immediate(editor, offset)) && hlsl.model < 67 {
        return refuse("sampling at an offset that is not a constant from -8 to 7", editor.origin);
    }
    let (mut args, reference) = (it.sampling_arguments(editor), it.reference(editor));
    args.extend(reference);
    let (suffix, model) = if reference.is_some() && it.is_at_level_zero(editor) {
        ("LevelZero", 0)
    } else {
        args.extend(it.all(&[Operand::Lod, Operand::Bias, Operand::GradX, Operand::GradY]));
        let forms = [(Operand::Lod, ("Level", 67)), (Operand::Bias, ("Bias", 68)), (Operand::GradX, ("Grad", 68))];
        forms.into_iter().find(|form| it.has(form.0)).map_or(("", 0), |form| form.1)
    };
    if reference.is_some() && hlsl.model < model {
        return refuse("a depth comparison at a chosen level other than zero", editor.origin);
    }
    let mut least = it.get(Operand::MinLod);
    if it.residency.is_some() && !suffix.starts_with("Level") {
        least.get_or_insert_with(|| editor.literal(Scalar::F32, 0));
    }
    args.extend(last_arguments(editor, it, it.get(Operand::Offset), least));
    let (family, lanes) = if reference.is_some() { ("SampleCmp", 1) } else { ("Sample", lanes(it.ty).into()) };
    Ok(it.read(editor, method(format!("{family}{suffix}"), it.effect()), lanes, &args))
}

/// `GetDimensions` gives the size, the layers and then the levels or samples, each through an argument.
fn query(editor: &mut Editor, it: &ImageUse) -> Value {
    // A cube that is written to is declared as an array of its faces.
    let is_faces = it.ty.storage && it.ty.dim == Dim::Cube;
    let size = if is_faces { 3 } else { it.ty.size_count() };
    let count = size + u8::from(has_levels(it.ty) || it.ty.multisampled);
    let ty = editor.shader.numeric(Scalar::U32, count.into());
    let (all, mut args) = (editor.variable(ty, Some("dimensions".into())), vec![it.image]);
    if has_levels(it.ty) {
        let level = it.get(Operand::Lod).unwrap_or_else(|| editor.uint(0));
        args.push(editor.with_kind(level, ScalarKind::Unsigned));
    }
    for at in 0..count {
        let index = editor.uint(at.into());
        args.push(if count == 1 { all } else { editor.access(all, &[index]) });
    }
    editor.effect(method("GetDimensions", Effect::Writes), &args);
    let all = editor.load(all);
    let answer = match it.op.kind {
        ImageOpKind::QuerySize if is_faces && it.ty.arrayed => {
            let (face, faces) = (editor.first(all, 2), editor.extract(all, 2));
            let cubes = editor.apply_to(Pure::UDiv, faces, 6);
            editor.join(&[face, cubes])
        }
        ImageOpKind::QuerySize => all,
        _ if count > size => editor.extract(all, size.into()),
        _ => editor.uint(1),
    };
    it.result(editor, answer)
}
