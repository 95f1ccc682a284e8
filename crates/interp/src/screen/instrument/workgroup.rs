//! Accesses to workgroup memory: which need [tags](super::tags), and which read what is undefined.
//!
//! A writer's tag has its [`FLAG`] where the cell is not as it started: defined if the variable has no initializer, and
//! undefined if it has.

use spirkit_ir::{AtomicOp, LayoutId, Pure, Space, Value};

use super::super::roots::Root;
use super::super::survey::{Action, touched};
use super::super::{Declined, Suspicion};
use super::pointers::{Access, Pointer};
use super::tags::{FLAG, Tags};
use super::{Instrumenter, Taint, add_global};

/// A store to more cells than this visits them in a loop.
const UNROLLED_CELLS: usize = 16;
/// No access is laid out for more cells than this.
pub(super) const MOST_CELLS: usize = 256;

impl Instrumenter<'_, '_> {
    fn workgroup_tags(&mut self, pointer: &Pointer, cell_bytes: u32) -> Tags {
        if let Some(&tags) = self.workgroup.get(&pointer.root) {
            return tags;
        }
        let bytes = self.variable_bytes(pointer);
        let array = self.editor.shader.array(self.word, bytes.div_ceil(cell_bytes).max(1));
        let ty = self.editor.shader.pointer(Space::Workgroup, array);
        let [writers, readers] = [(); 2].map(|()| {
            let global = add_global(self.editor, ty);
            self.editor.global(global)
        });
        *self.workgroup.entry(pointer.root).or_insert(Tags { space: Space::Workgroup, writers, readers })
    }

    fn variable_bytes(&self, pointer: &Pointer) -> u32 {
        self.source.pointee(self.editor.ty(pointer.base)).map_or(0, |(_, layout)| self.source.layouts[layout].size)
    }

    /// Gives whether it leaves the variable.
    pub(super) fn access_workgroup(&mut self, access: &Access<'_>) -> Result<Taint, Declined> {
        let Access { id, inst, pointer, layout, differs, .. } = *access;
        let usage = self.survey.usage[&pointer.root];
        let phases = self.survey.phases[&id].max(1);
        // An atomic store counts as a write, so that a reset without a barrier is seen.
        let action = if access.action == Action::Atomic(AtomicOp::Store) { Action::Write } else { access.action };
        let cell_bytes = usage.cell_bytes();
        let runs = touched(self.flat, layout);
        let tags = self.workgroup_tags(pointer, cell_bytes);
        let first = self.total(&pointer.bytes, cell_bytes);
        let cells: Vec<u32> = runs.iter().flat_map(|run| run.start / cell_bytes..run.end / cell_bytes).collect();
        let is_looped = action == Action::Write && cells.len() > UNROLLED_CELLS && runs.len() == 1;
        if cells.len() > MOST_CELLS && !is_looped {
            return Err("it moves a large value in workgroup memory");
        }
        let mut outside = None;
        if pointer.has_moved() || pointer.wrong.is_some() && self.locates() {
            let end = self.editor.uint(self.variable_bytes(pointer));
            let offset = self.total(&pointer.bytes, 1);
            outside = Some(self.passes(offset, self.source.layouts[layout].size, end));
        }

        let starts_defined = self.starts_defined(pointer.root);
        let mut flag = None;
        if action == Action::Write {
            let stored = self.any_taint(&inst.args[1..]);
            flag = self.flag_of_stored(pointer.root, stored);
        } else if !starts_defined || self.facts.shadowed.contains(&pointer.root) {
            let undefined = self.undefined_cells(tags, first, &cells, starts_defined, outside);
            if action == Action::Read {
                let taints = self.taints_of_leaves(layout, cell_bytes, &cells, &undefined);
                self.set_all_taints(&inst.results, &taints);
            } else {
                let undefined = self.any(&undefined);
                self.flag(Suspicion::Use, undefined);
                flag = self.flag_of_stored(pointer.root, None);
            }
        }
        if !matches!(action, Action::Read | Action::Write) {
            self.must_be_defined(&inst.args[1..]);
        }

        // An atomic conflicts as a read does, unless there are plain reads beside it.
        let meets_reads = usage.reads & phases != 0;
        let writes = action == Action::Write || action != Action::Read && meets_reads;
        let meets_writes = (usage.writes | if action == Action::Read { usage.atomics } else { 0 }) & phases != 0;
        let meets_readers = meets_reads || usage.atomics & phases != 0;
        let visit = |this: &mut Self, at: Value| {
            let cell = this.editor.apply(Pure::IAdd, &[first, at]);
            if !writes {
                return this.tag_read(tags, cell);
            }
            this.tag_write(tags, cell, flag, differs);
            if meets_readers {
                this.flag_readers(tags, cell);
            }
        };
        if is_looped {
            self.unless_outside(outside, |this| this.for_each_cell(cells[0], cells.len() as u32, visit));
        } else if writes || meets_writes {
            self.unless_outside(outside, |this| {
                for &at in &cells {
                    let at = this.editor.uint(at);
                    visit(this, at);
                }
            });
        }
        Ok(outside)
    }

    /// Whether a store of a value with this taint sets the [`FLAG`].
    fn flag_of_stored(&mut self, root: Root, stored: Taint) -> Option<Value> {
        if !self.starts_defined(root) {
            let Some(stored) = stored else { return Some(self.editor.boolean(true)) };
            return Some(self.editor.apply(Pure::LogicalNot, &[stored]));
        }
        if stored.is_some() {
            self.facts.has_grown |= self.facts.shadowed.insert(root);
        }
        stored
    }

    /// A read outside the variable gives zeros, which are defined.
    fn undefined_cells(
        &mut self,
        tags: Tags,
        first: Value,
        cells: &[u32],
        starts_defined: bool,
        outside: Taint,
    ) -> Vec<Taint> {
        let inside = outside.map(|outside| self.editor.apply(Pure::LogicalNot, &[outside]));
        let is_undefined = |&at: &u32| {
            let cell = self.editor.apply_to(Pure::IAdd, first, at.into());
            let writer = self.editor.access(tags.writers, &[cell]);
            let writer = self.editor.load(writer);
            let flag = self.editor.apply_to(Pure::BitwiseAnd, writer, FLAG);
            let undefined =
                self.editor.test_against(if starts_defined { Pure::INotEqual } else { Pure::IEqual }, flag, 0);
            Some(inside.map_or(undefined, |inside| self.editor.apply(Pure::LogicalAnd, &[undefined, inside])))
        };
        cells.iter().map(is_undefined).collect()
    }

    fn taints_of_leaves(&mut self, layout: LayoutId, cell_bytes: u32, cells: &[u32], by_cell: &[Taint]) -> Vec<Taint> {
        let mut taints = Vec::new();
        for leaf in self.flat.leaves(layout) {
            let [start, end] = [0, u32::from(leaf.size)].map(|past| leaf.offset as u32 + past);
            let first = cells.partition_point(|&at| at < start / cell_bytes);
            taints.push(self.any(&by_cell[first..cells.partition_point(|&at| at * cell_bytes < end)]));
        }
        taints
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
}
