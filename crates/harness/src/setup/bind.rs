//! Memory that is not the job's alone: a caller's array, and one resource on two bindings.

use spirkit_data::{Error, ScalarExt, Value};
use spirkit_ir::ScalarKind;
use spirkit_job::MemoryId;

use super::Setup;
use super::given::Given;
use crate::array::{BYTE, HostArray, Item};
use crate::interface::{Aspect, Class, Node, Target, TypeKind};
use crate::results::Bound;

impl Setup {
    /// Gives a target an array that [gets the results](crate::Results::write_back). No number may change on the way.
    /// An array that is laid out as all of its buffer is that buffer, if the device [can share it](Self::can_share).
    pub fn bind(&mut self, name: &str, array: &HostArray) -> Result<(), Error> {
        let given = Given { name: name.into(), file: None };
        let own = if let Item::Number(scalar) = array.item { Some(scalar) } else { None };
        let is_untyped = matches!(array.item, Item::Byte) || own == Some(BYTE);
        let target = self.choose(self.interface.resolve_all(name)?, own, is_untyped).map_err(|why| given.error(why))?;
        let array = self.as_meant(&target, array).map_err(|why| given.error(why))?;

        let twin = self.bound.iter().find(|it| !it.is_shared && it.array.is_same_as(&array)).map(|it| it.name.clone());
        if let Some(twin) = twin
            && self.alias(name, &twin).is_ok()
        {
            return Ok(());
        }
        let is_shared = self.share(&target, &array).map_err(|why| given.error(why))?;
        if !is_shared {
            let value = self.exact_value(&target, &array).map_err(|why| given.error(why))?;
            self.set_resolved(&target, &value, &given)?;
        }
        self.bound.push(Bound { name: name.into(), target, array, is_shared });
        Ok(())
    }

    /// Binds the memory of the variable `other` as the variable `name` too.
    pub fn alias(&mut self, name: &str, other: &str) -> Result<(), Error> {
        let given = Given { name: name.into(), file: None };
        let mut places = Vec::new();
        for text in [name, other] {
            let target = self.interface.resolve(text)?;
            let variable = &self.interface.variables[target.variable];
            let is_whole = self.whole_node(&target).is_some() || matches!(target.aspect, Aspect::Texels);
            let (true, Some(_), Some(element)) = (is_whole, variable.slot, target.element) else {
                return Err(given.error(format!("`{text}` is not a whole buffer or image")));
            };
            places.push((variable.slot, element, matches!(variable.class, Class::Block { .. })));
        }
        let [(slot, element, is_buffer), (other_slot, other_element, other_is_buffer)] = [places[0], places[1]];
        if is_buffer != other_is_buffer {
            return Err(given.error("a buffer and an image cannot share their memory"));
        }
        let id = self.root(other_slot, other_element).map_err(|why| given.error(why))?;
        match self.roots.insert((slot, element), id) {
            Some(own) if own == id => return Ok(()),
            Some(own) => {
                self.roots.insert((slot, element), own);
                return Err(given.error("it has memory of its own already"));
            }
            None => self.named.extend([slot, other_slot]),
        }
        self.add_views(id, self.views(slot, element)).map_err(|why| given.error(why))?;
        self.regions[id.index()].is_tally &= self.interface.leader(slot).is_tally;
        Ok(())
    }

    /// The numbers of a target that is all of its variable, or all but empty wrappers.
    fn whole_node(&self, target: &Target) -> Option<Node> {
        let (Aspect::Memory { hops, node }, Class::Block { block, .. }) =
            (&target.aspect, self.interface.variables[target.variable].class)
        else {
            return None;
        };
        let mut inner = block;
        while let TypeKind::Struct { fields, .. } = &self.interface.types[inner.ty].kind
            && let ([only], false) = (&fields[..], inner == *node)
        {
            inner = inner.field(only);
        }
        (hops.is_empty() && inner == *node && node.offset == 0).then_some(*node)
    }

    /// Unsigned bytes are raw for a buffer, and levels from 0 to 1 for an image of floats.
    fn as_meant(&mut self, target: &Target, array: &HostArray) -> Result<HostArray, String> {
        let types = &self.interface.types;
        let node = match (&target.aspect, &array.item) {
            (Aspect::Memory { node, .. }, Item::Byte | Item::Number(BYTE)) => *node,
            (Aspect::Texels, &Item::Number(scalar)) if scalar.kind == ScalarKind::Unsigned && scalar.bits <= 16 => {
                let id = self.root(self.interface.variables[target.variable].slot, target.element.unwrap_or(0))?;
                if let Some(draft) = &mut self.regions[id.index()].image {
                    draft.prefer_levels(scalar.bits, &array.shape);
                }
                return Ok(array.clone());
            }
            _ => return Ok(array.clone()),
        };
        match (&array.item, types.only_scalar(types.payload(node).ty)) {
            (Item::Number(_), Some(BYTE)) => Ok(array.clone()),
            (Item::Number(_), Some(scalar)) if scalar.kind == ScalarKind::Float => Err(format!(
                "unsigned bytes could be numbers or the bytes of {0}; convert the array to {0}, or give plain bytes",
                scalar.name()
            )),
            _ => {
                self.describe_bytes(node, array.range.len as usize)?;
                Ok(HostArray { item: Item::Byte, ..array.clone() })
            }
        }
    }

    /// Whether the array has become the target's buffer.
    fn share(&mut self, target: &Target, array: &HostArray) -> Result<bool, String> {
        let (true, Some(node), Some(element)) = (self.can_share, self.whole_node(target), target.element) else {
            return Ok(false);
        };
        let slot = self.interface.variables[target.variable].slot;
        let id = self.root(slot, element)?;
        let region = &self.regions[id.index()];
        if !region.is_untouched() || (region.len() as u64) > array.range.len || !self.has_layout(id, node, array)? {
            return Ok(false);
        }
        let types = &self.interface.types;
        if let Some((tail, elements)) = region.open_tail(types) {
            self.fix_length(id, types.count(tail, elements, array.range.len as usize));
        }
        self.regions[id.index()].shared = Some(array.range.clone());
        self.named.insert(slot);
        self.has_given = true;
        Ok(true)
    }

    /// Whether the array's bytes are already those of the node. It is an error if its shape does not fit.
    fn has_layout(&self, id: MemoryId, node: Node, array: &HostArray) -> Result<bool, String> {
        let types = &self.interface.types;
        let payload = types.payload(node);
        let (elements, element) = types.rows_of(payload);
        match &array.item {
            Item::Byte => Ok(true),
            &Item::Number(scalar) if payload.offset == 0 && types.packed_scalar(payload.ty) == Some(scalar) => {
                self.count_elements(payload, &array.shape).map(|_| true)
            }
            Item::Number(_) => Ok(false),
            Item::Fields(columns, size) => {
                let chosen = spirkit_data::choose_columns(columns, &self.wanted(id, payload))?;
                self.count_elements(payload, &[array.range.len as usize / size, chosen.len()])?;
                let mut chosen = chosen.into_iter();
                let mut is_alike = payload.offset == 0;
                types.leaves(Node::root(element), 0, |offset, leaf| {
                    let is_it = |(it, scalar): (&spirkit_data::Column, _)| {
                        (it.offset as u64, scalar, it.is_big_endian) == (offset, leaf.scalar(), false)
                    };
                    is_alike &= chosen.next().is_some_and(is_it);
                });
                Ok(is_alike && elements.is_none_or(|it| it.stride == *size as u64))
            }
        }
    }

    /// A copy of the array, in the target's own types.
    fn exact_value(&mut self, target: &Target, array: &HostArray) -> Result<Value, String> {
        let types = &self.interface.types;
        let variable = &self.interface.variables[target.variable];
        let (mut payload, value) = match (&target.aspect, variable.class, array.to_value()) {
            (Aspect::Memory { node, .. }, _, value) if !matches!(array.item, Item::Byte) => {
                (types.payload(*node), value)
            }
            (_, Class::Image { ty, .. }, Value::Table(table)) if table.cells.scalar(0).bits > ty.scalar.bits => {
                return table.exactly_as(&[ty.scalar]).map(Value::Table);
            }
            (.., value) => return Ok(value),
        };
        if let TypeKind::Pointer { pointee, .. } = types[payload.ty].kind {
            payload = types.payload(Node::root(pointee));
        }
        let wanted = self.interface.types.wanted(String::new(), payload);
        let table = match value {
            Value::Records(records) => records.read(&wanted)?,
            Value::Table(table) => table,
            other => return Ok(other),
        };
        table.exactly_as(&wanted.scalars).map(Value::Table)
    }
}
