//! Makes data types of a shader's layouts, and of what its code implies about pointers.

use spirkit_ir::{LayoutId, LayoutShape, Member, MemberLayout, Scalar, Shader, Space, Type};
use spirkit_spirv::Decoration;

use super::roles::Role;
use super::types::{Array, DataType, DataTypeId, DataTypes, Field, Style, TypeKind};
use super::usage::Usage;

/// Where one shader's layouts lie among the data types, in their order.
#[derive(Clone, Copy)]
pub(super) struct Translated {
    first: usize,
}

impl Translated {
    pub fn type_of(self, layout: LayoutId) -> DataTypeId {
        DataTypeId::from_index(self.first + layout.index())
    }
}

impl DataTypes {
    pub(super) fn add(&mut self, shader: &Shader, usage: &Usage) -> Translated {
        let own = Translated { first: self.0.len() };
        for (_, layout) in shader.layouts.iter() {
            self.0.push(DataType::new(layout.size.into(), 0, TypeKind::Opaque));
        }
        for layout in shader.layouts.handles() {
            self.translate(shader, own, layout);
        }
        self.imply_pointers(own, usage);
        for (&(layout, index), &role) in &usage.roles.bounds {
            if let Some(field) = self.field_mut(own.type_of(layout), index) {
                field.role = Some(role);
            }
        }
        for (&(layout, index), &thresholds) in &usage.roles.thresholds {
            if let Some(field) = self.field_mut(own.type_of(layout), index) {
                field.role.get_or_insert(Role::Tested(thresholds));
            }
        }
        // Last, since it changes the members' positions.
        for layout in shader.layouts.handles() {
            self.join_columns(own.type_of(layout));
        }
        own
    }

    fn translate(&mut self, shader: &Shader, own: Translated, id: LayoutId) -> DataTypeId {
        let (ty, layout) = (own.type_of(id), &shader.layouts[id]);
        if self[ty].leaves > 0 {
            return ty;
        }
        let (kind, leaves) = match (&layout.shape, &shader.types[layout.ty]) {
            (LayoutShape::Leaf, &Type::Scalar(scalar)) => (TypeKind::Scalar(scalar), 1),
            (LayoutShape::Leaf, &Type::Pointer { space: Space::Physical, layout }) => {
                (TypeKind::Pointer { pointee: own.type_of(layout), integer: false }, 1)
            }
            (&LayoutShape::Repeated { element, stride, count }, ty) => {
                let style = match ty {
                    Type::Vector { .. } => Style::Vector,
                    Type::Matrix { .. } => Style::Matrix,
                    _ => Style::Array,
                };
                let element = self.translate(shader, own, element);
                let array = Array { element, stride: stride.into(), count: count.map(u64::from), style };
                let overlaps = style == Style::Array && self[element].leaves > array.stride && count != Some(1);
                let kind = if overlaps || self.open_tail(element).is_some() {
                    TypeKind::Opaque
                } else {
                    TypeKind::Array(array)
                };
                (kind, self[element].leaves.saturating_mul(array.count.unwrap_or(0)))
            }
            (LayoutShape::Struct { members, .. }, Type::Struct { name, members: declared }) => {
                let field = |(index, (member, declared)): (usize, (&MemberLayout, &Member))| {
                    let name = declared.name.clone().unwrap_or_else(|| format!("_m{index}"));
                    let role = Role::from_name(&name);
                    let ty = self.translate(shader, own, member.layout);
                    Field { name, offset: member.offset.into(), ty, role }
                };
                let fields: Vec<Field> = members.iter().zip(declared).enumerate().map(field).collect();
                let leaves = fields.iter().fold(0, |sum: u64, field| sum.saturating_add(self[field.ty].leaves));
                (TypeKind::Struct { name: name.clone(), fields }, leaves)
            }
            _ => (TypeKind::Opaque, 1),
        };
        // More leaves than bytes overlap, and a walk over them might never end.
        let size = self[ty].size;
        let (kind, leaves) = if leaves > size + 1 { (TypeKind::Opaque, 1) } else { (kind, leaves.max(1)) };
        let is_read_only = |member: &MemberLayout| member.decorations.has(Decoration::NonWritable);
        let read_only =
            matches!(&layout.shape, LayoutShape::Struct { members, .. } if members.iter().all(is_read_only));
        self.0[ty] = DataType { size, leaves, read_only, kind };
        ty
    }

    /// Makes arrays of the pointees that the shader steps through, and pointers of the integers that it casts.
    fn imply_pointers(&mut self, own: Translated, usage: &Usage) {
        let declared = self.0.handles().skip(own.first);
        let mut stepped = vec![None; self.0.len()];
        for (&layout, &stride) in &usage.stepped {
            let element = own.type_of(layout);
            if self.open_tail(element).is_none() && stride >= self[element].leaves && !self.holds_pointer(element) {
                let array = Array { element, stride, count: None, style: Style::Implied };
                stepped[element.index()] = Some(self.0.push(DataType::new(0, 1, TypeKind::Array(array))));
            }
        }
        let widen = |pointee: DataTypeId| stepped[pointee.index()].unwrap_or(pointee);
        for ty in declared {
            if let TypeKind::Pointer { pointee, .. } = &mut self.0[ty].kind {
                *pointee = widen(*pointee);
            }
        }
        for (&(layout, index), &pointee) in &usage.roles.addresses {
            let Some(declared) = self.field_mut(own.type_of(layout), index).map(|field| field.ty) else { continue };
            if self.only_scalar(declared).is_some_and(Scalar::is_integer) && !self.holds_pointer(declared) {
                let kind = TypeKind::Pointer { pointee: widen(own.type_of(pointee)), integer: true };
                let pointer = self.0.push(DataType::new(8, 1, kind));
                if let Some(field) = self.field_mut(own.type_of(layout), index) {
                    field.ty = pointer;
                }
            }
        }
    }

    fn field_mut(&mut self, ty: DataTypeId, index: usize) -> Option<&mut Field> {
        if let TypeKind::Struct { fields, .. } = &mut self.0[ty].kind { fields.get_mut(index) } else { None }
    }

    fn holds_pointer(&self, ty: DataTypeId) -> bool {
        match &self[ty].kind {
            TypeKind::Pointer { .. } => true,
            TypeKind::Array(array) => self.holds_pointer(array.element),
            TypeKind::Struct { fields, .. } => fields.iter().any(|field| self.holds_pointer(field.ty)),
            TypeKind::Scalar(_) | TypeKind::Opaque => false,
        }
    }
}
