//! The bytes that a command touches.

use std::ops::Range;
use std::sync::Arc;

use spirkit_interp::{ByteSet, Footprint};
use spirkit_runtime::{AddressSpace, Bindings, BufferRange, Descriptor, Memory};

use super::Stage;
use crate::run::{Grid, Transfer};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
}

/// Bytes of one allocation that a command reads, or writes.
pub struct Access<'a> {
    pub memory: Arc<Memory>,
    pub bytes: ByteSet,
    pub mode: Mode,
    pub stage: Stage,
    through: Through<'a>,
}

/// How a command reaches the memory. Names are looked for only once there is a finding, as arrays may be huge.
#[derive(Clone)]
enum Through<'a> {
    Resource { label: Option<Arc<str>> },
    Shader(&'a Bindings, &'a AddressSpace),
}

pub fn bytes_of(range: &BufferRange) -> Range<u64> {
    range.offset..range.offset.saturating_add(range.len)
}

impl<'a> Access<'a> {
    pub fn new(range: &BufferRange, mode: Mode, stage: Stage) -> Self {
        let through = Through::Resource { label: range.label.clone() };
        let bytes = std::iter::once(range.offset..bytes_of(range).end.min(range.memory.len())).collect();
        Self { memory: range.memory.clone(), bytes, mode, stage, through }
    }

    pub fn of_transfer(transfer: &Transfer) -> Vec<Self> {
        let whole = |range, mode| Self::new(range, mode, Stage::Transfer);
        let rows = |grid: &Grid, mode| {
            let first = grid.range.offset;
            let bytes = grid.rows().map(|(start, row)| first + start..first + start + row.len()).collect();
            Self { bytes, ..Self::new(&grid.range.slice(0, 0), mode, Stage::Transfer) }
        };
        match transfer {
            Transfer::Copy { from, to } => vec![whole(from, Mode::Read), whole(to, Mode::Write)],
            Transfer::Fill { to, .. } => vec![whole(to, Mode::Write)],
            Transfer::CopyGrid { from, to } | Transfer::Resolve { from, to, .. } => {
                vec![rows(from, Mode::Read), rows(to, Mode::Write)]
            }
            Transfer::Decode { to, .. } => vec![rows(to, Mode::Write)],
            Transfer::Blit(blit) => vec![rows(&blit.from.grid(), Mode::Read), rows(&blit.to.grid(), Mode::Write)],
        }
    }

    pub fn of_footprint(
        footprint: &Footprint,
        stage: Stage,
        bindings: &'a Bindings,
        addresses: &'a AddressSpace,
    ) -> [Self; 2] {
        [(&footprint.read, Mode::Read), (&footprint.written, Mode::Write)].map(|(bytes, mode)| Self {
            memory: footprint.memory.clone(),
            bytes: bytes.clone(),
            mode,
            stage,
            through: Through::Shader(bindings, addresses),
        })
    }

    pub fn describe(&self, byte: u64) -> String {
        let (bindings, addresses) = match &self.through {
            Through::Resource { label: Some(label) } => return format!("part of `{label}`"),
            Through::Resource { label: None } => return "part of a buffer or image with no name".into(),
            Through::Shader(bindings, addresses) => (bindings, addresses),
        };
        let holds = |range: &BufferRange| Arc::ptr_eq(&range.memory, &self.memory) && bytes_of(range).contains(&byte);
        let in_range = |range: &BufferRange, unnamed: String| {
            let name = range.label.as_ref().map_or(unnamed, |label| format!("`{label}`"));
            format!("byte {} of {name}", byte - range.offset)
        };
        for (at, descriptors) in bindings.iter() {
            if let Some(range) = descriptors.iter().filter_map(Descriptor::range).find(|range| holds(range)) {
                return in_range(range, format!("set {}, binding {}", at.set, at.binding));
            }
        }
        match addresses.iter().find(|(_, range)| holds(range)) {
            Some((address, range)) => in_range(range, format!("the memory at {:#x}", address.0)),
            None => "memory".into(),
        }
    }
}
