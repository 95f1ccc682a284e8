//! How the host hands resources to a Metal function.
//!
//! Each is an argument of its own, or with argument buffers a member of its set's struct. An array that has no length,
//! or finds no room among the arguments, is a *table*: a buffer of descriptors.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirkit_ir::{GlobalId, Shader, Space, Type};

use super::capabilities::{Msl, Need, class};
use super::globals::target;
use crate::passes::drawing::has_interlock;
use crate::passes::globals::retype;
use crate::passes::slots::{self, Class, Numbering, own_slot};
use crate::passes::varyings::remove;
use crate::print::Writer;
use crate::{Resource, ResourceKind, Slot, Source};

/// Beside argument buffers, these two buffer indices take their data directly.
const BUFFER_SIZES: u32 = 29;
const PUSH_CONSTANTS: u32 = 30;

const ARGUMENTS: Numbering = Numbering {
    class,
    capacity: |class| match class {
        Class::Sampler => 16,
        Class::Texture => 128,
        _ => 31,
    },
    groups: 1,
    shares: |kind| matches!(kind, ResourceKind::StorageBuffer | ResourceKind::ReadOnlyBuffer),
    has_tables: true,
    ..Numbering::PLAIN
};

/// A group is the index of an argument buffer, and a resource's index is its id there.
const ARGUMENT_BUFFERS: Numbering = Numbering {
    class: |_| Class::Buffer,
    capacity: |_| 500_000,
    groups: PUSH_CONSTANTS + 1,
    preferred: |resource: &Resource| match resource.source {
        None => Some(Slot { group: BUFFER_SIZES, index: 0 }),
        Some(Source::PushConstants) => Some(Slot { group: PUSH_CONSTANTS, index: 0 }),
        Some(_) => own_slot(resource),
    },
    ..ARGUMENTS
};

/// The first of the globals that share a place, and the others.
type Sharers = (GlobalId, Vec<GlobalId>);

impl Msl {
    pub fn numbering(&self) -> Numbering {
        if self.has_argument_buffers { ARGUMENT_BUFFERS } else { ARGUMENTS }
    }

    /// Takes the lengths from the arrays of each class that has too many resources, which makes them tables.
    pub fn choose_tables(&self, shader: &mut Shader) {
        shader.note_used_globals();
        let is_idle_table = |&it: &GlobalId| !shader.globals[it].used && shader.descriptor_count(it) == Some(None);
        remove(shader, &shader.globals.handles().filter(is_idle_table).collect::<Vec<_>>());
        let (numbering, mut classes) = (self.numbering(), FxHashMap::<_, Vec<_>>::default());
        for global in shader.globals.handles().filter(|&it| shader.globals[it].used) {
            if let Some(kind) = slots::kind(shader, global) {
                classes.entry((numbering.class)(kind)).or_default().push(global);
            }
        }
        let mut tables = Vec::new();
        for (class, globals) in classes {
            let count = |&global: &GlobalId| u64::from(shader.descriptor_count(global).flatten().unwrap_or(1));
            if globals.iter().map(count).sum::<u64>() > (numbering.capacity)(class).into() {
                tables.extend(globals.into_iter().filter(|global| count(global) > 1));
            }
        }
        tables.sort();
        for &global in &tables {
            let element = shader.resource_type(global);
            shader.globals[global].ty = shader.types.intern(Type::Descriptors { element, count: None, symbolic: None });
        }
        retype(shader, tables);
    }

    /// The declarator with which an array of resources is passed.
    pub fn array_parameter(&self, out: &mut Writer, global: GlobalId, count: Option<u32>, name: &str) -> String {
        let element = self.descriptor_type(out, global);
        match count {
            Some(count) if self.has_argument_buffers => format!("constant array<{element}, {count}>& {name}"),
            Some(count) => format!("array<{element}, {count}> {name}"),
            None => {
                self.need(out, Need::Tables);
                let template = "template <typename T> struct Descriptor { T value; };";
                if !out.declarations.iter().any(|it| it == template) {
                    out.declarations.push(template.into());
                }
                format!("const device Descriptor<{element}>* {name}")
            }
        }
    }

    /// A handle's type, or that of a pointer to a buffer.
    fn descriptor_type(&self, out: &mut Writer, global: GlobalId) -> String {
        match out.shader.space(global) {
            Some(space) => target(out, global, space).0 + "*",
            None => self.handle_type(out, global),
        }
    }

    /// The entry point's parameters for what the host binds. What is declared from them is added to `locals`.
    pub fn resource_parameters(&self, out: &mut Writer, locals: &mut Vec<String>) -> Vec<String> {
        let mut places: BTreeMap<(u32, Class, u32), Sharers> = BTreeMap::new();
        for global in out.shader.globals.handles() {
            let Some(kind) = slots::kind(out.shader, global) else { continue };
            let is_table = out.shader.descriptor_count(global) == Some(None);
            let class = if is_table { Class::Buffer } else { (self.numbering().class)(kind) };
            let place = (out.slot(global).set, class, out.slot(global).binding);
            places.entry(place).and_modify(|(_, others)| others.push(global)).or_insert((global, Vec::new()));
        }
        let (mut params, places) = (Vec::new(), Vec::from_iter(places));
        for group in places.chunk_by(|left, right| left.0.0 == right.0.0) {
            let (set, firsts) = (group[0].0.0, Vec::from_iter(group.iter().map(|(_, (first, _))| *first)));
            match firsts[..] {
                _ if !self.has_argument_buffers => {
                    for &((_, class, index), (global, _)) in group {
                        params.extend(self.arguments(out, global, class, index, locals));
                    }
                }
                _ if set < BUFFER_SIZES => params.push(self.argument_buffer(out, set, &firsts, locals)),
                [only] if out.slot(only).binding == 0 && out.shader.space(only) == Some(Space::Uniform) => {
                    params.extend(self.arguments(out, only, Class::Buffer, set, locals));
                }
                _ => out.refuse(format!("an argument buffer at the index {set}")),
            }
        }
        for (_, (first, others)) in places {
            locals.extend(others.into_iter().map(|global| self.alias(out, global, first)));
        }
        params
    }

    /// A resource as a parameter. An array of buffers is one for each, and is put together again.
    fn arguments(
        &self,
        out: &mut Writer,
        global: GlobalId,
        class: Class,
        index: u32,
        locals: &mut Vec<String>,
    ) -> Vec<String> {
        let table = match class {
            Class::Sampler => "sampler",
            Class::Texture => "texture",
            _ => "buffer",
        };
        let (declarator, order) = (self.parameter(out, global), raster_order(out, global));
        let (Some(Some(count)), Class::Buffer) = (out.shader.descriptor_count(global), class) else {
            return vec![format!("{declarator} [[{table}({index}){order}]]")];
        };
        let (element, names) = (self.descriptor_type(out, global), out.name_elements(global, count));
        locals.push(format!("{declarator} = {{{}}};", names.join(", ")));
        names.iter().zip(index..).map(|(name, index)| format!("{element} {name} [[{table}({index}){order}]]")).collect()
    }

    /// Declares a set's struct, in which each id takes eight bytes whether or not this stage uses it.
    fn argument_buffer(&self, out: &mut Writer, set: u32, globals: &[GlobalId], locals: &mut Vec<String>) -> String {
        let (ty, variable) = (out.names.of_type(&format!("Set{set}")), out.names.local(&format!("set_{set}")));
        let (mut members, mut next) = (String::new(), 0);
        for &global in globals {
            let (id, name) = (out.slot(global).binding, out.globals[&global].clone());
            if id > next {
                let padding = out.names.local("unused");
                members += &format!("    array<ulong, {}> {padding} [[id({next})]];\n", id - next);
            }
            let (element, count) = (self.descriptor_type(out, global), out.shader.descriptor_count(global));
            let member = match count {
                None => format!("{element} {name}"),
                Some(Some(count)) => format!("array<{element}, {count}> {name}"),
                Some(None) => self.parameter(out, global),
            };
            members += &format!("    {member} [[id({id}){}]];\n", raster_order(out, global));
            next = id + count.flatten().unwrap_or(1);
            let star = if count.is_none() && is_reference(out, global) { "*" } else { "" };
            locals.push(format!("{} = {star}{variable}.{name};", self.parameter(out, global)));
        }
        out.declarations.push(format!("struct {ty} {{\n{members}}};"));
        format!("constant {ty}& {variable} [[buffer({set})]]")
    }

    /// Declares a buffer, or an array of them, that shares the memory of the `first` on its binding.
    fn alias(&self, out: &mut Writer, global: GlobalId, first: GlobalId) -> String {
        let (element, name) = (self.descriptor_type(out, global), out.globals[&first].clone());
        let space = if self.has_argument_buffers { "constant" } else { "thread" };
        let value = match out.shader.descriptor_count(global) {
            Some(Some(count)) => format!("*({space} array<{element}, {count}>*)&{name}"),
            Some(None) => format!("(const device Descriptor<{element}>*){name}"),
            None => {
                let [star, and] =
                    [(global, "*"), (first, "&")].map(|it| if is_reference(out, it.0) { it.1 } else { "" });
                format!("{star}({element}){and}{name}")
            }
        };
        format!("{} = {value};", self.parameter(out, global))
    }
}

/// Whether a buffer is passed by reference. One that is an array with no length is passed as a pointer.
pub fn is_reference(out: &Writer, global: GlobalId) -> bool {
    out.shader.space(global).is_some() && !matches!(out.type_at(out.global_pointee(global)), Type::RuntimeArray { .. })
}

/// An interlock becomes an order on all that the shader may write.
fn raster_order(out: &Writer, global: GlobalId) -> &'static str {
    let kind = slots::kind(out.shader, global);
    let is_storage = matches!(kind, Some(ResourceKind::StorageBuffer | ResourceKind::StorageImage));
    if is_storage && has_interlock(out.shader) { ", raster_order_group(0)" } else { "" }
}
