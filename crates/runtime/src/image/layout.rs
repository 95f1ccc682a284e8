//! Where an image's texels lie.

use super::Format;

/// The shape of an image, whose texels are packed with no padding: by level, then layer, depth, row, column and sample.
///
/// A cube is six layers. Unused dimensions are 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageLayout {
    pub format: Format,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
}

impl ImageLayout {
    pub const MAX_LEVELS: u32 = 16;

    /// With one layer, level and sample.
    pub fn new(format: Format, extent: [u32; 3]) -> Self {
        Self { format, extent, layers: 1, levels: 1, samples: 1 }
    }

    pub fn level_extent(&self, level: u32) -> [u32; 3] {
        self.extent.map(|size| size.unbounded_shr(level).max(size.min(1)))
    }

    /// The bytes from one texel to the next, one row to the next, one depth slice to the next and one layer to the
    /// next. Like all sizes here, they saturate.
    pub fn pitches(&self, level: u32) -> [u64; 4] {
        let [width, height, depth] = self.level_extent(level);
        let mut pitch = u64::from(self.format.size());
        [self.samples, width, height, depth].map(|count| {
            pitch = pitch.saturating_mul(count.into());
            pitch
        })
    }

    /// The first byte of a layer of a level.
    pub fn offset(&self, level: u32, layer: u32) -> u64 {
        let layers = |level, count: u32| self.pitches(level)[3].saturating_mul(count.into());
        let earlier = (0..level.min(Self::MAX_LEVELS)).map(|level| layers(level, self.layers));
        earlier.fold(layers(level, layer), u64::saturating_add)
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.offset(self.levels, 0)
    }
}
