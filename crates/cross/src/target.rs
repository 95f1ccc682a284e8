//! What the targets' lists of passes have in common at their ends.

use rustc_hash::FxHashSet;
use spirkit_ir::transform::dead_code;
use spirkit_ir::{GlobalId, Origin, Scalar, Shader, Space};
use spirkit_spirv::{ExecutionModel, Module};

use crate::passes::linking::Program;
use crate::passes::slots::{Allocator, Numbering, Provenances};
use crate::passes::{Passes, loops};
use crate::print::{self, Dialect};
use crate::refusal::{Result, Warnings, refuse};
use crate::tree::Trees;
use crate::{Options, Resource, Translation};

/// What one stage's translation has beside its shader.
pub struct Context<'a> {
    /// What the shader was lifted from, unless it was written as IR.
    pub module: Option<&'a Module>,
    pub options: &'a Options,
    pub warnings: Warnings,
    pub program: &'a mut Program,
    pub provenances: Provenances,
}

impl<'a> Context<'a> {
    pub fn new(module: Option<&'a Module>, options: &'a Options, program: &'a mut Program) -> Self {
        Self { module, options, warnings: Warnings::default(), program, provenances: Provenances::default() }
    }

    /// Removes the globals that are no longer needed, and gives the resources their slots.
    ///
    /// What the entry point never uses is part of its interface, but no reason to refuse it.
    pub fn place_resources(
        &mut self,
        shader: &mut Shader,
        dialect: &dyn Dialect,
        numbering: &Numbering,
    ) -> Result<Vec<(GlobalId, Resource)>> {
        shader.pass(dead_code::run)?;
        shader.note_used_globals();
        let is_interface = |global: GlobalId| {
            shader.globals[global].built_in.is_none()
                && !matches!(shader.space(global), Some(Space::Private | Space::Workgroup))
        };
        let unused = shader.globals.handles().filter(|&global| !shader.globals[global].used);
        let (interface, others): (Vec<_>, Vec<_>) = unused.partition(|&global| is_interface(global));
        let unwanted: FxHashSet<_> =
            print::undeclarable(shader, dialect, &interface).into_iter().chain(others).collect();
        let (mut allocator, mut resources) =
            (Allocator { numbering, remap: &self.options.remap, claims: &mut self.program.claims }, Vec::new());
        shader
            .pass(|shader| allocator.assign(shader, &self.provenances, &unwanted).map(|placed| resources = placed))?;
        Ok(resources)
    }
}

/// For a target whose geometry, tessellation, mesh and ray stages spirkit does not write.
pub fn check_usual_stage(shader: &Shader) -> Result {
    match shader.entry.stage {
        ExecutionModel::GLCompute | ExecutionModel::Vertex | ExecutionModel::Fragment => Ok(()),
        stage => refuse(format!("a {stage} shader"), Origin::default()),
    }
}

pub fn print(shader: &mut Shader, dialect: &dyn Dialect, resources: Vec<(GlobalId, Resource)>) -> Result<Translation> {
    let mut trees = Trees::default();
    shader.pass(|shader| trees = loops::gate_steps(shader, &dialect.syntax()))?;
    // An empty struct is given a member of this type.
    shader.numeric(Scalar::I32, 1);
    let printed = print::run(shader, dialect, trees)?;
    let named =
        |(global, resource): (GlobalId, Resource)| Resource { name: printed.names[&global].clone(), ..resource };
    Ok(Translation {
        resources: resources.into_iter().map(named).collect(),
        source: printed.source,
        entry: printed.entry,
        stage: shader.entry.stage,
        workgroup_size: shader.entry.workgroup_size,
        constants: printed.constants,
        warnings: Vec::new(),
    })
}
