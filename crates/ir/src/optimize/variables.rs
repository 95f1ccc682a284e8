//! How a function uses each of its locals.

use rustc_hash::FxHashSet;

use crate::{Editor, Function, InstId, LocalId, Op, Shader, Type, Value};

#[derive(Clone, Copy, Default)]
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
    stores: u32,
    last_store: Option<InstId>,
}

/// By local.
pub(super) fn usages(shader: &Shader, function: &Function) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); function.locals.len()];
    if usages.is_empty() {
        return usages;
    }
    let local_of = |pointer| function.as_local(function.root(pointer));
    for block in function.live_blocks().into_iter().map(|block| &function.blocks[block]) {
        for &id in &block.insts {
            for (at, &pointer) in function.insts[id].args.iter().enumerate() {
                if let Some(local) = local_of(pointer) {
                    usages[local.index()].note(shader, function, pointer, (at == 0).then_some(id));
                }
            }
        }
        for &pointer in block.terminator.values() {
            if let Some(local) = local_of(pointer) {
                usages[local.index()].note(shader, function, pointer, None);
            }
        }
    }
    usages
}

impl Usage {
    /// Adds a use of a pointer into the variable. `user` is the instruction, if the pointer is its first operand.
    fn note(&mut self, shader: &Shader, function: &Function, pointer: Value, user: Option<InstId>) {
        let (is_whole, inst) = (function.as_local(pointer).is_some(), user.map(|id| &function.insts[id]));
        self.is_used = true;
        if inst.is_some_and(|inst| matches!(inst.op, Op::Store(_))) {
            self.stores += 1;
            self.last_store = user;
        }
        match inst {
            Some(inst) if inst.op == Op::Access => {
                self.is_indexed = true;
                self.is_indexed_freely |= is_whole && inst.args.len() == 1;
                let steps = shader.indexed_types(function, inst).into_iter().zip(&inst.args[1..]);
                for (at, (ty, &index)) in steps.enumerate() {
                    if fixed_index(shader, function, &shader.types[ty], index).is_none() {
                        self.is_indexed_freely |= is_whole && at == 0;
                        self.has_free_path |= !matches!(shader.types[ty], Type::Vector { .. });
                    }
                }
            }
            Some(inst) if matches!(inst.op, Op::Load(access) | Op::Store(access) if !access.volatile) => {}
            Some(inst) if matches!(&inst.op, Op::Debug(binding) if binding.in_memory) => {}
            _ if is_whole => self.escapes = true,
            _ => self.part_escapes = true,
        }
    }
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
        let Usage { stores: 1, last_store: Some(store), escapes: false, part_escapes: false, .. } = usage else {
            continue;
        };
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
    if !hoisted.is_empty() {
        function.remove_insts(&hoisted);
    }
}
