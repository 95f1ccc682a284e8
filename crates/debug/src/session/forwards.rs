//! The way forwards.

use spirkit_interp::Stepper;

use super::hits::choose;
use super::{Aim, Client, Goal, Leg, Moment, Reason, Session, Stop};
use crate::View;
use crate::device::Scene;

impl<C: Client> Session<C> {
    pub(super) fn go_forwards(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>, mut aim: Aim) -> Leg {
        let began = stepper.tick();
        loop {
            if let Some(finding) = self.findings.next(self.now(stepper), self.client.breakpoints()) {
                return Leg::Stopped(Stop { invocation: finding.invocation, reason: Reason::Finding(finding) });
            }
            if !self.advance(scene, stepper) {
                // A draw has a dispatch for every few pixels, whose ends mean nothing.
                let view = self.view(scene, stepper);
                let is_stop =
                    self.client.breakpoints().at_ends && scene.invocations.is_none() && stepper.tick() > began;
                if is_stop && let Some(invocation) = choose(&view, &view.invocations(), self.invocation) {
                    return Leg::Stopped(Stop { invocation, reason: Reason::End });
                }
                self.goal = Goal::Forwards(aim);
                return Leg::Finished;
            }
            // A new fault shows only once its tick has run.
            let before = Moment { tick: stepper.tick() - 1, ..self.now(stepper) };
            if let Some(finding) = self.findings.next(before, self.client.breakpoints()) {
                let stop = Stop { invocation: finding.invocation, reason: Reason::Finding(finding) };
                return self.reach(scene, stepper, before, stop);
            }
            if let Some(stop) = self.judge(&self.view(scene, stepper), &mut aim) {
                return Leg::Stopped(stop);
            }
            if let Some(goal) = self.poll(scene, stepper) {
                return Leg::Turned(goal);
            }
        }
    }

    fn judge(&mut self, view: &View<'_>, aim: &mut Aim) -> Option<Stop> {
        let walker = if let Aim::Step(step) = aim { step.walker(view) } else { None };
        let hit = self.breakpoint_hit(view, true, walker);
        let anyone = || choose(view, &view.arrival()?.1, self.invocation);
        let (invocation, reason) = match aim {
            Aim::End => (None, Reason::End),
            Aim::Entry => (anyone(), Reason::Entry),
            Aim::Step(step) => (step.ends(view), Reason::Step),
            Aim::Pause(0) => (choose(view, &view.invocations(), self.invocation), Reason::Pause),
            Aim::Pause(patience) => {
                *patience -= 1;
                (anyone(), Reason::Pause)
            }
        };
        invocation.map(|invocation| Stop { invocation, reason }).or(hit)
    }

    /// Goes to a moment that has been before, past every breakpoint.
    pub(super) fn reach(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>, moment: Moment, stop: Stop) -> Leg {
        if moment.dispatch < self.dispatch {
            return Leg::StartOver(Goal::Reach(moment, stop));
        }
        if self.now(stepper) > moment {
            stepper.rewind(moment.tick);
        }
        while self.now(stepper) < moment {
            if !self.advance(scene, stepper) {
                self.goal = Goal::Reach(moment, stop);
                return Leg::Finished;
            }
            if let Some(goal) = self.poll(scene, stepper) {
                return Leg::Turned(goal);
            }
        }
        Leg::Stopped(stop)
    }
}
