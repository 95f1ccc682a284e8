//! How images are declared, and what every target needs to know about an instruction on one.

use rustc_hash::FxHashSet;
use spirkit_ir::{
    Edit, Editor, Effect, Function, GlobalId, ImageOp, ImageOpKind, ImageOperand, ImageType, Inst, Op, Pure, Scalar,
    ScalarKind, Shader, Type, TypeId, Value,
};
use spirkit_spirv::{Dim, ImageFormat};

use super::globals::{retype, set_resource_type};
use super::memory::Access;
use crate::Options;
use crate::emit::Emit;
use crate::refusal::{Result, refuse};

/// The image or combined resource behind an instruction's handle, and the sampler that it was given, if any.
pub fn handles(function: &Function, mut image: Value) -> (Value, Option<Value>) {
    let mut sampler = None;
    while let Some(inner) = function.source(image).filter(|it| matches!(it.op, Op::ImageOf | Op::CombineSampler)) {
        (image, sampler) = (inner.args[0], sampler.or(inner.args.get(1).copied()));
    }
    (image, sampler)
}

pub fn is_on_image(_: &Editor, inst: &Inst) -> bool {
    matches!(inst.op, Op::Image(_))
}

/// Whether an instruction goes through a sampler.
pub fn is_sampled(kind: ImageOpKind) -> bool {
    matches!(kind, ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::QueryLod)
}

/// How the shader uses its images and samplers.
#[derive(Default)]
pub struct Uses {
    /// The images and samplers of depth comparisons.
    pub compared: FxHashSet<GlobalId>,
    /// Those of other reads.
    pub sampled: FxHashSet<GlobalId>,
    pub read: FxHashSet<GlobalId>,
    pub written: FxHashSet<GlobalId>,
    /// The images whose accesses must be seen by other invocations.
    coherent: FxHashSet<GlobalId>,
}

impl Uses {
    pub fn new(shader: &Shader) -> Self {
        let mut uses = Self::default();
        for (function, inst) in shader.insts_where(|op| matches!(op, Op::Image(_))) {
            let Op::Image(op) = &inst.op else { continue };
            let (image, sampler) = handles(function, inst.args[0]);
            let both = [image].into_iter().chain(sampler).filter_map(|it| function.as_global(function.root(it)));
            match op.kind {
                _ if op.operands.contains(&ImageOperand::DepthReference) => uses.compared.extend(both.clone()),
                ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::Fetch => {
                    uses.sampled.extend(both.clone())
                }
                ImageOpKind::Read => uses.read.extend(both.clone()),
                ImageOpKind::Write => uses.written.extend(both.clone()),
                ImageOpKind::TexelPointer => {
                    uses.read.extend(both.clone());
                    uses.written.extend(both.clone());
                }
                _ => {}
            }
            if op.access.coherent.is_some() || op.access.non_private {
                uses.coherent.extend(both);
            }
        }
        uses
    }
}

/// How a target declares images and samplers.
pub struct Declarations {
    /// Whether a texture that is never compared with is still declared as depths if the module says so.
    pub keeps_depth_hint: bool,
    /// Whether a sampler or a combined resource may be used both with and without a comparison.
    pub mixes_comparisons: fn(&Type) -> bool,
    /// A storage image's access, from what the module allows and what the shader does.
    pub access: fn(ImageType, Access, Access) -> Access,
}

/// Only what is read is declared readable, since a target may allow few formats to be both read and written.
pub fn least_reading(_: ImageType, allowed: Access, used: Access) -> Access {
    Access { reads: used.reads || !allowed.writes, ..allowed }
}

/// Makes the type and the decorations of each image and sampler say how it is declared.
pub fn declare(shader: &mut Shader, target: &Declarations) -> Result {
    let (uses, mut changed) = (Uses::new(shader), Vec::new());
    for global in shader.globals.handles() {
        let (is_compared, mut ty) =
            (uses.compared.contains(&global), shader.types[shader.resource_type(global)].clone());
        if is_compared && uses.sampled.contains(&global) && !(target.mixes_comparisons)(&ty) {
            return refuse("a sampler that is used both with and without a comparison", shader.globals[global].origin);
        }
        match &mut ty {
            Type::Image(image) | Type::SampledImage(image) if is_compared && image.scalar.is_integer() => {
                return refuse("a depth comparison with a texture of integers", shader.globals[global].origin);
            }
            Type::Sampler if is_compared => ty = Type::ComparisonSampler,
            Type::Image(image) if image.storage => {
                let [reads, writes, coherent] =
                    [&uses.read, &uses.written, &uses.coherent].map(|it| it.contains(&global));
                let used = Access { reads, writes, coherent, ..Access::default() };
                let decorations = &mut shader.globals[global].decorations;
                (target.access)(*image, Access::of(decorations).or(used), used).decorate(decorations);
                continue;
            }
            Type::Image(image) | Type::SampledImage(image) => {
                // Vulkan ignores the hint, and each format that a module can declare holds colours.
                let is_hinted = image.depth && image.format == ImageFormat::Unknown;
                image.depth = is_compared || is_hinted && target.keeps_depth_hint
            }
            _ => continue,
        }
        if ty != shader.types[shader.resource_type(global)] {
            set_resource_type(shader, global, ty);
            changed.push(global);
        }
    }
    retype(shader, changed);
    Ok(())
}

/// Gives each storage image that declares no format the one that the options have for it.
pub fn give_formats(shader: &mut Shader, options: &Options) {
    let mut changed = Vec::new();
    for global in shader.globals.handles() {
        if let Type::Image(image @ ImageType { storage: true, format: ImageFormat::Unknown, .. }) =
            shader.types[shader.resource_type(global)]
            && image.dim != Dim::SubpassData
            && let Some(format) = options.image_format(image.scalar.kind)
        {
            set_resource_type(shader, global, Type::Image(ImageType { format, ..image }));
            changed.push(global);
        }
    }
    retype(shader, changed);
}

/// For a target with no 1D images: makes them 2D ones that are one texel high.
pub fn widen_lines(shader: &mut Shader) {
    shader.rewrite_where(is_on_image, |editor, id, inst| {
        let (Op::Image(op), Some(&image)) = (&inst.op, inst.args.first()) else { return Edit::Keep };
        let (Type::Image(ImageType { dim: Dim::Dim1D, .. }) | Type::SampledImage(ImageType { dim: Dim::Dim1D, .. })) =
            editor.type_of(image)
        else {
            return Edit::Keep;
        };
        if op.kind == ImageOpKind::QuerySize {
            let (result, lanes) = (inst.results[0], editor.lanes(inst.results[0]));
            let ty = editor.shader.numeric(editor.scalar(result), lanes + 1);
            let size = editor.redo(inst, ty, &inst.args);
            return Edit::Replace(editor.swizzle(size, &[0, 2][..lanes.min(2) as usize]));
        }
        for (at, &operand) in (1..).zip(&op.operands) {
            use ImageOperand::{Coordinate, GradX, GradY, Offset};
            if matches!(operand, Coordinate | Offset | GradX | GradY) {
                let mut parts = editor.parts(inst.args[at]);
                parts.truncate(2);
                let y = row(editor, op.kind, operand, &parts);
                parts.insert(1, y);
                editor.function.insts[id].args[at] = editor.join(&parts);
            }
        }
        Edit::Keep
    });
    for handle in shader.types.handles() {
        let mut ty = shader.types[handle].clone();
        if let Type::Image(image) | Type::SampledImage(image) = &mut ty
            && image.dim == Dim::Dim1D
        {
            image.dim = Dim::Dim2D;
            shader.types.redefine(handle, ty);
        }
    }
}

/// The y to go with an operand of a 1D image. A sampler aims at the middle of the row, clear of any border.
fn row(editor: &mut Editor, kind: ImageOpKind, operand: ImageOperand, parts: &[Value]) -> Value {
    let ty = editor.ty(parts[0]);
    if operand != ImageOperand::Coordinate || !is_sampled(kind) {
        return editor.splat(ty, 0);
    }
    let middle = editor.float(ty, 0.5);
    match (kind, parts) {
        (ImageOpKind::Sample { projective: true }, &[_, divisor]) => editor.apply(Pure::FMul, &[middle, divisor]),
        _ => middle,
    }
}

/// A storage format by its name in GLSL, such as `rgba8` or `r11f_g11f_b10f`.
pub fn image_format(name: &str) -> Result<ImageFormat, String> {
    let plain = name.replace('_', "");
    let mut formats = (1..=ImageFormat::R8ui.0).map(ImageFormat);
    formats
        .find(|format| format.to_string().eq_ignore_ascii_case(&plain))
        .ok_or_else(|| "expected a format as GLSL names it, such as rgba8, rgba16f or r32ui".into())
}

/// What a storage format's components are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Float,
    Unorm,
    Snorm,
    Signed,
    Unsigned,
}

/// How many components a format has, and what they are. An unknown format has four floats.
pub fn format_components(format: ImageFormat) -> (u8, Encoding) {
    use ImageFormat as F;
    let count = match format {
        F::R32f
        | F::R16f
        | F::R16
        | F::R8
        | F::R16Snorm
        | F::R8Snorm
        | F::R64i
        | F::R32i
        | F::R16i
        | F::R8i
        | F::R64ui
        | F::R32ui
        | F::R16ui
        | F::R8ui => 1,
        F::Rg32f
        | F::Rg16f
        | F::Rg16
        | F::Rg8
        | F::Rg16Snorm
        | F::Rg8Snorm
        | F::Rg32i
        | F::Rg16i
        | F::Rg8i
        | F::Rg32ui
        | F::Rg16ui
        | F::Rg8ui => 2,
        F::R11fG11fB10f => 3,
        _ => 4,
    };
    let encoding = match format {
        F::Rgba16 | F::Rgb10A2 | F::Rgba8 | F::Rg16 | F::Rg8 | F::R16 | F::R8 => Encoding::Unorm,
        F::Rgba16Snorm | F::Rgba8Snorm | F::Rg16Snorm | F::Rg8Snorm | F::R16Snorm | F::R8Snorm => Encoding::Snorm,
        F::Rgba32i | F::Rgba16i | F::Rgba8i | F::Rg32i | F::Rg16i | F::Rg8i | F::R64i | F::R32i | F::R16i | F::R8i => {
            Encoding::Signed
        }
        F::Rgba32ui
        | F::Rgba16ui
        | F::Rgb10a2ui
        | F::Rgba8ui
        | F::Rg32ui
        | F::Rg16ui
        | F::Rg8ui
        | F::R64ui
        | F::R32ui
        | F::R16ui
        | F::R8ui => Encoding::Unsigned,
        _ => Encoding::Float,
    };
    (count, encoding)
}

/// An instruction on an image, with its integer operands of the types that the target takes.
pub struct ImageUse {
    pub op: ImageOp,
    args: Vec<Value>,
    result: Option<TypeId>,
    pub ty: ImageType,
    /// The image, or the combined image and sampler.
    pub image: Value,
    pub sampler: Option<Value>,
    pub global: GlobalId,
    /// For a read of a sparse image, the variable that takes its code.
    pub residency: Option<Value>,
}

impl ImageUse {
    /// `position` is the kind of the target's integer coordinates, levels and sample numbers.
    pub fn new(editor: &mut Editor, inst: &Inst, op: &ImageOp, position: ScalarKind) -> Result<Self> {
        let (image, sampler) = handles(editor.function, inst.args[0]);
        let global = editor.function.as_global(editor.function.root(image));
        let (&(Type::Image(ty) | Type::SampledImage(ty)), Some(global)) = (editor.type_of(image), global) else {
            return refuse("an image that is chosen at run time", inst.origin);
        };
        let mut args = inst.args.to_vec();
        for (arg, operand) in args[1..].iter_mut().zip(&op.operands) {
            let kind = match operand {
                ImageOperand::Texel => ty.scalar.kind,
                ImageOperand::Offset if is_sampled(op.kind) => ScalarKind::Signed,
                _ => position,
            };
            if editor.scalar(*arg).is_integer() {
                *arg = editor.with_kind(*arg, kind);
            }
        }
        let result = inst.results.first().map(|&result| editor.ty(result));
        Ok(Self { op: op.clone(), args, result, ty, image, sampler, global, residency: None })
    }

    pub fn with_residency(self, residency: Option<Value>) -> Self {
        Self { residency, ..self }
    }

    pub fn get(&self, operand: ImageOperand) -> Option<Value> {
        self.op.position(operand).map(|at| self.args[at])
    }

    pub fn has(&self, operand: ImageOperand) -> bool {
        self.op.operands.contains(&operand)
    }

    /// Those of these operands that it has, in this order.
    pub fn all(&self, operands: &[ImageOperand]) -> Vec<Value> {
        operands.iter().filter_map(|&operand| self.get(operand)).collect()
    }

    pub fn is_projective(&self) -> bool {
        self.op.kind == ImageOpKind::Sample { projective: true }
    }

    /// The coordinate's components that count: the position, then the layer or the projective divisor.
    pub fn coordinate(&self, editor: &mut Editor) -> Value {
        editor.first(
            self.args[self.op.position(ImageOperand::Coordinate).unwrap_or(0)],
            self.ty.coordinate_count(self.op.kind),
        )
    }

    /// The component of the coordinate that follows the position.
    fn last_component(&self, editor: &mut Editor) -> Option<Value> {
        let has_one = self.ty.coordinate_count(self.op.kind) > self.ty.dimensions();
        if has_one {
            Some(editor.extract(self.get(ImageOperand::Coordinate)?, self.ty.dimensions().into()))
        } else {
            None
        }
    }

    fn projected(&self, editor: &mut Editor, value: Value) -> Value {
        if !self.is_projective() {
            return value;
        }
        let divisors = self.last_component(editor).as_slice().repeat(editor.lanes(value) as usize);
        let divisor = editor.join(&divisors);
        editor.apply(Pure::FDiv, &[value, divisor])
    }

    /// The position within a layer, after any projection.
    pub fn position(&self, editor: &mut Editor) -> Value {
        let position =
            editor.first(self.args[self.op.position(ImageOperand::Coordinate).unwrap_or(0)], self.ty.dimensions());
        self.projected(editor, position)
    }

    /// The same for an integer coordinate, moved by any offset.
    pub fn offset_position(&self, editor: &mut Editor) -> Value {
        let position = self.position(editor);
        self.get(ImageOperand::Offset).map_or(position, |offset| editor.apply(Pure::IAdd, &[position, offset]))
    }

    /// The whole integer coordinate, moved by any offset.
    pub fn offset_coordinate(&self, editor: &mut Editor) -> Value {
        if !self.has(ImageOperand::Offset) {
            return self.coordinate(editor);
        }
        let parts: Vec<_> = [self.offset_position(editor)].into_iter().chain(self.layer(editor)).collect();
        editor.join(&parts)
    }

    /// The image, its sampler and the coordinate with any layer, after any projection.
    pub fn sampling_arguments(&self, editor: &mut Editor) -> Vec<Value> {
        let coordinate = if self.is_projective() { self.position(editor) } else { self.coordinate(editor) };
        [self.image].into_iter().chain(self.sampler).chain([coordinate]).collect()
    }

    /// What reading a texel in this way does.
    pub fn effect(&self) -> Effect {
        match self.op.access.volatile {
            _ if self.residency.is_some() => Effect::Writes,
            _ if self.op.has_implicit_level() => Effect::Convergent,
            true => Effect::Writes,
            false => Effect::Reads,
        }
    }

    pub fn layer(&self, editor: &mut Editor) -> Option<Value> {
        if self.is_projective() { None } else { self.last_component(editor) }
    }

    /// The depth to compare with, after any projection.
    pub fn reference(&self, editor: &mut Editor) -> Option<Value> {
        Some(self.projected(editor, self.get(ImageOperand::DepthReference)?))
    }

    /// Whether its level is given, and is zero. Gradients of zero say so too.
    pub fn is_at_level_zero(&self, editor: &Editor) -> bool {
        let given = self.all(&[ImageOperand::Lod, ImageOperand::GradX, ImageOperand::GradY]);
        let is_zero =
            |&value: &Value| editor.component_bits(value).is_some_and(|all| all.iter().all(|&bits| bits == 0));
        !given.is_empty() && given.iter().all(is_zero) && !self.has(ImageOperand::MinLod)
    }

    /// The texel to write, with this many components.
    pub fn texel(&self, editor: &mut Editor, lanes: u32) -> Option<Value> {
        Some(resized(editor, self.get(ImageOperand::Texel)?, lanes))
    }

    /// Emits what reads a texel of this many components, and gives the instruction's result.
    pub fn read(&self, editor: &mut Editor, op: Op, lanes: u32, args: &[Value]) -> Value {
        let ty = editor.shader.numeric(self.ty.scalar, lanes);
        let texel = editor.emit(op, ty, args);
        self.result(editor, texel)
    }

    /// The instruction's result, from numbers that may differ from it in count and in signedness.
    pub fn result(&self, editor: &mut Editor, value: Value) -> Value {
        let Some(ty) = self.result else { return value };
        let value = resized(editor, value, editor.shader.lanes(ty));
        editor.bitcast(value, ty)
    }

    /// The component to gather.
    pub fn component(&self, editor: &Editor) -> Result<usize> {
        match self.get(ImageOperand::Component).map_or(Some(0), |value| editor.bits(value)) {
            Some(component @ 0..4) => Ok(component as usize),
            _ => refuse("a gather of a component that is not fixed", editor.origin),
        }
    }

    /// Refuses a level where only an extension of Vulkan's has one.
    pub fn refuse_rare_levels(&self, editor: &Editor) -> Result {
        match self.op.kind {
            ImageOpKind::Gather if self.has(ImageOperand::Lod) || self.has(ImageOperand::Bias) => {
                refuse("a gather from a chosen level", editor.origin)
            }
            ImageOpKind::Read | ImageOpKind::Write if self.has(ImageOperand::Lod) => {
                refuse("a level of a storage image", editor.origin)
            }
            _ => Ok(()),
        }
    }
}

/// Missing components are zero, but for an alpha of one.
fn resized(editor: &mut Editor, texel: Value, wanted: u32) -> Value {
    let (scalar, lanes) = (editor.scalar(texel), editor.lanes(texel));
    if lanes >= wanted {
        return editor.first(texel, wanted as u8);
    }
    let (ty, mut parts) = (editor.shader.numeric(scalar, 1), vec![texel]);
    for at in lanes..wanted {
        let one = u8::from(at == 3);
        parts.push(if scalar.is_integer() { editor.splat(ty, one.into()) } else { editor.float(ty, one.into()) });
    }
    editor.join(&parts)
}

/// A gather with an offset for each texel, as four gathers. Each gives the texel at its own offset last.
pub fn gather_separately(editor: &mut Editor, inst: &Inst, op: &ImageOp) -> Option<Value> {
    let (at, mut single) = (op.position(ImageOperand::Offsets)?, op.clone());
    single.operands[at - 1] = ImageOperand::Offset;
    let (ty, mut args, mut texels) = (editor.ty(inst.results[0]), inst.args.clone(), Vec::new());
    for offset in editor.parts(inst.args[at]) {
        args[at] = offset;
        let four = editor.emit(Op::Image(single.clone()), ty, &args);
        texels.push(editor.extract(four, 3));
    }
    Some(editor.construct(ty, &texels))
}

/// The nearest layer or level to a float.
pub fn nearest(editor: &mut Editor, value: Value, to: Scalar) -> Value {
    let mut rounded = editor.apply(Pure::RoundEven, &[value]);
    if to.kind == ScalarKind::Unsigned {
        rounded = editor.apply_to(Pure::FMax, rounded, 0);
    }
    editor.convert(rounded, to)
}
