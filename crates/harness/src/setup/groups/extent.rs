//! What the given values say of the things that a shader indexes and loads.

use spirkit_data::ScalarExt;
use spirkit_ir::{Scalar, Shader};
use spirkit_job::MemoryId;

use super::estimate::Estimate;
use super::integer;
use crate::interface::Role;
use crate::setup::Setup;

/// How many things an index chooses from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub length: f64,
    pub basis: Basis,
    /// The memory, and the array's offset or the image's axis.
    pub of: Option<(MemoryId, u64)>,
}

/// Where an extent comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// An array or an image that was given.
    Given,
    /// The stride of a loop in which invocations take turns.
    Stride,
    /// A given number that the position is compared with.
    Guard,
    /// A generated array or image, which takes after a given one.
    Modelled,
    /// A generated array of fixed length.
    Fixed,
    /// A generated array or image, which will be as large as the dispatch needs. Its length means nothing.
    Open,
}

impl Extent {
    pub fn guard(length: f64) -> Self {
        Self { length, basis: Basis::Guard, of: None }
    }

    pub fn stride(length: f64) -> Self {
        Self { length, basis: Basis::Stride, of: None }
    }

    /// Whether it was given, and has more elements than this index can reach in one workgroup.
    pub fn exceeds_a_workgroup(self, shader: &Shader, index: Estimate) -> bool {
        let invocations = shader.entry.workgroup_size.iter().map(|&size| f64::from(size)).product();
        self.basis == Basis::Given && self.length > if index.is_local { invocations } else { 1.0 }
    }

    pub fn estimate(self) -> Estimate {
        match self.basis {
            Basis::Open => Estimate::UNKNOWN,
            basis => Estimate { is_given: basis == Basis::Given, ..Estimate::constant(self.length) },
        }
    }
}

impl Setup {
    pub(super) fn fixed_extent(&self, memory: MemoryId, offset: u64, count: u32) -> Extent {
        let basis = if self.regions[memory.index()].is_filled(offset) { Basis::Given } else { Basis::Fixed };
        Extent { length: count.into(), basis, of: Some((memory, offset)) }
    }

    pub(super) fn runtime_extent(&self, memory: MemoryId, offset: u64, stride: u32) -> Extent {
        let region = &self.regions[memory.index()];
        let (length, basis) = match self.lengths {
            _ if region.is_sized => {
                ((region.len() as u64).saturating_sub(offset) / u64::from(stride.max(1)), Basis::Given)
            }
            Some([_, longest]) => (longest, Basis::Modelled),
            None => (0, Basis::Open),
        };
        Extent { length: length as f64, basis, of: Some((memory, offset)) }
    }

    /// Of the longest array that was given.
    pub(super) fn longest_extent(&self) -> Option<Extent> {
        let sized = self.regions.iter().enumerate().filter(|(_, region)| region.is_sized);
        let (index, _) = sized.max_by_key(|(_, region)| region.len())?;
        let [_, longest] = self.lengths?;
        Some(Extent { length: longest as f64, basis: Basis::Given, of: Some((MemoryId::from_index(index), 0)) })
    }

    /// Of an array that was given, or else of an image.
    pub(super) fn largest_given(&self) -> Option<Extent> {
        let sides = (0..self.regions.len()).flat_map(|index| self.image_extents(MemoryId::from_index(index)));
        self.longest_extent().into_iter().chain(sides).find(|extent| extent.basis == Basis::Given)
    }

    /// One for each axis.
    pub(super) fn image_extents(&self, memory: MemoryId) -> Vec<Extent> {
        let Some(draft) = &self.regions[memory.index()].image else { return Vec::new() };
        let (sides, basis) = match (&draft.extent, self.model_extent()) {
            (Some(own), _) => (&own[..], Basis::Given),
            (None, Some(model)) => (model, Basis::Modelled),
            (None, None) => (&[][..], Basis::Open),
        };
        let extent = |axis: usize| {
            let length = sides.get(axis).map_or(1.0, |&side| side as f64);
            Extent { length, basis, of: Some((memory, axis as u64)) }
        };
        (0..draft.axes()).map(extent).collect()
    }

    /// The integer that was given there, or that is sure to be generated.
    pub(super) fn expected(&self, memory: MemoryId, offset: u64, scalar: Scalar) -> Estimate {
        let region = &self.regions[memory.index()];
        if let Some(bits) = region.given_bits(offset, scalar.size()) {
            return Estimate { is_given: true, ..integer(scalar, bits) };
        }
        let role = region.views.iter().find_map(|view| self.interface.types.role_at(view.node, offset).or(view.role));
        match (role, self.lengths) {
            _ if self.missing == crate::Missing::Zero => integer(scalar, 0),
            (Some(Role::Start), _) => integer(scalar, 0),
            (Some(Role::Count), Some([shortest, _])) => integer(scalar, shortest),
            _ => Estimate::UNKNOWN,
        }
    }
}
