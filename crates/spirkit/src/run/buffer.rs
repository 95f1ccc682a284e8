//! Memory that outlives a run.

use spirkit_data::{Cells, Table};
use spirkit_harness::{HostArray, Item};
use spirkit_runtime::Memory;

use super::Element;
use crate::{Error, ErrorKind};

/// Numbers that runs [change in place](crate::Run::bind). Needs the feature `run`.
///
/// If they are laid out as the shader's whole buffer, the engines work on this very memory, and nothing is copied.
/// Clones share it.
///
/// ```
/// let square = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
///     @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= data[id.x]; }";
///
/// let (kernel, data) = (spirkit::Kernel::new(square)?, spirkit::Buffer::new(&[2u32, 3, 4])?);
/// kernel.call().bind("data", &data).run()?;
/// kernel.call().bind("data", &data).check()?;
/// assert_eq!(data.to_vec::<u32>()?, [16, 81, 256]);
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Buffer(pub(crate) HostArray);

impl Buffer {
    /// A copy of `values`. Those of `u8` are the bytes of the shader's own layout, unless that is all floats.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`], for 2 GiB or more.
    pub fn new<T: Element>(values: &[T]) -> Result<Self, Error> {
        let Table { shape, cells: Cells::Packed(scalar, bytes), .. } = Table::from_slice(values) else {
            unreachable!("a slice has one type")
        };
        let memory = Memory::from_bytes(&bytes).map_err(|why| Error::plain(ErrorKind::Unsupported, why.to_string()))?;
        Ok(Self(HostArray { range: memory.into(), shape, item: Item::Number(scalar) }))
    }

    /// What it holds now.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Argument`], if its numbers do not fit `T`.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>, Error> {
        let bytes = self.0.range.span().to_vec();
        let table = match self.0.item {
            Item::Number(scalar) => Table::new(self.0.shape.clone(), Cells::Packed(scalar, bytes)),
            Item::Byte | Item::Fields(..) => Table::from_slice(&bytes),
        };
        table.to_vec().map_err(|why| Error::plain(ErrorKind::Argument, why))
    }
}
