//! Which engine runs a pipeline.

use std::sync::{Arc, Once};

use spirkit_cpu::{Engine, Kernel};
use spirkit_interp::{CheckOptions, Clamps};
use spirkit_ir::Shader;
use spirkit_spirv::Diagnostic;

use crate::object::Object;
use crate::pipeline::Pipeline;
use crate::{Options, output};

pub struct Compiled {
    pub kernel: Kernel,
    /// Whether the options pick its pipeline for checking and dumping.
    pub selected: bool,
}

impl Compiled {
    pub fn new(pipeline: &Object<Pipeline>, options: &Options) -> Result<Self, Diagnostic> {
        let shader = Arc::new(pipeline.lift()?);
        let selected = options.has_summary() && is_selected(pipeline, &shader, options);
        let engine = if options.check && selected {
            let mut check = CheckOptions::default();
            (check.levels, check.footprints) = (options.levels, true);
            (check.accepted, check.coverage) = (options.accepted.clone(), options.coverage);
            check.portability = options.portability;
            check.clamps = Clamps::of(&pipeline.code.module);
            if options.timeout.is_some() {
                check.workgroup_time_limit = None;
            }
            Engine::Checker(check)
        } else if options.interpret {
            Engine::Interpreter
        } else {
            fastest()
        };
        Ok(Self { kernel: Kernel::new(&engine, shader, pipeline.kernel_options)?, selected })
    }
}

fn is_selected(pipeline: &Object<Pipeline>, shader: &Shader, options: &Options) -> bool {
    let (name, module) = (pipeline.name(), pipeline.code.label());
    let mut names = vec![&*name, &pipeline.entry];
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
