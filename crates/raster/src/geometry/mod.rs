//! From a batch of primitives to triangles on the screen, sorted by tile.

mod assemble;
mod bins;
mod clip;
mod setup;

use std::sync::atomic::{AtomicU32, Ordering};

pub use assemble::{Batch, batches};
pub use bins::{Binned, Corner, SUBPIXELS, Triangle};

use crate::exchange::{VERTEX_GROUP, vertex, vertex_list};
use crate::program::{Invocations, Stage, Work};
use crate::render::{Failure, Ready, Worker};
use assemble::Assembled;
use setup::Setup;

/// One thread's part of the first step.
pub struct Geometry<'a> {
    worker: Worker<'a>,
    /// How much of the buffer of vertices is taken.
    used_words: &'a AtomicU32,
    assembled: Assembled,
    words: Vec<u32>,
}

impl<'a> Geometry<'a> {
    pub fn new(worker: Worker<'a>, used_words: &'a AtomicU32) -> Self {
        Self { worker, used_words, assembled: Assembled::default(), words: Vec::new() }
    }

    pub fn process(&mut self, batch: &Batch) -> Result<Binned, Failure> {
        let (ready, blamed) = (&self.worker.draws[batch.draw], Some((batch.draw, Stage::Vertex)));
        self.worker.poll(blamed)?;
        self.assembled.fill(ready.draw, batch);
        let stride = ready.draw.program.linked.vertex_words;
        let len = self.assembled.indices.len() as u32 * stride;
        let first_word = self.used_words.fetch_add(len, Ordering::Relaxed);
        self.shade(ready, first_word).map_err(|error| Failure { draw: blamed, error: error.into() })?;

        let mut setup = Setup::new(self.worker.frame, &ready.draw.state);
        if setup.can_draw() {
            self.words.resize(len as usize, 0);
            self.worker.vertices.read(4 * u64::from(first_word), bytemuck::cast_slice_mut(&mut self.words));
            let headers = self.words.chunks_exact(stride as usize).filter_map(<[u32]>::first_chunk);
            setup.add_vertices(headers.map(|header: &[u32; vertex::WORDS as usize]| header));
            setup.add_primitives(&self.assembled.primitives);
        }
        Ok(setup.into_bins(batch.draw, first_word))
    }

    fn shade(&mut self, ready: &'a Ready<'a>, first_word: u32) -> Result<(), spirkit_runtime::KernelError> {
        let (draw, Assembled { indices, instances, .. }) = (ready.draw, &self.assembled);
        let mut header = [0; vertex_list::WORDS as usize];
        for (field, value) in [
            (vertex_list::COUNT, indices.len() as u32),
            (vertex_list::OUTPUT, first_word),
            (vertex_list::BASE_VERTEX, draw.indices.as_ref().map_or(draw.first, |it| it.vertex_offset as u32)),
            (vertex_list::BASE_INSTANCE, draw.first_instance),
            (vertex_list::DRAW_INDEX, draw.number),
            (vertex_list::VIEW, self.worker.frame.view),
        ] {
            header[field as usize] = value;
        }
        let mut at = 0;
        for words in [&header[..], indices, instances] {
            self.worker.list.write(at, bytemuck::cast_slice(words));
            at += size_of_val(words) as u64;
        }
        let dispatch = self.worker.dispatch(draw, (indices.len() as u32).div_ceil(VERTEX_GROUP));
        ready.vertex.kernel(&draw.program)?.run(&dispatch, Invocations(Work::Vertices { indices, instances }))
    }
}
