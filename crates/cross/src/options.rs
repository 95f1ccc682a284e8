//! What a caller chooses.

use std::fmt;
use std::str::FromStr;

use spirkit_ir::ScalarKind;
use spirkit_spirv::ImageFormat;

use crate::passes::images::{Encoding, format_components};

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// GLSL, for Vulkan or in another [`Profile`].
    Glsl,
    /// HLSL, for Shader Model 6.0 (6.2 with 16-bit types) or in another [`Profile`].
    Hlsl,
    /// The Metal Shading Language.
    Msl,
    /// WebGPU's shading language.
    Wgsl,
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Glsl => "GLSL",
            Self::Hlsl => "HLSL",
            Self::Msl => "MSL",
            Self::Wgsl => "WGSL",
        })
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

/// The API or the compiler that a language is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// GLSL for Vulkan, which is its default.
    Vulkan,
    /// GLSL for desktop OpenGL, at this `#version`: 330, 430, 440, 450 or 460.
    Desktop(u16),
    /// GLSL for OpenGL ES, at this `#version`: 300, 310 or 320.
    Es(u16),
    /// HLSL with what DXC compiles and glslang does not, such as `Load<T>`, 64-bit types and device addresses.
    Dxc,
    /// HLSL for this Shader Model: 50 for FXC, or 60 to 68 for DXC.
    ShaderModel(u8),
    /// MSL for this version of Metal: 22 to 24, or 30 to 32.
    Metal(u8),
    /// WGSL with subgroups as the standard has them, for browsers and Tint.
    WebGpu,
    /// WGSL with subgroups as naga has them, for wgpu.
    Naga,
}

const PROFILES: [(&str, Profile, Language); 30] = [
    ("vulkan", Profile::Vulkan, Language::Glsl),
    ("desktop", Profile::Desktop(430), Language::Glsl),
    ("330", Profile::Desktop(330), Language::Glsl),
    ("430", Profile::Desktop(430), Language::Glsl),
    ("440", Profile::Desktop(440), Language::Glsl),
    ("450", Profile::Desktop(450), Language::Glsl),
    ("460", Profile::Desktop(460), Language::Glsl),
    ("es", Profile::Es(310), Language::Glsl),
    ("300es", Profile::Es(300), Language::Glsl),
    ("310es", Profile::Es(310), Language::Glsl),
    ("320es", Profile::Es(320), Language::Glsl),
    ("dxc", Profile::Dxc, Language::Hlsl),
    ("sm50", Profile::ShaderModel(50), Language::Hlsl),
    ("sm60", Profile::ShaderModel(60), Language::Hlsl),
    ("sm61", Profile::ShaderModel(61), Language::Hlsl),
    ("sm62", Profile::ShaderModel(62), Language::Hlsl),
    ("sm63", Profile::ShaderModel(63), Language::Hlsl),
    ("sm64", Profile::ShaderModel(64), Language::Hlsl),
    ("sm65", Profile::ShaderModel(65), Language::Hlsl),
    ("sm66", Profile::ShaderModel(66), Language::Hlsl),
    ("sm67", Profile::ShaderModel(67), Language::Hlsl),
    ("sm68", Profile::ShaderModel(68), Language::Hlsl),
    ("msl22", Profile::Metal(22), Language::Msl),
    ("msl23", Profile::Metal(23), Language::Msl),
    ("msl24", Profile::Metal(24), Language::Msl),
    ("msl30", Profile::Metal(30), Language::Msl),
    ("msl31", Profile::Metal(31), Language::Msl),
    ("msl32", Profile::Metal(32), Language::Msl),
    ("webgpu", Profile::WebGpu, Language::Wgsl),
    ("naga", Profile::Naga, Language::Wgsl),
];

impl FromStr for Profile {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = PROFILES.into_iter().find(|&(known, ..)| known == name).map(|(_, profile, _)| profile);
        found.ok_or_else(|| format!("the profiles are {}", PROFILES.map(|(name, ..)| name).join(", ")))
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
    /// Vulkan's set, HLSL's space, WGSL's group or the index of Metal's argument buffer; otherwise 0.
    pub group: u32,
    /// The binding, the register, or in Metal the index or the id.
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
    /// One of the language's profiles. Without one: GLSL for Vulkan, HLSL that both DXC and glslang compile, the
    /// oldest Metal that will do, and WGSL that both Tint and naga compile.
    pub profile: Option<Profile>,
    /// Resources to move. The others keep their numbers where the target allows.
    pub remap: Vec<(Source, Slot)>,
    /// Negates the y of the position.
    pub flip_y: bool,
    /// Moves the position's depth from Vulkan's range of 0 to w to OpenGL's of -w to w.
    pub symmetric_depth: bool,
    /// Has the host pass the base vertex and the base instance, where the target lacks them.
    pub draw_bases: bool,
    /// For HLSL, the semantics of vertex inputs by their locations. The others are `TEXCOORD` and their location.
    pub semantics: Vec<(u32, String)>,
    /// Fixes all specialisation constants: these `(SpecId, bits)`, and the rest at their defaults.
    pub specialization: Option<Vec<(u32, u64)>>,
    /// Formats for the storage images that declare none. Each takes the first that has its kind of number.
    pub image_formats: Vec<ImageFormat>,
    /// For MSL, makes each descriptor set an argument buffer.
    pub argument_buffers: bool,
}

impl Options {
    /// The defaults for a language.
    pub fn new(language: Language) -> Self {
        Self {
            language,
            entry: None,
            profile: None,
            remap: Vec::new(),
            flip_y: false,
            symmetric_depth: false,
            draw_bases: false,
            semantics: Vec::new(),
            specialization: None,
            image_formats: Vec::new(),
            argument_buffers: false,
        }
    }

    /// Says why, if an option is not one of the language's or a semantic is no name.
    pub fn check(&self) -> Result<(), String> {
        let is_name = |text: &str| {
            text.starts_with(|it: char| it.is_ascii_alphabetic())
                && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        if let Some((_, semantic)) = self.semantics.iter().find(|(_, semantic)| !is_name(semantic)) {
            return Err(format!("`{}` cannot be a semantic", semantic.escape_debug()));
        }
        if self.argument_buffers && self.language != Language::Msl {
            return Err(format!("only MSL has argument buffers, and {} does not", self.language));
        }
        let own = || PROFILES.into_iter().filter(|&(.., language)| language == self.language);
        if self.profile.is_none_or(|wanted| own().any(|(_, profile, _)| profile == wanted)) {
            return Ok(());
        }
        let names: Vec<_> = own().map(|(name, ..)| name).collect();
        Err(format!("that is not a profile of {}, which has {}", self.language, names.join(", ")))
    }

    /// The format for the storage images that declare none and hold this kind of number.
    pub fn image_format(&self, kind: ScalarKind) -> Option<ImageFormat> {
        let holds = |format| match format_components(format).1 {
            Encoding::Signed => ScalarKind::Signed,
            Encoding::Unsigned => ScalarKind::Unsigned,
            _ => ScalarKind::Float,
        };
        self.image_formats.iter().copied().find(|&format| holds(format) == kind)
    }

    /// The target, as refusals name it.
    pub(crate) fn target(&self) -> String {
        match self.profile {
            Some(Profile::Desktop(version)) => format!("GLSL {version}"),
            Some(Profile::Es(version)) => format!("GLSL ES {version}"),
            Some(Profile::ShaderModel(model)) => format!("HLSL {}.{}", model / 10, model % 10),
            Some(Profile::Metal(version)) => format!("MSL {}.{}", version / 10, version % 10),
            _ => self.language.to_string(),
        }
    }
}
