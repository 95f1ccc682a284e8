//! SPIR-V versions and target environments.

use std::fmt;
use std::str::FromStr;

use crate::Diagnostic;

/// A version of SPIR-V or of a client API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Version {
    /// The number before the dot.
    pub major: u8,
    /// The number after it.
    pub minor: u8,
}

impl Version {
    pub const V1_0: Self = Self::new(1, 0);
    pub const V1_1: Self = Self::new(1, 1);
    pub const V1_2: Self = Self::new(1, 2);
    pub const V1_3: Self = Self::new(1, 3);
    pub const V1_4: Self = Self::new(1, 4);
    pub const V1_5: Self = Self::new(1, 5);
    pub const V1_6: Self = Self::new(1, 6);
    /// The newest version of SPIR-V.
    pub const LATEST: Self = Self::V1_6;

    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// The version in a module's second word.
    pub const fn from_word(word: u32) -> Self {
        Self::new((word >> 16) as u8, (word >> 8) as u8)
    }

    /// The version as a module's second word.
    pub const fn word(self) -> u32 {
        (self.major as u32) << 16 | (self.minor as u32) << 8
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The client API of a [`TargetEnv`], with its version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// None: the rules of the SPIR-V specification alone.
    Universal,
    Vulkan(Version),
    OpenGl(Version),
    OpenCl(Version),
    OpenClEmbedded(Version),
}

/// Where a module is meant to run, spelled as SPIRV-Tools spells it: `"vulkan1.3".parse()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetEnv {
    name: &'static str,
    api: Api,
    spirv: Version,
}

const fn env(name: &'static str, api: Api, spirv: Version) -> TargetEnv {
    TargetEnv { name, api, spirv }
}

impl TargetEnv {
    /// Every environment; within an API, oldest first.
    pub const ALL: &[Self] = &[
        env("spv1.0", Api::Universal, Version::V1_0),
        env("spv1.1", Api::Universal, Version::V1_1),
        env("spv1.2", Api::Universal, Version::V1_2),
        env("spv1.3", Api::Universal, Version::V1_3),
        env("spv1.4", Api::Universal, Version::V1_4),
        env("spv1.5", Api::Universal, Version::V1_5),
        env("spv1.6", Api::Universal, Version::V1_6),
        env("vulkan1.0", Api::Vulkan(Version::V1_0), Version::V1_0),
        env("vulkan1.1", Api::Vulkan(Version::V1_1), Version::V1_3),
        env("vulkan1.1spv1.4", Api::Vulkan(Version::V1_1), Version::V1_4),
        env("vulkan1.2", Api::Vulkan(Version::V1_2), Version::V1_5),
        env("vulkan1.3", Api::Vulkan(Version::V1_3), Version::V1_6),
        env("vulkan1.4", Api::Vulkan(Version::V1_4), Version::V1_6),
        env("opencl1.2", Api::OpenCl(Version::V1_2), Version::V1_0),
        env("opencl2.0", Api::OpenCl(Version::new(2, 0)), Version::V1_0),
        env("opencl2.1", Api::OpenCl(Version::new(2, 1)), Version::V1_0),
        env("opencl2.2", Api::OpenCl(Version::new(2, 2)), Version::V1_2),
        env("opencl1.2embedded", Api::OpenClEmbedded(Version::V1_2), Version::V1_0),
        env("opencl2.0embedded", Api::OpenClEmbedded(Version::new(2, 0)), Version::V1_0),
        env("opencl2.1embedded", Api::OpenClEmbedded(Version::new(2, 1)), Version::V1_0),
        env("opencl2.2embedded", Api::OpenClEmbedded(Version::new(2, 2)), Version::V1_2),
        env("opengl4.0", Api::OpenGl(Version::new(4, 0)), Version::V1_0),
        env("opengl4.1", Api::OpenGl(Version::new(4, 1)), Version::V1_0),
        env("opengl4.2", Api::OpenGl(Version::new(4, 2)), Version::V1_0),
        env("opengl4.3", Api::OpenGl(Version::new(4, 3)), Version::V1_0),
        env("opengl4.5", Api::OpenGl(Version::new(4, 5)), Version::V1_0),
    ];

    /// The oldest Vulkan environment that takes modules of this SPIR-V version.
    pub fn vulkan_for(spirv: Version) -> Option<Self> {
        Self::ALL.iter().copied().find(|env| env.is_vulkan() && env.spirv >= spirv)
    }

    /// The client API.
    pub fn api(self) -> Api {
        self.api
    }

    /// The newest SPIR-V version that it takes.
    pub fn spirv_version(self) -> Version {
        self.spirv
    }

    /// Whether the API is Vulkan.
    pub fn is_vulkan(self) -> bool {
        matches!(self.api, Api::Vulkan(_))
    }

    /// Its spelling, such as `vulkan1.3`.
    pub fn name(self) -> &'static str {
        self.name
    }
}

/// The newest universal environment.
impl Default for TargetEnv {
    fn default() -> Self {
        env("spv1.6", Api::Universal, Version::LATEST)
    }
}

impl FromStr for TargetEnv {
    type Err = Diagnostic;

    fn from_str(name: &str) -> Result<Self, Diagnostic> {
        Self::ALL.iter().copied().find(|env| env.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|env| env.name).collect();
            Diagnostic::error(format!("unknown target environment `{name}`"))
                .with_help(format!("choose one of {}", names.join(", ")))
        })
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
