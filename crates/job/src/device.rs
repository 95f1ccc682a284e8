//! What runs a job, and what comes back.

use std::ops::{Index, RangeInclusive};
use std::time::Duration;

use spirkit_spirv::Diagnostic;

use crate::{Error, Job, MemoryId, Place};

/// An engine on the CPU, or a Vulkan driver.
pub trait Device: Send + Sync {
    /// As `--device` spells it.
    fn name(&self) -> String;

    /// Whether its floats are spirkit's own, bit for bit.
    fn is_exact(&self) -> bool;

    /// The least and the greatest that a job may ask for.
    fn subgroup_sizes(&self) -> RangeInclusive<u32>;

    /// Whether a Vulkan feature, property or extension is turned on, under the specification's name for it, such as
    /// `shaderInt64`, `vote` or `VK_KHR_8bit_storage`. `None` where the device cannot say.
    fn offers(&self, _name: &str) -> Option<bool> {
        None
    }

    /// Compiles the shader and fills the device's memory.
    fn prepare<'a>(&'a self, job: &'a Job) -> Result<Box<dyn Prepared + 'a>, Error>;

    /// Prepares, dispatches once and reads the memory back.
    fn run(&self, job: &Job) -> Result<Outcome, Error> {
        let mut prepared = self.prepare(job)?;
        Ok(Outcome { report: prepared.dispatch()?, contents: prepared.read()? })
    }
}

/// A job on a device.
pub trait Prepared {
    /// From the module to code that is ready to run.
    fn compile_time(&self) -> Duration;

    /// Runs on the memory as the last dispatch left it. One that passes the job's timeout has a `hang` finding.
    fn dispatch(&mut self) -> Result<Report, Error>;

    /// Puts the job's own contents back.
    fn restore(&mut self) -> Result<(), Error>;

    fn read(&mut self) -> Result<Contents, Error>;
}

/// What one dispatch has to say.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub time: Duration,
    /// The text of each `debugPrintf`.
    pub printed: Vec<String>,
    pub findings: Vec<Diagnostic>,
    /// From the checker: what it looked at.
    pub summary: Option<String>,
}

impl Report {
    const HANG: &str = "hang";

    /// The finding for a dispatch that was stopped at its time limit.
    pub fn hang(limit: Duration) -> Diagnostic {
        Diagnostic::error(format!("the dispatch was still running after {} s", limit.as_secs_f64()))
            .with_code(Self::HANG)
            .with_help("if it only needs longer, raise `--timeout`")
    }

    /// Whether the dispatch was cut short, so that its results mean nothing.
    pub fn hung(&self) -> bool {
        self.findings.iter().any(|finding| finding.code.as_deref() == Some(Self::HANG))
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Diagnostic::is_error)
    }
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub report: Report,
    pub contents: Contents,
}

/// A job's memories as a device holds them, in the job's order. Indexing by [`MemoryId`] gives the bytes.
#[derive(Clone, Debug)]
pub struct Contents(pub Vec<Stored>);

#[derive(Clone, Debug)]
pub struct Stored {
    pub bytes: Vec<u8>,
    /// Of the first byte, for a buffer that is the target of an [`Address`](crate::Address).
    pub address: Option<u64>,
    /// False where the device cannot read it back, and `bytes` are the job's own.
    pub known: bool,
}

impl Contents {
    /// What one of this device's addresses points at. The end of a buffer counts as part of it.
    pub fn place_of(&self, address: u64) -> Option<Place> {
        let inside = self.0.iter().enumerate().filter_map(|(index, stored)| {
            let offset = address.checked_sub(stored.address?).filter(|&offset| offset <= stored.bytes.len() as u64)?;
            Some(Place { memory: MemoryId::from_index(index), offset })
        });
        inside.min_by_key(|place| place.offset)
    }
}

impl Index<MemoryId> for Contents {
    type Output = [u8];

    fn index(&self, memory: MemoryId) -> &[u8] {
        &self.0[memory.index()].bytes
    }
}
