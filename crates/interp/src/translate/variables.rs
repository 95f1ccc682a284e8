//! Gives each variable its number, its memory and its first contents.

use std::ops::Range;
use std::rc::Rc;

use spirkit_ir::scalar::expand_built_in;
use spirkit_ir::{
    ConstantId, ConstantValue, Global, GlobalId, LayoutId, Local, Origin, Space, Type, TypeId, WorkgroupLayout,
};

use super::memory::{IN_BOTH_HALVES, Pointer};
use super::{CELL, Lowered, Result, Translator};
use crate::Kind;
use crate::probe::{SourceId, UndefinedSource};
use crate::program::{Cells, Input, Reg, Step, Storage, Variable};

/// The values that private variables are known to hold since the last jump, which saves copying them out again.
#[derive(Default)]
pub(super) struct KnownCells {
    values: Vec<Option<(usize, Reg)>>,
    age: usize,
}

impl KnownCells {
    pub fn forget(&mut self) {
        self.age += 1;
    }

    pub fn get(&self, cell: Reg) -> Option<Reg> {
        self.values[cell.index()].filter(|&(age, _)| age == self.age).map(|(_, value)| value)
    }

    pub fn set(&mut self, cell: Reg, value: Reg) {
        self.values[cell.index()] = Some((self.age, value));
    }
}

/// What globals and locals have in common.
struct Declaration {
    name: String,
    ty: TypeId,
    initializer: Option<ConstantId>,
    origin: Origin,
}

impl Translator<'_> {
    pub(super) fn declare_globals(&mut self) -> Result<()> {
        let workgroup = WorkgroupLayout::of(self.shader);
        self.program.workgroup_bytes = workgroup.bytes;
        for (id, global) in self.shader.globals.iter() {
            if global.used || workgroup.variables.contains_key(&id) {
                self.origin = global.origin;
                let lowered = self.declare_global(id, global, &workgroup)?;
                if self.probing.statements {
                    self.program.map.globals.push((id, self.program.variables.len()));
                }
                self.globals.insert(id, lowered);
            }
        }
        Ok(())
    }

    /// Empty for a block whose members stand alone in the source.
    fn global_name(&self, global: &Global) -> String {
        let has_named_members = |(_, layout): (_, LayoutId)| {
            matches!(&self.shader.types[self.shader.layouts[layout].ty], Type::Struct { members, .. }
                if members.iter().all(|member| member.name.as_ref().is_some_and(|name| !name.is_empty())))
        };
        match (global.name.clone().filter(|name| !name.is_empty()), global.binding) {
            (Some(name), _) => name,
            _ if self.shader.pointee(global.ty).is_some_and(has_named_members) => String::new(),
            (None, Some(binding)) => format!("(set {}, binding {})", binding.set, binding.binding),
            (None, None) => UNNAMED.to_owned(),
        }
    }

    pub(super) fn add_variable(&mut self, name: String, storage: Storage, unset: Option<SourceId>) -> usize {
        self.program.variables.push(Variable { name, storage, unset });
        self.program.variables.len()
    }

    fn declare_global(&mut self, id: GlobalId, global: &Global, workgroup: &WorkgroupLayout) -> Result<Lowered> {
        let name = self.global_name(global);
        let declaration = Declaration { name, ty: global.ty, initializer: global.initializer, origin: global.origin };
        let pointer = match self.shader.pointee(global.ty) {
            None => return Ok(self.declare_handle(id, declaration)),
            Some((Space::Workgroup, layout)) => self.declare_workgroup(declaration, layout, &workgroup.variables[&id]),
            Some((Space::Input, layout)) if let Some(built_in) = global.built_in => {
                let pointer = self.declare_private(declaration, layout)?;
                let words = expand_built_in(self, built_in, &self.shader.entry, self.program.subgroup_size);
                self.store(&pointer, layout, &words, Default::default())?;
                pointer
            }
            Some((space, layout)) if space.is_per_invocation() => self.declare_private(declaration, layout)?,
            Some((space, _)) => {
                let storage = if space == Space::PushConstant { Storage::PushConstants } else { Storage::Bound(id) };
                Pointer::of_variable(self.add_variable(declaration.name, storage, None), space)
            }
        };
        Ok(Lowered::Pointer(Rc::new(pointer)))
    }

    fn declare_handle(&mut self, id: GlobalId, declaration: Declaration) -> Lowered {
        let variable = self.add_variable(declaration.name, Storage::Bound(id), None);
        let scalars: Rc<[Reg]> = match self.shader.types[declaration.ty] {
            Type::Descriptors { .. } => Rc::new([self.input(Input::Descriptors(variable))]),
            _ => Rc::new([self.literal(variable as u64 * IN_BOTH_HALVES)]),
        };
        self.roots.insert(scalars[0], variable);
        Lowered::Scalars(scalars)
    }

    /// For the variable that is added next.
    fn unset_source(&mut self, declaration: &Declaration, layout: LayoutId, is_workgroup: bool) -> Option<SourceId> {
        let is_defined = |constant| self.shader.constants[constant].value != ConstantValue::Undefined;
        if !self.probing.looks_for(Kind::Uninitialized) || declaration.initializer.is_some_and(is_defined) {
            return None;
        }
        let workgroup_variable = if is_workgroup { Some(self.program.variables.len() + 1) } else { None };
        let Declaration { name, origin, .. } = declaration;
        Some(self.source(UndefinedSource::Unset { name: name.clone(), layout, origin: *origin, workgroup_variable }))
    }

    fn declare_workgroup(&mut self, declaration: Declaration, layout: LayoutId, bytes: &Range<u64>) -> Pointer {
        let unset = self.unset_source(&declaration, layout, true);
        let storage = Storage::Workgroup { start: bytes.start, len: bytes.end - bytes.start };
        Pointer::of_variable(self.add_variable(declaration.name, storage, unset), Space::Workgroup)
    }

    pub(super) fn declare_local(&mut self, local: &Local) -> Result<Lowered> {
        let (_, layout) = self.shader.pointee(local.ty).ok_or_else(|| self.error("a variable is not a pointer"))?;
        let name = local.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| UNNAMED.to_owned());
        let declaration = Declaration { name, ty: local.ty, initializer: local.initializer, origin: local.origin };
        Ok(Lowered::Pointer(Rc::new(self.declare_private(declaration, layout)?)))
    }

    /// They are free again once the current call returns.
    pub(super) fn reserve_cells(&mut self, count: u32, shift: u32) -> Result<Cells> {
        self.charge(count as usize)?;
        let cells = Cells { first: Reg(self.cells), count, shift };
        self.cells += count;
        self.most_cells = self.most_cells.max(self.cells);
        self.known_cells.values.resize(self.most_cells as usize, None);
        self.known_cells.forget();
        Ok(cells)
    }

    fn declare_private(&mut self, declaration: Declaration, layout: LayoutId) -> Result<Pointer> {
        let shift = self.flat.granule(layout).trailing_zeros();
        let cells = self.reserve_cells(self.shader.layouts[layout].size.div_ceil(1 << shift), shift)?;
        let unset = self.unset_source(&declaration, layout, false);
        let variable = self.add_variable(declaration.name, Storage::Private(cells), unset);
        self.emit(Step::Clear { variable });
        let pointer = Pointer::of_variable(variable, Space::Function);
        if let (Some(initializer), None) = (declaration.initializer, unset) {
            let values = self.constant_scalars(initializer)?;
            self.store(&pointer, layout, &values, Default::default())?;
        }
        Ok(pointer)
    }
}

/// The register of a variable's cell, as steps name it before registers are allocated.
pub(super) fn cell_register(cell: Reg) -> Reg {
    Reg(cell.0 | CELL)
}

const UNNAMED: &str = "(unnamed)";
