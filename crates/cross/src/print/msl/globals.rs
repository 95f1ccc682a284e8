//! Metal has no globals. The kernel takes or declares them, and each function is passed those that it uses.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{FunctionId, GlobalId, Space, Type};

use super::{BUFFER_SIZES, images};
use crate::ResourceKind;
use crate::bindings::Class;
use crate::print::Writer;

pub fn address_space(out: &Writer, global: GlobalId) -> &'static str {
    match (out.program.space(global), out.program.buffers.get(&global).map(|buffer| buffer.access)) {
        (Some(Space::Storage), Some(access)) if !access.writes => "const device",
        (Some(Space::Storage), Some(access)) if access.coherent && out.bindings.uses.has_device_fence => {
            "coherent(device) device"
        }
        (Some(Space::Storage), _) => "device",
        (Some(Space::Uniform | Space::PushConstant), _) => "constant",
        (Some(Space::Workgroup), _) => "threadgroup",
        _ => "thread",
    }
}

/// The kernel's parameters for what the host binds. A buffer that shares a binding is added to `locals` instead.
pub fn resource_parameters(out: &mut Writer, locals: &mut Vec<String>) -> Vec<String> {
    let (program, mut resources) = (out.program, out.bindings.placed.clone());
    resources.sort_by_key(|placed| (Class::of(&program.options, placed.kind), placed.slot));
    let (mut params, mut buffers) = (Vec::new(), FxHashMap::default());
    for placed in resources {
        if let Some(global) = placed.global.filter(|global| program.buffers.contains_key(global)) {
            let first = *buffers.entry(placed.slot).or_insert(global);
            if first != global {
                locals.push(alias(out, global, first));
                continue;
            }
        }
        let declarator = match placed.global {
            Some(global) => parameter(out, global, placed.kind == ResourceKind::Sampler).1,
            None => format!("constant uint* {BUFFER_SIZES}"),
        };
        let table = match Class::of(&program.options, placed.kind) {
            Class::Sampler => "sampler",
            Class::Texture => "texture",
            _ => "buffer",
        };
        params.push(format!("{declarator} [[{table}({})]]", placed.slot.map_or(0, |slot| slot.index)));
    }
    params
}

/// The declaration of a private or workgroup variable.
pub fn kernel_variable(out: &mut Writer, global: GlobalId) -> Option<String> {
    let (info, name) = (&out.program.shader.globals[global], out.globals[&global].clone());
    match out.program.pointee(info.ty)? {
        (Space::Workgroup, ty) => Some(format!("threadgroup {};", out.declarator(ty, &name))),
        (Space::Private, ty) => Some(format!("{}{};", out.declarator(ty, &name), out.initial_value(info.initializer))),
        (Space::Output, _) => out.refuse("an output of a compute shader"),
        _ => None,
    }
}

/// The type that a buffer or a variable is reached through, less its `*` or `&`, and whether it is a pointer.
fn target(out: &mut Writer, global: GlobalId) -> (String, bool) {
    let ty = out.program.resource_type(global);
    let ty = out.program.pointee(ty).map_or(ty, |(_, ty)| ty);
    let (name, is_pointer) = match *out.shape(ty) {
        _ if out.program.buffers.get(&global).is_some_and(|buffer| buffer.is_bytes) => ("uchar".into(), true),
        Type::RuntimeArray { element } => (out.type_name(element), true),
        _ => (out.type_name(ty), false),
    };
    let space = address_space(out, global);
    (if name.ends_with('*') { format!("{name} {space}") } else { format!("{space} {name}") }, is_pointer)
}

/// The name and the declarator with which a global, or its sampler half, is passed.
pub fn parameter(out: &mut Writer, global: GlobalId, sampler: bool) -> (String, String) {
    let name = out.samplers.get(&global).filter(|_| sampler).unwrap_or(&out.globals[&global]).clone();

    let declarator =
        match (out.program.pointee(out.program.resource_type(global)), out.program.descriptor_count(global)) {
            (None, None) => format!("{} {name}", images::type_name(out, global, sampler)),
            (None, Some(Some(count))) => format!("array<{}, {count}> {name}", images::type_name(out, global, sampler)),
            (_, Some(_)) => out.refuse("an array of buffers, or one of resources that has no length"),
            (Some((Space::Input, ty)), _) => out.declarator(ty, &name),
            _ => match target(out, global) {
                (ty, true) => format!("{ty}* {name}"),
                (ty, false) => format!("{ty}& {name}"),
            },
        };
    (name, declarator)
}

/// Declares a buffer that shares the memory of the `first` on its binding.
fn alias(out: &mut Writer, global: GlobalId, first: GlobalId) -> String {
    let start = format!("{}{}", if target(out, first).1 { "" } else { "&" }, out.globals[&first]);
    let (declarator, (ty, is_pointer)) = (parameter(out, global, false).1, target(out, global));
    format!("{declarator} = {}({ty}*){start};", if is_pointer { "" } else { "*" })
}

/// The name and the declarator of each global that a function is passed.
pub fn passed_globals(out: &mut Writer, function: FunctionId) -> Vec<(String, String)> {
    let (globals, mut passed) = (out.summaries[function].globals.clone(), Vec::new());
    for &global in &globals {
        passed.push(parameter(out, global, false));
        if out.samplers.contains_key(&global) && out.bindings.find(global, true).is_some() {
            passed.push(parameter(out, global, true));
        }
    }
    if globals.iter().any(|global| out.bindings.uses.measured.contains(global)) {
        passed.push((BUFFER_SIZES.into(), format!("constant uint* {BUFFER_SIZES}")));
    }
    // Two variables for one built-in share a name.
    let mut seen = FxHashSet::default();
    passed.retain(|(name, _)| seen.insert(name.clone()));
    passed
}
