//! Attachments in memory.

use spirkit_runtime::image::{Format, ImageView};
use spirkit_runtime::{BufferRange, Span};

use crate::rect::Rect;

/// The layers of one level of an image.
#[derive(Clone)]
pub struct Surface {
    range: BufferRange,
    format: Format,
    size: [u32; 2],
    samples: u32,
}

impl Surface {
    /// Of a view's first level. `None` if it is empty, or nothing can be drawn in its format.
    pub fn of(view: &ImageView) -> Option<Self> {
        let layout = view.layout().filter(|layout| Self::can_hold(layout.format))?;
        let range = view.range().slice(0, layout.pitches(0)[3] * u64::from(layout.layers));
        Some(Self { range, format: layout.format, size: [layout.extent[0], layout.extent[1]], samples: layout.samples })
    }

    pub fn can_hold(format: Format) -> bool {
        format.scalar().bits == 32 && format.shared_exponent().is_none()
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// Of one layer, in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub fn samples(&self) -> u32 {
        self.samples
    }

    pub fn range(&self) -> &BufferRange {
        &self.range
    }

    pub(super) fn pixel_bytes(&self) -> u64 {
        u64::from(self.format.size() * self.samples)
    }

    /// It has no memory if there is no such layer.
    pub fn layer(&self, layer: u32) -> Self {
        let bytes = self.pixel_bytes() * u64::from(self.size[0]) * u64::from(self.size[1]);
        Self { range: self.range.slice(u64::from(layer) * bytes, bytes), ..*self }
    }

    /// The part of each row of `pixels` that lies in the first layer, with its y.
    #[inline]
    pub(super) fn rows(&self, pixels: Rect) -> impl Iterator<Item = (i32, Span<'_>)> {
        let (inside, span, pixel) =
            (pixels.intersection(Rect::new([0; 2], self.size)), self.range.span(), self.pixel_bytes());
        let start = move |y: i32| (y as u64 * u64::from(self.size[0]) + inside.left as u64) * pixel;
        (inside.top..inside.bottom).map(move |y| (y, span.slice(start(y), inside.width() as u64 * pixel)))
    }

    /// Sets every sample of some pixels of the first layer to a texel's bytes.
    pub fn fill(&self, pixels: Rect, texel: &[u8]) {
        let mut rows = self.rows(pixels);
        if let Some((_, first)) = rows.next() {
            first.fill(texel);
            rows.for_each(|(_, row)| row.copy_from(first));
        }
    }
}
