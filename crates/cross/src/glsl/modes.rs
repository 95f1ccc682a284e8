//! The execution modes, as qualifiers and attributes.

use spirkit_ir::{ConstantId, Symbol};
use spirkit_spirv::{ExecutionMode as Mode, ExecutionModel};

use super::capabilities::{Glsl, Need};
use crate::passes::float_controls::{Control, controls};
use crate::print::Writer;
use crate::print::constants::macro_name;

const DERIVATIVES: Option<Need> = Some(Need::Extension("GL_NV_compute_shader_derivatives"));
const QUADS: Option<Need> = Some(Need::Extension("GL_EXT_shader_quad_control"));

/// Those that are a `layout` on `in`.
#[rustfmt::skip]
const INPUT_MODES: [(Mode, &str, Option<Need>); 11] = [
    (Mode::EarlyFragmentTests, "early_fragment_tests", Some(Need::StorageImages)),
    (Mode::PostDepthCoverage, "post_depth_coverage", Some(Need::Desktop("GL_ARB_post_depth_coverage"))),
    (Mode::PixelInterlockOrderedEXT, "pixel_interlock_ordered", Some(Need::Interlock)),
    (Mode::PixelInterlockUnorderedEXT, "pixel_interlock_unordered", Some(Need::Interlock)),
    (Mode::SampleInterlockOrderedEXT, "sample_interlock_ordered", Some(Need::Interlock)),
    (Mode::SampleInterlockUnorderedEXT, "sample_interlock_unordered", Some(Need::Interlock)),
    (Mode::DerivativeGroupQuadsKHR, "derivative_group_quadsNV", DERIVATIVES),
    (Mode::DerivativeGroupLinearKHR, "derivative_group_linearNV", DERIVATIVES),
    (Mode::QuadDerivativesKHR, "quad_derivatives", QUADS),
    (Mode::RequireFullQuadsKHR, "full_quads", QUADS),
    (Mode::EarlyAndLateFragmentTestsAMD, "early_and_late_fragment_tests_amd", Some(Need::Vulkan("GL_AMD_shader_early_and_late_fragment_tests"))),
];

/// Those that are an attribute of `main`, with their extensions.
const ATTRIBUTES: [(Mode, &str, &str); 2] = [
    (Mode::SubgroupUniformControlFlowKHR, "subgroup_uniform_control_flow", "GL_EXT_subgroup_uniform_control_flow"),
    (Mode::MaximallyReconvergesKHR, "maximally_reconverges", "GL_EXT_maximal_reconvergence"),
];

impl Glsl {
    /// What follows the parameters of `main`.
    pub fn attributes(&self, out: &mut Writer) -> String {
        let mut names = Vec::new();
        for (mode, name, extension) in ATTRIBUTES {
            if out.has_mode(mode) {
                self.need(out, Need::Vulkan(extension));
                names.push(name);
            }
        }
        if names.is_empty() { String::new() } else { format!(" [[{}]]", names.join(", ")) }
    }

    pub fn declare_modes(&self, out: &mut Writer) {
        let [mut qualifiers, outputs] = self.primitive_qualifiers(out);
        if matches!(self.stage, ExecutionModel::GLCompute | ExecutionModel::MeshEXT | ExecutionModel::TaskEXT) {
            qualifiers.extend(self.workgroup_size(out));
        }
        for (mode, name, need) in INPUT_MODES {
            if out.has_mode(mode) {
                if name.starts_with("derivative_group") && self.stage != ExecutionModel::GLCompute {
                    return out.refuse("derivatives in this stage");
                }
                need.into_iter().for_each(|need| self.need(out, need));
                qualifiers.push(name.into());
            }
        }
        let lines = [(qualifiers, "in"), (outputs, "out")].into_iter().filter(|(qualifiers, _)| !qualifiers.is_empty());
        let text: String =
            lines.map(|(qualifiers, word)| format!("layout({}) {word};\n", qualifiers.join(", "))).collect();
        if !text.is_empty() {
            // It comes before any use of `gl_WorkGroupSize`, but after the macros that it names.
            let at = if self.is_vulkan() { 0 } else { out.declarations.len() };
            out.declarations.insert(at, text);
        }
        if self.is_vulkan() {
            declare_float_controls(out);
        }
    }

    fn workgroup_size(&self, out: &mut Writer) -> Vec<String> {
        let (entry, mut qualifiers) = (&out.shader.entry, Vec::new());
        for ((axis, size), symbol) in
            ["x", "y", "z"].into_iter().zip(entry.workgroup_size).zip(entry.symbolic_workgroup_size)
        {
            match symbol.and_then(|constant| parameter_id(out, constant)) {
                Some(id) if self.is_vulkan() => {
                    qualifiers.push(format!("local_size_{axis} = {size}, local_size_{axis}_id = {id}"))
                }
                Some(id) => qualifiers.push(format!("local_size_{axis} = {}", macro_name(id))),
                None if size > 1 || axis == "x" => qualifiers.push(format!("local_size_{axis} = {size}")),
                None => {}
            }
        }
        qualifiers
    }
}

/// GLSL has no words for these, but can spell out any execution mode.
fn declare_float_controls(out: &mut Writer) {
    for Control { mode, capability, bits } in controls(out.shader) {
        out.enable("GL_EXT_spirv_intrinsics");
        let needs = format!("extensions = [\"SPV_KHR_float_controls\"], capabilities = [{}]", capability.0);
        out.declarations.push(format!("spirv_execution_mode({needs}, {}, {bits}); // {mode}", mode.0));
    }
}

fn parameter_id(out: &mut Writer, constant: ConstantId) -> Option<u32> {
    match out.shader.constants[constant].symbol {
        Some(Symbol::Parameter(id)) => Some(id),
        Some(_) => out.refuse("a workgroup size that is computed from specialisation constants"),
        None => None,
    }
}
