//! Which memory each pointer leads into, and how its offset there is aligned.
//!
//! Most pointers are derived from a variable in plain sight. A *chosen* one comes out of a select, a branch or a loop.
//! It is followed if all that it may be lie in one variable, as when a loop steps through a buffer.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{Function, GlobalId, LayoutShape, LocalId, Op, Shader, Space, Value, ValueDef};

use super::Declined;

/// The memory that a pointer or an image handle leads into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Root {
    Local(LocalId),
    Global(GlobalId),
    /// Whatever a device address points at.
    Address,
}

/// What holds for all that a chosen pointer may be.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Choice {
    variable: Option<GlobalId>,
    multiples: u32,
}

impl Choice {
    fn or(self, other: Self) -> Self {
        let variable = if self.variable == other.variable { self.variable } else { None };
        Self { variable, multiples: self.multiples | other.multiples }
    }
}

#[derive(Default)]
pub(super) struct Roots {
    choices: FxHashMap<Value, Choice>,
}

impl Roots {
    pub fn of(shader: &Shader, function: &Function) -> Self {
        let selects = function.live_insts().map(|id| &function.insts[id]).filter(|inst| inst.op == Op::Select);
        let mut arms: Vec<_> = selects.map(|inst| (inst.results[0], inst.args[1..].to_vec())).collect();
        arms.extend(function.carried_values());
        arms.retain(|&(value, _)| {
            let pointee = shader.pointee(function.values[value].ty);
            pointee.is_some_and(|(space, _)| !space.is_per_invocation() && space != Space::Physical)
        });
        arms.sort();
        let chosen: FxHashSet<Value> = arms.iter().map(|&(value, _)| value).collect();

        let (mut roots, mut has_changed) = (Self::default(), true);
        while std::mem::take(&mut has_changed) {
            for (value, arms) in &arms {
                let known = arms.iter().filter_map(|&arm| roots.choice_of_arm(shader, function, &chosen, arm));
                if let Some(choice) = known.reduce(Choice::or) {
                    has_changed |= roots.choices.insert(*value, choice) != Some(choice);
                }
            }
        }
        roots
    }

    /// `None` while nothing is known of the chosen pointer that it is derived from.
    fn choice_of_arm(
        &self,
        shader: &Shader,
        function: &Function,
        chosen: &FxHashSet<Value>,
        arm: Value,
    ) -> Option<Choice> {
        let start = function.root(arm);
        let variable = match function.values[start].def {
            ValueDef::Global(global) if shader.descriptor_count(global).is_none() => Some(global),
            _ if chosen.contains(&start) => self.choices.get(&start)?.variable,
            _ => None,
        };
        Some(Choice { variable, multiples: self.multiples(shader, function, arm) })
    }

    /// The variable that a chosen pointer lies in.
    pub fn chosen_in(&self, pointer: Value) -> Option<GlobalId> {
        self.choices.get(&pointer)?.variable
    }

    pub fn get(&self, shader: &Shader, function: &Function, reference: Value) -> Result<Root, Declined> {
        if let Some((Space::Physical, _)) = shader.pointee(function.values[reference].ty) {
            return Ok(Root::Address);
        }
        let start = function.root(reference);
        match function.values[start].def {
            ValueDef::Local(local) => Ok(Root::Local(local)),
            ValueDef::Global(global) => Ok(Root::Global(global)),
            _ => self.chosen_in(start).map(Root::Global).ok_or("it stores pointers, or chooses among variables"),
        }
    }

    /// The strides and the offsets on the way to a pointer, or'ed together.
    pub fn multiples(&self, shader: &Shader, function: &Function, mut pointer: Value) -> u32 {
        let mut multiples = 0;
        while let Some(inst) = function.source(pointer) {
            match (&inst.op, inst.args.first().and_then(|&base| shader.pointee(function.values[base].ty))) {
                (Op::Offset { stride }, _) => multiples |= stride,
                (Op::Access, Some((_, mut layout))) => {
                    for &index in &inst.args[1..] {
                        let index = function.as_constant(index).and_then(|index| shader.constant_bits(index));
                        let is_array = matches!(shader.layouts[layout].shape, LayoutShape::Repeated { .. });
                        let step;
                        (layout, step) = shader.part_layout(layout, index);
                        multiples |= if is_array { step.wrapping_mul(index.unwrap_or(1) as u32) } else { step };
                    }
                }
                _ => break,
            }
            pointer = inst.args[0];
        }
        multiples | self.choices.get(&pointer).map_or(0, |choice| choice.multiples)
    }
}
