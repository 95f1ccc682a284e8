//! Folds a memory barrier into the barrier of the workgroup that it stands next to.
//!
//! That is how GLSL's `memoryBarrierShared(); barrier();` reads in the other targets. WGSL has no other way to say it.

use spirkit_ir::{Effect, Function, Intrinsic, MemoryOrder, Op, Scope, Shader, Space};
use spirkit_spirv::MemorySemantics as Semantics;

use crate::refusal::Warnings;

/// `reach` is how far the target's barrier of the workgroup orders buffers and images.
pub fn run(shader: &mut Shader, reach: Scope, warnings: &mut Warnings) {
    let has_barriers = |function: &Function| function.may_have(|inst| matches!(inst.op, Op::Barrier { .. }));
    if !shader.functions.values().any(has_barriers) {
        return;
    }
    let would_weaken = reach <= Scope::Workgroup && talks_across_workgroups(shader);
    let is_too_wide = |order: MemoryOrder| {
        let is_device_memory = order.semantics.intersects(Semantics::UniformMemory | Semantics::ImageMemory);
        would_weaken && is_device_memory && order.scope > Scope::Workgroup
    };
    let is_weakened = |op: &Op| matches!(*op, Op::Barrier { execution: Some(_), order } if is_too_wide(order));
    if let Some((_, inst)) = shader.insts_where(is_weakened).next() {
        warnings.add("orders memory at this barrier only within the workgroup", inst.origin);
    }
    let joined = |first: &Op, second: &Op| {
        let (&Op::Barrier { execution: one, order }, &Op::Barrier { execution: other, order: more }) = (first, second)
        else {
            return None;
        };
        let execution = one.or(other);
        let is_joinable = one.and(other).is_none() && execution.is_none_or(|scope| scope == Scope::Workgroup);
        if !is_joinable || is_too_wide(order) || is_too_wide(more) {
            return None;
        }
        let order = MemoryOrder { scope: order.scope.max(more.scope), semantics: order.semantics | more.semantics };
        Some(Op::Barrier { execution, order })
    };
    for function in shader.functions.values_mut().filter(|function| has_barriers(function)) {
        for inst in function.insts.values_mut() {
            // naga asks for this at a subgroup's barrier, and means the memory that the subgroup shares.
            if let Op::Barrier { execution: Some(Scope::Subgroup), order } = &mut inst.op
                && order.semantics.intersects(Semantics::SubgroupMemory)
            {
                order.semantics = order.semantics | Semantics::WorkgroupMemory;
            }
        }
        for block in function.live_blocks() {
            function.blocks[block].insts.dedup_by(|next, kept| {
                let Some(both) = joined(&function.insts[*kept].op, &function.insts[*next].op) else { return false };
                function.insts[*kept].op = both;
                true
            });
        }
    }
}

/// Whether it is a barrier of the workgroup, as a target writes one.
pub fn waits(op: &Op) -> bool {
    matches!(op, Op::Intrinsic(Intrinsic { effect: Effect::Waits, .. }))
}

pub fn has_waits(shader: &Shader) -> bool {
    shader.insts_where(waits).next().is_some()
}

/// Whether one workgroup can learn that another has written something, which takes an atomic or a volatile flag.
fn talks_across_workgroups(shader: &Shader) -> bool {
    let may_signal = |op: &Op| match op {
        Op::Load(access) => access.volatile,
        Op::Image(image) => image.access.volatile,
        _ => matches!(op, Op::Atomic { .. }),
    };
    shader.insts_where(may_signal).any(|(function, inst)| {
        let space = shader.pointee(function.values[inst.args[0]].ty).map(|(space, _)| space);
        matches!(inst.op, Op::Image(_)) || matches!(space, Some(Space::Storage | Space::Physical | Space::Image))
    })
}
