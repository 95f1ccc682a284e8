//! The checker's observer, which hands each event to the checks that it concerns.

use spirkit_runtime::image::Format;
use spirkit_spirv::ImageFormat;

use super::Totals;
use super::footprint::Footprints;
use super::names::Context;
use super::policy::{CALCULATION_COST, PRIVATE_COST, SHARED_COST};
use super::race::{RaceDetector, RaceState};
use super::report::{Fault, Findings, Parties, error_at};
use super::taint::Taints;
use super::undefined::WorkgroupTaints;
use crate::machine::{Awaited, Batch, Group, Lanes, Looping, Registers, ScalarAccess, Stop};
use crate::observer::Observer;
use crate::probe::{Probe, SourceId, Test};
use crate::program::{Action, Calc, Reg, SiteId, Step};

/// The lanes in which the current access has had a fault, so that each counts once however many scalars it has.
#[derive(Default)]
pub(super) struct AccessFaults {
    pub undefined: Lanes,
    pub outside: Lanes,
    pub bad_address: Lanes,
    /// Those whose fault was an error. Whatever else the access does there follows from it, and is left out.
    pub errors: Lanes,
    /// Those of the errors that are plain reads out of bounds, whose values are followed.
    pub stray_reads: Lanes,
}

/// Checks workgroups, one after the other.
pub(super) struct Monitor<'a> {
    pub context: Context<'a>,
    pub findings: Findings<'a>,
    pub workgroup_taints: WorkgroupTaints,
    pub faults: AccessFaults,
    /// Whether the workgroup is out of step after a divergent barrier. Its later barriers, races and unset workgroup
    /// memory then follow from that.
    pub has_diverged: bool,
    pub footprints: Footprints,
    /// By step.
    pub has_run: Vec<bool>,
    /// The declared and bound formats of images that are known to agree.
    pub matching_formats: Vec<(ImageFormat, Format)>,
    races: Option<RaceDetector<'a>>,
    totals: Totals,
}

impl<'a> Monitor<'a> {
    pub fn new(context: Context<'a>, races: Option<&'a RaceState<'a>>) -> Self {
        Self {
            context,
            findings: Findings::new(context),
            workgroup_taints: WorkgroupTaints::new(context.program),
            faults: AccessFaults::default(),
            has_diverged: false,
            footprints: Footprints::default(),
            has_run: vec![false; context.program.steps.len()],
            matching_formats: Vec::new(),
            races: races.map(RaceDetector::new),
            totals: Totals::default(),
        }
    }

    pub fn totals(&self) -> Totals {
        let shadow_bytes = self.workgroup_taints.bytes() + self.races.as_ref().map_or(0, RaceDetector::bytes);
        Totals {
            shadow_bytes,
            lost_order: self.races.as_ref().is_some_and(RaceDetector::has_lost_order),
            ..self.totals
        }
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
                let explained = batch.shadow.errors(condition, lanes);
                self.findings.has_used_undefined |= !explained.is_empty();
                let lanes = lanes & !explained;
                let Some(lane) = lanes.first() else { return };
                let (context, group) = (self.context, self.findings.group);
                let fault = Fault::at(kind, probe.origin);
                self.findings.explain(kind, probe.origin);
                self.findings.add(fault, lanes.len(), || {
                    let who = context.invocation(group, batch.first + lane);
                    let error = error_at(probe.origin, message.render(&batch.registers, lane), who);
                    (error.with_help(help), Parties::only(batch.first + lane))
                });
                self.findings.confirm(fault);
            }
            Test::Trace(_) | Test::Statement(_) | Test::Wrote { .. } => {}
        }
    }
}

impl Observer for Monitor<'_> {
    type Shadow = Taints;

    const FINDS_STALLS: bool = true;

    fn start_group(&mut self, group: &Group) {
        (self.findings.group, self.has_diverged) = (group.index, false);
        self.totals.invocations += self.context.program.invocations() as u64;
        self.workgroup_taints.reset();
        if let Some(races) = &mut self.races {
            races.start_group(group.index);
        }
    }

    fn reserve(&mut self, batch: &mut Batch<Taints>) {
        batch.shadow.reserve(batch.registers.len());
        if let Some(undefined) = self.context.program.undefined {
            batch.shadow.set(undefined, !Lanes::NONE, self.context.taint(SourceId::UNDEFINED_CONSTANT, 0));
        }
    }

    #[inline]
    fn before(&mut self, batch: &mut Batch<Taints>, step: &Step) {
        self.has_run[batch.next_step - 1] = true;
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

    #[inline]
    fn after(&mut self, batch: &mut Batch<Taints>, step: &Step) {
        let lanes = self.faults.stray_reads;
        if lanes.is_empty() {
            return;
        }
        let taint = self.context.taint(SourceId::OUT_OF_BOUNDS, 0);
        match step {
            Step::Access(access) => {
                for part in &access.parts {
                    if let Action::Load { result } = part.action {
                        batch.shadow.set(result, lanes, taint);
                    }
                }
            }
            Step::Image(image) => image.results.iter().for_each(|&result| batch.shadow.set(result, lanes, taint)),
            _ => {}
        }
    }

    fn compute(&mut self, batch: &mut Batch<Taints>, calcs: &[Calc], lanes: Lanes) -> usize {
        let followed = batch.shadow.follow(&batch.registers, calcs, lanes);
        self.totals.cost += followed as u64 * lanes.len() * CALCULATION_COST;
        followed
    }

    fn access(
        &mut self,
        batch: &mut Batch<Taints>,
        access: &ScalarAccess<'_>,
        mut perform: impl FnMut(&mut Registers, Lanes),
    ) {
        let site = self.context.program.site(access.site);
        if access.leads && !site.space.is_per_invocation() {
            self.totals.accesses += access.lanes.len();
        }
        self.totals.cost +=
            access.lanes.len() * if site.space.is_per_invocation() { PRIVATE_COST } else { SHARED_COST };
        let inside = self.check_bounds(batch, access);
        self.transfer(batch, access, inside);
        if self.context.options.footprints {
            self.footprints.add(access, inside, [site.reads(), site.writes]);
        }
        // Where a wrong index lands is no second fault.
        let watched = inside & !self.faults.errors;
        let done = match &mut self.races {
            Some(races) if !self.has_diverged => races.access(batch, access, watched, &mut self.findings, &mut perform),
            _ => Lanes::NONE,
        };
        if done != access.lanes {
            perform(&mut batch.registers, access.lanes & !done);
        }
    }

    fn locate_texel(&mut self, batch: &Batch<Taints>, site: SiteId, image: usize, at: &[(Reg, Reg)]) {
        self.check_format(batch, site, image);
        self.check_texel(batch, site, image, at);
    }

    fn meet(&mut self, waiting: &[Batch<Taints>]) {
        self.has_diverged = self.has_diverged || self.check_barrier(waiting);
        if let Some(races) = &mut self.races {
            races.order.meet();
        }
    }

    fn relied_on(&mut self, looping: Looping, awaited: Awaited) {
        self.report_reliance(looping, awaited);
    }

    fn stop(&mut self, looping: Looping, why: Stop) {
        self.report_hang(looping, why);
    }
}
