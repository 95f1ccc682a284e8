//! The shader source that a module's debug instructions point to, indexed on first use.

use std::collections::HashMap;

use crate::{ExtSet, Id, IdMap, Inst, InstIndex, Module, Op, ShaderDebugInfo, SourceLine};

/// The instructions that say something of the source.
#[derive(Clone, Debug)]
pub(crate) struct Sources {
    /// Where the line in force changes, in order: at a line instruction, and after a block.
    line_changes: Vec<InstIndex>,
    /// The instruction that begins each file's text, by the `OpString` of the file's name.
    texts: IdMap<InstIndex>,
    /// That string, by the name in it.
    files: HashMap<String, Id>,
}

impl Sources {
    fn new(module: &Module) -> Self {
        let mut sources = Self { line_changes: Vec::new(), texts: module.id_map(), files: HashMap::new() };
        let mut follows_block = false;
        for inst in module.instructions() {
            if std::mem::replace(&mut follows_block, inst.op().is_terminator()) || inst.changes_line() {
                sources.line_changes.push(inst.index());
            }
            let is_source = inst.op() == Op::Source || inst.debug_info() == Some(ShaderDebugInfo::DebugSource);
            let (file, has_text) = (inst.id(2), inst.operand_count() > 3);
            if is_source && has_text && sources.texts.get(file).is_none() {
                sources.texts.insert(file, inst.index());
                sources.files.entry(module.string(file).unwrap_or_default()).or_insert(file);
            }
        }
        sources
    }
}

impl Inst<'_> {
    /// Which instruction of `NonSemantic.Shader.DebugInfo.100` it is.
    #[inline]
    pub fn debug_info(self) -> Option<ShaderDebugInfo> {
        self.ext_inst().filter(|(set, _)| *set == ExtSet::ShaderDebugInfo).map(|(_, number)| ShaderDebugInfo(number))
    }

    /// Whether it sets or clears the line in force.
    #[inline]
    pub fn changes_line(self) -> bool {
        matches!(self.op(), Op::Line | Op::NoLine)
            || matches!(self.debug_info(), Some(ShaderDebugInfo::DebugLine | ShaderDebugInfo::DebugNoLine))
    }

    /// For `OpLine` and `DebugLine`: the `OpString` of the file's name, the line and the column.
    pub fn stated_line(self) -> Option<(Id, u32, u32)> {
        let number = |n| self.module().constant_bits(self.id(n)).map(|bits| bits as u32);
        let (file, line, column) = match (self.op(), self.debug_info()) {
            (Op::Line, _) => (self.id(0), self.literal(1), self.literal(2)),
            (_, Some(ShaderDebugInfo::DebugLine)) => (self.module().def(self.id(2))?.id(2), number(3)?, number(5)?),
            _ => return None,
        };
        (line > 0).then_some((file, line, column))
    }
}

impl Module {
    fn sources(&self) -> &Sources {
        self.sources.get_or_init(|| Sources::new(self))
    }

    /// The source line of an instruction, from the `OpLine` or `DebugLine` in force there.
    pub fn source_line(&self, index: InstIndex) -> Option<SourceLine> {
        self.get(index)?;
        let changes = &self.sources().line_changes;
        let latest = changes[..changes.partition_point(|&change| change <= index)].last()?;
        let (file, line, column) = self.inst(*latest).stated_line()?;
        Some(SourceLine { file: self.string(file)?, line, column })
    }

    /// The text of the source file named `file`, if `OpSource` or `DebugSource` embeds it.
    pub fn source_text(&self, file: &str) -> Option<String> {
        self.source_text_of(*self.sources().files.get(file)?)
    }

    /// The same, by the `OpString` of the file's name.
    pub fn source_text_of(&self, file: Id) -> Option<String> {
        let first = self.inst(*self.sources().texts.get(file)?);
        let mut text = if first.op() == Op::Source { first.string(3) } else { self.string(first.id(3))? };
        for inst in (first.index().0 + 1..).map_while(|index| self.get(InstIndex(index))) {
            text += &match (inst.op(), inst.debug_info()) {
                (Op::SourceContinued, _) => inst.string(0),
                (_, Some(ShaderDebugInfo::DebugSourceContinued)) => self.string(inst.id(2))?,
                _ => break,
            };
            // One string may be named any number of times, but no real text is longer than its module.
            if text.len() > size_of_val(self.words()) {
                return None;
            }
        }
        // For SPIR-V 1.0 glslang writes its options above the source, and then restarts the numbering.
        match text.split_once("\n#line 1\n") {
            Some((preamble, source)) if preamble.starts_with("// OpModuleProcessed") => Some(source.to_owned()),
            _ => Some(text),
        }
    }

    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Option<String> {
        self.def(id).filter(|inst| inst.op() == Op::String).map(|inst| inst.string(0))
    }
}
