//! GLSL's atomics and barriers.

use spirkit_ir::{AtomicOp, Inst, MemoryOrder, Op, ScalarKind, Scope, Space};
use spirkit_spirv::{ExecutionModel, MemorySemantics as Semantics};

use super::images;
use super::profile::{Need, require};
use crate::print::Writer;
use crate::print::code::{Binding, Code};

pub const SCOPES: &str = "GL_KHR_memory_scope_semantics";

const CLASSES: [(Semantics, &str); 3] =
    [(Semantics::UniformMemory, "Buffer"), (Semantics::WorkgroupMemory, "Shared"), (Semantics::ImageMemory, "Image")];

fn scope(scope: Scope) -> Code {
    format!("gl_Scope{scope:?}").into()
}

/// The storage classes and the ordering, as two arguments.
fn semantics(semantics: Semantics) -> [Code; 2] {
    let orders = [
        (Semantics::Acquire, "Acquire"),
        (Semantics::Release, "Release"),
        (Semantics::AcquireRelease | Semantics::SequentiallyConsistent, "AcquireRelease"),
    ];
    let extras = [(Semantics::MakeAvailable, "MakeAvailable"), (Semantics::MakeVisible, "MakeVisible")];
    let has = |rows: &[(Semantics, &str)]| rows.iter().any(|row| semantics.intersects(row.0));
    let join = |prefix: &str, rows: &[(Semantics, &str)], none: &str| {
        let names = rows.iter().filter(|row| semantics.intersects(row.0) && has(&CLASSES) && has(&orders));
        let names: Vec<_> = names.map(|row| format!("{prefix}{}", row.1)).collect();
        if names.is_empty() { format!("{prefix}{none}").into() } else { names.join(" | ").into() }
    };
    [join("gl_StorageSemantics", &CLASSES, "None"), join("gl_Semantics", &[&orders[..], &extras].concat(), "Relaxed")]
}

pub fn atomic(out: &mut Writer, inst: &Inst) -> Code {
    let Op::Atomic { op, order, unequal } = inst.op else { return Code::default() };
    let (pointer, scalar) = (inst.args[0], out.shape(out.pointee(inst.args[0])).scalar());
    match scalar.map(|scalar| (scalar.kind, scalar.bits)) {
        Some((ScalarKind::Float, bits)) if bits == 16 || matches!(op, AtomicOp::FMin | AtomicOp::FMax) => {
            require(out, Need::Vulkan("GL_EXT_shader_atomic_float2"));
        }
        Some((ScalarKind::Float, _)) => require(out, Need::Desktop("GL_EXT_shader_atomic_float")),
        Some((_, 64)) => require(out, Need::Desktop("GL_EXT_shader_atomic_int64")),
        Some((_, 32)) => {}
        _ => return out.refuse("an atomic operation on a small integer"),
    }
    let name = match op {
        AtomicOp::CompareExchange => "CompSwap".into(),
        AtomicOp::SMin | AtomicOp::UMin | AtomicOp::FMin => "Min".into(),
        AtomicOp::SMax | AtomicOp::UMax | AtomicOp::FMax => "Max".into(),
        AtomicOp::FAdd => "Add".into(),
        _ => format!("{op:?}"),
    };
    let is_image = out.space(pointer) == Space::Image;
    let mut args = if is_image { images::texel(out, pointer) } else { vec![out.place(pointer)] };
    args.extend(inst.args[1..].iter().rev().map(|&arg| out.value(arg)));
    let [classes, ordering] = semantics(order.semantics);
    let is_plain = ordering.text.ends_with("Relaxed") && !matches!(op, AtomicOp::Load | AtomicOp::Store);
    if out.program.options.is_vulkan() && !is_plain {
        out.enable(SCOPES);
        args.extend([scope(order.scope), classes, ordering]);
        args.extend(semantics(unequal).into_iter().filter(|_| op == AtomicOp::CompareExchange));
    }
    Code::call(format!("{}{name}", if is_image { "imageAtomic" } else { "atomic" }), &args)
}

pub fn barrier(out: &mut Writer, execution: Option<Scope>, order: MemoryOrder) -> Code {
    let [classes, ordering] = semantics(order.semantics);
    let is_relaxed = ordering.text.ends_with("Relaxed") || order.scope == Scope::Invocation;
    let is_compute = out.program.shader.entry.stage == ExecutionModel::GLCompute;
    let fenced: Vec<_> =
        CLASSES.iter().filter(|row| order.semantics.intersects(row.0) && !is_relaxed).map(|row| row.1).collect();
    let is_usual = execution == Some(Scope::Workgroup) && matches!(fenced[..], [] | ["Shared"]);
    if out.program.options.is_vulkan()
        && out.program.shader.entry.vulkan_memory_model
        && !is_usual
        && (!is_relaxed || execution.is_some())
    {
        out.enable(SCOPES);
        let args: Vec<_> = execution.map(scope).into_iter().chain([scope(order.scope), classes, ordering]).collect();
        return Code::call(if execution.is_some() { "controlBarrier" } else { "memoryBarrier" }, &args);
    }
    let mut calls: Vec<String> = match (&fenced[..], order.scope) {
        _ if is_usual || execution == Some(Scope::Subgroup) && order.scope == Scope::Subgroup => Vec::new(),
        ([_, _, _], Scope::Subgroup) => vec!["subgroupMemoryBarrier".into()],
        ([_, _, _], Scope::Workgroup) if is_compute => vec!["groupMemoryBarrier".into()],
        ([_, _, _], _) => vec!["memoryBarrier".into()],
        _ => {
            let prefix = if order.scope == Scope::Subgroup { "subgroupMemoryBarrier" } else { "memoryBarrier" };
            // `barrier` orders shared memory itself, and only compute shaders have any.
            let is_needed = |class: &&&str| **class != "Shared" || is_compute && execution != Some(Scope::Workgroup);
            fenced.iter().filter(is_needed).map(|class| format!("{prefix}{class}")).collect()
        }
    };
    match execution {
        Some(Scope::Subgroup) => calls.push("subgroupBarrier".into()),
        Some(Scope::Workgroup) => calls.push("barrier".into()),
        Some(Scope::Invocation) | None => {}
        Some(_) => return out.refuse("a barrier across workgroups"),
    }
    if calls.iter().any(|call| call.starts_with("subgroup")) {
        out.enable("GL_KHR_shader_subgroup_basic");
    }
    let last = calls.pop().map(|call| call + "()").unwrap_or_default();
    calls.iter().for_each(|call| out.line(format!("{call}();")));
    Code::new(last, Binding::Primary)
}
