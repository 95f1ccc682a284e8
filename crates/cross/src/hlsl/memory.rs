//! HLSL's byte-address buffers, atomics and barriers.

use spirkit_ir::{
    AtomicOp, Edit, Editor, Effect, Inst, MemoryOrder, Notation, Op, Pure, Scalar, Scope, Shader, Space, TypeId, Value,
};
use spirkit_spirv::{ExecutionModel, MemorySemantics as Semantics};

use super::capabilities::{FOR_VULKAN, Hlsl};
use crate::emit::{Emit, call, intrinsic, method};
use crate::passes::atomics;
use crate::refusal::{Result, Warnings, refuse, refuse_with_help};

const SIZE_UNIT: &str = "BUFFER_SIZE_UNIT";
const DEFINE_SIZE_UNIT: &str = "#ifdef GL_core_profile // glslang measures a buffer in words.
#define BUFFER_SIZE_UNIT 4u
#else
#define BUFFER_SIZE_UNIT 1u
#endif";

pub fn buffer_size(editor: &mut Editor, buffer: Value) -> Value {
    let word = editor.shader.numeric(Scalar::U32, 1);
    let size = editor.variable(word, Some("size".into()));
    editor.effect(method("GetDimensions", Effect::Writes), &[buffer, size]);
    editor.shader.extensions.insert(DEFINE_SIZE_UNIT);
    let (size, unit) = (editor.load(size), editor.word(SIZE_UNIT, &[]));
    editor.apply(Pure::IMul, &[size, unit])
}

/// The buffer and the offset that a pointer stands for.
fn byte_address(editor: &mut Editor, pointer: Value) -> Option<[Value; 2]> {
    let offset = editor.function.source(pointer).filter(|inst| matches!(inst.op, Op::Offset { .. }))?;
    let [buffer, offset] = [offset.args[0], offset.args[1]];
    // A constant reads better with no suffix.
    let small = editor.bits(offset).filter(|&bits| bits < 1 << 31);
    Some([buffer, small.map_or(offset, |bits| editor.literal(Scalar::I32, bits))])
}

/// A load or a store, as a method of its byte-address buffer if it has one.
pub fn access(editor: &mut Editor, inst: &Inst) -> Option<Edit> {
    let (address, ty) = (byte_address(editor, inst.args[0])?, editor.pointee(inst.args[0]));
    let stored = inst.args.get(1).copied();
    // At a constant multiple of its size, slangc takes a vector of three from an array in which each has room for four.
    if let (Some((scalar, 3)), Some(start)) = (editor.shader.types[ty].components(), editor.bits(address[1]))
        && let width = u64::from(scalar.bits / 8)
        && start != 0
        && start.is_multiple_of(3 * width)
    {
        let (component, offset_type) = (editor.shader.numeric(scalar, 1), editor.scalar(address[1]));
        let transfer_lane = |lane: u32| {
            let offset = editor.literal(offset_type, start + u64::from(lane) * width);
            let stored = stored.map(|vector| editor.extract(vector, lane));
            transfer(editor, component, [address[0], offset], stored)
        };
        let loaded: Vec<_> = (0..3).filter_map(transfer_lane).collect();
        return Some(Edit::done(stored.is_none().then(|| editor.join(&loaded))));
    }
    Some(Edit::done(transfer(editor, ty, address, stored)))
}

/// Stores a value if there is one, and else gives what it loads.
fn transfer(editor: &mut Editor, ty: TypeId, address: [Value; 2], stored: Option<Value>) -> Option<Value> {
    let (name, effect, result) =
        if stored.is_some() { ("Store", Effect::Writes, None) } else { ("Load", Effect::Reads, Some(ty)) };
    let op = match editor.shader.types[ty].components() {
        Some((Scalar::U32, 1)) => method(name, effect),
        Some((Scalar::U32, lanes)) => method(format!("{name}{lanes}"), effect),
        _ => intrinsic(Notation::GenericMethod, name, effect),
    };
    editor.perform(op, result, &[&address, stored.as_slice()].concat())
}

/// A load or a store through a device address, which only DXC's SPIR-V has.
pub fn access_address(hlsl: &Hlsl, editor: &mut Editor, inst: &Inst) -> Result<Edit> {
    if !hlsl.has_addresses {
        return refuse_with_help("device addresses", FOR_VULKAN, inst.origin);
    }
    let (pointer, ty) = (editor.function.root(inst.args[0]), editor.pointee(inst.args[0]));
    let mut args = vec![editor.function.source(pointer).map_or(pointer, |cast| cast.args[0])];
    args.extend(&inst.args[1..]);
    // The alignment is four unless it is given.
    let size = editor.shader.types[ty].scalar().map_or(8, |scalar| scalar.bits / 8);
    if size != 4 {
        args.push(editor.literal(Scalar::I32, size.into()));
    }
    if inst.results.is_empty() {
        editor.effect(call("vk::RawBufferStore", Effect::Synchronizes), &args);
        return Ok(Edit::Remove);
    }
    // It names no memory that a pass could see, so it keeps its place among all accesses.
    let load = intrinsic(Notation::GenericCall, "vk::RawBufferLoad", Effect::Synchronizes);
    Ok(Edit::Replace(editor.emit(load, ty, &args)))
}

pub fn warn_of_plain_addresses(shader: &Shader, warnings: &mut Warnings) {
    let coherent = shader.insts().find(|(function, inst)| {
        matches!(inst.op, Op::Load(access) | Op::Store(access) if access.coherent.is_some() || access.non_private)
            && shader.pointee(function.values[inst.args[0]].ty).is_some_and(|(space, _)| space == Space::Physical)
    });
    if let Some((_, inst)) = coherent {
        warnings.add("cannot make an access through an address coherent", inst.origin);
    }
}

pub fn atomic(hlsl: &Hlsl, editor: &mut Editor, inst: &Inst, op: AtomicOp) -> Result<Edit> {
    let (pointer, scalar) = (inst.args[0], atomics::held_scalar(editor, inst.args[0]));
    let has_width = scalar.bits == 32 || hlsl.model >= 66 && editor.space(pointer) == Some(Space::Workgroup);
    if !scalar.is_integer() || !has_width {
        return refuse("an atomic operation on this type", inst.origin);
    }
    if editor.space(pointer) == Some(Space::Physical) {
        return refuse("an atomic operation through a device address", inst.origin);
    }
    // FXC takes shared memory that only atomics write to be unset.
    if hlsl.is_fxc() && op == AtomicOp::Store && editor.space(pointer) == Some(Space::Workgroup) {
        editor.store(pointer, inst.args[1]);
        return Ok(Edit::Remove);
    }
    if let Some(edit) = atomics::substitute(editor, inst, false) {
        return Ok(edit);
    }
    let name = format!("Interlocked{}", atomics::name(op));
    let (op, mut args) = match byte_address(editor, pointer) {
        Some(address) => (method(name, Effect::Synchronizes), address.to_vec()),
        None => (call(name, Effect::Synchronizes), vec![pointer]),
    };
    let previous = editor.variable(editor.ty(inst.results[0]), Some("previous".into()));
    args.extend(inst.args[1..].iter().rev().chain([&previous]));
    editor.effect(op, &args);
    Ok(Edit::Replace(editor.load(previous)))
}

pub fn barrier(hlsl: &Hlsl, editor: &mut Editor, execution: Option<Scope>, order: MemoryOrder) -> Result<Edit> {
    let has_workgroups = hlsl.stage == ExecutionModel::GLCompute;
    let sync = match execution {
        Some(Scope::Workgroup) if has_workgroups => "WithGroupSync",
        Some(Scope::Invocation) | None => "",
        Some(_) => return refuse("a barrier of a subgroup", editor.origin),
    };
    let is_device = order.semantics.intersects(Semantics::UniformMemory | Semantics::ImageMemory);
    let memory = match (is_device, has_workgroups && order.semantics.intersects(Semantics::WorkgroupMemory)) {
        (true, true) => "All",
        (true, false) => "Device",
        (false, _) if has_workgroups => "Group",
        (false, _) => return Ok(Edit::Remove),
    };
    let effect = if sync.is_empty() { Effect::Synchronizes } else { Effect::Waits };
    editor.effect(call(format!("{memory}MemoryBarrier{sync}"), effect), &[]);
    Ok(Edit::Remove)
}
