//! The hooks through which the checker and the tracer watch a run.

use spirkit_ir::Origin;

use crate::machine::{Batch, Group, Lanes, Registers, Touch};
use crate::program::{Calc, Reg, SiteId, Step};

/// Watches the workgroups that one thread runs. Every hook does nothing by default, so `()` costs nothing.
pub(crate) trait Observer {
    /// What it keeps beside each batch's registers.
    type Shadow: Clone + Default;

    fn start_group(&mut self, _group: &Group) {}

    /// The batch is new, or has gained registers.
    fn reserve(&mut self, _batch: &mut Batch<Self::Shadow>) {}

    /// Comes before each step, and sees the registers as the step will.
    fn before(&mut self, _batch: &mut Batch<Self::Shadow>, _step: &Step) {}

    /// Looks ahead over as many of `calcs` as it can without seeing their results, and at least one. Returns how many.
    fn compute(&mut self, _batch: &mut Batch<Self::Shadow>, calcs: &[Calc], _lanes: Lanes) -> usize {
        calcs.len()
    }

    /// Must have `perform` run each of the lanes once, in order.
    fn access(
        &mut self,
        batch: &mut Batch<Self::Shadow>,
        touch: &Touch<'_>,
        mut perform: impl FnMut(&mut Registers, Lanes),
    ) {
        perform(&mut batch.registers, touch.lanes);
    }

    /// The active lanes name a texel of the image with this region number. Each coordinate comes with its limit.
    fn locate_texel(&mut self, _batch: &Batch<Self::Shadow>, _site: SiteId, _image: usize, _at: &[(Reg, Reg)]) {}

    /// Every unfinished invocation of the workgroup is in these batches, each just past a barrier step.
    fn meet(&mut self, _waiting: &[Batch<Self::Shadow>]) {}

    /// Asked now and then while a loop runs.
    fn is_out_of_time(&mut self) -> bool {
        false
    }

    /// The dispatch is given up while this batch is in the loop at `origin`.
    fn stop(&mut self, _batch: &Batch<Self::Shadow>, _origin: Origin, _iterations: u64) {}
}

impl Observer for () {
    type Shadow = ();
}
