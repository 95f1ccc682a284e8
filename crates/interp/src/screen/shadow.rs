//! The shadow of device memory, and the buffers through which the screen's code and the host talk.
//!
//! In a dispatch that is certainly clean, each cell that changes belongs to one invocation, or sees only atomics. So a
//! cell keeps its writer and its reader, or [`SEVERAL`] readers, and afterwards the host compares the two.
//!
//! Threads update these without atomics, so one may overwrite another's entry unseen. Counting catches that. Each
//! invocation counts the cells that it *claims*, and the host counts the cells that have an entry. If invocations 1 and
//! 2 both write cell 7, in whatever order and however close in time, there are two claims and one entry.
//!
//! That cannot tell who shared a cell, nor whether a barrier lay between. A [serial](super::Depth::Serial) screen can:
//! its owners are workgroups, and within one it keeps tags as it does for workgroup memory.

use std::ops::Range;
use std::sync::Arc;

use spirkit_ir::{AtomicOp, Global, ImageType, Shader, Type};
use spirkit_runtime::image::ImageView;
use spirkit_runtime::{BufferRange, Descriptor};
use spirkit_spirv::ImageFormat;

use super::roots::Root;
use super::survey::{Survey, Usage, WIDEST_CELL};
use super::{Declined, Request, Scrutiny};

/// The reader of a cell that more than one invocation has read.
pub(super) const SEVERAL: u32 = u32::MAX;
/// Workgroups hand in their results to one of this many records, so that threads do not contend for one.
pub(super) const RECORDS: u32 = 64;
/// Laying out one descriptor takes about as long as saving and shadowing this many bytes.
const DESCRIPTOR_COST: u64 = 256;
const TOO_SPARSE: Declined = "it touches little of the memory that is bound";

/// An entry of the table, which starts with one for each resource, and then one for the dispatch.
///
/// | Of | First word | Second word |
/// |---|---|---|
/// | a buffer or an allocation | its size in bytes | its first cell |
/// | an image | where the entries of its levels start | its first cell |
/// | a level | unused | its first cell, counted from the image's |
/// | an array of descriptors, or all allocations | how many there are | where their entries start |
/// | the dispatch | the index that the id of its first workgroup works out to | unused |
pub(super) type Entry = [u32; 2];

/// The screen's bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Buffer {
    Table,
    Results,
    Writers,
    Readers,
    /// A byte for each cell that has no owners, which a read sets.
    Marks,
    /// For each cell that has owners, a byte for each [`AtomicRole`].
    Atomics,
    /// What a screen that locates tells of each workgroup.
    Rows,
    /// Only in a serial screen.
    WriterTags,
    ReaderTags,
}

impl Buffer {
    pub const ALL: [Self; 9] = {
        use Buffer::*;
        [Table, Results, Writers, Readers, Marks, Atomics, Rows, WriterTags, ReaderTags]
    };
}

/// Atomics conflict with each other only where a store may wipe out a sum.
#[derive(Clone, Copy)]
pub(super) enum AtomicRole {
    Load,
    Store,
    Exchange,
    Sum,
}

impl From<AtomicOp> for AtomicRole {
    fn from(op: AtomicOp) -> Self {
        match op {
            AtomicOp::Load => Self::Load,
            AtomicOp::Store => Self::Store,
            AtomicOp::Exchange | AtomicOp::CompareExchange => Self::Exchange,
            _ => Self::Sum,
        }
    }
}

/// The words of a record.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// Only in a quick screen: whether a check fired, and the variables that were read out of bounds.
    Flagged,
    Strays,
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
    /// Whether a barrier can pass on what is written to those.
    pub is_coherent: bool,
    pub scrutiny: Scrutiny,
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
    pub table: Vec<Entry>,
    /// Those with owners come first.
    pub areas: Vec<Area>,
    pub lacks_sampled_texels: bool,
}

/// A resource as it is bound.
struct View {
    resource: usize,
    entry: usize,
    range: BufferRange,
    usage: Usage,
    /// For an image.
    texel_bytes: Option<u32>,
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
    pub fn new(shader: &Shader, survey: &Survey, request: Request<'_>) -> Result<Self, Declined> {
        let count = survey.resources.len();
        let footprints = request.options.footprints;
        let variant = Variant {
            tracking: vec![Tracking::Bounds; count],
            cell_bytes: WIDEST_CELL,
            is_coherent: true,
            scrutiny: Scrutiny::default(),
        };
        let mut plan = Self { variant, table: vec![[0; 2]; count], areas: Vec::new(), lacks_sampled_texels: false };
        let [x, y, z] = request.dispatch.base_group;
        let [width, height, _] = request.dispatch.groups;
        plan.table.push([z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x), 0]);
        let mut views = plan.bind(shader, survey, request)?;
        plan.lacks_sampled_texels = footprints && views.iter().any(|view| view.usage.is_sampled);
        if !request.options.exchange.is_empty() && views.iter().any(|view| view.usage.changes()) {
            return Err("it is part of a draw that writes memory");
        }
        views.sort_by_key(|view| (view.memory(), view.range.offset));
        let (owned, read_only) = partition(overlapping(&views).collect(), count);
        for group in &owned {
            if group.len() > 1 && group.iter().any(|view| view.texel_bytes.is_some()) {
                return Err("an image that changes is bound twice");
            }
            plan.variant.is_coherent &= group.iter().all(|view| !view.usage.is_incoherent);
            for view in group.iter().filter(|view| view.texel_bytes.is_none()) {
                let shift = (view.range.offset - group[0].range.offset) as u32 | view.usage.cell_bytes();
                plan.variant.cell_bytes = plan.variant.cell_bytes.min(1 << shift.trailing_zeros());
            }
        }
        for group in owned {
            plan.add_area(group, Tracking::Owners, group[0].texel_bytes.unwrap_or(plan.variant.cell_bytes));
        }
        if footprints {
            for view in read_only.into_iter().flatten().filter(|view| view.usage.names_elements) {
                let cell_bytes = view.texel_bytes.unwrap_or(view.usage.cell_bytes());
                plan.add_area(std::slice::from_ref(view), Tracking::Marks, cell_bytes);
            }
        }
        // Marks need no copy, and take a byte where owners take eight.
        let weight = |area: &Area| if area.has_owners { area.range.len } else { area.range.len / area.cell_bytes / 2 };
        if plan.areas.iter().map(weight).sum::<u64>() > request.most_bytes {
            return Err(TOO_SPARSE);
        }
        Ok(plan)
    }

    /// Enters the size of each resource, and gives those that have memory.
    fn bind(&mut self, shader: &Shader, survey: &Survey, request: Request<'_>) -> Result<Vec<View>, Declined> {
        let (dispatch, mut views) = (request.dispatch, Vec::new());
        for (resource, &root) in survey.resources.iter().enumerate() {
            let view = |entry, range: &BufferRange| {
                let range = BufferRange { len: range.span().len(), ..range.clone() };
                let usage = survey.usage[&root];
                View { resource, entry, range, usage, texel_bytes: None }
            };
            let Root::Global(id) = root else {
                let first = self.enter_array(resource, dispatch.addresses.table().len());
                for (address, range) in dispatch.addresses.iter() {
                    views.push(self.enter_buffer(view(first + address.number(), range)));
                }
                continue;
            };
            let Global { binding: Some(binding), .. } = shader.globals[id] else {
                self.table[resource][0] = dispatch.bindings.push_constants().len() as u32;
                continue;
            };
            if request.options.exchange.contains(&binding) {
                continue;
            }
            let bound = dispatch.bindings.array(binding);
            let length = shader.descriptor_count(id);
            let reached = &bound[..bound.len().min(length.map_or(1, |length| length.unwrap_or(u32::MAX)) as usize)];
            if (reached.len() as u64).saturating_mul(DESCRIPTOR_COST) > request.most_bytes {
                return Err(TOO_SPARSE);
            }
            let first = if length.is_some() { self.enter_array(resource, reached.len()) } else { resource };
            for (descriptor, entry) in reached.iter().zip(first..) {
                match (&shader.types[shader.resource_type(id)], descriptor, descriptor.view()) {
                    (Type::Pointer { .. }, Descriptor::Buffer(range), _) => {
                        views.push(self.enter_buffer(view(entry, range)));
                    }
                    (Type::Image(declared) | Type::SampledImage(declared), _, Some(image)) => {
                        views.extend(self.enter_image(view(entry, image.range()), declared, image)?);
                    }
                    _ => {}
                }
            }
        }
        Ok(views)
    }

    /// Gives the entry of the first element.
    fn enter_array(&mut self, entry: usize, count: usize) -> usize {
        let first = self.table.len();
        self.table[entry] = [count as u32, first as u32];
        self.table.resize(first + count, [0; 2]);
        first
    }

    fn enter_buffer(&mut self, view: View) -> View {
        self.table[view.entry][0] = view.range.len as u32;
        view
    }

    /// `None` for an image with no texels.
    fn enter_image(&mut self, view: View, declared: &ImageType, image: &ImageView) -> Result<Option<View>, Declined> {
        let Some(format) = image.key().format() else { return Ok(None) };
        if declared.storage && declared.format != ImageFormat::Unknown && format.spirv() != Some(declared.format) {
            return Err("an image has another format than is declared");
        }
        self.table[view.entry][0] = self.table.len() as u32;
        // A view's range goes on to the end of its image, through levels that other views may write.
        let mut end = 0;
        for level in image.levels() {
            let start = (level.as_ptr().addr() - image.span().as_ptr().addr()) as u64;
            self.table.push([0, start as u32 / format.size()]);
            end = start + level.len();
        }
        Ok(Some(View { range: view.range.slice(0, end), texel_bytes: Some(format.size()), ..view }))
    }

    fn add_area(&mut self, views: &[View], tracking: Tracking, cell_bytes: u32) {
        // Areas start on whole vectors.
        let first_cell = self.cells().next_multiple_of(64);
        let cell_bytes = u64::from(cell_bytes);
        let (mut range, mut usage) = (views[0].range.clone(), Usage::default());
        for view in views {
            range.len = range.len.max(view.end() - range.offset);
            usage.reads |= view.usage.reads;
            usage.writes |= view.usage.writes;
            usage.atomics |= view.usage.atomics;
            self.variant.tracking[view.resource] = tracking;
            self.table[view.entry][1] = (first_cell + (view.range.offset - range.offset) / cell_bytes) as u32;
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

/// The groups that need owners, and the rest. One piece of code serves all the elements of a resource, so if one of them
/// may change, all have owners, and so has whatever overlaps those.
fn partition(mut rest: Vec<&[View]>, resources: usize) -> (Vec<&[View]>, Vec<&[View]>) {
    let (mut owned, mut has_owners) = (Vec::new(), vec![false; resources]);
    loop {
        let needs_owners = |view: &View| view.usage.changes() || has_owners[view.resource];
        let more: Vec<&[View]> = rest.extract_if(.., |group| group.iter().any(needs_owners)).collect();
        if more.is_empty() {
            return (owned, rest);
        }
        more.iter().copied().flatten().for_each(|view| has_owners[view.resource] = true);
        owned.extend(more);
    }
}
