//! One draw, into attachments that keep what they held.

use std::collections::BTreeMap;

use spirkit_ir::Binding;
use spirkit_raster::State;

use crate::{Descriptor, MemoryId, ShaderStage};

#[derive(Clone, Debug)]
pub struct DrawPass {
    pub vertex: ShaderStage,
    pub fragment: Option<ShaderStage>,
    pub state: State,
    pub bindings: BTreeMap<Binding, Vec<Descriptor>>,
    pub push_constants: Option<MemoryId>,
    /// As the state's attributes number them.
    pub vertex_buffers: Vec<MemoryId>,
    /// With the bytes that each takes.
    pub indices: Option<(MemoryId, u32)>,
    /// The first vertex. With indices, it is added to each.
    pub first: u32,
    /// Of the vertices, or else of the indices.
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
    /// In pixels.
    pub size: [u32; 2],
    /// By location.
    pub colors: Vec<Option<Attachment>>,
    pub depth: Option<Attachment>,
    pub stencil: Option<Attachment>,
}

/// The first layer of one level of an image.
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    pub memory: MemoryId,
    pub level: u32,
    /// The image that its samples are resolved to afterwards.
    pub resolve: Option<MemoryId>,
}

impl Attachment {
    /// Its first level, with no resolve.
    pub fn of(memory: MemoryId) -> Self {
        Self { memory, level: 0, resolve: None }
    }
}

impl DrawPass {
    /// Three vertices, with nothing bound and no attachment yet.
    pub fn new(vertex: ShaderStage, fragment: Option<ShaderStage>, size: [u32; 2]) -> Self {
        Self {
            vertex,
            fragment,
            state: State::covering(size),
            bindings: BTreeMap::new(),
            push_constants: None,
            vertex_buffers: Vec::new(),
            indices: None,
            first: 0,
            count: 3,
            first_instance: 0,
            instances: 1,
            size,
            colors: Vec::new(),
            depth: None,
            stencil: None,
        }
    }

    pub fn attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.colors.iter().chain([&self.depth, &self.stencil]).flatten()
    }
}
