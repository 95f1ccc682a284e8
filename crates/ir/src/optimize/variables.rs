//! How a function uses each of its locals.

use rustc_hash::FxHashSet;

use crate::{Editor, Function, InstId, LocalId, Op, Shader, Type, Value};

#[derive(Clone, Default)]
pub(super) struct Usage {
    pub is_used: bool,
    /// Whether a pointer to the whole of it goes anywhere but to a load, a store or an access chain.
    pub escapes: bool,
    /// The same for a pointer to a part.
    pub part_escapes: bool,
    pub is_indexed: bool,
    /// Whether its first index may be anything but a constant in range.
    pub is_indexed_freely: bool,
    /// The same for any index, other than one that picks a vector's component.
    pub has_free_path: bool,
    pub stores: Vec<InstId>,
}

/// By local.
pub(super) fn usages(shader: &Shader, function: &Function) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); function.locals.len()];
    if usages.is_empty() {
        return usages;
    }
    function.visit_uses(|pointer, user| {
        let Some(local) = function.as_local(function.root(pointer)) else { return };
        let (usage, is_whole) = (&mut usages[local.index()], function.as_local(pointer).is_some());
        usage.is_used = true;
        match user {
            Some((inst, 0)) if inst.op == Op::Access => {
                usage.is_indexed = true;
                usage.is_indexed_freely |= is_whole && inst.args.len() == 1;
                for (at, (ty, &index)) in
                    shader.indexed_types(function, inst).into_iter().zip(&inst.args[1..]).enumerate()
                {
                    if fixed_index(shader, function, &shader.types[ty], index).is_none() {
                        usage.is_indexed_freely |= is_whole && at == 0;
                        usage.has_free_path |= !matches!(shader.types[ty], Type::Vector { .. });
                    }
                }
            }
            Some((inst, 0)) if matches!(inst.op, Op::Load(access) | Op::Store(access) if !access.volatile) => {}
            Some((inst, 0)) if matches!(&inst.op, Op::Debug(binding) if binding.in_memory) => {}
            _ if is_whole => usage.escapes = true,
            _ => usage.part_escapes = true,
        }
    });
    for id in function.live_insts().filter(|&id| matches!(function.insts[id].op, Op::Store(_))) {
        if let Some(local) = function.as_local(function.root(function.insts[id].args[0])) {
            usages[local.index()].stores.push(id);
        }
    }
    usages
}

/// An index into a `ty`, if it is a constant that is in range however the shader is specialised.
pub(super) fn fixed_index(shader: &Shader, function: &Function, ty: &Type, index: Value) -> Option<u32> {
    if matches!(ty, Type::Array { symbolic: Some(_), .. } | Type::CooperativeMatrix { .. }) {
        return None;
    }
    let index = shader.fixed_bits(function.as_constant(index)?)?;
    (index < ty.part_count()?.into()).then_some(index as u32)
}

/// A table whose only store is of a constant gets that as its initialiser. Before the store it was undefined.
pub(super) fn hoist_initializers(editor: &mut Editor) {
    let (function, mut hoisted) = (&mut *editor.function, FxHashSet::default());
    for (index, usage) in usages(editor.shader, function).into_iter().enumerate() {
        let (&[store], false) = (&usage.stores[..], usage.escapes || usage.part_escapes) else { continue };
        let (local, args) = (LocalId::from_index(index), &function.insts[store].args);
        if let Some(constant) = function.as_constant(args[1])
            && function.as_local(args[0]).is_some()
            && function.locals[local].initializer.is_none()
            && editor.shader.is_fixed(constant)
            && !editor.shader.is_undefined(constant)
        {
            function.locals[local].initializer = Some(constant);
            hoisted.insert(store);
        }
    }
    function.remove_insts(&hoisted);
}
