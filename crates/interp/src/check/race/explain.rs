//! Words a race: both of its sides, and the likely fix.

use spirkit_ir::Space;

use super::RaceState;
use super::model::Distance;
use super::word::ShadowWord;
use crate::Kind;
use crate::check::names::{action, labelled};
use crate::check::report::{EarlierAccess, Fault, Findings, Parties, error_at, location};
use crate::check::taint::Taints;
use crate::machine::{Batch, ScalarAccess};
use crate::program::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Unordered(Distance),
    /// They are in order, but the data is not passed on.
    Incoherent,
    /// Both are atomic, but not toward each other.
    NarrowScope,
    /// Both are atomic, but not on the same bytes.
    MixedSizes,
    /// An atomic store, and an atomic that accumulates.
    Reset,
}

pub(super) struct Race<'a> {
    pub state: &'a RaceState<'a>,
    pub access: &'a ScalarAccess<'a>,
    pub batch: &'a Batch<Taints>,
    pub lane: usize,
    pub earlier: ShadowWord,
    pub cause: Cause,
    pub same_value: bool,
}

impl Race<'_> {
    pub fn report(&self, findings: &mut Findings, count: u64) {
        let context = self.state.context;
        let format = self.state.format;
        let group = findings.group;
        let [earlier, later] = [format.site(self.earlier), self.access.site].map(|site| context.program.site(site));
        let kind = match self.cause {
            Cause::Reset => Kind::AtomicReset,
            _ if self.same_value => Kind::SameValueRace,
            _ => Kind::DataRace,
        };
        let fault = Fault::between(kind, earlier.origin, later.origin).on(earlier.variable.max(later.variable));
        [earlier, later].iter().for_each(|site| findings.explain(kind, site.origin));
        findings.add(fault, count, || {
            let name = context.touched(self.access, &self.batch.registers, self.lane);
            let name = format!("{name}{}", labelled(self.access.backing, &name));
            let message = match kind {
                Kind::AtomicReset => format!("the atomic store to {name} may wipe out another invocation's update"),
                Kind::SameValueRace => format!("two invocations write the same value to {name}, in no order"),
                _ => format!("{} of {name} races with another invocation's {}", action(later), action(earlier)),
            };
            let culprit = self.batch.first + self.lane;
            let rival = EarlierAccess {
                group: self.state.group_at(format.time(self.earlier)),
                invocation: format.invocation(self.earlier),
                origin: earlier.origin,
            };
            let mut sides = [
                (later, context.invocation(group, culprit)),
                (earlier, context.invocation(rival.group, rival.invocation)),
            ];
            // A reset is the store's fault, whichever came first.
            if kind == Kind::AtomicReset && later.reads() {
                sides.reverse();
            }
            let [(here, this), (there, other)] =
                sides.map(|(site, who)| (site.origin, format!("{} by {who}", action(site))));
            let is_same_line = if here.line.is_some() { here.line == there.line } else { here == there };
            let error = match is_same_line {
                true => error_at(here, message, format!("{this}, and {other}")),
                false => error_at(here, message, this).with_related(location(there), other),
            };
            (error.with_help(self.help(earlier, later)), Parties { culprit, earlier: Some(rival) })
        });
    }

    fn help(&self, earlier: &Site, later: &Site) -> &'static str {
        let is_vulkan_model = self.state.context.shader.entry.vulkan_memory_model;
        match self.cause {
            Cause::NarrowScope => "give both atomics a scope that holds both invocations",
            Cause::MixedSizes => "atomics are atomic toward each other only on the same bytes: give both one size",
            Cause::Reset => "nothing orders the two, so counts can be lost: put a barrier or a dispatch between them",
            Cause::Incoherent if later.space == Space::Workgroup => {
                "under the Vulkan memory model, a barrier orders only accesses that are marked `NonPrivatePointer`"
            }
            Cause::Incoherent if is_vulkan_model => {
                "they are in order, but the data may stay in a cache: declare the memory coherent, at a scope that holds both"
            }
            Cause::Incoherent => "they are in order, but the data may stay in a cache: declare the memory `coherent`",
            Cause::Unordered(_) if self.same_value => {
                "this works on known hardware; to be exact, let one invocation write it"
            }
            Cause::Unordered(_) if earlier.access.volatile && later.access.volatile && later.is_device_memory() => {
                "`volatile` makes nothing atomic: use atomics on a flag, with a memory barrier between it and its data"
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
