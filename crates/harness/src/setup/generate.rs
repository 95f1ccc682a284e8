//! Makes up what was not given, so that a typical shader ends and does something.

use std::ops::Range;

use spirkit_data::{Error, Pattern, ScalarExt};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_job::MemoryId;

use super::filler::{Filler, SMALL};
use super::region::Region;
use super::{Missing, Setup};
use crate::interface::{DataTypes, Leaf, Node, Role, Style, Thresholds, TypeKind, join};

/// Runtime arrays have this many elements for each invocation, while that takes no more than `ROOMY_BYTES` for all the
/// descriptors of a binding together.
const ELEMENTS_PER_INVOCATION: u64 = 4;
const ROOMY_BYTES: u64 = 16 << 20;
/// Enough for the product of two generated integers to be an index.
const LEAST_LENGTH: u64 = SMALL * SMALL;
/// A recursive type ends in null after this many pointers.
const LINKS: usize = 6;
/// Past this many memories, pointers share their pointees.
const DISTINCT_POINTEES: usize = 256;

/// A way to generate inputs that are unusual but legal, and that kernels often get wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EdgeCase {
    /// Each count and extent, and each array whose length is asked for, is one short of the dispatch, so that its last
    /// workgroups are only partly used.
    ShortCounts,
    ZeroFloats,
    NegativeFloats,
    InfiniteFloats,
    /// What the shader compares with constants gets values at which those comparisons turn: a scalar the one with this
    /// number, and an array any of them in about half of its elements.
    Thresholds(usize),
}

impl EdgeCase {
    pub fn all() -> impl Iterator<Item = Self> {
        let fixed = [Self::ShortCounts, Self::ZeroFloats, Self::NegativeFloats, Self::InfiniteFloats];
        fixed.into_iter().chain((0..Thresholds::MOST).map(Self::Thresholds))
    }

    /// What becomes of a float that would have had these bits.
    fn float(self, scalar: Scalar, bits: u64) -> u64 {
        match self {
            Self::ShortCounts | Self::Thresholds(_) => bits,
            Self::ZeroFloats => 0,
            Self::NegativeFloats => bits | 1 << (scalar.bits - 1),
            Self::InfiniteFloats => scalar.round(f64::INFINITY),
        }
    }
}

struct Generator<'a> {
    types: &'a DataTypes,
    region: &'a mut Region,
    filler: Filler,
    /// Invocations along each axis.
    size: [u64; 3],
    /// What a count of elements is set to.
    count: u64,
    only_zeros: bool,
    edge_case: Option<EdgeCase>,
    /// How many arrays, other than vectors, lie around what is being filled.
    arrays: usize,
    /// Pointers that still need a pointee.
    pointers: Vec<Node>,
}

fn holds_for_elements(role: &Role) -> bool {
    matches!(role, Role::Index(_) | Role::Tested(_))
}

impl Generator<'_> {
    /// Whether it wrote any scalar.
    fn fill(&mut self, node: Node, role: Option<Role>) -> bool {
        match &self.types[node.ty].kind {
            TypeKind::Scalar(_) | TypeKind::Pointer { .. } if self.region.is_filled(node.offset) => false,
            &TypeKind::Scalar(scalar) => {
                let largest = scalar.mask() >> u32::from(scalar.kind == ScalarKind::Signed);
                let bits = match role {
                    _ if self.only_zeros => 0,
                    Some(Role::Tested(thresholds)) if let Some(EdgeCase::Thresholds(number)) = self.edge_case => {
                        self.threshold(scalar, thresholds, number)
                    }
                    _ if let (ScalarKind::Float, Some(case)) = (scalar.kind, self.edge_case) => {
                        case.float(scalar, self.filler.tame(scalar))
                    }
                    _ if !scalar.is_integer() => self.filler.tame(scalar),
                    Some(Role::Start) => 0,
                    Some(Role::Index(length)) => self.filler.tame(scalar) % u64::from(length),
                    Some(Role::Axis(0)) if self.size[1..] == [1, 1] => self.count.min(largest),
                    Some(Role::Axis(axis)) => self.size[axis].min(largest),
                    Some(Role::Count) => self.count.min(largest),
                    Some(Role::Tested(_)) | None => self.filler.tame(scalar),
                };
                self.region.put_bits(node.offset, scalar.size(), bits);
                true
            }
            TypeKind::Pointer { .. } => {
                self.region.mark(node.offset, 8);
                self.pointers.push(node);
                false
            }
            TypeKind::Array(_) if let Some((scalar, place)) = self.plain_floats(node) => {
                self.region.put_each(place, scalar.size(), || self.filler.tame(scalar));
                true
            }
            &TypeKind::Array(array) => {
                let outer = self.arrays;
                self.arrays += usize::from(array.style != Style::Vector);
                let any = (0..self.types.count(node, array, self.region.bytes.len())).fold(false, |any, index| {
                    let role = match (array.style, role) {
                        (Style::Vector, Some(Role::Count | Role::Axis(_))) if index < 3 => {
                            Some(Role::Axis(index as usize))
                        }
                        (Style::Vector, Some(Role::Start)) => role,
                        _ => role.filter(holds_for_elements),
                    };
                    self.fill(node.element(array, index), role) | any
                });
                self.arrays = outer;
                any
            }
            TypeKind::Struct { fields, .. } => fields
                .iter()
                .fold(false, |any, field| self.fill(node.field(field), field.role.filter(holds_for_elements)) | any),
            TypeKind::Opaque => false,
        }
    }

    /// The bulk of most inputs: an array that has only floats, none of them given, to which no rule applies.
    fn plain_floats(&self, node: Node) -> Option<(Scalar, Range<u64>)> {
        if self.arrays > 0 || self.only_zeros || self.edge_case.is_some() {
            return None;
        }
        let (scalar, place) = self.types.packed_array(node, self.region.len())?;
        (scalar.kind == ScalarKind::Float && self.region.lacks_all(&place)).then_some((scalar, place))
    }

    fn threshold(&mut self, scalar: Scalar, thresholds: Thresholds, number: usize) -> u64 {
        let usual = self.filler.tame(scalar);
        if self.arrays == 0 {
            return thresholds.nth(number);
        }
        let choice = self.filler.tame(Scalar::U32) as usize;
        if choice.is_multiple_of(2) { thresholds.nth(choice / 2) } else { usual }
    }

    /// Like `fill`, outside arrays: there members have roles, and the names of generated ones are collected.
    fn fill_named(&mut self, node: Node, role: Option<Role>, path: &str, names: &mut Vec<String>) {
        if let TypeKind::Struct { fields, .. } = &self.types[node.ty].kind {
            for field in fields {
                self.fill_named(node.field(field), field.role, &join(path, &format!(".{}", field.name)), names);
            }
        } else if self.fill(node, role) {
            names.push(path.into());
        }
    }
}

impl Setup {
    fn invocations(&self) -> u64 {
        self.global_size.into_iter().fold(1, u64::saturating_mul)
    }

    /// Of a runtime array or texel buffer whose elements take `stride` bytes.
    pub(super) fn length_for(&self, id: MemoryId, stride: u64) -> u64 {
        let invocations = self.invocations();
        match self.lengths {
            Some([_, longest]) => {
                longest.max(self.covered.get(&id).copied().unwrap_or(invocations)).max(self.uncovered)
            }
            None => {
                let roomy = invocations.saturating_mul(ELEMENTS_PER_INVOCATION).max(LEAST_LENGTH);
                let room = ROOMY_BYTES / u64::from(self.regions[id.index()].siblings);
                roomy.min(room / stride).max(invocations).max(1)
            }
        }
    }

    /// How many pointers lead to a memory.
    pub(super) fn depth(&self, id: MemoryId) -> usize {
        self.holders(id).count() - 1
    }

    fn holders(&self, id: MemoryId) -> impl Iterator<Item = &Region> {
        std::iter::successors(Some(&self.regions[id.index()]), |region| Some(&self.regions[region.holder?.index()]))
    }

    /// Fills every region, and gives the names of what it made up.
    pub(super) fn generate(&mut self) -> Result<Vec<String>, Error> {
        let mut names = self.finish_images()?;
        let mut next = 0;
        while let Some(region) = self.regions.get(next) {
            let label = region.label.clone();
            let generated = self.generate_buffer(MemoryId::from_index(next));
            names.extend(generated.map_err(|why| Error::Unsupported(format!("`{label}`: {why}")))?);
            next += 1;
        }
        Ok(names)
    }

    fn generate_buffer(&mut self, id: MemoryId) -> Result<Vec<String>, String> {
        let region = &self.regions[id.index()];
        let untouched = region.is_untouched();
        if region.is_full() && (region.is_sized || region.open_tail(&self.interface.types).is_none()) {
            return Ok(Vec::new());
        }
        let views = region.views.clone();
        let mut size = self.global_size;
        let mut count = self.lengths.map_or(self.invocations(), |[shortest, _]| shortest);
        let is_short = self.edge_case == Some(EdgeCase::ShortCounts);
        if is_short {
            for extent in size.iter_mut().chain([&mut count]).filter(|extent| **extent > 2) {
                *extent -= 1;
            }
        }
        if !region.is_sized
            && let Some((tail, array)) = region.open_tail(&self.interface.types)
        {
            let length = if is_short && region.is_measured { count } else { self.length_for(id, array.stride) };
            self.grow(id, self.interface.types.end(tail, array, length))?;
            self.extend_pattern(id, tail, length);
        }
        let region = &mut self.regions[id.index()];
        let filler = Filler::new(Pattern::Random, self.seed, &region.label, SMALL);
        let only_zeros = region.is_tally || self.missing == Missing::Zero;
        let mut generator = Generator {
            types: &self.interface.types,
            region,
            filler,
            size,
            count,
            only_zeros,
            edge_case: self.edge_case,
            arrays: 0,
            pointers: Vec::new(),
        };
        let mut names = Vec::new();
        for view in &views {
            generator.fill_named(view.node, view.role, &view.prefix, &mut names);
        }
        if untouched && !names.is_empty() && (names.len() > 1 || !views[0].prefix.is_empty()) {
            names = vec![generator.region.label.clone()];
        }
        for pointer in generator.pointers {
            self.generate_pointee(id, pointer)?;
        }
        Ok(names)
    }

    /// A pattern with no count goes on to the end of the array, now that its length is known.
    pub(super) fn extend_pattern(&mut self, id: MemoryId, tail: Node, length: u64) {
        let region = &mut self.regions[id.index()];
        let Some(pattern) = region.pattern else { return };
        let mut filler = Filler::new(pattern, self.seed, &region.label, length);
        self.interface.types.leaves(tail, region.len(), |offset, leaf| {
            let bits = filler.next(leaf.scalar());
            if leaf != Leaf::Pointer && !region.is_filled(offset) {
                region.put_bits(offset, leaf.scalar().size(), bits);
            }
        });
    }

    fn generate_pointee(&mut self, holder: MemoryId, pointer: Node) -> Result<(), String> {
        let TypeKind::Pointer { pointee, .. } = self.interface.types[pointer.ty].kind else { return Ok(()) };
        let is_alike = |region: &Region| region.holder.is_some() && region.views[0].node.ty == pointee;
        let recursive = self.holders(holder).any(is_alike);
        let crowded = self.regions.len() >= DISTINCT_POINTEES;
        // Null ends a list or a tree; a shared pointee might close a cycle.
        if recursive && (crowded || self.depth(holder) >= LINKS) {
            return Ok(());
        }
        match self.regions.iter().rposition(is_alike).filter(|&shared| crowded && shared > holder.index()) {
            Some(shared) => self.point(holder, pointer.offset, MemoryId::from_index(shared)),
            None => _ = self.pointee(holder, pointer.offset, pointee)?,
        }
        Ok(())
    }
}
