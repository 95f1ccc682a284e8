//! Types, and declarations of things that have them.

use rustc_hash::FxHashSet;
use spirkit_ir::{Scalar, Shader, Space, Type, TypeId};

use super::Writer;
use crate::passes::memory::STORED;

/// The names of the structs that the shader's globals and instructions have to do with.
fn struct_names(shader: &Shader) -> FxHashSet<&str> {
    let mut is_used = vec![false; shader.types.len()];
    for (function, inst) in shader.insts() {
        inst.args.iter().chain(&inst.results).for_each(|&value| is_used[function.values[value].ty.index()] = true);
    }
    let of_globals = shader.globals.handles().map(|global| shader.resource_type(global));
    let mut pending: Vec<_> = shader.types.handles().filter(|ty| is_used[ty.index()]).chain(of_globals).collect();
    let mut seen = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        match &shader.types[ty] {
            _ if !seen.insert(ty) => {}
            Type::Struct { members, .. } => pending.extend(members.iter().map(|member| member.ty)),
            Type::Array { element, .. } | Type::RuntimeArray { element } => pending.push(*element),
            _ => pending.extend(shader.pointee_type(ty).map(|(_, pointee)| pointee)),
        }
    }
    seen.into_iter().filter_map(|ty| shader.struct_name(ty)).collect()
}

impl Writer<'_> {
    pub fn type_name(&mut self, ty: TypeId) -> String {
        match *self.type_at(ty) {
            Type::Scalar(scalar) => self.number_type(scalar, 1),
            Type::Vector { scalar, size } => self.number_type(scalar, size),
            Type::Struct { .. } => self.struct_name(ty),
            _ => self.dialect.type_name(self, ty),
        }
    }

    pub fn number_type(&mut self, scalar: Scalar, lanes: u8) -> String {
        self.named_number(scalar, lanes).into()
    }

    pub(super) fn named_number(&mut self, scalar: Scalar, lanes: u8) -> &str {
        let known = self.numbers.iter().position(|it| it.0 == (scalar, lanes)).unwrap_or_else(|| {
            let name = match lanes {
                ..=4 => self.dialect.number_type(self, scalar, lanes),
                _ => self.refuse(format!("a vector of {lanes} components")),
            };
            self.numbers.push(((scalar, lanes), name));
            self.numbers.len() - 1
        });
        &self.numbers[known].1
    }

    /// Declares what a type needs, so that its names are taken before any that might hide them.
    pub fn introduce(&mut self, ty: TypeId) {
        if let Some((scalar, lanes)) =
            self.type_at(ty).components().filter(|_| !matches!(self.type_at(ty), Type::PackedVector { .. }))
        {
            self.named_number(scalar, lanes);
        } else if self.introduced.insert(ty) {
            self.declarator(ty, "");
        }
    }

    /// What the function that is being written returns, in C's syntax.
    pub fn result_type(&mut self) -> String {
        self.frame.function.result.map_or("void".into(), |ty| self.type_name(ty))
    }

    /// Refuses a type of number.
    pub fn refuse_scalar(&mut self, scalar: Scalar) -> String {
        self.refuse(format!("{}-bit {}", scalar.bits, if scalar.is_integer() { "integers" } else { "floats" }))
    }

    pub fn refuse_type(&mut self, ty: TypeId) -> String {
        self.refuse(match self.type_at(ty) {
            Type::CooperativeMatrix { .. } => "cooperative matrices",
            Type::Pointer { space: Space::Physical, .. } => "device addresses",
            _ => "a pointer or a handle that is kept in a variable or returned",
        })
    }

    /// An array's length, which may be a specialisation constant.
    pub fn length(&mut self, array: TypeId) -> Option<String> {
        match *self.type_at(array) {
            Type::Array { symbolic: Some(length), .. } => Some(self.constant(length).text),
            Type::Array { length, .. } => Some(length.to_string()),
            _ => None,
        }
    }

    /// The type at the bottom of any arrays, and their lengths in C's brackets.
    pub fn dimensions(&mut self, mut ty: TypeId) -> (TypeId, String) {
        let mut brackets = String::new();
        while let Type::Array { element, .. } | Type::RuntimeArray { element } = *self.type_at(ty) {
            brackets += &format!("[{}]", self.length(ty).unwrap_or_default());
            ty = element;
        }
        (ty, brackets)
    }

    /// A name with its type.
    pub fn declarator(&mut self, ty: TypeId, name: &str) -> String {
        self.dialect.declarator(self, ty, name)
    }

    /// A struct's form in memory takes the struct's own name, unless both are needed.
    pub fn name_struct(&mut self, ty: TypeId) -> String {
        let name = self.shader.struct_name(ty).unwrap_or("Struct");
        let is_needed = |own: &&str| self.struct_names.get_or_init(|| struct_names(self.shader)).contains(own);
        self.names.of_type(name.strip_suffix(STORED).filter(|own| !is_needed(own)).unwrap_or(name))
    }

    fn struct_name(&mut self, ty: TypeId) -> String {
        let is_announced = self.announced.remove(&ty);
        let name = match self.types.get(&ty) {
            Some(name) if !is_announced => return name.clone(),
            Some(name) => name.clone(),
            None => self.name_struct(ty),
        };
        self.types.insert(ty, name.clone());
        let members = self.member_declarators(ty);
        self.declarations.push(self.dialect.struct_definition(&name, &members));
        name
    }

    pub fn member_declarators(&mut self, ty: TypeId) -> Vec<String> {
        let Type::Struct { members, .. } = self.type_at(ty) else { return Vec::new() };
        if members.is_empty() {
            // No target has empty structs.
            let int = self.shader.types.find(&Type::Scalar(Scalar::I32));
            return int.map(|int| self.declarator(int, "unused")).into_iter().collect();
        }
        // Their types are named first, so that no member hides one.
        members.iter().for_each(|member| self.introduce(member.ty));
        let names = self.member_names(ty).to_vec();
        (0..members.len())
            .map(|at| self.dialect.member_declarator(self, (ty, at), members[at].ty, &names[at]))
            .collect()
    }

    pub fn wanted_member_names(&self, ty: TypeId) -> Vec<String> {
        let Type::Struct { members, .. } = self.type_at(ty) else { return Vec::new() };
        members.iter().enumerate().map(|(at, member)| member.name.clone().unwrap_or_else(|| format!("m{at}"))).collect()
    }

    pub fn member_names(&mut self, ty: TypeId) -> &[String] {
        if !self.members.contains_key(&ty) {
            let names = self.names.members(self.wanted_member_names(ty).into_iter());
            self.members.insert(ty, names);
        }
        &self.members[&ty]
    }
}
