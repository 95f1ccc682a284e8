//! WGSL's operations.

use spirkit_ir::{
    Edit, Editor, Effect, GraphicsOp, Inst, Member, Notation, Op, Pure, Reduction, Scalar, ScalarKind, Scan, Shader,
    SubgroupOp, Type, TypeId, Value,
};
use spirkit_spirv::ExecutionModel;

use super::capabilities::{SUBGROUPS, Wgsl};
use super::{images, memory};
use crate::emit::{Emit, call, intrinsic};
use crate::passes::operations::saturation;
use crate::passes::subgroups;
use crate::refusal::{Result, Warnings, refuse, refuse_with_help};
use crate::spelling::{
    Operations, Operator, SIGNED, Signature, Spelling, Types, U32, UNSIGNED, Wants, common_signature, common_spelling,
    named, reduction_name,
};

/// As in Vulkan, a derivative is then merely undefined where its neighbours take another branch.
pub const ANY_DERIVATIVES: &str = "diagnostic(off, derivative_uniformity);";

pub fn warn_of_contraction(shader: &Shader, warnings: &mut Warnings) {
    if let Some((_, inst)) = shader.insts().find(|(_, inst)| inst.precise) {
        warnings.add("may fuse or reorder this operation, which the module forbids", inst.origin);
    }
}

impl Operations for Wgsl {
    fn lower(&self, editor: &mut Editor, inst: &Inst) -> Result<Option<Edit>> {
        let ty = inst.results.first().map(|&result| editor.ty(result));
        Ok(match (&inst.op, ty) {
            (&Op::Atomic { op, .. }, _) => Some(memory::atomic(editor, inst, op)?),
            (&Op::Barrier { execution, order }, _) => Some(memory::barrier(editor, execution, order)?),
            (Op::Opaque(_), _) => return refuse("ray queries", inst.origin),
            (Op::Image(op), _) => Some(images::lower(self, editor, inst, op)?),
            (Op::Graphics(GraphicsOp::Demote), _) => {
                Some(Edit::done(editor.perform(intrinsic(Notation::Word, "discard", Effect::Synchronizes), None, &[])))
            }
            (Op::Graphics(_), Some(_)) => {
                editor.shader.extensions.insert(ANY_DERIVATIVES);
                if editor.scalar(inst.results[0]).bits != 16 {
                    return Ok(None);
                }
                let single = editor.convert(inst.args[0], Scalar::F32);
                let slope = editor.redo(inst, editor.ty(single), &[single]);
                Some(Edit::Replace(editor.convert(slope, editor.scalar(inst.results[0]))))
            }
            (Op::Subgroup(_), _) if self.stage == ExecutionModel::Vertex => {
                return refuse("subgroups in a vertex shader", inst.origin);
            }
            (Op::Subgroup(_), _) => {
                let directives =
                    self.subgroup_directives().or_else(|help| refuse_with_help(SUBGROUPS, help, inst.origin))?;
                editor.shader.extensions.extend(directives);
                None
            }
            (&Op::Pure(op), Some(ty)) => lower_pure(editor, op, ty, &inst.args).map(Edit::Replace),
            _ => None,
        })
    }

    fn spelling(&self, op: &Op, types: Types) -> Option<Spelling> {
        match *op {
            Op::Pure(op) => pure_spelling(op, types),
            Op::Select => Some(Spelling::Reversed("select")),
            Op::Subgroup(SubgroupOp::Elect) if self.is_for_naga() => None,
            Op::Subgroup(op) if !subgroups::is_on_bools(op, types) => subgroup_spelling(op),
            Op::Graphics(op) if self.stage == ExecutionModel::Fragment => named(derivative_name(op)?),
            _ => None,
        }
    }

    fn signature(&self, op: &Op) -> Signature {
        match op {
            Op::Pure(Pure::SNegate) => (&[SIGNED], SIGNED),
            Op::Pure(Pure::ShiftLeftLogical) => (&[Wants::Result, U32], Wants::Any),
            Op::Pure(Pure::ShiftRightLogical) => (&[UNSIGNED, U32], UNSIGNED),
            Op::Pure(Pure::ShiftRightArithmetic) => (&[SIGNED, U32], SIGNED),
            _ => common_signature(op),
        }
    }
}

fn lower_pure(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Option<Value> {
    let (lanes, scalar) = (editor.shader.lanes(ty), editor.shader.types[ty].scalar());
    Some(match op {
        // naga gives the wrong type to a `bitcast` between a word and two halves.
        Pure::Bitcast if editor.lanes(args[0]) > lanes => {
            let singles = editor.convert(args[0], Scalar::F32);
            editor.pure(Pure::PackHalf2x16, ty, &[singles])
        }
        Pure::Bitcast if editor.lanes(args[0]) < lanes => {
            let pair = editor.shader.numeric(Scalar::F32, 2);
            let singles = editor.pure(Pure::UnpackHalf2x16, pair, args);
            editor.convert(singles, scalar?)
        }
        Pure::FClamp => saturation(editor, args)?,
        Pure::Modf => split(editor, "modf", ("whole", editor.scalar(args[0])), args[0], ty),
        Pure::Frexp => split(editor, "frexp", ("exp", Scalar { kind: ScalarKind::Signed, bits: 32 }), args[0], ty),
        _ => return None,
    })
}

/// Calls a function that gives a struct of WGSL's own, with a fraction and this second member.
fn split(editor: &mut Editor, name: &'static str, (second, scalar): (&str, Scalar), value: Value, ty: TypeId) -> Value {
    let types = [("fract", editor.ty(value)), (second, editor.like(value, scalar))];
    let members = types.map(|(name, ty)| Member { name: Some(name.into()), ty }).to_vec();
    let own = editor.shader.types.intern(Type::Struct { name: None, members });
    let both = editor.emit(call(name, Effect::None), own, &[value]);
    let (mut parts, wanted) = (editor.parts(both), editor.shader.part(ty, 1));
    parts[1] = editor.convert(parts[1], editor.shader.types[wanted].scalar().unwrap_or(scalar));
    editor.emit(Op::Construct, ty, &parts)
}

fn pure_spelling(op: Pure, types: Types) -> Option<Spelling> {
    use Pure::*;
    named(match op {
        // In naga not even `!=` holds of a NaN.
        IsNan | IsInf | FUnordNotEqual => return None,
        SRem | FRem => return Some(Spelling::Infix(Operator::Remainder)),
        LogicalAnd if types.is_vector => return Some(Spelling::Infix(Operator::BitAnd)),
        LogicalOr if types.is_vector => return Some(Spelling::Infix(Operator::BitOr)),
        Bitcast if !types.are_like_integers() => return Some(Spelling::Generic("bitcast")),
        BitReverse => "reverseBits",
        BitCount => "countOneBits",
        FindILsb => "firstTrailingBit",
        FindUMsb | FindSMsb => "firstLeadingBit",
        BitFieldInsert => "insertBits",
        BitFieldUExtract | BitFieldSExtract => "extractBits",
        InverseSqrt => "inverseSqrt",
        FaceForward if types.is_vector => "faceForward",
        PackSnorm4x8 => "pack4x8snorm",
        PackUnorm4x8 => "pack4x8unorm",
        PackSnorm2x16 => "pack2x16snorm",
        PackUnorm2x16 => "pack2x16unorm",
        PackHalf2x16 => "pack2x16float",
        UnpackSnorm4x8 => "unpack4x8snorm",
        UnpackUnorm4x8 => "unpack4x8unorm",
        UnpackSnorm2x16 => "unpack2x16snorm",
        UnpackUnorm2x16 => "unpack2x16unorm",
        UnpackHalf2x16 => "unpack2x16float",
        _ => return common_spelling(op, types),
    })
}

fn derivative_name(op: GraphicsOp) -> Option<&'static str> {
    use GraphicsOp::*;
    Some(match op {
        DPdx => "dpdx",
        DPdy => "dpdy",
        Fwidth => "fwidth",
        DPdxFine => "dpdxFine",
        DPdyFine => "dpdyFine",
        FwidthFine => "fwidthFine",
        DPdxCoarse => "dpdxCoarse",
        DPdyCoarse => "dpdyCoarse",
        FwidthCoarse => "fwidthCoarse",
        _ => return None,
    })
}

fn subgroup_spelling(op: SubgroupOp) -> Option<Spelling> {
    use {Reduction::*, SubgroupOp::*};
    named(match op {
        Elect => "subgroupElect",
        All => "subgroupAll",
        Any => "subgroupAny",
        Broadcast | Shuffle => "subgroupShuffle",
        BroadcastFirst => "subgroupBroadcastFirst",
        Ballot => "subgroupBallot",
        ShuffleXor => "subgroupShuffleXor",
        ShuffleUp => "subgroupShuffleUp",
        ShuffleDown => "subgroupShuffleDown",
        QuadBroadcast => "quadBroadcast",
        QuadSwap(1) => "quadSwapX",
        QuadSwap(2) => "quadSwapY",
        QuadSwap(3) => "quadSwapDiagonal",
        Arithmetic(it, Scan::Reduce) => return named(format!("subgroup{}", reduction_name(it))),
        Arithmetic(it @ (IAdd | FAdd | IMul | FMul), Scan::Inclusive) => {
            return named(format!("subgroupInclusive{}", reduction_name(it)));
        }
        Arithmetic(it @ (IAdd | FAdd | IMul | FMul), Scan::Exclusive) => {
            return named(format!("subgroupExclusive{}", reduction_name(it)));
        }
        _ => return None,
    })
}
