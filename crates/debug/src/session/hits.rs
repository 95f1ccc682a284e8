//! Whether the tick that has just run is one to stop after.

use spirkit_interp::{StatementKind, Stepper};

use super::{Client, Message, Reason, Session, Stop, Stride};
use crate::{Breakpoint, Frame, Site, View};

/// A step, with where it began.
#[derive(Clone, Copy)]
pub(super) struct Step {
    invocation: usize,
    stride: Stride,
    /// The numbers of the dispatch and of the workgroup.
    group: (u64, u64),
    depth: usize,
}

fn group(view: &View<'_>) -> (u64, u64) {
    (view.dispatch, view.stepper.group_index())
}

/// Of those that are chosen: `preferred` if it is among them, or else the first.
pub(super) fn choose(view: &View<'_>, invocations: &[usize], preferred: usize) -> Option<usize> {
    invocations.iter().copied().filter(|&it| view.is_chosen(it)).min_by_key(|&it| (it != preferred, it))
}

impl Step {
    pub fn new(view: &View<'_>, invocation: usize, stride: Stride) -> Self {
        let depth = view.frame(invocation).map_or(0, |frame| view.map().depth(frame.statement));
        Self { invocation, stride, group: group(view), depth }
    }

    /// The invocation that takes it, for as long as that has anything to run.
    pub fn walker(&self, view: &View<'_>) -> Option<usize> {
        let is_gone = self.stride != Stride::Back
            && (view.stepper.has_finished(self.invocation) || view.is_helper(self.invocation));
        if group(view) == self.group && !is_gone { Some(self.invocation) } else { None }
    }

    /// Where the step ends here: for whom. Past its invocation's end or start, any other takes over.
    pub fn ends(&self, view: &View<'_>) -> Option<usize> {
        let (statement, arrived) = view.arrival()?;
        let depth = view.map().depth(statement);
        let starts = view.map().statements[statement].kind != StatementKind::Return;
        let Some(walker) = self.walker(view) else { return choose(view, &arrived, self.invocation).filter(|_| starts) };
        let is_end = match self.stride {
            _ if depth < self.depth => true,
            Stride::In => starts,
            Stride::Over | Stride::Back => starts && depth == self.depth,
            Stride::Out => false,
        };
        if is_end && arrived.contains(&walker) { Some(walker) } else { None }
    }
}

impl<C: Client> Session<C> {
    pub(super) fn install_watches(&mut self, stepper: &mut Stepper<'_>) {
        let all = self.client.breakpoints().all.iter().enumerate();
        let mut watches: Vec<_>;
        (self.watchers, watches) =
            all.filter_map(|(at, breakpoint)| Some((at, breakpoint.watch(self.dispatch)?))).unzip();
        watches.extend(self.findings.race.iter().filter_map(|race| Some(race.rival.as_ref()?.watch.clone())));
        stepper.watch(watches);
    }

    /// Counts hits and prints log points, on the way forwards. Lines stop only `walker`, if there is one.
    pub(super) fn breakpoint_hit(&mut self, view: &View<'_>, is_forwards: bool, walker: Option<usize>) -> Option<Stop> {
        let (now, touches) = (self.now(view.stepper), view.stepper.touches());
        let arrival = view.arrival().filter(|&(at, _)| view.map().statements[at].kind != StatementKind::Return);
        if arrival.is_none() && touches.is_empty() {
            return None;
        }
        let (mut stop, mut logged) = (None, Vec::new());
        for (number, breakpoint) in self.client.breakpoints().all.iter_mut().enumerate() {
            let mut touches = touches.iter().filter(|touch| self.watchers.get(touch.watch) == Some(&number));
            let (mut invocations, wanted): (Vec<usize>, _) = match (&breakpoint.site, &arrival) {
                (Site::Line { file, line }, Some((statement, arrived))) => {
                    let here = view.locate(view.map().statements[*statement].line);
                    if here.line != *line || here.file != file {
                        continue;
                    }
                    (arrived.iter().copied().filter(|&it| view.is_chosen(it)).collect(), walker)
                }
                (Site::Data { .. }, _) => (touches.clone().map(|touch| touch.invocation).collect(), None),
                (Site::Line { .. }, None) => continue,
            };
            if let Err((invocation, why)) = keep_matching(view, breakpoint, &mut invocations) {
                stop.get_or_insert(Stop {
                    invocation,
                    reason: Reason::BadCondition { breakpoint: breakpoint.id, why },
                });
                continue;
            }
            if invocations.is_empty() || !breakpoint.hit(now, is_forwards) {
                continue;
            }
            if let Some(message) = &breakpoint.message {
                let frames =
                    invocations.iter().filter(|_| is_forwards).filter_map(|&invocation| view.frame(invocation));
                logged.extend(frames.map(|frame| (message.fill(view, frame), view.location(frame))));
                continue;
            }
            // Of those that wrote together, the last has left its value.
            let writer = touches.rfind(|touch| touch.writes && invocations.contains(&touch.invocation));
            let invocation = writer
                .map(|touch| touch.invocation)
                .or(invocations.iter().copied().min_by_key(|&it| (it != self.invocation, it)));
            let reason = match breakpoint.site {
                Site::Line { .. } => Reason::Breakpoint(breakpoint.id),
                Site::Data { .. } => Reason::Access { breakpoint: breakpoint.id, writes: writer.is_some() },
            };
            if let Some(invocation) = invocation.filter(|&it| wanted.is_none_or(|wanted| wanted == it)) {
                stop.get_or_insert(Stop { invocation, reason });
            }
        }
        logged.iter().for_each(|(text, location)| self.client.print(Message::Logged(text, *location)));
        stop
    }

    /// If the tick had the earlier access of the race that was last stopped at.
    pub(super) fn other_side(&self, view: &View<'_>) -> Option<Stop> {
        let race = self.findings.race.as_ref().filter(|race| race.moment.dispatch == self.dispatch)?;
        let rival = race.rival.as_ref().filter(|rival| rival.group == view.stepper.group_index())?;
        let mut touches = view.stepper.touches().iter().filter(|touch| touch.watch == self.watchers.len());
        touches.find(|touch| touch.invocation == rival.invocation && touch.origin == rival.origin)?;
        Some(Stop { invocation: rival.invocation, reason: Reason::OtherSide(race.clone()) })
    }
}

/// Keeps those for which its condition holds. It fails with the first for which that cannot be told.
fn keep_matching(
    view: &View<'_>,
    breakpoint: &Breakpoint,
    invocations: &mut Vec<usize>,
) -> Result<(), (usize, String)> {
    let Some(condition) = &breakpoint.condition else { return Ok(()) };
    let holds = |frame: Frame| view.holds(frame, condition).map_err(|why| (frame.invocation, why));
    let mut kept = Vec::new();
    for frame in invocations.iter().filter_map(|&invocation| view.frame(invocation)) {
        if holds(frame)? {
            kept.push(frame.invocation);
        }
    }
    *invocations = kept;
    Ok(())
}
