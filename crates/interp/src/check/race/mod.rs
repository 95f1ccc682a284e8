//! Finds data races: pairs of accesses that nothing orders, whether or not they came close in time.
//!
//! This is a happens-before detector. Each access leaves a [`word`] in [`shadow`] memory, and is [`compare`]d with the
//! words that earlier accesses left there. [`happens_before`] says whether barriers, or a chain of [`releases`] and
//! acquires, order the two; [`model`] says whether that is enough to pass the data on. A vector clock for each of a
//! million invocations would not do, so order is kept for each workgroup, and what crosses workgroups is searched for.

mod compare;
mod explain;
mod happens_before;
mod model;
mod releases;
mod shadow;
mod word;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use spirkit_ir::Space;
use spirkit_runtime::{BufferRange, Descriptor, lock};

use self::compare::Comparison;
use self::happens_before::HappensBefore;
pub(crate) use self::model::released_to;
use self::model::{AccessModel, Distance, MemoryClass};
use self::releases::Releases;
use self::shadow::{PAGE_BYTES, Page, ShadowMemory};
use self::word::{Time, WordFormat};
use super::names::Context;
use super::report::Findings;
use super::taint::Taints;
use crate::machine::{Backing, Batch, Lanes, Registers, ScalarAccess};

/// What the detectors of a dispatch share.
pub(super) struct RaceState<'a> {
    context: Context<'a>,
    format: WordFormat,
    /// By site.
    models: Vec<AccessModel>,
    /// Whether some access to workgroup memory is private, so that a barrier does not order it.
    has_private_workgroup_access: bool,
    /// By the allocation's address. Memory that nothing can write has none.
    shadows: FxHashMap<usize, ShadowMemory>,
    releases: Mutex<Releases>,
    next_detector: AtomicUsize,
    /// For each detector, when each of its workgroups started, and their indices.
    groups: Vec<Mutex<Vec<(Time, u64)>>>,
}

fn address(range: &BufferRange) -> usize {
    Arc::as_ptr(&range.memory).addr()
}

/// The memory that some instruction of the shader could write.
fn writable<'a>(Context { program, resources, .. }: Context<'a>) -> Vec<&'a BufferRange> {
    let mut is_written = vec![false; program.variables.len()];
    let mut writes_addresses = false;
    for site in program.sites.iter().filter(|site| site.writes) {
        match (site.variable, site.space) {
            (Some(variable), _) => is_written[variable - 1] = true,
            (None, Space::Storage | Space::Image) => is_written.fill(true),
            (None, Space::Physical) => writes_addresses = true,
            (None, _) => {}
        }
    }
    let variables = (1..=is_written.len()).filter(|variable| is_written[variable - 1]);
    let mut ranges: Vec<_> = variables.flat_map(|it| resources.descriptors(it)).filter_map(Descriptor::range).collect();
    if writes_addresses {
        ranges.extend(resources.dispatch.addresses.iter().map(|(_, range)| range));
    }
    ranges
}

impl<'a> RaceState<'a> {
    /// `detectors` is the most workgroups that can be under way at once.
    pub fn new(context: Context<'a>, detectors: usize) -> Self {
        let mut shadows = FxHashMap::default();
        for range in writable(context) {
            shadows.entry(address(range)).or_insert_with(|| ShadowMemory::new(range.memory.len()));
        }
        let models = model::of_sites(context.shader, context.program);
        let is_private = |it: &AccessModel| it.class == MemoryClass::Workgroup && it.non_private == Distance::None;
        Self {
            context,
            format: WordFormat::new(context.program, detectors),
            has_private_workgroup_access: models.iter().any(is_private),
            models,
            shadows,
            releases: Mutex::default(),
            next_detector: AtomicUsize::new(0),
            groups: (0..detectors).map(|_| Mutex::default()).collect(),
        }
    }

    pub fn bytes(&self) -> u64 {
        let groups: usize = self.groups.iter().map(|groups| size_of_val(&**lock(groups))).sum();
        self.shadows.values().map(ShadowMemory::bytes).sum::<u64>() + lock(&self.releases).graph.bytes() + groups as u64
    }

    /// The bytes of a range's allocation that have had a plain write, in order.
    pub fn written(&self, range: &BufferRange) -> Vec<Range<u64>> {
        self.shadows.get(&address(range)).map(ShadowMemory::written).unwrap_or_default()
    }

    /// The index of the workgroup that a time belongs to.
    fn group_at(&self, time: Time) -> u64 {
        let groups = lock(&self.groups[self.format.detector(time)]);
        groups[..groups.partition_point(|&(start, _)| start <= time)].last().map_or(0, |&(_, index)| index)
    }
}

/// Watches workgroups, one after the other.
pub(super) struct RaceDetector<'a> {
    state: &'a RaceState<'a>,
    number: usize,
    pub order: HappensBefore<'a>,
    /// Never cleared: a word tells when it is from an earlier workgroup.
    workgroup_pages: Vec<Page>,
    /// The lanes in which the current instruction has raced, so that it counts once.
    raced: Lanes,
}

impl<'a> RaceDetector<'a> {
    pub fn new(state: &'a RaceState<'a>) -> Self {
        let number = state.next_detector.fetch_add(1, Ordering::Relaxed);
        let pages = state.context.program.workgroup_bytes.div_ceil(PAGE_BYTES);
        Self {
            state,
            number,
            order: HappensBefore::new(state.context, &state.releases, state.format.times(number).start),
            workgroup_pages: (0..pages).map(|_| Page::default()).collect(),
            raced: Lanes::NONE,
        }
    }

    pub fn start_group(&mut self, index: u64) {
        self.order.start_group();
        lock(&self.state.groups[self.number]).push((self.order.now, index));
    }

    pub fn bytes(&self) -> u64 {
        self.workgroup_pages.iter().map(Page::bytes).sum()
    }

    fn is_out_of_time(&self) -> bool {
        self.order.now + 1 >= self.state.format.times(self.number).end
    }

    pub fn has_lost_order(&self) -> bool {
        self.is_out_of_time() || self.order.has_given_up()
    }

    /// Checks and performs an access in `lanes`, if its memory is watched. Returns the lanes that it performed.
    pub fn access(
        &mut self,
        batch: &mut Batch<Taints>,
        access: &ScalarAccess<'_>,
        lanes: Lanes,
        findings: &mut Findings<'a>,
        perform: &mut dyn FnMut(&mut Registers, Lanes),
    ) -> Lanes {
        let state = self.state;
        let site = state.context.program.site(access.site);
        let model = &state.models[access.site.0 as usize];
        let (shadow, memory, base) = match (access.backing, access.backing.range()) {
            _ if self.is_out_of_time() => return Lanes::NONE,
            (Backing::Workgroup { start, .. }, _) => (None, 0, start),
            (_, Some(range)) if let Some(shadow) = state.shadows.get(&address(range)) => {
                (Some(shadow), address(range), range.offset)
            }
            _ => return Lanes::NONE,
        };
        if access.leads {
            self.raced = Lanes::NONE;
        }
        if let Some(signal) = model.signal {
            let locations = lanes.into_iter().map(|lane| (batch.first + lane, (memory, base + access.offset(lane))));
            if site.reads() {
                self.order.acquire(locations.clone(), signal.acquires, signal.reach);
            }
            if site.writes {
                self.order.release(locations, signal.releases, signal.reach);
            }
        }

        let (order, raced) = (&mut self.order, &mut self.raced);
        let mut comparison = Comparison { state, order, raced, model, access, base, findings, perform };
        let mut rest = lanes;
        while let Some(lane) = rest.first() {
            // The access happens under its page's lock, so that what memory holds matches what the page remembers.
            let number = (base + access.offset(lane)) / PAGE_BYTES;
            rest = match shadow {
                Some(shadow) => comparison.in_page(batch, &mut lock(shadow.page(number)), number, rest),
                None => comparison.in_page(batch, &mut self.workgroup_pages[number as usize], number, rest),
            };
        }

        if model.signal.is_some_and(|signal| model::releases(signal.releases)) {
            self.order.now += 1;
        }
        if site.observes() {
            self.order.observe(model.class);
        }
        lanes
    }
}
