//! Turns the filled memories into a job's bindings, and into the resources that results are shown by.

use std::sync::Arc;

use spirkit_data::{Error, list};
use spirkit_ir::Arena;
use spirkit_job::{Address, BytePosition, Command, ComputePass, Descriptor, Job, Memory, MemoryId, View};
use spirkit_spirv::Dim;
use spirkit_spirv::limits::MAX_DESCRIPTORS;

use super::groups::Coverage;
use super::region::{Alias, Region};
use super::{DISTINCT_DESCRIPTORS, Groups, Missing, Setup, picture, sampler};
use crate::Plan;
use crate::interface::{Class, Count, DataTypeId, Entry, Node, Slot, Variable};
use crate::results::Resource;

impl Setup {
    /// Generates what was not given. There are `groups` for each of the interface's passes.
    pub fn finish(mut self, groups: &[Groups]) -> Result<Plan, Error> {
        let wanted = |slot: &Slot| self.interface.leader(*slot).used || self.named.contains(slot);
        let slots: Vec<Slot> = self.interface.slots.keys().copied().filter(wanted).collect();
        self.make_roots(&slots)?;
        let interface = self.interface.clone();
        let mut pictures = Vec::new();
        for (&entry, &wanted) in interface.passes.iter().zip(groups) {
            let entry = &interface.entries[entry];
            let size = picture::size(entry, wanted)?;
            if let Some(size) = size {
                self.size_attachments(entry, size)?;
                self.reserve_coordinates(entry);
            }
            pictures.push(size);
        }
        self.measure_images()?;
        let groups = self.settle_groups(groups)?;
        let generated = self.generate()?;
        if self.missing == Missing::Error {
            let is_missing =
                |it: &&Variable| it.used && matches!(it.class, Class::Sampler) && !self.named.contains(&it.slot);
            let samplers = self.interface.variables.iter().filter(is_missing).map(|it| &it.label);
            let missing: Vec<&String> = generated.iter().chain(samplers).collect();
            if !missing.is_empty() {
                return Err(Error::Argument(format!("no value was given for {}", list(missing))));
            }
        }
        let mut commands = Vec::new();
        for ((&entry, groups), size) in interface.passes.iter().zip(groups).zip(pictures) {
            let entry = &interface.entries[entry];
            commands.push(match size {
                Some(size) => Command::Draw(Box::new(self.draw(entry, self.pass(entry, groups), size)?)),
                None => Command::Dispatch(self.pass(entry, groups)),
            });
        }
        let resources = self.resources();
        let sized = (0..self.regions.len()).filter(|&at| self.regions[at].is_sized).map(MemoryId::from_index).collect();
        let mut memories = Arena::default();
        for Region { label, bytes, image, shared, .. } in self.regions {
            let image = image.filter(|it| it.ty.dim != Dim::Buffer).map(|it| it.layout);
            memories.push(Memory { label, bytes: if shared.is_some() { Vec::new() } else { bytes }, image, shared });
        }
        let address = |((memory, offset), target)| Address {
            at: BytePosition { memory, offset },
            target: BytePosition { memory: target, offset: 0 },
        };
        let job =
            Job { commands, memories, addresses: self.pointees.into_iter().map(address).collect(), ..Job::default() };
        let Self { notes, interface, roots, bound, has_given, global_size, .. } = self;
        Ok(Plan { job, generated, notes, interface, roots, resources, sized, bound, has_given, global_size })
    }

    /// The workgroups of each pass, which also decide how large generated inputs are.
    fn settle_groups(&mut self, wanted: &[Groups]) -> Result<Vec<[u32; 3]>, Error> {
        let (interface, mut settled) = (self.interface.clone(), Vec::new());
        for (&entry, &wanted) in interface.passes.iter().zip(wanted) {
            let entry = &interface.entries[entry];
            let shader = &entry.shader;
            let only = |groups| Coverage { groups, lengths: Default::default() };
            let Coverage { groups, lengths } = match picture::size(entry, wanted)? {
                Some([width, height]) => only([width, height, 1]),
                None if entry.stage.runs_alone => only(self.settle_vertices(shader, wanted)?),
                None => self.cover(shader, wanted)?,
            };
            let size =
                [0, 1, 2].map(|axis| u64::from(groups[axis]) * u64::from(shader.entry.workgroup_size[axis].max(1)));
            self.global_size = [0, 1, 2]
                .map(|axis| if settled.is_empty() { size[axis] } else { size[axis].max(self.global_size[axis]) });
            if lengths.is_empty() || groups == [1; 3] {
                self.uncovered = self.uncovered.max(size.into_iter().fold(1, u64::saturating_mul));
            }
            for (memory, length) in lengths {
                self.covered.entry(memory).and_modify(|most| *most = length.max(*most)).or_insert(length);
            }
            settled.push(groups);
        }
        Ok(settled)
    }

    fn pass(&self, entry: &Entry, groups: [u32; 3]) -> ComputePass {
        let mut pass = ComputePass::new(entry.stage.clone(), groups);
        for (&slot, sharers) in &self.interface.slots {
            let users = sharers.iter().filter(|index| entry.uses.contains(index));
            let users: Vec<&Variable> = users.map(|&index| &self.interface.variables[index]).collect();
            match slot {
                _ if users.is_empty() => {}
                Some(binding) => {
                    let descriptors = (0..self.descriptor_count(slot)).map(|element| self.descriptor(&users, element));
                    pass.bindings.insert(binding, descriptors.collect());
                }
                None => pass.push_constants = Some(self.roots[&(slot, 0)]),
            }
        }
        pass
    }

    /// Makes the memory of each descriptor that no value has mentioned.
    fn make_roots(&mut self, slots: &[Slot]) -> Result<(), Error> {
        let mut descriptors = 0;
        for &slot in slots {
            let count = self.descriptor_count(slot);
            let leader = self.interface.leader(slot);
            descriptors += u64::from(count);
            if descriptors > MAX_DESCRIPTORS {
                return Err(Error::Unsupported(format!("the shader binds more than {MAX_DESCRIPTORS} descriptors")));
            }
            if matches!(leader.class, Class::Sampler) {
                continue;
            }
            let label = leader.label.clone();
            let distinct = count.min(DISTINCT_DESCRIPTORS);
            for element in 0..distinct {
                let id = self.root(slot, element).map_err(|why| Error::Unsupported(format!("`{label}`: {why}")))?;
                self.regions[id.index()].siblings = distinct;
            }
        }
        Ok(())
    }

    /// `users` are the variables through which one pass reaches a slot.
    fn descriptor(&self, users: &[&Variable], element: u32) -> Descriptor {
        let (slot, sharers) = (users[0].slot, || users.iter().copied());
        let samples = |it: &Variable| matches!(it.class, Class::Sampler | Class::Image { combined: true, .. });
        let given = [Some(element), None].into_iter().find_map(|element| self.samplers.get(&(slot, element)));
        let sampler = sampler::complete(given.copied(), sharers().any(|variable| variable.compared));
        let memory = [element, element % DISTINCT_DESCRIPTORS].into_iter().find_map(|it| self.roots.get(&(slot, it)));
        let Some(&memory) = memory else { return Descriptor::Sampler(sampler) };
        let Some(image) = &self.regions[memory.index()].image else {
            let storage = sharers().any(|variable| matches!(variable.class, Class::Block { storage: true, .. }));
            return Descriptor::Buffer { range: memory.into(), storage, dynamic_offset: None };
        };
        // One pass may sample what another wrote as a storage image.
        let ty = if let Class::Image { ty, .. } = users[0].class { ty } else { image.ty };
        if ty.dim == Dim::Buffer {
            return Descriptor::TexelBuffer { range: memory.into(), storage: ty.storage, format: image.layout.format };
        }
        let view = View { memory, dim: ty.dim, arrayed: ty.arrayed, base_level: 0 };
        Descriptor::Image { view, storage: ty.storage, sampler: sharers().any(samples).then_some(sampler) }
    }

    /// Each variable's view of each of its memories, then the pointees.
    fn resources(&mut self) -> Vec<Resource> {
        let texel_types: Vec<Option<DataTypeId>> = self
            .regions
            .iter()
            .map(|it| it.image.as_ref().map(|image| image.data_type(&mut Arc::make_mut(&mut self.interface).types)))
            .collect();
        let mut resources = Vec::new();
        for (&(slot, element), &memory) in &self.roots {
            let image = self.regions[memory.index()].image.as_ref().map(|draft| draft.layout);
            let served = self.interface.sharers(slot).filter(|variable| self.interface.is_served(variable));
            for variable in served.filter(|variable| variable.count != Count::One || element == 0) {
                let node = match (variable.class, texel_types[memory.index()]) {
                    (Class::Block { node, .. }, _) => node,
                    (Class::Image { .. }, Some(ty)) => Node::root(ty),
                    _ => continue,
                };
                let name = variable.element_label(element);
                let prefix = variable.prefix(element);
                let writable = variable.writable && variable.used;
                resources.push(Resource { name, prefix, memory, node, image, writable, is_read: variable.is_read });
            }
        }
        for (index, region) in self.regions.iter().enumerate().filter(|(_, region)| region.holder.is_some()) {
            let Alias { prefix: name, node, .. } = region.views[0].clone();
            let writable = !self.interface.types[node.ty].read_only;
            let memory = MemoryId::from_index(index);
            resources.push(Resource { prefix: name.clone(), name, memory, node, image: None, writable, is_read: true });
        }
        resources
    }
}
