//! Access to memory that is declared as words or bytes.

use spirkit_ir::{AtomicOp, LayoutId, Op, Pure, Scalar, ScalarKind, Shape, Space, Type, TypeId, Value};

use super::place::{Distance, Place, integer_address, part_layout};
use super::typed::relaxed;
use super::{Access, BlockMember, Buffer, Reach, Rules, fit};
use crate::edit::Editor;
use crate::program::{Result, refuse};
use crate::{Language, Profile};

/// How the target reaches such memory.
#[derive(Clone, Copy)]
pub enum Port {
    /// Through a block's one array, whose elements are words, atomic words, or vectors of four words.
    Words { block: TypeId, word: TypeId },
    /// By `Offset`.
    Bytes,
    /// By arithmetic on a device address.
    Address { coherent: bool },
}

#[derive(Clone)]
pub struct Cursor {
    layout: LayoutId,
    distance: Distance,
    root: Value,
    port: Port,
}

impl Cursor {
    pub fn new(editor: &Editor, place: &Place, root: Value, port: Port) -> Self {
        let (distance, layout) = place.distance(editor);
        Self { layout, distance, root, port }
    }

    /// Whether the target can read a scalar of any type there, rather than only words.
    fn is_typed(&self, editor: &Editor) -> bool {
        match self.port {
            Port::Words { .. } => false,
            Port::Bytes => editor.language() == Language::Msl || editor.program.options.is_for(Profile::Dxc),
            Port::Address { .. } => true,
        }
    }

    fn shifted(&self, bytes: u32) -> Self {
        Self { distance: self.distance.plus(bytes.into()), ..self.clone() }
    }

    /// A pointer to a `ty` here. Of words, it is to the one that holds this byte.
    fn point(&self, editor: &mut Editor, ty: TypeId) -> Value {
        match self.port {
            Port::Words { word, .. } => {
                let mut path = vec![editor.uint(0), self.distance.count(editor, 4 * editor.program.lanes(word))];
                if editor.program.lanes(word) == 1 || ty == word {
                    return editor.access(self.root, &path, word);
                }
                path.push(self.part_of(editor, 16, 4));
                editor.access(self.root, &path, ty)
            }
            Port::Bytes => {
                let offset = match self.distance.remainder(4) {
                    _ if self.is_typed(editor) => self.distance.count(editor, 1),
                    Some(extra) => self.distance.plus(-i64::from(extra)).count(editor, 1),
                    None => {
                        let words = self.distance.count(editor, 4);
                        editor.apply_to(Pure::IMul, words, 4)
                    }
                };
                let space = editor.program.pointee(editor.ty(self.root)).map_or(Space::Storage, |(space, _)| space);
                let ty = editor.program.pointer(space, ty);
                editor.emit(Op::Offset { stride: 1 }, ty, &[self.root, offset])
            }
            Port::Address { coherent } => {
                let base = integer_address(editor, self.root);
                let address = self.distance.added_to(editor, Some(base), 1, Scalar::U64);
                through_address(editor, address, ty, self.size(editor), coherent)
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
        editor.program.shader.layouts[self.layout].size
    }

    fn is_leaf(&self, editor: &Editor) -> bool {
        editor.program.shader.layouts[self.layout].shape == Shape::Leaf
    }

    /// How many words it is, if it is a scalar or a vector that fills up to four.
    fn word_count(&self, editor: &Editor) -> Option<u32> {
        let size = self.size(editor);
        let is_dense = match editor.program.shader.types[self.ty(editor)] {
            Type::Vector { scalar, size: lanes } => size == u32::from(scalar.bits / 8) * u32::from(lanes),
            _ => self.is_leaf(editor),
        };
        (is_dense && size.is_multiple_of(4) && size <= 16 && self.distance.remainder(4) == Some(0)).then_some(size / 4)
    }

    /// Whether one access of its own type reaches it.
    fn is_direct(&self, editor: &Editor) -> bool {
        let is_dense_vector = editor.language() == Language::Hlsl && self.word_count(editor).is_some();
        self.is_typed(editor) && (self.is_leaf(editor) || is_dense_vector)
    }

    fn is_atomic(&self, editor: &Editor) -> bool {
        matches!(self.port, Port::Words { word, .. } if editor.program.specials.contains_key(&word))
    }

    fn load_words(&self, editor: &mut Editor, load: &Op, count: u32) -> Value {
        let ty = editor.program.numeric(Scalar::U32, count);
        match (self.port, self.distance.remainder(16)) {
            (Port::Words { word, .. }, Some(first)) if count > 1 && first / 4 + count <= editor.program.lanes(word) => {
                let pointer = self.point(editor, word);
                let all = editor.emit(load.clone(), word, &[pointer]);
                editor.swizzle(all, &[0, 1, 2, 3][first as usize / 4..][..count as usize])
            }
            (Port::Words { .. }, _) if count > 1 => {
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
        if matches!(self.port, Port::Words { .. }) && editor.lanes(words) > 1 {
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
            let pair = editor.program.numeric(scalar, 2);
            let (pair, half) = (editor.bitcast(word, pair), self.part_of(editor, 4, 2));
            return editor.extract_at(pair, half);
        }
        let shift = self.bit_in_word(editor);
        let low = if editor.is_zero(shift) { word } else { editor.apply(Pure::ShiftRightLogical, &[word, shift]) };
        editor.resize(low, scalar, false)
    }

    /// Other invocations may be writing the rest of the word, so its bits are cleared and set by atomics.
    fn store_small(&self, editor: &mut Editor, value: Value) {
        let (scalar, uint) = (editor.scalar(value), editor.program.numeric(Scalar::U32, 1));
        let mut bits = if scalar.kind == ScalarKind::Float {
            let (pair, zero) = (editor.program.numeric(scalar, 2), editor.splat(editor.ty(value), 0));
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

/// A pointer to the scalar at an address.
fn through_address(editor: &mut Editor, address: Value, ty: TypeId, size: u32, coherent: bool) -> Value {
    let is_wrapped = editor.language() == Language::Glsl;
    let block = Type::Struct { name: Some("Pointer".into()), members: vec![fit::member("value", ty)] };
    let declared = if is_wrapped { editor.program.shader.types.intern(block) } else { ty };
    let pointer = editor.program.pointer(Space::Physical, declared);
    if let Some((_, layout)) = editor.program.shader.pointee(pointer) {
        let (access, members) =
            (Access { reads: true, writes: true, ..Access::default() }, vec![BlockMember::default()]);
        let buffer = Buffer { ty: declared, rules: Rules::Std430, members, access, is_bytes: false, alignment: size };
        editor.program.references.entry(layout).or_insert(buffer).access.coherent |= coherent;
    }
    let (pointer, first) = (editor.emit(Op::IntToPointer, pointer, &[address]), editor.uint(0));
    if is_wrapped { editor.access(pointer, &[first], ty) } else { pointer }
}

impl Reach for Cursor {
    fn ty(&self, editor: &Editor) -> TypeId {
        editor.program.shader.layouts[self.layout].ty
    }

    fn step(&self, editor: &mut Editor, index: Value) -> Self {
        let mut part = self.clone();
        part.layout = part.distance.step(editor, self.layout, index);
        part
    }

    fn load_whole(&self, editor: &mut Editor, load: &Op) -> Option<Value> {
        let ty = self.ty(editor);
        if self.is_direct(editor) {
            let pointer = self.point(editor, ty);
            return Some(editor.emit(load.clone(), ty, &[pointer]));
        }
        let count = match (self.word_count(editor), editor.program.shader.types[ty].clone()) {
            (Some(count), _) if !self.is_typed(editor) => count,
            (_, Type::Scalar(scalar)) if matches!(scalar.bits, 8 | 16) => {
                return Some(self.load_small(editor, load, scalar));
            }
            _ if self.is_leaf(editor) => self.size(editor) / 4,
            _ => return None,
        };
        let words = self.load_words(editor, load, count);
        Some(match editor.program.shader.types[ty] {
            Type::Scalar(Scalar::BOOL) => {
                let zero = editor.uint(0);
                editor.test(Pure::INotEqual, &[words, zero])
            }
            Type::Pointer { .. } => {
                let address = editor.program.numeric(Scalar::U64, 1);
                let address = editor.bitcast(words, address);
                editor.emit(Op::IntToPointer, ty, &[address])
            }
            _ => editor.bitcast(words, ty),
        })
    }

    fn store_whole(&self, editor: &mut Editor, store: &Op, value: Value) -> bool {
        if self.is_direct(editor) {
            let pointer = self.point(editor, editor.ty(value));
            editor.effect(store.clone(), &[pointer, value]);
            return true;
        }
        let is_word_by_word = matches!(self.port, Port::Words { .. }) && editor.scalar(value).bits == 32;
        let count = match self.word_count(editor) {
            Some(count) if !self.is_typed(editor) && !is_word_by_word => count,
            _ if !self.is_leaf(editor) => return false,
            _ if self.size(editor) < 4 => {
                self.store_small(editor, value);
                return true;
            }
            _ => self.size(editor) / 4,
        };
        let value = match editor.shape(value) {
            Type::Scalar(Scalar::BOOL) => {
                let (one, zero) = (editor.uint(1), editor.uint(0));
                editor.select(value, one, zero)
            }
            Type::Pointer { .. } => integer_address(editor, value),
            _ => value,
        };
        let words = editor.program.numeric(Scalar::U32, count);
        let words = editor.bitcast(value, words);
        self.store_words(editor, store, words);
        true
    }

    fn pointer(&self, editor: &mut Editor, user: &Op) -> Result<Value> {
        let (word, size) = (editor.program.numeric(Scalar::U32, 1), self.size(editor));
        match user {
            Op::Atomic { .. } if editor.language() != Language::Hlsl && self.is_typed(editor) => {
                Ok(self.point(editor, self.ty(editor)))
            }
            Op::Atomic { .. } if size == 4 => Ok(self.point(editor, word)),
            Op::Atomic { .. } => {
                refuse(format!("an atomic operation on {} bits of this memory", size * 8), editor.origin)
            }
            _ => refuse("this operation on memory with this layout", editor.origin),
        }
    }

    fn array_length(&self, editor: &mut Editor) -> Value {
        let (mut array, uint) = (self.clone(), editor.program.numeric(Scalar::U32, 1));
        if let Shape::Struct { members, .. } = &editor.program.shader.layouts[self.layout].shape {
            let last = editor.uint(members.len().saturating_sub(1) as u32);
            array = self.step(editor, last);
        }
        let mut bytes = match self.port {
            Port::Words { block, word } => {
                let (first, words) = (editor.uint(0), editor.program.part(block, 0));
                let words = editor.access(self.root, &[first], words);
                let count = editor.emit(Op::ArrayLength, uint, &[words]);
                editor.apply_to(Pure::IMul, count, (4 * editor.program.lanes(word)).into())
            }
            _ => editor.emit(Op::ArrayLength, uint, &[self.root]),
        };
        let start = array.distance.count(editor, 1);
        if !editor.is_zero(start) {
            let at_least = editor.apply(Pure::UMax, &[bytes, start]);
            bytes = editor.apply(Pure::ISub, &[at_least, start]);
        }
        let (_, stride) = part_layout(&editor.program.shader, array.layout, Some(0));
        editor.apply_to(Pure::UDiv, bytes, stride.max(1).into())
    }
}
