//! Chooses how many invocations run together, and in how wide vectors.
//!
//! More vectors at once hide the latency of each, share scalar work and loads, and make a barrier cost less or nothing.
//! They also take more registers and more code, so a gang is as wide as its busiest loop and its size allow.

use super::pressure::pressure;
use super::{Polling, Shape, Shapes};
use crate::kernel::{Block, Input, Kernel, Op, Stmt};
use crate::lanes::Machine;

/// No gang has more lanes.
pub const MAX_GANG_LANES: u32 = 256;
/// A gang spans at most this many vectors, unless its subgroups are larger or it waits at barriers.
const USUAL_PARTS: u32 = 4;
/// Kernel values times vectors: past it, code outgrows the instruction cache and compile time shows.
const SIZE_BUDGET: usize = 6000;
/// In bytes, for the private variables of all lanes: past it, they outgrow the second-level cache.
const FRAME_BUDGET: u64 = 256 << 10;
/// In instructions: what an access costs for each four lanes when it has to find each lane's address alone.
const IRREGULAR_COST: usize = 6;
/// How many times a loop is taken to repeat.
const LOOP_WEIGHT: usize = 8;

/// The lanes that run together: whole subgroups, in one or more native vectors, called its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gang {
    pub machine: Machine,
    pub parts: u32,
    /// How many invocations of one workgroup it takes at a time. The lanes beyond are off, or hold other workgroups.
    pub span: u32,
    /// How many workgroups it holds side by side, neighbours along x.
    pub packed: u32,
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
    may_pack: bool,
}

impl Gang {
    pub fn lanes(self) -> u32 {
        self.parts * self.machine.lanes as u32
    }

    /// How many gangs make up a workgroup.
    pub fn count(self) -> u32 {
        self.workgroup.div_ceil(self.span)
    }

    /// For asking how values vary before the real gang is chosen.
    pub fn narrowest(kernel: &Kernel) -> Self {
        let demands = Demands { kernel, size: 0, cells: 0, polls: false, waits: false, may_pack: true };
        demands.gang(Machine::PLAIN, demands.fewest_parts(Machine::PLAIN))
    }

    /// `machines` are in order of falling width.
    pub fn choose(kernel: &Kernel, polling: &Polling, machines: &[Machine]) -> (Self, Shapes) {
        let demands = Demands::of(kernel, polling);
        let mut best: Option<(usize, Gang, Shapes)> = None;
        for (nth, &machine) in machines.iter().enumerate() {
            let Some((gang, shapes)) = demands.widest(machine, nth + 1 == machines.len()) else { continue };
            // A narrower vector does less at once, but an index may be regular within it that is not within a wide one.
            let (instructions, irregular) = work(kernel, &kernel.body, &shapes);
            let cost =
                instructions * (machines[0].lanes / machine.lanes) + irregular * IRREGULAR_COST * machines[0].lanes / 4;
            if best.as_ref().is_none_or(|best| cost < best.0) {
                best = Some((cost, gang, shapes));
            }
            if irregular == 0 {
                break;
            }
        }
        let (_, gang, shapes) = best.expect("the narrowest machine always has a gang");
        (gang, shapes)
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
        let may_pack = !waits && !crosses_lanes && kernel.tables.slots.workgroup_bytes == 0;
        Self { kernel, size, cells, polls: polling.anywhere, waits, may_pack }
    }

    fn fewest_parts(&self, machine: Machine) -> u32 {
        self.kernel.tables.subgroup.div_ceil(machine.lanes as u32)
    }

    fn gang(&self, machine: Machine, parts: u32) -> Gang {
        let (workgroup, subgroup) = (self.kernel.tables.workgroup, self.kernel.tables.subgroup);
        let lanes = parts * machine.lanes as u32;
        // Subgroups that wait for each other must not share a gang.
        let span = workgroup.min(if self.polls { subgroup } else { lanes });
        let packed = if self.may_pack { lanes / span } else { 1 };
        Gang { machine, parts, span, packed, workgroup, subgroup, interleaved: self.waits && span < workgroup }
    }

    /// Whether over half of its lanes are used, and none has a local index beyond the kernel's bound.
    fn is_filled(&self, gang: Gang) -> bool {
        let is_within_bound =
            gang.count() == 1 || gang.count() * gang.lanes() - 1 <= self.kernel.tables.last_local_index();
        !self.polls && is_within_bound && gang.span * gang.packed > gang.lanes() / 2
    }

    fn is_small(&self, gang: Gang) -> bool {
        // Gangs that take turns are all alive at once, however wide each is.
        let fits_cache = self.waits || 4 * self.cells * u64::from(gang.lanes()) <= FRAME_BUDGET;
        fits_cache && self.size * gang.parts as usize <= SIZE_BUDGET
    }

    /// `None` if vectors of this width would be wasted, unless it is the last resort.
    fn widest(&self, machine: Machine, is_last_resort: bool) -> Option<(Gang, Shapes)> {
        let (fewest, registers) = (self.fewest_parts(machine), machine.vector_registers);
        // A gang that is the whole workgroup needs no turns, and knows which of its lanes pass a test of the local index.
        let most =
            if self.waits { (MAX_GANG_LANES / machine.lanes as u32).min(registers as u32 / 2) } else { USUAL_PARTS };
        let halving = std::iter::successors(Some(most.max(fewest)), |&parts| (parts > fewest).then_some(parts / 2));
        let mut candidates =
            halving.map(|parts| self.gang(machine, parts)).filter(|&gang| match gang.parts == fewest {
                true => is_last_resort || self.is_filled(gang),
                false => self.is_filled(gang) && self.is_small(gang),
            });
        let widest = candidates.next()?;
        let shapes = Shapes::of(self.kernel, widest);
        // Somewhat more live vectors than registers are allowed, as a spilled operand costs little.
        let busiest = pressure(self.kernel, &shapes);
        let budget = |gang: Gang| {
            if gang.parts > USUAL_PARTS { registers * 3 / 2 } else { registers * 5 / 2 }
        };
        let mut gang = widest;
        while busiest * gang.parts as usize > budget(gang)
            && let Some(narrower) = candidates.next()
        {
            gang = narrower;
        }
        Some((gang, if gang == widest { shapes } else { Shapes::of(self.kernel, gang) }))
    }
}

/// About how many instructions a block runs, and how many of those are accesses with an irregular index.
fn work(kernel: &Kernel, block: &Block, shapes: &Shapes) -> (usize, usize) {
    const MOST: usize = 1 << 24;
    let mut total = (0, 0);
    let mut add = |(instructions, irregular): (usize, usize), weight: usize| {
        total = ((total.0 + weight * instructions).min(MOST), (total.1 + weight * irregular).min(MOST));
    };
    for stmt in &block.stmts {
        match stmt {
            Stmt::Inst(value) => {
                let node = &kernel.nodes[*value];
                let indices = node.op.access().map_or(&[][..], |access| kernel.access(access).split(&node.args).1);
                add((1, indices.iter().any(|&index| shapes.of_value(index) == Shape::VARYING).into()), 1);
            }
            Stmt::When(_, inner) | Stmt::Scope(_, inner) => add(work(kernel, inner, shapes), 1),
        }
    }
    if let Some(looped) = block.as_loop() {
        add(work(kernel, &looped.body, shapes), LOOP_WEIGHT);
    }
    total
}
