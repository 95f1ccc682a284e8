//! Arithmetic, bit, relational and logical instructions.

use spirkit_spirv::{Capability, Class, Op, Version};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

const INTS_OR_MATRIX: Pattern = INTS.or_cooperative();
const FLOAT_VECTOR: Pattern = FLOAT.any_vector();
const MATRIX: Pattern = FLOAT.any_matrix();

#[rustfmt::skip]
fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate => signature!(Is(FLOATS.or_cooperative()); Same, Same),
        Op::FRem | Op::FMod | Op::FmaKHR => signature!(Is(FLOATS); Same, Same, Same),
        Op::UDiv => signature!(Is(UINTS.or_cooperative()); Same, Same),
        Op::UMod => signature!(Is(UINTS); Same, Same),
        Op::IAdd | Op::ISub | Op::IMul | Op::SDiv | Op::SNegate =>
            signature!(Is(INTS_OR_MATRIX); Like(INTS_OR_MATRIX), Like(INTS_OR_MATRIX)),
        Op::SRem | Op::SMod | Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseAnd | Op::Not =>
            signature!(Is(INTS); Like(INTS), Like(INTS)),
        Op::Dot => signature!(Is(FLOAT); Is(FLOAT_VECTOR), Is(FLOAT_VECTOR)),
        Op::VectorTimesScalar => signature!(Is(FLOAT_VECTOR); Same, Component),
        Op::MatrixTimesScalar => signature!(Any; Same, Component),
        Op::VectorTimesMatrix => signature!(Is(FLOAT_VECTOR); Is(FLOAT_VECTOR), Is(MATRIX)),
        Op::MatrixTimesVector => signature!(Is(FLOAT_VECTOR); Is(MATRIX), Is(FLOAT_VECTOR)),
        Op::MatrixTimesMatrix => signature!(Is(MATRIX); Is(MATRIX), Is(MATRIX)),
        Op::OuterProduct => signature!(Is(MATRIX); Is(FLOAT_VECTOR), Is(FLOAT_VECTOR)),
        Op::Transpose => signature!(Is(MATRIX); Is(MATRIX)),
        Op::SDot | Op::SUDot | Op::UDot => signature!(Is(INT); Is(INTS), Is(INTS)),
        Op::SDotAccSat | Op::SUDotAccSat | Op::UDotAccSat => signature!(Is(INT); Is(INTS), Is(INTS), Same),

        Op::ShiftRightLogical | Op::ShiftRightArithmetic | Op::ShiftLeftLogical =>
            signature!(Is(INTS); Like(INTS), PerComponent(INTS)),
        Op::BitFieldInsert => signature!(Is(INTS); Same, Same, Is(INT), Is(INT)),
        Op::BitFieldSExtract | Op::BitFieldUExtract | Op::BitReverse => signature!(Is(INTS); Same, Is(INT), Is(INT)),
        Op::BitCount => signature!(Is(INTS); PerComponent(INTS)),

        Op::Any | Op::All => signature!(Is(BOOL); Is(BOOL.any_vector())),
        Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::SignBitSet
        | Op::LessOrGreater | Op::Ordered | Op::Unordered
        | Op::FOrdEqual | Op::FOrdNotEqual | Op::FOrdLessThan | Op::FOrdGreaterThan
        | Op::FOrdLessThanEqual | Op::FOrdGreaterThanEqual
        | Op::FUnordEqual | Op::FUnordNotEqual | Op::FUnordLessThan | Op::FUnordGreaterThan
        | Op::FUnordLessThanEqual | Op::FUnordGreaterThanEqual =>
            signature!(Is(BOOLS); PerComponent(FLOATS), SameAs(0)),
        Op::LogicalEqual | Op::LogicalNotEqual | Op::LogicalOr | Op::LogicalAnd | Op::LogicalNot =>
            signature!(Is(BOOLS); Same, Same),
        op if is_integer_comparison(op) => signature!(Is(BOOLS); PerComponent(INTS), PerComponent(INTS)),
        Op::Select => signature!(Any; Is(BOOLS), Same, Same),
        Op::AssumeTrueKHR => signature!(Any; Is(BOOL)),
        Op::ExpectKHR | Op::FreezeKHR => signature!(Any; Same, Same),
        _ => return None,
    })
}

fn is_integer_comparison(op: Op) -> bool {
    (Op::IEqual..=Op::SLessThanEqual).contains(&op)
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::Dot => dot,
        Op::MatrixTimesScalar => |s| s.expect_result(s.result.is(MATRIX) || s.result.is_cooperative_matrix(), MATRIX),
        Op::VectorTimesMatrix | Op::MatrixTimesVector | Op::MatrixTimesMatrix | Op::OuterProduct => product,
        Op::Transpose => transpose,
        Op::IAddCarry | Op::ISubBorrow => |s| two_results(s, UINTS),
        Op::UMulExtended => |s| two_results(s, UINTS),
        Op::SMulExtended => |s| two_results(s, INTS),
        Op::SDot | Op::SUDot | Op::UDot | Op::SDotAccSat | Op::SUDotAccSat | Op::UDotAccSat => integer_dot,
        Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract | Op::BitReverse | Op::BitCount => bit_field,
        op if is_integer_comparison(op) => {
            |s| s.demand(1, s.ty(1).width == s.ty(0).width, format_args!("be as wide as the other, {}", s.ty(0)))
        }
        Op::Select => select,
        Op::ExpectKHR => {
            |s| s.expect_result(s.result.is(INTS) || s.result.is(BOOLS), "an integer or boolean scalar or vector")
        }
        _ => return None,
    })
}

/// Whether `op` computes with floats. Of bfloat16 and the 8-bit floats, SPIR-V has only moves, conversions and products
/// of cooperative matrices, and for bfloat16 `OpDot`.
#[rustfmt::skip]
pub fn needs_ieee_floats(op: Op) -> bool {
    op.class() == Class::Derivative
        || (Op::FOrdEqual..=Op::FUnordGreaterThanEqual).contains(&op)
        || matches!(op,
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod | Op::FNegate | Op::FmaKHR
            | Op::VectorTimesScalar | Op::MatrixTimesScalar | Op::VectorTimesMatrix | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix | Op::OuterProduct | Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal
            | Op::SignBitSet | Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
            | Op::GroupNonUniformFAdd | Op::GroupNonUniformFMul | Op::GroupNonUniformFMin | Op::GroupNonUniformFMax)
}

pub fn has_ieee_floats(s: &Site<'_>) -> Check {
    let ty = if s.result.is(BOOLS) { s.ty(0) } else { s.result };
    ensure!(!ty.holds(Holds::BFLOAT16 | Holds::FLOAT8), "{} cannot compute with {ty}", s.op;
        see(ty.def(), "this type"), help("convert to a 32-bit float with OpFConvert first"));
    Ok(())
}

fn dot(s: &Site<'_>) -> Check {
    if s.result.holds(Holds::BFLOAT16) {
        s.require(&[Capability::BFloat16DotProductKHR], "OpDot on bfloat16")?;
    }
    (0..2).try_for_each(|n| {
        s.expect(n, s.ty(n).element() == s.result, format_args!("a vector of the result type, {}", s.result))
    })?;
    s.demand(1, s.ty(1).counts_as(s.ty(0)), "have as many components as the other")
}

/// The rows and columns of a matrix, or of a vector that stands upright.
fn rows_and_columns(ty: Ty<'_>) -> (u32, u32) {
    if ty.is_vector() { (ty.count, 1) } else { (ty.element().count, ty.count) }
}

fn product(s: &Site<'_>) -> Check {
    let (left, right, result) = (s.ty(0), s.ty(1), s.result);
    (0..2).try_for_each(|n| {
        s.demand(
            n,
            s.ty(n).component() == result.component(),
            format_args!("have the components of the result, {result}"),
        )
    })?;
    let [mut a, mut b, mut c] = [left, right, result].map(rows_and_columns);
    match s.op {
        Op::VectorTimesMatrix => (a, c) = ((a.1, a.0), (c.1, c.0)),
        Op::OuterProduct => b = (b.1, b.0),
        _ => {}
    }
    let same = |x: u32, y: u32| x == y || x == 0 || y == 0;
    ensure!(same(a.1, b.0), "{} cannot multiply {left} by {right}", s.op;
        see(s.def(0), "the left operand"), see(s.def(1), "the right operand"));
    s.expect_result(same(c.0, a.0) && same(c.1, b.1), format_args!("the size of {left} times {right}"))
}

fn transpose(s: &Site<'_>) -> Check {
    let (matrix, (rows, columns)) = (s.ty(0), rows_and_columns(s.result));
    s.expect_result(
        rows_and_columns(matrix) == (columns, rows) && matrix.component() == s.result.component(),
        format_args!("the transpose of {matrix}"),
    )
}

fn two_results(s: &Site<'_>, pattern: Pattern) -> Check {
    let member = s.result.member(0);
    s.expect_result(
        s.result.count == 2 && member.is(pattern) && s.result.member(1) == member,
        format_args!("a structure of two equal members, each {pattern}"),
    )?;
    (0..2).try_for_each(|n| s.has_type(n, member, "of the type of the result's members"))
}

fn integer_dot(s: &Site<'_>) -> Check {
    let (a, b) = (s.ty(0), s.ty(1));
    let (unsigned, mixed) = (matches!(s.op, Op::UDot | Op::UDotAccSat), matches!(s.op, Op::SUDot | Op::SUDotAccSat));
    let has_format = s.count() > if matches!(s.op, Op::SDot | Op::UDot | Op::SUDot) { 2 } else { 3 };
    if unsigned {
        s.result_is(UINT)?;
    }
    if mixed && a.is_vector() {
        s.expect(
            1,
            b.is(UINT.any_vector()) && b.counts_as(a) && b.width == a.width,
            format_args!("an unsigned vector of the size of {a}"),
        )?;
    } else if !a.is_vector() {
        s.is(1, I32)?;
    } else {
        s.has_type(1, a, "of the type of the other vector")?;
    }
    if !a.is_vector() {
        s.is(0, I32)?;
        ensure!(has_format, "{} of scalars must say how they are packed", s.op;
            help("add the operand `PackedVectorFormat4x8Bit`"));
        return s.require(&[Capability::DotProductInput4x8BitPacked], "a dot product of packed integers");
    }
    if unsigned {
        s.is(0, UINT.any_vector())?;
    }
    s.expect_result(s.result.width >= a.width, format_args!("at least as wide as the components of {a}"))?;
    let capabilities = [Capability::DotProductInputAll, Capability::DotProductInput4x8Bit];
    s.require(&capabilities[..if a.is(INT.bits(8).vector(4)) { 2 } else { 1 }], "a dot product of integer vectors")
}

fn bit_field(s: &Site<'_>) -> Check {
    if !s.cx.vulkan || s.cx.options.allow_any_width_bitwise || s.ty(0).width == 32 {
        return Ok(());
    }
    Err(s
        .wrong(0, "32 bits wide in Vulkan")
        .vuid("VUID-RuntimeSpirv-None-10824")
        .help("with maintenance9, pass --allow-vulkan-32-bit-bitwise"))
}

fn select(s: &Site<'_>) -> Check {
    let (cx, result, condition) = (s.cx, s.result, s.ty(0));
    let takes_composites = cx.version >= Version::V1_4;
    match result.op {
        _ if result.is(ANY_SCALARS) => {}
        _ if result.is_pointer() => {
            if cx.addressing == spirkit_spirv::AddressingModel::Logical {
                s.require(
                    &[Capability::VariablePointersStorageBuffer, Capability::VariablePointers],
                    "OpSelect between pointers",
                )?;
            }
        }
        Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage if cx.options.before_hlsl_legalization => {}
        Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => {
            s.require(&[Capability::BindlessTextureNV], "OpSelect between images or samplers")?
        }
        Op::TypeArray | Op::TypeMatrix | Op::TypeStruct => {
            s.expect_result(takes_composites, "a scalar, vector or pointer before SPIR-V 1.4")?
        }
        _ => return Err(s.wrong_result("a scalar, vector, pointer or composite")),
    }
    let fits = if condition.is_vector() {
        result.is_vector() && condition.counts_as(result)
    } else {
        takes_composites || !result.is_vector()
    };
    s.demand(0, fits, format_args!("have as many components as the result, {result}"))
}
