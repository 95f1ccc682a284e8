//! Where a shader runs.

use std::str::FromStr;
use std::sync::Arc;

use spirkit_cpu::{Cpu, Engine};

use crate::{Error, ErrorKind};

/// Where [`Run::run`](crate::Run::run) runs a shader. It is parsed from what `--device` takes. Needs the feature `run`.
///
/// ```
/// use spirkit::Device;
///
/// assert_eq!("interp".parse::<Device>()?, Device::Interpreter);
/// assert_eq!("vulkan:lavapipe".parse::<Device>()?, Device::Vulkan(Some("lavapipe".into())));
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// As SIMD machine code on every core. Where the JIT has no target the interpreter takes over, and a note among the
    /// [`diagnostics`](crate::Output::diagnostics) says so.
    #[default]
    Jit,
    /// The reference interpreter, whose results are the JIT's, bit for bit.
    Interpreter,
    /// An installed Vulkan driver: the first whose name holds this text, or else the first GPU.
    Vulkan(Option<String>),
}

impl Device {
    /// With no count of threads, the engines share the process's pool.
    pub(crate) fn open(&self, threads: Option<usize>) -> Result<Arc<dyn spirkit_job::Device>, Error> {
        Ok(match self {
            Self::Jit => Arc::new(Cpu::new(Engine::fastest().0, threads)),
            Self::Interpreter => Arc::new(Cpu::new(Engine::Interpreter, threads)),
            Self::Vulkan(name) => {
                let opened = spirkit_gpu::Vulkan::open(name.as_deref());
                Arc::new(opened.map_err(|error| Error::plain(ErrorKind::Device, error.to_string()))?)
            }
        })
    }

    /// What is said when another engine has to stand in.
    pub(crate) fn fallback_note(&self) -> Option<&'static str> {
        if *self == Self::Jit { Engine::fastest().1 } else { None }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once(':') {
            None if text == "jit" => Ok(Self::Jit),
            None if text == "interp" => Ok(Self::Interpreter),
            None if text == "vulkan" => Ok(Self::Vulkan(None)),
            Some(("vulkan", name)) => Ok(Self::Vulkan(Some(name.into()))),
            _ => Err(Error::plain(ErrorKind::Argument, "the devices are `jit`, `interp`, `vulkan` and `vulkan:NAME`")),
        }
    }
}
