//! The attributes and outputs of a vertex shader that runs alone, scalar by scalar.
//!
//! A translation may join the variables that share a location, so its arrays need not be those of the module.

use std::collections::BTreeMap;

use spirkit_data::{Number, ScalarExt};
use spirkit_ir::{Binding, Scalar, Shader};
use spirkit_job::raster::PortId;
use spirkit_job::{Descriptor, MemoryId};

/// One scalar of a port. With a location, the port is the scalar's own; a built-in has its component beside it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane(Binding, u32);

impl Lane {
    /// A component of a port, counted in words.
    pub fn of(port: PortId, component: u32) -> Self {
        match port {
            PortId::Input(word) => Self(PortId::Input(word + component).binding(), 0),
            PortId::Output(word) => Self(PortId::Output(word + component).binding(), 0),
            PortId::BuiltIn(_) => Self(port.binding(), component),
        }
    }

    pub fn is_input(self) -> bool {
        matches!(PortId::from_binding(self.0), Some(PortId::Input(_)))
    }
}

/// Where a lane is for each vertex.
#[derive(Clone, Copy)]
pub struct Column {
    pub memory: MemoryId,
    pub scalar: Scalar,
    offset: u64,
    stride: u64,
}

impl Column {
    /// `None` past the last vertex.
    pub fn get(&self, bytes: &[u8], vertex: u64) -> Option<u64> {
        let at = self.offset + vertex * self.stride;
        if at + self.scalar.size() as u64 <= bytes.len() as u64 { Some(self.scalar.load(bytes, at)) } else { None }
    }

    pub fn set(&self, bytes: &mut [u8], vertex: u64, bits: u64) {
        if self.get(bytes, vertex).is_some() {
            self.scalar.store(bytes, self.offset + vertex * self.stride, bits);
        }
    }

    /// Gives each vertex the value that it has in another column. Compilers may widen a 16-bit port.
    pub fn copy_from(&self, bytes: &mut [u8], other: &Column, from: &[u8]) {
        for (vertex, bits) in (0..).map_while(|vertex| Some((vertex, other.get(from, vertex)?))) {
            self.set(bytes, vertex, resized(bits, other.scalar, self.scalar));
        }
    }
}

/// A number's bits in another width.
pub fn resized(bits: u64, from: Scalar, to: Scalar) -> u64 {
    if from.bits == to.bits { bits } else { Number::from_bits(from, bits).to_bits(to).unwrap_or(bits) }
}

/// The ports of a kernel, each with the bytes that a vertex takes.
pub fn arrays(kernel: &Shader) -> impl Iterator<Item = (Binding, u64)> {
    kernel.globals.iter().filter_map(|(_, global)| {
        let binding = global.binding.filter(|&it| PortId::from_binding(it).is_some())?;
        Some((binding, kernel.part_layout(kernel.pointee(global.ty)?.1, None).1.into()))
    })
}

pub fn columns(kernel: &Shader, bindings: &BTreeMap<Binding, Vec<Descriptor>>) -> BTreeMap<Lane, Column> {
    let mut columns = BTreeMap::new();
    for (_, global) in kernel.globals.iter() {
        let port = global.binding.and_then(PortId::from_binding);
        let memory = global.binding.and_then(|binding| bindings.get(&binding)?.first()?.memory());
        let (Some(port), Some(memory), Some((_, array))) = (port, memory, kernel.pointee(global.ty)) else { continue };
        let (element, stride) = kernel.part_layout(array, None);
        let ty = kernel.layouts[element].ty;
        let Some(scalar) = kernel.types[kernel.aggregate_part(ty, 0).unwrap_or(ty)].scalar() else { continue };
        for component in 0..kernel.part_count(ty).max(1) {
            let offset = u64::from(component) * scalar.size() as u64;
            let lane = Lane::of(port, component * u32::from(scalar.bits).div_ceil(32));
            columns.insert(lane, Column { memory, scalar, offset, stride: stride.into() });
        }
    }
    columns
}
