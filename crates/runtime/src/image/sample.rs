//! Sampling and gathering, as in the "Image Operations" chapter of the Vulkan specification.
//!
//! Texel coordinates stay whole floats until they are wrapped, which saves an integer division.

use smallvec::SmallVec;
use spirkit_ir::scalar::{Num, Prim};
use spirkit_ir::{ImageOperand, Pure, Scalar};

use super::access::{Dimensions, Operands};
use super::cube::Face;
use super::math::Math;
use super::texel::{Bounded, Level};
use super::{AddressMode, Border, Filter, Format, ImageAlu, ImageKey, ImageRecord, Numeric, Sampler};

type Axes<V> = SmallVec<[V; 3]>;
type Texel<V> = [V; 4];
/// A cube's face, with the direction in its axes.
type OnFace<V> = (Face<V>, [V; 3]);

/// One instruction's sampling, with its coordinates brought onto a face and a layer.
pub(super) struct Sampling<'m, 'a, A: ImageAlu> {
    math: &'m Math<'a, A>,
    operands: &'m Operands<'m, A::Value>,
    key: ImageKey,
    format: Format,
    sampler: Sampler,
    coordinates: Axes<A::Value>,
    face: Option<OnFace<A::Value>>,
    /// Of a cube, its first.
    layer: Option<A::Value>,
    reference: Option<A::Value>,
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
            (sampler.mag_filter, sampler.min_filter) = (Filter::Nearest, Filter::Nearest);
            (sampler.mip_filter, sampler.compare) = (Filter::Nearest, None);
        }
        let given = operands.floats(m, ImageOperand::Coordinate);
        let used = if dimensions.cube { 3 } else { dimensions.axes };
        let project =
            |value| if projective { m.fdiv(value, given[used + usize::from(dimensions.arrayed)]) } else { value };
        let mut coordinates: Axes<_> = given[..used].iter().copied().map(project).collect();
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
        Self { math, operands, key, format, sampler, coordinates, face: on_face, layer, reference }
    }

    pub fn sample(&self) -> Texel<A::Value> {
        let (m, sampler) = (self.math, self.sampler);
        let one_filter = sampler.mag_filter == sampler.min_filter;
        let texel = if one_filter && !self.key.mipmapped {
            self.filter(Level::FIRST, sampler.min_filter)
        } else {
            let lod = self.level_of_detail();
            let minified = self.filter_levels(lod);
            if one_filter {
                minified
            } else {
                let (magnified, magnifies) =
                    (self.filter(Level::FIRST, sampler.mag_filter), m.fat_most(lod, m.float(0.0)));
                std::array::from_fn(|at| m.fselect(magnifies, magnified[at], minified[at]))
            }
        };
        m.swizzle(self.format, self.key.swizzle, texel)
    }

    pub fn gather(&self) -> Texel<A::Value> {
        let m = self.math;
        let offsets = self.operands.ints(m, ImageOperand::Offsets);
        let texels: Texel<_> = if offsets.is_empty() {
            let (texels, _) = self.footprint(Level::FIRST, &self.operands.ints(m, ImageOperand::Offset));
            [2, 3, 1, 0].map(|corner| texels[corner])
        } else {
            std::array::from_fn(|at| {
                let (first, _) = self.first_corner(Level::FIRST, &offsets[2 * at..][..2]);
                self.fetch(Level::FIRST, &first, self.face.map(|(face, _)| face))
            })
        };
        let component = self.operands.ints(m, ImageOperand::Component);
        texels.map(|texel| {
            let texel = m.swizzle(self.format, self.key.swizzle, texel);
            let Some(&wanted) = component.first() else { return texel[0] };
            (1..4).fold(texel[0], |picked, at| {
                m.apply(
                    Prim::Select,
                    self.format.scalar().num(),
                    &[m.equal(wanted, m.int(at)), texel[at as usize], picked],
                )
            })
        })
    }

    /// The level that would be read, and the level of detail before it is clamped.
    pub fn query_level(&self) -> [A::Value; 2] {
        let level = self.within_levels(self.level_of_detail());
        let level = if self.sampler.mip_filter == Filter::Nearest { self.nearest_level(level) } else { level };
        [level, self.biased_level()]
    }

    fn operand(&self, operand: ImageOperand) -> Option<A::Value> {
        self.operands.floats(self.math, operand).first().copied()
    }

    fn biased_level(&self) -> A::Value {
        let m = self.math;
        let base = match self.operand(ImageOperand::GradX) {
            Some(_) => {
                let [across, down] = [ImageOperand::GradX, ImageOperand::GradY].map(|axis| self.squared_step(axis));
                m.fmul(m.elementary(Pure::Log2, &[m.fmax(across, down)]), m.float(0.5))
            }
            None => self.operand(ImageOperand::Lod).unwrap_or_else(|| m.float(0.0)),
        };
        let bias = m.float(self.sampler.lod_bias.get());
        m.fadd(base, self.operand(ImageOperand::Bias).map_or(bias, |given| m.fadd(given, bias)))
    }

    fn level_of_detail(&self) -> A::Value {
        let m = self.math;
        let least = m.float(self.sampler.min_lod.get());
        let least = self.operand(ImageOperand::MinLod).map_or(least, |given| m.fmax(given, least));
        m.clamp(self.biased_level(), least, m.float(self.sampler.max_lod.get()))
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

    /// The square of a gradient's length in texels.
    fn squared_step(&self, gradient: ImageOperand) -> A::Value {
        let m = self.math;
        let mut step = self.operands.floats(m, gradient);
        if let Some((face, [right, down, out])) = self.face {
            let [by_right, by_down, by_out] = m.onto_face(face, [step[0], step[1], step[2]]);
            let scale = m.fdiv(m.float(0.5), m.fmul(out, out));
            let quotient = |&(at, by)| m.fmul(m.fsub(m.fmul(by, out), m.fmul(at, by_out)), scale);
            step = [(right, by_right), (down, by_down)].iter().map(quotient).collect();
        }
        (0..self.coordinates.len()).fold(m.float(0.0), |sum, axis| {
            let texels = m.fmul(step[axis], self.size(Level::FIRST, axis));
            m.fma(texels, texels, sum)
        })
    }

    fn filter_levels(&self, lod: A::Value) -> Texel<A::Value> {
        let (m, filter) = (self.math, self.sampler.min_filter);
        if !self.key.mipmapped {
            return self.filter(Level::FIRST, filter);
        }
        let lod = self.within_levels(lod);
        let at = |level| self.filter(Level::of(self.key, m.to_int(level)), filter);
        match self.sampler.mip_filter {
            Filter::Nearest => at(self.nearest_level(lod)),
            Filter::Linear => self.mix(at(m.floor(lod)), at(m.ceil(lod)), m.fsub(lod, m.floor(lod))),
        }
    }

    fn filter(&self, level: Level<A::Value>, filter: Filter) -> Texel<A::Value> {
        let m = self.math;
        let offset = self.operands.ints(m, ImageOperand::Offset);
        if filter == Filter::Nearest {
            let nearest: Axes<_> = self.position(level, &offset).into_iter().map(|at| m.floor(at)).collect();
            return self.fetch(level, &nearest, self.face.map(|(face, _)| face));
        }
        let (mut texels, weights) = self.footprint(level, &offset);
        for weight in weights {
            texels = texels.chunks(2).map(|pair| self.mix(pair[0], pair[1], weight)).collect();
        }
        texels[0]
    }

    fn mix(&self, from: Texel<A::Value>, to: Texel<A::Value>, weight: A::Value) -> Texel<A::Value> {
        let channels = self.format.channels();
        let (m, is_finite) = (self.math, !matches!(self.format.numeric(), Numeric::Sfloat | Numeric::Ufloat));
        let mixed = |at: usize| {
            let mixed = m.fma(m.fsub(to[at], from[at]), weight, from[at]);
            // With no weight, `from` is exact even beside an infinity.
            if is_finite { mixed } else { m.fselect(m.fequal(weight, m.float(0.0)), from[at], mixed) }
        };
        std::array::from_fn(|at| channels[at].map_or(from[at], |_| mixed(at)))
    }

    fn size(&self, level: Level<A::Value>, axis: usize) -> A::Value {
        self.math.to_float(self.math.size(level, axis))
    }

    /// In texels.
    fn position(&self, level: Level<A::Value>, offset: &[A::Value]) -> Axes<A::Value> {
        let m = self.math;
        let along = |(axis, &at)| {
            let at = if self.sampler.unnormalized { at } else { m.fmul(at, self.size(level, axis)) };
            offset.get(axis).map_or(at, |&offset| m.fadd(at, m.to_float(offset)))
        };
        self.coordinates.iter().enumerate().map(along).collect()
    }

    /// The first of the texels around the position, and how far the position is toward the others.
    fn first_corner(&self, level: Level<A::Value>, offset: &[A::Value]) -> (Axes<A::Value>, Axes<A::Value>) {
        let m = self.math;
        let split = |at| {
            let centred = m.fsub(at, m.float(0.5));
            let whole = m.floor(centred);
            (whole, m.fsub(centred, whole))
        };
        self.position(level, offset).into_iter().map(split).unzip()
    }

    /// The texels around the position, x counting fastest, and the weights along each axis.
    fn footprint(&self, level: Level<A::Value>, offset: &[A::Value]) -> (Vec<Texel<A::Value>>, Axes<A::Value>) {
        let m = self.math;
        let (first, weights) = self.first_corner(level, offset);
        let second: Axes<_> = first.iter().map(|&at| m.fadd(at, m.float(1.0))).collect();
        let corners = (0..1 << first.len()).map(|corner: usize| -> Axes<_> {
            (0..first.len()).map(|axis| if corner >> axis & 1 == 0 { first[axis] } else { second[axis] }).collect()
        });
        let Some((face, _)) = self.face else {
            return (corners.map(|at| self.fetch(level, &at, None)).collect(), weights);
        };
        let across_seam = |at: Axes<_>| {
            let (face, at, missing) = m.cross_seam(face, [at[0], at[1]], self.size(level, 0));
            (self.fetch(level, &at, Some(face)), missing)
        };
        let (mut texels, missing): (Vec<_>, Vec<_>) = corners.map(across_seam).unzip();
        if self.format.scalar() == Scalar::F32 {
            self.average_missing(&mut texels, &missing);
        }
        (texels, weights)
    }

    /// At a cube's corner, the mean of the three texels that meet there stands for the fourth.
    fn average_missing(&self, texels: &mut [Texel<A::Value>], missing: &[A::Value]) {
        let m = self.math;
        for component in (0..4).filter(|&at| self.format.channels()[at].is_some()) {
            let sum = texels
                .iter()
                .zip(missing)
                .fold(m.float(0.0), |sum, (texel, &missing)| m.fselect(missing, sum, m.fadd(sum, texel[component])));
            let mean = m.fdiv(sum, m.float(3.0));
            for (texel, &missing) in texels.iter_mut().zip(missing) {
                texel[component] = m.fselect(missing, mean, texel[component]);
            }
        }
    }

    /// One texel: wrapped, replaced by the border, and compared.
    fn fetch(&self, level: Level<A::Value>, at: &[A::Value], face: Option<Face<A::Value>>) -> Texel<A::Value> {
        let m = self.math;
        let modes = &self.sampler.address_modes[..at.len()];
        let wrap =
            |axis: usize| (m.to_int(self.wrap(modes[axis], at[axis], self.size(level, axis))), m.size(level, axis));
        let mut coordinates: Bounded<_> = (0..at.len()).map(wrap).collect();
        let layer = self.layer.into_iter().chain(face.map(|face| m.face_layer(face))).reduce(|a, b| m.add(a, b));
        if let Some(layer) = layer {
            coordinates.push((layer, m.field(ImageRecord::LAYERS)));
        }
        let mut place = m.locate(level, &coordinates);
        let has_border = modes.contains(&AddressMode::ClampToBorder);
        if !has_border && layer.is_none() {
            // Wrapping has put it inside.
            place.in_bounds = m.constant(Num::Bool, 1);
        }
        let mut texel = m.load_texel(self.format, place);
        if has_border {
            let (scalar, channels) = (self.format.scalar(), self.format.channels());
            // Out of bounds the texel is zero already.
            let ones = match self.sampler.border {
                Border::TransparentBlack => 4..4,
                Border::OpaqueBlack => 3..4,
                Border::OpaqueWhite => 0..4,
            };
            for at in ones.filter(|&at| channels[at].is_some()) {
                texel[at] = m.apply(Prim::Select, scalar.num(), &[place.in_bounds, texel[at], m.one(scalar)]);
            }
        }
        if let Some((reference, compare)) = self.reference.zip(self.sampler.compare) {
            texel[0] = m.fselect(m.compare(compare, Num::F32, reference, texel[0]), m.float(1.0), m.float(0.0));
        }
        texel
    }

    fn wrap(&self, mode: AddressMode, at: A::Value, size: A::Value) -> A::Value {
        let m = self.math;
        let modulo = |period| m.fsub(at, m.fmul(m.floor(m.fdiv(at, period)), period));
        let wrapped = match mode {
            AddressMode::ClampToBorder => return at,
            AddressMode::ClampToEdge => at,
            AddressMode::Repeat => modulo(size),
            AddressMode::MirroredRepeat => {
                let period = m.fadd(size, size);
                let at = modulo(period);
                m.fmin(at, m.fsub(m.fsub(period, m.float(1.0)), at))
            }
            AddressMode::MirrorClampToEdge => m.fmax(at, m.fsub(m.float(-1.0), at)),
        };
        m.clamp(wrapped, m.float(0.0), m.fsub(size, m.float(1.0)))
    }
}
