//! GLSL's images and samplers.

use spirkit_ir::{
    GlobalId, ImageOpKind, ImageOperand as Operand, ImageType, Inst, Op, Scalar, ScalarKind, Type, Value,
};
use spirkit_spirv::{Decoration, Dim, ImageFormat};

use super::globals::{binding, descriptors, memory_qualifiers, non_uniform};
use super::profile::{Need, require};
use crate::bindings::image_access;
use crate::passes::memory::Access;
use crate::print::Writer;
use crate::print::code::Code;
use crate::print::images::{ImageUse, dimensions};

/// `family` is `image`, `texture` or `sampler`.
fn type_name(out: &mut Writer, image: ImageType, family: &str, is_shadow: bool) -> String {
    let prefix = match (image.scalar.kind, image.scalar.bits) {
        _ if is_shadow && image.scalar.is_integer() => return out.refuse("a depth comparison with an integer texture"),
        (ScalarKind::Float, 32) => "",
        (ScalarKind::Signed, 32) => "i",
        (ScalarKind::Unsigned, 32) => "u",
        (kind, 64) if image.scalar.is_integer() && image.storage => {
            require(out, Need::Vulkan("GL_EXT_shader_image_int64"));
            if kind == ScalarKind::Signed { "i64" } else { "u64" }
        }
        _ => return out.refuse(format!("an image of {}-bit components", image.scalar.bits)),
    };
    let (dim, need) = match image.dim {
        Dim::Dim1D => ("1D", Some(Need::OneDimension)),
        Dim::Dim2D if image.multisampled && image.storage => ("2D", Some(Need::OneDimension)),
        Dim::Dim2D => ("2D", (image.multisampled && image.arrayed).then_some(Need::MultisampleArray)),
        Dim::Dim3D if !image.arrayed => ("3D", None),
        Dim::Cube => ("Cube", image.arrayed.then_some(Need::CubeArray)),
        Dim::Rect => ("2DRect", Some(Need::OneDimension)),
        Dim::Buffer => ("Buffer", Some(Need::TexelBuffer)),
        Dim::SubpassData if out.program.options.is_vulkan() => {
            return format!("{prefix}subpassInput{}", if image.multisampled { "MS" } else { "" });
        }
        dim => return out.refuse(format!("an image of dimension {dim}")),
    };
    need.into_iter().for_each(|need| require(out, need));
    let words = [(image.multisampled, "MS"), (image.arrayed, "Array"), (is_shadow, "Shadow")];
    format!("{prefix}{family}{dim}{}", words.into_iter().filter(|word| word.0).map(|word| word.1).collect::<String>())
}

fn format_name(format: ImageFormat) -> String {
    match format {
        ImageFormat::R11fG11fB10f => "r11f_g11f_b10f".into(),
        _ => format.to_string().to_lowercase().replace("snorm", "_snorm").replace("10a2", "10_a2"),
    }
}

pub fn declare(out: &mut Writer, global: GlobalId, name: &str) {
    let (program, uses) = (out.program, &out.bindings.uses);
    let (decorations, is_opengl) = (&program.shader.globals[global].decorations, program.options.is_opengl());
    let is_shadow = uses.compared.contains(&global);
    let is_mixed = is_shadow && uses.sampled.contains(&global);
    let has_many_samplers = uses.samplers.get(&global).is_some_and(|samplers| samplers.len() > 1);
    let (mut layout, mut qualifiers) = (binding(out, global), String::new());
    let ty = match *out.shape(program.resource_type(global)) {
        Type::Sampler if is_opengl => return,
        Type::Image(image) if image.dim == Dim::SubpassData => {
            layout += &format!(
                ", input_attachment_index = {}",
                decorations.value(Decoration::InputAttachmentIndex).unwrap_or(0)
            );
            type_name(out, image, "", false)
        }
        Type::Image(image) if image.storage => {
            let (mut reads, mut writes) = image_access(program, uses, global);
            let is_read_written = matches!(image.format, ImageFormat::R32f | ImageFormat::R32i | ImageFormat::R32ui);
            if program.options.is_es() && !is_read_written && reads && writes {
                (reads, writes) = (uses.read.contains(&global), uses.written.contains(&global));
            }
            let format = format_name(image.format);
            let is_in_es = is_read_written
                || !(reads && writes)
                    && format.starts_with("rgba")
                    && !matches!(format.as_str(), "rgba16" | "rgba16_snorm");
            if !is_in_es {
                require(out, Need::ImageFormats);
            }
            match image.format {
                ImageFormat::Unknown if reads => require(out, Need::Desktop("GL_EXT_shader_image_load_formatted")),
                ImageFormat::Unknown => {}
                _ => layout += &format!(", {format}"),
            }
            let [coherent, volatile, restrict] =
                [Decoration::Coherent, Decoration::Volatile, Decoration::Restrict].map(|it| decorations.has(it));
            let coherent = coherent || out.bindings.uses.coherent.contains(&global);
            qualifiers = memory_qualifiers(out, Access { reads, writes, coherent, volatile, restrict, aliased: false });
            type_name(out, image, "image", false)
        }
        Type::Image(image) if !is_opengl => type_name(out, image, "texture", false),
        Type::Image(_) | Type::SampledImage(_) if is_mixed => {
            out.refuse("a texture that is read both with and without a comparison")
        }
        Type::Image(_) if has_many_samplers => out.refuse("a texture that is read through several samplers"),
        Type::Image(image) | Type::SampledImage(image) => type_name(out, image, "sampler", is_shadow),
        _ => if is_shadow { "samplerShadow" } else { "sampler" }.into(),
    };
    let (precision, brackets) = (if program.options.is_es() { "highp " } else { "" }, descriptors(out, global));
    out.line(format!("layout({layout}) {qualifiers}uniform {precision}{ty} {name}{brackets};"));
}

/// The arguments that name the texel behind a pointer.
pub fn texel(out: &mut Writer, pointer: Value) -> Vec<Code> {
    require(out, Need::ImageAtomics);
    let Some(it) = out.inlined(pointer).and_then(|inst| ImageUse::new(out, inst)) else { return Vec::new() };
    texel_arguments(out, &it)
}

fn texel_arguments(out: &mut Writer, it: &ImageUse) -> Vec<Code> {
    let mut args = vec![out.value(it.image), it.coordinate(out)];
    args.extend(it.code(out, Operand::Sample).filter(|_| it.ty.multisampled));
    args
}

/// The image with its sampler, or else alone.
fn texture(out: &mut Writer, it: &ImageUse) -> Code {
    let (image, is_separate) = (out.value(it.image), matches!(out.shape(out.ty(it.image)), Type::Image(_)));
    match it.sampler.filter(|_| it.is_sampled()) {
        _ if it.ty.storage || out.program.options.is_opengl() => image,
        Some(sampler) if is_separate => {
            let ty = type_name(out, it.ty, "sampler", it.has(Operand::DepthReference));
            let combined = Code::call(ty, &[image, out.value(sampler)]);
            let is_non_uniform =
                |value| out.inlined(value).is_some_and(|inst| inst.op == Op::Descriptor { non_uniform: true });
            if is_non_uniform(it.image) || is_non_uniform(sampler) { non_uniform(out, combined) } else { combined }
        }
        Some(_) => out.refuse("a combined image that is given another sampler"),
        None => {
            out.features.extend(is_separate.then_some("GL_EXT_samplerless_texture_functions"));
            image
        }
    }
}

pub fn operation(out: &mut Writer, inst: &Inst) -> Code {
    let Some(it) = ImageUse::new(out, inst) else { return Code::default() };
    let has_levels = !(it.ty.storage || it.ty.multisampled || matches!(it.ty.dim, Dim::Buffer | Dim::Rect));
    let level = |out: &mut Writer| has_levels.then(|| it.code(out, Operand::Lod).unwrap_or_else(|| "0".into()));
    let family = if it.ty.storage { "image" } else { "texture" };
    if it.ty.storage && it.has(Operand::Lod) && it.op.kind != ImageOpKind::QuerySize {
        return out.refuse("a level of a storage image");
    }
    match it.op.kind {
        ImageOpKind::Read if it.ty.dim == Dim::SubpassData => {
            let args: Vec<_> = [out.value(it.image)].into_iter().chain(it.code(out, Operand::Sample)).collect();
            it.result(out, Code::call("subpassLoad", &args), 4)
        }
        ImageOpKind::Read => {
            let args = texel_arguments(out, &it);
            it.result(out, Code::call("imageLoad", &args), 4)
        }
        ImageOpKind::Write => Code::call("imageStore", &[texel_arguments(out, &it), vec![it.texel(out, 4)]].concat()),
        ImageOpKind::Fetch => {
            let mut args = vec![texture(out, &it), it.coordinate(out)];
            args.extend(
                level(out).into_iter().chain(it.code(out, Operand::Sample)).chain(it.code(out, Operand::Offset)),
            );
            it.result(
                out,
                Code::call(if it.has(Operand::Offset) { "texelFetchOffset" } else { "texelFetch" }, &args),
                4,
            )
        }
        ImageOpKind::QuerySize => {
            let args: Vec<_> = [texture(out, &it)].into_iter().chain(level(out)).collect();
            Code::call(format!("{family}Size"), &args)
        }
        ImageOpKind::QuerySamples => {
            require(out, Need::SampleCount);
            Code::call(format!("{family}Samples"), &[texture(out, &it)])
        }
        ImageOpKind::QueryLevels | ImageOpKind::QueryLod if it.ty.storage => {
            out.refuse("the levels of a storage image")
        }
        ImageOpKind::QueryLevels => {
            require(out, Need::ImageQueries);
            Code::call("textureQueryLevels", &[texture(out, &it)])
        }
        ImageOpKind::QueryLod => {
            require(out, Need::ImageQueries);
            Code::call("textureQueryLod", &[texture(out, &it), it.coordinate(out)])
        }
        ImageOpKind::Gather => gather(out, &it),
        ImageOpKind::Sample { .. } => sample(out, &it),
        ImageOpKind::TexelPointer => out.refuse("a pointer to a texel outside an atomic operation"),
    }
}

fn gather(out: &mut Writer, it: &ImageUse) -> Code {
    if it.has(Operand::Lod) || it.has(Operand::Bias) {
        return out.refuse("a gather from a chosen level");
    }
    if it.has(Operand::Offsets)
        || it.operand(Operand::Offset).is_some_and(|offset| out.frame.function.as_constant(offset).is_none())
    {
        require(out, Need::GpuShader5);
    }
    let mut args = vec![texture(out, it), it.coordinate(out)];
    args.extend(
        [Operand::DepthReference, Operand::Offset, Operand::Offsets]
            .into_iter()
            .filter_map(|operand| it.code(out, operand)),
    );
    args.extend(
        it.operand(Operand::Component)
            .filter(|&component| out.bits(component) != Some(0))
            .map(|component| out.value(component)),
    );
    let suffix = [(Operand::Offset, "Offset"), (Operand::Offsets, "Offsets")].into_iter().find(|word| it.has(word.0));
    it.result(out, Code::call(format!("textureGather{}", suffix.map_or("", |word| word.1)), &args), 4)
}

fn sample(out: &mut Writer, it: &ImageUse) -> Code {
    let mut args = vec![texture(out, it)];
    let (coordinate, lanes) = (it.coordinate(out), it.coordinate_lanes());
    let reference = it.code(out, Operand::DepthReference);
    // The reference is the coordinate's third component, or the first free one after that.
    let position = dimensions(it.ty.dim);
    match reference.clone() {
        Some(reference) if it.is_projective() => {
            let second = (position == 1).then(|| "0.0".into());
            let parts = [coordinate.first(position, lanes)]
                .into_iter()
                .chain(second)
                .chain([reference, coordinate.swizzle([position])]);
            args.push(Code::call("vec4", &parts.collect::<Vec<_>>()));
        }
        Some(reference) if lanes < 4 => {
            let parts: Vec<_> =
                [coordinate].into_iter().chain((lanes == 1).then(|| "0.0".into())).chain([reference]).collect();
            args.push(Code::call(out.number_type(Scalar::F32, lanes.max(2) + 1), &parts));
        }
        reference => args.extend([coordinate].into_iter().chain(reference)),
    }
    let is_wide_shadow = reference.is_some() && (it.ty.dim == Dim::Cube || it.ty.arrayed && it.ty.dim == Dim::Dim2D);
    if is_wide_shadow && (it.has(Operand::Lod) || it.ty.arrayed && (it.has(Operand::Bias) || it.has(Operand::Offset))) {
        out.enable("GL_EXT_texture_shadow_lod");
    }
    if it.has(Operand::MinLod) {
        require(out, Need::Desktop("GL_ARB_sparse_texture_clamp"));
    }
    let order = [Operand::Lod, Operand::GradX, Operand::GradY, Operand::Offset, Operand::MinLod, Operand::Bias];
    args.extend(order.into_iter().filter_map(|operand| it.code(out, operand)));
    let words =
        [(Operand::Lod, "Lod"), (Operand::GradX, "Grad"), (Operand::Offset, "Offset"), (Operand::MinLod, "ClampARB")];
    let suffix: String = words.into_iter().filter(|word| it.has(word.0)).map(|word| word.1).collect();
    let call = Code::call(format!("texture{}{suffix}", if it.is_projective() { "Proj" } else { "" }), &args);
    it.result(out, call, if reference.is_some() { 1 } else { 4 })
}
