//! The arithmetic of block layouts: alignments under each set of rules, and the sizes that decorations give.

use crate::{Decoration, Id, IdMap, Inst, Module, Op};

/// Which of Vulkan's three alignments applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rules {
    /// The extended alignment: arrays, matrices and structures round up to 16 bytes.
    Std140,
    /// The base alignment.
    Std430,
    /// The scalar alignment.
    Scalar,
}

impl Rules {
    /// The alignment of a vector whose `count` components take `component` bytes each. A scalar is a vector of one.
    pub fn vector_alignment(self, component: u32, count: u32) -> u32 {
        match self {
            Self::Scalar => component,
            Self::Std140 | Self::Std430 => component.saturating_mul(count.clamp(1, 4).next_power_of_two()),
        }
    }

    /// The alignment of an array, a matrix or a structure whose parts need `parts`.
    pub fn aggregate_alignment(self, parts: u32) -> u32 {
        match self {
            Self::Std140 => parts.max(16),
            Self::Std430 | Self::Scalar => parts,
        }
    }
}

/// How a structure's member lays out the matrices in it, through any number of arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MatrixLayout {
    /// The member's `MatrixStride`.
    pub stride: Option<u32>,
    /// Whether it is `RowMajor`.
    pub row_major: bool,
}

/// A member of a structure type, with its layout decorations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub index: u32,
    pub ty: Id,
    /// Its `Offset`.
    pub offset: Option<u32>,
    pub matrix: MatrixLayout,
}

/// The members of the structure type `ty`, in declaration order; none for another type.
pub fn members(module: &Module, ty: Id) -> impl Iterator<Item = Member> + '_ {
    let types = module.def(ty).filter(|it| it.op() == Op::TypeStruct).map_or(&[][..], Inst::args);
    types.iter().zip(0..).map(move |(&member_type, index)| {
        let mut member = Member { index, ty: Id(member_type), offset: None, matrix: MatrixLayout::default() };
        for decorated in module.member_decorations(ty, index) {
            match decorated.decoration {
                Decoration::Offset => member.offset = Some(decorated.literal()),
                Decoration::MatrixStride => member.matrix.stride = Some(decorated.literal()),
                Decoration::RowMajor => member.matrix.row_major = true,
                _ => {}
            }
        }
        member
    })
}

/// The `ArrayStride` of an array or pointer type.
pub fn array_stride(module: &Module, ty: Id) -> Option<u32> {
    module.decoration(ty, Decoration::ArrayStride).map(|stride| stride.literal())
}

/// The length of an `OpTypeArray`, if it is a plain constant or the default of a specialisation constant.
pub fn array_length(module: &Module, ty: Id) -> Option<u64> {
    module.constant_bits(module.def(ty).filter(|it| it.op() == Op::TypeArray)?.id(1))
}

/// What a type is, once any arrays around it are taken off.
#[derive(Clone, Copy, Debug)]
enum Leaf {
    /// A vector, or with one component a scalar or a pointer.
    Vector {
        component: u32,
        count: u32,
    },
    Matrix {
        component: u32,
        rows: u32,
        columns: u32,
    },
    Struct {
        scalar_alignment: u32,
        base_alignment: u32,
        size: u64,
    },
}

#[derive(Clone, Copy, Debug)]
struct Footprint {
    leaf: Leaf,
    is_array: bool,
    /// The offset of the last leaf, or `None` if there is none or it is not known.
    last_leaf: Option<u64>,
}

const ADDRESS: Leaf = Leaf::Vector { component: 8, count: 1 };

/// The alignment and size of every type in a module, computed in one pass with no recursion.
///
/// Types that have no layout (booleans, images, ids that are not types) have alignment 1 and size 0.
#[derive(Clone, Debug)]
pub struct Layouts {
    footprints: IdMap<Footprint>,
}

impl Layouts {
    /// Measures the types of `module`.
    pub fn new(module: &Module) -> Self {
        let mut layouts = Self { footprints: module.id_map() };
        for inst in module.globals() {
            let id = if inst.op() == Op::TypeForwardPointer { Some(inst.id(0)) } else { inst.result() };
            if let Some(id) = id
                && let Some(footprint) = layouts.measure(inst, id)
            {
                layouts.footprints.insert(id, footprint);
            }
        }
        layouts
    }

    /// The alignment that `rules` demand of a member of type `ty`.
    pub fn alignment(&self, ty: Id, matrix: MatrixLayout, rules: Rules) -> u32 {
        let Some(footprint) = self.footprints.get(ty) else { return 1 };
        let parts = match footprint.leaf {
            Leaf::Vector { component, count } => rules.vector_alignment(component, count),
            Leaf::Matrix { component, rows, columns } => {
                rules.vector_alignment(component, if matrix.row_major { columns } else { rows })
            }
            Leaf::Struct { scalar_alignment, .. } if rules == Rules::Scalar => scalar_alignment,
            Leaf::Struct { base_alignment, .. } => base_alignment,
        };
        let is_aggregate = footprint.is_array || !matches!(footprint.leaf, Leaf::Vector { .. });
        if is_aggregate { rules.aggregate_alignment(parts) } else { parts }
    }

    /// The bytes from the start of a `ty` to the end of its last scalar, by its `Offset`, `ArrayStride` and
    /// `MatrixStride` decorations: no trailing padding. A runtime array, or one of unknown length, takes none.
    pub fn size(&self, ty: Id, matrix: MatrixLayout) -> u64 {
        let Some(&Footprint { leaf, last_leaf: Some(last_leaf), .. }) = self.footprints.get(ty) else { return 0 };
        last_leaf.saturating_add(match leaf {
            Leaf::Vector { component, count } => u64::from(component) * u64::from(count),
            Leaf::Matrix { component, rows, columns } => {
                let (vectors, length) = if matrix.row_major { (rows, columns) } else { (columns, rows) };
                let strides = u64::from(vectors.saturating_sub(1)) * u64::from(matrix.stride.unwrap_or(0));
                strides.saturating_add(u64::from(component) * u64::from(length))
            }
            Leaf::Struct { size, .. } => size,
        })
    }

    fn measure(&self, inst: Inst<'_>, id: Id) -> Option<Footprint> {
        let module = inst.module();
        let inner = || self.footprints.get(inst.id(0)).copied();
        let leaf = match inst.op() {
            Op::TypeInt | Op::TypeFloat => Leaf::Vector { component: inst.literal(0).div_ceil(8).max(1), count: 1 },
            Op::TypePointer | Op::TypeForwardPointer | Op::TypeUntypedPointerKHR => ADDRESS,
            Op::TypeVector | Op::TypeVectorIdEXT => {
                let Leaf::Vector { component, .. } = inner()?.leaf else { return None };
                let by_id = || module.constant_bits(inst.id(1)).unwrap_or(0) as u32;
                Leaf::Vector { component, count: if inst.op() == Op::TypeVector { inst.literal(1) } else { by_id() } }
            }
            Op::TypeMatrix => {
                let Leaf::Vector { component, count } = inner()?.leaf else { return None };
                Leaf::Matrix { component, rows: count, columns: inst.literal(1) }
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = inner()?;
                let stride = u64::from(array_stride(module, id).unwrap_or(0));
                let last_element = array_length(module, id).and_then(|length| length.checked_sub(1));
                let last_leaf = last_element
                    .map(|index| index.saturating_mul(stride).saturating_add(element.last_leaf.unwrap_or(0)));
                return Some(Footprint { leaf: element.leaf, is_array: true, last_leaf });
            }
            Op::TypeStruct => {
                let (mut scalar_alignment, mut base_alignment, mut size) = (1, 1, 0);
                for Member { ty, offset, matrix, .. } in members(module, id) {
                    scalar_alignment = scalar_alignment.max(self.alignment(ty, matrix, Rules::Scalar));
                    base_alignment = base_alignment.max(self.alignment(ty, matrix, Rules::Std430));
                    size = size.max(self.size(ty, matrix).saturating_add(offset.unwrap_or(0).into()));
                }
                Leaf::Struct { scalar_alignment, base_alignment, size }
            }
            _ => return None,
        };
        Some(Footprint { leaf, is_array: false, last_leaf: Some(0) })
    }
}
