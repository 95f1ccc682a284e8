//! The screen's own buffers, as its code reaches them.

use spirkit_ir::{
    AtomicOp, Binding, Decorations, Editor, Layout, LayoutShape, Member, MemberLayout, MemoryOrder, Op, Pure, Scalar,
    Scope, Space, Type, Value,
};
use spirkit_spirv::{BuiltIn, Decoration, MemorySemantics};

use super::super::Depth;
use super::super::roots::Root;
use super::super::shadow::{Buffer, Field, RECORDS, Tracking, Variant};
use super::{Instrumenter, add_global, built_in};

/// An entry that lies past the end of any table, and so reads as zeros.
const NO_ENTRY: u32 = 1 << 27;

/// Records fill whole cache lines, so that threads seldom share one.
pub(super) fn record_words(marks: u32) -> u32 {
    (Field::Coverage as u32 + marks).next_multiple_of(16)
}

/// The buffers, and where the invocation stands in them.
pub(super) struct Buffers {
    set: u32,
    /// Pointers to the blocks, by [`Buffer`]. Each is declared when it is first needed.
    blocks: [Option<Value>; Buffer::ALL.len()],
    /// The index of its workgroup.
    pub group: Value,
    /// Its number in the dispatch, from 1, or in a serial screen that of its workgroup.
    pub owner: Value,
    /// The first word of its workgroup's record in the results.
    record: Value,
}

impl Buffers {
    pub fn new(editor: &mut Editor, set: u32, record_words: u32, variant: &Variant) -> Self {
        let [id, count] = [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups].map(|it| built_in(editor, it, 3));
        let mut group = editor.extract(id, 2);
        for axis in [1, 0] {
            let [id, count] = [id, count].map(|vector| editor.extract(vector, axis));
            let before = editor.apply(Pure::IMul, &[group, count]);
            group = editor.apply(Pure::IAdd, &[before, id]);
        }
        let mut blocks = [None; _];
        let table = declare_block(editor, set, Buffer::Table);
        blocks[Buffer::Table as usize] = Some(table);
        let indices = [0, 2 * variant.tracking.len() as u32].map(|index| editor.uint(index));
        let first_group = editor.access(table, &indices);
        let first_group = editor.load(first_group);
        group = editor.apply(Pure::ISub, &[group, first_group]);

        let owner = if variant.scrutiny.depth == Depth::Serial {
            editor.apply_to(Pure::IAdd, group, 1)
        } else {
            let size: u32 = editor.shader.entry.workgroup_size.iter().product();
            let first = editor.apply_to(Pure::IMul, group, size.into());
            let terms = [editor.apply_to(Pure::IAdd, first, 1), built_in(editor, BuiltIn::LocalInvocationIndex, 1)];
            editor.apply(Pure::IAdd, &terms)
        };
        let record = editor.apply_to(Pure::BitwiseAnd, group, (RECORDS - 1).into());
        let record = editor.apply_to(Pure::IMul, record, record_words.into());
        Self { set, blocks, group, owner, record }
    }
}

/// A storage block that holds one runtime array.
fn declare_block(editor: &mut Editor, set: u32, buffer: Buffer) -> Value {
    let shader = &mut *editor.shader;
    let size = if matches!(buffer, Buffer::Marks | Buffer::Atomics) { 1 } else { 4 };
    let scalar = shader.numeric(Scalar { bits: 8 * size as u8, ..Scalar::U32 }, 1);
    let array = shader.types.intern(Type::RuntimeArray { element: scalar });
    let block = shader.types.intern(Type::Struct { name: None, members: vec![Member { name: None, ty: array }] });
    let mut layout = |ty, bytes, explicit, shape| {
        shader.layouts.intern(Layout { ty, size: bytes, alignment: size, explicit, shape })
    };
    let element = layout(scalar, size, false, LayoutShape::Leaf);
    let array = layout(array, 0, true, LayoutShape::Repeated { element, stride: size, count: None });
    let mut decorations = Decorations::default();
    decorations.push(Decoration::Block, &[]);
    let members = vec![MemberLayout { offset: 0, layout: array, decorations: Decorations::default() }];
    let layout = layout(block, 0, true, LayoutShape::Struct { members, decorations });
    let ty = shader.types.intern(Type::Pointer { space: Space::Storage, layout });
    let global = add_global(editor, ty);
    editor.shader.globals[global].binding = Some(Binding { set, binding: buffer as u32 });
    if buffer == Buffer::Table {
        editor.shader.globals[global].decorations.push(Decoration::NonWritable, &[]);
    }
    editor.global(global)
}

impl Instrumenter<'_, '_> {
    pub(super) fn array(&mut self, buffer: Buffer) -> Value {
        let Buffers { set, blocks, .. } = &mut self.device;
        let block = *blocks[buffer as usize].get_or_insert_with(|| declare_block(self.editor, *set, buffer));
        let member = self.editor.uint(0);
        self.editor.access(block, &[member])
    }

    pub(super) fn element(&mut self, buffer: Buffer, index: Value) -> Value {
        let array = self.array(buffer);
        self.editor.access(array, &[index])
    }

    /// The words of an [entry](super::super::shadow::Entry) of the table.
    pub(super) fn look_up(&mut self, entry: Value) -> [Value; 2] {
        let first = self.editor.apply_to(Pure::IMul, entry, 2);
        [0, 1].map(|word| {
            let index = self.editor.apply_to(Pure::IAdd, first, word);
            let pointer = self.element(Buffer::Table, index);
            self.editor.load(pointer)
        })
    }

    /// The entry of one element of an array of descriptors or of allocations, and whether there is no such element.
    pub(super) fn element_entry(&mut self, array: Value, index: Value) -> (Value, Value) {
        let [count, first] = self.look_up(array);
        let is_missing = self.editor.test(Pure::UGreaterThanEqual, &[index, count]);
        let none = self.editor.uint(NO_ENTRY);
        let entry = self.editor.apply(Pure::IAdd, &[first, index]);
        (self.editor.select(is_missing, none, entry), is_missing)
    }

    /// The entry of what a pointer or a handle leads into, and what is kept of its accesses.
    pub(super) fn resource(&mut self, root: Root, mut reference: Value) -> (Value, Tracking) {
        let at = self.survey.resources.iter().position(|&it| it == root).unwrap_or(0);
        while let Some(inst) = self.function.source(reference).filter(|inst| inst.op.derives_reference()) {
            if let Some(&entry) = self.descriptors.get(&reference) {
                return (entry, self.variant.tracking[at]);
            }
            reference = inst.args[0];
        }
        (self.editor.uint(at as u32), self.variant.tracking[at])
    }

    pub(super) fn field(&mut self, word: u32) -> Value {
        let index = self.editor.apply_to(Pure::IAdd, self.device.record, word.into());
        self.element(Buffer::Results, index)
    }

    pub(super) fn count_access(&mut self) {
        let one = self.editor.uint(1);
        self.update(self.state.accesses, Pure::IAdd, one);
        self.clocks.forget_fences();
    }

    /// Notes that this point was reached, and gives the number of the mark that says so.
    pub(super) fn mark_coverage(&mut self) -> u32 {
        let mark = self.field(Field::Coverage as u32 + self.marks);
        let one = self.editor.uint(1);
        self.editor.store(mark, one);
        self.marks += 1;
        self.marks - 1
    }

    pub(super) fn combine(&mut self, op: AtomicOp, total: Value, own: Value) {
        let order = MemoryOrder { scope: Scope::Device, semantics: MemorySemantics(0) };
        self.editor.emit(Op::Atomic { op, order, unequal: order.semantics }, self.word, &[total, own]);
    }

    /// Combines a private variable with a total. The test folds away an atomic whose variable nothing changes.
    pub(super) fn hand_in(&mut self, op: AtomicOp, total: Value, variable: Value) {
        let own = self.editor.load(variable);
        let has_any = self.editor.test_against(Pure::INotEqual, own, 0);
        self.when(has_any, |this| this.combine(op, total, own));
    }

    pub(super) fn hand_in_counts(&mut self) {
        let [written, read] = self.state.claims;
        for (field, count) in [(Field::Accesses, self.state.accesses), (Field::Written, written), (Field::Read, read)] {
            let total = self.field(field as u32);
            self.hand_in(AtomicOp::Add, total, count);
        }
    }
}
