//! The Metal Shading Language.

mod globals;
mod images;
mod vocabulary;

use spirkit_ir::{AtomicOp, Inst, MemoryOrder, Op, Pure, Scalar, ScalarKind, Scope, Space, Type, TypeId, Value};
use spirkit_spirv::MemorySemantics as Semantics;

pub(super) use self::globals::passed_globals;
use self::globals::{address_space, kernel_variable, parameter, resource_parameters};
use super::code::{Binding, Code, list};
use super::constants::{decimal, digits, is_least};
use super::names::Vocabulary;
use super::{Dialect, Writer};

use crate::passes::memory::Special;

pub struct Msl;

/// The parameter that holds each buffer's size in bytes.
pub const BUFFER_SIZES: &str = "buffer_sizes";

const RELAXED: &str = "memory_order_relaxed";

impl Dialect for Msl {
    fn vocabulary(&self) -> &'static Vocabulary {
        &vocabulary::MSL
    }

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String {
        let name = match (scalar.kind, scalar.bits) {
            (ScalarKind::Bool, _) => "bool",
            (ScalarKind::Float, 16) => "half",
            (ScalarKind::Float, 32) => "float",
            (ScalarKind::Float, _) => return out.refuse_scalar(scalar),
            (_, 8) => "char",
            (_, 16) => "short",
            (_, 32) => "int",
            _ => "long",
        };
        let sign = if scalar.kind == ScalarKind::Unsigned { "u" } else { "" };
        if lanes == 1 { format!("{sign}{name}") } else { format!("{sign}{name}{lanes}") }
    }

    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String {
        match (out.shape(ty), out.program.specials.get(&ty)) {
            (_, Some(&Special::Packed(vector))) => format!("packed_{}", out.type_name(vector)),
            (&Type::Matrix { scalar, columns, rows }, _) => format!("{}{columns}x{rows}", out.number_type(scalar, 1)),
            (&Type::Array { element, .. }, _) => {
                format!("array<{}, {}>", out.type_name(element), out.length(ty).unwrap_or_default())
            }
            (&Type::Pointer { space: Space::Physical, layout }, _) => {
                let target = out.program.references[&layout].ty;
                // A struct is only announced here, since it may hold this pointer.
                if out.program.is_struct(target)
                    && !out.program.specials.contains_key(&target)
                    && !out.structs.contains_key(&target)
                {
                    let name = out.names.of_type(out.program.struct_name(target).unwrap_or("Struct"));
                    out.declarations.push(format!("struct {name};"));
                    out.structs.insert(target, name);
                    out.announced.insert(target);
                    out.undefined.push(layout);
                }
                let name = out.structs.get(&target).cloned().unwrap_or_else(|| out.type_name(target));
                if name.ends_with('*') { format!("{name} device*") } else { format!("device {name}*") }
            }
            _ => out.refuse_type(ty),
        }
    }

    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code {
        let name = out.number_type(scalar, 1);
        let sign = if scalar.kind == ScalarKind::Unsigned { "u" } else { "" };
        match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, width) => match (decimal(scalar, bits), width) {
                (Some(text), 16) => format!("half({text}f)"),
                (Some(text), _) => format!("{text}f"),
                (None, 16) => format!("as_type<half>(ushort({bits:#x}))"),
                (None, _) => format!("as_type<float>({bits:#x}u)"),
            },
            (_, 8 | 16) => format!("{name}({})", digits(scalar, bits)),
            (_, width) if is_least(scalar, bits) => format!("{name}({bits:#x}u{})", if width == 64 { "l" } else { "" }),
            (_, width) => format!("{}{sign}{}", digits(scalar, bits), if width == 64 { "l" } else { "" }),
        }
        .into()
    }

    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code {
        let name = out.type_name(ty);
        if out.program.is_aggregate(ty) {
            format!("{name}{{{}}}", list(&parts)).into()
        } else {
            Code::call(name, &parts)
        }
    }

    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code> {
        let parts = match *out.shape(ty) {
            Type::Pointer { .. } => return Some(cast(&out.type_name(ty), &"nullptr".into())),
            Type::Vector { scalar, .. } | Type::Matrix { scalar, .. } => vec![out.literal(scalar, 0)],
            _ => Vec::new(),
        };
        Some(self.construct(out, ty, parts))
    }

    fn pipeline_constant(&self, out: &mut Writer, id: u32, ty: TypeId, name: &str, default: &str) -> String {
        let (ty, given) = (out.type_name(ty), out.names.global(&format!("given_{name}")));
        let declaration = format!("constant {ty} {given} [[function_constant({id})]];");
        format!("{declaration}\nconstant {ty} {name} = is_function_constant_defined({given}) ? {given} : {default};")
    }

    fn operation(&self, out: &mut Writer, inst: &Inst) -> Option<Code> {
        let args = &inst.args[..];
        let result = |out: &mut Writer| out.type_name(out.ty(inst.results[0]));
        Some(match inst.op {
            Op::Pure(Pure::Bitcast) => {
                let (from, to) = (out.scalar(args[0]), out.scalar(inst.results[0]));
                let is_conversion = from.is_integer() && to.is_integer() && from.bits == to.bits;
                Code::call(
                    if is_conversion { result(out) } else { format!("as_type<{}>", result(out)) },
                    &out.values(args),
                )
            }
            Op::PointerToInt | Op::IntToPointer => {
                Code::call(format!("reinterpret_cast<{}>", result(out)), &out.values(args))
            }
            Op::Offset { .. } => {
                let (space, ty) =
                    (address_space(out, out.root_global(args[0])?), out.type_name(out.pointee(inst.results[0])));
                let pointer = if ty.ends_with('*') { format!("{ty} {space}*") } else { format!("{space} {ty}*") };
                let cast = cast(&pointer, &out.value(args[0]).binary("+", &out.index(args[1])));
                Code::new(format!("*{cast}"), Binding::Unary)
            }
            Op::Load(access) if access.volatile && matches!(out.shape(out.ty(inst.results[0])), Type::Scalar(_)) => {
                let pointer = format!("volatile {} {}*", pointer_space(out, args[0]), result(out));
                Code::new(format!("*{}", cast(&pointer, &address(out, args[0]))), Binding::Unary)
            }
            Op::ArrayLength => {
                format!("{BUFFER_SIZES}[{}]", out.bindings.slot(out.root_global(args[0])?, false).index).into()
            }
            Op::Atomic { op, .. } => {
                let name = match op {
                    AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange => format!("{op:?}"),
                    AtomicOp::SMin | AtomicOp::UMin => "fetch_min".into(),
                    AtomicOp::SMax | AtomicOp::UMax => "fetch_max".into(),
                    AtomicOp::FAdd => "fetch_add".into(),
                    AtomicOp::FMin | AtomicOp::FMax => out.refuse("an atomic minimum or maximum of floats"),
                    _ => format!("fetch_{op:?}"),
                };
                let args = [vec![atomic_pointer(out, args[0])], out.values(&args[1..]), vec![RELAXED.into()]];
                Code::call(format!("atomic_{}_explicit", name.to_lowercase()), &args.concat())
            }
            Op::Barrier { execution, order } => barrier(out, execution, order),
            Op::Image(_) => images::operation(out, inst),
            Op::Subgroup(_) if inst.args.first().is_some_and(|&arg| out.scalar(arg).bits == 64) => {
                out.refuse("a subgroup operation on 64 bits")
            }
            _ => return None,
        })
    }

    /// Metal's compare-and-swap may fail for no reason, and is then tried again.
    fn statement(&self, out: &mut Writer, inst: &Inst, result: &str) {
        let (pointer, value, expected) =
            (atomic_pointer(out, inst.args[0]), out.value(inst.args[1]), out.value(inst.args[2]));
        let declarator = out.declarator(out.ty(inst.results[0]), result);
        let swap = Code::call(
            "atomic_compare_exchange_weak_explicit",
            &[pointer, format!("&{result}").into(), value, RELAXED.into(), RELAXED.into()],
        );
        out.line(format!("{declarator} = {expected};"));
        out.line(format!("while (!{swap} && {}) {{}}", Code::from(result).binary("==", &expected)));
    }

    fn open_function(&self, out: &mut Writer, name: &str, mut params: Vec<String>) {
        if !out.is_entry() {
            params.extend(passed_globals(out, out.frame.id).into_iter().map(|(_, declarator)| declarator));
            let result = out.frame.function.result.map_or("void".into(), |ty| out.type_name(ty));
            return out.open_signature(&format!("static {result} {name}"), &params, "");
        }
        let mut locals = Vec::new();
        params.extend(resource_parameters(out, &mut locals));
        for (global, attribute) in out.built_in_inputs() {
            params.push(format!("{} [[{attribute}]]", parameter(out, global, false).1));
        }
        locals.extend(out.globals_in_order().into_iter().filter_map(|global| kernel_variable(out, global)));
        let size = out.workgroup_size();
        out.line(format!("// Dispatch with threadgroups of {}.", size.join(" x ")));
        out.open_signature(&format!("kernel void {name}"), &params, "");
        locals.into_iter().for_each(|local| out.line(local));
    }

    fn globals(&self, out: &mut Writer) {
        // Their types come first in the text, and get their names before any variable does.
        for global in out.globals_in_order() {
            out.origin = out.program.shader.globals[global].origin;
            parameter(out, global, false);
        }
    }

    fn preamble(&self, out: &mut Writer) -> String {
        while let Some(layout) = out.undefined.pop() {
            out.type_name(out.program.references[&layout].ty);
        }
        let is_precise = out.program.insts().any(|(_, inst)| inst.precise);
        let pragma = if is_precise { "#pragma METAL fp contract(off)\n" } else { "" };
        format!("{pragma}#include <metal_stdlib>\nusing namespace metal;\n")
    }
}

fn cast(ty: &str, value: &Code) -> Code {
    let operand = if value.binding == Binding::Unary { value.text.clone() } else { value.tight() };
    Code::new(format!("({ty}){operand}"), Binding::Unary)
}

fn pointer_space(out: &Writer, pointer: Value) -> &'static str {
    match (out.space(pointer), out.root_global(pointer)) {
        (Space::Physical, _) => "device",
        (_, global) => global.map_or("thread", |global| address_space(out, global)),
    }
}

fn address(out: &mut Writer, pointer: Value) -> Code {
    let place = out.place(pointer);
    place.text.strip_prefix('*').map_or_else(|| place.prefixed("&"), |pointer| Code::new(pointer, Binding::Unary))
}

fn atomic_pointer(out: &mut Writer, pointer: Value) -> Code {
    let scalar = out.shape(out.pointee(pointer)).scalar().unwrap_or(Scalar::U32);
    let is_component = out.program.is_component(out.frame.function, pointer);
    match out.space(pointer) {
        Space::Image => out.refuse("an atomic operation on an image"),
        _ if scalar.bits != 32 => out.refuse(format!("an atomic operation on {} bits", scalar.bits)),
        _ if is_component => out.refuse("an atomic operation on a component of a vector"),
        Space::Workgroup if !scalar.is_integer() => out.refuse("an atomic operation on a float in workgroup memory"),
        _ => cast(
            &format!("{} atomic_{}*", pointer_space(out, pointer), out.number_type(scalar, 1)),
            &address(out, pointer),
        ),
    }
}

fn barrier(out: &mut Writer, execution: Option<Scope>, order: MemoryOrder) -> Code {
    let classes = [
        (Semantics::UniformMemory, "device"),
        (Semantics::WorkgroupMemory, "threadgroup"),
        (Semantics::ImageMemory, "texture"),
    ];
    let flags = classes
        .iter()
        .filter(|class| order.semantics.intersects(class.0))
        .map(|class| format!("mem_flags::mem_{}", class.1));
    let flags = flags.reduce(|all, flag| format!("{all} | {flag}")).unwrap_or_else(|| "mem_flags::mem_none".into());
    let scope = match order.scope {
        Scope::Invocation => "thread",
        Scope::Subgroup => "simdgroup",
        Scope::Workgroup => "threadgroup",
        Scope::QueueFamily | Scope::Device => "device",
    };
    match execution {
        Some(Scope::Workgroup) => format!("threadgroup_barrier({flags})").into(),
        Some(Scope::Subgroup) => format!("simdgroup_barrier({flags})").into(),
        Some(Scope::Invocation) | None => {
            format!("atomic_thread_fence({flags}, memory_order_seq_cst, thread_scope_{scope})").into()
        }
        Some(_) => out.refuse("a barrier across workgroups"),
    }
}
