//! Entry points and their workgroup sizes.

use std::fmt;

use spirkit_spirv::{BuiltIn, Decoration, Diagnostic, ExecutionMode, ExecutionModel, Id, Inst, Module, Op};

use crate::types::Types;

/// Each stage's usual file extension, and whether it has workgroups.
const STAGES: &[(ExecutionModel, &str, bool)] = &[
    (ExecutionModel::Vertex, "vert", false),
    (ExecutionModel::TessellationControl, "tesc", false),
    (ExecutionModel::TessellationEvaluation, "tese", false),
    (ExecutionModel::Geometry, "geom", false),
    (ExecutionModel::Fragment, "frag", false),
    (ExecutionModel::GLCompute, "comp", true),
    (ExecutionModel::TaskNV, "task", true),
    (ExecutionModel::TaskEXT, "task", true),
    (ExecutionModel::MeshNV, "mesh", true),
    (ExecutionModel::MeshEXT, "mesh", true),
    (ExecutionModel::RayGenerationKHR, "rgen", false),
    (ExecutionModel::IntersectionKHR, "rint", false),
    (ExecutionModel::AnyHitKHR, "rahit", false),
    (ExecutionModel::ClosestHitKHR, "rchit", false),
    (ExecutionModel::MissKHR, "rmiss", false),
    (ExecutionModel::CallableKHR, "rcall", false),
];

/// A function that a pipeline can start in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name that a pipeline gives.
    pub name: String,
    /// Its stage.
    pub model: ExecutionModel,
    /// For the stages that have workgroups.
    pub workgroup_size: Option<[WorkgroupExtent; 3]>,
}

/// The size of a workgroup along one axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkgroupExtent {
    /// With specialisation constants at their defaults; 0 if the module does not say.
    pub size: u32,
    /// The specialisation constant that sets it.
    pub spec_id: Option<u32>,
}

impl fmt::Display for WorkgroupExtent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.spec_id {
            Some(id) => write!(f, "{} (constant {id})", self.size),
            None => write!(f, "{}", self.size),
        }
    }
}

impl EntryPoint {
    pub(crate) fn extension(&self) -> Option<&'static str> {
        STAGES.iter().find_map(|&(model, extension, _)| (model == self.model).then_some(extension))
    }
}

pub fn choose<'m>(module: &'m Module, name: Option<&str>) -> Result<Option<Inst<'m>>, Diagnostic> {
    let Some(name) = name else { return Ok(module.entry_points().next()) };
    module.entry_points().find(|inst| inst.string(2) == name).map(Some).ok_or_else(|| {
        let names: Vec<_> = module.entry_points().map(|inst| format!("`{}`", inst.string(2))).collect();
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        Diagnostic::error(format!("there is no entry point `{name}`")).with_help(format!("the module has {known}"))
    })
}

pub fn entry_points(types: &Types<'_>) -> Vec<EntryPoint> {
    let module = types.module;
    let of_constant = |id: Id| WorkgroupExtent {
        size: types.value(id).unwrap_or(0) as u32,
        spec_id: module.decoration(id, Decoration::SpecId).map(|it| it.literal()),
    };
    let is_workgroup_size = |id| {
        module.decoration(id, Decoration::BuiltIn).is_some_and(|it| it.value::<BuiltIn>() == BuiltIn::WorkgroupSize)
    };
    // The built-in, where it is a constant, overrides every entry point's mode.
    let (mut built_in, mut modes) = (None, module.id_map());
    for inst in module.globals() {
        match (inst.op(), inst.value(1)) {
            (Op::ExecutionMode, ExecutionMode::LocalSize) => {
                modes.insert(inst.id(0), [2, 3, 4].map(|n| WorkgroupExtent { size: inst.literal(n), spec_id: None }));
            }
            (Op::ExecutionModeId, ExecutionMode::LocalSizeId) => {
                modes.insert(inst.id(0), [2, 3, 4].map(|n| of_constant(inst.id(n))));
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, _) if inst.result().is_some_and(is_workgroup_size) => {
                built_in = Some([0, 1, 2].map(|n| of_constant(inst.id(n))));
            }
            _ => {}
        }
    }
    let describe = |inst: Inst<'_>| {
        let has_workgroups = STAGES.iter().any(|&(model, _, has_workgroups)| model == inst.value(0) && has_workgroups);
        let size = built_in.or(modes.get(inst.id(1)).copied()).unwrap_or_default();
        EntryPoint { name: inst.string(2), model: inst.value(0), workgroup_size: has_workgroups.then_some(size) }
    };
    module.entry_points().map(describe).collect()
}
