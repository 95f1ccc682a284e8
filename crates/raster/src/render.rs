//! Runs a pass's two steps on the pool's threads.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use spirkit_runtime::{
    AddressSpace, BufferRange, Cancel, Descriptor, DescriptorArray, Dispatch, KernelError, Memory, Pool, Span,
};
use spirkit_spirv::Diagnostic;

use crate::draw::Draw;
use crate::exchange::{self, LIST_WORDS, TILE_SIDE, TileLayout};
use crate::geometry::{Batch, Binned, Geometry, batches};
use crate::lower::{FragmentKey, VertexKey};
use crate::program::{Stage, Variant};
use crate::rect::Rect;
use crate::state::{PolygonMode, Topology};
use crate::tile::{TilePlane, Tiler};

/// Once this many batches wait, or they may have this many words of vertices, they are drawn to make room.
const MOST_BATCHES: usize = 4096;
const VERTEX_WORDS: u64 = 32 << 20;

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
pub(crate) struct Ready<'a> {
    pub draw: &'a Draw,
    pub vertex: Arc<Variant<VertexKey>>,
    pub fragment: Arc<Variant<FragmentKey>>,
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
    pub number: u32,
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
    alone: Pool,
}

struct Buffers {
    lists: BufferRange,
    tiles: BufferRange,
    vertices: BufferRange,
}

impl Default for Renderer {
    fn default() -> Self {
        Self { buffers: None, alone: Pool::new(1) }
    }
}

impl Buffers {
    fn reuse_or_make(old: Option<Self>, threads: u64, layout: &TileLayout) -> Result<Self, Diagnostic> {
        let (lists, tiles, vertices) = match old {
            Some(Self { lists, tiles, vertices }) => (Some(lists), Some(tiles), Some(vertices)),
            None => (None, None, None),
        };
        let at_least = |old: Option<BufferRange>, words: u64| match old {
            Some(old) if old.len >= 4 * words => Ok(old),
            _ => Memory::new(4 * words).map(BufferRange::from).map_err(|why| Diagnostic::error(why.to_string())),
        };
        Ok(Self {
            lists: at_least(lists, threads * u64::from(LIST_WORDS))?,
            tiles: at_least(tiles, threads * u64::from(layout.words()))?,
            vertices: at_least(vertices, VERTEX_WORDS)?,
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
        let outcome = match Buffers::reuse_or_make(self.buffers.take(), context.pool.threads() as u64, &frame.layout) {
            Ok(buffers) => {
                buffers.bind(draws);
                let draws: Vec<_> = draws.iter().map(|draw| ready(draw, &frame.layout)).collect();
                let buffers = self.buffers.insert(buffers);
                Run { context, buffers, alone: &self.alone, draws: &draws }.all(frame)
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

fn ready<'a>(draw: &'a Draw, layout: &TileLayout) -> Ready<'a> {
    let state = &draw.state;
    let draws_points = state.topology == Topology::PointList || state.polygon_mode == PolygonMode::Point;
    let vertex = VertexKey { attributes: state.attributes.clone(), draws_points };
    let fragment = FragmentKey { layout: *layout, ops: state.ops, counts_samples: draw.samples_passed.is_some() };
    Ready { draw, vertex: draw.program.vertex_kernel(vertex), fragment: draw.program.fragment_kernel(fragment) }
}

#[derive(Clone, Copy)]
struct Run<'a> {
    context: Context<'a>,
    buffers: &'a Buffers,
    alone: &'a Pool,
    draws: &'a [Ready<'a>],
}

impl Run<'_> {
    fn all(&self, mut frame: Frame<'_>) -> Result<(), Failure> {
        let (mut waiting, mut words) = (Vec::new(), 0);
        for (number, ready) in self.draws.iter().enumerate() {
            batches(number, ready.draw, |batch| {
                let most_words = u64::from(batch.most_vertices() * ready.draw.program.linked.vertex_words);
                if waiting.len() == MOST_BATCHES || words + most_words > VERTEX_WORDS {
                    let planes = frame.planes.iter().map(TilePlane::unfinished).collect();
                    self.round(&Frame { planes, ..frame }, &std::mem::take(&mut waiting))?;
                    frame.planes.iter_mut().for_each(|plane| plane.clear = None);
                    words = 0;
                }
                words += most_words;
                waiting.push(batch);
                Ok(())
            })?;
        }
        self.round(&frame, &waiting)
    }

    fn round(&self, frame: &Frame<'_>, batches: &[Batch]) -> Result<(), Failure> {
        let binned: Vec<OnceLock<Binned>> = batches.iter().map(|_| OnceLock::new()).collect();
        let used_words = AtomicU32::new(0);
        self.share(frame, batches.len(), |worker, numbers| {
            let mut geometry = Geometry::new(worker, &used_words);
            for number in numbers {
                _ = binned[number].set(geometry.process(&batches[number])?);
            }
            Ok(())
        })?;

        let binned: Vec<&Binned> = binned.iter().filter_map(OnceLock::get).filter(|it| !it.tiles.is_empty()).collect();
        let tiles = if frame.area.is_empty() { Rect::default() } else { frame.area.in_squares(TILE_SIDE) };
        self.share(frame, tiles.area(), |worker, numbers| {
            let mut tiler = Tiler::new(worker, &binned);
            for number in numbers {
                tiler.process(tiles.point_at(number))?;
            }
            Ok(())
        })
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
            let own = |words: u32| (4 * u64::from(number) * u64::from(words), 4 * u64::from(words));
            let ((list_start, list_len), (tile_start, tile_len)) = (own(LIST_WORDS), own(frame.layout.words()));
            let list = buffers.lists.span().slice(list_start, list_len);
            let tile = buffers.tiles.span().slice(tile_start, tile_len);
            let worker = Worker { frame, draws, context, number, list, tile, vertices: buffers.vertices.span(), alone };
            work(worker, &mut claims.flatten().map(|number| number as usize))
        })
    }
}
