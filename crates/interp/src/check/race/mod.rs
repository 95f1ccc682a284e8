//! Finds data races: pairs of accesses that nothing orders, whether or not they came close in time.

mod explain;
mod model;
mod order;
mod releases;
mod shadow;
mod stamp;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use spirkit_ir::{AtomicOp, Space};
use spirkit_runtime::{BufferRange, Descriptor};

use self::explain::{Cause, Race};
use self::model::{Class, Distance, Role};
use self::order::{Order, SharedOrder};
use self::shadow::{Book, Family, PAGE_BYTES, Page};
use self::stamp::{Moment, Stamp, Stamps};
use super::lock;
use super::names::Scene;
use super::report::Findings;
use super::taint::Taints;
use crate::machine::{Batch, Lanes, Registers, Target, Touch};
use crate::program::Action;

/// What the threads of a dispatch share.
pub(super) struct SharedRaces<'a> {
    scene: Scene<'a>,
    stamps: Stamps,
    roles: Vec<Role>,
    /// By the allocation's address. Memory that nothing can write has none.
    books: FxHashMap<usize, Book>,
    order: SharedOrder,
    next_thread: AtomicUsize,
    /// For each thread, when each of its workgroups started, and their indices.
    groups: Vec<Mutex<Vec<(Moment, u64)>>>,
}

fn key(range: &BufferRange) -> usize {
    Arc::as_ptr(&range.memory).addr()
}

impl<'a> SharedRaces<'a> {
    pub fn new(scene: Scene<'a>) -> Self {
        let Scene { program, resources, .. } = scene;
        let writes = || program.sites.iter().filter(|site| site.writes);
        let mut is_written = vec![false; program.variables.len()];
        writes().filter_map(|site| site.variable).for_each(|variable| is_written[variable - 1] = true);
        if writes().any(|site| site.variable.is_none() && matches!(site.space, Space::Storage | Space::Image)) {
            is_written.fill(true);
        }
        let bound =
            (1..).zip(is_written).filter(|&(_, it)| it).flat_map(|(variable, _)| resources.descriptors(variable));
        let addressed = writes().any(|site| site.space == Space::Physical).then(|| resources.dispatch.addresses.iter());
        let written =
            bound.filter_map(Descriptor::range).chain(addressed.into_iter().flatten().map(|(_, range)| range));
        let mut books = FxHashMap::default();
        for range in written {
            books.entry(key(range)).or_insert_with(|| Book::new(range.memory.len()));
        }
        let threads = resources.dispatch.pool.threads();
        Self {
            scene,
            stamps: Stamps::new(program, threads),
            roles: model::roles(scene.shader, program),
            books,
            order: SharedOrder::default(),
            next_thread: AtomicUsize::new(0),
            groups: (0..threads).map(|_| Mutex::default()).collect(),
        }
    }

    pub fn bytes(&self) -> u64 {
        let groups: usize = self.groups.iter().map(|groups| size_of_val(&**lock(groups))).sum();
        self.books.values().map(Book::bytes).sum::<u64>() + lock(&self.order.state).0.bytes() + groups as u64
    }

    /// The index of the workgroup that was running.
    fn group_at(&self, moment: Moment) -> u64 {
        let groups = lock(&self.groups[self.stamps.thread(moment)]);
        groups[..groups.partition_point(|&(start, _)| start <= moment)].last().map_or(0, |&(_, index)| index)
    }
}

/// One thread's part.
pub(super) struct Races<'a> {
    shared: &'a SharedRaces<'a>,
    thread: usize,
    pub order: Order<'a>,
    /// Never cleared: a stamp tells when it is from an earlier workgroup.
    workgroup_pages: Vec<Page>,
    /// The lanes in which the current instruction has raced, so that it counts once.
    raced: Lanes,
}

impl<'a> Races<'a> {
    pub fn new(shared: &'a SharedRaces<'a>) -> Self {
        let thread = shared.next_thread.fetch_add(1, Ordering::Relaxed);
        let pages = shared.scene.program.workgroup_bytes.div_ceil(PAGE_BYTES);
        Self {
            shared,
            thread,
            order: Order::new(shared.scene, &shared.order, shared.stamps.moments(thread).start),
            workgroup_pages: (0..pages).map(|_| Page::default()).collect(),
            raced: Lanes::NONE,
        }
    }

    pub fn start_group(&mut self, index: u64) {
        self.order.start_group();
        lock(&self.shared.groups[self.thread]).push((self.order.now, index));
    }

    pub fn bytes(&self) -> u64 {
        self.workgroup_pages.iter().map(Page::bytes).sum()
    }

    fn is_out_of_moments(&self) -> bool {
        self.order.now + 1 >= self.shared.stamps.moments(self.thread).end
    }

    pub fn has_lost_order(&self) -> bool {
        self.is_out_of_moments() || self.order.has_given_up()
    }

    /// Checks and performs an access in `lanes`, if its memory is watched. Returns the lanes that it performed.
    pub fn access(
        &mut self,
        batch: &mut Batch<Taints>,
        touch: &Touch<'_>,
        lanes: Lanes,
        findings: &mut Findings,
        perform: &mut dyn FnMut(&mut Registers, Lanes),
    ) -> Lanes {
        let shared = self.shared;
        let (book, memory, base) = match (touch.target, touch.target.range()) {
            _ if self.is_out_of_moments() => return Lanes::NONE,
            (Target::Workgroup { start, .. }, _) => (None, 0, start),
            (_, Some(range)) if let Some(book) = shared.books.get(&key(range)) => {
                (Some(book), key(range), range.offset)
            }
            _ => return Lanes::NONE,
        };
        if touch.leads {
            self.raced = Lanes::NONE;
        }
        let (first, atomic) = (batch.first, shared.scene.program.site(touch.site).atomic);
        let role = &shared.roles[touch.site.0 as usize];
        let reach = if book.is_some() { role.atomic } else { role.atomic.min(Distance::Workgroup) };
        let locations = || lanes.into_iter().map(|lane| (first + lane, (memory, base + touch.offset(lane))));
        let acquired =
            atomic.filter(|&(op, ..)| op != AtomicOp::Store).map(|(_, order, unequal)| order.semantics | unequal);
        if let Some(semantics) = acquired {
            self.order.acquire(locations(), semantics, reach);
        }
        if let Some((_, order, _)) = atomic.filter(|_| role.family == Family::AtomicWrite) {
            self.order.release(locations(), order, reach);
        }

        let mut visit =
            Visit { shared, order: &mut self.order, raced: &mut self.raced, role, touch, base, findings, perform };
        let mut rest = lanes;
        while let Some(lane) = rest.first() {
            // The access happens under its page's lock, so that what memory holds matches what the page remembers.
            let number = (base + touch.offset(lane)) / PAGE_BYTES;
            rest = match book {
                Some(book) => visit.page(batch, &mut lock(book.page(number)), number, rest),
                None => visit.page(batch, &mut self.workgroup_pages[number as usize], number, rest),
            };
        }

        // Another thread may have released since.
        if let Some(semantics) = acquired.filter(|_| book.is_some()) {
            self.order.acquire(locations(), semantics, reach);
        }
        if atomic.is_some_and(|(_, order, _)| model::releases(order.semantics)) {
            self.order.now += 1;
        }
        lanes
    }
}

/// One access on its way through the pages.
struct Visit<'v, 'a> {
    shared: &'a SharedRaces<'a>,
    order: &'v mut Order<'a>,
    raced: &'v mut Lanes,
    role: &'a Role,
    touch: &'v Touch<'v>,
    base: u64,
    findings: &'v mut Findings,
    perform: &'v mut dyn FnMut(&mut Registers, Lanes),
}

impl Visit<'_, '_> {
    /// Takes the lanes in order for as long as they stay in this page, and returns the rest.
    fn page(&mut self, batch: &mut Batch<Taints>, page: &mut Page, number: u64, lanes: Lanes) -> Lanes {
        let (stamps, touch, family) = (self.shared.stamps, self.touch, self.role.family);
        let (mut rest, mut pending) = (lanes, Lanes::NONE);
        for lane in lanes {
            let (offset, invocation) = (self.base + touch.offset(lane), batch.first + lane);
            if offset / PAGE_BYTES != number {
                break;
            }
            let stamp = stamps.stamp(self.order.now, touch.site, invocation);
            for cell in page.cells(offset, touch.part.size) {
                for plane in family.rivals() {
                    let old = page.get(plane, cell);
                    if old == Stamp::NONE {
                        continue;
                    }
                    // A write that only agrees with this one may still race with what comes next.
                    let mut agrees = false;
                    if let Some(cause) = self.judge(old, invocation) {
                        (self.perform)(&mut batch.registers, std::mem::take(&mut pending));
                        agrees = self.report(batch, lane, old, cause);
                    }
                    if family == Family::Write && !agrees {
                        page.planes[plane][cell] = Stamp::NONE;
                    }
                }
                self.remember(page, cell, stamp, invocation);
            }
            (rest, pending) = (rest & !Lanes::only(lane), pending | Lanes::only(lane));
        }
        (self.perform)(&mut batch.registers, pending);
        rest
    }

    /// How far away an earlier access is, unless a barrier has put it in the past.
    #[inline]
    fn unsettled(&self, old: Stamp, invocation: usize) -> Distance {
        let (moment, earlier) = (self.shared.stamps.moment(old), self.shared.stamps.invocation(old));
        let distance = self.order.distance(moment, earlier, invocation);
        let is_past = old == Stamp::NONE || self.order.is_settled(self.role.class, moment, earlier, distance);
        if is_past { Distance::None } else { distance }
    }

    #[inline]
    fn remember(&self, page: &mut Page, cell: usize, stamp: Stamp, invocation: usize) {
        let plane = self.role.family as usize;
        let latest = page.get(plane, cell);
        let distance = self.unsettled(latest, invocation);
        if distance > Distance::None && distance >= self.unsettled(page.get(plane + 1, cell), invocation) {
            page.set(plane + 1, cell, latest);
        }
        page.set(plane, cell, stamp);
    }

    /// Why this access races with an earlier one, if it does.
    #[inline]
    fn judge(&mut self, old: Stamp, invocation: usize) -> Option<Cause> {
        let stamps = self.shared.stamps;
        let (moment, earlier) = (stamps.moment(old), stamps.invocation(old));
        let distance = self.order.distance(moment, earlier, invocation);
        let is_workgroup = self.role.class == Class::Workgroup;
        if distance == Distance::None
            || is_workgroup && self.order.is_settled(Class::Workgroup, moment, earlier, distance)
        {
            return None;
        }
        let rival = &self.shared.roles[stamps.site(old).0 as usize];
        if rival.atomic.min(self.role.atomic) >= distance {
            return None;
        }
        // Whoever drew the last ticket may reset the counter.
        let resets = distance == Distance::Dispatch
            && rival.atomic == distance
            && self.order.has_acquired(rival.class, invocation);
        let is_ordered = resets
            || self.order.is_settled(rival.class, moment, earlier, distance)
            || self.order.knows(rival.class, invocation, moment, earlier);
        match is_ordered {
            true => (!rival.can_precede(self.role, distance)).then_some(Cause::Incoherent),
            false if rival.atomic.min(self.role.atomic) > Distance::None => Some(Cause::NarrowScope),
            false => Some(Cause::Unordered(distance)),
        }
    }

    #[cold]
    fn report(&mut self, batch: &Batch<Taints>, lane: usize, old: Stamp, cause: Cause) -> bool {
        let Visit { shared, touch, .. } = *self;
        let rival = shared.roles[shared.stamps.site(old).0 as usize].family;
        let held = touch.target.span().load(touch.offset(lane), touch.part.size.into());
        let same_value = rival == Family::Write
            && matches!(touch.part.action, Action::Store { value } if held == Some(batch.registers[value][lane]));
        let is_first = !self.raced.has(lane);
        *self.raced |= Lanes::only(lane);
        Race { shared, touch, batch, lane, old, cause, same_value }.report(self.findings, is_first.into());
        same_value
    }
}
