//! A shader's resources, under the names that a user would call them.

mod columns;
mod constants;
mod ports;
mod roles;
mod target;
mod translate;
mod types;
mod usage;
mod variable;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use spirkit_ir::{Binding, Shader};
use spirkit_job::ShaderStage;
use spirkit_job::raster::{NamedPort, fragment_ports};
use spirkit_spirv::{Diagnostic, ExecutionModel, Location};

pub use self::constants::specialize;
pub(crate) use self::ports::{port_at, slot_of};
pub(crate) use self::roles::{Role, Thresholds};
pub(crate) use self::target::{Aspect, Hop, Target, join};
pub(crate) use self::types::{Array, COMPONENTS, DataTypeId, DataTypes, Field, Leaf, Node, Style, TypeKind};
use self::usage::Usage;
pub(crate) use self::variable::{Class, Count, Variable};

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
    /// The vertex shader that feeds them. It is made once, so that a device knows it again.
    pub feeder: OnceLock<ShaderStage>,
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
        self.entries.push(Entry { stage, shader: Arc::new(shader), uses, ports, feeder: OnceLock::new() });
        Ok(())
    }

    /// Also sorts them into their slots.
    fn label_variables(&mut self) {
        let Self { variables, slots, types, .. } = self;
        let mut uses = BTreeMap::<String, usize>::new();
        let mut own_uses = BTreeMap::<String, usize>::new();
        for variable in variables.iter() {
            variable.names.iter().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
            *own_uses.entry(variable.names[0].clone()).or_default() += usize::from(variable.is_named);
        }
        for (index, variable) in variables.iter_mut().enumerate() {
            let place = &variable.names[variable.names.len() - 1];
            let sharers = slots.entry(variable.slot).or_default();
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
            let label = &variable.label;
            let leader = &self.leader(variable.slot).label;
            Diagnostic::warning(format!(
                "`{label}` reads as empty: `{leader}` is another kind of resource on its binding"
            ))
            .at(variable.location.clone())
        })
    }
}
