//! Where each target puts things by itself.

use spirkit_ir::{LayoutId, LayoutShape, Shader, Type};
use spirkit_spirv::layout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    Std140,
    Std430,
    Scalar,
    /// Only the layouts on which Direct3D's packing and `std140` agree, so that DXC and glslang give the same.
    ConstantBuffer,
    Metal,
    /// With every vector packed.
    MetalPacked,
    WgslUniform,
    WgslStorage,
}

impl Rules {
    /// Whether a member of a block may say that its matrices lie in rows.
    pub fn has_row_major(self) -> bool {
        matches!(self, Rules::Std140 | Rules::Std430 | Rules::Scalar)
    }

    fn alignments(self) -> layout::Rules {
        match self {
            Rules::Std140 | Rules::ConstantBuffer => layout::Rules::Std140,
            Rules::Scalar | Rules::MetalPacked => layout::Rules::Scalar,
            Rules::Std430 | Rules::Metal | Rules::WgslUniform | Rules::WgslStorage => layout::Rules::Std430,
        }
    }

    /// A vector's size and alignment.
    pub fn vector(self, scalar_size: u32, lanes: u32) -> (u32, u32) {
        let alignment = self.alignments().vector_alignment(scalar_size, lanes);
        (if self == Rules::Metal { alignment } else { scalar_size * lanes }, alignment)
    }

    /// The alignment of a matrix, an array or a struct whose parts need this much.
    pub fn composite_alignment(self, parts: u32) -> u32 {
        self.alignments().aggregate_alignment(parts)
    }

    /// Whether what follows a composite may start right after its last part.
    pub fn has_tight_tails(self) -> bool {
        matches!(self, Rules::Scalar | Rules::ConstantBuffer)
    }
}

/// Whether a matrix lies in rows, and how far apart its vectors are.
pub fn matrix_order(shader: &Shader, layout: LayoutId) -> Option<(bool, u32)> {
    let layouts = &shader.layouts;
    let Type::Matrix { scalar, .. } = shader.types[layouts[layout].ty] else { return None };
    let LayoutShape::Repeated { element, stride: outer, .. } = layouts[layout].shape else { return None };
    let LayoutShape::Repeated { stride: inner, .. } = layouts[element].shape else { return None };
    Some(if inner == u32::from(scalar.bits) / 8 { (false, outer) } else { (true, inner) })
}

/// A layout and all that it holds, each once.
pub fn layouts_within(shader: &Shader, layout: LayoutId) -> Vec<LayoutId> {
    let (mut found, mut seen, mut next) = (vec![layout], rustc_hash::FxHashSet::default(), 0);
    while let Some(&layout) = found.get(next) {
        match &shader.layouts[layout].shape {
            LayoutShape::Leaf => {}
            LayoutShape::Repeated { element, .. } => found.extend([*element].into_iter().filter(|&it| seen.insert(it))),
            LayoutShape::Struct { members, .. } => {
                found.extend(members.iter().map(|it| it.layout).filter(|&it| seen.insert(it)))
            }
        }
        next += 1;
    }
    found
}

/// Whether it holds matrices, and all of them lie in rows.
pub fn is_row_major(shader: &Shader, layout: LayoutId) -> bool {
    if shader.types[shader.layouts[layout].ty].components().is_some() {
        return false;
    }
    let orders: Vec<_> = layouts_within(shader, layout).into_iter().filter_map(|it| matrix_order(shader, it)).collect();
    !orders.is_empty() && orders.iter().all(|&(in_rows, _)| in_rows)
}
