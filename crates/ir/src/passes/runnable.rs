//! Refuses what can be translated but not run.

use spirkit_spirv::limits::MAX_WORKGROUP_INVOCATIONS;
use spirkit_spirv::{Dim, ExecutionModel};

use crate::error::{Locate, Result, malformed, unsupported};
use crate::types::SMALLEST_SUBGROUP;
use crate::{Function, ImageOpKind, ImageOperand, Inst, Op, Shader, Type};

const LARGEST_SUBGROUP: u32 = 64;

pub(super) fn check(shader: &Shader, subgroup_size: u32) -> Result {
    let entry = &shader.entry;
    if entry.stage != ExecutionModel::GLCompute {
        return Err(unsupported(format_args!("running the {} shader `{}`", entry.stage, entry.name)));
    }
    if !subgroup_size.is_power_of_two() || !(SMALLEST_SUBGROUP..=LARGEST_SUBGROUP).contains(&subgroup_size) {
        return Err(unsupported(format_args!("a subgroup size of {subgroup_size}")));
    }
    if entry.workgroup_size.iter().map(|&size| u128::from(size)).product::<u128>() > MAX_WORKGROUP_INVOCATIONS.into() {
        return Err(unsupported(format_args!("a workgroup of over {MAX_WORKGROUP_INVOCATIONS} invocations")));
    }
    if shader.constants.iter().any(|(_, constant)| constant.symbol.is_some()) {
        return Err(malformed("a shader cannot run until its specialisation constants are folded"));
    }
    for (_, function) in shader.functions.iter() {
        for inst in function.live_insts().map(|inst| &function.insts[inst]) {
            check_inst(shader, function, inst).at(inst.origin)?;
        }
    }
    Ok(())
}

fn check_inst(shader: &Shader, function: &Function, inst: &Inst) -> Result {
    let what = match &inst.op {
        Op::Graphics(_) => inst.op.name(),
        Op::Image(op) => {
            let has_level =
                op.operands.iter().any(|operand| matches!(operand, ImageOperand::Lod | ImageOperand::GradX));
            match (op.kind, &shader.types[function.values[inst.args[0]].ty]) {
                (ImageOpKind::QueryLod, _) => inst.op.name(),
                (ImageOpKind::Sample { .. }, _) if !has_level => "sampling with an implicit level of detail".into(),
                (_, Type::Image(image)) if image.dim == Dim::SubpassData => "a subpass input".into(),
                _ => return Ok(()),
            }
        }
        _ => return Ok(()),
    };
    Err(unsupported(format_args!("{what} in a compute shader")))
}
