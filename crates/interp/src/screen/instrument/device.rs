//! Bounds and races in buffers, and the results that each invocation hands in. [`shadow`] has the idea.

use spirkit_ir::{
    AtomicOp, Binding, Decorations, Editor, Inst, Layout, LayoutId, LayoutShape, Member, MemberLayout, MemoryOrder, Op,
    Pure, Scalar, Scope, Space, Type, Value,
};
use spirkit_runtime::Address;
use spirkit_spirv::{BuiltIn, Decoration, MemorySemantics};

use super::super::Declined;
use super::super::shadow::{self, Buffer, Field, RECORDS, SEVERAL, Tracking};
use super::super::survey::{Action, Root, touched};
use super::pointers::{MOST_BYTES, Pointer};
use super::workgroup::MOST_CELLS;
use super::{Instrumenter, add_global, built_in};

/// Records fill whole cache lines, so that threads seldom share one.
pub(super) fn record_words(marks: u32) -> u32 {
    (Field::Coverage as u32 + marks).next_multiple_of(16)
}

/// The screen's own buffers, and where the invocation stands in them.
pub(super) struct Buffers {
    /// Pointers to the blocks, by [`Buffer`].
    blocks: [Value; Buffer::ALL.len()],
    /// The invocation's number in the dispatch, from 1.
    owner: Value,
    /// The first word of its workgroup's record in the results.
    record: Value,
}

impl Buffers {
    pub fn declare(editor: &mut Editor, set: u32, record_words: u32) -> Self {
        let blocks = Buffer::ALL.map(|buffer| declare_block(editor, set, buffer));
        let [id, count] = [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups].map(|it| built_in(editor, it, 3));
        let mut group = editor.extract(id, 2);
        for axis in [1, 0] {
            let [id, count] = [id, count].map(|vector| editor.extract(vector, axis));
            let before = editor.apply(Pure::IMul, &[group, count]);
            group = editor.apply(Pure::IAdd, &[before, id]);
        }
        let size: u32 = editor.shader.entry.workgroup_size.iter().product();
        let (first, index) =
            (editor.apply_to(Pure::IMul, group, size.into()), built_in(editor, BuiltIn::LocalInvocationIndex, 1));
        let first = editor.apply_to(Pure::IAdd, first, 1);
        let record = editor.apply_to(Pure::BitwiseAnd, group, (RECORDS - 1).into());
        let record = editor.apply_to(Pure::IMul, record, record_words.into());
        Self { blocks, owner: editor.apply(Pure::IAdd, &[first, index]), record }
    }
}

/// A storage block that holds one runtime array.
fn declare_block(editor: &mut Editor, set: u32, buffer: Buffer) -> Value {
    let (shader, size) = (&mut *editor.shader, if buffer == Buffer::Marks { 1 } else { 4 });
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
    fn element(&mut self, buffer: Buffer, index: Value) -> Value {
        let member = self.editor.uint(0);
        self.editor.access(self.device.blocks[buffer as usize], &[member, index])
    }

    /// A resource's size in bytes, and its first cell, from its entry in the table.
    pub(super) fn look_up(&mut self, entry: Value) -> [Value; 2] {
        let first = self.editor.apply_to(Pure::IMul, entry, shadow::ENTRY_WORDS.into());
        [0, 1].map(|word| {
            let index = self.editor.apply_to(Pure::IAdd, first, word);
            let pointer = self.element(Buffer::Table, index);
            self.editor.load(pointer)
        })
    }

    /// A resource's entry in the table, and what is kept of its accesses.
    pub(super) fn resource(&mut self, root: Root) -> (Value, Tracking) {
        let at = self.survey.resources.iter().position(|&it| it == root).unwrap_or(0);
        (self.editor.uint(at as u32), self.variant.tracking[at])
    }

    pub(super) fn access_device(
        &mut self,
        inst: &Inst,
        action: Action,
        pointer: &Pointer,
        layout: LayoutId,
    ) -> Result<(), Declined> {
        let (mut entry, tracking) = self.resource(pointer.root);
        let cell_bytes = match tracking {
            Tracking::Owners => self.variant.cell_bytes,
            Tracking::Bounds | Tracking::Marks => self.survey.usage[&pointer.root].cell_bytes(),
        };
        let (mut offset, mut cell) = (self.total(&pointer.bytes, 1), self.total(&pointer.bytes, cell_bytes));
        if pointer.root == Root::Address {
            let (allocation, start) = self.split_address(pointer.base);
            let skipped = self.editor.apply_to(Pure::ShiftRightLogical, start, cell_bytes.ilog2().into());
            [entry, offset, cell] =
                [[entry, allocation], [offset, start], [cell, skipped]].map(|sum| self.editor.apply(Pure::IAdd, &sum));
            let declared = match inst.op {
                Op::Load(access) | Op::Store(access) => access.alignment.unwrap_or(1),
                _ => 1,
            };
            let misalignment =
                declared.wrapping_sub(1) | (self.source.layouts[layout].alignment - 1) | (cell_bytes - 1);
            let excess = self.editor.apply_to(Pure::BitwiseAnd, offset, misalignment.into());
            let is_misaligned = self.editor.test_against(Pure::INotEqual, excess, 0);
            self.flag(Some(is_misaligned));
        }
        let [bytes, first_cell] = self.look_up(entry);
        self.must_end_by(offset, self.source.layouts[layout].size, bytes);
        if tracking == Tracking::Bounds {
            return Ok(());
        }
        let runs = touched(self.flat, layout);
        let cells: Vec<u32> = runs.iter().flat_map(|run| run.start / cell_bytes..run.end / cell_bytes).collect();
        if cells.len() > MOST_CELLS {
            return Err("it moves a large value in a buffer");
        }
        let first = self.editor.apply(Pure::IAdd, &[first_cell, cell]);
        for at in cells {
            let cell = self.editor.apply_to(Pure::IAdd, first, at.into());
            self.track(tracking, action, cell);
        }
        Ok(())
    }

    /// The number of the allocation that a device address lies in, and its offset there.
    fn split_address(&mut self, pointer: Value) -> (Value, Value) {
        let wide = self.editor.shader.numeric(Scalar::U64, 1);
        let address = self.editor.emit(Op::PointerToInt, wide, &[pointer]);
        let number = self.editor.apply_to(Pure::ShiftRightLogical, address, Address::OFFSET_BITS.into());
        let far = self.editor.apply_to(Pure::BitwiseAnd, address, (1 << Address::OFFSET_BITS) - u64::from(MOST_BYTES));
        let is_far = self.editor.test_against(Pure::INotEqual, far, 0);
        self.flag(Some(is_far));
        [number, address].map(|value| self.editor.resize(value, Scalar::U32, false)).into()
    }

    pub(super) fn track(&mut self, tracking: Tracking, action: Action, cell: Value) {
        match (tracking, action) {
            (Tracking::Bounds, _) => {}
            (Tracking::Marks, _) | (Tracking::Owners, Action::Atomic) => {
                let (mark, one) =
                    (self.element(Buffer::Marks, cell), self.editor.literal(Scalar { bits: 8, ..Scalar::U32 }, 1));
                self.editor.store(mark, one);
            }
            (Tracking::Owners, Action::Write) => self.claim_for_writing(cell),
            (Tracking::Owners, Action::Read) => self.claim_for_reading(cell),
        }
    }

    fn count_claim(&mut self, counter: Value, is_claim: Value) {
        let one = self.editor.one_if(is_claim, self.word);
        self.update(counter, Pure::IAdd, one);
    }

    /// A write counts as a claim unless the cell was the invocation's own already.
    fn claim_for_writing(&mut self, cell: Value) {
        let (own, writer) = (self.device.owner, self.element(Buffer::Writers, cell));
        let before = self.editor.load(writer);
        self.editor.store(writer, own);
        let is_claim = self.editor.test(Pure::INotEqual, &[before, own]);
        self.count_claim(self.state.claims[0], is_claim);
    }

    fn claim_for_reading(&mut self, cell: Value) {
        let (own, reader) = (self.device.owner, self.element(Buffer::Readers, cell));
        let (before, several) = (self.editor.load(reader), self.editor.uint(SEVERAL));
        let tests = [own, several].map(|tag| self.editor.test(Pure::INotEqual, &[before, tag]));
        let is_new = self.editor.apply(Pure::LogicalAnd, &tests);
        self.when(is_new, |this| {
            let is_first = this.editor.test_against(Pure::IEqual, before, 0);
            let tag = this.editor.select(is_first, own, several);
            let (_, after) = this.exchange(reader, tag);
            let is_kept = this.editor.test(Pure::IEqual, &[after, own]);
            this.count_claim(this.state.claims[1], is_kept);
            // Another lane was reading it too.
            let was_overwritten = this.editor.test(Pure::INotEqual, &[after, tag]);
            this.when(was_overwritten, |this| this.editor.store(reader, several));
        });
        self.fence();
    }

    fn field(&mut self, word: u32) -> Value {
        let index = self.editor.apply_to(Pure::IAdd, self.device.record, word.into());
        self.element(Buffer::Results, index)
    }

    pub(super) fn count_access(&mut self) {
        let one = self.editor.uint(1);
        self.update(self.state.accesses, Pure::IAdd, one);
    }

    /// Notes that this point was reached, and gives the number of the mark that says so.
    pub(super) fn mark_coverage(&mut self) -> u32 {
        let (mark, one) = (self.field(Field::Coverage as u32 + self.marks), self.editor.uint(1));
        self.editor.store(mark, one);
        self.marks += 1;
        self.marks - 1
    }

    pub(super) fn hand_in(&mut self) {
        let is_flagged = self.editor.load(self.state.is_flagged);
        self.when(is_flagged, |this| {
            let (field, one) = (this.field(Field::Flagged as u32), this.editor.uint(1));
            this.editor.store(field, one);
        });
        let [written, read] = self.state.claims;
        let order = MemoryOrder { scope: Scope::Device, semantics: MemorySemantics(0) };
        for (field, counter) in [(Field::Accesses, self.state.accesses), (Field::Written, written), (Field::Read, read)]
        {
            let count = self.editor.load(counter);
            // The test folds away an atomic whose counter nothing adds to.
            let has_any = self.editor.test_against(Pure::INotEqual, count, 0);
            self.when(has_any, |this| {
                let total = this.field(field as u32);
                this.editor.emit(
                    Op::Atomic { op: AtomicOp::Add, order, unequal: order.semantics },
                    this.word,
                    &[total, count],
                );
            });
        }
    }
}
