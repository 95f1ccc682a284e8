//! Sampling and gathering, as in the "Image Operations" chapter of the Vulkan specification.
//!
//! This part chooses the face, the layer and the levels, and `filter` reads one level.

use smallvec::SmallVec;
use spirkit_ir::scalar::Prim;
use spirkit_ir::{ImageOperand, Scalar};

use super::access::{Dimensions, Operands};
use super::anisotropy::{Gradient, Probes};
use super::codec::{F32_BIAS, F32_MANTISSA};
use super::cube::Face;
use super::filter::{Axes, Texel, Texels};
use super::math::Math;
use super::texel::Level;
use super::{AddressMode, Filter, Format, ImageAlu, ImageKey, ImageRecord, Numeric, Sampler};

/// A cube's face, with the direction in its axes.
type OnFace<V> = (Face<V>, [V; 3]);

/// One instruction's sampling, with its coordinates brought onto a face and a layer.
pub(super) struct Sampling<'m, 'a, A: ImageAlu> {
    math: &'m Math<'a, A>,
    operands: &'m Operands<'m, A::Value>,
    key: ImageKey,
    face: Option<OnFace<A::Value>>,
    texels: Texels<'m, 'a, A>,
}

impl<'m, 'a, A: ImageAlu> Sampling<'m, 'a, A> {
    pub fn new(
        math: &'m Math<'a, A>,
        operands: &'m Operands<'m, A::Value>,
        (key, format): (ImageKey, Format),
        mut sampler: Sampler,
        dimensions: Dimensions,
        projective: bool,
    ) -> Self {
        let m = math;
        if format.scalar() != Scalar::F32 {
            sampler.mag_filter = Filter::Nearest;
            sampler.min_filter = Filter::Nearest;
            (sampler.mip_filter, sampler.compare) = (Filter::Nearest, None);
        }
        // Probes would blur what was meant to keep hard edges.
        if sampler.min_filter == Filter::Nearest {
            sampler.anisotropy = 1;
        }
        let given = operands.floats(m, ImageOperand::Coordinate);
        let used = if dimensions.cube { 3 } else { dimensions.axes };
        let project =
            |value| if projective { m.fdiv(value, given[used + usize::from(dimensions.arrayed)]) } else { value };
        let mut coordinates: SmallVec<[_; 3]> = given[..used].iter().copied().map(project).collect();
        let (mut on_face, mut layer) = (None, None);
        if dimensions.cube {
            let direction = [coordinates[0], coordinates[1], coordinates[2]];
            let face = m.face_of(direction);
            let [right, down, out] = m.onto_face(face, direction);
            coordinates = [right, down].iter().map(|&at| m.fma(m.fdiv(at, out), m.float(0.5), m.float(0.5))).collect();
            sampler.address_modes = [AddressMode::ClampToEdge; 3];
            on_face = Some((face, [right, down, out]));
        }
        if dimensions.arrayed {
            let last = m.to_float(m.sub(dimensions.array_size(m), m.int(1)));
            let element = m.to_int(m.clamp(m.round(given[used]), m.float(0.0), last));
            layer = Some(if dimensions.cube { m.mul(element, m.int(6)) } else { element });
        }
        let reference = operands.floats(m, ImageOperand::DepthReference).first().map(|&given| match format.numeric() {
            Numeric::Unorm => m.clamp(project(given), m.float(0.0), m.float(1.0)),
            _ => project(given),
        });
        let face = on_face.map(|(face, _)| face);
        let offset = operands.ints(m, ImageOperand::Offset);
        let test = reference.zip(sampler.compare);
        let texels = Texels { math, format, sampler, coordinates, offset, face, layer, test };
        Self { math, operands, key, face: on_face, texels }
    }

    pub fn sample(&self) -> Texel<A::Value> {
        let (m, sampler) = (self.math, self.texels.sampler);
        if sampler.mag_filter == sampler.min_filter && !self.key.mipmapped && sampler.anisotropy == 1 {
            return self.finished(self.texels.filter(Level::FIRST, sampler.min_filter));
        }
        let (unbiased, probes) = self.footprint();
        let lod = self.clamped(self.biased(unbiased));
        let Some(probes) = probes else { return self.finished(self.probe(&self.texels, lod)) };
        let sum = m.sum(probes.count, |number| {
            let mut coordinates = probes.position(m, &self.texels.coordinates, number);
            if self.face.is_some() {
                coordinates.iter_mut().for_each(|at| *at = m.clamp(*at, m.float(0.0), m.float(1.0)));
            }
            self.probe(&self.texels.moved_to(coordinates), lod)
        });
        self.finished(sum.map(|sum| m.fdiv(sum, probes.count)))
    }

    /// Filters around one point.
    fn probe(&self, texels: &Texels<'m, 'a, A>, lod: A::Value) -> Texel<A::Value> {
        let (m, sampler) = (self.math, texels.sampler);
        let minified = self.filter_levels(texels, lod);
        if sampler.mag_filter == sampler.min_filter {
            return minified;
        }
        let magnified = texels.filter(Level::FIRST, sampler.mag_filter);
        let magnifies = m.fat_most(lod, m.float(0.0));
        std::array::from_fn(|at| m.fselect(magnifies, magnified[at], minified[at]))
    }

    fn finished(&self, texel: Texel<A::Value>) -> Texel<A::Value> {
        self.math.swizzle(self.texels.format, self.key.swizzle, self.texels.scaled(texel))
    }

    pub fn gather(&self) -> Texel<A::Value> {
        let m = self.math;
        let offsets = self.operands.ints(m, ImageOperand::Offsets);
        let texels: Texel<_> = if offsets.is_empty() {
            let texels = self.texels.gather(&self.texels.offset);
            [2, 3, 1, 0].map(|corner| texels[corner])
        } else {
            std::array::from_fn(|at| self.texels.first_corner(&offsets[2 * at..][..2]))
        };
        let component = self.operands.ints(m, ImageOperand::Component);
        texels.map(|texel| {
            let texel = self.finished(texel);
            let Some(&wanted) = component.first() else { return texel[0] };
            (1..4).fold(texel[0], |picked, at| {
                m.apply(
                    Prim::Select,
                    self.texels.format.scalar().num(),
                    &[m.equal(wanted, m.int(at)), texel[at as usize], picked],
                )
            })
        })
    }

    /// The level that would be read, and the level of detail before it is clamped.
    pub fn query_level(&self) -> [A::Value; 2] {
        let biased = self.biased(self.footprint().0);
        let level = self.within_levels(self.clamped(biased));
        let level = if self.texels.sampler.mip_filter == Filter::Nearest { self.nearest_level(level) } else { level };
        [level, biased]
    }

    fn operand(&self, operand: ImageOperand) -> Option<A::Value> {
        self.operands.floats(self.math, operand).first().copied()
    }

    /// The level of detail before any bias, and the probes of an anisotropic filter.
    fn footprint(&self) -> (A::Value, Option<Probes<A::Value>>) {
        let m = self.math;
        if self.operand(ImageOperand::GradX).is_none() {
            return (self.operand(ImageOperand::Lod).unwrap_or_else(|| m.float(0.0)), None);
        }
        let [across, down] = [ImageOperand::GradX, ImageOperand::GradY].map(|axis| self.gradient(axis));
        let longest = m.fmax(m.fmax(across.squared_length, down.squared_length), m.float(0.0));
        let level = |squared_length| m.fmul(self.rough_log2(squared_length), m.float(0.5));
        if self.texels.sampler.anisotropy == 1 {
            return (level(longest), None);
        }
        let probes = Probes::new(m, [&across, &down], self.texels.sampler.anisotropy);
        (level(m.fdiv(longest, probes.squared_ratio)), Some(probes))
    }

    fn biased(&self, lod: A::Value) -> A::Value {
        let m = self.math;
        let bias = m.float(self.texels.sampler.lod_bias.get());
        m.fadd(lod, self.operand(ImageOperand::Bias).map_or(bias, |given| m.fadd(given, bias)))
    }

    /// Of a float that is not negative. It is exact at powers of two, and within 0.001 between them, where a level of
    /// detail needs only eight bits.
    fn rough_log2(&self, value: A::Value) -> A::Value {
        /// Times x, x² and x³, they are what log₂(1 + x) is above x, from 0 to 1.
        const BULGE: [f32; 3] = [0.422_865_33, -0.582_085_5, 0.159_220_14];
        let m = self.math;
        // As an integer, a float is its exponent followed by the fraction x.
        let linear = m.fma(m.to_float(value), m.float(1.0 / (1 << F32_MANTISSA) as f32), m.float(-(F32_BIAS as f32)));
        let x = m.fsub(linear, m.floor(linear));
        let [first, second, third] = BULGE.map(|it| m.float(it));
        m.fma(m.fma(m.fma(third, x, second), x, first), x, linear)
    }

    fn clamped(&self, lod: A::Value) -> A::Value {
        let m = self.math;
        let least = m.float(self.texels.sampler.min_lod.get());
        let least = self.operand(ImageOperand::MinLod).map_or(least, |given| m.fmax(given, least));
        m.clamp(lod, least, m.float(self.texels.sampler.max_lod.get()))
    }

    fn within_levels(&self, lod: A::Value) -> A::Value {
        let m = self.math;
        m.clamp(lod, m.float(0.0), m.to_float(m.sub(m.field(ImageRecord::LEVELS), m.int(1))))
    }

    /// Halves round down. The sum keeps level 0 from becoming -0.
    fn nearest_level(&self, lod: A::Value) -> A::Value {
        let m = self.math;
        m.fadd(m.ceil(m.fsub(lod, m.float(0.5))), m.float(0.0))
    }

    fn gradient(&self, gradient: ImageOperand) -> Gradient<A::Value> {
        let m = self.math;
        let mut step = self.operands.floats(m, gradient);
        if let Some((face, [right, down, out])) = self.face {
            let [by_right, by_down, by_out] = m.onto_face(face, [step[0], step[1], step[2]]);
            let scale = m.fdiv(m.float(0.5), m.fmul(out, out));
            let quotient = |&(at, by)| m.fmul(m.fsub(m.fmul(by, out), m.fmul(at, by_out)), scale);
            step = [(right, by_right), (down, by_down)].iter().map(quotient).collect();
        }
        let step: Axes<_> = step[..self.texels.coordinates.len()].into();
        let squared_length = (0..step.len()).fold(m.float(0.0), |sum, axis| {
            let texels = m.fmul(step[axis], self.texels.size(Level::FIRST, axis));
            m.fma(texels, texels, sum)
        });
        Gradient { step, squared_length }
    }

    fn filter_levels(&self, texels: &Texels<'m, 'a, A>, lod: A::Value) -> Texel<A::Value> {
        let (m, filter) = (self.math, texels.sampler.min_filter);
        if !self.key.mipmapped {
            return texels.filter(Level::FIRST, filter);
        }
        let lod = self.within_levels(lod);
        let at = |level| texels.filter(Level::of(self.key, m.to_int(level)), filter);
        match texels.sampler.mip_filter {
            Filter::Nearest => at(self.nearest_level(lod)),
            Filter::Linear => {
                let (finer, weight) = (at(m.floor(lod)), m.fsub(lod, m.floor(lod)));
                let mixed = m.with_shortcut(
                    || (m.fless(m.float(0.0), weight), finer.into()),
                    || {
                        let coarser = at(m.ceil(lod));
                        (0..4).map(|it| texels.mix(it, finer[it], coarser[it], weight)).collect()
                    },
                );
                std::array::from_fn(|component| mixed[component])
            }
        }
    }
}
