//! A fragment shader's outputs, as images in a set that no shader can have.

use spirkit_ir::{Binding, Global, ImageType, Scalar, Shader, Space};
use spirkit_spirv::{Decoration, Diagnostic, Dim, ImageFormat};

use super::{Class, Count, Slot, Variable};

const SET: u32 = u32::MAX;

pub(crate) fn attachment_location(slot: Slot) -> Option<u32> {
    slot.filter(|binding| binding.set == SET).map(|binding| binding.binding)
}

/// An input or an output that has a location, with its components if it is a scalar or a vector.
pub(crate) fn located(shader: &Shader, global: &Global, space: Space) -> Option<(u32, Option<(Scalar, u32)>)> {
    let (_, layout) = shader.pointee(global.ty).filter(|&(own, _)| own == space)?;
    let components = shader.types[shader.layouts[layout].ty].components();
    Some((global.decorations.value(Decoration::Location)?, components.map(|(scalar, count)| (scalar, count.into()))))
}

impl Variable {
    pub(super) fn attachment(shader: &Shader, global: &Global) -> Result<Option<Self>, Diagnostic> {
        let Some((location, components)) = located(shader, global, Space::Output) else { return Ok(None) };
        // The second source of a blend goes to no picture.
        if global.decorations.value(Decoration::Index) == Some(1) {
            return Ok(None);
        }
        let Some((scalar, _)) = components else {
            let error = Diagnostic::error("only a scalar or a vector can be the output of a shader that runs alone");
            return Err(error.at(global.origin));
        };
        let ty = ImageType {
            scalar: Scalar { bits: 32, ..scalar },
            dim: Dim::Dim2D,
            arrayed: false,
            multisampled: false,
            depth: false,
            storage: true,
            format: ImageFormat::Unknown,
        };
        Ok(Some(Self {
            label: String::new(),
            names: global.name.iter().cloned().chain([format!("out{location}")]).collect(),
            is_named: global.name.is_some(),
            anonymous: false,
            slot: Some(Binding { set: SET, binding: location }),
            class: Class::Image { ty, combined: false, atomic: false },
            count: Count::One,
            used: true,
            writable: true,
            is_read: false,
            is_written: true,
            compared: false,
            is_tally: false,
            location: global.origin.into(),
        }))
    }
}
