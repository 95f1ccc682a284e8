//! Clipping, and the way from clip coordinates to the screen.
//!
//! Primitives are cut at the near and far planes. To the sides they are cut only at a *guard band* far outside any
//! attachment, which keeps their coordinates small enough for fixed point; the scissor does the rest.

use smallvec::SmallVec;

use super::bins::{Corner, SUBPIXELS};
use crate::state::{MAX_SIZE, State};

/// In pixels, along both axes.
const GUARD_BAND: [f32; 2] = [-0.5 * MAX_SIZE as f32, 1.5 * MAX_SIZE as f32];
/// The least `w`, whose inverse is still far from overflowing.
const LEAST_W: f64 = 1e-30;

/// A vertex of a clipped primitive.
#[derive(Clone, Copy)]
pub struct ClipVertex {
    pub position: [f64; 4],
    /// Of the primitive's second and third vertex.
    pub weights: [f64; 2],
}

impl ClipVertex {
    /// The value here of what the primitive's three vertices have.
    pub fn interpolate(&self, values: [f32; 3]) -> f64 {
        let ([first, second, third], [to_second, to_third]) = (values.map(f64::from), self.weights);
        first + to_second * (second - first) + to_third * (third - first)
    }

    pub fn is_between_the_sides(&self) -> bool {
        let [x, y, _, w] = self.position;
        x.abs() <= w && y.abs() <= w
    }
}

pub type Polygon = SmallVec<[ClipVertex; 10]>;

pub struct Projection {
    scale: [f32; 3],
    offset: [f32; 3],
    clips_depth: bool,
    /// Whether the viewport lies well within the guard band, as all usual ones do.
    is_guarded: bool,
}

impl Projection {
    /// The outcode of a position that is not finite.
    pub const INVALID: u8 = 1 << 7;

    pub fn new(state: &State) -> Self {
        let ([x, y], [width, height]) = (state.viewport.origin, state.viewport.size);
        let [near, far] = state.viewport.depths;
        Self {
            scale: [width / 2.0, height / 2.0, far - near],
            offset: [x + width / 2.0, y + height / 2.0, near],
            clips_depth: !state.depth_clamp,
            is_guarded: [x, y, x + width, y + height].iter().all(|edge| (0.0..=MAX_SIZE as f32).contains(edge)),
        }
    }

    /// To each plane; negative outside it.
    #[inline]
    fn distances(&self, [x, y, z, w]: [f64; 4]) -> [f64; 7] {
        let [low, high] = GUARD_BAND.map(f64::from);
        let on_screen = |axis: usize, at: f64| at * f64::from(self.scale[axis]) + w * f64::from(self.offset[axis]);
        let (x, y) = (on_screen(0, x), on_screen(1, y));
        let [near, far] = if self.clips_depth { [z, w - z] } else { [0.0; 2] };
        [near, far, w - LEAST_W, x - low * w, high * w - x, y - low * w, high * w - y]
    }

    /// A bit for each plane that a position is outside of.
    #[inline]
    pub fn outcode(&self, position: [f32; 4]) -> u8 {
        let [x, y, z, w] = position;
        let is_in_view = (x.abs() <= w) & (y.abs() <= w) & (z >= 0.0) & (z <= w) & (w > 1e-20) & (w < f32::INFINITY);
        if is_in_view && self.is_guarded { 0 } else { self.exact_outcode(position) }
    }

    fn exact_outcode(&self, position: [f32; 4]) -> u8 {
        if !position.iter().all(|coordinate| coordinate.is_finite()) {
            return Self::INVALID;
        }
        let distances = self.distances(position.map(f64::from));
        (0..distances.len()).fold(0, |code, plane| code | u8::from(distances[plane] < 0.0) << plane)
    }

    #[inline]
    pub fn project(&self, vertex: ClipVertex) -> Corner {
        let (ClipVertex { position, weights }, inverse_w) = (vertex, 1.0 / vertex.position[3]);
        let along =
            |axis: usize| position[axis] * inverse_w * f64::from(self.scale[axis]) + f64::from(self.offset[axis]);
        let (at, weights) = ([snap(along(0)), snap(along(1))], [weights[0] as f32, weights[1] as f32]);
        Corner { at, depth: along(2) as f32, inverse_w: inverse_w as f32, weights }
    }

    pub fn clip(&self, polygon: Polygon) -> Polygon {
        (0..7).fold(polygon, |polygon, plane| cut(polygon, |vertex| self.distances(vertex.position)[plane]))
    }
}

/// Keeps the part where `distance` is not negative, in Sutherland and Hodgman's way. Two vertices are a line, which
/// stays one or vanishes.
pub fn cut(polygon: Polygon, distance: impl Fn(&ClipVertex) -> f64) -> Polygon {
    if polygon.iter().all(|vertex| distance(vertex) >= 0.0) {
        return polygon;
    }
    let (is_line, mut kept) = (polygon.len() == 2, Polygon::new());
    for (at, from) in polygon.iter().enumerate() {
        let to = &polygon[(at + 1) % polygon.len()];
        let [is_from_inside, is_to_inside] = [from, to].map(|vertex| distance(vertex) >= 0.0);
        if is_from_inside {
            kept.push(*from);
        }
        if is_from_inside != is_to_inside && !(is_line && at == 1) {
            // Always from the inside out, so that neighbours cut their shared edge at the very same point.
            let (inner, outer) = if is_from_inside { (from, to) } else { (to, from) };
            // A vertex on the plane is itself the cut.
            if is_line || distance(inner) > 0.0 {
                kept.push(between(inner, outer, distance(inner) / (distance(inner) - distance(outer))));
            }
        }
    }
    kept
}

fn between(from: &ClipVertex, to: &ClipVertex, share: f64) -> ClipVertex {
    let mix = |from: f64, to: f64| from + share * (to - from);
    let mut position = std::array::from_fn(|axis| mix(from.position[axis], to.position[axis]));
    // Rounding may have taken it back outside a plane that it was already cut at.
    position[3] = position[3].max(LEAST_W);
    ClipVertex { position, weights: std::array::from_fn(|at| mix(from.weights[at], to.weights[at])) }
}

/// To the nearest subpixel, within the guard band.
#[inline]
pub fn snap(pixels: f64) -> i32 {
    /// Adding it leaves a rounded integer in the low bits, with no call to a library.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let (low, high) = (GUARD_BAND[0] as i32 * SUBPIXELS, GUARD_BAND[1] as i32 * SUBPIXELS);
    ((pixels * f64::from(SUBPIXELS) + ROUNDER).to_bits() as i32).clamp(low, high)
}
