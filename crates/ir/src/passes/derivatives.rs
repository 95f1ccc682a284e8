//! Lowers derivatives to exchanges within quads, and gives sampling the gradients that it left implicit.

use spirkit_spirv::ExecutionMode;

use super::built_ins::lane_input;
use crate::error::{Locate, Result, malformed};
use crate::{
    Edit, Editor, EntryPoint, GlobalId, GraphicsOp, ImageOp, ImageOpKind, ImageOperand, Inst, InstId, Op, Pure, Scalar,
    Shader, SubgroupOp, Type, Value,
};

/// The bit that tells a quad's invocations apart along an axis.
#[derive(Clone, Copy)]
enum Axis {
    X = 1,
    Y = 2,
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    /// Along the invocation's own row or column.
    Fine,
    /// From the quad's first invocation.
    Coarse,
}

impl EntryPoint {
    /// Whether each four neighbouring lanes hold a 2x2 square of invocations, rather than a run of four.
    pub(crate) fn has_square_quads(&self) -> bool {
        let [width, height, _] = self.workgroup_size;
        self.has_mode(ExecutionMode::DerivativeGroupQuadsKHR) && width.is_multiple_of(2) && height.is_multiple_of(2)
    }

    /// Whether it may take derivatives.
    pub fn has_quads(&self) -> bool {
        let is_whole = self.workgroup_size.iter().product::<u32>().is_multiple_of(4);
        self.has_square_quads() || self.has_mode(ExecutionMode::DerivativeGroupLinearKHR) && is_whole
    }

    fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.modes.iter().any(|&(found, _)| found == mode)
    }
}

/// Returns whether there was anything to lower.
pub(super) fn lower(shader: &mut Shader) -> Result<bool> {
    let insts = shader.functions.iter().flat_map(|(_, it)| it.live_insts().map(|inst| &it.insts[inst]));
    let Some(origin) = insts.filter(|inst| needs_quads(inst)).map(|inst| inst.origin).next() else { return Ok(false) };
    if !shader.entry.has_quads() {
        let mut error = malformed("a compute shader takes a derivative, but its invocations form no quads");
        error.help = Some(
            "declare `DerivativeGroupQuadsKHR` with an even width and height, or `DerivativeGroupLinearKHR` with a \
             multiple of four invocations; or sample with an explicit level of detail"
                .into(),
        );
        return Err(error).at(origin);
    }
    let lane = lane_input(shader)?;
    shader.rewrite(|build, inst, _| match needs_quads(&build.function.insts[inst]) {
        true => Quad { build, lane }.lower(inst).unwrap_or(Edit::Keep),
        false => Edit::Keep,
    });
    Ok(true)
}

fn needs_quads(inst: &Inst) -> bool {
    match &inst.op {
        &Op::Graphics(op) => slopes(op).is_some(),
        Op::Image(op) => op.has_implicit_level(),
        _ => false,
    }
}

/// The slopes that an operation takes. Of two, it adds the magnitudes.
fn slopes(op: GraphicsOp) -> Option<(&'static [Axis], Detail)> {
    use GraphicsOp::*;
    let axes: &[Axis] = match op {
        DPdx | DPdxFine | DPdxCoarse => &[Axis::X],
        DPdy | DPdyFine | DPdyCoarse => &[Axis::Y],
        Fwidth | FwidthFine | FwidthCoarse => &[Axis::X, Axis::Y],
        _ => return None,
    };
    Some((axes, if matches!(op, DPdxCoarse | DPdyCoarse | FwidthCoarse) { Detail::Coarse } else { Detail::Fine }))
}

/// The lowering of one instruction. Its steps give `None` only for types that the verifier would not have passed.
struct Quad<'a, 'b> {
    build: &'a mut Editor<'b>,
    lane: GlobalId,
}

impl Quad<'_, '_> {
    fn lower(mut self, id: InstId) -> Option<Edit> {
        let inst = self.build.function.insts[id].clone();
        match inst.op {
            Op::Graphics(op) => self.derivative(op, inst.args[0]).map(Edit::Replace),
            Op::Image(mut op) => {
                let gradients = self.gradients(&op, &inst.args)?;
                op.operands.extend([ImageOperand::GradX, ImageOperand::GradY]);
                let inst = &mut self.build.function.insts[id];
                inst.op = Op::Image(op);
                inst.args.extend(gradients);
                Some(Edit::Keep)
            }
            _ => None,
        }
    }

    fn derivative(&mut self, op: GraphicsOp, value: Value) -> Option<Value> {
        let (axes, detail) = slopes(op)?;
        let slopes = axes.iter().map(|&axis| self.slope(value, axis, detail)).collect::<Option<Vec<_>>>()?;
        let &[across, down] = &slopes[..] else { return slopes.first().copied() };
        let magnitudes = [across, down].map(|slope| self.build.apply(Pure::FAbs, &[slope]));
        Some(self.build.apply(Pure::FAdd, &magnitudes))
    }

    fn slope(&mut self, value: Value, axis: Axis, detail: Detail) -> Option<Value> {
        let near = match detail {
            Detail::Coarse => self.build.literal(Scalar::U32, 0),
            Detail::Fine => {
                let input = self.build.global(self.lane);
                let lane = self.build.load(input);
                self.build.apply_to(Pure::BitwiseAnd, lane, 3 ^ axis as u64)
            }
        };
        let far = self.build.apply_to(Pure::BitwiseOr, near, axis as u64);
        let (broadcast, ty) = (Op::Subgroup(SubgroupOp::QuadBroadcast), self.build.function.values[value].ty);
        let ends = [far, near].map(|member| self.build.emit(broadcast.clone(), ty, &[value, member]));
        Some(self.build.apply(Pure::FSub, &ends))
    }

    /// The slopes of the coordinate, once it is projected and has lost its layer.
    fn gradients(&mut self, op: &ImageOp, args: &[Value]) -> Option<[Value; 2]> {
        let &Type::SampledImage(image) = self.build.type_of(args[0]) else { return None };
        let (coordinate, count) = (args[op.position(ImageOperand::Coordinate)?], image.dimensions());
        let mut component = |at: u8| self.build.extract_verbatim(coordinate, at.into()).unwrap_or(coordinate);
        let mut parts: Vec<_> = (0..count).map(&mut component).collect();
        if op.kind == (ImageOpKind::Sample { projective: true }) {
            let divisor = component(count);
            parts.iter_mut().for_each(|part| *part = self.build.apply(Pure::FDiv, &[*part, divisor]));
        }
        let ty = self.build.shader.types.intern(Type::vector(Scalar::F32, count));
        let position = if count == 1 { parts[0] } else { self.build.emit(Op::Construct, ty, &parts) };
        Some([self.slope(position, Axis::X, Detail::Coarse)?, self.slope(position, Axis::Y, Detail::Coarse)?])
    }
}
