//! Checking a module against the rules.

use spirkit_validate::Options;

use crate::{Error, ErrorKind, Module, TargetEnv};

impl Module {
    /// Checks the module against the rules of SPIR-V and of `env`. [`Validator`] has options. Needs the feature
    /// `validate`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`], with a diagnostic for each independent fault.
    ///
    /// ```
    /// use spirkit::{Module, TargetEnv};
    ///
    /// let module = Module::read("OpCapability Shader\nOpMemoryModel Logical GLSL450")?;
    /// let error = module.validate(TargetEnv::VULKAN_1_3).unwrap_err();
    /// assert_eq!(error.diagnostics()[0].message(), "the module has no entry point");
    /// # Ok::<(), spirkit::Error>(())
    /// ```
    pub fn validate(&self, env: TargetEnv) -> Result<(), Error> {
        Validator::new(env).validate(self)
    }
}

/// [`Module::validate`] with some rules relaxed, as `spirkit val` allows. Needs the feature `validate`.
///
/// ```
/// use spirkit::{Module, Relaxation, TargetEnv, Validator};
///
/// let module = Module::read("OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450")?;
/// Validator::new(TargetEnv::SPIRV_1_6).relax(Relaxation::ScalarBlockLayout).validate(&module)?;
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Validator {
    pub(crate) options: Options,
}

macro_rules! relaxations {
    ($($name:ident $($field:ident).+, $about:literal;)+) => {
        /// A rule that a [`Validator`] can relax, mostly since a Vulkan feature does. Needs the feature `validate`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Relaxation { $(#[doc = $about] $name,)+ }

        impl Relaxation {
            fn apply(self, options: &mut Options) {
                match self { $(Self::$name => options.$($field).+ = true,)+ }
            }
        }
    };
}

relaxations! {
    RelaxedBlockLayout block_layout.relaxed, "`VK_KHR_relaxed_block_layout`, which Vulkan 1.1 and later always have.";
    UniformBufferStandardLayout block_layout.uniform_buffer_standard, "Uniform blocks may use std430.";
    ScalarBlockLayout block_layout.scalar, "Buffers and push constants may use the scalar layout.";
    WorkgroupScalarBlockLayout block_layout.workgroup_scalar, "`Workgroup` blocks may use the scalar layout.";
    AnyBlockLayout block_layout.skip, "Offsets and strides are not checked.";
    LogicalPointers relax_logical_pointer, "Logical pointers may be stored, passed and returned freely.";
    StructStores relax_struct_store, "A structure may be stored to another structure type of the same layout.";
    LocalSizeId allow_local_size_id, "`LocalSizeId` is allowed before Vulkan 1.3, as by `maintenance4`.";
    OffsetTextureOperand allow_offset_texture_operand, "`Offset` is allowed outside gathers, as by `maintenance8`.";
    AnyWidthBitwise allow_any_width_bitwise, "Bit-field operations take integers of any width, as by `maintenance9`.";
    BeforeHlslLegalization before_hlsl_legalization, "What HLSL compilers emit before legalisation is allowed.";
}

impl Validator {
    /// With all the rules of `env`.
    pub fn new(env: TargetEnv) -> Self {
        Self { options: Options::new(env.rules()) }
    }

    /// Relaxes a rule, besides those that are relaxed already.
    pub fn relax(mut self, rule: Relaxation) -> Self {
        rule.apply(&mut self.options);
        self
    }

    /// Checks `module`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`], with a diagnostic for each independent fault.
    pub fn validate(&self, module: &Module) -> Result<(), Error> {
        let errors = spirkit_validate::validate(&module.spirv, &self.options);
        if errors.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::Invalid, module.locator().reports(errors))) }
    }
}
