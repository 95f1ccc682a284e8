//! Keeps in use the resources that an entry point used, since hosts make their layouts from those.

use std::collections::BTreeSet;

use spirkit_spirv::bindings::Binding;
use spirkit_spirv::edit::Editor;
use spirkit_spirv::{Diagnostic, Id, Inst, InstIndex, Module, Op, StorageClass};

/// Gives each entry point of `written` an unread copy of the pointer to each resource that it used only in `original`.
/// The two have the same ids for their variables and functions.
pub(super) fn keep(original: &Module, written: Module) -> Result<Module, Diagnostic> {
    let (mut editor, mut has_changed) = (Editor::new(&written), false);
    let functions: BTreeSet<Id> = written.entry_points().map(|entry| entry.id(1)).collect();
    for function in functions {
        let Some(start) = written.def(function).and_then(after_variables) else { continue };
        for &id in original.used_variables(function).difference(&written.used_variables(function)) {
            if let Some(variable) = written.def(id)
                && let Some(ty) = variable.result_type()
                && (Binding::of(&written, id).is_some()
                    || variable.value::<StorageClass>(0) == StorageClass::PushConstant)
            {
                editor.before(start, Op::CopyObject, ty, &[id.0]);
                has_changed = true;
            }
        }
    }
    if has_changed { Module::from_words(editor.finish()) } else { Ok(written) }
}

/// The instruction that follows a function's first label and its variables.
fn after_variables(function: Inst<'_>) -> Option<Inst<'_>> {
    let module = function.module();
    let body = (function.index().0..).map_while(|index| module.get(InstIndex(index)));
    let mut body = body.skip_while(|inst| inst.op() != Op::Label);
    let label = body.next()?;
    let block = body.take_while(|inst| !matches!(inst.op(), Op::Label | Op::FunctionEnd));
    let last = block.filter(|inst| inst.op() == Op::Variable).last().unwrap_or(label);
    module.get(InstIndex(last.index().0 + 1))
}
