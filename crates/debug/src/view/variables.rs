//! Which variables there are at a statement, and what a name means there.

use std::collections::HashSet;

use spirkit_interp::{Declared, Pointer, SourceMap};
use spirkit_ir::{Scalar, Shader, SourceVariable, Space, Type, TypeId};
use spirkit_runtime::Address;
use spirkit_spirv::Decoration;

use super::value::Place;
use super::{Frame, Kind, Value, View, Who};
use crate::Expression;
use crate::dialect::BuiltIn;
use crate::expression::Numbers;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Parameters too.
    Locals,
    BuiltIns,
    /// What each invocation has for itself outside functions: inputs, outputs, private variables and constants.
    Globals,
    Workgroup,
    /// Buffers, images and push constants.
    Resources,
    /// Each local, with its value in every invocation.
    AllInvocations,
}

impl Scope {
    pub const ALL: [Self; 6] =
        [Self::Locals, Self::BuiltIns, Self::Globals, Self::Workgroup, Self::Resources, Self::AllInvocations];
}

/// A variable outside functions, or a member of a block that has no name.
pub(crate) struct Global {
    name: String,
    scope: Scope,
    /// Of its region.
    number: usize,
    ty: TypeId,
    member: Option<u64>,
}

impl Global {
    pub fn all(shader: &Shader, map: &SourceMap) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        // What a draw adds to a shader is in no module.
        for &(id, number) in map.globals.iter().filter(|&&(id, _)| shader.globals[id].origin.instruction != 0) {
            let global = &shader.globals[id];
            let pointee = shader.pointee(shader.globals[id].ty);
            let space = pointee.map(|(space, _)| space);
            let name = global.name.clone().filter(|name| !name.is_empty());
            let scope = match space {
                _ if global.built_in.is_some() => Scope::BuiltIns,
                // A draw makes private variables of them.
                _ if name.as_ref().is_some_and(|name| name.starts_with("gl_")) => Scope::BuiltIns,
                Some(Space::Workgroup) => Scope::Workgroup,
                Some(space) if space.is_per_invocation() => Scope::Globals,
                _ => Scope::Resources,
            };
            let entry = |name, member| Self { name, scope, number, ty: global.ty, member };
            let members = match pointee.map(|(_, layout)| &shader.types[shader.layouts[layout].ty]) {
                Some(Type::Struct { members, .. }) => members.iter().map(|it| it.name.clone()).collect(),
                _ => None::<Vec<String>>,
            };
            let is_always_shown = global.built_in.is_some_and(|it| BuiltIn::named(&it.to_string()).is_some());
            match (name, members) {
                (Some(name), _) if all.iter().any(|known| known.name == name && known.scope == scope) => {}
                (Some(name), _) => all.push(entry(name, None)),
                (None, Some(members)) => all.extend(members.into_iter().zip(0..).map(|(it, at)| entry(it, Some(at)))),
                (None, None) if is_always_shown && space == Some(Space::Input) => {}
                (None, None) => all.push(entry(invented_name(global, number), None)),
            }
        }
        all
    }
}

fn invented_name(global: &spirkit_ir::Global, number: usize) -> String {
    match (global.binding, global.built_in, global.decorations.value(Decoration::Location)) {
        (Some(binding), ..) => format!("set{}_binding{}", binding.set, binding.binding),
        (_, Some(built_in), _) => built_in.to_string(),
        (.., Some(location)) => format!("location{location}"),
        _ => format!("variable{number}"),
    }
}

/// Whether they are the same name. That of an id of assembly may be written with or without its `%`.
fn is_same(one: &str, other: &str) -> bool {
    one.trim_start_matches('%') == other.trim_start_matches('%')
}

impl<'a> View<'a> {
    /// Each with its name.
    pub fn variables(&self, frame: Frame, scope: Scope) -> Vec<(String, Value)> {
        let globals = self.scene.code.globals.iter().filter(|global| global.scope == scope);
        let mut all: Vec<_> = globals.map(|global| (global.name.clone(), self.global(global, frame))).collect();
        match scope {
            Scope::Locals | Scope::AllInvocations => {
                for (name, declared) in self.unshadowed(frame) {
                    let value = match scope {
                        Scope::Locals => self.local(declared, frame),
                        _ => Value(Kind::Each(frame, Expression::name(name))),
                    };
                    all.push((name.to_owned(), value));
                }
            }
            Scope::BuiltIns => {
                let is_own =
                    |built_in| self.scene.code.globals.iter().any(|it| BuiltIn::named(&it.name) == Some(built_in));
                let others = self.scene.code.dialect.built_ins().filter(|&(built_in, _)| !is_own(built_in));
                all.extend(
                    others.filter_map(|(built_in, name)| Some((name.to_owned(), self.built_in(built_in, frame)?))),
                );
            }
            Scope::Globals | Scope::Workgroup | Scope::Resources => {}
        }
        all
    }

    pub(crate) fn lookup(&self, frame: Frame, name: &str) -> Option<Value> {
        let named = self.in_scope(frame).filter(|(variable, _)| is_same(&variable.name, name));
        if let Some((_, declared)) = named.max_by_key(|(variable, _)| first_line(variable)) {
            return Some(self.local(declared, frame));
        }
        self.lookup_global(frame, name)
    }

    pub(crate) fn lookup_global(&self, frame: Frame, name: &str) -> Option<Value> {
        let globals = &self.scene.code.globals;
        if let Some(global) = globals.iter().find(|global| is_same(&global.name, name)) {
            return Some(self.global(global, frame));
        }
        if let Some(value) = BuiltIn::named(name).and_then(|built_in| self.built_in(built_in, frame)) {
            return Some(value);
        }
        // In HLSL the members of a `cbuffer` stand alone, though the compiler names the block.
        let blocks = globals.iter().filter(|global| global.scope == Scope::Resources).map(|it| self.global(it, frame));
        let is_block = |value: &Value| match value.0 {
            Kind::Stored(place) => matches!(self.layout(place).1, Type::Struct { .. }),
            _ => false,
        };
        blocks.filter(is_block).find_map(|block| self.member(&block, name).ok())
    }

    /// In the order of their declarations.
    fn in_scope(&self, frame: Frame) -> impl Iterator<Item = (&'a SourceVariable, &'a Declared)> + use<'a> {
        let statement = self.statement(frame);
        let variables = &self.shader().variables;
        let declared = &self.map().calls[statement.call].variables[..statement.declared];
        declared.iter().map(|declared| (&variables[declared.variable], declared)).filter(|(variable, _)| {
            match (variable.declared, &variable.scope) {
                (Some(declared), Some(scope)) if declared.file == statement.line.file => {
                    scope.contains(&statement.line.line)
                }
                _ => true,
            }
        })
    }

    fn unshadowed(&self, frame: Frame) -> Vec<(&'a str, &'a Declared)> {
        let mut all: Vec<_> = self.in_scope(frame).collect();
        let mut seen = HashSet::new();
        all.sort_by_key(|(variable, _)| first_line(variable));
        let latest_first = all.into_iter().rev().map(|(variable, declared)| (variable.name.as_str(), declared));
        let mut kept: Vec<_> = latest_first.filter(|&(name, _)| seen.insert(name)).collect();
        kept.reverse();
        kept
    }

    fn local(&self, declared: &Declared, Frame { invocation, .. }: Frame) -> Value {
        let bits = self.stepper.declared(declared, invocation);
        match self.shader().pointee(declared.ty) {
            _ if bits == 0 => Value(Kind::Absent("unset".into())),
            Some((space, layout)) => {
                let pointer =
                    if space == Space::Physical { Pointer::Address(Address(bits)) } else { Pointer::unpack(bits) };
                self.stored(Place { pointer, layout, invocation })
            }
            // An image's number lies under its sampler's.
            None => self.region(bits as u32 as usize, declared.ty, invocation),
        }
    }

    fn global(&self, global: &Global, frame: Frame) -> Value {
        let whole = self.region(global.number, global.ty, frame.invocation);
        global.member.map_or_else(|| whole.clone(), |member| self.part(&whole, member).1)
    }

    fn built_in(&self, built_in: BuiltIn, Frame { invocation, .. }: Frame) -> Option<Value> {
        let who = self.who(invocation);
        let index = invocation as u32;
        let subgroup = self.scene.code.subgroup_size;
        let words = |words: &[u32]| Some(Numbers::of_bits(Scalar::U32, words.iter().map(|&word| word.into())).into());
        match (built_in, who) {
            (BuiltIn::GlobalId, Who::Compute { .. }) => words(&who.coordinates()),
            (BuiltIn::LocalId, Who::Compute { local, .. }) => words(&local),
            (BuiltIn::LocalIndex, Who::Compute { local: [x, y, z], size: [width, height, _], .. }) => {
                words(&[x + width * (y + height * z)])
            }
            (BuiltIn::GroupId, Who::Compute { group, .. }) => words(&group),
            (BuiltIn::GroupCount, Who::Compute { groups, .. }) => words(&groups),
            (BuiltIn::Subgroup, Who::Compute { .. }) => words(&[index / subgroup]),
            (BuiltIn::Lane, Who::Compute { .. }) => words(&[index % subgroup]),
            (BuiltIn::Pixel, Who::Pixel(pixel)) => words(&pixel),
            (BuiltIn::PixelCentre, Who::Pixel(pixel)) => {
                Some(Numbers::of_bits(Scalar::F32, pixel.map(|at| (at as f32 + 0.5).to_bits().into())).into())
            }
            (BuiltIn::Vertex, Who::Vertex { index, .. }) => words(&[index]),
            (BuiltIn::Instance, Who::Vertex { instance, .. }) => words(&[instance]),
            _ => None,
        }
    }
}

/// Of two variables with one name, the later hides the earlier.
fn first_line(variable: &SourceVariable) -> u32 {
    variable.declared.map_or(0, |declared| declared.line)
}
