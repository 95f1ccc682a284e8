//! What the targets share in naming and declaring globals.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{ConstantId, GlobalId, ImageType, Space, Symbol, Type};

use super::constants::macro_name;
use super::{Writer, msl};
use crate::bindings::Placed;
use crate::intrinsics::built_ins;
use crate::{Language, Resource, ResourceKind, Source};

impl Writer<'_> {
    /// The names that a host sees are chosen first, so that they change only if they must.
    pub fn name_interface(&mut self) {
        let (program, entry) = (self.program, &self.program.shader.entry);
        let name = match (self.language, entry.name.as_str()) {
            (Language::Glsl, _) | (Language::Hlsl | Language::Wgsl, "main") => "main".into(),
            (Language::Msl, "main") => self.names.global("main0"),
            (_, name) => self.names.global(name),
        };
        self.functions.insert(entry.function, name);
        let mut firsts = FxHashMap::default();
        for &global in &program.globals {
            let info = &program.shader.globals[global];
            if let Some(first) = info
                .built_in
                .map(|it| *firsts.entry(it).or_insert(global))
                .filter(|&first| first != global && self.language != Language::Glsl)
            {
                self.globals.insert(global, self.globals[&first].clone());
                continue;
            }
            let built_in = info.built_in.and_then(built_ins::variable_name);
            // Tint names a built-in after the entry point, and glslang after GLSL's.
            let name = match (built_in.or(info.name.as_deref()), info.binding) {
                _ if self.language == Language::Glsl
                    && (info.built_in.is_some() || self.anonymous.contains(&global)) =>
                {
                    continue;
                }
                (Some(name), _) => name.into(),
                (None, Some(binding)) => format!("resource_{}_{}", binding.set, binding.binding),
                (None, None) => {
                    format!("{:?}_variable", program.space(global).unwrap_or(Space::Private)).to_lowercase()
                }
            };
            let name = self.names.global(&name);
            if self.language != Language::Glsl
                && matches!(self.shape(program.resource_type(global)), Type::SampledImage(_))
            {
                self.samplers.insert(global, self.names.global(&format!("{name}_sampler")));
            }
            self.globals.insert(global, name);
        }
    }

    pub fn resources(&self) -> Vec<Resource> {
        let describe = |placed: &Placed| {
            let names = placed.global.map(|global| {
                let half = self.samplers.get(&global).filter(|_| placed.kind == ResourceKind::Sampler);
                half.or(self.globals.get(&global)).cloned().unwrap_or_default()
            });
            let paired = placed
                .global
                .filter(|_| self.program.options.is_opengl())
                .and_then(|it| self.bindings.uses.samplers.get(&it));
            let sampler = paired.and_then(|samplers| self.program.shader.globals[*samplers.iter().next()?].binding);
            Resource {
                name: names.unwrap_or_else(|| msl::BUFFER_SIZES.into()),
                kind: placed.kind,
                source: placed.source,
                slot: placed.slot,
                count: placed.count,
                sampler: sampler.map(|it| Source::Binding { set: it.set, binding: it.binding }),
            }
        };
        self.bindings.placed.iter().map(describe).collect()
    }

    /// Buffers, other resources, inputs, outputs and then the rest. Of two variables for one built-in, only the first.
    pub fn globals_in_order(&self) -> Vec<GlobalId> {
        let (program, mut seen) = (self.program, FxHashSet::default());
        let is_first = |&global: &GlobalId| {
            self.language == Language::Glsl || program.shader.globals[global].built_in.is_none_or(|it| seen.insert(it))
        };
        let mut globals: Vec<_> = program.globals.iter().copied().filter(is_first).collect();
        globals.sort_by_key(|&global| match program.space(global) {
            Some(Space::Uniform | Space::Storage | Space::PushConstant) => (0, program.shader.globals[global].binding),
            None => (1, program.shader.globals[global].binding),
            Some(Space::Input) => (2, None),
            Some(Space::Output) => (3, None),
            _ => (4, None),
        });
        globals
    }

    /// The built-ins of a compute shader, each with its spelling.
    pub fn built_in_inputs(&self) -> Vec<(GlobalId, &'static str)> {
        let spelling = |global| built_ins::find(self.program.shader.globals[global].built_in?, &self.program.options);
        self.globals_in_order().into_iter().filter_map(|global| Some((global, spelling(global)?.spelling))).collect()
    }

    /// Whether a function other than the entry point reads a built-in.
    pub fn is_used_by_callees(&self, global: GlobalId) -> bool {
        let (shader, order) = (&self.program.shader, self.program.call_order());
        let mut used =
            order.iter().filter(|&&id| id != shader.entry.function).flat_map(|&id| &self.summaries[id].globals);
        used.any(|&other| shader.globals[other].built_in == shader.globals[global].built_in)
    }

    /// The entry point's parameter for a built-in. If callees need it, `copies` gets its assignment to the global.
    pub fn built_in_parameter(&mut self, global: GlobalId, copies: &mut Vec<String>) -> String {
        let (mut name, ty) = (self.globals[&global].clone(), self.program.shader.globals[global].ty);
        if self.is_used_by_callees(global) {
            let param = self.names.local(&format!("own_{name}"));
            copies.push(format!("{name} = {param};"));
            name = param;
        }
        self.declarator(self.program.pointee(ty).map_or(ty, |(_, ty)| ty), &name)
    }

    pub fn workgroup_size(&mut self) -> Vec<String> {
        let shader = &self.program.shader;
        let axis = |(size, symbol): (u32, Option<ConstantId>)| match symbol.map(|it| (it, &shader.constants[it].symbol))
        {
            Some((_, &Some(Symbol::Parameter(id)))) if self.language == Language::Hlsl => macro_name(id),
            Some((constant, Some(_))) => self.constant(constant).text,
            _ => size.to_string(),
        };
        shader.entry.workgroup_size.into_iter().zip(shader.entry.symbolic_workgroup_size).map(axis).collect()
    }

    /// What follows a global's declarator: its initialiser with the `=`, if it has one.
    pub fn initial_value(&mut self, initializer: Option<ConstantId>) -> String {
        match initializer {
            Some(constant) if self.program.shader.constants[constant].symbol.is_some() => {
                format!(" = {}", self.constant(constant))
            }
            Some(constant) => format!(" = {}", self.plain_constant(constant)),
            None => String::new(),
        }
    }

    /// Whether a target with depth textures declares an image as one.
    pub fn is_depth(&self, global: GlobalId, image: ImageType) -> bool {
        !image.storage && (image.depth || self.bindings.uses.compared.contains(&global))
    }

    /// Whether a sampler is for depth comparisons, in a target where it can serve only one purpose.
    pub fn compares(&mut self, sampler: GlobalId) -> bool {
        let compares = self.bindings.uses.compared.contains(&sampler);
        if compares && self.bindings.uses.sampled.contains(&sampler) {
            return self.refuse("a sampler that is used both with and without a comparison");
        }
        compares
    }
}
