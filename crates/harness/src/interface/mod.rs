//! A shader's resources, under the names that a user would call them.

mod constants;
mod ports;
mod roles;
mod target;
mod translate;
mod types;
mod usage;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use spirkit_ir::{Binding, Global, GlobalId, ImageType, Member, Shader, Space, Type};
use spirkit_job::ShaderStage;
use spirkit_job::raster::{NamedPort, fragment_ports};
use spirkit_spirv::{Decoration, Diagnostic, Dim, ExecutionModel, Location};

pub use self::constants::specialize;
pub(crate) use self::ports::{port_at, slot_of};
pub(crate) use self::roles::{Role, Thresholds};
pub(crate) use self::target::{Aspect, Hop, Target, join};
use self::translate::Translated;
pub(crate) use self::types::{Array, COMPONENTS, DataTypeId, DataTypes, Field, Leaf, Node, Style, TypeKind};
use self::usage::Usage;

/// A binding, or `None` for the push constants.
pub(crate) type Slot = Option<Binding>;

/// The entry points of one module that a job runs in turn, and their resources. Any number of jobs can share it.
#[derive(Clone, Debug)]
pub struct Interface {
    /// Each different one.
    pub(crate) entries: Vec<Entry>,
    /// For each pass, its position in `entries`.
    pub(crate) passes: Vec<usize>,
    pub(crate) types: DataTypes,
    pub(crate) variables: Vec<Variable>,
    /// Positions in `variables`. The first decides what kind of resource is bound.
    pub(crate) slots: BTreeMap<Slot, Vec<usize>>,
    pub(crate) ordered_atomic: Option<Location>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// With the entry point's name.
    pub stage: ShaderStage,
    pub shader: Arc<Shader>,
    /// The positions of the variables that it uses.
    pub uses: BTreeSet<usize>,
    /// Only of a fragment shader. Those of a vertex shader are buffers of its kernel.
    pub ports: Vec<NamedPort>,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// Unique: its name, else its block's, else `SET.BINDING`.
    pub label: String,
    /// Those, whether unique or not.
    pub names: Vec<String>,
    /// Whether the first of them is its own.
    pub is_named: bool,
    /// Whether the source names its members without it.
    pub anonymous: bool,
    pub slot: Slot,
    pub class: Class,
    pub count: Count,
    pub used: bool,
    pub writable: bool,
    /// Whether the shader does more than store to it.
    pub is_read: bool,
    /// Whether it does more than load from it.
    pub is_written: bool,
    /// Whether it takes part in a depth comparison.
    pub compared: bool,
    /// Whether the shader only adds to it, with atomics.
    pub is_tally: bool,
    /// Whether the shader asks for its length.
    pub is_measured: bool,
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

impl Class {
    fn can_be_written(self) -> bool {
        match self {
            Self::Block { .. } => true,
            // A subpass input is declared as a storage image is.
            Self::Image { ty, .. } => ty.storage && ty.dim != Dim::SubpassData,
            Self::Sampler => false,
        }
    }
}

/// How many descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    One,
    Fixed(u32),
    Runtime,
}

impl Interface {
    /// `passes` are compute, vertex or fragment entry points of one module, in the order in which they will run.
    pub fn new(passes: &[ShaderStage]) -> Result<Self, Diagnostic> {
        let mut interface = Self {
            entries: Vec::new(),
            passes: Vec::new(),
            types: DataTypes::default(),
            variables: Vec::new(),
            slots: BTreeMap::new(),
            ordered_atomic: None,
        };
        let mut distinct = Vec::new();
        for stage in passes {
            interface.passes.push(distinct.iter().position(|&known| known == stage).unwrap_or(distinct.len()));
            if !distinct.contains(&stage) {
                distinct.push(stage);
                interface.add_entry(stage)?;
            }
        }
        if interface.entries.len() > 1 && interface.entries.iter().any(|entry| entry.stage.runs_alone) {
            return Err(Diagnostic::error("a vertex shader cannot be one of several passes; run it alone"));
        }
        interface.label_variables();
        Ok(interface)
    }

    fn add_entry(&mut self, stage: &ShaderStage) -> Result<(), Diagnostic> {
        let mut shader = stage.lift()?;
        let mut stage = ShaderStage { entry: Some(shader.entry.name.clone()), ..stage.clone() };
        let mut ports = Vec::new();
        match shader.entry.stage {
            ExecutionModel::GLCompute => {}
            ExecutionModel::Fragment => ports = fragment_ports(&shader)?,
            ExecutionModel::Vertex => {
                stage.runs_alone = true;
                shader = stage.lift()?;
            }
            other => {
                let name = &shader.entry.name;
                return Err(Diagnostic::error(format!(
                    "`{name}` is a {other} shader; only compute, vertex and fragment shaders run"
                )));
            }
        }
        let usage = Usage::of(&shader);
        let translated = self.types.add(&shader, &usage);
        let resource = |(id, global)| Variable::new(&shader, &self.types, translated, &usage, id, global);
        let mut variables: Vec<Variable> = shader.globals.iter().filter_map(resource).collect();
        variables.extend(ports.iter().filter_map(|port| Variable::of_fragment(port, &mut self.types)));

        let known: BTreeMap<_, _> = self.variables.iter().map(|it| (it.location.clone(), it.slot)).zip(0..).collect();
        let mut uses = BTreeSet::new();
        for variable in variables {
            let index = known.get(&(variable.location.clone(), variable.slot)).copied().unwrap_or(self.variables.len());
            if variable.used {
                uses.insert(index);
            }
            match self.variables.get_mut(index) {
                Some(earlier) => earlier.merge(variable),
                None => self.variables.push(variable),
            }
        }
        if self.ordered_atomic.is_none() {
            self.ordered_atomic = usage.ordered_atomic.map(Location::from);
        }
        self.entries.push(Entry { stage, shader: Arc::new(shader), uses, ports });
        Ok(())
    }

    /// Also sorts them into their slots.
    fn label_variables(&mut self) {
        let Self { variables, slots, types, .. } = self;
        let (mut uses, mut own_uses) = (BTreeMap::<String, usize>::new(), BTreeMap::<String, usize>::new());
        for variable in variables.iter() {
            variable.names.iter().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
            *own_uses.entry(variable.names[0].clone()).or_default() += usize::from(variable.is_named);
        }
        for (index, variable) in variables.iter_mut().enumerate() {
            let (place, sharers) = (&variable.names[variable.names.len() - 1], slots.entry(variable.slot).or_default());
            let fallback = if sharers.is_empty() { place.clone() } else { format!("{place}#{}", sharers.len()) };
            // glslang names the type that several buffers of HLSL share after the first of them.
            variable.label = if variable.is_named && own_uses[&variable.names[0]] == 1 {
                variable.names[0].clone()
            } else {
                variable.names.iter().find(|name| uses[*name] == 1).cloned().unwrap_or(fallback)
            };
            sharers.push(index);
        }
        for sharers in slots.values_mut() {
            sharers.sort_by_key(|&index| {
                let Variable { used, class, .. } = variables[index];
                let room = match class {
                    Class::Block { node, .. } => (types.open_tail(node.ty).is_some(), types[node.ty].size),
                    _ => (false, 0),
                };
                (!used, matches!(class, Class::Sampler), std::cmp::Reverse(room))
            });
        }
    }

    pub(crate) fn sharers(&self, slot: Slot) -> impl Iterator<Item = &Variable> + Clone {
        self.slots[&slot].iter().map(|&index| &self.variables[index])
    }

    pub(crate) fn leader(&self, slot: Slot) -> &Variable {
        &self.variables[self.slots[&slot][0]]
    }

    /// Whether what is bound at its slot is of a kind that it can use.
    pub(crate) fn is_served(&self, variable: &Variable) -> bool {
        matches!(self.leader(variable.slot).class, Class::Block { .. }) == matches!(variable.class, Class::Block { .. })
    }

    /// A warning for each variable that is used and not served.
    pub(crate) fn clashes(&self) -> impl Iterator<Item = Diagnostic> {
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
    fn new(
        shader: &Shader,
        types: &DataTypes,
        translated: Translated,
        usage: &Usage,
        id: GlobalId,
        global: &Global,
    ) -> Option<Self> {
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
                let (mut node, mut role) = (Node::root(translated.type_of(layout)), None);
                if let (TypeKind::Struct { name, fields }, Type::Struct { members, .. }) =
                    (&types[node.ty].kind, &shader.types[shader.layouts[layout].ty])
                {
                    block_name = name.clone();
                    // Compilers of WGSL and HLSL wrap a variable in a block that the source never mentions.
                    if let ([only], [Member { name: None, .. }]) = (&fields[..], &members[..]) {
                        let named = global.name.as_deref().and_then(Role::from_name);
                        let is_weak = matches!(only.role, None | Some(Role::Tested(_)));
                        (node, role) = (node.field(only), if is_weak { named.or(only.role) } else { only.role });
                    }
                }
                if space == Space::PushConstant {
                    slot = Some(None);
                }
                writable &= space == Space::Storage && !types[translated.type_of(layout)].read_only;
                Class::Block {
                    block: Node::root(translated.type_of(layout)),
                    node,
                    storage: space == Space::Storage,
                    role,
                }
            }
            Type::Image(ty) => image(ty, false),
            Type::SampledImage(ty) => image(ty, true),
            Type::Sampler => Class::Sampler,
            _ => return None,
        };
        let slot = slot?;
        let place = match port_at(slot) {
            Some(port) => port.to_string(),
            None => slot.map_or("push".into(), |binding| binding.to_string()),
        };
        let mut names: Vec<String> = [global.name.clone(), block_name, Some(place)].into_iter().flatten().collect();
        names.dedup();
        Some(Self {
            label: String::new(),
            names,
            is_named: global.name.is_some(),
            anonymous: global.name.is_none() && count == Count::One && has_named_members(shader, ty),
            slot,
            class,
            count,
            used: global.used,
            writable: writable && class.can_be_written(),
            is_read: usage.read.contains(&id),
            is_written: usage.written.contains(&id),
            compared: usage.compared.contains(&id),
            is_tally: usage.is_tally(id),
            is_measured: usage.measured.contains(&id),
            location: global.origin.into(),
        })
    }

    /// Adds what a later entry point does with it.
    fn merge(&mut self, later: Self) {
        if !self.used {
            *self = later;
        } else if later.used {
            self.is_read |= later.is_read;
            self.is_written |= later.is_written;
            self.compared |= later.compared;
            if let (Class::Image { atomic, .. }, Class::Image { atomic: true, .. }) = (&mut self.class, later.class) {
                *atomic = true;
            }
        }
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
