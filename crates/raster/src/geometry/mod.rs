//! From a batch of primitives to triangles on the screen, sorted by tile.

mod assemble;
mod bins;
mod clip;
mod setup;

pub use assemble::{Batch, MOST_BATCH_VERTICES, batches};
#[cfg(test)]
pub use bins::Corner;
pub use bins::{Binned, SUBPIXELS, Triangle};

use smallvec::SmallVec;

use crate::exchange::{VERTEX_GROUP, vertex_list};
use crate::program::{Invocations, Stage, Work};
use crate::render::{Failure, Ready, Worker};
use assemble::Assembled;
use setup::Setup;

/// One thread's part of the first step.
pub struct Geometry<'a> {
    worker: Worker<'a>,
    assembled: Assembled,
    outcodes: Vec<u16>,
}

impl<'a> Geometry<'a> {
    pub fn new(worker: Worker<'a>) -> Self {
        Self { worker, assembled: Assembled::default(), outcodes: Vec::new() }
    }

    pub fn process(&mut self, batch: &Batch, out: &mut Binned) -> Result<(), Failure> {
        let (ready, blamed) = (&self.worker.draws[batch.draw], Some((batch.draw, Stage::Vertex)));
        self.worker.poll(blamed)?;
        self.assembled.fill(ready.draw, batch);
        self.shade(ready).map_err(|error| Failure { draw: blamed, error: error.into() })?;

        out.draw = batch.draw;
        out.corners.clear();
        out.triangles.clear();
        if !ready.draw.state.rasterizer_discard {
            let (count, layout) = (self.assembled.indices.len(), ready.kernels.vertex_layout);
            let rows = count * layout.rows() as usize;
            out.rows.resize(rows.max(out.rows.len()), [0.0; _]);
            self.worker.vertices.read(0, bytemuck::cast_slice_mut(&mut out.rows[..rows]));
            let mut setup = Setup::new(self.worker.frame, &ready.draw.state, layout, &mut self.outcodes, out);
            setup.add_vertices(count);
            setup.add_primitives(&self.assembled.primitives);
        }
        out.sort();
        Ok(())
    }

    fn shade(&mut self, ready: &'a Ready<'a>) -> Result<(), spirkit_runtime::KernelError> {
        let (draw, Assembled { indices, instances, .. }) = (ready.draw, &self.assembled);
        let mut header = [0; vertex_list::WORDS as usize];
        for (field, value) in [
            (vertex_list::COUNT, indices.len() as u32),
            (vertex_list::OUTPUT, self.worker.start_of(self.worker.vertices)),
            (vertex_list::BASE_VERTEX, draw.indices.as_ref().map_or(draw.first, |it| it.vertex_offset as u32)),
            (vertex_list::BASE_INSTANCE, draw.first_instance),
            (vertex_list::DRAW_INDEX, draw.number),
            (vertex_list::VIEW, self.worker.frame.view),
        ] {
            header[field as usize] = value;
        }
        let mut at = 0;
        let stored: SmallVec<[u32; 16]> = draw.state.attributes.iter().map(|it| draw.stored_elements(it)).collect();
        for words in [&header[..], indices, instances, &stored] {
            self.worker.list.write(at, bytemuck::cast_slice(words));
            at += size_of_val(words) as u64;
        }
        let dispatch = self.worker.dispatch(draw, (indices.len() as u32).div_ceil(VERTEX_GROUP));
        ready.kernels.vertex.kernel(&draw.program)?.run(&dispatch, Invocations(Work::Vertices { indices, instances }))
    }
}
