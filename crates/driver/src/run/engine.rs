//! Which engine runs a pipeline.

use std::sync::{Arc, Once};

use spirkit_interp::{CheckOptions, Checker, Clamps, Interpreter};
use spirkit_ir::Shader;
use spirkit_jit::Jit;
use spirkit_runtime::Bindings;
use spirkit_spirv::Diagnostic;

use crate::object::Object;
use crate::pipeline::Pipeline;
use crate::{Options, output};

pub struct Engine {
    pub shader: Arc<Shader>,
    pub runner: Runner,
    /// Whether the options pick its pipeline for checking and dumping.
    pub selected: bool,
}

pub enum Runner {
    Jit(Jit),
    Interpreter(Interpreter),
    Checker(Checker),
}

impl Engine {
    pub fn new(pipeline: &Object<Pipeline>, options: &Options) -> Result<Self, Diagnostic> {
        let (shader, kernel_options) = (Arc::new(pipeline.lift()?), pipeline.kernel_options);
        let selected = options.has_summary() && is_selected(pipeline, &shader, options);
        let runner = if options.check && selected {
            let mut check = CheckOptions::default();
            (check.levels, check.footprints) = (options.levels, true);
            check.clamps = Clamps::of(&pipeline.code.module);
            if options.timeout.is_some() {
                check.workgroup_time_limit = None;
            }
            Runner::Checker(Checker::new(shader.clone(), kernel_options, check)?)
        } else if options.interpret || !has_jit() {
            Runner::Interpreter(Interpreter::new(shader.clone(), kernel_options)?)
        } else {
            Runner::Jit(Jit::new(shader.clone(), kernel_options)?)
        };
        Ok(Self { shader, runner, selected })
    }

    /// Does now what the dispatch would have to, so that it does not count as running time.
    pub fn compile(&self, bindings: &Bindings) -> Result<(), Diagnostic> {
        match &self.runner {
            Runner::Jit(jit) => jit.compile(bindings),
            Runner::Interpreter(_) | Runner::Checker(_) => Ok(()),
        }
    }
}

fn is_selected(pipeline: &Object<Pipeline>, shader: &Shader, options: &Options) -> bool {
    let (name, module) = (pipeline.name(), pipeline.code.label());
    let mut names = vec![&*name, &pipeline.entry];
    names.extend(module.as_deref());
    names.extend(shader.sources.iter().map(|(_, file)| file.name.as_str()));
    options.selects(&names)
}

fn has_jit() -> bool {
    static SAID: Once = Once::new();
    let supported = spirkit_jit::is_supported();
    if !supported {
        SAID.call_once(|| output::note("spirkit: note: the JIT has no target for this CPU, so the interpreter runs"));
    }
    supported
}
