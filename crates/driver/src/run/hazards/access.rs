//! The bytes that a command touches.

use std::ops::Range;
use std::sync::Arc;

use spirkit_interp::Footprint;
use spirkit_runtime::{BufferRange, Descriptor, Dispatch, Memory};

use super::Stage;
use crate::run::{Grid, Transfer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
}

/// Bytes of one allocation that a command reads, or writes.
pub struct Access {
    pub memory: Arc<Memory>,
    pub bytes: Vec<Range<u64>>,
    pub mode: Mode,
    pub stage: Stage,
    /// The command's ranges in that memory, each with what to call it. An empty one has no start to count from.
    names: Vec<(Range<u64>, String)>,
}

pub fn bytes_of(range: &BufferRange) -> Range<u64> {
    range.offset..range.offset.saturating_add(range.len)
}

fn name_of(range: &BufferRange, otherwise: impl FnOnce() -> String) -> (Range<u64>, String) {
    (bytes_of(range), range.label.as_ref().map_or_else(otherwise, |label| format!("`{label}`")))
}

impl Access {
    pub fn new(range: &BufferRange, mode: Mode, stage: Stage) -> Self {
        let (_, name) = name_of(range, || "a buffer or image with no name".into());
        Self { memory: range.memory.clone(), bytes: vec![bytes_of(range)], mode, stage, names: vec![(0..0, name)] }
    }

    pub fn of_transfer(transfer: &Transfer) -> Vec<Self> {
        let whole = |range, mode| Self::new(range, mode, Stage::Transfer);
        let rows = |grid: &Grid, mode| {
            let mut bytes: Vec<Range<u64>> = Vec::new();
            for (start, row) in grid.rows() {
                let start = grid.range.offset + start;
                match bytes.last_mut() {
                    Some(run) if run.end == start => run.end += row.len(),
                    _ => bytes.push(start..start + row.len()),
                }
            }
            Self { bytes, ..Self::new(&grid.range, mode, Stage::Transfer) }
        };
        match transfer {
            Transfer::Copy { from, to } => vec![whole(from, Mode::Read), whole(to, Mode::Write)],
            Transfer::Fill { to, .. } => vec![whole(to, Mode::Write)],
            Transfer::CopyGrid { from, to } | Transfer::Resolve { from, to, .. } => {
                vec![rows(from, Mode::Read), rows(to, Mode::Write)]
            }
            Transfer::Blit(blit) => vec![rows(&blit.from.grid(), Mode::Read), rows(&blit.to.grid(), Mode::Write)],
        }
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
        [(&footprint.read, Mode::Read), (&footprint.written, Mode::Write)].map(|(bytes, mode)| Self {
            memory: footprint.memory.clone(),
            bytes: bytes.clone(),
            mode,
            stage: Stage::Compute,
            names: names.clone(),
        })
    }

    pub fn describe(&self, byte: u64) -> String {
        match self.names.iter().find(|(range, _)| range.contains(&byte)) {
            Some((range, name)) => format!("byte {} of {name}", byte - range.start),
            None => self.names.first().map_or("memory".into(), |(_, name)| format!("part of {name}")),
        }
    }
}
