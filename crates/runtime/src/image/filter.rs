//! Reads and mixes the texels around a point, in one level.
//!
//! Texel coordinates stay whole floats until they are wrapped, which saves an integer division. Components stay
//! [unscaled](Math::decode_unscaled) until all mixing is done.

use smallvec::{SmallVec, smallvec};
use spirkit_ir::Scalar;
use spirkit_ir::scalar::{Num, Prim, Scalars};

use super::codec::{Purpose, Words};
use super::cube::Face;
use super::math::Math;
use super::texel::{Bounded, Level, TexelIndex};
use super::{AddressMode, Border, Compare, Filter, Format, ImageAlu, ImageRecord, Numeric, Sampler};

type Axes<V> = SmallVec<[V; 3]>;
pub(super) type Texel<V> = [V; 4];

/// In bytes: two neighbours of up to this size are one load.
const MOST_PAIRED: u32 = 8;

/// A point on one face and layer, and how to sample there.
pub(super) struct Texels<'m, 'a, A: ImageAlu> {
    pub math: &'m Math<'a, A>,
    pub format: Format,
    pub sampler: Sampler,
    pub coordinates: Axes<A::Value>,
    /// In texels; empty if there is none.
    pub offset: Scalars<A::Value>,
    pub face: Option<Face<A::Value>>,
    /// Of a cube, its first.
    pub layer: Option<A::Value>,
    /// A depth reference, and how it is compared.
    pub test: Option<(A::Value, Compare)>,
}

/// A position along one axis of one level.
#[derive(Clone, Copy)]
struct Position<V> {
    /// In texels.
    at: V,
    /// Whether the axis repeats, and whole repeats have been dropped from it.
    is_reduced: bool,
}

impl<A: ImageAlu> Texels<'_, '_, A> {
    pub fn size(&self, level: Level<A::Value>, axis: usize) -> A::Value {
        self.math.to_float(self.math.size(level, axis))
    }

    /// The last step for any texel from here.
    pub fn scaled(&self, texel: Texel<A::Value>) -> Texel<A::Value> {
        let mut scaled = self.math.scale_down(self.format, texel);
        if self.test.is_some() {
            scaled[0] = texel[0];
        }
        scaled
    }

    pub fn filter(&self, level: Level<A::Value>, filter: Filter) -> Texel<A::Value> {
        let m = self.math;
        if filter == Filter::Nearest {
            let whole = |position: Position<_>| Position { at: m.floor(position.at), ..position };
            return self.fetch(
                level,
                &self.position(level, &self.offset).into_iter().map(whole).collect::<Axes<_>>(),
                self.face,
                Purpose::Value,
            );
        }
        let (first, weights) = self.corner(level, &self.offset);
        let mixed = |mut texels: Vec<Texel<A::Value>>| {
            for &weight in &weights {
                texels = texels.chunks(2).map(|pair| self.mix(pair[0], pair[1], weight)).collect();
            }
            texels[0]
        };
        let on_one_face = || mixed(self.footprint(level, &first, Purpose::Filtering));
        let Some(face) = self.face else { return on_one_face() };
        let touches_seam = |axis: usize| {
            let last = m.fsub(self.size(level, axis), m.float(1.0));
            m.not(m.both(m.fat_most(m.float(0.0), first[axis].at), m.fless(first[axis].at, last)))
        };
        let texel = m.with_shortcut(
            || (m.either(touches_seam(0), touches_seam(1)), on_one_face().into()),
            || mixed(self.across_seams(level, face, &first, Purpose::Filtering)).into(),
        );
        std::array::from_fn(|component| texel[component])
    }

    /// The four texels that would be filtered in the first level, x counting fastest.
    pub fn gather(&self, offset: &[A::Value]) -> Vec<Texel<A::Value>> {
        let (first, _) = self.corner(Level::FIRST, offset);
        match self.face {
            Some(face) => self.across_seams(Level::FIRST, face, &first, Purpose::Value),
            None => self.footprint(Level::FIRST, &first, Purpose::Value),
        }
    }

    /// Only the first of those.
    pub fn first_corner(&self, offset: &[A::Value]) -> Texel<A::Value> {
        self.fetch(Level::FIRST, &self.corner(Level::FIRST, offset).0, self.face, Purpose::Value)
    }

    pub fn mix(&self, from: Texel<A::Value>, to: Texel<A::Value>, weight: A::Value) -> Texel<A::Value> {
        let channels = self.format.channels();
        let is_finite = !matches!(self.format.numeric(), Numeric::Sfloat | Numeric::Ufloat);
        let m = self.math;
        let mixed = |at: usize| {
            let mixed = m.fma(m.fsub(to[at], from[at]), weight, from[at]);
            // With no weight, `from` is exact even beside an infinity.
            if is_finite || at == 0 && self.test.is_some() {
                mixed
            } else {
                m.fselect(m.fequal(weight, m.float(0.0)), from[at], mixed)
            }
        };
        std::array::from_fn(|at| channels[at].map_or(from[at], |_| mixed(at)))
    }

    fn position(&self, level: Level<A::Value>, offset: &[A::Value]) -> Axes<Position<A::Value>> {
        let m = self.math;
        let along = |(axis, &at): (usize, &A::Value)| {
            let repeats = self.sampler.address_modes[axis] == AddressMode::Repeat;
            // Dropping the whole repeats first spares each texel a division.
            let is_reduced = repeats && offset.is_empty() && !self.sampler.unnormalized;
            let at = if is_reduced { m.fsub(at, m.floor(at)) } else { at };
            let at = if self.sampler.unnormalized { at } else { m.fmul(at, self.size(level, axis)) };
            Position { at: offset.get(axis).map_or(at, |&offset| m.fadd(at, m.to_float(offset))), is_reduced }
        };
        self.coordinates.iter().enumerate().map(along).collect()
    }

    /// The first of the texels around the position, and how far the position is toward the others.
    fn corner(&self, level: Level<A::Value>, offset: &[A::Value]) -> (Axes<Position<A::Value>>, Axes<A::Value>) {
        let m = self.math;
        let split = |position: Position<_>| {
            let centred = m.fsub(position.at, m.float(0.5));
            let whole = m.floor(centred);
            (Position { at: whole, ..position }, m.fsub(centred, whole))
        };
        self.position(level, offset).into_iter().map(split).unzip()
    }

    /// The texels from `first` to the next along each axis, x counting fastest. On a cube they stay on the face.
    fn footprint(
        &self,
        level: Level<A::Value>,
        first: &[Position<A::Value>],
        purpose: Purpose,
    ) -> Vec<Texel<A::Value>> {
        let m = self.math;
        let pairs: Axes<_> = (0..first.len()).map(|axis| self.wrap_pair(level, axis, first[axis])).collect();
        let rows = (0..1 << (first.len() - 1)).map(|row: usize| {
            let rest: Axes<_> = pairs[1..].iter().enumerate().map(|(axis, pair)| pair[row >> axis & 1]).collect();
            self.row(level, &rest, self.face)
        });
        let places: SmallVec<[_; 4]> = rows.map(|row| pairs[0].map(|x| self.in_row(level, row, x))).collect();
        let left: SmallVec<[_; 4]> = places.iter().map(|&[left, _]| m.load_words(self.format, left, 0)).collect();
        let right = self.right_words(&places, pairs[0], &left);
        let rows = places.iter().zip(&left).zip(right.chunks(left[0].len()));
        let texel = |words: &[_], place| self.decode(words, place, purpose);
        rows.flat_map(|((places, left), right)| [texel(left, places[0]), texel(right, places[1])]).collect()
    }

    /// The words of the second texel of each row. It nearly always follows the first, and an engine then loads the two
    /// together, for less than it takes to gather either.
    fn right_words(
        &self,
        places: &[[TexelIndex<A::Value>; 2]],
        [x0, x1]: [A::Value; 2],
        left: &[Words<A::Value>],
    ) -> Vec<A::Value> {
        let (m, format) = (self.math, self.format);
        let general = || places.iter().flat_map(|&[_, right]| m.load_words(format, right, 0)).collect();
        if !A::TAKES_SHORTCUTS || format.size() > MOST_PAIRED || format.word() == Num::I64 {
            return general();
        }
        let beside =
            places.iter().flat_map(|&[left, right]| m.load_words(format, TexelIndex { index: left.index, ..right }, 1));
        if self.sampler.address_modes[0] == AddressMode::ClampToEdge {
            let pick = |(beside, &same)| m.apply(Prim::Select, format.word(), &[m.equal(x0, x1), same, beside]);
            return beside.zip(left.iter().flatten()).map(pick).collect();
        }
        m.with_shortcut(|| (m.not(m.equal(m.add(x0, m.int(1)), x1)), beside.collect()), general)
    }

    /// As [`Self::footprint`], but a texel past the face's edge is that of the next face.
    fn across_seams(
        &self,
        level: Level<A::Value>,
        face: Face<A::Value>,
        first: &[Position<A::Value>],
        purpose: Purpose,
    ) -> Vec<Texel<A::Value>> {
        let m = self.math;
        let [xs, ys] = [0, 1].map(|axis| [first[axis].at, m.fadd(first[axis].at, m.float(1.0))]);
        let texel = |corner: usize| {
            let (face, at, missing) = m.cross_seam(face, [xs[corner % 2], ys[corner / 2]], self.size(level, 0));
            (self.fetch(level, &at.map(|at| Position { at, is_reduced: false }), Some(face), purpose), missing)
        };
        let (mut texels, missing): (Vec<_>, Vec<_>) = (0..4).map(texel).unzip();
        if self.format.scalar() == Scalar::F32 {
            self.average_missing(&mut texels, &missing);
        }
        texels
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

    /// One texel, at whole coordinates.
    fn fetch(
        &self,
        level: Level<A::Value>,
        at: &[Position<A::Value>],
        face: Option<Face<A::Value>>,
        purpose: Purpose,
    ) -> Texel<A::Value> {
        let wrapped: Axes<_> = at.iter().enumerate().map(|(axis, &at)| self.wrap(level, axis, at)).collect();
        let place = self.in_row(level, self.row(level, &wrapped[1..], face), wrapped[0]);
        self.decode(&self.math.load_words(self.format, place, 0), place, purpose)
    }

    fn has_border(&self, axis: usize) -> bool {
        self.sampler.address_modes[axis] == AddressMode::ClampToBorder
    }

    /// The first texel of a row, given the wrapped coordinates after x.
    fn row(&self, level: Level<A::Value>, rest: &[A::Value], face: Option<Face<A::Value>>) -> TexelIndex<A::Value> {
        let m = self.math;
        let mut coordinates: Bounded<_> = smallvec![(m.int(0), m.size(level, 0))];
        coordinates.extend(rest.iter().enumerate().map(|(axis, &at)| (at, m.size(level, 1 + axis))));
        // Wrapping and clamping have put all else inside. A view may have too few layers for a cube.
        let mut checked: Bounded<_> =
            (1..=rest.len()).filter(|&axis| self.has_border(axis)).map(|axis| coordinates[axis]).collect();
        if let Some(layer) =
            self.layer.into_iter().chain(face.map(|face| m.face_layer(face))).reduce(|a, b| m.add(a, b))
        {
            coordinates.push((layer, m.field(ImageRecord::LAYERS)));
            checked.extend(face.and(coordinates.last().copied()));
        }
        let in_bounds =
            checked.iter().fold(m.constant(Num::Bool, 1), |all, &(at, size)| m.both(all, m.below(at, size)));
        TexelIndex { in_bounds, ..m.locate(level, &coordinates) }
    }

    fn in_row(&self, level: Level<A::Value>, row: TexelIndex<A::Value>, x: A::Value) -> TexelIndex<A::Value> {
        let m = self.math;
        let in_bounds =
            if self.has_border(0) { m.both(row.in_bounds, m.below(x, m.size(level, 0))) } else { row.in_bounds };
        TexelIndex { index: m.add(row.index, x), in_bounds }
    }

    /// A texel's components, replaced by the border and compared.
    fn decode(&self, words: &[A::Value], place: TexelIndex<A::Value>, purpose: Purpose) -> Texel<A::Value> {
        let (m, format) = (self.math, self.format);
        let mut texel = m.decode_unscaled(format, words, purpose);
        if (0..self.coordinates.len()).any(|axis| self.has_border(axis)) {
            // Out of bounds the texel is zero already.
            let ones = match self.sampler.border {
                Border::TransparentBlack => 4..4,
                Border::OpaqueBlack => 3..4,
                Border::OpaqueWhite => 0..4,
            };
            for at in ones.filter(|&at| format.channels()[at].is_some()) {
                let one = format.unscaled_one(at).map_or_else(|| m.one(format.scalar()), |one| m.float(one as f32));
                texel[at] = m.apply(Prim::Select, format.scalar().num(), &[place.in_bounds, texel[at], one]);
            }
        }
        if let Some((reference, compare)) = self.test {
            let passes = m.compare(compare, Num::F32, reference, m.scale_down(format, texel)[0]);
            texel[0] = m.fselect(passes, m.float(1.0), m.float(0.0));
        }
        texel
    }

    /// The integer coordinates of a texel and of the next.
    fn wrap_pair(&self, level: Level<A::Value>, axis: usize, first: Position<A::Value>) -> [A::Value; 2] {
        let m = self.math;
        if first.is_reduced {
            // The first is from -1 up. Taken as unsigned, the lesser of two that are a size apart is the one inside.
            let (at, size) = (m.to_int(m.fmax(first.at, m.float(-1.0))), m.size(level, axis));
            let next = m.add(at, m.int(1));
            return [m.min(at, m.add(at, size)), m.min(next, m.sub(next, size))];
        }
        [first.at, m.fadd(first.at, m.float(1.0))].map(|at| self.wrap(level, axis, Position { at, ..first }))
    }

    /// Gives an integer.
    fn wrap(&self, level: Level<A::Value>, axis: usize, Position { at, is_reduced }: Position<A::Value>) -> A::Value {
        let (m, size) = (self.math, self.size(level, axis));
        let modulo = |period| m.fsub(at, m.fmul(m.floor(m.fdiv(at, period)), period));
        let wrapped = match self.sampler.address_modes[axis] {
            AddressMode::ClampToBorder => return m.to_int(at),
            AddressMode::ClampToEdge => at,
            AddressMode::Repeat if is_reduced => at,
            AddressMode::Repeat => modulo(size),
            AddressMode::MirroredRepeat => {
                let period = m.fadd(size, size);
                let at = modulo(period);
                m.fmin(at, m.fsub(m.fsub(period, m.float(1.0)), at))
            }
            AddressMode::MirrorClampToEdge => m.fmax(at, m.fsub(m.float(-1.0), at)),
        };
        m.to_int(m.clamp(wrapped, m.float(0.0), m.fsub(size, m.float(1.0))))
    }
}
