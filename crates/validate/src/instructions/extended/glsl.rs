//! `GLSL.std.450`.

use spirkit_spirv::{Capability, Glsl, Op, StorageClass};

use crate::instructions::Site;
use crate::instructions::signature::{Rule::*, Signature, signature};
use crate::model::*;
use crate::report::Check;

#[rustfmt::skip]
fn signature(inst: Glsl) -> Signature {
    match inst {
        Glsl::Round | Glsl::RoundEven | Glsl::Trunc | Glsl::FAbs | Glsl::FSign | Glsl::Floor | Glsl::Ceil | Glsl::Fract
        | Glsl::Sqrt | Glsl::InverseSqrt | Glsl::FMin | Glsl::FMax | Glsl::FClamp | Glsl::FMix | Glsl::Step
        | Glsl::SmoothStep | Glsl::Fma | Glsl::Normalize | Glsl::FaceForward | Glsl::Reflect
        | Glsl::NMin | Glsl::NMax | Glsl::NClamp => signature!(Is(FLOATS); Same, Same, Same),
        Glsl::Radians | Glsl::Degrees | Glsl::Sin | Glsl::Cos | Glsl::Tan | Glsl::Asin | Glsl::Acos | Glsl::Atan
        | Glsl::Sinh | Glsl::Cosh | Glsl::Tanh | Glsl::Asinh | Glsl::Acosh | Glsl::Atanh | Glsl::Atan2
        | Glsl::Pow | Glsl::Exp | Glsl::Log | Glsl::Exp2 | Glsl::Log2 =>
            signature!(Is(FLOATS.bits(16 | 32)); Same, Same),
        Glsl::SAbs | Glsl::SSign | Glsl::UMin | Glsl::SMin | Glsl::UMax | Glsl::SMax | Glsl::UClamp | Glsl::SClamp
        | Glsl::FindILsb => signature!(Is(INTS); Like(INTS), Like(INTS), Like(INTS)),
        Glsl::FindSMsb | Glsl::FindUMsb => signature!(Is(INTS.bits(32)); Like(INTS)),
        Glsl::Determinant => signature!(Is(FLOAT); Is(FLOAT.any_matrix())),
        Glsl::MatrixInverse => signature!(Is(FLOAT.any_matrix()); Same),
        Glsl::Modf | Glsl::Frexp => signature!(Is(FLOATS); Same),
        Glsl::Ldexp => signature!(Is(FLOATS); Same, PerComponent(INTS)),
        Glsl::PackSnorm4x8 | Glsl::PackUnorm4x8 => signature!(Is(I32); Is(F32.vector(4))),
        Glsl::PackSnorm2x16 | Glsl::PackUnorm2x16 | Glsl::PackHalf2x16 => signature!(Is(I32); Is(F32.vector(2))),
        Glsl::PackDouble2x32 => signature!(Is(FLOAT.bits(64)); Is(I32.vector(2))),
        Glsl::UnpackSnorm4x8 | Glsl::UnpackUnorm4x8 => signature!(Is(F32.vector(4)); Is(I32)),
        Glsl::UnpackSnorm2x16 | Glsl::UnpackUnorm2x16 | Glsl::UnpackHalf2x16 => signature!(Is(F32.vector(2)); Is(I32)),
        Glsl::UnpackDouble2x32 => signature!(Is(I32.vector(2)); Is(FLOAT.bits(64))),
        Glsl::Length | Glsl::Distance => signature!(Is(FLOAT); Is(FLOATS), SameAs(0)),
        Glsl::Cross => signature!(Is(FLOAT.vector(3)); Same, Same),
        Glsl::Refract => signature!(Is(FLOATS); Same, Same, Is(FLOAT)),
        Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample =>
            signature!(Is(FLOATS); Any, Is(I32); in Stages::FRAGMENT),
        Glsl::InterpolateAtOffset => signature!(Is(FLOATS); Any, Is(F32.vector(2)); in Stages::FRAGMENT),
        _ => signature!(Any;),
    }
}

pub fn check(s: &Site<'_>, inst: Glsl) -> Check {
    signature(inst).check(s)?;
    let (result, x) = (s.result, s.ty(0));
    match inst {
        Glsl::Determinant | Glsl::MatrixInverse => {
            s.expect(0, x.count == x.element().count, "a square matrix")?;
            s.demand(0, x.component() == result.component(), "have components of the result type")
        }
        Glsl::Length | Glsl::Distance => s.result_has_type(x.component(), "the operand's component type"),
        Glsl::Modf => s.expect(
            1,
            s.ty(1).op == Op::TypeUntypedPointerKHR || s.ty(1).pointee() == result,
            "a pointer to the result type",
        ),
        Glsl::Frexp => s.expect(
            1,
            s.ty(1).op == Op::TypeUntypedPointerKHR || is_exponent(s, s.ty(1).pointee()),
            "a pointer to a 32-bit integer for each component",
        ),
        Glsl::ModfStruct => s.expect_result(
            is_pair(s) && result.member(1) == x,
            format_args!("a structure of two floats like the operand, {x}"),
        ),
        Glsl::FrexpStruct => s.expect_result(
            is_pair(s) && is_exponent(s, result.member(1)),
            format_args!("a structure of {x} and a 32-bit integer for each component"),
        ),
        Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => interpolate(s),
        Glsl::IMix => fail!("IMix is reserved, and cannot be used"),
        _ => Ok(()),
    }
}

fn is_pair(s: &Site<'_>) -> bool {
    s.result.is_struct() && s.result.count == 2 && s.ty(0).is(FLOATS) && s.result.member(0) == s.ty(0)
}

fn is_exponent(s: &Site<'_>, ty: Ty<'_>) -> bool {
    ty.is(INTS.bits(if s.cx.has_extension("SPV_AMD_gpu_shader_int16") { 16 | 32 } else { 32 })) && ty.counts_as(s.ty(0))
}

fn interpolate(s: &Site<'_>) -> Check {
    let cx = s.cx;
    s.require(&[Capability::InterpolationFunction], s.name())?;
    s.result_is(FLOATS.bits(if cx.has_extension("SPV_AMD_gpu_shader_half_float") { 16 | 32 } else { 32 }))?;
    let pointer = match s.def(0) {
        Some(load) if load.op() == Op::Load && cx.options.before_hlsl_legalization => cx.type_of(load.id(0)),
        _ => s.ty(0),
    };
    s.expect(
        0,
        pointer.storage == Some(StorageClass::Input) && pointer.pointee() == s.result,
        "an Input pointer to the result type",
    )
}
