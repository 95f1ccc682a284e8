//! Scalar replacement: a struct or an array whose parts are named by constants becomes a variable for each part.

use rustc_hash::FxHashMap;
use spirkit_spirv::Decoration;

use super::variables::{Usage, usages};
use crate::{DebugBinding, Edit, Editor, Inst, InstId, LayoutShape, Local, LocalId, Op, Space, Type, Value, ValueDef};

/// An aggregate with more parts stays whole, since each load or store of all of it would become one for each part.
const MOST_PARTS: u32 = 128;

/// Parts that are aggregates are split in turn, to this depth in one run.
const MOST_LEVELS: usize = 8;

/// Says whether anything was split. `known` is kept up to date.
pub(super) fn split_aggregates(editor: &mut Editor, known: &mut Vec<Usage>) -> bool {
    let mut levels = 0;
    while levels < MOST_LEVELS && split_one_level(editor, known) {
        *known = usages(editor.shader, editor.function);
        levels += 1;
    }
    levels > 0
}

fn split_one_level(editor: &mut Editor, usages: &[Usage]) -> bool {
    let mut parts = FxHashMap::default();
    for (local, usage) in editor.function.locals.handles().zip(usages) {
        if usage.is_indexed && !usage.is_indexed_freely && !usage.escapes {
            parts.extend(declare_parts(editor, local).map(|declared| (local, declared)));
        }
    }
    if parts.is_empty() {
        return false;
    }
    editor.rewrite(|editor, id, inst| {
        match inst.args.first().and_then(|&first| parts.get(&editor.function.as_local(first)?)) {
            Some(parts) => use_parts(editor, id, inst, parts),
            None => Edit::Keep,
        }
    });
    true
}

fn declare_parts(editor: &mut Editor, local: LocalId) -> Option<Vec<Value>> {
    let whole = editor.function.locals[local].clone();
    let (_, layout) = editor.shader.pointee(whole.ty)?;
    let ty = editor.shader.layouts[layout].ty;
    let count = editor.shader.part_count(ty);
    let is_fixed = whole.initializer.is_none_or(|constant| editor.shader.constants[constant].symbol.is_none());
    if !editor.shader.is_aggregate(ty) || count > MOST_PARTS || !is_fixed {
        return None;
    }
    let declare = |index: u32| {
        let (mut decorations, mut suffix) = (whole.decorations.clone(), format!("[{index}]"));
        if let (Type::Struct { members, .. }, LayoutShape::Struct { members: layouts, .. }) =
            (&editor.shader.types[ty], &editor.shader.layouts[layout].shape)
        {
            suffix = format!(".{}", members[index as usize].name.clone().unwrap_or_else(|| index.to_string()));
            let relaxed = Decoration::RelaxedPrecision;
            if layouts[index as usize].decorations.has(relaxed) && !decorations.has(relaxed) {
                decorations.push(relaxed, &[]);
            }
        }
        let (layout, _) = editor.shader.part_layout(layout, Some(index.into()));
        let ty = editor.shader.types.intern(Type::Pointer { space: Space::Function, layout });
        let initializer = whole.initializer.and_then(|constant| editor.shader.constant_part(constant, index));
        let name = whole.name.as_ref().map(|name| format!("{name}{suffix}"));
        let part = editor.function.locals.push(Local { name, ty, initializer, decorations, origin: whole.origin });
        editor.function.add_value(ty, ValueDef::Local(part))
    };
    Some((0..count).map(declare).collect())
}

fn use_parts(editor: &mut Editor, id: InstId, inst: &Inst, parts: &[Value]) -> Edit {
    match &inst.op {
        Op::Access => {
            let part = parts[editor.bits(inst.args[1]).unwrap_or(0) as usize];
            if inst.args.len() == 2 {
                return Edit::Replace(part);
            }
            editor.function.insts[id].args = [part].iter().chain(&inst.args[2..]).copied().collect();
            return Edit::Keep;
        }
        Op::Load(_) => {
            let loaded: Vec<_> = parts.iter().map(|&part| editor.load(part)).collect();
            return Edit::Replace(editor.emit(Op::Construct, editor.ty(inst.results[0]), &loaded));
        }
        Op::Debug(binding) => {
            for (&part, index) in parts.iter().zip(0..) {
                let path = binding.path.iter().copied().chain([index]).collect();
                editor.effect(Op::Debug(DebugBinding { path, ..binding.clone() }), &[part]);
            }
        }
        _ => {
            for (&part, index) in parts.iter().zip(0..) {
                let value = editor.emit(Op::Extract(vec![index]), editor.pointee(part), &[inst.args[1]]);
                editor.store(part, value);
            }
        }
    }
    Edit::Remove
}
