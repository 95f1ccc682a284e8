//! Values and memory as flat runs of scalars, which is how both engines hold them.
//!
//! Vectors go by component and matrices by column. A pointer, a handle or an array of descriptors is one scalar.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::{LayoutId, LayoutShape, Scalar, Shader, Type, TypeId};

/// The widest scalar, in bytes.
const WIDEST: u32 = 8;

/// A scalar in memory.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub offset: u64,
    /// A pointer or a handle counts as a `u64`.
    pub scalar: Scalar,
    pub size: u8,
}

/// What there is to know about the types and layouts of a verified shader.
pub struct Flat<'a> {
    shader: &'a Shader,
    /// By type.
    counts: Vec<usize>,
    /// By type: for a struct, where each member's scalars start.
    starts: Vec<Vec<usize>>,
    /// By layout.
    granules: Vec<u32>,
}

impl<'a> Flat<'a> {
    pub fn new(shader: &'a Shader) -> Self {
        let granules = vec![WIDEST; shader.layouts.len()];
        let mut flat = Self { shader, counts: Vec::new(), starts: Vec::new(), granules };
        shader.types.iter().for_each(|(_, ty)| flat.add_type(ty));
        // A type comes after those that it holds, but a layout need not.
        let mut layouts: Vec<_> = shader.layouts.iter().collect();
        layouts.sort_by_key(|(_, layout)| layout.ty);
        for (id, layout) in layouts {
            let multiple = match &layout.shape {
                LayoutShape::Leaf => layout.size,
                &LayoutShape::Repeated { element, stride, .. } => flat.granule(element) | stride,
                LayoutShape::Struct { members, .. } => {
                    members.iter().fold(0, |bits, member| bits | member.offset | flat.granule(member.layout))
                }
            };
            flat.granules[id.index()] = 1 << (multiple | WIDEST).trailing_zeros();
        }
        flat
    }

    fn add_type(&mut self, ty: &Type) {
        let mut starts = Vec::new();
        let count = match *ty {
            Type::Vector { size, .. } => size.into(),
            Type::Matrix { columns, rows, .. } => usize::from(columns * rows),
            Type::Array { element, length, .. } => self.count(element).saturating_mul(length as usize),
            Type::RuntimeArray { .. } => 0,
            Type::Struct { ref members, .. } => members.iter().fold(0, |start: usize, member| {
                starts.push(start);
                start.saturating_add(self.count(member.ty))
            }),
            _ => 1,
        };
        self.counts.push(count);
        self.starts.push(starts);
    }

    /// How many scalars a value has.
    pub fn count(&self, ty: TypeId) -> usize {
        self.counts[ty.index()]
    }

    /// Which of a composite's scalars make up the part at `path`.
    pub fn part(&self, composite: TypeId, path: &[u32]) -> Range<usize> {
        let (mut ty, mut start, mut count) = (Some(composite), 0, self.count(composite));
        for index in path.iter().map(|&index| index as usize) {
            let skipped;
            (skipped, count, ty) = match ty.map(|ty| (ty, &self.shader.types[ty])) {
                Some((ty, Type::Struct { members, .. })) => {
                    (self.starts[ty.index()][index], self.count(members[index].ty), Some(members[index].ty))
                }
                Some((_, &Type::Array { element, .. })) => {
                    (index * self.count(element), self.count(element), Some(element))
                }
                Some((_, &Type::Matrix { rows, .. })) => (index * usize::from(rows), rows.into(), None),
                _ => (index, 1, None),
            };
            start += skipped;
        }
        start..start + count
    }

    /// The type of the scalar at a position in a value.
    pub fn scalar(&self, mut ty: TypeId, mut position: usize) -> Scalar {
        loop {
            (ty, position) = match &self.shader.types[ty] {
                &Type::Array { element, .. } => (element, position % self.count(element)),
                Type::Struct { members, .. } => {
                    let starts = &self.starts[ty.index()];
                    let member = starts.partition_point(|&start| start <= position) - 1;
                    (members[member].ty, position - starts[member])
                }
                other => return other.scalar().unwrap_or(Scalar::U64),
            };
        }
    }

    /// Where each scalar of a value lies, when it has this layout.
    pub fn leaves(&self, layout: LayoutId) -> SmallVec<[Leaf; 4]> {
        let mut leaves = SmallVec::new();
        let mut pending: SmallVec<[_; 8]> = smallvec![(layout, 0)];
        while let Some((layout, offset)) = pending.pop() {
            let layout = &self.shader.layouts[layout];
            match &layout.shape {
                LayoutShape::Leaf => {
                    leaves.push(Leaf { offset, scalar: self.scalar(layout.ty, 0), size: layout.size as u8 })
                }
                &LayoutShape::Repeated { element, stride, count } => {
                    let indices = (0..u64::from(count.unwrap_or(0))).rev();
                    pending.extend(indices.map(|index| (element, offset + index * u64::from(stride))));
                }
                LayoutShape::Struct { members, .. } => {
                    pending
                        .extend(members.iter().rev().map(|member| (member.layout, offset + u64::from(member.offset))));
                }
            }
        }
        leaves
    }

    /// The largest power of two, up to 8, that divides the size and the offset of every scalar.
    pub fn granule(&self, layout: LayoutId) -> u32 {
        self.granules[layout.index()]
    }
}
