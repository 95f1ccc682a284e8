//! Puts given values into buffers.
//!
//! An error is the rest of a sentence that starts with the target's name: the way to the fault, a colon, the reason.

use serde_json::Value as Json;
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_spirv::Diagnostic;

use super::Setup;
use super::generate::Filler;
use crate::data::{Number, Pattern, ScalarExt, Source, Table};
use crate::interface::{Array, Kind, Leaf, Node, Style, list};
use crate::{MemoryId, Value};

fn here(why: impl std::fmt::Display) -> String {
    format!(": {why}")
}

fn describe(json: &Json) -> String {
    match json {
        Json::Array(items) => format!("an array of {}", items.len()),
        Json::Object(_) => "an object".into(),
        _ => json.to_string(),
    }
}

impl Setup {
    pub(super) fn write(&mut self, id: MemoryId, node: Node, value: &Value) -> Result<(), String> {
        let forms = &self.interface.forms;
        let payload = forms.payload(node);
        match (value, &forms[payload.form].kind) {
            (Value::Json(json), _) => self.write_json(id, node, json),
            // Bytes for a block that holds only a pointer are still the block's own.
            (Value::Bytes(bytes), _) if !matches!(forms[node.form].kind, Kind::Pointer { .. }) => {
                self.write_bytes(id, node, bytes).map_err(here)
            }
            (_, &Kind::Pointer { pointee, .. }) => {
                let target = self.pointee(id, payload).map_err(here)?;
                self.write(target, Node::root(pointee), value)
            }
            (Value::Table(table), _) => self.write_table(id, payload, table),
            (Value::Fill { pattern, extent }, _) => self.write_pattern(id, node, *pattern, extent).map_err(here),
            (Value::Bytes(_), _) => unreachable!("a pointer is its own payload"),
        }
    }

    /// Gives a runtime array its length, or checks a fixed one's.
    fn set_length(&mut self, id: MemoryId, node: Node, array: Array, count: u64) -> Result<(), String> {
        let forms = &self.interface.forms;
        match array.count {
            Some(fixed) if fixed == count => Ok(()),
            Some(fixed) => Err(format!("expected the {fixed} elements of {}, found {count}", forms.name(node.form))),
            None => {
                self.grow(id, forms.end(node, array, count))?;
                self.fix_length(id, count);
                Ok(())
            }
        }
    }

    fn write_json(&mut self, id: MemoryId, node: Node, json: &Json) -> Result<(), String> {
        if let Some(Ok(fill @ Value::Fill { .. })) = json.as_str().filter(|it| !it.starts_with('@')).map(Value::parse) {
            return self.write(id, node, &fill);
        }
        let forms = &self.interface.forms;
        let misfit = || Err(format!(": expected {}, found {}", forms.name(node.form), describe(json)));
        match (&forms[node.form].kind, json, Number::from_json(json)) {
            (&Kind::Scalar(scalar), _, Some(number)) => {
                self.regions[id.index()].put_bits(node.offset, scalar.size(), number.to_bits(scalar).map_err(here)?);
            }
            (Kind::Pointer { integer, .. }, _, number) if json.is_null() || *integer && number.is_some() => {
                let bits = number.map_or(Ok(0), |number| number.to_bits(Scalar::U64)).map_err(here)?;
                self.pointees.remove(&(id, node.offset));
                self.regions[id.index()].put_bits(node.offset, 8, bits);
            }
            (&Kind::Pointer { pointee, .. }, ..) => {
                let target = self.pointee(id, node).map_err(here)?;
                self.write_json(target, Node::root(pointee), json)?;
            }
            (&Kind::Array(array), Json::Array(items), _) => {
                let is_flat = items.iter().all(|item| Number::from_json(item).is_some());
                if is_flat && forms[array.element].leaves > 1 && !items.is_empty() {
                    return self.write_table(id, node, &Table::from_json(json).map_err(here)?);
                }
                self.set_length(id, node, array, items.len() as u64).map_err(here)?;
                for (index, item) in (0..).zip(items) {
                    self.write_json(id, node.element(array, index), item).map_err(|why| format!("[{index}]{why}"))?;
                }
            }
            (&Kind::Array(array), ..) if array.style == Style::Implied => {
                self.set_length(id, node, array, 1).map_err(here)?;
                self.write_json(id, node.element(array, 0), json)?;
            }
            (Kind::Struct { fields, .. }, Json::Object(members), _)
                if fields.len() != 1 || members.contains_key(&fields[0].name) || !self.wraps_struct(node) =>
            {
                let fields = fields.clone();
                for (name, member) in members {
                    let field = fields.iter().find(|field| field.name == *name).ok_or_else(|| {
                        format!(": there is no member `{name}`; it has {}", list(fields.iter().map(|it| &it.name)))
                    })?;
                    self.write_json(id, node.field(field), member).map_err(|why| format!(".{name}{why}"))?;
                }
            }
            (Kind::Struct { fields, .. }, ..) if fields.len() == 1 => {
                self.write_json(id, node.field(&fields[0]), json)?;
            }
            (Kind::Struct { fields, .. }, Json::Array(items), _)
                if items.len() == fields.len() && forms.open_tail(node.form).is_none() =>
            {
                for (field, item) in fields.clone().iter().zip(items) {
                    self.write_json(id, node.field(field), item).map_err(|why| format!(".{}{why}", field.name))?;
                }
            }
            (Kind::Struct { fields, .. }, ..) => {
                let names = list(fields.iter().map(|field| &field.name));
                return Err(format!(": expected an object with {names}, found {}", describe(json)));
            }
            _ => return misfit(),
        }
        Ok(())
    }

    /// Whether a struct's only member could take an object.
    fn wraps_struct(&self, node: Node) -> bool {
        let forms = &self.interface.forms;
        matches!(&forms[node.form].kind, Kind::Struct { fields, .. }
            if matches!(forms[fields[0].form].kind, Kind::Struct { .. } | Kind::Pointer { .. }))
    }

    fn write_bytes(&mut self, id: MemoryId, node: Node, bytes: &[u8]) -> Result<(), String> {
        let forms = &self.interface.forms;
        let (len, size, ty) = (bytes.len() as u64, forms[node.form].size, forms.name(node.form));
        let tail = forms.tail(node).filter(|(_, array)| array.count.is_none());
        let is_whole = self.regions[id.index()].views.iter().any(|view| view.node == node);
        if len < size || len > size.next_multiple_of(16) && tail.is_none() && !is_whole {
            return Err(format!("expected the {size} bytes of {ty}, found {len}"));
        }
        // What follows a member is its padding, or its neighbour.
        let bytes = if tail.is_some() || is_whole { bytes } else { &bytes[..size as usize] };
        let end = node.offset + bytes.len() as u64;
        if let Some((tail, array)) = tail {
            let count = forms.count(tail, array, end as usize);
            let spare = end.saturating_sub(forms.end(tail, array, count));
            self.fix_length(id, count);
            if spare > 0 {
                let (label, stride) = (&self.regions[id.index()].label, array.stride);
                let message = format!("`{label}` ends {spare} bytes into an element, and its stride is {stride}");
                self.notes.push(Diagnostic::warning(message));
            }
        }
        self.grow(id, end)?;
        self.regions[id.index()].put(node.offset, bytes);
        self.pointees.retain(|&(holder, offset), _| holder != id || !(node.offset..end).contains(&offset));
        Ok(())
    }

    fn write_pattern(&mut self, id: MemoryId, node: Node, pattern: Pattern, extent: &[u64]) -> Result<(), String> {
        let tail = self.interface.forms.tail(node);
        let (filled, count) = match (tail, extent.iter().copied().reduce(u64::saturating_mul)) {
            (Some((tail, array)), Some(count)) => (tail, self.set_length(id, tail, array, count).map(|()| count)?),
            (None, Some(_)) => {
                return Err(format!(
                    "{} does not end in an array; leave out the count",
                    self.interface.forms.name(node.form)
                ));
            }
            (Some((tail, array @ Array { count: None, .. })), None) => {
                let count = self.default_length(array);
                self.grow(id, self.interface.forms.end(tail, array, count))?;
                (node, count)
            }
            (tail, None) => (node, tail.and_then(|(_, array)| array.count).unwrap_or(1)),
        };
        let region = &mut self.regions[id.index()];
        let mut filler = Filler::new(pattern, self.seed, &region.label, count);
        self.interface.forms.leaves(filled, region.bytes.len(), |offset, leaf| {
            if let Leaf::Scalar(scalar) = leaf {
                region.put_bits(offset, scalar.size(), filler.next(scalar));
            }
        });
        Ok(())
    }

    fn write_table(&mut self, id: MemoryId, node: Node, table: &Table) -> Result<(), String> {
        if let Source::Sheet { doubt: Some(doubt), .. } = &table.source {
            self.notes.push(Diagnostic::warning(format!("`{}`: {doubt}", self.regions[id.index()].label)));
        }
        let forms = &self.interface.forms;
        let array = match forms[node.form].kind {
            Kind::Array(array) if array.style != Style::Vector => Some(array),
            _ => None,
        };
        let element = array.map_or(node.form, |array| array.element);
        let adapted = self.adapt(id, node, Node::root(element), table).map_err(here)?;
        let table = adapted.as_ref().unwrap_or(table);

        let (len, width, ty) = (table.len() as u64, forms[element].leaves, forms.name(node.form));
        // Some run of the table's inner dimensions must make whole elements, unless it is a plain list.
        let row = table.shape.iter().skip(1).product::<usize>() as u64;
        if !len.is_multiple_of(width) || array.is_some() && row > 1 && !row.is_multiple_of(width) {
            return Err(format!(
                ": expected {ty}, with {width} numbers to an element, found the shape {:?}",
                table.shape
            ));
        }
        match array {
            Some(array) => self.set_length(id, node, array, len / width).map_err(here)?,
            None if len != width => return Err(format!(": expected the {width} numbers of {ty}, found {len}")),
            None => {}
        }
        let (forms, region) = (&self.interface.forms, &mut self.regions[id.index()]);
        let end = array.map_or(region.bytes.len(), |array| forms.end(node, array, len / width) as usize);
        let mut indices = 0..table.len();
        forms.try_leaves(node, end, &mut |offset, leaf| {
            let fault = |why| format!("{}: {why}", forms.path_to(node, offset).unwrap_or_default());
            let (Leaf::Scalar(scalar), Some(index)) = (leaf, indices.next()) else {
                return Err(fault("an address cannot come from a list of numbers; use JSON".into()));
            };
            region.put_bits(offset, scalar.size(), table.bits(index, scalar).map_err(fault)?);
            Ok(())
        })
    }

    /// Fits a picture's channels or a sheet's named columns to the elements that they are for.
    fn adapt(&self, id: MemoryId, node: Node, element: Node, table: &Table) -> Result<Option<Table>, String> {
        let forms = &self.interface.forms;
        let (width, columns) = (forms[element.form].leaves as usize, table.shape.last().copied().unwrap_or(1));
        let scalar = match forms[element.form].kind {
            Kind::Scalar(scalar) => Some(scalar),
            _ => None,
        };
        match &table.source {
            Source::Picture if scalar == Some(Scalar::U32) => table.with_channels(4).into_words().map(Some),
            Source::Picture if (2..=4).contains(&width) => Ok(Some(table.with_channels(width))),
            Source::Sheet { ambiguous: Some(line), .. } if scalar.is_some_and(|it| it.kind == ScalarKind::Float) => {
                Err(format!("{line} could be two numbers or one with a decimal comma; write decimal points"))
            }
            Source::Sheet { header: Some(header), .. } if columns > 1 => {
                let own = self.regions[id.index()].path_to(forms, node.offset);
                let own = own.trim_end_matches("[0]").rsplit('.').next().unwrap_or_default();
                let wanted = if scalar.is_some() { vec![own.to_owned()] } else { forms.column_names(element.form) };
                let position = |name: &String| header.iter().position(|heading| heading.eq_ignore_ascii_case(name));
                let found: Vec<_> = wanted.iter().map(position).collect();
                if found.iter().all(Option::is_some) {
                    Ok(Some(table.select_columns(&found)))
                } else if width == columns
                    && found.iter().enumerate().all(|(at, found)| found.is_none_or(|it| it == at))
                {
                    Ok(None)
                } else {
                    Err(format!("expected the columns {}, found {}", list(wanted), list(header)))
                }
            }
            _ => Ok(None),
        }
    }
}
