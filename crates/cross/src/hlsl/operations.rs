//! HLSL's operations.

use spirkit_ir::{
    Edit, Editor, Effect, GraphicsOp, Inst, Notation, Op, Pure, Reduction, Scalar, ScalarKind, Scan, Space, SubgroupOp,
    TypeId, Value,
};
use spirkit_spirv::{BuiltIn, ExecutionModel};

use super::capabilities::{FOR_VULKAN, Hlsl, USE_DXC};
use super::{doubles, images, interface, memory, rays};
use crate::emit::{Emit, call, intrinsic, notation};
use crate::passes::operations::{each_component, saturation};
use crate::passes::subgroups;
use crate::refusal::{Result, refuse, refuse_with_help};
use crate::spelling::{
    Operations, Signature, Spelling, Types, U32, UNSIGNED, common_signature, common_spelling, named, reduction_name,
};

const F64: Scalar = Scalar { kind: ScalarKind::Float, bits: 64 };

impl Operations for Hlsl {
    fn lower(&self, editor: &mut Editor, inst: &Inst) -> Result<Option<Edit>> {
        let (args, ty) = (&inst.args[..], inst.results.first().map(|&result| editor.ty(result)));
        let built_in = args.first().and_then(|&arg| editor.shader.globals[editor.function.as_global(arg)?].built_in);
        Ok(match (&inst.op, ty) {
            (Op::Load(_), Some(ty)) if let Some(built_in) = built_in => self.load_built_in(editor, built_in, ty)?,
            (Op::Graphics(GraphicsOp::IsHelperInvocation), Some(ty)) => {
                self.load_built_in(editor, BuiltIn::HelperInvocation, ty)?
            }
            (Op::Load(_) | Op::Store(_), _) if editor.space(args[0]) == Some(Space::Physical) => {
                Some(memory::access_address(self, editor, inst)?)
            }
            (Op::Load(_) | Op::Store(_), _) => memory::access(editor, inst),
            (Op::PointerToInt | Op::IntToPointer, _) if !self.has_addresses => {
                return refuse_with_help("device addresses", FOR_VULKAN, inst.origin);
            }
            (Op::PointerToInt | Op::IntToPointer, Some(ty)) => {
                Some(Edit::Replace(editor.emit(notation(Notation::Implicit), ty, args)))
            }
            (Op::Opaque(opaque), _) => Some(rays::lower(editor, inst, opaque.op)?),
            // The resources are declared as ordered.
            (Op::Graphics(GraphicsOp::BeginInterlock | GraphicsOp::EndInterlock), _) => Some(Edit::Remove),
            (&Op::Atomic { op, .. }, _) => Some(memory::atomic(self, editor, inst, op)?),
            (&Op::Barrier { execution, order }, _) => Some(memory::barrier(self, editor, execution, order)?),
            (Op::Image(op), _) => Some(images::lower(self, editor, inst, op, None)?),
            (&Op::Descriptor { non_uniform }, Some(ty)) => self.descriptor(editor, args, non_uniform, ty)?,
            (Op::Graphics(GraphicsOp::Demote), _) => {
                editor.effect(intrinsic(Notation::Word, "discard", Effect::Synchronizes), &[]);
                Some(Edit::Remove)
            }
            (
                &Op::Graphics(
                    op @ (GraphicsOp::InterpolateAtCentroid
                    | GraphicsOp::InterpolateAtSample
                    | GraphicsOp::InterpolateAtOffset),
                ),
                Some(ty),
            ) => Some(Edit::Replace(interpolate(editor, op, args, ty)?)),
            (Op::Graphics(op @ (GraphicsOp::FwidthFine | GraphicsOp::FwidthCoarse)), Some(ty)) => {
                Some(Edit::Replace(crate::passes::drawing::width(editor, *op, args[0], ty)))
            }
            (Op::Subgroup(_), _) if self.is_fxc() => return refuse("subgroup operations", inst.origin),
            (Op::Subgroup(SubgroupOp::AllEqual), Some(ty)) if editor.lanes(args[0]) > 1 => {
                let bools = editor.like(args[0], Scalar::BOOL);
                let each = editor.emit(call("WaveActiveAllEqual", Effect::Convergent), bools, args);
                Some(Edit::Replace(editor.pure(Pure::All, ty, &[each])))
            }
            (&Op::Pure(op), Some(ty)) => self.lower_pure(editor, inst, op, ty)?.map(Edit::Replace),
            _ => None,
        })
    }

    fn spelling(&self, op: &Op, types: Types) -> Option<Spelling> {
        match *op {
            Op::Pure(op) if types.operand == F64 && !doubles::is_exact(op) => None,
            Op::Pure(op) => self.pure_spelling(op, types),
            Op::Select if !types.is_vector => Some(Spelling::Conditional),
            Op::Subgroup(op) if !subgroups::is_on_bools(op, types) => subgroup_spelling(op),
            Op::Graphics(op) if self.has_derivatives() => named(derivative_name(op)?),
            _ => None,
        }
    }

    fn signature(&self, op: &Op) -> Signature {
        match op {
            Op::Pure(Pure::BitCount | Pure::FindILsb) => (&[U32], U32),
            Op::Pure(Pure::BitReverse)
            | Op::Subgroup(SubgroupOp::Arithmetic(Reduction::And | Reduction::Or | Reduction::Xor, _)) => {
                (&[UNSIGNED], UNSIGNED)
            }
            _ => common_signature(op),
        }
    }
}

impl Hlsl {
    pub fn has_derivatives(&self) -> bool {
        self.stage == ExecutionModel::Fragment || self.model >= 66
    }

    /// Whether an operation would give a wider type than its own: glslang computes functions of 16 bits in 32.
    pub fn widens(&self, editor: &Editor, inst: &Inst) -> bool {
        let types = Types::of(editor.shader, editor.function, inst);
        types.result.bits == 16
            && matches!(self.spelling(&inst.op, types), Some(Spelling::Call(_) | Spelling::Reversed(_)))
    }

    fn load_built_in(&self, editor: &mut Editor, built_in: BuiltIn, ty: TypeId) -> Result<Option<Edit>> {
        match interface::function(built_in) {
            Some((name, model)) if model <= self.model => {
                Ok(Some(Edit::Replace(editor.emit(call(name, Effect::Convergent), ty, &[]))))
            }
            Some(_) => refuse(format!("the built-in {built_in}"), editor.origin),
            None => Ok(None),
        }
    }

    fn descriptor(&self, editor: &mut Editor, args: &[Value], non_uniform: bool, ty: TypeId) -> Result<Option<Edit>> {
        let is_buffer = editor.shader.pointee(ty).is_some_and(|(space, _)| space == Space::Storage);
        if self.is_portable && (non_uniform || is_buffer) {
            let what = "an array of storage buffers or a non-uniform index for both DXC and glslang";
            return refuse_with_help(what, USE_DXC, editor.origin);
        }
        if self.is_fxc() && editor.function.as_constant(args[1]).is_none() {
            return refuse("a resource at an index that is not constant", editor.origin);
        }
        if !non_uniform || self.is_fxc() {
            return Ok(None);
        }
        let index = editor.resize(args[1], Scalar { bits: 32, ..editor.scalar(args[1]) }, true);
        let index = editor.word("NonUniformResourceIndex", &[index]);
        Ok(Some(Edit::Replace(editor.emit(Op::Descriptor { non_uniform: false }, ty, &[args[0], index]))))
    }

    fn pure_spelling(&self, op: Pure, types: Types) -> Option<Spelling> {
        use Pure::*;
        named(match op {
            LogicalAnd | LogicalOr if types.is_vector => return None,
            Asinh | Acosh | Atanh | Ldexp => return None,
            VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix => return Some(Spelling::Reversed("mul")),
            // Direct3D passes over a NaN, but glslang would not.
            NMin if !self.is_portable => "min",
            NMax if !self.is_portable => "max",
            NClamp if !self.is_portable => "clamp",
            // FXC drops these, unless it is asked for IEEE's strictness.
            IsNan | IsInf if self.is_fxc() => return None,
            Bitcast if !types.are_like_integers() => match types.result.kind {
                ScalarKind::Float => "asfloat",
                ScalarKind::Signed => "asint",
                _ => "asuint",
            },
            BitReverse => "reversebits",
            BitCount => "countbits",
            FindILsb => "firstbitlow",
            FindUMsb | FindSMsb => "firstbithigh",
            Fract => "frac",
            FMix => "lerp",
            Fma if types.operand == F64 => "fma",
            Fma => "mad",
            _ => return common_spelling(op, types),
        })
    }

    fn lower_pure(&self, editor: &mut Editor, inst: &Inst, op: Pure, ty: TypeId) -> Result<Option<Value>> {
        use Pure::*;
        let (args, types) = (&inst.args[..], Types::of(editor.shader, editor.function, inst));
        let wide = |scalar: Scalar| Scalar { bits: 32, ..scalar };
        Ok(Some(match op {
            Bitcast if !types.are_like_integers() && (types.operand.bits, types.result.bits) != (32, 32) => {
                bitcast(editor, inst, types, ty)
            }
            UnpackDouble2x32 if self.is_portable => {
                return refuse_with_help("the bits of a double for both DXC and glslang", USE_DXC, inst.origin);
            }
            UnpackDouble2x32 => editor.call_polyfill("unpack_double", ty, args, |editor, args| {
                let word = editor.shader.numeric(Scalar::U32, 1);
                let halves = ["low", "high"].map(|name| editor.variable(word, Some(name.into())));
                editor.effect(call("asuint", Effect::Writes), &[args[0], halves[0], halves[1]]);
                let words = halves.map(|half| editor.load(half));
                let words = editor.join(&words);
                editor.bitcast(words, ty)
            }),
            PackDouble2x32 => {
                let words = editor.with_kind(args[0], ScalarKind::Unsigned);
                let words = editor.parts(words);
                editor.emit(call("asdouble", Effect::None), ty, &words)
            }
            _ if types.operand == F64 => return Ok(doubles::polyfill(editor, op, ty, args)),
            FClamp => return Ok(saturation(editor, args)),
            NClamp if !self.is_portable => return Ok(saturation(editor, args)),
            PackHalf2x16 => editor.call_polyfill("pack_halves", ty, args, |editor, args| {
                let halves =
                    editor.parts(args[0]).into_iter().map(|part| to_half_bits(editor, part)).collect::<Vec<_>>();
                let high = editor.apply_to(ShiftLeftLogical, halves[1], 16);
                editor.pure(BitwiseOr, ty, &[halves[0], high])
            }),
            UnpackHalf2x16 => editor.call_polyfill("unpack_halves", ty, args, |editor, args| {
                let halves =
                    [editor.apply_to(BitwiseAnd, args[0], 0xffff), editor.apply_to(ShiftRightLogical, args[0], 16)];
                let parts = halves.map(|half| from_half_bits(editor, half));
                editor.construct(ty, &parts)
            }),
            Frexp => split_exponent(editor, args[0], ty),
            // It gives integers.
            FSign => {
                let integers = editor.like(args[0], Scalar::I32);
                let sign = editor.emit(call("sign", Effect::None), integers, args);
                editor.emit(notation(Notation::Conversion), ty, &[sign])
            }
            // glslang converts 16-bit numbers only to and from others of their kind.
            ConvertSToF | ConvertUToF | ConvertFToS | ConvertFToU if types.operand.bits == 16 => {
                let operand = match op {
                    ConvertSToF | ConvertUToF => editor.resize(args[0], wide(types.operand), op == ConvertSToF),
                    _ => editor.convert(args[0], Scalar::F32),
                };
                editor.pure(op, ty, &[operand])
            }
            ConvertSToF | ConvertUToF | ConvertFToS | ConvertFToU if types.result.bits == 16 => {
                let widened = editor.like(args[0], wide(types.result));
                let result = editor.pure(op, widened, args);
                editor.convert(result, types.result)
            }
            // DXC divides no `min16int`.
            SDiv | UDiv | UMod if types.operand.bits == 16 && self.is_portable => {
                let args: Vec<_> = args.iter().map(|&arg| editor.resize(arg, wide(types.result), op == SDiv)).collect();
                let result = editor.apply(op, &args);
                editor.resize(result, types.result, false)
            }
            _ => return Ok(None),
        }))
    }
}

fn to_half_bits(editor: &mut Editor, single: Value) -> Value {
    let words = editor.like(single, Scalar::U32);
    editor.emit(call("f32tof16", Effect::None), words, &[single])
}

fn from_half_bits(editor: &mut Editor, bits: Value) -> Value {
    let (singles, bits) = (editor.like(bits, Scalar::F32), editor.with_kind(bits, ScalarKind::Unsigned));
    editor.emit(call("f16tof32", Effect::None), singles, &[bits])
}

/// A cast to or from halves or doubles.
fn bitcast(
    editor: &mut Editor,
    inst: &Inst,
    Types { operand: from, result: to, is_vector }: Types,
    ty: TypeId,
) -> Value {
    let value = inst.args[0];
    match (from.bits, to.bits) {
        (16, 32) => {
            let singles = editor.convert(value, Scalar::F32);
            editor.pure(Pure::PackHalf2x16, ty, &[singles])
        }
        (32, 16) => {
            let pair = editor.shader.numeric(Scalar::F32, 2);
            let singles = editor.pure(Pure::UnpackHalf2x16, pair, &[value]);
            editor.convert(singles, to)
        }
        (16, 16) if to.is_integer() => {
            let single = editor.convert(value, Scalar::F32);
            let bits = to_half_bits(editor, single);
            editor.resize(bits, to, false)
        }
        (16, 16) => {
            let word = editor.resize(value, Scalar::U32, false);
            let bits = editor.apply_to(Pure::BitwiseAnd, word, 0xffff);
            let single = from_half_bits(editor, bits);
            editor.convert(single, to)
        }
        _ if is_vector => each_component(editor, inst),
        _ => {
            let pair = editor.shader.numeric(Scalar::U32, 2);
            let words = editor.pure(Pure::Bitcast, pair, &[value]);
            editor.pure(Pure::Bitcast, ty, &[words])
        }
    }
}

/// `frexp` gives its exponent as a float, and the sign of its fraction is not to be relied on.
fn split_exponent(editor: &mut Editor, value: Value, ty: TypeId) -> Value {
    let single = editor.convert(value, Scalar::F32);
    let exponent = editor.variable(editor.ty(single), Some("exponent".into()));
    let fraction = editor.emit(call("frexp", Effect::Writes), editor.ty(single), &[single, exponent]);
    let (magnitude, sign) = (editor.apply(Pure::FAbs, &[fraction]), editor.apply(Pure::FSign, &[single]));
    let (fraction, exponent) = (editor.apply(Pure::FMul, &[magnitude, sign]), editor.load(exponent));
    let (exponent, second) = (editor.convert(exponent, Scalar::I32), editor.shader.part(ty, 1));
    let second = editor.shader.types[second].scalar().unwrap_or(Scalar::I32);
    let parts = [editor.convert(fraction, editor.scalar(value)), editor.convert(exponent, second)];
    editor.emit(Op::Construct, ty, &parts)
}

/// Only the entry point's own input can be evaluated.
fn interpolate(editor: &mut Editor, op: GraphicsOp, args: &[Value], ty: TypeId) -> Result<Value> {
    if editor.space(args[0]) != Some(Space::Input) || !editor.is_entry() {
        return refuse("interpolation at a chosen place of this input", editor.origin);
    }
    let (name, place) = match op {
        GraphicsOp::InterpolateAtCentroid => ("EvaluateAttributeCentroid", None),
        GraphicsOp::InterpolateAtSample => {
            ("EvaluateAttributeAtSample", Some(editor.resize(args[1], Scalar::U32, false)))
        }
        _ => {
            // In sixteenths of a pixel.
            let (offset, sixteen) = (args[1], editor.float(editor.ty(args[1]), 16.0));
            let scaled = editor.apply(Pure::FMul, &[offset, sixteen]);
            let snapped = editor.apply(Pure::Floor, &[scaled]);
            ("EvaluateAttributeSnapped", Some(editor.convert(snapped, Scalar::I32)))
        }
    };
    Ok(editor.emit(call(name, Effect::Convergent), ty, &[&args[..1], place.as_slice()].concat()))
}

fn derivative_name(op: GraphicsOp) -> Option<&'static str> {
    Some(match op {
        GraphicsOp::DPdx => "ddx",
        GraphicsOp::DPdy => "ddy",
        GraphicsOp::Fwidth => "fwidth",
        GraphicsOp::DPdxFine => "ddx_fine",
        GraphicsOp::DPdyFine => "ddy_fine",
        GraphicsOp::DPdxCoarse => "ddx_coarse",
        GraphicsOp::DPdyCoarse => "ddy_coarse",
        _ => return None,
    })
}

fn subgroup_spelling(op: SubgroupOp) -> Option<Spelling> {
    use {Reduction::*, SubgroupOp::*};
    named(match op {
        Elect => "WaveIsFirstLane",
        All => "WaveActiveAllTrue",
        Any => "WaveActiveAnyTrue",
        AllEqual => "WaveActiveAllEqual",
        Broadcast | Shuffle => "WaveReadLaneAt",
        BroadcastFirst => "WaveReadLaneFirst",
        Ballot => "WaveActiveBallot",
        QuadBroadcast => "QuadReadLaneAt",
        QuadSwap(1) => "QuadReadAcrossX",
        QuadSwap(2) => "QuadReadAcrossY",
        QuadSwap(3) => "QuadReadAcrossDiagonal",
        Arithmetic(IAdd | FAdd, Scan::Reduce) => "WaveActiveSum",
        Arithmetic(IAdd | FAdd, Scan::Exclusive) => "WavePrefixSum",
        Arithmetic(IMul | FMul, Scan::Reduce) => "WaveActiveProduct",
        Arithmetic(IMul | FMul, Scan::Exclusive) => "WavePrefixProduct",
        Arithmetic(bitwise @ (And | Or | Xor), Scan::Reduce) => {
            return named(format!("WaveActiveBit{}", reduction_name(bitwise)));
        }
        Arithmetic(extreme, Scan::Reduce) => return named(format!("WaveActive{}", reduction_name(extreme))),
        _ => return None,
    })
}
