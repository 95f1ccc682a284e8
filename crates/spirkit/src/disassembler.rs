//! Printing a module as assembly.

use spirkit_text::DisassembleOptions;

use crate::Module;

/// [`Module::disassemble`] with options, as `spirkit dis` has them.
///
/// ```
/// use spirkit::{Disassembler, Module};
///
/// let module = Module::read("%a = OpTypeFloat 32  %b = OpConstant %a 0.5")?;
/// let text = Disassembler::new().header(false).indent(false).disassemble(&module);
/// assert_eq!(text, "%float = OpTypeFloat 32\n%float_0_5 = OpConstant %float 0.5\n");
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Disassembler {
    options: DisassembleOptions,
}

impl Disassembler {
    /// With the defaults of `spirv-dis`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses whether the text starts with the module's header, as comments. By default it does.
    pub fn header(mut self, header: bool) -> Self {
        self.options.header = header;
        self
    }

    /// Chooses whether opcodes are lined up. By default they are.
    pub fn indent(mut self, indent: bool) -> Self {
        self.options.indent = indent;
        self
    }

    /// Chooses whether ids are numbers. By default they are named after their `OpName`, type or value.
    pub fn raw_ids(mut self, raw: bool) -> Self {
        self.options.friendly_names = !raw;
        self
    }

    /// Chooses whether sections get headings, and each id its decorations beside it. By default they do not.
    pub fn comments(mut self, comments: bool) -> Self {
        self.options.comments = comments;
        self
    }

    /// The module as assembly. Bytes of its strings that are not UTF-8 become U+FFFD.
    pub fn disassemble(&self, module: &Module) -> String {
        spirkit_text::disassemble(&module.binary, &self.options)
    }
}
