//! Translation to GLSL, HLSL, MSL and WGSL. Needs the feature `translate`.
//!
//! ```
//! use spirkit::translate::{Language, Profile, Translator};
//!
//! let module = spirkit::Module::read(
//!     r#"OpCapability Shader
//!     OpMemoryModel Logical GLSL450
//!     OpEntryPoint GLCompute %main "main"
//!     OpExecutionMode %main LocalSize 64 1 1
//!     %void = OpTypeVoid
//!     %function = OpTypeFunction %void
//!     %main = OpFunction %void None %function
//!     %start = OpLabel
//!     OpReturn
//!     OpFunctionEnd"#,
//! )?;
//!
//! assert!(module.translate(Language::Hlsl)?.text.contains("[numthreads(64, 1, 1)]"));
//! let for_phones = Translator::new(Language::Glsl).profile(Profile::Es310).translate(&module)?;
//! assert!(for_phones.text.starts_with("#version 310 es"));
//! # Ok::<(), spirkit::Error>(())
//! ```

mod translation;

use spirkit_cross as cross;

pub use self::translation::{Binding, Constant, Resource, ResourceKind, SetBy, Slot, Translation};
use crate::{Error, ErrorKind, Module};

impl Module {
    /// [Translates](crate::translate) the only entry point, or else the only compute one. [`Translator`] has options.
    /// Needs the feature `translate`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] for what spirkit does not write in the language, and [`ErrorKind::Malformed`].
    pub fn translate(&self, language: Language) -> Result<Translation, Error> {
        Translator::new(language).translate(self)
    }
}

/// A language to translate to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// GLSL, for Vulkan or in another [`Profile`].
    Glsl,
    /// HLSL, for Shader Model 6.0 or in another [`Profile`].
    Hlsl,
    /// The Metal Shading Language.
    Msl,
    /// WebGPU's shading language.
    Wgsl,
}

/// The API or the compiler that a language is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// GLSL for Vulkan.
    Vulkan,
    /// GLSL for OpenGL 4.3.
    Gl430,
    /// GLSL for OpenGL 4.4.
    Gl440,
    /// GLSL for OpenGL 4.5.
    Gl450,
    /// GLSL for OpenGL 4.6.
    Gl460,
    /// GLSL for OpenGL ES 3.1.
    Es310,
    /// GLSL for OpenGL ES 3.2.
    Es320,
    /// HLSL with what DXC compiles and glslang does not, such as 64-bit types and device addresses.
    Dxc,
    /// WGSL with subgroups as the standard has them, for browsers and Tint.
    WebGpu,
    /// WGSL with subgroups as naga has them, for wgpu.
    Naga,
    /// GLSL for OpenGL 3.3.
    Gl330,
    /// GLSL for OpenGL ES 3.0 and WebGL 2.
    Es300,
    /// HLSL for Shader Model 5.0, as FXC compiles it.
    Sm50,
    /// HLSL for Shader Model 6.0, as DXC compiles it.
    Sm60,
    /// HLSL for Shader Model 6.1, as DXC compiles it.
    Sm61,
    /// HLSL for Shader Model 6.2, as DXC compiles it.
    Sm62,
    /// HLSL for Shader Model 6.3, as DXC compiles it.
    Sm63,
    /// HLSL for Shader Model 6.4, as DXC compiles it.
    Sm64,
    /// HLSL for Shader Model 6.5, as DXC compiles it.
    Sm65,
    /// HLSL for Shader Model 6.6, as DXC compiles it.
    Sm66,
    /// HLSL for Shader Model 6.7, as DXC compiles it.
    Sm67,
    /// HLSL for Shader Model 6.8, as DXC compiles it.
    Sm68,
    /// MSL for Metal 2.2.
    Msl22,
    /// MSL for Metal 2.3.
    Msl23,
    /// MSL for Metal 2.4.
    Msl24,
    /// MSL for Metal 3.0.
    Msl30,
    /// MSL for Metal 3.1.
    Msl31,
    /// MSL for Metal 3.2.
    Msl32,
}

/// [`Module::translate`] with options, as `spirkit cross` has them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Translator {
    pub(crate) options: cross::Options,
    pub(crate) image_formats: Vec<String>,
}

impl Translator {
    /// With the defaults for `language`.
    pub fn new(language: Language) -> Self {
        let language = match language {
            Language::Glsl => cross::Language::Glsl,
            Language::Hlsl => cross::Language::Hlsl,
            Language::Msl => cross::Language::Msl,
            Language::Wgsl => cross::Language::Wgsl,
        };
        Self { options: cross::Options::new(language), image_formats: Vec::new() }
    }

    /// Chooses the entry point, where there are several.
    pub fn entry(mut self, name: impl Into<String>) -> Self {
        self.options.entry = Some(name.into());
        self
    }

    /// Chooses one of the language's profiles. Without one: GLSL for Vulkan, HLSL that both DXC and glslang compile,
    /// the oldest Metal that will do, and WGSL that both Tint and naga compile.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.options.profile = Some(match profile {
            Profile::Vulkan => cross::Profile::Vulkan,
            Profile::Gl430 => cross::Profile::Desktop(430),
            Profile::Gl440 => cross::Profile::Desktop(440),
            Profile::Gl450 => cross::Profile::Desktop(450),
            Profile::Gl460 => cross::Profile::Desktop(460),
            Profile::Es310 => cross::Profile::Es(310),
            Profile::Es320 => cross::Profile::Es(320),
            Profile::Dxc => cross::Profile::Dxc,
            Profile::WebGpu => cross::Profile::WebGpu,
            Profile::Naga => cross::Profile::Naga,
            Profile::Gl330 => cross::Profile::Desktop(330),
            Profile::Es300 => cross::Profile::Es(300),
            Profile::Sm50 => cross::Profile::ShaderModel(50),
            Profile::Sm60 => cross::Profile::ShaderModel(60),
            Profile::Sm61 => cross::Profile::ShaderModel(61),
            Profile::Sm62 => cross::Profile::ShaderModel(62),
            Profile::Sm63 => cross::Profile::ShaderModel(63),
            Profile::Sm64 => cross::Profile::ShaderModel(64),
            Profile::Sm65 => cross::Profile::ShaderModel(65),
            Profile::Sm66 => cross::Profile::ShaderModel(66),
            Profile::Sm67 => cross::Profile::ShaderModel(67),
            Profile::Sm68 => cross::Profile::ShaderModel(68),
            Profile::Msl22 => cross::Profile::Metal(22),
            Profile::Msl23 => cross::Profile::Metal(23),
            Profile::Msl24 => cross::Profile::Metal(24),
            Profile::Msl30 => cross::Profile::Metal(30),
            Profile::Msl31 => cross::Profile::Metal(31),
            Profile::Msl32 => cross::Profile::Metal(32),
        });
        self
    }

    /// Moves a resource. The others keep their numbers where the language allows.
    pub fn remap(mut self, from: Binding, to: Slot) -> Self {
        let from = match from {
            Binding::Descriptor { set, binding } => cross::Source::Binding { set, binding },
            Binding::PushConstants => cross::Source::PushConstants,
        };
        self.options.remap.push((from, cross::Slot { group: to.group, index: to.index }));
        self
    }

    /// Negates the y of a vertex's position.
    pub fn flip_y(mut self, flip: bool) -> Self {
        self.options.flip_y = flip;
        self
    }

    /// Moves a vertex's depth from Vulkan's range of 0 to w to OpenGL's of -w to w.
    pub fn symmetric_depth(mut self, symmetric: bool) -> Self {
        self.options.symmetric_depth = symmetric;
        self
    }

    /// Has the host pass the base vertex and instance as [`ResourceKind::DrawBases`], where the language lacks them.
    pub fn draw_bases(mut self, pass: bool) -> Self {
        self.options.draw_bases = pass;
        self
    }

    /// In HLSL, gives the vertex input at `location` a semantic other than `TEXCOORD` and its location.
    pub fn semantic(mut self, location: u32, name: impl Into<String>) -> Self {
        self.options.semantics.push((location, name.into()));
        self
    }

    /// Fixes a specialisation constant at these bits, which are a float's own for a float. All the others are then
    /// fixed at their defaults.
    pub fn constant(mut self, spec_id: u32, bits: u64) -> Self {
        let fixed = self.options.specialization.get_or_insert_default();
        fixed.retain(|&(id, _)| id != spec_id);
        fixed.push((spec_id, bits));
        self
    }

    /// Gives a format, as GLSL names it, to the storage images that declare none and hold its kind of number.
    pub fn image_format(mut self, name: impl Into<String>) -> Self {
        self.image_formats.push(name.into());
        self
    }

    /// In MSL, makes each descriptor set an argument buffer.
    pub fn argument_buffers(mut self, enable: bool) -> Self {
        self.options.argument_buffers = enable;
        self
    }

    /// Translates `module`.
    ///
    /// # Errors
    ///
    /// Those of [`Module::translate`], and [`ErrorKind::Argument`] for an option of another language, an unknown
    /// image format, or a resource or a constant that the module does not have.
    pub fn translate(&self, module: &Module) -> Result<Translation, Error> {
        Ok(self.translate_together(&[module])?.remove(0))
    }

    /// Translates the stages of one program, so that their bindings and varyings agree.
    ///
    /// # Errors
    ///
    /// Those of [`translate`](Self::translate).
    pub fn translate_together(&self, modules: &[&Module]) -> Result<Vec<Translation>, Error> {
        let misuse = |message| Error::plain(ErrorKind::Argument, message);
        let mut options = self.options.clone();
        for name in &self.image_formats {
            options.image_formats.push(cross::image_format(name).map_err(|why| misuse(format!("`{name}`: {why}")))?);
        }
        options.check().map_err(misuse)?;
        let stages: Vec<_> = modules.iter().map(|module| (&*module.spirv, &options)).collect();
        cross::check_constants(&stages).map_err(misuse)?;
        let translations = cross::translate_together(&stages)
            .map_err(|(at, error)| modules[at].refusal(self.options.entry.as_deref(), *error))?;
        cross::check_moves(&translations, &self.options).map_err(misuse)?;
        Ok(translations.into_iter().zip(modules).map(|(it, module)| Translation::new(it, module)).collect())
    }
}
