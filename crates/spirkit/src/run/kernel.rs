//! A shader that is compiled once and run often.

use std::path::Path;

use crate::{Error, Run};

/// A compute shader that is ready for any number of runs, from any number of threads. Needs the feature `run`.
///
/// Its runs share their machine code, so each costs microseconds beyond the dispatch. With [`Buffer`](crate::Buffer)s
/// they copy nothing either.
///
/// ```
/// let fill = "override value: u32; @group(0) @binding(0) var<storage, read_write> data: array<u32>;
///     @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] += value; }";
///
/// let kernel = spirkit::Run::new(fill)?.constant("value", 10).compile()?;
/// assert_eq!(kernel.call().input("data", &[1]).run()?.get::<u32>("data")?, [11]);
/// assert_eq!(kernel.call().input("data", &[2, 3]).run()?.get::<u32>("data")?, [12, 13]);
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kernel(Run);

impl Kernel {
    /// [`Run::new`] and [`Run::compile`].
    ///
    /// # Errors
    ///
    /// Those of the two.
    pub fn new(shader: impl AsRef<[u8]>) -> Result<Self, Error> {
        Run::new(shader)?.compile()
    }

    /// [`Run::open`] and [`Run::compile`].
    ///
    /// # Errors
    ///
    /// Those of the two.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Run::open(path)?.compile()
    }

    /// A run of it, with the settings and inputs that it was compiled with.
    pub fn call(&self) -> Run {
        self.0.clone()
    }
}

impl Run {
    /// Settles the entry point and the constants now, so that a mistake in them shows here and not in the first run.
    ///
    /// # Errors
    ///
    /// [`Argument`](crate::ErrorKind::Argument) for a name that the shader lacks,
    /// [`Malformed`](crate::ErrorKind::Malformed) or [`Unsupported`](crate::ErrorKind::Unsupported).
    pub fn compile(self) -> Result<Kernel, Error> {
        let variant = self.variant();
        self.code.interface(&self.code.module(&variant)?, &variant)?;
        Ok(Kernel(self))
    }
}
