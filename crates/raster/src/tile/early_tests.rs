//! The depth and stencil tests of whole blocks, for draws whose shader has no say in them.
//!
//! A depth is computed in the same steps as the kernel takes, so it has the same bits whichever of the two tests it.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16};
use spirkit_runtime::Span;
use spirkit_runtime::image::{Compare, Numeric};

use super::blocks::Blocks;
use super::chunk::Chunk;
use super::coverage::{LANE_PIXELS, Samples};
use crate::exchange::{LANES, Plane, TileLayout, depth_mask};
use crate::lower::Tester;
use crate::rect::Rect;
use crate::state::{State, StencilFace, StencilOp, StencilValues};

pub struct EarlyTests<'a> {
    tile: Rect,
    samples: Samples,
    depth: Option<DepthTest<'a>>,
    /// For front faces, then for back faces.
    stencil: Option<[StencilTest<'a>; 2]>,
}

#[derive(Clone, Copy)]
struct DepthTest<'a> {
    plane: Span<'a>,
    comparison: Comparison,
    writes: bool,
    range: [f32; 2],
    /// The bits that hold a depth.
    mask: i32,
    is_normalized: bool,
}

struct StencilTest<'a> {
    plane: Span<'a>,
    comparison: Comparison,
    face: StencilFace,
    values: StencilValues,
}

/// Any comparison of two numbers that are not negative holds for one run of their differences, which may wrap.
#[derive(Clone, Copy)]
struct Comparison {
    first: i32,
    last: i32,
}

impl Comparison {
    fn new(compare: Compare) -> Self {
        let (first, last) = match compare {
            Compare::Never => (i32::MIN, i32::MIN),
            Compare::Less => (i32::MIN, -1),
            Compare::Equal => (0, 0),
            Compare::LessOrEqual => (i32::MIN, 0),
            Compare::Greater => (1, i32::MAX),
            Compare::NotEqual => (1, -1),
            Compare::GreaterOrEqual => (0, i32::MAX),
            Compare::Always => (i32::MIN, i32::MAX),
        };
        Self { first, last }
    }

    #[inline(always)]
    fn holds<S: Simd>(self, reference: i32x16<S>, stored: i32x16<S>) -> mask32x16<S> {
        let into_run: u32x16<S> = (reference - self.first - stored).bitcast();
        into_run.simd_le(self.last.wrapping_sub(self.first) as u32)
    }
}

impl<'a> EarlyTests<'a> {
    /// `memory` holds the planes of the pixels of `tile`.
    pub fn new(state: &State, tester: Tester, layout: &TileLayout, memory: Span<'a>, tile: Rect) -> Self {
        let (ops, samples) = (&state.ops, Samples::new(layout.samples, u32::MAX));
        let mut tests = Self { tile, samples, depth: None, stencil: None };
        if let Some(format) = layout.formats[TileLayout::DEPTH]
            && ops.depth_test
            && tester != Tester::Kernel
        {
            tests.depth = Some(DepthTest {
                plane: layout.plane(memory, TileLayout::DEPTH),
                comparison: Comparison::new(ops.depth_compare),
                writes: ops.depth_write && tester == Tester::Rasterizer,
                range: state.depth_range(),
                mask: depth_mask(format) as i32,
                is_normalized: format.numeric() == Numeric::Unorm,
            });
        }
        if layout.formats[TileLayout::STENCIL].is_some() && ops.stencil_test && tester == Tester::Rasterizer {
            tests.stencil = Some([0, 1].map(|side| StencilTest {
                plane: layout.plane(memory, TileLayout::STENCIL),
                comparison: Comparison::new(ops.stencil[side].compare),
                face: ops.stencil[side],
                values: state.stencil_values[side],
            }));
        }
        tests
    }

    /// Tests the blocks from `first` on, which are of one chunk, and keeps what passes.
    #[inline(always)]
    pub fn apply<S: Simd, const N: usize>(&self, simd: S, chunk: &Chunk<N>, blocks: &mut Blocks<N>, first: usize) {
        // Each case gets a loop of its own.
        match (self.depth, &self.stencil) {
            (None, None) => {}
            (Some(depth), None) => self.test_blocks(simd, (Some(depth), None), chunk, blocks, first),
            (depth, Some(stencil)) => self.test_blocks(simd, (depth, Some(stencil)), chunk, blocks, first),
        }
    }

    #[inline(always)]
    fn test_blocks<S: Simd, const N: usize>(
        &self,
        simd: S,
        (depth_test, stencil_tests): (Option<DepthTest<'_>>, Option<&[StencilTest<'_>; 2]>),
        chunk: &Chunk<N>,
        blocks: &mut Blocks<N>,
        first: usize,
    ) {
        let (positions, end) = (self.samples.positions::<N>(), blocks.len());
        let xs = i32x16::load_array(simd, LANE_PIXELS[0]) + self.tile.left;
        let ys = i32x16::load_array(simd, LANE_PIXELS[1]) + self.tile.top;
        let [at_origin, across, down] = &chunk.planes;
        blocks.truncate(first);
        let mut kept = blocks.appender();
        for at in first..end {
            let mut block = kept.former(at);
            let ([x, y], number, lane, plane) =
                (block.corner(), block.number() as usize, block.lane(), Plane::Depth as usize);
            let x: f32x16<S> = (xs + (x - chunk.origin[0][lane])).to_float();
            let y: f32x16<S> = (ys + (y - chunk.origin[1][lane])).to_float();
            let stencil_test = stencil_tests.map(|tests| &tests[usize::from(!chunk.triangles[lane].is_front)]);
            for (sample, (mask, position)) in block.masks.iter_mut().zip(positions).enumerate() {
                let offset = ((number * positions.len() + sample) * 4 * LANES as usize) as u64;
                let covered = mask32x16::from_bitmask(simd, (*mask).into());
                let mut passes = covered;
                if let Some(test) = stencil_test {
                    passes &= test.passes(simd, offset);
                }
                let stencil_passes = passes;
                if let Some(test) = depth_test {
                    let (x, y) = (x + f32::from(position[0]) / 16.0, y + f32::from(position[1]) / 16.0);
                    let in_column = y.mul_add_precise(down[plane][lane], at_origin[plane][lane]);
                    passes = test.apply(offset, x.mul_add_precise(across[plane][lane], in_column), passes);
                }
                if let Some(test) = stencil_test {
                    test.write(simd, offset, [covered, stencil_passes, passes]);
                }
                *mask = passes.to_bitmask() as u16;
            }
            kept.push(block);
        }
    }
}

impl DepthTest<'_> {
    #[inline(always)]
    fn apply<S: Simd>(self, offset: u64, depth: f32x16<S>, covered: mask32x16<S>) -> mask32x16<S> {
        let (simd, [least, most]) = (depth.simd, self.range);
        // A NaN becomes the least.
        let depth = depth.simd_gt(least).select(depth, f32x16::splat(simd, least)).min(most);
        let new: i32x16<S> =
            if self.is_normalized { (depth * self.mask as f32).round_ties_even().to_int() } else { depth.bitcast() };
        let old = i32x16::load_array(simd, self.plane.get(offset));
        let passes = covered & self.comparison.holds(new, old & self.mask);
        if self.writes {
            self.plane.put(offset, passes.select(new, old).to_array());
        }
        passes
    }
}

impl StencilTest<'_> {
    #[inline(always)]
    fn passes<S: Simd>(&self, simd: S, offset: u64) -> mask32x16<S> {
        let (stored, mask) = (i32x16::load_array(simd, self.plane.get(offset)), self.values.compare_mask);
        self.comparison.holds(i32x16::splat(simd, (self.values.reference & mask).into()), stored & i32::from(mask))
    }

    /// Given the lanes that are covered, those of them that pass this test, and those that pass both.
    #[inline(always)]
    fn write<S: Simd>(&self, simd: S, offset: u64, [covered, passes, passes_both]: [mask32x16<S>; 3]) {
        let old = i32x16::load_array(simd, self.plane.get(offset));
        let mut new = old;
        let StencilFace { fail, pass, depth_fail, .. } = self.face;
        for (op, lanes) in [(fail, covered & !passes), (depth_fail, passes & !passes_both), (pass, passes_both)] {
            if op != StencilOp::Keep {
                new = lanes.select(self.changed(op, old), new);
            }
        }
        self.plane.put(offset, (old ^ ((new ^ old) & i32::from(self.values.write_mask))).to_array());
    }

    /// The write mask has eight bits, which is what makes a value wrap.
    #[inline(always)]
    fn changed<S: Simd>(&self, op: StencilOp, old: i32x16<S>) -> i32x16<S> {
        match op {
            StencilOp::Keep => old,
            StencilOp::Zero => i32x16::splat(old.simd, 0),
            StencilOp::Replace => i32x16::splat(old.simd, self.values.reference.into()),
            StencilOp::IncrementAndClamp => (old + 1).min(0xff),
            StencilOp::DecrementAndClamp => (old - 1).max(0),
            StencilOp::Invert => !old,
            StencilOp::IncrementAndWrap => old + 1,
            StencilOp::DecrementAndWrap => old - 1,
        }
    }
}
