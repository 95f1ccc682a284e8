//! What runs a job, and what comes back.

use std::ops::{Index, RangeInclusive};
use std::time::Duration;

use spirkit_runtime::Bytes;
use spirkit_spirv::{Diagnostic, Location};

use crate::{BytePosition, Error, Job, MemoryId};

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

    /// Compiles the shaders and fills the device's memory.
    fn prepare<'a>(&'a self, job: &'a Job) -> Result<Box<dyn Prepared + 'a>, Error>;

    /// Prepares, runs the commands once and reads the memory back.
    fn run(&self, job: &Job) -> Result<Outcome, Error> {
        let mut prepared = self.prepare(job)?;
        Ok(Outcome { report: prepared.run()?, contents: prepared.finish()? })
    }
}

/// A job on a device.
pub trait Prepared {
    /// From the modules to code that is ready to run.
    fn compile_time(&self) -> Duration;

    /// Runs the commands on the memory as the last run left it. One that passes the job's timeout is the last.
    fn run(&mut self) -> Result<RunReport, Error>;

    /// Puts the job's own contents back.
    fn restore(&mut self) -> Result<(), Error>;

    /// The memory as the last run left it.
    fn finish(self: Box<Self>) -> Result<Contents, Error>;
}

/// What a run has to say.
#[derive(Clone, Debug, Default)]
pub struct RunReport {
    pub time: Duration,
    /// The text of each `debugPrintf`.
    pub printed: Vec<String>,
    /// From the tracer: each step, with its instruction.
    pub steps: Vec<(Location, String)>,
    pub findings: Vec<Diagnostic>,
    /// Those of a draw whose locations are in its fragment shader, and not in its vertex shader.
    pub fragment_findings: Vec<Diagnostic>,
    /// Whether a command was cut short, so that the results mean nothing. There is a `hang` finding then.
    pub hung: bool,
}

impl RunReport {
    /// Notes that a dispatch was stopped at `location`: at its time limit or, with none, from outside.
    pub fn hang(&mut self, limit: Option<Duration>, location: Location) {
        let finding = match limit {
            Some(limit) => Diagnostic::error(format!("the dispatch was still running after {} s", limit.as_secs_f64()))
                .with_help("if it only needs longer, raise `--timeout`"),
            None => Diagnostic::error("the dispatch was still running when it was interrupted"),
        };
        self.stop(finding, location);
    }

    /// Notes that the engine itself gave a dispatch up, as the debugger does after a deadlock.
    pub fn give_up(&mut self, location: Location) {
        self.stop(Diagnostic::error("the dispatch was given up, since a loop in it does not end"), location);
    }

    fn stop(&mut self, finding: Diagnostic, location: Location) {
        self.findings.push(finding.with_code("hang").at(location));
        self.hung = true;
    }

    /// Adds the report of later commands. A finding that both have is kept once.
    pub fn append(&mut self, mut later: Self) {
        append_new(&mut self.findings, later.findings);
        append_new(&mut self.fragment_findings, later.fragment_findings);
        self.printed.append(&mut later.printed);
        self.steps.append(&mut later.steps);
        self.time += later.time;
        self.hung |= later.hung;
    }

    /// For a job whose only shader of interest is a fragment shader.
    pub fn merge_stages(&mut self) {
        self.findings.append(&mut self.fragment_findings);
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().chain(&self.fragment_findings).any(Diagnostic::is_error)
    }
}

fn append_new(known: &mut Vec<Diagnostic>, mut later: Vec<Diagnostic>) {
    later.retain(|new| !known.iter().any(|old| old.code == new.code && old.location == new.location));
    known.append(&mut later);
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub report: RunReport,
    pub contents: Contents,
}

/// A job's memories as a device holds them, in the job's order. Indexing by [`MemoryId`] gives the bytes.
#[derive(Clone, Debug)]
pub struct Contents(pub Vec<Stored>);

#[derive(Clone, Debug)]
pub struct Stored {
    pub bytes: Bytes,
    /// Of the first byte, for a buffer that is the target of an [`Address`](crate::Address).
    pub address: Option<u64>,
    /// Whether `bytes` are what the run left. A device cannot read every image back, and leaves a shared buffer out.
    pub known: bool,
}

impl Contents {
    /// What one of this device's addresses points at. The end of a buffer counts as part of it.
    pub fn place_of(&self, address: u64) -> Option<BytePosition> {
        let inside = self.0.iter().enumerate().filter_map(|(index, stored)| {
            let offset = address.checked_sub(stored.address?).filter(|&offset| offset <= stored.bytes.len() as u64)?;
            Some(BytePosition { memory: MemoryId::from_index(index), offset })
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
