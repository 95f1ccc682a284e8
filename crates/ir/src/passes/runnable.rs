//! Refuses what can be translated but not run.

use spirkit_spirv::limits::MAX_WORKGROUP_INVOCATIONS;
use spirkit_spirv::{Dim, ExecutionModel};

use crate::error::{Locate, Result, malformed, unsupported};
use crate::types::SMALLEST_SUBGROUP;
use crate::{Function, Inst, Op, Shader, Type};

const LARGEST_SUBGROUP: u32 = 64;

pub(super) fn check_entry(shader: &Shader, subgroup_size: u32) -> Result {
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
    Ok(())
}

pub(super) fn check_instructions(shader: &Shader) -> Result {
    for (_, function) in shader.functions.iter() {
        for inst in function.live_insts().map(|inst| &function.insts[inst]) {
            check_inst(shader, function, inst).at(inst.origin)?;
        }
    }
    Ok(())
}

fn check_inst(shader: &Shader, function: &Function, inst: &Inst) -> Result {
    let operand = inst.args.first().map(|&arg| &shader.types[function.values[arg].ty]);
    let what = match (&inst.op, operand) {
        (Op::Graphics(_), _) => inst.op.name(),
        (Op::Image(_), Some(Type::Image(image))) if image.dim == Dim::SubpassData => "a subpass input".into(),
        _ => return Ok(()),
    };
    Err(unsupported(format_args!("{what} in a compute shader")))
}
