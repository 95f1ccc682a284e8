//! Folds a memory barrier into the barrier of the workgroup that it stands next to, outside GLSL.
//!
//! That is how GLSL's `memoryBarrierShared(); barrier();` reads in the other targets. WGSL has no other way to say it.

use spirkit_ir::{Inst, MemoryOrder, Op, Scope, Space};
use spirkit_spirv::MemorySemantics;

use crate::Language;
use crate::edit::each_function;
use crate::program::{Program, Result};

pub fn run(program: &mut Program) -> Result<()> {
    let language = program.options.language;
    if language == Language::Glsl {
        return Ok(());
    }
    // The workgroup barriers of MSL and WGSL order memory only within the workgroup.
    let would_weaken = language != Language::Hlsl && talks_across_workgroups(program);
    let is_too_wide = |order: MemoryOrder| {
        let is_device_memory =
            order.semantics.intersects(MemorySemantics::UniformMemory | MemorySemantics::ImageMemory);
        would_weaken && is_device_memory && order.scope > Scope::Workgroup
    };
    let is_weakened = |inst: &&Inst| matches!(inst.op, Op::Barrier { execution: Some(_), order } if is_too_wide(order));
    let weakened = program.insts().map(|(_, inst)| inst).find(is_weakened).map(|inst| inst.origin);
    if let Some(origin) = weakened {
        program.warn("orders memory at this barrier only within the workgroup", origin);
    }
    let joined = |first: &Op, second: &Op| {
        let (&Op::Barrier { execution: one, order }, &Op::Barrier { execution: other, order: more }) = (first, second)
        else {
            return None;
        };
        let execution = one.or(other);
        let is_joinable = one.and(other).is_none() && execution.is_none_or(|scope| scope == Scope::Workgroup);
        let is_kept = is_too_wide(order) || is_too_wide(more);
        let order = MemoryOrder { scope: order.scope.max(more.scope), semantics: order.semantics | more.semantics };
        (is_joinable && !is_kept).then_some(Op::Barrier { execution, order })
    };
    each_function(program, |editor| {
        let function = &mut editor.function;
        for block in function.live_blocks() {
            function.blocks[block].insts.dedup_by(|next, kept| {
                let both = joined(&function.insts[*kept].op, &function.insts[*next].op);
                both.map(|op| function.insts[*kept].op = op).is_some()
            });
        }
        Ok(())
    })
}

/// Whether one workgroup can learn that another has written something, which takes an atomic or a volatile flag.
fn talks_across_workgroups(program: &Program) -> bool {
    program.insts().any(|(function, inst)| {
        let is_in_device_memory = || {
            let pointee = program.pointee(function.values[inst.args[0]].ty);
            pointee.is_some_and(|(space, _)| matches!(space, Space::Storage | Space::Physical | Space::Image))
        };
        match &inst.op {
            Op::Atomic { .. } => is_in_device_memory(),
            Op::Load(access) => access.volatile && is_in_device_memory(),
            Op::Image(image) => image.access.volatile,
            _ => false,
        }
    })
}
