//! Dispatching.

use std::sync::Arc;

use vulkanalia_sys as vk;

use super::Commands;
use crate::lock;
use crate::memory::Buffer;
use crate::object::Object;
use crate::run::{Command, Groups, Launch};

fn launch(buffer: Commands, base_group: [u32; 3], groups: Groups) {
    let resources = lock(&buffer.0).compute.resources("dispatch");
    let launch = resources.map(|resources| Launch { resources, base_group, groups });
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
