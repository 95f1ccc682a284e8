//! Instructions of the fragment, geometry, task and mesh stages.

use spirkit_spirv::{Dim, ExecutionMode, Op, StorageClass};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

fn is_derivative(op: Op) -> bool {
    (Op::DPdx..=Op::FwidthCoarse).contains(&op)
}

#[rustfmt::skip]
fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        op if is_derivative(op) => signature!(Is(F32.or_vector()); Same),
        Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation
        | Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT => signature!(Any;; in Stages::FRAGMENT),
        Op::IsHelperInvocationEXT => signature!(Is(BOOL);; in Stages::FRAGMENT),
        Op::ColorAttachmentReadEXT => signature!(Is(NUMBERS); Type(Op::TypeImage), Is(I32); in Stages::FRAGMENT),
        Op::DepthAttachmentReadEXT => signature!(Is(F32); Is(I32); in Stages::FRAGMENT),
        Op::StencilAttachmentReadEXT => signature!(Is(I32); Is(I32); in Stages::FRAGMENT),
        Op::EmitVertex | Op::EndPrimitive | Op::EmitStreamVertex | Op::EndStreamPrimitive =>
            signature!(Any; Constant(INT); in Stages::GEOMETRY),
        Op::EmitMeshTasksEXT =>
            signature!(Any; Is(U32), Is(U32), Is(U32), Variable(&[StorageClass::TaskPayloadWorkgroupEXT]);
                in Stages::TASK_EXT),
        Op::SetMeshOutputsEXT => signature!(Any; Is(U32), Is(U32); in Stages::MESH_EXT),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        op if is_derivative(op) => |s| s.takes_derivatives(),
        Op::ColorAttachmentReadEXT => |s| {
            s.expect(0, Dim(s.ty(0).operand(1).0) == Dim::TileImageDataEXT, "a TileImageDataEXT image")?;
            s.expect_result(s.result.component().id == s.ty(0).operand(0), "made of the image's sampled type")
        },
        Op::SetMeshOutputsEXT => mesh_outputs,
        Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT => |s| {
            ensure!(s.reach.without_interlock == Stages::NONE, "{} needs an interlock execution mode", s.op;
                help("declare one, such as PixelInterlockOrderedEXT"));
            Ok(())
        },
        _ => return None,
    })
}

fn mesh_outputs(s: &Site<'_>) -> Check {
    let limits = [
        (s.reach.vertex_limit, ExecutionMode::OutputVertices),
        (s.reach.primitive_limit, ExecutionMode::OutputPrimitivesEXT),
    ];
    for (n, (limit, mode)) in limits.into_iter().enumerate() {
        if let Some((count, limit)) = s.int_value(n).zip(limit) {
            s.demand(
                n,
                count <= limit.into(),
                format_args!("be at most {limit}, the entry point's {mode}, but is {count}"),
            )?;
        }
    }
    Ok(())
}

impl Site<'_> {
    /// Demands that invocations run in quads.
    pub fn takes_derivatives(&self) -> Check {
        const GROUPED: Stages = Stages::COMPUTE.or(Stages::TASK_EXT).or(Stages::MESH_EXT);
        self.only_in(GROUPED.or(Stages::FRAGMENT))?;
        // Under NVIDIA's extension alone, invocations that are not grouped get derivatives of zero.
        if self.cx.has_extension("SPV_NV_compute_shader_derivatives")
            && !self.cx.has_extension("SPV_KHR_compute_shader_derivatives")
        {
            return Ok(());
        }
        let ungrouped = self.reach.without_derivative_groups.and(GROUPED);
        ensure!(ungrouped == Stages::NONE,
            "{} takes derivatives, for which a {ungrouped} entry point must group its invocations", self.op;
            see(self.cx.entry_point_of(ungrouped), "this entry point"),
            help("declare the execution mode DerivativeGroupQuadsKHR or DerivativeGroupLinearKHR"));
        Ok(())
    }
}
