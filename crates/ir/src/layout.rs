//! How a type lies in memory.

use crate::{Decorations, Handle, TypeId};

pub type LayoutId = Handle<Layout>;

/// Every layout has concrete numbers. Where the module gives none, members are packed at their scalars' alignment,
/// a bool takes four bytes, and a pointer or handle eight. Layouts may be recursive, through pointers only.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// What a load gives.
    pub ty: TypeId,
    /// From the start to the end of the last byte used, counting a runtime array as empty.
    pub size: u32,
    /// Whether the numbers come from the module's decorations.
    pub explicit: bool,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A scalar, a pointer or a handle.
    Leaf,
    /// A vector's components, a matrix's columns or an array's elements; `count` is `None` for a runtime array.
    /// So a row-major matrix has columns one scalar apart, whose components are a matrix stride apart.
    Repeated { element: LayoutId, stride: u32, count: Option<u32> },
    /// `decorations` are the struct's own, such as `Block`.
    Struct { members: Vec<MemberLayout>, decorations: Decorations },
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemberLayout {
    pub offset: u32,
    pub layout: LayoutId,
    pub decorations: Decorations,
}
