//! Binding pipelines, descriptors and push constants.

use std::sync::Arc;

use vulkanalia_sys as vk;

use super::Commands;
use crate::descriptor::set::DescriptorSet;
use crate::descriptor::update::Template;
use crate::ffi::{Data, Items, Status, required};
use crate::object::{Object, Shared};
use crate::physical::{MAX_PUSH_CONSTANTS, MAX_SETS};
use crate::pipeline::{Pipeline, PipelineLayout};
use crate::run::{BoundSet, Resources};
use crate::{lock, output};

/// What the next dispatch, or the next draw, will use.
pub struct Bound {
    pipeline: Option<Shared<Pipeline>>,
    /// Commands share it until it changes.
    sets: Arc<[Option<BoundSet>]>,
    push_constants: [u8; MAX_PUSH_CONSTANTS as usize],
}

impl Default for Bound {
    fn default() -> Self {
        Self { pipeline: None, sets: Arc::default(), push_constants: [0; _] }
    }
}

impl Bound {
    fn slot(&mut self, number: u32) -> Status<&mut Option<BoundSet>> {
        if number >= MAX_SETS {
            return output::fail("a descriptor set's number is past `maxBoundDescriptorSets`");
        }
        if self.sets.len() <= number as usize {
            self.sets = (0..=number as usize).map(|at| self.sets.get(at).cloned().flatten()).collect();
        }
        Ok(&mut Arc::make_mut(&mut self.sets)[number as usize])
    }

    pub fn resources(&self, command: &str) -> Status<Resources> {
        let Some(pipeline) = self.pipeline.clone() else {
            return output::fail(format_args!("a {command} has no pipeline bound"));
        };
        let push_constants =
            self.push_constants[..pipeline.layout.push_constants.min(MAX_PUSH_CONSTANTS) as usize].into();
        Ok(Resources { pipeline, sets: self.sets.clone(), push_constants })
    }
}

fn bind(buffer: Commands, point: vk::PipelineBindPoint, change: impl FnOnce(&mut Bound) -> Status) {
    let outcome = match point {
        vk::PipelineBindPoint::COMPUTE => change(&mut lock(&buffer.0).compute),
        _ => change(&mut lock(&buffer.0).graphics),
    };
    buffer.require(outcome);
}

pub fn bind_pipeline(buffer: Commands, _: vk::PipelineBindPoint, pipeline: Shared<Pipeline>) {
    let recorder = &mut *lock(&buffer.0);
    if pipeline.graphics.is_some() {
        (recorder.graphics.pipeline, recorder.drawing.merged) = (Some(pipeline), None);
    } else {
        recorder.compute.pipeline = Some(pipeline);
    }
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

/// Earlier commands keep the set as it was, so each push makes a new one.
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
    let points = [
        (vk::ShaderStageFlags::COMPUTE, vk::PipelineBindPoint::COMPUTE),
        (vk::ShaderStageFlags::ALL_GRAPHICS, vk::PipelineBindPoint::GRAPHICS),
    ];
    for (_, point) in points.into_iter().filter(|&(own, _)| stages.intersects(own)) {
        bind(buffer, point, |bound| {
            let Some(place) = bound.push_constants.get_mut(offset as usize..offset as usize + size as usize) else {
                return output::fail("push constants reach past `maxPushConstantsSize`");
            };
            place.copy_from_slice(data.bytes(size as usize));
            Ok(())
        });
    }
}
