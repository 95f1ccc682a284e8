//! Draws one tile: loads it, lists the blocks that each triangle covers for the fragment kernel, and stores it.

mod coverage;
mod surface;

use std::sync::atomic::Ordering;

pub use surface::Surface;

use crate::draw::Draw;
use crate::exchange::{
    LANES, LIST_WORDS, SAMPLE_SHIFT, TILE_SIDE, TileLayout, Y_SHIFT, fragment_list, sample_positions, triangle,
};
use crate::geometry::{Binned, Corner, SUBPIXELS, Triangle};
use crate::program::{Invocations, Stage, Work};
use crate::rect::Rect;
use crate::render::{Failure, Ready, Worker};
use coverage::Edges;
use surface::TileCopy;

/// A list is run once it is this long. There is then still room for any triangle.
const LONG_LIST: usize = LIST_WORDS as usize / 4;

/// What is done with one layer of an attachment.
#[derive(Clone)]
pub struct TilePlane<'a> {
    /// In the [`TileLayout`].
    pub number: usize,
    pub surface: Surface,
    pub clear: Option<&'a [u8]>,
    pub store: bool,
    pub resolve: Option<Surface>,
}

impl TilePlane<'_> {
    /// For when more is still to be drawn.
    pub fn unfinished(&self) -> Self {
        Self { store: true, resolve: None, ..self.clone() }
    }
}

/// One thread's part of the second step.
pub struct Tiler<'a> {
    worker: Worker<'a>,
    batches: &'a [&'a Binned],
    /// Room for the list's header, then triangles of one draw.
    list: Vec<u32>,
    copy: TileCopy,
}

const HEADER: usize = fragment_list::WORDS as usize;
const RECORD: usize = triangle::WORDS as usize;

impl<'a> Tiler<'a> {
    pub fn new(worker: Worker<'a>, batches: &'a [&'a Binned]) -> Self {
        Self { worker, batches, list: vec![0; HEADER], copy: TileCopy::default() }
    }

    pub fn process(&mut self, tile: [i32; 2]) -> Result<(), Failure> {
        let frame = self.worker.frame;
        let square = Rect::new(tile.map(|at| at * TILE_SIDE), [TILE_SIDE as u32; 2]);
        let pixels = square.intersection(frame.area);
        let first = self.batches.iter().position(|batch| !batch.bin(tile).is_empty());
        self.worker.poll(first.map(|first| (self.batches[first].draw, Stage::Fragment)))?;
        let memory_of = |plane: &TilePlane<'_>| {
            let [start, end] = [plane.number, plane.number + 1].map(|it| 4 * u64::from(frame.layout.plane_start(it)));
            self.worker.tile.slice(start, end - start)
        };
        let memories: smallvec::SmallVec<[_; TileLayout::PLANES]> = frame.planes.iter().map(memory_of).collect();

        for (plane, &memory) in frame.planes.iter().zip(&memories) {
            match plane.clear {
                _ if first.is_none() && plane.resolve.is_none() => {}
                Some(texel) => self.copy.clear(&plane.surface, texel, memory),
                None => self.copy.load(&plane.surface, pixels, memory),
            }
        }
        let written = self.draw_bins(&self.batches[first.unwrap_or(self.batches.len())..], tile, square)?;
        for (plane, &memory) in frame.planes.iter().zip(&memories) {
            match plane.clear {
                _ if !plane.store => {}
                _ if written >> plane.number & 1 == 1 => self.copy.store(memory, pixels, &plane.surface),
                Some(texel) => plane.surface.fill(pixels, texel),
                None => {}
            }
            if let Some(resolved) = &plane.resolve {
                self.copy.resolve(memory, &plane.surface, pixels, resolved);
            }
        }
        Ok(())
    }

    /// Gives a bit for each plane that may have changed.
    fn draw_bins(&mut self, batches: &[&Binned], tile: [i32; 2], square: Rect) -> Result<u32, Failure> {
        let (mut listed_draw, mut written) = (0, 0);
        for batch in batches {
            let bin = batch.bin(tile);
            if bin.is_empty() {
                continue;
            }
            if batch.draw != listed_draw {
                self.run_list(std::mem::replace(&mut listed_draw, batch.draw))?;
            }
            let draw = self.worker.draws[batch.draw].draw;
            written |= planes_written(draw);
            for &number in bin {
                self.list_triangle(draw, batch, &batch.triangles[number as usize], square);
                if self.list.len() >= LONG_LIST {
                    self.run_list(listed_draw)?;
                }
            }
        }
        self.run_list(listed_draw)?;
        Ok(written)
    }

    fn shades_samples(&self, draw: &Draw) -> bool {
        draw.program.linked.shades_samples(&draw.state.ops, self.worker.frame.layout.samples)
    }

    #[inline]
    fn list_triangle(&mut self, draw: &Draw, batch: &Binned, part: &Triangle, square: Rect) {
        let pixels = part.pixels().intersection(square);
        if pixels.is_empty() {
            return;
        }
        let corners = part.corners.map(|corner| &batch.corners[corner as usize]);
        let (samples, shades_samples) = (self.worker.frame.layout.samples, self.shades_samples(draw));
        let (start, list) = (self.list.len(), &mut self.list);
        list.extend([0; RECORD]);
        let place = |[x, y]: [i32; 2]| x as u32 | (y as u32) << Y_SHIFT;
        match samples {
            1 if draw.state.sample_mask & 1 == 0 => {}
            1 => Edges::<1>::new(corners, pixels).cover(1, |corner, [mask]| list.extend([place(corner), mask])),
            _ => {
                let mut add = |corner, masks: &[u32]| {
                    if !shades_samples {
                        list.push(place(corner));
                        list.extend_from_slice(masks);
                        return;
                    }
                    for (sample, &mask) in (0..).zip(masks).filter(|&(_, &mask)| mask != 0) {
                        list.extend([place(corner) | sample << SAMPLE_SHIFT, mask]);
                    }
                };
                let wanted = draw.state.sample_mask;
                match samples {
                    2 => Edges::<2>::new(corners, pixels).cover(wanted, |corner, masks| add(corner, &masks)),
                    4 => Edges::<4>::new(corners, pixels).cover(wanted, |corner, masks| add(corner, &masks)),
                    _ => Edges::<8>::new(corners, pixels).cover(wanted, |corner, masks| add(corner, &masks)),
                }
            }
        }
        let end = list.len();
        if end == start + RECORD {
            list.truncate(start);
        } else if let Some(record) = list[start..].first_chunk_mut() {
            describe(record, draw, batch, part, square);
            record[triangle::END as usize] = end as u32;
        }
    }

    /// Has the listed triangles shaded, which are of the draw with this number.
    fn run_list(&mut self, number: usize) -> Result<(), Failure> {
        if self.list.len() == HEADER {
            return Ok(());
        }
        let (ready, mut list) = (&self.worker.draws[number], std::mem::take(&mut self.list));
        self.write_header(&mut list, ready.draw);
        let outcome = if ready.draw.program.engine.traces() {
            self.run_each_block(ready, &list)
        } else {
            self.run(ready, &mut list, Work::ManyBlocks)
        };
        list.truncate(HEADER);
        self.list = list;
        outcome.map_err(|error| Failure { draw: Some((number, Stage::Fragment)), error: error.into() })
    }

    fn write_header(&self, list: &mut [u32], draw: &Draw) {
        let ([near, far], state) = (draw.state.viewport.depths, &draw.state);
        let range = if state.depth_clamp { [near.min(far), near.max(far)] } else { [0.0, 1.0] };
        let mut set = |field: u32, words: &[u32]| list[field as usize..][..words.len()].copy_from_slice(words);
        set(fragment_list::TILE, &[self.worker.number * self.worker.frame.layout.words()]);
        set(fragment_list::VIEW, &[self.worker.frame.view]);
        set(fragment_list::DEPTH_RANGE, &range.map(|depth| depth.clamp(0.0, 1.0).to_bits()));
        set(fragment_list::DEPTH_BOUNDS, &state.depth_bounds.map(f32::to_bits));
        set(fragment_list::BLEND_CONSTANTS, &state.blend_constants.map(f32::to_bits));
    }

    fn run(&self, ready: &'a Ready<'a>, list: &mut [u32], work: Work<'_>) -> Result<(), spirkit_runtime::KernelError> {
        list[fragment_list::END as usize] = list.len() as u32;
        self.worker.list.write(0, bytemuck::cast_slice(list));
        ready.fragment.kernel(&ready.draw.program)?.run(&self.worker.dispatch(ready.draw, 1), Invocations(work))?;
        if let Some(passed) = &ready.draw.samples_passed {
            let mut counts = [0u32; LANES as usize];
            self.worker.tile.read(0, bytemuck::cast_slice_mut(&mut counts));
            passed.fetch_add(counts.into_iter().map(u64::from).sum(), Ordering::Relaxed);
        }
        Ok(())
    }

    fn run_each_block(&self, ready: &'a Ready<'a>, list: &[u32]) -> Result<(), spirkit_runtime::KernelError> {
        let samples = sample_positions(self.worker.frame.layout.samples).len();
        let block_words = 1 + if self.shades_samples(ready.draw) { 1 } else { samples };
        let mut start = HEADER;
        while start < list.len() {
            let end = list[start + triangle::END as usize] as usize;
            for block in list[start + RECORD..end].chunks(block_words) {
                let mut alone = [&list[..HEADER], &list[start..start + RECORD], block].concat();
                alone[HEADER + triangle::END as usize] = alone.len() as u32;
                let corner = [block[0], block[0] >> Y_SHIFT].map(|at| at % (1 << Y_SHIFT));
                self.run(ready, &mut alone, Work::Block { corner })?;
            }
            start = end;
        }
        Ok(())
    }
}

fn planes_written(draw: &Draw) -> u32 {
    let ops = &draw.state.ops;
    let colors = (1 << TileLayout::DEPTH) - 1;
    colors
        | u32::from(ops.depth_test && ops.depth_write) << TileLayout::DEPTH
        | u32::from(ops.stencil_test) << TileLayout::STENCIL
}

/// Fills in what the kernel interpolates from.
///
/// The planes start from a point near the triangle's pixels in this tile, so that single precision is enough there.
/// That point does not depend on the scissor, so the same triangle always gets the same depths.
#[inline]
fn describe(record: &mut [u32; RECORD], draw: &Draw, batch: &Binned, part: &Triangle, square: Rect) {
    let corners = part.corners.map(|corner| &batch.corners[corner as usize]);
    let Some(gradients) = Corner::gradients(corners) else { return };
    let [x, y] = corners[0].at.map(|at| at.div_euclid(SUBPIXELS));
    let origin = [x.clamp(square.left, square.right), y.clamp(square.top, square.bottom)];
    let away = [0, 1].map(|axis| f64::from(origin[axis] * SUBPIXELS - corners[0].at[axis]) / f64::from(SUBPIXELS));
    let mut set = |field: u32, words: &[u32]| record[field as usize..][..words.len()].copy_from_slice(words);
    let plane = |values: [f64; 3], bias: f64| {
        let [across, down] = gradients.of(values);
        [values[0] + across * away[0] + down * away[1] + bias, across, down].map(|it| (it as f32).to_bits())
    };
    let inverse_ws = corners.map(|corner| f64::from(corner.inverse_w));
    set(triangle::DEPTH_PLANE, &plane(corners.map(|corner| corner.depth.into()), part.depth_bias.into()));
    set(triangle::INVERSE_W_PLANE, &plane(inverse_ws, 0.0));
    for which in 0..2 {
        let weight =
            |at: usize| if part.is_whole { f64::from(at == which + 1) } else { corners[at].weights[which].into() };
        let values = [0, 1, 2].map(|at| weight(at) * inverse_ws[at]);
        set(triangle::WEIGHT_PLANES + 3 * which as u32, &plane(values, 0.0));
    }
    let stride = draw.program.linked.vertex_words;
    set(triangle::VERTICES, &part.vertices.map(|vertex| batch.first_word + u32::from(vertex) * stride));
    set(triangle::ORIGIN, &origin.map(|at| (at as f32).to_bits()));
    set(triangle::PRIMITIVE_ID, &[part.id]);
    set(triangle::IS_FRONT, &[part.is_front.into()]);
    let stencil = draw.state.stencil_values[usize::from(!part.is_front)];
    set(triangle::STENCIL, &[stencil.compare_mask, stencil.write_mask, stencil.reference].map(u32::from));
}
