//! HLSL, as both DXC and glslang read it. Storage buffers are byte-address buffers.

mod images;
mod vocabulary;

use spirkit_ir::{
    AtomicOp, GlobalId, Inst, MemoryOrder, Op, Pure, Scalar, ScalarKind, Scope, Space, Type, TypeId, Value,
};
use spirkit_spirv::{BuiltIn, MemorySemantics as Semantics};

use super::code::{Binding, Code, list};
use super::constants::{decimal, digits, is_least, widened};
use super::names::Vocabulary;
use super::{Dialect, Writer};
use crate::bindings::Class;
use crate::intrinsics::built_ins;
use crate::{Profile, Slot};

pub struct Hlsl;

const USE_DXC: &str = "the profile `dxc` has it";
const ROW_MAJOR: &str = "#pragma pack_matrix(row_major)";
const HALVES: &str = "// Compile with -enable-16bit-types, for Shader Model 6.2 or later.";

impl Dialect for Hlsl {
    fn vocabulary(&self) -> &'static Vocabulary {
        &vocabulary::HLSL
    }

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String {
        out.features.extend((scalar.bits == 16).then_some(HALVES));
        let sign = if scalar.kind == ScalarKind::Unsigned { "u" } else { "" };
        let name = match (scalar.kind, scalar.bits, out.program.options.is_for(Profile::Dxc)) {
            (ScalarKind::Bool, ..) => "bool".into(),
            (ScalarKind::Float, 16, _) => "half".into(),
            (ScalarKind::Float, 32, _) => "float".into(),
            (ScalarKind::Float, ..) => "double".into(),
            (_, 32, _) => format!("{sign}int"),
            (_, 16, false) => format!("min16{sign}int"),
            (_, 16 | 64, true) => format!("{sign}int{}_t", scalar.bits),
            (_, 64, false) => out.refuse_in_profile("64-bit integers for both DXC and glslang", USE_DXC),
            _ => out.refuse_scalar(scalar),
        };
        if lanes == 1 { name } else { format!("{name}{lanes}") }
    }

    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String {
        match *out.shape(ty) {
            Type::Matrix { scalar, columns, rows } => {
                out.enable(ROW_MAJOR);
                format!("{}{columns}x{rows}", out.number_type(scalar, 1))
            }
            // Only a function's result needs an array's name.
            Type::Array { .. } => out.structs.get(&ty).cloned().unwrap_or_else(|| {
                let name = out.names.of_type("Array");
                let definition = format!("typedef {};", out.declarator(ty, &name));
                out.declarations.push(definition);
                out.structs.insert(ty, name.clone());
                name
            }),
            _ => out.refuse_type(ty),
        }
    }

    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code {
        let name = out.number_type(scalar, 1);
        let sign = if scalar.kind == ScalarKind::Unsigned { "u" } else { "" };
        match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, width) => match (decimal(scalar, bits), width) {
                (Some(text), _) => format!("{text}{}", ["h", "f", "L"][usize::from(width / 32)]),
                (None, 16) => format!("half(asfloat({:#x}u))", widened(bits)),
                (None, 32) => format!("asfloat({bits:#x}u)"),
                (None, _) => format!("asdouble({:#x}u, {:#x}u)", bits as u32, bits >> 32),
            },
            (_, 16) => format!("{name}({})", digits(scalar, bits)),
            (_, width) if is_least(scalar, bits) => {
                format!("{name}({bits:#x}u{})", if width == 64 { "ll" } else { "" })
            }
            (_, width) => format!("{}{sign}{}", digits(scalar, bits), if width == 64 { "ll" } else { "" }),
        }
        .into()
    }

    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code {
        if out.program.is_aggregate(ty) {
            format!("{{{}}}", list(&parts)).into()
        } else if let ([repeated], Type::Vector { .. }) = (&parts[..], out.shape(ty)) {
            repeated.prefixed(&format!("({})", out.type_name(ty)))
        } else {
            Code::call(out.type_name(ty), &parts)
        }
    }

    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code> {
        // glslang leaves most of a matrix unset when it casts a constant.
        let is_words = out.shape(ty).components().is_some_and(|(scalar, _)| scalar.bits == 32);
        is_words.then(|| Code::new(format!("({})0", out.type_name(ty)), Binding::Unary))
    }

    fn operation(&self, out: &mut Writer, inst: &Inst) -> Option<Code> {
        let args = &inst.args[..];
        Some(match inst.op {
            Op::Pure(Pure::Bitcast) => bitcast(out, inst),
            Op::Pure(Pure::UnpackDouble2x32) if !out.program.options.is_for(Profile::Dxc) => {
                out.refuse_in_profile("the bits of a double for both DXC and glslang", USE_DXC)
            }
            Op::Pure(Pure::Frexp) if out.scalar(args[0]).bits == 16 => {
                let body = "$R r; $F e; r.$X = $A(abs(frexp($F(a), e)) * $F(sign($F(a)))); r.$Y = $M($I(e)); return r;";
                let args = out.values(args);
                out.call_helper(inst, "split_exponent", body, &args)
            }
            Op::Pure(Pure::ConvertSToF | Pure::ConvertUToF | Pure::ConvertFToS | Pure::ConvertFToU) => {
                // glslang converts 16-bit numbers only to and from others of their kind.
                let mut code = out.value(args[0]);
                for end in [args[0], inst.results[0]] {
                    if out.scalar(end).bits == 16 {
                        let wide = Scalar { bits: 32, ..out.scalar(end) };
                        code = Code::call(out.number_type(wide, out.lanes(end)), &[code]);
                    }
                }
                Code::call(out.type_name(out.ty(inst.results[0])), &[code])
            }
            Op::Descriptor { non_uniform }
                if !out.program.options.is_for(Profile::Dxc)
                    && (non_uniform || out.space(inst.results[0]) == Space::Storage) =>
            {
                out.refuse_in_profile(
                    "an array of storage buffers or a non-uniform index for both DXC and glslang",
                    USE_DXC,
                )
            }
            Op::Load(_) => {
                let (buffer, offset) = byte_address(out, args[0])?;
                buffer.suffixed(Code::call(method(out, ".Load", inst.results[0]), &[offset]))
            }
            Op::Store(_) => {
                let (buffer, offset) = byte_address(out, args[0])?;
                buffer.suffixed(Code::call(method(out, ".Store", args[1]), &[offset, out.value(args[1])]))
            }
            Op::Descriptor { non_uniform: true } => {
                out.value(args[0]).suffixed(format_args!("[NonUniformResourceIndex({})]", out.value(args[1])))
            }
            Op::Barrier { execution, order } => barrier(out, execution, order),
            Op::Image(_) => images::operation(out, inst),
            _ => return None,
        })
    }

    fn statement(&self, out: &mut Writer, inst: &Inst, result: &str) {
        let call = match inst.op {
            Op::Atomic { op, .. } => atomic(out, inst, op, result),
            Op::ArrayLength => out.value(inst.args[0]).suffixed(format_args!(".GetDimensions({result})")),
            _ => return images::query(out, inst, result),
        };
        let declarator = out.declarator(out.ty(inst.results[0]), result);
        out.line(format!("{declarator};"));
        out.line(format!("{call};"));
        if inst.op == Op::ArrayLength {
            out.line("#ifdef GL_core_profile // glslang gives words, not bytes.");
            out.line(format!("{result} *= 4u;"));
            out.line("#endif");
        }
    }

    fn open_function(&self, out: &mut Writer, name: &str, mut params: Vec<String>) {
        let mut copies = Vec::new();
        if out.is_entry() {
            let size = out.workgroup_size();
            out.line(format!("[numthreads({})]", size.join(", ")));
            for (global, semantic) in
                out.built_in_inputs().into_iter().filter(|(_, semantic)| semantic.starts_with("SV_"))
            {
                params.push(format!("{} : {semantic}", out.built_in_parameter(global, &mut copies)));
            }
        }
        let result = out.frame.function.result.map_or("void".into(), |ty| out.type_name(ty));
        out.open_signature(&format!("{result} {name}"), &params, "");
        copies.into_iter().for_each(|copy| out.line(copy));
    }

    fn globals(&self, out: &mut Writer) {
        let program = out.program;
        for global in out.globals_in_order() {
            let (info, name) = (&program.shader.globals[global], out.globals[&global].clone());
            out.origin = info.origin;
            let call = info
                .built_in
                .and_then(|it| built_ins::find(it, &program.options))
                .filter(|it| it.spelling.ends_with(')'));
            match (program.pointee(program.resource_type(global)), call) {
                (_, Some(call)) => drop(out.globals.insert(global, call.spelling.into())),
                (None, _) => images::declare(out, global),
                _ if info.built_in == Some(BuiltIn::NumWorkgroups) => {
                    let (block, register) = (out.names.global("Dispatch"), register(out, global, false));
                    out.line(format!("cbuffer {block} : {register} {{ uint3 {name}; }};"));
                }
                (Some((Space::Input, _)), _) if !out.is_used_by_callees(global) => {}
                (Some((space @ (Space::Input | Space::Private | Space::Workgroup), ty)), _) => {
                    let value = out.initial_value(info.initializer);
                    let declarator = out.declarator(ty, &name);
                    out.line(format!(
                        "{} {declarator}{value};",
                        if space == Space::Workgroup { "groupshared" } else { "static" }
                    ));
                }
                (Some((Space::Uniform | Space::PushConstant, ty)), _) => {
                    let ty = format!("ConstantBuffer<{}>", out.type_name(ty));
                    declare_resource(out, global, false, &ty);
                }
                (Some((Space::Storage, _)), _) => {
                    let ty = match program.buffers[&global].access {
                        access if access.writes && (access.coherent || access.volatile) => {
                            "globallycoherent RWByteAddressBuffer"
                        }
                        access if access.writes => "RWByteAddressBuffer",
                        _ => "ByteAddressBuffer",
                    };
                    declare_resource(out, global, false, ty);
                }
                _ => out.refuse("an output of a compute shader"),
            }
        }
    }

    fn preamble(&self, out: &mut Writer) -> String {
        out.features.iter().rev().map(|line| format!("{line}\n")).collect()
    }
}

/// `sampler` asks for the sampler half of a combined image and sampler.
fn register(out: &Writer, global: GlobalId, sampler: bool) -> String {
    let letter = match out.bindings.find(global, sampler).map(|placed| Class::of(&out.program.options, placed.kind)) {
        Some(Class::Texture) => 't',
        Some(Class::Sampler) => 's',
        Some(Class::Storage | Class::Image) => 'u',
        Some(Class::Buffer) | None => 'b',
    };
    match out.bindings.slot(global, sampler) {
        Slot { group: 0, index } => format!("register({letter}{index})"),
        Slot { group, index } => format!("register({letter}{index}, space{group})"),
    }
}

fn declare_resource(out: &mut Writer, global: GlobalId, sampler: bool, ty: &str) {
    let name = out.samplers.get(&global).filter(|_| sampler).unwrap_or(&out.globals[&global]);
    let count = out
        .program
        .descriptor_count(global)
        .map(|count| format!("[{}]", count.map(|it| it.to_string()).unwrap_or_default()));
    out.line(format!("{ty} {name}{} : {};", count.unwrap_or_default(), register(out, global, sampler)));
}

/// The buffer and the offset that a pointer stands for.
fn byte_address(out: &mut Writer, pointer: Value) -> Option<(Code, Code)> {
    let offset = out.frame.function.source(pointer).filter(|inst| matches!(inst.op, Op::Offset { .. }))?;
    Some((out.value(offset.args[0]), out.index(offset.args[1])))
}

/// The form of `Load` or `Store` for a value.
fn method(out: &mut Writer, name: &str, value: Value) -> String {
    match (out.scalar(value), out.lanes(value)) {
        (Scalar::U32, 1) => name.into(),
        (Scalar::U32, lanes) => format!("{name}{lanes}"),
        _ => format!("{name}<{}>", out.type_name(out.ty(value))),
    }
}

fn bitcast(out: &mut Writer, inst: &Inst) -> Code {
    let (from, to, value) = (out.scalar(inst.args[0]), out.scalar(inst.results[0]), [out.value(inst.args[0])]);
    let name = out.type_name(out.ty(inst.results[0]));
    match (from.bits, to.bits) {
        _ if from.is_integer() && to.is_integer() => Code::call(name, &value),
        (32, 32) => Code::call(format!("as{}", out.number_type(to, 1)), &value),
        (16, 32) => out.call_helper(
            inst,
            "halves_to_bits",
            "return f32tof16(float(a.x)) | (f32tof16(float(a.y)) << 16);",
            &value,
        ),
        (32, 16) => {
            out.call_helper(inst, "bits_to_halves", "return half2(f16tof32(a & 0xffffu), f16tof32(a >> 16));", &value)
        }
        (16, 16) if to.is_integer() => {
            let single = Code::call(out.number_type(Scalar::F32, out.lanes(inst.args[0])), &value);
            Code::call(name, &[Code::call("f32tof16", &[single])])
        }
        (16, 16) => {
            let word = Code::call(out.number_type(Scalar::U32, out.lanes(inst.args[0])), &value);
            Code::call(name, &[Code::call("f16tof32", &[word.binary("&", &"0xffffu".into())])])
        }
        _ if to.is_integer() => out.call_helper(
            inst,
            "double_to_bits",
            "$U low, high; asuint(a, low, high); return $R(low) | ($R(high) << 32);",
            &value,
        ),
        _ => out.call_helper(inst, "bits_to_double", "return asdouble($U(a), $U(a >> 32));", &value),
    }
}

fn atomic(out: &mut Writer, inst: &Inst, op: AtomicOp, result: &str) -> Code {
    let scalar = out.scalar(inst.results[0]);
    if !scalar.is_integer() || scalar.bits != 32 {
        return out.refuse("an atomic operation on this type");
    }
    let name = match op {
        AtomicOp::SMin | AtomicOp::UMin => "InterlockedMin".into(),
        AtomicOp::SMax | AtomicOp::UMax => "InterlockedMax".into(),
        _ => format!("Interlocked{op:?}"),
    };
    let (pointer, mut args) = (inst.args[0], out.values(&inst.args[1..]));
    args.reverse();
    args.push(result.into());
    match byte_address(out, pointer) {
        Some((buffer, offset)) => {
            buffer.suffixed(format_args!(".{}", Code::call(name, &[vec![offset], args].concat())))
        }
        None => Code::call(name, &[vec![out.place(pointer)], args].concat()),
    }
}

fn barrier(out: &mut Writer, execution: Option<Scope>, order: MemoryOrder) -> Code {
    let device = order.semantics.intersects(Semantics::UniformMemory | Semantics::ImageMemory);
    let sync = match execution {
        Some(Scope::Workgroup) => "WithGroupSync",
        Some(Scope::Invocation) | None => "",
        Some(scope) => return out.refuse(format!("a barrier at {scope:?} scope")),
    };
    let memory = match (device, order.semantics.intersects(Semantics::WorkgroupMemory)) {
        (true, true) => "All",
        (true, false) => "Device",
        (false, _) => "Group",
    };
    format!("{memory}MemoryBarrier{sync}()").into()
}
