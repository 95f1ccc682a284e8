//! Finds barriers that only some invocations reach, and loops that wait or do not end.

use super::Kind;
use super::monitor::Monitor;
use super::report::{Fault, Parties, counted, error_at, location};
use super::taint::Taints;
use crate::machine::{Awaited, Batch, Looping, Stop};
use crate::program::{Barrier, Loop, Program, Step};

/// The barrier that a waiting batch is at.
fn barrier<'a>(program: &'a Program, batch: &Batch<Taints>) -> Option<&'a Barrier> {
    if let Step::Barrier(barrier) = program.steps.get(batch.next_step.checked_sub(1)?)? { Some(barrier) } else { None }
}

impl Monitor<'_> {
    /// Returns whether the invocations have diverged, and that is an error.
    pub(super) fn check_barrier(&mut self, waiting: &[Batch<Taints>]) -> bool {
        let context = self.context;
        let group = self.findings.group;
        let program = self.context.program;
        let Some((first, at)) = waiting.first().and_then(|first| Some((first, barrier(program, first)?))) else {
            return false;
        };
        let is_with_first = |batch: &&Batch<Taints>| {
            let same_iteration = |found: &Loop| batch.iterations[found.depth] == first.iterations[found.depth];
            batch.next_step == first.next_step && program.nest(at.within).all(same_iteration)
        };
        let arrived: u64 = waiting.iter().filter(is_with_first).map(|batch| batch.active.len()).sum();
        if arrived == program.invocations() as u64 {
            return false;
        }
        self.findings.add(Fault::at(Kind::DivergentBarrier, at.origin), 1, || {
            let mut is_here = vec![false; program.invocations()];
            for batch in waiting.iter().filter(is_with_first) {
                batch.active.into_iter().for_each(|lane| is_here[batch.first + lane] = true);
            }
            let [here, absent] = [true, false].map(|wanted| is_here.iter().position(|&it| it == wanted).unwrap_or(0));
            let all = program.invocations();
            let message = format!(
                "only {arrived} of the {all} invocations of {} reach this barrier together",
                context.workgroup(group)
            );
            let label =
                format!("{} waits here, without {}", context.local_invocation(here), context.local_invocation(absent));
            let mut error = error_at(at.origin, message, label).with_help(
                "move the barrier out of the condition, and let no invocation return or leave a loop before it",
            );
            let other = waiting.iter().find(|batch| !is_with_first(batch)).and_then(|other| barrier(program, other));
            if let Some(other) = other.filter(|other| other.origin != at.origin) {
                error = error.with_related(location(other.origin), "others wait here");
            }
            (error, Parties::only(here))
        })
    }

    fn looper(&self, looping: Looping) -> String {
        self.context.invocation(self.findings.group, looping.invocation)
    }

    pub(super) fn report_reliance(&mut self, looping: Looping, awaited: Awaited) {
        let (message, help) = match awaited {
            Awaited::UnstartedWorkgroup => (
                "this loop waits for a workgroup that has not started",
                "a GPU need not start it until this one ends: split the dispatch, or number the workgroups by an atomic \
                 counter and wait only for lower numbers",
            ),
            Awaited::OwnSubgroup => (
                "this loop waits for an invocation of its own subgroup, which waits for the loop to end",
                "where a subgroup runs in step this hangs: do the guarded work inside the loop, or in one lane",
            ),
        };
        let who = self.looper(looping);
        let describe =
            || (error_at(looping.origin, message.to_owned(), who).with_help(help), Parties::only(looping.invocation));
        self.findings.add(Fault::at(Kind::ForwardProgress, looping.origin), 1, describe);
    }

    pub(super) fn report_hang(&mut self, looping: Looping, why: Stop) {
        const NEEDS_LONGER: &str =
            "check that its condition can become false; if it only needs longer, raise `--timeout`";
        let after =
            format!("{}, after {}", self.looper(looping), counted(looping.iterations, "iteration", "iterations"));
        let (message, label, help) = match why {
            Stop::Cancelled => ("this loop was still running when time ran out".to_owned(), after, NEEDS_LONGER),
            Stop::OutOfSteps => {
                ("this loop was still running when its workgroup had used up its steps".to_owned(), after, NEEDS_LONGER)
            }
            Stop::Deadlock => (
                "this loop never ends".to_owned(),
                self.looper(looping),
                "it has come back to an earlier state, and nothing is left to change what it reads",
            ),
            Stop::Crowded { residents } => (
                format!(
                    "this loop is still waiting, with {} under way",
                    counted(residents as u64, "workgroup", "workgroups")
                ),
                self.looper(looping),
                "no GPU promises to start the rest before these end: wait only for workgroups that have started",
            ),
        };
        let describe = || (error_at(looping.origin, message, label).with_help(help), Parties::only(looping.invocation));
        self.findings.add(Fault::at(Kind::Hang, looping.origin), 1, describe);
    }
}
