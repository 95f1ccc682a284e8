//! GLSL's operations.

use spirkit_ir::{
    Edit, Editor, Effect, GraphicsOp, Inst, Notation, Op, Pure, Scalar, ScalarKind, Scan, Scope, Space, SubgroupOp,
    Type, Value,
};
use spirkit_spirv::BuiltIn;

use super::capabilities::{Glsl, Need};
use super::{cooperative, images, stages, synchronization};
use crate::emit::{Emit, call, intrinsic, notation};
use crate::passes::polyfills;
use crate::refusal::{Result, refuse};
use crate::spelling::{
    I32, Operations, Operator, SIGNED, Signature, Spelling, Types, U32, UNSIGNED, Wants, common_signature,
    common_spelling, named, operator, reduction_name,
};

impl Operations for Glsl {
    fn lower(&self, editor: &mut Editor, inst: &Inst) -> Result<Option<Edit>> {
        for need in self.needs(editor, inst) {
            self.require(editor, need)?;
        }
        let args = &inst.args[..];
        let Some(ty) = inst.results.first().map(|&result| editor.ty(result)) else {
            return self.lower_effect(editor, inst);
        };
        Ok(Some(Edit::Replace(match inst.op {
            Op::Pure(Pure::Modf) => polyfills::with_output(editor, "modf", args[0], editor.scalar(args[0]), ty),
            Op::Pure(Pure::Frexp) if self.has(Need::BitFunctions) => {
                polyfills::with_output(editor, "frexp", args[0], Scalar::I32, ty)
            }
            Op::Pure(Pure::ShiftLeftLogical | Pure::ShiftRightLogical | Pure::ShiftRightArithmetic)
                if !self.is_vulkan() && editor.scalar(args[1]).bits == 64 =>
            {
                let count = editor.resize(args[1], Scalar::U32, false);
                editor.redo(inst, ty, &[args[0], count])
            }
            Op::IntToPointer => {
                // A reference is made from two words without needing 64-bit integers.
                let cast = editor.function.source(args[0]).filter(|it| it.op == Op::Pure(Pure::Bitcast));
                let is_pair = |&words: &Value| *editor.type_of(words) == Type::Vector { scalar: Scalar::U32, size: 2 };
                let Some(words) = cast.map(|cast| cast.args[0]).filter(is_pair) else { return Ok(None) };
                self.require(editor, Need::Vulkan("GL_EXT_buffer_reference_uvec2"))?;
                editor.emit(notation(Notation::Conversion), ty, &[words])
            }
            Op::Descriptor { non_uniform: true } => {
                let index = editor.resize(args[1], Scalar { bits: 32, ..editor.scalar(args[1]) }, true);
                let index = editor.word(images::NON_UNIFORM, &[index]);
                editor.emit(Op::Descriptor { non_uniform: false }, ty, &[args[0], index])
            }
            Op::Graphics(GraphicsOp::IsHelperInvocation) if self.is_vulkan() => {
                editor.emit(call("helperInvocationEXT", Effect::Synchronizes), ty, &[])
            }
            Op::Graphics(GraphicsOp::IsHelperInvocation) => {
                let pointer = editor.built_in(Space::Input, BuiltIn::HelperInvocation, ty);
                editor.load(pointer)
            }
            Op::Clock(scope) => {
                let (word, name) = (
                    editor.shader.numeric(Scalar::U64, 1),
                    if scope <= Scope::Subgroup { "clockARB" } else { "clockRealtimeEXT" },
                );
                let count = editor.emit(call(name, Effect::Synchronizes), word, &[]);
                editor.bitcast(count, ty)
            }
            _ => return self.lower_effect(editor, inst),
        })))
    }

    fn spelling(&self, op: &Op, types: Types) -> Option<Spelling> {
        match *op {
            Op::Pure(op) => self.pure_spelling(op, types),
            Op::Select if !types.is_vector => Some(Spelling::Conditional),
            Op::Select if types.result.kind == ScalarKind::Float || self.has(Need::IntegerMix) => {
                Some(Spelling::Reversed("mix"))
            }
            Op::Subgroup(op) => named(format!("subgroup{}", subgroup_name(op)?)),
            Op::Graphics(op) => named(graphics_name(op)?),
            Op::Opaque(ref opaque) => named(stages::name(opaque.op)?),
            Op::PointerToInt | Op::IntToPointer => Some(Spelling::Conversion),
            _ => None,
        }
    }

    fn signature(&self, op: &Op) -> Signature {
        use Wants::{Any, Result};
        match op {
            Op::Pure(Pure::ShiftLeftLogical) => (&[Result], Any),
            Op::Pure(Pure::ShiftRightLogical) => (&[UNSIGNED], UNSIGNED),
            Op::Pure(Pure::ShiftRightArithmetic) => (&[SIGNED], SIGNED),
            Op::Pure(Pure::BitCount) => (&[U32], I32),
            Op::Pure(Pure::FindILsb) => (&[], I32),
            Op::Pure(Pure::FindUMsb) => (&[UNSIGNED], I32),
            Op::Pure(Pure::BitFieldInsert) => (&[Result, Result, I32, I32], Any),
            Op::Pure(Pure::BitFieldUExtract) => (&[UNSIGNED, I32, I32], UNSIGNED),
            Op::Pure(Pure::BitFieldSExtract) => (&[SIGNED, I32, I32], SIGNED),
            Op::Opaque(opaque) => stages::signature(opaque.op),
            _ => common_signature(op),
        }
    }
}

impl Glsl {
    /// Lowers what may have no result.
    fn lower_effect(&self, editor: &mut Editor, inst: &Inst) -> Result<Option<Edit>> {
        let statement = |name| intrinsic(Notation::Word, name, Effect::Synchronizes);
        match &inst.op {
            &Op::Atomic { op, order, unequal } => {
                return synchronization::atomic(self, editor, inst, op, [order.semantics, unequal], order.scope)
                    .map(Some);
            }
            Op::Opaque(opaque) => return stages::lower(editor, inst, opaque.op),
            Op::Image(op) => return images::lower(self, editor, inst, op, None).map(Some),
            &Op::Cooperative(op) => return cooperative::lower(editor, inst, op).map(Some),
            &Op::Barrier { execution, order } => synchronization::barrier(self, editor, execution, order)?,
            Op::Print(format) => {
                let format = editor.word(quoted(format), &[]);
                editor.effect(call("debugPrintfEXT", Effect::Synchronizes), &[&[format], &inst.args[..]].concat());
            }
            Op::Graphics(
                GraphicsOp::InterpolateAtCentroid | GraphicsOp::InterpolateAtSample | GraphicsOp::InterpolateAtOffset,
            ) if editor.space(inst.args[0]) != Some(Space::Input) => {
                return refuse("interpolation at a chosen place of this input", inst.origin);
            }
            Op::Graphics(GraphicsOp::Demote) => {
                editor.effect(statement(if self.is_vulkan() { "demote" } else { "discard" }), &[]);
            }
            Op::Graphics(op @ (GraphicsOp::BeginInterlock | GraphicsOp::EndInterlock)) => {
                if !editor.is_entry() || editor.block != editor.function.body {
                    return refuse("an interlock that is not at the top level of `main`", inst.origin);
                }
                let name = if *op == GraphicsOp::BeginInterlock {
                    "beginInvocationInterlockARB"
                } else {
                    "endInvocationInterlockARB"
                };
                editor.effect(call(name, Effect::Synchronizes), &[]);
            }
            _ => return Ok(None),
        }
        Ok(Some(Edit::Remove))
    }

    fn needs(&self, editor: &Editor, inst: &Inst) -> Vec<Need> {
        use GraphicsOp::*;
        let need = match inst.op {
            Op::Pure(Pure::PackHalf2x16 | Pure::UnpackHalf2x16) => Need::PackedHalves,
            Op::Pure(_) if inst.precise => Need::GpuShader5,
            Op::Descriptor { non_uniform: true } => Need::Vulkan("GL_EXT_nonuniform_qualifier"),
            Op::Descriptor { .. } if editor.function.as_constant(inst.args[1]).is_none() => Need::GpuShader5,
            Op::Subgroup(op) => return subgroup_needs(op, inst.args.first().map(|&arg| editor.scalar(arg))),
            Op::Graphics(DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse) => {
                Need::DerivativeControl
            }
            Op::Graphics(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset) => Need::Interpolation,
            Op::Graphics(Demote | IsHelperInvocation) if self.is_vulkan() => {
                Need::Extension("GL_EXT_demote_to_helper_invocation")
            }
            Op::Graphics(BeginInterlock | EndInterlock) => Need::Interlock,
            Op::Print(_) => Need::Vulkan("GL_EXT_debug_printf"),
            Op::Clock(scope) => {
                let extension =
                    if scope <= Scope::Subgroup { "GL_ARB_shader_clock" } else { "GL_EXT_shader_realtime_clock" };
                return vec![Need::Desktop(extension), Need::Desktop("GL_ARB_gpu_shader_int64")];
            }
            _ => return Vec::new(),
        };
        vec![need]
    }

    fn pure_spelling(&self, op: Pure, types: Types) -> Option<Spelling> {
        use Pure::*;
        if let (true, Some(name)) = (types.is_vector, operator(op).and_then(vector_comparison)) {
            return named(name);
        }
        named(match op {
            BitReverse | BitCount | FindILsb | FindUMsb | FindSMsb | BitFieldInsert | BitFieldUExtract
            | BitFieldSExtract | Ldexp | PackSnorm4x8 | UnpackSnorm4x8 | PackUnorm4x8 | UnpackUnorm4x8
                if !self.has(Need::BitFunctions) =>
            {
                return None;
            }
            PackSnorm2x16 | UnpackSnorm2x16 | PackUnorm2x16 | UnpackUnorm2x16 if !self.has(Need::PackedHalves) => {
                return None;
            }
            Fma if !self.has(Need::GpuShader5) => return None,
            LogicalAnd | LogicalOr if types.is_vector => return None,
            LogicalNot if types.is_vector => "not",
            Bitcast if !types.are_like_integers() => return bitcast_name(types.operand, types.result).and_then(named),
            BitReverse => "bitfieldReverse",
            BitCount => "bitCount",
            FindILsb => "findLSB",
            FindUMsb | FindSMsb => "findMSB",
            BitFieldInsert => "bitfieldInsert",
            BitFieldUExtract | BitFieldSExtract => "bitfieldExtract",
            FMod => "mod",
            RoundEven => "roundEven",
            InverseSqrt => "inversesqrt",
            Atan2 => "atan",
            Length | Normalize | Distance | Dot | Reflect | Refract | FaceForward => {
                return common_spelling(op, Types { is_vector: true, ..types });
            }
            MatrixInverse => "inverse",
            OuterProduct => "outerProduct",
            PackSnorm4x8 => "packSnorm4x8",
            PackUnorm4x8 => "packUnorm4x8",
            PackSnorm2x16 => "packSnorm2x16",
            PackUnorm2x16 => "packUnorm2x16",
            PackHalf2x16 => "packHalf2x16",
            PackDouble2x32 => "packDouble2x32",
            UnpackSnorm4x8 => "unpackSnorm4x8",
            UnpackUnorm4x8 => "unpackUnorm4x8",
            UnpackSnorm2x16 => "unpackSnorm2x16",
            UnpackUnorm2x16 => "unpackUnorm2x16",
            UnpackHalf2x16 => "unpackHalf2x16",
            UnpackDouble2x32 => "unpackDouble2x32",
            _ => return common_spelling(op, types),
        })
    }
}

fn vector_comparison(operator: Operator) -> Option<&'static str> {
    Some(match operator {
        Operator::Equal => "equal",
        Operator::NotEqual => "notEqual",
        Operator::Less => "lessThan",
        Operator::LessOrEqual => "lessThanEqual",
        Operator::Greater => "greaterThan",
        Operator::GreaterOrEqual => "greaterThanEqual",
        _ => return None,
    })
}

/// Such as `floatBitsToUint`. Between widths there is only the packing of two halves, which takes a lone word.
fn bitcast_name(from: Scalar, to: Scalar) -> Option<String> {
    let name = |scalar: Scalar| {
        let kind = match scalar.kind {
            ScalarKind::Float if scalar.bits == 64 => return "Double".into(),
            ScalarKind::Float => "Float",
            ScalarKind::Signed => "Int",
            _ => "Uint",
        };
        if scalar.bits == 32 { kind.into() } else { format!("{kind}{}", scalar.bits) }
    };
    match (from.bits, to.bits) {
        (16, 32) => Some("packFloat2x16".into()),
        (32, 16) => Some("unpackFloat2x16".into()),
        _ => Some(format!("{}BitsTo{}", name(from).to_lowercase(), name(to))),
    }
}

fn quoted(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b'\n' => "\\n".into(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

fn graphics_name(op: GraphicsOp) -> Option<&'static str> {
    use GraphicsOp::*;
    Some(match op {
        DPdx => "dFdx",
        DPdy => "dFdy",
        Fwidth => "fwidth",
        DPdxFine => "dFdxFine",
        DPdyFine => "dFdyFine",
        FwidthFine => "fwidthFine",
        DPdxCoarse => "dFdxCoarse",
        DPdyCoarse => "dFdyCoarse",
        FwidthCoarse => "fwidthCoarse",
        InterpolateAtCentroid => "interpolateAtCentroid",
        InterpolateAtSample => "interpolateAtSample",
        InterpolateAtOffset => "interpolateAtOffset",
        _ => return None,
    })
}

/// What follows `subgroup`.
fn subgroup_name(op: SubgroupOp) -> Option<String> {
    use SubgroupOp::*;
    let scan_name = |scan| match scan {
        Scan::Reduce => "",
        Scan::Inclusive => "Inclusive",
        Scan::Exclusive => "Exclusive",
        Scan::Clustered(_) => "Clustered",
    };
    let name = match op {
        Arithmetic(reduction, scan) => return Some(format!("{}{}", scan_name(scan), reduction_name(reduction))),
        Partitioned(reduction, scan) => {
            return Some(format!("Partitioned{}{}NV", scan_name(scan), reduction_name(reduction)));
        }
        BallotBitCount(scan) => return Some(format!("Ballot{}BitCount", scan_name(scan))),
        Partition => "PartitionNV",
        Elect => "Elect",
        All => "All",
        Any => "Any",
        AllEqual => "AllEqual",
        Broadcast => "Broadcast",
        BroadcastFirst => "BroadcastFirst",
        Ballot => "Ballot",
        InverseBallot => "InverseBallot",
        BallotBitExtract => "BallotBitExtract",
        BallotFindLsb => "BallotFindLSB",
        BallotFindMsb => "BallotFindMSB",
        Shuffle => "Shuffle",
        ShuffleXor => "ShuffleXor",
        ShuffleUp => "ShuffleUp",
        ShuffleDown => "ShuffleDown",
        Rotate { cluster: None } => "Rotate",
        Rotate { cluster: Some(_) } => "ClusteredRotate",
        QuadBroadcast => "QuadBroadcast",
        QuadSwap(1) => "QuadSwapHorizontal",
        QuadSwap(2) => "QuadSwapVertical",
        QuadSwap(3) => "QuadSwapDiagonal",
        QuadSwap(_) => return None,
        QuadAll => "QuadAll",
        QuadAny => "QuadAny",
    };
    Some(name.into())
}

fn subgroup_needs(op: SubgroupOp, operand: Option<Scalar>) -> Vec<Need> {
    use SubgroupOp::*;
    let mut extensions = vec![match op {
        Elect => "GL_KHR_shader_subgroup_basic",
        All | Any | AllEqual | QuadAll | QuadAny => "GL_KHR_shader_subgroup_vote",
        Shuffle | ShuffleXor => "GL_KHR_shader_subgroup_shuffle",
        ShuffleUp | ShuffleDown => "GL_KHR_shader_subgroup_shuffle_relative",
        Rotate { .. } => "GL_KHR_shader_subgroup_rotate",
        Arithmetic(_, Scan::Clustered(_)) => "GL_KHR_shader_subgroup_clustered",
        Arithmetic(..) => "GL_KHR_shader_subgroup_arithmetic",
        QuadBroadcast | QuadSwap(_) => "GL_KHR_shader_subgroup_quad",
        Partition | Partitioned(..) => "GL_NV_shader_subgroup_partitioned",
        _ => "GL_KHR_shader_subgroup_ballot",
    }];
    if matches!(op, QuadAll | QuadAny) {
        extensions.push("GL_EXT_shader_quad_control");
    }
    extensions.extend(match operand.map(|scalar| (scalar.is_integer(), scalar.bits)) {
        Some((true, 8)) => Some("GL_EXT_shader_subgroup_extended_types_int8"),
        Some((true, 16)) => Some("GL_EXT_shader_subgroup_extended_types_int16"),
        Some((true, 64)) => Some("GL_EXT_shader_subgroup_extended_types_int64"),
        Some((false, 16)) => Some("GL_EXT_shader_subgroup_extended_types_float16"),
        _ => None,
    });
    extensions.into_iter().map(Need::Extension).collect()
}
