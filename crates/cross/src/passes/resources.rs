//! Removes the globals that are no part of the entry point, and names the buffers that have no name.

use rustc_hash::FxHashSet;
use spirkit_ir::{GlobalId, Member, Shader, Space, Type};
use spirkit_spirv::{Decoration, ExecutionModel};

use super::memory::WRAPPED;
use crate::refusal::{Result, refuse};

/// What the entry point never uses is still part of its interface, unless it is a built-in or is in another's place.
/// `shares_bindings` says whether two resources may be declared on one binding.
pub fn select(shader: &mut Shader, shares_bindings: bool) -> Result {
    shader.note_used_globals();
    let is_compute = shader.entry.stage == ExecutionModel::GLCompute;
    // Push constants are at `Some(None)`.
    let place = |global: GlobalId| match shader.globals[global].binding {
        Some(_) if shares_bindings => None,
        Some(binding) => Some(Some(binding)),
        None if shader.space(global) == Some(Space::PushConstant) => Some(None),
        None => None,
    };
    let used = shader.globals.iter().filter(|(_, info)| info.used);
    let mut taken: FxHashSet<_> = used.filter_map(|(global, _)| place(global)).collect();
    let mut kept = Vec::new();
    for (global, info) in shader.globals.iter() {
        let space = shader.space(global);
        let is_kept = match space {
            Some(Space::Input)
                if info.used
                    && is_compute
                    && info.built_in.is_none()
                    && !shader.pointee(info.ty).is_some_and(|(_, layout)| shader.layouts[layout].is_block()) =>
            {
                return refuse("an input of a compute shader that is not a built-in", info.origin);
            }
            Some(Space::Output) if info.used && is_compute => {
                return refuse("an output of a compute shader", info.origin);
            }
            _ if info.used => true,
            Some(Space::Output) => !is_compute && (info.initializer.is_some() || info.built_in.is_none()),
            Some(Space::Input) => !is_compute && info.decorations.has(Decoration::Location),
            Some(Space::Private | Space::Workgroup) => false,
            _ => place(global).is_none_or(|place| taken.insert(place)),
        };
        if is_kept {
            kept.push(global);
        }
    }
    shader.retain_globals(&kept);
    Ok(())
}

/// Names each block's variable after its one array, or else after its type.
pub fn name_blocks(shader: &mut Shader) {
    for global in shader.globals.handles() {
        if shader.globals[global].name.is_none() {
            shader.globals[global].name = array_name(shader, global).or_else(|| type_name(shader, global));
        }
    }
}

fn block(shader: &Shader, global: GlobalId) -> Option<&Type> {
    Some(&shader.types[shader.pointee_type(shader.resource_type(global))?.1])
}

fn array_name(shader: &Shader, global: GlobalId) -> Option<String> {
    let Type::Struct { members, .. } = block(shader, global)? else { return None };
    let [Member { name: Some(name), ty }] = &members[..] else { return None };
    if name != WRAPPED && matches!(shader.types[*ty], Type::RuntimeArray { .. }) { Some(name.clone()) } else { None }
}

/// Tint names a block after its variable.
pub fn tint_name(shader: &Shader, global: GlobalId) -> Option<String> {
    let Type::Struct { name, .. } = block(shader, global)? else { return None };
    Some(name.as_ref()?.split_once("_block")?.0.into())
}

pub fn type_name(shader: &Shader, global: GlobalId) -> Option<String> {
    let Type::Struct { name: Some(name), .. } = block(shader, global)? else { return None };
    let lower = if name.chars().any(char::is_lowercase) { 1 } else { name.len() };
    let named = name.char_indices().map(|(at, letter)| if at < lower { letter.to_ascii_lowercase() } else { letter });
    Some(tint_name(shader, global).unwrap_or_else(|| named.collect()))
}

/// For a target that numbers each descriptor: fixes the length of each array of them at its default.
pub fn fix_lengths(shader: &mut Shader, warnings: &mut crate::refusal::Warnings) {
    let mut changed = Vec::new();
    for global in shader.globals.handles() {
        let info = &mut shader.globals[global];
        if let Type::Descriptors { element, count: Some(count), symbolic: Some(_) } = shader.types[info.ty] {
            warnings.add(format!("keeps this array at its default length of {count}"), info.origin);
            info.ty = shader.types.intern(Type::Descriptors { element, count: Some(count), symbolic: None });
            changed.push(global);
        }
    }
    super::globals::retype(shader, changed);
}
