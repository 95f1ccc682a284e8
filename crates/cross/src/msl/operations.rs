//! Metal's operations.

use spirkit_ir::{
    Edit, Editor, Effect, Function, GraphicsOp, Inst, Notation, Op, Pure, Reduction, Scalar, ScalarKind, Scan, Shader,
    SubgroupOp, TypeId, Value,
};
use spirkit_spirv::{BuiltIn, ExecutionModel};

use super::capabilities::{Msl, Need};
use super::{images, memory, rays};
use crate::emit::{Emit, call, notation};
use crate::passes::operations::saturation;
use crate::passes::{nans, polyfills, subgroups};
use crate::refusal::{Result, Warnings, refuse};
use crate::spelling::{Operations, Operator, Spelling, Types, common_spelling, named, reduction_name};

/// Metal's fast mathematics reorders operations, and takes NaNs and infinities to be absent.
const SAFE_MATHEMATICS: &str = "#pragma METAL fp math_mode(safe)";
const NO_CONTRACTION: &str = "#pragma METAL fp contract(off)";

impl Operations for Msl {
    fn lower(&self, editor: &mut Editor, inst: &Inst) -> Result<Option<Edit>> {
        if needs_safe_mathematics(editor.function, inst) && self.has(Need::Pragmas) {
            self.require(editor, Need::Pragmas)?;
            editor.shader.extensions.insert(SAFE_MATHEMATICS);
            if inst.precise {
                editor.shader.extensions.insert(NO_CONTRACTION);
            }
        }
        let (args, ty) = (&inst.args[..], inst.results.first().map(|&result| editor.ty(result)));
        let built_in = args.first().and_then(|&arg| editor.shader.globals[editor.function.as_global(arg)?].built_in);
        let asks_if_helper = inst.op == Op::Graphics(GraphicsOp::IsHelperInvocation)
            || matches!(inst.op, Op::Load(_)) && built_in == Some(BuiltIn::HelperInvocation);
        Ok(match (&inst.op, ty) {
            _ if asks_if_helper => {
                self.require(editor, Need::Helpers)?;
                Some(Edit::done(editor.perform(call("simd_is_helper_thread", Effect::Synchronizes), ty, &[])))
            }
            // The resources are declared as ordered.
            (Op::Graphics(GraphicsOp::BeginInterlock | GraphicsOp::EndInterlock), _) => Some(Edit::Remove),
            (Op::Opaque(opaque), _) => Some(rays::lower(editor, inst, opaque.op)?),
            (Op::Graphics(GraphicsOp::Demote), _) => {
                Some(Edit::done(editor.perform(call("discard_fragment", Effect::Synchronizes), None, &[])))
            }
            (Op::Load(access) | Op::Store(access), _)
                if access.volatile && editor.space(args[0]).is_some_and(|it| !it.is_per_invocation()) =>
            {
                let pointer = memory::component_by_offset(editor, args[0]);
                pointer
                    .map(|pointer| Edit::done(editor.perform(inst.op.clone(), ty, &[&[pointer], &args[1..]].concat())))
            }
            (&Op::Atomic { op, .. }, _) => Some(memory::atomic(self, editor, inst, op)?),
            (&Op::Barrier { execution, order }, _) => Some(memory::barrier(self, editor, execution, order)?),
            (Op::Image(op), _) => Some(images::lower(self, editor, inst, op, None)?),
            (&Op::Subgroup(op), Some(ty)) => self.lower_subgroup(editor, inst, op, ty)?.map(Edit::Replace),
            (&Op::Pure(op), Some(ty)) => lower_pure(editor, op, ty, args).map(Edit::Replace),
            _ => None,
        })
    }

    fn spelling(&self, op: &Op, types: Types) -> Option<Spelling> {
        use GraphicsOp::*;
        match *op {
            Op::Pure(op) => pure_spelling(op, types),
            Op::Select if types.is_vector => Some(Spelling::Reversed("select")),
            Op::Select => Some(Spelling::Conditional),
            Op::Subgroup(op) if !subgroups::is_on_bools(op, types) => subgroup_spelling(op),
            Op::Graphics(_) if self.stage != ExecutionModel::Fragment => None,
            Op::Graphics(DPdx | DPdxFine | DPdxCoarse) => named("dfdx"),
            Op::Graphics(DPdy | DPdyFine | DPdyCoarse) => named("dfdy"),
            Op::Graphics(Fwidth | FwidthFine | FwidthCoarse) => named("fwidth"),
            Op::PointerToInt | Op::IntToPointer => Some(Spelling::Generic("reinterpret_cast")),
            _ => None,
        }
    }

    fn casts_between_widths(&self) -> bool {
        true
    }
}

fn needs_safe_mathematics(function: &Function, inst: &Inst) -> bool {
    inst.precise || nans::looks_for_nans(function, inst)
}

impl Msl {
    pub fn warn_of_fast_mathematics(&self, shader: &Shader, warnings: &mut Warnings) {
        if !self.has(Need::Pragmas)
            && let Some((_, inst)) = shader.insts().find(|(function, inst)| needs_safe_mathematics(function, inst))
        {
            warnings.add("keeps this operation exact only if it is compiled without fast math", inst.origin);
        }
    }

    /// Whether an operation would give a wider type than its own: C++ promotes small integers.
    pub fn widens(&self, editor: &Editor, inst: &Inst) -> bool {
        let types = Types::of(editor.shader, editor.function, inst);
        let is_small = types.result.is_integer() && types.result.bits < 32 && editor.lanes(inst.results[0]) == 1;
        is_small
            && matches!(
                self.spelling(&inst.op, types),
                Some(Spelling::Prefix(_) | Spelling::Infix(_) | Spelling::Conditional)
            )
    }

    fn lower_subgroup(&self, editor: &mut Editor, inst: &Inst, op: SubgroupOp, ty: TypeId) -> Result<Option<Value>> {
        let types = Types::of(editor.shader, editor.function, inst);
        if types.operand.bits == 64 {
            return refuse("a subgroup operation on 64 bits", inst.origin);
        }
        Ok(match op {
            SubgroupOp::Ballot => {
                let (long, pair) = (editor.shader.numeric(Scalar::U64, 1), editor.shader.numeric(Scalar::U32, 2));
                let vote = editor.emit(call("(simd_vote::vote_t)simd_ballot", Effect::Convergent), long, &inst.args);
                let (words, zero) = (editor.bitcast(vote, pair), editor.uint(0));
                let ballot = editor.join(&[words, zero, zero]);
                // The bits past the last lane are undefined.
                let lanes = subgroups::scanned_lanes(editor, Scan::Reduce);
                Some(editor.pure(Pure::BitwiseAnd, ty, &[ballot, lanes]))
            }
            SubgroupOp::QuadSwap(bits) if !subgroups::is_on_bools(op, types) => {
                let mask = editor.literal(Scalar::I32, bits.into());
                Some(editor.emit(call("quad_shuffle_xor", Effect::Convergent), ty, &[inst.args[0], mask]))
            }
            _ => None,
        })
    }
}

fn lower_pure(editor: &mut Editor, op: Pure, ty: TypeId, args: &[Value]) -> Option<Value> {
    use Pure::*;
    let halves = editor.shader.numeric(Scalar { kind: ScalarKind::Float, bits: 16 }, 2);
    Some(match op {
        FClamp => saturation(editor, args)?,
        Modf => polyfills::with_output(editor, "modf", args[0], editor.scalar(args[0]), ty),
        Frexp => polyfills::with_output(editor, "frexp", args[0], Scalar::I32, ty),
        PackHalf2x16 => {
            let halves = editor.pure(FConvert, halves, args);
            editor.pure(Bitcast, ty, &[halves])
        }
        UnpackHalf2x16 => {
            let halves = editor.pure(Bitcast, halves, args);
            editor.emit(notation(Notation::Conversion), ty, &[halves])
        }
        FindILsb => editor.call_polyfill("find_lsb", ty, args, |editor, args| {
            let (zeros, is_zero) = (count_zeros(editor, "ctz", args[0], ty), editor.test_against(IEqual, args[0], 0));
            let none = editor.splat(ty, u64::MAX);
            editor.select(is_zero, none, zeros)
        }),
        FindUMsb => {
            let (last, zeros) =
                (editor.splat(ty, u64::from(editor.scalar(args[0]).bits) - 1), count_zeros(editor, "clz", args[0], ty));
            editor.apply(ISub, &[last, zeros])
        }
        FindSMsb => editor.call_polyfill("find_signed_msb", ty, args, |editor, args| {
            let (is_negative, inverted) = (editor.test_against(SLessThan, args[0], 0), editor.apply(Not, args));
            let bits = editor.select(is_negative, inverted, args[0]);
            editor.pure(FindUMsb, ty, &[bits])
        }),
        _ => return None,
    })
}

fn count_zeros(editor: &mut Editor, name: &'static str, value: Value, ty: TypeId) -> Value {
    let count = editor.emit(call(name, Effect::None), editor.ty(value), &[value]);
    editor.resize(count, editor.shader.types[ty].scalar().unwrap_or(Scalar::U32), false)
}

fn pure_spelling(op: Pure, types: Types) -> Option<Spelling> {
    use Pure::*;
    named(match op {
        SSign | Radians | Degrees => return None,
        SRem => return Some(Spelling::Infix(Operator::Remainder)),
        Bitcast if !types.are_like_integers() => return Some(Spelling::Generic("as_type")),
        BitReverse => "reverse_bits",
        BitCount => "popcount",
        BitFieldInsert => "insert_bits",
        BitFieldUExtract | BitFieldSExtract => "extract_bits",
        FRem => "fmod",
        Round | RoundEven => "rint",
        NMin => "fmin",
        NMax => "fmax",
        PackSnorm4x8 => "pack_float_to_snorm4x8",
        PackUnorm4x8 => "pack_float_to_unorm4x8",
        PackSnorm2x16 => "pack_float_to_snorm2x16",
        PackUnorm2x16 => "pack_float_to_unorm2x16",
        UnpackSnorm4x8 => "unpack_snorm4x8_to_float",
        UnpackUnorm4x8 => "unpack_unorm4x8_to_float",
        UnpackSnorm2x16 => "unpack_snorm2x16_to_float",
        UnpackUnorm2x16 => "unpack_unorm2x16_to_float",
        _ => return common_spelling(op, types),
    })
}

fn subgroup_spelling(op: SubgroupOp) -> Option<Spelling> {
    use {Reduction::*, SubgroupOp::*};
    let scan_name = |scan| match scan {
        Scan::Reduce => Some("simd"),
        Scan::Inclusive => Some("simd_prefix_inclusive"),
        Scan::Exclusive => Some("simd_prefix_exclusive"),
        Scan::Clustered(_) => None,
    };
    named(match op {
        Elect => "simd_is_first",
        All => "simd_all",
        Any => "simd_any",
        Broadcast => "simd_broadcast",
        BroadcastFirst => "simd_broadcast_first",
        Shuffle => "simd_shuffle",
        ShuffleXor => "simd_shuffle_xor",
        ShuffleUp => "simd_shuffle_up",
        ShuffleDown => "simd_shuffle_down",
        Rotate { cluster: None } => "simd_shuffle_rotate_down",
        QuadBroadcast => "quad_broadcast",
        QuadAll => "quad_all",
        QuadAny => "quad_any",
        Arithmetic(IAdd | FAdd, scan) => return named(format!("{}_sum", scan_name(scan)?)),
        Arithmetic(IMul | FMul, scan) => return named(format!("{}_product", scan_name(scan)?)),
        Arithmetic(other, Scan::Reduce) => return named(format!("simd_{}", reduction_name(other).to_lowercase())),
        _ => return None,
    })
}
