//! What a caller chooses.

use std::fmt;
use std::str::FromStr;

use spirkit_ir::Space;

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// Compute, vertex and fragment shaders, in the chosen [`Profile`].
    Glsl,
    /// Compute shaders, for Shader Model 6.0 (6.2 with 16-bit types).
    Hlsl,
    /// Compute shaders, in the Metal Shading Language.
    Msl,
    /// Compute shaders, for WebGPU.
    Wgsl,
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["GLSL", "HLSL", "MSL", "WGSL"][*self as usize])
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = [Self::Glsl, Self::Hlsl, Self::Msl, Self::Wgsl];
        let found = all.into_iter().find(|language| language.to_string().eq_ignore_ascii_case(name));
        found.ok_or_else(|| "the languages are glsl, hlsl, msl and wgsl".into())
    }
}

/// The API that GLSL is written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// Vulkan.
    #[default]
    Vulkan,
    /// Desktop OpenGL, at this `#version`: 430, 440, 450 or 460.
    Desktop(u16),
    /// OpenGL ES, at this `#version`: 310 or 320.
    Es(u16),
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match (name, name.parse()) {
            ("vulkan", _) => Ok(Self::Vulkan),
            ("desktop", _) => Ok(Self::Desktop(430)),
            ("es" | "310es", _) => Ok(Self::Es(310)),
            ("320es", _) => Ok(Self::Es(320)),
            (_, Ok(version @ (430 | 440 | 450 | 460))) => Ok(Self::Desktop(version)),
            _ => Err("the profiles are vulkan, desktop (or 430, 440, 450, 460) and es (or 310es, 320es)".into()),
        }
    }
}

/// Where a module expects a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Source {
    /// A descriptor.
    Binding {
        /// Its descriptor set.
        set: u32,
        /// Its binding in that set.
        binding: u32,
    },
    /// The push constants.
    PushConstants,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Binding { set, binding } => write!(f, "{set}.{binding}"),
            Self::PushConstants => f.write_str("push"),
        }
    }
}

/// Where a translation expects a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    /// Vulkan's set, HLSL's space or WGSL's group; 0 in OpenGL and Metal, which have none.
    pub group: u32,
    /// The binding, the register, or the index in Metal's argument table.
    pub index: u32,
}

/// What to translate, and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The language to write.
    pub language: Language,
    /// The entry point. Without one: the only entry point, or else the only compute one.
    pub entry: Option<String>,
    /// For GLSL, the API.
    pub profile: Profile,
    /// For HLSL, whether to use what DXC compiles and glslang does not: `Load<T>` and 64-bit types.
    pub dxc: bool,
    /// Resources to move. The others keep their numbers where the target allows.
    pub remap: Vec<(Source, Slot)>,
}

impl Options {
    /// The defaults for a language.
    pub fn new(language: Language) -> Self {
        Self { language, entry: None, profile: Profile::Vulkan, dxc: false, remap: Vec::new() }
    }

    pub(crate) fn is_vulkan(&self) -> bool {
        self.language == Language::Glsl && self.profile == Profile::Vulkan
    }

    pub(crate) fn is_opengl(&self) -> bool {
        self.language == Language::Glsl && self.profile != Profile::Vulkan
    }

    pub(crate) fn is_es(&self) -> bool {
        self.language == Language::Glsl && matches!(self.profile, Profile::Es(_))
    }

    /// Whether memory in a space becomes a uniform buffer. Only Vulkan has push constants.
    pub(crate) fn is_uniform(&self, space: Space) -> bool {
        space == Space::Uniform || space == Space::PushConstant && !self.is_vulkan()
    }

    /// The target, as refusals name it.
    pub(crate) fn target(&self) -> String {
        match (self.language, self.profile) {
            (Language::Glsl, Profile::Desktop(version)) => format!("GLSL {version}"),
            (Language::Glsl, Profile::Es(version)) => format!("GLSL ES {version}"),
            (language, _) => language.to_string(),
        }
    }
}
