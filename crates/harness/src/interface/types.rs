//! Types together with their layouts, as inputs and results need them.

use std::convert::Infallible;
use std::ops::Index;
use std::ops::Range;

use spirkit_data::{ScalarExt, Wanted};
use spirkit_ir::{Arena, Handle, Scalar};

use super::roles::Role;

/// From this many elements on, it pays to list one element's leaves, and not to walk its type for each.
const LONG_ARRAY: usize = 256;

pub(crate) type DataTypeId = Handle<DataType>;

/// The names of a vector's components.
pub(crate) const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

#[derive(Clone, Debug)]
pub(crate) struct DataType {
    /// With a runtime array empty.
    pub size: u64,
    /// How many scalars and pointers lie in `size`.
    pub leaves: u64,
    /// Whether it is a struct whose members are all `NonWritable`.
    pub read_only: bool,
    pub kind: TypeKind,
}

impl DataType {
    pub(super) fn new(size: u64, leaves: u64, kind: TypeKind) -> Self {
        Self { size, leaves, read_only: false, kind }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum TypeKind {
    Scalar(Scalar),
    /// `integer` where the shader declares a number, and casts such numbers to pointers.
    Pointer {
        pointee: DataTypeId,
        integer: bool,
    },
    Array(Array),
    Struct {
        name: Option<String>,
        fields: Vec<Field>,
    },
    /// A handle, or parts that overlap.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Array {
    pub element: DataTypeId,
    pub stride: u64,
    /// `None` for as many as the memory holds.
    pub count: Option<u64>,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Vector,
    Matrix,
    Array,
    /// Not declared: the shader steps a pointer to one element along it.
    Implied,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub offset: u64,
    pub ty: DataTypeId,
    pub role: Option<Role>,
}

/// A value at a place in some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub ty: DataTypeId,
    pub offset: u64,
}

impl Node {
    pub fn root(ty: DataTypeId) -> Self {
        Self { ty, offset: 0 }
    }

    pub fn field(self, field: &Field) -> Self {
        Self { ty: field.ty, offset: self.offset.saturating_add(field.offset) }
    }

    pub fn element(self, array: Array, index: u64) -> Self {
        Self { ty: array.element, offset: self.offset.saturating_add(index.saturating_mul(array.stride)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Leaf {
    Scalar(Scalar),
    Pointer,
}

impl Leaf {
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Scalar(scalar) => scalar,
            Self::Pointer => Scalar::U64,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DataTypes(pub(super) Arena<DataType>);

impl Index<DataTypeId> for DataTypes {
    type Output = DataType;

    fn index(&self, ty: DataTypeId) -> &DataType {
        &self.0[ty]
    }
}

impl DataTypes {
    /// Tightly packed arrays of arrays, the outermost first, of scalars or of vectors.
    pub fn dense(&mut self, lengths: &[u64], components: u64, scalar: Scalar) -> DataTypeId {
        let mut ty = self.0.push(DataType::new(scalar.size() as u64, 1, TypeKind::Scalar(scalar)));
        let vector = (components > 1).then_some((components, Style::Vector));
        for (count, style) in vector.into_iter().chain(lengths.iter().rev().map(|&count| (count, Style::Array))) {
            let DataType { size, leaves, .. } = self[ty];
            let kind = TypeKind::Array(Array { element: ty, stride: size, count: Some(count), style });
            ty = self.0.push(DataType::new(size * count, (leaves * count).max(1), kind));
        }
        ty
    }

    /// The array that a value is or ends with.
    pub fn tail(&self, node: Node) -> Option<(Node, Array)> {
        match &self[node.ty].kind {
            TypeKind::Array(array) => Some((node, *array)),
            TypeKind::Struct { fields, .. } => self.tail(node.field(fields.last()?)),
            _ => None,
        }
    }

    /// The tail, if it is a runtime array.
    pub fn open_tail(&self, ty: DataTypeId) -> Option<(Node, Array)> {
        self.tail(Node::root(ty)).filter(|(_, array)| array.count.is_none())
    }

    /// What a flat list of numbers stands for: a struct's runtime array or only member, or else all of the value.
    pub fn payload(&self, node: Node) -> Node {
        match &self[node.ty].kind {
            TypeKind::Struct { fields, .. } if fields.len() == 1 || self.open_tail(node.ty).is_some() => {
                self.payload(node.field(&fields[fields.len() - 1]))
            }
            _ => node,
        }
    }

    /// The length of the array at `node`, in a memory of `len` bytes.
    pub fn count(&self, node: Node, array: Array, len: usize) -> u64 {
        let room = (len as u64).saturating_sub(node.offset + self[array.element].size.saturating_sub(array.stride));
        array.count.unwrap_or_else(|| room / array.stride)
    }

    /// The bytes of memory that `count` elements of the array at `node` need.
    pub fn end(&self, node: Node, array: Array, count: u64) -> u64 {
        node.element(array, count).offset.saturating_add(self[array.element].size.saturating_sub(array.stride))
    }

    /// Visits the offset of each leaf, in declaration order.
    pub fn try_leaves<E>(
        &self,
        node: Node,
        len: usize,
        visit: &mut impl FnMut(u64, Leaf) -> Result<(), E>,
    ) -> Result<(), E> {
        match &self[node.ty].kind {
            TypeKind::Scalar(scalar) => visit(node.offset, Leaf::Scalar(*scalar)),
            TypeKind::Pointer { .. } => visit(node.offset, Leaf::Pointer),
            &TypeKind::Array(array) => {
                let mut elements = (0..self.count(node, array, len)).map(|index| node.element(array, index));
                if elements.size_hint().0 < LONG_ARRAY || self[array.element].leaves > LONG_ARRAY as u64 {
                    return elements.try_for_each(|element| self.try_leaves(element, len, visit));
                }
                let pattern = self.leaves_of(array.element);
                elements.try_for_each(|it| pattern.iter().try_for_each(|&(at, leaf)| visit(it.offset + at, leaf)))
            }
            TypeKind::Struct { fields, .. } => {
                fields.iter().try_for_each(|it| self.try_leaves(node.field(it), len, visit))
            }
            TypeKind::Opaque => Ok(()),
        }
    }

    /// Of a type that has no runtime array, with their offsets in it.
    fn leaves_of(&self, ty: DataTypeId) -> Vec<(u64, Leaf)> {
        let mut leaves = Vec::new();
        let mut collect = |offset, leaf| {
            leaves.push((offset, leaf));
            Ok::<_, Infallible>(())
        };
        let Ok(()) = self.try_leaves(Node::root(ty), 0, &mut collect);
        leaves
    }

    pub fn leaves(&self, node: Node, len: usize, mut visit: impl FnMut(u64, Leaf)) {
        let Ok(()) = self.try_leaves(node, len, &mut |offset, leaf| {
            visit(offset, leaf);
            Ok::<_, Infallible>(())
        });
    }

    /// The way from `node` to the leaf at `offset`, such as `.hits[3].normal[1]`.
    pub fn path_to(&self, node: Node, offset: u64) -> Option<String> {
        let within = offset.checked_sub(node.offset)?;
        match &self[node.ty].kind {
            TypeKind::Scalar(_) | TypeKind::Pointer { .. } => (within == 0).then(String::new),
            &TypeKind::Array(array) => {
                // The columns of a row-major matrix interleave.
                let at = within / array.stride.max(1);
                let indices = if array.style == Style::Matrix { 0..=at.min(3) } else { at..=at };
                let mut indices = indices.filter(|&index| array.count.is_none_or(|count| index < count));
                indices.find_map(|at| Some(format!("[{at}]{}", self.path_to(node.element(array, at), offset)?)))
            }
            TypeKind::Struct { fields, .. } => {
                fields.iter().find_map(|it| Some(format!(".{}{}", it.name, self.path_to(node.field(it), offset)?)))
            }
            TypeKind::Opaque => None,
        }
    }

    /// The path of `part`, if members alone lead to it from `node`, which is called `path`.
    pub fn name_of(&self, node: Node, part: Node, path: &str) -> Option<String> {
        match &self[node.ty].kind {
            _ if node == part => Some(path.into()),
            TypeKind::Struct { fields, .. } => fields
                .iter()
                .find_map(|it| self.name_of(node.field(it), part, &super::join(path, &format!(".{}", it.name)))),
            _ => None,
        }
    }

    /// The role of the member at `offset`, outside arrays.
    pub fn role_at(&self, node: Node, offset: u64) -> Option<Role> {
        let TypeKind::Struct { fields, .. } = &self[node.ty].kind else { return None };
        let field = fields.iter().rfind(|field| node.field(field).offset <= offset)?;
        match self[field.ty].kind {
            TypeKind::Scalar(_) => field.role,
            _ => self.role_at(node.field(field), offset),
        }
    }

    /// The lengths of the fixed arrays, matrices and vectors that a type is made of, then the leaves of what they hold.
    pub fn dimensions(&self, mut ty: DataTypeId) -> Vec<usize> {
        let mut dimensions = Vec::new();
        while let TypeKind::Array(Array { element, count: Some(count), .. }) = self[ty].kind {
            dimensions.push(count as usize);
            ty = element;
        }
        if self[ty].leaves > 1 {
            dimensions.push(self[ty].leaves as usize);
        }
        dimensions
    }

    /// The type of each leaf, or just one if they are all alike.
    pub fn scalars(&self, ty: DataTypeId) -> Vec<Scalar> {
        let mut scalars = Vec::from_iter(self.only_scalar(ty));
        if scalars.is_empty() {
            self.leaves(Node::root(ty), 0, |_, leaf| scalars.push(leaf.scalar()));
        }
        scalars
    }

    /// The array that a table's rows go into, if there is one, and what each row is.
    pub fn rows_of(&self, node: Node) -> (Option<Array>, DataTypeId) {
        match self[node.ty].kind {
            TypeKind::Array(array) if array.style != Style::Vector => (Some(array), array.element),
            _ => (None, node.ty),
        }
    }

    /// What the columns of a sheet for `node` must be.
    pub fn wanted(&self, own_name: String, node: Node) -> Wanted {
        let (array, element) = self.rows_of(node);
        Wanted {
            own_name,
            names: self.column_names(element),
            scalars: self.scalars(element),
            is_single: array.is_none(),
        }
    }

    /// The type of all its leaves, if they are numbers that follow one another in order and without gaps.
    pub fn packed_scalar(&self, ty: DataTypeId) -> Option<Scalar> {
        let (scalar, is_packed) = match &self[ty].kind {
            TypeKind::Scalar(scalar) => (*scalar, true),
            TypeKind::Array(array) => (self.packed_scalar(array.element)?, array.stride == self[array.element].size),
            TypeKind::Struct { fields, .. } => {
                let (scalar, mut end) = (self.packed_scalar(fields.first()?.ty)?, 0);
                let follows = |field: &Field| {
                    let start = std::mem::replace(&mut end, field.offset + self[field.ty].size);
                    start == field.offset && self.packed_scalar(field.ty) == Some(scalar)
                };
                (scalar, fields.iter().all(follows))
            }
            TypeKind::Pointer { .. } | TypeKind::Opaque => return None,
        };
        is_packed.then_some(scalar)
    }

    /// The scalar and the bytes of an array that has no padding, in a memory of `len` bytes.
    pub fn packed_array(&self, node: Node, len: usize) -> Option<(Scalar, Range<u64>)> {
        let (scalar, &TypeKind::Array(array)) = (self.packed_scalar(node.ty)?, &self[node.ty].kind) else {
            return None;
        };
        let count = self.count(node, array, len);
        (count > 0).then(|| (scalar, node.offset..self.end(node, array, count)))
    }

    /// Whether none of its leaves is a pointer.
    pub fn is_numbers(&self, ty: DataTypeId) -> bool {
        match &self[ty].kind {
            TypeKind::Scalar(_) => true,
            TypeKind::Array(array) => self.is_numbers(array.element),
            TypeKind::Struct { fields, .. } => fields.iter().all(|field| self.is_numbers(field.ty)),
            TypeKind::Pointer { .. } | TypeKind::Opaque => false,
        }
    }

    /// The type of all its leaves, if they have one.
    pub fn only_scalar(&self, ty: DataTypeId) -> Option<Scalar> {
        match &self[ty].kind {
            TypeKind::Scalar(scalar) => Some(*scalar),
            TypeKind::Pointer { .. } => Some(Scalar::U64),
            TypeKind::Array(array) => self.only_scalar(array.element),
            TypeKind::Struct { fields, .. } => {
                let mut scalars = fields.iter().map(|field| self.only_scalar(field.ty));
                scalars.next()?.filter(|&first| scalars.all(|scalar| scalar == Some(first)))
            }
            TypeKind::Opaque => None,
        }
    }

    /// A heading for each leaf, such as `position.x` or `weights[2]`.
    pub fn column_names(&self, ty: DataTypeId) -> Vec<String> {
        let under = |head: String, ty| {
            self.column_names(ty).into_iter().map(move |rest| match rest.chars().next() {
                None | Some('[') => format!("{head}{rest}"),
                Some(_) => format!("{head}.{rest}"),
            })
        };
        match &self[ty].kind {
            TypeKind::Scalar(_) | TypeKind::Pointer { .. } => vec![String::new()],
            TypeKind::Array(Array { count: Some(count @ ..=4), style: Style::Vector, .. }) => {
                COMPONENTS[..*count as usize].iter().map(|name| name.to_string()).collect()
            }
            TypeKind::Array(array) => {
                (0..array.count.unwrap_or(0)).flat_map(|at| under(format!("[{at}]"), array.element)).collect()
            }
            TypeKind::Struct { fields, .. } => fields.iter().flat_map(|it| under(it.name.clone(), it.ty)).collect(),
            TypeKind::Opaque => Vec::new(),
        }
    }

    /// In WGSL's notation.
    pub fn name(&self, ty: DataTypeId) -> String {
        match &self[ty].kind {
            TypeKind::Scalar(scalar) => scalar.name(),
            TypeKind::Pointer { .. } => "address".into(),
            TypeKind::Array(array) => self.array_name(*array),
            TypeKind::Struct { name, .. } => name.clone().unwrap_or_else(|| "struct".into()),
            TypeKind::Opaque => "opaque".into(),
        }
    }

    pub fn array_name(&self, array: Array) -> String {
        match (array.count, array.style, &self[array.element].kind) {
            (Some(count), Style::Vector, _) => format!("vec{count}<{}>", self.name(array.element)),
            (Some(count), Style::Matrix, TypeKind::Array(Array { element, count: Some(rows), .. })) => {
                format!("mat{count}x{rows}<{}>", self.name(*element))
            }
            (Some(count), ..) => format!("array<{}, {count}>", self.name(array.element)),
            (None, ..) => format!("array<{}>", self.name(array.element)),
        }
    }
}
