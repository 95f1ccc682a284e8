//! The checker's observer, which hands each event to the checks that it concerns.

use std::time::Instant;

use spirkit_ir::Origin;

use super::footprint::Footprints;
use super::names::Scene;
use super::race::{Races, SharedRaces};
use super::report::{Fault, Findings, error_at};
use super::taint::Taints;
use super::undefined::WorkgroupTaints;
use super::{Kind, Report, Totals};
use crate::machine::{Batch, Group, Lanes, Registers, Touch};
use crate::observer::Observer;
use crate::probe::{Probe, SourceId, Test};
use crate::program::{Calc, Reg, SiteId, Step};

/// The lanes in which the current access has had a fault, so that each counts once however many scalars it has.
#[derive(Default)]
pub(super) struct AccessFaults {
    pub undefined: Lanes,
    pub outside: Lanes,
    pub bad_address: Lanes,
    /// Those whose fault was an error. Whatever else the access does there follows from it, and is left out.
    pub errors: Lanes,
}

/// Checks the workgroups of one thread.
pub(super) struct Watcher<'a> {
    pub scene: Scene<'a>,
    pub findings: Findings,
    pub workgroup_taints: WorkgroupTaints,
    pub faults: AccessFaults,
    races: Option<Races<'a>>,
    footprints: Footprints,
    totals: Totals,
    group_started: Instant,
    /// Once a workgroup has diverged, so will its later barriers.
    has_diverged: bool,
}

impl<'a> Watcher<'a> {
    pub fn new(scene: Scene<'a>, races: Option<&'a SharedRaces<'a>>) -> Self {
        Self {
            scene,
            findings: Findings::new(scene.options.levels),
            workgroup_taints: WorkgroupTaints::new(scene.program),
            faults: AccessFaults::default(),
            races: races.map(Races::new),
            footprints: Footprints::default(),
            totals: Totals::default(),
            group_started: Instant::now(),
            has_diverged: false,
        }
    }

    pub fn finish(mut self) -> (Report, Footprints) {
        self.totals.shadow_bytes = self.workgroup_taints.bytes() + self.races.as_ref().map_or(0, Races::bytes);
        self.totals.lost_order = self.races.is_some_and(|races| races.has_lost_order());
        (self.findings.into_report(self.totals), self.footprints)
    }

    fn probe(&mut self, batch: &mut Batch<Taints>, probe: &Probe) {
        match probe.test {
            Test::Undefine { condition, value, detail, source } => {
                self.undefine(batch, condition, value, detail, source)
            }
            Test::Addresses(index) => {
                _ = self.used(batch, index, batch.active, probe.origin, |_| "is used as an index".into())
            }
            Test::Forbid { condition, kind, ref message, help } => {
                // An undefined operand is a fault of its own, if it matters.
                let lanes = batch.active.matching(&batch.registers[condition], |holds| holds != 0);
                let lanes = lanes & !batch.shadow.errors(condition, lanes);
                let Some(lane) = lanes.first() else { return };
                let (scene, group) = (self.scene, self.findings.group);
                self.findings.add(Fault::at(kind, probe.origin), lanes.len(), || {
                    let who = scene.invocation(group, batch.first + lane);
                    error_at(probe.origin, message.render(&batch.registers, lane), who).with_help(help)
                });
            }
            Test::Trace(_) => {}
        }
    }
}

impl Observer for Watcher<'_> {
    type Shadow = Taints;

    fn start_group(&mut self, group: &Group) {
        (self.findings.group, self.group_started, self.has_diverged) = (group.index, Instant::now(), false);
        self.totals.invocations += self.scene.program.invocations() as u64;
        self.workgroup_taints.reset();
        if let Some(races) = &mut self.races {
            races.start_group(group.index);
        }
    }

    fn reserve(&mut self, batch: &mut Batch<Taints>) {
        batch.shadow.reserve(batch.registers.len());
        if let Some(undefined) = self.scene.program.undefined {
            batch.shadow.set(undefined, !Lanes::NONE, self.scene.taint(SourceId::UNDEFINED_CONSTANT, 0));
        }
    }

    #[inline]
    fn before(&mut self, batch: &mut Batch<Taints>, step: &Step) {
        match step {
            Step::Clear { variable } => self.unset(&mut batch.shadow, *variable),
            Step::Input { result, .. } | Step::Measure { result, .. } => batch.shadow.clear(*result, !Lanes::NONE),
            Step::Exchange { result, value, exchange } => self.exchange(batch, *result, *value, exchange),
            Step::Access(_) | Step::Image(_) => self.faults = AccessFaults::default(),
            Step::Divert { condition, origin, .. } => {
                self.used(batch, *condition, batch.active, *origin, |_| "decides a branch".into());
            }
            Step::Barrier(barrier) => {
                if let Some(races) = &mut self.races {
                    races.order.barrier(batch.first, batch.active, barrier);
                }
            }
            Step::Probe(probe) => self.probe(batch, probe),
            _ => {}
        }
    }

    fn compute(&mut self, batch: &mut Batch<Taints>, calcs: &[Calc], lanes: Lanes) -> usize {
        batch.shadow.follow(&batch.registers, calcs, lanes)
    }

    fn access(&mut self, batch: &mut Batch<Taints>, touch: &Touch<'_>, mut perform: impl FnMut(&mut Registers, Lanes)) {
        let site = self.scene.program.site(touch.site);
        if touch.leads && !site.space.is_per_invocation() {
            self.totals.accesses += touch.lanes.len();
        }
        let inside = self.check_bounds(batch, touch);
        self.transfer(batch, touch, inside);
        if self.scene.options.footprints {
            self.footprints.add(touch, inside, [site.reads(), site.writes]);
        }
        // Where a wrong index lands is no second fault.
        let watched = inside & !self.faults.errors;
        let done = match &mut self.races {
            Some(races) => races.access(batch, touch, watched, &mut self.findings, &mut perform),
            None => Lanes::NONE,
        };
        if done != touch.lanes {
            perform(&mut batch.registers, touch.lanes & !done);
        }
    }

    fn locate_texel(&mut self, batch: &Batch<Taints>, site: SiteId, image: usize, at: &[(Reg, Reg)]) {
        self.check_texel(batch, site, image, at);
    }

    fn meet(&mut self, waiting: &[Batch<Taints>]) {
        self.has_diverged = self.has_diverged || self.check_barrier(waiting);
        if let Some(races) = &mut self.races {
            // Missing the barrier is the fault; what the absent invocations race with is not another.
            races.order.meet(self.has_diverged && self.scene.options.levels.is_error(Kind::DivergentBarrier));
        }
    }

    fn is_out_of_time(&mut self) -> bool {
        let options = self.scene.options;
        options.levels.is_on(Kind::Hang)
            && options.workgroup_time_limit.is_some_and(|it| self.group_started.elapsed() > it)
    }

    fn stop(&mut self, batch: &Batch<Taints>, origin: Origin, iterations: u64) {
        self.report_hang(batch, origin, iterations);
    }
}
