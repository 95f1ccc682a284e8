//! Puts JSON into buffers.

use serde_json::{Map, Value as Json};
use spirkit_data::{JsonList, Number, ScalarExt, TableBuilder, Value, list};
use spirkit_ir::Scalar;
use spirkit_job::MemoryId;

use super::Setup;
use super::given::{Fitted, Misfit};
use crate::interface::{Array, COMPONENTS, Field, Node, Style, TypeKind};

impl Setup {
    pub(super) fn write_json(&mut self, id: MemoryId, node: Node, json: &Json) -> Fitted {
        if let Some(fill) = json.as_str().and_then(Value::parse_pattern) {
            return self.write(id, node, &fill?);
        }
        let types = &self.interface.types;
        match (&types[node.ty].kind, Number::from_json(json)) {
            (&TypeKind::Scalar(scalar), Some(number)) => {
                let bits = number.to_bits(scalar)?;
                let region = &mut self.regions[id.index()];
                region.put_bits(node.offset, scalar.size(), bits);
                self.doubts
                    .weigh_rounding(number, scalar, bits, || format!("`{}`", region.path_to(types, node.offset)));
                Ok(())
            }
            (&TypeKind::Pointer { integer, .. }, number) if json.is_null() || integer && number.is_some() => {
                let bits = number.map_or(Ok(0), |number| number.to_bits(Scalar::U64))?;
                self.pointees.remove(&(id, node.offset));
                self.regions[id.index()].put_bits(node.offset, Scalar::U64.size(), bits);
                Ok(())
            }
            (&TypeKind::Pointer { pointee, .. }, _) => {
                let target = self.pointee(id, node.offset, pointee)?;
                self.write_json(target, Node::root(pointee), json)
            }
            (&TypeKind::Array(array), _) => self.write_array(id, node, array, json),
            (TypeKind::Struct { fields, .. }, _) => self.write_struct(id, node, &fields.clone(), json),
            (TypeKind::Scalar(_) | TypeKind::Opaque, _) => {
                Err(format!("expected {}, found {}", types.name(node.ty), describe(json)).into())
            }
        }
    }

    /// A file's object goes into a struct member by member. `whole` is the same as one value.
    pub(super) fn write_object(
        &mut self,
        id: MemoryId,
        node: Node,
        members: &[(String, Value)],
        whole: &Value,
    ) -> Fitted {
        let fields =
            if let TypeKind::Struct { fields, .. } = &self.interface.types[node.ty].kind { &fields[..] } else { &[] };
        let place = |(name, _): &(String, Value)| {
            fields.iter().find(|field| field.name == *name).map(|field| node.field(field))
        };
        let places: Option<Vec<Node>> = if fields.is_empty() { None } else { members.iter().map(place).collect() };
        let Some(places) = places else {
            return self.write_json(id, node, &whole.to_json()?);
        };
        members.iter().zip(places).try_for_each(|((name, value), place)| {
            self.write(id, place, value).map_err(|misfit| misfit.within(format_args!(".{name}")))
        })
    }

    /// A file's list goes into an array item by item.
    pub(super) fn write_list(&mut self, id: MemoryId, node: Node, list: &JsonList) -> Fitted {
        let types = &self.interface.types;
        let is_struct = matches!(types[node.ty].kind, TypeKind::Struct { .. });
        let payload = types.payload(node);
        match types[payload.ty].kind {
            // A list of one may be a struct's members.
            TypeKind::Array(array) if !is_struct || list.items().nth(1).is_some() => {
                self.write_items(id, payload, array, list.count(), || list.items())
            }
            _ => self.write_json(id, node, &list.to_json()?),
        }
    }

    fn write_array(&mut self, id: MemoryId, node: Node, array: Array, json: &Json) -> Fitted {
        let types = &self.interface.types;
        let items = match json {
            Json::Array(items) => items,
            Json::Object(members) if array.style == Style::Vector => {
                let names = COMPONENTS.iter().take(array.count.unwrap_or(0) as usize);
                let component = |(index, name): (u64, &&str)| Field {
                    name: (*name).into(),
                    offset: index * array.stride,
                    ty: array.element,
                    role: None,
                };
                return self.write_members(id, node, &(0..).zip(names).map(component).collect::<Vec<_>>(), members);
            }
            _ if array.style == Style::Implied => std::slice::from_ref(json),
            _ => {
                let advice = match json {
                    Json::Object(_) => "give a list, which pandas writes with `orient=\"records\"` or `\"values\"`",
                    _ if array.style == Style::Array => {
                        r#"give a list such as [1,2,3], "zeros:N", "iota:N" or "random:N", or on the command line @FILE"#
                    }
                    _ => "give a list such as [1,2,3]",
                };
                return Err(format!("expected {}, found {}; {advice}", types.name(node.ty), describe(json)).into());
            }
        };
        self.write_items(id, node, array, items.len(), || items.iter().cloned().map(Ok))
    }

    fn write_items<I>(&mut self, id: MemoryId, node: Node, array: Array, count: usize, items: impl Fn() -> I) -> Fitted
    where
        I: Iterator<Item = Result<Json, String>>,
    {
        let types = &self.interface.types;
        let first = items().next().transpose()?.unwrap_or_default();
        // Numbers for vectors or structs, or the rows of a matrix for a plain array.
        let is_flat = types[array.element].leaves > 1 && Number::from_json(&first).is_some();
        let holds_scalars = matches!(types[array.element].kind, TypeKind::Scalar(_)) && array.style != Style::Vector;
        if is_flat || holds_scalars && first.is_array() {
            let table = TableBuilder::new(&types.scalars(array.element), &mut self.doubts).read_rows(items())?;
            return self.write_table(id, node, &table);
        }
        self.set_length(id, node, array, count as u64)?;
        (0..).zip(items()).try_for_each(|(index, item)| {
            let written = item.map_err(Misfit::from).and_then(|item| {
                self.write_json(id, node.element(array, index), &item)?;
                Ok(check_members(&first, &item)?)
            });
            written.map_err(|misfit| misfit.within(format_args!("[{index}]")))
        })
    }

    fn write_struct(&mut self, id: MemoryId, node: Node, fields: &[Field], json: &Json) -> Fitted {
        let types = &self.interface.types;
        let takes_object = |field: &Field| match types[field.ty].kind {
            TypeKind::Array(array) => array.style == Style::Vector,
            TypeKind::Struct { .. } | TypeKind::Pointer { .. } => true,
            TypeKind::Scalar(_) | TypeKind::Opaque => false,
        };
        let takes_list_of_one = |field: &Field| match &types[field.ty].kind {
            TypeKind::Array(array) => array.count.is_none_or(|count| count == 1),
            TypeKind::Struct { fields, .. } => fields.len() == 1,
            TypeKind::Pointer { .. } => true,
            TypeKind::Scalar(_) | TypeKind::Opaque => false,
        };
        match (fields, json) {
            ([only], Json::Object(members)) if takes_object(only) && !members.contains_key(&only.name) => {
                self.write_json(id, node.field(only), json)
            }
            (_, Json::Object(members)) => self.write_members(id, node, fields, members),
            ([only], Json::Array(items)) if items.len() == 1 && !takes_list_of_one(only) => {
                self.write_member(id, node, only, &items[0])
            }
            ([only], _) => self.write_json(id, node.field(only), json),
            (_, Json::Array(items)) if items.len() == fields.len() && types.open_tail(node.ty).is_none() => {
                fields.iter().zip(items).try_for_each(|(field, item)| self.write_member(id, node, field, item))
            }
            _ => {
                let names = list(fields.iter().map(|field| &field.name));
                Err(format!("expected an object with {names}, found {}", describe(json)).into())
            }
        }
    }

    fn write_members(&mut self, id: MemoryId, node: Node, fields: &[Field], members: &Map<String, Json>) -> Fitted {
        members.iter().try_for_each(|(name, json)| {
            let field = fields.iter().find(|field| field.name == *name).ok_or_else(|| {
                format!("there is no member `{name}`; it has {}", list(fields.iter().map(|field| &field.name)))
            })?;
            self.write_member(id, node, field, json)
        })
    }

    fn write_member(&mut self, id: MemoryId, node: Node, field: &Field, json: &Json) -> Fitted {
        self.write_json(id, node.field(field), json).map_err(|misfit| misfit.within(format_args!(".{}", field.name)))
    }
}

/// A member that some records have and others lack is more likely lost than meant to be generated.
fn check_members(first: &Json, other: &Json) -> Result<(), String> {
    let (Some(first), Some(other)) = (first.as_object(), other.as_object()) else { return Ok(()) };
    if let Some(name) = first.keys().find(|name| !other.contains_key(*name)) {
        return Err(format!("it lacks `{name}`, which the first element has"));
    }
    match other.keys().find(|name| !first.contains_key(*name)) {
        Some(name) => Err(format!("it has `{name}`, which the first element lacks")),
        None => Ok(()),
    }
}

fn describe(json: &Json) -> String {
    match json {
        Json::Array(items) => format!("an array of {}", items.len()),
        Json::Object(_) => "an object".into(),
        _ => json.to_string(),
    }
}
