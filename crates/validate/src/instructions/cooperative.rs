//! Cooperative matrices and cooperative vectors.

use spirkit_spirv::{
    Capability, ComponentType, CooperativeMatrixLayout as Layout, CooperativeMatrixReduce as Reduce,
    CooperativeMatrixUse as Use, Op, StorageClass, TensorAddressingOperands,
};

use super::signature::Rule::{self, *};
use super::signature::{Signature, signature};
use super::{Rules, Site, Topic, memory};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

const MATRIX: Rule = Type(Op::TypeCooperativeMatrixKHR);
const MATRIX_NV: Rule = Type(Op::TypeCooperativeMatrixNV);
const ANY_MATRIX: Rule = Is(NUMBER.cooperative());
const VECTOR: Rule = Type(Op::TypeVectorIdEXT);
const OFFSET: Rule = Is(INT.bits(32 | 64));
const FIXED: Rule = Constant(I32);

/// The operands of a cooperative matrix type.
const SCOPE: usize = 1;
const ROWS: usize = 2;
const COLUMNS: usize = 3;
const USE: usize = 4;

#[rustfmt::skip]
fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::CooperativeMatrixLoadKHR => signature!(MATRIX; Any, FIXED, Is(INT)),
        Op::CooperativeMatrixStoreKHR => signature!(Any; Any, MATRIX, FIXED, Is(INT)),
        Op::CooperativeMatrixLoadNV => signature!(MATRIX_NV; Any, Is(INT), Constant(BOOL)),
        Op::CooperativeMatrixStoreNV => signature!(Any; Any, MATRIX_NV, Is(INT), Constant(BOOL)),
        Op::CooperativeMatrixLoadTensorNV => signature!(MATRIX; Any, Same, Type(Op::TypeTensorLayoutNV)),
        Op::CooperativeMatrixStoreTensorNV => signature!(Any; Any, MATRIX, Type(Op::TypeTensorLayoutNV)),
        Op::CooperativeMatrixMulAddKHR => signature!(MATRIX; MATRIX, MATRIX, MATRIX),
        Op::CooperativeMatrixMulAddNV => signature!(ANY_MATRIX; ANY_MATRIX, ANY_MATRIX, ANY_MATRIX),
        Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV => signature!(Is(U32);),
        Op::CooperativeMatrixConvertNV | Op::CooperativeMatrixTransposeNV => signature!(ANY_MATRIX; ANY_MATRIX),
        Op::CooperativeMatrixReduceNV => signature!(MATRIX; MATRIX),
        Op::CooperativeMatrixPerElementOpNV => signature!(MATRIX; Same),
        Op::CompositeConstructCoopMatQCOM => signature!(MATRIX; Type(Op::TypeArray)),
        Op::CompositeExtractCoopMatQCOM => signature!(Type(Op::TypeArray); MATRIX),
        Op::ExtractSubArrayQCOM => signature!(Type(Op::TypeArray); Type(Op::TypeArray), Is(I32)),
        Op::BitCastArrayQCOM => signature!(Type(Op::TypeArray); Type(Op::TypeArray)),

        Op::CooperativeVectorLoadNV => signature!(VECTOR; Any, OFFSET),
        Op::CooperativeVectorStoreNV | Op::CooperativeVectorReduceSumAccumulateNV =>
            signature!(Any; Any, OFFSET, VECTOR),
        Op::CooperativeVectorOuterProductAccumulateNV =>
            signature!(Any; Any, OFFSET, VECTOR, VECTOR, FIXED, FIXED, Is(I32)),
        Op::CooperativeVectorMatrixMulNV =>
            signature!(VECTOR; VECTOR, FIXED, Any, OFFSET, FIXED, FIXED, FIXED, FIXED, Constant(BOOL), Is(I32)),
        Op::CooperativeVectorMatrixMulAddNV => signature!(VECTOR;
            VECTOR, FIXED, Any, OFFSET, FIXED, Any, OFFSET, FIXED, FIXED, FIXED, FIXED, Constant(BOOL), Is(I32)),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::CooperativeMatrixLoadKHR => |s| matrix_access(s, 1),
        Op::CooperativeMatrixStoreKHR => |s| matrix_access(s, 2),
        Op::CooperativeMatrixLoadNV | Op::CooperativeMatrixStoreNV => {
            |s| matrix_pointer(s).and_then(|()| memory::access_operands(s))
        }
        Op::CooperativeMatrixLoadTensorNV | Op::CooperativeMatrixStoreTensorNV => tensor_access,
        Op::CooperativeMatrixMulAddKHR | Op::CooperativeMatrixMulAddNV => multiply_add,
        Op::CooperativeMatrixLengthKHR => {
            |s| s.expect(0, s.as_type(0).op == Op::TypeCooperativeMatrixKHR, "an OpTypeCooperativeMatrixKHR")
        }
        Op::CooperativeMatrixLengthNV => {
            |s| s.expect(0, s.as_type(0).op == Op::TypeCooperativeMatrixNV, "an OpTypeCooperativeMatrixNV")
        }
        Op::CooperativeMatrixConvertNV | Op::CooperativeMatrixTransposeNV => convert,
        Op::CooperativeMatrixReduceNV => reduce,
        Op::CooperativeMatrixPerElementOpNV => per_element,
        Op::CompositeConstructCoopMatQCOM => |s| row_of_matrix(s, s.ty(0), s.result),
        Op::CompositeExtractCoopMatQCOM => |s| row_of_matrix(s, s.result, s.ty(0)),
        Op::ExtractSubArrayQCOM => {
            |s| s.demand(0, s.ty(0).element() == s.result.element(), "have the elements of the result")
        }
        Op::BitCastArrayQCOM => |s| {
            let bits = |ty: Ty<'_>| (ty.count != 0).then(|| u64::from(ty.count) * u64::from(ty.element().width));
            s.demand(
                0,
                may_agree(bits(s.ty(0)), bits(s.result)),
                format_args!("have as many bits as the result, {}", s.result),
            )
        },
        Op::CooperativeVectorLoadNV | Op::CooperativeVectorStoreNV => {
            |s| vector_pointer(s, 0).and_then(|()| memory::access_operands(s))
        }
        Op::CooperativeVectorReduceSumAccumulateNV => |s| vector_pointer(s, 0),
        Op::CooperativeVectorOuterProductAccumulateNV => |s| {
            vector_pointer(s, 0)
                .and_then(|()| s.demand(3, s.ty(3).element() == s.ty(2).element(), "have the component type of A"))
        },
        Op::CooperativeVectorMatrixMulNV => |s| vector_multiply(s, 5),
        Op::CooperativeVectorMatrixMulAddNV => |s| vector_pointer(s, 5).and_then(|()| vector_multiply(s, 8)),
        _ => return None,
    })
}

/// A parameter of a matrix type, if specialisation cannot change it.
fn parameter(s: &Site<'_>, ty: Ty<'_>, which: usize) -> Option<u64> {
    s.cx.int_value(ty.operand(which))
}

fn may_agree(a: Option<u64>, b: Option<u64>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

fn has_use(s: &Site<'_>, ty: Ty<'_>, wanted: Use) -> bool {
    may_agree(parameter(s, ty, USE), Some(wanted.0.into()))
}

/// Demands that operand `n` and the result are cooperative matrices of the same scope, size and use.
pub fn matches_result(s: &Site<'_>, n: usize) -> Check {
    let (ty, result) = (s.ty(n), s.result);
    s.demand(n, ty.op == result.op, "be a cooperative matrix exactly if the result is, and of the same kind")?;
    let (rows, columns) = if s.op == Op::CooperativeMatrixTransposeNV { (COLUMNS, ROWS) } else { (ROWS, COLUMNS) };
    let is_conversion = s.op.class() == spirkit_spirv::Class::Conversion || s.op == Op::CooperativeMatrixTransposeNV;
    let may_change_use = is_conversion
        && s.op != Op::Bitcast
        && s.cx.has(Capability::CooperativeMatrixConversionsNV)
        && has_use(s, ty, Use::MatrixAccumulatorKHR);
    for (own, results, what) in
        [(SCOPE, SCOPE, "scope"), (ROWS, rows, "rows"), (COLUMNS, columns, "columns"), (USE, USE, "use")]
    {
        let agrees = may_agree(parameter(s, ty, own), parameter(s, result, results)) || (own == USE && may_change_use);
        s.demand(n, agrees, format_args!("match the result in its {what}"))
            .map_err(|fault| fault.see(result.def(), "the result type"))?;
    }
    Ok(())
}

fn shared_pointer<'a>(s: &Site<'a>, n: usize) -> Check<Ty<'a>> {
    let pointer = memory::pointer(s, n)?;
    let is_shared = matches!(
        pointer.storage,
        Some(StorageClass::Workgroup | StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer)
    );
    let is_khr = matches!(s.op, Op::CooperativeMatrixLoadKHR | Op::CooperativeMatrixStoreKHR);
    s.expect(
        n,
        is_shared || (is_khr && !s.cx.vulkan),
        "a pointer into Workgroup, StorageBuffer or PhysicalStorageBuffer",
    )
    .map_err(|fault| fault.vuid(if is_khr { "Pointer-08973" } else { "" }))?;
    Ok(pointer)
}

fn matrix_pointer(s: &Site<'_>) -> Check {
    let pointer = shared_pointer(s, 0)?;
    s.expect(
        0,
        pointer.op != Op::TypePointer || pointer.pointee().is(NUMBERS),
        "a pointer to a numeric scalar or vector",
    )
}

fn vector_pointer(s: &Site<'_>, n: usize) -> Check {
    let pointer = shared_pointer(s, n)?;
    let array = pointer.pointee();
    s.expect(
        n,
        pointer.op != Op::TypePointer || (array.is_array() && array.element().is(NUMBERS)),
        "a pointer to an array of numeric scalars or vectors",
    )
}

fn matrix_access(s: &Site<'_>, layout: usize) -> Check {
    matrix_pointer(s)?;
    let stride = layout + 1;
    match s.int_value(layout).map(|value| Layout(value as u32)) {
        Some(layout @ (Layout::RowMajorKHR | Layout::ColumnMajorKHR)) => {
            ensure!(s.count() > stride, "the layout {layout} needs a Stride operand");
        }
        Some(layout @ (Layout::RowBlockedInterleavedARM | Layout::ColumnBlockedInterleavedARM)) => {
            s.cx.require(&[Capability::CooperativeMatrixLayoutsARM], format_args!("the layout {layout}"))?;
            ensure!(
                s.count() > stride && s.int_value(stride).is_none_or(|value| matches!(value, 1 | 2 | 4)),
                "the layout {layout} needs a Stride of 1, 2 or 4"
            );
        }
        _ => {}
    }
    memory::access_operands(s)
}

fn tensor_access(s: &Site<'_>) -> Check {
    shared_pointer(s, 0)?;
    memory::access_operands(s)?;
    let Some(at) = s.inst.operands().position(|it| it.kind == spirkit_spirv::OperandKind::TensorAddressingOperands)
    else {
        return Ok(());
    };
    let mask: TensorAddressingOperands = s.value(at);
    if mask.contains(TensorAddressingOperands::TensorView) {
        s.expect(at + 1, s.ty(at + 1).op == Op::TypeTensorViewNV, "an OpTypeTensorViewNV")?;
    }
    if mask.contains(TensorAddressingOperands::DecodeFunc) {
        ensure!(s.op == Op::CooperativeMatrixLoadTensorNV, "only a load can have a DecodeFunc");
        let n = s.count() - 1;
        let function = s.function_type(n)?;
        let part = |n| s.cx.ty(function.id(n));
        s.demand(n, part(0) == s.result.element(), "return the matrix's component type")?;
        let takes_coordinates =
            part(1).storage == Some(StorageClass::PhysicalStorageBuffer) && (2..4).all(|n| part(n).is(I32.any_array()));
        s.demand(n, takes_coordinates, "take a PhysicalStorageBuffer pointer and two arrays of 32-bit integers")?;
    }
    Ok(())
}

fn multiply_add(s: &Site<'_>) -> Check {
    let (a, b, c, d) = (s.ty(0), s.ty(1), s.ty(2), s.result);
    if s.op == Op::CooperativeMatrixMulAddKHR {
        for (n, wanted) in [Use::MatrixAKHR, Use::MatrixBKHR, Use::MatrixAccumulatorKHR].into_iter().enumerate() {
            s.demand(n, has_use(s, s.ty(n), wanted), format_args!("have the use {wanted}"))?;
        }
        s.expect_result(has_use(s, d, Use::MatrixAccumulatorKHR), "an accumulator")?;
    }
    let groups: [(&str, &[(Ty<'_>, usize)]); 4] = [
        ("their scope", &[(a, SCOPE), (b, SCOPE), (c, SCOPE), (d, SCOPE)]),
        ("M, the rows of A, C and the result", &[(a, ROWS), (c, ROWS), (d, ROWS)]),
        ("N, the columns of B, C and the result", &[(b, COLUMNS), (c, COLUMNS), (d, COLUMNS)]),
        ("K, the columns of A and the rows of B", &[(a, COLUMNS), (b, ROWS)]),
    ];
    for (what, group) in groups {
        let mut known = group.iter().filter_map(|&(ty, which)| parameter(s, ty, which));
        let first = known.next();
        ensure!(known.all(|value| Some(value) == first), "the matrices of {} disagree on {what}", s.op);
    }
    Ok(())
}

fn convert(s: &Site<'_>) -> Check {
    matches_result(s, 0)?;
    if s.op == Op::CooperativeMatrixTransposeNV {
        return s.expect_result(has_use(s, s.result, Use::MatrixBKHR), "a matrix with the use MatrixBKHR");
    }
    s.demand(0, s.ty(0).element() == s.result.element(), "have the component type of the result")
}

fn reduce(s: &Site<'_>) -> Check {
    let (matrix, result, mode) = (s.ty(0), s.result, s.value::<Reduce>(1));
    let agree = |which, divisor: u64| {
        may_agree(parameter(s, matrix, which), parameter(s, result, which).map(|value| value.saturating_mul(divisor)))
    };
    s.demand(
        0,
        matrix.element() == result.element() && agree(SCOPE, 1),
        "have the component type and scope of the result",
    )?;
    s.demand(0, has_use(s, matrix, Use::MatrixAccumulatorKHR), "be an accumulator")?;
    s.expect_result(has_use(s, result, Use::MatrixAccumulatorKHR), "an accumulator")?;
    let fits = match mode {
        Reduce::Row => agree(ROWS, 1),
        Reduce::Column => agree(COLUMNS, 1),
        _ if mode.0 & !(Reduce::Row.0 | Reduce::Column.0) == 0 => true,
        _ => !mode.intersects(Reduce::Row | Reduce::Column) && agree(ROWS, 2) && agree(COLUMNS, 2),
    };
    s.expect_result(fits, format_args!("of the size that a {mode} reduction gives"))?;
    let function = s.function_type(2)?;
    s.demand(2, function.args() == [result.element().id.0; 3], "take two components and return one")
}

fn per_element(s: &Site<'_>) -> Check {
    let (function, component) = (s.function_type(1)?, s.result.element());
    let part = |n| s.cx.ty(function.id(n));
    s.demand(1, part(0) == component, "return the matrix's component type")?;
    s.demand(1, part(1).is(I32) && part(2).is(I32) && part(3) == component, "take a row, a column and a component")
}

/// Each invocation's array is a row of the matrix, or for B a column: as components, or packed into 32-bit words.
fn row_of_matrix(s: &Site<'_>, array: Ty<'_>, matrix: Ty<'_>) -> Check {
    let (element, Some(role)) = (array.element(), parameter(s, matrix, USE)) else { return Ok(()) };
    ensure!(
        element == matrix.element() || element.is(U32),
        "the array of {} must hold {} or u32, but is {array}",
        s.op,
        matrix.element()
    );
    let components = parameter(s, matrix, if role == Use::MatrixBKHR.0.into() { ROWS } else { COLUMNS });
    let length = match components {
        _ if element == matrix.element() => components,
        Some(components) if role == Use::MatrixAccumulatorKHR.0.into() => {
            Some(components.saturating_mul(matrix.width.into()) / 32)
        }
        _ if role == Use::MatrixAccumulatorKHR.0.into() => None,
        _ => Some(8),
    };
    ensure!(
        array.count == 0 || may_agree(length, Some(array.count.into())),
        "the array of {} must have {} elements, but is {array}",
        s.op,
        length.unwrap_or(0)
    );
    Ok(())
}

/// `m` is the position of the operand M, which K follows.
fn vector_multiply(s: &Site<'_>, m: usize) -> Check {
    vector_pointer(s, 2)?;
    let (input, result) = (s.ty(0), s.result);
    s.expect_result(
        result.is(I32.any_vector()) || result.is(FLOAT.bits(16 | 32).any_vector()),
        "a vector of 32-bit integers, or of 16-bit or 32-bit floats",
    )?;
    let count = |ty: Ty<'_>| (ty.count != 0).then_some(u64::from(ty.count));
    s.expect_result(may_agree(count(result), s.int_value(m)), "a vector of M components")?;
    let is_packed = s.int_value(1).is_none_or(|it| {
        matches!(ComponentType(it as u32), ComponentType::SignedInt8PackedNV | ComponentType::UnsignedInt8PackedNV)
    });
    s.expect(0, is_packed || may_agree(count(input), s.int_value(m + 1)), "a vector of K components")
}
