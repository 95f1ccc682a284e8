//! Draws one tile.
//!
//! Its triangles are set up a vector at a time (`chunk`). Each adds the blocks that it covers to a list (`coverage`),
//! where depth and stencil are tested (`early_tests`), and if any are left it gets a record to interpolate from
//! (`record`). Shading waits until the list is long or the tile is done, so that what later triangles hide is never
//! shaded (`blocks`), and the rest fills whole vectors (`quads`). `copy` and `resolve` move the tile from and to the
//! images.

mod blocks;
mod chunk;
mod copy;
mod coverage;
mod early_tests;
mod quads;
mod record;
mod resolve;
mod surface;

use std::ops::Range;
use std::sync::atomic::Ordering;

use fearless_simd::{Simd, dispatch};
use smallvec::SmallVec;

pub use surface::Surface;

use crate::exchange::{RECORD_ROWS, TILE_SIDE, TileLayout};
use crate::geometry::Binned;
use crate::lower::Tester;
use crate::program::Stage;
use crate::rect::Rect;
use crate::render::{Failure, Ready, Worker};
use crate::simd;
use blocks::{Blocks, MOST_SAMPLES};
use chunk::{CHUNK, Chunk};
use copy::TileCopy;
use coverage::Samples;
use early_tests::EarlyTests;
use quads::Quads;

/// While the kernel writes depth, this many blocks are shaded at once, so that the early test sees fresh depths.
const SHORT_LIST: usize = 128;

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
pub fn draw_tiles(
    worker: Worker<'_>,
    batches: &[&Binned],
    tiles: &mut dyn Iterator<Item = [i32; 2]>,
) -> Result<(), Failure> {
    match worker.frame.layout.samples {
        1 => Tiler::<1>::new(worker).draw_all(batches, tiles),
        _ => Tiler::<MOST_SAMPLES>::new(worker).draw_all(batches, tiles),
    }
}

/// A pixel has at most `N` samples.
struct Tiler<'a, const N: usize> {
    worker: Worker<'a>,
    /// The tile at hand.
    square: Rect,
    chunk: Chunk<N>,
    blocks: Blocks<N>,
    /// The draws that the blocks belong to, each with its part of them.
    runs: Vec<(usize, Range<usize>)>,
    /// Of the records.
    used_rows: u32,
    quads: Quads,
    copy: TileCopy,
}

impl<'a, const N: usize> Tiler<'a, N> {
    fn new(worker: Worker<'a>) -> Self {
        let (square, blocks, runs, quads, copy) = Default::default();
        Self { worker, square, chunk: Chunk::new(), blocks, runs, used_rows: 0, quads, copy }
    }

    fn draw_all(&mut self, batches: &[&Binned], tiles: &mut dyn Iterator<Item = [i32; 2]>) -> Result<(), Failure> {
        let (mut row, mut in_row, mut bins) = (None, Vec::new(), Vec::new());
        for tile @ [_, y] in tiles {
            if row.replace(y) != Some(y) {
                in_row.clear();
                in_row.extend(batches.iter().copied().filter(|it| (it.tiles.top..it.tiles.bottom).contains(&y)));
            }
            bins.clear();
            bins.extend(in_row.iter().map(|&batch| (batch, batch.bin(tile))).filter(|(_, bin)| !bin.is_empty()));
            self.square = Rect::new(tile.map(|at| at * TILE_SIDE), [TILE_SIDE as u32; 2]);
            self.draw(&bins)?;
        }
        Ok(())
    }

    fn draw(&mut self, bins: &[(&Binned, &[u32])]) -> Result<(), Failure> {
        let Worker { frame, tile, .. } = self.worker;
        let pixels = self.square.intersection(frame.area);
        self.worker.poll(bins.first().map(|(batch, _)| (batch.draw, Stage::Fragment)))?;
        for plane in &frame.planes {
            let memory = frame.layout.plane(tile, plane.number);
            match plane.clear {
                _ if bins.is_empty() && plane.resolve.is_none() => {}
                Some(texel) => copy::clear(plane.surface.format(), texel, memory),
                None => self.copy.load(&plane.surface, pixels, memory),
            }
        }
        let written = self.draw_bins(bins)?;
        for plane in &frame.planes {
            let memory = frame.layout.plane(tile, plane.number);
            match plane.clear {
                _ if !plane.store => {}
                _ if written >> plane.number & 1 == 1 => self.copy.store(memory, pixels, &plane.surface),
                Some(texel) => plane.surface.fill(pixels, texel),
                None => {}
            }
            if let Some(resolved) = &plane.resolve
                && resolved.samples() == 1
                && resolved.format().size() == plane.surface.format().size()
            {
                resolve::resolve(memory, plane.surface.format(), plane.surface.samples());
                self.copy.store(memory, pixels, resolved);
            }
        }
        Ok(())
    }

    /// Gives a bit for each plane that may have changed.
    fn draw_bins(&mut self, bins: &[(&Binned, &[u32])]) -> Result<u32, Failure> {
        // A chunk is filled from several bins, if they are short. Each part is some of its lanes, with their batch.
        let (mut parts, mut lane, mut written) = (SmallVec::<[_; CHUNK]>::new(), 0, 0);
        for &(batch, mut bin) in bins {
            let Ready { draw, kernels } = self.worker.draws[batch.draw];
            let ops = &draw.state.ops;
            written |= ((1 << TileLayout::DEPTH) - 1)
                | u32::from(ops.depth_test && ops.depth_write) << TileLayout::DEPTH
                | u32::from(ops.stencil_test) << TileLayout::STENCIL;
            while let Some(some @ [_, ..]) = bin.split_off(..bin.len().min(CHUNK - lane)) {
                self.chunk.fetch(lane, batch, kernels.vertex_layout.rows() as usize, some);
                parts.push((batch, lane..lane + some.len()));
                lane = (lane + some.len()) % CHUNK;
                if lane == 0 {
                    self.add_chunk(&std::mem::take(&mut parts))?;
                }
            }
        }
        self.add_chunk(&parts)?;
        self.shade()?;
        Ok(written)
    }

    fn add_chunk(&mut self, parts: &[(&Binned, Range<usize>)]) -> Result<(), Failure> {
        let Some((first, _)) = parts.first() else { return Ok(()) };
        self.worker.poll(Some((first.draw, Stage::Fragment)))?;
        let samples = Samples::new(self.worker.frame.layout.samples, u32::MAX);
        dispatch!(simd::level(), _ => self.chunk.set_up(self.square, samples));
        for (batch, lanes) in parts {
            let rows = lanes.len() as u32 * record::rows(self.worker.draws[batch.draw].kernels.vertex_layout);
            if self.must_shade_before(batch.draw, rows) {
                self.shade()?;
            }
            let first = self.blocks.len();
            dispatch!(simd::level(), simd => self.add_triangles(simd, batch, lanes.clone()));
            if self.blocks.len() > first {
                self.used_rows += rows;
                match self.runs.last_mut() {
                    Some((draw, blocks)) if *draw == batch.draw => blocks.end = self.blocks.len(),
                    _ => self.runs.push((batch.draw, first..self.blocks.len())),
                }
            }
        }
        Ok(())
    }

    /// Before more triangles of a draw, whose records take this many rows.
    fn must_shade_before(&self, draw: usize, rows: u32) -> bool {
        let Some(&(last, _)) = self.runs.last() else { return false };
        let tester = self.worker.draws[last].kernels.plan.tester;
        let long_list = if tester == Tester::Both { SHORT_LIST } else { blocks::LONG_LIST };
        // The next draw's tests must see what the last one's did.
        let has_pending_tests = last != draw && tester != Tester::Rasterizer;
        has_pending_tests || self.blocks.len() >= long_list || self.used_rows + rows > RECORD_ROWS
    }

    /// Those in some lanes of the chunk.
    #[inline(always)]
    fn add_triangles<S: Simd>(&mut self, simd: S, batch: &Binned, lanes: Range<usize>) {
        let (Worker { frame, tile, list, .. }, Ready { draw, kernels }) = (self.worker, self.worker.draws[batch.draw]);
        let (samples, plan, first) =
            (Samples::new(frame.layout.samples, draw.state.sample_mask), kernels.plan, self.blocks.len());
        if samples.are_all_unwanted() {
            return;
        }
        let (first_row, rows) = (self.used_rows, record::rows(kernels.vertex_layout));
        let row_of = |lane: usize| first_row + (lane - lanes.start) as u32 * rows;
        let mut blocks = self.blocks.appender();
        for lane in lanes.clone() {
            coverage::cover(simd, &self.chunk, lane % CHUNK, samples, blocks::tag(lane, row_of(lane)), &mut blocks);
        }
        drop(blocks);
        EarlyTests::new(&draw.state, plan.tester, &frame.layout, tile, self.square).apply(
            simd,
            &self.chunk,
            &mut self.blocks,
            first,
        );

        let left = &self.blocks.all()[first..];
        if let Some(passed) = &draw.samples_passed
            && plan.counts_early
        {
            passed.fetch_add(
                left.iter().flat_map(|block| block.masks).map(|mask| u64::from(mask.count_ones())).sum(),
                Ordering::Relaxed,
            );
        }
        if !plan.needs_kernel {
            return self.blocks.truncate(first);
        }
        let mut visible = left.iter().fold(0u32, |lanes, block| lanes | 1 << block.lane());
        while visible != 0 {
            let lane = visible.trailing_zeros() as usize % CHUNK;
            record::write(simd, list, row_of(lane), &self.chunk, lane, &batch.rows, kernels.vertex_layout);
            visible &= visible - 1;
        }
    }

    /// Has all runs shaded, and empties the list.
    fn shade(&mut self) -> Result<(), Failure> {
        let draws = self.worker.draws;
        self.blocks.drop_hidden(self.runs.iter().map(|(draw, blocks)| (draws[*draw].kernels.plan, blocks.clone())));
        for (draw, blocks) in self.runs.drain(..) {
            let outcome = self.quads.shade(&self.worker, &draws[draw], self.square, &self.blocks.all()[blocks]);
            outcome.map_err(|error| Failure { draw: Some((draw, Stage::Fragment)), error: error.into() })?;
        }
        self.blocks.truncate(0);
        self.used_rows = 0;
        Ok(())
    }
}
