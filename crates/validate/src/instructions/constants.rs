//! Constants, specialisation constants and undefined values.

use spirkit_spirv::{Capability, Op, Version};

use super::signature::{Rule::*, Signature, signature};
use super::{Plan, Rules, Site, Topic, composites};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => signature!(Is(BOOL);),
        Op::ConstantSampler => signature!(Type(Op::TypeSampler);),
        Op::ConstantSizeOfEXT => signature!(Is(INT.bits(32 | 64));),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::Constant | Op::SpecConstant => scalar,
        Op::ConstantComposite | Op::SpecConstantComposite => |s| composite(s, parts),
        Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
            |s| composite(s, composites::replicate)
        }
        Op::ConstantNull => |s| {
            s.expect_result(!s.result.holds(Holds::NO_NULL), "one that has a null value")
                .and_then(|()| s.computes_with(s.result))
        },
        Op::Undef => |s| {
            s.expect_result(s.result.op != Op::TypeVoid, "the type of an object")
                .and_then(|()| s.computes_with(s.result))
        },
        Op::SpecConstantOp => operation,
        Op::ConstantSizeOfEXT => |s| s.expect(0, s.as_type(0).is_descriptor(), "a descriptor type"),
        _ => return None,
    })
}

fn scalar(s: &Site<'_>) -> Check {
    let (ty, word) = (s.result, s.literal(0));
    if (1..32).contains(&ty.width) {
        let is_negative = ty.scalar == Scalar::Signed && word >> (ty.width - 1) & 1 == 1;
        let (unused, how) = if is_negative { (!word, "copies of the sign") } else { (word, "zero") };
        ensure!(unused >> ty.width == 0, "the bits of a literal above its type, {ty}, must be {how}");
    }
    s.computes_with(ty)
}

fn parts(s: &Site<'_>) -> Check {
    if s.result.op == Op::TypeTensorARM { super::tensors::constant(s) } else { composites::constituents(s) }
}

fn composite(s: &Site<'_>, types: Rules) -> Check {
    types(s)?;
    for (n, op) in (0..s.count()).map(|n| (n, s.op_of(n))) {
        s.demand(n, is_constant(op) || matches!(op, Op::Undef | Op::PoisonKHR), "be a constant or OpUndef")?;
        if is_spec_constant(op) && !is_spec_constant(s.op) {
            return Err(s.must(n, "not be a specialisation constant").help("use OpSpecConstantComposite"));
        }
    }
    s.computes_with(s.result)
}

fn operation(s: &Site<'_>) -> Check {
    let (cx, Some(inner)) = (s.cx, s.operation()) else { return Ok(()) };
    let what = format_args!("{} in OpSpecConstantOp", inner.op);
    match inner.op {
        Op::QuantizeToF16 => cx.require(&[Capability::Shader], what)?,
        Op::UConvert => {
            ensure!(
                cx.version >= Version::V1_4
                    || cx.has(Capability::Kernel)
                    || cx.has_extension("SPV_AMD_gpu_shader_int16"),
                "{what} needs SPIR-V 1.4"
            );
        }
        Op::ConvertFToS
        | Op::ConvertSToF
        | Op::ConvertFToU
        | Op::ConvertUToF
        | Op::ConvertPtrToU
        | Op::ConvertUToPtr
        | Op::GenericCastToPtr
        | Op::PtrCastToGeneric
        | Op::Bitcast
        | Op::FNegate
        | Op::FAdd
        | Op::FSub
        | Op::FMul
        | Op::FDiv
        | Op::FRem
        | Op::FMod
        | Op::AccessChain
        | Op::InBoundsAccessChain
        | Op::PtrAccessChain
        | Op::InBoundsPtrAccessChain => {
            ensure!(cx.has(Capability::Kernel), "{what} is only for kernels");
        }
        _ => {}
    }
    Plan::of(inner.op).run(&inner)?;
    s.computes_with(s.result)
}
