//! Sees that nothing which the module asks of its floats is lost in silence.
//!
//! In a target that cannot repeat a float control, one that changes ordinary results is refused, and one that asks for
//! IEEE 754's own behaviour gets a warning.

use spirkit_ir::{Op, Pure, ScalarKind, Shader};
use spirkit_spirv::{Capability, ExecutionMode};

use crate::refusal::{Result, Warnings, refuse};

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
        if mode.flush_denormals {
            modes.push((ExecutionMode::DenormFlushToZero, bits));
        }
        if mode.round_toward_zero {
            modes.push((ExecutionMode::RoundingModeRTZ, bits));
        }
    }
    let control =
        |(mode, bits)| MODES.iter().find(|row| row.0 == mode).map(|row| Control { mode, capability: row.1, bits });
    modes.into_iter().filter_map(control).collect()
}

pub fn run(shader: &Shader, warnings: &mut Warnings) -> Result {
    for Control { mode, bits, .. } in controls(shader) {
        let computation = shader.insts().find(|(function, inst)| {
            let mut scalars =
                inst.args.iter().chain(&inst.results).filter_map(|&it| shader.types[function.values[it].ty].scalar());
            matches!(inst.op, Op::Pure(op) if op != Pure::Bitcast)
                && scalars.any(|scalar| scalar.kind == ScalarKind::Float && u32::from(scalar.bits) == bits)
        });
        let Some(origin) = computation.map(|(_, inst)| inst.origin) else { continue };
        let what = format!("{mode} for {bits}-bit floats");
        if MODES.iter().any(|&(known, _, departs)| known == mode && departs) {
            return refuse(what, origin);
        }
        warnings.add(format!("does not promise {what}"), origin);
    }
    Ok(())
}
