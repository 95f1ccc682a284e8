//! A parsed script of either dialect.

use std::collections::BTreeMap;
use std::path::PathBuf;

use spirkit_ir::{Arena, Binding, Handle, Scalar};
use spirkit_job::image::{Format, ImageLayout, Sampler};
use spirkit_job::raster::{Attribute, State, Topology, Viewport};
use spirkit_source::Language;
use spirkit_spirv::{Diagnostic, Span, TargetEnv};

use crate::element::Element;

pub type BufferId = Handle<Buffer>;
pub type ShaderId = Handle<Shader>;
pub type PipelineId = Handle<Pipeline>;

#[derive(Default)]
pub struct Script {
    pub shaders: Arena<Shader>,
    pub buffers: Arena<Buffer>,
    pub pipelines: Arena<Pipeline>,
    /// The lines of each `VIRTUAL_FILE`, by its path.
    pub virtual_files: BTreeMap<String, Span>,
    pub commands: Vec<Command>,
    pub warnings: Vec<Diagnostic>,
}

pub struct Shader {
    pub declared: Span,
    /// `None` for a module of several.
    pub stage: Option<Stage>,
    pub format: ShaderFormat,
    pub code: Code,
    pub target_env: Option<TargetEnv>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    Compute,
    Vertex,
    Fragment,
}

impl Stage {
    pub const NAMED: &[(&str, Self)] =
        &[("compute", Self::Compute), ("vertex", Self::Vertex), ("fragment", Self::Fragment)];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ShaderFormat {
    Source(Language),
    Assembly,
    Hex,
    Binary,
}

pub enum Code {
    /// Whole lines of the script.
    Inline(Span),
    File(PathBuf),
    Passthrough,
}

/// A buffer or an image. Which it is depends on how a pipeline binds it.
pub struct Buffer {
    pub name: String,
    pub element: Element,
    /// Of an image, the first level: all that a script can expect.
    pub bytes: Vec<u8>,
    /// Empty until a run has had the image, unless a binary file held them.
    pub further_levels: Vec<u8>,
    pub image_size: Option<ImageSize>,
    /// Of a format with both depth and stencil, whose depths are `bytes`.
    pub stencil: Option<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub struct ImageSize {
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
}

impl Buffer {
    pub fn empty(name: String, element: Element) -> Self {
        Self { name, element, bytes: Vec::new(), further_levels: Vec::new(), image_size: None, stencil: None }
    }

    /// One for each texel, if its format has both depth and stencil. They are zeros until it is an attachment.
    pub fn stencils(&self) -> Option<impl Iterator<Item = u8>> {
        let stored = self.stencil.as_ref()?.iter().copied();
        Some(stored.chain(std::iter::repeat(0)).take(self.bytes.len() / self.element.size))
    }

    /// `None` if no image has such elements. With no size of its own it is one row.
    pub fn image_layout(&self) -> Option<ImageLayout> {
        let row = ImageSize {
            extent: [(self.bytes.len() / self.element.size) as u32, 1, 1],
            layers: 1,
            levels: 1,
            samples: 1,
        };
        let ImageSize { extent, layers, levels, samples } = self.image_size.unwrap_or(row);
        Some(ImageLayout { layers, levels, samples, ..ImageLayout::new(self.element.format?, extent) })
    }
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub stages: BTreeMap<Stage, Attached>,
    pub bindings: BTreeMap<Binding, Vec<Resource>>,
    pub push_constants: Option<BufferId>,
    /// By device address.
    pub pinned: BTreeMap<u64, BufferId>,
    /// `None` for a compute pipeline.
    pub graphics: Option<Graphics>,
}

/// A shader as a pipeline uses it.
#[derive(Clone)]
pub struct Attached {
    pub shader: ShaderId,
    pub entry: Option<String>,
    /// Bits and their type, by `SpecId`.
    pub specialization: BTreeMap<u32, (Scalar, u64)>,
    /// Whether every index is clamped, as by spirv-opt's `--graphics-robust-access`.
    pub clamps_indices: bool,
    pub defines: Vec<String>,
    pub subgroup_size: Option<SubgroupSize>,
    pub full_subgroups: bool,
}

impl Attached {
    pub fn new(shader: ShaderId) -> Self {
        Self {
            shader,
            entry: None,
            specialization: BTreeMap::new(),
            clamps_indices: false,
            defines: Vec::new(),
            subgroup_size: None,
            full_subgroups: false,
        }
    }
}

#[derive(Clone)]
pub struct Graphics {
    /// All but its viewport and its attributes.
    pub state: State,
    pub size: [u32; 2],
    /// All of the framebuffer when `None`.
    pub viewport: Option<Viewport>,
    /// By location, each with the level that is drawn.
    pub colors: BTreeMap<u32, (BufferId, u32)>,
    /// One for each multisampled colour, in order.
    pub resolves: Vec<BufferId>,
    pub depth_stencil: Option<BufferId>,
    /// Where it is kept apart from the depth, as in a dump.
    pub stencil: Option<BufferId>,
    /// By location. An attribute's own buffer number is not set.
    pub attributes: BTreeMap<u32, (BufferId, Attribute)>,
    pub indices: Option<BufferId>,
}

/// What is drawn.
pub enum Geometry {
    /// In clip coordinates: a corner and the size. It has so many columns and rows, or else is one strip.
    Rectangle {
        corner: [f32; 2],
        size: [f32; 2],
        cells: Option<[u32; 2]>,
    },
    Vertices {
        topology: Topology,
        is_indexed: bool,
        first: u32,
        count: u32,
        first_instance: u32,
        instances: u32,
    },
}

#[derive(Clone, Copy)]
pub enum ClearValue {
    Color([f32; 4]),
    Depth(f32),
    Stencil(u8),
}

#[derive(Clone, Copy)]
pub enum SubgroupSize {
    Min,
    Max,
    Exactly(u32),
}

#[derive(Clone, Copy)]
pub enum Resource {
    Buffer { buffer: BufferId, storage: bool, offset: u64, size: Option<u64>, dynamic_offset: Option<u32> },
    TexelBuffer { buffer: BufferId, storage: bool, format: Format },
    Image { buffer: BufferId, storage: bool, base_level: u32, sampler: Option<Sampler> },
    Sampler(Sampler),
}

pub struct Command {
    pub span: Span,
    pub action: Action,
}

pub enum Action {
    Run {
        pipeline: PipelineId,
        groups: [u32; 3],
        timed: bool,
    },
    Draw {
        pipeline: PipelineId,
        geometry: Geometry,
        timed: bool,
    },
    SetClear(PipelineId, ClearValue),
    Clear(PipelineId),
    Copy {
        from: BufferId,
        to: BufferId,
    },
    /// Stores values from a byte offset on, and leaves the padding between them alone.
    Write {
        buffer: BufferId,
        values: Values,
    },
    Expect {
        buffer: BufferId,
        expectation: Expectation,
    },
    /// `body` has no `Repeat` of its own.
    Repeat {
        count: u32,
        body: Vec<Command>,
    },
}

/// Consecutive components of consecutive elements, as bits. Those that are expected are [`crate::number::widened`].
pub struct Values {
    pub offset: u64,
    pub element: Element,
    pub bits: Vec<u64>,
}

pub enum Expectation {
    Values {
        values: Values,
        comparison: Comparison,
        tolerances: Tolerances,
    },
    /// Three or four components for each texel of a rectangle. Those of floats are out of `scale`.
    Colour {
        origin: [u32; 2],
        size: [u32; 2],
        colour: Vec<f64>,
        scale: f64,
        tolerances: Tolerances,
    },
    SameAs(BufferId),
    Near {
        other: BufferId,
        distance: Distance,
        limit: f64,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Distance {
    RootMeanSquare,
    EarthMovers,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Absolute(f64),
    Percent(f64),
}

/// One for all components, or one for each.
#[derive(Clone, Default)]
pub struct Tolerances(pub Vec<Tolerance>);

impl Tolerances {
    pub fn of_component(&self, component: usize) -> Option<Tolerance> {
        self.0.get(if self.0.len() == 1 { 0 } else { component }).copied()
    }
}
