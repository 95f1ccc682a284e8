//! GLSL's images and samplers: their types, and their instructions as calls.

use spirkit_ir::{
    Edit, Editor, Effect, ImageOp, ImageOpKind, ImageOperand as Operand, ImageType, Inst, Op, Scalar, ScalarKind, Type,
    Value,
};
use spirkit_spirv::Dim;

use super::capabilities::{Glsl, Need};
use crate::emit::{Emit, call};
use crate::passes::images::{ImageUse, gather_separately};
use crate::passes::residency::Sparse;
use crate::refusal::{Result, refuse};

const SPARSE: Need = Need::Desktop("GL_ARB_sparse_texture2");

pub const NON_UNIFORM: &str = "nonuniformEXT";

/// The name of an image's type and what it needs, or else what to refuse. `family` is `image`, `texture` or `sampler`.
pub fn type_name(image: ImageType, family: &str, is_shadow: bool) -> Result<(String, Vec<Need>), String> {
    let mut needs = Vec::new();
    let prefix = match (image.scalar.kind, image.scalar.bits) {
        _ if is_shadow && image.scalar.is_integer() => return Err("a depth comparison with an integer texture".into()),
        (ScalarKind::Float, 32) => "",
        (ScalarKind::Signed, 32) => "i",
        (ScalarKind::Unsigned, 32) => "u",
        (kind, 64) if image.scalar.is_integer() && image.storage => {
            needs.push(Need::Vulkan("GL_EXT_shader_image_int64"));
            if kind == ScalarKind::Signed { "i64" } else { "u64" }
        }
        _ => return Err(format!("an image of {}-bit components", image.scalar.bits)),
    };
    let (dim, need) = match image.dim {
        Dim::Dim1D => ("1D", Some(Need::OneDimension)),
        Dim::Dim2D if image.multisampled && image.storage => ("2D", Some(Need::OneDimension)),
        Dim::Dim2D if image.multisampled => {
            ("2D", Some(if image.arrayed { Need::MultisampleArray } else { Need::Multisample }))
        }
        Dim::Dim2D => ("2D", None),
        Dim::Dim3D if !image.arrayed => ("3D", None),
        Dim::Cube if image.arrayed => ("Cube", Some(Need::CubeArray)),
        Dim::Cube => ("Cube", None),
        Dim::Rect => ("2DRect", Some(Need::OneDimension)),
        Dim::Buffer => ("Buffer", Some(Need::TexelBuffer)),
        Dim::SubpassData => {
            return Ok((format!("{prefix}subpassInput{}", if image.multisampled { "MS" } else { "" }), needs));
        }
        dim => return Err(format!("an image of dimension {dim}")),
    };
    needs.extend(need);
    let words = [(image.multisampled, "MS"), (image.arrayed, "Array"), (is_shadow, "Shadow")];
    let suffix: String = words.into_iter().filter(|word| word.0).map(|word| word.1).collect();
    Ok((format!("{prefix}{family}{dim}{suffix}"), needs))
}

/// The arguments that name the texel behind a pointer.
pub fn texel_behind(glsl: &Glsl, editor: &mut Editor, pointer: Value) -> Result<Vec<Value>> {
    glsl.require(editor, Need::ImageAtomics)?;
    let Some(inst @ Inst { op: Op::Image(op), .. }) = &editor.function.source(pointer).cloned() else {
        return refuse("a texel that is chosen at run time", editor.origin);
    };
    let it = ImageUse::new(editor, inst, op, ScalarKind::Signed)?;
    Ok(texel_arguments(editor, &it))
}

fn texel_arguments(editor: &mut Editor, it: &ImageUse) -> Vec<Value> {
    [vec![it.image, it.offset_coordinate(editor)], it.all(&[Operand::Sample])].concat()
}

/// The image with its sampler, or else alone.
fn texture(editor: &mut Editor, it: &ImageUse) -> Result<Value> {
    let is_separate = matches!(editor.type_of(it.image), Type::Image(_));
    match it.sampler {
        Some(sampler) if is_separate => {
            let (name, _) = type_name(it.ty, "sampler", it.has(Operand::DepthReference))
                .or_else(|what| refuse(what, editor.origin))?;
            let combined = editor.word(name, &[it.image, sampler]);
            let is_non_uniform = |handle| {
                let index = editor
                    .function
                    .source(handle)
                    .and_then(|descriptor| editor.function.source(*descriptor.args.get(1)?));
                index.is_some_and(|index| matches!(&index.op, Op::Intrinsic(word) if word.name == NON_UNIFORM))
            };
            Ok(if is_non_uniform(it.image) || is_non_uniform(sampler) {
                editor.word(NON_UNIFORM, &[combined])
            } else {
                combined
            })
        }
        Some(_) if crate::passes::images::is_sampled(it.op.kind) => {
            refuse("a combined image that is given another sampler", editor.origin)
        }
        _ => {
            if is_separate && !it.ty.storage {
                editor.shader.extensions.insert("GL_EXT_samplerless_texture_functions");
            }
            Ok(it.image)
        }
    }
}

pub fn lower(glsl: &Glsl, editor: &mut Editor, inst: &Inst, op: &ImageOp, residency: Option<Value>) -> Result<Edit> {
    if op.kind == ImageOpKind::TexelPointer {
        return Ok(Edit::Keep);
    }
    let it = ImageUse::new(editor, inst, op, ScalarKind::Signed)?.with_residency(residency);
    it.refuse_rare_levels(editor)?;
    let has_levels = !(it.ty.storage || it.ty.multisampled || matches!(it.ty.dim, Dim::Buffer | Dim::Rect));
    let level = if has_levels {
        vec![it.get(Operand::Lod).unwrap_or_else(|| editor.literal(Scalar::I32, 0))]
    } else {
        Vec::new()
    };
    let family = if it.ty.storage { "image" } else { "texture" };
    let query = |editor: &mut Editor, name: String, lanes: u8, rest: &[Value]| {
        let (texture, ty) = (texture(editor, &it)?, editor.shader.numeric(Scalar::I32, lanes.into()));
        let answer = editor.emit(call(name, Effect::None), ty, &[&[texture], rest].concat());
        Ok(it.result(editor, answer))
    };
    Ok(Edit::Replace(match op.kind {
        ImageOpKind::Read if it.ty.dim == Dim::SubpassData => it.read(
            editor,
            call("subpassLoad", Effect::Reads),
            4,
            &[vec![it.image], it.all(&[Operand::Sample])].concat(),
        ),
        ImageOpKind::Read => {
            let args = texel_arguments(editor, &it);
            read(editor, &it, "imageLoad", 4, args, None)
        }
        ImageOpKind::Write | ImageOpKind::TexelPointer => {
            let mut args = texel_arguments(editor, &it);
            args.extend(it.texel(editor, 4));
            editor.effect(call("imageStore", Effect::Writes), &args);
            return Ok(Edit::Remove);
        }
        ImageOpKind::Fetch => {
            // `texelFetchOffset` takes only a constant, and no multisampled texture.
            let offset =
                it.get(Operand::Offset).filter(|&offset| has_levels && editor.function.as_constant(offset).is_some());
            let coordinate = if offset.is_some() { it.coordinate(editor) } else { it.offset_coordinate(editor) };
            let args = [
                vec![texture(editor, &it)?, coordinate],
                level,
                it.all(&[Operand::Sample]),
                offset.into_iter().collect(),
            ];
            read(editor, &it, if offset.is_some() { "texelFetchOffset" } else { "texelFetch" }, 4, args.concat(), None)
        }
        ImageOpKind::QuerySize => {
            if it.ty.storage {
                glsl.require(editor, Need::ImageSize)?;
            }
            query(editor, format!("{family}Size"), it.ty.size_count(), &level)?
        }
        ImageOpKind::QuerySamples => {
            glsl.require(editor, Need::SampleCount)?;
            query(editor, format!("{family}Samples"), 1, &[])?
        }
        ImageOpKind::QueryLevels if it.ty.storage => return refuse("the levels of a storage image", inst.origin),
        ImageOpKind::QueryLevels => {
            glsl.require(editor, Need::LevelCount)?;
            query(editor, "textureQueryLevels".into(), 1, &[])?
        }
        ImageOpKind::QueryLod => {
            glsl.require(editor, Need::LevelOfDetail)?;
            let name = if glsl.has(Need::LevelOfDetail) { "textureQueryLod" } else { "textureQueryLOD" };
            let args = [texture(editor, &it)?, it.coordinate(editor)];
            editor.emit(call(name, Effect::Convergent), editor.ty(inst.results[0]), &args)
        }
        ImageOpKind::Gather
            if !glsl.has(Need::GpuShader5)
                && let Some(texels) = gather_separately(editor, inst, op) =>
        {
            texels
        }
        ImageOpKind::Gather => gather(glsl, editor, &it)?,
        ImageOpKind::Sample { .. } => sample(glsl, editor, &it)?,
    }))
}

impl Sparse for Glsl {
    const CODE: Scalar = Scalar::I32;

    fn read(&self, editor: &mut Editor, inst: &Inst, op: &ImageOp, code: Value) -> Result<Edit> {
        self.require(editor, SPARSE)?;
        lower(self, editor, inst, op, Some(code))
    }

    fn is_resident(&self, editor: &mut Editor, code: Value) -> Result<Value> {
        self.require(editor, SPARSE)?;
        let bool = editor.shader.numeric(Scalar::BOOL, 1);
        Ok(editor.emit(call("sparseTexelsResidentARB", Effect::None), bool, &[code]))
    }
}

/// Calls a function that gives a texel. Its sparse form gives the code, and the texel before the `optional` argument.
fn read(
    editor: &mut Editor,
    it: &ImageUse,
    name: &str,
    lanes: u32,
    mut args: Vec<Value>,
    optional: Option<Value>,
) -> Value {
    let Some(residency) = it.residency else {
        args.extend(optional);
        return it.read(editor, call(name.to_owned(), it.effect()), lanes, &args);
    };
    let ty = editor.shader.numeric(it.ty.scalar, lanes);
    let texel = editor.variable(ty, Some("texel".into()));
    args.extend([texel].into_iter().chain(optional));
    let name = format!("sparse{}{}ARB", name[..1].to_uppercase(), name[1..].trim_end_matches("ARB"));
    let code = editor.emit(call(name, Effect::Writes), editor.pointee(residency), &args);
    editor.store(residency, code);
    let texel = editor.load(texel);
    it.result(editor, texel)
}

fn gather(glsl: &Glsl, editor: &mut Editor, it: &ImageUse) -> Result<Value> {
    glsl.require(editor, Need::Gather)?;
    if it.get(Operand::Offset).is_some_and(|offset| editor.function.as_constant(offset).is_none()) {
        glsl.require(editor, Need::GpuShader5)?;
    }
    let mut args = vec![texture(editor, it)?, it.coordinate(editor)];
    args.extend(it.all(&[Operand::DepthReference, Operand::Offset, Operand::Offsets]));
    let component = it.get(Operand::Component).filter(|&component| !editor.is_zero(component));
    let name = match (it.has(Operand::Offset), it.has(Operand::Offsets)) {
        (true, _) => "textureGatherOffset",
        (_, true) => "textureGatherOffsets",
        _ => "textureGather",
    };
    Ok(read(editor, it, name, 4, args, component))
}

fn sample(glsl: &Glsl, editor: &mut Editor, it: &ImageUse) -> Result<Value> {
    let (mut args, coordinate) = (vec![texture(editor, it)?], it.coordinate(editor));
    let (reference, zero) = (it.get(Operand::DepthReference), editor.literal(Scalar::F32, 0));
    // The reference is the coordinate's third component, or the first free one after that.
    let gap = if it.ty.dimensions() == 1 && !it.ty.arrayed { vec![zero] } else { Vec::new() };
    match reference {
        Some(reference) if it.is_projective() => {
            let (position, divisor) =
                (editor.first(coordinate, it.ty.dimensions()), editor.extract(coordinate, it.ty.dimensions().into()));
            args.push(editor.join(&[vec![position], gap, vec![reference, divisor]].concat()));
        }
        Some(reference) if editor.lanes(coordinate) < 4 => {
            args.push(editor.join(&[vec![coordinate], gap, vec![reference]].concat()))
        }
        _ => args.extend([coordinate].into_iter().chain(reference)),
    }
    if it.get(Operand::Offset).is_some_and(|offset| editor.function.as_constant(offset).is_none()) {
        return refuse("sampling at an offset that is not constant", editor.origin);
    }
    let is_cube_array = it.ty.dim == Dim::Cube && it.ty.arrayed;
    let is_wide_shadow = reference.is_some() && (it.ty.dim == Dim::Cube || it.ty.arrayed && it.ty.dim == Dim::Dim2D);
    let mut name = String::from(if it.is_projective() { "textureProj" } else { "texture" });
    if is_wide_shadow && !is_cube_array && it.is_at_level_zero(editor) {
        // Gradients of zero choose the first level too, and need no extension.
        let ty = editor.shader.numeric(Scalar::F32, it.ty.dimensions().into());
        args.extend([editor.splat(ty, 0); 2]);
        name += "Grad";
    } else {
        if is_wide_shadow
            && (it.has(Operand::Lod)
                || it.ty.arrayed && (it.has(Operand::Bias) || it.has(Operand::Offset) && !it.has(Operand::GradX)))
        {
            editor.shader.extensions.insert("GL_EXT_texture_shadow_lod");
        }
        args.extend(it.all(&[Operand::Lod, Operand::GradX, Operand::GradY]));
        name.extend(
            [(Operand::Lod, "Lod"), (Operand::GradX, "Grad")]
                .into_iter()
                .filter(|word| it.has(word.0))
                .map(|word| word.1),
        );
    }
    if it.has(Operand::MinLod) {
        glsl.require(editor, Need::Desktop("GL_ARB_sparse_texture_clamp"))?;
    }
    args.extend(it.all(&[Operand::Offset, Operand::MinLod]));
    name.extend(
        [(Operand::Offset, "Offset"), (Operand::MinLod, "ClampARB")]
            .into_iter()
            .filter(|word| it.has(word.0))
            .map(|word| word.1),
    );
    Ok(read(editor, it, &name, if reference.is_some() { 1 } else { 4 }, args, it.get(Operand::Bias)))
}
