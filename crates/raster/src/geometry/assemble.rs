//! Cuts a draw into batches, and finds each primitive's vertices.

use std::ops::Range;

use smallvec::SmallVec;

use crate::draw::{Draw, Indices};
use crate::state::Topology;

/// Enough to hide the cost of a dispatch and of shading shared vertices again, and few enough to fit a list.
const BATCH_PRIMITIVES: u32 = 2048;
pub const MOST_BATCH_VERTICES: u32 = 3 * BATCH_PRIMITIVES;
/// Of the table that remembers which indices a batch has met.
const CACHE_SLOTS: usize = 4096;

/// Primitives of one draw that are next to each other in its order.
pub struct Batch {
    pub draw: usize,
    pieces: SmallVec<[Piece; 1]>,
    primitives: u32,
}

/// Some primitives of one run, in some instances. A run is a draw's indices from one restart to the next.
struct Piece {
    first_instance: u32,
    instances: u32,
    run_start: u32,
    primitives: Range<u32>,
    /// The `PrimitiveId` of the run's first.
    first_id: u32,
}

impl Batch {
    pub fn most_vertices(&self) -> u32 {
        3 * self.primitives
    }
}

impl Topology {
    pub(crate) fn vertices_each(self) -> u32 {
        match self {
            Topology::PointList => 1,
            Topology::LineList | Topology::LineStrip => 2,
            Topology::TriangleList | Topology::TriangleStrip | Topology::TriangleFan => 3,
        }
    }

    fn is_list(self) -> bool {
        matches!(self, Topology::PointList | Topology::LineList | Topology::TriangleList)
    }

    fn primitives_in(self, vertices: u32) -> u32 {
        if self.is_list() { vertices / self.vertices_each() } else { vertices.saturating_sub(self.vertices_each() - 1) }
    }
}

impl Indices {
    /// Reads those at some positions in a draw that starts at `first`.
    fn read(&self, first: u32, positions: Range<u32>, bytes: &mut Vec<u8>, into: &mut Vec<u32>) {
        let size = self.size as usize;
        let start = (u64::from(first) + u64::from(positions.start)) * size as u64;
        let inside = self.range.span().slice(start, (positions.len() * size) as u64);
        bytes.clear();
        bytes.resize(positions.len() * size, 0);
        inside.read(0, &mut bytes[..inside.len() as usize / size * size]);
        into.clear();
        match size {
            1 => into.extend(bytes.iter().map(|&index| u32::from(index))),
            2 => into.extend(bytes.as_chunks().0.iter().map(|&index| u32::from(u16::from_le_bytes(index)))),
            _ => into.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index))),
        }
    }
}

/// The runs that hold a primitive, as positions in the draw.
fn runs(draw: &Draw) -> SmallVec<[Range<u32>; 1]> {
    let (mut runs, mut start) = (SmallVec::new(), 0);
    let mut end_run = |run: Range<u32>| {
        if draw.state.topology.primitives_in(run.len() as u32) > 0 {
            runs.push(run);
        }
    };
    if let Some(indices) = &draw.indices
        && draw.state.primitive_restart
    {
        const AT_ONCE: u32 = 1 << 14;
        let restart = u32::MAX >> (32 - 8 * indices.size);
        let stored = (indices.range.span().len() / u64::from(indices.size)).saturating_sub(draw.first.into());
        let (count, mut bytes, mut some) = (stored.min(draw.count.into()) as u32, Vec::new(), Vec::new());
        for from in (0..count).step_by(AT_ONCE as usize) {
            indices.read(draw.first, from..count.min(from + AT_ONCE), &mut bytes, &mut some);
            for (position, _) in (from..).zip(&some).filter(|&(_, &index)| index == restart) {
                end_run(start..position);
                start = position + 1;
            }
        }
    }
    end_run(start..draw.count);
    runs
}

/// Hands `take` the batches of the draw with this number, in order.
pub fn batches<E>(number: usize, draw: &Draw, mut take: impl FnMut(Batch) -> Result<(), E>) -> Result<(), E> {
    let runs = runs(draw);
    if runs.is_empty() {
        return Ok(());
    }
    // Instances of a small mesh are many to a piece.
    if let [run] = &runs[..]
        && let count @ ..=BATCH_PRIMITIVES = draw.state.topology.primitives_in(run.len() as u32)
    {
        let at_once = BATCH_PRIMITIVES / count;
        return (0..draw.instances).step_by(at_once as usize).try_for_each(|done| {
            let (first_instance, instances) =
                (draw.first_instance.wrapping_add(done), at_once.min(draw.instances - done));
            let piece = Piece { first_instance, instances, run_start: run.start, primitives: 0..count, first_id: 0 };
            take(Batch { draw: number, pieces: [piece].into(), primitives: instances * count })
        });
    }
    let empty = || Batch { draw: number, pieces: SmallVec::new(), primitives: 0 };
    let mut batch = empty();
    for first_instance in (0..draw.instances).map(|nth| draw.first_instance.wrapping_add(nth)) {
        let mut first_id = 0;
        for run in &runs {
            let (count, mut done) = (draw.state.topology.primitives_in(run.len() as u32), 0);
            while done < count {
                if batch.primitives == BATCH_PRIMITIVES {
                    take(std::mem::replace(&mut batch, empty()))?;
                }
                let more = (count - done).min(BATCH_PRIMITIVES - batch.primitives);
                batch.pieces.push(Piece {
                    first_instance,
                    instances: 1,
                    run_start: run.start,
                    primitives: done..done + more,
                    first_id,
                });
                batch.primitives += more;
                done += more;
            }
            first_id += count;
        }
    }
    take(batch)
}

#[derive(Clone, Copy)]
pub struct Primitive {
    /// Their numbers in the batch, the provoking one first. A point or a line repeats that one.
    pub vertices: [u16; 3],
    pub id: u32,
}

/// A batch's vertices, each listed once as far as is easily seen, and its primitives.
#[derive(Default)]
pub struct Assembled {
    /// Each vertex's `VertexIndex` and `InstanceIndex`.
    pub indices: Vec<u32>,
    pub instances: Vec<u32>,
    pub primitives: Vec<Primitive>,
    /// By the low bits of an index: the vertex that last had such a one. It may be stale, so it is checked.
    cache: Vec<u16>,
    bytes: Vec<u8>,
    read: Vec<u32>,
    /// The vertex at each position that was last listed.
    listed: Vec<u16>,
}

impl Assembled {
    pub fn fill(&mut self, draw: &Draw, batch: &Batch) {
        self.indices.clear();
        self.instances.clear();
        self.primitives.clear();
        self.cache.resize(CACHE_SLOTS, 0);
        for piece in &batch.pieces {
            let (first_vertex, first_primitive) = (self.indices.len(), self.primitives.len());
            self.add(draw, piece);
            self.repeat(piece, first_vertex..self.indices.len(), first_primitive..self.primitives.len());
        }
    }

    /// Copies a piece's first instance for each of the others.
    fn repeat(&mut self, piece: &Piece, vertices: Range<usize>, primitives: Range<usize>) {
        for nth in 1..piece.instances {
            let further = (nth as usize * vertices.len()) as u16;
            self.indices.extend_from_within(vertices.clone());
            self.instances.resize(self.indices.len(), piece.first_instance.wrapping_add(nth));
            for original in primitives.clone() {
                let Primitive { vertices: [a, b, c], id } = self.primitives[original];
                self.primitives.push(Primitive { vertices: [a + further, b + further, c + further], id });
            }
        }
    }

    fn add(&mut self, draw: &Draw, piece: &Piece) {
        let (topology, Range { start, end }) = (draw.state.topology, piece.primitives.clone());
        let each = topology.vertices_each();
        let mut hub = 0;
        if topology == Topology::TriangleFan {
            self.list(draw, piece, 0..1);
            hub = self.listed[0];
        }
        let positions = match topology {
            _ if topology.is_list() => start * each..end * each,
            Topology::TriangleFan => start + 1..end + 2,
            _ => start..end + each - 1,
        };
        self.list(draw, piece, positions);
        let listed = &self.listed;
        self.primitives.extend((start..end).enumerate().map(|(at, in_run)| {
            let odd = in_run as usize % 2;
            let vertices = match topology {
                Topology::PointList => [listed[at]; 3],
                Topology::LineList => [listed[2 * at], listed[2 * at + 1], listed[2 * at]],
                Topology::LineStrip => [listed[at], listed[at + 1], listed[at]],
                Topology::TriangleList => [listed[3 * at], listed[3 * at + 1], listed[3 * at + 2]],
                Topology::TriangleStrip => [listed[at], listed[at + 1 + odd], listed[at + 2 - odd]],
                Topology::TriangleFan => [listed[at], listed[at + 1], hub],
            };
            Primitive { vertices, id: piece.first_id + in_run }
        }));
    }

    /// Finds or adds the vertices at some positions of a piece's run.
    fn list(&mut self, draw: &Draw, piece: &Piece, positions: Range<u32>) {
        let positions = piece.run_start + positions.start..piece.run_start + positions.end;
        let earlier = self.indices.len();
        self.listed.clear();
        if let Some(indices) = &draw.indices {
            indices.read(draw.first, positions, &mut self.bytes, &mut self.read);
            for &index in &self.read {
                let index = index.wrapping_add_signed(indices.vertex_offset);
                let cached = &mut self.cache[index as usize % CACHE_SLOTS];
                // Earlier pieces may be of other instances.
                if usize::from(*cached) < earlier || self.indices.get(usize::from(*cached)) != Some(&index) {
                    *cached = self.indices.len() as u16;
                    self.indices.push(index);
                }
                self.listed.push(*cached);
            }
        } else {
            self.listed.extend((earlier..earlier + positions.len()).map(|vertex| vertex as u16));
            self.indices.extend(positions.map(|position| draw.first.wrapping_add(position)));
        }
        self.instances.resize(self.indices.len(), piece.first_instance);
    }
}
