//! Divides a draw's work on fragments between the rasteriser and the fragment kernel.
//!
//! The rasteriser does all that it can before the shader runs: it tests depth and stencil, drops what a later triangle
//! hides, and packs the quads that are left into full vectors. Each step is taken only where the shader could not tell.

use spirkit_runtime::image::Compare;
use spirkit_spirv::BuiltIn;

use super::Linked;
use super::fragment::FragmentKey;
use super::fragment_ops::FragmentShader;
use super::interface::Slot;
use crate::exchange::{LANES, MOST_BLOCKS_AT_ONCE, TileLayout};
use crate::simd;
use crate::state::{FragmentOps, MAX_COLOR_ATTACHMENTS, State};

/// When depth and stencil are tested.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// Tested and written before the shader runs.
    Early,
    /// Tested before, to save running it, and written after, for the samples that it has left.
    EarlyTestLateWrite,
    Late,
}

/// Who tests depth and stencil.
#[derive(Clone, Copy, PartialEq)]
pub enum Tester {
    Rasterizer,
    Kernel,
    /// The kernel, after the rasteriser has dropped what is sure to fail.
    Both,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub tester: Tester,
    /// Whether the rasteriser counts the samples that pass.
    pub counts_early: bool,
    /// Whether there is anything left for the kernel to do.
    pub needs_kernel: bool,
    /// Whether it replaces every colour of each sample that reaches the kernel.
    pub is_opaque: bool,
    /// Whether the kernel leaves nothing but colours, so that it can be spared where those will be replaced.
    pub can_be_hidden: bool,
    /// Whether quads of different blocks and triangles may share a vector.
    pub packs_quads: bool,
    pub shades_samples: bool,
    /// How many blocks' lanes the kernel has.
    pub blocks_at_once: u32,
}

impl FragmentShader {
    fn writes(&self, built_in: BuiltIn) -> bool {
        self.interface.output(Slot::BuiltIn(built_in, 0)).is_some()
    }

    fn has_color(&self, attachment: usize) -> bool {
        (0..4).any(|component| self.interface.output(Slot::Component(4 * attachment as u32 + component)).is_some())
    }

    fn drops_samples(&self, ops: &FragmentOps) -> bool {
        self.interface.survey.discards || self.writes(BuiltIn::SampleMask) || ops.alpha_to_coverage
    }

    /// `ops` has no test of an attachment that is missing.
    pub fn timing(&self, ops: &FragmentOps) -> Timing {
        let must_wait = self.interface.survey.has_side_effects || self.writes(BuiltIn::FragDepth);
        if self.tests_early {
            Timing::Early
        } else if must_wait || ops.stencil_test && self.drops_samples(ops) {
            Timing::Late
        } else if ops.depth_write && self.drops_samples(ops) {
            Timing::EarlyTestLateWrite
        } else {
            Timing::Early
        }
    }
}

impl FragmentOps {
    /// Without the tests that have no attachment to work on.
    fn on(mut self, layout: &TileLayout) -> Self {
        let has_depth = layout.formats[TileLayout::DEPTH].is_some();
        self.depth_test &= has_depth;
        self.depth_write &= self.depth_test;
        self.depth_bounds_test &= has_depth;
        self.stencil_test &= layout.formats[TileLayout::STENCIL].is_some();
        self
    }

    fn without_tests(self) -> Self {
        let Self { stencil_test, stencil, depth_test, depth_compare, depth_write, .. } = Self::default();
        Self { stencil_test, stencil, depth_test, depth_compare, depth_write, ..self }
    }
}

impl Linked {
    /// Gives the plan, and the kernel that does the rest. An engine that `traces` sees every fragment that passes the
    /// tests, one block at a time.
    pub fn plan(&self, state: &State, layout: TileLayout, counts_samples: bool, traces: bool) -> (Plan, FragmentKey) {
        let ops = state.ops.on(&layout);
        let (shader, survey) = (&self.fragment, &self.fragment.interface.survey);
        let shades_samples = self.shades_samples(&ops, layout.samples);
        let sees_coverage = shader.sees_helpers || shader.sees_samples && layout.samples > 1;
        let is_watched = sees_coverage || shader.sees_subgroups || survey.has_side_effects;

        let tests_clip_distances = !shader.clip_distances.is_empty() && !state.outlines_polygons();
        let needs_kernel_to_test = is_watched || ops.depth_bounds_test || tests_clip_distances;
        let tester = match shader.timing(&ops) {
            _ if needs_kernel_to_test => Tester::Kernel,
            _ if !ops.depth_test && !ops.stencil_test => Tester::Rasterizer,
            Timing::Early => Tester::Rasterizer,
            // Under any other comparison, what fails now still fails after the writes that are on their way.
            Timing::EarlyTestLateWrite if ops.depth_compare != Compare::NotEqual => Tester::Both,
            Timing::EarlyTestLateWrite | Timing::Late => Tester::Kernel,
        };
        let is_settled = tester == Tester::Rasterizer && !shader.drops_samples(&ops);
        // Under `EarlyFragmentTests`, a sample counts even if the shader then drops it.
        let counts_early = counts_samples && (is_settled || tester == Tester::Rasterizer && shader.tests_early);
        let counts_late = counts_samples && !counts_early;
        let only_colors = tester == Tester::Rasterizer && !counts_late && !traces;

        let mut colors = (0..MAX_COLOR_ATTACHMENTS).filter(|&attachment| layout.formats[attachment].is_some());
        let changes = |attachment: usize| shader.has_color(attachment) && ops.colors[attachment].write_mask != 0;
        let replaces = |attachment: usize| {
            let output = ops.colors[attachment];
            shader.has_color(attachment) && output.write_mask & 0b1111 == 0b1111 && output.blend.is_none()
        };
        let packs_quads = !is_watched && !traces;
        let blocks_at_once = if packs_quads { self.blocks_at_once() } else { 1 };
        let runs_every_lane = packs_quads && !survey.has_loops;
        let plan = Plan {
            tester,
            counts_early,
            needs_kernel: !only_colors || colors.clone().any(changes),
            is_opaque: is_settled && ops.logic_op.is_none() && colors.all(replaces),
            can_be_hidden: only_colors,
            packs_quads,
            shades_samples,
            blocks_at_once,
        };
        let ops = if tester == Tester::Rasterizer { ops.without_tests() } else { ops };
        let lanes = blocks_at_once * LANES;
        (plan, FragmentKey { layout, ops, counts_samples: counts_late, tests_clip_distances, runs_every_lane, lanes })
    }

    /// A second vector hides the latency of the first. A loop is one long chain, and gains from four.
    fn blocks_at_once(&self) -> u32 {
        let vectors = if self.fragment.interface.survey.has_loops { 4 } else { 2 };
        (vectors * simd::lanes() / LANES).clamp(1, MOST_BLOCKS_AT_ONCE)
    }
}
