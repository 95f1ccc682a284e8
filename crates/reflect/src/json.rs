//! The interface in SPIRV-Cross's schema.

use std::collections::HashSet;

use serde_json::{Map, Value, json};
use spirkit_spirv::{Decoration, Id, Inst, NumberType, Op, layout};

use crate::resource::KINDS;
use crate::types::{Length, Types};
use crate::{EntryPoint, Interface, Resource, ResourceKind, SpecConstant};

/// An object whose keys keep their order, and are left out when they have no value.
#[derive(Default)]
struct Object(Map<String, Value>);

impl Object {
    fn with(self, key: &str, value: impl Into<Value>) -> Self {
        self.with_some(key, Some(value))
    }

    fn with_some(mut self, key: &str, value: Option<impl Into<Value>>) -> Self {
        self.0.extend(value.map(|value| (key.to_owned(), value.into())));
        self
    }

    fn with_flag(self, key: &str, is_set: bool) -> Self {
        self.with_some(key, is_set.then_some(true))
    }

    fn with_list(self, key: &str, items: impl Iterator<Item = Object>) -> Self {
        self.with_some(key, Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty()))
    }

    /// Innermost first. A length that is not a literal stands as the id of its constant.
    fn with_lengths(self, types: &Types<'_>, ty: Id) -> Self {
        let entry = |length| match length {
            Length::Literal(length) => (length, true),
            Length::Specialized(id) => (id.0.into(), false),
            Length::Runtime => (0, true),
        };
        let (lengths, are_literal): (Vec<u64>, Vec<bool>) = types.lengths(ty).into_iter().rev().map(entry).unzip();
        if lengths.is_empty() { self } else { self.with("array", lengths).with("array_size_is_literal", are_literal) }
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self::Object(object.0)
    }
}

pub fn document(interface: &Interface<'_>) -> String {
    let types = &interface.types;
    let mut entry_points: Vec<_> = interface.entry_points.iter().collect();
    entry_points.sort_by_key(|entry| (entry.model.0, &entry.name));
    let mut root = Object::default()
        .with_list("entryPoints", entry_points.into_iter().map(entry_point))
        .with_some("types", Some(type_list(types)).filter(|list| !list.0.is_empty()));
    for (kind, key) in KINDS.iter().filter_map(|&(kind, key, _)| Some((kind, key?))) {
        root =
            root.with_list(key, interface.resources.iter().filter(|it| it.kind == kind).map(|it| resource(types, it)));
    }
    let root = root.with_list("specialization_constants", interface.spec_constants.iter().map(spec_constant));
    let mut text = String::new();
    print(&root.into(), 0, &mut text);
    text + "\n"
}

/// With SPIRV-Cross's spacing, so that the two outputs can be compared as text.
fn print(value: &Value, depth: usize, out: &mut String) {
    let (brackets, items): (_, Vec<_>) = match value {
        Value::Array(items) => (['[', ']'], items.iter().map(|item| (String::new(), item)).collect()),
        Value::Object(map) => {
            (['{', '}'], map.iter().map(|(key, item)| (format!("{} : ", json!(key)), item)).collect())
        }
        _ => return out.push_str(&value.to_string()),
    };
    out.push(brackets[0]);
    for (index, (key, item)) in items.into_iter().enumerate() {
        out.extend([if index == 0 { "\n" } else { ",\n" }, &"    ".repeat(depth + 1), &key]);
        print(item, depth + 1, out);
    }
    out.extend(["\n", &"    ".repeat(depth)]);
    out.push(brackets[1]);
}

fn entry_point(entry: &EntryPoint) -> Object {
    let size = entry.workgroup_size;
    Object::default()
        .with("name", entry.name.as_str())
        .with("mode", entry.extension().unwrap_or("???"))
        .with_some("workgroup_size", size.map(|size| size.map(|it| it.spec_id.unwrap_or(it.size))))
        .with_some("workgroup_size_is_spec_constant_id", size.map(|size| size.map(|it| it.spec_id.is_some())))
}

fn key(ty: Id) -> String {
    format!("_{}", ty.0)
}

/// For a device address, what it points at; for an array of them, its element. These are always listed under `types`.
fn referent(types: &Types<'_>, ty: Id) -> Option<Id> {
    let innermost = types.pointee(types.without_arrays(ty))?;
    Some(types.array(ty).map_or(innermost, |array| array.id(0)))
}

/// A key of `types`, or a name that GLSL has built in.
fn type_reference(types: &Types<'_>, ty: Id) -> String {
    let element = types.without_arrays(ty);
    let listed = referent(types, ty).or((types.op(element) == Op::TypeStruct).then_some(element));
    listed.map_or_else(|| types.glsl_name(ty), key)
}

/// Every structure, then whatever else a device address leads to.
fn type_list(types: &Types<'_>) -> Object {
    let all = types.module.globals().filter(|inst| inst.op().is_type()).filter_map(Inst::result);
    let structs = all.clone().filter(|&ty| types.op(ty) == Op::TypeStruct);
    let mut seen = HashSet::new();
    let listed = structs.chain(all.filter_map(|ty| referent(types, ty))).filter(|&ty| seen.insert(ty));
    Object(listed.map(|ty| (key(ty), type_entry(types, ty).into())).collect())
}

fn type_entry(types: &Types<'_>, ty: Id) -> Object {
    let entry = Object::default().with("name", listed_name(types, ty));
    if let Some(pointee) = types.pointee(ty) {
        entry.with("type", key(pointee)).with("physical_pointer", true)
    } else if let Some(array) = types.array(ty) {
        let stride = layout::array_stride(types.module, ty).unwrap_or(0);
        entry.with_lengths(types, ty).with("type", key(array.id(0))).with("array_stride", stride)
    } else {
        entry.with("members", layout::members(types.module, ty).map(|it| member(types, ty, it)).collect::<Vec<_>>())
    }
}

/// An address of a structure goes by that structure's name, and any other as `uint4_Pointer` does.
fn listed_name(types: &Types<'_>, ty: Id) -> String {
    let chain = types.through_addresses(ty);
    let mut name = types.glsl_name(chain[chain.len() - 1]);
    for &pointee in chain[1..].iter().rev().filter(|&&pointee| types.op(pointee) != Op::TypeStruct) {
        for length in types.lengths(pointee).into_iter().rev() {
            name += &match length {
                Length::Literal(length) => format!("{length}_"),
                Length::Specialized(id) => format!("id{}_", id.0),
                Length::Runtime => "0_".to_owned(),
            };
        }
        name += "Pointer";
    }
    name
}

fn member(types: &Types<'_>, owner: Id, member: layout::Member) -> Object {
    let location = types.module.member_decoration(owner, member.index, Decoration::Location);
    Object::default()
        .with("name", types.member_name(owner, member.index))
        .with("type", type_reference(types, member.ty))
        .with_lengths(types, member.ty)
        .with_some("location", location.map(|it| it.literal()))
        .with_some("offset", member.offset)
        .with_some("array_stride", layout::array_stride(types.module, member.ty))
        .with_some("matrix_stride", member.matrix.stride)
        .with_flag("row_major", member.matrix.row_major)
        .with_flag("physical_pointer", types.pointee(member.ty).is_some())
}

fn resource(types: &Types<'_>, resource: &Resource) -> Object {
    let Resource { kind, id, ty, .. } = *resource;
    let number = |decoration| types.module.decoration(id, decoration).map(|it| it.literal());
    let type_name = if kind == ResourceKind::AtomicCounter { "atomic_uint".into() } else { type_reference(types, ty) };
    let entry = Object::default().with("type", type_name).with("name", resource.name.as_str());
    (resource.qualifiers.iter().fold(entry, |entry, qualifier| entry.with(qualifier.name(), true)))
        .with_lengths(types, ty)
        .with_some("block_size", if kind == ResourceKind::PushConstants { None } else { resource.block_size })
        .with_flag("push_constant", kind == ResourceKind::PushConstants)
        .with_some("location", resource.location)
        .with_some("set", resource.set)
        .with_some("binding", resource.binding)
        .with_some("index", resource.index)
        .with_some("input_attachment_index", number(Decoration::InputAttachmentIndex))
        .with_some("offset", number(Decoration::Offset))
        .with_some("format", resource.format(types))
}

/// The schema has defaults for booleans and 32-bit numbers only.
fn spec_constant(constant: &SpecConstant) -> Object {
    let has_default = constant.number_type.map(NumberType::width).is_none_or(|width| width == 32);
    Object::default()
        .with("name", constant.name.as_str())
        .with("id", constant.spec_id)
        .with("type", constant.type_name.as_str())
        .with("variable_id", constant.id.0)
        .with_some("default_value", if has_default { constant.default_value() } else { None })
}
