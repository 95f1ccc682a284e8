//! What the caller chooses.

use std::sync::Arc;
use std::time::Duration;

use spirkit_spirv::TargetEnv;

use crate::Subject;

pub type OnCompiled = Arc<dyn Fn(&Subject) + Send + Sync>;

/// What holds where a script does not say.
#[derive(Clone, Default)]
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
    /// The same.
    pub debug_variables: bool,
    /// Is told of each shader before it first runs.
    pub on_compiled: Option<OnCompiled>,
}
