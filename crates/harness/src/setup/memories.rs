//! Makes a job's memories as they are first mentioned, and grows them within the limit.

use spirkit_job::MemoryId;
use spirkit_spirv::limits::{MAX_ALLOCATION_BYTES, MAX_JOB_BYTES, MAX_TYPE_DEPTH};

use super::Setup;
use super::image::ImageDraft;
use super::region::{Alias, Region};
use crate::interface::{Class, DataTypeId, Node, Slot};

impl Setup {
    /// The memory of a descriptor, made at its first mention.
    pub(super) fn root(&mut self, slot: Slot, element: u32) -> Result<MemoryId, String> {
        if let Some(&id) = self.roots.get(&(slot, element)) {
            return Ok(id);
        }
        let leader = self.interface.leader(slot);
        let label = leader.element_label(element);
        let region = match leader.class {
            Class::Image { ty, atomic, .. } => Region::image(label, ImageDraft::new(ty, atomic, leader.compared)),
            _ => {
                let mut region = Region::buffer(label, self.views(slot, element), None);
                region.is_tally = leader.is_tally && self.interface.sharers(slot).all(|it| it.is_tally || !it.used);
                region.is_measured = leader.is_measured;
                region
            }
        };
        let id = self.add(region)?;
        self.roots.insert((slot, element), id);
        Ok(id)
    }

    /// How the variables of a slot see one of its buffers.
    pub(super) fn views(&self, slot: Slot, element: u32) -> Vec<Alias> {
        let views = self.interface.sharers(slot).filter_map(|variable| match variable.class {
            Class::Block { node, role, .. } => Some(Alias { prefix: variable.prefix(element), node, role }),
            _ => None,
        });
        views.collect()
    }

    /// The memory behind the pointer at `offset`, made at its first mention.
    pub(super) fn pointee(&mut self, holder: MemoryId, offset: u64, pointee: DataTypeId) -> Result<MemoryId, String> {
        if let Some(&id) = self.pointees.get(&(holder, offset)) {
            return Ok(id);
        }
        // A pointer to a block that holds only such a pointer would take any value, for ever.
        if self.depth(holder) >= MAX_TYPE_DEPTH {
            return Err(format!("it lies behind more than {MAX_TYPE_DEPTH} pointers"));
        }
        let label = self.regions[holder.index()].path_to(&self.interface.types, offset);
        let view = Alias { prefix: label.clone(), node: Node::root(pointee), role: None };
        let id = self.add(Region::buffer(label, vec![view], Some(holder)))?;
        self.point(holder, offset, id);
        Ok(id)
    }

    pub(super) fn point(&mut self, holder: MemoryId, offset: u64, target: MemoryId) {
        self.regions[holder.index()].mark(offset, 8);
        self.pointees.insert((holder, offset), target);
    }

    fn add(&mut self, mut region: Region) -> Result<MemoryId, String> {
        let id = MemoryId::from_index(self.regions.len());
        let views = std::mem::take(&mut region.views);
        self.regions.push(region);
        self.add_views(id, views).map(|()| id)
    }

    pub(super) fn add_views(&mut self, id: MemoryId, views: Vec<Alias>) -> Result<(), String> {
        let size = views.iter().map(|view| view.node.offset + self.interface.types[view.node.ty].size).max();
        self.regions[id.index()].views.extend(views);
        self.grow(id, size.unwrap_or(0))
    }

    pub(super) fn grow(&mut self, id: MemoryId, len: u64) -> Result<(), String> {
        self.reserve(self.regions[id.index()].len() as u64, len)?;
        self.regions[id.index()].grow(len as usize)
    }

    /// Notes the length that a value gave to a memory's runtime array.
    pub(super) fn fix_length(&mut self, id: MemoryId, length: u64) {
        self.regions[id.index()].is_sized = true;
        let [shortest, longest] = self.lengths.unwrap_or([length; 2]);
        self.lengths = Some([shortest.min(length), longest.max(length)]);
    }

    /// Refuses a memory that would pass a limit in growing from `old` bytes to `new`.
    pub(super) fn reserve(&mut self, old: u64, new: u64) -> Result<(), String> {
        if new > MAX_ALLOCATION_BYTES {
            return Err(format!("it would take {new} bytes, and the limit for a buffer or an image is under 2 GiB"));
        }
        self.allocated += new.saturating_sub(old);
        if self.allocated > MAX_JOB_BYTES {
            return Err(format!("the inputs would take more than the limit of {} GiB", MAX_JOB_BYTES >> 30));
        }
        Ok(())
    }

    /// Makes room for a value that may lie in a runtime array.
    pub(super) fn reach(&mut self, id: MemoryId, node: Node) -> Result<(), String> {
        let types = &self.interface.types;
        let end = node.offset.saturating_add(types[node.ty].size);
        let tail = self.regions[id.index()].open_tail(types).filter(|(tail, _)| end > tail.offset);
        let end = tail
            .map_or(end, |(tail, array)| types.end(tail, array, (end - tail.offset).div_ceil(array.stride)).max(end));
        self.grow(id, end)
    }
}
