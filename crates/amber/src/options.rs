//! What the caller chooses.

use std::time::Duration;

use spirkit_spirv::TargetEnv;

/// What holds where a script does not say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What shaders are compiled for. By default assembly has the version in its header, and sources Vulkan 1.1.
    pub target_env: Option<TargetEnv>,
    /// The device's own by default.
    pub subgroup_size: Option<u32>,
    pub keeps_pictures: bool,
    /// For each dispatch or draw.
    pub timeout: Option<Duration>,
    /// As in [`spirkit_source::Options`].
    pub unguarded_wgsl: bool,
}
