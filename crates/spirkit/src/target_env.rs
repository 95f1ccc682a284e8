//! Target environments.

use std::fmt;
use std::str::FromStr;

use crate::{Error, ErrorKind};

/// Where a module is meant to run. It is parsed from any name that `--target-env` takes.
///
/// ```
/// use spirkit::TargetEnv;
///
/// assert_eq!("vulkan1.3".parse::<TargetEnv>()?, TargetEnv::VULKAN_1_3);
/// assert_eq!("opengl4.5".parse::<TargetEnv>()?.to_string(), "opengl4.5");
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetEnv(&'static str);

impl TargetEnv {
    /// The rules of SPIR-V 1.6 alone, with no client API.
    pub const SPIRV_1_6: Self = Self("spv1.6");
    /// Vulkan 1.0, which takes SPIR-V 1.0.
    pub const VULKAN_1_0: Self = Self("vulkan1.0");
    /// Vulkan 1.1, which takes SPIR-V up to 1.3.
    pub const VULKAN_1_1: Self = Self("vulkan1.1");
    /// Vulkan 1.2, which takes SPIR-V up to 1.5.
    pub const VULKAN_1_2: Self = Self("vulkan1.2");
    /// Vulkan 1.3, which takes SPIR-V up to 1.6.
    pub const VULKAN_1_3: Self = Self("vulkan1.3");
    /// Vulkan 1.4, which takes SPIR-V up to 1.6.
    pub const VULKAN_1_4: Self = Self("vulkan1.4");

    pub(crate) fn rules(self) -> spirkit_spirv::TargetEnv {
        self.0.parse().expect("the name is a constant above, or has been parsed before")
    }
}

impl FromStr for TargetEnv {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.parse::<spirkit_spirv::TargetEnv>() {
            Ok(env) => Ok(Self(env.name())),
            Err(error) => Err(Error::new(ErrorKind::Argument, vec![error.into()])),
        }
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}
