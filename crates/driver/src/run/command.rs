//! What a command buffer holds.

use std::ops::Range;
use std::sync::Arc;

use spirkit_raster::Target;
use spirkit_runtime::{Bindings, BufferRange, Memory};
use vulkanalia_sys as vk;

use super::{Clear, Dependency, RecordedDraw, Transfer};
use crate::descriptor::set::DescriptorSet;
use crate::object::Shared;
use crate::pipeline::Pipeline;
use crate::query::QueryPool;
use crate::swapchain::Swapchain;
use crate::sync::Event;

#[derive(Clone)]
pub enum Command {
    Dispatch(Arc<Launch>),
    Transfer(Arc<Transfer>),
    BeginPass(Arc<Target>),
    Draw(Arc<RecordedDraw>),
    ClearAttachment(Arc<Clear>),
    EndPass,
    Barrier(Arc<[Dependency]>),
    /// Of memory that the program has freed.
    Release(Arc<Memory>),
    Present(Shared<Swapchain>, u32),
    SetEvent(Shared<Event>, bool),
    WaitEvent(Shared<Event>),
    BeginQuery,
    EndQuery(Shared<QueryPool>, u32),
    Timestamp(Shared<QueryPool>, u32),
    ResetQueries(Shared<QueryPool>, Range<usize>),
    CopyQueries {
        pool: Shared<QueryPool>,
        queries: Range<usize>,
        to: BufferRange,
        stride: u64,
        flags: vk::QueryResultFlags,
    },
}

/// What is bound for a dispatch or a draw.
#[derive(Clone)]
pub struct Resources {
    pub pipeline: Shared<Pipeline>,
    pub sets: Arc<[Option<BoundSet>]>,
    pub push_constants: Vec<u8>,
}

pub struct Launch {
    pub resources: Resources,
    pub base_group: [u32; 3],
    pub groups: Groups,
}

#[derive(Clone)]
pub struct BoundSet {
    pub set: Shared<DescriptorSet>,
    pub dynamic_offsets: Vec<u32>,
}

pub enum Groups {
    Direct([u32; 3]),
    Indirect(BufferRange),
}

impl Launch {
    pub fn groups(&self) -> [u32; 3] {
        match &self.groups {
            Groups::Direct(groups) => *groups,
            Groups::Indirect(range) => [0, 4, 8].map(|offset| range.span().load(offset, 4).unwrap_or(0) as u32),
        }
    }
}

impl Resources {
    pub fn bindings(&self) -> Bindings {
        let mut bindings = Bindings::default();
        for (number, bound) in (0..).zip(&*self.sets).take(self.pipeline.layout.sets.len()) {
            bound.iter().for_each(|bound| bound.set.bind(number, &bound.dynamic_offsets, &mut bindings));
        }
        if !self.push_constants.is_empty() {
            bindings.set_push_constants(&self.push_constants);
        }
        bindings
    }
}

pub struct Recording {
    pub commands: Vec<Command>,
    /// A rough bound on its running time, in nanoseconds; the largest if it has none.
    pub cost: u64,
}

impl Recording {
    pub fn new(commands: Vec<Command>) -> Self {
        let cost = commands.iter().map(|command| command.cost().unwrap_or(u64::MAX)).fold(0, u64::saturating_add);
        Self { commands, cost }
    }
}

impl Command {
    fn cost(&self) -> Option<u64> {
        const VECTORS_IN_A_GROUP: u64 = 8;
        const BYTES_A_NANOSECOND: u64 = 8;
        match self {
            Command::Dispatch(launch) => {
                let Groups::Direct(groups) = launch.groups else { return None };
                let group = launch.resources.pipeline.first_stage().code.scan.steps?.checked_mul(VECTORS_IN_A_GROUP)?;
                groups.into_iter().try_fold(group, |cost, count| cost.checked_mul(count.into()))
            }
            Command::Transfer(transfer) => Some(transfer.plain_bytes()? / BYTES_A_NANOSECOND),
            Command::WaitEvent(_) | Command::BeginPass(_) | Command::Present(..) => None,
            _ => Some(10),
        }
    }
}
