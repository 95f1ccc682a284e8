//! Which instructions may be dropped, shared or run early.

use spirkit_spirv::{self as spirv, Class, ExtSet, Glsl, ImageOperands, MemoryAccess};

use crate::{Function, ImageOpKind, Op, OpaqueOp, OpaqueOperand, Pure, Terminator};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purity {
    /// Its result follows from its operands, so an equal instruction that dominates it can stand for it. That holds for
    /// derivatives too: the one that dominates has at least the same invocations beside it.
    Pure,
    /// Its result also depends on memory or on other invocations, but it can be dropped if nothing uses that.
    Reads,
    /// It must stay where it is.
    Effects,
}

/// `has_effects` is by function; one that it lacks is taken to have them.
pub(super) fn purity(op: &Op, has_effects: &[bool]) -> Purity {
    match op {
        _ if op.only_computes() || op.derives_reference() => Purity::Pure,
        Op::Insert(_) | Op::InsertDynamic | Op::Recast | Op::ArrayLength | Op::PointerToInt | Op::IntToPointer => {
            Purity::Pure
        }
        Op::Load(access) if !access.volatile => Purity::Reads,
        Op::Image(image) if image.kind != ImageOpKind::Write && !image.access.volatile => Purity::Reads,
        Op::Subgroup(_) => Purity::Reads,
        Op::Call(callee) if has_effects.get(callee.index()) == Some(&false) => Purity::Reads,
        Op::Opaque(opaque) => of_opaque(opaque),
        _ => Purity::Effects,
    }
}

fn of_opaque(opaque: &OpaqueOp) -> Purity {
    use spirv::Op as S;
    // An access has its mask of memory or image operands as its first literal.
    let first_literal = opaque.operands.iter().find_map(|operand| match *operand {
        OpaqueOperand::Word(word) => Some(word),
        _ => None,
    });
    let mask = first_literal.unwrap_or(0);
    match (opaque.op, opaque.op.class()) {
        (S::ExtInst, _) => match opaque.extended() {
            Some((ExtSet::Glsl, number)) if !matches!(Glsl(number), Glsl::Modf | Glsl::Frexp) => Purity::Pure,
            Some((ExtSet::AmdTrinaryMinMax, _)) => Purity::Pure,
            _ => Purity::Effects,
        },
        (S::Load, _) if !MemoryAccess(mask).contains(MemoryAccess::Volatile) => Purity::Reads,
        (S::ImageRead | S::ImageSparseRead, _) if !ImageOperands(mask).contains(ImageOperands::VolatileTexel) => {
            Purity::Reads
        }
        (S::ImageWrite | S::ImageRead | S::ImageSparseRead, _) => Purity::Effects,
        (S::AccessChain | S::InBoundsAccessChain | S::PtrAccessChain | S::InBoundsPtrAccessChain, _) => Purity::Pure,
        (S::UntypedAccessChainKHR | S::UntypedInBoundsAccessChainKHR | S::UntypedPtrAccessChainKHR, _) => Purity::Pure,
        (S::ImageTexelPointer | S::ArrayLength | S::PtrEqual | S::PtrNotEqual | S::PtrDiff, _) => Purity::Pure,
        (S::CooperativeMatrixLengthKHR | S::CooperativeMatrixLengthNV | S::FmaKHR, _) => Purity::Pure,
        (S::SDot | S::UDot | S::SUDot | S::SDotAccSat | S::UDotAccSat | S::SUDotAccSat, _) => Purity::Pure,
        (S::CooperativeMatrixMulAddKHR | S::IsHelperInvocationEXT, _) | (_, Class::NonUniform) => Purity::Reads,
        // The classes of later opcodes say too little: one of "arithmetic" may call a function.
        (op, _) if op > S::PtrDiff => Purity::Effects,
        (_, Class::Arithmetic | Class::Bit | Class::Composite | Class::Conversion | Class::RelationalAndLogical) => {
            Purity::Pure
        }
        (_, Class::Image | Class::Derivative) => Purity::Pure,
        _ => Purity::Effects,
    }
}

/// Whether a call of the function does anything but give a value.
pub(super) fn has_effects(function: &Function, has_effects: &[bool]) -> bool {
    let discards =
        function.live_blocks().into_iter().any(|block| function.blocks[block].terminator == Terminator::Discard);
    discards
        || function.live_insts().map(|inst| &function.insts[inst]).any(|inst| match &inst.op {
            Op::If { .. } | Op::Switch(_) | Op::Loop { .. } | Op::Debug(_) => false,
            Op::Store(_) => function.as_local(function.root(inst.args[0])).is_none(),
            op => purity(op, has_effects) == Purity::Effects,
        })
}

/// Whether it costs little, and is defined for any operands, so that it may run where it would not have.
pub(super) fn is_cheap_and_total(op: &Op) -> bool {
    use Pure::*;
    match op {
        Op::Pure(UDiv | SDiv | UMod | SRem | SMod | FRem | FMod) => false,
        Op::Pure(Exp | Exp2 | Log | Log2 | Pow | Sin | Cos | Tan | Asin | Acos | Atan | Atan2) => false,
        Op::Pure(Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Sqrt | InverseSqrt | Normalize | Refract) => false,
        Op::Pure(Determinant | MatrixInverse | MatrixTimesMatrix | MatrixTimesVector | VectorTimesMatrix) => false,
        Op::Pure(_) | Op::Select | Op::Construct | Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) => true,
        _ => false,
    }
}
