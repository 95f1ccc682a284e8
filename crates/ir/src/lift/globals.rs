//! Module-scope variables.

use rustc_hash::FxHashSet;
use spirkit_spirv::{Decoration, Id, Inst, InstIndex, Op, StorageClass};

use super::{Lifter, other_decorations};
use crate::error::{Locate, Result, malformed};
use crate::verify::{check_global, is_resource};
use crate::{Binding, Global, GlobalId, Origin, ValueDef};

impl<'m> Lifter<'m> {
    pub(super) fn used_global(&mut self, inst: Inst<'m>, id: Id) -> Result<GlobalId> {
        if let Some(&global) = self.globals.get(id) {
            return Ok(global);
        }
        let global = Global { used: true, ..self.new_global(inst, id).at(inst)? };
        let global = self.shader.globals.push(global);
        self.globals.insert(id, global);
        Ok(global)
    }

    fn new_global(&mut self, inst: Inst<'m>, id: Id) -> Result<Global> {
        let ty = self.variable_type(inst)?;
        let binding = if is_resource(&self.shader.types[ty]) { Binding::of(self.module, id) } else { None };
        let mut decorations = other_decorations(self.module.decorations(id));
        decorations.0.retain(|&(decoration, _)| decoration != Decoration::BuiltIn);
        if let Some(feedback) = self.module.decoration(id, Decoration::Offset) {
            decorations.push(Decoration::Offset, &[feedback.literal()]);
        }
        let line = self.module.get(InstIndex(inst.index().0.wrapping_sub(1))).and_then(|before| self.line(before));
        let global = Global {
            name: self.source_name(id).or_else(|| self.name(id)),
            ty,
            binding,
            built_in: self.module.decoration(id, Decoration::BuiltIn).map(|it| it.value()),
            initializer: inst.ids_from(1).next().map(|id| self.constant(id)).transpose()?,
            decorations,
            used: false,
            origin: Origin { instruction: inst.index().0, line: line.flatten(), call: None },
        };
        check_global(&self.shader, &global)?;
        Ok(global)
    }

    pub(super) fn variable_type(&mut self, variable: Inst<'m>) -> Result<crate::TypeId> {
        let pointer = self.def(variable.result_type().unwrap_or_default())?;
        let ty = self.value_type(variable)?;
        if pointer.op() != Op::TypePointer || pointer.literal(0) != variable.literal(0) {
            return Err(malformed("a variable's type must be a pointer into its storage class"));
        }
        Ok(ty)
    }

    /// Some producers declare a variable for the result of a function that has none.
    pub(super) fn points_to_void(&self, variable: Inst<'m>) -> bool {
        let pointer = variable.result_type().and_then(|ty| self.module.def(ty));
        pointer.and_then(|pointer| self.module.def(pointer.id(1))).is_some_and(|pointee| pointee.op() == Op::TypeVoid)
    }

    /// Adds the unused variables of the interface, gives every resource a binding, and restores the module's order.
    pub(super) fn complete_globals(&mut self, entry: Inst<'m>) {
        let interface: FxHashSet<Id> = entry.ids_from(2).collect();
        for inst in self.module.globals().filter(|inst| inst.op() == Op::Variable) {
            let id = inst.result().unwrap_or_default();
            let is_wanted = match inst.value(0) {
                StorageClass::Input | StorageClass::Output => interface.contains(&id),
                // Its initializer also sets the blocks that alias it.
                StorageClass::Workgroup => interface.contains(&id) && inst.ids_from(1).next().is_some(),
                class => class != StorageClass::Private,
            };
            if is_wanted
                && self.globals.get(id).is_none()
                && let Ok(global) = self.new_global(inst, id)
            {
                self.shader.globals.push(global);
            }
        }
        let shader = &mut self.shader;
        let moved = shader.globals.sort_by_key(|_, global| global.origin.instruction);
        for value in shader.functions.values_mut().flat_map(|function| function.values.values_mut()) {
            if let ValueDef::Global(global) = &mut value.def {
                *global = moved[global.index()];
            }
        }
        self.bind_resources();
    }

    /// Modules made for OpenGL may leave bindings out.
    pub(super) fn bind_resources(&mut self) {
        let shader = &mut self.shader;
        let taken: FxHashSet<Binding> = shader.globals.iter().filter_map(|(_, global)| global.binding).collect();
        let mut free = (0..).map(|binding| Binding { set: 0, binding }).filter(|binding| !taken.contains(binding));
        for global in shader.globals.values_mut().filter(|global| is_resource(&shader.types[global.ty])) {
            global.binding = global.binding.or_else(|| free.next());
        }
    }
}
