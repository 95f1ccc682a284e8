//! A module, with the text that it came from.

use std::fmt;
use std::sync::Arc;

use spirkit_report::locate::{InputBody, Locator, Origin};

use crate::{Assembler, Disassembler, Error};

/// What diagnostics call a shader that was given no name.
pub(crate) const UNNAMED: &str = "shader";

/// A SPIR-V module. It keeps the text that it was made from, so that diagnostics can show their lines.
///
/// Each instruction fits the grammar, but the module need not be valid. Cloning is cheap.
///
/// ```
/// let module = spirkit::Module::read("OpCapability Shader\n%1 = OpTypeInt 32 0")?;
/// assert_eq!(module.words().len(), 11);
/// assert!(module.disassemble().contains("%uint = OpTypeInt 32 0"));
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    #[cfg_attr(
        not(any(feature = "compile", feature = "reflect", feature = "translate", feature = "validate")),
        expect(dead_code)
    )]
    pub(crate) spirv: Arc<spirkit_spirv::Module>,
    pub(crate) origin: Arc<Origin>,
    /// What is handed out: `spirv`, less the text and lines of a compiled source, which only diagnostics need.
    pub(crate) binary: Arc<spirkit_spirv::Module>,
    #[cfg_attr(not(feature = "compile"), expect(dead_code))]
    pub(crate) warnings: Vec<spirkit_spirv::Diagnostic>,
    #[cfg_attr(not(feature = "compile"), expect(dead_code))]
    pub(crate) files: Vec<std::path::PathBuf>,
}

impl Module {
    /// Reads SPIR-V in any form: a binary of either byte order, assembly, one of glslang's listings, or text that was
    /// pasted with line numbers and the like. [`Assembler`] has options.
    ///
    /// # Errors
    ///
    /// [`Malformed`](crate::ErrorKind::Malformed), if it is none of these.
    pub fn read(input: impl AsRef<[u8]>) -> Result<Self, Error> {
        Assembler::new().assemble(input)
    }

    /// Reads a binary from its words.
    ///
    /// # Errors
    ///
    /// [`Malformed`](crate::ErrorKind::Malformed), if they are not a header followed by known instructions.
    pub fn from_words(words: impl Into<Vec<u32>>) -> Result<Self, Error> {
        let parsed = spirkit_spirv::Module::from_words(words.into());
        Self::new(Origin { name: UNNAMED.into(), body: InputBody::Binary }, parsed.map_err(|error| vec![error]))
    }

    /// The binary's words, header included, as `vkCreateShaderModule` takes them.
    pub fn words(&self) -> &[u32] {
        self.binary.words()
    }

    /// The binary as a `.spv` file holds it.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.binary.to_bytes()
    }

    /// The module as `spirv-dis` prints it. [`Disassembler`] has options.
    pub fn disassemble(&self) -> String {
        Disassembler::new().disassemble(self)
    }

    /// What was read from `origin`, or the errors with their places in it.
    pub(crate) fn new(
        origin: Origin,
        read: Result<spirkit_spirv::Module, Vec<spirkit_spirv::Diagnostic>>,
    ) -> Result<Self, Error> {
        match read.map(Arc::new) {
            Ok(spirv) => Ok(Self {
                binary: spirv.clone(),
                spirv,
                origin: Arc::new(origin),
                warnings: Vec::new(),
                files: Vec::new(),
            }),
            Err(errors) => Err(Error::refusal(Locator::new(&origin, None).reports(errors))),
        }
    }

    #[cfg(any(feature = "compile", feature = "reflect", feature = "translate", feature = "validate"))]
    pub(crate) fn locator(&self) -> Locator<'_> {
        Locator::new(&self.origin, Some(&self.spirv))
    }

    /// Why the chosen entry point was turned down. If there is none of that name, the fault is the caller's.
    #[cfg(any(feature = "run", feature = "translate"))]
    pub(crate) fn refusal(&self, entry: Option<&str>, why: spirkit_spirv::Diagnostic) -> Error {
        let mut entries = self.spirv.globals().filter(|inst| inst.op() == spirkit_spirv::Op::EntryPoint);
        let reports = self.locator().reports([why]);
        if entry.is_none_or(|name| entries.any(|inst| inst.string(2) == name)) {
            Error::refusal(reports)
        } else {
            Error::new(crate::ErrorKind::Argument, reports)
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("name", &self.origin.name).field("words", &self.words().len()).finish()
    }
}
