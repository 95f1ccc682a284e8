//! What every target needs to know about an instruction on an image.

use spirkit_ir::{GlobalId, ImageOp, ImageOpKind, ImageOperand, ImageType, Inst, Op, Type, Value};
use spirkit_spirv::{Dim, ImageFormat};

use super::Writer;
use super::code::Code;

pub struct ImageUse<'i> {
    pub op: &'i ImageOp,
    pub inst: &'i Inst,
    pub ty: ImageType,
    /// The image, or the combined image and sampler.
    pub image: Value,
    pub sampler: Option<Value>,
    pub global: GlobalId,
}

/// How many components name a place within one layer.
pub fn dimensions(dim: Dim) -> u8 {
    match dim {
        Dim::Dim1D | Dim::Buffer => 1,
        Dim::Dim3D | Dim::Cube => 3,
        _ => 2,
    }
}

/// How many components a format has.
pub fn channels(format: ImageFormat) -> u8 {
    let name = format.to_string().to_lowercase();
    match format {
        ImageFormat::R11fG11fB10f => 3,
        _ if name.starts_with("rgb") || format == ImageFormat::Unknown => 4,
        _ => 1 + u8::from(name.starts_with("rg")),
    }
}

impl<'i> ImageUse<'i> {
    pub fn new(out: &mut Writer, inst: &'i Inst) -> Option<Self> {
        let Op::Image(op) = &inst.op else { return None };
        let (mut image, mut sampler) = (inst.args[0], None);
        while let Some(inner) = out.inlined(image).filter(|inner| matches!(inner.op, Op::ImageOf | Op::CombineSampler))
        {
            (image, sampler) = (inner.args[0], sampler.or(inner.args.get(1).copied()));
        }
        match (out.shape(out.ty(image)), out.root_global(image)) {
            (&(Type::Image(ty) | Type::SampledImage(ty)), Some(global)) => {
                Some(Self { op, inst, ty, image, sampler, global })
            }
            _ => out.refuse("an image that is chosen at run time"),
        }
    }

    pub fn operand(&self, operand: ImageOperand) -> Option<Value> {
        self.op.position(operand).map(|at| self.inst.args[at])
    }

    pub fn code(&self, out: &mut Writer, operand: ImageOperand) -> Option<Code> {
        self.operand(operand).map(|value| out.value(value))
    }

    pub fn has(&self, operand: ImageOperand) -> bool {
        self.op.operands.contains(&operand)
    }

    pub fn is_projective(&self) -> bool {
        self.op.kind == ImageOpKind::Sample { projective: true }
    }

    /// Whether it goes through a sampler.
    pub fn is_sampled(&self) -> bool {
        matches!(self.op.kind, ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::QueryLod)
    }

    /// The coordinate's components that count: the position, then the layer or the projective divisor.
    pub fn coordinate_lanes(&self) -> u8 {
        let has_layer =
            self.ty.arrayed && self.op.kind != ImageOpKind::QueryLod && (self.is_sampled() || self.ty.dim != Dim::Cube);
        dimensions(self.ty.dim) + u8::from(has_layer || self.is_projective())
    }

    pub fn coordinate(&self, out: &mut Writer) -> Code {
        self.first_of_coordinate(out, self.coordinate_lanes())
    }

    fn first_of_coordinate(&self, out: &mut Writer, lanes: u8) -> Code {
        let Some(value) = self.operand(ImageOperand::Coordinate) else { return Code::default() };
        out.value(value).first(lanes, out.lanes(value))
    }

    /// The position within a layer, after any projection, and the layer.
    pub fn position_and_layer(&self, out: &mut Writer) -> (Code, Option<Code>) {
        let lanes = dimensions(self.ty.dim);
        let position = self.first_of_coordinate(out, lanes);
        let last = (self.coordinate_lanes() > lanes).then(|| self.first_of_coordinate(out, 4).swizzle([lanes]));
        match last {
            Some(divisor) if self.is_projective() => (position.binary("/", &divisor), None),
            layer => (position, layer),
        }
    }

    /// The depth to compare with, after any projection.
    pub fn reference(&self, out: &mut Writer) -> Option<Code> {
        let reference = self.code(out, ImageOperand::DepthReference)?;
        if !self.is_projective() {
            return Some(reference);
        }
        Some(reference.binary("/", &self.first_of_coordinate(out, 4).swizzle([dimensions(self.ty.dim)])))
    }

    /// The sampler, in a target that keeps it apart.
    pub fn sampler(&self, out: &mut Writer) -> Code {
        if let Some(sampler) = self.sampler {
            return out.value(sampler);
        }
        let (image, half) = (out.value(self.image).text, out.samplers.get(&self.global).cloned().unwrap_or_default());
        image.replacen(&out.globals[&self.global], &half, 1).into()
    }

    /// The texel to write, with this many components.
    pub fn texel(&self, out: &mut Writer, wanted: u8) -> Code {
        let Some(value) = self.operand(ImageOperand::Texel) else { return Code::default() };
        let (code, lanes) = (out.value(value), out.lanes(value));
        self.resized(out, code, lanes, wanted, out.scalar(value))
    }

    /// The instruction's result, from a texel with this many components.
    pub fn result(&self, out: &mut Writer, texel: Code, lanes: u8) -> Code {
        let result = self.inst.results[0];
        let (code, scalar) = (self.resized(out, texel, lanes, out.lanes(result), self.ty.scalar), out.scalar(result));
        if scalar == self.ty.scalar { code } else { Code::call(out.type_name(out.ty(result)), &[code]) }
    }

    /// Missing components are zero, but for an alpha of one.
    fn resized(&self, out: &mut Writer, code: Code, lanes: u8, wanted: u8, scalar: spirkit_ir::Scalar) -> Code {
        if lanes >= wanted {
            return code.first(wanted, lanes);
        }
        let name = out.number_type(scalar, 1);
        let rest = (lanes..wanted).map(|at| match out.language {
            crate::Language::Msl => format!("{name}({})", u8::from(at == 3)).into(),
            _ => u8::from(at == 3).to_string().into(),
        });
        let parts: Vec<_> = [code].into_iter().chain(rest).collect();
        Code::call(out.number_type(scalar, wanted), &parts)
    }

    /// Refuses the operands that only GLSL has, and sampling at a level that only a fragment shader knows.
    pub fn refuse_rare(&self, out: &mut Writer) {
        if self.op.has_implicit_level() {
            out.refuse::<()>("an implicit level of detail in a compute shader");
        }
        let is_odd_gather = self.op.kind == ImageOpKind::Gather && self.has(ImageOperand::Lod);
        if is_odd_gather
            || [ImageOperand::Offsets, ImageOperand::MinLod, ImageOperand::Bias].into_iter().any(|it| self.has(it))
        {
            out.refuse::<()>("these image operands");
        }
    }

    /// The component to gather.
    pub fn component(&self, out: &mut Writer) -> usize {
        match self.operand(ImageOperand::Component).map_or(Some(0), |value| out.bits(value)) {
            Some(component @ 0..4) => component as usize,
            _ => out.refuse("a gather of a component that is not fixed"),
        }
    }
}
