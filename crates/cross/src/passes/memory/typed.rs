//! Access to memory whose declared type differs from the module's.

use spirkit_ir::{AtomicOp, MemoryOrder, Op, Pure, Scalar, Scope, TypeId, Value};
use spirkit_spirv::MemorySemantics;

use super::fit::{Form, Stored};
use super::{Reach, Special};
use crate::edit::Editor;
use crate::program::{Result, refuse};

#[derive(Clone)]
pub struct Cursor {
    /// In the module.
    ty: TypeId,
    stored: Stored,
    root: Value,
    path: Vec<Value>,
    /// In a matrix stored as rows, the column that has been chosen.
    column: Option<Value>,
    /// Whether what has padding is stored in parts, since Metal might write that too.
    spares_padding: bool,
}

/// An atomic operation that orders nothing.
pub fn relaxed(op: AtomicOp) -> Op {
    let order = MemoryOrder { scope: Scope::Device, semantics: MemorySemantics::Relaxed };
    Op::Atomic { op, order, unequal: MemorySemantics::Relaxed }
}

impl Cursor {
    /// At `root`, which stands for the module's `original`.
    pub fn new(editor: &mut Editor, original: Value, root: Value, stored: &Stored, spares_padding: bool) -> Self {
        let ty = editor.program.pointee(editor.ty(original)).map_or(stored.ty, |(_, ty)| ty);
        let mut cursor = Self { ty, stored: stored.clone(), root, path: Vec::new(), column: None, spares_padding };
        cursor.enter(editor, stored.clone());
        cursor
    }

    fn enter(&mut self, editor: &mut Editor, mut stored: Stored) {
        while let Some(Form::Wrapped(inner)) = stored.form.clone().as_deref() {
            self.path.push(editor.uint(0));
            stored = inner.clone();
        }
        self.stored = stored;
    }

    fn descend(&mut self, editor: &mut Editor, mut index: Value) {
        let known = editor.bits(index).unwrap_or(0) as u32;
        let stored = match self.stored.form.clone().as_deref() {
            Some(Form::Array(element)) => element.clone(),
            Some(Form::Struct(members)) => {
                let (at, member) = &members[known as usize];
                index = editor.uint(*at);
                member.clone()
            }
            Some(Form::Bare(member)) => return self.enter(editor, member.clone()),
            Some(Form::Transposed(rows)) => {
                match self.column.take() {
                    None => self.column = Some(index),
                    Some(column) => {
                        self.stored = rows.clone();
                        self.descend(editor, index);
                        self.descend(editor, column);
                    }
                }
                return;
            }
            _ => match editor.program.specials.get(&self.stored.ty) {
                Some(&Special::Packed(vector)) => Stored::plain(editor.program.part(vector, 0)),
                _ => Stored::plain(editor.program.part(self.stored.ty, known)),
            },
        };
        self.path.push(index);
        self.enter(editor, stored);
    }

    fn address(&self, editor: &mut Editor) -> Value {
        editor.access(self.root, &self.path, self.stored.ty)
    }

    fn is_plain_transpose(&self) -> bool {
        matches!(self.stored.form.as_deref(), Some(Form::Transposed(Stored { form: None, .. })))
            && self.column.is_none()
    }
}

impl Reach for Cursor {
    fn ty(&self, _: &Editor) -> TypeId {
        self.ty
    }

    fn step(&self, editor: &mut Editor, index: Value) -> Self {
        let mut part =
            Self { ty: editor.program.part(self.ty, editor.bits(index).unwrap_or(0) as u32), ..self.clone() };
        part.descend(editor, index);
        part
    }

    fn load_whole(&self, editor: &mut Editor, load: &Op) -> Option<Value> {
        let conversion = match self.stored.form.as_deref() {
            None => None,
            Some(Form::Atomic) => {
                let pointer = self.address(editor);
                return Some(editor.emit(relaxed(AtomicOp::Load), self.ty, &[pointer]));
            }
            Some(Form::Packed) => Some(Op::Recast),
            _ if self.is_plain_transpose() => Some(Op::Pure(Pure::Transpose)),
            _ => return None,
        };
        let pointer = self.address(editor);
        let value = editor.emit(load.clone(), self.stored.ty, &[pointer]);
        Some(match conversion {
            Some(op) => editor.emit(op, self.ty, &[value]),
            None => editor.bitcast(value, self.ty),
        })
    }

    fn store_whole(&self, editor: &mut Editor, store: &Op, value: Value) -> bool {
        let may_be_padded = editor.program.part_count(self.ty) > 0 && !matches!(editor.program.lanes(self.ty), 2 | 4);
        let (op, value) = match self.stored.form.as_deref() {
            Some(Form::Packed) => (store.clone(), value),
            _ if self.spares_padding && may_be_padded => return false,
            None => (store.clone(), editor.bitcast(value, self.stored.ty)),
            Some(Form::Atomic) => (relaxed(AtomicOp::Store), value),
            _ if self.is_plain_transpose() => (store.clone(), editor.pure(Pure::Transpose, self.stored.ty, &[value])),
            _ => return false,
        };
        let pointer = self.address(editor);
        editor.effect(op, &[pointer, value]);
        true
    }

    fn pointer(&self, editor: &mut Editor, user: &Op) -> Result<Value> {
        match (self.stored.form.as_deref(), user) {
            (None, _) | (Some(Form::Atomic), Op::Atomic { .. }) => Ok(self.address(editor)),
            _ => refuse("this operation on memory with this layout", editor.origin),
        }
    }

    fn array_length(&self, editor: &mut Editor) -> Value {
        let mut array = self.clone();
        if editor.program.is_struct(self.ty) {
            let last = editor.uint(editor.program.part_count(self.ty).saturating_sub(1));
            array.descend(editor, last);
        }
        let (pointer, ty) = (array.address(editor), editor.program.numeric(Scalar::U32, 1));
        editor.emit(Op::ArrayLength, ty, &[pointer])
    }
}
