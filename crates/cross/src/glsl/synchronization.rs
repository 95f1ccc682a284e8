//! GLSL's atomics and barriers.

use spirkit_ir::{AtomicOp, Edit, Editor, Effect, Inst, MemoryOrder, ScalarKind, Scope, Space, Value};
use spirkit_spirv::{ExecutionModel, MemorySemantics as Semantics};

use super::capabilities::{Glsl, Need};
use super::images;
use crate::emit::{Emit, call};
use crate::passes::atomics;
use crate::refusal::{Result, refuse};

pub const SCOPES: &str = "GL_KHR_memory_scope_semantics";

const CLASSES: [(Semantics, &str); 3] =
    [(Semantics::UniformMemory, "Buffer"), (Semantics::WorkgroupMemory, "Shared"), (Semantics::ImageMemory, "Image")];

const ORDERS: [(Semantics, &str); 4] = [
    (Semantics::Acquire, "Acquire"),
    (Semantics::Release, "Release"),
    (Semantics::AcquireRelease, "AcquireRelease"),
    (Semantics::SequentiallyConsistent, "AcquireRelease"),
];

const VISIBILITY: [(Semantics, &str); 2] =
    [(Semantics::MakeAvailable, "MakeAvailable"), (Semantics::MakeVisible, "MakeVisible")];

fn is_relaxed(semantics: Semantics) -> bool {
    !(CLASSES.iter().any(|row| semantics.intersects(row.0)) && ORDERS.iter().any(|row| semantics.intersects(row.0)))
}

fn scope(editor: &mut Editor, scope: Scope) -> Value {
    let name = match scope {
        Scope::Invocation => "gl_ScopeInvocation",
        Scope::Subgroup => "gl_ScopeSubgroup",
        Scope::Workgroup => "gl_ScopeWorkgroup",
        Scope::QueueFamily => "gl_ScopeQueueFamily",
        Scope::Device => "gl_ScopeDevice",
    };
    editor.word(name, &[])
}

/// The storage classes and the ordering, as two arguments.
fn semantics(editor: &mut Editor, semantics: Semantics) -> [Value; 2] {
    let join = |prefix: &str, rows: &[(Semantics, &str)]| {
        let names = rows.iter().filter(|row| semantics.intersects(row.0)).map(|row| format!("{prefix}{}", row.1));
        names.collect::<Vec<_>>().join(" | ")
    };
    let words = match is_relaxed(semantics) {
        true => ["gl_StorageSemanticsNone".into(), "gl_SemanticsRelaxed".into()],
        false => [join("gl_StorageSemantics", &CLASSES), join("gl_Semantics", &[&ORDERS[..], &VISIBILITY].concat())],
    };
    words.map(|word| editor.word(word, &[]))
}

/// `orders` are the operation's semantics, and those of a comparison that fails.
pub fn atomic(
    glsl: &Glsl,
    editor: &mut Editor,
    inst: &Inst,
    op: AtomicOp,
    orders: [Semantics; 2],
    reach: Scope,
) -> Result<Edit> {
    if let Some(edit) = atomics::substitute(editor, inst, glsl.is_vulkan()) {
        return Ok(edit);
    }
    let (pointer, scalar) = (inst.args[0], atomics::held_scalar(editor, inst.args[0]));
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, bits) if bits == 16 || matches!(op, AtomicOp::FMin | AtomicOp::FMax) => {
            glsl.require(editor, Need::Vulkan("GL_EXT_shader_atomic_float2"))?;
        }
        (ScalarKind::Float, _) => glsl.require(editor, Need::Desktop("GL_EXT_shader_atomic_float"))?,
        (_, 64) => glsl.require(editor, Need::Desktop("GL_EXT_shader_atomic_int64"))?,
        _ => {}
    }
    let (family, mut args) = match editor.space(pointer) {
        Some(Space::Image) => ("imageAtomic", images::texel_behind(glsl, editor, pointer)?),
        _ => ("atomic", vec![pointer]),
    };
    args.extend(inst.args[1..].iter().rev());
    if glsl.is_vulkan() && (!is_relaxed(orders[0]) || matches!(op, AtomicOp::Load | AtomicOp::Store)) {
        editor.shader.extensions.insert(SCOPES);
        args.push(scope(editor, reach));
        args.extend(semantics(editor, orders[0]));
        if op == AtomicOp::CompareExchange {
            args.extend(semantics(editor, orders[1]));
        }
    }
    let name = if op == AtomicOp::CompareExchange { "CompSwap" } else { atomics::name(op) };
    let ty = inst.results.first().map(|&result| editor.ty(result));
    Ok(Edit::done(editor.perform(call(format!("{family}{name}"), Effect::Synchronizes), ty, &args)))
}

pub fn barrier(glsl: &Glsl, editor: &mut Editor, execution: Option<Scope>, order: MemoryOrder) -> Result {
    let orders_nothing = is_relaxed(order.semantics) || order.scope == Scope::Invocation;
    let fences = |class| !orders_nothing && order.semantics.intersects(class);
    let is_usual = execution == Some(Scope::Workgroup) && !fences(Semantics::UniformMemory | Semantics::ImageMemory);
    if glsl.has_memory_model && !is_usual && (!orders_nothing || execution.is_some()) {
        editor.shader.extensions.insert(SCOPES);
        let mut args: Vec<_> = execution.into_iter().chain([order.scope]).map(|it| scope(editor, it)).collect();
        args.extend(semantics(editor, order.semantics));
        editor.effect(
            call(if execution.is_some() { "controlBarrier" } else { "memoryBarrier" }, Effect::Synchronizes),
            &args,
        );
        return Ok(());
    }
    let is_within_subgroup = order.scope == Scope::Subgroup;
    let has_workgroups =
        matches!(glsl.stage, ExecutionModel::GLCompute | ExecutionModel::MeshEXT | ExecutionModel::TaskEXT);
    let family = if is_within_subgroup { "subgroupMemoryBarrier" } else { "memoryBarrier" };
    let mut calls: Vec<String> = if is_usual || execution == Some(Scope::Subgroup) && is_within_subgroup {
        Vec::new()
    } else if CLASSES.iter().all(|row| fences(row.0)) {
        vec![if order.scope == Scope::Workgroup && has_workgroups { "groupMemoryBarrier" } else { family }.into()]
    } else {
        // `barrier` orders shared memory itself.
        let is_needed =
            |class| class != Semantics::WorkgroupMemory || has_workgroups && execution != Some(Scope::Workgroup);
        CLASSES.iter().filter(|row| fences(row.0) && is_needed(row.0)).map(|row| format!("{family}{}", row.1)).collect()
    };
    if is_within_subgroup && !calls.is_empty() || execution == Some(Scope::Subgroup) {
        glsl.require(editor, Need::Extension("GL_KHR_shader_subgroup_basic"))?;
    }
    if glsl.links_by_name() && !calls.is_empty() {
        return refuse("a memory barrier", editor.origin);
    }
    match execution {
        Some(Scope::Subgroup) => calls.push("subgroupBarrier".into()),
        Some(Scope::Workgroup) => calls.push("barrier".into()),
        _ => {}
    }
    for name in calls {
        editor.effect(call(name, Effect::Synchronizes), &[]);
    }
    Ok(())
}
