//! Access to memory whose declared type differs from the module's.

use smallvec::SmallVec;
use spirkit_ir::{AtomicOp, Editor, LayoutId, Op, Pure, TypeId, Value};

use super::cursor::Cursor;
use super::fit::{Mapping, Stored};
use crate::passes::atomics::relaxed;
use crate::refusal::{Result, refuse};

#[derive(Clone)]
pub struct Typed {
    /// In the module.
    ty: TypeId,
    stored: Stored,
    root: Value,
    path: SmallVec<[Value; 4]>,
    /// In a matrix stored as rows, the column that has been chosen.
    column: Option<Value>,
    /// Whether what has padding is stored in parts, since Metal might write that too.
    spares_padding: bool,
}

impl Typed {
    /// At `root`, to which the module gives the layout `original`.
    pub fn new(editor: &mut Editor, original: LayoutId, root: Value, stored: &Stored, spares_padding: bool) -> Self {
        let ty = editor.shader.layouts[original].ty;
        let mut cursor = Self { ty, stored: stored.clone(), root, path: SmallVec::new(), column: None, spares_padding };
        cursor.enter(editor, stored.clone());
        cursor
    }

    fn enter(&mut self, editor: &mut Editor, mut stored: Stored) {
        while let Some(Mapping::Wrapped(inner)) = stored.mapping.clone().as_deref() {
            self.path.push(editor.uint(0));
            stored = inner.clone();
        }
        self.stored = stored;
    }

    fn descend(&mut self, editor: &mut Editor, mut index: Value) {
        let known = editor.bits(index).unwrap_or(0);
        let stored = match self.stored.mapping.clone().as_deref() {
            Some(Mapping::Array(element)) => element.clone(),
            Some(Mapping::Struct(members)) => {
                let (at, member) = &members[known as usize];
                index = editor.uint(*at);
                member.clone()
            }
            Some(Mapping::Bare(member)) => return self.enter(editor, member.clone()),
            Some(Mapping::Transposed(rows)) => {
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
            _ => Stored::plain(editor.shader.part_layout(self.stored.layout, Some(known)).0),
        };
        self.path.push(index);
        self.enter(editor, stored);
    }

    fn address(&self, editor: &mut Editor) -> Value {
        editor.access(self.root, &self.path)
    }

    fn is_plain_transpose(&self) -> bool {
        matches!(self.stored.mapping.as_deref(), Some(Mapping::Transposed(Stored { mapping: None, .. })))
            && self.column.is_none()
    }
}

impl Cursor for Typed {
    fn ty(&self, _: &Editor) -> TypeId {
        self.ty
    }

    fn step(&self, editor: &mut Editor, index: Value) -> Self {
        let mut part = Self { ty: editor.shader.part(self.ty, editor.bits(index).unwrap_or(0) as u32), ..self.clone() };
        part.descend(editor, index);
        part
    }

    fn load_whole(&self, editor: &mut Editor, load: &Op) -> Option<Value> {
        let conversion = match self.stored.mapping.as_deref() {
            None => None,
            Some(Mapping::Atomic) => {
                let pointer = self.address(editor);
                return Some(editor.emit(relaxed(AtomicOp::Load), self.ty, &[pointer]));
            }
            Some(Mapping::Packed) => Some(Op::Recast),
            Some(Mapping::Columns) => {
                let pointer = self.address(editor);
                let matrix = editor.emit(load.clone(), editor.pointee(pointer), &[pointer]);
                let columns = editor.parts(matrix);
                return Some(editor.construct(self.ty, &columns));
            }
            _ if self.is_plain_transpose() => Some(Op::Pure(Pure::Transpose)),
            _ => return None,
        };
        let pointer = self.address(editor);
        let value = editor.emit(load.clone(), editor.pointee(pointer), &[pointer]);
        Some(match conversion {
            Some(op) => editor.emit(op, self.ty, &[value]),
            None => editor.bitcast(value, self.ty),
        })
    }

    fn store_whole(&self, editor: &mut Editor, store: &Op, value: Value) -> bool {
        let may_be_padded = editor.shader.part_count(self.ty) > 0 && !matches!(editor.shader.lanes(self.ty), 2 | 4);
        let declared = editor.shader.layouts[self.stored.layout].ty;
        let (op, value) = match self.stored.mapping.as_deref() {
            Some(Mapping::Packed) => (store.clone(), editor.emit(Op::Recast, declared, &[value])),
            _ if self.spares_padding && may_be_padded => return false,
            None => (store.clone(), editor.bitcast(value, declared)),
            Some(Mapping::Atomic) => (relaxed(AtomicOp::Store), value),
            _ if self.is_plain_transpose() => (store.clone(), editor.pure(Pure::Transpose, declared, &[value])),
            _ => return false,
        };
        let pointer = self.address(editor);
        editor.effect(op, &[pointer, value]);
        true
    }

    fn pointer(&self, editor: &mut Editor, user: &Op) -> Result<Value> {
        match (self.stored.mapping.as_deref(), user) {
            (None, _) | (Some(Mapping::Atomic), Op::Atomic { .. }) => Ok(self.address(editor)),
            _ => refuse("this operation on memory with this layout", editor.origin),
        }
    }

    fn array_length(&self, editor: &mut Editor, measure: fn(&mut Editor, Value) -> Value) -> Value {
        let mut array = self.clone();
        if editor.shader.is_struct(self.ty) {
            let last = editor.uint(editor.shader.part_count(self.ty).saturating_sub(1));
            array.descend(editor, last);
        }
        let pointer = array.address(editor);
        measure(editor, pointer)
    }
}
