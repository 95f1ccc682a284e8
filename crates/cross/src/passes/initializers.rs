//! Turns initialisers into stores, except those of private variables that a declaration can carry.
//!
//! A local variable is set just before the statement that first uses it, or not at all if it is overwritten first.
//! Workgroup memory is filled by the first invocation, before a barrier.

use rustc_hash::FxHashMap;
use spirkit_ir::mentions::{Mentions, Use};
use spirkit_ir::{Edit, Editor, MemoryOrder, Op, Pure, Scope, Shader, Space, ValueDef};
use spirkit_spirv::{BuiltIn, MemorySemantics};

use crate::emit::Emit;

/// What a target's declarations can do.
#[derive(Clone, Copy)]
pub struct Declarations {
    pub zeroes_workgroup_memory: bool,
    /// Whether an aggregate of zeros can be written without listing them.
    pub has_short_zeros: bool,
}

pub fn run(shader: &mut Shader, target: Declarations) {
    shader.edit_each(initialize_locals);
    shader.edit(shader.entry.function, |editor| {
        editor.prepend(editor.function.body, |editor| initialize_globals(editor, target))
    });
}

/// For a compiler that rejects the use of an undefined value: zeroes each variable that is read but never written.
///
/// If it `minds_parts` that are not set, each small variable is zeroed too, unless it is first set as a whole, either
/// before all else or in several places.
pub fn zero_unwritten(editor: &mut Editor, minds_parts: bool) {
    const MOST_BYTES: u32 = 256;
    let mentions = Mentions::new(editor.function);
    for (local, all) in mentions.iter() {
        let Some((_, layout)) = editor.shader.pointee(editor.function.locals[local].ty) else { continue };
        let is_set_first = |later| mentions.dominates(&all[0], later);
        let is_set = all[0].covers(Use::Store)
            && (all[1..].iter().any(|it| it.covers(Use::Store)) || all.iter().all(is_set_first));
        let may_be_partly_set = minds_parts && editor.shader.layouts[layout].size <= MOST_BYTES && !is_set;
        if may_be_partly_set || all.iter().all(|mention| mention.kind == Use::Load) {
            let zero = editor.shader.zero(editor.shader.layouts[layout].ty);
            editor.function.locals[local].initializer.get_or_insert(zero);
        }
    }
}

fn initialize_locals(editor: &mut Editor) {
    let mentions = Mentions::of_locals(editor.function, |local| editor.function.locals[local].initializer.is_some());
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
    if before.is_empty() {
        return;
    }
    editor.rewrite(|editor, id, _| {
        for (local, constant) in before.remove(&Some(id)).unwrap_or_default() {
            let pointer = editor.function.add_value(editor.function.locals[local].ty, ValueDef::Local(local));
            let value = editor.constant(constant);
            editor.store(pointer, value);
        }
        Edit::Keep
    });
}

fn initialize_globals(editor: &mut Editor, target: Declarations) {
    let mut shared = Vec::new();
    for global in editor.shader.globals.handles() {
        let Some(constant) = editor.shader.globals[global].initializer else { continue };
        let (pointer, value) = (editor.global(global), editor.constant(constant));
        let is_zero_aggregate = editor.is_zero(value) && editor.shader.is_aggregate(editor.ty(value));
        match editor.shader.space(global) {
            Some(Space::Workgroup) if target.zeroes_workgroup_memory => {}
            Some(Space::Workgroup) => shared.push((pointer, value)),
            Some(Space::Private) if target.has_short_zeros || !is_zero_aggregate => continue,
            _ => editor.store(pointer, value),
        }
        editor.shader.globals[global].initializer = None;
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
