//! The shader source that a module's debug instructions point to.

use crate::{ExtSet, Id, Inst, InstIndex, Module, Op, ShaderDebugInfo, SourceLine};

fn debug_instruction(inst: Inst<'_>) -> Option<ShaderDebugInfo> {
    inst.ext_inst().filter(|(set, _)| *set == ExtSet::ShaderDebugInfo).map(|(_, number)| ShaderDebugInfo(number))
}

impl Module {
    /// The source line of an instruction, from the `OpLine` or `DebugLine` in force there. It searches the block.
    pub fn source_line(&self, index: InstIndex) -> Option<SourceLine> {
        for inst in (0..=index.0).rev().map_while(|earlier| self.get(InstIndex(earlier))) {
            let (file, line, column) = match (inst.op(), debug_instruction(inst)) {
                (Op::Line, _) => (inst.id(0), inst.literal(1), inst.literal(2)),
                (_, Some(ShaderDebugInfo::DebugLine)) => {
                    let number = |n| self.constant_bits(inst.id(n)).map(|bits| bits as u32);
                    (self.def(inst.id(2))?.id(2), number(3)?, number(5)?)
                }
                (Op::NoLine, _) | (_, Some(ShaderDebugInfo::DebugNoLine)) => return None,
                (op, _) if op.is_terminator() && inst.index() != index => return None,
                _ => continue,
            };
            return Some(SourceLine { file: self.string(file)?, line, column }).filter(|_| line > 0);
        }
        None
    }

    /// The text of the source file named `file`, if `OpSource` or `DebugSource` embeds it.
    pub fn source_text(&self, file: &str) -> Option<String> {
        let names = |id| self.string(id).is_some_and(|name| name == file);
        let mut text: Option<String> = None;
        for inst in self.globals() {
            match (&mut text, inst.op(), debug_instruction(inst)) {
                (None, Op::Source, _) if inst.operand_count() > 3 && names(inst.id(2)) => text = Some(inst.string(3)),
                (None, _, Some(ShaderDebugInfo::DebugSource)) if names(inst.id(2)) => text = self.string(inst.id(3)),
                (None, ..) => {}
                (Some(text), Op::SourceContinued, _) => *text += &inst.string(0),
                (Some(text), _, Some(ShaderDebugInfo::DebugSourceContinued)) => *text += &self.string(inst.id(2))?,
                (Some(_), ..) => break,
            }
        }
        // glslang puts its options in front of the source, as comments that end with this directive.
        let text = text?;
        match text.split_once("#line 1\n") {
            Some((before, source)) if before.lines().all(|line| line.starts_with("// Op")) => Some(source.to_owned()),
            _ => Some(text),
        }
    }

    /// The text of an `OpString`.
    pub fn string(&self, id: Id) -> Option<String> {
        self.def(id).filter(|inst| inst.op() == Op::String).map(|inst| inst.string(0))
    }
}
