//! Puts bytes, patterns and tables into buffers.

use spirkit_data::{Cells, Pattern, ScalarExt, Table, Value, Wanted, png};
use spirkit_ir::Scalar;
use spirkit_job::MemoryId;

use super::Setup;
use super::filler::{Filler, SMALL};
use super::given::{Fitted, Misfit};
use crate::interface::{Array, Leaf, Node, TypeKind};

impl Setup {
    pub(super) fn write(&mut self, id: MemoryId, node: Node, value: &Value) -> Fitted {
        let types = &self.interface.types;
        let payload = types.payload(node);
        // Bytes for a block that holds only a pointer are still the block's own.
        let reached = if matches!(value, Value::Bytes(_)) { node } else { payload };
        match (value, &types[reached.ty].kind) {
            (Value::File { content, .. }, _) => self.write(id, node, content),
            (Value::Json(json), _) => self.write_json(id, node, json),
            (Value::Members(members), _) => self.write_object(id, node, members, value),
            (Value::List(list), _) => self.write_list(id, node, list),
            (_, &TypeKind::Pointer { pointee, .. }) => {
                let target = self.pointee(id, reached.offset, pointee)?;
                self.write(target, Node::root(pointee), value)
            }
            (Value::Bytes(bytes), _) => Ok(self.write_bytes(id, node, bytes)?),
            (Value::Fill { pattern, extent }, _) => Ok(self.write_pattern(id, node, *pattern, extent)?),
            (Value::Sheet(sheet), _) => {
                let table = sheet.read(&self.wanted(id, payload), &mut self.doubts)?;
                self.write_table(id, payload, &table)
            }
            (Value::Records(records), _) => self.write_table(id, payload, &records.read(&self.wanted(id, payload))?),
            (Value::Table(table), _) if table.picture_depth.is_some() => self.write_picture(id, payload, table),
            (Value::Table(table), _) => self.write_table(id, payload, table),
        }
    }

    /// Gives a runtime array its length, or checks a fixed one's.
    pub(super) fn set_length(&mut self, id: MemoryId, node: Node, array: Array, count: u64) -> Result<(), String> {
        let types = &self.interface.types;
        match array.count {
            Some(fixed) if fixed == count => Ok(()),
            Some(fixed) => Err(format!("expected the {fixed} elements of {}, found {count}", types.name(node.ty))),
            None => {
                self.grow(id, types.end(node, array, count))?;
                self.fix_length(id, count);
                Ok(())
            }
        }
    }

    fn write_bytes(&mut self, id: MemoryId, node: Node, bytes: &[u8]) -> Result<(), String> {
        let types = &self.interface.types;
        let len = bytes.len() as u64;
        let size = types[node.ty].size;
        let ty = types.name(node.ty);
        let tail = types.tail(node).filter(|(_, array)| array.count.is_none());
        let is_whole = self.regions[id.index()].views.iter().any(|view| view.node == node);
        if len < size || len > size.next_multiple_of(16) && tail.is_none() && !is_whole {
            return Err(format!("expected the {size} bytes of {ty}, found {len}"));
        }
        // What follows a member is its padding, or its neighbour.
        let bytes = if tail.is_some() || is_whole { bytes } else { &bytes[..size as usize] };
        let end = node.offset + bytes.len() as u64;
        if let Some((tail, array)) = tail {
            self.fix_length(id, types.count(tail, array, end as usize));
        }
        self.grow(id, end)?;
        self.regions[id.index()].put(node.offset, bytes);
        self.pointees.retain(|&(holder, offset), _| holder != id || !(node.offset..end).contains(&offset));
        Ok(())
    }

    /// What `len` raw bytes amount to at `node`. They must not end within an element.
    pub(super) fn describe_bytes(&self, node: Node, len: usize) -> Result<String, String> {
        let types = &self.interface.types;
        let Some((tail, array @ Array { count: None, .. })) = types.tail(node) else {
            return Ok(types.name(node.ty));
        };
        let end = node.offset + len as u64;
        let count = types.count(tail, array, end as usize);
        let element = types.name(array.element);
        match end.saturating_sub(types.end(tail, array, count)) {
            0 => Ok(format!("{count} values of {element}")),
            spare => {
                Err(format!("the bytes end {spare} into an element of {element}, whose stride is {}", array.stride))
            }
        }
    }

    fn write_pattern(&mut self, id: MemoryId, node: Node, pattern: Pattern, extent: &[u64]) -> Result<(), String> {
        let tail = self.interface.types.tail(node);
        let (filled, count) = match (tail, extent.iter().copied().reduce(u64::saturating_mul)) {
            (Some((tail, array)), Some(count)) => (tail, self.set_length(id, tail, array, count).map(|()| count)?),
            (None, Some(_)) => {
                return Err(format!(
                    "{} does not end in an array; leave out the count",
                    self.interface.types.name(node.ty)
                ));
            }
            (Some((tail, array @ Array { count: None, .. })), None) => {
                let region = &mut self.regions[id.index()];
                region.pattern = Some(pattern);
                (node, self.interface.types.count(tail, array, region.len()).max(SMALL))
            }
            (tail, None) => (node, tail.and_then(|(_, array)| array.count).unwrap_or(1)),
        };
        let region = &mut self.regions[id.index()];
        let mut filler = Filler::new(pattern, self.seed, &region.label, count);
        if let Some((scalar, place)) = self.interface.types.packed_array(filled, region.len()) {
            region.put_each(place, scalar.size(), || filler.next(scalar));
            return Ok(());
        }
        self.interface.types.leaves(filled, region.len(), |offset, leaf| {
            if let Leaf::Scalar(scalar) = leaf {
                region.put_bits(offset, scalar.size(), filler.next(scalar));
            }
        });
        Ok(())
    }

    pub(super) fn wanted(&self, id: MemoryId, node: Node) -> Wanted {
        let types = &self.interface.types;
        let views = &self.regions[id.index()].views;
        let path = views.iter().find_map(|view| types.name_of(view.node, node, &view.prefix)).unwrap_or_default();
        types.wanted(path.rsplit('.').next().unwrap_or_default().into(), node)
    }

    /// A word or a vector takes a pixel. Other scalars take the channels that the file has, one by one.
    fn write_picture(&mut self, id: MemoryId, node: Node, picture: &Table) -> Fitted {
        let element = &self.interface.types[self.interface.types.rows_of(node).1];
        match (&element.kind, element.leaves as usize) {
            (TypeKind::Scalar(Scalar::U32), _) => self.write_table(id, node, &png::as_words(picture)?),
            (_, channels @ 2..=4) => {
                let fitted = png::with_channels(picture, channels, &mut self.doubts)?;
                self.write_table(id, node, &fitted)
            }
            _ if picture.shape[2] == 1 => {
                self.write_table(id, node, &Table { shape: picture.shape[..2].into(), ..picture.clone() })
            }
            _ => {
                self.doubts
                    .add(format!("each pixel gave {} numbers; for one, save the picture as grey", picture.shape[2]));
                self.write_table(id, node, picture)
            }
        }
    }

    pub(super) fn write_table(&mut self, id: MemoryId, node: Node, table: &Table) -> Fitted {
        let count = self.count_elements(node, &table.shape)?;
        let mut end = self.regions[id.index()].len();
        let (array, element) = self.interface.types.rows_of(node);
        if let Some(array) = array {
            self.set_length(id, node, array, count)?;
            end = self.interface.types.end(node, array, count) as usize;
        }
        let types = &self.interface.types;
        let region = &mut self.regions[id.index()];
        let doubts = &mut self.doubts;
        if let (Cells::Packed(scalar, bytes), None) = (&table.cells, table.picture_depth)
            && types.packed_scalar(node.ty) == Some(*scalar)
        {
            region.put(node.offset, bytes);
            return Ok(());
        }
        let mut indices = 0..table.count();
        if table.picture_depth.is_none() && types.is_numbers(node.ty) && table.has_types(&types.scalars(element)) {
            types.leaves(node, end, |offset, leaf| {
                let bits = indices.next().map_or(0, |index| table.cells.bits(index));
                region.put_bits(offset, leaf.scalar().size(), bits);
            });
            // Unless another variable lies in the padding, nothing is left to generate, and no one need look.
            if array.is_some_and(|it| it.count.is_none()) && region.views.len() == 1 {
                region.mark(node.offset, end - node.offset as usize);
            }
            return Ok(());
        }
        types.try_leaves(node, end, &mut |offset, leaf| {
            let misfit = |why: String| Misfit::from(why).within(types.path_to(node, offset).unwrap_or_default());
            let (Leaf::Scalar(scalar), Some(index)) = (leaf, indices.next()) else {
                return Err(misfit("an address cannot come from a list of numbers; use JSON".into()));
            };
            let bits = table.bits(index, scalar).map_err(misfit)?;
            region.put_bits(offset, scalar.size(), bits);
            if table.cells.scalar(index) != scalar && table.picture_depth.is_none() {
                doubts.weigh_rounding(table.number(index), scalar, bits, || {
                    format!("`{}`", region.path_to(types, offset))
                });
            }
            Ok(())
        })
    }

    /// How many elements an array of this shape makes, if it fits the type.
    pub(super) fn count_elements(&self, node: Node, shape: &[usize]) -> Result<u64, String> {
        let types = &self.interface.types;
        let (array, element) = self.interface.types.rows_of(node);
        let len = shape.iter().product::<usize>() as u64;
        let width = types[element].leaves;
        let dimensions = types.dimensions(element);
        // A plain list will do. Otherwise the last axes must be an element's own, or one axis of all its numbers.
        let fits = match array {
            Some(_) => {
                len.is_multiple_of(width)
                    && (shape.len() <= 1 || shape.ends_with(&dimensions) || shape.ends_with(&[width as usize]))
            }
            None => len == width && shape.iter().filter(|&&length| length > 1).count() <= 1,
        };
        if !fits {
            let ty = types.name(node.ty);
            return Err(match array {
                Some(_) => {
                    format!("expected {ty}, whose elements have the shape {dimensions:?}, found the shape {shape:?}")
                }
                None => format!("expected the {width} numbers of {ty}, found the shape {shape:?}"),
            });
        }
        match array.and_then(|array| array.count) {
            Some(fixed) if fixed != len / width => {
                Err(format!("expected the {fixed} elements of {}, found {}", types.name(node.ty), len / width))
            }
            _ => Ok(len / width),
        }
    }
}
