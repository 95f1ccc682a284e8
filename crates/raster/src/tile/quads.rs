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
        self.clear();
        // Each block adds at most one step, or one for each sample.
        let at_once = quad::MOST as usize / self.slots() as usize / if plan.shades_samples { N } else { 1 };
        for some in blocks.chunks(if traces { 1 } else { at_once }) {
            for block in some {
                if N == 1 || !plan.shades_samples {
                    self.push(*block, plan.packs_quads);
                    continue;
                }
                for (sample, mask) in (0..).zip(block.masks) {
                    self.push(
                        Block { place: block.place | sample << quad::SAMPLE.start, masks: [mask] },
                        plan.packs_quads,
                    );
                }
            }
            let [x, y] = some[0].corner();
            let corner = [tile.left + x, tile.top + y].map(|at| at as u32);
            self.run(worker, ready, tile, if traces { Work::Block { corner } } else { Work::ManyBlocks })?;
        }
        Ok(())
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

    /// Runs the steps, and empties the slots.
    fn run<'a>(
        &mut self,
        worker: &Worker<'a>,
        ready: &Ready<'a>,
        tile: Rect,
        work: Work<'_>,
    ) -> Result<(), KernelError> {
        let (slots, next) = (self.slots(), self.next[..self.colors].as_flattened());
        let end = next.iter().max().map_or(0, |last| last / slots * slots);
        if end == 0 {
            return Ok(());
        }
        for (slot, &next) in next.iter().enumerate() {
            let idle = [IDLE_BLOCKS[slot / QUADS_IN_BLOCK] << quad::BLOCK.start, 0];
            (next..end).step_by(slots as usize).for_each(|at| self.quads[at as usize] = idle);
        }
        self.clear();
        worker.list.put(0, header(worker, ready, tile, quad::FIRST + end * quad::WORDS));
        worker.list.write(4 * u64::from(quad::FIRST), bytemuck::cast_slice(&self.quads[..end as usize]));

        let Ready { draw, kernels } = *ready;
        kernels.fragment.kernel(&draw.program)?.run(&worker.dispatch(draw, 1), Invocations(work))?;
        if let Some(passed) = &draw.samples_passed
            && !kernels.plan.counts_early
        {
            let counts: [u32; (MOST_BLOCKS_AT_ONCE * LANES) as usize] = worker.tile.get(0);
            passed.fetch_add(counts[..4 * slots as usize].iter().copied().map(u64::from).sum(), Ordering::Relaxed);
        }
        Ok(())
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
