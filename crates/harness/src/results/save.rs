//! Results as data files.

use spirkit_data::{Cells, Error, FileFormat, ScalarExt, SheetWriter, Table, npy, png};
use spirkit_ir::Scalar;

use super::{Plan, Resource, Results};
use crate::formats::{decode_texels, without_transfer};
use crate::interface::{Node, Style, TypeKind};

impl Plan {
    /// Fails now if saving would fail after the run for a reason other than the values.
    pub fn check_output(&self, name: &str, format: FileFormat) -> Result<(), Error> {
        let resource = self.find(name)?;
        let fault = |why| Error::Argument(format!("`{name}` {why}"));
        match format {
            FileFormat::Png => self.picture_shape(&resource).map(drop).map_err(fault),
            FileFormat::Npy if self.types().only_scalar(self.types().payload(resource.node).ty).is_none() => {
                Err(fault("mixes scalar types; save one member, or use .csv, .json or .bin".into()))
            }
            _ => Ok(()),
        }
    }

    /// The lengths of the arrays that a node is made of, the outermost first, and then of what they hold.
    fn shape(&self, mut node: Node, len: usize) -> Vec<usize> {
        let (types, mut shape) = (self.types(), Vec::new());
        while let TypeKind::Array(array) = types[node.ty].kind {
            shape.push(types.count(node, array, len) as usize);
            node = node.element(array, 0);
        }
        shape.extend(Some(types[node.ty].leaves as usize).filter(|&leaves| leaves > 1));
        shape
    }

    /// The width, height and numbers to a pixel. A plain array is as wide and high as the dispatch.
    fn picture_shape(&self, resource: &Resource) -> Result<[usize; 3], String> {
        if let Some(image) = resource.image {
            let [width, height, depth] = image.extent.map(|side| side as usize);
            let shape = [width, height * depth * image.layers as usize, image.format.components()];
            return if image.samples == 1 { Ok(shape) } else { Err("has several samples to a texel".into()) };
        }
        let (types, node) = (self.types(), self.types().payload(resource.node));
        let holds_vectors = types.tail(node).is_some_and(
            |(_, array)| matches!(types[array.element].kind, TypeKind::Array(inner) if inner.style == Style::Vector),
        );
        let [width, height, _] = self.global_size.map(|side| side as usize);
        let is_grid = |count| height > 1 && width.saturating_mul(height) <= count;
        match self.shape(node, self.job.memories[resource.memory].bytes.len())[..] {
            [count] if is_grid(count) => Ok([width, height, 1]),
            [count, channels] if holds_vectors && is_grid(count) => Ok([width, height, channels]),
            [height, width] if !holds_vectors => Ok([width, height, 1]),
            [height, width, channels @ 1..=4] => Ok([width, height, channels]),
            _ => Err(
                "is no picture: that takes an image, an array of rows, or a pixel for each invocation of a 2D dispatch"
                    .into(),
            ),
        }
    }
}

impl Results<'_> {
    /// The contents of a file that holds a resource or a member.
    pub fn file(&self, name: &str, format: FileFormat) -> Result<Vec<u8>, Error> {
        let resource = self.plan.find(name)?;
        if !self.contents.0[resource.memory.index()].known && self.plan.job.memories[resource.memory].shared.is_none() {
            return Err(Error::Unsupported(format!("this device cannot read `{name}` back")));
        }
        let stored = &self.contents[resource.memory];
        let file = match format {
            FileFormat::Bin => Ok(self.raw(&resource).to_vec()),
            FileFormat::Json => {
                let mut json = String::new();
                self.write_json_of(&resource, &mut json);
                Ok((json + "\n").into_bytes())
            }
            FileFormat::Npy => npy::write(&self.table(resource.node, &resource.decode(stored))),
            FileFormat::Csv => Ok(self.sheet(&resource, b',')),
            FileFormat::Tsv => Ok(self.sheet(&resource, b'\t')),
            FileFormat::Png => self.pixels(&resource).and_then(|(table, shape)| png::write(&table, shape)),
        };
        file.map_err(|why| Error::Argument(format!("`{name}`: {why}")))
    }

    /// All the memory for a variable, and for a member its own bytes.
    fn raw(&self, resource: &Resource) -> &[u8] {
        let types = self.plan.types();
        let stored = &self.contents[resource.memory];
        let node = resource.node;
        if self.plan.resources.iter().any(|whole| whole.memory == resource.memory && whole.node == node) {
            return stored;
        }
        let rest = &stored[node.offset as usize..];
        if types.open_tail(node.ty).is_some() { rest } else { &rest[..types[node.ty].size as usize] }
    }

    pub(super) fn table(&self, node: Node, bytes: &[u8]) -> Table {
        let (types, node) = (self.plan.types(), self.plan.types().payload(node));
        let shape = self.plan.shape(node, bytes.len());
        if let Some(scalar) = types.packed_scalar(node.ty) {
            let packed = &bytes[node.offset as usize..][..shape.iter().product::<usize>() * scalar.size()];
            return Table::new(shape, Cells::Packed(scalar, packed.into()));
        }
        let element = if let TypeKind::Array(array) = types[node.ty].kind { array.element } else { node.ty };
        let mut cells = Cells::new(&types.scalars(element));
        types.leaves(node, bytes.len(), |offset, leaf| cells.push(leaf.scalar().load(bytes, offset)));
        Table::new(shape, cells)
    }

    /// A row for each element, with a header if elements are structs.
    fn sheet(&self, resource: &Resource, delimiter: u8) -> Vec<u8> {
        let types = self.plan.types();
        let node = self.plan.types().payload(resource.node);
        let bytes = resource.decode(&self.contents[resource.memory]);
        let row = if let TypeKind::Array(array) = types[node.ty].kind { array.element } else { node.ty };
        let header = matches!(types[row].kind, TypeKind::Struct { .. }).then(|| types.column_names(row));
        let mut sheet = SheetWriter::new(header, types[row].leaves as usize, delimiter);
        types
            .leaves(node, bytes.len(), |offset, leaf| sheet.push(&self.show(leaf, leaf.scalar().load(&bytes, offset))));
        sheet.finish()
    }

    /// How many numbers of a resource lie outside what a PNG can hold.
    pub fn clamped_in_picture(&self, name: &str) -> usize {
        let pixels = self.plan.find(name).ok().and_then(|resource| self.pixels(&resource).ok());
        pixels.map_or(0, |(table, shape)| png::count_clamped(&table, shape))
    }

    /// The numbers of a picture, with its width, height and channels.
    fn pixels(&self, resource: &Resource) -> Result<(Table, [usize; 3]), String> {
        let [width, height, channels] = self.plan.picture_shape(resource)?;
        let stored = &self.contents[resource.memory];
        let decoded = resource.image.map(|image| decode_texels(image, without_transfer(image.format), stored));
        Ok(match self.table(resource.node, decoded.as_deref().unwrap_or(stored)) {
            // A word of a buffer is a pixel of four bytes, as `pack4x8unorm` makes it.
            Table { cells: Cells::Packed(Scalar::U32, bytes), .. } if channels == 1 && resource.image.is_none() => {
                (Table::from_slice(&bytes), [width, height, 4])
            }
            table => (table, [width, height, channels]),
        })
    }
}
