//! Puts bytes, patterns and tables into buffers.

use spirkit_ir::{Scalar, ScalarKind};

use super::Setup;
use super::filler::Filler;
use super::given::{Fitted, Misfit};
use crate::data::{Pattern, ScalarExt, Sheet, Source, Table, Wanted, png};
use crate::interface::{Array, FormId, Kind, Leaf, Node, Style};
use crate::{MemoryId, Value};

impl Setup {
    pub(super) fn write(&mut self, id: MemoryId, node: Node, value: &Value) -> Fitted {
        let forms = &self.interface.forms;
        let payload = forms.payload(node);
        // Bytes for a block that holds only a pointer are still the block's own.
        let reached = if matches!(value, Value::Bytes(_)) { node } else { payload };
        match (value, &forms[reached.form].kind) {
            (Value::File { content, .. }, _) => self.write(id, node, content),
            (Value::Json(json), _) => self.write_json(id, node, json),
            (_, &Kind::Pointer { pointee, .. }) => {
                let target = self.pointee(id, reached.offset, pointee)?;
                self.write(target, Node::root(pointee), value)
            }
            (Value::Bytes(bytes), _) => Ok(self.write_bytes(id, node, bytes)?),
            (Value::Fill { pattern, extent }, _) => Ok(self.write_pattern(id, node, *pattern, extent)?),
            (Value::Sheet(sheet), _) => self.write_sheet(id, payload, sheet),
            (Value::Table(table), _) if table.source == Source::Picture => self.write_picture(id, payload, table),
            (Value::Table(table), _) => self.write_table(id, payload, table),
        }
    }

    /// Gives a runtime array its length, or checks a fixed one's.
    pub(super) fn set_length(&mut self, id: MemoryId, node: Node, array: Array, count: u64) -> Result<(), String> {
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
                let stride = array.stride;
                self.doubts.messages.push(format!("the bytes end {spare} into an element, and its stride is {stride}"));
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
                let count = self.length_for(array.stride);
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

    /// The array that a table's rows go into, if there is one, and what each row is.
    fn rows_of(&self, node: Node) -> (Option<Array>, FormId) {
        match self.interface.forms[node.form].kind {
            Kind::Array(array) if array.style != Style::Vector => (Some(array), array.element),
            _ => (None, node.form),
        }
    }

    fn write_sheet(&mut self, id: MemoryId, node: Node, sheet: &Sheet) -> Fitted {
        let (forms, (_, element)) = (&self.interface.forms, self.rows_of(node));
        let wanted = match forms[element].kind {
            Kind::Scalar(scalar) => {
                let path = self.regions[id.index()].path_to(forms, node.offset);
                let own_name = path.trim_end_matches("[0]").rsplit('.').next().unwrap_or_default();
                Wanted { names: vec![own_name.to_owned()], is_float: scalar.kind == ScalarKind::Float }
            }
            _ => Wanted { names: forms.column_names(element), is_float: false },
        };
        let table = sheet.choose(&wanted, &mut self.doubts.messages)?;
        self.write_table(id, node, &table)
    }

    /// A word or a vector takes a pixel. Other scalars take the channels that the file has, one by one.
    fn write_picture(&mut self, id: MemoryId, node: Node, picture: &Table) -> Fitted {
        let element = &self.interface.forms[self.rows_of(node).1];
        match (&element.kind, element.leaves as usize) {
            (Kind::Scalar(Scalar::U32), _) => self.write_table(id, node, &png::as_words(picture)?),
            (_, channels @ 2..=4) => {
                let fitted = png::with_channels(picture, channels, &mut self.doubts.messages);
                self.write_table(id, node, &fitted)
            }
            _ => {
                let channels = picture.shape.last().copied().filter(|&channels| channels > 1);
                let doubt = |channels| format!("each pixel gave {channels} numbers; for one, save the picture as grey");
                self.doubts.messages.extend(channels.map(doubt));
                self.write_table(id, node, picture)
            }
        }
    }

    pub(super) fn write_table(&mut self, id: MemoryId, node: Node, table: &Table) -> Fitted {
        let end = self.make_room(id, node, table)?;
        let (forms, region, doubts) = (&self.interface.forms, &mut self.regions[id.index()], &mut self.doubts);
        let mut indices = 0..table.len();
        forms.try_leaves(node, end, &mut |offset, leaf| {
            let misfit = |why: String| Misfit::from(why).within(forms.path_to(node, offset).unwrap_or_default());
            let (Leaf::Scalar(scalar), Some(index)) = (leaf, indices.next()) else {
                return Err(misfit("an address cannot come from a list of numbers; use JSON".into()));
            };
            let bits = table.bits(index, scalar).map_err(misfit)?;
            region.put_bits(offset, scalar.size(), bits);
            if table.is_spoilt(index, scalar, bits) {
                doubts.note_spoilt(|| region.describe_rounding(forms, offset, table.number(index), scalar));
            }
            Ok(())
        })
    }

    /// Checks a table's shape against the type, and gives the offset at which its numbers will end.
    fn make_room(&mut self, id: MemoryId, node: Node, table: &Table) -> Result<usize, String> {
        let (forms, (array, element)) = (&self.interface.forms, self.rows_of(node));
        let (len, width, ty) = (table.len() as u64, forms[element].leaves, forms.name(node.form));
        let Some(array) = array else {
            if len != width {
                return Err(format!("expected the {width} numbers of {ty}, found {len}"));
            }
            return Ok(self.regions[id.index()].bytes.len());
        };
        // The table's rows must make whole elements, unless it is a plain list.
        let (shape, row) = (&table.shape, table.shape.iter().skip(1).product::<usize>() as u64);
        if !len.is_multiple_of(width) || row > 1 && !row.is_multiple_of(width) {
            return Err(format!("expected {ty}, with {width} numbers to an element, found the shape {shape:?}"));
        }
        let inner = |from: usize| shape[from..].iter().product::<usize>() as u64;
        if row > 1 && width > 1 && (1..shape.len()).all(|from| inner(from) != width) {
            let split = format!("each row of the shape {shape:?} was split into elements of {width} numbers");
            self.doubts.messages.push(format!("{split}; if that is wrong, transpose it"));
        }
        let end = forms.end(node, array, len / width);
        self.set_length(id, node, array, len / width)?;
        Ok(end as usize)
    }
}
