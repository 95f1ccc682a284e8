//! One draw, with all that it reads.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use spirkit_runtime::{Bindings, BufferRange};

use crate::program::Program;
use crate::state::{Attribute, State};

#[derive(Clone)]
pub struct Draw {
    pub program: Arc<Program>,
    pub state: Arc<State>,
    /// For each pixel. It counts only where there is no attachment.
    pub samples: u32,
    pub bindings: Bindings,
    /// By their numbers. An attribute that reaches outside its buffer, or has none, is all zeros.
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

impl Draw {
    /// How many vertices or instances have all of an attribute's bytes in its buffer.
    pub(crate) fn stored_elements(&self, attribute: &Attribute) -> u32 {
        let buffer = self.vertex_buffers.get(attribute.buffer as usize).and_then(Option::as_ref);
        let end_of_first = u64::from(attribute.offset) + u64::from(attribute.format.size());
        let Some(rest) = buffer.and_then(|range| range.span().len().checked_sub(end_of_first)) else { return 0 };
        rest.checked_div(attribute.stride.into()).map_or(u32::MAX, |others| others as u32 + 1)
    }
}

#[derive(Clone)]
pub struct Indices {
    /// An index past its end is zero.
    pub range: BufferRange,
    /// In bytes: 1, 2 or 4.
    pub size: u32,
    pub vertex_offset: i32,
}
