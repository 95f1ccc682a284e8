//! Conversions between numbers and pointers.

use spirkit_spirv::{AddressingModel, Op, StorageClass, Version};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic, cooperative};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

fn signature(op: Op) -> Option<Signature> {
    const F: Pattern = FLOATS.or_cooperative();
    const I: Pattern = INTS.or_cooperative();
    const U: Pattern = UINTS.or_cooperative();
    Some(match op {
        Op::ConvertFToU => signature!(Is(U); PerComponent(F)),
        Op::ConvertFToS => signature!(Is(I); PerComponent(F)),
        Op::ConvertSToF | Op::ConvertUToF => signature!(Is(F); PerComponent(I)),
        Op::UConvert => signature!(Is(U); PerComponent(I)),
        Op::SConvert => signature!(Is(I); PerComponent(I)),
        Op::FConvert => signature!(Is(F); PerComponent(F)),
        Op::QuantizeToF16 => signature!(Is(F32.or_vector()); Same),
        Op::SatConvertSToU | Op::SatConvertUToS => signature!(Is(INTS); PerComponent(INTS)),
        Op::ConvertPtrToU => signature!(Is(UINT);),
        Op::ConvertUToPtr => signature!(Any; Is(INT)),
        Op::ConvertUToAccelerationStructureKHR => signature!(Type(Op::TypeAccelerationStructureKHR);),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::UConvert | Op::SConvert => {
            |s| s.demand(0, s.ty(0).width != s.result.width, "differ in width from the result")
        }
        Op::FConvert => {
            |s| s.demand(0, s.ty(0).component() != s.result.component(), "differ in component type from the result")
        }
        Op::ConvertFToU | Op::ConvertFToS | Op::ConvertSToF | Op::ConvertUToF => changes_more_than_width,
        Op::ConvertPtrToU => {
            |s| s.expect(0, s.ty(0).is_pointer(), "a pointer").and_then(|()| address(s, s.ty(0), s.result))
        }
        Op::ConvertUToPtr => {
            |s| s.expect_result(s.result.is_pointer(), "a pointer").and_then(|()| address(s, s.result, s.ty(0)))
        }
        Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::GenericCastToPtrExplicit => generic_cast,
        Op::Bitcast => bitcast,
        Op::ConvertUToAccelerationStructureKHR => |s| {
            s.expect(
                0,
                s.ty(0).is(UINT.bits(64)) || s.ty(0).is(U32.vector(2)),
                "a 64-bit unsigned integer, or two 32-bit ones",
            )
        },
        _ => return None,
    })
}

fn changes_more_than_width(s: &Site<'_>) -> Check {
    [s.result, s.ty(0)].into_iter().try_for_each(|ty| s.computes_with(ty))
}

fn address(s: &Site<'_>, pointer: Ty<'_>, integer: Ty<'_>) -> Check {
    match s.cx.addressing {
        AddressingModel::Logical => fail!("{} cannot be used with Logical addressing", s.op),
        AddressingModel::PhysicalStorageBuffer64 => {
            ensure!(!pointer.is_logical_pointer(), "{} takes only PhysicalStorageBuffer pointers, not {pointer}", s.op);
            ensure!(!s.cx.vulkan || integer.width == 64, "the integer of {} must be 64 bits wide, but is {integer}",
                s.op; vuid("PhysicalStorageBuffer64-04710"));
            Ok(())
        }
        _ => Ok(()),
    }
}

fn generic_cast(s: &Site<'_>) -> Check {
    const SPECIFIC: &str = "a pointer into Workgroup, CrossWorkgroup or Function";
    let is_specific = |ty: Ty<'_>| {
        matches!(ty.storage, Some(StorageClass::Workgroup | StorageClass::CrossWorkgroup | StorageClass::Function))
    };
    let (input, result, generic) = (s.ty(0), s.result, Some(StorageClass::Generic));
    if s.op == Op::PtrCastToGeneric {
        s.expect_result(result.storage == generic, "a Generic pointer")?;
        s.expect(0, is_specific(input), SPECIFIC)?;
    } else {
        s.expect_result(is_specific(result), SPECIFIC)?;
        s.expect_result(
            s.op == Op::GenericCastToPtr || result.storage == Some(s.value(1)),
            "a pointer into the class named",
        )?;
        s.expect(0, input.storage == generic, "a Generic pointer")?;
    }
    s.demand(0, input.pointee() == result.pointee(), "point to the same type as the result")
}

fn bitcast(s: &Site<'_>) -> Check {
    const CASTABLE: &str = "a pointer, or a numeric scalar or vector";
    let (input, result) = (s.ty(0), s.result);
    s.expect_result(result.is_pointer() || result.is(NUMBERS.or_cooperative()), CASTABLE)?;
    s.expect(0, input.is_pointer() || input.is(NUMBERS.or_cooperative()), CASTABLE)?;
    changes_more_than_width(s)?;
    if input.is_cooperative_matrix() || result.is_cooperative_matrix() {
        return cooperative::matches_result(s, 0);
    }
    if input.is_pointer() || result.is_pointer() {
        let takes_vectors = s.cx.version >= Version::V1_5 || s.cx.has_extension("SPV_KHR_physical_storage_buffer");
        let is_address = |ty: Ty<'_>| ty.is_pointer() || ty.is(INT) || (takes_vectors && ty.is(I32.any_vector()));
        let allowed = if takes_vectors {
            "a pointer, an integer or a vector of 32-bit integers"
        } else {
            "a pointer or an integer"
        };
        s.expect(0, is_address(input), allowed)?;
        return s.expect_result(is_address(result), allowed);
    }
    let bits = |ty: Ty<'_>| u64::from(ty.width) * u64::from(ty.count);
    s.demand(
        0,
        bits(input) == bits(result) || (input.is_vector() && result.is_vector() && input.count.min(result.count) == 0),
        format_args!("have as many bits as the result, {result}"),
    )
}
