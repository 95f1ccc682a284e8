//! Finds missing barriers: commands that touch the same bytes, one of them writing, with nothing to order them.
//!
//! Each earlier access carries the stages that it is known to precede. A barrier adds its destination stages to those of
//! a read in its source stages, of a write that it flushes, and of any access that already precedes its source stages.

mod access;
mod dependency;
mod touched;

use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use spirkit_interp::Kind;
use spirkit_runtime::Memory;
use spirkit_spirv::{Diagnostic, Severity};
use vulkanalia_sys::PipelineStageFlags2 as Stages;

pub use access::{Access, Mode};
pub use dependency::{Dependency, Stage};
use touched::Touched;
pub use touched::Toucher;

pub struct Hazard {
    pub earlier: Arc<str>,
    /// Of the earlier access, and of the later.
    modes: [Mode; 2],
    stages: [Stage; 2],
    /// The first byte that they share.
    byte: String,
}

impl Hazard {
    pub fn diagnostic(&self, severity: Severity, command: &str) -> Diagnostic {
        let Self { earlier, modes, stages, byte } = self;
        let [wrote, writes] = modes.map(|mode| mode == Mode::Write);
        let (did, does) = (if wrote { "wrote" } else { "read" }, if writes { "writes" } else { "reads" });
        let [from, to] = stages.map(Stage::name);
        let memory = if wrote { ", that covers this memory and has the write in its source access mask" } else { "" };
        Diagnostic::new(severity, format!("{command} {does} {byte}, which {earlier} {did}, and no barrier orders them"))
            .with_code(Kind::MissingBarrier.name())
            .with_help(format!("put a pipeline barrier between them, from the stage {from} to {to}{memory}"))
    }
}

/// What decides whether an earlier access is ordered before a later one.
#[derive(Clone, Copy, PartialEq)]
struct Order {
    mode: Mode,
    stage: Stage,
    precedes: Stages,
}

/// The accesses to one allocation that a later one could still meet, grouped by their order.
struct Pending {
    /// It keeps another allocation from taking the address.
    memory: Weak<Memory>,
    groups: Vec<(Order, Touched)>,
}

impl Pending {
    fn group(&mut self, order: Order) -> &mut Touched {
        let at = self.groups.iter().position(|(other, _)| *other == order).unwrap_or_else(|| {
            self.groups.push((order, Touched::default()));
            self.groups.len() - 1
        });
        &mut self.groups[at].1
    }

    /// Forgets them if nothing can meet them any more.
    fn keep(&mut self, order: Order, touched: Touched) {
        if !touched.is_empty() && !Stage::ALL.iter().all(|stage| stage.is_in(order.precedes)) {
            self.group(order).merge(touched);
        }
    }

    fn pass(&mut self, dependency: &Dependency) {
        for (order, mut touched) in std::mem::take(&mut self.groups) {
            let raised = Order { precedes: order.precedes | dependency.before, ..order };
            let is_flushed = order.mode == Mode::Write && dependency.flushes(order.stage);
            let is_passed = order.precedes.intersects(dependency.after)
                || (order.mode == Mode::Read && order.stage.is_in(dependency.after))
                || (is_flushed && dependency.range.is_none());
            let here = dependency.range.as_ref().filter(|range| Arc::as_ptr(&range.memory) == self.memory.as_ptr());
            if let Some(range) = here
                && is_flushed
                && !is_passed
            {
                self.keep(raised, touched.take(&access::bytes_of(range)));
            }
            self.keep(if is_passed { raised } else { order }, touched);
        }
    }
}

#[derive(Default)]
pub struct Hazards(FxHashMap<usize, Pending>);

fn key(access: &Access) -> usize {
    Arc::as_ptr(&access.memory).addr()
}

impl Hazards {
    pub fn pass(&mut self, dependency: &Dependency) {
        self.0.retain(|_, pending| {
            pending.pass(dependency);
            !pending.groups.is_empty() && pending.memory.strong_count() > 0
        });
    }

    /// A semaphore or the host has ordered this batch, and those before it, before all that comes now.
    pub fn forget_through(&mut self, batch: u64) {
        self.0.retain(|_, pending| {
            pending.groups.iter_mut().for_each(|(_, touched)| touched.forget_through(batch));
            pending.groups.retain(|(_, touched)| !touched.is_empty());
            !pending.groups.is_empty()
        });
    }

    /// Notes a command's accesses, and returns one hazard for each earlier command that they meet.
    pub fn add(&mut self, command: &Toucher, accesses: &[Access]) -> Vec<Hazard> {
        let mut found = Vec::new();
        accesses.iter().for_each(|access| self.find(access, &mut found));
        accesses.iter().filter(|access| !access.bytes.is_empty()).for_each(|access| self.note(command, access));
        found
    }

    fn find(&self, access: &Access, found: &mut Vec<Hazard>) {
        for (order, touched) in self.0.get(&key(access)).into_iter().flat_map(|pending| &pending.groups) {
            let (modes, stages) = ([order.mode, access.mode], [order.stage, access.stage]);
            if !modes.contains(&Mode::Write) || access.stage.is_in(order.precedes) {
                continue;
            }
            for (byte, earlier) in touched.meeting(&access.bytes) {
                if found.iter().all(|hazard| hazard.earlier != earlier.name) {
                    found.push(Hazard { earlier: earlier.name.clone(), modes, stages, byte: access.describe(byte) });
                }
            }
        }
    }

    /// A write stands for all earlier accesses to its bytes: they were ordered before it, or have been reported.
    fn note(&mut self, command: &Toucher, access: &Access) {
        let new = || Pending { memory: Arc::downgrade(&access.memory), groups: Vec::new() };
        let pending = self.0.entry(key(access)).or_insert_with(new);
        if access.mode == Mode::Write {
            pending.groups.iter_mut().for_each(|(_, touched)| touched.remove(&access.bytes));
        }
        let order = Order { mode: access.mode, stage: access.stage, precedes: Stages::NONE };
        pending.group(order).insert(&access.bytes, command);
    }
}

#[cfg(test)]
mod tests {
    use spirkit_runtime::BufferRange;
    use vulkanalia_sys::AccessFlags2 as Flush;

    use super::Mode::{Read, Write};
    use super::Stage::{Compute, Indirect, Transfer};
    use super::*;

    const SHADER: Stages = Stages::COMPUTE_SHADER;

    fn buffer() -> BufferRange {
        Memory::new(64).unwrap().into()
    }

    fn named(name: &str) -> Toucher {
        Toucher { name: name.into(), batch: 1 }
    }

    fn meets(hazards: &mut Hazards, command: &str, range: &BufferRange, mode: Mode) -> Vec<String> {
        let found = hazards.add(&named(command), &[Access::new(range, mode, Compute)]);
        found.iter().map(|hazard| hazard.earlier.to_string()).collect()
    }

    fn orders(earlier: (Mode, Stage), barriers: &[(Stages, Stages, Flush)], later: (Mode, Stage)) -> bool {
        let (buffer, mut hazards) = (buffer(), Hazards::default());
        hazards.add(&named("earlier"), &[Access::new(&buffer, earlier.0, earlier.1)]);
        barriers.iter().for_each(|&(from, to, access)| hazards.pass(&Dependency::new(from, to, access, None)));
        hazards.add(&named("later"), &[Access::new(&buffer, later.0, later.1)]).is_empty()
    }

    #[test]
    fn only_shared_bytes_with_a_write_conflict() {
        let (buffer, hazards) = (buffer(), &mut Hazards::default());
        assert!(meets(hazards, "a", &buffer.slice(0, 16), Write).is_empty());
        assert!(meets(hazards, "b", &buffer.slice(16, 16), Read).is_empty());
        assert!(meets(hazards, "c", &buffer.slice(24, 16), Read).is_empty());
        assert_eq!(meets(hazards, "d", &buffer.slice(15, 2), Write), ["a", "b"]);
    }

    #[test]
    fn members_of_the_same_structs_are_told_apart() {
        let (buffer, hazards) = (BufferRange::from(Memory::new(1 << 16).unwrap()), &mut Hazards::default());
        for (name, offset) in [("positions", 0), ("velocities", 16)] {
            let mut access = Access::new(&buffer, Write, Compute);
            access.bytes = (offset..1 << 16).step_by(32).map(|start| start..start + 12).collect();
            assert!(hazards.add(&named(name), &[access]).is_empty());
        }
        assert!(meets(hazards, "gap", &buffer.slice(40_012, 4), Read).is_empty());
        assert_eq!(meets(hazards, "one", &buffer.slice(40_012, 5), Read), ["velocities"]);
        assert_eq!(meets(hazards, "all", &buffer, Read), ["positions", "velocities"]);
    }

    #[test]
    fn a_barrier_orders_all_reads_but_only_the_writes_that_it_covers() {
        let (buffer, hazards) = (buffer(), &mut Hazards::default());
        meets(hazards, "writer", &buffer.slice(0, 32), Write);
        meets(hazards, "reader", &buffer.slice(32, 32), Read);
        hazards.pass(&Dependency::new(SHADER, SHADER, Flush::SHADER_WRITE, Some(buffer.slice(8, 8))));
        assert!(meets(hazards, "inside", &buffer.slice(8, 8), Read).is_empty());
        assert!(meets(hazards, "after", &buffer.slice(32, 32), Write).is_empty());
        assert_eq!(meets(hazards, "beside", &buffer.slice(16, 1), Read), ["writer"]);
        hazards.pass(&Dependency::new(Stages::ALL_COMMANDS, Stages::ALL_COMMANDS, Flush::MEMORY_WRITE, None));
        assert!(hazards.0.is_empty());
    }

    #[test]
    fn both_stages_and_the_source_access_must_fit() {
        let (written, flush) = ((Write, Compute), Flush::SHADER_WRITE);
        assert!(orders(written, &[(SHADER, Stages::COPY, flush)], (Read, Transfer)));
        assert!(!orders(written, &[(SHADER, SHADER, flush)], (Read, Transfer)));
        assert!(!orders(written, &[(SHADER, SHADER, flush)], (Read, Indirect)));
        assert!(!orders(written, &[(Stages::ALL_TRANSFER, SHADER, Flush::MEMORY_WRITE)], (Read, Compute)));
        assert!(!orders(written, &[(SHADER, SHADER, Flush::TRANSFER_WRITE)], (Read, Compute)));
        assert!(!orders((Read, Compute), &[(Stages::TOP_OF_PIPE, SHADER, Flush::NONE)], written));
        assert!(!orders((Read, Compute), &[(SHADER, Stages::BOTTOM_OF_PIPE, Flush::NONE)], written));
    }

    #[test]
    fn stages_imply_others_and_barriers_chain() {
        let (written, flush, none) = ((Write, Compute), Flush::SHADER_WRITE, Flush::NONE);
        assert!(orders((Read, Indirect), &[(SHADER, SHADER, none)], written));
        assert!(orders((Read, Compute), &[(Stages::BOTTOM_OF_PIPE, Stages::TOP_OF_PIPE, none)], (Write, Transfer)));
        assert!(orders((Read, Compute), &[(SHADER, Stages::DRAW_INDIRECT, none)], written));
        let link = Stages::FRAGMENT_SHADER;
        assert!(orders(written, &[(SHADER, link, flush), (link, Stages::COPY, none)], (Read, Transfer)));
        assert!(!orders(written, &[(link, Stages::COPY, none), (SHADER, link, flush)], (Read, Transfer)));
    }
}
