//! `--emit`.

use spirkit_engines::{self as engines, Compiled};
use spirkit_job::{Cpu, Error, Job};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Stage {
    /// The shader IR, as it is lifted
    Ir,
    /// The JIT's scalar form, inlined and optimised
    Kernel,
    /// The same, vectorised
    Lanes,
    /// Machine code
    Asm,
}

impl Stage {
    pub fn emit(self, job: &Job) -> Result<String, Error> {
        let stage = match self {
            Self::Ir => return Ok(job.lift()?.to_string()),
            Self::Kernel => engines::Stage::Kernel,
            Self::Lanes => engines::Stage::Lanes,
            Self::Asm => engines::Stage::Asm,
        };
        let device = Cpu::new(Compiled, None);
        let loaded = device.load(job)?;
        Ok(loaded.kernel.emit(&loaded.bindings, stage)?)
    }
}
