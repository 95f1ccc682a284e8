//! Loads, stores and atomics.

use spirkit_ir::scalar::atomic_update;
use spirkit_ir::{AtomicOp, Space};
use spirkit_runtime::{Descriptor, Span};

use super::registers::MAX_LANES;
use super::{Backing, Batch, Lanes, Machine, Registers};
use crate::observer::Observer;
use crate::probe::Path;
use crate::program::{Access, Action, Cells, Part, Reg, Region, SiteId};

/// One scalar that some lanes access in one region.
pub(crate) struct ScalarAccess<'a> {
    pub site: SiteId,
    /// The region's number, or the allocation's.
    pub number: usize,
    pub backing: Backing<'a>,
    pub lanes: Lanes,
    pub offsets: &'a [u64; MAX_LANES],
    /// The registers that the region and the offsets come from.
    pub address: [Reg; 2],
    pub part: Part,
    /// Whether it is the first scalar of its instruction.
    pub leads: bool,
    pub addressing: Addressing<'a>,
}

/// How the shader named the memory.
#[derive(Clone, Copy)]
pub(crate) enum Addressing<'a> {
    Pointer(&'a Path),
    /// With the coordinates and their limits, unless it was sampled.
    Texel(&'a [(Reg, Reg)]),
}

impl ScalarAccess<'_> {
    #[inline]
    pub fn offset(&self, lane: usize) -> u64 {
        self.offsets[lane % MAX_LANES].wrapping_add(self.part.at)
    }

    /// What memory holds where each lane points.
    fn contents(&self) -> [u64; MAX_LANES] {
        let (span, mut contents) = (self.backing.span(), [0; MAX_LANES]);
        for lane in self.lanes {
            contents[lane] = span.load(self.offset(lane), self.part.size.into()).unwrap_or(0);
        }
        contents
    }

    fn perform(&self, registers: &mut Registers, lanes: Lanes) {
        match self.backing {
            Backing::Private(cells) => self.perform_private(registers, lanes, cells),
            // Most scalars are words, which get loops of their own.
            _ if self.part.size == 4 => self.perform_shared(registers, lanes, self.backing.span(), 4),
            _ => self.perform_shared(registers, lanes, self.backing.span(), self.part.size.into()),
        }
    }

    #[inline(always)]
    fn perform_shared(&self, registers: &mut Registers, lanes: Lanes, span: Span<'_>, size: usize) {
        match self.part.action {
            Action::Load { result } => {
                let results = &mut registers[result];
                lanes.into_iter().for_each(|lane| results[lane] = span.load(self.offset(lane), size).unwrap_or(0));
            }
            Action::Store { value } => {
                let values = &registers[value];
                for lane in lanes {
                    span.store(self.offset(lane), size, values[lane]);
                }
            }
            Action::Atomic { op, ty, result, value, comparator } => {
                let has_one_thread = matches!(self.backing, Backing::Workgroup { .. });
                for lane in lanes {
                    let at = self.offset(lane);
                    let value = registers[value][lane];
                    let comparator = registers[comparator][lane];
                    let update = |old| atomic_update(op, ty, old, value, comparator);
                    let old = match op {
                        AtomicOp::Load => span.load(at, size),
                        _ if has_one_thread => {
                            span.load(at, size).inspect(|&old| _ = span.store(at, size, update(old)))
                        }
                        _ => span.update(at, size, update),
                    };
                    registers[result][lane] = old.unwrap_or(0);
                }
            }
        }
    }

    fn perform_private(&self, registers: &mut Registers, lanes: Lanes, cells: Cells) {
        if let Action::Load { result } = self.part.action
            && self.part.size == 1 << cells.shift
        {
            for lane in lanes {
                let cell = cells.locate(self.offset(lane), self.part.size).and_then(|mut cells| cells.next());
                registers[result][lane] = cell.map_or(0, |cell| registers[cell][lane]);
            }
            return;
        }
        let cell_bits = 8 << cells.shift;
        for lane in lanes {
            let pieces = || cells.locate(self.offset(lane), self.part.size).into_iter().flatten().zip(0..);
            let load = |registers: &Registers| {
                pieces().fold(0, |bits, (cell, at)| bits | registers[cell][lane] << (at * cell_bits))
            };
            let store = |registers: &mut Registers, bits: u64| {
                for (cell, at) in pieces() {
                    registers[cell][lane] = bits >> (at * cell_bits) & u64::MAX >> (64 - cell_bits);
                }
            };
            match self.part.action {
                Action::Load { result } => registers[result][lane] = load(registers),
                Action::Store { value } => store(registers, registers[value][lane]),
                Action::Atomic { op, ty, result, value, comparator } => {
                    let old = load(registers);
                    store(registers, atomic_update(op, ty, old, registers[value][lane], registers[comparator][lane]));
                    registers[result][lane] = old;
                }
            }
        }
    }
}

/// Takes out of `lanes` the first and all that share its value.
pub(super) fn take_alike(lanes: &mut Lanes, values: &[u64]) -> Option<(u64, Lanes)> {
    let value = values[lanes.first()?];
    let alike = lanes.matching(values, |other| other == value);
    *lanes = *lanes & !alike;
    Some((value, alike))
}

impl<'a, O: Observer> Machine<'a, O> {
    /// Takes out of `lanes` some that point into the same memory.
    fn take_region(
        &self,
        registers: &Registers,
        region: Region,
        lanes: &mut Lanes,
    ) -> Option<(usize, Backing<'a>, Lanes)> {
        let (number, alike) = match region {
            Region::Known(_) if lanes.is_empty() => return None,
            Region::Known(number) => (number, std::mem::take(lanes)),
            Region::Numbered(numbers) | Region::Allocation(numbers) => {
                take_alike(lanes, &registers[numbers]).map(|(number, alike)| (number as usize, alike))?
            }
        };
        let backing = match region {
            Region::Allocation(_) => self.resources.allocation(number),
            _ => self.resources.region(number, self.workgroup_memory),
        };
        Some((number, backing, alike))
    }

    pub(super) fn access(&mut self, batch: &mut Batch<O::Shadow>, access: &Access) {
        let mut rest = batch.active;
        let offsets = &batch.registers.copy(access.offset);
        let site = access.site;
        let addressing = Addressing::Pointer(&access.path);
        let address = [access.region.clone().register().map_or(access.offset, |region| *region), access.offset];
        let wants_image = self.program.site(site).space == Space::Image;
        while let Some((number, mut backing, lanes)) = self.take_region(&batch.registers, access.region, &mut rest) {
            if matches!(backing, Backing::Bound(descriptor) if descriptor.view().is_some() != wants_image) {
                backing = Backing::Bound(&Descriptor::Null);
            }
            for (at, &part) in access.parts.iter().enumerate() {
                self.touch(
                    batch,
                    &ScalarAccess { site, number, backing, lanes, offsets, address, part, leads: at == 0, addressing },
                );
            }
        }
    }

    pub(super) fn touch(&mut self, batch: &mut Batch<O::Shadow>, touch: &ScalarAccess<'_>) {
        self.workgroup.work += 8 + 4 * touch.lanes.len();
        let site = self.program.site(touch.site);
        let is_shared_write = site.writes && !site.space.is_per_invocation();
        let is_watched = O::FINDS_STALLS && is_shared_write && !self.thread.has_memory_changed;
        let before = if is_watched { Some(touch.contents()) } else { None };
        self.observer.access(batch, touch, |registers, lanes| touch.perform(registers, lanes));
        if before.is_some_and(|before| before != touch.contents()) {
            self.thread.has_memory_changed = true;
        }
    }

    pub(super) fn measure(&self, batch: &mut Batch<O::Shadow>, result: Reg, region: Region) {
        let mut rest = batch.active;
        while let Some((_, backing, lanes)) = self.take_region(&batch.registers, region, &mut rest) {
            let bytes =
                if matches!(backing, Backing::Bound(bound) if bound.view().is_some()) { 0 } else { backing.bytes() };
            lanes.into_iter().for_each(|lane| batch.registers[result][lane] = bytes);
        }
    }
}
