//! Replaces each operation that the target lacks, or refuses it.
//!
//! The target's own [lowering](Operations::lower) comes first, and then the shared [`polyfills`], [`subgroups`] and
//! [`bitcasts`]. Afterwards each computation has a spelling, and images, atomics and barriers are intrinsics.

use spirkit_ir::{
    AtomicOp, Edit, Editor, Effect, GraphicsOp, ImageOpKind, Inst, Notation, Op, Pure, Scalar, Scan, Shader, Space,
    SubgroupOp, Value,
};

use super::{atomics, bitcasts, polyfills, subgroups};
use crate::emit::{call, notation};
use crate::refusal::{Result, Warnings, refuse};
use crate::spelling::{Operations, Types};

pub fn run(editor: &mut Editor, target: &dyn Operations) -> Result {
    editor.expand(may_be_lacking, |editor, _, inst| {
        match inst.op {
            Op::Atomic { op, .. } if !atomics::is_native(editor, op, inst.args[0]) => {
                return atomics::through(editor, inst, op, inst.args[0]);
            }
            Op::Pure(Pure::Bitcast) if editor.ty(inst.args[0]) == editor.ty(inst.results[0]) => {
                return Ok(Edit::Replace(inst.args[0]));
            }
            _ => {}
        }
        if let (Op::Pure(Pure::Bitcast), false) = (&inst.op, target.casts_between_widths())
            && let Some(value) = bitcasts::expand(editor, inst.args[0], editor.ty(inst.results[0]))
        {
            return Ok(Edit::Replace(value));
        }
        if let Some(edit) = target.lower(editor, inst)? {
            return Ok(edit);
        }
        let types = Types::of(editor.shader, editor.function, inst);
        let ty = inst.results.first().map(|&result| editor.ty(result));
        let replacement = match (&inst.op, ty) {
            (op, _) if target.spelling(op, types).is_some() => return Ok(Edit::Keep),
            (Op::Assume(_), _) => return Ok(Edit::Remove),
            (Op::Extract(path), _) if is_taken_apart(editor, inst.args[0]) => {
                Some(editor.extract(inst.args[0], path[0]))
            }
            (Op::Select | Op::Pure(Pure::LogicalAnd | Pure::LogicalOr), _) => Some(each_component(editor, inst)),
            (&Op::Pure(op), Some(ty)) => polyfills::pure(editor, op, ty, &inst.args),
            (&Op::Subgroup(op), Some(ty)) => subgroups::polyfill(editor, op, ty, &inst.args),
            (op, _) if describe(op).is_none() => return Ok(Edit::Keep),
            _ => None,
        };
        match replacement.zip(ty) {
            Some((value, ty)) if editor.ty(value) != ty => Ok(Edit::Replace(editor.bitcast(value, ty))),
            Some((value, _)) => Ok(Edit::Replace(value)),
            None => refuse(describe(&inst.op).unwrap_or_default(), inst.origin),
        }
    })
}

/// Every target branches, reaches its own variables, and has the four basic operations on 32 bits.
fn may_be_lacking(editor: &Editor, inst: &Inst) -> bool {
    use Pure::*;
    match inst.op {
        _ if inst.precise => true,
        Op::Load(_) | Op::Store(_) => editor.space(inst.args[0]) != Some(Space::Function),
        Op::Access | Op::If { .. } | Op::Loop { .. } | Op::Construct | Op::Shuffle(_) => false,
        Op::Extract(_) => is_taken_apart(editor, inst.args[0]),
        Op::Pure(FAdd | FSub | FMul | FDiv | VectorTimesScalar | IAdd | ISub | IMul) => {
            editor.scalar(inst.args[0]).bits != 32
        }
        _ => true,
    }
}

/// Whether a composite was just put together from its parts, as a polyfill's result is.
fn is_taken_apart(editor: &Editor, value: Value) -> bool {
    let count = editor.shader.part_count(editor.ty(value)) as usize;
    editor.function.values[value].name.is_none()
        && editor.function.source(value).is_some_and(|it| it.op == Op::Construct && it.args.len() == count)
}

/// An operation on vectors, as that on each of their components.
pub fn each_component(editor: &mut Editor, inst: &Inst) -> Value {
    let ty = editor.ty(inst.results[0]);
    let (component, lanes) = (editor.shader.part(ty, 0), editor.shader.lanes(ty));
    let one = |at| {
        let args: Vec<_> = inst.args.iter().map(|&arg| editor.extract(arg, at)).collect();
        editor.redo(inst, component, &args)
    };
    let components: Vec<_> = (0..lanes).map(one).collect();
    editor.construct(ty, &components)
}

/// Converts a result to its own type, wherever the target would compute it in a wider one.
pub fn narrow_results(editor: &mut Editor, is_widened: impl Fn(&Editor, &Inst) -> bool) {
    let is_narrow =
        |editor: &Editor, inst: &Inst| inst.results.first().is_some_and(|&it| matches!(editor.scalar(it).bits, 8 | 16));
    editor.rewrite_where(
        |editor, inst| is_narrow(editor, inst) && is_widened(editor, inst),
        |editor, _, inst| {
            let ty = editor.ty(inst.results[0]);
            let wide = editor.redo(inst, ty, &inst.args);
            Edit::Replace(editor.emit(notation(Notation::Conversion), ty, &[wide]))
        },
    );
}

/// For a target that cannot print.
pub fn drop_prints(shader: &mut Shader, warnings: &mut Warnings) {
    let Some((_, print)) = shader.insts_where(|op| matches!(op, Op::Print(_))).next() else { return };
    warnings.add("has no debugPrintf, so nothing is printed", print.origin);
    shader.rewrite_where(|_, inst| matches!(inst.op, Op::Print(_)), |_, _, _| Edit::Remove);
}

/// A clamp of 32-bit floats from zero to one, as the function that most targets have for it.
pub fn saturation(editor: &mut Editor, args: &[Value]) -> Option<Value> {
    let is = |value, bound: f32| {
        editor.component_bits(value).is_some_and(|all| all.iter().all(|&it| it == bound.to_bits().into()))
    };
    if editor.scalar(args[0]) != Scalar::F32 || !is(args[1], 0.0) || !is(args[2], 1.0) {
        return None;
    }
    Some(editor.emit(call("saturate", Effect::None), editor.ty(args[0]), &args[..1]))
}

/// What a refusal calls an operation; `None` for one that every printer writes.
fn describe(op: &Op) -> Option<String> {
    Some(
        match op {
            Op::Pure(op) => return Some(format!("the operation {} on this type", op.name())),
            Op::Subgroup(SubgroupOp::Arithmetic(_, Scan::Clustered(_))) => "a subgroup operation within clusters",
            Op::Subgroup(SubgroupOp::Arithmetic(..)) => "a subgroup scan with this operation",
            Op::Subgroup(SubgroupOp::Partition | SubgroupOp::Partitioned(..)) => "a partition of the subgroup",
            Op::Subgroup(SubgroupOp::Rotate { cluster: Some(_) }) => "a rotation within clusters",
            Op::Subgroup(_) => "this subgroup operation",
            Op::Graphics(GraphicsOp::ResidencyCode | GraphicsOp::IsResident) => "sparse images",
            Op::Graphics(GraphicsOp::BeginInterlock | GraphicsOp::EndInterlock) => "an interlock",
            Op::Graphics(GraphicsOp::IsHelperInvocation) => "a test for helper invocations",
            Op::Graphics(
                GraphicsOp::InterpolateAtCentroid | GraphicsOp::InterpolateAtSample | GraphicsOp::InterpolateAtOffset,
            ) => "interpolation at a chosen place",
            Op::Graphics(_) => "a derivative in this stage",
            Op::Image(image) if image.kind == ImageOpKind::TexelPointer => return None,
            Op::Image(_) => "this operation on an image",
            Op::Atomic { op: AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax, .. } => {
                "this atomic operation on a float"
            }
            Op::Atomic { .. } => "this atomic operation",
            Op::Barrier { .. } => "this barrier",
            Op::Clock(_) => "a clock",
            Op::Cooperative(_) => "cooperative matrices",
            Op::PointerToInt | Op::IntToPointer => "device addresses",
            Op::Opaque(opaque) => return Some(format!("the instruction {}", opaque.name())),
            _ => return None,
        }
        .into(),
    )
}
