//! Chooses which invocations run together, and in how wide vectors.
//!
//! More vectors at once hide the latency of each, share scalar work and loads, and make a barrier cost less or nothing.
//! They also take more registers and more code. So each gang that the kernel allows is [costed](super::cost).
//!
//! Where workgroups are independent, a gang may hold several, either whole or row by row. Two that are four wide:
//!
//! ```text
//! whole       A0 A1 A2 A3  A4 A5 A6 A7  B0 B1 B2 B3  B4 B5 B6 B7
//! by rows     A0 A1 A2 A3  B0 B1 B2 B3  A4 A5 A6 A7  B4 B5 B6 B7
//! ```

use super::cost::cost;
use super::{Polling, Shapes};
use crate::kernel::{Effort, Input, Kernel, MAX_PACKED_LANES, MAX_PACKED_ROW, Op};
use crate::lanes::Machine;

/// No gang has more lanes.
pub const MAX_GANG_LANES: u32 = 256;
/// Nor more vectors, unless its subgroups need them.
const MAX_PARTS: u32 = 32;
/// The limit without barriers.
const USUAL_PARTS: u32 = 8;
const QUICK_LANES: u32 = 16;
/// Kernel values times vectors: past it, compiling takes too long.
const SIZE_BUDGET: usize = 12_000;

/// How many other gangs are worth a [trial](crate::contest), and how many times the least estimate theirs may be.
const MOST_RIVALS: usize = 3;
const RIVAL_COST: f32 = 1.6;

/// In bytes, for the private variables of all lanes: past it, they outgrow the second-level cache.
const FRAME_BUDGET: u64 = 256 << 10;

/// The lanes that run together: whole subgroups, in one or more native vectors, called its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gang {
    pub machine: Machine,
    pub parts: u32,
    /// How many invocations of one workgroup it takes at a time. The lanes beyond are off, or hold other workgroups.
    pub span: u32,
    /// How many workgroups it holds, which are neighbours along `axis`.
    pub packed: u32,
    pub axis: u8,
    /// How many lanes in a row belong to one workgroup: the span, or less if workgroups are packed by rows.
    pub run: u32,
    pub workgroup: u32,
    pub subgroup: u32,
    /// Whether a workgroup's gangs take turns, each on a frame of its own, instead of running one after another.
    pub interleaved: bool,
}

/// What a kernel asks of any gang.
struct Demands<'a> {
    kernel: &'a Kernel,
    /// In instructions.
    size: usize,
    /// Of the private variables that are still in memory.
    cells: u64,
    polls: bool,
    waits: bool,
    crosses_lanes: bool,
}

impl Gang {
    pub fn lanes(self) -> u32 {
        self.parts * self.machine.lanes as u32
    }

    /// How many gangs make up a workgroup.
    pub fn count(self) -> u32 {
        self.workgroup.div_ceil(self.span)
    }

    pub fn packed_along(self, axis: usize) -> u32 {
        if axis == usize::from(self.axis) { self.packed } else { 1 }
    }

    /// Which of the packed workgroups a lane holds. One that holds none gives the number after the last.
    pub fn workgroup_of(self, lane: u32) -> u32 {
        if self.run < self.span { lane / self.run % self.packed } else { lane / self.run }
    }

    /// A lane's local index, less that of the first lane.
    pub fn index_of(self, lane: u32) -> u32 {
        if self.run < self.span {
            lane / (self.run * self.packed) * self.run + lane % self.run
        } else if self.packed > 1 || self.count() == 1 {
            lane % self.run
        } else {
            lane
        }
    }

    /// For asking how values vary before the real gang is chosen.
    pub fn narrowest(kernel: &Kernel) -> Self {
        let demands = Demands { kernel, size: 0, cells: 0, polls: false, waits: false, crosses_lanes: false };
        demands.gang(Machine::PLAIN, demands.fewest_parts(Machine::PLAIN))
    }

    /// `machines` are in order of falling width.
    pub fn choose(kernel: &Kernel, polling: &Polling, machines: &[Machine]) -> Chosen {
        let demands = Demands::of(kernel, polling);
        if kernel.tables.effort == Effort::Quick {
            return Chosen::alone(kernel, demands.quick(machines));
        }
        let (mut best, mut all): (Option<(f32, Gang, Shapes)>, _) = (None, Vec::new());
        let mut is_irregular = true;
        for (nth, &machine) in machines.iter().enumerate() {
            // A narrower vector does less at once, but an index may be regular within it that is not within a wide one.
            if !is_irregular {
                break;
            }
            for gang in demands.candidates(machine, nth + 1 == machines.len()) {
                let shapes = Shapes::of(kernel, gang);
                let estimate = cost(kernel, gang, &shapes);
                all.push((estimate.per_invocation, gang));
                if best.as_ref().is_none_or(|best| estimate.per_invocation < best.0) {
                    is_irregular = estimate.is_irregular;
                    best = Some((estimate.per_invocation, gang, shapes));
                }
            }
        }
        let (least, gang, shapes) = best.expect("the narrowest machine always has a gang");
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let rivals = all.into_iter().filter(|&(cost, other)| other != gang && cost < RIVAL_COST * least);
        Chosen { gang, shapes, rivals: rivals.map(|(_, rival)| rival).take(MOST_RIVALS).collect() }
    }
}

/// A gang, and how a kernel's values vary across it.
pub struct Chosen {
    pub gang: Gang,
    pub shapes: Shapes,
    /// Others that may well be faster, the likeliest first.
    pub rivals: Vec<Gang>,
}

impl Chosen {
    pub fn alone(kernel: &Kernel, gang: Gang) -> Self {
        Self { gang, shapes: Shapes::of(kernel, gang), rivals: Vec::new() }
    }
}

impl<'a> Demands<'a> {
    fn of(kernel: &'a Kernel, polling: &Polling) -> Self {
        let (mut size, mut cells, mut waits, mut crosses_lanes) = (0, 0, polling.anywhere, false);
        kernel.body.walk_insts(|value| {
            let node = &kernel.nodes[value];
            size += 1;
            if let Op::Declare(variable) = node.op {
                cells += u64::from(kernel.tables.variables[variable].cells);
            }
            waits |= node.op == Op::Barrier;
            crosses_lanes |= node.op.crosses_lanes();
            crosses_lanes |= node.args.iter().any(|&arg| kernel.nodes[arg].op == Op::Input(Input::Lane));
        });
        Self { kernel, size, cells, polls: polling.anywhere, waits, crosses_lanes }
    }

    fn fewest_parts(&self, machine: Machine) -> u32 {
        self.kernel.tables.subgroup.div_ceil(machine.lanes as u32)
    }

    /// Whether workgroups may take turns in a gang's lanes, with this many each time.
    fn may_pack(&self, run: u32) -> bool {
        let tables = &self.kernel.tables;
        let keeps_subgroups = !self.crosses_lanes || run.is_multiple_of(tables.subgroup);
        !self.waits && tables.slots.workgroup_bytes == 0 && keeps_subgroups
    }

    fn gang(&self, machine: Machine, parts: u32) -> Gang {
        let tables = &self.kernel.tables;
        let (workgroup, subgroup, lanes) = (tables.workgroup, tables.subgroup, parts * machine.lanes as u32);
        // Subgroups that wait for each other must not share a gang.
        let span = workgroup.min(if self.polls { subgroup } else { lanes });
        let packed = if self.may_pack(span) { lanes / span } else { 1 };
        let (axis, interleaved) = (tables.packing_axis(), self.waits && span < workgroup);
        Gang { machine, parts, span, packed, axis, run: span, workgroup, subgroup, interleaved }
    }

    /// The same lanes with a row of several workgroups in each vector, if one row is too short for that.
    fn by_rows(&self, gang: Gang) -> Option<Gang> {
        let run = self.kernel.tables.workgroup_width;
        let packed = MAX_PACKED_ROW.min(gang.machine.lanes as u32) / run;
        if packed < 2 || !run.is_power_of_two() || gang.axis != 0 || !self.may_pack(run) {
            return None;
        }
        let span = gang.lanes() / packed;
        (run < gang.workgroup && gang.workgroup.is_multiple_of(span)).then_some(Gang { span, packed, run, ..gang })
    }

    /// Whether over half of its lanes are used, and none has a local index beyond the kernel's bound.
    fn is_filled(&self, gang: Gang) -> bool {
        let is_within_bound =
            gang.count() == 1 || gang.count() * gang.span - 1 <= self.kernel.tables.last_local_index();
        !self.polls && is_within_bound && gang.span * gang.packed > gang.lanes() / 2
    }

    fn is_small(&self, gang: Gang) -> bool {
        // Gangs that take turns are all alive at once, however wide each is.
        let fits_cache = self.waits || 4 * self.cells * u64::from(gang.lanes()) <= FRAME_BUDGET;
        fits_cache && self.size * gang.parts as usize <= SIZE_BUDGET
    }

    /// One of about [`QUICK_LANES`] lanes, for which there is little code.
    fn quick(&self, machines: &[Machine]) -> Gang {
        let usual =
            |&machine: &Machine| self.gang(machine, self.fewest_parts(machine).max(QUICK_LANES / machine.lanes as u32));
        let narrowest = machines[machines.len() - 1];
        let gang = machines.iter().map(usual).find(|&gang| self.is_filled(gang) && self.is_small(gang));
        let gang = gang.unwrap_or_else(|| self.gang(narrowest, self.fewest_parts(narrowest)));
        self.by_rows(gang).unwrap_or(gang)
    }

    /// There are none if vectors of this width would be wasted, unless it is the last resort.
    fn candidates(&self, machine: Machine, is_last_resort: bool) -> Vec<Gang> {
        let (fewest, width) = (self.fewest_parts(machine), machine.lanes as u32);
        // A gang that is the whole workgroup needs no turns, and knows which lanes pass a test of the local index.
        let most =
            if self.waits { MAX_PARTS.min(MAX_GANG_LANES / width) } else { USUAL_PARTS.min(MAX_PACKED_LANES / width) };
        let doubling = std::iter::successors(Some(fewest), |&parts| (parts < most).then_some(2 * parts));
        let allowed = |gang: &Gang| match gang.parts == fewest {
            true => is_last_resort || self.is_filled(*gang),
            false => self.is_filled(*gang) && self.is_small(*gang),
        };
        let gangs: Vec<Gang> = doubling.map(|parts| self.gang(machine, parts)).filter(allowed).collect();
        let by_rows: Vec<Gang> = gangs.iter().filter_map(|&gang| self.by_rows(gang)).collect();
        [gangs, by_rows].concat()
    }
}
