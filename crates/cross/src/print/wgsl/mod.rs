//! WGSL, as both Tint and naga read it.

mod images;
mod vocabulary;

use rustc_hash::FxHashSet;
use spirkit_ir::{
    AtomicOp, Function, GlobalId, Inst, LocalId, MemoryOrder, Op, Pure, Scalar, ScalarKind, Scope, Space, Type, TypeId,
};
use spirkit_spirv::{BuiltIn, MemorySemantics as Semantics};

use super::code::Code;
use super::constants::{decimal, digits, is_least, widened};
use super::names::Vocabulary;
use super::{Dialect, Writer};
use crate::Profile;
use crate::mentions::{Mention, Mentions, Use};
use crate::passes::memory::Special;
use crate::passes::runtime_values::HIDDEN;

pub struct Wgsl;

const USE_WEBGPU: &str = "the profile `webgpu` has it";

/// The longest array constructor that the standard makes every compiler accept.
const MOST_ELEMENTS: usize = 2047;

const SUBGROUP_BUILT_INS: [BuiltIn; 4] =
    [BuiltIn::SubgroupSize, BuiltIn::SubgroupLocalInvocationId, BuiltIn::SubgroupId, BuiltIn::NumSubgroups];

/// The standard demands a directive that naga rejects, so no one text serves both.
fn enable_subgroups(out: &mut Writer) {
    match out.program.options.profile {
        Some(Profile::Naga) => {}
        Some(_) => {
            out.enable("enable subgroups;");
            // Tint's analysis cannot see that all of a subgroup takes the same branch.
            out.enable("diagnostic(off, subgroup_uniformity);");
        }
        None => out.refuse_in_profile(
            "subgroups for both Tint and naga",
            "choose the profile `webgpu` for browsers and Tint, or `naga` for wgpu",
        ),
    }
}

/// The variables that are stored once and then only read, at places that are fixed.
pub fn unchanging_variables(function: &Function) -> FxHashSet<LocalId> {
    let is_fixed_read = |it: &Mention| {
        let (_, indices) = function.path(function.insts[it.inst].args[0]);
        it.kind == Use::Load && indices.iter().all(|&index| function.as_constant(index).is_some())
    };
    let is_unchanging = |local: LocalId, uses: &[Mention]| {
        function.locals[local].name.as_deref() != Some(HIDDEN)
            && uses[0].covers(Use::Store)
            && uses[1..].iter().all(is_fixed_read)
    };
    Mentions::new(function).iter().filter(|&(local, uses)| is_unchanging(local, uses)).map(|(local, _)| local).collect()
}

/// A scalar type's name, and the letter that stands for it in `vec3f`.
fn spelling(out: &mut Writer, scalar: Scalar) -> (&'static str, &'static str) {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Bool, _) => ("bool", "<bool>"),
        (ScalarKind::Float, 16) => {
            out.enable("enable f16;");
            ("f16", "h")
        }
        (ScalarKind::Float, 32) => ("f32", "f"),
        (ScalarKind::Signed, 32) => ("i32", "i"),
        (ScalarKind::Unsigned, 32) => ("u32", "u"),
        _ => {
            out.refuse_scalar(scalar);
            Default::default()
        }
    }
}

impl Dialect for Wgsl {
    fn vocabulary(&self) -> &'static Vocabulary {
        &vocabulary::WGSL
    }

    fn number_type(&self, out: &mut Writer, scalar: Scalar, lanes: u8) -> String {
        let (name, letter) = spelling(out, scalar);
        if lanes == 1 { name.into() } else { format!("vec{lanes}{letter}") }
    }

    fn type_name(&self, out: &mut Writer, ty: TypeId) -> String {
        match (out.shape(ty), out.program.specials.get(&ty)) {
            (_, Some(&Special::Atomic(scalar))) => format!("atomic<{}>", out.number_type(scalar, 1)),
            (&Type::Matrix { scalar, columns, rows }, _) => format!("mat{columns}x{rows}{}", spelling(out, scalar).1),
            (&(Type::Array { element, .. } | Type::RuntimeArray { element }), _) => {
                let length = out.length(ty).map(|length| format!(", {length}"));
                format!("array<{}{}>", out.type_name(element), length.unwrap_or_default())
            }
            _ => out.refuse_type(ty),
        }
    }

    fn literal(&self, out: &mut Writer, scalar: Scalar, bits: u64) -> Code {
        let (name, letter) = spelling(out, scalar);
        match (scalar.kind, decimal(scalar, bits)) {
            (ScalarKind::Float, Some(text)) => format!("{text}{}", letter.replace('f', "")).into(),
            (ScalarKind::Float, None) if scalar.bits == 32 && f32::from_bits(bits as u32).is_finite() => {
                format!("{:?}f", f64::from(f32::from_bits(bits as u32))).into()
            }
            (ScalarKind::Float, None) => {
                // A constant expression may not be infinite or NaN, and a call is no constant expression.
                let function =
                    out.helper("from_bits", "bits: u32", name, &format!("return {name}(bitcast<f32>(bits));"));
                format!("{function}({:#x}u)", if scalar.bits == 16 { widened(bits) } else { bits }).into()
            }
            _ if is_least(scalar, bits) => format!("i32({})", digits(scalar, bits)).into(),
            _ => format!("{}{}", digits(scalar, bits), letter.replace('i', "")).into(),
        }
    }

    fn construct(&self, out: &mut Writer, ty: TypeId, parts: Vec<Code>) -> Code {
        if parts.len() > MOST_ELEMENTS && !out.program.options.is_for(Profile::WebGpu) {
            return out.refuse_in_profile(&format!("a list of over {MOST_ELEMENTS} elements for naga"), USE_WEBGPU);
        }
        Code::call(out.type_name(ty), &parts)
    }

    fn zero(&self, out: &mut Writer, ty: TypeId) -> Option<Code> {
        Some(self.construct(out, ty, Vec::new()))
    }

    fn pipeline_constant(&self, out: &mut Writer, id: u32, ty: TypeId, name: &str, default: &str) -> String {
        if id > u16::MAX.into() {
            return out.refuse(format!("the specialisation constant id {id}"));
        }
        format!("@id({id}) override {} = {default};", out.declarator(ty, name))
    }

    fn operation(&self, out: &mut Writer, inst: &Inst) -> Option<Code> {
        let args = &inst.args[..];
        Some(match inst.op {
            // naga gives the wrong type to a `bitcast` between a word and two halves.
            Op::Pure(Pure::Bitcast) if out.lanes(args[0]) > out.lanes(inst.results[0]) => {
                Code::call("pack2x16float", &[Code::call("vec2f", &out.values(args))])
            }
            Op::Pure(Pure::Bitcast) if out.lanes(args[0]) < out.lanes(inst.results[0]) => {
                Code::call("vec2h", &[Code::call("unpack2x16float", &out.values(args))])
            }
            Op::Pure(Pure::Bitcast) => {
                let name = out.type_name(out.ty(inst.results[0]));
                let are_integers = out.scalar(args[0]).is_integer() && out.scalar(inst.results[0]).is_integer();
                Code::call(if are_integers { name } else { format!("bitcast<{name}>") }, &out.values(args))
            }
            Op::Load(_) if out.program.uniform_loads.contains(&(out.frame.id, inst.results[0])) => {
                Code::call("workgroupUniformLoad", &[out.place(args[0]).prefixed("&")])
            }
            Op::ArrayLength => Code::call("arrayLength", &[out.place(args[0]).prefixed("&")]),
            Op::Atomic { op, .. } => {
                let name = match op {
                    _ if out.space(args[0]) == Space::Image => {
                        return Some(out.refuse("an atomic operation on an image"));
                    }
                    AtomicOp::SMin | AtomicOp::UMin => "atomicMin".into(),
                    AtomicOp::SMax | AtomicOp::UMax => "atomicMax".into(),
                    _ => format!("atomic{op:?}"),
                };
                Code::call(name, &[vec![out.place(args[0]).prefixed("&")], out.values(&args[1..])].concat())
            }
            Op::Barrier { execution, order } => barrier(out, execution, order),
            Op::Image(_) => images::operation(out, inst),
            Op::Subgroup(_) => {
                enable_subgroups(out);
                return None;
            }
            _ => return None,
        })
    }

    /// WGSL's compare-and-swap may fail for no reason, and is then tried again.
    fn statement(&self, out: &mut Writer, inst: &Inst, result: &str) {
        if out.space(inst.args[0]) == Space::Image {
            return out.refuse("an atomic operation on an image");
        }
        let [place, value, expected] = [0, 1, 2].map(|at| out.value(inst.args[at]));
        let declarator = out.declarator(out.ty(inst.results[0]), result);
        out.line(format!("var {declarator};"));
        out.open("loop");
        let attempt = out.names.local("attempt");
        out.line(format!(
            "let {attempt} = {};",
            Code::call("atomicCompareExchangeWeak", &[place.prefixed("&"), expected.clone(), value])
        ));
        out.line(format!("{result} = {attempt}.old_value;"));
        out.open(format!("if {attempt}.exchanged || {}", Code::from(result).binary("!=", &expected)));
        out.line("break;");
        out.close("");
        out.close("");
    }

    fn open_function(&self, out: &mut Writer, name: &str, mut params: Vec<String>) {
        let mut copies = Vec::new();
        if out.is_entry() {
            let mut size = out.workgroup_size();
            while size.len() > 1 && size.pop_if(|last| last == "1").is_some() {}
            out.line(format!("@compute @workgroup_size({})", size.join(", ")));
            for (global, attribute) in out.built_in_inputs() {
                params.push(format!("@builtin({attribute}) {}", out.built_in_parameter(global, &mut copies)));
            }
        }
        let result = out.frame.function.result.map(|ty| format!(" -> {}", out.type_name(ty)));
        out.open_signature(&format!("fn {name}"), &params, &result.unwrap_or_default());
        copies.into_iter().for_each(|copy| out.line(copy));
    }

    fn globals(&self, out: &mut Writer) {
        let program = out.program;
        for global in out.globals_in_order() {
            let (info, name) = (&program.shader.globals[global], out.globals[&global].clone());
            out.origin = info.origin;
            if info.built_in.is_some_and(|it| SUBGROUP_BUILT_INS.contains(&it)) {
                enable_subgroups(out);
                let is_flat = program.shader.entry.workgroup_size[1..] == [1, 1];
                let is_index = matches!(info.built_in, Some(BuiltIn::SubgroupId | BuiltIn::SubgroupLocalInvocationId));
                if is_index && !is_flat && program.options.is_for(Profile::Naga) {
                    out.refuse_in_profile::<()>(
                        "this built-in for naga, in a workgroup of several dimensions",
                        USE_WEBGPU,
                    );
                }
            }
            let Some((space, ty)) = program.pointee(program.resource_type(global)) else {
                images::declare(out, global);
                continue;
            };
            let declarator = out.declarator(ty, &name);
            match space {
                Space::Input if !out.is_used_by_callees(global) => {}
                Space::Input | Space::Private => {
                    let value = out.initial_value(info.initializer.filter(|&it| program.bits(it) != Some(0)));
                    out.code_line(&format!("var<private> {declarator}{value};"));
                }
                Space::Workgroup => out.line(format!("var<workgroup> {declarator};")),
                Space::Uniform | Space::PushConstant => {
                    declare_resource(out, global, false, &format!("<uniform> {declarator}"))
                }
                Space::Storage => {
                    let access = if program.buffers[&global].access.writes { "read_write" } else { "read" };
                    declare_resource(out, global, false, &format!("<storage, {access}> {declarator}"));
                }
                _ => out.refuse("an output of a compute shader"),
            }
        }
    }

    fn preamble(&self, out: &mut Writer) -> String {
        out.features.iter().rev().map(|line| format!("{line}\n")).collect()
    }
}

/// `rest` follows `var`.
fn declare_resource(out: &mut Writer, global: GlobalId, sampler: bool, rest: &str) {
    if out.program.descriptor_count(global).is_some() {
        return out.refuse("an array of resources");
    }
    let slot = out.bindings.slot(global, sampler);
    out.line(format!("@group({}) @binding({}) var{rest};", slot.group, slot.index));
}

fn barrier(out: &mut Writer, execution: Option<Scope>, order: MemoryOrder) -> Code {
    let classes = [
        (Semantics::UniformMemory, "storage"),
        (Semantics::ImageMemory, "texture"),
        (Semantics::WorkgroupMemory, "workgroup"),
    ];
    let mut calls: Vec<_> =
        classes.iter().filter(|class| order.semantics.intersects(class.0)).map(|class| class.1).collect();
    match execution {
        Some(Scope::Workgroup) => {}
        None if calls.is_empty() => return Code::default(),
        None => return out.refuse("a memory barrier that is not also a barrier of the workgroup"),
        Some(scope) => return out.refuse(format!("a barrier at {scope:?} scope")),
    }
    calls.retain(|&class| class != "texture" || !out.bindings.uses.written.is_empty());
    let last = calls.pop().unwrap_or("workgroup");
    calls.iter().for_each(|class| out.line(format!("{class}Barrier();")));
    format!("{last}Barrier()").into()
}
