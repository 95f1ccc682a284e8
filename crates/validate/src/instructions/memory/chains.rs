//! Pointers made from pointers.

use spirkit_spirv::{BuiltIn, Capability, Decoration, Op, RawAccessChainOperands as Robustness, StorageClass as Class};

use crate::instructions::Site;
use crate::model::*;
use crate::report::Check;

pub fn access_chain(s: &Site<'_>) -> Check {
    let (cx, result, is_untyped) = (s.cx, s.result, is_untyped_chain(s.op));
    let base_at = usize::from(is_untyped);
    let base = s.ty(base_at);
    let mut ty = if is_untyped {
        s.expect_result(result.op == Op::TypeUntypedPointerKHR, "an untyped pointer")?;
        s.expect(0, s.as_type(0).exists() && !s.as_type(0).is_pointer(), "a type other than a pointer")?;
        s.expect(1, base.is_pointer(), "a pointer")?;
        s.as_type(0)
    } else {
        s.expect_result(result.op == Op::TypePointer, "an OpTypePointer")?;
        s.expect(0, base.op == Op::TypePointer, "an OpTypePointer")?;
        base.pointee()
    };
    s.expect_result(result.storage == base.storage, format_args!("in the storage class of the base, {base}"))?;
    let has_element = matches!(
        s.op,
        Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR
    );
    if has_element {
        element(s, base_at, ty)?;
    }
    let (indices, limit) = (base_at + 1 + usize::from(has_element)..s.count(), cx.options.limits.access_chain_indexes);
    ensure!(
        indices.len() <= limit as usize,
        "the access chain has {} indices, and the limit is {limit}",
        indices.len()
    );
    for n in indices {
        s.is(n, INT)?;
        ty = if ty.is_struct() {
            let Some(index) = s.int_value(n) else {
                return Err(s.must(n, format_args!("be an OpConstant, as it indexes {ty}")));
            };
            ensure!(index < u64::from(ty.count), "member {index} is out of bounds: {ty} ends before it";
                see(ty.def(), "the structure"));
            ty.member(index as u32)
        } else {
            let is_composite = ty.is_array()
                || ty.is_vector()
                || ty.is_cooperative_matrix()
                || matches!(ty.op, Op::TypeMatrix | Op::TypeNodePayloadArrayAMDX);
            ensure!(is_composite, "{} indexes into {ty}, which is not a composite", s.op;
                see(s.def(base_at), format_args!("this is {base}")));
            if cx.is_logical() && base.is_logical_pointer() {
                let index = s.ty(n);
                let is_negative = index.scalar == Scalar::Signed
                    && s.int_value(n).is_some_and(|bits| bits >> (index.width.clamp(1, 64) - 1) & 1 == 1);
                s.demand(n, !is_negative, "not be negative")?;
            }
            ty.element()
        };
    }
    if is_untyped || result.pointee() == ty {
        return Ok(());
    }
    Err(s
        .wrong_result(format_args!("a pointer to the type that the indices reach, {ty}"))
        .see(ty.def(), "the type reached"))
}

/// The Element operand, which steps over whole objects of type `ty`.
fn element(s: &Site<'_>, base_at: usize, ty: Ty<'_>) -> Check {
    let (cx, base) = (s.cx, s.ty(base_at));
    let Some(class) = base.storage else { return Ok(()) };
    s.is(base_at + 1, INT)?;
    let is_typed = !is_untyped_chain(s.op);
    if cx.addressing == spirkit_spirv::AddressingModel::Logical && is_typed {
        s.require(&[Capability::VariablePointersStorageBuffer, Capability::VariablePointers], "OpPtrAccessChain")?;
    }
    if cx.shader && cx.has_explicit_layout(class) {
        let has_stride =
            cx.is_decorated(base.id, Decoration::ArrayStride) || cx.is_decorated(base.id, Decoration::ArrayStrideIdEXT);
        ensure!(has_stride, "the type of the base of {} must have an ArrayStride", s.op; see(base.def(), "this type"));
    }
    let is_block = cx.is_decorated(ty.id, Decoration::Block) || cx.is_decorated(ty.id, Decoration::BufferBlock);
    s.demand(
        base_at + 1,
        !is_block || class == Class::PhysicalStorageBuffer || s.int_value(base_at + 1).is_none_or(|index| index == 0),
        "be 0, as the base points to a block",
    )?;
    let needs = |capability, vuid| {
        cx.require(&[capability], format_args!("{} in {class}", s.op)).map_err(|fault| fault.vuid(vuid))
    };
    match class {
        _ if !cx.vulkan || (!is_typed && cx.has(Capability::UntypedPointersKHR)) => Ok(()),
        Class::Workgroup => needs(Capability::VariablePointers, "Base-07651"),
        Class::StorageBuffer => needs(Capability::VariablePointersStorageBuffer, "Base-07652"),
        Class::PhysicalStorageBuffer => Ok(()),
        _ => {
            Err(s.wrong(base_at, "a pointer into Workgroup, StorageBuffer or PhysicalStorageBuffer").vuid("Base-07650"))
        }
    }
}

pub fn raw_access_chain(s: &Site<'_>) -> Check {
    let (result, robustness) = (s.result, s.value::<Robustness>(4));
    let is_buffer =
        matches!(result.storage, Some(Class::StorageBuffer | Class::PhysicalStorageBuffer | Class::Uniform));
    s.expect_result(
        result.op == Op::TypePointer && is_buffer,
        "a pointer into StorageBuffer, PhysicalStorageBuffer or Uniform",
    )?;
    s.expect_result(
        !matches!(result.pointee().op, Op::TypeArray | Op::TypeMatrix | Op::TypeStruct),
        "a pointer to a scalar or vector",
    )?;
    s.is(1, INT)?;
    s.demand(1, s.op_of(1) == Op::Constant, "be an OpConstant")?;
    (2..4).try_for_each(|n| s.is(n, I32))?;
    ensure!(robustness.0.count_ones() <= 1, "robustness is per component or per element, not both");
    s.demand(
        1,
        robustness != Robustness::RobustnessPerElementNV || s.int_value(1) != Some(0),
        "not be 0 with robustness per element",
    )?;
    s.expect_result(
        robustness.0 == 0 || result.is_logical_pointer(),
        "outside PhysicalStorageBuffer, as the access is robust",
    )
}

pub fn array_length(s: &Site<'_>) -> Check {
    s.result_is(UINT.bits(32 | 64))?;
    let pointer_at = usize::from(s.op == Op::UntypedArrayLengthKHR);
    let (pointer, member) = (s.ty(pointer_at), s.literal(pointer_at + 1));
    let structure = if pointer_at == 1 { s.as_type(0) } else { pointer.pointee() };
    s.expect(pointer_at, pointer.is_pointer(), "a pointer")?;
    s.expect(0, structure.is_struct(), if pointer_at == 1 { "a structure type" } else { "a pointer to a structure" })?;
    ensure!(member == structure.count.wrapping_sub(1) && structure.member(member).op == Op::TypeRuntimeArray,
        "member {member} is not a runtime array at the end of its structure"; see(structure.def(), "the structure"));
    ensure!(!(s.cx.vulkan && pointer.storage == Some(Class::Uniform)
        && s.cx.is_decorated(structure.id, Decoration::Block)),
        "the length of an array in a uniform block cannot be asked for"; vuid("OpArrayLength-11805"));
    Ok(())
}

pub fn comparison(s: &Site<'_>) -> Check {
    let (cx, a, b) = (s.cx, s.ty(0), s.ty(1));
    s.result_is(if s.op == Op::PtrDiff { INT } else { BOOL })?;
    (0..2).try_for_each(|n| s.expect(n, s.ty(n).is_pointer(), "a pointer"))?;
    if s.op != Op::PtrDiff && [a.op, b.op].contains(&Op::TypeUntypedPointerKHR) {
        s.demand(1, a.storage == b.storage, "be in the storage class of the other")?;
    } else {
        s.has_type(1, a, "of the type of the other")?;
    }
    match a.storage {
        Some(Class::PhysicalStorageBuffer) => {
            Err(s.must(0, "not be a PhysicalStorageBuffer pointer").help("convert the pointers to integers"))
        }
        _ if !cx.is_logical() => Ok(()),
        Some(Class::StorageBuffer) => s.require(&[Capability::VariablePointersStorageBuffer], "comparing pointers"),
        Some(Class::Workgroup) => s.require(&[Capability::VariablePointers], "comparing Workgroup pointers"),
        _ => Err(s.wrong(0, "a pointer into Workgroup or StorageBuffer")),
    }
}

pub fn buffer_pointer(s: &Site<'_>) -> Check {
    s.expect_result(
        matches!(s.result.storage, Some(Class::Uniform | Class::StorageBuffer)),
        "a pointer into Uniform or StorageBuffer",
    )?;
    let heap = s.cx.root_of(s.id(0)).and_then(|root| s.cx.decoration_value(root.result()?, Decoration::BuiltIn));
    s.demand(
        0,
        s.ty(0).op == Op::TypeUntypedPointerKHR && heap == Some(BuiltIn::ResourceHeapEXT.0),
        "be an untyped pointer into the ResourceHeapEXT built-in",
    )
}
