//! The way backwards, which is to run forwards from earlier and earlier checkpoints until a stretch has a stop in it.

use std::ops::ControlFlow;

use spirkit_interp::Stepper;

use super::hits::Step;
use super::{Aim, Client, Goal, Leg, Moment, Reason, Session, Stop};
use crate::device::Scene;

type Latest = Option<(Moment, Stop)>;

impl<C: Client> Session<C> {
    /// A step back heeds no breakpoint, and stays in its dispatch.
    pub(super) fn go_backwards(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>, step: Option<Step>) -> Leg {
        let now = self.now(stepper);
        let finding = if step.is_none() { self.previous_finding() } else { None };
        // Both sides of a race may lie in the tick that is next.
        let is_at_race = step.is_none() && self.findings.race.as_ref().is_some_and(|race| race.moment == now);
        let (mut end, mut latest) = (now.tick + u64::from(is_at_race), None);
        while end > 0 && latest.is_none() && finding.as_ref().is_none_or(|(at, _)| *at <= Moment { tick: end, ..now }) {
            stepper.rewind(end);
            let start = stepper.tick();
            if let ControlFlow::Break(goal) = self.scan(scene, stepper, step, (end, now), &mut latest) {
                return Leg::Turned(goal);
            }
            end = start;
        }
        match later(latest, finding.filter(|(at, _)| at.dispatch == self.dispatch)) {
            Some((moment, stop)) => self.reach(scene, stepper, moment, stop),
            None if step.is_none() && self.dispatch > 0 => {
                Leg::StartOver(Goal::Survey { until: self.dispatch, latest: None })
            }
            None => {
                stepper.rewind(0);
                Leg::Turned(self.head_for_entry(self.now(stepper)))
            }
        }
    }

    /// Runs a dispatch again, unless it is the one that the way backwards has come from.
    pub(super) fn survey(
        &mut self,
        scene: &Scene<'_>,
        stepper: &mut Stepper<'_>,
        until: u64,
        mut latest: Latest,
    ) -> Leg {
        if self.dispatch == until {
            return Leg::StartOver(match later(latest, self.previous_finding()) {
                Some((moment, stop)) => Goal::Reach(moment, stop),
                None => self.head_for_entry(Moment::default()),
            });
        }
        let from = Moment { dispatch: until, tick: 0 };
        if let ControlFlow::Break(goal) = self.scan(scene, stepper, None, (u64::MAX, from), &mut latest) {
            return Leg::Turned(goal);
        }
        self.goal = Goal::Survey { until, latest };
        Leg::Finished
    }

    /// Runs up to a tick, and notes the latest stop that lies before a moment.
    fn scan(
        &mut self,
        scene: &Scene<'_>,
        stepper: &mut Stepper<'_>,
        step: Option<Step>,
        (end, before): (u64, Moment),
        latest: &mut Latest,
    ) -> ControlFlow<Goal> {
        while stepper.tick() < end && self.advance(scene, stepper) {
            let (view, now) = (self.view(scene, stepper), self.now(stepper));
            let stop = match step {
                _ if now >= before => None,
                Some(step) => step.ends(&view).map(|invocation| Stop { invocation, reason: Reason::Step }),
                None => self.breakpoint_hit(&view, false, None),
            };
            if let (None, Some(other_side)) = (step, self.other_side(&view)) {
                *latest = Some((Moment { tick: now.tick - 1, ..now }, other_side));
            }
            *latest = stop.map(|stop| (now, stop)).or(latest.take());
            if let Some(goal) = self.poll(scene, stepper) {
                return ControlFlow::Break(goal);
            }
        }
        ControlFlow::Continue(())
    }

    fn previous_finding(&mut self) -> Latest {
        let finding = self.findings.previous(self.client.breakpoints())?;
        Some((finding.moment, Stop { invocation: finding.invocation, reason: Reason::Finding(finding) }))
    }

    fn head_for_entry(&mut self, start: Moment) -> Goal {
        self.findings.move_to(start);
        Goal::Forwards(Aim::Entry)
    }
}

/// At one moment the other side of a race comes before a finding on the way back, and a breakpoint after it.
fn later(scanned: Latest, finding: Latest) -> Latest {
    let order = |(moment, stop): &(Moment, Stop)| match stop.reason {
        Reason::OtherSide(_) => (*moment, 2),
        Reason::Finding(_) => (*moment, 1),
        _ => (*moment, 0),
    };
    scanned.into_iter().chain(finding).max_by_key(order)
}
