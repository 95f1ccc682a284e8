//! Where a shader runs.

use std::str::FromStr;

use spirkit_engines::DeviceName;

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
    /// As SIMD machine code on every core. On a CPU without AVX2 the interpreter takes over, and a note among the
    /// [`diagnostics`](crate::Output::diagnostics) says so.
    #[default]
    Jit,
    /// The reference interpreter, whose results are the JIT's, bit for bit.
    Interpreter,
    /// An installed Vulkan driver: the first whose name holds this text, or else the first GPU.
    Vulkan(Option<String>),
}

impl Device {
    pub(super) fn name(&self) -> DeviceName {
        match self {
            Self::Jit => DeviceName::Jit,
            Self::Interpreter => DeviceName::Interpreter,
            Self::Vulkan(name) => DeviceName::Vulkan(name.clone()),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.parse::<DeviceName>() {
            Ok(DeviceName::Jit) => Ok(Self::Jit),
            Ok(DeviceName::Interpreter) => Ok(Self::Interpreter),
            Ok(DeviceName::Vulkan(name)) => Ok(Self::Vulkan(name)),
            Err(error) => Err(Error::plain(ErrorKind::Argument, error.to_string())),
        }
    }
}
