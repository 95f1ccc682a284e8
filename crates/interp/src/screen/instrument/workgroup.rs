//! Races and unset values in workgroup memory.
//!
//! Each cell has the *tag* of its last writer and that of its last reader. A tag is the count of barriers passed, above
//! the invocation's number; all ones in place of that number stand for several readers. An access is suspect if it
//! finds another invocation's tag from the same phase. Lanes that store to one cell in one instruction all find the old
//! tag, so each reads the cell back: all but one then see another's.

use spirkit_ir::{ConstantValue, Inst, LayoutId, MemoryOrder, Op, Pure, Scope, Space, Value};
use spirkit_spirv::{BuiltIn, MemorySemantics};

use super::super::survey::{Action, Phases, Root, touched};
use super::super::{Declined, MOST_INVOCATIONS};
use super::pointers::Pointer;
use super::{Instrumenter, Taint, add_global, built_in};

/// What a barrier adds to a tag.
const PHASE: u64 = 2 * MOST_INVOCATIONS as u64;
const SEVERAL: u64 = PHASE - 1;
/// A store to more cells than this visits them in a loop.
const UNROLLED_CELLS: usize = 16;
/// No access is laid out for more cells than this.
pub(super) const MOST_CELLS: usize = 256;

/// Two arrays of tags, by cell.
#[derive(Clone, Copy)]
pub(super) struct Shadow {
    writers: Value,
    readers: Value,
}

impl Instrumenter<'_, '_> {
    pub(super) fn start_workgroup_tag(&mut self) {
        let index = built_in(self.editor, BuiltIn::LocalInvocationIndex, 1);
        let tag = self.editor.apply_to(Pure::IAdd, index, PHASE + 1);
        self.editor.store(self.state.workgroup_tag, tag);
    }

    pub(super) fn next_phase(&mut self) {
        let step = self.editor.uint(PHASE as u32);
        self.update(self.state.workgroup_tag, Pure::IAdd, step);
    }

    /// Keeps the JIT, which may take a shader to be free of races, from moving or sharing loads across this point.
    pub(super) fn fence(&mut self) {
        let order = MemoryOrder { scope: Scope::Invocation, semantics: MemorySemantics(0) };
        self.editor.effect(Op::Barrier { execution: None, order }, &[]);
    }

    /// Stores a word, and gives what was there before and what is there after all lanes have stored.
    pub(super) fn exchange(&mut self, cell: Value, word: Value) -> (Value, Value) {
        let before = self.editor.load(cell);
        self.editor.store(cell, word);
        self.fence();
        (before, self.editor.load(cell))
    }

    /// Whether a tag is another invocation's, from the phase of `own`.
    fn is_rival(&mut self, tag: Value, own: Value) -> Value {
        let difference = self.editor.apply(Pure::BitwiseXor, &[tag, own]);
        let from_zero = self.editor.apply_to(Pure::ISub, difference, 1);
        self.editor.test_against(Pure::ULessThan, from_zero, SEVERAL)
    }

    fn flag_rival(&mut self, tag: Value, own: Value) {
        let is_rival = self.is_rival(tag, own);
        self.flag(Some(is_rival));
    }

    fn workgroup_shadow(&mut self, pointer: &Pointer, cell_bytes: u32) -> Shadow {
        if let Some(&shadow) = self.workgroup.get(&pointer.root) {
            return shadow;
        }
        let bytes = self.source.pointee(self.editor.ty(pointer.base)).map_or(0, |(_, it)| self.source.layouts[it].size);
        let array = self.editor.shader.array(self.word, bytes.div_ceil(cell_bytes).max(1));
        let ty = self.editor.shader.pointer(Space::Workgroup, array);
        let [writers, readers] = [(); 2].map(|()| {
            let global = add_global(self.editor, ty);
            self.editor.global(global)
        });
        *self.workgroup.entry(pointer.root).or_insert(Shadow { writers, readers })
    }

    pub(super) fn access_workgroup(
        &mut self,
        inst: &Inst,
        action: Action,
        phases: Phases,
        pointer: &Pointer,
        layout: LayoutId,
    ) -> Result<(), Declined> {
        let usage = self.survey.usage[&pointer.root];
        let (cell_bytes, runs) = (usage.cell_bytes(), touched(self.flat, layout));
        let (shadow, first) = (self.workgroup_shadow(pointer, cell_bytes), self.total(&pointer.bytes, cell_bytes));
        let cells: Vec<u32> = runs.iter().flat_map(|run| run.start / cell_bytes..run.end / cell_bytes).collect();
        // An atomic conflicts as a read does, unless there are plain reads beside it.
        let meets_reads = usage.reads & phases != 0;
        let writes = action == Action::Write || action == Action::Atomic && meets_reads;
        let meets_writes = (usage.writes | if action == Action::Read { usage.atomics } else { 0 }) & phases != 0;
        let meets_readers = meets_reads || usage.atomics & phases != 0;
        if action == Action::Write && cells.len() > UNROLLED_CELLS && runs.len() == 1 {
            self.for_each_cell(cells[0], cells.len() as u32, |this, at| {
                let cell = this.editor.apply(Pure::IAdd, &[first, at]);
                this.write_cell(shadow, cell, meets_readers);
            });
            return Ok(());
        }
        if cells.len() > MOST_CELLS {
            return Err("it moves a large value in workgroup memory");
        }
        let Root::Global(global) = pointer.root else { return Err("a workgroup variable is no global") };
        let is_defined = |constant| self.source.constants[constant].value != ConstantValue::Undefined;
        let may_be_unset = action != Action::Write && !self.source.globals[global].initializer.is_some_and(is_defined);
        let mut unset: Vec<Taint> = vec![None; cells.len()];
        for (&at, unset) in cells.iter().zip(&mut unset) {
            let cell = self.editor.apply_to(Pure::IAdd, first, at.into());
            if may_be_unset {
                let writer = self.editor.access(shadow.writers, &[cell]);
                let writer = self.editor.load(writer);
                *unset = Some(self.editor.test_against(Pure::IEqual, writer, 0));
            }
            if writes {
                self.write_cell(shadow, cell, meets_readers);
            } else if meets_writes {
                self.read_cell(shadow, cell);
            }
        }
        if action == Action::Atomic {
            let unset = self.any(&unset);
            self.flag(unset);
        } else if action == Action::Read {
            let mut taints = Vec::new();
            for leaf in self.flat.leaves(layout) {
                let [start, end] = [0, u32::from(leaf.size)].map(|past| leaf.offset as u32 + past);
                let range = cells.partition_point(|&at| at < start / cell_bytes)
                    ..cells.partition_point(|&at| at * cell_bytes < end);
                taints.push(self.any(&unset[range]));
            }
            self.set_all_taints(&inst.results, &taints);
        }
        Ok(())
    }

    fn for_each_cell(&mut self, first: u32, count: u32, visit: impl FnOnce(&mut Self, Value)) {
        let start = self.editor.uint(first);
        // The loop is built empty, and filled once the editor is free again.
        let mut inside = None;
        let Ok(()) = self.editor.repeat("cell", start, |editor, exit, at| {
            let is_done = editor.test_against(Pure::UGreaterThanEqual, at, (first + count).into());
            editor.jump_if(is_done, exit);
            inside = Some((editor.block, at));
            Ok::<_, std::convert::Infallible>(editor.apply_to(Pure::IAdd, at, 1))
        });
        if let Some((block, at)) = inside {
            let outer = std::mem::replace(&mut self.editor.block, block);
            visit(self, at);
            self.editor.block = outer;
        }
    }

    fn write_cell(&mut self, shadow: Shadow, cell: Value, meets_readers: bool) {
        let (own, writer) = (self.editor.load(self.state.workgroup_tag), self.editor.access(shadow.writers, &[cell]));
        let (before, after) = self.exchange(writer, own);
        self.flag_rival(before, own);
        let was_overwritten = self.editor.test(Pure::INotEqual, &[after, own]);
        self.flag(Some(was_overwritten));
        if meets_readers {
            let reader = self.editor.access(shadow.readers, &[cell]);
            let reader = self.editor.load(reader);
            self.flag_rival(reader, own);
        }
    }

    fn read_cell(&mut self, shadow: Shadow, cell: Value) {
        let own = self.editor.load(self.state.workgroup_tag);
        let [writer, reader] = [shadow.writers, shadow.readers].map(|tags| self.editor.access(tags, &[cell]));
        let writer = self.editor.load(writer);
        self.flag_rival(writer, own);
        let (before, after) = self.exchange(reader, own);
        let others = [self.is_rival(before, own), self.editor.test(Pure::INotEqual, &[after, own])];
        let is_shared = self.editor.apply(Pure::LogicalOr, &others);
        self.when(is_shared, |this| {
            let several = this.editor.apply_to(Pure::BitwiseOr, own, SEVERAL);
            this.editor.store(reader, several);
        });
        self.fence();
    }
}
