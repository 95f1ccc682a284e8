//! What the targets share in naming and declaring globals.

use spirkit_ir::{Binding, ConstantId, FunctionId, GlobalId, Space, TypeId};
use spirkit_spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel};

use super::Writer;
use crate::passes::globals::named_by_callees;
use crate::passes::interface;

/// What Slang puts before the name of the entry point, for its outputs.
const SLANG_OUTPUT: &str = "entryPointParam_";

impl Writer<'_> {
    /// The names that a host sees are chosen first, so that they change only if they must.
    pub(super) fn name_interface(&mut self) {
        let (shader, entry) = (self.shader, &self.shader.entry);
        let name = match self.dialect.entry_name(&entry.name) {
            "main" => "main".into(),
            name => self.names.global(name),
        };
        self.functions.insert(entry.function, name);
        for (global, info) in shader.globals.iter() {
            let name = self.dialect.unnamed_global(self, global).unwrap_or_else(|| {
                let fallback = match shader.space(global) {
                    Some(Space::Input) => "input_variable",
                    Some(Space::Output) => "output_variable",
                    Some(Space::Workgroup) => "workgroup_variable",
                    Some(Space::PushConstant) => "push_constants",
                    _ => "private_variable",
                };
                let name = interface::name(info).unwrap_or_else(|| fallback.into());
                self.names.global(&if name.starts_with(SLANG_OUTPUT) && shader.space(global) == Some(Space::Output) {
                    format!("output.{}", member_name(&name))
                } else {
                    name
                })
            });
            self.globals.insert(global, name);
        }
    }

    /// Buffers, other resources, inputs, outputs and then the rest.
    pub fn globals_in_order(&self) -> Vec<GlobalId> {
        let shader = self.shader;
        let mut globals: Vec<_> = shader.globals.handles().collect();
        globals.sort_by_key(|&global| match shader.space(global) {
            Some(Space::Uniform | Space::Storage | Space::PushConstant) => (0, shader.globals[global].binding),
            None => (1, shader.globals[global].binding),
            Some(Space::Input) => (2, None),
            Some(Space::Output) => (3, None),
            _ => (4, None),
        });
        globals
    }

    /// The inputs or the outputs: those with locations, in the order of those, and then the built-ins.
    pub fn varyings(&self, space: Space) -> Vec<GlobalId> {
        let shader = self.shader;
        let mut globals: Vec<_> =
            shader.globals.handles().filter(|&global| shader.space(global) == Some(space)).collect();
        globals.sort_by_key(|&global| {
            let value = |decoration| shader.globals[global].decorations.value(decoration);
            // Direct3D wants what passes between the stages before what the system makes.
            let rank = match shader.globals[global].built_in {
                None => 0,
                Some(BuiltIn::Position | BuiltIn::FragCoord) => 1,
                Some(BuiltIn::ClipDistance | BuiltIn::CullDistance) => 2,
                Some(_) => 3,
            };
            (rank, value(Decoration::Location), value(Decoration::Index))
        });
        globals
    }

    /// Declares a struct of inputs or outputs, which from now on are members of a variable. `member` gives each one's
    /// declaration from its name. Gives the names of the type and of the variable, unless there are no members.
    pub fn stage_struct(
        &mut self,
        globals: &[GlobalId],
        variable: &str,
        member: impl Fn(&mut Self, GlobalId, &str) -> String,
    ) -> Option<(String, String)> {
        let stage = if self.shader.entry.stage == ExecutionModel::Vertex { "Vertex" } else { "Fragment" };
        let side = if self.shader.space(*globals.first()?) == Some(Space::Input) { "Input" } else { "Output" };
        let (ty, variable) = (self.names.of_type(&format!("{stage}{side}")), self.names.local(variable));
        let mut members = Vec::new();
        let wanted = |global: &GlobalId| {
            let info = &self.shader.globals[*global];
            let own = info.name.as_deref().filter(|_| info.built_in.is_none()).map(member_name);
            own.unwrap_or_else(|| self.globals[global].clone())
        };
        for (&global, name) in globals.iter().zip(self.names.members(globals.iter().map(wanted))) {
            self.origin = self.shader.globals[global].origin;
            members.push(member(self, global, &name));
            self.globals.insert(global, format!("{variable}.{name}"));
        }
        self.declarations.push(self.dialect.struct_definition(&ty, &members));
        Some((ty, variable))
    }

    /// Names for the elements of an array of resources, which are declared one by one.
    pub fn name_elements(&mut self, global: GlobalId, count: u32) -> Vec<String> {
        if !self.elements.contains_key(&global) {
            let names = (0..count).map(|at| self.names.global(&format!("{}_{at}", self.globals[&global]))).collect();
            self.elements.insert(global, names);
        }
        self.elements[&global].clone()
    }

    /// The globals that a function other than the entry point needs.
    pub fn globals_of(&self, callee: FunctionId) -> Vec<GlobalId> {
        self.named_by_callees.get_or_init(|| named_by_callees(self.shader))[callee.index()].iter().copied().collect()
    }

    /// The type that a global, or each of its descriptors, points to.
    pub fn global_pointee(&self, global: GlobalId) -> TypeId {
        let ty = self.shader.resource_type(global);
        self.shader.pointee_type(ty).map_or(ty, |(_, ty)| ty)
    }

    pub fn global_declarator(&mut self, global: GlobalId, name: &str) -> String {
        self.declarator(self.global_pointee(global), name)
    }

    pub fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.shader.entry.modes.iter().any(|(found, _)| *found == mode)
    }

    /// Where the target has a resource.
    pub fn slot(&self, global: GlobalId) -> Binding {
        self.shader.globals[global].binding.unwrap_or(Binding { set: 0, binding: 0 })
    }

    pub fn workgroup_size(&mut self) -> Vec<String> {
        let shader = self.shader;
        let axis = |(size, symbol): (u32, Option<ConstantId>)| match symbol {
            Some(constant) if shader.constants[constant].symbol.is_some() => self.constant(constant).text,
            _ => size.to_string(),
        };
        shader.entry.workgroup_size.into_iter().zip(shader.entry.symbolic_workgroup_size).map(axis).collect()
    }

    /// What follows a global's declarator: its initialiser with the `=`, if it has one.
    pub fn initial_value(&mut self, initializer: Option<ConstantId>) -> String {
        match initializer {
            Some(constant) if self.shader.constants[constant].symbol.is_some() => {
                format!(" = {}", self.constant(constant))
            }
            Some(constant) => format!(" = {}", self.plain_constant(constant)),
            None => String::new(),
        }
    }
}

/// DXC names an input or an output after its direction and its semantic, and Slang after the struct that it came from.
/// A member need not say so much.
fn member_name(name: &str) -> String {
    if let Some(semantic) = name.strip_prefix("in.var.").or(name.strip_prefix("out.var.")) {
        return semantic.to_ascii_lowercase().trim_start_matches("sv_").into();
    }
    match name.strip_prefix(SLANG_OUTPUT) {
        Some(rest) => rest.split_once('.').map_or("result", |(_, member)| member).into(),
        None => name.trim_start_matches("input.").into(),
    }
}
