//! Questions about operations and jumps.

use spirkit_ir::{ImageOpKind, InstId, Op, Target, Terminator};

/// Whether an operation makes a pointer or a handle from its first operand.
pub fn derives_reference(op: &Op) -> bool {
    match op {
        Op::Access | Op::Offset { .. } | Op::Descriptor { .. } | Op::CombineSampler | Op::ImageOf => true,
        Op::Image(image) => image.kind == ImageOpKind::TexelPointer,
        _ => false,
    }
}

/// Whether an operation's result depends on its operands alone.
pub fn only_computes(op: &Op) -> bool {
    matches!(op, Op::Pure(_) | Op::Select | Op::Construct | Op::Extract(_) | Op::ExtractDynamic | Op::Shuffle(_))
}

pub fn jump_target(terminator: &Terminator) -> Option<Target> {
    match terminator {
        Terminator::Jump { target, .. } => Some(*target),
        _ => None,
    }
}

pub fn construct_of(target: Target) -> InstId {
    let (Target::Exit(inst) | Target::Continue(inst) | Target::Repeat(inst) | Target::FallThrough(inst)) = target;
    inst
}
