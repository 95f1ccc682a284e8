//! Culls and clips primitives, and puts all three kinds on the screen.

use std::num::NonZeroU32;

use smallvec::SmallVec;
use spirkit_runtime::image::{Format, Numeric};

use super::assemble::Primitive;
use super::bins::{Binned, Corner, SUBPIXELS, Triangle};
use super::clip::{ClipVertex, Polygon, Projection, cut, snap};
use crate::exchange::{Row, TileLayout, VertexLayout};
use crate::rect::Rect;
use crate::render::Frame;
use crate::state::{CullMode, DepthBias, MAX_POINT_SIZE, PolygonMode, State};

/// The weights that each vertex of a primitive has at itself.
const OWN_WEIGHTS: [[f64; 2]; 3] = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];

pub struct Setup<'a> {
    state: &'a State,
    projection: Projection,
    is_multisampled: bool,
    depth_format: Option<Format>,
    /// The pixels that may be drawn at all, and those of them whose centres are in the viewport.
    scissor: Rect,
    viewport: Rect,
    /// Whichever of the two holds for the primitive at hand.
    allowed: Rect,
    layout: VertexLayout,
    /// Each vertex's outcode, and above that a bit for each cull distance that is negative.
    outcodes: &'a mut Vec<u16>,
    /// Its corners start with one for each vertex.
    out: &'a mut Binned,
}

impl<'a> Setup<'a> {
    pub fn new(
        frame: &Frame<'_>,
        state: &'a State,
        layout: VertexLayout,
        outcodes: &'a mut Vec<u16>,
        out: &'a mut Binned,
    ) -> Self {
        let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
            let (from, to) = (state.viewport.origin[axis], state.viewport.origin[axis] + state.viewport.size[axis]);
            [from.min(to), from.max(to)].map(|edge| (edge - 0.5).ceil() as i32)
        });
        let scissor = state.scissor.intersection(frame.area);
        let viewport = scissor.intersection(Rect { left, top, right, bottom });
        Self {
            state,
            projection: Projection::new(state),
            is_multisampled: frame.layout.samples > 1,
            depth_format: frame.layout.formats[TileLayout::DEPTH],
            scissor,
            viewport,
            allowed: viewport,
            layout,
            outcodes,
            out,
        }
    }

    /// A vertex's position, then its varyings, then its extras.
    fn rows(&self, vertex: u16) -> &[Row] {
        &self.out.rows[usize::from(vertex) * self.layout.rows() as usize..][..self.layout.rows() as usize]
    }

    fn point_size(&self, vertex: u16) -> f32 {
        self.rows(vertex)[self.layout.rows() as usize - 1][VertexLayout::POINT_SIZE as usize]
    }

    fn is_in_view(&self, vertex: u16) -> bool {
        let [x, y, _, w] = self.rows(vertex)[0];
        self.outcodes[usize::from(vertex)] as u8 == 0 && x.abs() <= w && y.abs() <= w
    }

    pub fn add_vertices(&mut self, count: usize) {
        let (projection, layout) = (&self.projection, self.layout);
        let vertices = self.out.rows.chunks_exact(layout.rows() as usize).take(count);
        self.outcodes.clear();
        self.outcodes.extend(vertices.clone().map(|rows| {
            let culled =
                if layout.has_extras { rows[rows.len() - 1][VertexLayout::CULLED as usize].to_bits() } else { 0 };
            u16::from(projection.outcode(rows[0])) | (culled as u16) << u8::BITS
        }));
        let unclipped = |rows: &[Row]| ClipVertex { position: rows[0].map(f64::from), weights: OWN_WEIGHTS[0] };
        self.out.corners.extend(vertices.map(|rows| projection.project(unclipped(rows))));
    }

    pub fn add_primitives(&mut self, primitives: &[Primitive]) {
        let (each, mode) = (self.state.topology.vertices_each(), self.state.polygon_mode);
        let has_width = each < 3 || mode != PolygonMode::Fill;
        self.out.triangles.reserve(primitives.len());
        for &primitive in primitives {
            let [a, b, c] = of_vertices(primitive, self.outcodes);
            let outside_any = (a | b | c) as u8;
            if a & b & c != 0 || outside_any & Projection::INVALID != 0 {
                continue;
            }
            // The viewport's edge stands in for clipping. Points and lines that need none may reach over it.
            if has_width {
                let is_in_view = primitive.vertices.iter().all(|&vertex| self.is_in_view(vertex));
                self.allowed = if is_in_view { self.scissor } else { self.viewport };
            }
            match each {
                3 if outside_any == 0 && mode == PolygonMode::Fill => self.whole_triangle(primitive),
                3 => self.polygon(primitive),
                2 if outside_any == 0 => {
                    let [from, to] = [0, 1].map(|at| self.out.corners[usize::from(primitive.vertices[at])]);
                    self.line(from, Corner { weights: [1.0, 0.0], ..to }, Triangle::of(primitive));
                }
                2 => {
                    if let [from, to] = self.clipped(primitive, 2)[..] {
                        self.line(self.projection.project(from), self.projection.project(to), Triangle::of(primitive));
                    }
                }
                _ => self.lone_point(primitive),
            }
        }
    }

    /// The common case, whose corners are the vertices' own.
    #[inline]
    fn whole_triangle(&mut self, primitive: Primitive) {
        let corners @ [a, b, c] = of_vertices(primitive, &self.out.corners);
        let area = Corner::doubled_area(corners);
        let Some(is_front) = self.facing(area) else { return };
        let pixels = self.pixels_of([a.at, b.at, c.at, c.at]);
        if area != 0 && !pixels.is_empty() {
            let depth_bias = self.state.depth_bias.map_or(0.0, |bias| self.depth_bias(bias, corners));
            self.out.triangles.push(Triangle { is_front, depth_bias, ..Triangle::of(primitive) }.within(pixels));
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

    fn clipped(&self, primitive: Primitive, count: usize) -> Polygon {
        let vertex = |at: usize| ClipVertex {
            position: self.rows(primitive.vertices[at])[0].map(f64::from),
            weights: OWN_WEIGHTS[at],
        };
        let polygon = self.projection.clip((0..count).map(vertex).collect());
        if !self.state.outlines_polygons() {
            return polygon;
        }
        let [first, end] = self.layout.clip_distances;
        (first..end).fold(polygon, |polygon, word| {
            let distances = primitive.vertices.map(|vertex| self.rows(vertex)[1..].as_flattened()[word]);
            cut(polygon, |vertex| vertex.interpolate(distances))
        })
    }

    fn polygon(&mut self, primitive: Primitive) {
        let polygon = self.clipped(primitive, 3);
        let corners: SmallVec<[Corner; 10]> = polygon.iter().map(|&vertex| self.projection.project(vertex)).collect();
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
            // Each point is still a part of the polygon, whose provoking vertex gives the flat values.
            PolygonMode::Point => {
                let sizes = primitive.vertices.map(|vertex| self.point_size(vertex));
                for (vertex, &centre) in polygon.iter().zip(&corners).filter(|it| it.0.is_between_the_sides()) {
                    self.point(centre, vertex.interpolate(sizes) as f32, [vertex.weights; 3], like);
                }
            }
        }
    }

    /// A rectangle, as Vulkan's strict lines are.
    fn line(&mut self, from: Corner, to: Corner, like: Triangle) {
        let [dx, dy] = [0, 1].map(|axis| f64::from(to.at[axis] - from.at[axis]));
        if dx == 0.0 && dy == 0.0 {
            return;
        }
        let half = f64::from(limited(self.state.line_width)) / 2.0;
        let scale = half / (dx * dx + dy * dy).sqrt();
        let (x, y) = (snap(-dy * scale), snap(dx * scale));
        self.add([from.moved([x, y]), to.moved([x, y]), from.moved([-x, -y])], Triangle { is_doubled: true, ..like });
    }

    fn lone_point(&mut self, primitive: Primitive) {
        let vertex = primitive.vertices[0];
        if self.is_in_view(vertex) {
            // With the same vertex three times the weights change nothing, so they can carry `PointCoord`.
            let centre = self.out.corners[usize::from(vertex)];
            self.point(centre, self.point_size(vertex), OWN_WEIGHTS, Triangle::of(primitive));
        }
    }

    /// A square, with `weights` at its top left, top right and bottom left.
    fn point(&mut self, centre: Corner, size: f32, weights: [[f64; 2]; 3], like: Triangle) {
        let half = snap(f64::from(limited(size)) / 2.0);
        let corner = |nth: usize, by| Corner { weights: weights[nth].map(|it| it as f32), ..centre.moved(by) };
        let corners = [corner(0, [-half, -half]), corner(1, [half, -half]), corner(2, [-half, half])];
        self.add(corners, Triangle { is_doubled: true, ..like });
    }

    #[inline]
    fn add(&mut self, corners: [Corner; 3], like: Triangle) {
        let [a, b, c] = &corners;
        let opposite = [b.at[0] + c.at[0] - a.at[0], b.at[1] + c.at[1] - a.at[1]];
        let pixels = self.pixels_of([a.at, b.at, c.at, if like.is_doubled { opposite } else { c.at }]);
        if !pixels.is_empty() && Corner::doubled_area([a, b, c]) != 0 {
            let own_corners = NonZeroU32::new(self.out.corners.len() as u32);
            self.out.corners.extend_from_slice(&corners);
            self.out.triangles.push(Triangle { own_corners, ..like }.within(pixels));
        }
    }

    /// Those that may have a sample within some points.
    #[inline(always)]
    fn pixels_of(&self, [a, b, c, d]: [[i32; 2]; 4]) -> Rect {
        let (first, last) = if self.is_multisampled { (0, SUBPIXELS - 1) } else { (SUBPIXELS / 2, SUBPIXELS / 2) };
        let from =
            |axis: usize| (a[axis].min(b[axis]).min(c[axis].min(d[axis])) - last + SUBPIXELS - 1) >> SUBPIXELS.ilog2();
        let to = |axis: usize| ((a[axis].max(b[axis]).max(c[axis].max(d[axis])) - first) >> SUBPIXELS.ilog2()) + 1;
        Rect { left: from(0), top: from(1), right: to(0), bottom: to(1) }.intersection(self.allowed)
    }

    fn depth_bias(&self, bias: DepthBias, corners: [&Corner; 3]) -> f32 {
        let depths = corners.map(|corner| corner.depth);
        // The least difference that the attachment can hold near this depth.
        let unit = match self.depth_format.map(|format| (format.numeric(), format.channels()[0])) {
            None => 0.0,
            // One step of 24 bits may be lost in rounding to a float, and Vulkan allows two.
            Some((Numeric::Unorm, Some(channel))) if channel.bits > 16 => 2.0 / (1u32 << channel.bits) as f32,
            Some((Numeric::Unorm, Some(channel))) => 1.0 / ((1u32 << channel.bits) - 1) as f32,
            _ => {
                let farthest = depths.iter().fold(0.0, |most: f32, depth| most.max(depth.abs()));
                f32::from_bits(farthest.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON
            }
        };
        let sum = Corner::depth_slope(corners) as f32 * bias.slope + unit * bias.constant;
        match bias.clamp {
            most if most > 0.0 => sum.min(most),
            least if least < 0.0 => sum.max(least),
            _ => sum,
        }
    }
}

#[inline(always)]
fn of_vertices<T>(Primitive { vertices: [a, b, c], .. }: Primitive, items: &[T]) -> [&T; 3] {
    [&items[usize::from(a)], &items[usize::from(b)], &items[usize::from(c)]]
}

/// A point's size or a line's width. NaN gives 1.
fn limited(size: f32) -> f32 {
    if size > 1.0 { size.min(MAX_POINT_SIZE) } else { 1.0 }
}
