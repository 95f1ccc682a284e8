//! Makes forms of a shader's layouts, and of what its code implies about pointers.

use spirkit_ir::{Arena, LayoutId, Member, MemberLayout, Scalar, Shader, Shape, Space, Type};
use spirkit_spirv::Decoration;

use super::form::{Array, Field, Form, FormId, Forms, Kind, Style};
use super::roles::Role;
use super::usage::Usage;

pub(super) fn form_of(layout: LayoutId) -> FormId {
    FormId::from_index(layout.index())
}

impl Forms {
    pub(super) fn new(shader: &Shader, usage: &Usage) -> Self {
        let mut forms = Self(Arena::default());
        for (_, layout) in shader.layouts.iter() {
            forms.0.push(Form::new(layout.size.into(), 0, Kind::Opaque));
        }
        for layout in shader.layouts.handles() {
            forms.translate(shader, layout);
        }
        forms.imply_pointers(usage);
        for (&(layout, index), &role) in &usage.roles.bounds {
            forms.field_mut(layout, index).into_iter().for_each(|field| field.role = Some(role));
        }
        forms
    }

    fn translate(&mut self, shader: &Shader, id: LayoutId) -> FormId {
        let (form, layout) = (form_of(id), &shader.layouts[id]);
        if self[form].leaves > 0 {
            return form;
        }
        let (kind, leaves) = match (&layout.shape, &shader.types[layout.ty]) {
            (Shape::Leaf, &Type::Scalar(scalar)) => (Kind::Scalar(scalar), 1),
            (Shape::Leaf, &Type::Pointer { space: Space::Physical, layout }) => {
                (Kind::Pointer { pointee: form_of(layout), integer: false }, 1)
            }
            (&Shape::Repeated { element, stride, count }, ty) => {
                let style = match ty {
                    Type::Vector { .. } => Style::Vector,
                    Type::Matrix { .. } => Style::Matrix,
                    _ => Style::Array,
                };
                let element = self.translate(shader, element);
                let array = Array { element, stride: stride.into(), count: count.map(u64::from), style };
                let overlaps = style == Style::Array && self[element].leaves > array.stride && count != Some(1);
                let kind =
                    if overlaps || self.open_tail(element).is_some() { Kind::Opaque } else { Kind::Array(array) };
                (kind, self[element].leaves.saturating_mul(array.count.unwrap_or(0)))
            }
            (Shape::Struct { members, .. }, Type::Struct { name, members: declared }) => {
                let field = |(index, (member, declared)): (usize, (&MemberLayout, &Member))| {
                    let name = declared.name.clone().unwrap_or_else(|| format!("_m{index}"));
                    let (role, form) = (Role::from_name(&name), self.translate(shader, member.layout));
                    Field { name, offset: member.offset.into(), form, role }
                };
                let fields: Vec<Field> = members.iter().zip(declared).enumerate().map(field).collect();
                let leaves = fields.iter().fold(0, |sum: u64, field| sum.saturating_add(self[field.form].leaves));
                (Kind::Struct { name: name.clone(), fields }, leaves)
            }
            _ => (Kind::Opaque, 1),
        };
        // More leaves than bytes overlap, and a walk over them might never end.
        let size = self[form].size;
        let (kind, leaves) = if leaves > size + 1 { (Kind::Opaque, 1) } else { (kind, leaves.max(1)) };
        let is_read_only = |member: &MemberLayout| member.decorations.has(Decoration::NonWritable);
        let read_only = matches!(&layout.shape, Shape::Struct { members, .. } if members.iter().all(is_read_only));
        self.0[form] = Form { size, leaves, read_only, kind };
        form
    }

    /// Makes arrays of the pointees that the shader steps through, and pointers of the integers that it casts.
    fn imply_pointers(&mut self, usage: &Usage) {
        let declared = self.0.handles();
        let mut stepped = vec![None; self.0.len()];
        for (&layout, &stride) in &usage.stepped {
            let element = form_of(layout);
            if self.open_tail(element).is_none() && stride >= self[element].leaves && !self.holds_pointer(element) {
                let array = Array { element, stride, count: None, style: Style::Implied };
                stepped[element.index()] = Some(self.0.push(Form::new(0, 1, Kind::Array(array))));
            }
        }
        let widen = |pointee: FormId| stepped[pointee.index()].unwrap_or(pointee);
        for form in declared {
            if let Kind::Pointer { pointee, .. } = &mut self.0[form].kind {
                *pointee = widen(*pointee);
            }
        }
        for (&(layout, index), &pointee) in &usage.roles.addresses {
            let Some(declared) = self.field_mut(layout, index).map(|field| field.form) else { continue };
            if self.only_scalar(declared).is_some_and(Scalar::is_integer) && !self.holds_pointer(declared) {
                let kind = Kind::Pointer { pointee: widen(form_of(pointee)), integer: true };
                let pointer = self.0.push(Form::new(8, 1, kind));
                self.field_mut(layout, index).into_iter().for_each(|field| field.form = pointer);
            }
        }
    }

    fn field_mut(&mut self, layout: LayoutId, index: usize) -> Option<&mut Field> {
        if let Kind::Struct { fields, .. } = &mut self.0[form_of(layout)].kind { fields.get_mut(index) } else { None }
    }

    fn holds_pointer(&self, form: FormId) -> bool {
        match &self[form].kind {
            Kind::Pointer { .. } => true,
            Kind::Array(array) => self.holds_pointer(array.element),
            Kind::Struct { fields, .. } => fields.iter().any(|field| self.holds_pointer(field.form)),
            Kind::Scalar(_) | Kind::Opaque => false,
        }
    }
}
