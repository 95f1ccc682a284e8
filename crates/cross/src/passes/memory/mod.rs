//! Gives memory a type that the target can declare, with every byte where the module put it.
//!
//! [`fit`] finds a declaration under the target's [`rules`], adding padding, packing vectors and transposing matrices
//! as needed, and accesses go through [`typed`]. Where there is none, or variables that share memory disagree on its
//! type, the memory is declared as words or bytes and accesses go through [`raw`]. The same machinery gives built-ins
//! their target's types, and WGSL its `atomic<T>`.
//!
//! Afterwards a device address into the middle of something is integer arithmetic, and `Offset` is left only as a
//! byte offset into a buffer that [`is_bytes`](Buffer::is_bytes). `ArrayLength` takes the array itself, or a whole
//! buffer, whose size in bytes it gives.

mod fit;
mod place;
mod plan;
mod raw;
mod rules;
mod typed;

use spirkit_ir::{CooperativeOp, GlobalId, Inst, Op, Scalar, Space, TypeId, Value, ValueDef};

use self::place::{Place, accessed_pointer};
use self::plan::{Plan, Storage};
pub use self::rules::Rules;
pub use self::typed::relaxed;
use crate::Language;
use crate::edit::{Edit, Editor, each_function};
use crate::program::{Program, Result, refuse};

/// What Tint calls the one member of a block that only wraps a variable.
pub const WRAPPED: &str = "inner";

/// How a buffer, or what lies behind a device address, is declared.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// A struct, except in MSL and WGSL.
    pub ty: TypeId,
    pub rules: Rules,
    /// What GLSL must say of each member.
    pub members: Vec<BlockMember>,
    pub access: Access,
    /// Whether it has no type, and is read at byte offsets.
    pub is_bytes: bool,
    /// Behind an address, the size of its largest scalar, to which any valid address of it is aligned.
    pub alignment: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockMember {
    /// Where the rules alone would put it elsewhere.
    pub offset: Option<u32>,
    pub row_major: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
    pub coherent: bool,
    pub volatile: bool,
    pub restrict: bool,
    /// Whether a variable of another type shares it, so that its padding may be in use.
    pub aliased: bool,
}

/// A type of the target that the IR lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    /// WGSL's `atomic<T>`, reached only by `Atomic`.
    Atomic(Scalar),
    /// MSL's packed form of this vector type. `Recast` unpacks it, and a store packs.
    Packed(TypeId),
}

pub fn run(program: &mut Program) -> Result<()> {
    each_function(program, place::simplify)?;
    let plan = Plan::new(program)?;
    each_function(program, |editor| {
        editor.rewrite(|editor, _, inst| {
            let Some(pointer) = accessed_pointer(inst) else { return Ok(Edit::Keep) };
            let place = Place::of(&editor.function, pointer);
            let global = place.global(&editor.function).and_then(|global| plan.globals.get(&global));
            let (storage, root) = match (global, editor.program.shader.pointee(editor.ty(place.root))) {
                (Some((storage, declared)), _) => (storage, redeclared_root(editor, place.root, *declared)),
                (_, Some((Space::Physical, _))) if inst.op == Op::ArrayLength => {
                    return refuse("the length of an array behind an address", inst.origin);
                }
                (_, Some((Space::Physical, layout))) => (&plan.references[&layout], place.root),
                _ if place.has_offsets() => return refuse("pointer arithmetic outside a buffer", inst.origin),
                _ => return Ok(Edit::Keep),
            };
            let port = match storage {
                // Metal knows no array's length. The host passes each buffer's size.
                _ if inst.op == Op::ArrayLength && editor.language() == Language::Msl => raw::Port::Bytes,
                Storage::Raw(port) => *port,
                Storage::Typed(stored) => {
                    let buffer = global.and_then(|(_, declared)| editor.program.buffers.get(declared));
                    let spares_padding = buffer.is_some_and(|buffer| buffer.access.aliased);
                    let start = typed::Cursor::new(editor, place.root, root, stored, spares_padding);
                    let cursor = place.indices().fold(start, |cursor, index| cursor.step(editor, index));
                    return rewrite(editor, inst, cursor);
                }
            };
            let cursor = raw::Cursor::new(editor, &place, root, port);
            rewrite(editor, inst, cursor)
        })
    })
}

/// A place in memory, as the module sees it and as the target reaches it.
trait Reach: Sized {
    /// Its type in the module.
    fn ty(&self, editor: &Editor) -> TypeId;
    fn step(&self, editor: &mut Editor, index: Value) -> Self;
    /// Its value, if it need not be put together from its parts.
    fn load_whole(&self, editor: &mut Editor, load: &Op) -> Option<Value>;
    /// Whether it could be stored without being taken apart.
    fn store_whole(&self, editor: &mut Editor, store: &Op, value: Value) -> bool;
    /// A pointer, for an instruction that needs the real thing.
    fn pointer(&self, editor: &mut Editor, user: &Op) -> Result<Value>;
    /// The length of the runtime array that ends this block.
    fn array_length(&self, editor: &mut Editor) -> Value;
}

/// A global, or one of its descriptors, with the type that it now has.
fn redeclared_root(editor: &mut Editor, root: Value, global: GlobalId) -> Value {
    let new = editor.global(global);
    let ValueDef::Result(descriptor) = editor.function.values[root].def else { return new };
    let descriptor = editor.function.insts[descriptor].clone();
    editor.redo(&descriptor, editor.program.resource_type(global), &[new, descriptor.args[1]])
}

fn rewrite(editor: &mut Editor, inst: &Inst, cursor: impl Reach) -> Result<Edit> {
    Ok(match inst.op {
        Op::Load(_) => Edit::Replace(load(editor, &inst.op, &cursor)?),
        Op::Store(_) => store(editor, &inst.op, &cursor, inst.args[1]).map(|()| Edit::Remove)?,
        Op::ArrayLength => {
            let length = cursor.array_length(editor);
            Edit::Replace(editor.resize(length, editor.scalar(inst.results[0]), false))
        }
        _ => {
            let mut args = inst.args.clone();
            args[0] = cursor.pointer(editor, &inst.op)?;
            match inst.results.first() {
                Some(&result) => Edit::Replace(editor.redo(inst, editor.ty(result), &args)),
                None => {
                    editor.effect(inst.op.clone(), &args);
                    Edit::Remove
                }
            }
        }
    })
}

fn load<C: Reach>(editor: &mut Editor, op: &Op, cursor: &C) -> Result<Value> {
    if let Some(value) = cursor.load_whole(editor, op) {
        return Ok(value);
    }
    editor.assemble(cursor.ty(editor), |editor, index| {
        let part = cursor.step(editor, index);
        load(editor, op, &part)
    })
}

fn store<C: Reach>(editor: &mut Editor, op: &Op, cursor: &C, value: Value) -> Result<()> {
    if cursor.store_whole(editor, op, value) {
        return Ok(());
    }
    editor.each_part(cursor.ty(editor), |editor, index| {
        let (part, value) = (cursor.step(editor, index), editor.extract_at(value, index));
        store(editor, op, &part, value)
    })
}

fn is_cooperative_access(op: &Op) -> bool {
    matches!(op, Op::Cooperative(CooperativeOp::Load { .. } | CooperativeOp::Store { .. }))
}
