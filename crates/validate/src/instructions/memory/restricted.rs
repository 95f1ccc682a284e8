//! Values that only some instructions may make or take: logical pointers, sampled images, and 8-bit and 16-bit types
//! that are only for storage.

use spirkit_spirv::{Capability, Class, Op, StorageClass};

use crate::instructions::Site;
use crate::model::*;
use crate::report::Check;

impl Site<'_> {
    /// Demands the capability to compute with whatever 8-bit and 16-bit types `ty` holds.
    #[inline]
    pub fn computes_with(&self, ty: Ty<'_>) -> Check {
        let missing = ty.contents.and(self.cx.storage_only);
        match [
            (Holds::FLOAT16, Capability::Float16),
            (Holds::INT16, Capability::Int16),
            (Holds::INT8, Capability::Int8),
        ]
        .iter()
        .find(|it| missing.meets(it.0))
        {
            Some(&(_, capability)) => self.cx.require(&[capability], format_args!("{} with {ty}", self.name())),
            None => Ok(()),
        }
    }
}

#[inline]
pub fn operands(s: &Site<'_>) -> Check {
    let checks_pointers = s.cx.is_logical() && !s.cx.relaxes_pointers();
    if checks_pointers && s.result.is_logical_pointer() {
        makes_pointer(s)?;
    }
    for (n, id) in s.inst.operands().enumerate().filter_map(|(n, operand)| Some((n, operand.id()?))) {
        let ty = s.cx.type_of(id);
        if ty.is_logical_pointer() {
            if checks_pointers {
                takes_pointer(s, n)?;
            }
        } else if ty.holds(s.cx.storage_only) {
            if !matches!(s.op, Op::Store | Op::CopyObject | Op::FConvert | Op::UConvert | Op::SConvert)
                && !is_non_semantic(s.inst)
            {
                s.computes_with(ty)?;
            }
        } else if ty.op == Op::TypeSampledImage && s.op_of(n) == Op::SampledImage {
            let takes_it = s.op.class() == Class::Image || s.op == Op::CopyObject || is_non_semantic(s.inst);
            let is_bindless = s.op == Op::Store || s.op == Op::ConvertSampledImageToUNV;
            s.demand(
                n,
                takes_it || (is_bindless && s.cx.has(Capability::BindlessTextureNV)),
                "not be the result of OpSampledImage",
            )?;
        }
    }
    Ok(())
}

/// Demands the capability to choose between pointers of this type at run time.
fn variable_pointer(s: &Site<'_>, ty: Ty<'_>, verb: &str) -> Check {
    let what = format_args!("for {} to {verb} a pointer, the module", s.name());
    match ty.storage {
        Some(StorageClass::StorageBuffer) => s.cx.require(&[Capability::VariablePointersStorageBuffer], what),
        Some(StorageClass::Workgroup) => s.cx.require(&[Capability::VariablePointers], what),
        _ => fail!(
            "{} cannot {verb} {ty}: with logical addressing, only StorageBuffer and Workgroup pointers can vary",
            s.name()
        ),
    }
}

#[inline]
fn makes_pointer(s: &Site<'_>) -> Check {
    match s.op {
        Op::AccessChain | Op::InBoundsAccessChain | Op::Variable | Op::FunctionParameter | Op::CopyObject => Ok(()),
        Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT | Op::RawAccessChainNV | Op::BufferPointerEXT => Ok(()),
        Op::UntypedVariableKHR | Op::AllocateNodePayloadsAMDX | Op::Undef | Op::SpecConstantOp => Ok(()),
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => Ok(()),
        Op::Select | Op::Phi | Op::FunctionCall | Op::Function | Op::Load | Op::ConstantNull => {
            variable_pointer(s, s.result, "give")
        }
        Op::PtrAccessChain | Op::UntypedPtrAccessChainKHR => variable_pointer(s, s.result, "give"),
        _ => fail!("with logical addressing, {} cannot give a pointer", s.name()),
    }
}

#[inline]
fn takes_pointer(s: &Site<'_>, n: usize) -> Check {
    let takes_it = match s.op {
        Op::Load | Op::Store | Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::FunctionCall => {
            true
        }
        Op::ReturnValue
        | Op::PtrEqual
        | Op::PtrNotEqual
        | Op::PtrDiff
        | Op::Select
        | Op::Phi
        | Op::Variable
        | Op::UntypedVariableKHR => {
            return variable_pointer(s, s.ty(n), "take");
        }
        Op::CopyObject | Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT | Op::SpecConstantOp => true,
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => true,
        Op::TraceRayKHR
        | Op::TraceRayMotionNV
        | Op::ExecuteCallableKHR
        | Op::EmitMeshTasksEXT
        | Op::BufferPointerEXT => true,
        op if matches!(op.class(), Class::Memory | Class::Atomic | Class::Exclude | Class::Graph) => true,
        op => {
            ["OpRayQuery", "OpHitObject", "OpReorderThreadWithHitObject", "OpCooperativeVector"]
                .iter()
                .any(|family| op.name().starts_with(family))
                || ["CooperativeMatrixLoad", "CooperativeMatrixStore", "NodePayload"]
                    .iter()
                    .any(|part| op.name().contains(part))
        }
    };
    s.demand(n, takes_it, "not be a logical pointer")
}
