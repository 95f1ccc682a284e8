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

pub(super) type Axes<V> = SmallVec<[V; 3]>;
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
    reach: Reach,
}

/// What is known of a position, which spares work in wrapping it.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Anywhere,
    /// The axis repeats, and whole repeats have been dropped from it.
    Reduced,
    /// It is that of a texel. If that is the last, the next has no weight.
    Inside,
}

/// A texel that is not yet decoded.
struct Loaded<V> {
    words: Words<V>,
    in_bounds: V,
}

impl<A: ImageAlu> Texels<'_, '_, A> {
    pub fn size(&self, level: Level<A::Value>, axis: usize) -> A::Value {
        self.math.to_float(self.math.size(level, axis))
    }

    pub fn moved_to(&self, coordinates: Axes<A::Value>) -> Self {
        Self { coordinates, offset: self.offset.clone(), ..*self }
    }

    /// The last step for any texel from here.
    pub fn scaled(&self, texel: Texel<A::Value>) -> Texel<A::Value> {
        let scaled = |at| self.math.scale_down(self.format, at, texel[at]);
        std::array::from_fn(|at| if self.is_compared(at) { texel[at] } else { scaled(at) })
    }

    fn is_compared(&self, component: usize) -> bool {
        component == 0 && self.test.is_some()
    }

    pub fn filter(&self, level: Level<A::Value>, filter: Filter) -> Texel<A::Value> {
        let (m, position) = (self.math, self.position(level, &self.offset));
        if filter == Filter::Nearest {
            let whole = |position: Position<_>| Position { at: m.floor(position.at), ..position };
            return self.fetch(level, &position.into_iter().map(whole).collect::<Axes<_>>(), self.face, Purpose::Value);
        }
        let centred = position.into_iter().map(|position| self.centred(position));
        let Some(face) = self.face else {
            let (first, weights): (Axes<_>, Axes<_>) =
                centred.enumerate().map(|(axis, position)| self.split(self.clamped(level, axis, position))).unzip();
            return self.filter_footprint(level, &first, &weights);
        };
        let (first, weights): (Axes<_>, Axes<_>) = centred.map(|position| self.split(position)).unzip();
        let touches_seam = |axis: usize| {
            m.not(m.both(m.fat_most(m.float(0.0), first[axis].at), m.fless(first[axis].at, self.last(level, axis))))
        };
        let on_one_face = || {
            let inside: Axes<_> = first.iter().map(|first| Position { reach: Reach::Inside, ..*first }).collect();
            self.filter_footprint(level, &inside, &weights)
        };
        let texel = m.with_shortcut(
            || (m.either(touches_seam(0), touches_seam(1)), on_one_face().into()),
            || {
                let texels = self.across_seams(level, face, &first, Purpose::Filtering);
                (0..4).map(|at| self.mix_all(at, texels.iter().map(|texel| texel[at]).collect(), &weights)).collect()
            },
        );
        std::array::from_fn(|component| texel[component])
    }

    /// One component is done before the next is decoded, so that few values are live at once.
    fn filter_footprint(
        &self,
        level: Level<A::Value>,
        first: &[Position<A::Value>],
        weights: &[A::Value],
    ) -> Texel<A::Value> {
        let texels = self.footprint(level, first);
        std::array::from_fn(|at| {
            self.mix_all(at, texels.iter().map(|texel| self.decode(texel, at, Purpose::Filtering)).collect(), weights)
        })
    }

    /// The four texels that would be filtered in the first level, x counting fastest.
    pub fn gather(&self, offset: &[A::Value]) -> Vec<Texel<A::Value>> {
        let first = self.corner(offset);
        let decoded = |texel| std::array::from_fn(|at| self.decode(texel, at, Purpose::Value));
        match self.face {
            Some(face) => self.across_seams(Level::FIRST, face, &first, Purpose::Value),
            None => self.footprint(Level::FIRST, &first).iter().map(decoded).collect(),
        }
    }

    /// Only the first of those.
    pub fn first_corner(&self, offset: &[A::Value]) -> Texel<A::Value> {
        self.fetch(Level::FIRST, &self.corner(offset), self.face, Purpose::Value)
    }

    /// One component of a footprint's texels, with a weight for each axis.
    fn mix_all(&self, component: usize, mut values: Vec<A::Value>, weights: &[A::Value]) -> A::Value {
        for &weight in weights {
            values = values.chunks(2).map(|pair| self.mix(component, pair[0], pair[1], weight)).collect();
        }
        values[0]
    }

    /// With no weight it gives exactly `from`, even beside an infinity.
    pub fn mix(&self, component: usize, from: A::Value, to: A::Value, weight: A::Value) -> A::Value {
        if self.format.channels()[component].is_none() {
            return from;
        }
        let m = self.math;
        let mixed = m.fma(m.fsub(to, from), weight, from);
        let is_finite = !matches!(self.format.numeric(), Numeric::Sfloat | Numeric::Ufloat);
        if is_finite || self.is_compared(component) {
            return mixed;
        }
        m.fselect(m.fequal(weight, m.float(0.0)), from, mixed)
    }

    fn position(&self, level: Level<A::Value>, offset: &[A::Value]) -> Axes<Position<A::Value>> {
        let m = self.math;
        let along = |(axis, &at): (usize, &A::Value)| {
            let repeats = self.sampler.address_modes[axis] == AddressMode::Repeat;
            // Dropping the whole repeats first spares each texel a division.
            let is_reduced = repeats && offset.is_empty() && !self.sampler.unnormalized;
            let at = if is_reduced { m.fsub(at, m.floor(at)) } else { at };
            let at = if self.sampler.unnormalized { at } else { m.fmul(at, self.size(level, axis)) };
            let reach = if is_reduced { Reach::Reduced } else { Reach::Anywhere };
            Position { at: offset.get(axis).map_or(at, |&offset| m.fadd(at, m.to_float(offset))), reach }
        };
        self.coordinates.iter().enumerate().map(along).collect()
    }

    /// From the centre of the first texel.
    fn centred(&self, position: Position<A::Value>) -> Position<A::Value> {
        Position { at: self.math.fsub(position.at, self.math.float(0.5)), ..position }
    }

    /// Past the centre of an edge's texel, a filter that clamps mixes that texel with itself. So it may as well stay there.
    fn clamped(&self, level: Level<A::Value>, axis: usize, centred: Position<A::Value>) -> Position<A::Value> {
        if self.sampler.address_modes[axis] != AddressMode::ClampToEdge {
            return centred;
        }
        Position { at: self.math.clamp(centred.at, self.math.float(0.0), self.last(level, axis)), reach: Reach::Inside }
    }

    fn last(&self, level: Level<A::Value>, axis: usize) -> A::Value {
        self.math.fsub(self.size(level, axis), self.math.float(1.0))
    }

    /// The first of the two texels around a position, and how far that is toward the other.
    fn split(&self, centred: Position<A::Value>) -> (Position<A::Value>, A::Value) {
        let whole = self.math.floor(centred.at);
        (Position { at: whole, ..centred }, self.math.fsub(centred.at, whole))
    }

    /// The first of the texels around the point, in the first level.
    fn corner(&self, offset: &[A::Value]) -> Axes<Position<A::Value>> {
        self.position(Level::FIRST, offset).into_iter().map(|position| self.split(self.centred(position)).0).collect()
    }

    /// The texels from `first` to the next along each axis, x counting fastest. On a cube they stay on the face.
    fn footprint(&self, level: Level<A::Value>, first: &[Position<A::Value>]) -> Vec<Loaded<A::Value>> {
        let m = self.math;
        let pairs: Axes<_> = (0..first.len()).map(|axis| self.wrap_pair(level, axis, first[axis])).collect();
        let rows = (0..1 << (first.len() - 1)).map(|row: usize| {
            let rest: Axes<_> = pairs[1..].iter().enumerate().map(|(axis, pair)| pair[row >> axis & 1]).collect();
            self.row(level, &rest, self.face)
        });
        let places: SmallVec<[_; 4]> = rows.map(|row| pairs[0].map(|x| self.in_row(level, row, x))).collect();
        let left: SmallVec<[_; 4]> = places.iter().map(|&[left, _]| m.load_words(self.format, left, 0)).collect();
        let right = self.right_words(&places, first[0].reach, pairs[0], &left);
        let rows = places.iter().zip(&left).zip(right.chunks(left[0].len()));
        let texel = |words: &[_], place: TexelIndex<_>| Loaded { words: words.into(), in_bounds: place.in_bounds };
        rows.flat_map(|((places, left), right)| [texel(left, places[0]), texel(right, places[1])]).collect()
    }

    /// The words of the second texel of each row. It nearly always follows the first, and an engine then loads the two
    /// together, for less than it takes to gather either.
    fn right_words(
        &self,
        places: &[[TexelIndex<A::Value>; 2]],
        reach: Reach,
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
        if reach == Reach::Inside {
            return beside.collect();
        }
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
            (self.fetch(level, &at.map(|at| Position { at, reach: Reach::Anywhere }), Some(face), purpose), missing)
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
        let texel = Loaded { words: self.math.load_words(self.format, place, 0), in_bounds: place.in_bounds };
        std::array::from_fn(|component| self.decode(&texel, component, purpose))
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

    /// One component, replaced by the border and compared.
    fn decode(&self, texel: &Loaded<A::Value>, component: usize, purpose: Purpose) -> A::Value {
        let (m, format) = (self.math, self.format);
        let mut value = m.decode_unscaled(format, &texel.words, component, purpose);
        // Out of bounds the texel is zero already.
        let ones = match self.sampler.border {
            Border::TransparentBlack => 4..4,
            Border::OpaqueBlack => 3..4,
            Border::OpaqueWhite => 0..4,
        };
        let has_border = (0..self.coordinates.len()).any(|axis| self.has_border(axis));
        if has_border && ones.contains(&component) && format.channels()[component].is_some() {
            let one = format.unscaled_one(component).map_or_else(|| m.one(format.scalar()), |one| m.float(one as f32));
            value = m.apply(Prim::Select, format.scalar().num(), &[texel.in_bounds, value, one]);
        }
        let Some((reference, compare)) = self.test.filter(|_| self.is_compared(component)) else { return value };
        let passes = m.compare(compare, Num::F32, reference, m.scale_down(format, component, value));
        m.fselect(passes, m.float(1.0), m.float(0.0))
    }

    /// The integer coordinates of a texel and of the next.
    fn wrap_pair(&self, level: Level<A::Value>, axis: usize, first: Position<A::Value>) -> [A::Value; 2] {
        let m = self.math;
        match first.reach {
            Reach::Inside => {
                let at = m.to_int(first.at);
                [at, m.min(m.add(at, m.int(1)), m.sub(m.size(level, axis), m.int(1)))]
            }
            Reach::Reduced => {
                // The first is from -1 up. Taken as unsigned, the lesser of two that are a size apart is the one inside.
                let at = m.to_int(m.fmax(first.at, m.float(-1.0)));
                let size = m.size(level, axis);
                let next = m.add(at, m.int(1));
                [m.min(at, m.add(at, size)), m.min(next, m.sub(next, size))]
            }
            Reach::Anywhere => {
                [first.at, m.fadd(first.at, m.float(1.0))].map(|at| self.wrap(level, axis, Position { at, ..first }))
            }
        }
    }

    /// Gives an integer.
    fn wrap(&self, level: Level<A::Value>, axis: usize, Position { at, reach }: Position<A::Value>) -> A::Value {
        let (m, size) = (self.math, self.size(level, axis));
        let modulo = |period| m.fsub(at, m.fmul(m.floor(m.fdiv(at, period)), period));
        let wrapped = match self.sampler.address_modes[axis] {
            AddressMode::ClampToBorder => return m.to_int(at),
            AddressMode::ClampToEdge => at,
            AddressMode::Repeat if reach == Reach::Reduced => at,
            AddressMode::Repeat => modulo(size),
            AddressMode::MirroredRepeat => {
                let period = m.fadd(size, size);
                let at = modulo(period);
                m.fmin(at, m.fsub(m.fsub(period, m.float(1.0)), at))
            }
            AddressMode::MirrorClampToEdge => m.fmax(at, m.fsub(m.float(-1.0), at)),
        };
        m.to_int(m.clamp(wrapped, m.float(0.0), self.last(level, axis)))
    }
}
