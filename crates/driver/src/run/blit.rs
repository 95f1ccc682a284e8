//! Copies that scale, flip and convert.

use spirkit_ir::ScalarKind;
use spirkit_ir::scalar::{float_bits, float_value, sign_extend};
use spirkit_runtime::Span;
use spirkit_runtime::image::Format;

use super::{Grid, ImagePart};

const LARGEST_TEXEL: usize = 32;

pub struct Blit {
    pub from: BlitSide,
    pub to: BlitSide,
    pub linear: bool,
}

pub struct BlitSide {
    pub image: ImagePart,
    pub corners: [[i32; 3]; 2],
}

impl BlitSide {
    /// The box between its corners.
    pub fn grid(&self) -> Grid {
        let [one, other] = self.corners;
        let at = [0, 1, 2].map(|axis| one[axis].min(other[axis]).cast_unsigned());
        Grid::in_image(&self.image, at, [0, 1, 2].map(|axis| one[axis].abs_diff(other[axis])))
    }

    fn layers(&self) -> impl Iterator<Item = Span<'_>> {
        let ImagePart { range, layout, level, layers } = &self.image;
        layers.clone().map(|layer| range.span().slice(layout.offset(*level, layer), layout.pitches(*level)[3]))
    }
}

impl Blit {
    pub fn run(&self) {
        let [from_pitches, to_pitches] = [&self.from, &self.to].map(|side| side.image.layout.pitches(side.image.level));
        let [xs, ys, zs] = [0, 1, 2].map(|axis| self.taps(axis, from_pitches[axis], to_pitches[axis]));
        for (from, to) in self.from.layers().zip(self.to.layers()) {
            for (z, y, x) in product(&zs, &ys, &xs) {
                let mut blend = Blend::new(self.from.image.layout.format);
                for (z, y, x) in product(&z.sources, &y.sources, &x.sources) {
                    blend.add(from, z.0 + y.0 + x.0, z.1 * y.1 * x.1);
                }
                blend.store(self.to.image.layout.format, to, z.target + y.target + x.target);
            }
        }
    }

    /// For each target texel along an axis, the texels that it is made of.
    fn taps(&self, axis: usize, from_pitch: u64, to_pitch: u64) -> Vec<Tap> {
        let [from_size, to_size] =
            [&self.from, &self.to].map(|side| side.image.layout.level_extent(side.image.level)[axis]);
        let ([from_start, from_end], [to_start, to_end]) =
            (self.from.corners.map(|it| f64::from(it[axis])), self.to.corners.map(|it| f64::from(it[axis])));
        let source = |at: f64| u64::from((at as u32).min(from_size.saturating_sub(1))) * from_pitch;
        let tap = |target: u32| {
            let at = from_start + (f64::from(target) + 0.5 - to_start) * (from_end - from_start) / (to_end - to_start);
            let (first, weight) = ((at - 0.5).floor(), (at - 0.5).rem_euclid(1.0));
            let sources = if self.linear && weight > 0.0 {
                vec![(source(first), 1.0 - weight), (source(first + 1.0), weight)]
            } else {
                vec![(source(at), 1.0)]
            };
            Tap { target: u64::from(target) * to_pitch, sources }
        };
        (to_start.min(to_end) as u32..to_size.min(to_start.max(to_end) as u32)).map(tap).collect()
    }
}

/// Byte offsets along one axis; the sources' with their weights.
struct Tap {
    target: u64,
    sources: Vec<(u64, f64)>,
}

fn product<'a, T>(zs: &'a [T], ys: &'a [T], xs: &'a [T]) -> impl Iterator<Item = (&'a T, &'a T, &'a T)> {
    zs.iter().flat_map(move |z| ys.iter().flat_map(move |y| xs.iter().map(move |x| (z, y, x))))
}

/// A weighted sum of texels. Of integers it keeps the first.
pub struct Blend {
    format: Format,
    sum: [f64; 4],
    first: Option<[u64; 4]>,
}

impl Blend {
    pub fn new(format: Format) -> Self {
        Self { format, sum: [0.0; 4], first: None }
    }

    pub fn add(&mut self, from: Span, offset: u64, weight: f64) {
        let bytes = &mut [0; LARGEST_TEXEL][..self.format.size() as usize];
        from.read(offset, bytes);
        let texel = self.format.decode(bytes);
        self.first.get_or_insert(texel);
        for (sum, bits) in self.sum.iter_mut().zip(texel) {
            *sum += weight * float_value(self.format.scalar().num(), bits);
        }
    }

    pub fn store(self, format: Format, to: Span, offset: u64) {
        let (from, into, first) = (self.format.scalar().num(), format.scalar().num(), self.first.unwrap_or_default());
        let texel = match format.scalar().kind {
            ScalarKind::Float => self.sum.map(|sum| float_bits(into, sum)),
            ScalarKind::Signed => first.map(|bits| sign_extend(from, bits).cast_unsigned() & into.mask()),
            _ => first.map(|bits| bits.min(into.mask())),
        };
        let bytes = &mut [0; LARGEST_TEXEL][..format.size() as usize];
        format.encode(texel, bytes);
        to.write(offset, bytes);
    }
}
