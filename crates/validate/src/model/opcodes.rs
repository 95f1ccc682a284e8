//! Families of opcodes that many rules treat alike.

use spirkit_spirv::{Class, Inst, Op};

/// Whether `op` makes a constant or a specialisation constant.
#[inline]
pub fn is_constant(op: Op) -> bool {
    op.class() == Class::ConstantCreation
        || matches!(
            op,
            Op::ConstantSizeOfEXT
                | Op::ConstantStringAMDX
                | Op::SpecConstantStringAMDX
                | Op::ConstantFunctionPointerINTEL
                | Op::ConstantPipeStorage
        )
}

pub fn is_spec_constant(op: Op) -> bool {
    is_constant(op) && op.name().starts_with("OpSpec")
}

#[inline]
pub fn is_variable(op: Op) -> bool {
    matches!(op, Op::Variable | Op::UntypedVariableKHR)
}

#[inline]
pub fn is_untyped_chain(op: Op) -> bool {
    matches!(
        op,
        Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR
    )
}

/// Whether `op` names or decorates something, and so does not use it.
#[inline]
pub fn is_annotation(op: Op) -> bool {
    matches!(op.class(), Class::Annotation | Class::Debug)
}

/// Whether `inst` is from an extended set that has no effect on what the module does.
#[inline]
pub fn is_non_semantic(inst: Inst<'_>) -> bool {
    matches!(inst.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
        && inst.ext_inst().is_none_or(|(set, _)| set.is_non_semantic())
}
