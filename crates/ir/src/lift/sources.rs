//! Source lines and embedded source text.

use spirkit_spirv::{ExtSet, Id, IdMap, Inst, InstIndex, Module, Op, ShaderDebugInfo};

use super::Lifter;
use crate::{SourceFile, SourceFileId, SourceLine};

/// Both tables are keyed by the `OpString` that names a file.
pub(super) struct Sources<'m> {
    /// The `OpSource` or `DebugSource` that holds its text.
    texts: IdMap<Inst<'m>>,
    files: IdMap<SourceFileId>,
}

impl<'m> Sources<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut texts = module.id_map();
        for inst in module.globals() {
            let is_source = inst.op() == Op::Source || debug_instruction(inst) == Some(ShaderDebugInfo::DebugSource);
            if is_source && inst.operand_count() > 3 {
                texts.insert(inst.id(2), inst);
            }
        }
        Self { texts, files: module.id_map() }
    }
}

fn debug_instruction(inst: Inst<'_>) -> Option<ShaderDebugInfo> {
    inst.ext_inst().filter(|&(set, _)| set == ExtSet::ShaderDebugInfo).map(|(_, number)| ShaderDebugInfo(number))
}

/// Whether it sets or clears the current line.
pub(super) fn is_line(inst: Inst<'_>) -> bool {
    matches!(inst.op(), Op::Line | Op::NoLine)
        || matches!(debug_instruction(inst), Some(ShaderDebugInfo::DebugLine | ShaderDebugInfo::DebugNoLine))
}

impl<'m> Lifter<'m> {
    /// The line that an instruction makes current, if it is one that does so. Broken debug information is ignored.
    pub(super) fn line(&mut self, inst: Inst<'m>) -> Option<Option<SourceLine>> {
        is_line(inst).then(|| {
            let module = self.module;
            let number = |operand| module.constant_bits(inst.id(operand)).map(|bits| bits as u32);
            let (file, line, column) = match inst.op() {
                Op::Line => (inst.id(0), inst.literal(1), inst.literal(2)),
                _ => (module.def(inst.id(2))?.id(2), number(3)?, number(5)?),
            };
            Some(SourceLine { file: self.source_file(file)?, line, column }).filter(|_| line > 0)
        })
    }

    fn source_file(&mut self, name: Id) -> Option<SourceFileId> {
        if let Some(&file) = self.sources.files.get(name) {
            return Some(file);
        }
        let source = SourceFile { name: string(self.module, name)?, text: self.source_text(name) };
        let file = self.shader.sources.push(source);
        self.sources.files.insert(name, file);
        Some(file)
    }

    fn source_text(&mut self, name: Id) -> Option<String> {
        let (module, first) = (self.module, *self.sources.texts.get(name)?);
        let mut text = if first.op() == Op::Source { first.string(3) } else { string(module, first.id(3))? };
        for next in (first.index().0 + 1..).map_while(|index| module.get(InstIndex(index))) {
            match (next.op(), debug_instruction(next)) {
                (Op::SourceContinued, _) => text += &next.string(0),
                (_, Some(ShaderDebugInfo::DebugSourceContinued)) => text += &string(module, next.id(2))?,
                _ => break,
            }
            // One string may be named any number of times.
            if text.len() > 4 * module.words().len() {
                return None;
            }
        }
        self.spend(text.len() / 64).ok()?;
        // For SPIR-V 1.0 glslang writes its options above the source, and then restarts the numbering.
        match text.split_once("\n#line 1\n") {
            Some((preamble, source)) if preamble.starts_with("// OpModuleProcessed") => Some(source.to_owned()),
            _ => Some(text),
        }
    }
}

pub(super) fn string(module: &Module, id: Id) -> Option<String> {
    module.def(id).filter(|inst| inst.op() == Op::String).map(|inst| inst.string(0))
}
