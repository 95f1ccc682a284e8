//! Binding and dispatching.

use std::sync::Arc;

use vulkanalia_sys as vk;

use super::Commands;
use crate::descriptor::set::DescriptorSet;
use crate::descriptor::update::Template;
use crate::ffi::{Data, Items, Status, required};
use crate::memory::Buffer;
use crate::object::{Object, Shared};
use crate::physical::{MAX_PUSH_CONSTANTS, MAX_SETS};
use crate::pipeline::{Pipeline, PipelineLayout};
use crate::run::{BoundSet, Command, Groups, Launch};
use crate::{lock, output};

/// What the next dispatch will use.
pub struct Bound {
    pipeline: Option<Shared<Pipeline>>,
    sets: Vec<Option<BoundSet>>,
    push_constants: [u8; MAX_PUSH_CONSTANTS as usize],
}

impl Default for Bound {
    fn default() -> Self {
        Self { pipeline: None, sets: Vec::new(), push_constants: [0; _] }
    }
}

impl Bound {
    fn slot(&mut self, number: u32) -> Status<&mut Option<BoundSet>> {
        if number >= MAX_SETS {
            return output::fail("a descriptor set's number is past `maxBoundDescriptorSets`");
        }
        self.sets.resize(self.sets.len().max(number as usize + 1), None);
        Ok(&mut self.sets[number as usize])
    }

    fn launch(&self, base_group: [u32; 3], groups: Groups) -> Status<Launch> {
        let Some(pipeline) = self.pipeline.clone() else {
            return output::fail("a dispatch has no compute pipeline bound");
        };
        let sets = self.sets.iter().take(pipeline.layout.sets.len()).cloned().collect();
        let push_constants =
            self.push_constants[..pipeline.layout.push_constants.min(MAX_PUSH_CONSTANTS) as usize].into();
        Ok(Launch { pipeline, sets, push_constants, base_group, groups })
    }
}

/// Changes what is bound. The state for graphics is not kept, as nothing can use it.
fn bind(buffer: Commands, point: vk::PipelineBindPoint, change: impl FnOnce(&mut Bound) -> Status) {
    if point == vk::PipelineBindPoint::COMPUTE {
        let outcome = change(&mut lock(&buffer.0).bound);
        buffer.require(outcome);
    }
}

pub fn bind_pipeline(buffer: Commands, _: vk::PipelineBindPoint, pipeline: Shared<Pipeline>) {
    lock(&buffer.0).bound.pipeline = Some(pipeline);
}

#[allow(clippy::too_many_arguments)]
pub fn bind_sets(
    buffer: Commands,
    point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: Items<vk::DescriptorSet>,
    offset_count: u32,
    offsets: Items<u32>,
) {
    let mut offsets = offsets.slice(offset_count as usize).iter().copied();
    bind(buffer, point, |bound| {
        (first..).zip(sets.iter(count)).try_for_each(|(number, set)| {
            *bound.slot(number)? = set.follow().map(|set| BoundSet {
                dynamic_offsets: offsets.by_ref().take(set.layout.dynamic_count()).collect(),
                set,
            });
            Ok(())
        })
    });
}

/// Earlier dispatches keep the set as it was, so each push makes a new one.
fn push_set(bound: &mut Bound, layout: &PipelineLayout, number: u32, write: impl FnOnce(&DescriptorSet)) -> Status {
    let slot = bound.slot(number)?;
    let layout = required(layout.sets.get(number as usize).cloned().flatten());
    let set = DescriptorSet::following(slot.as_ref().map(|earlier| &**earlier.set), layout)?;
    write(&set);
    *slot = Some(BoundSet { set: Object::new(set), dynamic_offsets: Vec::new() });
    Ok(())
}

pub fn push_descriptors(
    buffer: Commands,
    point: vk::PipelineBindPoint,
    layout: &Object<PipelineLayout>,
    number: u32,
    count: u32,
    writes: Items<vk::WriteDescriptorSet>,
) {
    bind(buffer, point, |bound| push_set(bound, layout, number, |set| writes.iter(count).for_each(|it| set.write(it))));
}

pub fn push_with_template(
    buffer: Commands,
    template: &Object<Template>,
    layout: &Object<PipelineLayout>,
    number: u32,
    data: Data,
) {
    bind(buffer, template.bind_point, |bound| push_set(bound, layout, number, |set| set.write_with(template, data)));
}

pub fn push_constants(
    buffer: Commands,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    data: Data,
) {
    if stages.contains(vk::ShaderStageFlags::COMPUTE) {
        bind(buffer, vk::PipelineBindPoint::COMPUTE, |bound| {
            let Some(place) = bound.push_constants.get_mut(offset as usize..offset as usize + size as usize) else {
                return output::fail("push constants reach past `maxPushConstantsSize`");
            };
            place.copy_from_slice(data.bytes(size as usize));
            Ok(())
        });
    }
}

fn launch(buffer: Commands, base_group: [u32; 3], groups: Groups) {
    let launch = lock(&buffer.0).bound.launch(base_group, groups);
    buffer.require(launch.map(|launch| buffer.push(Command::Dispatch(Arc::new(launch)))));
}

pub fn dispatch(buffer: Commands, x: u32, y: u32, z: u32) {
    launch(buffer, [0; 3], Groups::Direct([x, y, z]));
}

pub fn dispatch_base(buffer: Commands, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
    launch(buffer, [base_x, base_y, base_z], Groups::Direct([x, y, z]));
}

pub fn dispatch_indirect(buffer: Commands, counts: &Object<Buffer>, offset: u64) {
    launch(buffer, [0; 3], Groups::Indirect(counts.range(offset, size_of::<vk::DispatchIndirectCommand>() as u64)));
}
