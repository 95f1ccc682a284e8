//! Culls and clips primitives, and makes triangles on the screen of all three kinds.

use smallvec::SmallVec;
use spirkit_runtime::image::{Format, Numeric};

use super::assemble::Primitive;
use super::bins::{Binned, Corner, SUBPIXELS, Triangle};
use super::clip::{ClipVertex, Projection, snap};
use crate::exchange::{TileLayout, vertex};
use crate::rect::Rect;
use crate::render::Frame;
use crate::state::{CullMode, DepthBias, MAX_POINT_SIZE, PolygonMode, State, Topology};

/// The weights that each vertex of a primitive has at itself.
const OWN_WEIGHTS: [[f64; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

struct Shaded {
    position: [f32; 4],
    point_size: f32,
    outcode: u8,
    /// A bit for each cull distance that is negative.
    culled: u16,
}

pub struct Setup<'a> {
    state: &'a State,
    projection: Projection,
    is_multisampled: bool,
    depth_format: Option<Format>,
    /// The pixels that may be drawn.
    scissor: Rect,
    /// The pixels whose centres are in the viewport.
    viewport: Rect,
    vertices: Vec<Shaded>,
    /// It starts with one for each vertex.
    corners: Vec<Corner>,
    triangles: Vec<Triangle>,
}

impl<'a> Setup<'a> {
    pub fn new(frame: &Frame<'_>, state: &'a State) -> Self {
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
            let (from, to) = (state.viewport.origin[axis], state.viewport.origin[axis] + state.viewport.size[axis]);
            [from.min(to), from.max(to)].map(|edge| (edge - 0.5).ceil() as i32)
        });
        Self {
            state,
            projection: Projection::new(state),
            is_multisampled: frame.layout.samples > 1,
            depth_format: frame.layout.formats[TileLayout::DEPTH],
            scissor: state.scissor.intersection(frame.area),
            viewport: Rect { left, top, right, bottom },
            vertices: Vec::new(),
            corners: Vec::new(),
            triangles: Vec::new(),
        }
    }

    pub fn can_draw(&self) -> bool {
        !self.state.rasterizer_discard && !self.scissor.is_empty()
    }

    pub fn add_vertices<'w>(&mut self, headers: impl Iterator<Item = &'w [u32; vertex::WORDS as usize]>) {
        let count = headers.size_hint().1.unwrap_or(0);
        self.vertices.reserve(count);
        self.corners.reserve(count);
        for header in headers {
            let position = std::array::from_fn(|axis| f32::from_bits(header[vertex::POSITION as usize + axis]));
            let point_size = f32::from_bits(header[vertex::POINT_SIZE as usize]);
            let (outcode, culled) = (self.projection.outcode(position), header[vertex::CULLED as usize] as u16);
            self.vertices.push(Shaded { position, point_size, outcode, culled });
            let unclipped = ClipVertex { position: position.map(f64::from), weights: OWN_WEIGHTS[0] };
            self.corners.push(self.projection.project(unclipped));
        }
    }

    pub fn add_primitives(&mut self, primitives: &[Primitive]) {
        let (each, mode) = (self.state.topology.vertices_each(), self.state.polygon_mode);
        // A point is clipped by its centre, and may then reach over the viewport's edge.
        if self.state.topology != Topology::PointList {
            self.scissor = self.scissor.intersection(self.viewport);
        }
        self.triangles.reserve(primitives.len());
        for &primitive in primitives {
            let [a, b, c] = primitive.vertices.map(|vertex| &self.vertices[usize::from(vertex)]);
            let outside_any = a.outcode | b.outcode | c.outcode;
            let is_hidden = a.outcode & b.outcode & c.outcode != 0 || a.culled & b.culled & c.culled != 0;
            if is_hidden || outside_any & Projection::INVALID != 0 {
                continue;
            }
            match each {
                3 if outside_any == 0 && mode == PolygonMode::Fill => self.whole_triangle(primitive),
                3 => self.polygon(primitive),
                2 => {
                    if let [from, to] = self.clipped(primitive, 2)[..] {
                        self.line(from, to, Triangle::of(primitive));
                    }
                }
                _ => self.point_of(primitive.vertices[0], Triangle::of(primitive)),
            }
        }
    }

    pub fn into_bins(self, draw: usize, first_word: u32) -> Binned {
        Binned::new(draw, first_word, self.corners, self.triangles)
    }

    /// The common case, whose corners are the vertices' own.
    #[inline]
    fn whole_triangle(&mut self, primitive: Primitive) {
        let corners = primitive.vertices.map(|vertex| &self.corners[usize::from(vertex)]);
        let area = Corner::doubled_area(corners);
        let Some(is_front) = self.facing(area) else { return };
        let pixels = self.pixels_of(corners);
        if area != 0 && !pixels.is_empty() {
            let depth_bias = self.state.depth_bias.map_or(0.0, |bias| self.depth_bias(bias, corners));
            let corners = primitive.vertices.map(u32::from);
            let whole = Triangle { corners, is_whole: true, is_front, depth_bias, ..Triangle::of(primitive) };
            self.triangles.push(whole.within(pixels));
        }
    }

    /// Whether a polygon of this signed area faces the front. `None` if it is culled.
    #[inline]
    fn facing(&self, area: i64) -> Option<bool> {
        let is_front = if self.state.front_is_clockwise { area > 0 } else { area < 0 };
        match (self.state.cull_mode, is_front) {
            (CullMode::FrontAndBack, _) | (CullMode::Front, true) | (CullMode::Back, false) => None,
            _ => Some(is_front),
        }
    }

    fn clipped(&self, primitive: Primitive, count: usize) -> SmallVec<[Corner; 10]> {
        let vertex = |at: usize| ClipVertex {
            position: self.vertices[usize::from(primitive.vertices[at])].position.map(f64::from),
            weights: OWN_WEIGHTS[at],
        };
        let polygon = self.projection.clip((0..count).map(vertex).collect());
        polygon.into_iter().map(|vertex| self.projection.project(vertex)).collect()
    }

    fn polygon(&mut self, primitive: Primitive) {
        let corners = self.clipped(primitive, 3);
        let fan = || (2..corners.len()).map(|last| [&corners[0], &corners[last - 1], &corners[last]]);
        let area: i64 = fan().map(Corner::doubled_area).sum();
        let Some(is_front) = self.facing(area) else { return };
        let Some(largest) = fan().max_by_key(|&part| Corner::doubled_area(part).abs()) else { return };
        let depth_bias = self.state.depth_bias.map_or(0.0, |bias| self.depth_bias(bias, largest));
        let like = Triangle { is_front, depth_bias, ..Triangle::of(primitive) };
        match self.state.polygon_mode {
            // Snapping may have turned a sliver over, and it would then cover pixels twice.
            PolygonMode::Fill => fan()
                .filter(|&part| Corner::doubled_area(part).signum() == area.signum())
                .for_each(|part| self.add(part.map(|corner| *corner), like)),
            PolygonMode::Line => {
                (0..corners.len()).for_each(|at| self.line(corners[at], corners[(at + 1) % corners.len()], like));
            }
            PolygonMode::Point => primitive.vertices.into_iter().for_each(|vertex| self.point_of(vertex, like)),
        }
    }

    /// A parallelogram. With one sample it is widened along the minor axis, which gives a pixel for each step along the
    /// major one, and with more it is a rectangle.
    fn line(&mut self, from: Corner, to: Corner, like: Triangle) {
        let [dx, dy] = [0, 1].map(|axis| f64::from(to.at[axis] - from.at[axis]));
        if dx == 0.0 && dy == 0.0 {
            return;
        }
        let half = f64::from(limited(self.state.line_width)) / 2.0;
        let aside = if self.is_multisampled {
            [-dy, dx].map(|step| step * half / dx.hypot(dy))
        } else if dx.abs() >= dy.abs() {
            [0.0, half]
        } else {
            [half, 0.0]
        };
        let [x, y] = aside.map(snap);
        self.quad([from.moved([x, y]), to.moved([x, y]), to.moved([-x, -y]), from.moved([-x, -y])], like);
    }

    fn point_of(&mut self, vertex: u16, like: Triangle) {
        let Shaded { position: [x, y, _, w], point_size, outcode, .. } = self.vertices[usize::from(vertex)];
        if outcode != 0 || x.abs() > w || y.abs() > w {
            return;
        }
        let (centre, half) = (self.corners[usize::from(vertex)], snap(f64::from(limited(point_size)) / 2.0));
        // With the same vertex three times the weights change nothing, so they can carry `PointCoord`.
        let corners = [[0, 0], [1, 0], [1, 1], [0, 1]].map(|corner: [i32; 2]| Corner {
            weights: corner.map(|side| side as f32),
            ..centre.moved(corner.map(|side| (2 * side - 1) * half))
        });
        self.quad(corners, Triangle { vertices: [vertex; 3], ..like });
    }

    fn quad(&mut self, [a, b, c, d]: [Corner; 4], like: Triangle) {
        self.add([a, b, c], like);
        self.add([a, c, d], like);
    }

    fn add(&mut self, corners: [Corner; 3], like: Triangle) {
        let pixels = self.pixels_of(corners.each_ref());
        if !pixels.is_empty() && Corner::doubled_area(corners.each_ref()) != 0 {
            let first = self.corners.len() as u32;
            self.corners.extend(corners);
            self.triangles.push(Triangle { corners: [first, first + 1, first + 2], ..like }.within(pixels));
        }
    }

    /// Those that may have a sample in a triangle.
    #[inline]
    fn pixels_of(&self, corners: [&Corner; 3]) -> Rect {
        let (first, last) = if self.is_multisampled { (0, SUBPIXELS - 1) } else { (SUBPIXELS / 2, SUBPIXELS / 2) };
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
            let [a, b, c] = corners.map(|corner| corner.at[axis]);
            let (least, most) = (a.min(b).min(c), a.max(b).max(c));
            [(least - last + SUBPIXELS - 1).div_euclid(SUBPIXELS), (most - first).div_euclid(SUBPIXELS) + 1]
        });
        Rect { left, top, right, bottom }.intersection(self.scissor)
    }

    fn depth_bias(&self, bias: DepthBias, corners: [&Corner; 3]) -> f32 {
        let Some(format) = self.depth_format else { return 0.0 };
        let depths = corners.map(|corner| corner.depth);
        // The least difference that the attachment can hold near this depth.
        let unit = match (format.numeric(), format.channels()[0]) {
            // One step of 24 bits may be lost in rounding to a float, and Vulkan allows two.
            (Numeric::Unorm, Some(channel)) if channel.bits > 16 => 2.0 / (1u32 << channel.bits) as f32,
            (Numeric::Unorm, Some(channel)) => 1.0 / ((1u32 << channel.bits) - 1) as f32,
            _ => {
                let farthest = depths.iter().fold(0.0, |most: f32, depth| most.max(depth.abs()));
                f32::from_bits(farthest.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON
            }
        };
        let slope = match Corner::gradients(corners) {
            Some(gradients) => gradients.of(depths.map(f64::from)).map(f64::abs).into_iter().fold(0.0, f64::max),
            None => 0.0,
        };
        let sum = slope as f32 * bias.slope + unit * bias.constant;
        match bias.clamp {
            most if most > 0.0 => sum.min(most),
            least if least < 0.0 => sum.max(least),
            _ => sum,
        }
    }
}

/// A point's size or a line's width. NaN gives 1.
fn limited(size: f32) -> f32 {
    if size > 1.0 { size.min(MAX_POINT_SIZE) } else { 1.0 }
}
