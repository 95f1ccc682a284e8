//! Loads, stores, copies and their memory operands.

use spirkit_spirv::{
    BuiltIn, Capability, Decoration, MemoryAccess as Access, Op, OperandKind, StorageClass as Class, Version, layout,
};

use crate::instructions::{Site, composites};
use crate::model::*;
use crate::report::Check;

/// The type of operand `n`, which must be a pointer that can be followed.
#[inline]
pub fn pointer<'a>(s: &Site<'a>, n: usize) -> Check<Ty<'a>> {
    let ty = s.ty(n);
    s.expect(n, ty.is_pointer(), "a pointer")?;
    Ok(ty)
}

pub fn load(s: &Site<'_>) -> Check {
    let (pointer, result) = (pointer(s, 0)?, s.result);
    if pointer.op == Op::TypePointer {
        s.result_has_type(pointer.pointee(), "the type pointed to")?;
    }
    ensure!(
        !result.holds(Holds::RUNTIME_ARRAY) || s.cx.options.before_hlsl_legalization,
        "a runtime array cannot be loaded"
    );
    if s.cx.vulkan && pointer.storage == Some(Class::Output) {
        let outcome = s.reach.only_in(s.cx, Stages::ALL.without(Stages::MESH_EXT), "a load from Output");
        outcome.map_err(|fault| fault.vuid("MeshEXT-07107").help("keep a copy of the value in another variable"))?;
    }
    if s.cx.vulkan && pointer.op == Op::TypeUntypedPointerKHR {
        descriptor(s)?;
    }
    whole_object(s, result)?;
    access_operands(s)
}

/// Samplers have one descriptor heap, and all other descriptors another.
fn descriptor(s: &Site<'_>) -> Check {
    let (heap, vuid) = match s.result.op {
        Op::TypeSampler => (BuiltIn::SamplerHeapEXT, "Result-11336"),
        Op::TypeImage => (BuiltIn::ResourceHeapEXT, "Result-11337"),
        Op::TypeAccelerationStructureKHR => (BuiltIn::ResourceHeapEXT, "Result-11339"),
        _ => return Ok(()),
    };
    let root = s.cx.root_of(s.id(0));
    let source = root.and_then(|root| s.cx.decoration_value(root.result()?, Decoration::BuiltIn));
    ensure!(source.is_none_or(|source| source == heap.0), "{} must be loaded from a binding or from {heap}", s.result;
        vuid(vuid), see(root, "it comes from here"));
    Ok(())
}

/// Types that can only be stored move as scalars, vectors or matrices.
#[inline]
fn whole_object(s: &Site<'_>, ty: Ty<'_>) -> Check {
    if ty.scalar == Scalar::None { s.computes_with(ty) } else { Ok(()) }
}

pub fn store(s: &Site<'_>) -> Check {
    let (cx, pointer, object) = (s.cx, pointer(s, 0)?, s.ty(1));
    writable(s, pointer)?;
    s.demand(1, object.op != Op::TypeVoid, "not be void")?;
    let target = pointer.pointee();
    if pointer.op == Op::TypePointer
        && !(cx.options.relax_struct_store && object.is_struct() && has_same_layout(cx, object, target))
    {
        s.has_type(1, target, "of the type pointed to")?;
    }
    if cx.vulkan && !cx.options.before_hlsl_legalization {
        let is_handle = matches!(
            object.innermost().op,
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeAccelerationStructureKHR
        );
        ensure!(!is_handle || cx.has(Capability::BindlessTextureNV), "in Vulkan, {object} cannot be stored";
            vuid("OpTypeImage-06924"));
    }
    whole_object(s, object)?;
    access_operands(s)
}

fn has_same_layout(cx: &Context<'_>, a: Ty<'_>, b: Ty<'_>) -> bool {
    let offsets = |ty: Ty<'_>| layout::members(cx.module, ty.id).map(|member| member.offset);
    composites::logically_match(a, b, |a, b| {
        offsets(a).zip(offsets(b)).all(|(a, b)| a.zip(b).is_none_or(|(a, b)| a == b))
    })
}

#[inline]
fn writable(s: &Site<'_>, pointer: Ty<'_>) -> Check {
    match pointer.storage {
        Some(class @ (Class::UniformConstant | Class::Input | Class::PushConstant | Class::ShaderRecordBufferKHR)) => {
            fail!("{class} memory is read-only"; see(s.cx.root_of(s.id(0)), "declared here"))
        }
        Some(Class::HitAttributeKHR) => s
            .reach
            .only_in(s.cx, Stages::ALL.without(Stages::HITS), "a store to HitAttributeKHR")
            .map_err(|fault| fault.vuid("HitAttributeKHR-04703").help("only an intersection shader writes it")),
        Some(Class::Uniform) if s.cx.vulkan => {
            let variable = s.cx.root_of(s.id(0)).filter(|root| root.op() == Op::Variable);
            let is_block =
                variable.is_some_and(|it| s.cx.is_decorated(s.cx.contents(it).unarrayed().id, Decoration::Block));
            ensure!(!is_block, "a uniform block is read-only";
                vuid("Uniform-06925"), see(variable, "declared here"), help("put it in StorageBuffer"));
            Ok(())
        }
        _ => Ok(()),
    }
}

pub fn copy(s: &Site<'_>) -> Check {
    let (target, source) = (pointer(s, 0)?, pointer(s, 1)?);
    let typed = [target, source].map(|pointer| pointer.op == Op::TypePointer);
    if s.op == Op::CopyMemorySized {
        s.is(2, INT)?;
        if matches!(s.op_of(2), Op::Constant | Op::ConstantNull) {
            s.is_positive_constant(2)?;
        }
    } else {
        ensure!(typed.contains(&true), "one of the pointers of OpCopyMemory must be typed");
        (0..2).try_for_each(|n| s.demand(n, s.ty(n).pointee().op != Op::TypeVoid, "not point to void"))?;
        s.expect(
            1,
            typed.contains(&false) || source.pointee() == target.pointee(),
            format_args!("a pointer to the target's type, {}", target.pointee()),
        )?;
        s.computes_with(target.pointee())?;
    }
    let masks = s.inst.operands().filter(|it| it.kind == OperandKind::MemoryAccess).count();
    ensure!(masks < 2 || s.cx.version >= Version::V1_4, "two memory operands need SPIR-V 1.4");
    access_operands(s)
}

/// Checks the memory operands of an instruction whose first operand is a pointer, or that they need not be there.
#[inline]
pub fn access_operands(s: &Site<'_>) -> Check {
    let is_copy = matches!(s.op, Op::CopyMemory | Op::CopyMemorySized);
    let mut masks =
        s.inst.operands().enumerate().filter(|(_, it)| it.kind == OperandKind::MemoryAccess).map(|(at, _)| at);
    match (masks.next(), masks.next()) {
        (Some(target), Some(source)) => {
            access(s, Some(target), 0, (false, true)).and_then(|()| access(s, Some(source), 1, (true, false)))
        }
        (mask, _) if is_copy => (0..2).try_for_each(|pointer| access(s, mask, pointer, (true, true))),
        (mask, _) => access(s, mask, 0, (s.result.exists(), !s.result.exists())),
    }
}

#[inline]
fn access(s: &Site<'_>, mask_at: Option<usize>, pointer: usize, (reads, writes): (bool, bool)) -> Check {
    let (class, mask) = (s.ty(pointer).storage, mask_at.map_or(Access::None, |at| s.value(at)));
    let is_physical = class == Some(Class::PhysicalStorageBuffer);
    ensure!(!is_physical || mask.contains(Access::Aligned),
        "an access through a PhysicalStorageBuffer pointer must be Aligned";
        vuid("PhysicalStorageBuffer64-04708"),
        help(format_args!("add the operands `Aligned {}`", s.ty(pointer).pointee().widest.max(1))));
    let Some(mut next) = mask_at else { return Ok(()) };
    if mask.contains(Access::Aligned) {
        next += 1;
        let alignment = s.literal(next);
        ensure!(alignment.is_power_of_two(), "the alignment {alignment} is not a power of two");
        let widest = match s.op {
            Op::Load => s.result.widest,
            Op::Store => s.ty(1).widest,
            _ => s.ty(pointer).pointee().widest,
        };
        ensure!(!is_physical || alignment >= widest,
            "the alignment {alignment} is less than the {widest} bytes of the widest scalar accessed";
            vuid("PhysicalStorageBuffer64-06314"));
    }
    for (bit, is_possible) in [(Access::MakePointerAvailable, writes), (Access::MakePointerVisible, reads)] {
        if mask.contains(bit) {
            ensure!(is_possible, "{bit} cannot be used to {}", if reads { "read" } else { "write" });
            ensure!(mask.contains(Access::NonPrivatePointer), "{bit} needs NonPrivatePointer as well");
            next += 1;
            s.memory_scope(next)?;
        }
    }
    let is_shared = matches!(
        class,
        Some(
            Class::Uniform
                | Class::Workgroup
                | Class::CrossWorkgroup
                | Class::Generic
                | Class::Image
                | Class::StorageBuffer
                | Class::PhysicalStorageBuffer
                | Class::TaskPayloadWorkgroupEXT
        )
    );
    s.demand(
        pointer,
        is_shared || !mask.contains(Access::NonPrivatePointer),
        "point to shared memory, as the access is NonPrivatePointer",
    )
}
