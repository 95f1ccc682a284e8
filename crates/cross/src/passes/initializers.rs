//! Turns initialisers into stores, except those of private variables that a declaration can carry.
//!
//! A local variable is set just before the statement that first uses it, or not at all if it is overwritten first.
//! Workgroup memory is filled by the first invocation, before a barrier. WGSL does that by itself.

use rustc_hash::FxHashMap;
use spirkit_ir::{MemoryOrder, Op, Pure, Scope, Space, ValueDef};
use spirkit_spirv::{BuiltIn, MemorySemantics};

use crate::Language;
use crate::edit::{Edit, Editor, each_function, edit};
use crate::mentions::{Mentions, Use};
use crate::program::{Program, Result};

pub fn run(program: &mut Program) -> Result<()> {
    each_function(program, initialize_locals)?;
    edit(program, program.shader.entry.function, |editor| editor.prepend(editor.function.body, initialize_globals));
    Ok(())
}

fn initialize_locals(editor: &mut Editor) -> Result<()> {
    let mentions = Mentions::new(&editor.function);
    let mut before: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for local in editor.function.locals.handles() {
        let Some(constant) = editor.function.locals[local].initializer.take() else { continue };
        let statement = match mentions.of(local) {
            Some([]) => continue,
            Some([first, rest @ ..])
                if first.covers(Use::Store) && rest.iter().all(|later| mentions.dominates(first, later)) =>
            {
                continue;
            }
            Some([first, ..]) => Some(first.outermost),
            None => editor.function.blocks[editor.function.body].insts.first().copied(),
        };
        before.entry(statement).or_default().push((local, constant));
    }
    editor.rewrite(|editor, id, _| {
        for (local, constant) in before.remove(&Some(id)).unwrap_or_default() {
            let pointer = editor.function.add_value(editor.function.locals[local].ty, ValueDef::Local(local));
            let value = editor.constant(constant);
            editor.store(pointer, value);
        }
        Ok(Edit::Keep)
    })
}

fn initialize_globals(editor: &mut Editor) {
    let mut shared = Vec::new();
    for global in editor.program.globals.clone() {
        let Some(constant) = editor.program.shader.globals[global].initializer else { continue };
        let (pointer, value) = (editor.global(global), editor.constant(constant));
        let is_zero_aggregate = editor.is_zero(value) && editor.program.is_aggregate(editor.ty(value));
        match (editor.program.space(global), editor.language()) {
            (Some(Space::Workgroup), Language::Wgsl) => {}
            (Some(Space::Workgroup), _) => shared.push((pointer, value)),
            (Some(Space::Private), Language::Glsl | Language::Hlsl) if is_zero_aggregate => {
                editor.store(pointer, value)
            }
            (Some(Space::Private), _) => continue,
            _ => editor.store(pointer, value),
        }
        editor.program.shader.globals[global].initializer = None;
    }
    if shared.is_empty() {
        return;
    }
    let index = editor.load_built_in(BuiltIn::LocalInvocationIndex);
    let is_first = editor.test_against(Pure::IEqual, index, 0);
    let (_, then, _) = editor.branch(is_first);
    editor.append(then, |editor| shared.into_iter().for_each(|(pointer, value)| editor.store(pointer, value)));
    let semantics = MemorySemantics::AcquireRelease | MemorySemantics::WorkgroupMemory;
    let order = MemoryOrder { scope: Scope::Workgroup, semantics };
    editor.effect(Op::Barrier { execution: Some(Scope::Workgroup), order }, &[]);
}
