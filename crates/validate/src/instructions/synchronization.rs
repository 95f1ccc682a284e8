//! Scopes, memory semantics and barriers.

use spirkit_spirv::{Capability, Class, MemoryModel, MemorySemantics as Semantics, Op, Scope};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

const ACQUIRES: Semantics = Semantics(Semantics::Acquire.0 | Semantics::AcquireRelease.0);
const RELEASES: Semantics = Semantics(Semantics::Release.0 | Semantics::AcquireRelease.0);
const ORDERS: Semantics = Semantics(ACQUIRES.0 | RELEASES.0 | Semantics::SequentiallyConsistent.0);
const VULKAN_MEMORY: Semantics = Semantics(
    Semantics::UniformMemory.0 | Semantics::WorkgroupMemory.0 | Semantics::ImageMemory.0 | Semantics::OutputMemory.0,
);

fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::NamedBarrierInitialize => signature!(Type(Op::TypeNamedBarrier); Is(I32)),
        Op::MemoryNamedBarrier => signature!(Any; Type(Op::TypeNamedBarrier)),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::ControlBarrier => control_barrier,
        Op::MemoryBarrier => |s| s.ordering(0, 1),
        Op::MemoryNamedBarrier => |s| s.ordering(1, 2),
        Op::ReadClockKHR => clock,
        _ => return None,
    })
}

fn control_barrier(s: &Site<'_>) -> Check {
    if s.cx.version < spirkit_spirv::Version::V1_3 {
        s.only_in(Stages::CONTROL.or(Stages::KERNEL).or(Stages::WORKGROUPS))?;
    }
    s.execution_scope(0)?;
    s.ordering(1, 2)
}

fn clock(s: &Site<'_>) -> Check {
    if let Some(scope) = s.scope(0)?
        && s.cx.vulkan
    {
        ensure!(matches!(scope, Scope::Subgroup | Scope::Device),
            "the scope of a clock must be Subgroup or Device, not {scope}"; vuid("OpReadClockKHR-04652"));
    }
    s.expect_result(
        s.result.is(UINT.bits(64)) || s.result.is(U32.vector(2)),
        "a 64-bit unsigned integer, or two 32-bit ones",
    )
}

impl Site<'_> {
    /// The value of a scope or semantics operand, which in a shader must be known.
    fn known(&self, n: usize) -> Check<Option<u32>> {
        self.is(n, I32)?;
        let value = self.int_value(n).map(|value| value as u32);
        if value.is_none() && self.cx.shader {
            self.is_constant(n)?;
            self.demand(
                n,
                self.cx.has_any(&[Capability::CooperativeMatrixNV, Capability::CooperativeMatrixKHR]),
                "be an OpConstant",
            )?;
        }
        Ok(value)
    }

    fn scope(&self, n: usize) -> Check<Option<Scope>> {
        let scope = self.known(n)?.map(Scope);
        self.demand(n, scope.is_none_or(|scope| scope.info().is_some()), "have the value of a scope")?;
        Ok(scope)
    }

    pub fn execution_scope(&self, n: usize) -> Check {
        let Some(scope) = self.scope(n)? else { return Ok(()) };
        let wrong = |allowed: &str| self.must(n, format_args!("be {allowed}, not {scope}"));
        let is_non_uniform = self.op.class() == Class::NonUniform || self.op == Op::GroupNonUniformRotateKHR;
        match scope {
            Scope::Subgroup => Ok(()),
            _ if is_non_uniform && self.cx.vulkan_since(1) => Err(wrong("Subgroup in Vulkan").vuid("None-04642")),
            _ if is_non_uniform && self.op != Op::GroupNonUniformRotateKHR => Err(wrong("Subgroup")),
            _ if is_non_uniform && scope != Scope::Workgroup => Err(wrong("Subgroup or Workgroup")),
            _ if !self.cx.vulkan => Ok(()),
            Scope::Workgroup => {
                let vuid = if self.op == Op::ControlBarrier { "OpControlBarrier-04682" } else { "None-04637" };
                self.reach
                    .only_in(self.cx, Stages::WORKGROUPS.or(Stages::CONTROL), "the Workgroup execution scope")
                    .map_err(|fault| fault.vuid(vuid))
            }
            _ => Err(wrong("Subgroup or Workgroup in Vulkan").vuid("None-04636")),
        }
    }

    pub fn memory_scope(&self, n: usize) -> Check<Option<Scope>> {
        let (cx, Some(scope)) = (self.cx, self.scope(n)?) else { return Ok(None) };
        let only_in = |stages, vuid| {
            self.reach.only_in(cx, stages, format_args!("the {scope} memory scope")).map_err(|fault| fault.vuid(vuid))
        };
        match scope {
            Scope::QueueFamily => self.require(&[Capability::VulkanMemoryModel], "the QueueFamily scope")?,
            Scope::Device if cx.has(Capability::VulkanMemoryModel) => {
                self.require(
                    &[Capability::VulkanMemoryModelDeviceScope],
                    "the Device scope under the Vulkan memory model",
                )?;
            }
            _ if !cx.vulkan => {}
            Scope::CrossDevice => return Err(self.must(n, "not be CrossDevice in Vulkan").vuid("None-04638")),
            Scope::Subgroup if !cx.vulkan_since(1) => self
                .require(
                    &[
                        Capability::SubgroupBallotKHR,
                        Capability::SubgroupVoteKHR,
                        Capability::GroupNonUniformPartitionedNV,
                    ],
                    "the Subgroup memory scope",
                )
                .map_err(|fault| fault.vuid("SubgroupVoteKHR-07951"))?,
            Scope::ShaderCallKHR => only_in(Stages::RAY_TRACING, "None-04640")?,
            Scope::Workgroup => {
                only_in(Stages::WORKGROUPS.or(Stages::CONTROL), "None-07321")?;
                if cx.memory_model == MemoryModel::GLSL450 {
                    only_in(Stages::WORKGROUPS, "ExecutionModel-07320")?;
                }
            }
            _ => {}
        }
        Ok(Some(scope))
    }

    /// Checks a memory scope and the semantics that go with it.
    pub fn ordering(&self, scope: usize, n: usize) -> Check {
        let scope = self.memory_scope(scope)?;
        let (cx, op, Some(value)) = (self.cx, self.op, self.known(n)?.map(Semantics)) else { return Ok(()) };
        if value.contains(Semantics::UniformMemory) {
            self.require(&[Capability::Shader], "the UniformMemory semantics")?;
        }
        if value.intersects(
            Semantics::OutputMemory | Semantics::MakeAvailable | Semantics::MakeVisible | Semantics::Volatile,
        ) {
            cx.require(&[Capability::VulkanMemoryModel], format_args!("the semantics {value}"))?;
        }
        let (is_ordered, names_memory) = (value.intersects(ORDERS), value.intersects(VULKAN_MEMORY));
        let (is_sequential, is_store) =
            (value.contains(Semantics::SequentiallyConsistent), matches!(op, Op::AtomicStore | Op::AtomicFlagClear));
        #[rustfmt::skip]
        let faults = [
            ((value.0 & ORDERS.0).count_ones() > 1, "have at most one memory order", "MemorySemantics-10865"),
            (is_sequential && (cx.vulkan || cx.memory_model == MemoryModel::Vulkan), "not be SequentiallyConsistent",
                "MemorySemantics-10866"),
            (is_store && value.intersects(ACQUIRES) && (cx.vulkan || op == Op::AtomicFlagClear), "not acquire",
                "MemorySemantics-10867"),
            (cx.vulkan && op == Op::AtomicLoad && value.intersects(RELEASES), "not release", "MemorySemantics-10868"),
            (cx.vulkan && op == Op::MemoryBarrier && !is_ordered, "acquire or release", "MemorySemantics-10869"),
            (cx.vulkan && is_ordered && !names_memory, "name the memory that it orders", "MemorySemantics-10870"),
            (cx.vulkan && names_memory && !is_ordered, "acquire or release, as it names memory",
                "MemorySemantics-10871"),
            (value.contains(Semantics::MakeAvailable) && !value.intersects(RELEASES),
                "release, as it has MakeAvailable", "MemorySemantics-10872"),
            (value.contains(Semantics::MakeVisible) && !value.intersects(ACQUIRES), "acquire, as it has MakeVisible",
                "MemorySemantics-10873"),
            (value.contains(Semantics::Volatile) && op.class() == Class::Barrier, "not be Volatile",
                "MemorySemantics-10874"),
            (is_ordered && scope == Some(Scope::Invocation), "be relaxed, as the scope is Invocation", "None-04641"),
        ];
        self.first_fault(n, value, &faults)
    }

    /// Checks the semantics of a failed compare-and-exchange, operand `n`, against those of success before it.
    pub fn unequal_semantics(&self, n: usize) -> Check {
        let value = |n| self.int_value(n).map(|value| Semantics(value as u32));
        let (Some(equal), Some(unequal)) = (value(n - 1), value(n)) else { return Ok(()) };
        let adds = |bits: Semantics| unequal.0 & bits.0 & !equal.0 != 0;
        let is_stronger = adds(Semantics::SequentiallyConsistent)
            || (unequal.intersects(ACQUIRES) && !equal.intersects(ACQUIRES | Semantics::SequentiallyConsistent));
        #[rustfmt::skip]
        let faults = [
            (unequal.intersects(RELEASES), "not release", "UnequalMemorySemantics-10875"),
            (is_stronger, "not be stronger than Equal", "UnequalMemorySemantics-10876"),
            (self.cx.vulkan && adds(VULKAN_MEMORY), "name no memory that Equal does not",
                "UnequalMemorySemantics-10877"),
            (self.cx.vulkan && adds(Semantics::MakeVisible), "have MakeVisible only if Equal has",
                "UnequalMemorySemantics-10878"),
            ((equal.0 ^ unequal.0) & Semantics::Volatile.0 != 0, "be Volatile exactly if Equal is",
                "UnequalMemorySemantics-10879"),
        ];
        self.first_fault(n, unequal, &faults)
    }

    fn first_fault(&self, n: usize, value: Semantics, faults: &[(bool, &str, &str)]) -> Check {
        let Some((_, demand, vuid)) = faults.iter().find(|fault| fault.0) else { return Ok(()) };
        fail!("{} must {demand}, but is {value}", self.title(n); see(self.def(n), "defined here"), vuid(vuid))
    }
}
