//! The stepper's observer. It passes every event on to the checker, and notes what a debugger may stop for.

use spirkit_ir::Origin;
use spirkit_spirv::Diagnostic;

use super::history::Journal;
use super::{Area, Bytes};
use crate::Kind;
use crate::check::{Fault, News, SteppedCheck, Taints};
use crate::machine::{Awaited, Batch, Group, Lanes, Looping, Registers, ScalarAccess, Stop};
use crate::observer::Observer;
use crate::probe::Test;
use crate::program::{Calc, Program, Reg, SiteId, Step};

/// Memory whose accesses are wanted. Reads of a private variable are not seen.
#[derive(Clone, Debug)]
pub struct Watch {
    pub bytes: Bytes,
    pub reads: bool,
    pub writes: bool,
}

/// An access to what is watched.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    /// Its place among the watches.
    pub watch: usize,
    pub invocation: usize,
    pub origin: Origin,
    pub writes: bool,
}

/// A finding, as it is made.
#[derive(Clone, Debug)]
pub struct Alarm {
    pub kind: Kind,
    pub diagnostic: Diagnostic,
    pub invocation: usize,
    pub rival: Option<Rival>,
    pub(super) fault: Fault,
}

impl From<News> for Alarm {
    fn from(News { fault, kind, diagnostic, parties }: News) -> Self {
        Self { kind, diagnostic, invocation: parties.culprit, rival: None, fault }
    }
}

/// The earlier side of a race.
#[derive(Clone, Debug)]
pub struct Rival {
    /// The index of its workgroup.
    pub group: u64,
    pub invocation: usize,
    pub origin: Origin,
    /// What its access is among.
    pub watch: Watch,
}

#[derive(Default)]
pub(super) struct Log {
    pub watches: Vec<Watch>,
    /// Of the tick that has just run.
    pub touches: Vec<Touch>,
    /// Of the tick that is running.
    pub alarms: Vec<Alarm>,
}

pub(super) struct Watcher<'w, 'a> {
    program: &'a Program,
    check: &'w mut SteppedCheck<'a>,
    journal: Option<&'w mut Journal>,
    log: &'w mut Log,
    /// The index of the workgroup.
    pub group: u64,
}

impl<'w, 'a> Watcher<'w, 'a> {
    pub fn new(
        program: &'a Program,
        check: &'w mut SteppedCheck<'a>,
        journal: Option<&'w mut Journal>,
        log: &'w mut Log,
    ) -> Self {
        Self { program, check, journal, log, group: 0 }
    }

    fn bytes(&self, first: usize, access: &ScalarAccess<'_>, lane: usize) -> Option<Bytes> {
        let (group, offset) = (self.group, access.offset(lane));
        let range = offset..offset.checked_add(access.part.size.into()).filter(|&end| end <= access.backing.bytes())?;
        Bytes::of(
            access.backing,
            Area::Private { group, invocation: first + lane, variable: access.number },
            group,
            range,
        )
    }

    fn note_touch(&mut self, bytes: &Bytes, invocation: usize, origin: Origin, [reads, writes]: [bool; 2]) {
        for (number, watch) in self.log.watches.iter().enumerate() {
            if (reads && watch.reads || writes && watch.writes) && watch.bytes.overlaps(bytes) {
                self.log.touches.push(Touch { watch: number, invocation, origin, writes });
            }
        }
    }

    /// `access` is the one that has just been made, with the first invocation of its batch.
    #[inline]
    fn note_findings(&mut self, access: Option<(usize, &ScalarAccess<'_>)>) {
        if !self.check.has_news() {
            return;
        }
        for news in self.check.take_news() {
            let rival = news.parties.earlier.zip(access).and_then(|(earlier, (first, access))| {
                let bytes = self.bytes(first, access, news.parties.culprit.checked_sub(first)?)?;
                let watch = Watch { bytes, reads: self.program.site(access.site).writes, writes: true };
                Some(Rival { group: earlier.group, invocation: earlier.invocation, origin: earlier.origin, watch })
            });
            self.log.alarms.push(Alarm { rival, ..news.into() });
        }
    }
}

impl Observer for Watcher<'_, '_> {
    type Shadow = Taints;

    const FINDS_STALLS: bool = true;
    const PAUSES_AT_BOUNDARIES: bool = true;

    fn start_group(&mut self, group: &Group) {
        self.check.monitor().start_group(group);
    }

    fn reserve(&mut self, batch: &mut Batch<Taints>) {
        self.check.monitor().reserve(batch);
    }

    fn before(&mut self, batch: &mut Batch<Taints>, step: &Step) {
        self.check.monitor().before(batch, step);
        self.note_findings(None);
        if let Step::Probe(probe) = step
            && let Test::Wrote { variable, ref range } = probe.test
            && !self.log.watches.is_empty()
        {
            for invocation in batch.active.into_iter().map(|lane| batch.first + lane) {
                let bytes =
                    Bytes { area: Area::Private { group: self.group, invocation, variable }, range: range.clone() };
                self.note_touch(&bytes, invocation, probe.origin, [false, true]);
            }
        }
    }

    fn after(&mut self, batch: &mut Batch<Taints>, step: &Step) {
        self.check.monitor().after(batch, step);
    }

    fn compute(&mut self, batch: &mut Batch<Taints>, calcs: &[Calc], lanes: Lanes) -> usize {
        self.check.monitor().compute(batch, calcs, lanes)
    }

    fn access(
        &mut self,
        batch: &mut Batch<Taints>,
        access: &ScalarAccess<'_>,
        perform: impl FnMut(&mut Registers, Lanes),
    ) {
        let site = self.program.site(access.site);
        if let Some(journal) = &mut self.journal
            && let Some(range) = access.backing.range()
            && site.writes
        {
            access.lanes.into_iter().for_each(|lane| journal.save(range, access.offset(lane), access.part.size));
        }
        if !self.log.watches.is_empty() {
            let reads = site.reads() && !site.space.is_per_invocation();
            for lane in access.lanes {
                if let Some(bytes) = self.bytes(batch.first, access, lane) {
                    self.note_touch(&bytes, batch.first + lane, site.origin, [reads, site.writes]);
                }
            }
        }
        self.check.monitor().access(batch, access, perform);
        self.note_findings(Some((batch.first, access)));
    }

    fn locate_texel(&mut self, batch: &Batch<Taints>, site: SiteId, image: usize, at: &[(Reg, Reg)]) {
        self.check.monitor().locate_texel(batch, site, image, at);
        self.note_findings(None);
    }

    fn meet(&mut self, waiting: &[Batch<Taints>]) {
        self.check.monitor().meet(waiting);
        self.note_findings(None);
    }

    fn relied_on(&mut self, looping: Looping, awaited: Awaited) {
        self.check.monitor().relied_on(looping, awaited);
        self.note_findings(None);
    }

    fn stop(&mut self, looping: Looping, why: Stop) {
        self.check.monitor().stop(looping, why);
        self.note_findings(None);
    }
}
