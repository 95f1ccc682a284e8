//! Gives memory a type that the target can declare, with every byte where the module put it.
//!
//! [`plan`] declares each variable anew. [`fit`] finds it a type under the target's [`rules`], adding padding, packing
//! vectors and transposing matrices as needed, and accesses go through [`typed`]. Where there is none, or variables
//! that share memory disagree on its type, it is declared as words or bytes and accesses go through [`raw`]. The same
//! machinery gives built-ins their target's types, and WGSL its `atomic<T>`.
//!
//! Afterwards each layout is the one that the target gives its type, each buffer's decorations say how it is accessed,
//! a device address into the middle of something is integer arithmetic, `Offset` is left only on an array of bytes,
//! and `ArrayLength` is gone.

mod cursor;
mod fit;
mod path;
mod plan;
mod raw;
pub mod rules;
mod slang;
mod target;
mod typed;

use spirkit_ir::transform::dead_code;
use spirkit_ir::{Edit, Editor, Function, Inst, Op, Shader};

pub use self::fit::STORED;
use self::path::{Path, accesses_memory};
use self::plan::{Plan, Storage};
pub use self::plan::{SHADER_RECORD, WRAPPED};
pub use self::rules::Rules;
pub use self::target::{Access, Aliasing, AtomicMemory, Buffers, MemoryModel, Untyped};
use crate::emit::Emit;
use crate::refusal::{Result, refuse};

pub fn run(shader: &mut Shader, model: &MemoryModel) -> Result {
    shader.try_edit_each(path::simplify)?;
    let plan = Plan::new(shader, model)?;
    shader.try_edit_each(|editor| {
        editor.try_rewrite_where(
            |editor, inst| accesses_memory(editor.function, inst),
            |editor, _, inst| redirect(editor, inst, &plan, model),
        )
    })?;
    shader.edit_each(super::idioms::fold_transposes);
    // The old pointers name what is no longer there.
    dead_code::run(shader);
    refuse_old_pointers(shader, &plan)?;
    shader.retain_globals(&plan.declared);
    Ok(())
}

/// Every access has been redirected, so a pointer that is left is one that the shader keeps as a value.
fn refuse_old_pointers(shader: &Shader, plan: &Plan) -> Result {
    let is_old =
        |function: &Function, value| function.as_global(value).is_some_and(|it| plan.variables.contains_key(&it));
    let mut origin = None;
    for function in shader.functions.values() {
        function.visit_uses(|value, user| {
            if is_old(function, value) {
                origin = Some(user.map_or(function.origin, |(inst, _)| inst.origin));
            }
        });
    }
    origin.map_or(Ok(()), |origin| refuse("a pointer or a handle that is kept in a variable or returned", origin))
}

fn redirect(editor: &mut Editor, inst: &Inst, plan: &Plan, model: &MemoryModel) -> Result<Edit> {
    let path = Path::of(editor.function, inst.args[0]);
    let variable = path.global(editor.function).and_then(|global| plan.variables.get(&global));
    let (storage, layout, root) = match (variable, plan.addresses.get(&editor.ty(path.root))) {
        (Some(it), _) => (&it.storage, it.original, editor.same_element(path.root, it.declared)),
        (_, Some(_)) if inst.op == Op::ArrayLength => {
            return refuse("the length of an array behind an address", inst.origin);
        }
        (_, Some((storage, original))) => (storage, *original, path.root),
        _ if path.has_offsets() => return refuse("pointer arithmetic outside a buffer", inst.origin),
        _ => return Ok(Edit::Keep),
    };
    let port = match storage {
        _ if inst.op == Op::ArrayLength && model.measures_buffers => raw::Port::Bytes(Untyped::Scalars),
        Storage::Raw(port) => *port,
        Storage::Typed(stored) => {
            let spares_padding = variable.is_some_and(|it| it.is_aliased);
            let start = typed::Typed::new(editor, layout, root, stored, spares_padding);
            let end = path.indices().fold(start, |at, index| cursor::Cursor::step(&at, editor, index));
            return cursor::rewrite(editor, inst, end, model.array_length);
        }
    };
    let end = raw::Raw::new(editor, &path, layout, root, port);
    cursor::rewrite(editor, inst, end, model.array_length)
}
