//! The integers that are fixed for a whole dispatch, and that code can therefore be specialised on.
//!
//! Shaders take their sizes and strides from push constants. Once those are known, divisions become products, loops
//! unroll, indices get fixed steps, and with the sizes of the buffers and of the dispatch, bounds checks fall away.

use rustc_hash::FxHashSet;
use spirkit_runtime::Dispatch;

use super::{Input, Kernel, Node, Op, Region, Stability, Tables};
use crate::resources::Slots;

/// Each dispatch reads all of a kernel's parameters, so only the first ones count.
const MAX_PARAMETERS: usize = 96;

/// A gang that holds several workgroups has at most this many lanes.
pub const MAX_PACKED_LANES: u32 = 64;
/// Rows of workgroups are put side by side until they have this many lanes.
pub const MAX_PACKED_ROW: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    /// At a fixed place in memory that the dispatch does not write.
    Integer {
        selector: u32,
        offset: u32,
        bytes: u8,
    },
    /// In bytes.
    Size {
        selector: u32,
    },
    GroupCount(u8),
    BaseGroup(u8),
}

impl Parameter {
    pub fn read(self, slots: &Slots, dispatch: &Dispatch<'_>) -> u32 {
        let bindings = dispatch.bindings;
        match self {
            Self::Integer { selector, offset, bytes } => {
                slots.get(selector).and_then(|slot| slot.read(bindings, offset, bytes)).unwrap_or(0)
            }
            Self::Size { selector } => slots.get(selector).map_or(0, |slot| slot.size(bindings)),
            Self::GroupCount(axis) => dispatch.groups[usize::from(axis)],
            Self::BaseGroup(axis) => dispatch.base_group[usize::from(axis)],
        }
    }
}

impl Kernel {
    /// Those that it depends on, in an order that is the same for each compilation.
    pub fn parameters(&self) -> Vec<Parameter> {
        let mut found: Vec<_> =
            (0..3).flat_map(|axis| [Parameter::GroupCount(axis), Parameter::BaseGroup(axis)]).collect();
        for (_, node) in self.nodes.iter() {
            found.extend(self.parameter(node));
            if node.op.access().is_some_and(|access| self.access(access).region == Region::Slots) {
                found.extend(self.bound_slot(node).map(|selector| Parameter::Size { selector }));
            }
        }
        let mut seen = FxHashSet::default();
        found.into_iter().filter(|&parameter| seen.insert(parameter)).take(MAX_PARAMETERS).collect()
    }

    /// The parameter that an instruction gives, if it is one.
    pub(super) fn parameter(&self, node: &Node) -> Option<Parameter> {
        match node.op {
            Op::Input(Input::GroupCount(axis)) => Some(Parameter::GroupCount(axis)),
            Op::Size => Some(Parameter::Size { selector: self.bound_slot(node)? }),
            Op::Load(access) => {
                let access = self.access(access);
                let is_fixed = access.region == Region::Slots && access.stability == Stability::Invariant;
                if !is_fixed || !access.strides.is_empty() || access.float || access.count > 1 || access.element > 4 {
                    return None;
                }
                let (selector, offset) = (self.bound_slot(node)?, access.offset.try_into().ok()?);
                Some(Parameter::Integer { selector, offset, bytes: access.element })
            }
            _ => None,
        }
    }

    /// The instruction's selector, if that is a constant and names memory that comes with the dispatch.
    fn bound_slot(&self, node: &Node) -> Option<u32> {
        let selector = self.constant(node.args[0])?;
        self.tables.slots.get(selector)?.fixed_size().is_none().then_some(selector)
    }
}

impl Tables {
    /// The size of a slot's first element, if the code is only for one size.
    pub fn known_size(&self, selector: u32) -> Option<u32> {
        self.slots.get(selector)?.fixed_size().or_else(|| self.assumed.get(&Parameter::Size { selector }).copied())
    }

    pub fn known_group_count(&self, axis: u8) -> Option<u32> {
        self.assumed.get(&Parameter::GroupCount(axis)).copied()
    }

    /// The first axis along which there may be several workgroups.
    pub fn packing_axis(&self) -> u8 {
        (0..2).find(|&axis| self.known_group_count(axis) != Some(1)).unwrap_or(2)
    }

    /// The bound of [`Input::Group`]. The lanes of a packed gang may lie beyond the end of the dispatch.
    pub(super) fn last_group_along(&self, axis: u8) -> u32 {
        let (Some(count), Some(&base)) = (self.known_group_count(axis), self.assumed.get(&Parameter::BaseGroup(axis)))
        else {
            return self.last_group;
        };
        let most_packed = (MAX_PACKED_LANES / self.workgroup).max(MAX_PACKED_ROW / self.workgroup_width);
        let divides_evenly = self.workgroup.is_power_of_two() && count.is_multiple_of(most_packed);
        let beyond = if axis != self.packing_axis() || most_packed < 2 || divides_evenly { 0 } else { most_packed };
        base.saturating_add(count.saturating_sub(1)).saturating_add(beyond).min(self.last_group)
    }
}
