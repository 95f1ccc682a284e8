//! Source lines and embedded source text.

use spirkit_spirv::{Id, Inst};

use super::Lifter;
use crate::{SourceFile, SourceFileId, SourceLine};

impl<'m> Lifter<'m> {
    /// The line that an instruction makes current, if it is one that does so. Broken debug information is ignored.
    pub(super) fn line(&mut self, inst: Inst<'m>) -> Option<Option<SourceLine>> {
        inst.changes_line().then(|| {
            let (file, line, column) = inst.stated_line()?;
            Some(SourceLine { file: self.source_file(file)?, line, column })
        })
    }

    pub(super) fn source_file(&mut self, name: Id) -> Option<SourceFileId> {
        if let Some(&file) = self.source_files.get(name) {
            return Some(file);
        }
        let source = SourceFile { name: self.module.string(name)?, text: self.module.source_text_of(name) };
        self.spend(source.text.as_ref().map_or(0, |text| text.len() / 64)).ok()?;
        let file = self.shader.sources.push(source);
        self.source_files.insert(name, file);
        Some(file)
    }
}
