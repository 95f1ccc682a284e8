//! From values under a shader's own names to a [`Job`].
//!
//! Values are written into regions, which remember the bytes that were given. [`Setup::finish`] generates the rest.

mod generate;
mod image;
mod region;
mod sampler;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use spirkit_ir::Arena;
use spirkit_runtime::image::Sampler;
use spirkit_spirv::limits::{MAX_DESCRIPTORS, MAX_JOB_BYTES, MAX_TYPE_DEPTH};
use spirkit_spirv::{Diagnostic, Dim, ExecutionModel};

use self::image::ImageDraft;
use self::region::{Alias, Region};
use crate::data::Number;
use crate::interface::{Aspect, Class, Count, FormId, Interface, Kind, Node, Slot, Target, Variable, list};
use crate::results::Resource;
use crate::{Address, Descriptor, Error, Job, Memory, MemoryId, Place, Plan, Value, View};

/// Generated descriptor arrays of unknown length have this many, so that any generated integer is an index.
const RUNTIME_DESCRIPTORS: u32 = generate::SMALL as u32;
/// Longer descriptor arrays repeat their generated resources.
const DISTINCT_DESCRIPTORS: u32 = 128;

/// Gives a job its memories and bindings, by name and type.
pub struct Setup {
    job: Job,
    interface: Interface,
    seed: u64,
    /// In the order of the job's memories.
    regions: Vec<Region>,
    roots: BTreeMap<(Slot, u32), MemoryId>,
    /// By the memory and offset of the pointer.
    pointees: BTreeMap<(MemoryId, u64), MemoryId>,
    samplers: BTreeMap<(Slot, Option<u32>), Sampler>,
    /// The lengths that values gave to descriptor arrays.
    counts: BTreeMap<Slot, u32>,
    /// Slots that get memory whether or not the shader uses them.
    named: BTreeSet<Slot>,
    /// The shortest and the longest runtime array that values gave.
    lengths: Option<[u64; 2]>,
    allocated: u64,
    notes: Vec<Diagnostic>,
}

impl Job {
    /// Sets a specialisation constant, by its `SpecId` or its name.
    pub fn specialize(&mut self, constant: &str, value: &str) -> Result<(), Error> {
        let all = spirkit_ir::spec_constants(&self.module);
        let found = all.iter().find(|it| it.name.as_deref() == Some(constant) || constant.parse() == Ok(it.id));
        let Some(found) = found else {
            let names = list(all.iter().map(|it| it.name.clone().unwrap_or_else(|| it.id.to_string())));
            return Err(Error::Argument(format!(
                "the shader has no specialisation constant `{constant}`; it has {names}"
            )));
        };
        let number = Number::parse(value).ok_or_else(|| format!("`{value}` is not a number"));
        let bits = number.and_then(|number| number.to_bits(found.scalar));
        self.specialization.insert(found.id, bits.map_err(|why| Error::Argument(format!("`{constant}`: {why}")))?);
        Ok(())
    }
}

impl Setup {
    /// `job` has its module, entry point, specialisation and groups, and no memories yet.
    pub fn new(job: Job, seed: u64) -> Result<Self, Error> {
        let shader = job.lift()?;
        if shader.entry.stage != ExecutionModel::GLCompute {
            let (name, stage) = (&shader.entry.name, shader.entry.stage);
            return Err(Diagnostic::error(format!("`{name}` is a {stage} shader; only compute shaders run")).into());
        }
        let interface = Interface::new(&shader);
        Ok(Self {
            job: Job { entry: Some(shader.entry.name), ..job },
            notes: interface.clashes().collect(),
            interface,
            seed,
            regions: Vec::new(),
            roots: BTreeMap::new(),
            pointees: BTreeMap::new(),
            samplers: BTreeMap::new(),
            counts: BTreeMap::new(),
            named: BTreeSet::new(),
            lengths: None,
            allocated: 0,
        })
    }

    /// Later values overwrite earlier ones where they overlap.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), Error> {
        let target = self.interface.resolve(name)?;
        self.set_target(&target, value)
            .map_err(|why| Error::Argument(format!("`{name}{}", why.replacen(": ", "`: ", 1))))
    }

    /// Makes sure that a resource exists after the run, even if the shader never uses it.
    pub fn include(&mut self, name: &str) -> Result<(), Error> {
        let target = self.interface.resolve(name)?;
        self.named.insert(self.interface.variables[target.variable].slot);
        Ok(())
    }

    /// An error continues the target's name: `[3].x: …`.
    fn set_target(&mut self, target: &Target, value: &Value) -> Result<(), String> {
        let Variable { slot, count, .. } = self.interface.variables[target.variable];
        self.named.insert(slot);
        let Some(element) = target.element else { return self.set_each(target, value) };
        if count == Count::Runtime && element >= self.counts.get(&slot).copied().unwrap_or(RUNTIME_DESCRIPTORS) {
            self.counts.insert(slot, element.saturating_add(1));
        }
        let here = |why: String| format!(": {why}");
        match &target.aspect {
            Aspect::Sampler => _ = self.samplers.insert((slot, Some(element)), sampler::parse(value).map_err(here)?),
            Aspect::Format | Aspect::Texels => {
                let id = self.root(slot, element).map_err(here)?;
                let draft = self.regions[id.index()].image.as_mut().expect("images are served by images");
                let is_format = matches!(target.aspect, Aspect::Format);
                if is_format { draft.set_format(value) } else { draft.set_texels(value) }.map_err(here)?;
            }
            Aspect::Memory { hops, node } => {
                let mut id = self.root(slot, element).map_err(here)?;
                for &pointer in hops {
                    self.reach(id, pointer).map_err(here)?;
                    id = self.pointee(id, pointer).map_err(here)?;
                }
                self.reach(id, *node).map_err(here)?;
                self.write(id, *node, value)?;
            }
        }
        Ok(())
    }

    /// A JSON array has a value for each descriptor; anything else goes to them all.
    fn set_each(&mut self, target: &Target, value: &Value) -> Result<(), String> {
        let Variable { slot, count, .. } = self.interface.variables[target.variable];
        let at = |element| Target { element: Some(element), ..target.clone() };
        let Value::Json(serde_json::Value::Array(values)) = value else {
            if matches!(target.aspect, Aspect::Sampler) {
                self.samplers.insert((slot, None), sampler::parse(value).map_err(|why| format!(": {why}"))?);
                return Ok(());
            }
            let count = self.descriptor_count(slot).min(DISTINCT_DESCRIPTORS);
            return (0..count).try_for_each(|element| self.set_target(&at(element), value));
        };
        match count {
            Count::Fixed(count) if count as usize != values.len() => {
                return Err(format!(": expected a value for each of {count} descriptors, found {}", values.len()));
            }
            _ => self.counts.insert(slot, values.len() as u32),
        };
        (0..).zip(values).try_for_each(|(element, json)| {
            self.set_target(&at(element), &Value::Json(json.clone())).map_err(|why| format!("[{element}]{why}"))
        })
    }

    fn descriptor_count(&self, slot: Slot) -> u32 {
        let count = |variable: &Variable| match variable.count {
            Count::One => 1,
            Count::Fixed(count) => count,
            Count::Runtime => self.counts.get(&slot).copied().unwrap_or(RUNTIME_DESCRIPTORS),
        };
        self.interface.sharers(slot).map(count).max().unwrap_or(1)
    }

    /// The memory of a descriptor, made at its first mention.
    fn root(&mut self, slot: Slot, element: u32) -> Result<MemoryId, String> {
        if let Some(&id) = self.roots.get(&(slot, element)) {
            return Ok(id);
        }
        let leader = self.interface.leader(slot);
        let label = leader.element_label(element);
        let region = match leader.class {
            Class::Image { ty, atomic, .. } => Region::image(label, ImageDraft::new(ty, atomic, leader.compared)),
            _ => {
                let views = self.interface.sharers(slot).filter_map(|variable| match variable.class {
                    Class::Block { node, role, .. } => Some(Alias { prefix: variable.prefix(element), node, role }),
                    _ => None,
                });
                Region::buffer(label, views.collect(), None)
            }
        };
        let id = self.add(region)?;
        self.roots.insert((slot, element), id);
        Ok(id)
    }

    /// The memory behind a pointer, made at its first mention.
    fn pointee(&mut self, holder: MemoryId, pointer: Node) -> Result<MemoryId, String> {
        let Kind::Pointer { pointee, .. } = self.interface.forms[pointer.form].kind else { unreachable!("a pointer") };
        if let Some(&id) = self.pointees.get(&(holder, pointer.offset)) {
            return Ok(id);
        }
        // A pointer to a block that holds only such a pointer would take any value, for ever.
        if self.depth(holder) >= MAX_TYPE_DEPTH {
            return Err(format!("it lies behind more than {MAX_TYPE_DEPTH} pointers"));
        }
        let label = self.regions[holder.index()].path_to(&self.interface.forms, pointer.offset);
        let id = self.add(Region::buffer(
            label.clone(),
            vec![Alias { prefix: label, node: Node::root(pointee), role: None }],
            Some(holder),
        ))?;
        self.point(holder, pointer.offset, id);
        Ok(id)
    }

    fn point(&mut self, holder: MemoryId, offset: u64, target: MemoryId) {
        self.regions[holder.index()].mark(offset, 8);
        self.pointees.insert((holder, offset), target);
    }

    fn add(&mut self, region: Region) -> Result<MemoryId, String> {
        let size = region.views.iter().map(|view| view.node.offset + self.interface.forms[view.node.form].size).max();
        self.regions.push(region);
        let id = MemoryId::from_index(self.regions.len() - 1);
        self.grow(id, size.unwrap_or(0))?;
        Ok(id)
    }

    fn grow(&mut self, id: MemoryId, len: u64) -> Result<(), String> {
        self.reserve(len.saturating_sub(self.regions[id.index()].bytes.len() as u64))?;
        self.regions[id.index()].grow(len as usize);
        Ok(())
    }

    /// Notes the length that a value gave to a memory's runtime array.
    fn fix_length(&mut self, id: MemoryId, length: u64) {
        self.regions[id.index()].is_sized = true;
        let [shortest, longest] = self.lengths.unwrap_or([length; 2]);
        self.lengths = Some([shortest.min(length), longest.max(length)]);
    }

    fn reserve(&mut self, bytes: u64) -> Result<(), String> {
        self.allocated = self.allocated.saturating_add(bytes);
        if self.allocated > MAX_JOB_BYTES {
            return Err(format!("the inputs would take more than the limit of {} GiB", MAX_JOB_BYTES >> 30));
        }
        Ok(())
    }

    /// Makes room for a value that may lie in a runtime array.
    fn reach(&mut self, id: MemoryId, node: Node) -> Result<(), String> {
        let forms = &self.interface.forms;
        let end = node.offset.saturating_add(forms[node.form].size);
        let tail = self.regions[id.index()].open_tail(forms).filter(|(tail, _)| end > tail.offset);
        let end = tail
            .map_or(end, |(tail, array)| forms.end(tail, array, (end - tail.offset).div_ceil(array.stride)).max(end));
        self.grow(id, end)
    }

    /// Generates what was not given.
    pub fn finish(mut self) -> Result<Plan, Error> {
        let wanted = |slot: &Slot| self.interface.leader(*slot).used || self.named.contains(slot);
        let slots: Vec<Slot> = self.interface.slots.keys().copied().filter(wanted).collect();
        let mut descriptors = 0;
        for &slot in &slots {
            let (count, leader) = (self.descriptor_count(slot), self.interface.leader(slot));
            descriptors += u64::from(count);
            if descriptors > MAX_DESCRIPTORS {
                return Err(Error::Unsupported(format!("the shader binds more than {MAX_DESCRIPTORS} descriptors")));
            }
            let (label, has_memory) = (leader.label.clone(), !matches!(leader.class, Class::Sampler));
            for element in (0..count.min(DISTINCT_DESCRIPTORS)).filter(|_| has_memory) {
                self.root(slot, element).map_err(|why| Error::Unsupported(format!("`{label}`: {why}")))?;
            }
        }
        let generated = self.generate()?;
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
            memories.push(Memory {
                label,
                bytes,
                image: image.filter(|it| it.ty.dim != Dim::Buffer).map(|it| it.layout()),
            });
        }
        let address = |((memory, offset), target)| Address {
            at: Place { memory, offset },
            target: Place { memory: target, offset: 0 },
        };
        let job = Job { memories, addresses: self.pointees.into_iter().map(address).collect(), ..self.job };
        Ok(Plan { job, generated, notes: self.notes, interface: self.interface, roots: self.roots, resources })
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
            Some(image) if image.ty.dim == Dim::Buffer => Descriptor::TexelBuffer {
                range: memory.into(),
                storage: image.ty.storage,
                format: image.layout().format,
            },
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
            let image = self.regions[memory.index()].image.as_ref().map(ImageDraft::layout);
            let served = self.interface.sharers(slot).filter(|variable| self.interface.is_served(variable));
            for variable in served.filter(|variable| variable.count != Count::One || element == 0) {
                let node = match (variable.class, texel_forms[memory.index()]) {
                    (Class::Block { node, .. }, _) => node,
                    (Class::Image { .. }, Some(form)) => Node::root(form),
                    _ => continue,
                };
                let (name, prefix) = (variable.element_label(element), variable.prefix(element));
                resources.push(Resource {
                    name,
                    prefix,
                    memory,
                    node,
                    image,
                    writable: variable.writable && variable.used,
                });
            }
        }
        for (index, region) in self.regions.iter().enumerate().filter(|(_, region)| region.holder.is_some()) {
            let Alias { prefix: name, node, .. } = region.views[0].clone();
            let writable = !self.interface.forms[node.form].read_only;
            resources.push(Resource {
                prefix: name.clone(),
                name,
                memory: MemoryId::from_index(index),
                node,
                image: None,
                writable,
            });
        }
        resources
    }
}
