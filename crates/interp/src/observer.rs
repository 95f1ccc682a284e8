//! The hooks through which the checker, the tracer and the stepper watch a run.

use crate::machine::{Awaited, Batch, Group, Lanes, Looping, Registers, ScalarAccess, Stop};
use crate::program::{Calc, Reg, SiteId, Step};

/// Watches workgroups, one after the other. Every hook does nothing by default, so `()` costs nothing.
pub(crate) trait Observer {
    /// What it keeps beside each batch's registers.
    type Shadow: Clone + Default;

    /// Whether the scheduler is to find the loops that only spin, at some cost to every loop.
    const FINDS_STALLS: bool = false;

    /// Whether a batch gives way at each statement, and before a loop repeats.
    const PAUSES_AT_BOUNDARIES: bool = false;

    fn start_group(&mut self, _group: &Group) {}

    /// The batch is new, or has gained registers.
    fn reserve(&mut self, _batch: &mut Batch<Self::Shadow>) {}

    /// Comes before each step, and sees the registers as the step will.
    fn before(&mut self, _batch: &mut Batch<Self::Shadow>, _step: &Step) {}

    /// Comes after each step that accesses memory.
    fn after(&mut self, _batch: &mut Batch<Self::Shadow>, _step: &Step) {}

    /// Looks ahead over as many of `calcs` as it can without seeing their results, and at least one. Returns how many.
    fn compute(&mut self, _batch: &mut Batch<Self::Shadow>, calcs: &[Calc], _lanes: Lanes) -> usize {
        calcs.len()
    }

    /// Must have `perform` run each of the lanes once, in order.
    fn access(
        &mut self,
        batch: &mut Batch<Self::Shadow>,
        access: &ScalarAccess<'_>,
        mut perform: impl FnMut(&mut Registers, Lanes),
    ) {
        perform(&mut batch.registers, access.lanes);
    }

    /// The active lanes name a texel of the image with this region number. Each coordinate comes with its limit.
    fn locate_texel(&mut self, _batch: &Batch<Self::Shadow>, _site: SiteId, _image: usize, _at: &[(Reg, Reg)]) {}

    /// Every unfinished invocation of the workgroup is in these batches, each just past a barrier step.
    fn meet(&mut self, _waiting: &[Batch<Self::Shadow>]) {}

    /// The workgroup has finished, but could leave this loop only once the scheduler ran what it waited for.
    fn relied_on(&mut self, _looping: Looping, _awaited: Awaited) {}

    /// The dispatch is given up while the workgroup is in this loop.
    fn stop(&mut self, _looping: Looping, _why: Stop) {}
}

impl Observer for () {
    type Shadow = ();
}
