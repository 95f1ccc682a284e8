//! Splits each input or output struct into a variable for each member, with its own location or built-in.
//!
//! Stages match by location, so nothing changes for the pipeline, and `gl_PerVertex` needs no special care.

use rustc_hash::FxHashMap;
use spirkit_ir::{ConstantValue, Edit, Editor, Global, GlobalId, LayoutShape, Op, Shader, Space, Type, TypeId, Value};
use spirkit_spirv::{BuiltIn, Decoration};

use crate::refusal::{Result, refuse};

type Members = FxHashMap<GlobalId, Vec<GlobalId>>;

pub fn run(shader: &mut Shader) -> Result {
    let mut members = Members::default();
    let (mut pending, mut kept): (Vec<_>, _) = (shader.globals.handles().rev().collect(), Vec::new());
    while let Some(global) = pending.pop() {
        match split(shader, global) {
            Some(parts) => {
                pending.extend(parts.iter().rev());
                members.insert(global, parts);
            }
            None => kept.push(global),
        }
    }
    if members.is_empty() {
        return Ok(());
    }
    shader.try_edit_each(|editor| {
        editor.try_rewrite(|editor, _, inst| {
            if !inst.args.iter().any(|&arg| parts(editor, &members, arg).is_some()) {
                return Ok(Edit::Keep);
            }
            let (mut base, mut indices) = (inst.args[0], &inst.args[1..]);
            Ok(match inst.op {
                Op::Access => {
                    while let (Some(parts), [first, rest @ ..]) = (parts(editor, &members, base), indices) {
                        (base, indices) = (editor.global(parts[editor.bits(*first).unwrap_or(0) as usize]), rest);
                    }
                    Edit::Replace(editor.access(base, indices))
                }
                Op::Load(_) => Edit::Replace(load(editor, &members, base)),
                Op::Store(_) => {
                    store(editor, &members, base, inst.args[1]);
                    Edit::Remove
                }
                _ => return refuse("this use of a whole input or output block", inst.origin),
            })
        })
    })?;
    shader.note_used_globals();
    let is_needed = |info: &Global| info.used || info.built_in.is_none() || info.initializer.is_some();
    kept.retain(|&global| is_needed(&shader.globals[global]));
    shader.retain_globals(&kept);
    Ok(())
}

fn split(shader: &mut Shader, global: GlobalId) -> Option<Vec<GlobalId>> {
    let whole = shader.globals[global].clone();
    let (space @ (Space::Input | Space::Output), layout) = shader.pointee(whole.ty)? else { return None };
    let layout = shader.layouts[layout].clone();
    let (LayoutShape::Struct { members, .. }, Type::Struct { members: named, .. }) =
        (layout.shape, shader.types[layout.ty].clone())
    else {
        return None;
    };
    let mut location = whole.decorations.value(Decoration::Location);
    let parts = members.into_iter().zip(named).enumerate().map(|(at, (member, named))| {
        let mut decorations = member.decorations;
        match decorations.value(Decoration::Location) {
            None => decorations.0.extend(location.map(|location| (Decoration::Location, vec![location]))),
            own => location = own,
        }
        decorations.0.extend(whole.decorations.0.iter().filter(|(it, _)| *it != Decoration::Location).cloned());
        location = location.map(|location| location.saturating_add(locations(shader, named.ty)));
        let initializer = whole.initializer.map(|constant| match &shader.constants[constant].value {
            ConstantValue::Composite(parts) => parts[at],
            _ => shader.zero(named.ty),
        });
        let member_name = named.name.unwrap_or_else(|| format!("m{at}"));
        let part = Global {
            name: Some(whole.name.as_ref().map_or(member_name.clone(), |name| format!("{name}_{member_name}"))),
            ty: shader.types.intern(Type::Pointer { space, layout: member.layout }),
            built_in: decorations.value(Decoration::BuiltIn).map(BuiltIn),
            initializer,
            decorations,
            ..whole.clone()
        };
        shader.globals.push(part)
    });
    Some(parts.collect())
}

/// How many locations a type takes.
pub fn locations(shader: &Shader, ty: TypeId) -> u32 {
    match &shader.types[ty] {
        Type::Vector { scalar, size } => 1 + u32::from(scalar.bits == 64 && *size > 2),
        Type::Matrix { scalar, columns, rows } => u32::from(*columns) << u32::from(scalar.bits == 64 && *rows > 2),
        Type::Array { element, length, .. } => length.saturating_mul(locations(shader, *element)),
        Type::Struct { members, .. } => members.iter().fold(0, |sum, it| sum.saturating_add(locations(shader, it.ty))),
        _ => 1,
    }
}

/// A variable's name. A built-in is called as in WGSL, whatever its compiler called it.
pub fn name(global: &Global) -> Option<String> {
    let Some(built_in) = global.built_in else { return global.name.clone() };
    let mut name = String::new();
    for (at, letter) in built_in.to_string().trim_end_matches("KHR").trim_end_matches("EXT").char_indices() {
        if at > 0 && letter.is_ascii_uppercase() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    Some(name.replace("subgroup_local_", "subgroup_"))
}

fn parts<'m>(editor: &Editor, members: &'m Members, pointer: Value) -> Option<&'m Vec<GlobalId>> {
    members.get(&editor.function.as_global(pointer)?)
}

fn load(editor: &mut Editor, members: &Members, pointer: Value) -> Value {
    let (Some(parts), Some((_, ty))) =
        (parts(editor, members, pointer), editor.shader.pointee_type(editor.ty(pointer)))
    else {
        return editor.load(pointer);
    };
    let load_part = |&part| {
        let part = editor.global(part);
        load(editor, members, part)
    };
    let values: Vec<_> = parts.iter().map(load_part).collect();
    editor.emit(Op::Construct, ty, &values)
}

fn store(editor: &mut Editor, members: &Members, pointer: Value, value: Value) {
    let Some(parts) = parts(editor, members, pointer) else { return editor.store(pointer, value) };
    for (&part, at) in parts.iter().zip(0..) {
        let (part, value) = (editor.global(part), editor.extract(value, at));
        store(editor, members, part, value);
    }
}
