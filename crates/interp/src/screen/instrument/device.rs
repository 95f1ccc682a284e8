//! Bounds and races in buffers. [`shadow`](super::super::shadow) has the idea.

use spirkit_ir::{Inst, Op, Pure, Scalar, Space, SubgroupOp, Value};
use spirkit_runtime::Address;

use super::super::roots::Root;
use super::super::shadow::{AtomicRole, Buffer, SEVERAL, Tracking};
use super::super::survey::{Action, touched};
use super::super::{Declined, Depth, Suspicion};
use super::pointers::{Access, MOST_BYTES};
use super::tags::{Differs, Tags};
use super::workgroup::MOST_CELLS;
use super::{Instrumenter, Taint};

/// In a serial screen, it says that other workgroups have read the cell beside the one that is named.
const AND_OTHERS: u64 = 1 << 31;

impl Instrumenter<'_, '_> {
    pub(super) fn choose_descriptor(&mut self, inst: &Inst, is_non_uniform: bool) -> Result<(), Declined> {
        let (array, index) = (inst.args[0], inst.args[1]);
        self.must_be_defined(&[index]);
        let (array, _) = self.resource(self.root(array)?, array);
        let is_far = self.is_at_least(index, MOST_BYTES);
        let position = self.editor.resize(index, Scalar::U32, false);
        let (entry, is_missing) = self.element_entry(array, position);
        let outside = self.or(is_far, Some(is_missing));
        self.flag(Suspicion::Outside, outside);
        if !is_non_uniform && self.editor.bits(index).is_none() {
            let agree = self.editor.emit(Op::Subgroup(SubgroupOp::AllEqual), self.editor.ty(is_missing), &[index]);
            let differ = self.editor.apply(Pure::LogicalNot, &[agree]);
            self.flag(Suspicion::UndefinedBehavior, Some(differ));
        }
        self.descriptors.insert(inst.results[0], entry);
        Ok(())
    }

    /// Gives whether it leaves the bound range or the allocation.
    pub(super) fn access_device(&mut self, access: &Access<'_>) -> Result<Taint, Declined> {
        let Access { inst, action, pointer, layout, differs, .. } = *access;
        self.must_be_defined(&inst.args[1..]);
        let (mut entry, tracking) = self.resource(pointer.root, inst.args[0]);
        let cell_bytes = match tracking {
            Tracking::Owners => self.variant.cell_bytes,
            Tracking::Bounds | Tracking::Marks => self.survey.usage[&pointer.root].cell_bytes(),
        };
        let mut offset = self.total(&pointer.bytes, 1);
        let mut cell = self.total(&pointer.bytes, cell_bytes);
        let mut outside = None;
        if pointer.root == Root::Address {
            let (allocation, start, is_far) = self.split_address(pointer.base);
            let skipped = self.editor.apply_to(Pure::ShiftRightLogical, start, cell_bytes.ilog2().into());
            [offset, cell] = [[offset, start], [cell, skipped]].map(|sum| self.editor.apply(Pure::IAdd, &sum));
            entry = self.element_entry(entry, allocation).0;
            outside = Some(is_far);
            let declared = match inst.op {
                Op::Load(access) | Op::Store(access) => access.alignment.unwrap_or(1),
                _ => 1,
            };
            let misalignment = declared.wrapping_sub(1) | (self.source.layouts[layout].alignment - 1);
            self.flag_misaligned(Suspicion::Outside, offset, misalignment);
            if tracking != Tracking::Bounds {
                self.flag_misaligned(Suspicion::Untracked, offset, cell_bytes - 1);
            }
        }
        let [bytes, first_cell] = self.look_up(entry);
        let passes = self.passes(offset, self.source.layouts[layout].size, bytes);
        outside = self.or(outside, Some(passes));
        if tracking == Tracking::Bounds {
            return Ok(outside);
        }

        let runs = touched(self.flat, layout);
        let cells: Vec<u32> = runs.iter().flat_map(|run| run.start / cell_bytes..run.end / cell_bytes).collect();
        if cells.len() > MOST_CELLS {
            return Err("it moves a large value in a buffer");
        }
        // An offset may wrap around and land inside, where the number of its cell does not.
        let has_wrapped = self.editor.test(Pure::UGreaterThan, &[cell, offset]);
        let astray = self.or(outside, Some(has_wrapped));
        let first = self.editor.apply(Pure::IAdd, &[first_cell, cell]);
        self.unless_outside(astray, |this| {
            for at in cells {
                let cell = this.editor.apply_to(Pure::IAdd, first, at.into());
                this.track(tracking, Space::Storage, action, cell, differs);
            }
        });
        Ok(outside)
    }

    fn flag_misaligned(&mut self, suspicion: Suspicion, offset: Value, low_bits: u32) {
        let excess = self.editor.apply_to(Pure::BitwiseAnd, offset, low_bits.into());
        let is_misaligned = self.editor.test_against(Pure::INotEqual, excess, 0);
        self.flag(suspicion, Some(is_misaligned));
    }

    /// The number of the allocation that a device address lies in, its offset there, and whether that is too large.
    fn split_address(&mut self, pointer: Value) -> (Value, Value, Value) {
        let wide = self.editor.shader.numeric(Scalar::U64, 1);
        let address = self.editor.emit(Op::PointerToInt, wide, &[pointer]);
        let number = self.editor.apply_to(Pure::ShiftRightLogical, address, Address::OFFSET_BITS.into());
        let far = self.editor.apply_to(Pure::BitwiseAnd, address, (1 << Address::OFFSET_BITS) - u64::from(MOST_BYTES));
        let [number, offset] = [number, address].map(|value| self.editor.resize(value, Scalar::U32, false));
        (number, offset, self.editor.test_against(Pure::INotEqual, far, 0))
    }

    pub(super) fn track(&mut self, tracking: Tracking, space: Space, action: Action, cell: Value, differs: Differs) {
        let is_serial = self.variant.scrutiny.depth == Depth::Serial;
        match (tracking, action) {
            (Tracking::Bounds, _) => {}
            (Tracking::Marks, _) => self.mark(Buffer::Marks, cell),
            (Tracking::Owners, Action::Atomic(op)) => {
                let first = self.editor.apply_to(Pure::IMul, cell, 4);
                let byte = self.editor.apply_to(Pure::IAdd, first, AtomicRole::from(op) as u64);
                self.mark(Buffer::Atomics, byte);
            }
            (Tracking::Owners, Action::Write) if is_serial => self.write_in_order(space, cell, differs),
            (Tracking::Owners, Action::Read) if is_serial => self.read_in_order(space, cell),
            (Tracking::Owners, Action::Write) => self.claim_for_writing(cell),
            (Tracking::Owners, Action::Read) => self.claim_for_reading(cell),
        }
    }

    fn mark(&mut self, buffer: Buffer, byte: Value) {
        let mark = self.element(buffer, byte);
        let one = self.editor.literal(Scalar { bits: 8, ..Scalar::U32 }, 1);
        self.editor.store(mark, one);
    }

    fn count_claim(&mut self, counter: Value, is_claim: Value) {
        let one = self.editor.one_if(is_claim, self.word);
        self.update(counter, Pure::IAdd, one);
    }

    /// A write counts as a claim unless the cell was the invocation's own already.
    fn claim_for_writing(&mut self, cell: Value) {
        let own = self.device.owner;
        let writer = self.element(Buffer::Writers, cell);
        let before = self.editor.load(writer);
        self.editor.store(writer, own);
        let is_claim = self.editor.test(Pure::INotEqual, &[before, own]);
        self.count_claim(self.state.claims[0], is_claim);
    }

    fn claim_for_reading(&mut self, cell: Value) {
        let own = self.device.owner;
        let reader = self.element(Buffer::Readers, cell);
        let before = self.editor.load(reader);
        let several = self.editor.uint(SEVERAL);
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

    fn device_tags(&mut self, space: Space) -> Tags {
        Tags { space, writers: self.array(Buffer::WriterTags), readers: self.array(Buffer::ReaderTags) }
    }

    /// Even one thread may run small workgroups side by side, so these two also read their cells back.
    fn write_in_order(&mut self, space: Space, cell: Value, differs: Differs) {
        let [writer, reader] = [Buffer::Writers, Buffer::Readers].map(|owners| self.element(owners, cell));
        let (before, after) = self.exchange(writer, self.device.owner);
        for (other, differs) in [(before, differs.from_earlier), (after, differs.from_kept)] {
            let is_rival = self.note_rival(other);
            self.flag_overwrite(is_rival, differs);
        }
        let readers = self.editor.load(reader);
        let named = self.editor.apply_to(Pure::BitwiseAnd, readers, !AND_OTHERS);
        let tests = [self.note_rival(named), self.editor.test(Pure::INotEqual, &[readers, named])];
        let has_other_reader = self.editor.apply(Pure::LogicalOr, &tests);
        self.flag(Suspicion::Race, Some(has_other_reader));

        let tags = self.device_tags(space);
        self.tag_write(tags, cell, None, differs);
        self.flag_readers(tags, cell);
    }

    fn read_in_order(&mut self, space: Space, cell: Value) {
        let [writer, reader] = [Buffer::Writers, Buffer::Readers].map(|owners| self.element(owners, cell));
        let writer = self.editor.load(writer);
        let is_rival = self.note_rival(writer);
        self.flag(Suspicion::Race, Some(is_rival));

        let (own, before) = (self.device.owner, self.editor.load(reader));
        let is_first = self.editor.test_against(Pure::IEqual, before, 0);
        let first = self.editor.select(is_first, own, before);
        let (_, after) = self.exchange(reader, first);
        let is_shared = self.editor.test(Pure::INotEqual, &[after, own]);
        self.when(is_shared, |this| {
            let several = this.editor.apply_to(Pure::BitwiseOr, after, AND_OTHERS);
            this.editor.store(reader, several);
        });
        let tags = self.device_tags(space);
        self.tag_read(tags, cell);
    }
}
