//! Copies that scale, flip and convert.

use std::convert::Infallible;

use spirkit_ir::scalar::{float_bits, float_value, sign_extend};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_runtime::image::{Format, Taps, TexelSpan, mix_texels};
use spirkit_runtime::{Pool, Span};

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

/// Along one axis, in bytes: each target texel, and the one or two terms that it is made of.
struct Axis {
    targets: Vec<u64>,
    taps: Vec<Taps>,
}

impl Blit {
    pub fn run(&self, pool: &Pool) {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| self.axis(axis));
        let [from_format, to_format] = [&self.from, &self.to].map(|side| side.image.layout.format);
        for (from, to) in self.from.layers().zip(self.to.layers()) {
            let Ok(()) = pool.run((ys.targets.len() * zs.targets.len()) as u64, |rows| {
                for row in rows.flatten() {
                    let (y, z) = (row as usize % ys.targets.len(), row as usize / ys.targets.len());
                    let mut taps = Vec::new();
                    for (of_y, of_z) in ys.taps.iter().flat_map(|of_y| zs.taps.iter().map(move |of_z| (of_y, of_z))) {
                        taps.extend(xs.taps.iter().map(|of_x| Taps {
                            offsets: of_x.offsets.iter().map(|x| x + of_y.offsets[y] + of_z.offsets[z]).collect(),
                            weights: of_x.weights.iter().map(|x| x * of_y.weights[y] * of_z.weights[z]).collect(),
                        }));
                    }
                    let to = to.slice(ys.targets[y] + zs.targets[z], u64::MAX);
                    convert((from, from_format), &taps, (to, to_format), &xs.targets);
                }
                Ok::<_, Infallible>(())
            });
        }
    }

    fn axis(&self, axis: usize) -> Axis {
        let [(from_size, from_pitch), (to_size, to_pitch)] = [&self.from.image, &self.to.image]
            .map(|image| (image.layout.level_extent(image.level)[axis], image.layout.pitches(image.level)[axis]));
        let ([from_start, from_end], [to_start, to_end]) =
            (self.from.corners.map(|it| f64::from(it[axis])), self.to.corners.map(|it| f64::from(it[axis])));
        let source = |at: f64| u64::from((at as u32).min(from_size.saturating_sub(1))) * from_pitch;
        let (mut targets, mut taps) = (Vec::new(), vec![Taps::default(), Taps::default()]);
        for target in to_start.min(to_end) as u32..to_size.min(to_start.max(to_end) as u32) {
            let at = from_start + (f64::from(target) + 0.5 - to_start) * (from_end - from_start) / (to_end - to_start);
            let (first, weight) = ((at - 0.5).floor(), (at - 0.5).rem_euclid(1.0) as f32);
            // A term with no weight would turn an infinity into a NaN, so a lone texel is taken in two halves.
            let is_between = self.linear && weight > 0.0 && weight < 1.0;
            let terms = if is_between { [(first, 1.0 - weight), (first + 1.0, weight)] } else { [(at, 0.5); 2] };
            for (taps, (at, weight)) in taps.iter_mut().zip(terms) {
                taps.offsets.push(source(at));
                taps.weights.push(weight);
            }
            targets.push(u64::from(target) * to_pitch);
        }
        if taps[0].offsets == taps[1].offsets {
            taps.pop();
            taps[0].weights.fill(1.0);
        }
        Axis { targets, taps }
    }
}

/// Stores at each of `places` the sum of its terms. What cannot be filtered gets the first term.
pub fn convert((from, from_format): (Span, Format), taps: &[Taps], (to, to_format): (Span, Format), places: &[u64]) {
    let is_copy = from_format == to_format && taps.len() == 1;
    if !is_copy && from_format.scalar() == Scalar::F32 && to_format.scalar() == Scalar::F32 {
        let texels = |span, format| TexelSpan { span, format, word_stride: None };
        return mix_texels(texels(from, from_format), taps, texels(to, to_format), places);
    }
    let (from_size, to_size) = (from_format.size() as usize, to_format.size() as usize);
    for (&place, &offset) in places.iter().zip(&taps[0].offsets) {
        let mut bytes = [0; LARGEST_TEXEL];
        from.read(offset, &mut bytes[..from_size]);
        if from_format != to_format {
            let (source, target) = (from_format.scalar().num(), to_format.scalar().num());
            let texel = from_format.decode(&bytes).map(|bits| match to_format.scalar().kind {
                ScalarKind::Float => float_bits(target, float_value(source, bits)),
                ScalarKind::Signed => {
                    let most = (target.mask() >> 1).cast_signed();
                    sign_extend(source, bits).clamp(!most, most).cast_unsigned() & target.mask()
                }
                _ => bits.min(target.mask()),
            });
            to_format.encode(texel, &mut bytes);
        }
        to.write(place, &bytes[..to_size]);
    }
}
