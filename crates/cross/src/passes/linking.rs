//! Makes the stages of a program agree with one another.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirkit_ir::{Binding, Decorations, Global, GlobalId, Scalar, Shader, Space};
use spirkit_spirv::{Decoration, ExecutionMode, ExecutionModel};

use super::slots::Claims;
use super::varyings;
use crate::emit::{Emit, variable};

const INTERPOLATIONS: [Decoration; 4] =
    [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample];

/// What the stages that have been translated ask of the rest. The fragment stage comes first, and then
/// the others in the order that they run.
#[derive(Default)]
pub struct Program {
    stages: Vec<ExecutionModel>,
    pub claims: Claims,
    /// The fragment stage's inputs, by location.
    inputs: BTreeMap<u32, Input>,
    /// For a target where names belong to the whole program, whose each is.
    pub names: FxHashMap<String, (ExecutionModel, Binding)>,
    /// How the control stage says to tessellate.
    pub tessellation: Vec<ExecutionMode>,
}

struct Input {
    name: Option<String>,
    scalar: Scalar,
    lanes: u32,
    decorations: Decorations,
}

impl Program {
    pub fn new(stages: Vec<ExecutionModel>) -> Self {
        Self { stages, ..Self::default() }
    }

    pub fn has(&self, stage: ExecutionModel) -> bool {
        self.stages.contains(&stage)
    }

    /// Whether a stage's positions go on to the rasteriser.
    pub fn places_vertices(&self, stage: ExecutionModel) -> bool {
        use ExecutionModel as Stage;
        let last_first = [Stage::MeshEXT, Stage::Geometry, Stage::TessellationEvaluation, Stage::Vertex];
        last_first.into_iter().find(|&it| self.has(it)) == Some(stage)
    }

    /// Whether the other stages, if any, are translated apart from this one.
    pub fn is_alone(&self) -> bool {
        self.stages.len() == 1
    }
}

/// The variables with locations, which must have been [flattened](varyings::flatten).
fn located(shader: &Shader, space: Space) -> BTreeMap<u32, GlobalId> {
    let globals = shader.globals.handles().filter(|&global| shader.space(global) == Some(space));
    globals.filter_map(|it| Some((shader.globals[it].decorations.value(Decoration::Location)?, it))).collect()
}

/// Where a vertex stage feeds a fragment stage, makes the outputs of one exactly the inputs of the other. Vulkan lets
/// them differ in number, width and interpolation, and other APIs do not.
pub fn match_varyings(shader: &mut Shader, program: &mut Program) {
    if program.stages != [ExecutionModel::Fragment, ExecutionModel::Vertex] {
        return;
    }
    if shader.entry.stage == ExecutionModel::Fragment {
        for (location, global) in located(shader, Space::Input) {
            let Global { name, ty, mut decorations, .. } = shader.globals[global].clone();
            let components = shader.pointee_type(ty).and_then(|(_, ty)| shader.types[ty].components());
            let Some((scalar, lanes)) = components else { continue };
            decorations.0.retain(|(it, _)| *it == Decoration::Location || INTERPOLATIONS.contains(it));
            program.inputs.insert(location, Input { name, scalar, lanes: lanes.into(), decorations });
            shader.globals[global].used = true;
        }
        return;
    }
    let mut outputs = located(shader, Space::Output);
    let mut missing = Vec::new();
    for (location, input) in &program.inputs {
        let ty = shader.numeric(input.scalar, input.lanes);
        match outputs.get(location) {
            Some(&output) if shader.pointee_type(shader.globals[output].ty) == Some((Space::Output, ty)) => {
                shader.globals[output].decorations.0.retain(|(it, _)| *it == Decoration::Invariant);
                shader.globals[output].decorations.0.extend(input.decorations.0.iter().cloned());
                outputs.remove(location);
            }
            other => missing.push((input, ty, other.copied())),
        }
    }
    let unfit: Vec<_> = outputs.into_values().collect();
    let twins = varyings::privatize(shader, &unfit);
    for (input, ty, old) in missing {
        let (pointer, origin) = (shader.pointer(Space::Output, ty), Default::default());
        let decorations = input.decorations.clone();
        let global = shader.globals.push(Global { decorations, ..variable(input.name.clone(), pointer, origin) });
        varyings::connect(shader, Space::Output, |editor| {
            let mut value = editor.zero(ty);
            if let Some(old) = old {
                let twin = editor.global(twins[&old]);
                let written = editor.load(twin);
                let count = editor.shader.lanes(editor.ty(written)).min(input.lanes);
                let mut parts = vec![editor.first(written, count as u8)];
                parts[0] = editor.convert(parts[0], input.scalar);
                parts.extend((count..input.lanes).map(|_| editor.literal(input.scalar, 0)));
                value = editor.join(&parts);
            }
            let output = editor.global(global);
            editor.store(output, value);
        });
    }
    varyings::remove(shader, &unfit);
}
