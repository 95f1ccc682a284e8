//! The shadow of device memory, and the buffers through which the screen's code and the host talk.
//!
//! In a dispatch that is certainly clean, each cell that changes belongs to one invocation, or sees only atomics. So a
//! cell keeps its writer and its reader, or [`SEVERAL`] readers, and afterwards the host compares the two.
//!
//! Threads update these without atomics, so one may overwrite another's entry unseen. Counting catches that. Each
//! invocation counts the cells that it *claims*, and the host counts the cells that have an entry. If invocations 1 and
//! 2 both write cell 7, in whatever order and however close in time, there are two claims and one entry.

use std::ops::Range;
use std::sync::Arc;

use spirkit_ir::{Shader, Type};
use spirkit_runtime::{BufferRange, Descriptor, Dispatch};
use spirkit_spirv::ImageFormat;

use super::Declined;
use super::survey::{Root, Survey, Usage, WIDEST_CELL};

/// The reader of a cell that more than one invocation has read.
pub(super) const SEVERAL: u32 = u32::MAX;
/// Workgroups hand in their results to one of this many records, so that threads do not contend for one.
pub(super) const RECORDS: u32 = 64;
/// An entry of the table has a resource's size in bytes, and its first cell.
pub(super) const ENTRY_WORDS: u32 = 2;

/// The screen's bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Buffer {
    /// An entry for each resource, where that of device addresses is followed by one for each allocation number.
    Table,
    Results,
    Writers,
    Readers,
    /// A byte for each cell: set by an atomic where owners are kept, and elsewhere by a read.
    Marks,
}

impl Buffer {
    pub const ALL: [Buffer; 5] = [Buffer::Table, Buffer::Results, Buffer::Writers, Buffer::Readers, Buffer::Marks];
}

/// The words of a record.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Flagged,
    Accesses,
    /// The claims to write, and to read.
    Written,
    Read,
    /// The first of the coverage marks.
    Coverage,
}

/// What is kept of a resource's accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tracking {
    /// Nothing: no variable writes its memory.
    Bounds,
    /// The same, but its footprint is wanted.
    Marks,
    Owners,
}

/// What the screen's code is specialised on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Variant {
    /// For each of [`Survey::resources`].
    pub tracking: Vec<Tracking>,
    /// Of the buffers whose owners are kept.
    pub cell_bytes: u32,
}

/// Some memory with a run of cells. Resources that overlap share one, if any of them is written.
pub(super) struct Area {
    pub range: BufferRange,
    pub cells: Range<u64>,
    pub cell_bytes: u64,
    pub has_owners: bool,
    /// Of all its resources together.
    pub usage: Usage,
}

/// The shadow that one dispatch needs.
pub(super) struct Plan {
    pub variant: Variant,
    pub table: Vec<u32>,
    /// Those with owners come first.
    pub areas: Vec<Area>,
}

/// A resource as it is bound.
struct View {
    resource: usize,
    entry: usize,
    range: BufferRange,
    usage: Usage,
    /// For an image.
    texel_bytes: Option<u32>,
    is_addressed: bool,
}

impl View {
    fn memory(&self) -> usize {
        Arc::as_ptr(&self.range.memory).addr()
    }

    fn end(&self) -> u64 {
        self.range.offset + self.range.len
    }
}

impl Plan {
    pub fn new(shader: &Shader, survey: &Survey, dispatch: &Dispatch<'_>, footprints: bool) -> Result<Self, Declined> {
        let variant = Variant { tracking: vec![Tracking::Bounds; survey.resources.len()], cell_bytes: WIDEST_CELL };
        let mut plan = Self { variant, table: Vec::new(), areas: Vec::new() };
        let mut views = plan.bind(shader, survey, dispatch)?;
        if footprints && views.iter().any(|view| view.texel_bytes.is_some()) {
            return Err("the footprints of its images are wanted");
        }
        views.sort_by_key(|view| (view.memory(), view.range.offset));
        // Any allocation may be written through an address, so all are tracked alike.
        let (owned, read_only): (Vec<_>, Vec<_>) =
            overlapping(&views).partition(|group| group.iter().any(|view| view.usage.changes() || view.is_addressed));
        for group in &owned {
            if group.len() > 1 && group.iter().any(|view| view.texel_bytes.is_some()) {
                return Err("an image that changes is bound twice");
            }
            for view in group.iter().filter(|view| view.texel_bytes.is_none()) {
                let shift = (view.range.offset - group[0].range.offset) as u32 | view.usage.cell_bytes();
                plan.variant.cell_bytes = plan.variant.cell_bytes.min(1 << shift.trailing_zeros());
            }
        }
        for group in owned {
            plan.add_area(group, Tracking::Owners, group[0].texel_bytes.unwrap_or(plan.variant.cell_bytes));
        }
        if footprints {
            for view in read_only.into_iter().flatten() {
                plan.add_area(std::slice::from_ref(view), Tracking::Marks, view.usage.cell_bytes());
            }
        }
        Ok(plan)
    }

    /// Enters the size of each resource, and gives those that have memory.
    fn bind(&mut self, shader: &Shader, survey: &Survey, dispatch: &Dispatch<'_>) -> Result<Vec<View>, Declined> {
        let mut views = Vec::new();
        for (resource, &root) in survey.resources.iter().enumerate() {
            let view = |entry, range: &BufferRange, texel_bytes| {
                let range = BufferRange { len: range.span().len(), ..range.clone() };
                View {
                    resource,
                    entry,
                    range,
                    usage: survey.usage[&root],
                    texel_bytes,
                    is_addressed: root == Root::Address,
                }
            };
            let Root::Global(global) = root else {
                let allocations = dispatch.addresses.iter();
                views.extend(allocations.map(|(address, range)| view(resource + address.number(), range, None)));
                continue;
            };
            let global = &shader.globals[global];
            let Some(binding) = global.binding else {
                self.enter(resource, 0, dispatch.bindings.push_constants().len() as u64);
                continue;
            };
            match (&shader.types[global.ty], dispatch.bindings.get(binding, 0)) {
                (Type::Pointer { .. }, Descriptor::Buffer(range)) => views.push(view(resource, range, None)),
                (Type::Image(image) | Type::SampledImage(image), bound) => {
                    let (Some(range), Some(format)) = (bound.range(), bound.image_key().format()) else { continue };
                    if image.storage && image.format != ImageFormat::Unknown && format.spirv() != Some(image.format) {
                        return Err("an image has another format than is declared");
                    }
                    views.push(view(resource, range, Some(format.size())));
                }
                _ => {}
            }
        }
        for view in &views {
            self.enter(view.entry, 0, view.range.len);
        }
        Ok(views)
    }

    fn enter(&mut self, entry: usize, word: usize, value: u64) {
        let words = ENTRY_WORDS as usize;
        self.table.resize(self.table.len().max((entry + 1) * words), 0);
        self.table[entry * words + word] = value as u32;
    }

    fn add_area(&mut self, views: &[View], tracking: Tracking, cell_bytes: u32) {
        // Areas start on whole vectors.
        let (first_cell, cell_bytes) = (self.cells().next_multiple_of(64), u64::from(cell_bytes));
        let (mut range, mut usage) = (views[0].range.clone(), Usage::default());
        for view in views {
            range.len = range.len.max(view.end() - range.offset);
            usage.reads |= view.usage.reads;
            usage.writes |= view.usage.writes;
            usage.atomics |= view.usage.atomics;
            self.variant.tracking[view.resource] = tracking;
            self.enter(view.entry, 1, first_cell + (view.range.offset - range.offset) / cell_bytes);
        }
        let cells = first_cell..first_cell + range.len.div_ceil(cell_bytes);
        self.areas.push(Area { range, cells, cell_bytes, has_owners: tracking == Tracking::Owners, usage });
    }

    pub fn cells(&self) -> u64 {
        self.areas.last().map_or(0, |area| area.cells.end)
    }

    pub fn owned_cells(&self) -> u64 {
        self.areas.iter().rfind(|area| area.has_owners).map_or(0, |area| area.cells.end)
    }

    /// The memory that the dispatch may change.
    pub fn changing(&self) -> impl Iterator<Item = &BufferRange> {
        self.areas.iter().filter(|area| area.usage.changes()).map(|area| &area.range)
    }
}

/// The groups of sorted views that share bytes.
fn overlapping(mut views: &[View]) -> impl Iterator<Item = &[View]> {
    std::iter::from_fn(move || {
        let first = views.first()?;
        let (mut count, mut end) = (1, first.end());
        while let Some(next) =
            views.get(count).filter(|next| next.memory() == first.memory() && next.range.offset < end)
        {
            (count, end) = (count + 1, end.max(next.end()));
        }
        views.split_off(..count)
    })
}
