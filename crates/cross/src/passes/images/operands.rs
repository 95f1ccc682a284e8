//! The operands of an instruction on an image, in the forms that the targets take.

use spirkit_ir::{
    Editor, Effect, GlobalId, ImageOp, ImageOpKind, ImageOperand, ImageType, Inst, Op, Pure, Scalar, ScalarKind, Type,
    TypeId, Value,
};

use super::{handles, is_sampled};
use crate::emit::Emit;
use crate::refusal::{Result, refuse};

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
