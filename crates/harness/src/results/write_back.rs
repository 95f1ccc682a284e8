//! Results that go into the caller's own arrays.

use spirkit_data::{Cells, Error, ScalarExt, Table, choose_columns};
use spirkit_ir::ScalarKind;
use spirkit_runtime::image::Numeric;

use super::{Resource, Results};
use crate::array::{HostArray, Item};
use crate::formats::packed_channel;
use crate::interface::Target;

/// An array that a target was given.
#[derive(Clone, Debug)]
pub(crate) struct Bound {
    pub name: String,
    pub target: Target,
    pub array: HostArray,
    /// Whether the job works on it in place, and not on a copy.
    pub is_shared: bool,
}

impl Results<'_> {
    /// Brings the bound arrays up to date, and names those that the shader may have changed.
    pub fn write_back(&self) -> Result<Vec<String>, Error> {
        let mut written = Vec::new();
        for Bound { name, target, array, is_shared } in &self.plan.bound {
            if *is_shared {
                let interface = &self.plan.interface;
                if interface.sharers(interface.variables[target.variable].slot).any(|it| it.writable && it.is_written) {
                    written.push(name.clone());
                }
                continue;
            }
            let resource = self.plan.locate(name, target)?;
            if self.contents.0[resource.memory.index()].known
                && *self.initial(resource.memory) != self.contents[resource.memory]
            {
                self.store(&resource, array)
                    .map_err(|why| Error::Argument(format!("`{name}` cannot hold the result: {why}")))?;
                written.push(name.clone());
            }
        }
        Ok(written)
    }

    fn store(&self, resource: &Resource, array: &HostArray) -> Result<(), String> {
        let stored = &self.contents[resource.memory];
        let types = self.plan.types();
        let replace =
            |bytes: &[u8]| _ = array.range.span().write(0, &bytes[..bytes.len().min(array.range.len as usize)]);
        let table = || self.table(resource.node, &resource.decode(stored));
        match (&array.item, resource.image.map(|image| image.format)) {
            (Item::Byte, _) => replace(&stored[resource.node.offset as usize..]),
            (&Item::Number(scalar), Some(format)) if packed_channel(format) == Some(scalar) => replace(stored),
            (&Item::Number(scalar), format) => {
                let mut table = table();
                if format.is_some_and(|it| it.numeric() == Numeric::Unorm) && scalar.kind == ScalarKind::Unsigned {
                    let mut levels = Cells::new(&[scalar]);
                    (0..table.count())
                        .for_each(|at| levels.push((table.number(at).to_f64() * scalar.mask() as f64).round() as u64));
                    table = Table::new(table.shape, levels);
                }
                if let Cells::Packed(_, bytes) = table.exactly_as(&[scalar])?.cells {
                    replace(&bytes);
                }
            }
            (Item::Fields(columns, size), _) => {
                let chosen = choose_columns(columns, &types.wanted(String::new(), types.payload(resource.node)))?;
                array.store_fields(*size, &chosen, table())?;
            }
        }
        Ok(())
    }
}
