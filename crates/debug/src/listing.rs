//! The text that a module is debugged in: its source, its assembly, or a disassembly.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use spirkit_ir::SourceFile;
use spirkit_report::locate::{InputBody, Origin};
use spirkit_spirv::input::read_file;
use spirkit_spirv::{Id, Module};
use spirkit_text::{AssembleOptions, DisassembleOptions};

use crate::dialect::Dialect;

pub(crate) struct Listing {
    pub module: Arc<Module>,
    /// `None` where the module's own lines are used.
    pub assembly: Option<Assembly>,
    /// Whether its source may have been edited since it was compiled.
    is_prebuilt: bool,
}

/// A module as text, in which each instruction is a statement and each result a variable.
pub(crate) struct Assembly {
    pub file: String,
    pub text: String,
    /// Whether the user has it as a file.
    pub is_given: bool,
    /// By instruction.
    pub lines: Vec<u32>,
    /// As the text spells them, with their `%`.
    pub names: HashMap<Id, String>,
}

impl Listing {
    pub fn new(origin: &Origin, module: Arc<Module>) -> Self {
        let has_places = module.instructions().next().is_some_and(|inst| inst.place().is_some());
        let assembly = match &origin.body {
            InputBody::Source(_) => None,
            InputBody::Text(text) if has_places => Some(Assembly::new(origin.name.clone(), text, &module, &module)),
            _ if has_source(&module) => None,
            _ => Some(Assembly::disassembled(&origin.name, &module)),
        };
        Self { module, assembly, is_prebuilt: !matches!(origin.body, InputBody::Source(_)) }
    }

    /// Whether the user's file of this name is what the module's lines refer to.
    pub fn is_on_disk(&self, source: &SourceFile) -> bool {
        let path = Path::new(&source.name);
        match (&self.assembly, &source.text) {
            _ if !path.is_file() => false,
            (Some(assembly), _) => assembly.is_given,
            (None, Some(text)) if self.is_prebuilt => {
                let bytes = read_file(path);
                bytes.is_ok_and(|bytes| spirkit_source::decode(&bytes).lines().eq(text.lines()))
            }
            (None, _) => true,
        }
    }

    pub fn dialect(&self) -> Dialect {
        if self.assembly.is_some() { Dialect::Assembly } else { Dialect::of(&self.module) }
    }
}

/// Whether it has lines, and their text can be shown.
fn has_source(module: &Module) -> bool {
    let Some((file, ..)) = module.instructions().find_map(|inst| inst.stated_line()) else { return false };
    module.source_text_of(file).is_some() || module.string(file).is_some_and(|name| Path::new(&name).is_file())
}

impl Assembly {
    /// `placed` has the instructions of `module`, with their places in the text.
    fn new(file: String, text: &[u8], module: &Module, placed: &Module) -> Self {
        let breaks: Vec<usize> = (0..text.len()).filter(|&at| text[at] == b'\n').collect();
        let (mut lines, mut names) = (Vec::new(), HashMap::new());
        for (inst, placed) in module.instructions().zip(placed.instructions()) {
            let span = placed.place().map(|place| place.span).unwrap_or_default();
            lines.push(1 + breaks.partition_point(|&at| at < span.start as usize) as u32);
            if let Some(id) = inst.result() {
                let written = text.get(span.range()).unwrap_or_default();
                let head = written.split(|&byte| byte.is_ascii_whitespace() || byte == b'=').next().unwrap_or_default();
                let name =
                    if head.starts_with(b"%") { String::from_utf8_lossy(head).into() } else { format!("%{}", id.0) };
                names.insert(id, name);
            }
        }
        Self { file, text: String::from_utf8_lossy(text).into(), is_given: true, lines, names }
    }

    /// The text is what `spirkit dis` prints. Assembling it again tells where each instruction stands.
    fn disassembled(name: &str, module: &Module) -> Self {
        let text = spirkit_text::disassemble(module, &DisassembleOptions::default());
        let placed = spirkit_text::assemble(&text, &AssembleOptions::default()).and_then(|words| words.into_module());
        let assembly = Self::new(format!("{name}.spvasm"), text.as_bytes(), module, placed.as_ref().unwrap_or(module));
        Self { is_given: false, ..assembly }
    }
}
