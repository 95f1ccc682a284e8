//! Races within a workgroup.
//!
//! Each cell has the *tag* of its last writer and that of its last reader. An access is suspect if it finds the tag of
//! another invocation, with no barrier between them. Lanes that store to one cell in one instruction all find the old
//! tag, so each reads the cell back: all but one then see another's.
//!
//! From the top, a tag has:
//!
//! | Field | Holds |
//! |---|---|
//! | phase | the workgroup barriers passed, from 1 |
//! | step | the subgroup barriers passed. Only a shader that has any gives this 8 bits |
//! | [`FAR`] | for a reader: that others read too, from any subgroup |
//! | invocation | its position in the workgroup |
//! | [`FLAG`] | for a reader: that others of its subgroup read too. For a writer, [`super::workgroup`] gives it a meaning |
//!
//! A count that wraps makes accesses look closer than they are, which only makes the screen more careful.

use spirkit_ir::{MemoryOrder, Op, Pure, Reduction, Scalar, ScalarKind, Scan, Scope, Space, SubgroupOp, Type, Value};
use spirkit_spirv::{BuiltIn, MemorySemantics};

use super::super::{Depth, MOST_INVOCATIONS, Suspicion};
use super::{Instrumenter, built_in};
use crate::check::released_to;

pub(super) const FLAG: u64 = 1;
const FAR: u64 = 2 * MOST_INVOCATIONS as u64;
const STEP: u64 = 2 * FAR;
const STEP_BITS: u32 = 8;

/// The spaces that barriers order apart. Device addresses go with buffers.
const SPACES: [Space; 3] = [Space::Workgroup, Space::Storage, Space::Image];

fn space_number(space: Space) -> usize {
    SPACES.iter().position(|&it| it == space).unwrap_or(1)
}

/// Where an invocation stands among the barriers.
#[derive(Default)]
pub(super) struct Clocks {
    /// For each of [`SPACES`] that has tags, a pointer to the invocation's own.
    tags: Vec<Value>,
    /// How far fences have released each of them, since the last access or branch.
    released: [Option<Scope>; SPACES.len()],
    /// How many invocations its subgroup has.
    subgroup_lanes: Option<Value>,
}

impl Clocks {
    pub fn forget_fences(&mut self) {
        self.released = Default::default();
    }
}

/// Two arrays of tags, by cell, as pointers to them.
#[derive(Clone, Copy)]
pub(super) struct Tags {
    pub space: Space,
    pub writers: Value,
    pub readers: Value,
}

/// Whether a store's value differs from that of a rival store. Where that is not known, it is taken to.
#[derive(Clone, Copy, Default)]
pub(super) struct Differs {
    pub from_earlier: Option<Value>,
    /// From that of another lane, in the same instruction.
    pub from_kept: Option<Value>,
}

impl Instrumenter<'_, '_> {
    fn phase(&self) -> u64 {
        if self.survey.has_subgroup_barriers { STEP << STEP_BITS } else { STEP }
    }

    pub(super) fn start_clocks(&mut self) {
        let mut position = built_in(self.editor, BuiltIn::LocalInvocationIndex, 1);
        if self.survey.has_subgroup_barriers {
            let [subgroup, lane] =
                [BuiltIn::SubgroupId, BuiltIn::SubgroupLocalInvocationId].map(|it| built_in(self.editor, it, 1));
            let first = self.editor.apply_to(Pure::IMul, subgroup, self.subgroup_size.into());
            position = self.editor.apply(Pure::IAdd, &[first, lane]);
            self.clocks.subgroup_lanes = Some(self.active_lanes());
        }
        let doubled = self.editor.apply_to(Pure::IMul, position, 2);
        let tag = self.editor.apply_to(Pure::IAdd, doubled, self.phase());
        let spaces = if self.variant.scrutiny.depth == Depth::Serial { SPACES.len() } else { 1 };
        for _ in 0..spaces {
            let variable = self.editor.variable(self.word, None);
            self.editor.store(variable, tag);
            self.clocks.tags.push(variable);
        }
    }

    fn active_lanes(&mut self) -> Value {
        let one = self.editor.uint(1);
        self.editor.emit(Op::Subgroup(SubgroupOp::Arithmetic(Reduction::IAdd, Scan::Reduce)), self.word, &[one])
    }

    /// A barrier orders the memory that it releases, or that a fence just before it has.
    pub(super) fn pass_barrier(&mut self, execution: Option<Scope>, order: MemoryOrder) {
        for (at, tag) in self.clocks.tags.clone().into_iter().enumerate() {
            let own = Some(released_to(self.source, execution, order, SPACES[at]));
            let released = own.max(self.clocks.released[at]);
            self.clocks.released[at] = released;
            if SPACES[at] != Space::Workgroup && !self.variant.is_coherent {
                continue;
            }
            if execution.min(released) >= Some(Scope::Workgroup) {
                let phase = self.editor.uint(self.phase() as u32);
                self.update(tag, Pure::IAdd, phase);
            } else if execution == Some(Scope::Subgroup) && released >= execution {
                self.next_step(tag);
            }
        }
    }

    /// The lanes of a subgroup must agree on their step, so a barrier counts only if all of them are there.
    fn next_step(&mut self, variable: Value) {
        let Some(all) = self.clocks.subgroup_lanes else { return };
        let present = self.active_lanes();
        let tag = self.editor.load(variable);
        let steps = self.phase() - STEP;
        let next = self.editor.apply_to(Pure::IAdd, tag, STEP);
        let change = self.editor.apply(Pure::BitwiseXor, &[tag, next]);
        let change = self.editor.apply_to(Pure::BitwiseAnd, change, steps);
        let is_whole = self.editor.test(Pure::IEqual, &[present, all]);
        let zero = self.editor.uint(0);
        let change = self.editor.select(is_whole, change, zero);
        self.update(variable, Pure::BitwiseXor, change);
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

    /// Whether two tags are from one phase, and differ in some of these bits and in none of `same`.
    fn differ_in(&mut self, [tag, own]: [Value; 2], differing: u64, same: u64) -> Value {
        let difference = self.editor.apply(Pure::BitwiseXor, &[tag, own]);
        let [differing, same] = [differing, same | self.phase().wrapping_neg()]
            .map(|it| self.editor.apply_to(Pure::BitwiseAnd, difference, it));
        let tests = [(Pure::INotEqual, differing), (Pure::IEqual, same)];
        let tests = tests.map(|(test, bits)| self.editor.test_against(test, bits, 0));
        self.editor.apply(Pure::LogicalAnd, &tests)
    }

    fn is_other_subgroup(&mut self, tag: Value, own: Value) -> Value {
        self.differ_in([tag, own], STEP - 2 * u64::from(self.subgroup_size), 0)
    }

    /// Whether nothing orders the access with this tag before what the invocation does now.
    fn is_rival(&mut self, tag: Value, own: Value, is_reader: bool) -> Value {
        if !self.survey.has_subgroup_barriers {
            // They must differ above the flag and below the phase.
            let difference = self.editor.apply(Pure::BitwiseXor, &[tag, own]);
            let from_zero = self.editor.apply_to(Pure::ISub, difference, 2 * FLAG);
            return self.editor.test_against(Pure::ULessThan, from_zero, STEP - 2 * FLAG);
        }
        let who = (STEP - 1) & if is_reader { !0 } else { !FLAG };
        let tests = [self.is_other_subgroup(tag, own), self.differ_in([tag, own], who, self.phase() - STEP)];
        self.editor.apply(Pure::LogicalOr, &tests)
    }

    /// Flags two stores to one cell.
    pub(super) fn flag_overwrite(&mut self, is_race: Value, differs: Option<Value>) {
        let Some(differs) = differs else { return self.flag(Suspicion::Race, Some(is_race)) };
        let agrees = self.editor.apply(Pure::LogicalNot, &[differs]);
        for (suspicion, when) in [(Suspicion::Race, differs), (Suspicion::SameValueRace, agrees)] {
            let condition = self.editor.apply(Pure::LogicalAnd, &[is_race, when]);
            self.flag(suspicion, Some(condition));
        }
    }

    fn own_tag(&mut self, space: Space) -> Value {
        self.editor.load(self.clocks.tags[space_number(space)])
    }

    /// `flag` says whether the tag is to have its [`FLAG`].
    pub(super) fn tag_write(&mut self, tags: Tags, cell: Value, flag: Option<Value>, differs: Differs) {
        let mut own = self.own_tag(tags.space);
        let writer = self.editor.access(tags.writers, &[cell]);
        if let Some(flag) = flag {
            let flag = self.editor.one_if(flag, self.word);
            own = self.editor.apply(Pure::IAdd, &[own, flag]);
        }
        let (before, after) = self.exchange(writer, own);
        let is_rival = self.is_rival(before, own, false);
        self.flag_overwrite(is_rival, differs.from_earlier);
        let was_overwritten = self.editor.test(Pure::INotEqual, &[after, own]);
        self.flag_overwrite(was_overwritten, differs.from_kept);
    }

    /// For a write.
    pub(super) fn flag_readers(&mut self, tags: Tags, cell: Value) {
        let own = self.own_tag(tags.space);
        let reader = self.editor.access(tags.readers, &[cell]);
        let reader = self.editor.load(reader);
        let is_rival = self.is_rival(reader, own, true);
        self.flag(Suspicion::Race, Some(is_rival));
    }

    pub(super) fn tag_read(&mut self, tags: Tags, cell: Value) {
        let own = self.own_tag(tags.space);
        let [writer, reader] = [tags.writers, tags.readers].map(|tags| self.editor.access(tags, &[cell]));
        let writer = self.editor.load(writer);
        let is_rival = self.is_rival(writer, own, false);
        self.flag(Suspicion::Race, Some(is_rival));

        let (before, after) = self.exchange(reader, own);
        let others = [self.is_rival(before, own, true), self.editor.test(Pure::INotEqual, &[after, own])];
        let mut shared = vec![(others, FAR)];
        if self.survey.has_subgroup_barriers {
            // The farther goes last, so that no other lane's store undoes it.
            shared = vec![(others, FLAG), ([before, after].map(|tag| self.is_other_subgroup(tag, own)), FAR)];
        }
        for (tests, bit) in shared {
            let is_shared = self.editor.apply(Pure::LogicalOr, &tests);
            self.when(is_shared, |this| {
                let several = this.editor.apply_to(Pure::BitwiseOr, own, bit);
                this.editor.store(reader, several);
            });
            self.fence();
        }
    }

    /// What a store is about to overwrite, if the screen tells races of equal values from others.
    pub(super) fn load_overwritten(&mut self, pointer: Value) -> Option<Value> {
        let ty = self.editor.pointee(pointer);
        let is_shared = self.editor.space(pointer).is_some_and(|space| !space.is_per_invocation());
        let is_number = matches!(self.source.types[ty], Type::Scalar(_) | Type::Vector { .. });
        (self.locates() && is_shared && is_number).then(|| self.editor.load(pointer))
    }

    /// Just after the store of a number or a vector.
    pub(super) fn compare_stored(&mut self, [pointer, value]: [Value; 2], overwritten: Value) -> Differs {
        self.fence();
        let [from_earlier, from_kept] = [overwritten, self.editor.load(pointer)].map(|other| {
            let differ = match self.editor.scalar(value) {
                Scalar::BOOL => self.editor.test(Pure::LogicalNotEqual, &[value, other]),
                _ => {
                    let bits = [value, other].map(|it| self.editor.with_kind(it, ScalarKind::Unsigned));
                    self.editor.test(Pure::INotEqual, &bits)
                }
            };
            let parts: Vec<_> = self.editor.parts(differ).into_iter().map(Some).collect();
            self.any(&parts)
        });
        Differs { from_earlier, from_kept }
    }
}
