//! Runs a pass's two steps on the pool's threads.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use spirkit_runtime::{
    AddressSpace, BufferRange, Cancel, Descriptor, DescriptorArray, Dispatch, KernelError, Memory, Pool, Span, lock,
};
use spirkit_spirv::Diagnostic;

use crate::draw::Draw;
use crate::exchange::{self, LIST_WORDS, ROW_WORDS, TILE_SIDE, TileLayout, VertexLayout};
use crate::geometry::{Batch, Binned, Geometry, MOST_BATCH_VERTICES, batches};
use crate::lower::{FragmentKey, Plan, VertexKey};
use crate::program::{Stage, Variant};
use crate::rect::Rect;
use crate::state::{PolygonMode, Topology};
use crate::tile::{TilePlane, draw_tiles};

/// Once this many batches wait, or they may have this many rows of vertices, they are drawn to make room.
const MOST_BATCHES: usize = 4096;
const MOST_VERTEX_ROWS: u32 = 8 << 20;
/// Of the batches' memory, this much is kept for the next pass.
const KEPT_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub pool: &'a Pool,
    pub cancel: &'a Cancel,
    pub addresses: &'a AddressSpace,
    /// Takes the text of each `debugPrintf`.
    pub printer: Option<&'a (dyn Fn(&str) + Sync)>,
}

/// Drawing was given up. If a draw was at work, its engine has been told why.
#[derive(Debug)]
pub struct Stopped;

/// One layer of a pass's attachments.
pub(crate) struct Frame<'a> {
    pub area: Rect,
    pub layout: TileLayout,
    pub view: u32,
    pub planes: Vec<TilePlane<'a>>,
}

/// A draw with its kernels.
#[derive(Clone, Copy)]
pub(crate) struct Ready<'a> {
    pub draw: &'a Draw,
    pub kernels: &'a Kernels,
}

/// What neighbouring draws with one program and state share.
pub(crate) struct Kernels {
    pub vertex: Arc<Variant<VertexKey>>,
    pub vertex_layout: VertexLayout,
    pub fragment: Arc<Variant<FragmentKey>>,
    pub plan: Plan,
}

impl Kernels {
    fn of(draw: &Draw, layout: TileLayout) -> Self {
        let Draw { program, state, .. } = draw;
        let draws_points = state.topology == Topology::PointList || state.polygon_mode == PolygonMode::Point;
        let vertex = VertexKey { attributes: state.attributes.clone(), draws_points };
        let (counts, traces) = (draw.samples_passed.is_some(), program.engine.traces());
        let (plan, fragment) = program.linked.plan(state, layout, counts, traces);
        let vertex_layout = program.linked.vertex_layout(&vertex);
        Self { vertex: program.vertex_kernel(vertex), vertex_layout, fragment: program.fragment_kernel(fragment), plan }
    }

    fn are_shared(one: &Draw, next: &Draw) -> bool {
        Arc::ptr_eq(&one.program, &next.program)
            && Arc::ptr_eq(&one.state, &next.state)
            && one.samples_passed.is_some() == next.samples_passed.is_some()
    }
}

pub(crate) struct Failure {
    /// Its number, and the stage that was running.
    pub draw: Option<(usize, Stage)>,
    pub error: Box<KernelError>,
}

/// What one thread works with.
#[derive(Clone, Copy)]
pub(crate) struct Worker<'a> {
    pub frame: &'a Frame<'a>,
    pub draws: &'a [Ready<'a>],
    pub context: Context<'a>,
    number: u32,
    pub list: Span<'a>,
    pub tile: Span<'a>,
    pub vertices: Span<'a>,
    alone: &'a Pool,
}

impl<'a> Worker<'a> {
    /// Of a kernel on this thread alone, which reads this thread's list.
    pub fn dispatch(&self, draw: &'a Draw, groups: u32) -> Dispatch<'a> {
        let Context { cancel, addresses, printer, .. } = self.context;
        let plain = Dispatch::new([groups, 1, 1], &draw.bindings, cancel);
        Dispatch { base_group: [0, self.number, 0], addresses, printer, pool: self.alone, ..plain }
    }

    /// The word at which this thread's `tile` or `vertices` start in their buffer.
    pub fn start_of(&self, own: Span<'_>) -> u32 {
        self.number * (own.len() / 4) as u32
    }

    /// `draw` is the one that would be blamed.
    pub fn poll(&self, draw: Option<(usize, Stage)>) -> Result<(), Failure> {
        if self.context.cancel.is_raised() {
            return Err(Failure { draw, error: Box::new(KernelError::Cancelled { origin: None }) });
        }
        Ok(())
    }
}

/// Keeps its memory from one pass to the next. Pages that no pass has touched cost nothing.
pub struct Renderer {
    buffers: Option<Buffers>,
    binned: Vec<Mutex<Binned>>,
    alone: Pool,
}

struct Buffers {
    lists: BufferRange,
    tiles: BufferRange,
    vertices: BufferRange,
    /// The words that each thread has of the three.
    shares: [u32; 3],
}

impl Default for Renderer {
    fn default() -> Self {
        Self { buffers: None, binned: Vec::new(), alone: Pool::for_pieces() }
    }
}

impl Buffers {
    fn reuse_or_make(old: Option<Self>, threads: usize, shares: [u32; 3]) -> Result<Self, Diagnostic> {
        let [lists, tiles, vertices] = old.map_or([None, None, None], |it| [it.lists, it.tiles, it.vertices].map(Some));
        let at_least = |old: Option<BufferRange>, share: u32| {
            let bytes = 4 * threads as u64 * u64::from(share);
            match old {
                Some(old) if old.len >= bytes => Ok(old),
                _ => Memory::new(bytes).map(BufferRange::from).map_err(|why| Diagnostic::error(why.to_string())),
            }
        };
        Ok(Self {
            lists: at_least(lists, shares[0])?,
            tiles: at_least(tiles, shares[1])?,
            vertices: at_least(vertices, shares[2])?,
            shares,
        })
    }

    fn of_thread(&self, number: u32) -> [Span<'_>; 3] {
        let all = [&self.lists, &self.tiles, &self.vertices];
        std::array::from_fn(|nth| {
            let bytes = 4 * u64::from(self.shares[nth]);
            all[nth].span().slice(u64::from(number) * bytes, bytes)
        })
    }

    /// Adds them, and the vertex buffers, to what each draw has bound.
    fn bind(&self, draws: &mut [Draw]) {
        let array = |range: &BufferRange| DescriptorArray::from_iter([Descriptor::Buffer(range.clone())]);
        let own =
            [(exchange::LISTS, &self.lists), (exchange::TILES, &self.tiles), (exchange::VERTICES, &self.vertices)];
        let own = own.map(|(binding, range)| (binding, array(range)));
        for alike in draws.chunk_by_mut(|one, next| Arc::ptr_eq(&one.vertex_buffers, &next.vertex_buffers)) {
            let buffers = (0..).zip(alike[0].vertex_buffers.iter());
            let buffers =
                buffers.filter_map(|(number, range)| Some((exchange::vertex_buffer(number), array(range.as_ref()?))));
            let all: Vec<_> = own.iter().cloned().chain(buffers).collect();
            for draw in alike {
                all.iter().for_each(|(binding, array)| draw.bindings.insert_array(*binding, array.clone()));
            }
        }
    }
}

impl Renderer {
    /// Whether a memory is the renderer's own, and no program's.
    pub fn owns(&self, memory: &Arc<Memory>) -> bool {
        let mut all = self.buffers.iter().flat_map(|it| [&it.lists, &it.tiles, &it.vertices]);
        all.any(|range| Arc::ptr_eq(&range.memory, memory))
    }

    pub(crate) fn render(&mut self, context: Context<'_>, frame: Frame<'_>, draws: &mut [Draw]) -> Result<(), Stopped> {
        let kernels: Vec<_> =
            draws.chunk_by(Kernels::are_shared).map(|alike| Kernels::of(&alike[0], frame.layout)).collect();
        let vertex_rows = kernels.iter().map(|it| it.vertex_layout.rows()).max().unwrap_or(0);
        let shares = [LIST_WORDS, frame.layout.words(), MOST_BATCH_VERTICES * vertex_rows * ROW_WORDS];
        let outcome = match Buffers::reuse_or_make(self.buffers.take(), context.pool.threads(), shares) {
            Ok(buffers) => {
                buffers.bind(draws);
                let alike = draws.chunk_by(Kernels::are_shared).zip(&kernels);
                let draws: Vec<_> =
                    alike.flat_map(|(alike, kernels)| alike.iter().map(move |draw| Ready { draw, kernels })).collect();
                let buffers = self.buffers.insert(buffers);
                Run { context, buffers, alone: &self.alone, draws: &draws }.all(frame, &mut self.binned)
            }
            Err(why) => Err(Failure { draw: Some((0, Stage::Vertex)), error: Box::new(why.into()) }),
        };
        outcome.map_err(|Failure { draw, error }| {
            if let Some((number, stage)) = draw
                && let Some(draw) = draws.get(number)
            {
                draw.program.engine.failed(stage, *error);
            }
            Stopped
        })
    }
}

#[derive(Clone, Copy)]
struct Run<'a> {
    context: Context<'a>,
    buffers: &'a Buffers,
    alone: &'a Pool,
    draws: &'a [Ready<'a>],
}

impl Run<'_> {
    fn all(&self, mut frame: Frame<'_>, binned: &mut Vec<Mutex<Binned>>) -> Result<(), Failure> {
        let (mut waiting, mut rows) = (Vec::new(), 0);
        for (number, ready) in self.draws.iter().enumerate() {
            batches(number, ready.draw, |batch| {
                let most_rows = batch.most_vertices() * ready.kernels.vertex_layout.rows();
                if waiting.len() == MOST_BATCHES || rows + most_rows > MOST_VERTEX_ROWS {
                    let planes = frame.planes.iter().map(TilePlane::unfinished).collect();
                    self.round(&Frame { planes, ..frame }, &std::mem::take(&mut waiting), binned)?;
                    frame.planes.iter_mut().for_each(|plane| plane.clear = None);
                    rows = 0;
                }
                rows += most_rows;
                waiting.push(batch);
                Ok(())
            })?;
        }
        self.round(&frame, &waiting, binned)
    }

    fn round(&self, frame: &Frame<'_>, batches: &[Batch], binned: &mut Vec<Mutex<Binned>>) -> Result<(), Failure> {
        binned.resize_with(binned.len().max(batches.len()), Mutex::default);
        self.share(frame, batches.len(), |worker, numbers| {
            let mut geometry = Geometry::new(worker);
            for number in numbers {
                geometry.process(&batches[number], &mut lock(&binned[number]))?;
            }
            Ok(())
        })?;

        let all: Vec<&Binned> =
            binned.iter_mut().map(|it| &*it.get_mut().unwrap_or_else(PoisonError::into_inner)).collect();
        let tiles = if frame.area.is_empty() { Rect::default() } else { frame.area.in_squares(TILE_SIDE) };
        self.share(frame, tiles.area(), |worker, numbers| {
            draw_tiles(worker, &all[..batches.len()], &mut numbers.map(|number| tiles.point_at(number)))
        })?;

        let mut bytes = 0;
        let kept = all.iter().position(|it| {
            bytes += it.held_bytes();
            bytes > KEPT_BYTES
        });
        binned.truncate(kept.unwrap_or(usize::MAX));
        Ok(())
    }

    /// Calls `work` on each thread that joins in, with the numbers below `count` that fall to it.
    fn share(
        &self,
        frame: &Frame<'_>,
        count: usize,
        work: impl Fn(Worker<'_>, &mut dyn Iterator<Item = usize>) -> Result<(), Failure> + Sync,
    ) -> Result<(), Failure> {
        let (workers, Self { context, buffers, alone, draws }) = (AtomicU32::new(0), *self);
        context.pool.run(count as u64, |claims| {
            let number = workers.fetch_add(1, Ordering::Relaxed);
            let [list, tile, vertices] = buffers.of_thread(number);
            let worker = Worker { frame, draws, context, number, list, tile, vertices, alone };
            work(worker, &mut claims.flatten().map(|number| number as usize))
        })
    }
}
