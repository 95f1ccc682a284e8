//! Turns the filled memories into a job's bindings, and into the resources that results are shown by.

use spirkit_ir::Arena;
use spirkit_spirv::Dim;
use spirkit_spirv::limits::MAX_DESCRIPTORS;

use super::groups::Coverage;
use super::image::ImageDraft;
use super::region::{Alias, Region};
use super::{DISTINCT_DESCRIPTORS, Groups, Missing, Setup, sampler};
use crate::data::list;
use crate::interface::{Class, Count, FormId, Node, Slot, Variable};
use crate::results::Resource;
use crate::{Address, Descriptor, Error, Job, Memory, MemoryId, Place, Plan, View};

impl Setup {
    /// Generates what was not given.
    pub fn finish(mut self) -> Result<Plan, Error> {
        let wanted = |slot: &Slot| self.interface.leader(*slot).used || self.named.contains(slot);
        let slots: Vec<Slot> = self.interface.slots.keys().copied().filter(wanted).collect();
        self.make_roots(&slots)?;
        self.measure_images()?;
        let Coverage { groups, lengths } = self.cover(&self.shader, self.groups)?;
        self.job.groups = groups;
        if !matches!(self.groups, Groups::Exactly(_)) {
            self.covered = Some(lengths);
        }
        let generated = self.generate()?;
        if self.missing == Missing::Error && !generated.is_empty() {
            return Err(Error::Argument(format!("no value was given for {}", list(&generated))));
        }
        for &slot in slots.iter().filter(|&&slot| self.interface.leader(slot).used) {
            let descriptors = (0..self.descriptor_count(slot)).map(|element| self.descriptor(slot, element));
            match slot {
                Some(binding) => _ = self.job.bindings.insert(binding, descriptors.collect()),
                None => self.job.push_constants = Some(self.roots[&(slot, 0)]),
            }
        }
        let resources = self.resources();
        let mut memories = Arena::default();
        for Region { label, bytes, image, .. } in self.regions {
            let image = image.filter(|it| it.ty.dim != Dim::Buffer).map(|it| it.layout);
            memories.push(Memory { label, bytes, image });
        }
        let address = |((memory, offset), target)| Address {
            at: Place { memory, offset },
            target: Place { memory: target, offset: 0 },
        };
        let job = Job { memories, addresses: self.pointees.into_iter().map(address).collect(), ..self.job };
        let Self { notes, interface, roots, has_given, .. } = self;
        Ok(Plan { job, generated, notes, interface, roots, resources, has_given })
    }

    /// Makes the memory of each descriptor that no value has mentioned.
    fn make_roots(&mut self, slots: &[Slot]) -> Result<(), Error> {
        let mut descriptors = 0;
        for &slot in slots {
            let (count, leader) = (self.descriptor_count(slot), self.interface.leader(slot));
            descriptors += u64::from(count);
            if descriptors > MAX_DESCRIPTORS {
                return Err(Error::Unsupported(format!("the shader binds more than {MAX_DESCRIPTORS} descriptors")));
            }
            if matches!(leader.class, Class::Sampler) {
                continue;
            }
            let label = leader.label.clone();
            for element in 0..count.min(DISTINCT_DESCRIPTORS) {
                self.root(slot, element).map_err(|why| Error::Unsupported(format!("`{label}`: {why}")))?;
            }
        }
        Ok(())
    }

    fn descriptor(&self, slot: Slot, element: u32) -> Descriptor {
        let sharers = || self.interface.sharers(slot).filter(|variable| variable.used);
        let samples = |it: &Variable| matches!(it.class, Class::Sampler | Class::Image { combined: true, .. });
        let given = [Some(element), None].into_iter().find_map(|element| self.samplers.get(&(slot, element)));
        let sampler = sampler::complete(given.copied(), sharers().any(|variable| variable.compared));
        let memory = [element, element % DISTINCT_DESCRIPTORS].into_iter().find_map(|it| self.roots.get(&(slot, it)));
        let Some(&memory) = memory else { return Descriptor::Sampler(sampler) };
        match &self.regions[memory.index()].image {
            None => {
                let storage = sharers().any(|variable| matches!(variable.class, Class::Block { storage: true, .. }));
                Descriptor::Buffer { range: memory.into(), storage, dynamic_offset: None }
            }
            Some(image) if image.ty.dim == Dim::Buffer => {
                Descriptor::TexelBuffer { range: memory.into(), storage: image.ty.storage, format: image.layout.format }
            }
            Some(ImageDraft { ty, .. }) => Descriptor::Image {
                view: View { memory, dim: ty.dim, arrayed: ty.arrayed, base_level: 0 },
                storage: ty.storage,
                sampler: sharers().any(samples).then_some(sampler),
            },
        }
    }

    /// Each variable's view of each of its memories, then the pointees.
    fn resources(&mut self) -> Vec<Resource> {
        let texel_forms: Vec<Option<FormId>> = self
            .regions
            .iter()
            .map(|it| it.image.as_ref().map(|image| image.form(&mut self.interface.forms)))
            .collect();
        let mut resources = Vec::new();
        for (&(slot, element), &memory) in &self.roots {
            let image = self.regions[memory.index()].image.as_ref().map(|draft| draft.layout);
            let served = self.interface.sharers(slot).filter(|variable| self.interface.is_served(variable));
            for variable in served.filter(|variable| variable.count != Count::One || element == 0) {
                let node = match (variable.class, texel_forms[memory.index()]) {
                    (Class::Block { node, .. }, _) => node,
                    (Class::Image { .. }, Some(form)) => Node::root(form),
                    _ => continue,
                };
                let (name, prefix) = (variable.element_label(element), variable.prefix(element));
                let writable = variable.writable && variable.used;
                resources.push(Resource { name, prefix, memory, node, image, writable, is_read: variable.is_read });
            }
        }
        for (index, region) in self.regions.iter().enumerate().filter(|(_, region)| region.holder.is_some()) {
            let Alias { prefix: name, node, .. } = region.views[0].clone();
            let writable = !self.interface.forms[node.form].read_only;
            let memory = MemoryId::from_index(index);
            resources.push(Resource { prefix: name.clone(), name, memory, node, image: None, writable, is_read: true });
        }
        resources
    }
}
