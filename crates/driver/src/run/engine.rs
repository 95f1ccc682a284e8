//! Which engine runs a pipeline.

use std::sync::{Arc, Once};

use spirkit_cpu::{Engine, Kernel, Stages};
use spirkit_interp::{CheckOptions, Clamps};
use spirkit_ir::Shader;
use spirkit_raster::{Program, Stage};
use spirkit_spirv::Diagnostic;

use super::Lost;
use super::executor::lose;
use crate::graphics::pipeline::Graphics;
use crate::object::Object;
use crate::pipeline::{Pipeline, ShaderStage};
use crate::{Options, output};

pub struct Compiled {
    pub kernel: Kernel,
    /// Whether the options pick its pipeline for checking and dumping.
    pub selected: bool,
}

impl Compiled {
    pub fn new(pipeline: &Object<Pipeline>, options: &Options) -> Result<Self, Diagnostic> {
        let shader = Arc::new(pipeline.lift()?);
        let selected = is_selected(pipeline, pipeline.first_stage(), &shader, options);
        let engine = engine(pipeline.first_stage(), selected, options);
        Ok(Self { kernel: Kernel::new(&engine, shader, pipeline.kernel_options)?, selected })
    }
}

pub struct CompiledStages {
    pub program: Arc<Program>,
    pub stages: Stages,
    pub selected: bool,
}

impl CompiledStages {
    pub fn of<'a>(pipeline: &Object<Pipeline>, graphics: &'a Graphics, options: &Options) -> Result<&'a Self, Lost> {
        if let Some(compiled) = graphics.compiled.get() {
            return Ok(compiled);
        }
        let (first, last) = (pipeline.first_stage(), pipeline.last_stage());
        let lift = |stage: &ShaderStage| stage.lift().map_err(|why| lose(pipeline, stage, why));
        let (vertex, fragment) = (lift(first)?, pipeline.stages.get(1).map(lift).transpose()?);
        let selected = is_selected(pipeline, first, &vertex, options)
            || fragment.as_ref().is_some_and(|shader| is_selected(pipeline, last, shader, options));
        let stages = Stages::new([first, last].map(|stage| engine(stage, selected, options)), options.profile);
        let program = Program::new(vertex, fragment, pipeline.kernel_options, Box::new(stages.clone()))
            .map_err(|(stage, why)| lose(pipeline, if stage == Stage::Vertex { first } else { last }, *why))?;
        Ok(graphics.compiled.get_or_init(|| Self { program: program.into(), stages, selected }))
    }
}

fn engine(stage: &ShaderStage, selected: bool, options: &Options) -> Engine {
    if options.check && selected {
        let mut check = CheckOptions::default();
        (check.levels, check.footprints) = (options.levels, true);
        (check.accepted, check.coverage) = (options.accepted.clone(), options.coverage);
        (check.portability, check.recalls_findings) = (options.portability, !options.is_testing);
        check.clamps = Clamps::of(&stage.code.module);
        if options.timeout.is_some() {
            check.workgroup_time_limit = None;
        }
        Engine::Checker(check)
    } else if options.interpret {
        Engine::Interpreter
    } else {
        fastest()
    }
}

fn is_selected(pipeline: &Object<Pipeline>, stage: &ShaderStage, shader: &Shader, options: &Options) -> bool {
    if !options.has_summary() {
        return false;
    }
    let (name, module) = (pipeline.name(), stage.code.label());
    let mut names = vec![&*name, &stage.entry];
    names.extend(module.as_deref());
    names.extend(shader.sources.iter().map(|(_, file)| file.name.as_str()));
    options.selects(&names)
}

fn fastest() -> Engine {
    static SAID: Once = Once::new();
    let (engine, note) = Engine::fastest();
    if let Some(note) = note {
        SAID.call_once(|| output::note(format!("spirkit: note: {note}")));
    }
    engine
}
