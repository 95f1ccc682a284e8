//! The buffers and images that a script declares, each with a file of the same name.

use std::sync::Arc;

use spirkit_raster::Surface;
use spirkit_runtime::BufferRange;
use spirkit_runtime::image::{Format, ImageLayout, ImageView};

use super::script::comment;

pub struct Resource {
    pub name: String,
    pub contents: Contents,
}

pub enum Contents {
    Buffer(BufferRange),
    /// With the bytes that each takes.
    Indices(BufferRange, u32),
    Texels(Arc<ImageView>, Format),
    Image(Arc<ImageView>, ImageLayout),
    /// So many pixels of its first layer, from the top left.
    Attachment(Surface, [u32; 2]),
}

impl Resource {
    pub fn bytes(&self) -> Vec<u8> {
        match &self.contents {
            Contents::Buffer(range) | Contents::Indices(range, _) => range.span().to_vec(),
            Contents::Texels(view, _) | Contents::Image(view, _) => {
                view.levels().flat_map(|level| level.to_vec()).collect()
            }
            Contents::Attachment(surface, [width, height]) => {
                let pixel = u64::from(surface.format().size() * surface.samples());
                let (pitch, row) = (pixel * u64::from(surface.size()[0]), pixel * u64::from(*width));
                (0..u64::from(*height)).flat_map(|y| surface.range().span().slice(y * pitch, row).to_vec()).collect()
            }
        }
    }

    pub fn declaration(&self, suffix: &str) -> String {
        let (keyword, shape, range) = match &self.contents {
            Contents::Buffer(range) => {
                let element = if range.span().len().is_multiple_of(4) { "uint32" } else { "uint8" };
                ("BUFFER", format!("DATA_TYPE {element}"), range)
            }
            Contents::Indices(range, size) => ("BUFFER", format!("DATA_TYPE uint{}", 8 * size), range),
            Contents::Texels(view, format) => ("BUFFER", format!("FORMAT {format}"), view.range()),
            Contents::Image(view, ImageLayout { format, extent: [width, height, depth], layers, levels, samples }) => {
                let size = format!("WIDTH {width} HEIGHT {height} DEPTH {depth} LAYERS {layers}");
                ("IMAGE", format!("FORMAT {format} {size} MIP_LEVELS {levels} SAMPLES {samples}"), view.range())
            }
            Contents::Attachment(surface, [width, height]) => {
                let (format, samples) = (surface.format(), surface.samples());
                ("IMAGE", format!("FORMAT {format} WIDTH {width} HEIGHT {height} SAMPLES {samples}"), surface.range())
            }
        };
        let (name, label) = (format!("{}{suffix}", self.name), range.label.as_deref().map(comment).unwrap_or_default());
        format!("{label}{keyword} {name} {shape} FILE BINARY {name}.bin\n")
    }
}
