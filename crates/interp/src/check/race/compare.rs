//! Compares an access with those that its cells remember, and has them remember it.

use super::RaceState;
use super::explain::{Cause, Race};
use super::happens_before::HappensBefore;
use super::model::{AccessModel, Distance, MemoryClass};
use super::shadow::{AccessKind, PAGE_BYTES, Page};
use super::word::{ShadowWord, Time};
use crate::check::report::Findings;
use crate::check::taint::Taints;
use crate::machine::{Batch, Lanes, Registers, ScalarAccess};
use crate::program::Action;

/// One access on its way through the pages.
pub(super) struct Comparison<'c, 'a> {
    pub state: &'a RaceState<'a>,
    pub order: &'c mut HappensBefore<'a>,
    pub raced: &'c mut Lanes,
    pub model: &'a AccessModel,
    pub access: &'c ScalarAccess<'c>,
    /// Where the access's offsets start in the shadowed memory.
    pub base: u64,
    pub findings: &'c mut Findings<'a>,
    pub perform: &'c mut dyn FnMut(&mut Registers, Lanes),
}

impl Comparison<'_, '_> {
    /// Takes the lanes in order for as long as they stay in this page, and returns the rest.
    pub fn in_page(&mut self, batch: &mut Batch<Taints>, page: &mut Page, number: u64, lanes: Lanes) -> Lanes {
        let (access, kind) = (self.access, self.model.kind);
        let (mut rest, mut unperformed) = (lanes, Lanes::NONE);
        for lane in lanes {
            let offset = self.base + access.offset(lane);
            let invocation = batch.first + lane;
            if offset / PAGE_BYTES != number {
                break;
            }
            let word = self.state.format.word(self.order.now, access.site, invocation);
            for cell in page.cells(offset, access.part.size) {
                for slot in page.conflicting(kind) {
                    let earlier = page.get(slot, cell);
                    if earlier == ShadowWord::NONE {
                        continue;
                    }
                    let mut agrees = false;
                    if let Some(cause) = self.judge(earlier, invocation) {
                        // Whether two writes agree is read from memory, so the lanes before must have written.
                        (self.perform)(&mut batch.registers, std::mem::take(&mut unperformed));
                        agrees = self.report(batch, lane, earlier, cause);
                    }
                    // A write stands for all that came before it, except for one that merely agrees with it.
                    if kind == AccessKind::Write && !agrees {
                        page.set(slot, cell, ShadowWord::NONE);
                    }
                }
                self.remember(page, cell, word, invocation);
            }
            rest = rest & !Lanes::only(lane);
            unperformed |= Lanes::only(lane);
        }
        (self.perform)(&mut batch.registers, unperformed);
        rest
    }

    /// How far away an earlier access is, unless a barrier has put it in the past.
    #[inline]
    fn unordered_distance(&self, earlier: ShadowWord, invocation: usize) -> Distance {
        let time = self.state.format.time(earlier);
        let other = self.state.format.invocation(earlier);
        let distance = self.order.distance(time, other, invocation);
        let is_past = earlier == ShadowWord::NONE || self.order.barrier_orders(self.model.class, time, other, distance);
        if is_past { Distance::None } else { distance }
    }

    #[inline]
    fn remember(&self, page: &mut Page, cell: usize, word: ShadowWord, invocation: usize) {
        let kind = self.model.kind;
        let latest = page.get(kind.latest(), cell);
        let distance = self.unordered_distance(latest, invocation);
        if distance > Distance::None && distance >= self.unordered_distance(page.get(kind.farthest(), cell), invocation)
        {
            page.set(kind.farthest(), cell, latest);
        }
        page.set(kind.latest(), cell, word);
    }

    /// Why this access races with an earlier one, if it does.
    #[inline]
    fn judge(&mut self, earlier: ShadowWord, invocation: usize) -> Option<Cause> {
        let (format, model) = (self.state.format, self.model);
        let (time, other) = (format.time(earlier), format.invocation(earlier));
        let distance = self.order.distance(time, other, invocation);
        if distance == Distance::None {
            return None;
        }
        // By far the most common case.
        if model.class == MemoryClass::Workgroup
            && (!self.state.has_private_workgroup_access || distance == Distance::Dispatch)
            && self.order.barrier_orders(MemoryClass::Workgroup, time, other, distance)
        {
            return None;
        }
        let rival = &self.state.models[format.site(earlier).0 as usize];
        let atomic_reach = rival.atomic.min(model.atomic);
        if atomic_reach >= distance && rival.atomic_size == model.atomic_size {
            return self.judge_atomics(rival, time, other, distance);
        }
        // Whoever drew the last ticket may reset the counter.
        let resets = distance == Distance::Dispatch
            && rival.atomic == distance
            && self.order.has_acquired(rival.class, invocation);
        let is_ordered = resets
            || self.order.barrier_orders(rival.class, time, other, distance)
            || self.order.has_acquired_access(rival.class, invocation, time, other);
        if is_ordered {
            return if rival.can_precede(model, distance) { None } else { Some(Cause::Incoherent) };
        }
        Some(if atomic_reach >= distance {
            Cause::MixedSizes
        } else if atomic_reach > Distance::None {
            Cause::NarrowScope
        } else {
            Cause::Unordered(distance)
        })
    }

    /// Two atomics never race, but a store may wipe out what was added just before it. Protocols of relaxed atomics
    /// order the two in ways that happens-before does not show, so it counts only where nothing could have told the
    /// later invocation about the earlier one.
    fn judge_atomics(&self, rival: &AccessModel, time: Time, other: usize, distance: Distance) -> Option<Cause> {
        let resets = |store: &AccessModel, sum: &AccessModel| store.kind == AccessKind::AtomicStore && sum.accumulates;
        if (resets(rival, self.model) || resets(self.model, rival))
            && !self.order.could_have_heard(time, distance)
            && !self.order.barrier_orders(rival.class, time, other, distance)
        {
            return Some(Cause::Reset);
        }
        None
    }

    /// Returns whether both are writes of one value.
    #[cold]
    fn report(&mut self, batch: &Batch<Taints>, lane: usize, earlier: ShadowWord, cause: Cause) -> bool {
        let Comparison { state, access, .. } = *self;
        let rival = state.models[state.format.site(earlier).0 as usize].kind;
        let held = access.backing.span().load(access.offset(lane), access.part.size.into());
        let same_value = rival == AccessKind::Write
            && matches!(access.part.action, Action::Store { value } if held == Some(batch.registers[value][lane]));
        let is_first = !self.raced.has(lane);
        *self.raced |= Lanes::only(lane);
        Race { state, access, batch, lane, earlier, cause, same_value }.report(self.findings, is_first.into());
        same_value
    }
}
