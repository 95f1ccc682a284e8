//! Supplies the inputs that a target lacks and that can be computed.

use rustc_hash::FxHashMap;
use spirkit_ir::{Editor, Shader, TypeId, Value};
use spirkit_spirv::BuiltIn;

use super::globals::{private_twin, redirect};
use super::{interface, subgroups, varyings};
use crate::refusal::Warnings;

/// Makes each a private variable which the entry point sets.
pub fn compute_missing(shader: &mut Shader, has: impl Fn(BuiltIn) -> bool, warnings: &mut Warnings) {
    let mut moves = FxHashMap::default();
    shader.edit(shader.entry.function, |editor| {
        editor.prepend(editor.function.body, |editor| {
            for global in editor.shader.globals.handles() {
                let info = editor.shader.globals[global].clone();
                let (Some(built_in), Some((_, ty))) = (info.built_in, editor.shader.pointee_type(info.ty)) else {
                    continue;
                };
                editor.origin = info.origin;
                if has(built_in) {
                    continue;
                }
                let Some(value) = value(editor, built_in, ty) else { continue };
                if matches!(built_in, BuiltIn::SubgroupId | BuiltIn::NumSubgroups) {
                    warnings
                        .add(format!("has no {built_in}, so subgroups are taken to be full and in order"), info.origin);
                }
                let twin = private_twin(editor.shader, global, interface::name(&info));
                let (pointer, value) = (editor.global(twin), editor.bitcast(value, ty));
                editor.store(pointer, value);
                moves.insert(global, twin);
            }
        });
    });
    if !moves.is_empty() {
        shader.edit_each(|editor| redirect(editor, &moves));
        varyings::remove(shader, &moves.into_keys().collect::<Vec<_>>());
    }
}

/// An API without these built-ins has one device, and shades each pixel once.
fn value(editor: &mut Editor, built_in: BuiltIn, ty: TypeId) -> Option<Value> {
    editor.shader.types[ty].components().filter(|(scalar, _)| scalar.is_integer())?;
    match built_in {
        BuiltIn::DeviceIndex | BuiltIn::ShadingRateKHR => Some(editor.splat(ty, 0)),
        BuiltIn::FragSizeEXT | BuiltIn::FragInvocationCountEXT => Some(editor.splat(ty, 1)),
        _ => subgroups::built_in_value(editor, built_in, ty),
    }
}
