//! A shader's resources, under the names that a user would call them.

mod form;
mod roles;
mod target;
mod translate;
mod usage;

use std::collections::BTreeMap;

use spirkit_ir::{Binding, Global, GlobalId, ImageType, Member, Shader, Space, Type};
use spirkit_spirv::{Decoration, Diagnostic, Location};

pub(crate) use self::form::{Array, COMPONENTS, Field, FormId, Forms, Kind, Leaf, Node, Style};
pub(crate) use self::roles::Role;
pub(crate) use self::target::{Aspect, Hop, Target, join};
use self::translate::form_of;
use self::usage::Usage;
pub(crate) use crate::data::list;
use crate::job::locate;

/// A binding, or `None` for the push constants.
pub(crate) type Slot = Option<Binding>;

#[derive(Clone, Debug)]
pub(crate) struct Interface {
    pub forms: Forms,
    pub variables: Vec<Variable>,
    /// Positions in `variables`. The first decides what kind of resource is bound.
    pub slots: BTreeMap<Slot, Vec<usize>>,
    pub workgroup_size: [u32; 3],
    pub ordered_atomic: Option<Location>,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// Unique: its name, else its block's, else `SET.BINDING`.
    pub label: String,
    /// Those, whether unique or not.
    pub names: Vec<String>,
    /// Whether the source names its members without it.
    pub anonymous: bool,
    pub slot: Slot,
    pub class: Class,
    pub count: Count,
    pub used: bool,
    pub writable: bool,
    /// Whether the shader does more than store to it.
    pub is_read: bool,
    /// Whether it takes part in a depth comparison.
    pub compared: bool,
    /// Whether the shader only adds to it, with atomics.
    pub is_tally: bool,
    pub location: Location,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Class {
    /// `node` is what the source declares. That is all of `block`, or its only member if that has no name.
    Block {
        block: Node,
        node: Node,
        storage: bool,
        role: Option<Role>,
    },
    Image {
        ty: ImageType,
        combined: bool,
        atomic: bool,
    },
    Sampler,
}

/// How many descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    One,
    Fixed(u32),
    Runtime,
}

impl Interface {
    pub fn new(shader: &Shader) -> Self {
        let usage = Usage::of(shader);
        let forms = Forms::new(shader, &usage);
        let mut variables: Vec<_> = shader
            .globals
            .iter()
            .filter_map(|(id, global)| Variable::new(shader, &forms, &usage, id, global))
            .collect();
        let mut uses = BTreeMap::<String, usize>::new();
        for name in variables.iter().flat_map(|variable| &variable.names) {
            *uses.entry(name.clone()).or_default() += 1;
        }
        let mut slots = BTreeMap::<Slot, Vec<usize>>::new();
        for (index, variable) in variables.iter_mut().enumerate() {
            let (place, sharers) = (&variable.names[variable.names.len() - 1], slots.entry(variable.slot).or_default());
            let fallback = if sharers.is_empty() { place.clone() } else { format!("{place}#{}", sharers.len()) };
            variable.label = variable.names.iter().find(|name| uses[*name] == 1).cloned().unwrap_or(fallback);
            sharers.push(index);
        }
        for sharers in slots.values_mut() {
            sharers.sort_by_key(|&index| {
                let Variable { used, class, .. } = variables[index];
                let room = match class {
                    Class::Block { node, .. } => (forms.open_tail(node.form).is_some(), forms[node.form].size),
                    _ => (false, 0),
                };
                (!used, matches!(class, Class::Sampler), std::cmp::Reverse(room))
            });
        }
        let ordered_atomic = usage.ordered_atomic.map(locate);
        Self { forms, variables, slots, workgroup_size: shader.entry.workgroup_size, ordered_atomic }
    }

    /// Invocations along each axis.
    pub fn global_size(&self, groups: [u32; 3]) -> [u64; 3] {
        [0, 1, 2].map(|axis| u64::from(groups[axis]) * u64::from(self.workgroup_size[axis]))
    }

    pub fn sharers(&self, slot: Slot) -> impl Iterator<Item = &Variable> + Clone {
        self.slots[&slot].iter().map(|&index| &self.variables[index])
    }

    pub fn leader(&self, slot: Slot) -> &Variable {
        &self.variables[self.slots[&slot][0]]
    }

    /// Whether what is bound at its slot is of a kind that it can use.
    pub fn is_served(&self, variable: &Variable) -> bool {
        matches!(self.leader(variable.slot).class, Class::Block { .. }) == matches!(variable.class, Class::Block { .. })
    }

    /// A warning for each variable that is used and not served.
    pub fn clashes(&self) -> impl Iterator<Item = Diagnostic> {
        self.variables.iter().filter(|variable| variable.used && !self.is_served(variable)).map(|variable| {
            let (label, leader) = (&variable.label, &self.leader(variable.slot).label);
            Diagnostic::warning(format!(
                "`{label}` reads as empty: `{leader}` is another kind of resource on its binding"
            ))
            .at(variable.location.clone())
        })
    }
}

impl Variable {
    fn new(shader: &Shader, forms: &Forms, usage: &Usage, id: GlobalId, global: &Global) -> Option<Self> {
        let (mut ty, mut count) = (global.ty, Count::One);
        while let Type::Descriptors { element, count: length, .. } = shader.types[ty] {
            ty = element;
            count = match (count, length) {
                (Count::One, Some(length)) => Count::Fixed(length),
                (Count::Fixed(outer), Some(length)) => Count::Fixed(outer.saturating_mul(length)),
                _ => Count::Runtime,
            };
        }
        let (mut slot, mut block_name) = (global.binding.map(Some), None);
        let mut writable = !global.decorations.has(Decoration::NonWritable);
        let image = |ty, combined| Class::Image { ty, combined, atomic: usage.atomic.contains(&id) };
        let class = match shader.types[ty] {
            Type::Pointer { space: space @ (Space::Uniform | Space::Storage | Space::PushConstant), layout } => {
                let (mut node, mut role) = (Node::root(form_of(layout)), None);
                if let (Kind::Struct { name, fields }, Type::Struct { members, .. }) =
                    (&forms[node.form].kind, &shader.types[shader.layouts[layout].ty])
                {
                    block_name = name.clone();
                    // Compilers of WGSL and HLSL wrap a variable in a block that the source never mentions.
                    if let ([only], [Member { name: None, .. }]) = (&fields[..], &members[..]) {
                        (node, role) = (node.field(only), only.role.or_else(|| Role::from_name(global.name.as_ref()?)));
                    }
                }
                if space == Space::PushConstant {
                    slot = Some(None);
                }
                writable &= space == Space::Storage && !forms[form_of(layout)].read_only;
                Class::Block { block: Node::root(form_of(layout)), node, storage: space == Space::Storage, role }
            }
            Type::Image(ty) => image(ty, false),
            Type::SampledImage(ty) => image(ty, true),
            Type::Sampler => Class::Sampler,
            _ => return None,
        };
        let slot = slot?;
        let place = slot.map_or("push".into(), |Binding { set, binding }| format!("{set}.{binding}"));
        let mut names: Vec<String> = [global.name.clone(), block_name, Some(place)].into_iter().flatten().collect();
        names.dedup();
        Some(Self {
            label: String::new(),
            names,
            anonymous: global.name.is_none() && count == Count::One && has_named_members(shader, ty),
            slot,
            class,
            count,
            used: global.used,
            writable: writable
                && !matches!(class, Class::Sampler | Class::Image { ty: ImageType { storage: false, .. }, .. }),
            is_read: usage.read.contains(&id),
            compared: usage.compared.contains(&id),
            is_tally: usage.is_tally(id),
            location: locate(global.origin),
        })
    }

    /// What the paths of its members start with.
    pub fn prefix(&self, element: u32) -> String {
        if self.anonymous { String::new() } else { self.element_label(element) }
    }

    /// The name of one of its descriptors.
    pub fn element_label(&self, element: u32) -> String {
        if self.count == Count::One { self.label.clone() } else { format!("{}[{element}]", self.label) }
    }
}

fn has_named_members(shader: &Shader, pointer: spirkit_ir::TypeId) -> bool {
    shader.pointee(pointer).is_some_and(|(_, layout)| match &shader.types[shader.layouts[layout].ty] {
        Type::Struct { members, .. } => members.iter().all(|member| member.name.is_some()),
        _ => false,
    })
}
