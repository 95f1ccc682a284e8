//! A pair of shaders, and the kernels that they become.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use spirkit_ir::Shader;
use spirkit_runtime::{Dispatch, KernelError, KernelOptions, lock};
use spirkit_spirv::Diagnostic;

use crate::exchange::{VERTEX_GROUP, pixel_of_lane};
use crate::lower::{FragmentKey, Linked, VertexKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Vertex,
    Fragment,
}

/// Runs the kernels of one [`Program`].
pub trait Engine: Send + Sync {
    /// `kernel` has been through [`spirkit_ir::prepare`]. Its instructions' origins are in that stage's module.
    fn load(&self, stage: Stage, kernel: Shader, options: KernelOptions) -> Result<Box<dyn StageKernel>, Diagnostic>;

    /// Is told why drawing stopped.
    fn failed(&self, stage: Stage, error: KernelError);

    /// Whether it needs to know each invocation's pixel. That costs a dispatch for each block that it cannot run
    /// [untraced](StageKernel::try_untraced).
    fn traces(&self) -> bool;
}

pub trait StageKernel: Send + Sync {
    fn run(&self, dispatch: &Dispatch<'_>, invocations: Invocations<'_>) -> Result<(), KernelError>;

    /// For an engine that traces: runs many blocks at once, unless it would have to name a pixel. It may change the tile
    /// either way, and nothing else.
    fn try_untraced(&self, _dispatch: &Dispatch<'_>, _invocations: u64) -> bool {
        false
    }
}

/// What the invocations of one dispatch stand for.
#[derive(Clone, Copy)]
pub struct Invocations<'a>(pub(crate) Work<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Work<'a> {
    Vertices { indices: &'a [u32], instances: &'a [u32] },
    Block { corner: [u32; 2] },
    ManyBlocks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invocation {
    Vertex { index: u32, instance: u32 },
    Pixel([u32; 2]),
}

impl Invocations<'_> {
    /// `None` for fragments, unless the engine [traces](Engine::traces).
    pub fn get(self, workgroup: [u32; 3], local_index: u32) -> Option<Invocation> {
        match self.0 {
            Work::Vertices { indices, instances } => {
                let at = (workgroup[0] * VERTEX_GROUP + local_index) as usize;
                Some(Invocation::Vertex { index: *indices.get(at)?, instance: *instances.get(at)? })
            }
            Work::Block { corner } => {
                Some(Invocation::Pixel([0, 1].map(|axis| corner[axis] + pixel_of_lane(local_index)[axis])))
            }
            Work::ManyBlocks => None,
        }
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Invocation::Vertex { index, instance: 0 } => write!(f, "vertex {index}"),
            Invocation::Vertex { index, instance } => write!(f, "vertex {index} of instance {instance}"),
            Invocation::Pixel([x, y]) => write!(f, "pixel ({x}, {y})"),
        }
    }
}

/// It is compiled at its first draw, and again for each new vertex layout, set of attachments or [`FragmentOps`].
///
/// [`FragmentOps`]: crate::FragmentOps
pub struct Program {
    pub(crate) linked: Linked,
    pub(crate) engine: Box<dyn Engine>,
    vertex_kernels: Variants<VertexKey>,
    fragment_kernels: Variants<FragmentKey>,
}

impl Program {
    /// The shaders were lifted with their specialisation constants folded.
    pub fn new(
        vertex: Shader,
        fragment: Option<Shader>,
        options: KernelOptions,
        engine: Box<dyn Engine>,
    ) -> Result<Self, (Stage, Box<Diagnostic>)> {
        let linked = Linked::new(vertex, fragment, options)?;
        Ok(Self { linked, engine, vertex_kernels: Variants::default(), fragment_kernels: Variants::default() })
    }

    /// Whether either stage writes memory.
    pub fn has_side_effects(&self) -> bool {
        self.linked.has_side_effects()
    }

    pub(crate) fn vertex_kernel(&self, key: VertexKey) -> Arc<Variant<VertexKey>> {
        self.vertex_kernels.get(key)
    }

    pub(crate) fn fragment_kernel(&self, key: FragmentKey) -> Arc<Variant<FragmentKey>> {
        self.fragment_kernels.get(key)
    }
}

/// A kernel that is made by the first thread that needs it.
pub(crate) struct Variant<K> {
    key: K,
    kernel: OnceLock<Result<Box<dyn StageKernel>, Diagnostic>>,
}

impl<K> Variant<K> {
    fn get(
        &self,
        load: impl FnOnce() -> Result<Box<dyn StageKernel>, Diagnostic>,
    ) -> Result<&dyn StageKernel, KernelError> {
        self.kernel.get_or_init(load).as_deref().map_err(|why| KernelError::Failed(why.clone()))
    }
}

impl Variant<VertexKey> {
    pub fn kernel(&self, program: &Program) -> Result<&dyn StageKernel, KernelError> {
        self.get(|| {
            let (kernel, options) = program.linked.vertex_kernel(&self.key)?;
            program.engine.load(Stage::Vertex, kernel, options)
        })
    }
}

impl Variant<FragmentKey> {
    pub fn kernel(&self, program: &Program) -> Result<&dyn StageKernel, KernelError> {
        self.get(|| {
            let (kernel, options) = program.linked.fragment_kernel(&self.key)?;
            program.engine.load(Stage::Fragment, kernel, options)
        })
    }
}

struct Variants<K>(Mutex<Vec<Arc<Variant<K>>>>);

impl<K> Default for Variants<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq> Variants<K> {
    /// Past it, the oldest is dropped.
    const MOST: usize = 64;

    fn get(&self, key: K) -> Arc<Variant<K>> {
        let mut known = lock(&self.0);
        if let Some(found) = known.iter().rfind(|variant| variant.key == key) {
            return found.clone();
        }
        if known.len() == Self::MOST {
            known.remove(0);
        }
        let new = Arc::new(Variant { key, kernel: OnceLock::new() });
        known.push(new.clone());
        new
    }
}
