//! The stages of compilation, in order.

use std::io::Write;

use spirkit_ir::{Shader, UNSUPPORTED, with_stack};
use spirkit_runtime::Dispatch;
use spirkit_spirv::Diagnostic;

use crate::analysis::{Chosen, Gang, Polling};
use crate::code::Code;
use crate::context::ContextLayout;
use crate::kernel::{Effort, Kernel, Parameter};
use crate::lanes::Function;
use crate::resources::Variant;
use crate::run::Program;
use crate::target::{InstructionSet, MachineCode};
use crate::vectorize::{Vectorized, vectorize};
use crate::versions::Assume;
use crate::{flatten, passes};

type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// A form that a shader takes on its way to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Kernel,
    Lanes,
    Asm,
}

#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub shader: &'a Shader,
    pub variant: &'a Variant,
    pub dispatch: &'a Dispatch<'a>,
    pub assume: &'a Assume,
    /// One of the rivals of a program that assumed the same, in place of the gang with the best estimate.
    pub rival: Option<Gang>,
    pub subgroup_size: u32,
    pub instruction_set: InstructionSet,
}

impl Pipeline<'_> {
    pub fn compile(self) -> Result<Program> {
        with_stack(self.shader.nesting(), || {
            let (kernel, parameters) = self.kernel()?;
            let (Chosen { gang, rivals, .. }, Vectorized { function, sites, loops }) = self.lanes(&kernel)?;
            let code = Code::new(&self.machine_code(&function)?)
                .map_err(|error| Diagnostic::error(format!("cannot map the generated code: {error}")))?;
            name_for_perf(&code, &self.shader.entry.name);
            let layout = ContextLayout::new(&kernel.tables);
            let assumed = parameters.iter().map(|parameter| kernel.tables.assumed.get(parameter).copied()).collect();
            Ok(Program { parameters, assumed, code, gang, rivals, layout, slots: kernel.tables.slots, sites, loops })
        })
    }

    pub fn emit(self, stage: Stage) -> Result<String> {
        with_stack(self.shader.nesting(), || {
            let (kernel, _) = self.kernel()?;
            if stage == Stage::Kernel {
                return Ok(kernel.to_string());
            }
            let (Chosen { gang, .. }, Vectorized { function, .. }) = self.lanes(&kernel)?;
            let text = match stage {
                Stage::Asm => self.instruction_set.disassemble(&self.machine_code(&function)?),
                Stage::Kernel | Stage::Lanes => function.to_string(),
            };
            let (set, lanes, width) = (self.instruction_set, gang.lanes(), gang.machine.lanes);
            Ok(format!("; {set}: gangs of {lanes} lanes, in vectors of {width}\n{text}"))
        })
    }

    fn kernel(self) -> Result<(Kernel, Vec<Parameter>)> {
        let mut kernel = flatten::flatten(self.shader, self.variant, self.subgroup_size)?;
        let (parameters, tables) = (kernel.parameters(), &mut kernel.tables);
        for (_, &parameter) in parameters.iter().enumerate().filter(|&(nth, _)| self.assume.includes(nth)) {
            tables.assumed.insert(parameter, parameter.read(&tables.slots, self.dispatch));
        }
        tables.effort = if let Assume::Nothing = self.assume { Effort::Quick } else { Effort::Thorough };
        Ok((passes::optimise(kernel), parameters))
    }

    fn lanes(self, kernel: &Kernel) -> Result<(Chosen, Vectorized)> {
        let polling = Polling::of(kernel);
        let chosen = match self.rival {
            Some(rival) => Chosen::alone(kernel, rival),
            None => Gang::choose(kernel, &polling, self.instruction_set.machines()),
        };
        let vectorized = vectorize(kernel, chosen.gang, &chosen.shapes, &polling).map_err(|what| refusal(&what))?;
        Ok((chosen, vectorized))
    }

    fn machine_code(self, function: &Function) -> Result<MachineCode> {
        self.instruction_set.generate(function).ok_or_else(|| refusal("more code than a branch can span"))
    }
}

fn refusal(what: &str) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(format!("a shader with {what} is not supported")).with_code(UNSUPPORTED))
}

/// Tells `perf` the code's name, if `SPIRKIT_PERF_MAP` is set. A profile is no reason to fail, so errors are dropped.
fn name_for_perf(code: &Code, entry: &str) {
    if std::env::var_os("SPIRKIT_PERF_MAP").is_some_and(|value| !value.is_empty() && value != "0") {
        let (range, path) = (code.addresses(), format!("/tmp/perf-{}.map", std::process::id()));
        let line =
            format!("{:x} {:x} spirkit:{}@{:x}\n", range.start, range.len(), entry.escape_default(), range.start);
        _ = std::fs::File::options()
            .append(true)
            .create(true)
            .open(path)
            .and_then(|mut file| file.write_all(line.as_bytes()));
    }
}
