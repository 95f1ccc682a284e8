//! A fragment shader's inputs and outputs, as resources in sets that no shader can have.

use spirkit_ir::{ImageType, Scalar};
use spirkit_job::raster::{NamedPort, PortId};
use spirkit_spirv::{BuiltIn, Dim, ImageFormat};

use super::{Class, Count, DataTypes, Node, Slot, Variable};

pub(crate) fn port_at(slot: Slot) -> Option<PortId> {
    slot.and_then(PortId::from_binding)
}

/// Outputs that share a location draw in one image.
pub(crate) fn slot_of(port: &NamedPort) -> Slot {
    match port.id {
        PortId::Output(word) => Some(PortId::Output(word & !3).binding()),
        other => Some(other.binding()),
    }
}

impl Variable {
    /// An input is one value, and a colour or the depth is an image. The sample mask is neither.
    pub(super) fn of_fragment(port: &NamedPort, types: &mut DataTypes) -> Option<Self> {
        let is_input = matches!(port.id, PortId::Input(_));
        let class = match port.id {
            PortId::Input(_) => {
                let node = Node::root(types.dense(&[], port.components.into(), port.scalar));
                Class::Block { block: node, node, storage: false, role: None }
            }
            PortId::Output(_) | PortId::BuiltIn(BuiltIn::FragDepth) => {
                let ty = ImageType {
                    scalar: Scalar { bits: 32, ..port.scalar },
                    dim: Dim::Dim2D,
                    arrayed: false,
                    multisampled: false,
                    depth: false,
                    storage: true,
                    format: ImageFormat::Unknown,
                };
                Class::Image { ty, combined: false, atomic: false }
            }
            PortId::BuiltIn(_) => return None,
        };
        Some(Self {
            label: String::new(),
            names: port.name.iter().cloned().chain([port.id.to_string()]).collect(),
            is_named: port.name.is_some(),
            anonymous: false,
            slot: slot_of(port),
            class,
            count: Count::One,
            used: true,
            writable: !is_input,
            is_read: is_input,
            is_written: !is_input,
            compared: port.id == PortId::BuiltIn(BuiltIn::FragDepth),
            is_tally: false,
            is_measured: false,
            location: port.origin.into(),
        })
    }
}
