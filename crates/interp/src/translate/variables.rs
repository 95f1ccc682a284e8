//! Gives each variable its number, its memory and its first contents.

use std::rc::Rc;

use spirkit_ir::{ConstantId, ConstantValue, Global, GlobalId, LayoutId, Local, Origin, Space, Type, TypeId};
use spirkit_spirv::limits;

use super::memory::{IN_BOTH_HALVES, Place};
use super::{CELL, Held, Result, Translator};
use crate::Kind;
use crate::probe::{Source, SourceId};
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
        // An unused workgroup block still initializes those that it overlaps.
        let matters = |global: &Global| global.used || self.workgroup_block(global.ty).is_some();
        let globals: Vec<_> = self.shader.globals.iter().filter(|(_, global)| matters(global)).collect();
        // Workgroup blocks all start at the same byte.
        let blocks = globals.iter().filter_map(|(_, global)| self.workgroup_block(global.ty));
        let shared = blocks.map(|layout| self.shader.layouts[layout].size).max().unwrap_or(0);
        self.reserve_workgroup_memory(shared)?;
        for (id, global) in globals {
            self.origin = global.origin;
            let held = self.declare_global(id, global)?;
            self.globals.insert(id, held);
        }
        Ok(())
    }

    fn workgroup_block(&self, ty: TypeId) -> Option<LayoutId> {
        let (space, layout) = self.shader.pointee(ty)?;
        (space == Space::Workgroup && self.shader.layouts[layout].is_block()).then_some(layout)
    }

    fn reserve_workgroup_memory(&mut self, len: u32) -> Result<u64> {
        let start = self.program.workgroup_memory.len().next_multiple_of(8);
        let (end, limit) = (start as u64 + u64::from(len), limits::MAX_VARIABLE_BYTES);
        if end > limit.into() {
            return Err(self.error(format!("{end} bytes of workgroup memory are past the limit of {limit}")));
        }
        self.program.workgroup_memory.resize(end as usize, 0);
        Ok(start as u64)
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

    fn add_variable(&mut self, name: String, storage: Storage, unset: Option<SourceId>) -> usize {
        self.program.variables.push(Variable { name, storage, unset });
        self.program.variables.len()
    }

    fn declare_global(&mut self, id: GlobalId, global: &Global) -> Result<Held> {
        let name = self.global_name(global);
        let declaration = Declaration { name, ty: global.ty, initializer: global.initializer, origin: global.origin };
        let place = match self.shader.pointee(global.ty) {
            None => return Ok(self.declare_handle(id, declaration)),
            Some((Space::Workgroup, layout)) => self.declare_workgroup(declaration, layout)?,
            Some((Space::Input, layout)) if let Some(built_in) = global.built_in => {
                let place = self.declare_private(declaration, layout)?;
                let components = 0..self.leaves(layout)?.len();
                let words: Vec<Reg> = components.map(|at| self.input(Input::BuiltIn(built_in, at))).collect();
                self.store(&place, layout, &words, Default::default())?;
                place
            }
            Some((space, layout)) if space.is_per_invocation() => self.declare_private(declaration, layout)?,
            Some((space, _)) => {
                let storage = if space == Space::PushConstant { Storage::PushConstants } else { Storage::Bound(id) };
                Place::of_variable(self.add_variable(declaration.name, storage, None), space)
            }
        };
        Ok(Held::Place(Rc::new(place)))
    }

    fn declare_handle(&mut self, id: GlobalId, declaration: Declaration) -> Held {
        let variable = self.add_variable(declaration.name, Storage::Bound(id), None);
        let scalars: Rc<[Reg]> = match self.shader.types[declaration.ty] {
            Type::Descriptors { .. } => Rc::new([self.input(Input::Descriptors(variable))]),
            _ => Rc::new([self.literal(variable as u64 * IN_BOTH_HALVES)]),
        };
        self.roots.insert(scalars[0], variable);
        Held::Scalars(scalars)
    }

    /// For the variable that is added next.
    fn unset_source(&mut self, declaration: &Declaration, layout: LayoutId, is_workgroup: bool) -> Option<SourceId> {
        let is_defined = |constant| self.shader.constants[constant].value != ConstantValue::Undefined;
        (self.probing.looks_for(Kind::Uninitialized) && !declaration.initializer.is_some_and(is_defined)).then(|| {
            self.source(Source::Unset {
                name: declaration.name.clone(),
                layout,
                origin: declaration.origin,
                workgroup_variable: is_workgroup.then_some(self.program.variables.len() + 1),
            })
        })
    }

    fn declare_workgroup(&mut self, declaration: Declaration, layout: LayoutId) -> Result<Place> {
        let len = self.shader.layouts[layout].size;
        let start =
            if self.workgroup_block(declaration.ty).is_some() { 0 } else { self.reserve_workgroup_memory(len)? };
        let is_zero = |constant: &ConstantId| self.shader.constants[*constant].value == ConstantValue::Zero;
        if let Some(initializer) = declaration.initializer.filter(|constant| !is_zero(constant)) {
            for (leaf, &value) in self.leaves(layout)?.into_iter().zip(self.constant_scalars(initializer)?.iter()) {
                let bytes = self.known(value).unwrap_or(0).to_le_bytes();
                let memory = self.program.workgroup_memory.iter_mut().skip((start + leaf.offset) as usize);
                memory.zip(&bytes[..leaf.size.into()]).for_each(|(byte, value)| *byte = *value);
            }
        }
        let unset = self.unset_source(&declaration, layout, true);
        let number = self.add_variable(declaration.name, Storage::Workgroup { start, len: len.into() }, unset);
        Ok(Place::of_variable(number, Space::Workgroup))
    }

    pub(super) fn declare_local(&mut self, local: &Local) -> Result<Held> {
        let (_, layout) = self.shader.pointee(local.ty).ok_or_else(|| self.error("a variable is not a pointer"))?;
        let name = local.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| UNNAMED.to_owned());
        let declaration = Declaration { name, ty: local.ty, initializer: local.initializer, origin: local.origin };
        Ok(Held::Place(Rc::new(self.declare_private(declaration, layout)?)))
    }

    fn declare_private(&mut self, declaration: Declaration, layout: LayoutId) -> Result<Place> {
        let shift = self.flat.granule(layout).trailing_zeros();
        let count = self.shader.layouts[layout].size.div_ceil(1 << shift);
        self.charge(count as usize)?;
        let cells = Cells { first: Reg(self.cells), count, shift };
        self.cells += count;
        self.most_cells = self.most_cells.max(self.cells);
        self.known_cells.values.resize(self.most_cells as usize, None);
        self.known_cells.forget();
        let unset = self.unset_source(&declaration, layout, false);
        let variable = self.add_variable(declaration.name, Storage::Private(cells), unset);
        self.emit(Step::Clear { variable });
        let place = Place::of_variable(variable, Space::Function);
        if let Some(initializer) = declaration.initializer.filter(|_| unset.is_none()) {
            let values = self.constant_scalars(initializer)?;
            self.store(&place, layout, &values, Default::default())?;
        }
        Ok(place)
    }
}

/// The register of a variable's cell, as steps name it before registers are allocated.
pub(super) fn cell_register(cell: Reg) -> Reg {
    Reg(cell.0 | CELL)
}

const UNNAMED: &str = "(unnamed)";
