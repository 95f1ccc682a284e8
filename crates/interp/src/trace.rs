//! Follows one invocation through a dispatch.

use std::sync::Arc;

use spirkit_ir::{Origin, Shader};
use spirkit_runtime::{Dispatch, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;

use crate::Interpreter;
use crate::machine::{Batch, Group, MAX_LANES, Run};
use crate::observer::Observer;
use crate::probe::{Probing, Test};
use crate::program::{Program, Step};

/// A compute shader, ready to be interpreted with one invocation's steps put into words.
#[derive(Debug)]
pub struct Tracer(Interpreter);

impl Tracer {
    /// The shader must have been through [`spirkit_ir::prepare`], for the same subgroup size.
    pub fn new(shader: Arc<Shader>, options: KernelOptions) -> Result<Self, Diagnostic> {
        Interpreter::with_probes(shader, options, Probing { trace: true, ..Probing::default() }).map(Self)
    }

    /// Runs the whole dispatch, and hands `sink` each step of the invocation with this `GlobalInvocationId`.
    pub fn trace(
        &self,
        dispatch: &Dispatch<'_>,
        invocation: [u32; 3],
        sink: &(dyn Fn(Origin, String) + Sync),
    ) -> Result<(), KernelError> {
        let program = &self.0.program;
        let resources = self.0.resources(dispatch)?;
        let run = Run::new(program, &resources);
        dispatch
            .run_groups(|claims| run.work(claims.flatten(), || Follower { program, invocation, index: None, sink }).1)
    }
}

struct Follower<'a> {
    program: &'a Program,
    invocation: [u32; 3],
    /// Its index in the workgroup that is running, if it is there.
    index: Option<usize>,
    sink: &'a (dyn Fn(Origin, String) + Sync),
}

impl Observer for Follower<'_> {
    type Shadow = ();

    fn start_group(&mut self, group: &Group) {
        let is_followed = |&index: &usize| self.program.global_id(group.id, index) == self.invocation;
        self.index = (0..self.program.invocations()).find(is_followed);
    }

    fn before(&mut self, batch: &mut Batch<()>, step: &Step) {
        if let Step::Probe(probe) = step
            && let Test::Trace(text) = &probe.test
            && let Some(lane) = self.index.and_then(|index| index.checked_sub(batch.first))
            && lane < MAX_LANES
            && batch.active.has(lane)
        {
            (self.sink)(probe.origin, text.render(&batch.registers, lane));
        }
    }
}
