//! Finds missing barriers: commands that touch the same bytes, one of them writing, with nothing to order them.
//!
//! It errs toward silence. Any barrier orders what follows after earlier reads, and after earlier writes to the memory
//! that it flushes, whichever stages it names.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use spirkit_interp::{Footprint, Kind};
use spirkit_runtime::{BufferRange, Descriptor, Dispatch, Memory};
use spirkit_spirv::{Diagnostic, Severity};

use super::Barrier;

/// Bytes of one allocation that a command reads, or writes.
pub struct Access {
    memory: Arc<Memory>,
    bytes: Vec<Range<u64>>,
    writes: bool,
    /// The command's ranges in that memory, each with what to call it.
    names: Vec<(Range<u64>, String)>,
}

fn bytes_of(range: &BufferRange) -> Range<u64> {
    range.offset..range.offset.saturating_add(range.len)
}

fn name_of(range: &BufferRange, otherwise: impl FnOnce() -> String) -> (Range<u64>, String) {
    (bytes_of(range), range.label.as_ref().map_or_else(otherwise, |label| format!("`{label}`")))
}

impl Access {
    pub fn read(range: &BufferRange) -> Self {
        let name = range.label.as_ref().map_or("a buffer".into(), |label| format!("`{label}`"));
        Self { memory: range.memory.clone(), bytes: vec![bytes_of(range)], writes: false, names: vec![(0..0, name)] }
    }

    pub fn write(range: &BufferRange) -> Self {
        Self { writes: true, ..Self::read(range) }
    }

    pub fn of_footprint(footprint: &Footprint, dispatch: &Dispatch) -> [Self; 2] {
        let is_here = |range: &&BufferRange| Arc::ptr_eq(&range.memory, &footprint.memory);
        let bound = dispatch.bindings.iter().flat_map(|(at, descriptors)| {
            let ranges = descriptors.iter().filter_map(Descriptor::range).filter(is_here);
            ranges.map(move |range| name_of(range, || format!("set {}, binding {}", at.set, at.binding)))
        });
        let addressed = dispatch.addresses.iter().filter(|(_, range)| is_here(range));
        let addressed = addressed.map(|(address, range)| name_of(range, || format!("the memory at {:#x}", address.0)));
        let names: Vec<_> = bound.chain(addressed).collect();
        [(&footprint.read, false), (&footprint.written, true)].map(|(bytes, writes)| Self {
            memory: footprint.memory.clone(),
            bytes: bytes.clone(),
            writes,
            names: names.clone(),
        })
    }

    fn describe(&self, byte: u64) -> String {
        match self.names.iter().find(|(range, _)| range.contains(&byte)) {
            Some((range, name)) => format!("byte {} of {name}", byte - range.start),
            None => self.names.first().map_or("memory".into(), |(_, name)| format!("part of {name}")),
        }
    }
}

pub struct Hazard {
    pub earlier: Arc<str>,
    earlier_wrote: bool,
    writes: bool,
    place: String,
}

impl Hazard {
    pub fn diagnostic(&self, severity: Severity, command: &str) -> Diagnostic {
        let Self { earlier, place, .. } = self;
        let (does, did) =
            (if self.writes { "writes" } else { "reads" }, if self.earlier_wrote { "wrote" } else { "read" });
        let help = if self.earlier_wrote {
            "put a pipeline barrier between them that covers this memory, with the write in its source access mask"
        } else {
            "put a pipeline barrier between them"
        };
        Diagnostic::new(severity, format!("{command} {does} {place}, which {earlier} {did} with no barrier since"))
            .with_code(Kind::MissingBarrier.name())
            .with_help(help)
    }
}

/// The accesses that no barrier has ordered yet.
#[derive(Default)]
pub struct Hazards {
    reads: ByMemory,
    writes: ByMemory,
}

/// The weak pointer keeps another allocation from taking the address.
type ByMemory = FxHashMap<usize, (Weak<Memory>, Runs)>;

fn key(memory: &Arc<Memory>) -> usize {
    Arc::as_ptr(memory).addr()
}

impl Hazards {
    pub fn pass(&mut self, barrier: &Barrier) {
        self.reads.clear();
        self.writes.retain(|_, (memory, _)| !barrier.everything && memory.strong_count() > 0);
        for range in &barrier.ranges {
            if let Some((_, runs)) = self.writes.get_mut(&key(&range.memory)) {
                runs.remove(&bytes_of(range));
            }
        }
    }

    /// Notes a command's accesses, and returns one hazard for each earlier command that they meet.
    pub fn add(&mut self, command: &Arc<str>, accesses: &[Access]) -> Vec<Hazard> {
        let mut found: Vec<Hazard> = Vec::new();
        for access in accesses {
            let rivals = [(&self.writes, true), (&self.reads, false)];
            for (pending, earlier_wrote) in rivals.into_iter().filter(|&(_, wrote)| wrote || access.writes) {
                let Some((_, runs)) = pending.get(&key(&access.memory)) else { continue };
                for (byte, earlier) in access.bytes.iter().filter_map(|bytes| runs.first_in(bytes)) {
                    if found.iter().all(|hazard| hazard.earlier != *earlier) {
                        let place = access.describe(byte);
                        found.push(Hazard { earlier: earlier.clone(), earlier_wrote, writes: access.writes, place });
                    }
                }
            }
        }
        for access in accesses {
            let pending = if access.writes { &mut self.writes } else { &mut self.reads };
            let (_, runs) =
                pending.entry(key(&access.memory)).or_insert_with(|| (Arc::downgrade(&access.memory), Runs::default()));
            access.bytes.iter().for_each(|bytes| runs.insert(bytes, command));
        }
        found
    }
}

/// Disjoint runs of bytes by their start, each with its end and the last command that touched it.
#[derive(Default)]
struct Runs(BTreeMap<u64, (u64, Arc<str>)>);

impl Runs {
    fn first_in(&self, bytes: &Range<u64>) -> Option<(u64, &Arc<str>)> {
        let straddling = self.0.range(..bytes.start).next_back().filter(|(_, (end, _))| *end > bytes.start);
        let (&start, (_, command)) = straddling.or_else(|| self.0.range(bytes.clone()).next())?;
        (!bytes.is_empty()).then_some((start.max(bytes.start), command))
    }

    fn split_at(&mut self, byte: u64) {
        if let Some((_, run)) = self.0.range_mut(..byte).next_back().filter(|(_, (end, _))| *end > byte) {
            let rest = (std::mem::replace(&mut run.0, byte), run.1.clone());
            self.0.insert(byte, rest);
        }
    }

    fn remove(&mut self, bytes: &Range<u64>) {
        self.split_at(bytes.start);
        self.split_at(bytes.end);
        self.0.extract_if(bytes.clone(), |_, _| true).for_each(drop);
    }

    fn insert(&mut self, bytes: &Range<u64>, command: &Arc<str>) {
        if !bytes.is_empty() {
            self.remove(bytes);
            self.0.insert(bytes.start, (bytes.end, command.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meets(hazards: &mut Hazards, command: &str, access: Access) -> Vec<String> {
        hazards.add(&command.into(), &[access]).iter().map(|hazard| hazard.earlier.to_string()).collect()
    }

    #[test]
    fn only_shared_bytes_with_a_write_conflict() {
        let (buffer, hazards) = (BufferRange::from(Memory::new(64).unwrap()), &mut Hazards::default());
        assert!(meets(hazards, "a", Access::write(&buffer.slice(0, 16))).is_empty());
        assert!(meets(hazards, "b", Access::read(&buffer.slice(16, 16))).is_empty());
        assert!(meets(hazards, "c", Access::read(&buffer.slice(24, 16))).is_empty());
        assert_eq!(meets(hazards, "d", Access::write(&buffer.slice(15, 2))), ["a", "b"]);
    }

    #[test]
    fn a_barrier_orders_all_reads_but_only_the_writes_that_it_covers() {
        let (buffer, hazards) = (BufferRange::from(Memory::new(64).unwrap()), &mut Hazards::default());
        meets(hazards, "writer", Access::write(&buffer.slice(0, 32)));
        meets(hazards, "reader", Access::read(&buffer.slice(32, 32)));
        hazards.pass(&Barrier { everything: false, ranges: vec![buffer.slice(8, 8)] });
        assert!(meets(hazards, "inside", Access::read(&buffer.slice(8, 8))).is_empty());
        assert!(meets(hazards, "after", Access::write(&buffer.slice(32, 32))).is_empty());
        assert_eq!(meets(hazards, "beside", Access::read(&buffer.slice(16, 1))), ["writer"]);
        hazards.pass(&Barrier { everything: true, ranges: Vec::new() });
        assert!(meets(hazards, "last", Access::write(&buffer)).is_empty());
    }
}
