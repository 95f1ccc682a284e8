//! Finds barriers that only some invocations reach, and loops that do not end.

use spirkit_ir::Origin;

use super::Kind;
use super::report::{Fault, counted, error_at, location};
use super::taint::Taints;
use super::watcher::Watcher;
use crate::machine::Batch;
use crate::program::{Barrier, Loop, Program, Step};

/// The barrier that a waiting batch is at.
fn barrier<'a>(program: &'a Program, batch: &Batch<Taints>) -> Option<&'a Barrier> {
    if let Step::Barrier(barrier) = program.steps.get(batch.next_step.checked_sub(1)?)? { Some(barrier) } else { None }
}

impl Watcher<'_> {
    /// Returns whether the invocations have diverged.
    pub(super) fn check_barrier(&mut self, waiting: &[Batch<Taints>]) -> bool {
        let (scene, group, program) = (self.scene, self.findings.group, self.scene.program);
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
                scene.workgroup(group)
            );
            let label =
                format!("{} waits here, without {}", scene.local_invocation(here), scene.local_invocation(absent));
            let error = error_at(at.origin, message, label).with_help(
                "move the barrier out of the condition, and let no invocation return or leave a loop before it",
            );
            match waiting.iter().find(|batch| !is_with_first(batch)).and_then(|other| barrier(program, other)) {
                Some(other) if other.origin != at.origin => {
                    error.with_related(location(other.origin), "others wait here")
                }
                _ => error,
            }
        });
        true
    }

    pub(super) fn report_hang(&mut self, batch: &Batch<Taints>, origin: Origin, iterations: u64) {
        let (scene, group) = (self.scene, self.findings.group);
        let when = match scene.options.workgroup_time_limit.filter(|_| !scene.resources.dispatch.cancel.is_raised()) {
            Some(limit) => format!("its workgroup had run for {} s", limit.as_secs_f64()),
            None => "time ran out".to_owned(),
        };
        self.findings.add(Fault::at(Kind::Hang, origin), 1, || {
            let who = scene.invocation(group, batch.first + batch.active.first().unwrap_or(0));
            let label = format!("{who}, after {}", counted(iterations, "iteration", "iterations"));
            error_at(origin, format!("this loop was still running when {when}"), label)
                .with_help("check that its condition can become false; if it only needs longer, raise `--timeout`")
        });
    }
}
