//! Runs the commands of a pass. Draws only gather, until the pass ends or something must see what they did.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
use spirkit_cpu::DrawLog;
use spirkit_raster::{Context, Draw, Indices, Pass, Rect, Renderer, Stage, State, Stopped, Target};
use spirkit_runtime::{BufferRange, KernelError};
use vulkanalia_sys::ImageAspectFlags as Aspects;

use super::executor::{Executor, lose};
use super::{CompiledStages, Lost, Resources};
use crate::dump::{Dump, Script};
use crate::image::clear_texel;
use crate::lock;
use crate::object::Shared;
use crate::output::{self, Call, Notice};
use crate::pipeline::Pipeline;
use crate::query::QueryPool;

/// Past this many, the draws that have gathered are drawn, which bounds their memory.
const MOST_WAITING_DRAWS: usize = 1 << 14;

pub struct RecordedDraw {
    pub resources: Resources,
    pub state: Arc<State>,
    pub vertex_buffers: Arc<[Option<BufferRange>]>,
    pub indices: Option<Indices>,
    pub counts: Counts,
}

/// The words of a `VkDrawIndirectCommand` or, with indices, of a `VkDrawIndexedIndirectCommand`.
pub enum Counts {
    Direct([u32; 5]),
    Indirect { all: BufferRange, stride: u32, most: u32, count: Option<BufferRange> },
}

pub struct Clear {
    pub aspects: Aspects,
    pub color: u32,
    pub value: [u32; 4],
    pub pixels: Rect,
    pub layers: Range<u32>,
}

#[derive(Default)]
pub struct Drawing {
    renderer: Renderer,
    pass: Option<Pass>,
    /// Of the occlusion query that is running.
    samples_passed: Option<Arc<AtomicU64>>,
    /// Queries that have ended, and whose draws are still waiting.
    ended: Vec<(Shared<QueryPool>, u32, Arc<AtomicU64>)>,
    /// Those of the waiting draws, each as its first draw had it and with how many it has, and where each is among them.
    pipelines: Vec<(Resources, u64)>,
    positions: FxHashMap<usize, usize>,
}

impl Drawing {
    pub fn begin_pass(&mut self, target: &Target) {
        self.pass = Some(Pass::new(target.clone()));
    }

    /// Leaves the pass with nothing to draw, clear or store.
    pub fn abandon_attachments(&mut self) {
        if let Some(pass) = &mut self.pass {
            *pass = Pass::new(Target { view_mask: pass.target().view_mask, ..Target::default() });
        }
        self.pipelines.clear();
        self.positions.clear();
    }

    /// A query in a pass takes one number for each view.
    fn views(&self) -> u32 {
        self.pass.as_ref().map_or(1, |pass| pass.target().view_mask.count_ones().max(1))
    }

    /// The draws before it must have been done by then.
    pub fn write_timestamp(&mut self, executor: &Executor, pool: &QueryPool, query: u32) -> Result<(), Lost> {
        if self.pass.as_ref().is_some_and(|pass| pass.waiting_draws() > 0) {
            self.flush(executor)?;
        }
        (0..self.views()).for_each(|view| pool.stamp(query.saturating_add(view)));
        Ok(())
    }

    pub fn begin_query(&mut self) {
        self.samples_passed = Some(Arc::default());
    }

    pub fn end_query(&mut self, pool: &Shared<QueryPool>, query: u32) {
        (1..self.views()).for_each(|view| pool.set(query.saturating_add(view), 0));
        self.ended.push((pool.clone(), query, self.samples_passed.take().unwrap_or_default()));
        if self.pass.is_none() {
            self.publish_queries();
        }
    }

    fn publish_queries(&mut self) {
        self.ended.drain(..).for_each(|(pool, query, passed)| pool.set(query, passed.load(Ordering::Relaxed)));
    }

    pub fn draw(&mut self, executor: &Executor, draw: &RecordedDraw) -> Result<(), Lost> {
        match &draw.counts {
            Counts::Direct(words) => self.draw_one(executor, draw, *words, 0),
            Counts::Indirect { all, stride, most, count } => {
                let word = |range: &BufferRange, offset: u64| range.span().load(offset, 4).unwrap_or(0) as u32;
                let count = count.as_ref().map_or(*most, |count| word(count, 0).min(*most));
                let stored = all.span().len().div_ceil((*stride).max(4).into());
                (0..stored.min(count.into()) as u32).try_for_each(|number| {
                    let start = u64::from(number) * u64::from(*stride);
                    self.draw_one(executor, draw, [0, 4, 8, 12, 16].map(|at| word(all, start + at)), number)
                })
            }
        }
    }

    fn draw_one(&mut self, executor: &Executor, draw: &RecordedDraw, words: [u32; 5], number: u32) -> Result<(), Lost> {
        let pipeline = &draw.resources.pipeline;
        let (Some(graphics), Some(pass)) = (&pipeline.graphics, &self.pass) else {
            return output::fail("a draw is outside any pass").map_err(|_| Lost);
        };
        let compiled = CompiledStages::of(pipeline, graphics, &executor.options)?;
        if pass.waiting_draws() == MOST_WAITING_DRAWS || !pass.takes_samples(graphics.samples) {
            self.flush(executor)?;
        }
        let [count, instances, first, fourth, fifth] = words;
        if count == 0 || instances == 0 {
            return Ok(());
        }
        let new = Draw {
            program: compiled.program.clone(),
            state: draw.state.clone(),
            samples: graphics.samples,
            bindings: draw.resources.bindings(),
            vertex_buffers: draw.vertex_buffers.clone(),
            indices: draw.indices.clone().map(|indices| Indices { vertex_offset: fourth as i32, ..indices }),
            first,
            count,
            first_instance: if draw.indices.is_some() { fifth } else { fourth },
            instances,
            number,
            samples_passed: self.samples_passed.clone(),
        };
        let folder = if compiled.selected { executor.dump_folder(pipeline) } else { None };
        match folder {
            Some(root) => self.dump(executor, root, &draw.resources, new)?,
            None => self.gather(&draw.resources, new),
        }
        Ok(())
    }

    fn gather(&mut self, resources: &Resources, draw: Draw) {
        let position = *self.positions.entry(Arc::as_ptr(&resources.pipeline).addr()).or_insert(self.pipelines.len());
        if position == self.pipelines.len() {
            self.pipelines.push((resources.clone(), 0));
        }
        self.pipelines[position].1 += 1;
        if let Some(pass) = &mut self.pass {
            pass.draw(draw);
        }
    }

    /// Draws it alone, so that the attachments can be saved as they are just before and after.
    fn dump(&mut self, executor: &Executor, root: &Path, resources: &Resources, draw: Draw) -> Result<(), Lost> {
        self.flush(executor)?;
        let Some(pass) = &self.pass else { return Ok(()) };
        let (pipeline, addresses) = (&resources.pipeline, lock(&executor.addresses).clone());
        let dump = Dump::begin(root, pipeline, Script::of_draw(pipeline, &draw, pass.target(), &addresses));
        self.gather(resources, draw);
        self.flush(executor)?;
        if let Some(dump) = dump {
            dump.finish();
        }
        Ok(())
    }

    pub fn clear(&mut self, executor: &Executor, clear: &Clear) -> Result<(), Lost> {
        self.flush(executor)?;
        let Some(target) = self.pass.as_ref().map(Pass::target) else { return Ok(()) };
        let color = target.colors.get(clear.color as usize).unwrap_or(&None);
        for (aspect, attachment) in
            [(Aspects::COLOR, color), (Aspects::DEPTH, &target.depth), (Aspects::STENCIL, &target.stencil)]
        {
            if let Some(attachment) = attachment
                && clear.aspects.contains(aspect)
            {
                let texel = clear_texel(attachment.surface.format(), clear.value);
                for layer in target.layers_among(clear.layers.clone()) {
                    attachment.surface.layer(layer).fill(clear.pixels, &texel);
                }
            }
        }
        Ok(())
    }

    pub fn flush(&mut self, executor: &Executor) -> Result<(), Lost> {
        self.render(executor, Pass::flush)
    }

    pub fn end_pass(&mut self, executor: &Executor) -> Result<(), Lost> {
        self.render(executor, Pass::finish)?;
        self.pass = None;
        Ok(())
    }

    fn render(
        &mut self,
        executor: &Executor,
        render: fn(&mut Pass, &mut Renderer, Context<'_>) -> Result<(), Stopped>,
    ) -> Result<(), Lost> {
        let Some(pass) = &mut self.pass else { return Ok(()) };
        let addresses = lock(&executor.addresses).clone();
        let context = Context {
            pool: &executor.pool,
            cancel: &executor.watchdog.cancel,
            addresses: &addresses,
            printer: Some(&output::printed),
        };
        let outcome = executor.watchdog.timing(|| render(pass, &mut self.renderer, context));
        self.positions.clear();
        let (mut is_explained, mut touched) = (false, Vec::new());
        for (resources, draws) in self.pipelines.drain(..) {
            let pipeline = resources.pipeline.clone();
            let Some(compiled) = pipeline.graphics.as_ref().and_then(|it| it.compiled.get()) else { continue };
            let mut log = compiled.stages.take_log();
            is_explained |= log.failure.is_some();
            log.footprints.retain(|footprint| !self.renderer.owns(&footprint.memory));
            touched.push((resources, std::mem::take(&mut log.footprints)));
            report(executor, &pipeline, compiled, draws, log);
        }
        executor.if_checking(|findings| findings.draws(&touched, &addresses));
        if outcome.is_err() {
            if !is_explained && let Some(why) = executor.why_stopped("pass") {
                output::finding(&why.into());
            }
            return Err(Lost);
        }
        self.publish_queries();
        Ok(())
    }
}

fn report(executor: &Executor, pipeline: &Shared<Pipeline>, compiled: &CompiledStages, draws: u64, log: DrawLog) {
    let stage_of = |stage: Stage| pipeline.stages.get(stage as usize).unwrap_or(&pipeline.stages[0]);
    executor.if_checking(|findings| {
        log.findings.iter().for_each(|it| findings.in_shader(pipeline, stage_of(it.stage), &it.finding));
    });
    output::record(log.record);
    executor.note_limits(pipeline, log.totals);
    let checked = compiled.stages.is_checked();
    if checked && compiled.program.has_side_effects() {
        output::blind_spot("races between the vertices or the pixels of a draw are found only among near neighbours");
    }
    match log.failure {
        Some((stage, KernelError::Failed(why))) => _ = lose(pipeline, stage_of(stage), why),
        // The checker has made a finding of it.
        Some(_) if log.totals.stopped => {}
        Some((stage, KernelError::Cancelled { origin })) => {
            if let Some(why) = executor.why_stopped("draw") {
                lose(pipeline, stage_of(stage), why.at(origin));
            }
        }
        None => {}
    }
    if executor.options.has_summary() {
        output::emit(Notice::Ran {
            pipeline: pipeline.name().to_string(),
            code: pipeline.hash(),
            call: Call::Draw,
            count: draws,
            checked,
            repeats: executor.if_checking(super::findings::Findings::take_repeats),
            compile: log.compile_time,
            run: log.run_time,
        });
    }
}
