//! The checker's findings, each at the moment before the code that has the fault.

use std::collections::HashMap;
use std::sync::Arc;

use spirkit_interp::{Alarm, Kind, Rival};
use spirkit_ir::SourceLine;
use spirkit_report::locate::{InputBody, Locator, Origin};
use spirkit_report::report::Report;
use spirkit_spirv::{self as spirv, Diagnostic, Location};

use super::{Moment, Reason};
use crate::{Breakpoints, View};

pub struct Finding {
    pub kind: Kind,
    /// Its locations are lines of the [`Sources`](crate::Sources).
    pub diagnostic: Diagnostic,
    /// The same with those lines' text.
    pub report: Report,
    pub(super) number: usize,
    pub(super) moment: Moment,
    pub(super) invocation: usize,
    /// For a race: its other side.
    pub(super) rival: Option<Rival>,
}

impl std::fmt::Debug for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl Finding {
    /// Whether going backwards from it leads to an earlier access that it races with.
    pub fn has_other_side(&self) -> bool {
        self.rival.is_some()
    }

    fn stops(&self, breakpoints: &Breakpoints) -> bool {
        if self.diagnostic.is_error() { breakpoints.at_errors } else { breakpoints.at_warnings }
    }
}

#[derive(Default)]
pub(super) struct Findings {
    /// In the order of their moments.
    all: Vec<Arc<Finding>>,
    /// The dispatch in which each fault was first found. A draw has a dispatch for every few pixels.
    first_found: HashMap<(Kind, Vec<Location>), u64>,
    /// The first that lies ahead. Several may share a moment, and each has a stop of its own.
    ahead: usize,
    /// Those before this one lie behind.
    behind: usize,
    /// The race whose other side a way backwards is to stop at.
    pub race: Option<Arc<Finding>>,
}

impl Findings {
    /// For an alarm of the tick that has just run. `None` if an earlier dispatch had the same.
    pub fn add(&mut self, view: &View<'_>, alarm: &Alarm) -> Option<Arc<Finding>> {
        let related = alarm.diagnostic.related.iter().map(|it| &it.location);
        let places = [&alarm.diagnostic.location].into_iter().chain(related);
        let current = view.frame(alarm.invocation).map(|frame| view.statement(frame).line);
        let line_of = |location: &Location| {
            line_of(view, location).or(current.filter(|_| *location == alarm.diagnostic.location))
        };
        let in_source = |location: &Location| {
            let line = line_of(location).map(|line| view.locate(line));
            Location::from(line.map(|it| spirv::SourceLine {
                file: it.file.to_owned(),
                line: it.line,
                column: it.column,
            }))
        };
        let fault = (alarm.kind, places.map(in_source).collect());
        if *self.first_found.entry(fault).or_insert(view.dispatch) != view.dispatch {
            return None;
        }
        let mut diagnostic = alarm.diagnostic.clone().map_locations(|location| in_source(&location));
        diagnostic.related.retain(|label| label.location != Location::Whole || diagnostic.location == Location::Whole);
        let source = line_of(&alarm.diagnostic.location).map(|line| &view.shader().sources[line.file]);
        let origin = Origin {
            name: source.map(|source| source.name.clone()).unwrap_or_default(),
            body: source
                .and_then(|it| it.text.clone())
                .map_or(InputBody::Binary, |text| InputBody::Source(text.into())),
        };
        let finding = Arc::new(Finding {
            kind: alarm.kind,
            report: Locator::new(&origin, None).report(diagnostic.clone()),
            diagnostic,
            number: self.all.len(),
            moment: Moment { dispatch: view.dispatch, tick: view.stepper.tick() - 1 },
            invocation: alarm.invocation,
            rival: alarm.rival.clone(),
        });
        self.all.push(finding.clone());
        Some(finding)
    }

    pub fn move_to(&mut self, now: Moment) {
        self.behind = self.all.partition_point(|finding| finding.moment < now);
        self.ahead = self.behind;
    }

    pub fn note_stop(&mut self, now: Moment, reason: &Reason) {
        self.move_to(now);
        match reason {
            Reason::Finding(finding) => {
                (self.behind, self.ahead) = (finding.number, finding.number + 1);
                self.race = if finding.has_other_side() { Some(finding.clone()) } else { self.race.take() };
            }
            Reason::OtherSide(_) => self.race = None,
            _ => {}
        }
        self.race.take_if(|race| race.moment < now);
    }

    /// Passes those up to now, and gives the first of them that stops.
    pub fn next(&mut self, now: Moment, breakpoints: &Breakpoints) -> Option<Arc<Finding>> {
        while let Some(finding) = self.all.get(self.ahead).filter(|finding| finding.moment <= now) {
            self.ahead += 1;
            if finding.stops(breakpoints) {
                return Some(finding.clone());
            }
        }
        None
    }

    /// The latest that lies behind and stops.
    pub fn previous(&self, breakpoints: &Breakpoints) -> Option<Arc<Finding>> {
        self.all[..self.behind].iter().rfind(|finding| finding.stops(breakpoints)).cloned()
    }
}

/// The line of the instruction or the variable that a finding points at.
fn line_of(view: &View<'_>, location: &Location) -> Option<SourceLine> {
    let (&Location::Inst(index), shader) = (location, view.shader()) else { return None };
    let in_functions = shader.functions.iter().flat_map(|(_, function)| {
        let (insts, locals) = (function.insts.iter(), function.locals.iter());
        insts.map(|(_, inst)| inst.origin).chain(locals.map(|(_, local)| local.origin))
    });
    let origins = in_functions.chain(shader.globals.iter().map(|(_, global)| global.origin));
    origins.filter(|origin| origin.instruction == index.0).find_map(|origin| origin.line)
}
