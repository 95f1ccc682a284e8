//! Access to memory that is declared as words or bytes.

use spirkit_ir::{
    AtomicOp, Editor, LayoutId, LayoutShape, Op, Pure, Scalar, ScalarKind, Shader, Space, Type, TypeId, Value,
};

use super::cursor::Cursor;
use super::fit::wrapper;
use super::path::{Distance, Path, integer_address};
use super::target::{Access, Untyped};
use crate::emit::Emit;
use crate::passes::atomics::relaxed;
use crate::refusal::{Result, refuse};

/// How the target reaches such memory.
#[derive(Clone, Copy)]
pub enum Port {
    /// Through a block's one array, whose elements are words, atomic words, or vectors of four words.
    Words(TypeId),
    /// By `Offset`.
    Bytes(Untyped),
    /// By arithmetic on a device address.
    Address { coherent: bool, needs_block: bool, has_vectors: bool },
}

#[derive(Clone)]
pub struct Raw {
    layout: LayoutId,
    distance: Distance,
    root: Value,
    port: Port,
}

impl Raw {
    pub fn new(editor: &Editor, path: &Path, layout: LayoutId, root: Value, port: Port) -> Self {
        let (distance, layout) = path.distance_within(editor, layout);
        Self { layout, distance, root, port }
    }

    /// Whether the target can read a scalar of any type there, rather than only words.
    fn is_typed(&self) -> bool {
        match self.port {
            Port::Words(_) => false,
            Port::Bytes(untyped) => untyped != Untyped::WordsAtOffsets,
            Port::Address { .. } => true,
        }
    }

    fn shifted(&self, bytes: u32) -> Self {
        Self { distance: self.distance.plus(bytes.into()), ..self.clone() }
    }

    /// A pointer to a `ty` here. Of words, it is to the one that holds this byte.
    fn point(&self, editor: &mut Editor, ty: TypeId) -> Value {
        match self.port {
            Port::Words(word) => {
                let mut path = vec![editor.uint(0), self.distance.count(editor, 4 * editor.shader.lanes(word))];
                if editor.shader.lanes(word) == 1 || ty == word {
                    return editor.access(self.root, &path);
                }
                path.push(self.part_of(editor, 16, 4));
                editor.access(self.root, &path)
            }
            Port::Bytes(_) => {
                let offset = match self.distance.remainder(4) {
                    _ if self.is_typed() => self.distance.count(editor, 1),
                    Some(extra) => self.distance.plus(-i64::from(extra)).count(editor, 1),
                    None => {
                        let words = self.distance.count(editor, 4);
                        editor.apply_to(Pure::IMul, words, 4)
                    }
                };
                let space = editor.shader.pointee_type(editor.ty(self.root)).map_or(Space::Storage, |(space, _)| space);
                let ty = editor.shader.pointer(space, ty);
                editor.emit(Op::Offset { stride: 1 }, ty, &[self.root, offset])
            }
            Port::Address { coherent, needs_block, .. } => {
                let base = integer_address(editor, self.root);
                let address = self.distance.added_to(editor, Some(base), 1, Scalar::U64);
                through_address(editor, address, ty, coherent, needs_block)
            }
        }
    }

    /// Which `unit` of its `group` of bytes this is.
    fn part_of(&self, editor: &mut Editor, group: u32, unit: u32) -> Value {
        match self.distance.remainder(group) {
            Some(bytes) => editor.uint(bytes / unit),
            None => {
                let units = self.distance.count(editor, unit);
                editor.apply_to(Pure::UMod, units, (group / unit).into())
            }
        }
    }

    /// How far up its word this byte is.
    fn bit_in_word(&self, editor: &mut Editor) -> Value {
        let byte = self.part_of(editor, 4, 1);
        match editor.bits(byte) {
            Some(byte) => editor.uint(byte as u32 * 8),
            None => editor.apply_to(Pure::IMul, byte, 8),
        }
    }

    fn size(&self, editor: &Editor) -> u32 {
        editor.shader.layouts[self.layout].size
    }

    fn is_leaf(&self, editor: &Editor) -> bool {
        editor.shader.layouts[self.layout].shape == LayoutShape::Leaf
    }

    /// How many words it is, if it is a scalar or a vector that fills up to four.
    fn word_count(&self, editor: &Editor) -> Option<u32> {
        let size = self.size(editor);
        let is_dense = match editor.shader.types[self.ty(editor)] {
            Type::Vector { scalar, size: lanes } => size == u32::from(scalar.bits / 8) * u32::from(lanes),
            _ => self.is_leaf(editor),
        };
        let is_whole = size.is_multiple_of(4) && size <= 16 && self.distance.remainder(4) == Some(0);
        if is_dense && is_whole { Some(size / 4) } else { None }
    }

    /// Whether one access of its own type reaches it.
    fn is_direct(&self, editor: &Editor) -> bool {
        let has_vectors = matches!(self.port, Port::Bytes(Untyped::Vectors) | Port::Address { has_vectors: true, .. });
        let is_dense_vector = has_vectors && self.word_count(editor).is_some();
        self.is_typed() && (self.is_leaf(editor) || is_dense_vector)
    }

    fn is_atomic(&self, editor: &Editor) -> bool {
        matches!(self.port, Port::Words(word) if matches!(editor.shader.types[word], Type::Atomic(_)))
    }

    fn load_words(&self, editor: &mut Editor, load: &Op, count: u32) -> Value {
        let ty = editor.shader.numeric(Scalar::U32, count);
        match (self.port, self.distance.remainder(16)) {
            (Port::Words(word), Some(first)) if count > 1 && first / 4 + count <= editor.shader.lanes(word) => {
                let pointer = self.point(editor, word);
                let all = editor.emit(load.clone(), word, &[pointer]);
                editor.swizzle(all, &[0, 1, 2, 3][first as usize / 4..][..count as usize])
            }
            (Port::Words(_), _) if count > 1 => {
                let words: Vec<_> = (0..count).map(|at| self.shifted(4 * at).load_words(editor, load, 1)).collect();
                editor.construct(ty, &words)
            }
            _ => {
                let pointer = self.point(editor, ty);
                editor.emit(if self.is_atomic(editor) { relaxed(AtomicOp::Load) } else { load.clone() }, ty, &[pointer])
            }
        }
    }

    fn store_words(&self, editor: &mut Editor, store: &Op, words: Value) {
        if matches!(self.port, Port::Words(_)) && editor.lanes(words) > 1 {
            for (word, at) in editor.parts(words).into_iter().zip(0..) {
                self.shifted(4 * at).store_words(editor, store, word);
            }
            return;
        }
        let pointer = self.point(editor, editor.ty(words));
        editor.effect(if self.is_atomic(editor) { relaxed(AtomicOp::Store) } else { store.clone() }, &[pointer, words]);
    }

    fn load_small(&self, editor: &mut Editor, load: &Op, scalar: Scalar) -> Value {
        let word = self.load_words(editor, load, 1);
        if scalar.kind == ScalarKind::Float {
            let pair = editor.shader.numeric(scalar, 2);
            let (pair, half) = (editor.bitcast(word, pair), self.part_of(editor, 4, 2));
            return editor.extract_at(pair, half);
        }
        let shift = self.bit_in_word(editor);
        let low = if editor.is_zero(shift) { word } else { editor.apply(Pure::ShiftRightLogical, &[word, shift]) };
        editor.resize(low, scalar, false)
    }

    /// Other invocations may be writing the rest of the word, so its bits are cleared and set by atomics.
    fn store_small(&self, editor: &mut Editor, value: Value) {
        let (scalar, uint) = (editor.scalar(value), editor.shader.numeric(Scalar::U32, 1));
        let mut bits = if scalar.kind == ScalarKind::Float {
            let (pair, zero) = (editor.shader.numeric(scalar, 2), editor.splat(editor.ty(value), 0));
            let pair = editor.construct(pair, &[value, zero]);
            editor.bitcast(pair, uint)
        } else {
            editor.resize(value, Scalar::U32, false)
        };
        let shift = self.bit_in_word(editor);
        let others = match editor.bits(shift) {
            Some(shift) => editor.splat(uint, !(scalar.num().mask() << shift)),
            None => {
                let mask = editor.splat(uint, scalar.num().mask());
                let mask = editor.apply(Pure::ShiftLeftLogical, &[mask, shift]);
                editor.apply(Pure::Not, &[mask])
            }
        };
        if !editor.is_zero(shift) {
            bits = editor.apply(Pure::ShiftLeftLogical, &[bits, shift]);
        }
        let pointer = self.point(editor, uint);
        editor.emit(relaxed(AtomicOp::And), uint, &[pointer, others]);
        editor.emit(relaxed(AtomicOp::Or), uint, &[pointer, bits]);
    }
}

/// A struct's layout with each member decorated as `access` says. Any other layout stays as it is.
pub fn with_access(shader: &mut Shader, layout: LayoutId, access: Access) -> LayoutId {
    let mut decorated = shader.layouts[layout].clone();
    if let LayoutShape::Struct { members, .. } = &mut decorated.shape {
        members.iter_mut().for_each(|member| access.decorate(&mut member.decorations));
    }
    shader.layouts.intern(decorated)
}

/// A pointer to the scalar or the vector at an address.
fn through_address(editor: &mut Editor, address: Value, ty: TypeId, coherent: bool, needs_block: bool) -> Value {
    let (mut pointer, mut indices) = (editor.shader.pointer(Space::Physical, ty), Vec::new());
    if (needs_block || coherent)
        && let Some((_, scalar)) = editor.shader.pointee(pointer)
        && let Some(block) = wrapper(editor.shader, "Pointer", "value", scalar)
    {
        let layout =
            with_access(editor.shader, block, Access { reads: true, writes: true, coherent, ..Access::default() });
        pointer = editor.shader.types.intern(Type::Pointer { space: Space::Physical, layout });
        indices.push(editor.uint(0));
    }
    let pointer = editor.emit(Op::IntToPointer, pointer, &[address]);
    editor.access(pointer, &indices)
}

impl Cursor for Raw {
    fn ty(&self, editor: &Editor) -> TypeId {
        editor.shader.layouts[self.layout].ty
    }

    fn step(&self, editor: &mut Editor, index: Value) -> Self {
        let mut part = self.clone();
        part.layout = part.distance.step(editor, self.layout, index);
        part
    }

    fn load_whole(&self, editor: &mut Editor, load: &Op) -> Option<Value> {
        let ty = self.ty(editor);
        if self.is_direct(editor) {
            let is_address = editor.shader.pointee(ty).is_some();
            let read = if is_address { editor.shader.numeric(Scalar::U64, 1) } else { ty };
            let pointer = self.point(editor, read);
            let value = editor.emit(load.clone(), read, &[pointer]);
            return Some(if is_address { editor.emit(Op::IntToPointer, ty, &[value]) } else { value });
        }
        let count = match (self.word_count(editor), editor.shader.types[ty].clone()) {
            (Some(count), _) if !self.is_typed() => count,
            (_, Type::Scalar(scalar)) if matches!(scalar.bits, 8 | 16) => {
                return Some(self.load_small(editor, load, scalar));
            }
            _ if self.is_leaf(editor) => self.size(editor) / 4,
            _ => return None,
        };
        let words = self.load_words(editor, load, count);
        Some(match editor.shader.types[ty] {
            Type::Scalar(Scalar::BOOL) => {
                let zero = editor.uint(0);
                editor.test(Pure::INotEqual, &[words, zero])
            }
            Type::Pointer { .. } => {
                let address = editor.shader.numeric(Scalar::U64, 1);
                let address = editor.bitcast(words, address);
                editor.emit(Op::IntToPointer, ty, &[address])
            }
            _ => editor.bitcast(words, ty),
        })
    }

    fn store_whole(&self, editor: &mut Editor, store: &Op, value: Value) -> bool {
        if self.is_direct(editor) {
            let value = if editor.space(value).is_some() { integer_address(editor, value) } else { value };
            let pointer = self.point(editor, editor.ty(value));
            editor.effect(store.clone(), &[pointer, value]);
            return true;
        }
        let is_word_by_word = matches!(self.port, Port::Words(_)) && editor.scalar(value).bits == 32;
        let count = match self.word_count(editor) {
            Some(count) if !self.is_typed() && !is_word_by_word => count,
            _ if !self.is_leaf(editor) => return false,
            _ if self.size(editor) < 4 => {
                self.store_small(editor, value);
                return true;
            }
            _ => self.size(editor) / 4,
        };
        let value = match editor.type_of(value) {
            Type::Scalar(Scalar::BOOL) => {
                let (one, zero) = (editor.uint(1), editor.uint(0));
                editor.select(value, one, zero)
            }
            Type::Pointer { .. } => integer_address(editor, value),
            _ => value,
        };
        let words = editor.shader.numeric(Scalar::U32, count);
        let words = editor.bitcast(value, words);
        self.store_words(editor, store, words);
        true
    }

    fn pointer(&self, editor: &mut Editor, user: &Op) -> Result<Value> {
        let (word, size) = (editor.shader.numeric(Scalar::U32, 1), self.size(editor));
        match user {
            Op::Atomic { .. } if self.is_typed() && !matches!(self.port, Port::Bytes(Untyped::Vectors)) => {
                Ok(self.point(editor, self.ty(editor)))
            }
            Op::Atomic { .. } if size == 4 => Ok(self.point(editor, word)),
            Op::Atomic { .. } => {
                refuse(format!("an atomic operation on {} bits of this memory", size * 8), editor.origin)
            }
            _ => refuse("this operation on memory with this layout", editor.origin),
        }
    }

    fn array_length(&self, editor: &mut Editor, measure: fn(&mut Editor, Value) -> Value) -> Value {
        let mut array = self.clone();
        if let LayoutShape::Struct { members, .. } = &editor.shader.layouts[self.layout].shape {
            let last = editor.uint(members.len().saturating_sub(1) as u32);
            array = self.step(editor, last);
        }
        let mut bytes = match self.port {
            Port::Words(word) => {
                let first = editor.uint(0);
                let words = editor.access(self.root, &[first]);
                let count = measure(editor, words);
                editor.apply_to(Pure::IMul, count, (4 * editor.shader.lanes(word)).into())
            }
            _ => measure(editor, self.root),
        };
        let start = array.distance.count(editor, 1);
        if !editor.is_zero(start) {
            let at_least = editor.apply(Pure::UMax, &[bytes, start]);
            bytes = editor.apply(Pure::ISub, &[at_least, start]);
        }
        let (_, stride) = editor.shader.part_layout(array.layout, Some(0));
        editor.apply_to(Pure::UDiv, bytes, stride.max(1).into())
    }
}
