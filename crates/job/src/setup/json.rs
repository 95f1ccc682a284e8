//! Puts JSON into buffers.

use serde_json::{Map, Value as Json};
use spirkit_ir::Scalar;

use super::Setup;
use super::given::Fitted;
use crate::data::{Number, ScalarExt, Table};
use crate::interface::{Array, COMPONENTS, Field, Kind, Node, Style, list};
use crate::{MemoryId, Value};

impl Setup {
    pub(super) fn write_json(&mut self, id: MemoryId, node: Node, json: &Json) -> Fitted {
        if let Some(fill) = json.as_str().and_then(Value::parse_pattern) {
            return self.write(id, node, &fill?);
        }
        let forms = &self.interface.forms;
        match (&forms[node.form].kind, Number::from_json(json)) {
            (&Kind::Scalar(scalar), Some(number)) => {
                let (bits, region) = (number.to_bits(scalar)?, &mut self.regions[id.index()]);
                region.put_bits(node.offset, scalar.size(), bits);
                if number.is_spoilt_as(scalar, bits) {
                    self.doubts.note_spoilt(|| region.describe_rounding(forms, node.offset, number, scalar));
                }
                Ok(())
            }
            (&Kind::Pointer { integer, .. }, number) if json.is_null() || integer && number.is_some() => {
                let bits = number.map_or(Ok(0), |number| number.to_bits(Scalar::U64))?;
                self.pointees.remove(&(id, node.offset));
                self.regions[id.index()].put_bits(node.offset, Scalar::U64.size(), bits);
                Ok(())
            }
            (&Kind::Pointer { pointee, .. }, _) => {
                let target = self.pointee(id, node.offset, pointee)?;
                self.write_json(target, Node::root(pointee), json)
            }
            (&Kind::Array(array), _) => self.write_array(id, node, array, json),
            (Kind::Struct { fields, .. }, _) => self.write_struct(id, node, &fields.clone(), json),
            (Kind::Scalar(_) | Kind::Opaque, _) => {
                Err(format!("expected {}, found {}", forms.name(node.form), describe(json)).into())
            }
        }
    }

    fn write_array(&mut self, id: MemoryId, node: Node, array: Array, json: &Json) -> Fitted {
        let forms = &self.interface.forms;
        let holds_scalars = matches!(forms[array.element].kind, Kind::Scalar(_));
        let items = match json {
            Json::Array(items) => items,
            Json::Object(members) if array.style == Style::Vector => {
                let names = COMPONENTS.iter().take(array.count.unwrap_or(0) as usize);
                let component = |(index, name): (u64, &&str)| Field {
                    name: (*name).into(),
                    offset: index * array.stride,
                    form: array.element,
                    role: None,
                };
                return self.write_members(id, node, &(0..).zip(names).map(component).collect::<Vec<_>>(), members);
            }
            _ if array.style == Style::Implied => std::slice::from_ref(json),
            _ => {
                let advice = match json {
                    Json::Object(_) => "give a list, which pandas writes with `orient=\"records\"` or `\"values\"`",
                    _ if array.style == Style::Array => {
                        "give a list such as [1,2,3], @FILE, zeros:N, iota:N or random:N"
                    }
                    _ => "give a list such as [1,2,3]",
                };
                return Err(format!("expected {}, found {}; {advice}", forms.name(node.form), describe(json)).into());
            }
        };
        // Numbers for vectors or structs, or the rows of a matrix for a plain array.
        let is_flat = forms[array.element].leaves > 1 && items.iter().all(|item| Number::from_json(item).is_some());
        let is_nested = holds_scalars && array.style != Style::Vector && items.iter().all(Json::is_array);
        if json.is_array() && !items.is_empty() && (is_flat || is_nested) {
            return self.write_table(id, node, &Table::from_json(json)?);
        }
        self.set_length(id, node, array, items.len() as u64)?;
        self.doubts.messages.extend(uneven_members(items));
        (0..).zip(items).try_for_each(|(index, item)| {
            self.write_json(id, node.element(array, index), item).map_err(|it| it.within(format_args!("[{index}]")))
        })
    }

    fn write_struct(&mut self, id: MemoryId, node: Node, fields: &[Field], json: &Json) -> Fitted {
        let forms = &self.interface.forms;
        let takes_object = |field: &Field| match forms[field.form].kind {
            Kind::Array(array) => array.style == Style::Vector,
            Kind::Struct { .. } | Kind::Pointer { .. } => true,
            Kind::Scalar(_) | Kind::Opaque => false,
        };
        match (fields, json) {
            ([only], Json::Object(members)) if takes_object(only) && !members.contains_key(&only.name) => {
                self.write_json(id, node.field(only), json)
            }
            (_, Json::Object(members)) => self.write_members(id, node, fields, members),
            ([only], _) => self.write_json(id, node.field(only), json),
            (_, Json::Array(items)) if items.len() == fields.len() && forms.open_tail(node.form).is_none() => {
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
fn uneven_members(items: &[Json]) -> Option<String> {
    let records = || items.iter().enumerate().filter_map(|(index, item)| Some((index, item.as_object()?)));
    let (_, fullest) = records().max_by_key(|(_, members)| members.len())?;
    records().find_map(|(index, members)| {
        let name = fullest.keys().find(|name| !members.contains_key(*name))?;
        Some(format!("element {index} lacks `{name}`, unlike others, so that was generated"))
    })
}

fn describe(json: &Json) -> String {
    match json {
        Json::Array(items) => format!("an array of {}", items.len()),
        Json::Object(_) => "an object".into(),
        _ => json.to_string(),
    }
}
