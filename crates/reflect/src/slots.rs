//! The locations and components that a stage's inputs and outputs take, and whether two stages agree on them.

use std::collections::BTreeMap;

use spirkit_spirv::limits::MAX_TYPE_DEPTH;
use spirkit_spirv::{Decoration, ExecutionModel, Id, Inst, Op, layout};

use crate::{Interface, Resource, ResourceKind, Types};

/// Devices have 32 locations or so. A malformed module could ask for billions.
const MOST_STEPS: usize = 1 << 12;

/// An input that the stage before does not supply.
#[derive(Debug)]
pub struct Unfed<'a> {
    pub input: &'a Resource,
    pub location: u32,
    pub component: u32,
    /// The output that is there, with another type.
    pub output: Option<&'a Resource>,
}

/// Each component of an input needs one of an output, with the same scalar type. Outputs may be left over.
pub fn unfed_inputs<'a>(producer: &'a Interface<'_>, consumer: &'a Interface<'_>) -> Vec<Unfed<'a>> {
    let mut supplied = BTreeMap::new();
    for output in producer.resources.iter().filter(|it| it.kind == ResourceKind::Output) {
        supplied.extend(slots(producer, output).into_iter().map(|(slot, scalar)| (slot, (scalar, output))));
    }
    let unfed = |input: &'a Resource| {
        let is_fed = |(slot, scalar): &(_, String)| supplied.get(slot).is_some_and(|(given, _)| given == scalar);
        let (slot @ [location, component], _) = slots(consumer, input).into_iter().find(|it| !is_fed(it))?;
        Some(Unfed { input, location, component, output: supplied.get(&slot).map(|&(_, output)| output) })
    };
    consumer.resources.iter().filter(|it| it.kind == ResourceKind::Input).filter_map(unfed).collect()
}

/// The location, the component and the scalar type of each 32-bit part of a variable.
fn slots(interface: &Interface<'_>, variable: &Resource) -> Vec<([u32; 2], String)> {
    let types = &interface.types;
    let has = |decoration| {
        let block = types.without_arrays(variable.ty);
        types.module.decoration(variable.id, decoration).or(types.module.member_decoration(block, 0, decoration))
    };
    // These stages see a whole primitive, through an array that takes no locations.
    let is_per_vertex = match (interface.model, variable.kind) {
        (Some(ExecutionModel::TessellationControl), _)
        | (Some(ExecutionModel::TessellationEvaluation), ResourceKind::Input) => has(Decoration::Patch).is_none(),
        (Some(ExecutionModel::Geometry), ResourceKind::Input) => true,
        (Some(ExecutionModel::MeshEXT | ExecutionModel::MeshNV), ResourceKind::Output) => true,
        _ => has(Decoration::PerVertexKHR).is_some(),
    };
    let ty = match types.array(variable.ty) {
        Some(array) if is_per_vertex => array.id(0),
        _ => variable.ty,
    };
    let component = types.module.decoration(variable.id, Decoration::Component).map_or(0, |it| it.literal());
    let mut walk = Walk { types, location: variable.location.unwrap_or(0), slots: Vec::new(), steps: 0 };
    walk.place(ty, component, 0);
    walk.slots
}

struct Walk<'a> {
    types: &'a Types<'a>,
    /// The next that is free.
    location: u32,
    slots: Vec<([u32; 2], String)>,
    steps: usize,
}

impl Walk<'_> {
    fn place(&mut self, id: Id, component: u32, depth: usize) {
        let (types, module) = (self.types, self.types.module);
        self.steps += 1;
        let Some(ty) = module.def(id) else { return };
        match ty.op() {
            _ if self.steps > MOST_STEPS || depth > MAX_TYPE_DEPTH => {}
            Op::TypeStruct => {
                for member in layout::members(module, id) {
                    let number =
                        |decoration| module.member_decoration(id, member.index, decoration).map(|it| it.literal());
                    self.location = number(Decoration::Location).unwrap_or(self.location);
                    self.place(member.ty, number(Decoration::Component).unwrap_or(0), depth + 1);
                }
            }
            Op::TypeArray | Op::TypeMatrix => {
                let count = if ty.op() == Op::TypeArray { types.value(ty.id(1)) } else { Some(ty.literal(1).into()) };
                for _ in 0..count.unwrap_or(0).min(MOST_STEPS as u64) {
                    self.place(ty.id(0), component, depth + 1);
                }
            }
            op => {
                let (scalar, count) = if op == Op::TypeVector { (ty.id(0), ty.literal(1).min(4)) } else { (id, 1) };
                let is_wide = module.def(scalar).and_then(Inst::number_type).is_some_and(|it| it.width() == 64);
                let parts = component.min(3)..component.min(3) + count * if is_wide { 2 } else { 1 };
                for part in parts.clone() {
                    self.slots.push(([self.location.wrapping_add(part / 4), part % 4], types.glsl_name(scalar)));
                }
                self.location = self.location.wrapping_add(parts.end.div_ceil(4));
            }
        }
    }
}
