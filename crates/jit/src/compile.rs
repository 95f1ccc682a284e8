//! The stages of compilation, in order.

use std::io::Write;

use spirkit_ir::{Shader, UNSUPPORTED, with_stack};
use spirkit_spirv::Diagnostic;

use crate::analysis::{Gang, Polling};
use crate::context::ContextLayout;
use crate::kernel::Kernel;
use crate::resources::Variant;
use crate::run::{Code, Program};
use crate::vectorize::{Vectorized, vectorize};
use crate::{Stage, flatten, passes, x86};

type Result<T> = std::result::Result<T, Box<Diagnostic>>;

#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub shader: &'a Shader,
    pub variant: &'a Variant,
    pub subgroup_size: u32,
}

impl Pipeline<'_> {
    pub fn compile(self) -> Result<Program> {
        with_stack(self.shader.nesting(), || {
            let kernel = self.kernel()?;
            let (gang, Vectorized { function, sites, loops }) = lanes(&kernel)?;
            let machine_code = x86::generate(&function);
            let code = Code::new(&machine_code)
                .map_err(|error| Diagnostic::error(format!("cannot map the generated code: {error}")))?;
            name_for_perf(&code, &self.shader.entry.name);
            let layout = ContextLayout::new(&kernel.tables);
            Ok(Program { variant: self.variant.clone(), code, gang, layout, slots: kernel.tables.slots, sites, loops })
        })
    }

    pub fn emit(self, stage: Stage) -> Result<String> {
        with_stack(self.shader.nesting(), || {
            let kernel = self.kernel()?;
            if stage == Stage::Kernel {
                return Ok(kernel.to_string());
            }
            let (gang, Vectorized { function, .. }) = lanes(&kernel)?;
            let text =
                if stage == Stage::Lanes { function.to_string() } else { x86::generate(&function).disassemble() };
            Ok(format!("; gangs of {} lanes\n{text}", gang.lanes()))
        })
    }

    fn kernel(self) -> Result<Kernel> {
        flatten::flatten(self.shader, self.variant, self.subgroup_size).map(passes::optimise)
    }
}

fn lanes(kernel: &Kernel) -> Result<(Gang, Vectorized)> {
    let polling = Polling::of(kernel);
    let (gang, shapes) = Gang::choose(kernel, &polling);
    let refusal = |what| Diagnostic::error(format!("a shader with {what} is not supported")).with_code(UNSUPPORTED);
    Ok((gang, vectorize(kernel, gang, &shapes, &polling).map_err(refusal)?))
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
