//! Reading SPIR-V in any form.

use spirkit_report::locate::{InputBody, Origin};
use spirkit_spirv::binary;
use spirkit_text::AssembleOptions;

use crate::module::UNNAMED;
use crate::{Error, Module, TargetEnv};

/// [`Module::read`] with options, as `spirkit as` has them.
///
/// ```
/// use spirkit::{Assembler, TargetEnv};
///
/// let assembler = Assembler::new().name("types.spvasm").target_env(TargetEnv::VULKAN_1_1);
/// assert_eq!(assembler.assemble("OpCapability Shader")?.words()[1], 0x0001_0300);
///
/// let error = assembler.assemble("OpCapability Shader\nOpCapability Int65").unwrap_err();
/// assert_eq!(error.location().unwrap().to_string(), "types.spvasm:2");
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Assembler {
    name: Option<String>,
    options: AssembleOptions,
}

impl Assembler {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what diagnostics call the input; `shader` by default.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Sets the version of a module that is read from assembly. By default a `; Version: 1.3` comment at the top
    /// sets it, or else it is the latest.
    pub fn target_env(mut self, env: TargetEnv) -> Self {
        self.options.target_env = Some(env.rules());
        self
    }

    /// Chooses whether `%17` becomes id 17. By default ids are numbered as they appear.
    pub fn preserve_numeric_ids(mut self, preserve: bool) -> Self {
        self.options.preserve_numeric_ids = preserve;
        self
    }

    /// Reads `input`, which may be anything that [`Module::read`] takes.
    ///
    /// # Errors
    ///
    /// [`Malformed`](crate::ErrorKind::Malformed), if it is not SPIR-V.
    pub fn assemble(&self, input: impl AsRef<[u8]>) -> Result<Module, Error> {
        let input = input.as_ref();
        let module = spirkit_text::read(input, &self.options).and_then(|read| read.assembled.into_module());
        let body = if binary::is_binary(input) {
            InputBody::Binary
        } else {
            InputBody::Text(spirkit_text::decode(input.into()))
        };
        let name = self.name.as_deref().unwrap_or(UNNAMED).into();
        Module::new(Origin { name, body }, module.map_err(|error| vec![error]))
    }
}
