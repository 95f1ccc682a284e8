//! Steers a program from stop to stop, as its client asks.
//!
//! The program is in charge of the thread, and calls the session for each dispatch. A *moment* is a dispatch's number and
//! a tick in it. Within a dispatch the stepper goes back by itself. To reach an earlier one, the session fails the current
//! dispatch and the program is run again, which brings the same moments in the same order.

mod backwards;
mod findings;
mod forwards;
mod hits;

use std::sync::Arc;

use spirkit_interp::Stepper;
use spirkit_job::Device;
use spirkit_runtime::KernelError;

pub use self::findings::Finding;
use self::findings::Findings;
use self::hits::Step;
use crate::device::{Inspected, Inspector, Scene};
use crate::{BreakpointId, Breakpoints, Location, Setup, View};

/// The user's side of a session.
pub trait Client: Send + 'static {
    fn breakpoints(&mut self) -> &mut Breakpoints;

    /// Returns once the program is to move again, or with `None` to quit.
    fn stopped(&mut self, view: &View<'_>, stop: &Stop) -> Option<Move>;

    /// Is called very often while the program moves.
    fn poll(&mut self, view: &View<'_>) -> Option<Interrupt>;

    fn print(&mut self, message: Message<'_>);
}

/// All invocations move, whichever is followed.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub motion: Motion,
    /// It takes the step, and is preferred where several could stop.
    pub invocation: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Continue,
    ReverseContinue,
    Step(Stride),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    In,
    Over,
    Out,
    /// To its previous line, over calls.
    Back,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupt {
    Pause,
    Quit,
    /// Nothing is to stop, but the breakpoints have changed.
    Breakpoints,
}

pub enum Message<'a> {
    /// From a `debugPrintf`.
    Printed(&'a str),
    /// From a log point.
    Logged(&'a str, Location<'a>),
    Found(&'a Finding),
}

#[derive(Clone, Debug)]
pub struct Stop {
    pub invocation: usize,
    pub reason: Reason,
}

#[derive(Clone, Debug)]
pub enum Reason {
    /// At the first statement.
    Entry,
    Step,
    Pause,
    /// Before a line.
    Breakpoint(BreakpointId),
    /// Just after an access.
    Access {
        breakpoint: BreakpointId,
        writes: bool,
    },
    /// A breakpoint's condition could not be evaluated.
    BadCondition {
        breakpoint: BreakpointId,
        why: String,
    },
    /// Before the code that has the fault.
    Finding(Arc<Finding>),
    /// Before the earlier access of a race.
    OtherSide(Arc<Finding>),
    /// The dispatch has finished.
    End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment {
    dispatch: u64,
    tick: u64,
}

/// What the session is moving towards.
enum Goal {
    Forwards(Aim),
    /// A step back, or else the latest stop before now.
    Backwards(Option<Step>),
    /// The latest stop in the dispatches before this one, which are run again to find it.
    Survey {
        until: u64,
        latest: Option<(Moment, Stop)>,
    },
    Reach(Moment, Stop),
    Quit,
}

/// Where a way forwards ends, if no breakpoint or finding comes first.
#[derive(Clone, Copy)]
enum Aim {
    End,
    Entry,
    Step(Step),
    /// At the next statement, or after this many ticks with none.
    Pause(u32),
}

/// What came of following a goal in one dispatch.
enum Leg {
    Stopped(Stop),
    /// It goes on in the next dispatch.
    Finished,
    /// The goal has changed, and goes on from here.
    Turned(Goal),
    /// The goal has changed, and lies in an earlier dispatch.
    StartOver(Goal),
}

struct Session<C> {
    client: C,
    goal: Goal,
    /// The number of the current dispatch.
    dispatch: u64,
    /// The furthest that the program has been. What it prints and finds before that is known.
    frontier: Moment,
    findings: Findings,
    /// Of the latest [`Move`].
    invocation: usize,
    /// By watch of the stepper. One more may follow, for the other side of a race.
    watchers: Vec<usize>,
    is_starting_over: bool,
}

/// Runs a program for a client, as often as going backwards needs. Returns what the last run gave, unless the client quit.
pub fn debug<C: Client, T>(
    client: C,
    setup: Setup,
    stops_on_entry: bool,
    mut program: impl FnMut(&dyn Device) -> T,
) -> (C, Option<T>) {
    let session = Session {
        client,
        goal: Goal::Forwards(if stops_on_entry { Aim::Entry } else { Aim::End }),
        dispatch: 0,
        frontier: Moment::default(),
        findings: Findings::default(),
        invocation: 0,
        watchers: Vec::new(),
        is_starting_over: false,
    };
    let inspected = Inspected::new(session, setup);
    loop {
        let outcome = program(&*inspected.device);
        let mut session = inspected.inspector();
        session.dispatch = 0;
        if !std::mem::take(&mut session.is_starting_over) {
            drop(session);
            let Session { client, goal, .. } = inspected.into_inspector();
            return (client, if matches!(goal, Goal::Quit) { None } else { Some(outcome) });
        }
    }
}

/// Runs a program up to its first dispatch, which is cancelled. That compiles its shaders.
pub fn rehearse<T>(setup: Setup, program: impl FnOnce(&dyn Device) -> T) -> T {
    struct Refusal;
    impl Inspector for Refusal {
        const IS_REVERSIBLE: bool = false;

        fn inspect(&mut self, _: &Scene<'_>, _: &mut Stepper<'_>) -> Result<(), KernelError> {
            Err(KernelError::Cancelled { origin: None })
        }
    }
    program(&*Inspected::new(Refusal, Setup { only: None, ..setup }).device)
}

impl<C: Client> Inspector for Session<C> {
    const IS_REVERSIBLE: bool = true;

    fn inspect(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>) -> Result<(), KernelError> {
        self.invocation = scene.chosen.unwrap_or(self.invocation);
        while !self.is_starting_over {
            self.install_watches(stepper);
            let leg = match std::mem::replace(&mut self.goal, Goal::Quit) {
                Goal::Forwards(aim) => self.go_forwards(scene, stepper, aim),
                Goal::Backwards(step) => self.go_backwards(scene, stepper, step),
                Goal::Survey { until, latest } => self.survey(scene, stepper, until, latest),
                Goal::Reach(moment, stop) => self.reach(scene, stepper, moment, stop),
                Goal::Quit => break,
            };
            match leg {
                Leg::Stopped(stop) => self.goal = self.stop(&self.view(scene, stepper), &stop),
                Leg::Turned(goal) => self.goal = goal,
                Leg::StartOver(goal) => (self.goal, self.is_starting_over) = (goal, true),
                Leg::Finished if stepper.is_deadlocked() => break,
                Leg::Finished => {
                    self.dispatch += 1;
                    return Ok(());
                }
            }
        }
        Err(KernelError::Cancelled { origin: None })
    }
}

impl<C: Client> Session<C> {
    fn view<'a>(&self, scene: &'a Scene<'a>, stepper: &'a Stepper<'a>) -> View<'a> {
        View { scene, stepper, dispatch: self.dispatch }
    }

    fn now(&self, stepper: &Stepper<'_>) -> Moment {
        Moment { dispatch: self.dispatch, tick: stepper.tick() }
    }

    fn stop(&mut self, view: &View<'_>, stop: &Stop) -> Goal {
        self.findings.note_stop(self.now(view.stepper), &stop.reason);
        let Some(Move { motion, invocation }) = self.client.stopped(view, stop) else { return Goal::Quit };
        self.invocation = invocation;
        match motion {
            Motion::Continue => Goal::Forwards(Aim::End),
            Motion::ReverseContinue => Goal::Backwards(None),
            Motion::Step(Stride::Back) => Goal::Backwards(Some(Step::new(view, invocation, Stride::Back))),
            Motion::Step(stride) => Goal::Forwards(Aim::Step(Step::new(view, invocation, stride))),
        }
    }

    /// Takes a tick, and tells the client what is new in it. It is false at the end of the dispatch.
    fn advance(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>) -> bool {
        if !stepper.advance() {
            return false;
        }
        let (printed, now) = (scene.take_printed(), self.now(stepper));
        if now > self.frontier {
            self.frontier = now;
            printed.iter().for_each(|text| self.client.print(Message::Printed(text)));
            if stepper.look_ahead() {
                // That is printed when the program gets there.
                scene.take_printed();
            }
            for alarm in stepper.alarms() {
                if let Some(finding) = self.findings.add(&self.view(scene, stepper), alarm) {
                    self.client.print(Message::Found(&finding));
                }
            }
        }
        true
    }

    /// The goal that the client puts in the place of the current one, if it does.
    fn poll(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>) -> Option<Goal> {
        /// Every loop that has a line has a statement, so this is a safeguard.
        const PATIENCE: u32 = 1000;
        match self.client.poll(&self.view(scene, stepper))? {
            Interrupt::Pause => {
                self.findings.move_to(self.now(stepper));
                Some(Goal::Forwards(Aim::Pause(PATIENCE)))
            }
            Interrupt::Quit => Some(Goal::Quit),
            Interrupt::Breakpoints => {
                self.install_watches(stepper);
                None
            }
        }
    }
}
