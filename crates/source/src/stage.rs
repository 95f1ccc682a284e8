//! Shader stages, as each compiler spells them.

use std::str::FromStr;

use spirkit_spirv::Version;

use crate::Source;

/// A shader stage, parsed from its name (`compute`) or its usual file extension (`comp`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    /// As HLSL's `[shader]` attribute and slangc spell it.
    pub(crate) name: &'static str,
    /// As glslang spells it.
    pub(crate) extension: &'static str,
    /// The start of dxc's profile.
    pub(crate) profile: &'static str,
}

const fn stage(name: &'static str, extension: &'static str, profile: &'static str) -> Stage {
    Stage { name, extension, profile }
}

impl Stage {
    /// The compute stage.
    pub const COMPUTE: Self = stage("compute", "comp", "cs");

    const ALL: &[Self] = &[
        Self::COMPUTE,
        stage("vertex", "vert", "vs"),
        stage("fragment", "frag", "ps"),
        stage("geometry", "geom", "gs"),
        stage("hull", "tesc", "hs"),
        stage("domain", "tese", "ds"),
        stage("mesh", "mesh", "ms"),
        stage("amplification", "task", "as"),
        stage("raygeneration", "rgen", "lib"),
        stage("intersection", "rint", "lib"),
        stage("anyhit", "rahit", "lib"),
        stage("closesthit", "rchit", "lib"),
        stage("miss", "rmiss", "lib"),
        stage("callable", "rcall", "lib"),
    ];

    /// The stage in a name such as `blur.comp` or `blur.comp.hlsl`.
    pub(crate) fn in_file_name(source: &Source<'_>) -> Option<Self> {
        let name = source.path.file_name()?.to_string_lossy().to_ascii_lowercase();
        name.split('.').skip(1).filter_map(|extension| extension.parse().ok()).last()
    }

    /// Subgroup operations need SPIR-V 1.3, and the mesh and ray stages 1.4.
    pub(crate) fn default_version(self) -> Version {
        if matches!(self.profile, "ms" | "as" | "lib") { Version::V1_5 } else { Version::V1_3 }
    }
}

/// Other names for a stage's extension: HLSL's, and those of glslc's `#pragma shader_stage`.
const ALIASES: &[(&str, &str)] = &[
    ("pixel", "frag"),
    ("tesscontrol", "tesc"),
    ("tesseval", "tese"),
    ("raygen", "rgen"),
    ("intersect", "rint"),
    ("closest", "rchit"),
];

impl FromStr for Stage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, extension)| extension);
        Self::ALL.iter().copied().find(|stage| stage.name == name || stage.extension == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|stage| stage.extension).collect();
            format!("choose one of {}", names.join(", "))
        })
    }
}
