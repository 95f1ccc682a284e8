//! One draw, with all that it reads.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use spirkit_runtime::{Bindings, BufferRange};

use crate::program::Program;
use crate::state::State;

#[derive(Clone)]
pub struct Draw {
    pub program: Arc<Program>,
    pub state: Arc<State>,
    /// For each pixel. It counts only where there is no attachment.
    pub samples: u32,
    pub bindings: Bindings,
    /// By their numbers. Outside them, and where there is none, an attribute's bytes are zeros.
    pub vertex_buffers: Arc<[Option<BufferRange>]>,
    pub indices: Option<Indices>,
    /// Of the vertices, or else of the indices.
    pub first: u32,
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
    /// `DrawIndex`.
    pub number: u32,
    /// It is increased by the number of samples that pass every test.
    pub samples_passed: Option<Arc<AtomicU64>>,
}

#[derive(Clone)]
pub struct Indices {
    /// An index past its end is zero.
    pub range: BufferRange,
    /// In bytes: 1, 2 or 4.
    pub size: u32,
    pub vertex_offset: i32,
}
