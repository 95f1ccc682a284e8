//! What differs between two modules, as text.

use std::collections::HashSet;

use spirkit_reflect::{Change, Fact};
use spirkit_spirv::Inst;
use spirkit_text::{DisassembleOptions, Disassembler, on_one_line};

use crate::{Error, Module};

impl Module {
    /// What differs in `new`, whatever the ids, the names and the order of declarations, functions and blocks. It is
    /// in the style of a unified diff, whose wording may change; `None` if nothing differs. Needs the feature `reflect`.
    ///
    /// ```
    /// let module = |text: &str| spirkit::Module::read(format!("OpCapability Shader\n{text}"));
    /// let old = module("%a = OpTypeInt 32 0\n%b = OpUndef %a")?;
    /// assert_eq!(old.diff(&module("%unused = OpTypeBool\n%c = OpTypeInt 32 0\n%d = OpUndef %c")?), None);
    /// assert!(old.diff(&module("OpCapability Int64")?).unwrap().contains("+ OpCapability Int64"));
    /// # Ok::<(), spirkit::Error>(())
    /// ```
    pub fn diff(&self, new: &Self) -> Option<String> {
        let (old, new) = (&*self.spirv, &*new.spirv);
        let disassemblers = [old, new].map(|module| Disassembler::new(module, &DisassembleOptions::default()));
        let of = |inst: Inst<'_>| &disassemblers[usize::from(!std::ptr::eq(inst.module(), old))];
        let mut text = String::new();
        if old.version() != new.version() {
            text += &format!("@@ header\n- ; Version: {}\n+ ; Version: {}\n", old.version(), new.version());
        }
        for hunk in spirkit_reflect::diff(old, new) {
            let function =
                hunk.function.map(|inst| format!("function {}", of(inst).name(inst.result().unwrap_or_default())));
            text += &format!("@@ {}\n", function.as_deref().unwrap_or("declarations"));
            for change in hunk.changes {
                let (mark, inst) = match change {
                    Change::Kept(inst) => (' ', inst),
                    Change::Removed(inst) => ('-', inst),
                    Change::Added(inst) => ('+', inst),
                };
                text += &format!("{mark} {}\n", on_one_line(of(inst).instruction(inst.index()).trim()));
            }
        }
        Some(text).filter(|text| !text.is_empty())
    }

    /// As [`diff`](Self::diff), but only what the host program would notice: entry points, the resources that they
    /// use with their layouts, inputs and outputs, constants, and what the device must offer. Needs the feature
    /// `reflect`.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](crate::ErrorKind::Unsupported), for an interface of over 262,144 members.
    pub fn diff_interface(&self, new: &Self) -> Result<Option<String>, Error> {
        let facts = |module: &Self| {
            spirkit_reflect::facts(&module.spirv).map_err(|error| Error::refusal(module.locator().reports([error])))
        };
        let (old, new) = (facts(self)?, facts(new)?);
        let mut text = String::new();
        for (mark, own, others) in [('-', &old, &new), ('+', &new, &old)] {
            let others: HashSet<_> = others.iter().map(|fact| &fact.statement).collect();
            for Fact { statement, name } in own.iter().filter(|fact| !others.contains(&fact.statement)) {
                let line = if name.is_empty() { statement.clone() } else { format!("{statement} ({name})") };
                text += &format!("{mark} {}\n", on_one_line(&line));
            }
        }
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}
