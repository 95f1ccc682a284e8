//! Sees that nothing which the module asks of its floats is lost in silence.
//!
//! Only Vulkan GLSL can repeat a float control. Elsewhere one that changes ordinary results is refused, and one that
//! asks for IEEE 754's own behaviour gets a warning, as does `NoContraction` in WGSL.

use spirkit_ir::{Op, Pure, ScalarKind, Shader};
use spirkit_spirv::{Capability, ExecutionMode};

use crate::Language;
use crate::program::{Program, Result, refuse};

pub struct Control {
    pub mode: ExecutionMode,
    pub capability: Capability,
    /// The width of the floats that it applies to.
    pub bits: u32,
}

/// Each mode, its capability, and whether it departs from IEEE 754's defaults.
const MODES: [(ExecutionMode, Capability, bool); 5] = [
    (ExecutionMode::DenormFlushToZero, Capability::DenormFlushToZero, true),
    (ExecutionMode::RoundingModeRTZ, Capability::RoundingModeRTZ, true),
    (ExecutionMode::DenormPreserve, Capability::DenormPreserve, false),
    (ExecutionMode::RoundingModeRTE, Capability::RoundingModeRTE, false),
    (ExecutionMode::SignedZeroInfNanPreserve, Capability::SignedZeroInfNanPreserve, false),
];

pub fn controls(shader: &Shader) -> Vec<Control> {
    let mut modes: Vec<_> =
        shader.entry.modes.iter().filter_map(|(mode, values)| Some((*mode, *values.first()?))).collect();
    for (mode, bits) in shader.entry.float_modes.0.into_iter().zip([16, 32, 64]) {
        modes.extend(mode.flush_denormals.then_some((ExecutionMode::DenormFlushToZero, bits)));
        modes.extend(mode.round_toward_zero.then_some((ExecutionMode::RoundingModeRTZ, bits)));
    }
    let control =
        |(mode, bits)| MODES.iter().find(|row| row.0 == mode).map(|row| Control { mode, capability: row.1, bits });
    modes.into_iter().filter_map(control).collect()
}

pub fn run(program: &mut Program) -> Result<()> {
    if program.options.is_vulkan() {
        return Ok(());
    }
    for Control { mode, bits, .. } in controls(&program.shader) {
        let computation = program.insts().find(|(function, inst)| {
            let mut scalars = inst
                .args
                .iter()
                .chain(&inst.results)
                .filter_map(|&it| program.shader.types[function.values[it].ty].scalar());
            matches!(inst.op, Op::Pure(op) if op != Pure::Bitcast)
                && scalars.any(|scalar| scalar.kind == ScalarKind::Float && u32::from(scalar.bits) == bits)
        });
        let Some(origin) = computation.map(|(_, inst)| inst.origin) else { continue };
        let what = format!("{mode} for {bits}-bit floats");
        if MODES.iter().any(|&(known, _, departs)| known == mode && departs) {
            return refuse(what, origin);
        }
        program.warn(format!("does not promise {what}"), origin);
    }
    let precise = program.insts().find(|(_, inst)| inst.precise).map(|(_, inst)| inst.origin);
    if let Some(origin) = precise.filter(|_| program.options.language == Language::Wgsl) {
        program.warn("may fuse or reorder this operation, which the module forbids", origin);
    }
    Ok(())
}
