//! Words a race: both of its sides, and the likely fix.

use spirkit_ir::Space;

use super::SharedRaces;
use super::model::Distance;
use super::stamp::Stamp;
use crate::Kind;
use crate::check::names::{action, labelled};
use crate::check::report::{Fault, Findings, error_at, location};
use crate::check::taint::Taints;
use crate::machine::{Batch, Touch};
use crate::program::Site;

#[derive(Clone, Copy, Debug)]
pub(super) enum Cause {
    Unordered(Distance),
    /// They are in order, but the data is not passed on.
    Incoherent,
    /// Both are atomic, but not toward each other.
    NarrowScope,
}

pub(super) struct Race<'a> {
    pub shared: &'a SharedRaces<'a>,
    pub touch: &'a Touch<'a>,
    pub batch: &'a Batch<Taints>,
    pub lane: usize,
    pub old: Stamp,
    pub cause: Cause,
    pub same_value: bool,
}

impl Race<'_> {
    pub fn report(&self, findings: &mut Findings, count: u64) {
        let (scene, stamps, group) = (self.shared.scene, self.shared.stamps, findings.group);
        let [earlier, later] = [stamps.site(self.old), self.touch.site].map(|site| scene.program.site(site));
        let kind = if self.same_value { Kind::SameValueRace } else { Kind::DataRace };
        let fault = Fault::between(kind, earlier.origin, later.origin).on(earlier.variable.max(later.variable));
        findings.add(fault, count, || {
            let name = scene.touched(self.touch, &self.batch.registers, self.lane);
            let name = format!("{name}{}", labelled(self.touch.target, &name));
            let message = match self.same_value {
                true => format!("two invocations write the same value to {name}, in no order"),
                false => format!("{} of {name} races with another invocation's {}", action(later), action(earlier)),
            };
            let this = format!("{} by {}", action(later), scene.invocation(group, self.batch.first + self.lane));
            let rival = scene.invocation(self.shared.group_at(stamps.moment(self.old)), stamps.invocation(self.old));
            let other = format!("{} by {rival}", action(earlier));
            let error = match earlier
                .origin
                .line
                .map_or(earlier.origin == later.origin, |_| earlier.origin.line == later.origin.line)
            {
                true => error_at(later.origin, message, format!("{this}, and {other}")),
                false => error_at(later.origin, message, this).with_related(location(earlier.origin), other),
            };
            error.with_help(self.help(earlier, later))
        });
    }

    fn help(&self, earlier: &Site, later: &Site) -> &'static str {
        let is_vulkan_model = self.shared.scene.shader.entry.vulkan_memory_model;
        match self.cause {
            Cause::NarrowScope => "give both atomics a scope that holds both invocations",
            Cause::Incoherent if is_vulkan_model => {
                "they are in order, but the data may stay in a cache: declare the memory coherent, at a scope that holds both"
            }
            Cause::Incoherent => "they are in order, but the data may stay in a cache: declare the memory `coherent`",
            Cause::Unordered(_) if self.same_value => {
                "this works on known hardware; to be exact, let one invocation write it"
            }
            Cause::Unordered(Distance::Dispatch) => {
                "no barrier orders two workgroups: use atomics, give each its own elements, release and acquire a flag, \
                 or split the dispatch"
            }
            Cause::Unordered(_) if earlier.origin == later.origin => {
                "give each invocation its own element, use an atomic, or put a barrier between the iterations of a loop"
            }
            Cause::Unordered(_) => match later.space {
                Space::Workgroup => {
                    "put a barrier between them: the invocations of a subgroup need not run in step either"
                }
                Space::Image => {
                    "put a barrier between them that covers images: `memoryBarrierImage(); barrier();` in GLSL"
                }
                _ => {
                    "put a barrier between them that covers buffers: `memoryBarrierBuffer(); barrier();` in GLSL, \
                     `storageBarrier()` in WGSL"
                }
            },
        }
    }
}
