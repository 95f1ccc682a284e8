//! Chooses how many invocations run together.

use super::{Polling, Shape, Shapes};
use crate::kernel::{Block, End, Input, Kernel, Op, Stmt, Value};

/// The lanes of one native vector.
pub const VECTOR_LANES: u32 = 8;
/// A gang spans at most this many vectors, unless its subgroups are larger.
const WIDEST: u32 = 4;
/// Gangs that take turns pay for each one, so they may be wider while their values fit in this many registers.
const WIDEST_IN_TURNS: u32 = 8;
const REGISTERS: usize = 24;
/// Kernel values times vectors: past it, code outgrows the instruction cache and compile time shows.
const SIZE_BUDGET: usize = 6000;
/// Live vectors in the busiest loop. Somewhat over the register count, as a spilled operand costs little.
const PRESSURE_BUDGET: usize = 40;

/// The lanes that run together: whole subgroups, in one or more native vectors, called its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gang {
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

/// The largest local index in any lane, counting those that pad a workgroup's last gang.
pub fn last_local_index(workgroup: u32, subgroup: u32) -> u32 {
    let narrowest = subgroup.max(VECTOR_LANES);
    let is_exact = workgroup.is_multiple_of(narrowest) && subgroup >= VECTOR_LANES || workgroup <= subgroup;
    if is_exact { workgroup - 1 } else { workgroup.next_multiple_of(64) + VECTOR_LANES - 1 }
}

impl Gang {
    pub fn lanes(self) -> u32 {
        self.parts * VECTOR_LANES
    }

    /// How many gangs make up a workgroup.
    pub fn count(self) -> u32 {
        self.workgroup.div_ceil(self.span)
    }

    /// For asking how values vary before the real gang is chosen.
    pub fn narrowest(kernel: &Kernel) -> Self {
        let (workgroup, subgroup) = (kernel.tables.workgroup, kernel.tables.subgroup);
        let parts = subgroup.div_ceil(VECTOR_LANES);
        let span = workgroup.min(parts * VECTOR_LANES);
        Self { parts, span, packed: parts * VECTOR_LANES / span, workgroup, subgroup, interleaved: false }
    }

    pub fn choose(kernel: &Kernel, polling: &Polling) -> (Self, Shapes) {
        let (workgroup, subgroup) = (kernel.tables.workgroup, kernel.tables.subgroup);
        let (mut size, mut waits, mut crosses_lanes) = (0, polling.anywhere, false);
        kernel.body.walk_insts(|value| {
            size += 1;
            waits |= kernel.nodes[value].op == Op::Barrier;
            crosses_lanes |= kernel.nodes[value].op.crosses_lanes()
                || kernel.nodes[value].args.iter().any(|&arg| kernel.nodes[arg].op == Op::Input(Input::Lane));
        });
        let may_pack = !waits && !crosses_lanes && kernel.tables.slots.workgroup_bytes == 0;
        let narrowest = subgroup.div_ceil(VECTOR_LANES);
        let with_parts = |parts: u32| {
            let lanes = parts * VECTOR_LANES;
            // Subgroups that wait for each other must not share a gang.
            let span = workgroup.min(if polling.anywhere { subgroup } else { lanes });
            let packed = if may_pack { lanes / span } else { 1 };
            Gang { parts, span, packed, workgroup, subgroup, interleaved: waits && span < workgroup }
        };
        let fits = |parts: u32| {
            let lanes = parts * VECTOR_LANES;
            let is_filled = match workgroup < lanes {
                true => may_pack || workgroup > lanes / 2,
                false => workgroup.is_multiple_of(lanes) || !workgroup.is_multiple_of(narrowest * VECTOR_LANES),
            };
            is_filled && !polling.anywhere && size * parts as usize <= SIZE_BUDGET
        };
        let mut parts = if waits { WIDEST_IN_TURNS } else { WIDEST }.max(narrowest);
        loop {
            if parts == narrowest || fits(parts) {
                let gang = with_parts(parts);
                let shapes = Shapes::of(kernel, gang);
                let budget = if parts > WIDEST { REGISTERS } else { PRESSURE_BUDGET };
                if parts == narrowest || pressure(kernel, &shapes) * parts as usize <= budget {
                    return (gang, shapes);
                }
            }
            parts /= 2;
        }
    }
}

/// The most varying values that are alive at once in an innermost loop, or in the kernel if it has none.
fn pressure(kernel: &Kernel, shapes: &Shapes) -> usize {
    let mut most = None;
    kernel.body.walk(&mut |block| {
        if let Some(looped) = block.as_loop().filter(|looped| !looped.body.has_loop()) {
            let mut lives = Lives::default();
            looped.params.iter().for_each(|&param| lives.touch(param));
            lives.block(kernel, &looped.body);
            looped.next.iter().for_each(|&next| lives.touch(next));
            most = most.max(Some(lives.peak(shapes)));
        }
    });
    most.unwrap_or_else(|| {
        let mut lives = Lives::default();
        lives.block(kernel, &kernel.body);
        lives.peak(shapes)
    })
}

/// When each value is first and last mentioned.
#[derive(Default)]
struct Lives {
    spans: rustc_hash::FxHashMap<Value, (usize, usize)>,
    now: usize,
}

impl Lives {
    fn touch(&mut self, value: Value) {
        self.spans.entry(value).or_insert((self.now, 0)).1 = self.now;
    }

    fn block(&mut self, kernel: &Kernel, block: &Block) {
        for stmt in &block.stmts {
            self.now += 1;
            match stmt {
                Stmt::Inst(value) => {
                    kernel.nodes[*value].args.iter().chain([value]).for_each(|&value| self.touch(value))
                }
                Stmt::When(_, inner) | Stmt::Scope(_, inner) => self.block(kernel, inner),
            }
        }
        if let End::Jump(jump) = block.end {
            kernel.jumps[jump].values.iter().for_each(|&value| self.touch(value));
        }
        self.now += 1;
    }

    fn peak(&self, shapes: &Shapes) -> usize {
        let mut changes = vec![0isize; self.now + 2];
        for (_, &(first, last)) in
            self.spans.iter().filter(|(value, _)| matches!(shapes.of_value(**value), Shape::Varying { .. }))
        {
            changes[first] += 1;
            changes[last] -= 1;
        }
        let live = changes.iter().scan(0, |live, change| {
            *live += change;
            Some(*live as usize)
        });
        live.max().unwrap_or(0)
    }
}
