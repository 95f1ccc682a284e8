//! Packs the covered quads of a draw's blocks into the fragment kernel's steps, and runs it.
//!
//! A step has a few *slots* of four lanes, and a quad's place in the tile decides its slot. Each slot is a queue of its
//! own, so a step holds quads of different triangles, but never two at one place, and each pixel's are in order:
//!
//! ```text
//! blocks:  a a    b .    . .             slots:  0 1 2 3
//!          . .    b .    c c     ───▶    step 0  a a b c
//!                                        step 1  b . c .
//! ```

use std::sync::atomic::Ordering;

use spirkit_runtime::KernelError;

use super::blocks::Block;
use crate::exchange::{BLOCKS_ACROSS, LANES, MOST_BLOCKS_AT_ONCE, fragment_list, quad};
use crate::program::{Invocations, Work};
use crate::rect::Rect;
use crate::render::{Ready, Worker};

const QUADS_IN_BLOCK: usize = 4;

/// Blocks are coloured like a chessboard, in up to four colours, and each colour has four slots.
#[inline]
fn color_of(block: u32, colors: usize) -> usize {
    let (column, row) = (block as usize, (block / BLOCKS_ACROSS) as usize);
    ((column ^ row) & 1 | (row & 1) << 1) & (colors - 1)
}

/// One of each colour, for slots that have nothing to do.
const IDLE_BLOCKS: [u32; MOST_BLOCKS_AT_ONCE as usize] = [0, 1, BLOCKS_ACROSS + 1, BLOCKS_ACROSS];

pub struct Quads {
    /// By step and slot.
    quads: Box<[[u32; quad::WORDS as usize]; quad::MOST as usize]>,
    /// For each slot of each colour, where its next quad goes.
    next: [[u32; QUADS_IN_BLOCK]; MOST_BLOCKS_AT_ONCE as usize],
    colors: usize,
}

impl Default for Quads {
    fn default() -> Self {
        Self { quads: Box::new([[0; _]; _]), next: Default::default(), colors: 1 }
    }
}

impl Quads {
    pub fn shade<'a, const N: usize>(
        &mut self,
        worker: &Worker<'a>,
        ready: &Ready<'a>,
        tile: Rect,
        blocks: &[Block<N>],
    ) -> Result<(), KernelError> {
        let (plan, traces) = (ready.kernels.plan, ready.draw.program.engine.traces());
        self.colors = plan.blocks_at_once as usize;
        // Each block adds at most one step, or one for each sample.
        let at_once = quad::MOST as usize / self.slots() as usize / if plan.shades_samples { N } else { 1 };
        for some in blocks.chunks(at_once) {
            if !traces {
                self.run(worker, ready, tile, some, Work::ManyBlocks)?;
                continue;
            }
            // The first block is always traced, so that the engine sees some of the texels that are sampled.
            for (at, block) in some.iter().enumerate() {
                if at == 1 && self.try_untraced(worker, ready, tile, &some[1..])? {
                    break;
                }
                let [x, y] = block.corner();
                let corner = [tile.left + x, tile.top + y].map(|at| at as u32);
                self.run(worker, ready, tile, std::slice::from_ref(block), Work::Block { corner })?;
            }
        }
        Ok(())
    }

    fn run<'a, const N: usize>(
        &mut self,
        worker: &Worker<'a>,
        ready: &Ready<'a>,
        tile: Rect,
        blocks: &[Block<N>],
        work: Work<'_>,
    ) -> Result<(), KernelError> {
        if self.write_list(worker, ready, tile, blocks) > 0 {
            let Ready { draw, kernels } = *ready;
            kernels.fragment.kernel(&draw.program)?.run(&worker.dispatch(draw, 1), Invocations(work))?;
            self.count_samples(worker, ready);
        }
        Ok(())
    }

    /// Returns whether the blocks were drawn. If not, the tile is as it was.
    fn try_untraced<'a, const N: usize>(
        &mut self,
        worker: &Worker<'a>,
        ready: &Ready<'a>,
        tile: Rect,
        blocks: &[Block<N>],
    ) -> Result<bool, KernelError> {
        let (Ready { draw, kernels }, before) = (*ready, worker.tile.to_vec());
        let lanes = 4 * self.write_list(worker, ready, tile, blocks);
        let kernel = kernels.fragment.kernel(&draw.program)?;
        let has_run = lanes > 0 && kernel.try_untraced(&worker.dispatch(draw, 1), lanes.into());
        if has_run {
            self.count_samples(worker, ready);
        } else {
            worker.tile.write(0, &before);
        }
        Ok(has_run)
    }

    fn slots(&self) -> u32 {
        (self.colors * QUADS_IN_BLOCK) as u32
    }

    fn clear(&mut self) {
        (0..).zip(self.next.as_flattened_mut()).for_each(|(slot, next)| *next = slot);
    }

    /// Unless it `packs`, the block stays together in one step.
    #[inline(always)]
    fn push<const N: usize>(&mut self, block: Block<N>, packs: bool) {
        let Block { place, masks } = block;
        let (slots, keeps_empty) = (self.slots(), !packs && masks != [0; N]);
        let next = &mut self.next[color_of(block.number(), self.colors) % MOST_BLOCKS_AT_ONCE as usize];
        for (quad, next) in next.iter_mut().enumerate() {
            let coverage = masks.iter().rfold(0, |bits, &mask| bits << 4 | u32::from(mask) >> (4 * quad) & 0xf);
            self.quads[(*next % quad::MOST) as usize] = [place, coverage];
            *next += if coverage != 0 || keeps_empty { slots } else { 0 };
        }
    }

    /// Packs the blocks into the kernel's list. Gives how many quads that has, the idle ones included.
    fn write_list<const N: usize>(
        &mut self,
        worker: &Worker<'_>,
        ready: &Ready<'_>,
        tile: Rect,
        blocks: &[Block<N>],
    ) -> u32 {
        let plan = ready.kernels.plan;
        self.clear();
        for block in blocks {
            if N == 1 || !plan.shades_samples {
                self.push(*block, plan.packs_quads);
                continue;
            }
            for (sample, mask) in (0..).zip(block.masks) {
                self.push(Block { place: block.place | sample << quad::SAMPLE.start, masks: [mask] }, plan.packs_quads);
            }
        }
        let (slots, next) = (self.slots(), self.next[..self.colors].as_flattened());
        let end = next.iter().max().map_or(0, |last| last / slots * slots);
        for (slot, &next) in next.iter().enumerate() {
            let idle = [IDLE_BLOCKS[slot / QUADS_IN_BLOCK] << quad::BLOCK.start, 0];
            (next..end).step_by(slots as usize).for_each(|at| self.quads[at as usize] = idle);
        }
        worker.list.put(0, header(worker, ready, tile, quad::FIRST + end * quad::WORDS));
        worker.list.write(4 * u64::from(quad::FIRST), bytemuck::cast_slice(&self.quads[..end as usize]));
        end
    }

    fn count_samples(&self, worker: &Worker<'_>, Ready { draw, kernels }: &Ready<'_>) {
        if let Some(passed) = &draw.samples_passed
            && !kernels.plan.counts_early
        {
            let counts: [u32; (MOST_BLOCKS_AT_ONCE * LANES) as usize] = worker.tile.get(0);
            let counts = &counts[..4 * self.slots() as usize];
            passed.fetch_add(counts.iter().copied().map(u64::from).sum(), Ordering::Relaxed);
        }
    }
}

fn header(worker: &Worker<'_>, ready: &Ready<'_>, tile: Rect, end: u32) -> [u32; quad::FIRST as usize] {
    let (mut header, state) = ([0; _], &ready.draw.state);
    let mut set = |field: u32, words: &[u32]| header[field as usize..][..words.len()].copy_from_slice(words);
    set(fragment_list::END, &[end]);
    set(fragment_list::TILE, &[worker.start_of(worker.tile)]);
    set(fragment_list::CORNER, &[tile.left as u32, tile.top as u32]);
    set(fragment_list::VIEW, &[worker.frame.view]);
    set(fragment_list::DEPTH_RANGE, &state.depth_range().map(f32::to_bits));
    set(fragment_list::DEPTH_BOUNDS, &state.depth_bounds.map(f32::to_bits));
    set(fragment_list::BLEND_CONSTANTS, &state.blend_constants.map(f32::to_bits));
    let stencil = state.stencil_values.map(|face| [face.compare_mask, face.write_mask, face.reference].map(u32::from));
    set(fragment_list::STENCIL, stencil.as_flattened());
    header
}

const _: () = assert!(fragment_list::WORDS <= quad::FIRST);
