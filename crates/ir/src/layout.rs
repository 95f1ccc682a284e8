//! How a type lies in memory.

use rustc_hash::FxHashMap;
use spirkit_spirv::Decoration;

use crate::{Decorations, Handle, Interner, ScalarKind, Shader, Space, Type, TypeId};

pub type LayoutId = Handle<Layout>;

/// Every layout has concrete numbers. Where the module gives none, members are packed at their scalars' alignment,
/// a bool takes four bytes, and a pointer or handle eight. Layouts may be recursive, through pointers only.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// What a load gives.
    pub ty: TypeId,
    /// From the start to the end of the last byte used, counting a runtime array as empty.
    pub size: u32,
    /// The size of its widest scalar.
    pub alignment: u32,
    /// Whether its offsets or its stride come from the module's decorations.
    pub explicit: bool,
    pub shape: LayoutShape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LayoutShape {
    /// A scalar, a pointer or a handle.
    Leaf,
    /// A vector's components, a matrix's columns or an array's elements; `count` is `None` for a runtime array.
    /// So a row-major matrix has columns one scalar apart, whose components are a matrix stride apart.
    Repeated { element: LayoutId, stride: u32, count: Option<u32> },
    /// `decorations` are the struct's own, such as `Block`.
    Struct { members: Vec<MemberLayout>, decorations: Decorations },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemberLayout {
    pub offset: u32,
    pub layout: LayoutId,
    pub decorations: Decorations,
}

impl Layout {
    /// The layout of a scalar, a pointer or a handle.
    pub fn leaf(types: &Interner<Type>, ty: TypeId) -> Self {
        let size = match types[ty] {
            Type::Scalar(scalar) if scalar.kind == ScalarKind::Bool => 4,
            Type::Scalar(scalar) | Type::Atomic(scalar) => u32::from(scalar.bits / 8),
            _ => 8,
        };
        Self { ty, size, alignment: size, explicit: false, shape: LayoutShape::Leaf }
    }

    /// Whether it is a struct that is decorated `Block`.
    pub fn is_block(&self) -> bool {
        matches!(&self.shape, LayoutShape::Struct { decorations, .. } if decorations.has(Decoration::Block))
    }

    /// How far apart these lie in an array with no stride of its own.
    pub fn packed_stride(&self) -> u32 {
        self.size.checked_next_multiple_of(self.alignment).unwrap_or(self.size)
    }
}

/// A member to be laid out: its offset if it has one, its layout and its decorations.
pub type MemberSpec = (Option<u32>, LayoutId, Decorations);

/// These give `None` for a size that does not fit in 32 bits.
impl Interner<Layout> {
    pub fn repeated(&self, ty: TypeId, element: LayoutId, stride: Option<u32>, count: Option<u32>) -> Option<Layout> {
        let (inner, explicit) = (&self[element], stride.is_some());
        let stride = stride.unwrap_or(inner.packed_stride());
        let size = match count {
            Some(count @ 1..) => (count - 1).checked_mul(stride)?.checked_add(inner.size)?,
            _ => 0,
        };
        Some(Layout {
            ty,
            size,
            alignment: inner.alignment,
            explicit,
            shape: LayoutShape::Repeated { element, stride, count },
        })
    }

    pub fn structure(&self, ty: TypeId, specs: Vec<MemberSpec>, decorations: Decorations) -> Option<Layout> {
        let (mut size, mut alignment, mut explicit) = (0u32, 1, false);
        let mut members = Vec::with_capacity(specs.len());
        for (offset, layout, decorations) in specs {
            let inner = &self[layout];
            explicit |= offset.is_some();
            let offset = offset.or(size.checked_next_multiple_of(inner.alignment))?;
            size = size.max(offset.checked_add(inner.size)?);
            alignment = alignment.max(inner.alignment);
            members.push(MemberLayout { offset, layout, decorations });
        }
        Some(Layout { ty, size, alignment, explicit, shape: LayoutShape::Struct { members, decorations } })
    }
}

impl Shader {
    /// The offset and the stride of the runtime array that ends a struct.
    pub fn trailing_array(&self, layout: LayoutId) -> Option<(u32, u32)> {
        let LayoutShape::Struct { members, .. } = &self.layouts[layout].shape else { return None };
        match self.layouts[members.last()?.layout].shape {
            LayoutShape::Repeated { stride: stride @ 1.., count: None, .. } => Some((members.last()?.offset, stride)),
            _ => None,
        }
    }

    /// The type of a pointer to a packed `ty`, as a new variable needs. `None` if its size does not fit in 32 bits.
    pub fn pointer_to_packed(&mut self, space: Space, ty: TypeId) -> Option<TypeId> {
        let layout = self.packed_layout(ty, &mut FxHashMap::default())?;
        Some(self.types.intern(Type::Pointer { space, layout }))
    }

    pub(crate) fn packed_layout(&mut self, ty: TypeId, done: &mut FxHashMap<TypeId, LayoutId>) -> Option<LayoutId> {
        if let Some(&layout) = done.get(&ty) {
            return Some(layout);
        }
        let layout = if let Type::Struct { members, .. } = &self.types[ty] {
            let types: Vec<_> = members.iter().map(|member| member.ty).collect();
            let specs = types.into_iter().map(|ty| Some((None, self.packed_layout(ty, done)?, Decorations::default())));
            let specs = specs.collect::<Option<_>>()?;
            self.layouts.structure(ty, specs, Decorations::default())?
        } else if let Some(part) = self.types.intern_part(ty, 0) {
            let element = self.packed_layout(part, done)?;
            self.layouts.repeated(ty, element, None, self.types[ty].part_count())?
        } else {
            Layout::leaf(&self.types, ty)
        };
        let layout = self.layouts.intern(layout);
        done.insert(ty, layout);
        Some(layout)
    }
}
