//! Turns initialisers into stores, except those of private variables that a declaration can carry.
//!
//! Workgroup memory is filled by the first invocation, before a barrier. WGSL does that by itself.

use spirkit_ir::{Decorations, Global, GlobalId, MemoryOrder, Op, Pure, Scalar, Scope, Space, ValueDef};
use spirkit_spirv::{BuiltIn, MemorySemantics};

use crate::Language;
use crate::edit::{Editor, edit};
use crate::program::Program;

pub fn run(program: &mut Program) {
    for id in program.shader.functions.handles() {
        edit(program, id, |editor| {
            editor.prepend(editor.function.body, |editor| {
                if id == editor.program.shader.entry.function {
                    initialize_globals(editor);
                }
                for local in editor.function.locals.handles() {
                    if let Some(constant) = editor.function.locals[local].initializer.take() {
                        let pointer = editor.value(editor.function.locals[local].ty, ValueDef::Local(local));
                        let value = editor.constant(constant);
                        editor.store(pointer, value);
                    }
                }
            });
        });
    }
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
    let index = invocation_index(editor);
    let index = editor.global(index);
    let index = editor.load(index);
    let zero = editor.splat(editor.ty(index), 0);
    let is_first = editor.test(Pure::IEqual, &[index, zero]);
    let (_, then, _) = editor.branch(is_first);
    editor.append(then, |editor| shared.into_iter().for_each(|(pointer, value)| editor.store(pointer, value)));
    let semantics = MemorySemantics::AcquireRelease | MemorySemantics::WorkgroupMemory;
    let order = MemoryOrder { scope: Scope::Workgroup, semantics };
    editor.effect(Op::Barrier { execution: Some(Scope::Workgroup), order }, &[]);
}

fn invocation_index(editor: &mut Editor) -> GlobalId {
    let (program, built_in) = (&mut *editor.program, Some(BuiltIn::LocalInvocationIndex));
    if let Some(&global) = program.globals.iter().find(|&&global| program.shader.globals[global].built_in == built_in) {
        return global;
    }
    let uint = program.numeric(Scalar::U32, 1);
    let (ty, decorations, origin) = (program.pointer(Space::Input, uint), Decorations::default(), editor.origin);
    let global = Global { name: None, ty, binding: None, built_in, initializer: None, decorations, used: true, origin };
    let global = program.shader.globals.push(global);
    program.globals.push(global);
    global
}
