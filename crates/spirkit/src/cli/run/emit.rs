//! `--emit`.

use spirkit_cpu::{Cpu, Engine, JitStage};
use spirkit_job::{Error, Job};

use super::own_stage;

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
            Self::Ir => return job.commands.iter().map(|it| Ok(own_stage(it).lift()?.to_string())).collect(),
            Self::Kernel => JitStage::Kernel,
            Self::Lanes => JitStage::Lanes,
            Self::Asm => JitStage::Asm,
        };
        Cpu::new(Engine::Jit, None).emit(job, stage)
    }
}
